//! The page of one exploration.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::chart::{Axis, Chart, Marks, Series, Style};
use super::{graph, page};
use crate::error::Result;
use crate::explore::{Exploration, WorkloadResult};

/// Writes the page to `path`.
pub fn write_exploration(result: &Exploration, path: &Path) -> Result<()> {
    let pictures = result.instructions.iter().map(
        |instruction| json!({ "graph": graph::drawing(&instruction.graph), "fields": fields(&instruction.encoding) }),
    );
    let context = json!({
        "result": result,
        "pictures": pictures.collect_vec(),
        "speedups": speedups(result).svg()?,
        "steps": steps(result).svg()?,
        "causes": causes(result).svg()?,
    });
    crate::text::write(path, page::render("exploration.html", &context)?)
}

fn programs(result: &Exploration) -> impl Iterator<Item = &WorkloadResult> {
    result.workloads.iter().chain(&result.holdout)
}

fn speedups(result: &Exploration) -> Chart {
    let bar = |(index, program): (usize, &WorkloadResult)| {
        let lengths = if index < result.workloads.len() { vec![program.speedup] } else { vec![0.0, program.speedup] };
        (lengths, format!("{:.2}×", program.speedup))
    };
    let parts = if result.holdout.is_empty() { Vec::new() } else { vec!["searched".to_owned(), "held out".to_owned()] };
    Chart {
        title: "Measured speedup of each program".to_owned(),
        x: Axis::linear("speedup", programs(result).map(|program| program.speedup).chain([0.0])),
        y: Axis::of_names("", programs(result).map(|program| &program.name)).reversed(),
        marks: Marks::Bars { parts, bars: programs(result).enumerate().map(bar).collect() },
    }
}

fn steps(result: &Exploration) -> Chart {
    let speedups = [1.0].into_iter().chain(result.steps.iter().map(|step| step.speedup));
    let points = (0..).map(f64::from).zip(speedups.clone()).collect();
    Chart {
        title: "Speedup as instructions are added".to_owned(),
        x: Axis::of_names("instructions", (0..=result.steps.len()).map(|count| count.to_string())),
        y: Axis::linear("speedup", speedups.chain([1.03 * result.speedup])),
        marks: Marks::Series(vec![Series { name: String::new(), style: Style::LabelledLine, points }]),
    }
}

fn causes(result: &Exploration) -> Chart {
    let runs = programs(result)
        .flat_map(|program| [(program, &program.before, "base"), (program, &program.after, "extended")]);
    let runs = runs.collect_vec();
    let spent = runs.iter().flat_map(|(_, run, _)| &run.breakdown).filter(|(_, cycles)| cycles.0 > 0);
    let causes = spent.map(|(cause, _)| cause).unique().collect_vec();
    let bars = runs.iter().map(|(program, run, _)| {
        let cycles = causes.iter().map(|&cause| run.breakdown.get(cause).map_or(0.0, |cycles| cycles.0 as f64));
        let shares = cycles.map(|cycles| 100.0 * cycles / program.baseline_cycles.0.max(1) as f64).collect_vec();
        let note = format!("{:.0}%", shares.iter().sum::<f64>());
        (shares, note)
    });
    let bars = bars.collect_vec();
    Chart {
        title: "Where the cycles go".to_owned(),
        x: Axis::linear("percent of the base machine's cycles", bars.iter().map(|bar| bar.0.iter().sum()).chain([0.0])),
        y: Axis::of_names("", runs.iter().map(|(program, _, which)| format!("{}, {which}", program.name))).reversed(),
        marks: Marks::Bars { parts: causes.iter().map(|cause| cause.replace('_', " ")).collect(), bars },
    }
}

/// The fields of a machine file's `bits`, from the highest, each with the bits that it takes.
fn fields(encoding: &str) -> Vec<Json> {
    let field = |word: &str| -> (String, u32) {
        let range = word.split_once('[').map(|(_, range)| range.trim_end_matches(']'));
        match (range, word.split_once(':')) {
            (Some(range), _) => {
                let ends = range.split(':').filter_map(|end| end.parse::<u32>().ok()).minmax().into_option();
                (word.to_owned(), ends.map_or(1, |(low, high)| high - low + 1))
            }
            (None, Some((name, bits))) => (name.to_owned(), bits.parse::<u8>().map_or(1, u32::from)),
            _ if word.starts_with(['0', '1']) => (word.to_owned(), word.len() as u32),
            _ => (word.to_owned(), 1),
        }
    };
    let mut low = 0;
    let placed = encoding.split_whitespace().rev().map(field).map(|(name, bits)| {
        low += bits;
        json!({ "is_fixed": name.starts_with(['0', '1']), "name": name, "low": low - bits, "bits": bits })
    });
    placed.collect_vec().into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_know_their_bits() {
        let place = |field: &Json| format!("{}@{}+{}", field["name"].as_str().unwrap(), field["low"], field["bits"]);
        let found = fields("0:8 imm[11:5] imm[0] rd:5 0101 stop").iter().map(place).join(" ");
        assert_eq!(found, "0@18+8 imm[11:5]@11+7 imm[0]@10+1 rd@5+5 0101@1+4 stop@0+1");
    }
}
