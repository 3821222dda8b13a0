//! Combines connected subgraphs that cannot reach each other into disconnected ones.
//!
//! All parts but the one with the most outputs have at most half of them, so only such small parts are stored. They
//! are the columns of two bit tables, which test 64 of them at a time for independence and for shared inputs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::connected::{Grower, Path, Piece, Terrain};
use super::sharing::{Tasks, share_out};
use super::{Bounds, Disconnected, Ports, Subgraph, Visitor};
use crate::error::{Error, Result};
use crate::ise::dfg::{BitRows, Dfg, Lists, Role, Vertex};

/// The most memory that the stored parts may take.
const MAX_BYTES: usize = 3 << 29;

/// What each part of one word of columns needs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Needs {
    outputs: usize,
    inputs: usize,
    accesses: usize,
}

/// Some of the parts of one word of columns.
#[derive(Clone, Copy)]
struct Word {
    index: usize,
    bits: u64,
}

/// The small connected subgraphs, in order of their needs.
#[derive(Default)]
pub(super) struct Parts {
    members: Lists,
    inputs: Lists,
    /// The members that read no member or that no member reads. Whatever is related to a part is related to one.
    ends: Lists,
    needs: Vec<Needs>,
    words: Vec<Word>,
    /// For each vertex, the parts that hold it, an ancestor or a descendant.
    related: BitRows,
    /// For each vertex, the parts that it is an input of.
    readers: BitRows,
}

fn ends<'a>(dfg: &'a Dfg, members: &'a [Vertex]) -> impl Iterator<Item = Vertex> + 'a {
    let outside = |neighbours: &[Vertex]| !neighbours.iter().any(|neighbour| members.contains(neighbour));
    members.iter().copied().filter(move |&member| outside(dfg.producers(member)) || outside(dfg.consumers(member)))
}

impl Parts {
    pub fn new(dfg: &Dfg, terrain: &Terrain, bounds: &Bounds) -> Result<Self> {
        let is_sink = |(vertex, node): (Vertex, &crate::ise::DfgNode)| {
            node.role != Role::Forbidden && !node.live_out && dfg.consumers(vertex).is_empty()
        };
        let combines = bounds.ports.outputs > 1 || (0..).zip(dfg.nodes()).any(is_sink);
        let mut parts = Self::default();
        if bounds.disconnected == Disconnected::None || !combines {
            return Ok(parts);
        }
        for (needs, pieces) in small_pieces(dfg, terrain, bounds)? {
            let count = pieces.len() / 3;
            for first in (0..count).step_by(64) {
                let used = (count - first).min(64);
                parts.words.push(Word { index: parts.needs.len(), bits: u64::MAX >> (64 - used) });
                parts.needs.push(needs);
                for piece in first..first + 64 {
                    let list = |side: usize| if piece < count { pieces.get(3 * piece + side) } else { &[] };
                    parts.members.push(list(0).iter().copied());
                    parts.inputs.push(list(1).iter().copied());
                    parts.ends.push(list(2).iter().copied());
                }
            }
        }
        let table = |lists: &Lists| {
            let mut rows = BitRows::new(dfg.nodes().len(), lists.len());
            (0..lists.len()).for_each(|part| lists.get(part).iter().for_each(|&vertex| rows.set(vertex, part)));
            rows
        };
        (parts.related, parts.readers) =
            rayon::join(|| table(&parts.ends).spread(dfg.nodes()), || table(&parts.inputs));
        Ok(parts)
    }

    /// The number of columns, some of which are empty.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Those of `word` that read at least `count` of `inputs`.
    #[inline]
    fn sharing(&self, word: Word, inputs: &[Vertex], count: usize) -> u64 {
        let readers = || inputs.iter().map(|&input| self.readers.word(input, word.index));
        let (once, twice) = readers().fold((0, 0), |(once, twice), bits| (once | bits, twice | once & bits));
        let some = word.bits & if count == 1 { once } else { twice };
        if count <= 2 || some == 0 {
            return some;
        }
        let mut at_least = [0; Ports::MAX + 1];
        at_least[0] = some;
        for bits in readers() {
            (0..count).rev().for_each(|seen| at_least[seen + 1] |= at_least[seen] & bits);
        }
        at_least[count]
    }
}

/// The members, the inputs and the ends of each connected subgraph with at most half of the outputs.
fn small_pieces(dfg: &Dfg, terrain: &Terrain, bounds: &Bounds) -> Result<BTreeMap<Needs, Lists>> {
    let bounds = Bounds { ports: Ports { outputs: bounds.ports.outputs / 2, ..bounds.ports }, ..*bounds };
    let search = SmallPieces { dfg, terrain, bounds, bytes: AtomicUsize::new(0) };
    let found = share_out(&search);
    let too_many = || {
        Error::unsupported(format!("the connected subgraphs to combine need more than {} MiB", MAX_BYTES >> 20))
            .remedy("use fewer ports, or ask for connected subgraphs only")
    };
    (search.bytes.into_inner() < MAX_BYTES).then_some(found).ok_or_else(too_many)
}

struct SmallPieces<'a> {
    dfg: &'a Dfg,
    terrain: &'a Terrain,
    bounds: Bounds,
    /// What storing those found so far will take.
    bytes: AtomicUsize,
}

impl<'a> Tasks for SmallPieces<'a> {
    type Worker = Grower<'a>;
    type Found = BTreeMap<Needs, Lists>;

    fn count(&self) -> usize {
        self.terrain.roots.len()
    }

    fn worker(&self) -> Grower<'a> {
        Grower::new(self.dfg, self.terrain, &self.bounds)
    }

    fn nothing(&self) -> Self::Found {
        BTreeMap::new()
    }

    fn merge(found: &mut Self::Found, later: Self::Found) {
        later.into_iter().for_each(|(needs, lists)| found.entry(needs).or_default().append(&lists));
    }

    fn run(&self, grower: &mut Grower<'a>, task: usize, path: &[bool], found: &mut Self::Found) -> Vec<Path> {
        let (before, mut bytes) = (self.bytes.load(Ordering::Relaxed), 0);
        grower.grow_while(self.terrain.roots[task], path, &mut |Piece { members, inputs, outputs, accesses }| {
            let lists = found.entry(Needs { outputs, inputs: inputs.len(), accesses }).or_default();
            lists.push(members.iter().copied());
            lists.push(inputs.iter().copied());
            lists.push(ends(self.dfg, members));
            bytes += 64 + 12 * (members.len() + inputs.len()) + self.dfg.nodes().len() / 4;
            before + bytes < MAX_BYTES
        });
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        std::mem::take(&mut grower.left)
    }
}

/// Adds stored parts to a first one, each from an earlier column than the last.
pub(super) struct Combiner<'a> {
    parts: &'a Parts,
    bounds: Bounds,
    members: Vec<Vertex>,
    inputs: Vec<Vertex>,
    ends: Vec<Vertex>,
    /// For each number of parts so far, the ones that may still be added. All the stored parts come first.
    candidates: Vec<Word>,
    visits_left: u64,
    cut: bool,
}

impl<'a> Combiner<'a> {
    pub fn new(parts: &'a Parts, bounds: &Bounds) -> Self {
        let (members, inputs, ends) = Default::default();
        Self {
            parts,
            bounds: *bounds,
            members,
            inputs,
            ends,
            candidates: parts.words.clone(),
            visits_left: 0,
            cut: false,
        }
    }

    /// Whether the budget has left a combination out.
    pub fn was_cut(&self) -> bool {
        self.cut
    }

    /// Visits the subgraphs whose largest part is `piece`, unless that is a stored one.
    #[inline]
    pub fn combine_large(&mut self, dfg: &Dfg, piece: Piece, visitor: &mut impl Visitor) {
        let used = Needs { outputs: piece.outputs, inputs: 0, accesses: piece.accesses };
        if piece.outputs > self.bounds.ports.outputs / 2 && self.has_room(used) {
            let mut piece_ends = std::mem::take(&mut self.ends);
            piece_ends.clear();
            piece_ends.extend(ends(dfg, piece.members));
            self.start(piece.members, piece.inputs);
            self.extend(0..self.parts.words.len(), u64::MAX, &piece_ends, used, visitor);
            self.ends = piece_ends;
        }
    }

    /// Visits the subgraphs whose largest part is the stored one in `column`.
    pub fn combine_stored(&mut self, column: usize, visitor: &mut impl Visitor) {
        let (parts, word) = (self.parts, column / 64);
        if !parts.members.get(column).is_empty() {
            self.start(parts.members.get(column), parts.inputs.get(column));
            self.extend(0..word + 1, (1 << (column % 64)) - 1, parts.ends.get(column), parts.needs[word], visitor);
        }
    }

    fn start(&mut self, members: &[Vertex], inputs: &[Vertex]) {
        members.clone_into(&mut self.members);
        inputs.clone_into(&mut self.inputs);
        // A visit costs far more than a step, and a root has many pieces.
        self.visits_left = self.bounds.steps.map_or(u64::MAX, |steps| 4 + steps / 256);
    }

    #[inline]
    fn has_room(&self, used: Needs) -> bool {
        self.parts.needs.first().is_some_and(|least| used.outputs + least.outputs <= self.bounds.ports.outputs)
    }

    /// Visits the subgraph so far with each set of more parts out of `from`, whose last word is masked by `last`.
    /// `ends` are those of the part that was added last.
    fn extend(&mut self, from: Range<usize>, last: u64, ends: &[Vertex], used: Needs, visitor: &mut impl Visitor) {
        let parts = self.parts;
        let first = self.candidates.len();
        self.keep_compatible(from, last, ends, used);
        'words: for place in first..self.candidates.len() {
            let Word { index, mut bits } = self.candidates[place];
            let needs = parts.needs[index];
            let used =
                Needs { outputs: used.outputs + needs.outputs, inputs: 0, accesses: used.accesses + needs.accesses };
            let has_room = self.has_room(used);
            while bits != 0 {
                let bit = bits.trailing_zeros();
                bits &= bits - 1;
                if self.visits_left == 0 {
                    self.cut = true;
                    break 'words;
                }
                self.visits_left -= 1;
                let column = 64 * index + bit as usize;
                visitor.visit(Subgraph { earlier: &self.members, last: parts.members.get(column) });
                if has_room {
                    let (members, inputs) = (self.members.len(), self.inputs.len());
                    self.members.extend_from_slice(parts.members.get(column));
                    for input in parts.inputs.get(column) {
                        if !self.inputs.contains(input) {
                            self.inputs.push(*input);
                        }
                    }
                    self.extend(first..place + 1, (1 << bit) - 1, parts.ends.get(column), used, visitor);
                    self.members.truncate(members);
                    self.inputs.truncate(inputs);
                }
            }
        }
        self.candidates.truncate(first);
    }

    #[inline]
    fn keep_compatible(&mut self, from: Range<usize>, last: u64, ends: &[Vertex], used: Needs) {
        let Bounds { ports, accesses, disconnected, .. } = self.bounds;
        let must_share = usize::from(disconnected == Disconnected::SharingInputs);
        let spare_inputs = ports.inputs - self.inputs.len();
        for place in from.clone() {
            let mut word = self.candidates[place];
            let needs = self.parts.needs[word.index];
            if used.outputs + needs.outputs > ports.outputs {
                break;
            }
            if used.accesses + needs.accesses > accesses {
                continue;
            }
            if place + 1 == from.end {
                word.bits &= last;
            }
            word.bits &= !ends.iter().fold(0, |related, &end| related | self.parts.related.word(end, word.index));
            let shared = needs.inputs.saturating_sub(spare_inputs).max(must_share);
            if shared > 0 && word.bits != 0 {
                word.bits = self.parts.sharing(word, &self.inputs, shared);
            }
            if word.bits != 0 {
                self.candidates.push(word);
            }
        }
    }
}
