//! A static estimate of how often each block and edge runs. Code never depends on a profile.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{BlockId, Cfg, Exit, Function, LoopId, Loops, Op};

/// Runs for each call of the function.
#[derive(Clone, Debug, Default)]
pub struct Frequencies {
    pub block: f32,
    pub edges: SmallVec<[f32; 2]>,
}

impl Frequencies {
    /// How many times a loop whose count is not known is taken to run, each time that it is entered.
    pub const USUAL_TRIPS: f32 = 10.0;
}

/// `known_trips` gives a loop's count where the caller knows it.
pub fn frequencies(
    function: &Function,
    cfg: &Cfg,
    loops: &Loops,
    known_trips: impl Fn(LoopId) -> Option<u32>,
) -> SecondaryMap<BlockId, Frequencies> {
    let mut trips: SecondaryMap<LoopId, f32> = SecondaryMap::new();
    loops.iter().for_each(|(id, _)| trips[id] = known_trips(id).map_or(Frequencies::USUAL_TRIPS, |count| count as f32));
    let traps = |block: BlockId| function.blocks[block].exit == Exit::Trap;
    let left_by =
        |from: BlockId, to: BlockId| loops.enclosing(from).take_while(|&around| !loops.contains(around, to)).last();
    let mut exits: SecondaryMap<LoopId, u32> = SecondaryMap::new();
    for &from in cfg.reverse_postorder() {
        cfg.successors(from)
            .iter()
            .filter(|&&to| !traps(to))
            .filter_map(|&to| left_by(from, to))
            .for_each(|left| exits[left] += 1);
    }
    let mut found: SecondaryMap<BlockId, Frequencies> = SecondaryMap::new();
    found[Function::ENTRY].block = 1.0;
    for &from in cfg.reverse_postorder() {
        let here = (found[from].block * loops.headed_by(from).map_or(1.0, |id| trips[id])).clamp(1e-9, 1e12);
        found[from].block = here;
        let successors = cfg.successors(from);
        // A loop's exits share what entered it; the other edges share the rest by their odds.
        let fixed = |to: BlockId| match left_by(from, to) {
            _ if traps(to) => Some(here / 1000.0),
            Some(left) => Some(
                (found[loops[left].header].block / trips[left] / exits[left] as f32)
                    .min(here / successors.len() as f32),
            ),
            None => None,
        };
        let shares: SmallVec<[Option<f32>; 2]> =
            successors.iter().map(|&to| fixed(to).filter(|_| successors.len() > 1)).collect();
        let rest = here - shares.iter().flatten().sum::<f32>();
        let odds = |index: usize| odds(function, from, index);
        let total: f32 = (0..shares.len()).filter(|&index| shares[index].is_none()).map(odds).sum();
        for (index, &to) in successors.iter().enumerate() {
            let frequency = shares[index].unwrap_or_else(|| rest * odds(index) / total);
            found[from].edges.push(frequency);
            if cfg.position(to) > cfg.position(from) {
                found[to].block += frequency;
            }
        }
    }
    found
}

/// Two values are seldom equal, unless the source says otherwise.
fn odds(function: &Function, block: BlockId, edge: usize) -> f32 {
    match function.blocks[block].exit {
        Exit::Branch { likely: Some(likely), .. } if usize::from(likely) == edge => 30.0,
        Exit::Branch { likely: None, condition, .. } => match (function.graph[condition].op, edge) {
            (Op::Eq, 1) => 1.5,
            (op, 0) if op == Op::Ne || op.negated().is_none() => 1.5,
            _ => 1.0,
        },
        _ => 1.0,
    }
}
