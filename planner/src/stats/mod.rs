//! What is known about each table: a summary, its files' bounds, and a sample of its rows.

pub mod history;
mod json;
mod packing;
mod sample;
mod table;
mod trial;
mod value_list;

pub use json::StatisticsError;
pub use sample::{Ranked, Sample, SampleBuilder, SampleColumn, sample_rows_among, sample_rows_for};
pub use table::{Abridged, Column, FileColumn, Files, Format, Level, Table, Writes};
pub use trial::{Encoding, TrialKeys};
pub use value_list::ValueList;

use crate::Name;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    pub tables: Vec<Table>,
    pub views: Vec<View>,
}

/// A view, through which queries are traced to base tables.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct View {
    pub name: Name,
    /// Its query, or the whole `CREATE VIEW` statement.
    pub sql: String,
}

impl Statistics {
    pub fn table(&self, name: &Name) -> Option<&Table> {
        self.tables.iter().find(|table| table.name == *name)
    }

    pub fn bytes(&self) -> u64 {
        self.tables.iter().fold(0, |sum, table| sum.saturating_add(table.bytes))
    }
}
