//! Wide machines: pipelining, predication, and the three ways around a doubtful store.

use serde_json::Value;

use crate::command::{Scratch, in_repository};

const RTMD: (&str, &str) = ("rtmd.toml", "extends = \"vliw4\"\nrtmd = true\n");

fn scratch(program: &str, others: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::with(others);
    scratch.write("main.c", &std::fs::read_to_string(in_repository("tests/c/wide").join(program)).unwrap());
    scratch
}

#[test]
fn loops_that_do_overlap_stay_right() {
    let scratch = scratch("overlap.c", &[RTMD, ("all.toml", "extends = \"elbrus-like\"\nrtmd = true\n")]);
    for options in ["vliw4", "rtmd.toml", "all.toml", "elbrus-like --alias none", "elbrus-like --alias points-to"] {
        assert_eq!(scratch.output(&format!("run main.c -m {options}")), "");
    }
}

#[test]
fn types_let_the_quantum_loop_stream_and_without_them_it_loads_ahead() {
    let scratch = scratch("elements.c", &[]);
    let run =
        |mode: &str| -> Value { scratch.stats(&format!("run main.c -m elbrus-like --region flip --alias {mode}")) };
    let remarks = |mode: &str| {
        let all = scratch
            .run(&format!("compile main.c -m elbrus-like --region flip --alias {mode} --remarks -o a.elf"))
            .errors;
        all.lines().filter(|line| line.contains("main.c:10: pipeline")).collect::<String>()
    };
    let (typed, untyped) = (remarks("type"), remarks("none"));
    assert!(typed.contains("APB") && !typed.contains("DAM"), "{typed}");
    assert!(untyped.contains("DAM") && !untyped.contains("APB"), "{untyped}");
    let [typed, untyped] = ["type", "none"].map(|mode| run(mode)["cycles"].as_f64().unwrap() / f64::from(1 << 20));
    // Each element is eight bytes each way on a bus of sixteen.
    assert!((1.0..=1.25).contains(&typed) && untyped > 5.0 * typed, "{typed} and {untyped} cycles an element");
}

#[test]
fn a_test_for_overlap_lets_a_loop_pipeline() {
    let program = "int x[4000], y[4000];
        __attribute__((noinline)) void scale(int *a, int *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i] * b[i] + 1; }
        int main(int n, char **v) { y[3998] = 3; scale(x, y, 4000 - n); scale(y, x, n); return x[3998] != 10; }";
    let scratch = Scratch::with(&[("main.c", program), RTMD]);
    let cycles =
        |machine: &str| scratch.cycles(&format!("run main.c --region scale --disable-pass specialise -m {machine}"));
    // One port gives two accesses two cycles. In order, a load, a multiply, an add and a store take six.
    assert!(
        cycles("rtmd.toml") < 4000 * 5 / 2 && cycles("vliw4") >= 3999 * 6,
        "{} {}",
        cycles("rtmd.toml"),
        cycles("vliw4")
    );
}

#[test]
fn each_way_of_filling_slots_pays() {
    let scratch = Scratch::with(&[]);
    for (workload, pass) in [("quantum", "predicate"), ("fir", "pipeline"), ("queens", "speculate")] {
        let [with, without] = ["", &format!("--disable-pass {pass}")]
            .map(|off| scratch.cycles(&format!("run {workload} -m vliw4 {off}")));
        assert!(with < without, "{pass} on {workload}: {with} against {without}");
    }
}

#[test]
fn conditions_stay_right_in_any_number_of_predicates() {
    for count in [3, 5, 32] {
        let machine = format!("extends = 'elbrus-like'\nregisters.predicates = {count}");
        let scratch = scratch("conditions.c", &[("m.toml", &machine)]);
        // As the host's gcc prints it.
        assert_eq!(scratch.output("run main.c -m m.toml"), "275c7ba1\n");
        scratch.output("compile main.c -m m.toml --emit asm -o main.s");
        let text = std::fs::read_to_string(scratch.path("main.s")).unwrap();
        assert!(text.contains(&format!(" p{},", count.min(20) - 1)) && !text.contains(&format!(" p{count},")));
    }
}

#[test]
fn a_loop_runs_at_its_bound_and_names_it() {
    // With one port, four loads and a store take five cycles. If the store may feed the next loads, they take four,
    // the last one more, and then come two rounds of additions and the store.
    for (pointer, bound, cause) in [("int *restrict", 5, "the `memory` unit"), ("int *", 8, "a memory dependence")] {
        let program = format!(
            "int x[4000], y[4000];
            __attribute__((noinline)) void sum({pointer} a, int *b, int *c, int *d, int *e, int n) {{
                for (int i = 0; i < n; i++) a[i] = (b[i] + c[i]) ^ (d[i] - e[i]);
            }}
            int main(int n, char **v) {{ sum(x, y, y + n, y + 2 * n, y + 3 * n, 3000 * n); return x[7]; }}"
        );
        let scratch = Scratch::with(&[("main.c", &program)]);
        let options = "main.c -m vliw4 --region sum --disable-pass specialise --disable-pass unroll";
        let found = &scratch.stats(&format!("run {options}"))["loops"][0];
        assert_eq!([&found["iterations"], &found["lower_bound"], &found["interval"]], [3000, bound, bound]);
        assert!(found["cycles"].as_u64().unwrap() <= 3000 * (bound as u64 + 1), "{found}");
        let remarks = scratch.run(&format!("compile {options} --remarks -o a.elf")).errors;
        assert!(remarks.contains(&format!("at least {bound} by {cause}")), "{remarks}");
    }
}
