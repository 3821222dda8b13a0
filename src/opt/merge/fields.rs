//! Narrow loads that fill a word and feed the same arithmetic become fields of one word load, so that instructions on
//! packed bytes and halfwords can be found. Code generation loads a field by itself again if no instruction takes it.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::plan::Planner;
use crate::ir::{BlockId, Function, NodeId, Op, Replacements, Width};

/// The loads of a word's fields.
pub struct Fields {
    /// Lowest address first.
    pub loads: Vec<NodeId>,
    /// The one that runs first.
    pub earliest: NodeId,
}

impl Planner<'_> {
    pub fn fields(&self) -> Vec<Fields> {
        let graph = self.graph;
        // For each load, an operation that uses it, and how many of its uses are arithmetic in this block.
        let mut users: FxHashMap<NodeId, (Op, u32)> = FxHashMap::default();
        for &node in self.nodes {
            if matches!(graph[node].op, Op::Mul | Op::Sub | Op::Add | Op::MinS | Op::MinU | Op::MaxS | Op::MaxU) {
                for &arg in graph[node].args.iter().filter(|&&arg| matches!(graph[arg].op, Op::Load { .. })) {
                    users.entry(arg).or_insert((graph[node].op, 0)).1 += 1;
                }
            }
        }
        let mut words: IndexMap<(NodeId, u32, Op, Op), Vec<NodeId>> = IndexMap::new();
        for &load in self.nodes.iter().filter(|&&node| graph[node].op != Op::LOAD_WORD && !graph[node].access.volatile)
        {
            if let Some(&(user, _)) = users.get(&load).filter(|user| user.1 == self.uses[load]) {
                let (base, offset) = self.address(load);
                words.entry((base, offset & !3, graph[load].op, user)).or_default().push(load);
            }
        }
        let whole = |((_, start, op, _), mut loads): ((NodeId, u32, Op, Op), Vec<NodeId>)| {
            let earliest = loads[0];
            loads.sort_by_key(|&load| self.address(load).1);
            let offsets = loads.iter().map(|&load| self.address(load).1 - start);
            let fills = offsets.eq((0..4).step_by(op.access_width()?.bytes() as usize));
            (fills && loads.iter().all(|&load| self.can_move(load, earliest))).then_some(Fields { loads, earliest })
        };
        words.into_iter().filter_map(whole).collect()
    }
}

pub fn apply(function: &mut Function, block: BlockId, words: &[Fields], replacements: &mut Replacements) {
    let mut word_of: SecondaryMap<NodeId, Option<(usize, u32)>> = SecondaryMap::new();
    for (index, word) in words.iter().enumerate() {
        word.loads.iter().zip(0..).for_each(|(&load, field)| word_of[load] = Some((index, field)));
    }
    let mut loaded = vec![None; words.len()];
    for node in std::mem::take(&mut function.blocks[block].nodes) {
        let (Some((index, field)), Op::Load { width, signed }) = (word_of[node], function.graph[node].op) else {
            function.blocks[block].nodes.push(node);
            continue;
        };
        let value = function.append(block, |builder| {
            builder.line = builder.graph[node].line;
            let word = *loaded[index].get_or_insert_with(|| {
                let first = words[index].loads[0];
                let (base, offset) = builder.graph.base_and_offset(builder.graph[first].args[0]);
                let address = builder.with_constant(Op::Add, base, offset);
                builder.access(Op::LOAD_WORD, &[address], super::widened(builder.graph, first, Width::Word))
            });
            let place = field * width.bits();
            if signed {
                let top = builder.with_constant(Op::Shl, word, 32 - width.bits() - place);
                builder.with_constant(Op::ShrS, top, 32 - width.bits())
            } else {
                let low = builder.with_constant(Op::ShrU, word, place);
                builder.with_constant(Op::And, low, width.mask())
            }
        });
        replacements.insert(node, value);
    }
}
