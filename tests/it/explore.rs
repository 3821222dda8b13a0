//! `opsmith explore`, from C to a measured speedup.

use opsmith::explore::Exploration;

use crate::command::Scratch;

/// A table, a rotation, a butterfly and a multiply, over an array.
const MIXER: &str = r#"#include <stdio.h>
static const unsigned char box[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
unsigned data[64];
int main(void) {
    unsigned a = 1, b = 2;
#pragma nounroll
    for (unsigned i = 0; i < 3000; i++) {
        unsigned word = data[a >> 26] ^ b, sum = a + word, difference = a - word;
        a = (sum << 7 | sum >> 25) ^ box[difference & 15];
        b = (difference >> 3) + sum * 5;
        data[b >> 26] = a;
    }
    printf("%x %x\n", a, b);
}
"#;

fn explored(scratch: &Scratch, arguments: &str) -> Exploration {
    scratch.output(&format!("explore {arguments} -o out"));
    Exploration::read(&scratch.path("out/result.json")).unwrap()
}

fn holds(result: &Exploration, text: &str) -> bool {
    result.instructions.iter().any(|instruction| instruction.does.contains(text))
}

#[test]
fn sha256_gains_and_run_takes_the_reported_cycles() {
    let scratch = Scratch::with(&[]);
    let result = explored(&scratch, "sha256");
    let workload = &result.workloads[0];
    assert!(result.speedup >= 2.2 && result.instructions.len() <= 8, "{}", result.speedup);
    assert_eq!(scratch.cycles("run sha256"), workload.baseline_cycles.0);
    assert_eq!(scratch.cycles("run sha256 -m out/machine.toml"), workload.cycles.0);
    assert_eq!(workload.after.breakdown.values().map(|cycles| cycles.0).sum::<u64>(), workload.cycles.0);
    assert_eq!(result.steps.last().unwrap().speedup, result.speedup);
    for instruction in &result.instructions {
        assert!(instruction.inputs <= 3 && instruction.outputs == 1, "{instruction:?}");
        assert!(instruction.cycles_lost_without > 0 && instruction.lines[0].contains(".c:"), "{instruction:?}");
    }
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let scratch = Scratch::with(&[("mixer.c", MIXER)]);
    let result = explored(&scratch, "mixer.c --ports 4,2 --memory -j 1");
    assert!(result.instructions.iter().any(|instruction| instruction.outputs == 2));
    assert!(holds(&result, "load32") && holds(&result, "table"), "{}", result.machine_file);
    assert_eq!(explored(&scratch, "mixer.c --ports 4,2 --memory -j 3"), result);
}

#[test]
fn every_limit_holds() {
    let scratch = Scratch::with(&[("mixer.c", MIXER)]);
    let small = explored(&scratch, "mixer.c --ports 4,2 --max-area 900 --max-instructions 2");
    assert!(
        small.speedup > 1.0 && small.area_gates.0 <= 900 && small.instructions.len() <= 2,
        "{}",
        small.machine_file
    );
    let plain = explored(&scratch, "mixer.c --forbid table,rotate");
    assert!(plain.speedup > 1.0 && !["table", "rotr", "load", "store"].iter().any(|text| holds(&plain, text)));
    for family in ["single-output", "maximal-single-output"] {
        let result = explored(&scratch, &format!("mixer.c --ports 4,2 --family {family} --merit single-cycle"));
        assert!(result.speedup > 1.0 && result.instructions.iter().all(|instruction| instruction.outputs == 1));
    }
    let none = explored(&scratch, "mixer.c --max-instructions 0");
    assert_eq!((none.speedup, none.area_gates.0, none.search.subgraphs), (1.0, 0, 0));
}

#[test]
fn a_sample_of_a_very_large_block_predicts_the_whole() {
    let step = |index: u32| format!("x = (x >> 3 ^ x << 5) + cells[{}];\n", index % 61);
    let steps: String = (0..1800).map(step).collect();
    let source =
        format!("volatile unsigned cells[64], sink;\nint main(void) {{ unsigned x = sink;\n{steps}sink = x; }}");
    let result = explored(&Scratch::with(&[("long.c", &source)]), "long.c --max-instructions 1");
    assert!(result.search.budgets_hit.iter().any(|budget| budget.starts_with("samples")), "{:?}", result.search);
    let error = result.predicted_speedup / result.speedup - 1.0;
    assert!(result.speedup > 2.0 && error.abs() < 0.15, "{} and {}", result.speedup, result.predicted_speedup);
}

#[test]
fn an_extension_for_a_core_interface_can_be_exported_to_it() {
    let scratch = Scratch::with(&[("mixer.c", MIXER)]);
    for port in ["cfu", "pcpi"] {
        assert!(explored(&scratch, &format!("mixer.c --for {port}")).speedup > 1.1);
        scratch.output(&format!("export out/machine.toml --to {port} -o {port}"));
    }
}

#[test]
fn a_wide_machine_gains_and_its_extension_can_be_extended() {
    let scratch = Scratch::with(&[("mixer.c", MIXER)]);
    let first = explored(&scratch, "mixer.c -m vliw4 --ports 4,2 --max-instructions 1");
    let second = explored(&scratch, "mixer.c -m out/machine.toml --ports 4,2");
    assert!(first.speedup > 1.0 && second.speedup >= 1.0);
    assert_eq!(second.workloads[0].baseline_cycles, first.workloads[0].cycles);
}

#[test]
fn weights_decide_who_is_served_and_a_holdout_is_only_measured() {
    let scratch = Scratch::with(&[("mixer.c", MIXER)]);
    let speedups = |weights: &str| {
        let result =
            explored(&scratch, &format!("crc32 mixer.c --max-instructions 1 --weights {weights} --holdout fir"));
        assert_eq!(result.holdout[0].cycles.0, scratch.cycles("run fir -m out/machine.toml"));
        ["crc32", "mixer"].map(|name| result.workloads.iter().find(|workload| workload.name == name).unwrap().speedup)
    };
    let (first, second) = (speedups("100,1"), speedups("1,100"));
    assert!((first[0] > second[0]) == (first[1] < second[1]) && first != second, "{first:?} {second:?}");
    assert!(first.iter().chain(&second).all(|&speedup| speedup >= 1.0));
}

#[test]
fn a_failure_leaves_earlier_results_and_other_files_alone() {
    let scratch = Scratch::with(&[
        ("mixer.c", MIXER),
        ("endless.c", "int main(void) { for (volatile int i = 0;; i++) {} }"),
        ("fault.c", "int main(void) { return *(volatile int *)0; }"),
        ("out/notes.txt", "mine"),
        ("own/machine.toml", "extends = \"rv32im\""),
    ]);
    let earlier = explored(&scratch, "mixer.c");
    scratch.refuses("explore endless.c --max-cycles 100000 -o out", &["endless", "cycles"]);
    scratch.refuses("explore fault.c -o out", &["fault", "null pointer"]);
    scratch.refuses("explore mixer.c --forbid tabel -o out", &["did you mean `table`"]);
    scratch.refuses("explore mixer.c --weights 1,2 -o out", &["the weights number 2, and the workloads 1"]);
    scratch.refuses("explore mixer.c --for cfu --ports 3,1 -o out", &["two inputs"]);
    scratch.refuses("explore mixer.c -o own", &["did not write this file"]);
    assert_eq!(Exploration::read(&scratch.path("out/result.json")).unwrap(), earlier);
    assert_eq!(std::fs::read_to_string(scratch.path("out/notes.txt")).unwrap(), "mine");
}

#[test]
fn a_neutral_operand_never_hides_a_load() {
    // With rs2 = 0 this is a sum of two rotations, but it would still load from rs1.
    let machine =
        "extends = 'rv32im'\n[instructions.mac]\ndoes = 'rd = load32(rs1) * rs2 + rotr(rs3, 5) + rotr(rs4, 9)'";
    let source = "volatile unsigned a = 32, b = 512;
        int main(void) { unsigned x = a, y = b; return (x >> 5 | x << 27) + (y >> 9 | y << 23) != 2; }";
    Scratch::with(&[("m.toml", machine), ("sum.c", source)]).output("run sum.c -m m.toml");
}

#[test]
fn runs_of_a_program_that_writes_a_file_take_turns() {
    let source = r#"#include <stdio.h>
        int main(void) {
            unsigned sum = 1, value;
            for (int round = 0; round < 200; round++) {
                FILE *file = fopen("scratch.txt", "w+");
                for (int i = 0; i < 20; i++) fprintf(file, "%u\n", sum + i);
                rewind(file);
                while (fscanf(file, "%u", &value) == 1) sum = (sum << 3 | sum >> 29) ^ value;
                fclose(file);
            }
            printf("%u\n", sum);
        }"#;
    assert!(explored(&Scratch::with(&[("main.c", source)]), "main.c --jobs 4").speedup > 1.0);
}

#[test]
fn wide_ports_and_little_area_still_find_what_narrow_ports_would() {
    let result = explored(&Scratch::with(&[]), "chacha20 -m vliw4 --ports 4,2 --max-area 15000");
    assert!(result.speedup > 2.0 && result.area_gates.0 <= 15_000, "{} for {}", result.speedup, result.area_gates);
}

#[test]
fn a_long_chain_of_rotations_is_selected_to_its_end() {
    let scratch = Scratch::with(&[]);
    assert!(scratch.output("explore ipsec -o out").contains("results are in"));
    assert!(scratch.cycles("run ipsec -m out/machine.toml") < scratch.cycles("run ipsec") * 2 / 3);
}

#[test]
fn an_instruction_is_credited_with_the_routine_that_it_replaces() {
    let scratch = Scratch::with(&[]);
    scratch.output("explore stencil --ports 2,1 --max-instructions 2 -o out");
    let result: serde_json::Value =
        serde_json::from_str(&std::fs::read_to_string(scratch.path("out/result.json")).unwrap()).unwrap();
    let [predicted, measured] = ["predicted_speedup", "speedup"].map(|key| result[key].as_f64().unwrap());
    assert!(measured > 4.0 && (0.6..1.6).contains(&(predicted / measured)), "{predicted} against {measured}");
}
