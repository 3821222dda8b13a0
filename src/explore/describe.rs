//! Turns a refined extension into its stored result.

use cranelift_entity::EntityRef;
use itertools::Itertools;
use rayon::prelude::*;

use super::measure::Measurement;
use super::refine::Refined;
use super::result::*;
use super::study::{Program, Study, geometric_mean, ratio};
use crate::codegen::Backend;
use crate::error::{Error, Result};
use crate::ir::{BlockId, Cycles, Formula, Gates, Op, SymbolId};
use crate::ise::{Budget, Proposals, Search, standard_equivalent};
use crate::machine::{Instruction, Machine, Role, formula_text};

/// The most hot blocks of a workload that are described, and the least share of its cycles that one takes.
const HOT_BLOCKS: usize = 8;
const HOT_SHARE: f64 = 0.01;
/// A block that takes this share of the cycles even with the extension is told what limits it.
const EXPLAINED_SHARE: f64 = 0.03;
const MAX_LINES: usize = 8;

pub(super) fn describe(
    study: &Study,
    proposals: &Proposals,
    budget: Budget,
    search: &mut Search,
    refined: &Refined,
) -> Result<Exploration> {
    let (base, outcome) = (study.backend.machine(), &refined.outcome);
    let machine = &*outcome.machine;
    let predicted = search.predict(&outcome.ids);
    let mut workloads = Vec::new();
    for (index, ((program, weight), run)) in study.programs.iter().zip(&outcome.runs).enumerate() {
        let obstacle = |function, block| search.obstacle(&outcome.ids, index, function, block);
        let result = workload(program, base, run, machine, obstacle);
        workloads.push(WorkloadResult { predicted_cycles: predicted[index], weight: *weight, ..result });
    }
    let holdout = holdout(study, machine)?;

    let step = |(count, cycles): (usize, &Vec<Cycles>)| -> Result<Step> {
        Ok(Step {
            instruction: outcome.instructions[count].name.clone(),
            speedup: study.speedup(cycles.iter().copied()),
            area_gates: study.added_area(&*study.backend.extended_machine(&outcome.instructions[..=count])?),
        })
    };
    let mut steps: Vec<Step> = refined.steps.par_iter().enumerate().map(step).collect::<Result<_>>()?;
    let area_gates = study.added_area(machine);
    steps.last_mut().into_iter().for_each(|last| last.area_gates = area_gates);
    Ok(Exploration {
        format: Exploration::FORMAT,
        speedup: outcome.speedup,
        predicted_speedup: study.speedup(predicted),
        area_gates,
        port_area_gates: Gates(machine.extension_area_by_part().ports.0 - base.extension_area_by_part().ports.0),
        workloads,
        instructions: (0..outcome.ids.len()).map(|place| instruction(study, refined, place)).try_collect()?,
        holdout_speedup: (!holdout.is_empty())
            .then(|| geometric_mean(holdout.iter().map(|result| (result.speedup, 1.0)))),
        holdout,
        steps,
        search: summary(study, proposals, budget, search, refined, area_gates),
        synthesis: refined.synthesis.clone(),
        machine: base.name.clone(),
        base_area_gates: base.base_area + base.extension_area(),
        space: proposals.space.clone(),
        budget,
        command: String::new(),
        opsmith_version: env!("CARGO_PKG_VERSION").to_owned(),
        clang_version: crate::frontend::clang_version()?,
        machine_file: machine.to_text(),
    })
}

/// Nothing predicts these programs' cycles, so the prediction is their baseline.
fn holdout(study: &Study, machine: &Machine) -> Result<Vec<WorkloadResult>> {
    if study.holdout.is_empty() {
        return Ok(Vec::new());
    }
    let backend = Backend::new(machine)?;
    let result = |program: &Program| {
        Ok(workload(program, study.backend.machine(), &program.measure(&backend)?, machine, |_, _| None))
    };
    study.holdout.par_iter().map(|program| result(program)).collect::<Vec<_>>().into_iter().collect()
}

fn workload(
    program: &Program,
    base: &Machine,
    run: &Measurement,
    machine: &Machine,
    mut obstacle: impl FnMut(SymbolId, BlockId) -> Option<String>,
) -> WorkloadResult {
    let (module, baseline) = (&program.optimised.module, &*program.baseline);
    let hot = baseline.profile().into_iter().filter(|block| ratio(block.cycles, baseline.cycles) >= HOT_SHARE);
    let hot_blocks = hot.sorted_by_key(|block| std::cmp::Reverse(block.cycles)).take(HOT_BLOCKS).map(|block| {
        let (function, id) = (block.function, block.block);
        let after = run.block_figures(function, id, machine);
        HotBlockResult {
            function: module.symbols[function].name.clone(),
            line: module.describe(baseline.block_line(function, id)),
            executions: block.executions,
            before: baseline.block_figures(function, id, base),
            limit: (ratio(after.cycles, run.cycles) >= EXPLAINED_SHARE).then(|| obstacle(function, id)).flatten(),
            after,
        }
    });
    WorkloadResult {
        name: program.workload.name.clone(),
        baseline_cycles: baseline.cycles,
        predicted_cycles: baseline.cycles,
        cycles: run.cycles,
        speedup: ratio(baseline.cycles, run.cycles),
        weight: 1.0,
        aliasing_violations: program.violations.clone(),
        exit_code: run.behaviour.exit_code,
        before: baseline.figures(base),
        after: run.figures(machine),
        hot_blocks: hot_blocks.collect(),
    }
}

fn instruction(study: &Study, refined: &Refined, place: usize) -> Result<InstructionResult> {
    let outcome = &refined.outcome;
    let name = &outcome.instructions[place].name;
    let id = outcome.machine.find(name).ok_or_else(|| Error::internal(format!("the extension lacks `{name}`")))?;
    let instruction = &outcome.machine.instructions[id];
    let runs = study.programs.iter().zip(&outcome.runs);
    let uses = runs.filter_map(|((program, _), run)| Some((&program.optimised.module, run.uses(name)?))).collect_vec();
    let lines = uses.iter().flat_map(|(module, uses)| {
        uses.lines.iter().map(|(&line, &executions)| (std::cmp::Reverse(executions), module.describe(line)))
    });
    let immediate_bits = instruction.immediates.iter().map(|field| field.bits).collect_vec();
    let total = |cycles: &[Cycles]| cycles.iter().map(|cycles| cycles.0 as i64).sum::<i64>();
    Ok(InstructionResult {
        name: name.clone(),
        does: formula_text(&instruction.does),
        inputs: instruction.inputs,
        outputs: instruction.does.outputs.len(),
        latency: instruction.latency,
        area_gates: instruction.area,
        delay_ns: outcome.machine.cost_alone(&instruction.does, &instruction.immediates, instruction.stages).delay_ns,
        immediate_bits,
        format: format(instruction, &outcome.machine),
        encoding: instruction.bits_text(),
        uses: uses.iter().map(|(_, uses)| uses.places).sum(),
        executions: uses.iter().map(|(_, uses)| uses.executions).sum(),
        cycles_lost_without: total(&refined.without[place]) - total(&outcome.cycles()),
        lines: lines.sorted().map(|(_, line)| line).unique().take(MAX_LINES).collect(),
        standard: standard_equivalent(&instruction.does, &instruction.immediates),
        graph: graph(&instruction.does),
    })
}

fn format(instruction: &Instruction, machine: &Machine) -> String {
    let immediate_bits: u8 = instruction.immediates.iter().map(|field| field.bits).sum();
    let is_plain = machine.is_risc_v()
        && instruction.bytes == 4
        && instruction.ties.is_empty()
        && instruction.does.outputs.len() == 1;
    let word = match (instruction.inputs, immediate_bits) {
        (..=2, 0) if is_plain => "R".to_owned(),
        (3, 0) if is_plain => "R4".to_owned(),
        (1, ..=12) if is_plain => "I".to_owned(),
        _ => format!("{} bits", 8 * instruction.bytes),
    };
    let ties = instruction
        .ties
        .iter()
        .map(|&(output, input)| format!("{} tied to {}", Role::Output(output), Role::Input(input)));
    let copies = (instruction.copies > 1).then(|| format!("{} copies", instruction.copies));
    [word].into_iter().chain(ties).chain(copies).join(", ")
}

fn graph(does: &Formula) -> Vec<GraphNode> {
    let nodes = does.graph.iter().map(|(id, node)| {
        let (kind, label) = match node.op {
            Op::Input(index) => (NodeKind::Input, Role::Input(index).to_string()),
            Op::Immediate(index) => (NodeKind::Immediate, Role::Immediate(index).to_string()),
            Op::Const(value) if value.wrapping_add(255) < 512 => (NodeKind::Constant, (value as i32).to_string()),
            Op::Const(value) => (NodeKind::Constant, format!("{value:#x}")),
            Op::Lookup(table) => (NodeKind::Table, format!("table[{}]", table.entries().len())),
            op if op.is_pure() => (NodeKind::Operation, op.name().to_owned()),
            op => (NodeKind::Memory, op.name().to_owned()),
        };
        let output =
            does.outputs.iter().position(|&output| output == id).map(|index| Role::Output(index as u8).to_string());
        GraphNode { kind, label, operands: node.args.iter().map(|arg| arg.index()).collect(), output }
    });
    nodes.collect()
}

fn summary(
    study: &Study,
    proposals: &Proposals,
    budget: Budget,
    search: &Search,
    refined: &Refined,
    area: Gates,
) -> SearchSummary {
    let effort = search.effort();
    let said =
        |cases: Vec<(bool, String)>| cases.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text).collect();
    let blocks = study.hot.block_count();
    SearchSummary {
        hot_blocks: blocks,
        subgraphs: proposals.subgraphs,
        classes: proposals.class_count(),
        candidates: effort.candidates,
        covers: effort.covers,
        gap: effort.gap,
        budgets_hit: said(vec![
            (study.hot.cut, "nodes: the coolest of the hot blocks were not searched".to_owned()),
            (
                study.hot.sampled > 0,
                format!("samples: only stretches were searched of {} large blocks", study.hot.sampled),
            ),
            (
                proposals.cut_blocks > 0,
                format!("subgraphs: the largest were not visited in {} of {blocks} hot blocks", proposals.cut_blocks),
            ),
            (proposals.cut_classes, "classes: only the most promising were kept".to_owned()),
            (effort.work_cut, "covers: the local search stopped early".to_owned()),
            (effort.ilp_cut, "branch and bound: the ILP stopped before it proved its solution".to_owned()),
        ]),
        limits_reached: said(vec![
            (
                refined.outcome.ids.len() == budget.max_instructions,
                format!("--max-instructions {}", budget.max_instructions),
            ),
            (area.0 as f64 >= 0.9 * budget.max_area.0 as f64, format!("--max-area {}", budget.max_area)),
        ]),
        dropped: refined.dropped.iter().map(|instruction| formula_text(&instruction.does)).collect(),
        attribution_measured: refined.measures.steps,
        losses_measured: refined.measures.losses,
    }
}
