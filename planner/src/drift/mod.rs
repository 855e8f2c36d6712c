//! How a workload changes from one window of days to the next, and when that is worth a new plan.
//!
//! A window is summed up as a [`Profile`]. Two profiles give a [`Drift`]: the paper's score over
//! the joins, and a second one over the filter columns, to which the paper is blind. [`decide`]
//! is the policy of `lakeplan watch`.

mod policy;
mod profile;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::civil::Date;
use serde::Serialize;

pub use policy::{Basis, Decision, MEMORY_WINDOWS, Memory, Planned, Trigger, decide};
pub use profile::{Drift, FILTER_THRESHOLD, FilterChange, JOIN_THRESHOLD, JoinChange, Profile};

use crate::calendar::from_days;
use crate::workload::{Day, Template};
use crate::{Statistics, Workload};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Window {
    pub start: Date,
    /// The last day that it holds.
    pub end: Date,
    pub queries: u64,
    /// From the window before; the first has none.
    pub drift: Option<Drift>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{0}` is not a window; write whole days or weeks, such as 7d or 2w")]
pub struct WindowError(String);

/// Reads `7d`, `2 weeks`, `48h` or `7` as days.
pub fn parse_window(text: &str) -> Result<u32, WindowError> {
    let lower = text.trim().to_ascii_lowercase();
    let number = lower.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let days = number.trim().parse::<u16>().ok().map(u32::from).and_then(|count| {
        match lower[number.len()..].trim_end_matches('s') {
            "" | "d" | "day" => Some(count),
            "w" | "week" => Some(count * 7),
            "h" | "hour" => count.is_multiple_of(24).then_some(count / 24),
            _ => None,
        }
    });
    days.filter(|days| *days > 0).ok_or_else(|| WindowError(text.to_owned()))
}

/// The log cut into windows from its first day on. Those without a query are left out, and so are
/// queries without a time.
pub fn windows(workload: &Workload, statistics: &Statistics, days: u32) -> Vec<Window> {
    let Some((first, last)) = workload.dates() else { return Vec::new() };
    let days = i64::from(days.max(1));
    let dates = workload.templates.iter().flat_map(|t| &t.days).filter_map(|day| day.date);
    let starts: BTreeSet<i64> = dates.map(|date| date - (date - first) % days).collect();
    let mut before: Option<Profile> = None;
    let windows = starts.into_iter().map(|start| {
        let end = (start + days - 1).min(last);
        let profile = Profile::new(&slice(workload, start..=end), statistics);
        let drift = before.as_ref().map(|before| before.drift_to(&profile));
        let queries = before.insert(profile).queries;
        Window { start: from_days(start), end: from_days(end), queries, drift }
    });
    windows.collect()
}

/// The queries that ran on these days. Coverage stays that of the whole log.
pub fn slice(workload: &Workload, dates: RangeInclusive<i64>) -> Workload {
    let is_inside = |day: &&Day| day.date.is_some_and(|date| dates.contains(&date));
    let templates = workload.templates.iter().filter_map(|template| {
        let days: Vec<_> = template.days.iter().filter(is_inside).cloned().collect();
        let Template { id, sql, .. } = template;
        (!days.is_empty()).then(|| Template { id: id.clone(), sql: sql.clone(), days })
    });
    Workload {
        templates: templates.collect(),
        coverage: workload.coverage.clone(),
        overwrites: workload.overwrites.clone(),
    }
}

/// How many queries have no time.
pub fn undated(workload: &Workload) -> u64 {
    let days = workload.templates.iter().flat_map(|template| &template.days);
    days.filter(|day| day.date.is_none()).map(|day| day.count).sum()
}
