//! What a log asks of each table: templates, their scans and their joins.

mod display;
mod overwrites;

pub use overwrites::Overwrites;
use serde::{Deserialize, Serialize};

use crate::{Name, Predicate};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub templates: Vec<Template>,
    pub coverage: Coverage,
    #[serde(default)]
    pub overwrites: Vec<Overwrites>,
}

/// How much of the log was understood.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    /// `understood` plus all that is `skipped`.
    pub total: u64,
    pub understood: u64,
    /// Most frequent first.
    pub skipped: Vec<Skipped>,
    /// The skipped runs that there is nothing to learn from: failed, cached, reading no table.
    pub left_out: u64,
    /// Understood runs in which a name could not be traced to a base column.
    pub partial: Vec<Skipped>,
    /// The bytes that the log measured, over the runs that are not `left_out`.
    pub logged_bytes: u64,
    pub understood_bytes: u64,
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
    pub logged: Logged,
}

/// What the engine itself measured for one run, where the log has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Logged {
    /// The size of the files that were not skipped.
    pub file_bytes: Mean,
    /// The bytes fetched from those files.
    pub read_bytes: Mean,
    pub files: Mean,
}

/// A mean over the runs that logged a figure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mean {
    pub runs: u64,
    pub sum: f64,
}

impl Mean {
    pub fn of(figure: Option<f64>, runs: u64) -> Self {
        figure.map_or_else(Mean::default, |figure| Mean { runs, sum: figure * runs as f64 })
    }

    pub fn get(self) -> Option<f64> {
        (self.runs > 0).then(|| self.sum / self.runs as f64)
    }

    pub fn add(&mut self, other: Mean) {
        self.runs = self.runs.saturating_add(other.runs);
        self.sum += other.sum;
    }
}

impl Logged {
    pub fn add(&mut self, other: Logged) {
        self.file_bytes.add(other.file_bytes);
        self.read_bytes.add(other.read_bytes);
        self.files.add(other.files);
    }

    /// A run's bytes, in whichever way they were measured.
    pub fn bytes(&self) -> Option<f64> {
        self.file_bytes.get().or(self.read_bytes.get())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// How many of the day's runs this one stands for.
    pub weight: f64,
    pub scans: Vec<Scan>,
    pub joins: Vec<Join>,
    /// The scan that a MERGE writes to.
    pub merge_target: Option<usize>,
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
    /// Join keys that an engine infers are not null.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<Name>,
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
