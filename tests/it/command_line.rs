//! What all commands share: help, exit codes, streams, and care for the user's files.

use std::fs::File;

use crate::command::Scratch;

const SUM: &str = "#include <stdio.h>\n#include <stdlib.h>
    int main(int count, char **words) {
        unsigned sum = 0, rounds = atoi(words[count - 1]);
        for (int next; (next = getchar()) >= 0;)
            for (unsigned round = 0; round < rounds; round++) sum = (sum << 5 | sum >> 27) ^ next;
        printf(\"%u\", sum);
    }";

#[test]
fn every_command_has_examples_and_completions() {
    let scratch = Scratch::with(&[]);
    let (help, completions) = (scratch.output("--help"), scratch.output("completions bash"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").take_while(|line| !line.contains("  help "));
    let commands: Vec<&str> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"explore") && !help.contains('\x1b'));
    for command in commands.into_iter().filter(|command| !command.is_empty()) {
        let examples = scratch.output(&format!("{command} --help")).split("Examples:").nth(1).map(str::to_owned);
        assert!(examples.is_some_and(|text| text.contains(&format!("opsmith {command}"))), "{command}");
        assert!(completions.contains(&format!("opsmith,{command})")), "{command}");
    }
}

#[test]
fn the_exit_code_tells_whose_fault_it_is_even_if_nobody_reads_the_message() {
    let scratch = Scratch::with(&[("asm.c", "int main(void) { __asm__(\"nop\"); }")]);
    for (arguments, code) in
        [("compile crc32 --remarks -o a.elf", 0), ("run nothing", 2), ("run asm.c", 3), ("run crc32 --max-cycles 9", 4)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(scratch.command(arguments).stderr(writer).status().unwrap().code(), Some(code), "{arguments}");
    }
}

#[test]
fn an_executable_can_go_to_standard_output() {
    let scratch = Scratch::with(&[("a.c", "int main(void) { return 7; }")]);
    scratch.command("compile a.c -o -").stdout(File::create(scratch.path("a.elf")).unwrap()).status().unwrap();
    assert_eq!(scratch.run("simulate a.elf").code, Some(7));
    assert!(!scratch.path("-").exists());
}

#[test]
fn explore_gives_a_program_its_arguments_and_input() {
    let scratch = Scratch::with(&[("sum.c", SUM), ("input", "some text")]);
    assert_eq!(scratch.run("explore sum.c -o out --stdin input -- -o 500").errors, "");
    let result = opsmith::explore::Exploration::read(&scratch.path("out/result.json")).unwrap();
    assert_eq!(result.command, "opsmith explore sum.c --stdin input -- -o 500");
    assert!(result.workloads[0].baseline_cycles.0 > 9 * 500 * 4);
    scratch.output("run sum.c -m out/machine.toml --stats stats.json --stdin input -- -o 500");
    let stats: serde_json::Value = serde_json::from_reader(File::open(scratch.path("stats.json")).unwrap()).unwrap();
    assert_eq!(stats["cycles"], result.workloads[0].cycles.0);
    scratch.refuses("explore sum.c crc32 -- 500", &["for one workload"]);
}

#[test]
fn explore_replaces_only_its_own_files() {
    for name in ["machine.toml", "result.json", "report.html"] {
        let path = format!("out/{name}");
        let scratch = Scratch::with(&[(&path, "mine")]);
        scratch.refuses("explore crc32 -o out", &[&path, "did not write this file"]);
        assert_eq!(std::fs::read_to_string(scratch.path(&path)).unwrap(), "mine");
    }
}
