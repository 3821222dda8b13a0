//! Sweeps: an exploration for each combination of a plan's values.
//!
//! A [`Plan`] is read and checked. [`Sweep::open`] compiles its programs and so learns each point's key,
//! [`Sweep::missing`] finds what the folder lacks, [`Sweep::run`] or a [`Cluster`] fills that in, and
//! [`Sweep::tables`] gathers the folder's points.

mod plan;
mod run;
mod shard;
mod slurm;
mod store;
mod tables;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

pub use self::plan::{Plan, Point};
pub use self::shard::Shard;
pub use self::slurm::Cluster;
use self::store::{Key, Store, Transfer};
pub use self::tables::{Row, Tables, cell_text};
use super::Exploration;
use crate::cost::Library;
use crate::error::{Error, Result};
use crate::frontend::Workload;
use crate::toolchain::Loaded;

/// A plan, with the folder that holds its points.
pub struct Sweep {
    pub plan: Plan,
    folder: PathBuf,
    store: Store,
    /// For each program, as separate files and as a whole, where the plan needs it so.
    sources: Vec<[Option<Source>; 2]>,
    /// Of each machine, with the tools and the cost library.
    machine_keys: Vec<Key>,
}

struct Source {
    loaded: Result<Loaded>,
    key: Key,
}

impl Sweep {
    /// Writes nothing but the files of the machines that the plan derives.
    pub fn open(plan: Plan, folder: &Path) -> Result<Self> {
        let tools = (crate::frontend::clang_version()?, env!("CARGO_PKG_VERSION"), env!("OPSMITH_BUILD"));
        let tools = Key::of(&(Exploration::FORMAT, tools, Library::in_use()));
        let store = Store::open(folder)?;
        for variant in &plan.machines {
            if let Some(path) = variant.file().map(|file| folder.join(file)).filter(|path| !path.exists()) {
                crate::text::write(&path, variant.machine().to_text())?;
            }
        }
        let machines = plan.machines.iter().map(|variant| variant.machine());
        let machine_keys = machines.map(|machine| Key::of(&(tools, &machine.name, machine.to_text()))).collect();
        let load = |workload: &Workload, whole_program: bool| {
            let options = plan.options.iter().find(|options| options.frontend.whole_program == whole_program)?;
            Some(Source::new(workload, run::guarded(|| Loaded::new(workload, &options.frontend))))
        };
        let programs = plan.programs.par_iter().with_max_len(1);
        let sources = programs.map(|workload| [false, true].map(|whole| load(workload, whole))).collect();
        Ok(Self { plan, folder: folder.to_owned(), store, sources, machine_keys })
    }

    /// Those of `points` that have not been run, or that failed.
    pub fn missing(&self, points: &[Point]) -> Vec<Point> {
        let is_done = |point: &Point| {
            self.store.get::<Exploration>(self.key(point)).is_some_and(|result| {
                let is_stored =
                    |&program: &usize| self.store.get::<Transfer>(self.transfer_key(point, &result, program));
                self.plan.others(point).iter().all(|program| is_stored(program).is_some())
            })
        };
        points.par_iter().filter(|point| !is_done(point)).copied().collect()
    }

    /// Whether something, a result or a failure, has been stored for `point`. It reads no file.
    pub fn was_tried(&self, point: &Point) -> bool {
        self.store.has(self.key(point))
    }

    fn source(&self, point: &Point, program: usize) -> &Source {
        let whole_program = self.plan.options[point.options].frontend.whole_program;
        self.sources[program][usize::from(whole_program)].as_ref().expect("each of the plan's builds was loaded")
    }

    /// Of all that decides how `program` runs on the point's base machine.
    fn program_key(&self, point: &Point, program: usize) -> Key {
        let options = &self.plan.options[point.options];
        Key::of(&(self.machine_keys[point.machine], options, self.plan.max_cycles, self.source(point, program).key))
    }

    fn key(&self, point: &Point) -> Key {
        let group = &self.plan.groups[point.group];
        let programs = group.programs.iter().map(|&program| self.program_key(point, program)).collect_vec();
        Key::of(&(&group.name, programs, &self.plan.spaces[point.space], self.plan.budget(point)))
    }

    /// Of the run of another `program` with the extension in `result`.
    fn transfer_key(&self, point: &Point, result: &Exploration, program: usize) -> Key {
        Key::of(&(self.program_key(point, program), &result.machine_file))
    }
}

impl Source {
    /// The key is of the module that the front end made, so it follows every source, header and flag.
    fn new(workload: &Workload, loaded: Result<Loaded>) -> Self {
        let Workload { name, arguments, stdin, expected_output, region, .. } = workload;
        let module = loaded.as_ref().map(|loaded| &loaded.module).map_err(Error::to_string);
        Self { key: Key::of(&(module, name, arguments, stdin, expected_output, region)), loaded }
    }
}
