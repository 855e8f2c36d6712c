//! `lakeplan verify`: what the log scans of the real files, beside what a plan predicted.

use anyhow::Result;
use lakeplan_lake::Wanted;
use lakeplan_planner::settings::Metric;
use lakeplan_planner::units::format_bytes;
use lakeplan_planner::{Engine, Name, replay};
use serde::Serialize;

use crate::inputs::{LogArgs, lake_statistics, open_lake, resolve_on};
use crate::output::{Output, table};
use crate::plan_file::read_plan;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: LogArgs,
    /// A Delta table, a folder of tables, the storage URL of either, or sc://host:port
    #[arg(long)]
    lake: String,
    /// Show this plan's predictions, and use its settings
    #[arg(long)]
    plan: Option<String>,
    /// columns or files [default: the plan's, or columns]
    #[arg(long)]
    metric: Option<Metric>,
    /// Whose skipping rules to use [default: the plan's, or spark]
    #[arg(long)]
    engine: Option<Engine>,
}

#[derive(Serialize)]
struct Compared {
    name: Name,
    scan_bytes: u64,
    predicted_bytes: Option<u64>,
    scan_bytes_before: Option<u64>,
    /// Of a table that the plan gives a fitted layout: the share of its bytes that follow the cuts.
    #[serde(skip_serializing_if = "Option::is_none")]
    share_in_layout: Option<f64>,
}

/// A fitted table with less than this share of its bytes in the layout gets a warning.
const INTACT_SHARE: f64 = 0.8;

pub fn run(args: Args, output: Output) -> Result<()> {
    let (lake, plan) = (open_lake(&args.lake)?, args.plan.as_deref().map(read_plan).transpose()?);
    let planned = plan.as_ref().map(|plan| plan.settings.clone()).unwrap_or_default();
    let mut settings = planned.clone();
    settings.metric = args.metric.unwrap_or(settings.metric);
    settings.engine = args.engine.unwrap_or(settings.engine);
    if plan.is_some() && settings != planned {
        eprintln!(
            "note: the plan's predictions are for another metric or engine, and are left out"
        );
    }
    let predicts = settings == planned;

    let workload = resolve_on(&lake, &args.log.read()?, &args.log.defaults)?;
    let statistics =
        lake_statistics(&lake, &Wanted { files: usize::MAX, ..Wanted::for_workload(&workload) })?;
    let compare = |measured: replay::Measured| {
        let tables = || plan.iter().flat_map(|plan| &plan.tables);
        let exact = tables().find(|table| table.name == measured.name);
        let is_near = |name: &Name| name.ends_with(&measured.name) || measured.name.ends_with(name);
        let table = exact.or_else(|| tables().find(|table| is_near(&table.name)));
        let real = statistics.table(&measured.name).zip(table);
        let table = table.filter(|_| predicts);
        Compared {
            share_in_layout: real
                .and_then(|(real, plan)| replay::share_inside_cuts(real, &plan.layout)),
            predicted_bytes: table.map(|table| table.scan_bytes_after),
            scan_bytes_before: table.map(|table| table.scan_bytes_before),
            scan_bytes: measured.scan_bytes,
            name: measured.name,
        }
    };
    let tables: Vec<_> =
        replay::measure(&workload, &statistics, &settings).into_iter().map(compare).collect();
    let total: u64 = tables.iter().map(|table| table.scan_bytes).sum();
    let coverage = &workload.coverage;
    output.print(
        &serde_json::json!({"scan_bytes": total, "tables": tables, "queries": coverage}),
        || {
            let listed = table(
                ["Table", "Before", "Predicted", "Measured", "Error"],
                tables.iter().map(row),
            );
            let erased: String = tables.iter().filter_map(erasure).collect();
 format!(
"{listed}\n{erased}{} of {} queries were understood, and scan {} by the metric `{}`.",
                coverage.understood,
                coverage.total,
                format_bytes(total),
                settings.metric
            )
        },
    )
}

fn row(table: &Compared) -> [String; 5] {
    let [before, predicted] = [table.scan_bytes_before, table.predicted_bytes]
        .map(|bytes| bytes.map(format_bytes).unwrap_or_default());
    let error = table.predicted_bytes.filter(|_| table.scan_bytes > 0);
    let error = error
        .map(|bytes| format!("{:+.1}%", (bytes as f64 / table.scan_bytes as f64 - 1.0) * 100.0));
    [
        table.name.to_string(),
        before,
        predicted,
        format_bytes(table.scan_bytes),
        error.unwrap_or_default(),
    ]
}

fn erasure(table: &Compared) -> Option<String> {
    let share = table.share_in_layout.filter(|share| *share < INTACT_SHARE)?;
    Some(format!(
        "{}: only {:.0}% of its bytes follow the fitted layout. It was not applied, or an OPTIMIZE, a \
         rebuild or appends have erased it; `lakeplan apply` writes it again.\n",
        table.name,
        100.0 * share
    ))
}
