//! Constant tables as logic.
//!
//! Gaussian elimination over GF(2) finds the columns that are an exclusive-or of index bits and of other columns: all of
//! a CRC table's, and all but eight of an AES round table's. The rest form a ROM, whose size is measured by the nodes
//! of its shared binary decision diagram (Bryant).

use std::cell::RefCell;
use std::cmp::Reverse;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Bit, Bits, Gate, Kind, Netlist, mask, positions};
use crate::ir::Table;

/// How many nodes of a decision diagram take the area of one exclusive-or.
const NODES_PER_XOR: u32 = 2;

/// Each column of a table as an exclusive-or of terms: the constant one, the index bits, then the ROM's columns.
struct Factored {
    rom: Table,
    rom_columns: usize,
    columns: [u64; 32],
}

thread_local! {
    /// By table, unknown index bits and index bits that are one.
    static FACTORED: RefCell<FxHashMap<(Table, u64, u64), Rc<Factored>>> = RefCell::default();
    static DECISIONS: RefCell<FxHashMap<(Table, u64), Decisions>> = RefCell::default();
}

impl Netlist {
    pub(super) fn lookup(&mut self, table: Table, index: &[Bit]) -> Bits {
        let index = &index[..table.index_mask().count_ones() as usize];
        let (unknown, ones) = (mask(index, |bit| !bit.is_constant()), mask(index, |bit| bit == Bit::ONE));
        let factored = FACTORED.with_borrow_mut(|known| {
            known
                .entry((table, unknown, ones))
                .or_insert_with(|| Rc::new(factor(&reachable(table, unknown, ones))))
                .clone()
        });
        let index: Bits = positions(unknown).map(|position| index[position]).collect();
        let stored = self.cell(Kind::Rom(factored.rom), vec![index.clone()], factored.rom_columns);
        let row = |(term, bit): (usize, Bit)| {
            factored.columns.iter().map(|terms| if terms >> term & 1 == 1 { bit } else { Bit::ZERO }).collect()
        };
        let used = factored.columns.iter().fold(1, |used, terms| used | terms);
        let terms = std::iter::once(Bit::ONE).chain(index).chain(stored).enumerate();
        let rows: Vec<Bits> = terms.filter(|(term, _)| used >> term & 1 == 1).map(row).collect();
        self.gate_tree(Gate::Xor, &rows)
    }
}

/// The entries that an index with only these `unknown` bits can reach.
fn reachable(table: Table, unknown: u64, ones: u64) -> Vec<u32> {
    let spread =
        |packed: u64| positions(unknown).zip(0..).fold(ones, |index, (to, from)| index | (packed >> from & 1) << to);
    (0..1 << unknown.count_ones()).map(|packed| table.get(spread(packed) as u32)).collect()
}

fn factor(entries: &[u32]) -> Factored {
    let truth_table = |holds: &dyn Fn(usize) -> bool| {
        let mut set = FixedBitSet::with_capacity(entries.len());
        set.extend((0..entries.len()).filter(|&index| holds(index)));
        set
    };
    let index_bits = entries.len().ilog2() as usize;
    // In echelon form: each vector with the terms that it is the sum of.
    let mut basis = vec![(truth_table(&|_| true), 1u64)];
    basis.extend((0..index_bits).map(|bit| (truth_table(&|index| index >> bit & 1 == 1), 2 << bit)));
    let (mut stored, mut columns) = (Vec::new(), [0; 32]);
    let truths: Vec<FixedBitSet> =
        (0..32).map(|column| truth_table(&|index| entries[index] >> column & 1 == 1)).collect();
    let twins = |column: usize| truths.iter().positions(|other| *other == truths[column]).collect_vec();
    // An order that follows from the columns' contents gives one ROM for all tables that only rearrange them.
    for column in
        (0..32).sorted_by_cached_key(|&column| (Reverse(twins(column).len()), truths[column].ones().collect_vec()))
    {
        let (mut rest, mut terms) = (truths[column].clone(), 0);
        for (vector, its_terms) in &basis {
            if vector.minimum().is_some_and(|pivot| rest[pivot]) {
                rest ^= vector;
                terms ^= its_terms;
            }
        }
        let twin = twins(column).into_iter().find(|&other| other < column);
        let gates = (terms >> 1).count_ones().saturating_sub(1);
        let is_affine = terms >> (1 + index_bits) == 0;
        columns[column] = if let Some(twin) = twin {
            columns[twin]
        } else if rest.is_clear() && (is_affine || gates * NODES_PER_XOR <= count_decisions(entries, 1 << column).inner)
        {
            terms
        } else {
            let own = 2 << (index_bits + stored.len());
            stored.push(column);
            basis.push((rest, terms | own));
            own
        };
    }
    let packed = |entry: &u32| stored.iter().rev().fold(0, |word, column| word << 1 | entry >> column & 1);
    let rom = Table::new(&entries.iter().map(packed).collect::<Vec<u32>>());
    Factored { rom, rom_columns: stored.len(), columns }
}

/// The nodes of a decision diagram whose root tests the highest index bit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decisions {
    /// Those that choose between two functions.
    pub inner: u32,
    /// Those that choose between a function and a constant.
    pub outer: u32,
}

/// The size of the `live` columns of a ROM.
pub fn decisions(rom: Table, live: u64) -> Decisions {
    DECISIONS.with_borrow_mut(|known| *known.entry((rom, live)).or_insert_with(|| count_decisions(rom.entries(), live)))
}

fn count_decisions(entries: &[u32], columns: u64) -> Decisions {
    let (mut nodes, mut count) = (FxHashMap::default(), Decisions::default());
    for column in positions(columns) {
        let mut functions: Vec<u32> = entries.iter().map(|entry| entry >> column & 1).collect();
        for level in 0..entries.len().ilog2() {
            let mut choose = |low: u32, high: u32| {
                let next = nodes.len() as u32 + 2;
                *nodes.entry((level, low, high)).or_insert_with(|| {
                    count.inner += u32::from(low.min(high) > 1);
                    count.outer += u32::from(low.min(high) <= 1 && low.max(high) > 1);
                    next
                })
            };
            functions = functions
                .chunks(2)
                .map(|pair| if pair[0] == pair[1] { pair[0] } else { choose(pair[0], pair[1]) })
                .collect();
        }
    }
    count
}
