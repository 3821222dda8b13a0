//! Every case and every random program is run before and after optimisation, and must give the same results.

mod generate;
mod interpreter;
mod text;

use clap::ValueEnum;
use fastrand::Rng;

use self::interpreter::Interpreter;
use super::{Options, Pass, optimise};
use crate::alias;
use crate::ir::{Module, Op, corner};
use crate::machine::Machine;

/// The result of `main`, and what it leaves in `out`.
fn run(module: &Module, args: &[u32], steps: u32) -> Result<(u32, Vec<u8>), String> {
    let mut interpreter = Interpreter::new(module, steps);
    let result = interpreter.call(module.find("main").unwrap(), args)?;
    Ok((result, module.find("out").map(|out| interpreter.objects[out.as_u32() as usize].clone()).unwrap_or_default()))
}

/// Returns on how many of `runs` inputs the original ran to its end.
fn assert_same_results(original: &Module, optimised: &Module, random: &mut Rng, runs: usize, name: &str) -> usize {
    let mut compare = || {
        let args = [corner(random), corner(random), random.u32(..)];
        let expected = run(original, &args, 50_000).ok()?;
        let found = run(optimised, &args, 500_000);
        assert!(found == Ok(expected), "{name} on {args:?}: {:?}\n{original}\n{optimised}", found.map(|found| found.0));
        Some(())
    };
    (0..runs).filter_map(|_| compare()).count()
}

/// A case starts with `# MACHINE PASS...`, which names the passes to run.
#[test]
fn cases_give_their_expected_text_and_keep_their_values() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/opt/tests/cases");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "ir")) {
        let (name, source) = (path.file_stem().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let header: Vec<&str> = source.lines().next().unwrap().split(' ').skip(1).collect();
        let disabled =
            Pass::value_variants().iter().copied().filter(|pass| !header.contains(&pass.to_string().as_str()));
        let options = Options { disabled: disabled.collect(), ..Options::default() };
        let original = text::parse(&source);
        let mut module = original.clone();
        let remarks = optimise(&mut module, &Machine::load(header[0]).unwrap(), alias::Mode::None, &options).unwrap();
        assert!(assert_same_results(&original, &module, &mut Rng::with_seed(1), 200, name) >= 50, "{name} seldom ends");
        let remarks: String = remarks.iter().map(|remark| remark.describe(&module) + "\n").collect();
        insta::with_settings!({ snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, format!("{module}{remarks}"));
        });
    }
}

#[test]
fn random_programs_keep_their_values() {
    let machines = ["rv32im", "vliw4", "rv32imb", "rv32i"].map(|name| Machine::load(name).unwrap());
    let programs = std::env::var("OPSMITH_RANDOM_PROGRAMS").map_or(400, |count| count.parse().unwrap());
    let mut finished = 0;
    for seed in 0..programs {
        let mut random = Rng::with_seed(seed as u64);
        let original = text::parse(&generate::program(&mut random));
        let mut module = original.clone();
        let disabled = Pass::value_variants().iter().copied().filter(|_| random.u8(..12) == 0).collect();
        let options = Options { disabled, ..Options::default() };
        let name = format!("program {seed} with {options:?}");
        optimise(&mut module, &machines[seed % 4], alias::Mode::None, &options)
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        finished += assert_same_results(&original, &module, &mut random, 8, &name);
    }
    assert!(finished > 5 * programs, "only {finished} runs ended");
}

#[test]
fn division_and_multiplication_by_constants_are_exact() {
    let mut random = Rng::with_seed(2);
    let machines = ["rv32im", "rv32i"].map(|name| Machine::load(name).unwrap());
    let constants: Vec<u32> = (1..40).chain((0..120).map(|_| corner(&mut random))).collect();
    for (constant, op) in itertools::iproduct!(constants, [Op::DivS, Op::DivU, Op::RemS, Op::RemU, Op::Mul]) {
        let (constant, narrowing) =
            (if random.u8(..4) == 0 { constant.wrapping_neg() } else { constant }, 8 * random.u32(..3));
        let extend = if matches!(op, Op::DivS | Op::RemS) { Op::ShrS } else { Op::ShrU };
        let body = format!("x = {} a, {narrowing}\ny = {} x, {constant}\nreturn(y)", extend.name(), op.name());
        let mut module = text::parse(&format!("function main\nblock0(a):\n{body}"));
        optimise(&mut module, &machines[usize::from(op == Op::Mul)], alias::Mode::None, &Options::default()).unwrap();
        assert!(constant == 0 || !module.to_string().contains(&format!("= {} ", op.name())), "{module}");
        for _ in 0..60 {
            // Rounding goes wrong first next to the greatest multiples.
            let edge = [u32::MAX, i32::MAX as u32, 1 << 31, random.u32(..)][random.usize(..4)];
            let multiple = edge / constant.max(1) * constant;
            let input = [edge, multiple, multiple.wrapping_sub(1), multiple.wrapping_neg(), corner(&mut random)]
                [random.usize(..5)];
            let expected = op.evaluate(extend.evaluate(input, narrowing, 0), constant, 0);
            assert_eq!(run(&module, &[input], 1000).unwrap().0, expected, "{input} in\n{module}");
        }
    }
}
