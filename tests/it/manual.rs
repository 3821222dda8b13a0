//! Runs the commands that the README and the tutorial show, and follows the manual's links.

use std::path::Path;

use crate::command::{Scratch, in_repository};

/// Runs each `opsmith` line of a page's shell blocks in order, and saves each block that the text before it says to.
fn follow(page: &str, scratch: &Scratch) -> usize {
    let text = std::fs::read_to_string(in_repository(page)).unwrap();
    let parts: Vec<&str> = text.split("```").collect();
    let mut commands = 0;
    for (before, (language, block)) in parts.chunks_exact(2).map(|pair| (pair[0], pair[1].split_once('\n').unwrap())) {
        if let Some((_, name)) = before.split_once("Save this as `") {
            scratch.write(name.split('`').next().unwrap(), block);
        }
        for command in block.lines().filter_map(|line| line.strip_prefix("opsmith ")).filter(|_| language == "sh") {
            scratch.output(command);
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_tutorial_works_as_written() {
    let scratch = Scratch::with(&[]);
    assert!(follow("docs/tutorial.md", &scratch) >= 8);
    let read =
        |name: &str| serde_json::from_slice::<serde_json::Value>(&std::fs::read(scratch.path(name)).unwrap()).unwrap();
    let result = read("out/result.json");
    assert_eq!(read("stats.json")["cycles"], result["workloads"][0]["cycles"]);
    assert!(result["speedup"].as_f64().unwrap() > 1.5, "{}", result["speedup"]);
}

#[test]
fn the_readme_works_as_written() {
    let main = "#include <stdio.h>\n#include \"lib.h\"\nint main(void) { printf(\"%u\\n\", mix(N)); }";
    let library = "unsigned mix(unsigned n) { unsigned h = 1; while (n--) h = (h << 5 | h >> 27) ^ n; return h; }";
    let files = [
        ("my.c", main),
        ("lib.c", library),
        ("include/lib.h", "unsigned mix(unsigned);"),
        ("other.c", "int main(void) {}"),
    ];
    assert!(follow("README.md", &Scratch::with(&files)) >= 3);
}

#[test]
fn every_link_leads_to_a_file() {
    let pages = std::fs::read_dir(in_repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([in_repository("README.md")]).filter(|path| path.extension().is_some_and(|end| end == "md"))
    {
        let text = std::fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(
                page.parent().unwrap_or(Path::new("")).join(target).exists(),
                "{} links to {target}",
                page.display()
            );
        }
    }
}
