//! The rules of the canonical form, which programs and instruction formulas both pass through.
//!
//! Constants are folded and stand on the right; a constant is added, never subtracted; `>=` never has a constant side;
//! a selection tests `==` or `<`, or a word against zero. No rule adds work when an operand has other users, so
//! rewrites that depend on use counts are passes instead.

use super::Op::*;
use super::{Builder, KnownBits, NodeId, Op};

/// Rules that look through a chain of operations stop here, so that building a node takes constant time.
const MAX_DEPTH: u32 = 16;

impl Builder<'_> {
    /// A simpler node with the value of the pure `op` on `args`, if a rule applies.
    pub(super) fn simplified(&mut self, op: Op, args: &[NodeId]) -> Option<NodeId> {
        let constant = |index: usize| args.get(index).map_or(Some(0), |&arg| self.graph.as_constant(arg));
        if let (Some(a), Some(b), Some(c)) = (constant(0), constant(1), constant(2)) {
            return Some(self.constant(op.evaluate(a, b, c)));
        }
        if let Some(value) = self.graph.bits_of(op, args).value() {
            return Some(self.constant(value));
        }
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let simpler = match *args {
            [a] => self.unary_rules(op, a),
            [a, b] => self.binary_rules(op, a, b),
            [condition, a, b] => self.select_rules(condition, a, b),
            _ => None,
        };
        self.depth -= 1;
        simpler
    }

    fn unary_rules(&mut self, op: Op, a: NodeId) -> Option<NodeId> {
        match op {
            Abs if self.graph[a].bits.is_non_negative() => Some(a),
            Bswap if self.graph[a].op == Bswap => Some(self.graph[a].args[0]),
            _ => None,
        }
    }

    fn binary_rules(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        if a == b {
            match op {
                And | Or | MinS | MinU | MaxS | MaxU => return Some(a),
                Sub | Xor | Ne | LtS | LtU => return Some(self.constant(0)),
                Eq | GeS | GeU => return Some(self.constant(1)),
                Add if self.raising => return Some(self.with_constant(Shl, a, 1)),
                _ => {}
            }
        }
        if let (true, Some(c), Some((x, d))) =
            (op.is_associative(), self.graph.as_constant(b), self.graph.with_constant(a, op))
        {
            return Some(self.with_constant(op, x, op.evaluate(c, d, 0)));
        }
        match op {
            Add => self.add_rules(a, b).or_else(|| self.add_rules(b, a)).or_else(|| self.rotation(a, b)),
            Sub => self.sub_rules(a, b),
            Mul | MulHu | DivU | DivS | RemU | RemS => self.product_rules(op, a, b),
            And => self.and_rules(a, b).or_else(|| self.and_rules(b, a)),
            Or => self.or_rules(a, b).or_else(|| self.or_rules(b, a)).or_else(|| self.rotation(a, b)),
            Xor => self.xor_rules(a, b).or_else(|| self.xor_rules(b, a)).or_else(|| self.rotation(a, b)),
            Shl | ShrU | ShrS | Rotr => self.shift_rules(op, a, b),
            Eq | Ne => self.equality_rules(op, a, b),
            LtS | LtU | GeS | GeU => self.order_rules(op, a, b),
            MinS | MinU | MaxS | MaxU => self.extreme_rules(op, a, b),
            _ => None,
        }
    }

    /// The other operand, if `node` is the commutative `op` with `operand` on one side.
    fn beside(&self, node: NodeId, op: Op, operand: NodeId) -> Option<NodeId> {
        let (x, y) = self.graph.as_binary(node, op)?;
        if x == operand { Some(y) } else { (y == operand).then_some(x) }
    }

    /// `x`, if `node` is `0 - x`.
    fn negated(&self, node: NodeId) -> Option<NodeId> {
        let (zero, x) = self.graph.as_binary(node, Sub)?;
        self.is(zero, 0).then_some(x)
    }

    fn is(&self, node: NodeId, value: u32) -> bool {
        self.graph.as_constant(node) == Some(value)
    }

    fn add_rules(&mut self, a: NodeId, b: NodeId) -> Option<NodeId> {
        if self.is(b, 0) {
            return Some(a);
        }
        let (x, y) = self.graph.as_binary(a, Sub)?;
        match (self.graph.as_constant(x), self.graph.as_constant(b)) {
            _ if y == b => Some(x),
            (Some(0), None) => Some(self.binary(Sub, b, y)),
            (Some(c), Some(d)) if self.raising => {
                let sum = self.constant(c.wrapping_add(d));
                Some(self.binary(Sub, sum, y))
            }
            _ => None,
        }
    }

    fn sub_rules(&mut self, a: NodeId, b: NodeId) -> Option<NodeId> {
        if let Some(c) = self.graph.as_constant(b) {
            return Some(self.with_constant(Add, a, c.wrapping_neg()));
        }
        if let Some(x) = self.negated(b) {
            return Some(self.binary(Add, a, x));
        }
        if let Some(x) = self.beside(a, Add, b) {
            return Some(x);
        }
        if let Some((flag, 1)) = self.graph.with_constant(b, Xor).filter(|&(x, _)| self.graph[x].bits.is_boolean())
            && let Some(c) = self.graph.as_constant(a)
        {
            return Some(self.with_constant(Add, flag, c.wrapping_sub(1)));
        }
        let ((x, c), (y, d)) = (self.graph.base_and_offset(a), self.graph.base_and_offset(b));
        if x == y {
            return Some(self.constant(c.wrapping_sub(d)));
        }
        match self.graph.as_binary(b, Sub) {
            Some((x, y)) if x == a => Some(y),
            _ if self.is(a, u32::MAX) && self.raising => Some(self.binary(Xor, b, a)),
            _ => None,
        }
    }

    fn product_rules(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        if matches!(op, DivS | RemS) && self.graph[a].bits.is_non_negative() && self.graph[b].bits.is_non_negative() {
            return Some(self.binary(if op == DivS { DivU } else { RemU }, a, b));
        }
        let c = self.graph.as_constant(b)?;
        match op {
            Mul | DivS if c == u32::MAX => Some(self.negate(a)),
            DivS if c == 1 => Some(a),
            _ if !c.is_power_of_two() => None,
            Mul => Some(self.with_constant(Shl, a, c.ilog2())),
            MulHu if c > 1 => Some(self.with_constant(ShrU, a, 32 - c.ilog2())),
            DivU => Some(self.with_constant(ShrU, a, c.ilog2())),
            RemU => Some(self.with_constant(And, a, c - 1)),
            _ => None,
        }
    }

    fn and_rules(&mut self, a: NodeId, b: NodeId) -> Option<NodeId> {
        let kept = self.graph[b].bits.possible();
        if self.graph[a].bits.possible() & !self.graph[b].bits.ones == 0 || self.beside(a, And, b).is_some() {
            return Some(a);
        }
        if self.beside(a, Or, b).is_some() {
            return Some(b);
        }
        let inner = self.graph[a].op;
        let &[x, y] = self.graph[a].args.as_slice() else { return None };
        match inner {
            // A side that the mask removes entirely.
            Or | Xor if self.graph[y].bits.possible() & kept == 0 => Some(self.binary(And, x, b)),
            Or | Xor if self.graph[x].bits.possible() & kept == 0 => Some(self.binary(And, y, b)),
            // The copies of the sign bit that the mask removes.
            ShrS => {
                let amount = self.graph.as_constant(y)?;
                match self.graph.with_constant(x, Shl) {
                    _ if kept.leading_zeros() < amount => None,
                    Some((narrow, left)) if left == amount => Some(self.binary(And, narrow, b)),
                    _ if self.is(b, u32::MAX >> (amount & 31)) => Some(self.binary(ShrU, x, y)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn or_rules(&mut self, a: NodeId, b: NodeId) -> Option<NodeId> {
        if self.graph[b].bits.possible() & !self.graph[a].bits.ones == 0 || self.beside(a, Or, b).is_some() {
            return Some(a);
        }
        self.beside(a, And, b).map(|_| b)
    }

    fn xor_rules(&mut self, a: NodeId, b: NodeId) -> Option<NodeId> {
        if self.is(b, 0) {
            return Some(a);
        }
        if let Some(opposite) = self.graph[a].op.negated().filter(|_| self.raising && self.is(b, 1)) {
            let args = self.graph[a].args.clone();
            return Some(self.op(opposite, &args));
        }
        self.beside(a, Xor, b)
    }

    /// Two opposite shifts of one value that together move it 32 places.
    fn rotation(&mut self, a: NodeId, b: NodeId) -> Option<NodeId> {
        let (left, right) = if self.graph[a].op == Shl { (a, b) } else { (b, a) };
        let ((x, up), (y, down)) = (self.graph.with_constant(left, Shl)?, self.graph.with_constant(right, ShrU)?);
        (self.raising && x == y && up + down == 32).then(|| self.with_constant(Rotr, x, down))
    }

    fn shift_rules(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        if op == ShrS && self.graph[a].bits.is_non_negative() {
            return Some(self.binary(ShrU, a, b));
        }
        let Some(amount) = self.graph.as_constant(b) else {
            let (unmasked, _) = self.graph.with_constant(b, And).filter(|(_, mask)| mask & 31 == 31)?;
            return Some(self.binary(op, a, unmasked));
        };
        if amount == 0 || op == ShrS && self.graph[a].bits.sign_bits == 32 {
            return Some(a);
        }
        if amount > 31 {
            return Some(self.with_constant(op, a, amount & 31));
        }
        if let Some((x, first)) = self.graph.with_constant(a, op) {
            let total = (first & 31) + amount;
            return Some(match op {
                ShrS => self.with_constant(op, x, total.min(31)),
                Shl | ShrU if total > 31 => self.constant(0),
                _ => self.with_constant(op, x, total & 31),
            });
        }
        if let Some((x, mask)) = self.graph.with_constant(a, And)
            && op.evaluate(self.graph[x].bits.possible() & !mask, amount, 0) == 0
        {
            return Some(self.binary(op, x, b));
        }
        let opposite = if op == Shl { [ShrU, ShrS] } else { [Shl, Shl] };
        let (x, first) = opposite.into_iter().find_map(|inner| self.graph.with_constant(a, inner))?;
        let bits = self.graph[x].bits;
        match op {
            Shl | ShrU if first == amount && self.raising => {
                Some(self.with_constant(And, x, op.evaluate(u32::MAX, amount, 0)))
            }
            ShrS if (first, amount) == (31, 31) && bits.is_boolean() => Some(self.negate(x)),
            // The first shift lost nothing, so the two are one.
            ShrS if bits.sign_bits > first => Some(self.net_shift(ShrS, x, first, amount)),
            ShrU if bits.zeros.leading_ones() >= first => Some(self.net_shift(ShrU, x, first, amount)),
            _ => None,
        }
    }

    fn net_shift(&mut self, right: Op, x: NodeId, up: u32, down: u32) -> NodeId {
        self.with_constant(if up > down { Shl } else { right }, x, up.abs_diff(down))
    }

    fn equality_rules(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        let c = self.graph.as_constant(b)?;
        if self.graph[a].bits.is_boolean() && c <= 1 {
            return Some(self.with_constant(Xor, a, c ^ u32::from(op == Eq)));
        }
        match self.graph[a].op {
            inner @ (Xor | Sub) if c == 0 && self.raising => {
                let (x, y) = self.graph.as_binary(a, inner)?;
                Some(self.binary(op, x, y))
            }
            Add => {
                let (x, added) = self.graph.with_constant(a, Add)?;
                let known = KnownBits::of(op, &[self.graph[x].bits, KnownBits::constant(c.wrapping_sub(added))]);
                Some(self.constant(known.value()?))
            }
            _ => None,
        }
    }

    fn order_rules(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        let (left, right) = (self.graph.as_constant(a), self.graph.as_constant(b));
        // Known bits have settled the comparisons with an extreme value, so the constants below cannot wrap.
        match (op, left, right) {
            (LtU, _, Some(1)) => Some(self.with_constant(Eq, a, 0)),
            (LtU, Some(0), _) => Some(self.with_constant(Ne, b, 0)),
            (GeS | GeU, Some(c), _) if self.raising => Some(self.with_constant(op.negated()?, b, c.wrapping_add(1))),
            (GeS | GeU, _, Some(c)) if self.raising => {
                let below = self.constant(c.wrapping_sub(1));
                Some(self.binary(op.negated()?, below, a))
            }
            _ => None,
        }
    }

    fn extreme_rules(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        let at_least = if matches!(op, MinS | MaxS) { GeS } else { GeU };
        let ordered = |x, y| self.graph.bits_of(at_least, &[x, y]).value() == Some(1);
        let (greater, less) = [(a, b), (b, a)].into_iter().find(|&(x, y)| ordered(x, y))?;
        Some(if matches!(op, MaxS | MaxU) { greater } else { less })
    }

    fn select_rules(&mut self, condition: NodeId, a: NodeId, b: NodeId) -> Option<NodeId> {
        let tested = self.graph[condition].clone();
        if a == b || tested.bits.ones != 0 {
            return Some(a);
        }
        if tested.bits.possible() == 0 {
            return Some(b);
        }
        for (side, inner) in [(1, a), (2, b)] {
            if self.graph[inner].op == Select && self.graph[inner].args[0] == condition {
                let mut args = [condition, a, b];
                args[side] = self.graph[inner].args[side];
                return Some(self.op(Select, &args));
            }
        }
        if !self.raising {
            return None;
        }
        if tested.bits.is_boolean() {
            match (self.graph.as_constant(a), self.graph.as_constant(b)) {
                (Some(1), Some(0)) => return Some(condition),
                (Some(0), Some(1)) => return Some(self.with_constant(Xor, condition, 1)),
                (Some(u32::MAX), Some(0)) => return Some(self.negate(condition)),
                (_, Some(0)) if self.graph[a].bits.is_boolean() => return Some(self.binary(And, condition, a)),
                (Some(1), _) if self.graph[b].bits.is_boolean() => return Some(self.binary(Or, condition, b)),
                _ => {}
            }
        }
        let &[x, y] = tested.args.as_slice() else { return None };
        match tested.op {
            Ne if self.is(y, 0) => Some(self.op(Select, &[x, a, b])),
            Eq if self.is(y, 0) => Some(self.op(Select, &[x, b, a])),
            Xor if self.is(y, 1) && self.graph[x].bits.is_boolean() => Some(self.op(Select, &[x, b, a])),
            Ne | GeS | GeU => {
                let opposite = self.binary(tested.op.negated()?, x, y);
                Some(self.op(Select, &[opposite, b, a]))
            }
            LtS if (x, y) == (a, b) => Some(self.binary(MinS, a, b)),
            LtU if (x, y) == (a, b) => Some(self.binary(MinU, a, b)),
            LtS if (x, y) == (b, a) => Some(self.binary(MaxS, a, b)),
            LtU if (x, y) == (b, a) => Some(self.binary(MaxU, a, b)),
            LtS if self.is(y, 0) && b == x && self.negated(a) == Some(x) => Some(self.op(Abs, &[x])),
            _ => None,
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use cranelift_entity::EntityRef;

    use crate::ir::{Builder, Formula, Graph, KnownBits, Line, NodeId, Op};

    /// A word that is often one of the values at which rules change.
    pub fn corner(random: &mut fastrand::Rng) -> u32 {
        match random.u8(..8) {
            0 => random.u32(..3),
            1 => random.u32(..34),
            2 => 1 << random.u32(..32),
            3 => u32::MAX >> random.u32(..32),
            4 => random.u32(..3).wrapping_neg(),
            5 => 8 * random.u32(1..4),
            _ => random.u32(..),
        }
    }

    /// A graph that no rule has touched, of three inputs, whose every node is an output.
    fn random_formula(random: &mut fastrand::Rng) -> Formula {
        let mut graph = Graph::default();
        let mut outputs: Vec<NodeId> = (0..3).map(|index| graph.leaf(Op::Input(index))).collect();
        let favourites: Vec<Op> = (0..4).map(|_| Op::ARITHMETIC[random.usize(..32)].0).collect();
        let constants: Vec<u32> = (0..3).map(|_| corner(random)).collect();
        for _ in 0..8 {
            let op = favourites[random.usize(..4)];
            let args: Vec<NodeId> = (0..op.arity().unwrap())
                .map(|_| match random.u8(..6) {
                    0 | 1 => graph.constant(constants[random.usize(..3)]),
                    2 | 3 => outputs[outputs.len() - 1],
                    _ => outputs[random.usize(..outputs.len())],
                })
                .collect();
            outputs.push(graph.push(op, &args, Line::default()));
        }
        Formula { graph, outputs, effects: Vec::new() }
    }

    #[test]
    fn rules_and_known_bits_keep_every_value() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60_000 {
            let plain = random_formula(&mut random);
            let canonical = plain.substituted(|_| None);
            for _ in 0..6 {
                let inputs = [corner(&mut random), corner(&mut random), corner(&mut random)];
                let values = plain.evaluate(&inputs, &[]);
                assert_eq!(values, canonical.evaluate(&inputs, &[]), "{plain:#?} on {inputs:?}");
                for (&output, &value) in plain.outputs.iter().zip(&values) {
                    let bits = plain.graph[output].bits;
                    assert_eq!(bits.either(KnownBits::constant(value)), bits, "node {} of {plain:#?}", output.index());
                }
            }
        }
    }

    #[test]
    fn two_spellings_of_a_rotation_are_one_node() {
        let mut graph = Graph::default();
        let mut builder = Builder::new(&mut graph);
        let x = builder.op(Op::Input(0), &[]);
        let (left, right) = (builder.with_constant(Op::Shl, x, 25), builder.with_constant(Op::ShrU, x, 7));
        assert_eq!(builder.binary(Op::Or, right, left), builder.with_constant(Op::Rotr, x, 7));
    }
}
