//! Fitting the prices of parts to a cell library: synthesise random units, then solve for the prices with the least
//! relative error, by non-negative least squares with the weights of an absolute loss (iteratively reweighted).

mod samples;

use rayon::prelude::*;

use super::extension::Extension;
use super::verilog::{self, Fabric};
use super::yosys::Yosys;
use crate::cost::{Counts, Flow, Library, Part, Price};
use crate::error::Result;
use crate::machine::Machine;

/// How strongly a price is drawn to its old one. It settles those that few samples have a say in.
const PULL: f64 = 0.3;
/// Relative errors below this count as noise.
const NOISE: f64 = 0.05;
const ROUNDS: usize = 2000;

pub struct Fit {
    /// The text of the costs file.
    pub costs: String,
    /// The median relative errors on the samples.
    pub area_error: f64,
    pub delay_error: f64,
}

/// Fits the prices to `count` samples, and calls `progress` as each is synthesised.
pub fn fit(flow: &Flow, count: u64, progress: impl Fn() + Sync) -> Result<Fit> {
    let yosys = Yosys::find(flow)?;
    let base = Machine::load(Machine::DEFAULT)?;
    let measure = |number| {
        let machine = samples::sample(&base, number)?;
        let extension = Extension::of(&machine, &[])?;
        let unit = extension.unit();
        let (bill, measured) = (unit.bill(), yosys.measure(&verilog::module(&extension, &unit, Fabric::Cells))?);
        progress();
        Ok(((bill.area, measured.area.0 as f64), (bill.path, measured.delay_ns)))
    };
    let (areas, delays): (Vec<_>, Vec<_>) = (0..count).into_par_iter().map(measure).collect::<Result<_>>()?;
    let old = |figure: fn(Price) -> f64| std::array::from_fn(|part| figure(Library::in_use().price(Part::ALL[part])));
    let (gates, area_error) = solve(&areas, old(|price| price.gates));
    let (ns, delay_error) = solve(&delays, old(|price| price.ns));
    let prices: Vec<Price> = gates.into_iter().zip(ns).map(|(gates, ns)| Price { gates, ns }).collect();
    Ok(Fit { costs: Library::in_use().refitted(flow, &prices)?, area_error, delay_error })
}

/// The prices that best give each sample's figure from its counts, and their median error.
fn solve(samples: &[(Counts, f64)], old: Counts) -> (Counts, f64) {
    let rows: Vec<Counts> = samples
        .iter()
        .filter(|(_, figure)| *figure > 0.0)
        .map(|(counts, figure)| counts.map(|count| count / figure))
        .collect();
    let ratio = |row: &Counts, prices: &Counts| row.iter().zip(prices).map(|(count, price)| count * price).sum::<f64>();
    // Another process is faster or slower throughout, so only the old prices' proportions are kept.
    let scale = median(rows.iter().map(|row| ratio(row, &old)));
    let old = old.map(|price| price / scale);
    let mut prices = old;
    for _ in 0..ROUNDS {
        let mut errors: Vec<f64> = rows.iter().map(|row| ratio(row, &prices) - 1.0).collect();
        let weights: Vec<f64> = errors.iter().map(|error| 1.0 / error.abs().max(NOISE)).collect();
        for part in (0..prices.len()).filter(|&part| old[part] > 0.0) {
            let pull = PULL / (old[part] * old[part]);
            let (mut slope, mut curvature) = (pull * (prices[part] - old[part]), pull);
            for ((row, weight), error) in rows.iter().zip(&weights).zip(&errors) {
                slope += weight * row[part] * error;
                curvature += weight * row[part] * row[part];
            }
            // A price stays above zero, so that a later fit can still move it.
            let step = (-slope / curvature).max(old[part] / 20.0 - prices[part]);
            prices[part] += step;
            errors.iter_mut().zip(&rows).for_each(|(error, row)| *error += step * row[part]);
        }
    }
    (prices, median(rows.iter().map(|row| (ratio(row, &prices) - 1.0).abs())))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovers_the_prices_of_another_library_despite_outliers() {
        let mut random = fastrand::Rng::with_seed(1);
        let truth: Counts = std::array::from_fn(|_| 0.1 + random.f64() / 5.0);
        let sample = |number: usize| {
            let counts: Counts =
                std::array::from_fn(|_| if random.u8(..5) == 0 { f64::from(random.u8(1..)) } else { 0.0 });
            let figure: f64 = counts.iter().zip(truth).map(|(count, price)| count * price).sum();
            (counts, if number.is_multiple_of(20) { 3.0 * figure } else { figure })
        };
        let (prices, error) = solve(&(0..300).map(sample).collect::<Vec<_>>(), truth.map(|_| 2.0));
        assert!(error < 0.01, "{error}");
        assert!(prices.iter().zip(truth).all(|(price, truth)| (price / truth - 1.0).abs() < 0.1), "{prices:?}");
    }
}
