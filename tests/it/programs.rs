//! The forms in which users bring programs, the cache of clang's output, and what is refused.

use std::os::unix::fs::PermissionsExt;

use crate::command::{Finished, Scratch};

const MAIN: (&str, &str) = (
    "main.c",
    "#include <stdio.h>\n#include <value.h>\nint twice(int);
     int main(int count, char **words) { printf(\"%d %s %d\", twice(VALUE + N), words[count - 1], getchar()); }",
);
const TWICE: (&str, &str) = ("lib/twice.c", "int twice(int x) { return 2 * x; }");
const HEADER: (&str, &str) = ("include/value.h", "#define VALUE 20");

#[test]
fn flags_stand_anywhere_and_keep_their_order() {
    let scratch = Scratch::with(&[MAIN, TWICE, HEADER, ("n.h", "#define N 3")]);
    assert_eq!(
        scratch.output("run -O2 -DN=7 main.c -I include -UN -D N=1 lib/twice.c -std=c99 -Wall -g -lm -- -w"),
        "42 -w -1"
    );
    assert_eq!(scratch.output("run main.c lib/twice.c -Iinclude -include n.h --whole-program -- a"), "46 a -1");
}

#[test]
fn a_manifest_describes_a_project() {
    let manifest = "\u{feff}sources = ['*.c', 'lib/*.c']\r\nincludes = ['include']\r\ndefines = { N = 2 }\r\n\
                    arguments = ['a b']\r\nstdin = { file = 'input' }\r\n";
    let scratch = Scratch::with(&[MAIN, TWICE, HEADER, ("workload.toml", manifest), ("input", "A")]);
    assert_eq!(scratch.output("run ."), "44 a b 65");
    assert_eq!(scratch.output("run workload.toml -UN -DN=5"), "50 a b 65");
    scratch.write("workload.toml", "\nsource = ['main.c']");
    scratch.refuses("run .", &["workload.toml:2:", "`source`", "`sources`"]);
    scratch.write("workload.toml", "sources = [\n'main.c',\n'gone.c']");
    scratch.refuses("run .", &["workload.toml:3:", "gone.c"]);
}

#[test]
fn a_database_for_the_host_is_a_program() {
    let database = r#"[
        {"directory": "..", "file": "main.c", "command": "gcc -m64 -fno-dce -Werror -Iinclude -DN=\"1 + 3\" -o m.o -c main.c"},
        {"directory": "../lib", "file": "twice.c", "arguments": ["cc", "-fPIC", "-march=native", "-c", "twice.c"]}]"#;
    let scratch = Scratch::with(&[MAIN, TWICE, HEADER, ("build/compile_commands.json", database)]);
    assert_eq!(scratch.output("run build -- x"), "48 x -1");
}

#[test]
fn an_installed_library_never_reaches_the_hosts_c_headers() {
    let scratch = Scratch::with(&[
        ("host/library.h", "#include <limits.h>\n#include <locale.h>\n#include <stdint.h>"),
        ("host/limits.h", "#error the host's"),
        ("host/stdint.h", "#error the host's"),
        (
            "main.c",
            "#include <library.h>\nint main(void) { return *localeconv()->decimal_point + (uint8_t)INT_MAX % 7 * __STDC_HOSTED__; }",
        ),
    ]);
    assert_eq!(scratch.run("run main.c -idirafter host").code, Some(i32::from(b'.') + 3));
}

#[test]
fn ir_links_with_c() {
    let twice = "define i32 @twice(i32 %x) {\r\n  %y = shl i32 %x, 1\r\n  ret i32 %y\r\n}\r\n";
    let scratch = Scratch::with(&[MAIN, HEADER, ("twice.ll", twice), ("bad.ll", &twice.replace("%x, 1", "%x 1"))]);
    assert_eq!(scratch.output("run main.c twice.ll -Iinclude -DN=0 -- x"), "40 x -1");
    scratch.refuses("run main.c bad.ll -Iinclude -DN=0", &["bad.ll:2:", "expected `,`"]);
}

#[test]
fn the_cache_is_used_and_is_never_stale() {
    let source = "#include <value.h>\n#if __has_include(\"more.h\")\n#define MORE 10\n#else\n#define MORE 0\n#endif
                  int main(void) { return VALUE + MORE; }";
    let scratch = Scratch::with(&[("main.c", source), HEADER, ("first/other.h", "")]);
    let code = || scratch.run("run main.c -Ifirst -Iinclude").code;
    assert_eq!([code(), code()], [Some(20); 2]);
    for (file, text, expected) in
        [(HEADER.0, "#define VALUE 21", 21), ("first/value.h", "#define VALUE 22", 22), ("more.h", "", 32)]
    {
        scratch.write(file, text);
        assert_eq!(code(), Some(expected), "after writing {file}");
    }
    let named = std::env::var_os("OPSMITH_CLANG").into_iter();
    let clang =
        named.chain(["clang", "clang-19", "clang-14"].map(Into::into)).find_map(|it| which::which(it).ok()).unwrap();
    scratch.write("counting", &format!("#!/bin/sh\necho \"$1\" >> \"$0.log\"\nexec '{}' \"$@\"\n", clang.display()));
    std::fs::set_permissions(scratch.path("counting"), PermissionsExt::from_mode(0o755)).unwrap();
    let calls = || {
        let mut command = scratch.command("compile main.c -Iinclude -o main.elf");
        command.env("OPSMITH_CLANG", scratch.path("counting")).env("OPSMITH_CACHE", scratch.path("cache"));
        assert_eq!(Finished::of(&mut command).code, Some(0));
        std::fs::read_to_string(scratch.path("counting.log")).unwrap().lines().filter(|it| *it != "--version").count()
    };
    let first = calls();
    assert!(first > 0 && calls() == first);
}

#[test]
fn a_missing_clang_is_explained() {
    let scratch = Scratch::with(&[]);
    let finished = Finished::of(scratch.command("run crc32").env("PATH", "").env_remove("OPSMITH_CLANG"));
    assert!(finished.code == Some(2) && finished.errors.contains("apt install clang"), "{}", finished.errors);
}

#[test]
fn what_cannot_run_is_named_with_its_line() {
    let scratch = Scratch::with(&[]);
    for (statement, cause) in [
        ("__asm__(\"nop\");", "inline assembly"),
        ("static volatile int __attribute__((vector_size(16))) v; v *= v;", "vector"),
        ("static jmp_buf place; return setjmp(place);", "`setjmp` is not supported"),
        ("void nowhere(void); nowhere();", "`nowhere` is defined neither"),
        ("return unknown;", "undeclared identifier"),
    ] {
        scratch.write("main.c", &format!("#include <setjmp.h>\nint main(void) {{\n{statement}\n}}"));
        scratch.refuses("run main.c", &["main.c:3:", cause]);
    }
    scratch.write("a.c", "int twice(int x) { return x; }");
    scratch.write("b.c", "int twice(int x) { return x; }");
    scratch.refuses("run a.c", &["no `main`", "a.c"]);
    scratch.refuses("run a.c b.c", &["`twice`", "a.c", "b.c"]);
    scratch.refuses("run gone.c", &["gone.c"]);
    scratch.refuses("run sha265", &["`sha256`"]);
}
