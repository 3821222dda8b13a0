//! The memory-order edges of a block: which of its accesses and fences must stay in program order.

use super::Aliases;
use crate::ir::{Graph, NodeId, Op};

/// After this many accesses without a fence the next one acts as a fence, so that the edges stay linear in number.
const WINDOW: usize = 192;

impl Aliases {
    /// Pairs of `nodes` whose first must run before the second. Their transitive closure is the whole order.
    pub fn order(&self, graph: &Graph, nodes: &[NodeId]) -> Vec<(NodeId, NodeId)> {
        let is_store = |node: NodeId| matches!(graph[node].op, Op::Store(_));
        let mut edges = Vec::new();
        let mut fence = None;
        // The accesses since the fence, each with the ones among them that it is already known to follow.
        let mut open: Vec<(NodeId, [u64; WINDOW / 64])> = Vec::new();
        for &node in nodes {
            let op = graph[node].op;
            if !op.is_fence() && op.access_width().is_none() || graph[node].access.constant {
                continue;
            }
            let closes = op.is_fence() || open.len() == WINDOW;
            let mut follows = [0; WINDOW / 64];
            for (index, (earlier, before)) in open.iter().enumerate().rev() {
                let conflicts = || {
                    graph[node].access.volatile && graph[*earlier].access.volatile
                        || (is_store(node) || is_store(*earlier)) && self.may_overlap(*earlier, node)
                };
                if follows[index / 64] >> (index % 64) & 1 == 0 && (closes || conflicts()) {
                    edges.push((*earlier, node));
                    follows.iter_mut().zip(before).for_each(|(word, more)| *word |= more);
                    follows[index / 64] |= 1 << (index % 64);
                }
            }
            if follows == [0; WINDOW / 64] {
                edges.extend(fence.map(|fence| (fence, node)));
            }
            if closes {
                open.clear();
                fence = Some(node);
            } else {
                open.push((node, follows));
            }
        }
        edges
    }
}
