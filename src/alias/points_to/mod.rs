//! Whole-program points-to analysis by inclusion (Andersen, "Program Analysis and Specialization for the C
//! Programming Language"), with fields told apart by their offsets.
//!
//! Words have no types here, so any value may carry an address. An allocation is an object for each call site.

mod constraints;
mod solver;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use self::solver::ObjectId;
use crate::ir::{Module, SiteId};

/// The objects that each access of the source may touch.
pub struct PointsTo {
    /// In order. None if it may touch anything.
    targets: SecondaryMap<SiteId, Option<SmallVec<[ObjectId; 2]>>>,
}

impl PointsTo {
    pub fn new(module: &Module) -> Self {
        let (solver, mut addresses) = constraints::solve(module);
        let mut targets = SecondaryMap::new();
        addresses.sort_by_key(|&(site, _)| site);
        // The optimiser may have made several copies of one access.
        for copies in addresses.chunk_by(|a, b| a.0 == b.0) {
            let sets: Option<Vec<_>> = copies.iter().map(|&(_, address)| solver.objects(address)).collect();
            targets[copies[0].0] = sets.map(|sets| {
                let mut objects: SmallVec<_> = sets.into_iter().flatten().collect();
                objects.sort_unstable();
                objects.dedup();
                objects
            });
        }
        Self { targets }
    }

    pub fn may_alias(&self, a: Option<SiteId>, b: Option<SiteId>) -> bool {
        let targets = |site: Option<SiteId>| self.targets[site?].as_ref();
        let (Some(a), Some(b)) = (targets(a), targets(b)) else { return true };
        a.iter().any(|object| b.binary_search(object).is_ok())
    }
}
