//! Random programs, as text, that are rich in what the passes look for.

use fastrand::Rng;
use itertools::Itertools;

use crate::ir::{Op, corner};

/// The words in each array. Indices stay below half of that, and offsets within the rest.
const WORDS: u32 = 160;
const VARIABLES: u32 = 4;

pub fn program(random: &mut Rng) -> String {
    let mut text = String::new();
    for (kind, name) in [("data", "out"), ("data", "kept"), ("constant", "table")] {
        let mask = [u32::MAX, 0xff, 0x0303_0303][random.usize(..3)];
        text += &format!("{kind} {name}: {}\n", (0..WORDS).map(|_| random.u32(..) & mask).join(" "));
    }
    for (name, statements) in [("leaf", 2), ("main", 5)] {
        let mut writer =
            Writer { random, blocks: Vec::new(), current: 0, values: 0, counters: Vec::new(), is_main: name == "main" };
        text += &format!(
            "function {name}\nslot0: {} bytes\nslot1: 32 bytes\n{}",
            4 * VARIABLES,
            writer.function(statements)
        );
    }
    text
}

struct Writer<'a> {
    random: &'a mut Rng,
    blocks: Vec<String>,
    current: usize,
    values: u32,
    /// For each enclosing loop: its counter, a variable that counts from 0 to less than 40, and the block after it.
    counters: Vec<(String, String, usize)>,
    is_main: bool,
}

impl Writer<'_> {
    fn function(&mut self, statements: u32) -> String {
        self.block("a, b, pointer");
        if self.is_main {
            self.blocks[0] = "block0(a, b, c):\nskew = and c, 4\nodd = and c, 3\nshift = select skew, odd, 0\npointer = add @out, shift\n".into();
        }
        (0..VARIABLES).for_each(|index| self.assign(index, ["a", "b"][index as usize % 2]));
        for word in 0..8 {
            let address = self.with("add", "slot1", 4 * word);
            self.line(format!("store32 {address}, a"));
        }
        self.statements(statements, 3);
        let sum = (0..VARIABLES).fold("0".to_owned(), |sum, index| {
            let (value, turned) = (self.variable(index), self.op("rotr", &[&sum, "3"]));
            self.op("add", &[&value, &turned])
        });
        self.line(format!("return({sum})"));
        self.blocks.concat()
    }

    fn block(&mut self, params: &str) -> usize {
        self.blocks.push(format!("block{}({params}):\n", self.blocks.len()));
        self.blocks.len() - 1
    }

    fn line(&mut self, line: String) {
        self.blocks[self.current] += &(line + "\n");
    }

    fn name(&mut self) -> String {
        self.values += 1;
        format!("v{}", self.values)
    }

    fn op(&mut self, op: &str, args: &[&str]) -> String {
        let name = self.name();
        self.line(format!("{name} = {op} {}", args.join(", ")));
        name
    }

    fn with(&mut self, op: &str, value: &str, constant: u32) -> String {
        self.op(op, &[value, &constant.to_string()])
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn variable(&mut self, index: u32) -> String {
        let address = self.with("add", "slot0", 4 * index);
        self.op("load32", &[&address])
    }

    fn assign(&mut self, index: u32, value: &str) {
        let address = self.with("add", "slot0", 4 * index);
        self.line(format!("store32 {address}, {value}"));
    }

    /// A value below 40.
    fn index(&mut self) -> String {
        match self.random.choice(self.counters.clone()).filter(|_| self.random.u8(..4) > 0) {
            Some((_, index, _)) => index,
            None if self.random.bool() => self.random.u32(..4).to_string(),
            None => {
                let value = self.expression(1);
                self.with("and", &value, 31)
            }
        }
    }

    fn address(&mut self, bytes: u32, is_load: bool) -> String {
        let base = self.pick(
            &["@out", "@out", "slot1", if bytes == 1 { "pointer" } else { "@out" }, "@table", "@kept"]
                [..if is_load { 6 } else { 4 }],
        );
        let (index, offset) = (self.index(), self.random.u32(..3));
        let index = self.with("add", &index, offset);
        let index = if base == "slot1" { self.with("and", &index, 3) } else { index };
        let stride = if base == "slot1" {
            4
        } else {
            bytes * self.pick(&[1, 1, 2, 3]) * if bytes == 1 { self.pick(&[1, 4]) } else { 1 }
        };
        let scaled = self.with("mul", &index, stride);
        self.op("add", &[base, &scaled])
    }

    fn expression(&mut self, depth: u32) -> String {
        match self.random.u8(..if depth == 0 { 5 } else { 16 }) {
            0 => corner(self.random).to_string(),
            1 => self.random.choice(self.counters.clone()).map_or("a".to_owned(), |counter| counter.0),
            2 => self.pick(&["a", "b"]).to_owned(),
            3 | 4 => {
                let index = self.random.u32(..VARIABLES);
                self.variable(index)
            }
            5 | 6 => {
                let (load, bytes) =
                    self.pick(&[("load8", 1), ("load8s", 1), ("load16", 2), ("load16s", 2), ("load32", 4)]);
                let address = self.address(bytes, true);
                self.op(load, &[&address])
            }
            7 => {
                let (value, unused, right) =
                    (self.expression(depth - 1), self.pick(&[16, 24]), self.pick(&["shrs", "shru"]));
                let high = self.with("shl", &value, unused);
                self.with(right, &high, unused)
            }
            8 | 9 => {
                let op = self.pick(&["shl", "shru", "shrs", "and", "and", "mul", "divs", "divu", "rems", "remu", "or"]);
                let (value, constant) = (self.expression(depth - 1), corner(self.random));
                self.with(op, &value, constant)
            }
            10 => {
                let (condition, base, change) = (self.condition(), self.expression(0), self.expression(0));
                let op = self.pick(&["add", "sub", "xor", "or", "and"]);
                let mut sides = [self.op(op, &[&base, &change]), base];
                self.random.shuffle(&mut sides);
                self.op("select", &[&condition, &sides[0], &sides[1]])
            }
            kind => {
                let op = if kind < 14 {
                    self.pick(&[Op::Add, Op::Sub, Op::Xor])
                } else {
                    self.pick(&Op::ARITHMETIC[..32]).0
                };
                let args = (0..op.arity().unwrap()).map(|_| self.expression(depth - 1)).collect_vec();
                self.op(op.name(), &args.iter().map(String::as_str).collect_vec())
            }
        }
    }

    fn condition(&mut self) -> String {
        let (value, other) = (self.expression(0), self.expression(0));
        match self.random.u8(..6) {
            0 => {
                let bit = 1 << self.random.u32(..4);
                self.with("and", &value, bit)
            }
            1 => self.with("lts", &value, 0),
            2 => {
                let (op, first, second) =
                    (self.pick(&["and", "or"]), self.op("ltu", &[&value, &other]), self.condition());
                self.op(op, &[&first, &second])
            }
            _ => {
                let op = self.pick(&["eq", "ne", "lts", "ltu", "ges", "geu"]);
                self.op(op, &[&value, &other])
            }
        }
    }

    fn statements(&mut self, most: u32, depth: u32) {
        for _ in 0..self.random.u32(1..=most) {
            let variable = self.random.u32(..VARIABLES);
            match self.random.u8(..if depth == 0 { 7 } else { 12 }) {
                0..3 => {
                    let value = self.expression(3);
                    self.assign(variable, &value);
                }
                3 | 4 => {
                    let bytes = self.pick(&[1, 2, 4, 4]);
                    let (address, mut value) = (self.address(bytes, false), self.expression(2));
                    if self.random.bool() {
                        let old = self.op(&format!("load{}", 8 * bytes), &[&address]);
                        value = self.op("add", &[&old, &value]);
                    }
                    self.line(format!("store{} {address}, {value}", 8 * bytes));
                }
                5 => self.bytes(variable),
                6 if self.is_main && self.random.bool() => {
                    let (first, second, pointer) =
                        (self.expression(0), self.expression(0), self.pick(&["pointer", "@out"]));
                    let result = self.op("call", &["@leaf", &first, &second, pointer]);
                    self.assign(variable, &result);
                }
                6 => {
                    if let Some((.., after)) = self.random.choice(self.counters.clone()) {
                        let (condition, next) = (self.condition(), self.block(""));
                        self.line(format!("branch {condition}, block{after}(), block{next}()"));
                        self.current = next;
                    }
                }
                7 | 8 => self.choice(depth),
                _ => self.repetition(depth),
            }
        }
    }

    /// Loads and stores words byte by byte.
    fn bytes(&mut self, variable: u32) {
        let (from, to) = (self.pick(&["pointer", "@kept", "@out"]), self.pick(&["pointer", "@out"]));
        let index = self.index();
        let skipped = self.with("mul", &index, 8);
        let from = &self.op("add", &[from, &skipped]);
        for word in 0..self.pick(&[1, 4]) {
            let (order, kind) = (self.pick(&[[0, 1, 2, 3], [3, 2, 1, 0]]), self.random.u8(..6));
            let value = self.variable(variable);
            let mut sum = "0".to_owned();
            for (place, shift) in (4 * word..).zip(order) {
                let (source, destination) = (self.with("add", from, place), self.with("add", to, place + 4));
                let (byte, part) = (
                    self.op(if kind == 5 { "load8s" } else { "load8" }, &[&source]),
                    self.with("shru", &value, 8 * shift),
                );
                let shifted = self.with("shl", &byte, 8 * shift);
                let mixed = self.op("xor", &[&byte, &part]);
                match [&byte, &part, &mixed].get(usize::from(kind)) {
                    Some(stored) => self.line(format!("store8 {destination}, {stored}")),
                    None if kind == 3 => sum = self.op("or", &[&sum, &shifted]),
                    None => {
                        let product = self.op("mul", &[&byte, &part]);
                        sum = self.op("add", &[&sum, &product]);
                    }
                }
            }
            let total = self.op("add", &[&value, &sum]);
            self.assign(variable, &total);
        }
    }

    fn choice(&mut self, depth: u32) {
        let (condition, sides, join) = (self.condition(), [self.block(""), self.block("")], self.block(""));
        self.line(format!("branch {condition}, block{}(), block{}()", sides[0], sides[1]));
        for side in sides {
            self.current = side;
            if self.random.u8(..3) > 0 {
                self.statements(1, depth - 1);
            }
            self.line(format!("jump block{join}()"));
        }
        self.current = join;
    }

    /// A loop whose counter may start anywhere, and so may wrap around.
    fn repetition(&mut self, depth: u32) {
        let step: i32 = self.pick(&[1, 1, 1, -1, 2, 4, 3, -4, -3]);
        let start = if self.random.bool() { "0".to_owned() } else { self.expression(0) };
        let most = if self.counters.is_empty() { 31 } else { 7 };
        let trips = if self.random.bool() { self.random.u32(..=most).to_string() } else { self.with("and", "b", most) };
        let relation = self.pick(&["ne", "ne", "lts", "ltu", "ges", "geu"]);
        let span = self.with("mul", &trips, step as u32);
        let bound = self.op("add", &[&start, &span]);
        let slack = if relation == "ne" { step as u32 } else { self.random.u32(..3) };
        let bound = self.with("add", &bound, slack);
        let (counter, index) = (self.name(), self.name());
        let (header, after) = (self.block(&format!("{counter}, {index}")), self.block(""));
        self.line(format!("jump block{header}({start}, 0)"));
        self.current = header;
        self.counters.push((counter.clone(), index.clone(), after));
        self.statements(3, depth - 1);
        self.counters.pop();
        let (next, further) = (self.with("add", &counter, step as u32), self.with("add", &index, 1));
        let tested = self.pick(&[&next, &next, &counter]);
        let mut sides = [tested.as_str(), &bound];
        if (step > 0) == relation.starts_with("ge") {
            sides.reverse();
        }
        let (condition, done) = (self.op(relation, &sides), self.block(""));
        self.line(format!("branch {condition}, block{header}({next}, {further}), block{done}()"));
        self.current = done;
        if self.random.u8(..3) == 0 {
            self.assign(0, tested);
        }
        self.line(format!("jump block{after}()"));
        self.current = after;
    }
}
