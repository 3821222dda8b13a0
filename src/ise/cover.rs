//! The cover as an integer linear program: one cover for each hot block, and the instructions that those need, within
//! the limits on count, area and encoding space.
//!
//! This is the master problem of a Dantzig-Wolfe decomposition. Its columns are whole covers of a block, made by the
//! selector, so none holds a cycle between multi-output matches and each has its true length on a wide machine.

use std::collections::BTreeMap;

use good_lp::{Expression, ProblemVariables, SolverModel, Variable, variable};
use highs::HighsModelStatus;
use itertools::Itertools;

use crate::error::{Error, Result};

/// The nodes of branch and bound that one solve may take.
const MAX_NODES: i32 = 300;
/// Brings gains, which are fractions, well above the solver's tolerances.
const SCALE: f64 = 1e4;

/// What an instruction takes.
#[derive(Clone, Debug)]
pub struct Item {
    pub area: f64,
    /// Its fraction of the encoding space.
    pub space: f64,
    /// The [`Problem::fittings`] that it needs.
    pub fittings: Vec<usize>,
}

/// One way to cover a block.
#[derive(Clone, Debug)]
pub struct Column {
    pub items: Vec<usize>,
    pub gain: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub items: Vec<Item>,
    /// The area of each thing that is paid for once, however many instructions need it, such as a register port.
    pub fittings: Vec<f64>,
    /// The columns of each block. A block that takes none keeps its base cover.
    pub blocks: Vec<Vec<Column>>,
    pub max_items: usize,
    pub max_area: f64,
    /// The gain that an instruction must bring to be worth having, and that each gate must.
    pub item_price: f64,
    pub area_price: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Solution {
    pub items: Vec<usize>,
    /// How much better the best solution may be, as a fraction.
    pub gap: f64,
    /// Whether the budget of nodes ended the solve.
    pub cut: bool,
}

impl Problem {
    /// The best set of items. The solver starts from `incumbent`.
    pub fn solve(&self, incumbent: &[usize]) -> Result<Solution> {
        let blocks: Vec<Vec<&Column>> = self.blocks.iter().map(|columns| undominated(columns)).collect();
        if blocks.iter().all(Vec::is_empty) {
            return Ok(Solution::default());
        }
        let (model, start) = self.model(&blocks, incumbent);
        let mut model = model.try_into_inner().map_err(|cause| Error::internal(format!("the cover's ILP: {cause}")))?;
        model.make_quiet();
        model.set_option("threads", 1);
        model.set_option("mip_max_nodes", MAX_NODES);
        model.set_option("mip_rel_gap", 1e-6);
        model.set_option("mip_allow_restart", false);
        model.set_option("mip_pscost_minreliable", 0);
        for heuristic in ["feasibility_jump", "rins", "rens", "root_reduced_cost"] {
            model.set_option(format!("mip_heuristic_run_{heuristic}"), false);
        }
        model.set_solution(Some(&start), None, None, None);
        let solved = model.try_solve().map_err(|status| Error::internal(format!("HiGHS failed: {status:?}")))?;
        let (values, gap) = (solved.get_solution(), solved.mip_gap());
        let items = values.columns()[..self.items.len()].iter().positions(|&value| value > 0.5).collect();
        let gap = if gap.is_finite() { gap.clamp(0.0, 1.0) } else { 1.0 };
        Ok(Solution { items, gap, cut: solved.status() != HighsModelStatus::Optimal })
    }

    /// The model, whose first variables are the items, and the value of each variable in `incumbent`.
    fn model(&self, blocks: &[Vec<&Column>], incumbent: &[usize]) -> (good_lp::solvers::highs::HighsProblem, Vec<f64>) {
        let (mut variables, mut start) = (ProblemVariables::new(), Vec::new());
        let mut add = |integer: bool, taken: bool| {
            start.push(f64::from(u8::from(taken)));
            variables.add(if integer { variable().binary() } else { variable().min(0).max(1) })
        };
        let items: Vec<Variable> = (0..self.items.len()).map(|item| add(true, incumbent.contains(&item))).collect();
        let is_fitted = |fitting| incumbent.iter().any(|&item| self.items[item].fittings.contains(&fitting));
        let fittings: Vec<Variable> = (0..self.fittings.len()).map(|fitting| add(true, is_fitted(fitting))).collect();
        let weighed = |weight: fn(&Item) -> f64| -> Expression {
            self.items.iter().zip(&items).map(|(item, &chosen)| weight(item) * chosen).sum()
        };
        let fitted: Expression = self.fittings.iter().zip(&fittings).map(|(&area, &fitted)| area * fitted).sum();
        let (count, area) = (weighed(|_| 1.0), weighed(|item| item.area) + fitted);
        let mut gain = -self.item_price * count.clone() - self.area_price * area.clone();
        let mut constraints = vec![
            count.leq(self.max_items as f64),
            area.leq(self.max_area),
            (SCALE * weighed(|item| item.space)).leq(SCALE),
        ];
        for (item, &chosen) in self.items.iter().zip(&items) {
            constraints.extend(item.fittings.iter().map(|&fitting| (chosen - fittings[fitting]).leq(0)));
        }
        for columns in blocks {
            let first = columns.iter().position(|column| column.items.iter().all(|item| incumbent.contains(item)));
            let (mut all, mut needing) = (Expression::default(), BTreeMap::<usize, Expression>::new());
            for (index, column) in columns.iter().enumerate() {
                // Once the items are whole, the best column that they allow is taken whole.
                let taken = add(false, first == Some(index));
                gain += column.gain * taken;
                all += taken;
                column.items.iter().for_each(|&item| *needing.entry(item).or_default() += taken);
            }
            constraints.push(all.leq(1));
            constraints.extend(needing.into_iter().map(|(item, taken)| (taken - items[item]).leq(0)));
        }
        (variables.maximise(SCALE * gain).using(good_lp::highs).with_all(constraints), start)
    }
}

/// The columns that gain more than any that needs only some of their items, the best first.
fn undominated(columns: &[Column]) -> Vec<&Column> {
    let mut kept: Vec<&Column> = Vec::new();
    let by_gain = |a: &&Column, b: &&Column| b.gain.total_cmp(&a.gain).then(a.items.len().cmp(&b.items.len()));
    for column in columns.iter().filter(|column| column.gain > 0.0).sorted_by(by_gain) {
        if !kept.iter().any(|better| better.items.iter().all(|item| column.items.contains(item))) {
            kept.push(column);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_problem(random: &mut fastrand::Rng) -> Problem {
        let item = |random: &mut fastrand::Rng| Item {
            area: f64::from(random.u32(1..50)),
            space: 0.5f64.powi(random.i32(1..5)),
            fittings: (0..random.usize(..3)).collect(),
        };
        let column = |random: &mut fastrand::Rng| Column {
            items: (0..random.usize(1..4)).map(|_| random.usize(..9)).unique().collect(),
            gain: random.f64() - 0.1,
        };
        Problem {
            items: (0..9).map(|_| item(random)).collect(),
            fittings: vec![20.0, 30.0],
            blocks: (0..random.usize(..5)).map(|_| (0..random.usize(..12)).map(|_| column(random)).collect()).collect(),
            max_items: random.usize(..6),
            max_area: f64::from(random.u32(..200)),
            item_price: 0.01,
            area_price: 0.001,
        }
    }

    /// The worth of a set of items, if it is within the limits.
    fn worth(problem: &Problem, set: &[usize]) -> Option<f64> {
        let items = || set.iter().map(|&item| &problem.items[item]);
        let fittings = items().flat_map(|item| &item.fittings).unique().map(|&fitting| problem.fittings[fitting]);
        let area: f64 = items().map(|item| item.area).chain(fittings).sum();
        let best = |columns: &Vec<Column>| {
            let allowed = columns.iter().filter(|column| column.items.iter().all(|item| set.contains(item)));
            allowed.map(|column| column.gain).fold(0.0, f64::max)
        };
        let gain: f64 = problem.blocks.iter().map(best).sum();
        let fits = set.len() <= problem.max_items && area <= problem.max_area;
        (fits && items().map(|item| item.space).sum::<f64>() <= 1.0)
            .then_some(gain - problem.item_price * set.len() as f64 - problem.area_price * area)
    }

    #[test]
    fn the_solver_agrees_with_exhaustive_search() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..150 {
            let problem = random_problem(&mut random);
            let best = (0..9).powerset().filter_map(|set| worth(&problem, &set)).fold(0.0, f64::max);
            let solution = problem.solve(&[]).unwrap();
            assert!((worth(&problem, &solution.items).unwrap() - best).abs() < 1e-5, "{solution:?} for {problem:#?}");
            assert!(!solution.cut && (best == 0.0 || solution.gap < 1e-4));
        }
    }
}
