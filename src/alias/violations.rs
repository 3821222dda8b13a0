//! Finds the breaches of strict aliasing that the code shows: one address used with two incompatible types.
//!
//! Each function is summed up by the accesses that it makes through its parameters, and a call stands for those, so a
//! cast that is passed down is seen too.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Types;
use super::offsets::{Address, Addresses};
use crate::ir::{BlockId, Cfg, Function, Line, Module, Node, NodeId, Op, SymbolId, TagId};

/// How many levels of calls an access is followed up through.
const CALL_LEVELS: usize = 3;
/// The most accesses that sum up a function, and that are remembered of one word.
const MAX_SUMMARY: usize = 32;
const MAX_RECENT: usize = 8;
const MAX_VIOLATIONS: usize = 20;

/// An access, as a report names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Typed {
    pub tag: TagId,
    pub line: Line,
    pub is_load: bool,
}

impl Typed {
    pub fn of(node: &Node) -> Option<Self> {
        Some(Self { tag: node.access.tag?, line: node.line, is_load: matches!(node.op, Op::Load { .. }) })
    }
}

/// Two accesses to the same bytes that C says cannot be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Violation(String);

impl Violation {
    pub fn new(module: &Module, earlier: Typed, later: Typed) -> Self {
        let [first, second] = [earlier, later].map(|Typed { tag, line, is_load }| {
            format!("{} as {} at {}", if is_load { "read" } else { "written" }, module.tags[tag], module.describe(line))
        });
        Self(format!("the same memory is {first}, and {second}"))
    }
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Takes the type from every access, as `-fno-strict-aliasing` would have.
pub fn distrust_types(module: &mut Module) {
    for (_, function) in module.functions_mut() {
        for node in function.nodes().collect::<Vec<_>>() {
            function.graph[node].access.tag = None;
        }
    }
}

/// What an address is relative to.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Base {
    Symbol(SymbolId),
    /// Values of one function, each with its scale.
    Sum(SymbolId, SmallVec<[(NodeId, u32); 2]>),
}

#[derive(Clone, Copy, PartialEq)]
struct Touch {
    offset: u32,
    bytes: u32,
    typed: Typed,
    /// Whether it is to some element of an array, and stands for one to the first.
    is_indexed: bool,
}

/// The accesses that a function makes through each parameter.
type Summary = Vec<(usize, Touch)>;

struct Search<'m> {
    module: &'m Module,
    types: Types,
    /// The latest accesses to each word, and the blocks that make them.
    recent: IndexMap<(Base, u32), VecDeque<(Touch, BlockId)>, FxBuildHasher>,
    found: Vec<(Typed, Typed)>,
}

/// The first few violations in the user's code.
pub fn evident_violations(module: &Module) -> Vec<Violation> {
    let mut search = Search { module, types: Types::new(module, true), recent: IndexMap::default(), found: Vec::new() };
    let mut summaries: SecondaryMap<SymbolId, Summary> = SecondaryMap::new();
    let users: Vec<_> = module.functions().filter(|&(id, _)| !module.symbols[id].runtime).collect();
    let steps: Vec<_> = users.iter().map(|&(id, function)| Steps::of(id, function)).collect();
    for level in 0..=CALL_LEVELS {
        // Functions are numbered as they are reached, so most callees come later.
        for steps in steps.iter().rev() {
            summaries[steps.id] = steps.walk(&summaries, (level == CALL_LEVELS).then_some(&mut search));
        }
    }
    let violations = search.found.iter().map(|&(earlier, later)| Violation::new(search.module, earlier, later));
    violations.unique().take(MAX_VIOLATIONS).collect()
}

/// A function's typed accesses and direct calls, in reverse postorder.
struct Steps<'m> {
    id: SymbolId,
    function: &'m Function,
    cfg: Cfg,
    steps: Vec<(BlockId, Step)>,
}

enum Step {
    Access(Address, Touch),
    Call(SymbolId, Vec<Address>),
}

impl<'m> Steps<'m> {
    fn of(id: SymbolId, function: &'m Function) -> Self {
        let (cfg, graph) = (Cfg::of(function), &function.graph);
        let addresses = &Addresses::of(function, &cfg);
        let step = |node: NodeId| {
            let node = &graph[node];
            if let (Op::Call, Op::Symbol(callee)) = (node.op, graph[*node.args.first()?].op) {
                return Some(Step::Call(callee, node.args[1..].iter().map(|&arg| addresses.split(arg)).collect()));
            }

            let touch =
                Touch { offset: 0, bytes: node.op.access_width()?.bytes(), typed: Typed::of(node)?, is_indexed: false };
            Some(Step::Access(addresses.split(node.args[0]), touch))
        };
        let in_block =
            |&block: &BlockId| function.blocks[block].nodes.iter().filter_map(move |&it| Some((block, step(it)?)));
        let steps = cfg.reverse_postorder().iter().flat_map(in_block).collect();
        Self { id, function, cfg, steps }
    }

    /// Sums the function up, and shows each access to `search`.
    fn walk(&self, summaries: &SecondaryMap<SymbolId, Summary>, mut search: Option<&mut Search>) -> Summary {
        let (mut summary, params) = (Summary::new(), &self.function.blocks[Function::ENTRY].params);
        for (block, step) in &self.steps {
            let touches: SmallVec<[(&Address, Touch); 1]> = match step {
                Step::Access(address, touch) => [(address, *touch)].into(),
                Step::Call(callee, arguments) => summaries[*callee]
                    .iter()
                    .filter_map(|&(index, touch)| Some((arguments.get(index)?, touch)))
                    .collect(),
            };
            let mut noted = Vec::new();
            for (address, touch) in touches {
                let touch = Touch { offset: touch.offset.wrapping_add(address.offset), ..touch };
                let through = touch.through_pointer(address);
                let position =
                    through.and_then(|(pointer, touch)| Some((params.iter().position(|&it| it == pointer)?, touch)));
                summary.extend(position.filter(|it| summary.len() < MAX_SUMMARY && !summary.contains(it)));
                if let Some(search) = search.as_deref_mut() {
                    noted.push(search.check(self, *block, address, touch));
                }
            }
            // The accesses of one callee may exclude each other, unless they come through different parameters.
            if let Some(search) = search.as_deref_mut() {
                if let Step::Call(callee, arguments) = step {
                    search.check_arguments(&summaries[*callee], arguments);
                }
                noted.into_iter().for_each(|(word, touch)| search.note(word, touch, *block));
            }
        }
        summary
    }
}

impl Touch {
    /// The one value of `address` that is not scaled, and this access as one through that pointer.
    fn through_pointer(self, address: &Address) -> Option<(NodeId, Self)> {
        let pointer = address.terms.iter().filter(|term| term.scale == 1).exactly_one().ok()?.value;
        let is_indexed = self.is_indexed || address.terms.len() > 1;
        (!is_indexed || self.offset == 0).then_some((pointer, Self { is_indexed, ..self }))
    }
}

impl Search<'_> {
    fn conflict(&self, a: Touch, b: Touch) -> bool {
        let overlap = b.offset.wrapping_sub(a.offset) < a.bytes || a.offset.wrapping_sub(b.offset) < b.bytes;
        // The address of `s->items[i - 1]` may look like that of the field before the array.
        let is_field = |touch: Touch| !self.module.tags[touch.typed.tag].path.is_empty();
        let is_doubtful = (a.is_indexed || b.is_indexed) && (is_field(a) || is_field(b));
        overlap && !is_doubtful && !self.types.may_alias(Some(a.typed.tag), Some(b.typed.tag))
    }

    /// A variable has one type for life. Allocated memory has that of the last store, so there only a load can be wrong.
    fn check(&mut self, steps: &Steps, block: BlockId, address: &Address, touch: Touch) -> ((Base, u32), Touch) {
        let object =
            touch.through_pointer(address).map(|(pointer, touch)| (pointer, steps.function.graph[pointer].op, touch));
        let (base, touch, is_variable) = match object {
            Some((_, Op::Symbol(symbol), touch)) => (Base::Symbol(symbol), touch, true),
            Some((slot, Op::Slot(_), touch)) => (Base::Sum(steps.id, [(slot, 1)].into_iter().collect()), touch, true),
            _ => {
                (Base::Sum(steps.id, address.terms.iter().map(|term| (term.value, term.scale)).collect()), touch, false)
            }
        };
        let word = (base, touch.offset / 4);
        let mut recent = self.recent.get(&word).into_iter().flatten();
        let rival = if is_variable {
            recent.find(|(earlier, _)| (earlier.typed.is_load || touch.typed.is_load) && self.conflict(*earlier, touch))
        } else {
            let surely_before = |(earlier, at): &&(Touch, BlockId)| {
                touch.typed.is_load && (!earlier.typed.is_load || steps.cfg.dominates(*at, block))
            };
            recent
                .find(surely_before)
                .filter(|(earlier, at)| steps.cfg.dominates(*at, block) && self.conflict(*earlier, touch))
        };
        self.found.extend(rival.map(|(earlier, _)| (earlier.typed, touch.typed)));
        (word, touch)
    }

    /// Finds one address passed as two parameters of incompatible types.
    fn check_arguments(&mut self, summary: &Summary, arguments: &[Address]) {
        let placed = summary.iter().filter_map(|&(index, touch)| {
            let argument = arguments.get(index).filter(|argument| !argument.terms.is_empty())?;
            Some((index, &argument.terms, Touch { offset: touch.offset.wrapping_add(argument.offset), ..touch }))
        });
        let placed: Vec<_> = placed.collect();
        for (position, &(index, terms, load)) in placed.iter().enumerate().filter(|(_, it)| it.2.typed.is_load) {
            let store = placed[..position]
                .iter()
                .rfind(|it| it.1 == terms && it.2.offset / 4 == load.offset / 4 && !it.2.typed.is_load);
            let rival = store.filter(|store| store.0 != index && self.conflict(store.2, load));
            self.found.extend(rival.map(|store| (store.2.typed, load.typed)));
        }
    }

    fn note(&mut self, word: (Base, u32), touch: Touch, block: BlockId) {
        let recent = self.recent.entry(word).or_default();
        recent.retain(|(earlier, _)| {
            (earlier.typed.tag, earlier.typed.is_load) != (touch.typed.tag, touch.typed.is_load)
        });
        recent.truncate(MAX_RECENT - 1);
        recent.push_front((touch, block));
    }
}
