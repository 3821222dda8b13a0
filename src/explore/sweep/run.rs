//! Runs points, and does once what several of them need.
//!
//! Each task holds the stages that it needs, so a stage is made by the first task to reach it and freed with the last.
//! Tasks are driven from threads outside the pool: a pool thread that waited for a stage could be waiting for itself.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::store::{Digests, Transfer, digests};
use super::{Point, Sweep};
use crate::codegen::Backend;
use crate::error::{Error, Result};
use crate::explore::{Exploration, Program, Study, explore};
use crate::ise::Proposals;
use crate::machine::Machine;
use crate::toolchain::thread_pool;

/// Something that is made when it is first asked for.
struct Stage<T>(OnceLock<Result<T>>);

impl<T> Default for Stage<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T: Send> Stage<T> {
    fn get(&self, pool: &rayon::ThreadPool, make: impl FnOnce() -> Result<T> + Send) -> Result<&T> {
        self.0.get_or_init(|| pool.install(|| guarded(make))).as_ref().map_err(Error::clone)
    }
}

/// A bug that one point runs into must not end the others.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::internal(message.unwrap_or("a panic")))
    })
}

/// A program, with the digests of the files that it read.
type Baseline = (Arc<Program>, Digests);

struct Task {
    point: Point,
    programs: FxHashMap<usize, Arc<Stage<Baseline>>>,
    study: Arc<Stage<Study>>,
    proposals: Arc<Stage<Proposals>>,
}

impl Sweep {
    /// Runs and stores `points`, and calls `done` after each. A point that fails is stored as failed; the error here
    /// is that the folder cannot be written.
    pub fn run(&self, points: &[Point], done: &(dyn Fn() + Sync)) -> Result<()> {
        let jobs = rayon::current_num_threads();
        let (pool, queue) = (thread_pool(jobs)?, Mutex::new(self.tasks(points, jobs).into_iter()));
        let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let drive = || -> Result<()> {
            std::iter::from_fn(|| queue().next()).try_for_each(|task| {
                self.complete(&task, &pool).map(|()| done()).inspect_err(|_| *queue() = Default::default())
            })
        };
        std::thread::scope(|scope| {
            let drivers = (0..jobs).map(|_| scope.spawn(drive)).collect_vec();
            drivers.into_iter().try_for_each(|driver| driver.join().map_err(|_| Error::internal("a panic"))?)
        })
    }

    /// The tasks of `jobs` studies at a time take turns, so that threads seldom wait for the same stage and few
    /// studies are in memory at once.
    fn tasks(&self, points: &[Point], jobs: usize) -> Vec<Task> {
        let points = points.iter().copied().sorted().collect_vec();
        let mut programs: FxHashMap<_, Arc<Stage<Baseline>>> = FxHashMap::default();
        let mut tasks = Vec::new();
        for (index, of_study) in points.chunk_by(|a, b| a.study() == b.study()).enumerate() {
            let (study, mut proposals) = (Arc::default(), FxHashMap::default());
            for (turn, &point) in of_study.iter().enumerate() {
                let needed = self.plan.groups[point.group].programs.iter().copied().chain(self.plan.others(&point));
                let stage =
                    |program| (program, programs.entry((point.machine, point.options, program)).or_default().clone());
                let is_empty = self.plan.budget(&point).max_instructions == 0;
                let proposals = Arc::clone(proposals.entry((point.space, is_empty)).or_default());
                let task = Task { point, programs: needed.map(stage).collect(), study: Arc::clone(&study), proposals };
                tasks.push(((index / jobs, turn), task));
            }
        }
        tasks.sort_by_key(|(order, _)| *order);
        tasks.into_iter().map(|(_, task)| task).collect()
    }

    fn complete(&self, task: &Task, pool: &rayon::ThreadPool) -> Result<()> {
        let (point, key) = (&task.point, self.key(&task.point));
        // Another process may have run it since.
        let result = match self.store.get::<Exploration>(key) {
            Some(result) => result,
            None => match self.explored(task, pool) {
                Ok((result, files)) => self.store.put(key, Ok((json!(result), files))).map(|()| result)?,
                Err(error) => return self.store.put(key, Err(error)),
            },
        };
        let extended = Stage::default();
        for program in self.plan.others(point) {
            let key = self.transfer_key(point, &result, program);
            let transfer = || {
                let (program, files) = self.baseline(task, program, pool)?;
                let machine = || Machine::from_text(&result.machine_file, "machine.toml".as_ref());
                let backend = extended.get(pool, || Backend::new(&machine()?))?;
                let cycles = pool.install(|| guarded(|| program.measure(backend)))?.cycles;
                Ok((json!(Transfer { baseline_cycles: program.baseline.cycles, cycles }), files.clone()))
            };
            if self.store.get::<Transfer>(key).is_none() {
                self.store.put(key, transfer())?;
            }
        }
        Ok(())
    }

    fn baseline<'t>(&self, task: &'t Task, program: usize, pool: &rayon::ThreadPool) -> Result<&'t Baseline> {
        let (plan, point) = (&self.plan, &task.point);
        task.programs[&program].get(pool, || {
            let (workload, loaded) = (plan.programs[program].clone(), self.source(point, program).loaded.clone()?);
            let backend = &plan.machines[point.machine].backend;
            let program = Program::new(workload, loaded, backend, &plan.options[point.options], plan.max_cycles)?;
            let files = digests(program.baseline.paths_read.iter().map(|path| program.workload.folder.join(path)));
            Ok((Arc::new(program), files))
        })
    }

    fn explored(&self, task: &Task, pool: &rayon::ThreadPool) -> Result<(Exploration, Digests)> {
        let (plan, point) = (&self.plan, &task.point);
        let programs = plan.groups[point.group].programs.iter().map(|&program| self.baseline(task, program, pool));
        let programs: Vec<&Baseline> = programs.try_collect()?;
        let study = task.study.get(pool, || {
            let weighted = programs.iter().map(|(program, _)| (Arc::clone(program), 1.0)).collect();
            // It has a back end of its own, so that the extensions which that remembers are freed with it.
            Study::new(Arc::new(Backend::new(plan.machines[point.machine].machine())?), weighted, Vec::new())
        })?;
        let proposals = task.proposals.get(pool, || study.propose(&plan.spaces[point.space], plan.budget(point)))?;
        let result = pool.install(|| guarded(|| explore(study, proposals, plan.budget(point), &|_| {})))?;
        let files = programs.iter().flat_map(|(_, files)| files.clone()).collect();
        Ok((Exploration { command: plan.command(point), ..result }, files))
    }
}
