//! `lakeplan analyze`

use anyhow::Result;
use lakeplan_planner::analysis::{self, Analysis, Comparison, Confirmation, Finding};
use lakeplan_planner::collect::{self, Platform};
use lakeplan_planner::settings::Metric;
use lakeplan_planner::units::format_bytes;
use lakeplan_planner::workload::Skipped;
use lakeplan_planner::{Engine, Settings};
use serde::Serialize;

use crate::inputs::LogArgs;
use crate::output::{Output, print_exactly, printable, table};
use crate::plan_file::read_plan;

/// People see this many rows of each list; `--json` has them all.
const SHOWN: usize = 20;
const EXCERPT_CHARS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: LogArgs,
    /// Table statistics, CREATE TABLE text, DESCRIBE DETAIL output, or a lake
    #[arg(long, value_name = "STATS", num_args = 1..)]
    stats: Vec<String>,
    /// A plan that was carried out before this log: check its gain against the logged bytes
    #[arg(long)]
    plan: Option<String>,
    /// Print a read-only script that collects the missing statistics: spark, databricks, trino-delta, trino-iceberg or athena-delta
    #[arg(long, value_name = "PLATFORM")]
    script: Option<Platform>,
    /// The engine that findings and predictions are for
    #[arg(long, default_value_t)]
    engine: Engine,
    /// columns: the bytes of the columns read; files: the whole size of the files read
    #[arg(long, default_value_t)]
    metric: Metric,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    analysis: Analysis,
    #[serde(skip_serializing_if = "Option::is_none")]
    confirmation: Option<Confirmation>,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let plan = args.plan.as_deref().map(read_plan).transpose()?;
    let (workload, statistics) = match plan.as_ref().map(|plan| plan.outlines()) {
        Some(outlines) if args.stats.is_empty() => (args.log.workload(&outlines)?, outlines),
        _ => args.log.with_statistics(&args.stats)?,
    };
    if let Some(platform) = args.script {
        let script = collect::script(&workload, &statistics, platform);
        eprintln!("{}", printable(&format!("{}\n{}", script.scans, script.instructions)));
        return if output.json {
            output.print(&script, String::new)
        } else {
            print_exactly(&script.text)
        };
    }
    let confirmation = plan.as_ref().map(|plan| analysis::confirm(plan, &workload)).transpose()?;
    let settings = Settings { engine: args.engine, metric: args.metric, ..Settings::default() };
    let report =
        Report { analysis: analysis::analyze(&workload, &statistics, &settings), confirmation };
    output.print(&report, || match &report.confirmation {
        Some(confirmation) => {
            format!("{}\n{}", report.analysis.queries.headline(), confirmation.summary)
        }
        None => describe(&report.analysis),
    })
}

fn describe(analysis: &Analysis) -> String {
    let Analysis { queries, tables, joins, filters, findings, reality, .. } = analysis;
    let or_unknown = |bytes: Option<u64>| bytes.map_or("-".to_owned(), format_bytes);
    let reason = |skipped: &Skipped| {
        [skipped.count.to_string(), skipped.reason.clone(), excerpt(&skipped.example)]
    };
    let sections = [
        format!("{}\n", queries.headline()),
        section(["skipped", "reason", "example"], &queries.skipped, reason),
        section(["in part", "reason", "example"], &queries.partial, reason),
        section(["table", "queries", "scanned"], tables, |t| {
            [t.name.to_string(), t.queries.to_string(), or_unknown(t.scan_bytes)]
        }),
        section(["join", "with", "queries", "score"], joins, |j| {
            [j.left.clone(), j.right.clone(), j.queries.to_string(), format!("{:.3}", j.score)]
        }),
        section(["filter", "queries"], filters, |filter| {
            [filter.column.clone(), filter.queries.to_string()]
        }),
        section(["predicted", "logged", "agree", "runs", "template"], reality, comparison),
        findings.iter().take(SHOWN).map(finding).collect::<Vec<_>>().join("\n")
            + &more(findings.len()),
        analysis.needs.clone().unwrap_or_default(),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn section<T, const N: usize>(
    header: [&str; N],
    items: &[T],
    row: impl Fn(&T) -> [String; N],
) -> String {
    match items {
        [] => String::new(),
        _ => table(header, items.iter().take(SHOWN).map(row)) + &more(items.len()),
    }
}

fn more(count: usize) -> String {
    if count > SHOWN { format!("and {} more; see --json\n", count - SHOWN) } else { String::new() }
}

fn comparison(comparison: &Comparison) -> [String; 5] {
    let files = |count: f64| format!("{count:.0} files");
    let (predicted, logged) = match comparison.logged_bytes {
        Some(bytes) => (format_bytes(comparison.predicted_bytes), format_bytes(bytes)),
        None => (files(comparison.predicted_files), files(comparison.logged_files.unwrap_or(0.0))),
    };
    let agrees = if comparison.agrees { "yes" } else { "no" };
    [predicted, logged, agrees.to_owned(), comparison.runs.to_string(), excerpt(&comparison.sql)]
}

fn finding(finding: &Finding) -> String {
    let Finding { table, problem, fix, queries, bytes, query, .. } = finding;
    let stake =
        if *bytes > 0 { format!(", scanning {}", format_bytes(*bytes)) } else { String::new() };
    format!(
        "{table}: {problem}\n  Queries: {queries}{stake}, such as {}\n  Fix: {fix}\n",
        excerpt(query)
    )
}

fn excerpt(text: &str) -> String {
    let line = text.split_whitespace().take(EXCERPT_CHARS).collect::<Vec<_>>().join(" ");
    line.char_indices()
        .nth(EXCERPT_CHARS)
        .map_or_else(|| line.clone(), |(end, _)| format!("{}…", &line[..end]))
}
