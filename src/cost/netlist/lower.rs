//! From a formula to its netlist.
//!
//! A sum, product or constant left shift with one user joins that user's sum. The two halves of a product come from
//! one multiplier, and `a + b < a` is the adder's carry.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::arithmetic::term;
use super::sum::{Number, Terms};
use super::{Bit, Bits, CellId, Kind, Netlist, Source, constant, positions, resized};
use crate::ir::{Formula, Graph, KnownBits, NodeId, Op, Width};

/// How an immediate's encoded bits make a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Immediate {
    pub bits: u8,
    pub signed: bool,
    pub shift: u8,
}

/// A load or a store.
#[derive(Clone, Debug)]
pub struct Access {
    pub width: Width,
    pub address: Bits,
    /// The cell of a load.
    pub load: Option<CellId>,
    /// The data of a store.
    pub stored: Bits,
}

/// The logic of one instruction.
#[derive(Clone, Debug, Default)]
pub struct Logic {
    pub netlist: Netlist,
    /// The registers that it writes, then the conditions and targets of its jumps.
    pub results: Vec<Bits>,
    pub accesses: Vec<Access>,
    /// The word of each node of the formula. It is empty if the node became part of its user's sum.
    pub words: Vec<Bits>,
}

impl Logic {
    pub fn of(formula: &Formula, immediates: &[Immediate]) -> Self {
        let graph = &formula.graph;
        let mut lowering = Lowering {
            graph,
            immediates,
            logic: Self::default(),
            nodes: graph.iter().map(|_| Lowered::default()).collect(),
        };
        lowering.count_users(&formula.outputs);
        graph.iter().for_each(|(id, _)| lowering.lower(id));
        let jumps = formula.effects.iter().filter(|&&effect| graph[effect].op.access_width().is_none());
        let roots = formula.outputs.iter().chain(jumps.flat_map(|&jump| &graph[jump].args));
        let results: Vec<Bits> = roots.map(|&root| lowering.word(root)).collect();
        let Self { mut netlist, accesses, .. } = lowering.logic;
        let accessed = accesses.iter().flat_map(|access| [&access.address, &access.stored]);
        // A load is made even if none of its bits is read.
        let loads: Bits = accesses.iter().filter_map(|access| Some(Bit::of(access.load?, 0))).collect();
        netlist.narrow(results.iter().chain(accessed).flatten().chain(&loads));
        Self { netlist, results, accesses, words: lowering.nodes.into_iter().map(|node| node.bits).collect() }
    }
}

#[derive(Default)]
struct Lowered {
    users: u32,
    /// Whether a comparison reads this addition's carry.
    carries: bool,
    /// The sum that it is, while that may still join another.
    open: Option<Terms>,
    /// Its word, and above that any carry.
    bits: Bits,
}

struct Lowering<'f> {
    graph: &'f Graph,
    immediates: &'f [Immediate],
    logic: Logic,
    nodes: Vec<Lowered>,
}

impl Lowering<'_> {
    fn count_users(&mut self, outputs: &[NodeId]) {
        let operands = self.graph.iter().flat_map(|(_, node)| &node.args);
        operands.chain(outputs).for_each(|used| self.nodes[used.index()].users += 1);
        for (id, _) in self.graph.iter() {
            if let Some(sum) = self.carry_tested_by(id) {
                self.nodes[sum.index()].carries = true;
            }
        }
    }

    /// The addition whose carry the comparison `id` is, or is the inverse of.
    fn carry_tested_by(&self, id: NodeId) -> Option<NodeId> {
        let (sum, addend) = self.graph.as_binary(id, Op::LtU).or_else(|| self.graph.as_binary(id, Op::GeU))?;
        (self.graph[sum].op == Op::Add && self.graph[sum].args.contains(&addend)).then_some(sum)
    }

    /// For a product whose high word is needed too, whether that is signed.
    fn high_half(&self, product: NodeId) -> Option<bool> {
        let args = &self.graph[product].args;
        let high = self.graph.iter().find(|(_, node)| matches!(node.op, Op::MulHs | Op::MulHu) && node.args == *args);
        high.map(|(_, node)| node.op == Op::MulHs)
    }

    fn lower(&mut self, id: NodeId) {
        self.nodes[id.index()].open = self.as_sum(id);
        if self.nodes[id.index()].open.is_none() {
            self.nodes[id.index()].bits = refined(self.as_bits(id), self.graph[id].bits);
        }
    }

    fn as_sum(&mut self, id: NodeId) -> Option<Terms> {
        let node = &self.graph[id];
        let &[a, b] = node.args.as_slice() else { return None };
        match node.op {
            Op::Add if !self.nodes[id.index()].carries => Some(self.terms(a).plus(self.terms(b))),
            Op::Sub => Some(self.terms(a).minus(self.terms(b))),
            Op::Mul if self.high_half(id).is_none() => {
                Some(Terms::product(Number::wrapping(&self.word(a)), Number::wrapping(&self.word(b))))
            }
            Op::Shl if self.nodes[a.index()].open.is_some() => {
                let amount = self.graph.as_constant(b)? & 31;
                Some(self.terms(a).shifted(amount as usize))
            }
            _ => None,
        }
    }

    fn as_bits(&mut self, id: NodeId) -> Bits {
        let node = &self.graph[id];
        if let Some(sum) = self.carry_tested_by(id) {
            return resized(&[self.nodes[sum.index()].bits[32].inverted_if(node.op == Op::GeU)], 32, false);
        }
        let operands: SmallVec<[Bits; 3]> = node.args.iter().map(|&arg| self.word(arg)).collect();
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map_or(&[][..], |bits| bits));
        let signed_high = node.op == Op::Mul && self.high_half(id) == Some(true);
        let Logic { netlist, accesses, .. } = &mut self.logic;
        match node.op {
            Op::Const(value) => constant(value.into(), 32),
            Op::Input(index) => netlist.source(Source::Register(index), 32),
            Op::Immediate(index) => {
                let whole = Immediate { bits: 32, signed: false, shift: 0 };
                let Immediate { bits, signed, shift } =
                    self.immediates.get(usize::from(index)).copied().unwrap_or(whole);
                let mut value = constant(0, shift.into());
                value.extend(netlist.source(Source::Immediate { instruction: 0, index }, bits.into()));
                resized(&value, 32, signed)
            }
            Op::Add => netlist.sum(Terms::unsigned(a).plus(Terms::unsigned(b)), 33),
            Op::Mul => netlist.long_product(a, b, signed_high)[..32].into(),
            Op::Load { width, signed } => {
                let operands = vec![a.into(), constant(accesses.len() as u64, 16)];
                let data = netlist.cell(Kind::Load, operands, width.bits() as usize);
                accesses.push(Access { width, address: a.into(), load: data[0].cell(), stored: Bits::new() });
                resized(&data, 32, signed)
            }
            Op::ReadState(state) if state.words > 1 => {
                let address = resized(&a[..state.span().ilog2() as usize], 32, false);
                let data = netlist.cell(Kind::Load, vec![address.clone(), constant(accesses.len() as u64, 16)], 32);
                accesses.push(Access { width: Width::Word, address, load: data[0].cell(), stored: Bits::new() });
                data
            }
            Op::Store(width) => {
                accesses.push(Access {
                    width,
                    address: a.into(),
                    load: None,
                    stored: b[..width.bits() as usize].into(),
                });
                constant(0, 32)
            }
            op if op.is_pure() => netlist.apply(op, a, b, c),
            _ => netlist.source(Source::Core, 32),
        }
    }

    /// The node as terms of its user's sum.
    fn terms(&mut self, id: NodeId) -> Terms {
        let node = &mut self.nodes[id.index()];
        let alone = node.users == 1;
        node.open.take_if(|_| alone).unwrap_or_else(|| term(&self.word(id)))
    }

    fn word(&mut self, id: NodeId) -> Bits {
        let node = &mut self.nodes[id.index()];
        if let Some(terms) = node.open.take() {
            node.bits = refined(self.logic.netlist.sum(terms, 32), self.graph[id].bits);
        }
        Bits::from_slice(&node.bits[..32])
    }
}

/// `word` with the bits that the graph knows to be constants or copies of the sign.
fn refined(mut word: Bits, known: KnownBits) -> Bits {
    let sign = 32 - known.sign_bits as usize;
    let copy = word[sign];
    word[sign..32].fill(copy);
    for position in positions((known.zeros | known.ones).into()) {
        word[position] = Bit::ZERO.inverted_if(known.ones >> position & 1 == 1);
    }
    word
}
