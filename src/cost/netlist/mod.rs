//! Logic as word-wide cells joined bit by bit. Both the estimates and the Verilog are read off this one description.
//!
//! Constants, inversions, shifts and extensions live in the wiring and so cost nothing. Each constructor folds away the
//! positions that need no logic, and [`Netlist::narrow`] then drops those that nothing reads.

mod arithmetic;
mod float;
mod gates;
mod lower;
mod sum;
mod table;

use std::hash::BuildHasher;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

pub use lower::{Access, Immediate, Logic};
pub use sum::{Row, Tree};
pub(super) use table::decisions;

use crate::ir::{Table, id};

id! {
    /// A cell of a [`Netlist`].
    CellId, "cell"
}

/// A constant, or one output of a cell, perhaps inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit(u32);

/// A number, least significant bit first. Bits past its end are zero.
pub type Bits = SmallVec<[Bit; 32]>;

impl Bit {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    pub fn of(cell: CellId, position: usize) -> Self {
        Self((cell.as_u32() + 1) << 7 | (position as u32) << 1)
    }

    /// The cell that drives it, unless it is a constant.
    pub fn cell(self) -> Option<CellId> {
        (self.0 >> 7).checked_sub(1).map(CellId::from_u32)
    }

    pub fn position(self) -> usize {
        (self.0 as usize >> 1) & 63
    }

    /// Whether it is the inverse of its cell's output, or the constant one.
    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn is_constant(self) -> bool {
        self.0 < 2
    }

    pub fn inverted_if(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }

    /// The same output of another cell.
    pub fn moved_to(self, cell: CellId) -> Self {
        Self::of(cell, self.position()).inverted_if(self.is_inverted())
    }
}

impl std::ops::Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        self.inverted_if(true)
    }
}

pub fn constant(value: u64, width: usize) -> Bits {
    (0..width).map(|position| Bit::ZERO.inverted_if(value >> position & 1 == 1)).collect()
}

pub fn bit_at(bits: &[Bit], position: usize) -> Bit {
    bits.get(position).copied().unwrap_or(Bit::ZERO)
}

/// `bits` cut or extended to `width`.
pub fn resized(bits: &[Bit], width: usize, signed: bool) -> Bits {
    let mut result = Bits::from_slice(&bits[..bits.len().min(width)]);
    result.resize(width, bits.last().copied().filter(|_| signed).unwrap_or(Bit::ZERO));
    result
}

/// The positions at which `holds` is true.
pub fn mask(bits: &[Bit], holds: impl Fn(Bit) -> bool) -> u64 {
    bits.iter().rev().fold(0, |mask, &bit| mask << 1 | u64::from(holds(bit)))
}

/// The set positions of `mask`, lowest first.
pub fn positions(mask: u64) -> impl Iterator<Item = usize> + Clone {
    let next = |&rest: &u64| Some(rest & (rest - 1)).filter(|&rest| rest != 0);
    std::iter::successors(Some(mask).filter(|&mask| mask != 0), next).map(|rest| rest.trailing_zeros() as usize)
}

/// A signal that comes from outside the logic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Register(u8),
    /// The encoded bits of an instruction's immediate.
    Immediate {
        instruction: usize,
        index: u8,
    },
    /// Whether this instruction is being issued.
    Selected(usize),
    /// What a memory port has read.
    Loaded(usize),
    /// The program counter, or another value that only the core has.
    Core,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Source(Source),
    /// `(a, b)`, position by position.
    Gate(Gate),
    /// `(a, b, select)`: `a` if the one bit of `select` is set.
    Mux,
    /// `(a)`: whether any bit is set.
    Any,
    /// `(a, b)`: whether `a < b`, unsigned.
    Less,
    /// The sum of this many products of pairs of operands, and of the operands after those. All are unsigned.
    Sum {
        products: usize,
    },
    /// `(index)`.
    Rom(Table),
    /// `(address, number of the access)`: the data comes a cycle later.
    Load,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub kind: Kind,
    pub operands: Vec<Bits>,
    /// The outputs that are read.
    pub live: u64,
    /// The pipeline stage in which it reads its operands, from 0.
    pub stage: u32,
    /// For each rank of registers inside a sum, how many levels of its [`Tree`] come after it.
    pub cuts: SmallVec<[u8; 4]>,
}

impl Cell {
    /// One more than its highest live output.
    pub fn width(&self) -> usize {
        64 - self.live.leading_zeros() as usize
    }

    /// The stage in which its outputs appear.
    pub fn last_stage(&self) -> u32 {
        self.stage + self.cuts.len() as u32 + u32::from(self.kind == Kind::Load)
    }

    /// The cells that it reads.
    pub fn drivers(&self) -> SmallVec<[CellId; 4]> {
        drivers(self.operands.iter().flatten())
    }

    /// Zeroes the operand bits that no live output depends on.
    fn narrow(&mut self) {
        let (live, width) = (self.live, self.width());
        match self.kind {
            _ if live == 0 => self.operands.clear(),
            Kind::Gate(_) | Kind::Mux => {
                for operand in &mut self.operands[..2] {
                    operand.truncate(width);
                    let dead = !live & u64::MAX >> (64 - width);
                    positions(dead).for_each(|position| operand[position] = Bit::ZERO);
                }
            }
            Kind::Sum { products } => {
                self.operands.iter_mut().for_each(|operand| operand.truncate(width));
                for pair in self.operands[..2 * products].chunks_mut(2) {
                    let shift = pair[0].iter().take_while(|&&bit| bit == Bit::ZERO).count();
                    pair[1].truncate(width - shift);
                }
            }
            _ => {}
        }
    }
}

/// The distinct cells that drive `bits`.
pub fn drivers<'b>(bits: impl IntoIterator<Item = &'b Bit>) -> SmallVec<[CellId; 4]> {
    let (mut cells, mut last) = (SmallVec::new(), None);
    for cell in bits.into_iter().filter_map(|bit| bit.cell()) {
        if last.replace(cell) != Some(cell) && !cells.contains(&cell) {
            cells.push(cell);
        }
    }
    cells
}

/// Cells, each after those that it reads.
#[derive(Clone, Debug, Default)]
pub struct Netlist {
    pub cells: PrimaryMap<CellId, Cell>,
    by_hash: FxHashMap<u64, CellId>,
    /// The stage of the cells that are made next.
    pub(super) stage: u32,
}

impl Netlist {
    /// Adds `cell`, unless there is an equal one.
    pub(super) fn insert(&mut self, cell: Cell) -> CellId {
        let known = self.by_hash.entry(FxBuildHasher.hash_one(&cell)).or_insert(self.cells.next_key());
        if self.cells.get(*known) == Some(&cell) { *known } else { self.cells.push(cell) }
    }

    /// The `width` outputs of a cell.
    pub(super) fn cell(&mut self, kind: Kind, operands: Vec<Bits>, width: usize) -> Bits {
        let id = self.insert(Cell { kind, operands, live: 0, stage: self.stage, cuts: SmallVec::new() });
        (0..width).map(|position| Bit::of(id, position)).collect()
    }

    pub(super) fn source(&mut self, source: Source, width: usize) -> Bits {
        self.cell(Kind::Source(source), Vec::new(), width)
    }

    /// Keeps only the logic that `roots` depend on.
    pub(super) fn narrow<'b>(&mut self, roots: impl IntoIterator<Item = &'b Bit>) {
        let mut live = vec![0u64; self.cells.len()];
        let read = |live: &mut [u64], bit: &Bit| {
            if let Some(cell) = bit.cell() {
                live[cell.index()] |= 1 << bit.position();
            }
        };
        roots.into_iter().for_each(|bit| read(&mut live, bit));
        for (id, cell) in self.cells.iter_mut().rev() {
            cell.live = live[id.index()];
            cell.narrow();
            cell.operands.iter().for_each(|operand| operand.iter().for_each(|bit| read(&mut live, bit)));
        }
    }

    /// For each cell, the outputs that registers still hold one stage after it, two stages after it, and so on.
    /// `outputs` are read in the given stages.
    pub fn held<'n>(&'n self, outputs: impl Iterator<Item = (u32, &'n Bits)>) -> SecondaryMap<CellId, Vec<u64>> {
        let mut held: SecondaryMap<CellId, Vec<u64>> = SecondaryMap::new();
        let operands = self.live_cells().flat_map(|(_, cell)| cell.operands.iter().map(|bits| (cell.stage, bits)));
        for (stage, bits) in operands.chain(outputs).filter(|&(stage, _)| stage > 0) {
            for (cell, position) in bits.iter().filter_map(|bit| Some((bit.cell()?, bit.position()))) {
                let (wait, ranks) = ((stage - self.cells[cell].last_stage()) as usize, &mut held[cell]);
                ranks.resize(ranks.len().max(wait), 0);
                ranks[..wait].iter_mut().for_each(|rank| *rank |= 1 << position);
            }
        }
        held
    }

    pub fn live_cells(&self) -> impl Iterator<Item = (CellId, &Cell)> {
        self.cells.iter().filter(|(_, cell)| cell.live != 0)
    }
}
