//! Real tables: their statistics, and rewriting them.
//!
//! A [`Lake`] is a set of tables. `delta` reads and extends a table's log, `data` reads and
//! writes its Parquet files, and `store` hides where both lie.

mod data;
mod delta;
pub mod demo;
mod error;
mod folder;
mod statistics;
mod store;
mod workers;

pub use error::{Error, Result};
pub use folder::Folder;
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

    pub fn statistics(&self, wanted: &Wanted) -> Result<Gathered> {
        match self {
            Lake::Folder(folder) => statistics::gather(folder, wanted),
        }
    }
}
