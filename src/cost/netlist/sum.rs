//! Sums of any number of terms and products, as one carry-save tree (Wallace) and one final adder.
//!
//! A constant factor becomes its canonical signed digits. Signs become inverted bits and a constant (Baugh and
//! Wooley), so no row is extended to the full width. The range of the exact sum sets the width of the adder.

use smallvec::SmallVec;

use super::{Bit, Bits, Cell, Gate, Kind, Netlist, bit_at, constant, mask, positions, resized};

/// An integer without its redundant leading bits.
#[derive(Clone, Debug)]
pub(super) struct Number {
    bits: Bits,
    signed: bool,
}

impl Number {
    pub fn new(bits: &[Bit], signed: bool) -> Self {
        let signed = signed && bits.last().is_some_and(|&top| top != Bit::ZERO);
        let fill = if signed { bits[bits.len() - 1] } else { Bit::ZERO };
        let length = bits.iter().rposition(|&bit| bit != fill).map_or(0, |top| top + 1) + usize::from(signed);
        Self { bits: bits[..length].into(), signed }
    }

    /// The shorter reading of a word, for a sum that wraps and so may take either.
    pub fn wrapping(word: &[Bit]) -> Self {
        Self::new(word, word[31] == word[30])
    }

    fn range(&self) -> (i128, i128) {
        let sign = if self.signed { 1 << (self.bits.len() - 1) } else { 0 };
        let (ones, possible) = (mask(&self.bits, |bit| bit == Bit::ONE), mask(&self.bits, |bit| bit != Bit::ZERO));
        let value = |positive: u64, negative: u64| i128::from(positive & !sign) - i128::from(negative & sign);
        (value(ones, possible), value(possible, ones))
    }

    /// The bits of positive weight, and the one of negative weight.
    fn split(&self) -> (&[Bit], Bit) {
        match self.bits.split_last() {
            Some((&sign, rest)) if self.signed => (rest, sign),
            _ => (&self.bits, Bit::ZERO),
        }
    }
}

#[derive(Clone, Debug)]
struct Term {
    value: Number,
    factor: Option<Number>,
    shift: usize,
    negated: bool,
}

/// A sum that is still being collected.
#[derive(Clone, Debug, Default)]
pub(super) struct Terms(Vec<Term>);

impl Terms {
    pub fn of(value: Number) -> Self {
        Self(vec![Term { value, factor: None, shift: 0, negated: false }])
    }

    pub fn unsigned(bits: &[Bit]) -> Self {
        Self::of(Number::new(bits, false))
    }

    pub fn product(a: Number, b: Number) -> Self {
        let known = |number: &Number| Some(number.range()).filter(|(min, max)| min == max).map(|(min, _)| min);
        let (value, mut rest) = match (known(&a), known(&b)) {
            (_, Some(factor)) => (a, factor),
            (Some(factor), _) => (b, factor),
            _ => return Self(vec![Term { value: a, factor: Some(b), shift: 0, negated: false }]),
        };
        let mut terms = Vec::new();
        while rest != 0 {
            let shift = rest.trailing_zeros() as usize;
            let negated = rest >> shift & 3 == 3 && rest >> shift != 3;
            rest += if negated { 1 << shift } else { -1 << shift };
            terms.push(Term { value: value.clone(), factor: None, shift, negated });
        }
        Self(terms)
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn minus(self, mut other: Self) -> Self {
        other.0.iter_mut().for_each(|term| term.negated ^= true);
        self.plus(other)
    }

    pub fn shifted(mut self, amount: usize) -> Self {
        self.0.iter_mut().for_each(|term| term.shift += amount);
        self
    }

    fn range(&self) -> (i128, i128) {
        self.0.iter().fold((0, 0), |(least, greatest), term| {
            let (a, b) = (term.value.range(), term.factor.as_ref().map_or((1, 1), Number::range));
            let scale = if term.negated { -1 } else { 1 } << term.shift;
            let corners = [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1].map(|corner| corner * scale);
            (
                least + corners.into_iter().fold(i128::MAX, i128::min),
                greatest + corners.into_iter().fold(i128::MIN, i128::max),
            )
        })
    }
}

/// Unsigned rows and products and a constant, whose sum wraps at `width` bits.
struct Rows {
    width: usize,
    products: Vec<[Bits; 2]>,
    rows: Vec<Bits>,
    constant: u64,
}

impl Rows {
    /// Adds or subtracts `bits << shift`, in the gaps of an earlier row if it fits there.
    fn add(&mut self, bits: &[Bit], shift: usize, negated: bool) {
        let mut row = Bits::from_elem(Bit::ZERO, self.width);
        for (position, &bit) in (shift..self.width).zip(bits) {
            if !bit.is_constant() {
                row[position] = bit.inverted_if(negated);
            }
            // -x is !x - 1.
            if bit == Bit::ONE || negated && bit != Bit::ZERO {
                self.constant = self.constant.wrapping_add(if negated { u64::MAX } else { 1 } << position);
            }
        }
        let taken = occupied(&row);
        match self.rows.iter_mut().find(|other| occupied(other) & taken == 0) {
            Some(other) => positions(taken).for_each(|position| other[position] = row[position]),
            None if taken != 0 => self.rows.push(row),
            None => {}
        }
    }

    fn add_product(&mut self, a: &[Bit], b: &[Bit], shift: usize, negated: bool) {
        let zeros = |bits: &[Bit]| bits.iter().take_while(|&&bit| bit == Bit::ZERO).count();
        let (shift, a, b) = (shift + zeros(a) + zeros(b), &a[zeros(a)..], &b[zeros(b)..]);
        let (a, b) = if a.len() >= b.len() { (a, b) } else { (b, a) };
        if shift >= self.width || b.is_empty() {
            return;
        }
        // -a is !a + 1 - 2^n.
        if negated {
            self.add(b, shift, false);
            self.add(b, shift + a.len(), true);
        }
        let shifted = std::iter::repeat_n(Bit::ZERO, shift).chain(a.iter().map(|bit| bit.inverted_if(negated)));
        self.products.push([shifted.take(self.width).collect(), b.into()]);
    }

    /// Puts the constant's ones in the rows' gaps, and the rest of them in a row of their own.
    fn place_constant(&mut self) {
        let mut rest = self.constant & u64::MAX >> (64 - self.width);
        for row in &mut self.rows {
            let taken = occupied(row);
            positions(rest & !taken).for_each(|position| row[position] = Bit::ONE);
            rest &= taken;
        }
        self.rows.extend((rest != 0).then(|| constant(rest, self.width)));
    }

    /// The lowest column in which there is something to add.
    fn first_addition(&self) -> usize {
        let overlap = |(once, twice): (u64, u64), row: &Bits| (once | occupied(row), twice | once & occupied(row));
        let crowded = self
            .products
            .iter()
            .fold(self.rows.iter().fold((0, 0), overlap).1, |crowded, [a, _]| crowded | occupied(a));
        self.width.min(crowded.trailing_zeros() as usize)
    }
}

fn occupied(row: &[Bit]) -> u64 {
    mask(row, |bit| bit != Bit::ZERO)
}

impl Netlist {
    /// The low `width` bits of the sum.
    pub(super) fn sum(&mut self, mut terms: Terms, width: usize) -> Bits {
        terms.0.retain(|term| term.shift < width);
        let (least, greatest) = terms.range();
        let length = |value: i128| 128 - value.max(0).leading_zeros() as usize;
        let exact = length(greatest).max(length(!least)) + usize::from(least < 0);
        let mut rows = self.rows(&terms.0, exact.clamp(1, width));
        rows.place_constant();
        let first = rows.first_addition();
        let lone = |position: usize| rows.rows.iter().map(|row| bit_at(row, position)).fold(Bit::ZERO, Bit::max);
        let mut result: Bits = (0..first).map(lone).collect();
        if first < rows.width {
            let products = rows.products.iter().flat_map(|[a, b]| [a[first..].into(), b.clone()]);
            let addends = rows.rows.iter().map(|row| Number::new(&row[first..], false).bits);
            let operands = products.chain(addends.filter(|row| !row.is_empty())).collect();
            result.extend(self.cell(Kind::Sum { products: rows.products.len() }, operands, rows.width - first));
        }
        resized(&result, width, least < 0)
    }

    fn rows(&mut self, terms: &[Term], width: usize) -> Rows {
        let mut rows = Rows { width, products: Vec::new(), rows: Vec::new(), constant: 0 };
        // With two rows there is no tree to save, and a constant would make a third.
        let plain = terms.len() <= 2 && terms.iter().all(|term| term.factor.is_none());
        for &Term { ref value, ref factor, shift, negated } in terms {
            let (a, a_sign) = value.split();
            match factor.as_ref().map(Number::split) {
                None if plain => rows.add(&resized(&value.bits, width, value.signed), shift, negated),
                None => {
                    rows.add(a, shift, negated);
                    rows.add(&[a_sign], shift + a.len(), !negated);
                }
                Some((b, b_sign)) => {
                    match (a, b) {
                        (&[bit], other) | (other, &[bit]) => {
                            rows.add(&self.gate_each(Gate::And, other, bit), shift, negated)
                        }
                        _ => rows.add_product(a, b, shift, negated),
                    }
                    rows.add(&self.gate_each(Gate::And, b, a_sign), shift + a.len(), !negated);
                    rows.add(&self.gate_each(Gate::And, a, b_sign), shift + b.len(), !negated);
                    rows.add(&self.gate_each(Gate::And, &[a_sign], b_sign), shift + a.len() + b.len(), negated);
                }
            }
        }
        rows
    }
}

/// The columns in which a row of a [`Tree`] has a bit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Row {
    pub present: u64,
    /// Those that are not constant.
    pub variable: u64,
}

/// The carry-save tree of a sum. Each level takes the rows three at a time, in order, and leaves two for every three.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// The AND gates that make the partial products.
    pub partial_products: u32,
    pub full_adders: u32,
    pub half_adders: u32,
    /// The operand that enters the final adder as its carry, and so is not in the tree.
    pub carry_in: Option<usize>,
    /// After each level, how many bits there are.
    pub bits_after: SmallVec<[u32; 12]>,
    /// What the final adder adds.
    pub last: [Row; 2],
}

impl Tree {
    /// The rows are those of each product, one for each bit of its second factor that is not zero, then the addends.
    pub fn of(cell: &Cell) -> Self {
        let products = if let Kind::Sum { products } = cell.kind { products } else { 0 };
        let (factors, addends) = cell.operands.split_at(2 * products);
        let columns = u64::MAX.unbounded_shr(64 - cell.width() as u32);
        let mut tree = Self::default();
        let mut rows: SmallVec<[Row; 8]> = SmallVec::new();
        for pair in factors.chunks(2) {
            let multiplicand = occupied(&pair[0]);
            let partial = positions(occupied(&pair[1])).map(|shift| multiplicand << shift & columns);
            rows.extend(partial.map(|present| Row { present, variable: present }));
        }
        tree.partial_products = rows.iter().map(|row| row.present.count_ones()).sum();
        tree.carry_in = addends.iter().rposition(|row| occupied(row) == 1).map(|index| factors.len() + index);
        for (_, row) in (factors.len()..).zip(addends).filter(|&(index, _)| Some(index) != tree.carry_in) {
            rows.push(Row { present: occupied(row), variable: mask(row, |bit| !bit.is_constant()) });
        }
        while rows.len() > 2 {
            let (triples, rest) = rows.as_chunks();
            rows =
                triples.iter().flat_map(|&triple| tree.compress(triple, columns)).chain(rest.iter().copied()).collect();
            tree.bits_after.push(rows.iter().map(|row| row.variable.count_ones()).sum());
        }
        tree.last[..rows.len()].copy_from_slice(&rows);
        tree
    }

    fn compress(&mut self, rows: [Row; 3], columns: u64) -> [Row; 2] {
        let majority = |[a, b, c]: [u64; 3]| a & b | a & c | b & c;
        let (present, variable) = (rows.map(|row| row.present), rows.map(|row| row.variable));
        let full = variable[0] & variable[1] & variable[2];
        self.full_adders += full.count_ones();
        self.half_adders += (majority(variable) & !full).count_ones();
        let carries = majority(present) << 1 & columns;
        let any = |[a, b, c]: [u64; 3]| a | b | c;
        [Row { present: any(present), variable: any(variable) }, Row { present: carries, variable: carries }]
    }

    pub fn levels(&self) -> usize {
        self.bits_after.len()
    }
}
