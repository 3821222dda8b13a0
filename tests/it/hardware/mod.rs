//! The exports, checked by outside tools: Icarus Verilog, Verilator, Yosys, clang and qemu.

use std::process::Command;

use crate::command::{Finished, Scratch};

const MIXED: &str = include_str!("mixed.toml");
const TWO: &str = "extends = 'rv32im'
[instructions]
gray = { does = 'rd = rs1 ^ rs2 >> 1', bits = '0000000 rs2:5 rs1:5 000 rd:5 0001011' }
times = { does = 'rd = rs1 * rs2', bits = '0000000 rs2:5 rs1:5 001 rd:5 0001011' }";
const RV32: &str =
    "--target=riscv32-unknown-elf -march=rv32im -O2 -ffreestanding -nostdlib -static -fuse-ld=lld -mno-relax";

/// Runs an outside program in the scratch folder.
fn attempt(scratch: &Scratch, line: &str) -> Finished {
    let words: Vec<&str> = line.split(' ').collect();
    let versions = ["", "-19", "-14"].map(|version| format!("{}{version}", words[0]));
    let program = versions.iter().find_map(|name| which::which(name).ok());
    let program = program.unwrap_or_else(|| panic!("{} is missing; scripts/test installs it", words[0]));
    Finished::of(Command::new(program).args(&words[1..]).current_dir(scratch.path("")))
}

#[track_caller]
fn tool(scratch: &Scratch, line: &str) -> String {
    let Finished { code, output, errors } = attempt(scratch, line);
    assert_eq!(code, Some(0), "{line}\n{output}{errors}");
    output
}

fn edit(scratch: &Scratch, name: &str, from: &str, to: &str) {
    let text = std::fs::read_to_string(scratch.path(name)).unwrap();
    assert!(text.contains(from), "{name} has no {from}");
    scratch.write(name, &text.replace(from, to));
}

#[test]
fn the_unit_passes_lint_and_its_testbench_which_can_fail() {
    let on_a_vliw = MIXED.replace("rv32im", "vliw4");
    let scratch = Scratch::with(&[("mixed.toml", MIXED), ("vliw.toml", &on_a_vliw)]);
    for machine in ["vliw.toml --fabric fpga", "mixed.toml"] {
        scratch.output(&format!("export {machine} --to verilog --vectors 1000"));
        tool(&scratch, "verilator --lint-only -Wall unit.v");
        tool(&scratch, "iverilog -o bench testbench.v unit.v");
        assert!(tool(&scratch, "vvp bench").contains("PASS: 1000 vectors"));
    }
    assert_ne!(attempt(&scratch, "vvp bench +vectors=missing.hex").code, Some(0));
    edit(&scratch, "unit.v", " ^ ", " | ");
    tool(&scratch, "iverilog -o bench testbench.v unit.v");
    assert!(attempt(&scratch, "vvp bench").output.contains("FAIL"));
}

#[test]
fn yosys_proves_the_shared_logic_and_refutes_a_changed_one() {
    let scratch = Scratch::with(&[("mixed.toml", MIXED)]);
    scratch.output("export mixed.toml --to verilog --vectors 1 --only sig0,butterfly,clamp,substitute,offset,fetch");
    assert_eq!(tool(&scratch, "yosys proof.ys").lines().filter(|line| line.starts_with("proved")).count(), 6);
    edit(&scratch, "unit.v", " ^ ", " | ");
    assert!(attempt(&scratch, "yosys proof.ys").errors.contains("proof did fail"));
}

/// A SAT solver alone does not finish on these. A fault must show whether it is in a long sum or in one of its terms.
#[test]
fn yosys_proves_long_sums_and_refutes_changed_ones() {
    let lane = |shift| format!("abs((rs1 >> {shift} & 255) - (rs2 >> {shift} & 255))");
    let distance = [0, 8, 16, 24].map(lane).join(" + ");
    let machine = format!(
        "extends = 'rv32im'\n[instructions]\ndistance.does = 'rd = rs3 + {distance}'\nweight.does = 'rd = popcount(rs1 ^ rs2)'"
    );
    let scratch = Scratch::with(&[("sums.toml", &machine)]);
    let export = || scratch.output("export sums.toml --to verilog --vectors 1");
    export();
    assert_eq!(tool(&scratch, "yosys proof.ys").lines().filter(|line| line.starts_with("proved")).count(), 2);
    for (from, to) in [("rs1 ^ rs2", "rs1 | rs2"), ("} + {", "} | {")] {
        export();
        edit(&scratch, "unit.v", from, to);
        assert!(attempt(&scratch, "yosys proof.ys").errors.contains("proof did fail"), "{from}");
    }
}

#[test]
fn the_unit_of_a_vliw_lists_the_instances_that_its_core_needs() {
    let machine = "extends = 'vliw4'\n[instructions]\ngray = { does = 'rd = rs1 ^ rs2 >> 1', copies = 2 }\nturn.does = 'rd = bswap(rs1)'";
    let scratch = Scratch::with(&[("vliw.toml", machine)]);
    scratch.output("export vliw.toml --to verilog --vectors 1");
    let unit = std::fs::read_to_string(scratch.path("unit.v")).unwrap();
    assert!(unit.contains("2 of `--only gray`") && unit.contains("1 of `--only turn`"), "{unit}");
}

#[test]
fn the_header_carries_private_state_and_the_other_targets_refuse_it() {
    let machine = "extends = 'rv32im'\nstate = { total = 1, box = 3 }\n[instructions]
        put.does = 'box[rs1] = rs2'
        get.does = 'rd = box[rs1] + total; total = total + 1'";
    let program = "#include \"opsmith.h\"
        int main(void) {
            for (int i = 0; i < 4; i++) opsmith_put(i, 10 + i);
            int sum = 0;
            for (int i = 1; i < 5; i++) sum += opsmith_get(i);
            return sum != 11 + 12 + 0 + 10 + 6;
        }
        #ifndef __OPSMITH__
        void _start(void) { __asm__ volatile(\"mv a0, %0; li a7, 93; ecall\" : : \"r\"(main()) : \"a0\"); }
        #endif";
    let scratch = Scratch::with(&[("state.toml", machine), ("state.c", program)]);
    scratch.refuses("export state.toml --to verilog", &["`get`: it uses private state", "--to header"]);
    scratch.output("export state.toml --to header");
    tool(&scratch, &format!("clang {RV32} -Wall -Wextra -Werror -DOPSMITH_PORTABLE state.c -o plain"));
    tool(&scratch, "qemu-riscv32 plain");
    tool(&scratch, &format!("clang {RV32} -Wall -Wextra -Werror state.c -o custom"));
    scratch.output("simulate custom -m state.toml");
    scratch.output("run state.c -m state.toml");
}

#[test]
fn the_adapters_keep_their_handshakes() {
    let scratch = Scratch::with(&[("two.toml", TWO), ("handshake.v", include_str!("handshake.v"))]);
    for port in ["cfu", "pcpi"] {
        scratch.output(&format!("export two.toml --to {port}"));
        tool(&scratch, &format!("verilator --lint-only -Wall {port}.v unit.v"));
    }
    tool(&scratch, "iverilog -g2012 -o bench handshake.v cfu.v pcpi.v unit.v");
    assert!(tool(&scratch, "vvp bench").contains("PASS"));
}

#[test]
fn the_header_gives_the_same_values_as_assembly_as_plain_c_and_through_opsmith() {
    let scratch = Scratch::with(&[("mixed.toml", MIXED), ("calls.c", include_str!("calls.c"))]);
    scratch.output("export mixed.toml --to header");
    tool(&scratch, &format!("clang {RV32} -Wall -Wextra -Werror -DFREESTANDING -DOPSMITH_PORTABLE calls.c -o plain"));
    tool(&scratch, &format!("clang {RV32} -Wall -Wextra -Werror -DFREESTANDING calls.c -o custom"));
    tool(&scratch, &format!("clang {RV32} -DFREESTANDING -fsyntax-only -x c++ calls.c"));
    let expected = tool(&scratch, "qemu-riscv32 plain");
    assert_eq!(scratch.output("simulate custom -m mixed.toml"), expected);
    scratch.refuses("simulate custom", &["instruction"]);
    edit(&scratch, "calls.c", "-1020", "-1021");
    assert!(
        attempt(&scratch, &format!("clang {RV32} -DFREESTANDING calls.c")).errors.contains("immediate out of range")
    );
    edit(&scratch, "calls.c", "-1021", "-1020");
    assert_eq!(scratch.output("run calls.c -m mixed.toml"), expected);
}

#[test]
fn coredsl_states_each_encoding_and_behaviour() {
    let scratch = Scratch::with(&[("two.toml", TWO)]);
    scratch.output("export two.toml --to coredsl");
    let text = std::fs::read_to_string(scratch.path("opsmith.core_desc")).unwrap();
    assert!(
        text.contains("encoding: 7'b0000000 :: rs2[4:0] :: rs1[4:0] :: 3'b001 :: rd[4:0] :: 7'b0001011;"),
        "{text}"
    );
    assert!(text.contains("(t0 * t1);") && text.contains("if (rd != 0) X[rd] = t2;"), "{text}");
}

#[test]
fn what_a_target_cannot_carry_is_refused_with_the_reason() {
    let jump = "extends = 'rv32im'\ninstructions.here.does = 'rd = pc + rs1'";
    let other_opcode = TWO.replace("0001011", "0101011");
    let scratch = Scratch::with(&[("mixed.toml", MIXED), ("jump.toml", jump), ("other.toml", &other_opcode)]);
    scratch.refuses(
        "export mixed.toml --to pcpi",
        &["`mix`: it reads 3", "`butterfly`: it writes 2", "`fetch`: it uses memory"],
    );
    scratch.refuses("export other.toml --to cfu", &["opcode is 0x2b"]);
    scratch.refuses("export jump.toml --to verilog", &["program counter"]);
    scratch.refuses("export rv32im --to verilog", &["no custom instructions"]);
    scratch.refuses("export mixed.toml --to header --only sig1", &["did you mean `sig0`"]);
    assert!(!scratch.path("unit.v").exists());
}

#[test]
fn assembly_follows_the_calling_convention_of_clang() {
    let rotate = "extends = 'rv32im'\ninstructions.step.does = 'rd = rotr(rs1, 25) ^ rs2'";
    let scratch = Scratch::with(&[("both.c", include_str!("convention.c")), ("rotate.toml", rotate)]);
    let build = |machine: &str| {
        scratch.output(&format!("compile both.c -DSELF=ours -DOTHER=theirs -m {machine} --emit asm -o ours.s"));
        tool(&scratch, &format!("clang {RV32} -DSELF=theirs -DOTHER=ours -DSTART both.c ours.s -o both"));
    };
    build("rv32im");
    tool(&scratch, "qemu-riscv32 both");
    build("rotate.toml");
    assert!(std::fs::read_to_string(scratch.path("ours.s")).unwrap().contains(".insn"));
    scratch.output("simulate both -m rotate.toml");
}

/// Prices that make adders far too quick let the search promise a latency that synthesis then has to raise.
#[test]
fn synthesis_raises_a_latency_that_is_too_short_and_keeps_to_the_area() {
    let program = "#define TURN(x) __builtin_rotateleft32(x, 9)
        volatile unsigned seed = 1;
        int main(void) {
            unsigned a = seed, b = seed + 2;
            for (int i = 0; i < 2000 * seed; i++) a = TURN(TURN(TURN(a + b) + b) + b);
            seed = a;
        }";
    let costs = include_str!("../../../src/cost/osu018.toml");
    let quick =
        |line: &str| if line.starts_with("carry ") { "carry = { gates = 1.0, ns = 0.15 }" } else { line }.to_owned();
    let costs: Vec<String> = costs.lines().map(quick).collect();
    let scratch = Scratch::with(&[("loop.c", program), ("costs.toml", &costs.join("\n"))]);
    let table =
        scratch.output("explore loop.c --ports 2,1 --max-instructions 1 --synthesize --costs costs.toml -o out");
    assert!(table.contains("latency raised by") && table.contains("LUTs"), "{table}");
    let read = |name| serde_json::from_slice::<serde_json::Value>(&std::fs::read(scratch.path(name)).unwrap()).unwrap();
    let result = read("out/result.json");
    assert!(result["synthesis"]["unit"]["synthesised_ns"].as_f64() <= result["synthesis"]["limit_ns"].as_f64());
    scratch.output("run loop.c -m out/machine.toml --stats stats.json");
    assert_eq!(read("stats.json")["cycles"], result["workloads"][0]["cycles"]);

    // The instruction fits this limit as it is proposed, and not with its added registers.
    let search = "explore loop.c --ports 2,1 --max-instructions 1 --costs costs.toml -o out";
    scratch.output(search);
    let limit = read("out/result.json")["area_gates"].as_u64().unwrap();
    assert!(result["area_gates"].as_u64().unwrap() > limit);
    scratch.output(&format!("{search} --synthesize --max-area {limit}"));
    let result = read("out/result.json");
    assert!(result["area_gates"].as_u64().unwrap() <= limit);
    assert!(result["synthesis"]["unit"]["synthesised_gates"].as_u64().unwrap_or(0) <= limit);
}
