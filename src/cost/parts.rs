//! The parts that cells are made of. Area is linear in their number, and delay in the number on the longest path.

use cranelift_entity::EntityRef;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::Library;
use super::netlist::{Bit, Cell, Gate, Kind, Netlist, Source, Tree, decisions, mask};

macro_rules! parts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Part {
            $($(#[$doc])* $name,)*
        }

        impl Part {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

parts! {
    /// Once for a unit's area, and once for each path: driving an output.
    Base,
    /// Recognising one instruction.
    Decoder,
    FlipFlop,
    /// One bit of an AND or an OR.
    And,
    /// The same after another gate, with which it can form a compound cell.
    ChainedAnd,
    /// One bit of an AND of many bits with the same one.
    Masking,
    /// The same with no logic before it, in a unit whose slowest path is the decoder. Synthesis then spends area on it.
    WireMasking,
    Xor,
    ChainedXor,
    Mux,
    ChainedMux,
    /// The buffers of a signal that many gates read: one for each reader, and a delay for each doubling.
    Fanout,
    /// One input of a wide OR; a delay for each doubling.
    Any,
    /// One bit of a comparison of two variables; a delay for each doubling.
    Less,
    PartialProduct,
    /// A delay for each level of the carry-save tree.
    FullAdder,
    /// A full adder of a tree that adds partial products.
    ProductAdder,
    /// A full adder of a tree with registers after every level or two, whose short paths synthesis keeps small.
    PipelinedAdder,
    /// A full adder of a tree whose terms are running ORs, as in `x |= x >> 1; x |= x >> 2; ...`. Those take few values.
    RunningAdder,
    HalfAdder,
    /// One column of a final adder with two variable bits.
    Adder,
    /// One node of an adder's carry network; a delay for each doubling of its width.
    Carry,
    /// One column of a final adder with a single variable bit.
    Incrementer,
    /// One column of an adder that follows another. Their carry chains overlap in time, and synthesis spends area on it.
    Overlap,
    /// A node of a ROM's decision diagram that chooses between two functions; a delay for each doubling.
    RomNode,
    /// A node that chooses between a function and a constant; a delay for each index bit.
    RomLeaf,
    /// One term in the square root of a ROM's nodes: small ROMs share less logic than large ones.
    RomDecoder,
    /// A delay for each doubling of the gates that read an output of a cell.
    Load,
    /// A share of the longest path for each doubling of the area. Of more paths, one is slower than synthesis planned.
    Size,
    /// One gate of logic that is well off the longest path. Synthesis makes that small rather than fast, so it is a saving.
    Slack,
    /// The same for masking, which then merges with the OR after it.
    MaskingSlack,
    /// The same for a carry-save tree.
    TreeSlack,
    /// The same for a final adder or a comparator.
    CarrySlack,
    /// One gate in a unit of many instructions, among which synthesis finds common logic. It is a saving.
    Company,
}

impl Part {
    /// The saving that it brings if it has time to spare.
    pub(super) fn slack(self) -> Option<Self> {
        use Part::*;
        match self {
            Decoder => None,
            Masking | WireMasking => Some(MaskingSlack),
            PartialProduct | FullAdder | ProductAdder | PipelinedAdder | RunningAdder => Some(TreeSlack),
            Less | HalfAdder | Adder | Carry | Incrementer | Overlap => Some(CarrySlack),
            _ => Some(Slack),
        }
    }
}

/// How many of a part there are, and how many of them a path through them passes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub part: Part,
    pub count: f64,
    pub depth: f64,
}

impl Use {
    pub fn gates(&self) -> f64 {
        self.count * Library::in_use().price(self.part).gates
    }

    pub fn ns(&self) -> f64 {
        self.depth * Library::in_use().price(self.part).ns
    }
}

fn uses(part: Part, count: impl Into<f64>, depth: impl Into<f64>) -> Use {
    Use { part, count: count.into(), depth: depth.into() }
}

fn doublings(count: u32) -> f64 {
    f64::from(count.max(1)).log2()
}

fn fanout(readers: u32) -> Use {
    uses(Part::Fanout, readers.saturating_sub(1), doublings(readers))
}

/// For each cell, the delay of driving the gates that read it.
pub(super) fn loads(netlist: &Netlist) -> Vec<Use> {
    let mut reads = vec![0u32; netlist.cells.len()];
    for (_, cell) in netlist.live_cells() {
        for (index, operand) in cell.operands.iter().enumerate() {
            let gates = match cell.kind {
                Kind::Mux if index == 2 => cell.live.count_ones(),
                Kind::Sum { products } if index < 2 * products => {
                    mask(&cell.operands[index ^ 1], |bit| bit != Bit::ZERO).count_ones()
                }
                _ => 1,
            };
            operand.iter().filter_map(|bit| bit.cell()).for_each(|driver| reads[driver.index()] += gates);
        }
    }
    let load = |(cell, reads): (&Cell, u32)| {
        uses(Part::Load, 0, (f64::from(reads) / f64::from(cell.live.count_ones().max(1))).max(1.0).log2())
    };
    netlist.cells.values().zip(reads).map(load).collect()
}

type Uses = SmallVec<[Use; 4]>;

/// A cell's parts, in the order that a signal passes them. Registers may follow any level of the tree.
#[derive(Clone, Debug, Default)]
pub(super) struct Parts {
    pub lead: Uses,
    /// The adders of a carry-save tree, with the depth of one level.
    pub level: Option<Use>,
    /// How many bits there are after each level.
    pub bits_after: SmallVec<[u32; 12]>,
    pub tail: Uses,
    /// What is added if it has a carry chain and follows another in the same stage.
    pub overlap: Option<Use>,
    /// The share of its final adder's columns that add two variable bits. Only those overlap with another adder's.
    pub carrying: Option<f64>,
}

impl Parts {
    pub fn of(cell: &Cell, netlist: &Netlist) -> Self {
        let variable = |index: usize| mask(&cell.operands[index], |bit| !bit.is_constant());
        let follows = |index: usize, chains: fn(Kind) -> bool| {
            let driver = |bit: Bit| bit.cell().map(|driver| &netlist.cells[driver]);
            mask(&cell.operands[index], |bit| {
                driver(bit).is_some_and(|from| from.stage == cell.stage && chains(from.kind))
            })
        };
        // Positions of `among`, as `parts[0]`, or as `parts[1]` where they are in `chained`.
        let split = |parts: [Part; 2], among: u64, chained: u64| {
            let counts = [(among & !chained).count_ones(), (among & chained).count_ones()];
            [0, 1]
                .map(|index| uses(parts[index], counts[index], u8::from(among != 0 && (counts[1] > 0) == (index == 1))))
        };
        let tail: Uses = match cell.kind {
            Kind::Source(Source::Selected(_)) => smallvec![uses(Part::Decoder, 1, 1)],
            Kind::Source(_) | Kind::Load => Uses::new(),
            Kind::Gate(gate) => {
                let repeats = |index: usize| {
                    cell.operands[index].windows(2).filter(|pair| pair[0] == pair[1] && !pair[0].is_constant()).count()
                };
                let after = |chains| follows(0, chains) | follows(1, chains);
                let after_gate = after(|kind| matches!(kind, Kind::Gate(_) | Kind::Mux));
                let readers = 1 + repeats(0).max(repeats(1)) as u32;
                let [plain, chained] = match gate {
                    Gate::Xor => split([Part::Xor, Part::ChainedXor], cell.live, after_gate),
                    _ if readers > 1 && 2 * readers > cell.live.count_ones() => {
                        let late =
                            if cell.stage > 0 { u64::MAX } else { after(|kind| !matches!(kind, Kind::Source(_))) };
                        split([Part::WireMasking, Part::Masking], cell.live, late)
                    }
                    _ => split([Part::And, Part::ChainedAnd], cell.live, after_gate),
                };
                smallvec![plain, chained, fanout(readers)]
            }
            Kind::Mux => {
                let (full, chains) = (variable(0) & variable(1), |kind| kind == Kind::Mux);
                let [plain, chained] =
                    split([Part::Mux, Part::ChainedMux], full, follows(0, chains) | follows(1, chains));
                let halves = uses(Part::And, (cell.live & !full).count_ones(), u8::from(full == 0));
                // The selects of a chain, as in a shifter, are buffered while the data is on its way.
                let fanout = fanout(cell.live.count_ones());
                smallvec![plain, chained, halves, Use { depth: fanout.depth * (1.0 - chained.depth), ..fanout }]
            }
            Kind::Any => smallvec![uses(Part::Any, variable(0).count_ones(), doublings(variable(0).count_ones()))],
            Kind::Less => {
                let (full, any) = ((variable(0) & variable(1)).count_ones(), (variable(0) | variable(1)).count_ones());
                smallvec![
                    uses(Part::Less, full, doublings(full)),
                    uses(Part::Any, any - full, doublings(any) - doublings(full))
                ]
            }
            Kind::Rom(rom) => {
                let nodes = decisions(rom, cell.live);
                let all = nodes.inner + nodes.outer;
                smallvec![
                    uses(Part::RomNode, nodes.inner, doublings(all)),
                    uses(Part::RomLeaf, nodes.outer, cell.operands[0].len() as u32),
                    uses(Part::RomDecoder, f64::from(all).sqrt(), 0),
                ]
            }
            Kind::Sum { .. } => return Self::of_sum(cell, netlist),
        };
        Self { tail, ..Self::default() }
    }

    fn of_sum(cell: &Cell, netlist: &Netlist) -> Self {
        let tree = Tree::of(cell);
        let ([a, b], width) = (tree.last, cell.width() as u32);
        let first = if tree.carry_in.is_some() { 0 } else { (a.present & b.present).trailing_zeros().min(width) };
        let full = (a.variable & b.variable).count_ones();
        let (span, multiplies) = (width - first, tree.partial_products > 0);
        let share = f64::from(full) / f64::from(span.max(1));
        let adder = match multiplies {
            false if tree.levels() > 1 && netlist.running_ors(&cell.operands) > 3 => Part::RunningAdder,
            _ if (1..=2 * cell.cuts.len()).contains(&tree.levels()) => Part::PipelinedAdder,
            true => Part::ProductAdder,
            false => Part::FullAdder,
        };
        Self {
            lead: smallvec![uses(Part::PartialProduct, tree.partial_products, u8::from(multiplies))],
            level: Some(uses(adder, tree.full_adders, 1)),
            bits_after: tree.bits_after.iter().map(|bits| bits + u32::from(tree.carry_in.is_some())).collect(),
            tail: smallvec![
                uses(Part::HalfAdder, tree.half_adders, 0),
                uses(Part::Adder, full, u8::from(full > 0)),
                uses(Part::Carry, f64::from(full) * doublings(span), share * doublings(span)),
                uses(Part::Incrementer, span.saturating_sub(full), (1.0 - share) * doublings(span)),
            ],
            overlap: Some(uses(Part::Overlap, full, -share * doublings(span))),
            carrying: Some(share),
        }
    }

    pub fn levels(&self) -> usize {
        self.bits_after.len()
    }

    pub fn all(&self) -> impl Iterator<Item = &Use> {
        self.lead.iter().chain(&self.level).chain(&self.tail)
    }
}
