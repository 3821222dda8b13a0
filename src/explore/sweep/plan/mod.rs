//! A plan: the values of each axis, and the points that they span.

mod entries;
mod machines;
mod read;

use itertools::{Itertools, iproduct};
use serde_json::json;

use self::machines::Variant;
use super::{Row, cell_text};
use crate::frontend::Workload;
use crate::ir::Gates;
use crate::ise::{Budget, Space};
use crate::text::shell_word as quoted;
use crate::toolchain::Options;

pub struct Plan {
    /// Of its file, without the folder.
    pub(super) name: String,
    pub(super) text: String,
    /// Each once, however many groups it is in.
    pub(super) programs: Vec<Workload>,
    pub(super) groups: Vec<Group>,
    /// The programs that are run with every extension, and are in no group.
    pub(super) holdout: Vec<usize>,
    pub(super) machines: Vec<Variant>,
    pub(super) options: Vec<Options>,
    pub(super) spaces: Vec<Space>,
    /// The most instructions, and the most area if it is not the base machine's.
    pub(super) budgets: Vec<(usize, Option<Gates>)>,
    reuse: Reuse,
    pub(super) max_cycles: u64,
}

/// The programs that one extension is sought for.
pub(super) struct Group {
    pub name: String,
    pub programs: Vec<usize>,
    /// How `explore` would be given them.
    arguments: Vec<String>,
}

/// Whose extensions the plan's other programs are run with.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Reuse {
    None,
    /// Each workload's on the first machine, with the first options and the widest limits.
    #[default]
    Widest,
    All,
}

/// One exploration: a place in each of the plan's lists. Those that share the most work sort next to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub(super) machine: usize,
    pub(super) options: usize,
    pub(super) group: usize,
    pub(super) space: usize,
    pub(super) budget: usize,
}

impl Point {
    /// What decides its baseline and its hot blocks.
    pub(super) fn study(&self) -> (usize, usize, usize) {
        (self.machine, self.options, self.group)
    }
}

impl Plan {
    /// In the order of the tables' rows.
    pub fn points(&self) -> Vec<Point> {
        let Self { groups, machines, options, spaces, budgets, .. } = self;
        iproduct!(0..groups.len(), 0..machines.len(), 0..options.len(), 0..spaces.len(), 0..budgets.len())
            .map(|(group, machine, options, space, budget)| Point { machine, options, group, space, budget })
            .collect()
    }

    pub(super) fn budget(&self, point: &Point) -> Budget {
        let (max_instructions, max_area) = self.budgets[point.budget];
        Budget { max_instructions, max_area: max_area.unwrap_or(self.machines[point.machine].machine().base_area) }
    }

    /// The programs that are run with the point's extension, and took no part in finding it.
    pub(super) fn others(&self, point: &Point) -> Vec<usize> {
        let is_widest = || {
            let width = |space: &Space| std::cmp::Reverse((space.ports.inputs + space.ports.outputs, space.memory));
            let widest = self.spaces.iter().map(width).position_min().zip(self.budgets.iter().position_max());
            (point.machine, point.options) == (0, 0) && widest == Some((point.space, point.budget))
        };
        let is_reused = self.reuse == Reuse::All || self.reuse == Reuse::Widest && is_widest();
        let is_other = |program: &usize| is_reused && !self.groups[point.group].programs.contains(program);
        (0..self.programs.len()).filter(|program| is_other(program) || self.holdout.contains(program)).collect()
    }

    /// The point's value on each axis.
    pub fn settings(&self, point: &Point) -> Row {
        let (variant, options, space) =
            (&self.machines[point.machine], &self.options[point.options], &self.spaces[point.space]);
        let (max_instructions, max_area) = self.budgets[point.budget];
        let named = [("workload", json!(self.groups[point.group].name)), ("machine", json!(variant.base))];
        let parameters = variant.parameters.iter().map(|(key, value)| (format!("machine.{key}"), value.clone()));
        let rest = [
            ("whole_program", json!(options.frontend.whole_program)),
            ("alias", json!(options.alias)),
            ("selector", json!(options.selector)),
            ("disable_pass", json!(options.optimiser.disabled.iter().join(","))),
            ("max_growth", json!(options.optimiser.max_growth)),
            ("ports", json!(space.ports.to_string())),
            ("memory", json!(space.memory)),
            ("forbid", json!(space.forbid.join(","))),
            ("family", json!(space.family)),
            ("merit", json!(space.merit)),
            ("max_instructions", json!(max_instructions)),
            ("max_area", json!(max_area)),
        ];
        let owned = |(axis, value): (&str, _)| (axis.to_owned(), value);
        named.map(owned).into_iter().chain(parameters).chain(rest.map(owned)).collect()
    }

    /// The `explore` command with the same result. It runs in the plan's folder, and `$SWEEP` is the sweep's.
    pub fn command(&self, point: &Point) -> String {
        let variant = &self.machines[point.machine];
        let machine = variant.file().map_or_else(|| quoted(&variant.extends), |file| format!("\"$SWEEP\"/{file}"));
        let (options, space) = (Options::default(), Space::default());
        let defaults = json!({
            "alias": options.alias, "selector": options.selector, "max_growth": options.optimiser.max_growth,
            "family": space.family, "merit": space.merit, "max_cycles": crate::sim::Setup::DEFAULT_MAX_CYCLES,
        });
        let settings = self.settings(point).into_iter().skip(2 + variant.parameters.len());
        let flags = settings.chain([("max_cycles".to_owned(), json!(self.max_cycles))]).filter_map(|(axis, value)| {
            let (flag, text) = (axis.replace('_', "-"), cell_text(&value));
            let is_stated = value != false && !text.is_empty() && value != defaults[&axis];
            is_stated.then(|| if value == true { format!(" --{flag}") } else { format!(" --{flag} {}", quoted(&text)) })
        });
        let workloads = self.groups[point.group].arguments.iter().map(|word| quoted(word)).join(" ");
        format!("opsmith explore {workloads} -m {machine}{}", flags.format(""))
    }
}
