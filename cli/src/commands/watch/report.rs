//! What one round of `watch` found and did.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, bail};
use jiff::civil::Date;
use lakeplan_planner::Name;
use lakeplan_planner::drift::{Drift, Trigger};
use lakeplan_planner::units::format_bytes;
use serde::Serialize;

use super::inbox::Arrivals;

#[derive(Default, Serialize)]
pub struct Round {
    pub time: String,
    pub read: Arrivals,
    /// The first and last day of the queries that were looked at.
    pub days: Option<[Date; 2]>,
    pub queries: u64,
    /// Those among them that were not understood.
    pub skipped: u64,
    pub drift: Option<Drift>,
    pub trigger: Option<Trigger>,
    pub plan: Option<PathBuf>,
    pub tables: Vec<Rewrite>,
    pub notes: Vec<String>,
}

/// Scan bytes are totals over the round's queries.
#[derive(Serialize)]
pub struct Rewrite {
    pub name: Name,
    pub layout: String,
    pub applied: bool,
    pub error: Option<String>,
    pub scan_bytes_before: u64,
    pub predicted_bytes: u64,
    /// By the statistics of the files that were really written.
    pub measured_bytes: Option<u64>,
}

impl Round {
    pub fn failure(&self) -> Result<()> {
        match self.tables.iter().filter(|table| table.error.is_some()).count() {
            0 => Ok(()),
            count => bail!(
                "{count} of the rewrites failed; they are tried again with the next logs, or after a restart"
            ),
        }
    }

    fn verdict(&self) -> &'static str {
        match self.trigger {
            None if self.days.is_none() => "No queries yet.",
            None => "Nothing new.",
            Some(Trigger::Steady) => "The plan still fits.",
            Some(Trigger::First) => "Planned.",
            Some(Trigger::Changed) => {
                "The workload has changed, and is planned for. Rewrites wait until the change has lasted a window, or for --no-wait."
            }
            Some(Trigger::Lasted) => "The workload has changed, and is planned for.",
            Some(Trigger::CameBack) => {
                "The workload goes back and forth, so one plan serves both sides."
            }
            Some(Trigger::Expired) => "The plan was old, and is made afresh.",
        }
    }
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} New or changed log files: {}.", self.time, self.read.files)?;
        if let Some([first, last]) = self.days.filter(|_| self.trigger.is_some()) {
            write!(
                f,
                " {} queries from {first} to {last}, {} skipped.",
                self.queries, self.skipped
            )?;
        }
        if let Some(drift) = &self.drift {
            write!(f, " Drift: joins {:.3}, filters {:.3}.", drift.score, drift.filter_score)?;
        }
        writeln!(f, "\n  {}", self.verdict())?;
        self.tables.iter().try_for_each(|table| writeln!(f, "  {table}"))?;
        if let Some(path) = &self.plan {
            let keeps = if self.tables.is_empty() { "Every table is kept. " } else { "" };
            writeln!(f, "  {keeps}The plan is in {}", path.display())?;
        }
        if self.read.runs_left_out > 0 {
            let count = self.read.runs_left_out;
            writeln!(
                f,
                "  Left out {count} runs that are unfinished, undated or far outside the window."
            )?;
        }
        self.read.problems.iter().try_for_each(|problem| writeln!(f, "  skipped {problem}"))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "  {note}"))
    }
}

impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Rewrite { name, layout, .. } = self;
        let [before, predicted] = [self.scan_bytes_before, self.predicted_bytes].map(format_bytes);
        match (&self.error, self.applied) {
            (Some(error), _) => return write!(f, "{name}: could not rewrite as {layout}: {error}"),
            (None, true) => write!(f, "{name}: rewrote as {layout}")?,
            (None, false) => write!(f, "{name}: would rewrite as {layout}")?,
        }
        write!(f, "; scanned {before}, predicted {predicted}")?;
        self.measured_bytes
            .iter()
            .try_for_each(|bytes| write!(f, ", measured {}", format_bytes(*bytes)))
    }
}
