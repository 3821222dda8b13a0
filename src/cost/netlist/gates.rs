//! Gates, multiplexers and comparators, with logic only at the positions that need it.

use smallvec::{SmallVec, smallvec};

use super::{Bit, Bits, Gate, Kind, Netlist, bit_at};

/// A running OR of a word is five gates deep.
const MAX_OR_DEPTH: u32 = 5;

impl Gate {
    /// The output, if it takes no gate.
    fn folded(self, a: Bit, b: Bit) -> Option<Bit> {
        let (low, high) = (a.min(b), a.max(b));
        let dominant = Bit::ZERO.inverted_if(self == Self::Or);
        match self {
            _ if !low.is_constant() && low != high && low != !high => None,
            Self::Xor if low.is_constant() => Some(high.inverted_if(low == Bit::ONE)),
            Self::Xor => Some(Bit::ZERO.inverted_if(low != high)),
            _ if low == dominant || low == !high => Some(dominant),
            _ => Some(high),
        }
    }
}

impl Netlist {
    /// A cell with one position for each distinct pair of bits that `fold` cannot settle.
    fn bitwise(
        &mut self,
        kind: Kind,
        (a, b): (&[Bit], &[Bit]),
        select: Option<Bit>,
        fold: impl Fn(Bit, Bit) -> Option<Bit>,
    ) -> Bits {
        let (mut result, mut left, mut right) = (Bits::new(), Bits::new(), Bits::new());
        let mut pending: SmallVec<[(u8, u8); 32]> = SmallVec::new();
        // A pair can only be a repeat if both of its bits' positions have been seen.
        let mut seen = (0u64, 0u64);
        for position in 0..a.len().max(b.len()) {
            let (x, y) = (bit_at(a, position), bit_at(b, position));
            let folded = fold(x, y);
            result.push(folded.unwrap_or(Bit::ZERO));
            if folded.is_none() {
                let suspect = seen.0 >> x.position() & seen.1 >> y.position() & 1 == 1;
                seen = (seen.0 | 1 << x.position(), seen.1 | 1 << y.position());
                let repeat = suspect.then(|| left.iter().zip(&right).position(|pair| pair == (&x, &y))).flatten();
                pending.push((position as u8, repeat.unwrap_or(left.len()) as u8));
                if repeat.is_none() {
                    left.push(x);
                    right.push(y);
                }
            }
        }
        if !pending.is_empty() {
            let width = left.len();
            let operands = [left, right].into_iter().chain(select.map(|select| smallvec![select])).collect();
            let outputs = self.cell(kind, operands, width);
            pending.into_iter().for_each(|(to, from)| result[usize::from(to)] = outputs[usize::from(from)]);
        }
        result
    }

    pub(in crate::cost) fn gate(&mut self, gate: Gate, a: &[Bit], b: &[Bit]) -> Bits {
        self.bitwise(Kind::Gate(gate), (a, b), None, |x, y| gate.folded(x, y))
    }

    /// `gate` between every bit of `a` and the one bit `b`.
    pub(in crate::cost) fn gate_each(&mut self, gate: Gate, a: &[Bit], b: Bit) -> Bits {
        self.gate(gate, a, &Bits::from_elem(b, a.len()))
    }

    /// `gate` over all of `rows`, as a balanced tree.
    pub(in crate::cost) fn gate_tree(&mut self, gate: Gate, rows: &[Bits]) -> Bits {
        match rows {
            [] => Bits::new(),
            [row] => row.clone(),
            _ => {
                let (low, high) = rows.split_at(rows.len() / 2);
                let (low, high) = (self.gate_tree(gate, low), self.gate_tree(gate, high));
                self.gate(gate, &low, &high)
            }
        }
    }

    /// `a` if `select` is set, else `b`.
    pub(in crate::cost) fn mux(&mut self, select: Bit, a: &[Bit], b: &[Bit]) -> Bits {
        if select.is_inverted() {
            return self.mux(!select, b, a);
        }
        self.bitwise(Kind::Mux, (a, b), Some(select), |x, y| match (x, y) {
            _ if x == y || select == Bit::ZERO => Some(y),
            _ if x.is_constant() && y.is_constant() => Some(select.inverted_if(y == Bit::ONE)),
            _ => None,
        })
    }

    pub(in crate::cost) fn any(&mut self, bits: &[Bit]) -> Bit {
        let mut unknown: Bits = bits.iter().copied().filter(|&bit| bit != Bit::ZERO).collect();
        unknown.dedup();
        match unknown[..] {
            _ if unknown.contains(&Bit::ONE) => Bit::ONE,
            [] | [_] => bit_at(&unknown, 0),
            _ => self.cell(Kind::Any, vec![unknown], 1)[0],
        }
    }

    /// How many of `rows` look like a running OR, in which each bit implies its neighbour.
    pub(in crate::cost) fn running_ors(&self, rows: &[Bits]) -> usize {
        let is_running = |row: &&Bits| {
            let variable: Bits = row.iter().copied().filter(|bit| !bit.is_constant()).collect();
            let Some(&[low, high]) = variable[variable.len() / 2..].first_chunk() else { return false };
            let [low, high] = [low, high].map(|bit| self.gathered(bit.inverted_if(bit.is_inverted()), MAX_OR_DEPTH));
            let within = |few: &Bits, many: &Bits| few.len() < many.len() && few.iter().all(|bit| many.contains(bit));
            within(&low, &high) || within(&high, &low)
        };
        rows.iter().filter(is_running).count()
    }

    /// The bits that `bit` is the OR of, through at most `depth` gates.
    fn gathered(&self, bit: Bit, depth: u32) -> Bits {
        let driver = bit.cell().map(|cell| &self.cells[cell]);
        let Some(cell) = driver.filter(|cell| depth > 0 && !bit.is_inverted() && cell.kind == Kind::Gate(Gate::Or))
        else {
            return smallvec![bit];
        };
        cell.operands.iter().flat_map(|operand| self.gathered(bit_at(operand, bit.position()), depth - 1)).collect()
    }

    pub(super) fn all(&mut self, bits: &[Bit]) -> Bit {
        !self.any(&bits.iter().map(|&bit| !bit).collect::<Bits>())
    }

    pub(super) fn differ(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        let differences = self.gate(Gate::Xor, a, b);
        self.any(&differences)
    }

    pub(super) fn less(&mut self, a: &[Bit], b: &[Bit], signed: bool) -> Bit {
        let mut pairs: SmallVec<[(Bit, Bit); 32]> =
            (0..a.len().max(b.len())).map(|position| (bit_at(a, position), bit_at(b, position))).collect();
        // A repeated pair, as sign extension makes, decides nothing that its twin does not.
        pairs.dedup();
        if let Some((x, y)) = pairs.last_mut().filter(|_| signed) {
            (*x, *y) = (!*x, !*y);
        }
        pairs.retain(|(x, y)| x != y);
        let decisive = pairs.iter().rposition(|&(x, y)| x == !y).unwrap_or(0);
        let (a, b): (Bits, Bits) =
            pairs[decisive..].iter().copied().skip_while(|&(x, y)| x == Bit::ONE || y == Bit::ZERO).unzip();
        match a[..] {
            [] => Bit::ZERO,
            [x] => self.gate(Gate::And, &[!x], &b)[0],
            _ => self.cell(Kind::Less, vec![a, b], 1)[0],
        }
    }
}
