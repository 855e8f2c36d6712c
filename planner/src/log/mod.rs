//! Reads query logs as they are exported, and keeps a bounded, fair sample of each template.
//!
//! A [`Log`] holds text and counts. It parses nothing until [`Log::resolve`], so one log can be
//! resolved against other statistics, merged with another, cut to a range of days, or saved.

pub(crate) mod csv;
mod fields;
mod intake;
pub(crate) mod json;
mod resolve;
mod sample;
mod script;
pub(crate) mod source;
mod spark;
pub(crate) mod spelling;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::{self, BufRead};
use std::ops::RangeBounds;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use self::intake::Intake;
use self::sample::Days;
pub use self::source::is_ignored;
use crate::stats::View;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Log {
    days: Days,
    /// The views that the log itself creates, by their names in lower case.
    views: BTreeMap<String, View>,
    executions: spark::Executions,
    /// The runs with an id that were read, so that overlapping exports count each once.
    #[serde(skip)]
    seen: FxHashSet<u64>,
}

/// What to assume where the log does not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Defaults {
    pub catalog: Option<String>,
    pub schema: Option<String>,
    /// What `current_date` means in a query with no time, in microseconds since 1970.
    pub now: Option<i64>,
}

#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct LogError {
    pub file: String,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Unreadable(#[from] io::Error),
    #[error("it is {0}; {1}")]
    Binary(&'static str, &'static str),
    #[error("it is empty; a log needs at least one query")]
    Empty,
    #[error(
        "it holds no queries; give SQL statements, JSON or CSV with a `sql` field, a query history export or a Spark event log"
    )]
    Unrecognised,
    #[error("it holds table statistics, not queries; give it as the statistics")]
    Statistics,
    #[error(
        "line {line}: the date `{written}` is ambiguous: its day or its month may come first; write dates like 2026-11-02"
    )]
    AmbiguousDate { line: u64, written: String },
    /// The first damaged record of a file that has no sound one.
    #[error("line {line}: {what}")]
    Record { line: u64, what: String },
}

impl Log {
    /// Adds one file, in any format, compressed or not. After an error the log is as it was.
    ///
    /// The input is read as a stream. To show progress or to cancel, pass a reader that counts
    /// its bytes or returns an error.
    pub fn read(&mut self, name: &str, input: impl BufRead) -> Result<(), LogError> {
        let read = self.read_apart(name, input)?;
        // The reading went on from the executions that were open, and returns those still open.
        self.executions.clear();
        self.merge(read);

        Ok(())
    }

    /// What [`Log::read`] would add.
    pub fn read_apart(&self, name: &str, input: impl BufRead) -> Result<Log, LogError> {
        let read = Intake::new(name, self).read(Box::new(input));
        read.map_err(|problem| LogError { file: name.to_owned(), problem })
    }

    /// The runs that have an id, which a saved log leaves out.
    pub fn run_ids(&self) -> Vec<u64> {
        self.seen.iter().copied().collect()
    }

    /// Takes these runs as read.
    pub fn remember(&mut self, run_ids: &[u64]) {
        self.seen.extend(run_ids);
    }

    /// If no run has a time, puts them all on `day`.
    pub fn dated_if_undated(mut self, day: i64) -> Log {
        if self.dates().is_none() {
            self.days.days = self.days.days.into_values().map(|runs| (day, runs)).collect();
        }
        self
    }

    pub fn merge(&mut self, other: Log) {
        self.days.merge(other.days);
        self.views.extend(other.views);
        self.executions.extend(other.executions);
        self.seen.extend(other.seen);
    }

    /// The runs on the given days since 1970. Runs with no time are on no day.
    pub fn between(&self, days: impl RangeBounds<i64>) -> Log {
        Log { days: self.days.between(days), views: self.views.clone(), ..Log::default() }
    }

    /// The same counts with about `runs` of the sampled runs, and at least one of each template.
    pub fn thinned(&self, runs: usize) -> Log {
        Log { days: self.days.thinned(runs), views: self.views.clone(), ..Log::default() }
    }

    /// The first and last day with a run, where the log has times.
    pub fn dates(&self) -> Option<(i64, i64)> {
        self.days.dates()
    }

    /// All the runs read, those left out too.
    pub fn total(&self) -> u64 {
        self.days.total()
            + self.executions.values().filter_map(spark::Execution::started).count() as u64
    }
}
