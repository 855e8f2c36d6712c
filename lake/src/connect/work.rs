//! Decides what a plan, or its undoing, asks of a table as it is now.

use lakeplan_planner::ddl::{self, Earlier, Scope, Step};
use lakeplan_planner::plan::TablePlan;
use lakeplan_planner::stats::{Format, Table};
use lakeplan_planner::{Layout, LayoutKind, Settings};

use super::record::{Covered, Record, tag};
use super::rows::count;
use super::session::Session;
use super::table::{Commit, Live};
use super::{if_allowed, quoted};
use crate::rewrite::{check_id, check_schema};
use crate::{Error, Options, Result};

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Apply(&'a Options),
    Undo,
}

/// Without statements there is nothing to do.
#[derive(Default)]
pub struct Work {
    pub steps: Vec<Step>,
    /// What the table holds while the steps run, and once its files are rewritten.
    pub records: [Option<Record>; 2],
    /// The table has had this layout, and has been written since.
    pub is_repeat: bool,
}

/// The record of this plan's move, begun or ended.
fn own_record<'a>(plan: &TablePlan, live: &'a Live) -> Option<&'a Record> {
    live.record.as_ref().map(|(record, _)| record).filter(|record| record.tag == tag(plan))
}

/// Whether this is the plan's table, or what the plan's own move replaced it with.
pub fn check_identity(plan: &TablePlan, live: &Live) -> Result<()> {
    let (planned, found) = (&plan.table, &live.table);
    let as_it_was =
        |record: &Record| check_id(planned, &Table { id: record.id.clone(), ..found.outline() });
    if planned.format != found.format && planned.id.is_some() {
        return Err(Error::StalePlan("it has another format than the plan's table".into()));
    }
    check_id(planned, found)
        .or_else(|error| own_record(plan, live).map_or(Err(error), as_it_was))?;
    // Where Spark cannot read an Iceberg table's id, its snapshots vouch for it.
    let snapshot =
        planned.version.filter(|_| planned.id.is_none() && found.format == Format::Iceberg);
    if snapshot.is_some_and(|id| live.commits.iter().all(|c| c.id != id))
        && own_record(plan, live).is_none()
    {
        return Err(Error::StalePlan(
            "it no longer has the snapshot that the plan was made for".into(),
        ));
    }
    Ok(())
}

fn refused(refusal: ddl::Refusal) -> Error {
    Error::Refused(refusal.to_string())
}

pub fn apply(
    plan: &TablePlan,
    live: &Live,
    settings: &Settings,
    options: &Options,
) -> Result<Work> {
    let (mut table, layout, earlier_run) =
        (live.table.clone(), &plan.layout, own_record(plan, live));
    let is_replaced = check_id(&plan.table, &table).is_err();
    // A replace may move the partition columns to the end.
    let lenient = is_replaced.then(|| Table { id: None, abridged: None, ..plan.table.clone() });
    check_schema(lenient.as_ref().unwrap_or(&plan.table), &table)?;
    table.writes.dynamic_overwrite |= plan.table.writes.dynamic_overwrite;

    let has_keys = |of: &Layout| {
        (of.kind, of.keys(), &of.partitions) == (layout.kind, layout.keys(), &layout.partitions)
    };
    let had_keys = has_keys(&plan.table.layout);
    // With no record, the plan's script may have been run.
    let has_layout =
        earlier_run.map_or(!had_keys && has_keys(&table.layout), |record| record.has_layout);
    let wanted = Covered {
        condition: options.partitions.clone(),
        is_incremental: options.incremental && (has_layout || layout.kind == LayoutKind::Compact),
    };
    let is_covered =
        earlier_run.and_then(|record| record.covered.as_ref()).is_some_and(|c| c.includes(&wanted));
    if table.file_count == Some(0)
        || (is_covered && !live.since_record().iter().any(Commit::changes_files))
    {
        return Ok(Work::default());
    }
    let scope = Scope {
        condition: wanted.condition.clone(),
        is_incremental: wanted.is_incremental,
        has_begun: has_layout || !had_keys,
    };
    let steps = ddl::live_steps(&table, layout, settings, &scope).map_err(refused)?;
    let first_run = || Record {
        tag: tag(plan),
        layout: Layout {
            file_bytes: layout.file_bytes,
            ..Layout::new(layout.kind, layout.keys().to_vec())
        },
        id: table.id.clone(),
        earlier: Earlier::of(&table),
        has_layout: false,
        covered: None,
        snapshot: None,
    };
    let begun = Record { covered: None, ..earlier_run.cloned().unwrap_or_else(first_run) };
    let ended = Record { has_layout: true, covered: Some(wanted), ..begun.clone() };
    Ok(Work { steps, records: [Some(begun), Some(ended)], is_repeat: is_covered })
}

pub fn undo(session: &Session, plan: &TablePlan, live: &Live, settings: &Settings) -> Result<Work> {
    let Some(record) = own_record(plan, live) else {
        let why = "This plan is not the last one that was applied to it through Spark Connect.";
        return Ok(Work { steps: vec![Step::Note(why.into())], ..Work::default() });
    };
    let (table, version) = (&live.table, record.earlier.version);
    let cannot = |why: String| {
        Error::Refused(format!("it cannot be rolled back: {why}. Nothing was changed"))
    };
    let by_hand = match table.format {
        Format::Delta => format!("RESTORE to version {version}"),
        Format::Iceberg => format!("rollback_to_snapshot with {version}"),
    };
    let by_hand = format!(
        "With its writers stopped, {by_hand} brings the earlier files back, and drops every later write"
    );
    if record.id != table.id {
        return Err(cannot(format!(
            "the move replaced the table, so its old id and its streams are gone for good. If it was \
             copied and swapped, the old table is {}_lakeplan_old. Otherwise: {by_hand}",
            table.name.last()
        )));
    }
    let steps = |files| {
        let is_shared = |name: &_| plan.table.column(name).is_some();
        let columns =
            table.columns.iter().filter(|c| c.column_type.has_bounds() && is_shared(&c.name));
        let columns = columns.map(|column| column.name.clone()).collect();
        ddl::undo_steps(table, &record.earlier, (columns, files), settings)
            .map_err(|refusal| cannot(format!("{refusal}. {by_hand}")))
    };
    // What is refused anyway is refused before the scan.
    steps(1)?;
    let files = count_files(session, table, version)?.ok_or_else(|| {
        cannot(format!(
            "version {version} can no longer be read, as after a VACUUM or expire_snapshots"
        ))
    })?;
    let begun = Record { has_layout: false, covered: None, ..record.clone() };
    let files = files + table.file_count.unwrap_or(0);
    Ok(Work {
        steps: steps(files.max(1) as usize)?,
        records: [Some(begun), None],
        is_repeat: false,
    })
}

/// Opens each file of that version, so `None` tells that one is gone.
fn count_files(session: &Session, table: &Table, version: u64) -> Result<Option<u64>> {
    let path = if table.format == Format::Delta { "_metadata.file_path" } else { "_file" };
    let name = quoted(&table.name);
    let counted = session
        .row(&format!("SELECT count(DISTINCT {path}) AS n FROM {name} VERSION AS OF {version}"));
    Ok(if_allowed(counted)?.and_then(|row| count(&row["n"])))
}
