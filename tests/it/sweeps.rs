//! Sweeps: their agreement with `explore`, what they keep between runs, and the plans that they refuse.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::command::{Finished, Scratch};

/// It takes a moment to explore, and depends on a header and on a file that it reads as it runs.
pub const MIX: [(&str, &str); 3] = [
    (
        "mix.c",
        r#"#include <fcntl.h>
#include <unistd.h>
#include "rounds.h"
int main(void) {
    unsigned char extra = 0;
    read(open("extra.txt", O_RDONLY), &extra, 1);
    unsigned x = 1;
    for (unsigned i = 0; i < ROUNDS + extra; i++) x = ((x << 5 | x >> 27) ^ i) + (x >> 3 & 0xff);
    return x == 0;
}"#,
    ),
    ("rounds.h", "#define ROUNDS 500\n"),
    ("extra.txt", "A"),
];

const PLAN: &str = r#"workloads = ["mix.c", { name = "unsigned", sources = "mix.c", flags = "-funsigned-char" }]
ports = [[2, 1], [3, 1]]
max_instructions = [1, 2]
"#;

type Row = BTreeMap<String, String>;

fn with_plan(plan: &str) -> Scratch {
    Scratch::with(&[&MIX[..], &[("plan.toml", plan)]].concat())
}

fn read(scratch: &Scratch, name: &str) -> String {
    std::fs::read_to_string(scratch.path(name)).unwrap()
}

fn rows(scratch: &Scratch, name: &str) -> Vec<Row> {
    csv::Reader::from_path(scratch.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
}

fn runs(scratch: &Scratch, count: usize) {
    let output = scratch.output("sweep plan.toml -o out");
    assert!(output.contains(&format!(": {count} to run")), "{output}");
}

#[test]
fn each_point_is_what_its_explore_command_gives() {
    let scratch = with_plan(
        r#"workloads = ["mix.c"]
        machines = ["rv32im", { name = "narrow", extends = "vliw2", branch_penalty = 1 }]
        max_instructions = [1, 3]
        alias = "none"
        forbid = [["mul", "table"]]
        parameters.registers.count = [32]
        parameters.units.multiplier.count = [1, 2]"#,
    );
    runs(&scratch, 8);
    let points = rows(&scratch, "out/points.csv");
    assert_eq!(points.len(), 8);
    for point in &points {
        let command = point["command"].strip_prefix("opsmith ").unwrap().replace("\"$SWEEP\"", "out");
        scratch.output(&format!("{command} -o alone"));
        let result: serde_json::Value = serde_json::from_str(&read(&scratch, "alone/result.json")).unwrap();
        let alone = [&result["workloads"][0]["cycles"], &result["speedup"], &result["area_gates"]];
        assert_eq!(alone.map(ToString::to_string), ["cycles", "speedup", "area_gates"].map(|it| point[it].clone()));
    }
    let area = |row: usize| points[row]["base_area_gates"].parse::<u64>().unwrap();
    assert!(area(0) == 40_000 && area(2) > area(0), "a second multiplier costs area, though rv32im states its own");
}

#[test]
fn only_what_is_missing_or_stale_is_run() {
    let scratch = with_plan("workloads = 'mix.c'\nmax_instructions = [1]\n");
    runs(&scratch, 1);
    runs(&scratch, 0);
    scratch.write("plan.toml", "\u{feff}workloads = ['mix.c']\r\nmax_instructions = [2, 1]\r\n");
    runs(&scratch, 1);
    let cycles = || rows(&scratch, "out/points.csv")[0]["baseline_cycles"].parse::<u64>().unwrap();
    for (file, text) in [("rounds.h", "#define ROUNDS 900\n"), ("extra.txt", "z")] {
        let before = cycles();
        scratch.write(file, text);
        runs(&scratch, 2);
        assert!(cycles() > before, "{file}");
    }
    let whole = read(&scratch, "out/points.csv");
    let stored = format!("out/points/{}.json", rows(&scratch, "out/points.csv")[0]["point"]);
    scratch.write(&stored, &read(&scratch, &stored)[..100]);
    runs(&scratch, 1);
    assert_eq!(read(&scratch, "out/points.csv"), whole);
}

#[test]
fn the_tables_are_the_same_however_the_points_were_run() {
    let scratch = with_plan(PLAN);
    scratch.output("sweep plan.toml -o one --jobs 1");
    scratch.output("sweep ./plan.toml -o three --jobs 3");
    for shard in ["3/3", "1/3", "2/3"] {
        assert!(!scratch.path("shards/points.csv").exists());
        scratch.output(&format!("sweep plan.toml -o shards --shard {shard}"));
    }
    let start =
        |folder| scratch.command(&format!("sweep plan.toml -o {folder}")).stdout(Stdio::null()).spawn().unwrap();
    for mut twin in [start("twice"), start("twice")] {
        assert!(twin.wait().unwrap().success());
    }
    for stored in [1, 4] {
        let mut victim = start("killed");
        while scratch.path("killed/points").read_dir().map_or(0, Iterator::count) < stored {
            assert_eq!(victim.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        victim.kill().and_then(|()| victim.wait()).unwrap();
    }
    scratch.output("sweep plan.toml -o killed");
    for folder in ["three", "shards", "twice", "killed"] {
        for file in ["points.csv", "programs.csv", "instructions.csv", "points.json", "report.html"] {
            assert!(
                read(&scratch, &format!("{folder}/{file}")) == read(&scratch, &format!("one/{file}")),
                "{folder}/{file}"
            );
        }
    }
}

#[test]
fn a_failing_point_is_recorded_and_the_rest_go_on() {
    let scratch = with_plan("workloads = ['broken.c', 'endless.c', 'mix.c']\nmax_cycles = 100_000\nreuse = 'none'\n");
    scratch.write("broken.c", "int main(void) { return oops; }");
    scratch.write("endless.c", "int main(void) { for (volatile int i = 1; i;); }");
    assert_eq!(scratch.run("sweep plan.toml -o out").code, Some(1));
    let points = rows(&scratch, "out/points.csv");
    assert_eq!([0, 1, 2].map(|row| &*points[row]["status"]), ["failed", "failed", "ok"]);
    assert!(points[0]["error"].contains("oops") && points[0]["speedup"].is_empty());
    ["broken.c", "endless.c"].iter().for_each(|name| scratch.write(name, "int main(void) { return 0; }"));
    runs(&scratch, 2);
}

/// The stand-in for `sbatch` runs the array's tasks in turn, and loses the one that `LOST` names.
#[test]
fn an_array_fits_its_limit_and_a_second_submission_fills_in_lost_tasks() {
    let scratch = with_plan(PLAN);
    let sbatch = r#"#!/bin/sh
        printf '%s\n' "$@" > arguments
        for word; do case $word in --array=*) array=${word#*=};; esac; done
        echo 42
        for task in $(seq "${array%-*}" "${array#*-}"); do
            [ "$task" = "$LOST" ] || SLURM_ARRAY_TASK_ID=$task sh "$word" > "$task.log"
        done"#;
    for (name, text) in [("bin/sbatch", sbatch), ("bin/scontrol", "#!/bin/sh\necho 'MaxArraySize = 3'\n")] {
        scratch.write(name, text);
        std::fs::set_permissions(scratch.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let (folder, path) = ("it's $(x) \"y\"", format!("{}:{}", scratch.path("bin").display(), env!("PATH")));
    let submit = |lost: &str| {
        let mut command = scratch.command("sweep plan.toml --slurm -o");
        let code =
            Finished::of(command.args([folder, "--", "--comment=a b"]).env("PATH", &path).env("LOST", lost)).code;
        (code, read(&scratch, &format!("{folder}/slurm/arguments")))
    };
    let (code, arguments) = submit("1");
    assert!(
        code == Some(1) && arguments.contains("--array=0-2\n") && arguments.contains("--comment=a b\n"),
        "{arguments}"
    );
    assert!(read(&scratch, &format!("{folder}/points.csv")).contains("missing"));
    let (code, arguments) = submit("");
    assert!(code == Some(0) && arguments.contains("--array=1\n"), "{arguments}");
    runs(&scratch, 8);
    assert_eq!(read(&scratch, &format!("{folder}/points.csv")), read(&scratch, "out/points.csv"));
}

#[test]
fn a_wrong_plan_is_refused_with_its_line_before_any_work() {
    let cases = [
        ("max_instrucions = [2]", "did you mean `max_instructions`"),
        ("max_instructions = [2, -1]", "-1"),
        ("ports = [[0, 1]]", "from 1"),
        ("ports = [[3, 1, 1]]", "pairs"),
        ("ports = [[40, 1]]", "limit"),
        ("alias = ['feild']", "did you mean `field`"),
        ("selectors = []", "empty"),
        ("forbid = ['mull']", "mull"),
        ("machines = ['vliw44']", "did you mean `vliw4`"),
        ("machines = [{ extends = 'vliw4', slot = 2 }]", "did you mean `slots`"),
        ("parameters.slots = [1, 0]", "0 is not"),
        ("parameters.units.aluu = [{ count = 1, latency = 1 }]", "did you mean `alu`"),
        ("parameters.data_cache.bytes = [1000]", "power of two"),
        ("holdout = ['sha265']", "did you mean `sha256`"),
        ("holdout = ['mix.c']", "both"),
        ("holdout = ['gone.c']", "gone.c"),
        ("format = 2", "format 1"),
        ("memory = [true", "TOML"),
    ];
    for (line, cause) in cases {
        let scratch = with_plan(&format!("workloads = ['mix.c']\n\n{line}"));
        scratch.refuses("sweep plan.toml -o out", &["plan.toml:3:", cause]);
        assert!(!scratch.path("out").exists());
    }
}

#[test]
fn a_dry_run_lists_the_points_and_writes_nothing() {
    let scratch = with_plan(PLAN);
    let listed = scratch.output("sweep plan.toml -o out --dry-run");
    assert_eq!(listed.lines().count(), 8);
    assert!(listed.starts_with("opsmith explore mix.c -m rv32im --ports 2,1 --max-instructions 1\n"), "{listed}");
    assert!(!scratch.path("out").exists());
}

#[test]
fn every_bundled_plan_is_valid() {
    let studies = crate::command::in_repository("results").read_dir().into_iter().flatten().flatten();
    for plan in studies.map(|study| study.path().join("plan.toml")).filter(|plan| plan.exists()) {
        let listed = Finished::of(Scratch::with(&[]).command("sweep --dry-run").arg(&plan));
        assert_eq!(listed.code, Some(0), "{}", listed.errors);
    }
}
