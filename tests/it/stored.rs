//! What a release wrote must open in every later one. The files under tests/stored are never made again.

use crate::command::{Scratch, in_repository};

#[test]
fn format_1_opens() {
    let scratch = Scratch::with(&[]);
    let stored = |name: &str| {
        shlex::try_quote(in_repository("tests/stored/format-1").join(name).to_str().unwrap()).unwrap().into_owned()
    };
    let read = |name: &str| std::fs::read_to_string(scratch.path(name)).unwrap();
    scratch.output(&format!("report {} -o exploration", stored("exploration")));
    assert!(read("exploration/report.html").contains("4.33"));
    scratch.output(&format!("report {} -o sweep", stored("sweep")));
    assert!(read("sweep/points.csv").contains("28511"));
    scratch.output(&format!("report {} -o point", stored("sweep/points/0e399c0f00b04111db47.json")));
    let run = |options: &str| scratch.cycles(&format!("run {} --region hash {options}", stored("hash.c")));
    assert!(run(&format!("-m {}", stored("exploration/machine.toml"))) < run(""));
}
