//! `lakeplan drift`

use anyhow::{Result, bail};
use lakeplan_planner::drift::{self, Drift, FILTER_THRESHOLD, JOIN_THRESHOLD, Window};
use serde_json::json;

use crate::inputs::LogArgs;
use crate::output::{Output, table};

/// Changes of each kind that are listed for a window. `--json` has them all.
const LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: LogArgs,
    /// Table statistics, CREATE TABLE text, or a lake
    #[arg(long)]
    stats: String,
    /// The days that are compared at a time, such as 7d or 2w
    #[arg(long, default_value = "7d", value_parser = drift::parse_window)]
    window: u32,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let (workload, statistics) = args.log.with_statistics(&[args.stats])?;
    let windows = drift::windows(&workload, &statistics, args.window);
    if windows.is_empty() {
        bail!("no query in the log has a time, and drift needs them; add a `time` field");
    }
    let (undated, coverage) = (drift::undated(&workload), &workload.coverage);
    let data = json!({
        "window_days": args.window,
        "threshold": JOIN_THRESHOLD,
        "filter_threshold": FILTER_THRESHOLD,
        "windows": windows,
        "queries": coverage,
        "undated": undated,
    });
    output.print(&data, || {
        let mut text = overview(&windows);
        for window in &windows {
            let changes = window.drift.as_ref().map(changes).unwrap_or_default();
            if !changes.is_empty() {
                text += &format!("\n{} to {}\n{changes}", window.start, window.end);
            }
        }
        if windows.len() == 1 {
            text += "\nThe log fits in one window. Give a longer log, or a shorter --window.\n";
        }
        let skipped = coverage.total.saturating_sub(coverage.understood);
        if undated + skipped > 0 {
            text += &format!(
                "\nLeft out: {undated} queries without a time, and {skipped} that `lakeplan \
                 analyze` lists as skipped.\n"
            );
        }
        text
    })
}

fn overview(windows: &[Window]) -> String {
    let rows = windows.iter().map(|window| {
        let [joins, filters, verdict] =
            window.drift.as_ref().map_or_else(Default::default, |drift| {
                let verdict = if drift.replan { "plan again" } else { "keep the plan" };
                [
                    format!("{:.3}", drift.score),
                    format!("{:.3}", drift.filter_score),
                    verdict.into(),
                ]
            });
        let days = format!("{} to {}", window.start, window.end);
        [days, window.queries.to_string(), joins, filters, verdict]
    });
    table(["window", "queries", "join drift", "filter drift", ""], rows)
}

fn changes(drift: &Drift) -> String {
    let joins =
        [("new", &drift.new), ("gone", &drift.gone), ("up", &drift.up), ("down", &drift.down)];
    let joins = joins.map(|(word, joins)| {
        listed(joins.iter().map(|join| {
            let (before, after) = (join.before, join.after);
            format!("{word:<6} {} = {}: score {before:.3} to {after:.3}", join.left, join.right)
        }))
    });
    let filters = drift.filters.iter().map(|filter| {
        let [before, after] = [filter.before, filter.after].map(|share| share * 100.0);
        format!("filter {}: {before:.0}% to {after:.0}% of the table's scans", filter.column)
    });
    joins.concat() + &listed(filters)
}

fn listed(lines: impl ExactSizeIterator<Item = String>) -> String {
    let more = lines.len().checked_sub(LISTED).filter(|more| *more > 0);
    let lines = lines.take(LISTED).chain(more.map(|more| format!("       and {more} more")));
    lines.map(|line| format!("  {line}\n")).collect()
}
