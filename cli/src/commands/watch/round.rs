//! One round: from new log files to rewritten tables.

use anyhow::{Result, bail};
use jiff::Timestamp;
use lakeplan_lake::{Lake, Wanted};
use lakeplan_planner::calendar::from_days;
use lakeplan_planner::drift::{self, Basis, MEMORY_WINDOWS, Memory, Trigger};
use lakeplan_planner::plan::plan;
use lakeplan_planner::{Plan, Workload, ddl, replay};

use super::Args;
use super::report::{Rewrite, Round};
use super::state::Store;
use crate::commands::apply::{Consent, Step, carry_out};
use crate::inputs::open_lake;

/// `None` if there is nothing to do and that has been said before.
pub fn run(args: &Args, store: &mut Store, is_first: bool) -> Result<Option<Round>> {
    let state = &mut store.state;
    let read = state.inbox.refresh(&args.log, args.window)?;
    state.is_behind |= read.files > 0;
    let has_other_settings = state.settings.as_ref().is_some_and(|s| *s != args.options.settings());
    let ends_wait = args.no_wait && state.memory.changed_on.is_some();
    let has_work_left = args.apply && state.is_outstanding && is_first;
    let is_due = state.is_behind || has_other_settings || has_work_left || ends_wait;
    if !is_due && !is_first {
        return Ok(None);
    }

    let lake = open_lake(&args.lake)?;
    let time = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let days = state.inbox.log().dates().map(|(first, last)| [first, last].map(from_days));
    let mut round = Round { time, read, days, ..Round::default() };
    if is_due {
        if has_other_settings {
            state.memory = Memory::default();
        }
        look(args, &lake, store, &mut round)?;
        store.state.is_behind = false;
        store.save()?;
        store.record(&round)?;
    }
    Ok(Some(round))
}

fn look(args: &Args, lake: &Lake, store: &mut Store, round: &mut Round) -> Result<()> {
    let (log, defaults) = (store.state.inbox.log(), args.defaults.get());
    let Some((_, today)) = log.dates() else { return Ok(()) };

    let remembered = log.between(today - MEMORY_WINDOWS * i64::from(args.window) + 1..);
    let outlines = lake.outlines(&remembered, &defaults)?;
    let history = remembered.resolve(&outlines, &defaults);
    let patience = if args.no_wait { 0 } else { args.window };
    let Some(decision) =
        drift::decide(&store.state.memory, &history, &outlines, args.window, patience)
    else {
        bail!("no query in the logs was understood; `lakeplan analyze` says why");
    };
    let Basis(first, last) = decision.basis;
    let workload = log.between(first..=last).resolve(&outlines, &defaults);
    round.days = workload.dates().map(|(first, last)| [first, last].map(from_days));
    round.queries = workload.coverage.total;
    round.skipped = workload.coverage.total - workload.coverage.understood;
    let has_work_left = args.apply && store.state.is_outstanding;
    let trigger = match decision.trigger {
        Trigger::Steady if has_work_left => Trigger::First,
        trigger => trigger,
    };
    (round.drift, round.trigger) = (decision.drift, Some(trigger));
    if trigger.plans() {
        replan(args, lake, store, &workload, trigger, round)?;
    }
    store.state.memory = decision.memory;
    Ok(())
}

fn replan(
    args: &Args,
    lake: &Lake,
    store: &mut Store,
    workload: &Workload,
    trigger: Trigger,
    round: &mut Round,
) -> Result<()> {
    let settings = args.options.settings();
    let gathered = lake.statistics(&Wanted::for_workload(workload))?;
    round.notes = gathered.notes;
    let planned = plan(workload, &gathered.statistics, &settings, &mut |_, _| ())?;
    round.plan = Some(store.save_plan("plan.json", &planned)?);
    let rewrites = ddl::rewrites(&planned).into_iter().map(|(table, option)| Rewrite {
        name: table.name.clone(),
        layout: option.layout.to_string(),
        applied: false,
        error: None,
        scan_bytes_before: table.scan_bytes_before,
        predicted_bytes: option.scan_bytes,
        measured_bytes: None,
    });
    round.tables = rewrites.collect();
    if !trigger.may_rewrite() {
        return Ok(());
    }
    if args.apply && !round.tables.is_empty() {
        // `lakeplan rollback` needs this plan, whatever is planned later.
        let name = format!("applied-{}.json", Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ"));
        round.plan = Some(store.save_plan(&name, &planned)?);
        apply(args, lake, &planned, round);
        measure(lake, &planned, workload, round)?;
    }
    store.state.is_outstanding = round.tables.iter().any(|table| !table.applied);
    store.state.settings = Some(settings);
    Ok(())
}

/// One table that fails does not hold up the others.
fn apply(args: &Args, lake: &Lake, planned: &Plan, round: &mut Round) {
    let options = args.rewrite.options();
    let consent = Consent { yes: true, s3_writers_safe: args.s3_writers_safe };
    let rewrite = |table| {
        let pending = lake.rewrite(table, &planned.settings, &options)?;
        carry_out(vec![(Step::of(table, &pending), Some(pending))], consent)
    };
    for ((table, _), report) in ddl::rewrites(planned).into_iter().zip(&mut round.tables) {
        report.error = rewrite(table).err().map(|error| format!("{error:#}"));
        report.applied = report.error.is_none();
    }
}

fn measure(lake: &Lake, planned: &Plan, workload: &Workload, round: &mut Round) -> Result<()> {
    let statistics = lake.statistics(&Wanted::for_workload(workload))?.statistics;
    let measured = replay::measure(workload, &statistics, &planned.settings);
    for table in round.tables.iter_mut().filter(|table| table.applied) {
        let found = measured.iter().find(|found| found.name == table.name);
        table.measured_bytes = found.map(|found| found.scan_bytes);
    }
    Ok(())
}
