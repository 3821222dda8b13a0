//! The values of a plan's TOML, each with its line.

use std::hash::Hash;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue, ValueDeserializer};
use toml::{Spanned, Value};

use crate::error::{Error, Result};

/// A value, with the path of keys that leads to it.
#[derive(Clone)]
pub struct Entry<'a> {
    pub path: Vec<String>,
    value: &'a Spanned<DeValue<'a>>,
    text: &'a str,
}

pub fn parse(text: &str) -> Result<Spanned<DeValue<'_>>> {
    let table =
        DeTable::parse(text).map_err(|cause| crate::text::toml_error(text, &cause).context("not valid TOML"))?;
    Ok(Spanned::new(table.span(), DeValue::Table(table.into_inner())))
}

impl<'a> Entry<'a> {
    pub fn root(value: &'a Spanned<DeValue<'a>>, text: &'a str) -> Self {
        Self { path: Vec::new(), value, text }
    }

    pub fn line(&self) -> usize {
        crate::text::line_at(self.text, self.value.span().start)
    }

    /// Puts `error` at this value. A place that it had becomes part of its cause.
    pub fn blame(&self, error: Error) -> Error {
        error.quoted().context(self.path.join(".")).at_line(self.line())
    }

    pub fn is_table(&self) -> bool {
        self.value.get_ref().is_table()
    }

    /// The values of a table. Anything else has none.
    pub fn fields(&self) -> Vec<Self> {
        let field = |(key, value): (&Spanned<toml::de::DeString>, _)| Self {
            path: self.path.iter().cloned().chain([key.get_ref().to_string()]).collect(),
            value,
            text: self.text,
        };
        self.value.get_ref().as_table().into_iter().flatten().map(field).collect()
    }

    pub fn key(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn field(&self, key: &str) -> Option<Self> {
        self.fields().into_iter().find(|field| field.key() == key)
    }

    /// Refuses any key but those `known`.
    pub fn allow(&self, known: &[&str]) -> Result<()> {
        match self.fields().iter().find(|field| !known.contains(&field.key())) {
            Some(field) => Err(field.blame(Error::input("unknown key").suggest(field.key(), known.iter().copied()))),
            None => Ok(()),
        }
    }

    /// What is within it and is no table, at any depth.
    pub fn leaves(&self) -> Vec<Self> {
        if self.is_table() { self.fields().iter().flat_map(Self::leaves).collect() } else { vec![self.clone()] }
    }

    /// The items of a list. Any other value stands for a list of one.
    pub fn items(&self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(items) => items.iter().map(|value| Self { value, ..self.clone() }).collect(),
            None => vec![self.clone()],
        }
    }

    /// The items of an axis, which has at least one.
    pub fn choices(&self) -> Result<Vec<Self>> {
        let empty =
            || self.blame(Error::input("the list is empty, so the plan has no points").remedy("give it a value"));
        Some(self.items()).filter(|items| !items.is_empty()).ok_or_else(empty)
    }

    pub fn toml(&self) -> Result<Value> {
        Value::deserialize(ValueDeserializer::from(self.value.clone()))
            .map_err(|cause| self.blame(Error::input(cause.message())))
    }

    pub fn get<T: DeserializeOwned>(&self) -> Result<T> {
        self.toml()?.try_into().map_err(|cause: toml::de::Error| self.blame(Error::input(cause.message())))
    }

    pub fn number(&self, range: std::ops::RangeInclusive<u64>) -> Result<u64> {
        let value = self.toml()?;
        let number = value.as_integer().and_then(|number| u64::try_from(number).ok());
        let wrong = || format!("{value} is not a whole number from {} to {}", range.start(), range.end());
        number.filter(|number| range.contains(number)).ok_or_else(|| self.blame(Error::input(wrong())))
    }

    /// One of the names that the command line takes for a `T`.
    pub fn named<T: clap::ValueEnum>(&self) -> Result<T> {
        let name: String = self.get()?;
        T::from_str(name.trim(), true).map_err(|_| {
            let known = T::value_variants().iter().filter_map(T::to_possible_value).collect_vec();
            let error = Error::input(format!("there is no `{name}`"));
            self.blame(error.suggest(&name, known.iter().map(|value| value.get_name())))
        })
    }

    /// The distinct values of the axis `key`, or else only `default`.
    pub fn axis<T: Clone + Eq + Hash>(
        &self,
        key: &str,
        default: T,
        read: &dyn Fn(&Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(field) = self.field(key) else { return Ok(vec![default]) };
        let values: Vec<T> = field.choices()?.iter().map(read).try_collect()?;
        Ok(values.into_iter().unique().collect())
    }
}
