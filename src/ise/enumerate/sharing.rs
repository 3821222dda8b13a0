//! Shares a search out among the threads. A task that runs long leaves its other branches for any thread to take, so
//! that one large search tree keeps them all busy. What is found comes in the order that one thread would find it in.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::connected::Path;

/// Short runs of tasks leave idle threads something to steal, however uneven the work is.
const RUNS_OF_A_THREAD: usize = 64;

pub(super) trait Tasks: Sync {
    /// The memory that a thread works in.
    type Worker: Send;
    type Found: Send;

    fn count(&self) -> usize;

    fn worker(&self) -> Self::Worker;

    fn nothing(&self) -> Self::Found;

    fn merge(found: &mut Self::Found, later: Self::Found);

    /// Searches the branch of `task` that `path` leads to, and gives the branches within it that are left, in order.
    fn run(&self, worker: &mut Self::Worker, task: usize, path: &[bool], found: &mut Self::Found) -> Vec<Path>;
}

pub(super) fn share_out<T: Tasks>(tasks: &T) -> T::Found {
    let threads = rayon::current_num_threads();
    let crew = Crew { tasks, workers: (0..threads).map(|_| Mutex::new(None)).collect() };
    let run = tasks.count().div_ceil(if threads > 1 { RUNS_OF_A_THREAD * threads } else { 1 }).max(1);
    let work = |found, task| crew.branch(task, &[], found);
    crew.merged((0..tasks.count()).into_par_iter().fold_chunks(run, || tasks.nothing(), work))
}

struct Crew<'a, T: Tasks> {
    tasks: &'a T,
    /// One for each thread, in memory that it has allocated itself.
    workers: Vec<Mutex<Option<Box<T::Worker>>>>,
}

impl<T: Tasks> Crew<'_, T> {
    fn branch(&self, task: usize, path: &[bool], mut found: T::Found) -> T::Found {
        let left = {
            let slot = &self.workers[rayon::current_thread_index().unwrap_or(0)];
            let mut worker = slot.lock().unwrap_or_else(PoisonError::into_inner);
            self.tasks.run(worker.get_or_insert_with(|| Box::new(self.tasks.worker())), task, path, &mut found)
        };
        if !left.is_empty() {
            T::merge(
                &mut found,
                self.merged(left.par_iter().map(|path| self.branch(task, path, self.tasks.nothing()))),
            );
        }
        found
    }

    fn merged(&self, parts: impl IndexedParallelIterator<Item = T::Found>) -> T::Found {
        let merged = parts.with_max_len(1).reduce_with(|mut found, later| {
            T::merge(&mut found, later);
            found
        });
        merged.unwrap_or_else(|| self.tasks.nothing())
    }
}
