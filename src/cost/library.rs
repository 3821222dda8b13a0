//! The prices of parts in one cell library. `opsmith fit` writes such a file; that of the OSU 180 nm cells is built in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Part;
use crate::error::{Error, Result};
use crate::text;

static IN_USE: OnceLock<Library> = OnceLock::new();

/// How synthesis is run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    pub liberty: PathBuf,
    /// The area of a two-input NAND, in the Liberty file's unit.
    pub gate_area: f64,
    /// The cell that drives each input.
    pub driver: String,
    /// The load on each output.
    pub load_ff: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub gates: f64,
    pub ns: f64,
}

/// Figures that synthesis of custom units cannot give, and that a fit therefore keeps. Areas are in gates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assumptions {
    /// By what share a stage may be slower than its estimate, and still meet the clock.
    pub delay_margin: f64,
    pub read_port_bit: f64,
    pub write_port_bit: f64,
    pub sram_bit: f64,
    pub fetch: f64,
    pub slot: f64,
    pub divider: f64,
    pub memory_port: f64,
    /// The energy of one gate's output changing.
    pub toggle_pj: f64,
    /// The share of an operator's gates that change when it is used.
    pub active_share: f64,
    /// The share of all gates that change in every cycle: the clock, fetch and control.
    pub idle_share: f64,
    pub leakage_nw: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    pub flow: Flow,
    pub assumed: Assumptions,
    pub parts: BTreeMap<Part, Price>,
    /// `parts`, by index.
    #[serde(skip)]
    prices: Vec<Price>,
}

impl Library {
    /// The library that estimates use: the built-in one, unless another was installed first.
    pub fn in_use() -> &'static Self {
        IN_USE.get_or_init(|| Self::parse(include_str!("osu018.toml")).expect("the built-in costs are valid"))
    }

    /// Makes every estimate of this process use the file at `path`. It must come before the first estimate.
    pub fn install(path: &Path) -> Result<()> {
        let mut library = Self::parse(&text::read(path)?).map_err(|error| error.in_file(path))?;
        library.flow.liberty = path.with_file_name("").join(&library.flow.liberty);
        IN_USE.set(library).map_err(|_| Error::internal("costs were installed after their first use"))
    }

    fn parse(source: &str) -> Result<Self> {
        let remedy = "`opsmith fit` writes a valid file";
        let mut library: Self =
            toml::from_str(source).map_err(|cause| text::toml_error(source, &cause).remedy(remedy))?;
        if !(0.0..=10.0).contains(&library.assumed.delay_margin) {
            return Err(Error::input("delay_margin must be from 0 to 10").remedy("0.1 allows for a stage 10% slower"));
        }
        for part in Part::ALL {
            let valid = |price: &&Price| [price.gates, price.ns].iter().all(|figure| (0.0..=1e6).contains(figure));
            let Some(&price) = library.parts.get(part).filter(valid) else {
                return Err(Error::input(format!("part {} needs figures from 0 to 1e6", part.name())).remedy(remedy));
            };
            library.prices.push(price);
        }
        Ok(library)
    }

    pub fn price(&self, part: Part) -> Price {
        self.prices[part as usize]
    }

    /// The text of a file with these assumptions, and with `prices` for the parts in order.
    pub fn refitted(&self, flow: &Flow, prices: &[Price]) -> Result<String> {
        let (flow, assumed) = (toml::to_string(flow), toml::to_string(&self.assumed));
        let (flow, assumed) = (flow.map_err(Error::input)?, assumed.map_err(Error::internal)?);
        let line = |(part, price): (&Part, &Price)| {
            format!("{} = {{ gates = {:.3}, ns = {:.4} }}\n", part.name(), price.gates, price.ns)
        };
        let parts: String = Part::ALL.iter().zip(prices).map(line).collect();
        Ok(format!(
            "# Written by `opsmith fit`; see docs/cost.md.\n\n[flow]\n{flow}\n[assumed]\n{assumed}\n[parts]\n{parts}"
        ))
    }
}

impl Part {
    fn name(self) -> String {
        toml::Value::try_from(self).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
    }
}
