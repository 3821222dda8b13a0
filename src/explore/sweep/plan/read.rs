//! Reads a plan, and refuses one that could not run.

use std::path::{Path, PathBuf};

use itertools::{Itertools, iproduct};
use serde_json::json;

use super::entries::{Entry, parse};
use super::{Group, Plan, Reuse, machines};
use crate::error::{Error, Result};
use crate::frontend::{self, Workload};
use crate::ir::Gates;
use crate::ise::{Budget, Ports, Space};
use crate::opt;
use crate::sim::Setup;
use crate::toolchain::Options;

const FORMAT: u64 = 1;
const MAX_BYTES: usize = 1 << 20;
const MAX_POINTS: usize = 100_000;

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "format", "workloads", "holdout", "machines", "parameters", "whole_program", "alias", "selectors", "disable_pass",
    "max_growth", "ports", "memory", "forbid", "family", "merit", "max_instructions", "max_area", "reuse", "max_cycles",
];

impl Plan {
    /// Reads `text`, which errors call `path`. The files that it names are sought from the current folder.
    pub fn from_text(text: &str, path: &Path) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        read(text, name).map_err(|error| error.in_file(path))
    }
}

fn read(text: &str, name: String) -> Result<Plan> {
    if text.len() > MAX_BYTES {
        return Err(Error::unsupported(format!("a plan has at most {} MiB", MAX_BYTES >> 20)));
    }
    let document = parse(text)?;
    let root = Entry::root(&document, text);
    if let Some(format) = root.field("format").filter(|format| format.number(FORMAT..=FORMAT).is_err()) {
        return Err(format.blame(Error::unsupported(format!("this opsmith reads plans of format {FORMAT} only"))));
    }
    root.allow(KEYS)?;
    check_size(&root)?;
    let machines = machines::variants(&root)?;
    let check = |space: Space| machines.iter().try_for_each(|variant| space.check(variant.machine())).map(|()| space);
    let max_instructions = |entry: &Entry| Ok(entry.number(0..=1024)? as usize);
    let max_area = |entry: &Entry| Ok(Some(Gates(entry.number(0..=u32::MAX.into())?)));
    let budgets = iproduct!(
        root.axis("max_instructions", Budget::DEFAULT_INSTRUCTIONS, &max_instructions)?,
        root.axis("max_area", None, &max_area)?
    );
    let max_cycles = root.field("max_cycles").map(|entry| entry.number(1..=i64::MAX as u64));
    let mut plan = Plan {
        name,
        text: text.to_owned(),
        programs: Vec::new(),
        groups: Vec::new(),
        holdout: Vec::new(),
        options: options(&root)?,
        spaces: spaces(&root, &check)?,
        budgets: budgets.collect(),
        reuse: root.field("reuse").map_or(Ok(Reuse::default()), |entry| entry.named())?,
        max_cycles: max_cycles.unwrap_or(Ok(Setup::DEFAULT_MAX_CYCLES))?,
        machines,
    };
    add_workloads(&mut plan, &root)?;
    Ok(plan)
}

/// Counts before anything is multiplied out.
fn check_size(root: &Entry) -> Result<()> {
    let is_axis = |entry: &&Entry| entry.path[0] != "holdout" && !is_one_pair(entry);
    let axes = root.leaves();
    match axes.iter().filter(is_axis).fold(1, |points: usize, axis| points.saturating_mul(axis.items().len())) {
        0..=MAX_POINTS => Ok(()),
        _ => {
            Err(Error::unsupported(format!("the plan has more than {MAX_POINTS} points"))
                .remedy("split it into several"))
        }
    }
}

/// Whether it is as `ports = [3, 1]`, which is one value and not two.
fn is_one_pair(entry: &Entry) -> bool {
    entry.path == ["ports"] && entry.get::<[i64; 2]>().is_ok()
}

fn options(root: &Entry) -> Result<Vec<Options>> {
    let default = Options::default();
    let passes = |entry: &Entry| entry.items().iter().map(Entry::named).collect();
    let combinations = iproduct!(
        root.axis("whole_program", false, &Entry::get)?,
        root.axis("alias", default.alias, &Entry::named)?,
        root.axis("selectors", default.selector, &Entry::named)?,
        root.axis("disable_pass", Vec::new(), &passes)?,
        root.axis("max_growth", default.optimiser.max_growth, &|entry| Ok(entry.number(0..=10_000)? as u32))?
    );
    let options = combinations.map(|(whole_program, alias, selector, disabled, max_growth)| Options {
        frontend: frontend::Options { whole_program, ..default.frontend },
        alias,
        optimiser: opt::Options { disabled, max_growth },
        selector,
    });
    Ok(options.collect())
}

fn spaces(root: &Entry, check: &dyn Fn(Space) -> Result<Space>) -> Result<Vec<Space>> {
    let default = check(Space::default()).map_err(|error| match root.field("machines") {
        Some(machines) => machines.blame(error),
        None => error,
    })?;
    let ports = |entry: &Entry| -> Result<Ports> {
        let ports = match entry.get::<String>() {
            Ok(text) => text.parse().map_err(|cause| entry.blame(Error::input(cause))),
            Err(_) => entry.get(),
        };
        let ports = ports.map_err(|error| error.remedy("give pairs of inputs and outputs, as in [[2, 1], [4, 2]]"))?;
        Ok(check(Space { ports, ..default.clone() }).map_err(|error| entry.blame(error))?.ports)
    };
    let forbid = |entry: &Entry| {
        let forbid = entry.items().iter().map(Entry::get).try_collect()?;
        Ok(check(Space { forbid, ..default.clone() }).map_err(|error| entry.blame(error))?.forbid)
    };
    let combinations = iproduct!(
        match root.field("ports").filter(is_one_pair) {
            Some(pair) => vec![ports(&pair)?],
            None => root.axis("ports", default.ports, &ports)?,
        },
        root.axis("memory", default.memory, &Entry::get)?,
        root.axis("forbid", Vec::new(), &forbid)?,
        root.axis("family", default.family, &Entry::named)?,
        root.axis("merit", default.merit, &Entry::named)?
    );
    let space =
        |(ports, memory, forbid, family, merit)| Space { ports, memory, forbid, family, merit, ..default.clone() };
    Ok(combinations.map(space).collect())
}

fn add_workloads(plan: &mut Plan, root: &Entry) -> Result<()> {
    let missing = || Error::input("the plan has no `workloads`").remedy("list some, as in workloads = [\"crc32\"]");
    for entry in root.field("workloads").ok_or_else(missing)?.choices()? {
        let group = group(&entry, &mut plan.programs)?;
        match plan.groups.iter().find(|earlier| earlier.name == group.name) {
            Some(earlier) if earlier.programs != group.programs => return Err(name_clash(&entry, &group.name)),
            Some(_) => {}
            None => plan.groups.push(group),
        }
    }
    let searched = plan.programs.len();
    for entry in root.field("holdout").iter().flat_map(Entry::items) {
        if let Some(&both) = group(&entry, &mut plan.programs)?.programs.iter().find(|&&program| program < searched) {
            let error = Error::input(format!("`{}` is both searched and held out", plan.programs[both].name));
            return Err(entry.blame(error.remedy("name it once")));
        }
    }
    plan.holdout = (searched..plan.programs.len()).collect();
    Ok(())
}

/// An entry is what `explore` takes: one name or a list, alone or as the `sources` of a table.
fn group(entry: &Entry, programs: &mut Vec<Workload>) -> Result<Group> {
    entry.allow(&["name", "sources", "flags"])?;
    let missing = || entry.blame(Error::input("a table needs `sources`").remedy("as in { sources = [\"a.c\"] }"));
    let sources = if entry.is_table() { entry.field("sources").ok_or_else(missing)? } else { entry.clone() };
    let sources: Vec<String> = sources.choices()?.iter().map(Entry::get).try_collect()?;
    let flags: Vec<String> = entry.field("flags").iter().flat_map(Entry::items).map(|flag| flag.get()).try_collect()?;
    let name: Option<String> = entry.field("name").map(|name| name.get()).transpose()?;
    let paths = sources.iter().map(PathBuf::from).collect_vec();
    let mut workloads = Workload::resolve_all(&paths, &flags).map_err(|error| entry.blame(error))?;
    if let (Some(name), [only]) = (&name, &mut workloads[..]) {
        only.name.clone_from(name);
    }
    let name = name.unwrap_or_else(|| workloads.iter().map(|workload| &workload.name).join("+"));
    let mut place = |workload: Workload| match programs.iter().position(|known| known.name == workload.name) {
        Some(place) if programs[place] == workload => Ok(place),
        Some(_) => Err(name_clash(entry, &workload.name)),
        None => {
            programs.push(workload);
            Ok(programs.len() - 1)
        }
    };
    let programs = workloads.into_iter().map(&mut place).try_collect()?;
    let as_path = |source: String| if source.starts_with('-') { format!("./{source}") } else { source };
    Ok(Group { name, programs, arguments: sources.into_iter().map(as_path).chain(flags).collect() })
}

fn name_clash(entry: &Entry, name: &str) -> Error {
    let remedy =
        format!("give one a name of its own, as in {{ name = {}, sources = [...] }}", json!(format!("{name}-2")));
    entry.blame(Error::input(format!("two different workloads are called `{name}`")).remedy(remedy))
}
