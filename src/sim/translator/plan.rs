//! The shape of one translation: the order of its nodes, the edges between them, and where it can be entered.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::sim::nodes::{NodeId, Nodes};

pub(super) struct Plan {
    /// In reverse postorder, so that every cycle has an edge that does not lead forward.
    pub order: Vec<NodeId>,
    position: SecondaryMap<NodeId, Option<u32>>,
    /// For each node, the addresses that it has jumped to with the planned nodes there, the most visited first.
    jumps: FxHashMap<NodeId, Vec<(u32, NodeId)>>,
    pub entries: Vec<NodeId>,
}

impl Plan {
    /// `chosen` is in order of heat.
    pub fn new(chosen: &[NodeId], nodes: &Nodes) -> Self {
        let mut plan =
            Self { order: Vec::new(), position: SecondaryMap::new(), jumps: FxHashMap::default(), entries: Vec::new() };
        chosen.iter().for_each(|&id| plan.position[id] = Some(0));
        let mut entered: SecondaryMap<NodeId, bool> = SecondaryMap::new();
        for (&(from, address), &to) in &nodes.jumps {
            if plan.contains(from) && plan.contains(to) {
                plan.jumps.entry(from).or_default().push((address, to));
            }
            entered[to] |= !plan.contains(from);
        }
        for targets in plan.jumps.values_mut() {
            targets.sort_by_key(|&(address, to)| (std::cmp::Reverse(nodes.counts[to].total()), address));
        }
        for (from, node) in &nodes.all {
            if let Some(next) = node.next {
                entered[next] |= !plan.contains(from) || node.block.ends_in_system_call();
            }
        }

        let mut visited: SecondaryMap<NodeId, bool> = SecondaryMap::new();
        let mut stack: Vec<(NodeId, bool)> = chosen.iter().rev().map(|&id| (id, false)).collect();
        while let Some((id, finished)) = stack.pop() {
            if finished {
                plan.order.push(id);
            } else if !std::mem::replace(&mut visited[id], true) {
                stack.push((id, true));
                stack.extend(plan.successors(id, nodes).map(|to| (to, false)));
            }
        }
        plan.order.reverse();
        (0..).zip(&plan.order).for_each(|(position, &id)| plan.position[id] = Some(position));
        for &from in &plan.order {
            plan.successors(from, nodes).for_each(|to| entered[to] |= plan.leads_back(from, to));
        }
        // The hottest is an entry in any case, so that there is one.
        plan.entries = chosen.iter().copied().filter(|&id| entered[id] || id == chosen[0]).collect();
        plan
    }

    pub fn contains(&self, id: NodeId) -> bool {
        self.position[id].is_some()
    }

    pub fn leads_back(&self, from: NodeId, to: NodeId) -> bool {
        self.position[to] <= self.position[from]
    }

    pub fn jumps(&self, from: NodeId) -> &[(u32, NodeId)] {
        self.jumps.get(&from).map_or(&[], Vec::as_slice)
    }

    fn successors(&self, from: NodeId, nodes: &Nodes) -> impl Iterator<Item = NodeId> {
        self.jumps(from).iter().map(|&(_, to)| to).chain(nodes.all[from].next.filter(|&next| self.contains(next)))
    }
}
