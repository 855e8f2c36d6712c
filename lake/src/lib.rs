//! Real tables: their statistics, and rewriting them.
//!
//! A [`Lake`] is a set of tables. `delta` reads and extends a table's log, `data` reads and
//! writes its Parquet files, and `store` hides where both lie.

mod data;
mod delta;
pub mod demo;
mod error;
mod folder;
mod rewrite;
mod statistics;
mod store;
mod workers;

use lakeplan_planner::plan::TablePlan;

pub use error::{Error, Result};
pub use folder::Folder;
pub use rewrite::{Options, Outcome, Rewrite, Rollback};
pub use statistics::{Gathered, Wanted};

pub enum Lake {
    /// Delta tables on a disk or in an object store.
    Folder(Folder),
}

impl Lake {
    /// Opens a table, a folder of tables, or the storage URL of either.
    pub fn open(text: &str) -> Result<Self> {
        Folder::open(text).map(Lake::Folder)
    }

    /// Checks a table's plan, and writes nothing until the result is run.
    pub fn rewrite<'a>(&self, plan: &'a TablePlan, options: &'a Options) -> Result<Rewrite<'a>> {
        match self {
            Lake::Folder(folder) => Rewrite::prepare(folder, plan, options),
        }
    }

    /// Checks that a table's plan can be undone, and writes nothing until the result is run.
    pub fn rollback<'a>(&self, plan: &'a TablePlan) -> Result<Rollback<'a>> {
        match self {
            Lake::Folder(folder) => Rollback::prepare(folder, plan),
        }
    }

    pub fn statistics(&self, wanted: &Wanted) -> Result<Gathered> {
        match self {
            Lake::Folder(folder) => statistics::gather(folder, wanted),
        }
    }
}
