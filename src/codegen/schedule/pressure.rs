//! Keeps the scheduler from needing more registers than there are, or than the given order needs already.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::codegen::mir::{Inst, Value};

/// Registers left over for the allocator's own moves.
const MARGIN: usize = 1;

/// How many values are live at each instruction, if the rest of the block runs in its given order.
pub struct Pressure {
    live: Vec<i32>,
    limit: i32,
    results: Vec<i32>,
    /// For each instruction its distinct operands, as indices into `unplaced_users`.
    operands: Vec<SmallVec<[usize; 3]>>,
    unplaced_users: Vec<u32>,
}

impl Pressure {
    /// Of the values that `counts` accepts, which share so many `registers`.
    pub fn new(insts: &[Inst], leaving: &[(Value, u32)], registers: usize, counts: impl Fn(Value) -> bool) -> Self {
        let mut numbers: FxHashMap<Value, usize> =
            leaving.iter().map(|&(value, _)| value).filter(|&value| counts(value)).zip(0..).collect();
        let mut unplaced_users = vec![1; numbers.len()];
        let (mut live, mut results, mut operands) =
            (vec![0; insts.len()], vec![0; insts.len()], vec![SmallVec::new(); insts.len()]);
        let mut count = numbers.len() as i32;
        for (index, inst) in insts.iter().enumerate().rev() {
            live[index] = count;
            results[index] = inst.defs.iter().filter(|def| numbers.contains_key(def)).count() as i32;
            count -= results[index];
            for &used in inst.uses.iter().filter(|&&used| !used.is_fixed() && counts(used)) {
                let number = *numbers.entry(used).or_insert_with(|| {
                    count += 1;
                    unplaced_users.push(0);
                    unplaced_users.len() - 1
                });
                if !operands[index].contains(&number) {
                    operands[index].push(number);
                    unplaced_users[number] += 1;
                }
            }
        }
        Self { live, limit: registers.saturating_sub(MARGIN) as i32, results, operands, unplaced_users }
    }

    /// How many more values are live once `index` has run.
    fn growth(&self, index: usize) -> i32 {
        self.results[index]
            - self.operands[index].iter().filter(|&&operand| self.unplaced_users[operand] == 1).count() as i32
    }

    /// Whether `index` may run ahead of `first_open` and all between them.
    pub fn allows(&self, first_open: usize, index: usize) -> bool {
        let growth = self.growth(index);
        growth <= 0 || self.live[first_open..index].iter().all(|&live| live + growth <= self.limit)
    }

    pub fn place(&mut self, first_open: usize, index: usize) {
        let growth = self.growth(index);
        self.live[first_open..index].iter_mut().for_each(|live| *live += growth);
        self.operands[index].iter().for_each(|&operand| self.unplaced_users[operand] -= 1);
    }
}
