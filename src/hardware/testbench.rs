//! A self-checking testbench. Each line of its vector file is one cycle: every input, and every output as it must be.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::extension::Extension;
use super::vectors::Vector;
use super::verilog::{Terminal, inputs, instance, output, range};
use crate::cost::{Pin, Unit};

/// The values in one cycle, by port. Those not named are zero.
type Cycle = BTreeMap<String, u128>;

/// The text of `testbench.v`, and of `vectors.hex`.
pub(super) fn testbench(extension: &Extension, unit: &Unit, vectors: &[Vector]) -> (String, String) {
    let driven =
        inputs(extension, unit).into_iter().filter(|input| !["clk", "reset"].contains(&&input.name[..])).collect_vec();
    let checked = unit.outputs.iter().map(|found| output(found.pin, unit)).collect_vec();
    let columns = driven.iter().chain(&checked).collect_vec();
    let digits = |column: &Terminal| column.width.div_ceil(4);
    let cycles = cycles(unit, vectors);
    let line = |cycle: &Cycle| {
        columns.iter().map(|column| format!("{:01$x}", cycle.get(&column.name).unwrap_or(&0), digits(column))).join("_")
    };
    let hex =
        format!("// {}\n{}\n", columns.iter().map(|column| &column.name).join(" "), cycles.iter().map(line).join("\n"));

    let bits: usize = columns.iter().map(|column| 4 * digits(column)).sum();
    let mut low = bits;
    let fields = columns.iter().enumerate().map(|(index, column @ Terminal { name, width })| {
        low -= 4 * digits(column);
        let prefix = if index < driven.len() { "" } else { "expected_" };
        format!("    wire {}{prefix}{name} = line[{low} +: {width}];", range(*width))
    });
    let check = |Terminal { name, .. }: &Terminal| {
        format!(
            "            if ({name} !== expected_{name})\n                \
             $fatal(1, \"FAIL at line %0d: {name} is %h, not %h\", cycle + 2, {name}, expected_{name});"
        )
    };
    let text = include_str!("templates/testbench.v")
        .replace("@FIELDS@", &fields.collect_vec().join("\n"))
        .replace("@UNIT@", &instance(extension, unit))
        .replace("@CHECKS@", &checked.iter().map(check).join("\n"))
        .replace("@BITS@", &bits.to_string())
        .replace("@CYCLES@", &cycles.len().to_string())
        .replace("@VECTORS@", &vectors.len().to_string());
    (text, hex)
}

/// Issues the vectors back to back, but for some idle cycles and some words that are not the unit's.
fn cycles(unit: &Unit, vectors: &[Vector]) -> Vec<Cycle> {
    let mut cycles: Vec<Cycle> = Vec::new();
    let mut set = |cycle: usize, name: String, value: u128| {
        cycles.resize(cycles.len().max(cycle + 2), Cycle::new());
        cycles[cycle].insert(name, value);
    };
    let name = |pin| output(pin, unit).name;
    let mut now = 0;
    for (number, vector) in vectors.iter().enumerate() {
        let decoy = match number % 32 {
            10 => Some((0, vector.word)),
            20 => vector.foreign_word.map(|word| (1, word)),
            _ => None,
        };
        for (valid, word) in decoy.into_iter().chain([(1, vector.word)]) {
            set(now, "valid".to_owned(), valid);
            set(now, "insn".to_owned(), word);
            vector
                .inputs
                .iter()
                .zip(1..)
                .for_each(|(&value, register)| set(now, format!("rs{register}"), value.into()));
            now += 1;
        }
        let (issue, timing) = (now - 1, &unit.instructions[vector.instruction]);
        let (latency, last) = (timing.latency, issue + timing.latency as usize - 1);
        set(issue, name(Pin::Accepted), 1);
        set(last, name(Pin::Done { latency }), 1);
        for (index, &value) in vector.results.iter().enumerate() {
            set(last, name(Pin::Result { latency, index }), value.into());
        }
        for (access, &port) in vector.accesses.iter().zip(&timing.ports) {
            let cycle = issue + unit.ports[port].stage as usize;
            set(cycle, name(Pin::Request(port)), 1);
            set(cycle, name(Pin::Size(port)), access.width as u128);
            set(cycle, name(Pin::Address(port)), access.address.into());
            if unit.ports[port].store {
                set(cycle, name(Pin::Stored(port)), access.data.into());
            } else {
                set(cycle + 1, format!("mem{port}_rdata"), access.data.into());
            }
        }
    }
    cycles
}
