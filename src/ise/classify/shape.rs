//! A subgraph taken out of its graph, and coloured by a hash of what lies above and below each of its points.

use smallvec::SmallVec;

use crate::ise::dfg::{Dfg, Operand, Vertex};

/// Whether subgraphs that differ only in the values of their constants are told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constants {
    Distinct,
    Alike,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Input,
    Constant,
    Inner,
    Output,
}

/// A member, an input, or one use of a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Point {
    pub kind: Kind,
    pub label: u64,
    pub commutative: bool,
    pub operands: SmallVec<[u32; 4]>,
    /// Equal for points that an isomorphism can pair.
    pub colour: u64,
}

/// The structure of a subgraph. Operands come before their users.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub(super) points: Vec<Point>,
    origins: Vec<Operand>,
    hash: u64,
}

fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15) * u128::from(b.rotate_left(29) ^ 0xd6e8_feb8_6659_fd93);
    product as u64 ^ (product >> 64) as u64
}

impl Shape {
    /// Becomes the shape of `members`, which are in order.
    pub fn read(&mut self, dfg: &Dfg, members: &[Vertex], is_output: impl Fn(Vertex) -> bool, constants: Constants) {
        self.points.clear();
        self.origins.clear();
        for &member in members {
            let node = dfg.node(member);
            let operands = node.operands.iter().map(|&operand| self.point_of(operand, constants)).collect();
            let kind = if is_output(member) { Kind::Output } else { Kind::Inner };
            let point = Point { kind, label: node.label, commutative: node.commutative, operands, colour: 0 };
            self.push(point, Operand::Vertex(member));
        }
        self.colour();
    }

    fn point_of(&mut self, operand: Operand, constants: Constants) -> u32 {
        let (kind, label) = match operand {
            Operand::Constant(value) => (Kind::Constant, if constants == Constants::Alike { 0 } else { value.into() }),
            Operand::Vertex(_) => match self.origins.iter().rposition(|&origin| origin == operand) {
                Some(point) => return point as u32,
                None => (Kind::Input, 0),
            },
        };
        self.push(Point { kind, label, commutative: false, operands: SmallVec::new(), colour: 0 }, operand)
    }

    fn push(&mut self, point: Point, origin: Operand) -> u32 {
        self.points.push(point);
        self.origins.push(origin);
        self.points.len() as u32 - 1
    }

    /// Hashes each point's operands into it, and then its users, which tells shared inputs from separate ones.
    fn colour(&mut self) {
        let role = |point: &Point, operand: usize| if point.commutative { 0 } else { operand as u64 + 1 };
        for index in 0..self.points.len() {
            let point = &self.points[index];
            let operands = point.operands.iter().enumerate();
            let above = operands.map(|(operand, &from)| mix(self.points[from as usize].colour, role(point, operand)));
            self.points[index].colour = mix(mix(point.label, point.kind as u64), above.fold(0, u64::wrapping_add));
        }
        self.hash = 0;
        for index in (0..self.points.len()).rev() {
            let (earlier, rest) = self.points.split_at_mut(index);
            let point = &rest[0];
            for (operand, &from) in point.operands.iter().enumerate() {
                let colour = &mut earlier[from as usize].colour;
                *colour = colour.wrapping_add(mix(role(point, operand), point.colour));
            }
            self.hash = self.hash.wrapping_add(mix(point.colour, 1));
        }
    }

    /// Equal for isomorphic shapes.
    pub fn hash(&self) -> u64 {
        self.hash
    }

    pub(super) fn len(&self) -> usize {
        self.points.len()
    }

    /// What each point is in the graph that the shape was read from.
    pub fn origins(&self) -> &[Operand] {
        &self.origins
    }

    /// The points that are inputs.
    pub fn inputs(&self) -> impl Iterator<Item = usize> + '_ {
        self.of_kind(Kind::Input)
    }

    pub fn outputs(&self) -> impl Iterator<Item = usize> + '_ {
        self.of_kind(Kind::Output)
    }

    pub fn constants(&self) -> impl Iterator<Item = usize> + '_ {
        self.of_kind(Kind::Constant)
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = usize> + '_ {
        (0..self.points.len()).filter(move |&point| self.points[point].kind == kind)
    }

    /// The points that `point` reads.
    pub fn operands(&self, point: usize) -> &[u32] {
        &self.points[point].operands
    }

    #[cfg(test)]
    pub(super) fn coloured_by_label(&self) -> Self {
        let mut shape = self.clone();
        shape.points.iter_mut().for_each(|point| point.colour = point.label);
        shape
    }
}
