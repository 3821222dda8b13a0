//! Runs lowered IR against plain arithmetic on `u128`, and feeds the reader damaged text.

use std::fmt::Write;

use cranelift_entity::SecondaryMap;
use fastrand::Rng;

use crate::error::Result;
use crate::frontend::link::link;
use crate::frontend::llvm::Unit;
use crate::ir::{Exit, Function, Module, NodeId, Op};

fn module(text: &str) -> Result<Module> {
    link(&[Unit::new(text.to_owned(), "test.ll".into(), ".".into())?], None)
}

/// Interprets the function `f`, and gives its first result.
fn run(module: &Module, arguments: &[u32], memory: &mut [u8]) -> u32 {
    let function = module.function(module.find("f").unwrap()).unwrap();
    let mut values: SecondaryMap<NodeId, u64> = SecondaryMap::new();
    function.graph.iter().for_each(|(id, _)| values[id] = function.graph.as_constant(id).unwrap_or(0).into());
    let (mut block, mut arguments) = (&function.blocks[Function::ENTRY], arguments.to_vec());
    loop {
        block.params.iter().zip(arguments).for_each(|(&param, word)| values[param] = word.into());
        for &id in &block.nodes {
            let node = &function.graph[id];
            let arg = |index: usize| node.args.get(index).map_or(0, |&arg| values[arg] as u32);
            let bytes = arg(0) as usize..arg(0) as usize + node.op.access_width().map_or(0, |it| it.bytes() as usize);
            values[id] = match (node.op, function.graph[node.args[0]].op) {
                (Op::Load { width, signed }, _) => {
                    assert!(arg(0).is_multiple_of(width.bytes()));
                    width
                        .extend(memory[bytes].iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)), signed)
                        .into()
                }
                (Op::Store(width), _) => {
                    assert!(arg(0).is_multiple_of(width.bytes()));
                    memory[bytes].copy_from_slice(&arg(1).to_le_bytes()[..width.bytes() as usize]);
                    0
                }
                (Op::Call, Op::Symbol(callee)) => {
                    let [x, y] = [1, 3].map(|low| u64::from(arg(low)) | u64::from(arg(low + 1)) << 32);
                    match module.symbols[callee].name.as_str() {
                        "__udivdi3" => x / y,
                        "__umoddi3" => x % y,
                        "__divdi3" => (x as i64 / y as i64) as u64,
                        _ => (x as i64 % y as i64) as u64,
                    }
                }
                (Op::CallHigh, _) => values[node.args[0]] >> 32,
                (op, _) => op.evaluate(arg(0), arg(1), arg(2)).into(),
            };
        }
        let first = block.exit.operands().first().map_or(0, |&value| values[value] as u32);
        let edge = match &block.exit {
            Exit::Return(_) => return first,
            Exit::Branch { edges, .. } => &edges[usize::from(first == 0)],
            exit => &exit.edges()[first as usize],
        };
        (block, arguments) = (&function.blocks[edge.block], edge.args.iter().map(|&arg| values[arg] as u32).collect());
    }
}

fn corner(random: &mut Rng) -> u128 {
    let value = match random.u8(..5) {
        0 => random.u128(..12),
        1 => 1 << random.u32(..128),
        2 => u128::MAX >> random.u32(..128),
        _ => random.u128(..) >> random.u32(..128),
    };
    if random.u8(..3) == 0 { value.wrapping_neg() } else { value }
}

/// Builds a chain of operations on integers of one width, and works out each value beside it.
struct Chain {
    text: String,
    bits: u32,
    /// Each operand as text, and its value.
    values: Vec<(String, u128)>,
}

impl Chain {
    fn wrap(&self, value: u128) -> u128 {
        value & u128::MAX >> (128 - self.bits)
    }

    fn signed(&self, value: u128) -> i128 {
        ((value << (128 - self.bits)) as i128) >> (128 - self.bits)
    }

    fn emit(&mut self, operation: String) -> String {
        let name = format!("%v{}", self.text.len());
        writeln!(self.text, "  {name} = {operation}").unwrap();
        name
    }

    fn operand(&self, random: &mut Rng) -> (String, u128) {
        let constant = self.wrap(corner(random));
        match random.u8(..4) {
            0 => (self.signed(constant).to_string(), constant),
            1 => self.values[self.values.len() - 1].clone(),
            _ => self.values[random.usize(..self.values.len())].clone(),
        }
    }

    /// The true result of `add`, `sub` or `mul`, if it fits.
    fn exact(&self, op: &str, signed: bool, a: u128, b: u128) -> Option<u128> {
        let (x, y, index) = (self.signed(a), self.signed(b), ["add", "sub", "mul"].iter().position(|it| *it == op)?);
        if signed {
            let exact = [x.checked_add(y), x.checked_sub(y), x.checked_mul(y)][index]?;
            (self.signed(exact as u128) == exact).then_some(exact as u128)
        } else {
            [a.checked_add(b), a.checked_sub(b), a.checked_mul(b)][index].filter(|&exact| self.wrap(exact) == exact)
        }
    }

    fn step(&mut self, random: &mut Rng) -> Option<(String, u128)> {
        let ((p, a), (q, b), (r, c)) = (self.operand(random), self.operand(random), self.operand(random));
        let (x, y, bits, t) = (self.signed(a), self.signed(b), self.bits, format!("i{}", self.bits));
        let (sign, turn) = (random.choice(["s", "u"])?, (c % u128::from(bits)) as u32);
        let binary = |op: &str| format!("{op} {t} {p}, {q}");
        let call = |name: &str, more: &str| format!("call {t} @llvm.{name}.{t}({t} {p}{more})");
        let two = format!(", {t} {q}");
        let arithmetic = [("add", a.wrapping_add(b)), ("sub", a.wrapping_sub(b)), ("mul", a.wrapping_mul(b))];
        let (op, wrapped) = random.choice(arithmetic)?;
        let exact = self.exact(op, sign == "s", a, b);
        let less = if sign == "s" { x < y } else { a < b };
        let choices = match random.u8(..12) {
            0 | 1 => vec![(binary(&if exact.is_some() { format!("{op} n{sign}w") } else { op.to_owned() }), wrapped)],
            2 => vec![(binary("and"), a & b), (binary("or"), a | b), (binary("xor"), a ^ b)],
            3 if b != 0 && y != -1 && (bits <= 64 || random.u8(..40) == 0) => {
                let signed = [(binary("sdiv"), (x / y) as u128), (binary("srem"), (x % y) as u128)];
                let exact = (x % y == 0).then(|| (binary("sdiv exact"), (x / y) as u128));
                [(binary("udiv"), a / b), (binary("urem"), a % b)].into_iter().chain(signed).chain(exact).collect()
            }
            4 | 5 if bits > 2 => {
                let mask = (bits.next_power_of_two() >> u32::from(!bits.is_power_of_two())) - 1;
                let (masked, by) = (self.emit(format!("and {t} {r}, {mask}")), c as u32 & mask);
                let (amount, by) = if random.bool() { (masked, by) } else { (turn.to_string(), turn) };
                let shifts = [("shl", a << by), ("lshr", a >> by), ("ashr", (x >> by) as u128)];
                shifts.map(|(op, value)| (format!("{op} {t} {p}, {amount}"), value)).into()
            }
            6 => {
                let order = [("lt", less), ("ge", !less), ("gt", !less && a != b), ("le", less || a == b)];
                let tests = order.map(|(name, holds)| (format!("{sign}{name}"), holds));
                let (name, holds) =
                    random.choice([&tests[..], &[("eq".into(), a == b), ("ne".into(), a != b)]].concat())?;
                let test = self.emit(binary(&format!("icmp {name}")));
                vec![(format!("select i1 {test}, {t} {r}, {t} {p}"), if holds { c } else { a })]
            }
            7 if bits > 1 => {
                let narrow = random.choice([1, 8, 16, 32, bits - 1]).filter(|&narrow| narrow < bits)?;
                let (cut, top) = (self.emit(format!("trunc {t} {p} to i{narrow}")), a << (128 - narrow));
                let casts = [("zext", top >> (128 - narrow)), ("sext", (top as i128 >> (128 - narrow)) as u128)];
                casts.map(|(cast, value)| (format!("{cast} i{narrow} {cut} to {t}"), value)).into()
            }
            8 if bits > 7 => {
                let mut counts = vec![
                    (call("ctlz", ", i1 false"), (a.leading_zeros() + bits - 128).into()),
                    (call("cttz", ", i1 false"), a.trailing_zeros().min(bits).into()),
                    (call("ctpop", ""), a.count_ones().into()),
                    (call("abs", ", i1 false"), x.unsigned_abs()),
                    (call("bitreverse", ""), a.reverse_bits() >> (128 - bits)),
                ];
                counts.extend(bits.is_multiple_of(16).then(|| (call("bswap", ""), a.swap_bytes() >> (128 - bits))));
                counts
            }
            9 if bits <= 32 || bits.is_power_of_two() => {
                let (low, b) = if random.bool() { (&p, a) } else { (&q, b) };
                let more = format!(", {t} {low}, {t} {r}");
                vec![
                    (call("fshl", &more), a << turn | b.unbounded_shr(bits - turn)),
                    (call("fshr", &more), a.unbounded_shl(bits - turn) | b >> turn),
                ]
            }
            10 if op != "mul" => {
                let limit = if sign == "s" {
                    (1 << (bits - 1)) - u128::from(x >= 0)
                } else {
                    u128::MAX * u128::from(op == "add")
                };
                vec![
                    (call(&format!("{sign}{op}.sat"), &two), exact.unwrap_or(limit)),
                    (call(&format!("{sign}min"), &two), if less { a } else { b }),
                    (call(&format!("{sign}max"), &two), if less { b } else { a }),
                ]
            }
            11 => {
                let pair = self.emit(format!("call {{{t}, i1}} @llvm.{sign}{op}.with.overflow.{t}({t} {p}{two})"));
                let [value, flag] = [0, 1].map(|index| self.emit(format!("extractvalue {{{t}, i1}} {pair}, {index}")));
                vec![(format!("select i1 {flag}, {t} {r}, {t} {value}"), if exact.is_none() { c } else { wrapped })]
            }
            _ => return None,
        };
        let (operation, value) = random.choice(choices)?;
        Some((self.emit(operation), self.wrap(value)))
    }
}

/// The text of a function of `memory`, and the values that it leaves there at each multiple of 32 from 64.
fn random_chain(random: &mut Rng, memory: &mut [u8]) -> (String, Vec<u128>) {
    let bits = random.choice([1, 3, 8, 8, 16, 16, 24, 32, 33, 48, 64, 64, 64, 65, 96, 127, 128]).unwrap();
    let mut chain = Chain { text: "define void @f(ptr %m) {\n".into(), bits, values: Vec::new() };
    for slot in [0, 32] {
        let (align, value) = (1 << random.u32(..3), chain.wrap(corner(random)));
        memory[slot + align..][..16].copy_from_slice(&value.to_le_bytes());
        let address = chain.emit(format!("getelementptr i8, ptr %m, i32 {}", slot + align));
        let loaded = chain.emit(format!("load i{bits}, ptr {address}, align {align}"));
        chain.values.push((loaded, value));
    }
    for _ in 0..8 {
        let made = chain.step(random);
        chain.values.extend(made);
    }
    for (index, (name, _)) in chain.values.clone().iter().enumerate() {
        let address = chain.emit(format!("getelementptr [32 x i8], ptr %m, i32 {}", index + 2));
        writeln!(chain.text, "  store i{bits} {name}, ptr {address}, align {}", 1 << random.u32(..3)).unwrap();
    }
    let intrinsics = chain.text.split('@').skip(2).filter_map(|rest| rest.split('(').next());
    let declarations: String = intrinsics.map(|name| format!("declare void @{name}()\n")).collect();
    (format!("{}  ret void\n}}\n{declarations}", chain.text), chain.values.iter().map(|value| value.1).collect())
}

#[test]
fn integers_of_any_width_keep_their_values() {
    let mut random = Rng::with_seed(1);
    for _ in 0..12_000 {
        let mut memory = [0; 512];
        let (text, expected) = random_chain(&mut random, &mut memory);
        run(&module(&text).unwrap_or_else(|error| panic!("{error}\n{text}")), &[0], &mut memory);
        for (index, (bytes, expected)) in memory[64..].chunks(32).zip(expected).enumerate() {
            let found = u128::from_le_bytes(*bytes.first_chunk().unwrap());
            assert_eq!(found, expected, "value {index} of\n{text}on {:x?}", &memory[..64]);
        }
    }
}

/// A switch whose targets give their own number, with its cases.
fn random_switch(random: &mut Rng, bits: u32) -> (String, Vec<(u64, u32)>) {
    let (targets, mut next) = (random.u32(1..9), corner(random) as u64);
    let mut cases: Vec<(u64, u32)> = Vec::new();
    for _ in 0..random.usize(..24) {
        next = next.wrapping_add(if random.u8(..12) == 0 { corner(random) as u64 } else { random.u64(1..4) });
        let value = next & u64::MAX >> (64 - bits);
        cases.extend(cases.iter().all(|case| case.0 != value).then(|| (value, random.u32(..=targets))));
    }
    let mut text = format!("define i32 @f(i{bits} %x) {{\n  switch i{bits} %x, label %t0 [\n");
    cases.iter().for_each(|(value, target)| writeln!(text, "    i{bits} {value}, label %t{target}").unwrap());
    text += "  ]\n";
    (0..=targets).for_each(|target| writeln!(text, "t{target}:\n  ret i32 {target}").unwrap());
    (text + "}\n", cases)
}

#[test]
fn a_switch_takes_the_edge_of_its_case() {
    let mut random = Rng::with_seed(2);
    for _ in 0..1500 {
        let bits = random.choice([5, 8, 16, 32, 32, 40, 64]).unwrap();
        let (text, cases) = random_switch(&mut random, bits);
        let module = module(&text).unwrap();
        let near =
            cases.iter().flat_map(|case| [0, 1, u64::MAX, 32, 1 << 31, 1 << 32].map(|it| case.0.wrapping_add(it)));
        for value in near.chain([0, u64::MAX]) {
            let case = cases.iter().find(|case| case.0 == value & u64::MAX >> (64 - bits));
            assert_eq!(
                run(&module, &[value as u32, (value >> 32) as u32], &mut []),
                case.map_or(0, |it| it.1),
                "{text}"
            );
        }
    }
}

#[test]
fn classes_of_floats_are_told_by_their_bits() {
    let patterns =
        [0x7f80_0001, 0x7fc0_0000, 0xff80_0000, 0xbf80_0000, 0x807f_ffff, 1 << 31, 0, 1, 0x80_0000, 0x7f80_0000];
    for mask in 0..1024 {
        let text = format!(
            "declare i1 @llvm.is.fpclass.f32(float, i32)\ndefine zeroext i1 @f(float %x) {{
               %is = call i1 @llvm.is.fpclass.f32(float %x, i32 {mask})\n ret i1 %is\n}}"
        );
        let module = module(&text).unwrap();
        for (class, pattern) in patterns.into_iter().enumerate() {
            assert_eq!(run(&module, &[pattern], &mut []), mask >> class & 1, "{mask:#b} of {pattern:#x}");
        }
    }
}

#[test]
fn an_intrinsic_is_refused_if_its_operands_differ_in_width() {
    for call in
        ["smin(i64 %a, i1 %b)", "fshl(i64 %a, i1 %b, i1 %b)", "sadd.sat(i64 %a, i1 %b)", "ptrmask(i64 %a, i1 %b)"]
    {
        let name = call.split('(').next().unwrap();
        let body = format!("%r = call i64 @llvm.{call}\nret i64 %r");
        let text = format!("define i64 @f(i64 %a, i1 %b) {{\n{body}\n}}\ndeclare i64 @llvm.{name}()");
        assert!(module(&text).unwrap_err().to_string().contains(&format!("`llvm.{name}` is not supported")));
    }
}

#[test]
fn initial_values_are_limited_in_all() {
    let large = |name| format!("@{name} = global {{ [200000000 x i8], i8 }} {{ [200000000 x i8] undef, i8 1 }}\n");
    let error = module(&["a", "b"].map(large).concat()).unwrap_err();
    assert!(error.to_string().contains("in `b`: the program's initial values exceed 256 MiB"), "{error}");
}

#[test]
fn damaged_text_is_refused_without_a_panic() {
    let mut random = Rng::with_seed(3);
    let sample = include_str!("sample.ll");
    module(sample).unwrap();
    let pieces: Vec<&str> = sample.split_inclusive([' ', '\n', '(']).collect();
    let mut refused = 0;
    for _ in 0..12_000 {
        let mut damaged = pieces.clone();
        for _ in 0..random.usize(1..3) {
            let other = pieces[random.usize(..pieces.len())];
            damaged[random.usize(..pieces.len())] = random.choice([other, other, other, "", "void ", "é"]).unwrap();
        }
        refused += u32::from(module(&damaged.concat()).is_err());
    }
    assert!(refused > 6000);
}
