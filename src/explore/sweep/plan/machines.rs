//! A plan's machines. Each combination of parameters becomes a short description that extends its base, so any key
//! of the machine language can be swept.

use std::path::Path;

use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use serde_json::json;
use toml::{Table, Value};

use super::entries::Entry;
use crate::codegen::Backend;
use crate::error::{Error, Result};
use crate::explore::sweep::cell_text;
use crate::explore::sweep::store::Key;
use crate::machine::Machine;

const MAX_VARIANTS: usize = 4096;

pub struct Variant {
    /// The name of its entry among the plan's machines.
    pub base: String,
    /// The bundled machine or the file that the entry starts from.
    pub extends: String,
    /// The value of each of the plan's parameters.
    pub parameters: Vec<(String, serde_json::Value)>,
    pub backend: Backend,
    /// Whether the plan changes anything.
    is_derived: bool,
}

impl Variant {
    pub fn machine(&self) -> &Machine {
        self.backend.machine()
    }

    /// Where its description goes within the sweep's folder, if it has none elsewhere.
    pub fn file(&self) -> Option<String> {
        let machine = self.machine();
        self.is_derived.then(|| {
            let key = Key::of(&machine.to_text()).to_string();
            format!("machines/{}-{}.toml", crate::text::file_word(&machine.name), &key[..8])
        })
    }
}

/// An entry of `machines`.
struct Base<'a> {
    name: String,
    extends: String,
    machine: Machine,
    changes: Vec<Change<'a>>,
    entry: Option<Entry<'a>>,
}

/// A key of the machine language, and the entry that gives its value.
type Change<'a> = (Vec<String>, Entry<'a>);

pub fn variants(root: &Entry) -> Result<Vec<Variant>> {
    let entries =
        root.field("machines").map_or(Ok(vec![None]), |list| Ok(list.choices()?.into_iter().map(Some).collect()));
    let mut bases: Vec<Base> = Vec::new();
    for entry in entries? {
        let base = base(entry)?;
        match bases.iter().find(|earlier| earlier.name == base.name) {
            None => bases.push(base),
            Some(earlier) if earlier.machine == base.machine && earlier.changes.len() + base.changes.len() == 0 => {}
            Some(_) => {
                let error = Error::input(format!("two machines are called `{}`", base.name));
                return Err(
                    base.blame(error.remedy("give one a `name`, as in { name = \"narrow\", extends = \"vliw4\" }"))
                );
            }
        }
    }
    let parameters = root.field("parameters");
    if let Some(wrong) = parameters.as_ref().filter(|parameters| !parameters.is_table()) {
        return Err(
            wrong.blame(Error::input("expected a table").remedy("write [parameters], and below it slots = [2, 4]"))
        );
    }
    let distinct = |axis: &Entry<'_>| -> Result<Vec<usize>> {
        let values: Vec<Value> = axis.choices()?.iter().map(Entry::toml).try_collect()?;
        Ok((0..values.len()).unique_by(|&index| values[index].to_string()).collect())
    };
    let axes = parameters.iter().flat_map(Entry::leaves).map(|axis| {
        let items = axis.items();
        Ok(distinct(&axis)?.into_iter().map(|index| items[index].clone()).collect())
    });
    let axes: Vec<Vec<Entry>> = axes.collect::<Result<_>>()?;
    if axes.iter().map(Vec::len).product::<usize>() * bases.len() > MAX_VARIANTS {
        return Err(Error::unsupported(format!("the plan has more than {MAX_VARIANTS} machines"))
            .remedy("split it into several"));
    }
    let combinations = iproduct!(&bases, axes.into_iter().multi_cartesian_product()).collect_vec();
    // Collected whole, so that the error reported is the first one at any thread count.
    let variants: Vec<Result<Variant>> = combinations.par_iter().map(|(base, values)| base.with(values)).collect();
    variants.into_iter().collect()
}

fn base(entry: Option<Entry>) -> Result<Base> {
    let Some(given) = &entry else {
        let (name, machine) = (Machine::DEFAULT.to_owned(), Machine::load(Machine::DEFAULT)?);
        return Ok(Base { extends: name.clone(), name, machine, changes: Vec::new(), entry });
    };
    let missing =
        || given.blame(Error::input("a table needs `extends`").remedy("as in { extends = \"vliw4\", slots = 3 }"));
    let named = if given.is_table() { given.field("extends").ok_or_else(missing)? } else { given.clone() };
    let extends: String = named.get()?;
    let machine = Machine::load(&extends).map_err(|error| named.blame(error))?;
    let stated = given.fields().into_iter().filter(|field| !["extends", "name"].contains(&field.key()));
    let stated = stated.flat_map(|field| field.leaves()).collect_vec();
    let name = match given.field("name") {
        Some(name) => name.get()?,
        None => label(&machine.name, &stated.iter().map(setting).collect::<Result<Vec<_>>>()?),
    };
    Ok(Base { name, extends, machine, changes: stated.iter().map(change).collect(), entry })
}

/// A key may be written `units.alu.count` or, in quotes, as one word.
fn change<'a>(entry: &Entry<'a>) -> Change<'a> {
    let mut path = entry.path[1..].to_vec();
    let rest = path.split_off(1);
    (path[0].split('.').map(str::to_owned).chain(rest).collect(), entry.clone())
}

fn setting(entry: &Entry) -> Result<(String, serde_json::Value)> {
    let value = match entry.toml()? {
        compound @ (Value::Table(_) | Value::Array(_) | Value::Datetime(_)) => json!(compound.to_string()),
        plain => json!(plain),
    };
    Ok((change(entry).0.join("."), value))
}

fn label(base: &str, settings: &[(String, serde_json::Value)]) -> String {
    let settings = settings.iter().map(|(key, value)| format!("{key}={}", cell_text(value)));
    [base.to_owned()].into_iter().chain(settings).join(" ")
}

impl<'a> Base<'a> {
    fn blame(&self, error: Error) -> Error {
        match &self.entry {
            Some(entry) => entry.blame(error),
            None => error,
        }
    }

    fn with(&self, values: &[Entry<'a>]) -> Result<Variant> {
        let parameters: Vec<_> = values.iter().map(setting).try_collect()?;
        let name = label(&self.name, &parameters);
        let swept = values.iter().flat_map(Entry::leaves).map(|leaf| change(&leaf));
        let changes = self.changes.iter().cloned().chain(swept).collect_vec();
        let is_derived = name != self.machine.name || !changes.is_empty();
        let machine = if is_derived { self.derived(&name, &changes)? } else { self.machine.clone() };
        let backend = Backend::new(&machine).map_err(|error| self.blame(error.context(&name)))?;
        Ok(Variant { base: self.name.clone(), extends: self.extends.clone(), parameters, backend, is_derived })
    }

    fn derived(&self, name: &str, changes: &[Change]) -> Result<Machine> {
        let mut file =
            Table::from_iter([("extends".into(), self.extends.clone().into()), ("name".into(), name.into())]);
        for (path, entry) in changes {
            if ["extends", "name"].contains(&&*path[0]) {
                return Err(
                    entry.blame(Error::input("this cannot be swept").remedy("list the machines under `machines`"))
                );
            }
            set(&mut file, path, entry.toml()?);
        }
        let load = |file: &Table| {
            let machine = Machine::from_text(&file.to_string(), Path::new("plan"));
            machine.map_err(|error| culprit(error.unplaced(), name, changes).unwrap_or_else(|error| self.blame(error)))
        };
        let machine = load(&file)?;
        self.check_units(&machine, changes)?;
        // A base that states its area would otherwise get more slots and registers for nothing.
        let [stated, derived] = [machine.base_area.0 - machine.cache_area().0, machine.derived_core_area().0];
        let base_derived = self.machine.derived_core_area().0;
        if file.contains_key("area") || derived == stated || derived == base_derived {
            return Ok(machine);
        }
        let area = (stated + derived).saturating_sub(base_derived).max(stated * derived / base_derived.max(derived));
        file.insert("area".into(), Value::Integer(area as i64));
        load(&file)
    }

    /// A misspelt unit would be a new one that nothing runs on.
    fn check_units(&self, machine: &Machine, changes: &[Change]) -> Result<()> {
        let known = || self.machine.units.values().map(|unit| unit.name.as_str());
        let is_used = |name: &str| machine.instructions.values().any(|one| machine.units[one.unit].name == name);
        let is_stray = |name: &String| {
            !is_used(name) && !known().contains(name.as_str()) && machine.custom_unit.as_ref() != Some(name)
        };
        match changes.iter().find(|(path, _)| path[0] == "units" && path.get(1).is_some_and(is_stray)) {
            Some((path, entry)) => {
                Err(entry.blame(Error::input(format!("`{}` has no such unit", self.name)).suggest(&path[1], known())))
            }
            None => Ok(()),
        }
    }
}

/// Puts a machine's error at the change whose key is most like the one that it names.
fn culprit(error: Error, name: &str, changes: &[Change]) -> Result<Error> {
    let message = error.to_string();
    let key = message.split(':').next().unwrap_or_default();
    let likeness = |(path, _): &&Change| path.iter().zip(key.split('.')).take_while(|(a, b)| a == b).count();
    let error = error.context(format!("machine `{name}`"));
    match changes.iter().max_by_key(likeness) {
        Some((_, entry)) => Ok(error.at_line(entry.line())),
        None => Err(error),
    }
}

fn set(table: &mut Table, path: &[String], value: Value) {
    let value = match &path[1..] {
        [] => value,
        rest => {
            let mut inner = table.get(&path[0]).and_then(Value::as_table).cloned().unwrap_or_default();
            set(&mut inner, rest, value);
            inner.into()
        }
    };
    table.insert(path[0].clone(), value);
}
