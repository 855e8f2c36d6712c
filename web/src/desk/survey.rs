//! Sums the inputs up for the page.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use lakeplan_planner::analysis::{Analysis, analyze};
use lakeplan_planner::calendar::to_days;
use lakeplan_planner::graph::{JoinGraph, distinct_joins};
use lakeplan_planner::settings::WINDOW_DAYS;
use lakeplan_planner::workload::Template;
use lakeplan_planner::{Name, drift, replay};

use super::Case;
use crate::protocol::{Choices, Overview, QuerySummary, Window};

/// With these limits the page reads an overview well within its 100 ms.
const MAX_QUERIES: usize = 1000;
const MAX_SQL_CHARS: usize = 2000;
const MAX_LISTED: usize = 50;
const MAX_WINDOWS: usize = 120;

pub(super) fn overview(case: &Case, choices: &Choices) -> Overview {
    let Case { whole, workload, statistics, .. } = case;
    let mut queries = summaries(case);
    let sizes: BTreeMap<_, _> = statistics.tables.iter().map(|t| (&t.name, t.bytes)).collect();
    let tables: BTreeSet<&Name> = queries.iter().flat_map(|query| &query.tables).collect();
    let sized = |name: &Name| (name.clone(), sizes.get(name).copied().unwrap_or(0));
    let tables = tables.into_iter().map(sized).collect();
    queries.truncate(MAX_QUERIES);

    // A log of one week would be a single window, with nothing to compare it to.
    let span = whole.dates().map_or(0, |(first, last)| last - first + 1);
    let suited = if span as f64 > WINDOW_DAYS { WINDOW_DAYS as u32 } else { 1 };
    let window_days = choices.window_days.unwrap_or(suited);
    let windows = drift::windows(whole, statistics, window_days);
    let latest = windows.len().saturating_sub(MAX_WINDOWS);
    let window = |drift::Window { start, end, queries, drift }| Window {
        days: (to_days(start), to_days(end)),
        queries,
        drift,
    };
    Overview {
        analysis: shortened(analyze(workload, statistics, &case.settings)),
        queries,
        tables,
        joins: JoinGraph::new(workload, statistics).edges(),
        window_days,
        windows: windows.into_iter().skip(latest).map(window).collect(),
    }
}

/// Each list has its most important entries first.
fn shortened(mut analysis: Analysis) -> Analysis {
    (analysis.tables, analysis.joins) = Default::default();
    analysis.filters.truncate(MAX_LISTED);
    analysis.findings.truncate(MAX_LISTED);
    analysis.reality.truncate(MAX_LISTED);
    analysis.queries.skipped.truncate(MAX_LISTED);
    analysis.queries.partial.truncate(MAX_LISTED);
    analysis.findings.iter_mut().for_each(|finding| finding.query = excerpt(&finding.query));
    analysis.reality.iter_mut().for_each(|run| run.sql = excerpt(&run.sql));
    analysis
}

/// The heaviest first. Weights are left aside, so that changing one does not move its row.
fn summaries(case: &Case) -> Vec<QuerySummary> {
    let mut settings = case.settings.clone();
    settings.weights.clear();
    let mut scanned = BTreeMap::<String, u64>::new();
    let measured = replay::measure(&case.workload, case.statistics, &settings);
    for cost in measured.into_iter().flat_map(|table| table.templates) {
        let sum = scanned.entry(cost.id).or_default();
        *sum = sum.saturating_add(cost.scan_bytes);
    }
    let summary = |template: &Template| {
        let scans = template.queries().flat_map(|query| &query.scans);
        let tables: BTreeSet<_> = scans.map(|scan| &scan.table).collect();
        QuerySummary {
            id: template.id.clone(),
            sql: excerpt(&template.sql),
            runs: template.count(),
            scan_bytes: scanned.get(&template.id).copied(),
            tables: tables.into_iter().cloned().collect(),
            joins: template.queries().take(1).flat_map(distinct_joins).collect(),
        }
    };
    let mut queries: Vec<_> = case.workload.templates.iter().map(summary).collect();
    queries.sort_by_key(|query| Reverse((query.scan_bytes, query.runs)));
    queries
}

pub(super) fn excerpt(sql: &str) -> String {
    match sql.char_indices().nth(MAX_SQL_CHARS) {
        Some((end, _)) => format!("{} …", &sql[..end]),
        None => sql.to_owned(),
    }
}
