//! `lakeplan plan`

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use lakeplan_planner::Plan;
use lakeplan_planner::plan::{Action, BaselineKind, KeepReason, TablePlan, plan};
use lakeplan_planner::units::{format_bytes, format_days};

use crate::inputs::LogArgs;
use crate::options::PlanOptions;
use crate::output::{Output, table};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: LogArgs,
    /// A statistics file, CREATE TABLE text, or a lake
    #[arg(long, value_name = "STATS", required = true, num_args = 1..)]
    stats: Vec<String>,
    /// Write the plan to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: PlanOptions,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let (workload, statistics) = args.log.with_statistics(&args.stats)?;
    if workload.coverage.understood == 0 {
        bail!("no query in the log was understood\n{}", skipped(&workload.coverage));
    }
    let bar = ProgressBar::new(statistics.tables.len() as u64);
    let planned = plan(&workload, &statistics, &args.options.settings(), &mut |done, _| {
        bar.set_position(done as u64)
    });
    bar.finish_and_clear();
    let planned = planned?;
    if let Some(path) = &args.output {
        std::fs::write(path, planned.to_json())
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    output.print(&planned, || {
        let next = args
            .output
            .as_ref()
            .map(|path| format!("Wrote {0}. Next: lakeplan ddl {0}\n", path.display()));
        [
            Some(headline(&planned)),
            Some(tables(&planned)),
            Some(baselines(&planned)),
            Some(notes(&planned)),
            next,
        ]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n")
    })
}

fn headline(plan: &Plan) -> String {
    let before = format_bytes(plan.scan_bytes_before);
    let rewrites = plan.tables.iter().filter(|table| table.action == Action::Rewrite).count();
    if rewrites == 0 {
        return format!("The log scans {before}. Keep every table as it is.\n");
    }
    let change =
        100.0 * (plan.scan_bytes_after as f64 / plan.scan_bytes_before.max(1) as f64 - 1.0);
    let [least, most] = plan.scan_bytes_after_range.map(format_bytes);
    format!(
        "The log scans {before} today and {} with this plan ({change:+.0}%; from {least} to {most}).\n\
         It rewrites {} in {rewrites} of {} tables, and {}.\n",
        format_bytes(plan.scan_bytes_after),
        format_bytes(plan.rewrite_bytes),
        plan.tables.len(),
        plan.payback_days.map_or("never pays back".to_owned(), |days| format!(
            "pays back in {}",
            format_days(days)
        )),
    )
}

fn tables(plan: &Plan) -> String {
    let (unread, mut read): (Vec<_>, Vec<_>) =
        plan.tables.iter().partition(|table| table.keep == KeepReason::NotQueried);
    read.sort_by_key(|table| std::cmp::Reverse(table.scan_bytes_before));
    let row = |table: &TablePlan| {
        let advice = match table.choice() {
            Some(option) => {
                format!("{} Files: {}.", table.reason, option.files)
            }
            None => format!("keep. {}", table.reason),
        };
        let doubt = table
            .unconfirmed
            .as_ref()
            .map(|why| format!(" Unconfirmed: {why}"))
            .unwrap_or_default();
        let [before, after, rewrite] =
            [table.scan_bytes_before, table.scan_bytes_after, table.rewrite_bytes]
                .map(format_bytes);
        [
            table.name.to_string(),
            before,
            after,
            rewrite,
            format!("{:?}", table.level).to_lowercase(),
            advice + &doubt,
        ]
    };
    let mut text =
        table(["Table", "Before", "After", "Rewrite", "From", "Advice"], read.into_iter().map(row));
    if !unread.is_empty() {
        let _ = writeln!(text, "Tables that no query reads: {}", unread.len());
    }
    text
}

fn baselines(plan: &Plan) -> String {
    let others = plan.baselines.iter().map(|baseline| {
        let name = match baseline.kind {
            BaselineKind::Current => "today's layout",
            BaselineKind::MostFiltered => "most-filtered column",
            BaselineKind::Paper => "the paper's plan",
        };
        (name, baseline.scan_bytes, baseline.rewrite_bytes)
    });
    let all = others.chain([("this plan", plan.scan_bytes_after, plan.rewrite_bytes)]);
    table(
        ["Method", "Scans", "Rewrites"],
        all.map(|(name, scan, rewrite)| {
            [name.to_owned(), format_bytes(scan), format_bytes(rewrite)]
        }),
    )
}

fn notes(plan: &Plan) -> String {
    let (queries, settings) = (&plan.queries, &plan.settings);
    let assumptions: String = plan.assumptions.iter().map(|note| format!("{note}\n")).collect();
    format!(
        "Understood {} of {} queries. Engine: {}. Metric: {}.\n{}{assumptions}",
        queries.understood,
        queries.total,
        settings.engine,
        settings.metric,
        skipped(queries),
    )
}

fn skipped(coverage: &lakeplan_planner::workload::Coverage) -> String {
    let lists = [("skipped", &coverage.skipped), ("understood in part", &coverage.partial)];
    let lines = lists.into_iter().flat_map(|(what, list)| {
        list.iter().map(move |runs| format!("  {what} {}: {}\n", runs.count, runs.reason))
    });
    lines.collect()
}
