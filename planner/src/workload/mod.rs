//! What a log asks of each table: templates, their scans and their joins.

use serde::{Deserialize, Serialize};

use crate::{Name, Predicate};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub templates: Vec<Template>,
    pub coverage: Coverage,
}

/// How much of the log was understood.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub total: u64,
    pub understood: u64,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub reason: String,
    pub count: u64,
    pub example: String,
}

/// Queries that differ only in their literals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// The same for the same shape, in any log.
    pub id: String,
    /// One of the queries, to show.
    pub sql: String,
    /// In order of time.
    pub days: Vec<Day>,
}

/// A template's runs on one day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Day {
    /// Days since 1970, where the log has times.
    pub date: Option<i64>,
    pub count: u64,
    /// The mean over the runs that logged one.
    pub duration_ms: Option<f64>,
    /// A fair, non-empty sample of the runs.
    pub samples: Vec<Query>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// How many of the day's runs this one stands for.
    pub weight: f64,
    pub scans: Vec<Scan>,
    pub joins: Vec<Join>,
}

/// One read of a base table. Where statistics know the table, names are spelled as they do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    pub table: Name,
    /// With what every engine pushes down to it and carries across join keys.
    pub predicate: Predicate,
    /// The leaf columns read, those filtered on too; `None` is all of them.
    pub columns: Option<Vec<Name>>,
    pub runtime_filters: Vec<RuntimeFilter>,
}

/// A join lets this scan drop the rows whose `column` is not among the keys that `source` yields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuntimeFilter {
    pub column: Name,
    pub source: ScanColumn,
}

/// An equality between two scans' columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    pub left: ScanColumn,
    pub right: ScanColumn,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScanColumn {
    /// An index into [`Query::scans`].
    pub scan: usize,
    pub column: Name,
}

impl Workload {
    /// The first and last day with a query, where the log has times.
    pub fn dates(&self) -> Option<(i64, i64)> {
        let dates = || self.templates.iter().flat_map(|t| &t.days).filter_map(|day| day.date);
        dates().min().zip(dates().max())
    }
}

impl Template {
    pub fn count(&self) -> u64 {
        self.days.iter().map(|day| day.count).sum()
    }

    /// The sampled runs, earliest day first. Their weights add up to [`Template::count`].
    pub fn queries(&self) -> impl Iterator<Item = &Query> {
        self.days.iter().flat_map(|day| &day.samples)
    }
}
