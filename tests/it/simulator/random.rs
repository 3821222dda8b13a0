//! Random programs on random machines: the translator against the interpreter, and both against a plain twin that
//! shares none of their code.

use std::collections::HashMap;

use fastrand::Rng;
use itertools::Itertools;
use opsmith::ir::Op;
use opsmith::machine::{Instruction, Machine, Operation, Role};
use opsmith::object::Image;
use opsmith::sim::Setup;

use super::{machine, program, simulate};

/// The registers that random operations use. The next ones hold a pointer and the turns that are left.
const POOL: std::ops::Range<usize> = 20..28;

fn random_machine(random: &mut Rng, caches: bool) -> Machine {
    let base = ["rv32imb", "picorv32", "vliw2", "vliw4", "vliw8"][random.usize(..5)];
    let mut lines = vec![format!("branch_penalty = {}\ntables.t = [3, 1, 4, -1, 5]", random.u32(..4))];
    for unit in ["alu", "memory", "multiplier", "divider"] {
        let (latency, occupancy, blocking) = (random.u32(1..7), random.u32(1..4), random.u8(..5) == 0);
        lines.push(format!("units.{unit} = {{ latency = {latency}, occupancy = {occupancy}, blocking = {blocking} }}"));
    }
    for cache in ["instruction_cache", "data_cache"].into_iter().filter(|_| caches) {
        let (ways, line) = (random.u32(1..5), 8 << random.u32(..3));
        lines.push(format!(
            "{cache} = {{ bytes = {}, ways = {ways}, line_bytes = {line} }}",
            (ways * line) << random.u32(1..5)
        ));
    }
    lines.push(format!("memory = {{ write_allocate = {}, write_buffer = {} }}", random.bool(), random.u32(..3)));
    for index in 0..6 {
        let (op, name) = Op::ARITHMETIC[random.usize(..Op::ARITHMETIC.len())];
        let call = format!("{name}({})", ["rs1", "rs2", "rs3"][..op.arity().unwrap()].join(", "));
        let does = [format!("rd = {call}"), format!("rd = rs1; rd2 = {call} ^ t[rs1]")];
        lines.push(format!(
            "instructions.c{index} = {{ does = '{}', latency = {} }}",
            does[random.usize(..2)],
            random.u32(1..5)
        ));
    }
    lines.push("instructions.next = { does = 'rd = load16s(rs1 + imm) + 1; rd2 = rs1 + imm', ties = [] }".to_owned());
    machine(base, &lines.join("\n"))
}

/// A bundle that writes no register twice, and may end in a branch to `label`.
fn random_bundle(random: &mut Rng, machine: &Machine, label: Option<usize>, wild: bool) -> String {
    let name = |number: usize| machine.registers[number].clone();
    let has = |instruction: &Instruction, wanted: fn(Op) -> bool| instruction.does.operations().any(wanted);
    let mut unwritten = POOL.collect_vec();
    random.shuffle(&mut unwritten);
    let count = random.u32(1..=machine.slots.min(4));
    let operation = |slot: u32| {
        let branches = label.is_some() && slot + 1 == count;
        let suits = |it: &&Instruction| {
            has(it, |op| op == Op::Branch) == branches && !has(it, |op| matches!(op, Op::Jump | Op::SystemCall))
        };
        let instruction = random.choice(machine.instructions.values().filter(suits).collect_vec()).unwrap();
        let accesses = has(instruction, |op| op.access_width().is_some()) && !(wild && random.u8(..20) == 0);
        let operands = instruction.syntax.text(|role| match role {
            Role::Output(_) => name(unwritten.pop().unwrap()),
            Role::Input(0) if accesses => name([POOL.end, 2][random.usize(..2)]),
            Role::Input(_) => name(if random.u8(..10) == 0 { 0 } else { random.usize(POOL) }),
            Role::Immediate(index) => match instruction.immediates[usize::from(index)] {
                field if field.relative => format!(".L{}", label.unwrap()),
                _ if accesses => random.u32(..32).to_string(),
                field => (field.truncate(random.u32(..) >> random.u32(..32)) as i32)
                    .rotate_right(field.shift.into())
                    .to_string(),
            },
        });
        format!("{} {operands}", instruction.name)
    };
    (0..count).map(operation).join(" | ")
}

/// A loop of random bundles, forward branches and calls, which at its end prints the registers and its memory.
fn random_program(random: &mut Rng, machine: &Machine, wild: bool) -> Vec<u8> {
    let name = |number: usize| &machine.registers[number];
    let (pointer, turns) = (name(POOL.end), name(POOL.end + 1));
    let mut lines = vec![format!("addi sp, sp, -512; addi {pointer}, sp, 0; addi {turns}, zero, 60")];
    lines.extend(POOL.map(|number| format!("addi {}, zero, {}", name(number), random.i32(-2048..2048))));
    lines.push(".Lloop:".to_owned());
    for label in 0..16 {
        for _ in 0..random.usize(..5) {
            lines.push(random_bundle(random, machine, None, wild));
        }
        let (some, ahead) = (name(random.usize(POOL)), random.usize(label..(label + 3).min(16)));
        lines.push(match random.u8(..4) {
            0 => format!("add {some}, {some}, {turns}; andi {pointer}, {some}, 255; add {pointer}, {pointer}, sp"),
            1 => "jal ra, leaf".to_owned(),
            _ => random_bundle(random, machine, Some(ahead), wild),
        });
        lines.push(format!(".L{label}:"));
    }
    lines.push(format!("addi {turns}, {turns}, -1; bne {turns}, zero, .Lloop"));
    lines.extend(POOL.map(|number| format!("sw {}, {}(sp)", name(number), 300 + 4 * number)));
    let convention = &machine.convention;
    let [file, start, length, call] =
        [convention.arguments[0], convention.arguments[1], convention.arguments[2], convention.system_call]
            .map(|it| name(it.index()));
    lines.push(format!(
        "addi {file}, zero, 1; addi {start}, sp, 0; addi {length}, zero, 512; addi {call}, zero, 64; ecall"
    ));
    program(
        machine,
        &lines.join(";"),
        &format!("leaf:; {}; jalr zero, 0(ra)", random_bundle(random, machine, None, wild)),
    )
}

/// A core without caches that runs each bundle from its formulas, and keeps time in absolute cycles.
struct Twin<'m> {
    machine: &'m Machine,
    registers: Vec<u32>,
    memory: HashMap<u32, u8>,
    now: u64,
    ready: Vec<u64>,
    /// For each copy of each unit, the cycle from which it is free.
    free: Vec<Vec<u64>>,
}

impl Twin<'_> {
    fn issue(&mut self, bundle: &[Operation]) {
        let instructions = || bundle.iter().map(|operation| &self.machine.instructions[operation.instruction]);
        self.now =
            bundle.iter().flat_map(|it| &it.inputs).map(|input| self.ready[input.index()]).fold(self.now, u64::max);
        let mut waiting = instructions().collect_vec();
        while !waiting.is_empty() {
            let rank = |index: usize| waiting[..index].iter().filter(|other| other.unit == waiting[index].unit).count();
            let copy = |index: usize| (waiting[index].unit.as_u32() as usize, rank(index));
            let (round, rest): (Vec<usize>, Vec<usize>) =
                (0..waiting.len()).partition(|&index| rank(index) < self.free[copy(index).0].len());
            self.free.iter_mut().for_each(|copies| copies.sort_unstable());
            self.now = round.iter().map(|&index| self.free[copy(index).0][rank(index)]).fold(self.now, u64::max);
            round.iter().for_each(|&index| {
                self.free[copy(index).0][rank(index)] = self.now + u64::from(waiting[index].occupancy)
            });
            waiting = rest.into_iter().map(|index| waiting[index]).collect();
        }
        for (operation, instruction) in bundle.iter().zip(instructions()) {
            operation
                .outputs
                .iter()
                .for_each(|output| self.ready[output.index()] = self.now + u64::from(instruction.latency));
        }
        self.ready[0] = 0;
        self.now += u64::from(instructions().map(|instruction| instruction.issue_cycles).max().unwrap());
    }

    /// Gives the address of the bundle to run next, or nothing at a system call.
    fn execute(&mut self, bundle: &[Operation], pc: u32, next: u32) -> Option<u32> {
        let (before, mut stores, mut target) = (self.registers.clone(), Vec::new(), next);
        for operation in bundle {
            let (instruction, mut values) = (&self.machine.instructions[operation.instruction], Vec::<u32>::new());
            for (_, node) in instruction.does.graph.iter() {
                let [a, b, c] =
                    [0, 1, 2].map(|index| node.args.get(index).map_or(0, |arg| values[arg.as_u32() as usize]));
                match node.op {
                    Op::SystemCall => return None,
                    Op::Store(width) => stores.extend((a..a + width.bytes()).zip(b.to_le_bytes())),
                    Op::Jump => (target, self.now) = (a, self.now + u64::from(instruction.branch_penalty)),
                    Op::Branch if a != 0 => (target, self.now) = (b, self.now + u64::from(instruction.branch_penalty)),
                    _ => {}
                }
                values.push(match node.op {
                    Op::Const(value) => value,
                    Op::Input(index) => before[operation.inputs[usize::from(index)].index()],
                    Op::Immediate(index) => operation.immediates[usize::from(index)],
                    Op::Pc => pc,
                    Op::NextPc => next,
                    Op::Load { width, signed } => {
                        width.extend(u32::from_le_bytes([0, 1, 2, 3].map(|at| self.byte(a + at))), signed)
                    }
                    op => op.evaluate(a, b, c),
                });
            }
            for (register, output) in operation.outputs.iter().zip(&instruction.does.outputs) {
                self.registers[register.index()] = if register.0 == 0 { 0 } else { values[output.as_u32() as usize] };
            }
        }
        self.memory.extend(stores);
        Some(target)
    }

    fn byte(&self, address: u32) -> u8 {
        self.memory.get(&address).copied().unwrap_or(0)
    }
}

/// What the program prints, and its cycles before the bundle that prints it, whose address comes last.
fn run_twin(elf: &[u8], machine: &Machine) -> (Vec<u8>, u64, u32) {
    let image = Image::read(elf, machine).unwrap();
    let free = machine.units.values().map(|unit| vec![0; unit.count as usize]).collect();
    let mut twin = Twin { machine, registers: vec![0; 256], memory: HashMap::new(), now: 0, ready: vec![0; 256], free };
    let code = image.segments.last().unwrap();
    // The stack follows the code, and starts with 32 bytes of arguments.
    twin.registers[2] = (code.address + code.size).next_multiple_of(4096) + (8 << 20) - 32;
    let mut pc = image.entry;
    loop {
        let ((bundle, length), before) = (machine.decode_bundle(image.code_at(pc), pc).unwrap(), twin.now);
        twin.issue(&bundle);
        match twin.execute(&bundle, pc, pc + length) {
            Some(next) => pc = next,
            None => return ((0..512).map(|offset| twin.byte(twin.registers[2] + offset)).collect(), before, pc),
        }
    }
}

#[test]
fn both_engines_agree_with_a_plain_twin() {
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let machine = random_machine(random, false);
        let elf = random_program(random, &machine, false);
        let (outcome, (output, cycles, end)) =
            (simulate(&elf, &machine, &Setup::default()).unwrap(), run_twin(&elf, &machine));
        let ending: u64 =
            outcome.profile.bundles.range(end..).take(3).map(|(_, bundle)| bundle.breakdown.total().0).sum();
        assert_eq!((outcome.output, outcome.cycles.0 - ending), (output, cycles), "seed {seed}");
    }
}

#[test]
fn both_engines_agree_on_caches_faults_and_limits() {
    let mut finished = 0;
    for seed in 0..90 {
        let random = &mut Rng::with_seed(seed);
        let machine = random_machine(random, seed % 2 == 0);
        let elf = random_program(random, &machine, seed % 3 == 0);
        let max_cycles = if seed % 3 == 1 { random.u64(1000..20_000) } else { Setup::DEFAULT_MAX_CYCLES };
        let region = (seed % 5 == 0).then(|| "leaf".to_owned());
        finished += usize::from(simulate(&elf, &machine, &Setup { max_cycles, region, ..Setup::default() }).is_ok());
    }
    assert!((30..80).contains(&finished), "{finished}");
}

#[test]
fn both_engines_agree_on_loads_that_run_ahead_or_stream() {
    let mut finished = 0;
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let changes = format!(
            "data_cache = {{ bytes = 256, line_bytes = {}, ways = 2 }}\nmemory.write_allocate = {}\n\
             dam.entries = {}\napb = {{ bytes = 512, streams = {} }}",
            8 << random.u32(..3),
            random.bool(),
            random.u32(1..4),
            random.u32(1..4)
        );
        let machine = machine("elbrus-like", &changes);
        // The pointer climbs through the streams' data. Only some programs also store there.
        let access = |_| {
            let (register, near, far) = (random.u32(20..24), random.u32(..40), 2000 + 4 * random.u32(..24));
            match random.u8(..12) {
                0..3 => format!("lw.s r{register}, {far}(r28), 1"),
                3..5 => format!("lw.a r{register}, {}(sp)", 4 * register - 80),
                5..7 => format!("lw.c r{register}, {}(sp)", 4 * register - 80),
                7..9 => format!("{} r29, {near}(sp)", ["sb", "sh", "sw"][random.usize(..3)]),
                9 if seed % 3 == 0 => format!("sw r29, {}(r28)", far - random.u32(..60)),
                10 if seed % 2 == 0 => {
                    "andi r27, r29, 15; bne r27, zero, .LN; restart; .LN:".replace('N', &random.u32(..).to_string())
                }
                _ => format!("lw r{register}, {near}(r28)"),
            }
        };
        let code = format!(
            "addi sp, sp, -8192; addi r28, sp, 0; addi r29, zero, 300; .Lloop:; {}; \
             addi r28, r28, 4; addi r29, r29, -1; bne r29, zero, .Lloop",
            (0..14).map(access).join(";")
        );
        finished += usize::from(simulate(&program(&machine, &code, ""), &machine, &Setup::default()).is_ok());
    }
    assert!((25..40).contains(&finished), "{finished}");
}
