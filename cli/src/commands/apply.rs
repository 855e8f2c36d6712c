//! `lakeplan apply`: carries a plan out.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use lakeplan_lake::{Lake, Options, Outcome, Pending, Wanted};
use lakeplan_planner::plan::{Action, TablePlan};
use lakeplan_planner::units::{MB, format_bytes, parse_bytes};
use lakeplan_planner::{LayoutKind, Name, Plan, replay};
use serde::Serialize;
use serde_json::json;

use crate::inputs::{DefaultArgs, lake_statistics, open_lake, read_logs, resolve_on};
use crate::output::{Output, printable, table};
use crate::plan_file::read_plan;
use crate::signals::{self, INTERRUPT};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    rewrite: RewriteArgs,
    /// Price tables that have changed since the plan by replaying this log
    #[arg(long = "log", value_name = "LOG", num_args = 1..)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    defaults: DefaultArgs,
}

/// Which tables to change, and the leave to do it.
#[derive(clap::Args)]
pub struct TargetArgs {
    /// A plan file, or a link
    pub plan: String,
    /// A Delta table, a folder of tables, the storage URL of either, or sc://host:port
    #[arg(long)]
    pub lake: String,
    /// Only these tables of the plan
    #[arg(long = "table", value_name = "NAME")]
    pub tables: Vec<String>,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Consent {
    /// Write without asking
    #[arg(long)]
    pub yes: bool,
    /// On S3: every other writer commits by conditional put, or is paused
    #[arg(long)]
    pub s3_writers_safe: bool,
}

#[derive(Clone, clap::Args)]
pub struct RewriteArgs {
    /// Rewrite only the files added since the last run
    #[arg(long)]
    incremental: bool,
    /// Rewrite only these partitions, such as "day >= '2026-11-01'"
    #[arg(long = "where", value_name = "CONDITION")]
    partitions: Option<String>,
    /// The memory to use; rows beyond it are spilled to disk
    #[arg(long, default_value = "1GB", value_name = "SIZE", value_parser = parse_memory)]
    memory: u64,
    /// Where to spill [default: the temporary folder]
    #[arg(long, value_name = "DIR")]
    spill_dir: Option<PathBuf>,
}

fn parse_memory(text: &str) -> Result<u64, String> {
    let bytes = parse_bytes(text).map_err(|error| error.to_string())?;
    if bytes < 16 * MB { Err("give at least 16MB".to_owned()) } else { Ok(bytes) }
}

#[derive(Serialize)]
pub struct Step {
    pub name: Name,
    pub layout: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What Spark is asked to run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<String>,
}

impl Step {
    fn idle(table: &TablePlan, note: &str) -> Self {
        Step {
            name: table.name.clone(),
            layout: table.layout.to_string(),
            outcome: Outcome::default(),
            note: Some(note.to_owned()).filter(|note| !note.is_empty()),
            statements: Vec::new(),
        }
    }

    pub fn of(table: &TablePlan, pending: &Pending) -> Self {
        let (warnings, statements) = pending.details();
        let notes = repriced(table, pending).into_iter().chain(warnings);
        let notes: Vec<_> = notes.map(|note| note.trim_end_matches('.').to_owned()).collect();
        Step { outcome: pending.preview(), statements, ..Step::idle(table, &notes.join(". ")) }
    }
}

impl TargetArgs {
    /// The plan, with only the tables to rewrite.
    pub fn read_plan(&self) -> Result<Plan> {
        let mut plan = read_plan(&self.plan)?;
        let is_named =
            |table: &TablePlan, name: &String| table.name.ends_with(&name.as_str().into());
        if let Some(name) =
            self.tables.iter().find(|name| !plan.tables.iter().any(|t| is_named(t, name)))
        {
            bail!("the plan has no table `{name}`");
        }
        plan.tables.retain(|table| {
            table.action == Action::Rewrite
                && (self.tables.is_empty() || self.tables.iter().any(|name| is_named(table, name)))
        });
        Ok(plan)
    }
}

impl Consent {
    /// Whether to go ahead with `steps`. Without a terminal, only the flags can say so.
    pub fn is_given(self, steps: &[Step], on_s3: bool) -> Result<bool> {
        if steps.iter().all(|step| step.outcome.files_removed + step.outcome.files_added == 0) {
            return Ok(false);
        }
        if !self.yes && !ask(&format!("{}Go ahead?", listed(steps)))? {
            return Ok(false);
        }
        let risk = "On S3, a writer that does not commit by conditional put (such as Spark's \
            default, or one that locks through DynamoDB) can overwrite this commit.";
        if on_s3
            && !self.s3_writers_safe
            && !ask(&format!("{risk}\nAre all other writers compatible or paused?"))?
        {
            bail!("{risk} Once all other writers are compatible or paused, add --s3-writers-safe");
        }
        Ok(true)
    }
}

fn ask(question: &str) -> Result<bool> {
    let mut answer = String::new();
    if std::io::stdin().is_terminal() {
        eprint!("{} [y/N] ", printable(question));
        std::io::stdin().read_line(&mut answer)?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let (mut plan, lake) = (args.target.read_plan()?, open_lake(&args.target.lake)?);
    let mut dropped = Vec::new();
    if !args.logs.is_empty() {
        dropped = reprice(&mut plan, &lake, &args)?;
    }
    let options = args.rewrite.options();
    let mut steps = carry_out(prepare(&plan, &lake, &options)?, args.target.consent)?;
    steps.extend(dropped);
    report(&steps, output)
}

impl RewriteArgs {
    pub fn options(&self) -> Options {
        let usual = Options::default();
        Options {
            incremental: self.incremental,
            partitions: self.partitions.clone(),
            memory: self.memory,
            spill_folder: self.spill_dir.clone().unwrap_or(usual.spill_folder),
            interrupt: INTERRUPT.is_requested.clone(),
        }
    }
}

/// Each step, and what is to be done for it.
type Work<'a> = Vec<(Step, Option<Pending<'a>>)>;

/// Checks every table before anything is written to any.
fn prepare<'a>(plan: &'a Plan, lake: &'a Lake, options: &'a Options) -> Result<Work<'a>> {
    let mut tables = Vec::new();
    for table in plan.tables.iter().filter(|table| table.action == Action::Rewrite) {
        let rewrite = lake.rewrite(table, &plan.settings, options);
        tables.push((table, rewrite.with_context(|| format!("table {}", table.name))?));
    }
    // Compaction may have found nothing to merge, which leaves no trace of the run.
    let is_unfinished = |(table, rewrite): &(&TablePlan, Pending)| {
        table.layout.kind != LayoutKind::Compact
            && !rewrite.is_repeat()
            && rewrite.preview().files_removed > 0
    };
    let resumes = !options.incremental && tables.iter().any(is_unfinished);
    let work = tables.into_iter().map(|(table, rewrite)| match resumes && rewrite.is_repeat() {
        true => (
            Step::idle(
                table,
                "an earlier run finished it; to rewrite it again, name it with --table",
            ),
            None,
        ),
        false => (Step::of(table, &rewrite), Some(rewrite)),
    });
    Ok(work.collect())
}

pub fn carry_out(work: Work, consent: Consent) -> Result<Vec<Step>> {
    let (mut steps, pending): (Vec<_>, Vec<_>) = work.into_iter().unzip();
    if !consent.is_given(&steps, pending.iter().flatten().any(Pending::is_on_s3))? {
        return Ok(steps);
    }
    let bar = ProgressBar::new(steps.iter().map(|step| 2 * step.outcome.bytes_removed).sum());
    bar.set_style(ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")?);
    for (at, pending) in pending.into_iter().enumerate() {
        let Some(pending) = pending else { continue };
        bar.set_message(printable(&steps[at].name.to_string()));
        let outcome = signals::deferred(|| pending.run(&|bytes| bar.inc(bytes)));
        steps[at].outcome = outcome.with_context(|| failed_at(&steps, at))?;
    }
    bar.finish_and_clear();
    Ok(steps)
}

/// Names the table that failed, and those that were committed before it.
fn failed_at(steps: &[Step], at: usize) -> String {
    let done = steps[..at].iter().filter(|step| step.outcome.version.is_some());
    match lakeplan_planner::name::joined(done.map(|step| &step.name)) {
        done if done.is_empty() => format!("table {}", steps[at].name),
        done => format!("after committing {done}: table {}", steps[at].name),
    }
}

/// A plan holds no queries, so without a log its figures are scaled by the table's size.
fn repriced(table: &TablePlan, rewrite: &Pending) -> Option<String> {
    let (version, bytes) = rewrite.table_now()?;
    let planned = table
        .table
        .version
        .filter(|planned| *planned != version && rewrite.preview().files_removed > 0)?;
    let growth = bytes as f64 / table.table.bytes.max(1) as f64;
    let [before, after] = [table.scan_bytes_before, table.scan_bytes_after]
        .map(|scan| format_bytes((scan as f64 * growth) as u64));
    Some(format!(
        "planned at version {planned}, found at {version} with {}; re-priced, its scans fall from {before} to {after}",
        format_bytes(bytes)
    ))
}

/// Replays the log on tables that have changed, and takes out those that no longer gain.
fn reprice(plan: &mut Plan, lake: &Lake, args: &Args) -> Result<Vec<Step>> {
    let workload = resolve_on(lake, &read_logs(&args.logs)?, &args.defaults)?;
    let tables = Wanted::for_workload(&workload).tables;
    let statistics = lake_statistics(lake, &Wanted { tables, ..Wanted::default() })?;
    let mut dropped = Vec::new();
    for table in &mut plan.tables {
        let now = statistics.tables.iter().find(|now| now.id.is_some() && now.id == table.table.id);
        let Some(now) = now.filter(|now| now.version != table.table.version) else { continue };
        let priced =
            replay::explain(&workload, &statistics, &plan.settings, &now.name, &table.layout)?;
        (table.scan_bytes_before, table.scan_bytes_after) =
            (priced.scan_bytes_before, priced.scan_bytes_after);
        table.table.bytes = now.bytes;
        if priced.scan_bytes_after >= priced.scan_bytes_before {
            table.action = Action::Keep;
            let why = "re-priced, this layout no longer scans less, so the table is kept";
            dropped.push(Step::idle(table, why));
        }
    }
    Ok(dropped)
}

pub fn report(steps: &[Step], output: Output) -> Result<()> {
    let written = steps.iter().any(|step| step.outcome.version.is_some());
    output.print(&json!({"written": written, "tables": steps}), || match written {
        _ if steps.is_empty() => {
            "The plan rewrites no table, so there is nothing to do.".to_owned()
        }
        false if steps.iter().any(|step| step.outcome.files_removed > 0) => {
            format!("{}\nNothing was written. Add --yes to do this.", listed(steps))
        }
        _ => listed(steps),
    })
}

fn listed(steps: &[Step]) -> String {
    let files = |count: usize, bytes| match count {
        0 => String::new(),
        _ => format!("{count} files, {}", format_bytes(bytes)),
    };
    let row = |Step { name, layout, outcome, .. }: &Step| {
        let state = match outcome.version {
            Some(version) => format!("committed version {version}"),
            None if outcome.files_removed == 0 => "nothing to do".to_owned(),
            None => "to do".to_owned(),
        };
        let (removed, added) = (
            files(outcome.files_removed, outcome.bytes_removed),
            files(outcome.files_added, outcome.bytes_added),
        );
        [name.to_string(), layout.clone(), removed, added, state]
    };
    let notes =
        steps.iter().filter_map(|step| Some(format!("{}: {}.\n", step.name, step.note.as_ref()?)));
    table(["Table", "Planned layout", "Out", "In", "State"], steps.iter().map(row))
        + &notes.collect::<String>()
}
