//! Each cell of a unit as Verilog statements.

use itertools::Itertools;

use super::Fabric;
use super::signals::{Signal, Signals, range, selection};
use crate::cost::netlist::{
    Bit, Bits, Cell, CellId, Gate, Kind, Source, Tree, bit_at, constant, mask, positions, resized,
};
use crate::hardware::extension::Extension;
use crate::ir::Table;

pub(super) struct Writer<'a> {
    pub extension: &'a Extension<'a>,
    pub signals: &'a Signals<'a>,
    pub fabric: Fabric,
    pub lines: Vec<String>,
}

impl Writer<'_> {
    /// Declares the cell's wire, and the registers that carry it to later stages.
    pub fn cell(&mut self, id: CellId, cell: &Cell) {
        let signals = self.signals;
        let own = &signals.of[id][0];
        if let Some(value) = self.value(own, cell) {
            self.wire(&own.name, own.width(), &value);
        }
        for (stage, register) in (cell.last_stage()..).zip(&signals.of[id][1..]) {
            let value = signals.value(&register.bits(id), stage);
            // Only the selects need a reset: every output is gated by one.
            let reset = if matches!(cell.kind, Kind::Source(Source::Selected(_))) { "!reset && " } else { "" };
            self.register(&register.name, register.width(), &format!("{reset}{value}"));
        }
    }

    fn wire(&mut self, name: &str, width: usize, value: &str) -> String {
        self.lines.push(format!("wire {}{name} = {value};", range(width)));
        name.to_owned()
    }

    fn register(&mut self, name: &str, width: usize, value: &str) -> String {
        self.lines.push(format!("reg {}{name};", range(width)));
        self.lines.push(format!("always @(posedge clk) {name} <= {value};"));
        name.to_owned()
    }

    /// The expression for a cell, unless it is a port of the module.
    fn value(&mut self, own: &Signal, cell: &Cell) -> Option<String> {
        let (signals, word_bits) = (self.signals, self.extension.word_bits());
        let whole = |index: usize| signals.value(&cell.operands[index], cell.stage);
        let live = |index: usize| {
            let bits = positions(cell.live).map(|position| bit_at(&cell.operands[index], position));
            signals.value(&bits.collect::<Bits>(), cell.stage)
        };
        Some(match cell.kind {
            Kind::Source(Source::Selected(index)) => {
                let fixed = self.extension.instructions[index].encoding.fixed;
                format!(
                    "valid && (insn & {word_bits}'h{:08x}) == {word_bits}'h{:08x}",
                    fixed.mask,
                    fixed.bits & fixed.mask
                )
            }
            Kind::Source(Source::Immediate { instruction, index }) => {
                let field = &self.extension.instructions[instruction].encoding.immediates[usize::from(index)];
                selection("insn", word_bits, positions(cell.live).map(|position| field.0[position].into()))
            }
            Kind::Source(_) | Kind::Load => return None,
            Kind::Gate(Gate::And) => format!("{} & {}", live(0), live(1)),
            Kind::Gate(Gate::Or) => format!("{} | {}", live(0), live(1)),
            Kind::Gate(Gate::Xor) => format!("{} ^ {}", live(0), live(1)),
            Kind::Mux => format!("{} ? {} : {}", whole(2), live(0), live(1)),
            Kind::Any => format!("{} != {}'h0", whole(0), cell.operands[0].len()),
            Kind::Less => format!("{} < {}", whole(0), whole(1)),
            Kind::Rom(rom) => format!("{}({})", self.rom(own, rom, cell.operands[0].len()), whole(0)),
            Kind::Sum { products } if self.fabric == Fabric::Cells && !cell.cuts.is_empty() => {
                self.carry_save(&own.name, cell, products)
            }
            Kind::Sum { products } => {
                let sum = self.plain_sum(cell, products);
                let cycles = cell.stage + 2..cell.last_stage() + 2;
                cycles.fold(sum, |value, cycle| self.register(&format!("s{cycle}_{}", own.name), cell.width(), &value))
            }
        })
    }

    /// Declares a function that gives the live columns of `rom`.
    fn rom(&mut self, own: &Signal, rom: Table, index_bits: usize) -> String {
        let (name, width) = (format!("{}_entry", own.name), own.width());
        self.lines.push(format!("function {}{name}(input {}index);", range(width), range(index_bits)));
        self.lines.push("    case (index)".to_owned());
        let arm = |(index, &entry): (usize, &u32)| {
            let value = positions(own.outputs).zip(0..).fold(0, |value, (from, to)| value | (entry >> from & 1) << to);
            format!("{index_bits}'d{index}: {name} = {width}'h{value:0digits$x};", digits = width.div_ceil(4))
        };
        let arms = rom.entries().iter().enumerate().map(arm).collect_vec();
        self.lines.extend(arms.chunks(3).map(|line| format!("        {}", line.join("  "))));
        self.lines.extend(["    endcase".to_owned(), "endfunction".to_owned()]);
        name
    }

    fn row(&self, cell: &Cell, bits: &[Bit]) -> String {
        self.signals.value(&resized(bits, cell.width(), false), cell.stage)
    }

    /// The sum as one expression, whose adders synthesis arranges.
    fn plain_sum(&self, cell: &Cell, products: usize) -> String {
        let (factors, addends) = cell.operands.split_at(2 * products);
        let (mut addends, width) = (addends.to_vec(), cell.width());
        // `~x + 1` reads better as `- x`.
        let inverted = |row: &Bits| row.len() == width && row.iter().all(|bit| bit.is_inverted());
        let mut subtracted = Vec::new();
        while let Some(fixed) = addends.iter().position(|row| row.iter().all(|bit| bit.is_constant()))
            && let Some(row) = (0..addends.len()).find(|&row| row != fixed && inverted(&addends[row]))
        {
            let rest = mask(&addends[fixed], |bit| bit == Bit::ONE).wrapping_sub(1);
            addends[fixed] = constant(rest, width);
            subtracted.push(addends.remove(row).iter().map(|&bit| !bit).collect::<Bits>());
            addends.retain(|row| row.iter().any(|&bit| bit != Bit::ZERO));
        }
        let products =
            factors.chunks(2).map(|pair| format!("{} * {}", self.row(cell, &pair[0]), self.row(cell, &pair[1])));
        let added = products.chain(addends.iter().map(|row| self.row(cell, row))).join(" + ");
        let subtracted = subtracted.iter().map(|row| format!(" - {}", self.row(cell, row))).join("");
        format!("{added}{subtracted}").trim_start().to_owned()
    }

    /// Writes out the sum's [`Tree`] with its registers, and gives the final addition.
    fn carry_save(&mut self, name: &str, cell: &Cell, products: usize) -> String {
        let (tree, width) = (Tree::of(cell), cell.width());
        let mut rows = Vec::new();
        for pair in cell.operands[..2 * products].chunks(2) {
            for (shift, &bit) in pair[1].iter().enumerate().filter(|&(_, &bit)| bit != Bit::ZERO) {
                let shifted = constant(0, shift).into_iter().chain(pair[0].iter().copied()).collect_vec();
                rows.push(format!("{} & {}", self.row(cell, &shifted), self.row(cell, &vec![bit; width])));
            }
        }
        let addends = (2 * products..cell.operands.len()).filter(|&index| Some(index) != tree.carry_in);
        rows.extend(addends.map(|index| self.row(cell, &cell.operands[index])));
        let mut rows = rows
            .iter()
            .enumerate()
            .map(|(index, row)| self.wire(&format!("{name}_row{index}"), width, row))
            .collect_vec();
        let mut carry_in = tree.carry_in.map(|index| self.row(cell, &cell.operands[index]));
        let mut cycle = cell.stage + 1;
        for level in 1..=tree.levels() {
            let (triples, rest) = rows.as_chunks();
            let mut next = Vec::new();
            for (index, [a, b, c]) in triples.iter().enumerate() {
                let carries = format!("({a} & {b} | {c} & ({a} ^ {b})) << 1");
                next.push(self.wire(&format!("{name}_sum{level}_{index}"), width, &format!("{a} ^ {b} ^ {c}")));
                next.push(self.wire(&format!("{name}_carry{level}_{index}"), width, &carries));
            }
            rows = next.into_iter().chain(rest.iter().cloned()).collect();
            if cell.cuts.contains(&((tree.levels() - level) as u8)) {
                cycle += 1;
                for (index, row) in rows.iter_mut().chain(&mut carry_in).enumerate() {
                    *row = self.register(&format!("s{cycle}_{name}_row{index}"), width, row);
                }
            }
        }
        rows.iter().chain(&carry_in).join(" + ")
    }
}
