//! Rewrites that pay only on some machines, or only when an operand has no other user, and so are no canonical rules.

use cranelift_entity::SecondaryMap;

use super::Context;
use super::simplify::simplify_flow;
use super::target::Target;
use crate::ir::Op::*;
use crate::ir::{Builder, Cfg, Function, Graph, Loops, NodeId, Op, Rewrite};

pub fn run(function: &mut Function, context: &mut Context) -> bool {
    let graph = &function.graph;
    let is_candidate = |node: NodeId| match graph[node].op {
        Shl | ShrU => graph[graph[node].args[0]].op == And,
        op => op == Select || op == Mul && graph.as_constant(graph[node].args[1]).is_some(),
    };
    if !function.nodes().any(is_candidate) {
        return false;
    }
    let uses = function.use_counts();
    let loops = Loops::new(&Cfg::of(function));
    function.rebuild(true, |builder, at| {
        let mut site = Site { builder, at, old: at.old, uses: &uses, target: context.target };
        let (value, what) = match at.old[at.node].op {
            Mul => (site.multiply(loops.depth(at.block) > 0)?, "multiplied by a constant with shifts and adds"),
            Shl | ShrU => (site.shift()?, "merged two shifts across a mask"),
            Select if !context.target.has(Select) => (site.select()?, "selected with arithmetic"),
            _ => return None,
        };
        context.done(at.old[at.node].line, what);
        Some(value)
    });
    simplify_flow(function)
}

/// An operation of the old graph, and the builder of what replaces it.
struct Site<'a, 'g> {
    builder: &'a mut Builder<'g>,
    at: &'a Rewrite<'a>,
    old: &'a Graph,
    uses: &'a SecondaryMap<NodeId, u32>,
    target: &'a Target,
}

impl Site<'_, '_> {
    fn copy(&mut self, node: NodeId) -> NodeId {
        self.at.copy_of(self.builder, node)
    }

    /// The operands of `node`, if it is `op` with a constant and has no other user.
    fn sole(&self, node: NodeId, op: Op) -> Option<(NodeId, u32)> {
        self.old.with_constant(node, op).filter(|_| self.uses[node] == 1)
    }

    fn multiply(&mut self, in_loop: bool) -> Option<NodeId> {
        let factor = self.builder.graph.as_constant(self.at.args[1])?;
        let digits = signed_digits(factor);
        let (&(lowest, _), &(_, leading_minus)) = (digits.first()?, digits.last()?);
        let gaps = || digits.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[0].1));
        let steps: u32 = gaps().map(|(gap, minus)| if !minus && self.target.adds_shifted(gap) { 1 } else { 2 }).sum();
        let cost = steps + u32::from(lowest > 0) + u32::from(leading_minus);
        // A loop keeps the factor in a register; elsewhere it has to be loaded first.
        let pays = if in_loop { cost <= self.target.cost(Mul) } else { cost <= self.target.cost(Mul) + 1 };
        if !pays {
            return None;
        }
        let value = self.at.args[0];
        let mut product = if leading_minus { self.builder.negate(value) } else { value };
        for (gap, minus) in gaps().rev() {
            let shifted = self.builder.with_constant(Shl, product, gap);
            product = self.builder.binary(if minus { Sub } else { Add }, shifted, value);
        }
        Some(self.builder.with_constant(Shl, product, lowest))
    }

    /// A shift, a mask and a shift are one shift and a mask.
    fn shift(&mut self) -> Option<NodeId> {
        let op = self.old[self.at.node].op;
        let (masked, amount) = self.old.with_constant(self.at.node, op)?;
        let (shifted, mask) = self.sole(masked, And)?;
        let (inner, (value, first)) = [ShrU, Shl].into_iter().find_map(|op| Some((op, self.sole(shifted, op)?)))?;
        let moved = op.evaluate(mask & inner.evaluate(u32::MAX, first, 0), amount, 0);
        let signed = |op: Op, amount: u32| if op == Shl { amount as i32 } else { -(amount as i32) };
        let left = signed(op, amount) + signed(inner, first);
        if !self.target.fits(And, moved) && self.target.fits(And, mask) && left != 0
            || op == Shl && self.target.adds_shifted(amount)
            || left.abs() > 31
        {
            return None;
        }
        let value = self.copy(value);
        let shifted = self.builder.with_constant(if left > 0 { Shl } else { ShrU }, value, left.unsigned_abs());
        Some(self.builder.with_constant(And, shifted, moved))
    }

    /// Without a select instruction, a choice between `x` and `x op y` can mask `y` instead of branching.
    fn select(&mut self) -> Option<NodeId> {
        let &[condition, a, b] = self.old[self.at.node].args.as_slice() else { return None };
        // Two comparisons that would each be negated are selected first, and negated once.
        let is_negation = |node: NodeId| {
            matches!(self.old[node].op, GeS | GeU) && !self.target.has(self.old[node].op) && self.uses[node] == 1
        };
        if is_negation(a) && is_negation(b) {
            let [a, b] = [1, 2].map(|side| self.builder.with_constant(Xor, self.at.args[side], 1));
            let chosen = self.builder.op(Select, &[self.at.args[0], a, b]);
            return Some(self.builder.with_constant(Xor, chosen, 1));
        }
        let zero = |node: NodeId| self.old.as_constant(node) == Some(0);
        let changed = |new: NodeId, base: NodeId| {
            let &[x, y] = self.old[new].args.as_slice() else { return None };
            let op = Some(self.old[new].op).filter(|op| matches!(op, Add | Sub | Or | Xor) && self.uses[new] == 1)?;
            if x == base { Some((op, y)) } else { (y == base && op != Sub).then_some((op, x)) }
        };
        if let (Some(a), Some(b)) = (self.old.as_constant(a), self.old.as_constant(b)) {
            let (when, base, step) = if a.wrapping_sub(b).is_power_of_two() {
                (true, b, a.wrapping_sub(b))
            } else {
                (false, a, b.wrapping_sub(a))
            };
            if step.is_power_of_two() {
                let truth = self.builder.with_constant(if when { Ne } else { Eq }, self.at.args[0], 0);
                let scaled = self.builder.with_constant(Mul, truth, step);
                return Some(self.builder.with_constant(Add, scaled, base));
            }
        }
        let (when, base, (op, operand)) = match () {
            () if zero(b) => (true, b, (Or, a)),
            () if zero(a) => (false, a, (Or, b)),
            () => changed(a, b).map(|found| (true, b, found)).or_else(|| Some((false, a, changed(b, a)?)))?,
        };
        let (base, operand) = (self.copy(base), self.copy(operand));
        let masked = if self.builder.graph.as_constant(operand) == Some(1) {
            self.builder.with_constant(if when { Ne } else { Eq }, self.at.args[0], 0)
        } else {
            let mask = self.mask(condition, when)?;
            self.builder.binary(And, mask, operand)
        };
        Some(self.builder.binary(op, base, masked))
    }

    /// All ones if `condition` is `when`, else zero, if that takes no longer than the branch that it saves.
    fn mask(&mut self, condition: NodeId, when: bool) -> Option<NodeId> {
        let below_zero = self.old.with_constant(condition, LtS).filter(|&(_, bound)| bound == 0 && when);
        let above = self
            .old
            .as_binary(condition, LtS)
            .filter(|&(bound, _)| self.old.as_constant(bound) == Some(u32::MAX) && !when);
        if let Some(value) = below_zero.map(|found| found.0).or(above.map(|found| found.1)) {
            let value = self.copy(value);
            return Some(self.builder.with_constant(ShrS, value, 31));
        }
        let bit = self.old.with_constant(condition, And).filter(|&(_, bit)| bit > 1 && bit.is_power_of_two() && when);
        if let Some((value, bit)) = bit {
            let value = self.copy(value);
            let top = self.builder.with_constant(Shl, value, bit.leading_zeros());
            return Some(self.builder.with_constant(ShrS, top, 31));
        }
        // A comparison would fuse with the branch, so its value costs extra unless it is needed anyway.
        let is_free = self.old[condition].op.negated().is_none() || self.uses[condition] > 1;
        let truth = Some(self.copy(condition)).filter(|_| self.old[condition].bits.is_boolean() && is_free)?;
        Some(if when { self.builder.negate(truth) } else { self.builder.with_constant(Add, truth, u32::MAX) })
    }
}

/// The non-adjacent form of `value`: the place of each digit that is not zero, lowest first, and whether it is -1.
fn signed_digits(value: u32) -> Vec<(u32, bool)> {
    let mut digits = Vec::new();
    let mut rest = value;
    while rest != 0 {
        let place = rest.trailing_zeros();
        // A 3 stays two plus one, which is as short and needs no subtraction.
        let minus = rest >> place & 3 == 3 && rest >> place != 3;
        digits.push((place, minus));
        rest = if minus { rest.wrapping_add(1 << place) } else { rest - (1 << place) };
    }
    digits
}
