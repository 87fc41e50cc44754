//! Narrows a module to the code that a few of its entry points need.
//!
//! naga copies and validates a whole module to generate code for one entry point, so the time for
//! all of them would grow with the square of their number. The module is instead halved again and
//! again, and the halves are kept for the next entry point.

use naga::Module;
use naga::compact::{KeepUnused, compact};
use naga::valid::ModuleInfo;
use std::sync::OnceLock;

use super::validate;

/// A part is not halved further once it has this many entry points, or fewer.
const FEW_ENTRY_POINTS: usize = 4;

/// A Part is a valid module that has a contiguous range of a shader's entry points.
pub struct Part {
    pub module: Module,
    pub info: ModuleInfo,
    halves: [OnceLock<Result<Box<Part>, String>>; 2],
}

impl Part {
    pub fn new(module: Module) -> Result<Self, String> {
        Ok(Self {
            info: validate(&module)?,
            module,
            halves: Default::default(),
        })
    }

    /// Returns the smallest part that has this part's entry point number `index`.
    pub fn around(&self, index: usize) -> Result<&Self, String> {
        let count = self.module.entry_points.len();
        if count <= FEW_ENTRY_POINTS {
            return Ok(self);
        }
        let side = usize::from(index >= count / 2);
        let range = [0..count / 2, count / 2..count][side].clone();
        let half = self.halves[side].get_or_init(|| {
            let mut module = self.module.clone();
            module.entry_points.truncate(range.end);
            module.entry_points.drain(..range.start);
            // Compaction keeps every constant that has a name, even if it is unused.
            for (_, constant) in module.constants.iter_mut() {
                constant.name = None;
            }
            compact(&mut module, KeepUnused::No);
            Self::new(module).map(Box::new)
        });
        half.as_ref()?.around(index - range.start)
    }
}
