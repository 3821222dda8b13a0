//! Fills the HTML templates. Every value is escaped, but for the drawings that a template marks as safe.

use minijinja::{Environment, UndefinedBehavior, Value};
use serde_json::Value as Json;

use crate::error::{Error, Result};

const TEMPLATES: [(&str, &str); 6] = [
    ("page.html", include_str!("templates/page.html")),
    ("page.css", include_str!("templates/page.css")),
    ("page.js", include_str!("templates/page.js")),
    ("exploration.html", include_str!("templates/exploration.html")),
    ("sweep.html", include_str!("templates/sweep.html")),
    ("comparison.html", include_str!("templates/comparison.html")),
];

pub fn render(template: &str, context: &Json) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("grouped", grouped);
    environment.add_filter("fixed", |number: f64, decimals: usize| format!("{number:.decimals$}"));
    let filled = TEMPLATES
        .iter()
        .try_for_each(|(name, text)| environment.add_template(name, text))
        .and_then(|()| environment.get_template(template)?.render(value(context)));
    filled.map_err(|cause| Error::internal(format!("{cause:#}")))
}

fn value(json: &Json) -> Value {
    match json {
        Json::Null => Value::from(()),
        Json::Bool(truth) => Value::from(*truth),
        Json::Number(number) => number.as_i64().map_or_else(|| Value::from(number.as_f64()), Value::from),
        Json::String(text) => Value::from(text.as_str()),
        Json::Array(items) => Value::from(items.iter().map(value).collect::<Vec<_>>()),
        Json::Object(fields) => Value::from_pairs(fields.iter().map(|(name, field)| (name.as_str(), value(field)))),
    }
}

/// The nearest whole number, with commas between its thousands.
pub fn grouped(number: f64) -> String {
    let sign = if number.round() < 0.0 { "-" } else { "" };
    format!("{sign}{}", indicatif::HumanCount(number.abs().round() as u64))
}
