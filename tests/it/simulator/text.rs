//! Assembly text, ELF files and the commands around them.

use opsmith::object;
use opsmith::sim::Setup;

use super::{machine, program, simulate};
use crate::command::Scratch;

const EXTENSION: &str = r#"extends = "rv32im"
[instructions]
rotate.does = "rd = rotr(rs1, imm)"
choose.does = "rd = (rs1 & (rs2 ^ rs3)) ^ rs3"
sum.does = "rd = rs1 + rs2 + rs3 + rs4 + rs5 + rs6"
"#;

#[test]
fn compiled_text_assembles_to_the_same_file() {
    let scratch = Scratch::with(&[("custom.toml", EXTENSION)]);
    for machine in ["custom.toml", "vliw4"] {
        scratch.output(&format!("compile sha256 -m {machine} -o direct.elf"));
        scratch.output(&format!("compile sha256 -m {machine} --emit asm --with-runtime -o text.s"));
        scratch.output(&format!("assemble text.s -m {machine} -o assembled.elf"));
        let [direct, assembled] =
            ["direct.elf", "assembled.elf"].map(|name| std::fs::read(scratch.path(name)).unwrap());
        assert!(direct == assembled, "{machine}");
    }
}

#[test]
fn risc_v_words_are_those_of_the_standard() {
    let machine = machine("rv32imb", "");
    let code = "lui a0, 0x12345; sw a1, -4(sp); srai t0, t1, 3; sh2add a0, a1, a2; rev8 a0, a1; bgeu a0, a1, _start";
    let listing = object::disassemble(&program(&machine, code, ""), &machine).unwrap();
    let words = ["12345537", "feb12e23", "40335293", "20c5c533", "6985d513", "feb576e3"];
    for (word, text) in words.iter().zip(code.split("; ")) {
        assert!(listing.contains(&format!("{word}  {text}\n")), "{text} in\n{listing}");
    }
}

#[test]
fn a_program_runs_on_every_machine_that_has_what_it_uses() {
    let extended = machine("rv32im", "instructions.twice.does = 'rd = rs1 + rs1 + rs2'");
    let run = |elf: &[u8], base: &str, changes: &str| {
        simulate(elf, &machine(base, changes), &Setup::default()).map_err(|error| error.to_string())
    };
    let (plain, custom) = (program(&extended, "addi a0, zero, 3", ""), program(&extended, "twice a0, a0, a0", ""));
    assert_eq!(run(&plain, "rv32i", "").unwrap().exit_code, 3);
    assert!(run(&plain, "vliw4", "").unwrap_err().contains("another encoding"));
    assert!(run(&custom, "rv32im", "").unwrap_err().contains("no instruction `twice`"));
    assert!(
        run(&custom, "rv32im", "instructions.twice.does = 'rd = rs1 - rs2'")
            .unwrap_err()
            .contains("another encoding or meaning")
    );
    let wide = program(&machine("vliw4", ""), "li r3, 1 | li r4, 2 | li r5, 3", "");
    assert!(run(&wide, "vliw8", "").is_ok() && run(&wide, "vliw2", "").unwrap_err().contains("fewer than 3 slots"));
}

#[test]
fn a_damaged_file_is_an_error() {
    let machine = machine("rv32im", "");
    let elf = program(&machine, "addi a0, zero, 3", ".data; word:; .word 1");
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let mut damaged = elf.clone();
        let place = if random.bool() { random.usize(..150) } else { elf.len() - random.usize(1..600) };
        damaged[place] = random.u8(..);
        refused += usize::from(opsmith::sim::simulate(&damaged, &machine, &Setup::default()).is_err());
    }
    assert!((100..900).contains(&refused), "{refused}");
}

#[test]
fn mistakes_in_assembly_name_their_line() {
    let far = format!("beq a0, a1, .Lfar\n{}.Lfar:\necall", "ecall\n".repeat(1100));
    for (text, parts) in [
        ("addi a0, a0, 5000", ["bad.s:2", "-2048 to 2047"]),
        ("adi a0, a0, 1", ["bad.s:2", "did you mean"]),
        ("lw a0, a1", ["bad.s:2", "lw rd, imm(rs1)"]),
        ("ecall\njal ra, nowhere", ["bad.s:3", "`nowhere` is used but never defined"]),
        (".insn r 0x0b, 0, 0, a0, a1, a2", ["bad.s:2", "encodes no bundle"]),
        (".data\nä: .zero 200000000\n.byte 1\nb: .zero 200000000\n.byte 1", ["bad.s:6", "values exceed 256 MiB"]),
        (&far, ["in `_start`", "the distance 4404 is out of the range of `beq`"]),
    ] {
        Scratch::with(&[("bad.s", &format!("_start:\n{text}\n"))]).refuses("assemble bad.s -o bad.elf", &parts);
    }
}

#[test]
fn simulate_passes_the_exit_code_on_and_traces() {
    let scratch = Scratch::with(&[(
        "exit.s",
        "_start:\r\n LW a0, 0(sp)\r\n addi a0, a0, 40 # argc\r\n addi a7, zero, 93\r\n ecall\r\n",
    )]);
    scratch.output("assemble exit.s -o exit.elf");
    let finished = scratch.run("simulate exit.elf --trace --stats stats.json -- one");
    let line = finished.errors.lines().nth(2).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!((finished.code, line.as_str()), (Some(42), "2 00010004 addi a0, a0, 40 a0 = 0x2a"));
    let stats: serde_json::Value = serde_json::from_slice(&std::fs::read(scratch.path("stats.json")).unwrap()).unwrap();
    assert_eq!([&stats["cycles"], &stats["instructions"], &stats["exit_code"]], [5, 4, 42]);
    scratch.refuses("simulate exit.s", &["exit.s", "not an ELF file"]);
}
