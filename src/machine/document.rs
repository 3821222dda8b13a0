//! The TOML of a machine and of those that it extends, merged key by key. Each key remembers where it was written.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use crate::error::{Error, Result};
use crate::text;

/// The version of the description language.
pub(super) const FORMAT: i64 = 1;
const MAX_FILES: usize = 64;
const MAX_FILE_BYTES: usize = 16 << 20;

pub(super) const BUNDLED: &[(&str, &str)] = &[
    ("rv32i", include_str!("../../adl/rv32i.toml")),
    ("rv32im", include_str!("../../adl/rv32im.toml")),
    ("rv32imb", include_str!("../../adl/rv32imb.toml")),
    ("picorv32", include_str!("../../adl/picorv32.toml")),
    ("vliw2", include_str!("../../adl/vliw2.toml")),
    ("vliw4", include_str!("../../adl/vliw4.toml")),
    ("vliw8", include_str!("../../adl/vliw8.toml")),
    ("elbrus-like", include_str!("../../adl/elbrus-like.toml")),
];

struct File {
    path: PathBuf,
    text: String,
    bundled: bool,
}

impl File {
    /// The bundled machine `name`, or else the file of that name in `folder`.
    fn find(name: &str, folder: &Path) -> Result<Self> {
        if let Some(&(name, text)) = BUNDLED.iter().find(|(bundled, _)| bundled.eq_ignore_ascii_case(name)) {
            return Ok(Self { path: name.into(), text: text.to_owned(), bundled: true });
        }
        let path = folder.join(name);
        if path.is_dir() {
            return Err(Error::input(format!("`{}` is a folder", path.display())).remedy("name the machine file in it"));
        }
        if !path.exists() {
            let error = Error::input(format!("there is no machine or file `{}`", path.display()));
            return Err(error.suggest(name, BUNDLED.iter().map(|&(name, _)| name)));
        }
        Ok(Self { text: text::read(&path)?, path, bundled: false })
    }

    fn is(&self, other: &Self) -> bool {
        let real = |file: &Self| file.path.canonicalize().ok().filter(|_| !file.bundled);
        real(self).is_some_and(|path| Some(path) == real(other))
    }
}

#[derive(Default)]
pub(super) struct Document {
    /// The file that was asked for, then each one's base.
    files: Vec<File>,
    /// For the path of each key: the file and the offset at which it was last set.
    places: FxHashMap<String, (usize, usize)>,
    merged: Table,
    /// The files that are not bundled, merged, with an `extends` of the first one that is.
    pub unbundled: Table,
}

impl Document {
    pub fn load(name_or_path: &str) -> Result<Self> {
        Self::read(File::find(name_or_path, Path::new(""))?)
    }

    pub fn from_text(text: &str, path: &Path) -> Result<Self> {
        Self::read(File { path: path.to_owned(), text: text.to_owned(), bundled: false })
    }

    fn read(file: File) -> Result<Self> {
        let mut document = Self::default();
        document.add(file)?;
        Ok(document)
    }

    /// The name that the machine has unless it states one.
    pub fn stem(&self) -> String {
        self.files[0].path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Merges in the bases of `file`, and then `file`.
    fn add(&mut self, file: File) -> Result<()> {
        let (index, bundled) = (self.files.len(), file.bundled);
        let (mut table, places) = parse(&file)?;
        self.files.push(file);
        let at = |document: &Self, key: &str, error: Error| {
            document.locate(
                error,
                places
                    .iter()
                    .find(|(path, _)| path[1..] == *key)
                    .map(|&(_, offset)| (index, offset))
                    .or(Some((index, 0))),
            )
        };
        if table.remove("format").is_some_and(|format| format != Value::Integer(FORMAT)) {
            let error = Error::unsupported(format!("this opsmith reads machine files of format {FORMAT} only"));
            return Err(at(self, "format", error.remedy("use the version that wrote the file")));
        }
        match table.remove("extends") {
            Some(Value::String(name)) => {
                let base = self.base(&name).map_err(|error| at(self, "extends", error))?;
                self.add(base)?;
            }
            Some(_) => return Err(at(self, "extends", Error::input("`extends` must be a name or a path in quotes"))),
            None => mark_as_base(&mut table),
        }
        keep_clock_overhead(&self.merged, &mut table);
        self.merged.remove("name");
        self.unbundled.remove("name");
        if bundled {
            self.unbundled.insert("extends".to_owned(), self.files[index].path.display().to_string().into());
        } else {
            merge(&mut self.unbundled, table.clone());
        }
        merge(&mut self.merged, table);
        self.places.extend(places.into_iter().map(|(path, offset)| (path, (index, offset))));
        Ok(())
    }

    /// The file that the last one extends.
    fn base(&self, name: &str) -> Result<File> {
        let folder = self.files.last().and_then(|file| file.path.parent()).unwrap_or(Path::new(""));
        let base = File::find(name, folder)?;
        if let Some(first) = self.files.iter().position(|file| file.is(&base)) {
            let cycle = self.files[first..].iter().chain([&base]).map(|file| file.path.display()).join(" extends ");
            return Err(Error::input(format!("the machine extends itself: {cycle}")).remedy("extend a bundled machine"));
        }
        if self.files.len() == MAX_FILES {
            return Err(Error::unsupported(format!("more than {MAX_FILES} files extend each other")));
        }
        Ok(base)
    }

    fn locate(&self, error: Error, place: Option<(usize, usize)>) -> Error {
        let Some((file, offset)) = place else { return error.in_file(&self.files[0].path) };
        error.in_file(&self.files[file].path).at_line(text::line_at(&self.files[file].text, offset))
    }

    pub fn root(&self) -> Section<'_> {
        Section { document: self, path: String::new(), table: Some(&self.merged) }
    }
}

/// The file's keys, and the offset of each by its path.
fn parse(file: &File) -> Result<(Table, Vec<(String, usize)>)> {
    fn walk(value: &DeValue, path: &str, places: &mut Vec<(String, usize)>) {
        let mut visit = |key: &str, offset: usize, value: &DeValue| {
            let path = format!("{path}/{key}");
            walk(value, &path, places);
            places.push((path, offset));
        };
        match value {
            DeValue::Table(table) => {
                table.iter().for_each(|(key, value)| visit(key.get_ref(), key.span().start, value.get_ref()))
            }
            DeValue::Array(items) => {
                for (index, item) in items.iter().enumerate().filter(|(_, item)| item.get_ref().is_table()) {
                    visit(&index.to_string(), item.span().start, item.get_ref());
                }
            }
            _ => {}
        }
    }
    if file.text.len() > MAX_FILE_BYTES {
        return Err(
            Error::unsupported(format!("a machine file has at most {} MiB", MAX_FILE_BYTES >> 20)).in_file(&file.path)
        );
    }
    let invalid = |cause| text::toml_error(&file.text, &cause).context("not valid TOML").in_file(&file.path);
    let spanned = DeTable::parse(&file.text).map_err(invalid)?;
    let mut places = Vec::new();
    walk(&DeValue::Table(spanned.get_ref().clone()), "", &mut places);
    Ok((Table::deserialize(toml::de::Deserializer::from(spanned)).map_err(invalid)?, places))
}

/// The instructions of a file that extends nothing are not custom, unless they say so.
fn mark_as_base(file: &mut Table) {
    let instructions = file.get_mut("instructions").and_then(Value::as_table_mut).into_iter().flatten();
    for instruction in instructions.filter_map(|(_, value)| value.as_table_mut()) {
        instruction.entry("custom").or_insert(false.into());
    }
}

/// A file that changes only the period leaves as much of it to registers and bypasses as its base does.
fn keep_clock_overhead(base: &Table, file: &mut Table) {
    let time = |table: &Table, key: &str| table.get(key)?.clone().try_into::<f64>().ok();
    if let (Some(period), Some(logic), Some(new)) =
        (time(base, "clock_ns"), time(base, "logic_ns"), time(file, "clock_ns"))
    {
        file.entry("logic_ns").or_insert((((new - period + logic) * 1e6).round() / 1e6).into());
    }
}

/// Tables merge; any other value replaces the one before it.
pub(super) fn merge(base: &mut Table, changes: Table) {
    for (key, value) in changes {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(changes)) => merge(inner, changes),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// A table of a [`Document`], which may be absent.
#[derive(Clone)]
pub(super) struct Section<'a> {
    document: &'a Document,
    path: String,
    table: Option<&'a Table>,
}

impl<'a> Section<'a> {
    pub fn exists(&self) -> bool {
        self.table.is_some()
    }

    pub fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    fn value(&self, key: &str) -> Option<&'a Value> {
        self.table?.get(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.table.into_iter().flat_map(Table::keys).map(String::as_str)
    }

    /// Names `key` in `error`, with its file and line, or else those of the nearest table around it.
    pub fn at(&self, key: &str, error: Error) -> Error {
        let path = format!("{}/{key}", self.path);
        let mut around = std::iter::successors(Some(&*path), |path| Some(path.rsplit_once('/')?.0));
        let place = around.find_map(|path| self.document.places.get(path).copied());
        self.document.locate(error.context(path.trim_matches('/').replace('/', ".")), place)
    }

    /// Refuses any key but those `known`.
    pub fn allow(&self, known: &[&str]) -> Result<()> {
        match self.keys().find(|key| !known.contains(key)) {
            Some(key) => Err(self.at(key, Error::input("unknown key").suggest(key, known.iter().copied()))),
            None => Ok(()),
        }
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let convert = |value: &Value| {
            value.clone().try_into().map_err(|cause: toml::de::Error| self.at(key, Error::input(cause.message())))
        };
        self.value(key).map(convert).transpose()
    }

    pub fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| self.missing(key))
    }

    pub fn missing(&self, key: &str) -> Error {
        self.at(
            key,
            Error::input("this key is missing")
                .remedy("add it, or extend a machine that has it, as in extends = \"rv32im\""),
        )
    }

    pub fn number(&self, key: &str, range: RangeInclusive<u32>) -> Result<Option<u32>> {
        let Some(value) = self.value(key) else { return Ok(None) };
        let number =
            value.as_integer().and_then(|number| u32::try_from(number).ok()).filter(|number| range.contains(number));
        let wrong = || Error::input(format!("{value} is not a whole number from {} to {}", range.start(), range.end()));
        number.map(Some).ok_or_else(|| self.at(key, wrong()))
    }

    pub fn require_number(&self, key: &str, range: RangeInclusive<u32>) -> Result<u32> {
        self.number(key, range)?.ok_or_else(|| self.missing(key))
    }

    /// The table under `key`. One that is set to `false` has been removed.
    pub fn section(&self, key: &str) -> Result<Self> {
        let table = match self.value(key) {
            None | Some(Value::Boolean(false)) => None,
            Some(Value::Table(table)) => Some(table),
            Some(other) => {
                return Err(self.at(key, Error::input(format!("expected a table, found a {}", other.type_str()))));
            }
        };
        Ok(Self { document: self.document, path: format!("{}/{key}", self.path), table })
    }

    /// Every table in this one, with its key.
    pub fn sections(&self) -> Result<Vec<(&'a str, Self)>> {
        self.keys().map(|key| Ok((key, self.section(key)?))).filter_ok(|(_, section)| section.exists()).collect()
    }

    /// The tables of the array under `key`.
    pub fn list(&self, key: &str) -> Result<Vec<Self>> {
        self.get::<Vec<Table>>(key)?;
        let items = self.value(key).and_then(Value::as_array).into_iter().flatten().enumerate();
        let path = |index: usize| format!("{}/{key}/{index}", self.path);
        Ok(items
            .map(|(index, item)| Self { document: self.document, path: path(index), table: item.as_table() })
            .collect())
    }
}
