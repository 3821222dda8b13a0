//! Ullmann's algorithm (1976) for the isomorphism of two shapes: a matrix of possible pairs, refined until each pair
//! is borne out by its operands and its users, and a search over what is left.

use fixedbitset::FixedBitSet;

use super::shape::{Point, Shape};

/// Whether the shapes are isomorphic. If so, `mapping` holds the point of `b` for each point of `a`.
pub(super) fn map(a: &Shape, b: &Shape, mapping: &mut Vec<u32>) -> bool {
    let (a, b) = (&a.points, &b.points);
    mapping.clear();
    if a.len() != b.len() {
        return false;
    }
    // The colours nearly always leave no choice that matters, so the first pairing that they allow is tried first.
    for point in a {
        let free = (0..).zip(b).find(|(place, other)| pairs(point, other, mapping) && !mapping.contains(place));
        let Some((place, _)) = free else { break };
        mapping.push(place);
    }
    if mapping.len() == a.len() {
        return true;
    }
    let mut matrix = Matrix { a, b, possible: FixedBitSet::with_capacity(a.len() * a.len()) };
    for (row, column) in itertools::iproduct!(0..a.len(), 0..a.len()) {
        matrix.possible.set(row * a.len() + column, alike(&a[row], &b[column]));
    }
    mapping.clear();
    matrix.search(mapping)
}

fn alike(a: &Point, b: &Point) -> bool {
    (a.colour, a.kind, a.label, a.commutative, a.operands.len())
        == (b.colour, b.kind, b.label, b.commutative, b.operands.len())
}

/// Whether `a` may pair with `b`, given the pairs of all its operands.
fn pairs(a: &Point, b: &Point, mapping: &[u32]) -> bool {
    let mapped = || a.operands.iter().map(|&operand| mapping[operand as usize]);
    let as_often = |point: u32| {
        mapped().filter(|&other| other == point).count() == b.operands.iter().filter(|&&other| other == point).count()
    };
    alike(a, b) && if a.commutative { mapped().all(as_often) } else { mapped().eq(b.operands.iter().copied()) }
}

#[derive(Clone)]
struct Matrix<'a> {
    a: &'a [Point],
    b: &'a [Point],
    possible: FixedBitSet,
}

impl Matrix<'_> {
    fn allows(&self, row: usize, column: usize) -> bool {
        self.possible[row * self.a.len() + column]
    }

    /// Pairs the remaining points of `a`, in order.
    fn search(&mut self, mapping: &mut Vec<u32>) -> bool {
        let (row, size) = (mapping.len(), self.a.len());
        if row == size {
            return true;
        }
        self.refine()
            && (0..size).any(|column| {
                if !self.allows(row, column) || !pairs(&self.a[row], &self.b[column], mapping) {
                    return false;
                }
                let mut chosen = self.clone();
                for other in 0..size {
                    chosen.possible.set(row * size + other, other == column);
                    chosen.possible.set(other * size + column, other == row);
                }
                mapping.push(column as u32);
                let found = chosen.search(mapping);
                if !found {
                    mapping.truncate(row);
                }
                found
            })
    }

    /// Drops the pairs that their neighbours rule out. Returns whether each point of `a` still has one.
    fn refine(&mut self) -> bool {
        let size = self.a.len();
        loop {
            let unsupported: Vec<usize> =
                self.possible.ones().filter(|pair| !self.is_supported(pair / size, pair % size)).collect();
            if unsupported.is_empty() {
                return (0..size).all(|row| self.possible.contains_any_in_range(row * size..(row + 1) * size));
            }
            unsupported.into_iter().for_each(|pair| self.possible.set(pair, false));
        }
    }

    fn is_supported(&self, row: usize, column: usize) -> bool {
        let (a, b) = (&self.a[row], &self.b[column]);
        let operand_has_pair = |(place, &operand): (usize, &u32)| {
            let others = if a.commutative { &b.operands[..] } else { &b.operands[place..=place] };
            others.iter().any(|&other| self.allows(operand as usize, other as usize))
        };
        a.operands.iter().enumerate().all(operand_has_pair)
            && users(self.a, row).all(|user| users(self.b, column).any(|other| self.allows(user, other)))
    }
}

fn users(points: &[Point], of: usize) -> impl Iterator<Item = usize> + '_ {
    (of + 1..points.len()).filter(move |&user| points[user].operands.contains(&(of as u32)))
}
