//! Times every command beside its peer, in one run, and prints a Markdown table. docs/performance.md has the method.

mod inputs;
mod timing;

use std::path::{Path, PathBuf};

use clap::Parser;
use itertools::Itertools;
use opsmith::codegen::Backend;
use opsmith::explore::Study;
use opsmith::frontend::Workload;
use opsmith::ise::{Budget, Space};
use opsmith::machine::Machine;
use opsmith::sim::Setup;
use timing::Timing;

const CLANG: &str = "--target=riscv32-unknown-elf -march=rv32im -O2 -c -w -nostdlibinc";

#[derive(Parser)]
struct Arguments {
    /// Run only the groups whose names hold this: simulate, enumerate, compile, explore, scale or others
    #[arg(default_value = "")]
    only: String,
    /// Another workload to compile and explore
    #[arg(long)]
    workload: Vec<PathBuf>,
    /// Another DOT graph to enumerate, with its ports, as FILE:IN,OUT
    #[arg(long)]
    graph: Vec<String>,
    /// A peer of `enumerate`, which is run as PROGRAM FILE IN OUT
    #[arg(long)]
    counter: Option<PathBuf>,
    /// The arguments of an `opsmith fit` to time, which needs Yosys and a cell library with its full path
    #[arg(long, allow_hyphen_values = true)]
    fit: Option<String>,
    #[arg(long, hide = true)]
    bench: bool,
}

type Group = fn(&Bench);

struct Bench {
    arguments: Arguments,
    folder: tempfile::TempDir,
}

fn main() {
    let bench = Bench { arguments: Arguments::parse(), folder: tempfile::tempdir().unwrap() };
    println!(
        "| What | Input | Seconds | MB | Beside | Its seconds | Its time over ours |\n|---|---|---|---|---|---|---|"
    );
    let groups: [(&str, Group); 6] = [
        ("simulate", Bench::simulate),
        ("enumerate", Bench::enumerate),
        ("compile", Bench::compile),
        ("explore", Bench::explore),
        ("scale", Bench::scale),
        ("others", Bench::others),
    ];
    groups.iter().filter(|(name, _)| name.contains(&bench.arguments.only)).for_each(|(_, group)| group(&bench));
}

fn row(what: &str, input: &str, ours: Timing, peer: Option<(&str, Timing)>) {
    let beside = peer.map_or(" | | ".to_owned(), |(name, peer)| {
        format!("{name} | {:.3} | {:.2}", peer.seconds, peer.seconds / ours.seconds)
    });
    let memory = if ours.megabytes > 0.0 { format!("{:.0}", ours.megabytes) } else { String::new() };
    println!("| {what} | {input} | {:.3} | {memory} | {beside} |", ours.seconds);
}

/// What `opsmith explore` does by default, through the library.
fn explore(workload: &Workload, machine: &Machine) -> opsmith::Result<()> {
    let (workloads, options) = (vec![(workload.clone(), 1.0)], Default::default());
    let study = Study::of(workloads, Vec::new(), Backend::new(machine)?, &options, Setup::DEFAULT_MAX_CYCLES)?;
    let budget = Budget { max_instructions: Budget::DEFAULT_INSTRUCTIONS, max_area: machine.base_area };
    opsmith::explore::explore(&study, &study.propose(&Space::default(), budget)?, budget, &|_| {}).map(drop)
}

fn quoted(path: impl AsRef<Path>) -> String {
    shlex::try_quote(&std::path::absolute(path).unwrap().to_string_lossy()).unwrap().into_owned()
}

impl Bench {
    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn once(&self, arguments: &str, cache: &str) -> i64 {
        timing::run(env!("CARGO_BIN_EXE_opsmith"), arguments, self.folder.path(), cache)
    }

    fn opsmith(&self, arguments: &str) -> Timing {
        timing::best(|| self.once(arguments, "cache"))
    }

    fn peer(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Timing {
        timing::best(|| timing::run(&program, arguments, self.folder.path(), "cache"))
    }

    /// Each workload's name and its command-line form, with the time that clang takes for its sources.
    fn workloads(&self) -> Vec<(String, String, Timing)> {
        let bundled = ["crc32", "sha256", "aes", "dct"]
            .map(|name| Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads").join(name));
        let headers = quoted(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/frontend/runtime/include"));
        let clang = std::env::var("OPSMITH_CLANG").unwrap_or_else(|_| "clang".to_owned());
        let time = |path: &PathBuf| {
            let workload = Workload::resolve(std::path::absolute(path).unwrap()).unwrap();
            let build = |source: &opsmith::frontend::Source| {
                let (flags, directory) =
                    (shlex::try_join(source.flags.iter().map(String::as_str)).unwrap(), quoted(&source.directory));
                let output = quoted(self.folder.path().join("peer.o"));
                let arguments = format!(
                    "{CLANG} -working-directory {directory} -isystem {headers} {flags} {} -o {output}",
                    quoted(source.file())
                );
                timing::run(&clang, &arguments, self.folder.path(), "cache")
            };
            (
                workload.name.clone(),
                quoted(path),
                timing::best(|| workload.sources.iter().map(build).max().unwrap_or(0)),
            )
        };
        bundled.iter().chain(&self.arguments.workload).map(time).collect()
    }

    fn simulate(&self) {
        self.write(
            "cached.toml",
            "extends = \"rv32im\"\n[instruction_cache]\nbytes = 16384\n[data_cache]\nbytes = 16384\n",
        );
        for (name, times) in [
            ("sha256", 6000),
            ("aes", 5000),
            ("adpcm", 3000),
            ("queens", 1200),
            ("list", 3000),
            ("spring", 1500),
            ("fir", 1),
        ] {
            self.write("repeat.c", &inputs::repeater(times));
            let sources = Workload::resolve(name).unwrap().sources.iter().map(|source| quoted(source.file())).join(" ");
            let input = format!("{name}, {times} times");
            let [_, wide, routed] = ["rv32im", "vliw4", "elbrus-like"].map(|machine| {
                self.once(&format!("compile repeat.c {sources} -Dmain=once -m {machine} -o {machine}.elf"), "cache");
                format!("simulate {machine}.elf -m {machine}")
            });
            let (qemu, plain) = (self.peer("qemu-riscv32", "rv32im.elf"), self.opsmith("simulate rv32im.elf"));
            row("simulate", &input, plain, Some(("qemu-riscv32", qemu)));
            row(
                "simulate, caches and profile",
                &input,
                self.opsmith("simulate rv32im.elf -m cached.toml --profile"),
                Some(("no caches", plain)),
            );
            row("simulate, vliw4", &input, self.opsmith(&wide), Some(("rv32im", plain)));
            row("simulate, elbrus-like", &input, self.opsmith(&routed), Some(("rv32im", plain)));
        }
    }

    fn enumerate(&self) {
        let generated = [60, 900].map(|nodes| {
            self.write(&format!("generated-{nodes}.dot"), &inputs::graph(nodes));
            format!("{}:6,3", self.folder.path().join(format!("generated-{nodes}.dot")).display())
        });
        for (file, ports) in
            generated.iter().chain(&self.arguments.graph).map(|graph| graph.rsplit_once(':').expect("FILE:IN,OUT"))
        {
            let input = format!("{} at {ports}", Path::new(file).file_stem().unwrap_or_default().display());
            let [one, two] =
                [1, 2].map(|jobs| self.opsmith(&format!("enumerate {} --ports {ports} --jobs {jobs}", quoted(file))));
            let peer = self.arguments.counter.as_ref().map(|counter| {
                self.peer(
                    std::path::absolute(counter).unwrap(),
                    &format!("{} {}", quoted(file), ports.replace(',', " ")),
                )
            });
            row("enumerate, one thread", &input, one, peer.map(|peer| ("the counter", peer)));
            row("enumerate, two threads", &input, two, Some(("one thread", one)));
        }
    }

    fn compile(&self) {
        self.write("new.toml", "extends = \"rv32im\"\n[instructions.add3]\ndoes = \"rd = rs1 + rs2 + rs3\"\n");
        let mut caches = (0..).map(|number| format!("cold-{number}"));
        for (name, workload, clang) in self.workloads() {
            let command = format!("compile {workload} -m new.toml -o a.elf");
            self.once(&command, "cache");
            row("compile, cached", &name, self.opsmith(&command), Some(("clang -O2 -c", clang)));
            row(
                "compile, empty cache",
                &name,
                timing::best(|| self.once(&command, &caches.next().unwrap())),
                Some(("clang -O2 -c", clang)),
            );
        }
    }

    fn explore(&self) {
        for (name, workload, clang) in self.workloads() {
            row(
                "explore at 4,2",
                &name,
                self.opsmith(&format!("explore {workload} --ports 4,2 -o out")),
                Some(("clang -O2 -c", clang)),
            );
        }
    }

    fn scale(&self) {
        for (input, sizes) in
            [("2,000 functions", [(200, 8), (2000, 8)]), ("a block of 4,000 statements", [(1, 400), (1, 4000)])]
        {
            let [small, large] = sizes.map(|(functions, statements)| {
                self.write("scaled.c", &inputs::program(functions, statements));
                // A source that has only just been written is not cached.
                std::thread::sleep(std::time::Duration::from_secs(2));
                self.once("compile scaled.c -o a.elf", "cache");
                self.opsmith("compile scaled.c -o a.elf")
            });
            row("compile, cached", input, large, Some((&format!("a tenth of it, {:.0} MB", small.megabytes), small)));
        }
    }

    fn others(&self) {
        ["list", "completions bash"].iter().for_each(|command| row(command, "", self.opsmith(command), None));
        for (fit, samples) in self.arguments.fit.iter().cartesian_product([16, 64]) {
            let command = format!("fit {fit} --samples {samples} -o costs.toml");
            row("fit", &format!("{samples} samples"), self.opsmith(&command), None);
        }
        for (workload, machine) in [("crc32", "rv32im"), ("keccak", "vliw4")] {
            self.write(
                "plan.toml",
                &format!("workloads = [\"{workload}\"]\nmachines = [\"{machine}\"]\nmax_instructions = [2, 4, 6, 8]\n"),
            );
            let commands = [
                format!("check {machine}"),
                format!("run {workload} -m {machine}"),
                format!("alias {workload} -m {machine}"),
                format!("explore {workload} -m {machine} -o {workload}"),
                format!("export {workload}/machine.toml --to verilog -o verilog"),
                format!("report {workload}"),
                format!("compare {machine} {workload} --on {workload}"),
                format!("compile {workload} -m {machine} --emit asm --with-runtime -o a.s"),
                format!("assemble a.s -m {machine} -o a.elf"),
                format!("disassemble a.elf -m {machine}"),
            ];
            let input = format!("{workload} on {machine}");
            commands
                .iter()
                .for_each(|command| row(command.split(' ').next().unwrap(), &input, self.opsmith(command), None));
            let mut folders = 0..;
            row(
                "sweep of 4 points",
                &input,
                timing::best(|| {
                    self.once(&format!("sweep plan.toml -o {workload}-{}", folders.next().unwrap()), "cache")
                }),
                None,
            );
            let (workload, machine) = (Workload::resolve(workload).unwrap(), Machine::load(machine).unwrap());
            let library =
                timing::best(|| opsmith::toolchain::run(&workload, &machine, &Default::default()).map(|_| 0).unwrap());
            row("`toolchain::run`", &input, library, None);
            row("`explore::explore`", &input, timing::best(|| explore(&workload, &machine).map(|()| 0).unwrap()), None);
        }
    }
}
