//! Faults, limits, system calls and files.

use opsmith::ErrorKind;
use opsmith::sim::Setup;

use super::{machine, program, simulate};
use crate::command::Scratch;

#[test]
fn a_fault_names_its_cause_and_its_function() {
    let machine = machine("vliw4", "");
    for (code, cause) in [
        ("lw r11, 8(zero)", "read through a null pointer (address 0x8)"),
        ("sb r11, 0x70000000(zero)", "wrote address 0x70000000, which is outside"),
        ("sw r11, fixed(zero)", "wrote to a constant"),
        ("sw r11, _start(zero)", "wrote to its own code"),
        ("li r11, 1 | li r11, 2", "wrote `r11` twice"),
        ("jalr ra, 0(zero)", "jumped to 0x0, which is a null pointer"),
        ("addi sp, sp, -64; sw ra, 0(sp); jal ra, work", "overflowed its stack"),
        ("addi r11, sp, 0; .Lup:; lw r12, 0(r11); lw r12, 4(r11); addi r11, r11, 1; jal zero, .Lup", "read address"),
        ("jal zero, work", "has not ended after 3000000 cycles"),
    ] {
        let elf = program(&machine, "jal ra, work", &format!("work:; {code}; ecall; .rodata; fixed:; .word 1"));
        let error = simulate(&elf, &machine, &Setup { max_cycles: 3_000_000, ..Setup::default() }).unwrap_err();
        let message = error.to_string();
        assert!(
            error.kind() == ErrorKind::Program && message.contains(cause) && message.contains("in `work`"),
            "{code}: {message}"
        );
    }
}

#[test]
fn a_bundle_reads_before_it_writes() {
    let machine = machine("vliw4", "");
    let swap = "li r3, 5 | li r4, 7; addi r3, r4, 0 | addi r4, r3, 0 | sw r3, -3(sp); lw r5, -3(sp) | sub r3, r3, r4; add r3, r3, r5";
    assert_eq!(simulate(&program(&machine, swap, ""), &machine, &Setup::default()).unwrap().exit_code, 7 - 5 + 5);
}

#[test]
fn endless_output_is_stopped() {
    let machine = machine("vliw4", "");
    let code = ".Lagain:; li r3, 1 | li r4, text | li r5, 0x100000 | li r10, 64; ecall; jal zero, .Lagain";
    let error =
        simulate(&program(&machine, code, ".bss; text:; .zero 0x100000"), &machine, &Setup::default()).unwrap_err();
    assert!(error.to_string().contains("printed more than 64 MiB"), "{error}");
}

#[test]
fn the_clock_counts_cycles() {
    let machine = machine("vliw4", "");
    // Two bundles and a divide of 32 cycles come before the call's own cycle.
    let code = "li r3, 0x6f70 | addi r4, sp, -16; li r10, 403; div r11, sp, sp; ecall; lw r3, -16(sp)";
    assert_eq!(simulate(&program(&machine, code, ""), &machine, &Setup::default()).unwrap().exit_code, 35);
}

#[test]
fn files_are_confined_to_the_folder() {
    let scratch = Scratch::with(&[("inside/data/in.txt", "in"), ("secret.txt", "secret")]);
    for (target, link) in [("..", "inside/up"), ("../new.txt", "inside/dangling"), ("data", "inside/within")] {
        std::os::unix::fs::symlink(target, scratch.path(link)).unwrap();
    }
    let machine = machine("vliw4", "");
    let setup = Setup { folder: Some(scratch.path("inside")), ..Setup::default() };
    let call = |number: u32, path: &str, flags: u32| {
        let code = format!("li r3, -100 | li r4, path | li r5, {flags} | li r10, {number}; ecall");
        let elf = program(&machine, &code, &format!(".rodata; path:; .asciz \"{path}\""));
        opsmith::sim::simulate(&elf, &machine, &setup).unwrap().exit_code as i8
    };
    let (open, unlink, create, denied) = (56, 35, 0o101, -13);
    for path in
        ["data/in.txt", "within/in.txt", "data/../data/in.txt", scratch.path("inside/data/in.txt").to_str().unwrap()]
    {
        assert_eq!(call(open, path, 0), 3, "{path}");
    }
    for path in [
        "../secret.txt",
        "up/secret.txt",
        "../absent",
        "data/../../secret.txt",
        scratch.path("secret.txt").to_str().unwrap(),
    ] {
        assert_eq!([call(open, path, 0), call(open, path, create), call(unlink, path, 0)], [denied; 3], "{path}");
    }
    assert_eq!(
        [call(open, "dangling", create), call(open, "absent", 0), call(open, "out.txt", create)],
        [denied, -2, 3]
    );
    assert_eq!(call(unlink, "out.txt", 0), 0);
    assert!(
        scratch.path("secret.txt").exists() && !scratch.path("new.txt").exists() && !scratch.path("absent").exists()
    );
}
