//! The back end on many machines. Debug builds also check every allocation and schedule as they compile.

use clap::ValueEnum;
use opsmith::frontend::Workload;
use opsmith::machine::Machine;
use opsmith::opt::Pass;
use opsmith::toolchain::{self, Options};

use crate::command::Scratch;

#[track_caller]
fn check(workload: &str, machine: &Machine, options: &Options) {
    let workload = Workload::resolve(workload).unwrap();
    let outcome =
        toolchain::run(&workload, machine, options).unwrap_or_else(|error| panic!("{}: {error}", workload.name));
    assert_eq!(
        (outcome.exit_code, Some(outcome.output)),
        (0, workload.expected_output),
        "{} with {options:?}",
        workload.name
    );
}

#[test]
fn every_workload_runs_on_a_narrow_and_a_wide_machine() {
    for machine in ["rv32im", "vliw4"].map(|name| Machine::load(name).unwrap()) {
        Workload::bundled().into_iter().for_each(|workload| check(workload, &machine, &Options::default()));
    }
}

#[test]
fn random_machines_run_the_workloads() {
    let (mut random, workloads) = (fastrand::Rng::with_seed(7), Workload::bundled());
    for round in 0..24 {
        let (slots, registers) =
            (random.u32(1..=16), if round % 3 == 0 { random.u32(12..16) } else { random.u32(16..=256) });
        let mut text = format!(
            "extends = \"vliw4\"\nslots = {slots}\nbranch_penalty = {}\n[registers]\ncount = {registers}\narguments = [\"r3..r8\"]\nsystem_call = \"r8\"\ncallee_saved = [\"r10..r{}\"]\n[units]\n",
            random.u32(..5),
            random.u32(10..registers)
        );
        for unit in ["alu", "multiplier", "memory", "branch"] {
            let (count, latency) = (random.u32(1..=slots), random.u32(1..8));
            text += &format!(
                "{unit} = {{ count = {count}, latency = {latency}, occupancy = {} }}\n",
                random.u32(1..=latency.min(3))
            );
        }
        println!("{text}");
        let machine = Machine::from_text(&text, "random.toml".as_ref()).unwrap();
        check(workloads[random.usize(..workloads.len())], &machine, &Options::default());
    }
}

#[test]
fn any_one_pass_can_be_turned_off() {
    let machines = ["rv32imb", "elbrus-like"].map(|name| Machine::load(name).unwrap());
    for (index, &pass) in Pass::value_variants().iter().enumerate() {
        let mut options = Options::default();
        options.optimiser.disabled.push(pass);
        check(["adpcm", "quantum", "base64"][index % 3], &machines[index % 2], &options);
    }
}

const EXTENSION: &str = r#"extends = "rv32im"
[instructions.sig0]
does = "rd = rotr(rs1, 7) ^ rotr(rs1, 18) ^ (rs1 >> 3)"
[instructions.muladd]
does = "rd = rs1 * rs2 + rs3"
[instructions.butterfly]
does = "rd = rs1 + rs2; rd2 = rs1 - rs2"
[instructions.apart]
does = "rd = rs1 & 0x123; rd2 = rs2 | 0x321"
"#;

const PROGRAM: &str = "#include <stdio.h>
static unsigned ror(unsigned x, int n) { return x >> n | x << (32 - n); }
volatile unsigned p = 0x9e3779b9, q = 12345, r = 77;
__attribute__((noinline)) void tree(void) { p = p * q + r; }
__attribute__((noinline)) void shared(void) { unsigned x = p; p = (x >> 3 ^ ror(x, 18)) ^ ror(x, 7); }
__attribute__((noinline)) void two(void) { unsigned x = p, y = q; p = x - y; q = y + x; }
__attribute__((noinline)) void disconnected(void) { unsigned x = p, y = q; q = y | 0x321; r = x & 0x123; }
int main(void) { tree(); shared(); two(); disconnected(); printf(\"%x %x %x\\n\", p, q, r); }";

#[test]
fn tree_selectors_use_less_of_an_extension_than_graph_selectors() {
    let scratch = Scratch::with(&[("main.c", PROGRAM), ("extended.toml", EXTENSION)]);
    let expected = scratch.output("run main.c");
    let (trees, graphs) = (&["sig0", "muladd"][..], &["sig0", "muladd", "butterfly", "apart"][..]);
    // A parser reads a chain only as its pattern groups it, and `shared` groups it otherwise.
    for (selector, wanted) in
        [("macro", &[][..]), ("lr", &["muladd"]), ("munch", trees), ("tree", trees), ("graph", graphs), ("ilp", graphs)]
    {
        let options = format!("main.c -m extended.toml --selector {selector}");
        let trace = scratch.run(&format!("run {options} --trace"));
        let used: Vec<&str> =
            graphs.iter().copied().filter(|name| trace.errors.contains(&format!(" {name} "))).collect();
        assert_eq!((&used[..], &trace.output), (wanted, &expected), "{selector}");
    }
}

#[test]
fn two_matches_that_would_feed_each_other_are_not_both_taken() {
    let machine = "extends = \"rv32im\"\n[instructions.pair]\ndoes = \"rd = rotr(rs1, 3) + 1; rd2 = rotr(rs2, 5) ^ 9\"";
    let program = "static unsigned ror(unsigned x, int n) { return x >> n | x << (32 - n); }
        volatile unsigned p = 8, q = 32;
        int main(void) { unsigned a = ror(p, 3) + 1, b = ror(q, 5) ^ 9; p = ror(a, 5) ^ 9; q = ror(b, 3) + 1; return p != 0x10000009 || q != 2; }";
    let scratch = Scratch::with(&[("main.c", program), ("pair.toml", machine)]);
    for selector in ["graph", "ilp"] {
        assert!(
            scratch.cycles(&format!("run main.c -m pair.toml --selector {selector}")) < scratch.cycles("run main.c")
        );
    }
}

#[test]
fn an_instruction_can_be_called_by_name() {
    let program = "unsigned opsmith_sig0(unsigned); unsigned long long opsmith_butterfly(unsigned, unsigned);
        int main(int n, char **v) { return opsmith_sig0(n << 18) != (1 << 11 | 1 | 1 << 15) || opsmith_butterfly(7, n + 1) != 0x500000009; }";
    let wrong =
        "unsigned opsmith_sig0(unsigned, unsigned);\nint main(int n, char **v) {\n return opsmith_sig0(n, n); }";
    let scratch = Scratch::with(&[("main.c", program), ("wrong.c", wrong), ("extended.toml", EXTENSION)]);
    scratch.output("run main.c -m extended.toml");
    scratch.refuses("run main.c", &["main.c:2", "no instruction `sig0`"]);
    scratch.refuses("run wrong.c -m extended.toml", &["wrong.c:3", "takes 1"]);
}

#[test]
fn an_early_return_needs_no_frame() {
    let program = "volatile int cell; __attribute__((noinline)) void other(void) { cell++; }
        int seldom(int a, int b) { if (a < 5) return b; other(); other(); return a + b; }
        int main(int n, char **v) { return seldom(n, 0) + seldom(n + 1, n - 1); }";
    let scratch = Scratch::with(&[("main.c", program)]);
    let count = |options: &str| {
        scratch.stats(&format!("run main.c --region seldom {options}"))["instructions"].as_u64().unwrap()
    };
    // Twice a comparison, a branch, a move and the return.
    assert_eq!(count(""), 8);
    // And twice opening the frame, saving the link register, and undoing both.
    assert_eq!(count("--disable-pass shrink-wrap"), 8 + 2 * 4);
}

#[test]
fn unreachable_code_that_is_reached_says_so() {
    let program = "volatile int cell; int main(void) { cell = 1; __builtin_unreachable(); }";
    Scratch::with(&[("main.c", program)]).refuses("run main.c", &["undefined behaviour", "`main`"]);
}

#[test]
fn a_region_is_measured_alone_even_if_it_would_be_inlined() {
    let program = "volatile int cell; static void touch(void) { cell = 1; }
        int main(void) { for (int i = 0; i < 1000; i++) cell++; touch(); touch(); }";
    let stats = Scratch::with(&[("main.c", program)]).stats("run main.c --region touch");
    // Twice `lui`, `li`, `sw` and a return that loses two cycles.
    assert_eq!((stats["instructions"].as_u64(), stats["cycles"].as_u64()), (Some(8), Some(12)));
}

#[test]
fn an_extension_that_would_spill_is_left_unused() {
    let machine = "extends = 'rv32im'
        instructions.pair = { does = 'rd = rs1 ^ rs2 ^ rs3; rd2 = rs1 + rs4', ties = ['rd = rs1', 'rd2 = rs4'] }
        instructions.mix = { does = 'rd = rs3 ^ (rs1 + rs2) ^ rs4', ties = ['rd = rs4'] }";
    let scratch = Scratch::with(&[("m.toml", machine)]);
    assert!(scratch.cycles("run keccak -m m.toml") <= scratch.cycles("run keccak"));
}
