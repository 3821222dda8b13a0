//! The cheapest cover of a block's graph, as an integer linear programme solved by HiGHS.

use highs::{Col, RowProblem, Sense};

use super::candidates::Candidates;
use super::cover::{Marks, Menu, Pick};

/// The work budget: larger blocks keep the cover that they came with, and a search stops after so many nodes.
const MAX_COLUMNS: usize = 4000;
const MAX_NODES: i32 = 200;
/// How many times the programme is solved again after groups that wait for each other are ruled out.
const MAX_CUTS: usize = 8;

/// The better of `start` and the programme's solution.
pub fn cover(candidates: &Candidates, menu: &Menu, start: Vec<Pick>) -> Vec<Pick> {
    let columns = candidates.groups.len() + candidates.sites.iter().map(|site| site.choices.len()).sum::<usize>();
    let is_tree = candidates.groups.is_empty()
        && candidates.sites.iter().all(|site| site.choices.iter().all(|choice| choice.interior.is_empty()));
    if is_tree || columns > MAX_COLUMNS {
        return start;
    }
    let price = |picks: &[Pick]| {
        menu.in_order(picks)
            .iter()
            .map(|&site| u64::from(candidates.choice(site, picks[site as usize]).price))
            .sum::<u64>()
    };
    let mut cuts: Vec<Vec<u32>> = Vec::new();
    while let Some((mut picks, groups)) = solve(candidates, &cuts).filter(|_| cuts.len() < MAX_CUTS) {
        let mut seen = Marks::new(candidates.sites.len());
        let cyclic = groups.iter().position(|&index| {
            let group = &candidates.groups[index as usize];
            let closes = menu.closes_cycle(index, 0, &picks, &mut seen);
            group.members().for_each(|site| picks[site as usize] = Pick::Group(index));
            closes
        });
        match cyclic {
            Some(last) => cuts.push(groups[..=last].to_vec()),
            None if price(&picks) < price(&start) => return picks,
            None => break,
        }
    }
    start
}

/// Each site's own pick, and the groups in use. Not all the groups of any one cut are.
fn solve(candidates: &Candidates, cuts: &[Vec<u32>]) -> Option<(Vec<Pick>, Vec<u32>)> {
    let Candidates { sites, groups } = candidates;
    let mut problem = RowProblem::new();
    let mut column = |price: u32| problem.add_integer_column(f64::from(price), 0..=1);
    let own: Vec<Vec<Col>> =
        sites.iter().map(|site| site.choices.iter().map(|choice| column(choice.price)).collect()).collect();
    let grouped: Vec<Col> = groups.iter().map(|group| column(group.choice.price)).collect();
    let (mut providers, mut claims) = (own.clone(), own.clone());
    for (group, &column) in groups.iter().zip(&grouped) {
        group.results.iter().for_each(|&site| providers[site as usize].push(column));
        group.members().for_each(|site| claims[site as usize].push(column));
    }
    let ones = |columns: &[Col]| columns.iter().map(|&column| (column, 1.0)).collect::<Vec<_>>();
    for (index, site) in sites.iter().enumerate() {
        problem.add_row(..=1, ones(&claims[index]));
        if site.root {
            problem.add_row(1.., ones(&providers[index]));
        }
    }
    let own_choices = sites.iter().flat_map(|site| &site.choices).zip(own.iter().flatten());
    for (choice, &column) in own_choices.chain(groups.iter().map(|group| &group.choice).zip(&grouped)) {
        for &leaf in &choice.leaves {
            problem.add_row(0.., [ones(&providers[leaf as usize]), vec![(column, -1.0)]].concat());
        }
    }
    for cut in cuts {
        problem.add_row(..=cut.len() as f64 - 1.0, cut.iter().map(|&group| (grouped[group as usize], 1.0)));
    }
    let mut model = problem.try_optimise(Sense::Minimise).ok()?;
    model.set_option("threads", 1);
    model.set_option("mip_max_nodes", MAX_NODES);
    let solved = model
        .try_solve()
        .ok()
        .filter(|solved| solved.primal_solution_status() == highs::HighsSolutionStatus::Feasible)?;
    let solution = solved.get_solution();
    let is_set = |column: &Col| solution[*column] > 0.5;
    let picks = own.iter().map(|columns| Pick::Own(columns.iter().position(is_set).unwrap_or(0) as u32)).collect();
    Some((picks, (0..).zip(&grouped).filter(|(_, column)| is_set(column)).map(|(index, _)| index).collect()))
}
