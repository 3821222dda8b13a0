//! Programs stay right under every alias analysis, and those that break C's rules are caught.

use opsmith::alias::Mode;

use crate::command::Scratch;
use crate::conformance::check_folder;

#[test]
fn accesses_that_do_overlap_keep_their_order() {
    check_folder("aliasing", "rv32im", Mode::Field);
    Mode::ALL.into_iter().for_each(|mode| check_folder("aliasing", "elbrus-like", mode));
}

/// Trusting the types would take the load of `*whole` out of the loop.
const VIOLATION: &str = "#include <stdio.h>
__attribute__((noinline)) int sum(int *whole, short *halves, int count) {
    int total = 0;
    for (int i = 0; i < count; i++) {
        halves[i] = 1;
        total += *whole;
    }
    return total;
}
int words[4];
short *volatile hidden = (short *)words;
int main(int count, char **arguments) { printf(\"%d\", sum(words, HALVES, count + 3)); }";

#[test]
fn a_cast_in_plain_sight_turns_types_off() {
    let finished = Scratch::with(&[("v.c", VIOLATION)]).run("run v.c '-DHALVES=(short *)words'");
    assert_eq!(finished.output, "196612");
    assert!(
        finished.errors.contains("written as `short` at v.c:5") && finished.errors.contains("read as `int` at v.c:6")
    );
}

#[test]
fn a_hidden_violation_is_caught_as_it_happens() {
    let scratch = Scratch::with(&[("v.c", VIOLATION)]);
    assert_ne!(scratch.output("run v.c -DHALVES=hidden"), "196612");
    assert_eq!(scratch.output("run v.c -DHALVES=hidden -fno-strict-aliasing"), "196612");
    let report = scratch.output("alias v.c -DHALVES=hidden");
    assert!(report.contains("written as `short` at v.c:5, and read as `int` at v.c:6"), "{report}");
}

#[test]
fn the_comparison_shows_where_types_pay() {
    let report: serde_json::Value =
        serde_json::from_str(&Scratch::with(&[]).output("alias quantum -m vliw4 --json")).unwrap();
    let column = |name: &str| [0, 1, 2, 3].map(|mode| report["modes"][mode][name].as_u64().unwrap());
    let (apart, cycles) = (column("told_apart"), column("cycles"));
    assert!(apart.is_sorted() && apart[0] < apart[1] && apart[3] <= report["never_met"].as_u64().unwrap());
    assert!(cycles[1] < cycles[0] * 9 / 10);
    assert_eq!(report["violations"], serde_json::json!([]));
    assert_eq!(report["loops"][0]["dependences"][0]["verdict"], "removed by type");
}
