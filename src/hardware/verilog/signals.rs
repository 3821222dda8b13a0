//! The names of a unit's wires and registers, and expressions over their bits.

use cranelift_entity::{EntityRef, SecondaryMap};
use itertools::Itertools;

use crate::cost::Unit;
use crate::cost::netlist::{Bit, CellId, Gate, Kind, Source, positions};
use crate::hardware::extension::Extension;

/// A wire or register that holds some of a cell's outputs, side by side.
#[derive(Clone, Default)]
pub(in crate::hardware) struct Signal {
    pub name: String,
    pub outputs: u64,
}

impl Signal {
    pub fn width(&self) -> usize {
        self.outputs.count_ones() as usize
    }

    fn index(&self, position: usize) -> usize {
        (self.outputs & !(u64::MAX << position)).count_ones() as usize
    }

    /// The bits of `cell` that it holds.
    pub fn bits(&self, cell: CellId) -> Vec<Bit> {
        positions(self.outputs).map(|position| Bit::of(cell, position)).collect()
    }
}

pub(in crate::hardware) struct Signals<'u> {
    unit: &'u Unit,
    /// Each cell's own wire, then its register in each later stage.
    pub of: SecondaryMap<CellId, Vec<Signal>>,
}

impl<'u> Signals<'u> {
    pub fn new(extension: &Extension, unit: &'u Unit) -> Self {
        let held = unit.netlist.held(unit.outputs.iter().map(|output| (output.stage, &output.bits)));
        let mut of = SecondaryMap::new();
        for (id, cell) in unit.netlist.live_cells() {
            let numbered = |stem: &str| format!("{stem}{}", id.index());
            let low = |width: usize| u64::MAX >> (64 - width);
            let (name, outputs) = match cell.kind {
                Kind::Source(Source::Register(index)) => (format!("rs{}", index + 1), low(32)),
                Kind::Source(Source::Selected(index)) => {
                    (format!("is_{}", extension.instructions[index].identifier), 1)
                }
                Kind::Source(Source::Immediate { instruction, index }) => {
                    (format!("imm{}_{}", index + 1, extension.instructions[instruction].identifier), cell.live)
                }
                Kind::Source(Source::Loaded(port)) => (format!("mem{port}_rdata"), low(32)),
                Kind::Source(Source::Core) | Kind::Load => unreachable!("an extension has no such cell"),
                Kind::Gate(Gate::And) => (numbered("and"), cell.live),
                Kind::Gate(Gate::Or) => (numbered("or"), cell.live),
                Kind::Gate(Gate::Xor) => (numbered("xor"), cell.live),
                Kind::Mux => (numbered("mux"), cell.live),
                Kind::Any => (numbered("any"), 1),
                Kind::Less => (numbered("less"), 1),
                Kind::Sum { .. } => (numbered("sum"), low(cell.width())),
                Kind::Rom(_) => (numbered("rom"), cell.live),
            };
            let later = (cell.last_stage() + 2..).zip(&held[id]);
            let registers = later.map(|(cycle, &outputs)| Signal { name: format!("s{cycle}_{name}"), outputs });
            of[id] = std::iter::once(Signal { name: name.clone(), outputs }).chain(registers).collect();
        }
        Self { unit, of }
    }

    /// The value of `bits` in `stage`.
    pub fn value(&self, bits: &[Bit], stage: u32) -> String {
        Self::value_in(bits, |cell| &self.of[cell][(stage - self.unit.netlist.cells[cell].last_stage()) as usize])
    }

    /// The value of `bits`, each taken from the `signal` of its cell.
    pub fn value_in<'s>(bits: &[Bit], signal: impl Fn(CellId) -> &'s Signal) -> String {
        let located = bits.iter().map(|&bit| {
            let signal = bit.cell().map(&signal);
            let at = signal.map(|signal| (signal.name.as_str(), signal.width(), signal.index(bit.position())));
            Located { at, inverted: bit.is_inverted() }
        });
        concatenation(&located.collect_vec())
    }
}

/// A bit of a named vector of some width, or else a constant.
#[derive(Clone, Copy, PartialEq)]
struct Located<'n> {
    at: Option<(&'n str, usize, usize)>,
    inverted: bool,
}

/// The given bits, lowest first, of the vector `name`.
pub(super) fn selection(name: &str, width: u32, bits: impl IntoIterator<Item = u32>) -> String {
    let located = |bit: u32| Located { at: Some((name, width as usize, bit as usize)), inverted: false };
    concatenation(&bits.into_iter().map(located).collect_vec())
}

/// Joins runs into slices, repetitions and literals.
fn concatenation(mut rest: &[Located]) -> String {
    let mut pieces = Vec::new();
    while let Some(&first) = rest.first() {
        let (length, piece) = match first.at {
            None => {
                let length = rest.iter().take_while(|bit| bit.at.is_none()).count();
                let value = rest[..length].iter().rev().fold(0u64, |value, bit| value << 1 | u64::from(bit.inverted));
                (length, format!("{length}'h{value:x}"))
            }
            Some((name, width, low)) => {
                let rising =
                    |&(step, bit): &(usize, &Located)| *bit == Located { at: Some((name, width, low + step)), ..first };
                let run = rest.iter().enumerate().take_while(rising).count();
                let repeats = rest.iter().take_while(|&&bit| bit == first).count();
                let not = if first.inverted { "~" } else { "" };
                let slice = match run {
                    _ if run == width => format!("{not}{name}"),
                    1 => format!("{not}{name}[{low}]"),
                    _ => format!("{not}{name}[{}:{low}]", low + run - 1),
                };
                if repeats > 1 { (repeats, format!("{{{repeats}{{{slice}}}}}")) } else { (run, slice) }
            }
        };
        pieces.push(piece);
        rest = &rest[length..];
    }
    if pieces.len() == 1 { pieces.remove(0) } else { format!("{{{}}}", pieces.iter().rev().join(", ")) }
}

/// What stands before a name to give it `width` bits.
pub(in crate::hardware) fn range(width: usize) -> String {
    if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) }
}
