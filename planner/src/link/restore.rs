//! From what a link holds to a plan. Anyone can make a link, so `None` answers whatever does not
//! add up.

use super::shared::*;
use crate::graph::{JoinEdge, TableColumn};
use crate::layout::PartitionField;
use crate::plan::{Action, Baseline, Plan, PricedLayout, TablePlan};
use crate::stats::{Column, Table, Writes};
use crate::workload::Coverage;
use crate::{Layout, Name, Settings};

/// Past this, deriving the frontier would hold the page up for long.
const MAX_TABLES: usize = 20_000;
/// A name is written once and used many times, which is another way for a link to swell.
const MAX_NAME_BYTES: u64 = 256 << 20;
const UNCONFIRMED: &str = "the log's own measurements disagreed with the prediction";

pub fn plan(shared: &SharedPlan) -> Option<Plan> {
    let baseline =
        |&(kind, scan_bytes, rewrite_bytes)| Baseline { kind, scan_bytes, rewrite_bytes };
    let is_sound = shared.tables.len() <= MAX_TABLES && name_bytes(shared) <= MAX_NAME_BYTES;
    let tables = is_sound.then_some(&shared.tables)?;
    let tables = tables.iter().map(table).collect::<Option<_>>()?;
    let mut plan = Plan {
        joins: joins(shared)?,
        baselines: shared.baselines.iter().map(baseline).collect(),
        queries: Coverage {
            total: shared.queries,
            understood: shared.queries_understood,
            ..Coverage::default()
        },
        assumptions: shared.assumptions.clone(),
        ..Plan::new(settings(shared), tables, shared.table_bytes, shared.log_days.into())
    };
    let point = |choices: &String| fits(choices, shared).then(|| plan.point(choices.clone()));
    plan.frontier = shared.points.iter().map(point).collect::<Option<_>>()?;
    plan.rebuild_frontier();
    keep_the_choice(&mut plan, shared)?;
    Some(plan)
}

/// An upper bound on the memory that the plan's copies of names will take.
fn name_bytes(shared: &SharedPlan) -> u64 {
    let size = |name: &Name| name.parts().iter().map(|part| part.len() as u64 + 32).sum::<u64>();
    let names =
        shared.columns_by_table().flat_map(|(name, columns)| columns.into_iter().chain([name]));
    let layouts = shared
        .tables
        .iter()
        .flat_map(|table| table.options.iter().map(|option| &option.layout).chain([&table.layout]));
    let uses = layouts.map(|layout| {
        let listed = layout.statistics_columns.as_ref().map_or(0, Vec::len);
        layout.columns.len() + layout.partitions.len() + listed
    });
    names.map(size).max().unwrap_or(0) * (uses.sum::<usize>() + 4 * shared.joins.len()) as u64
}

fn fits(choices: &str, shared: &SharedPlan) -> bool {
    let is_option = |(digit, table): (u8, &SharedTable)| {
        digit.checked_sub(b'0').is_some_and(|option| usize::from(option) <= table.options.len())
    };
    choices.len() == shared.tables.len() && choices.bytes().zip(&shared.tables).all(is_option)
}

/// A thinned frontier or rounded sizes may settle a near tie otherwise than the sender saw it.
fn keep_the_choice(plan: &mut Plan, shared: &SharedPlan) -> Option<()> {
    let digit = |table: &SharedTable| {
        char::from(table.chosen.map_or(b'0', |index| index.saturating_add(b'1')))
    };
    let choices = Some(shared.tables.iter().map(digit).collect::<String>());
    let sent = plan.point(choices.filter(|choices| fits(choices, shared))?);
    let budget = plan.settings.budget;
    let limit = budget.map_or(u64::MAX, |budget| budget.bytes(plan.table_bytes));
    let rivals = sent.rewrite_bytes..=limit.max(sent.rewrite_bytes);
    plan.frontier.retain(|point| !rivals.contains(&point.rewrite_bytes));
    let place = plan.frontier.partition_point(|point| point.rewrite_bytes < sent.rewrite_bytes);
    plan.frontier.insert(place, sent);
    plan.set_budget(budget);
    Some(())
}

fn settings(shared: &SharedPlan) -> Settings {
    let replaceable = shared.tables.iter().filter(|table| table.may_replace);
    let settings = &shared.settings;
    Settings {
        engine: settings.engine,
        method: settings.method,
        metric: settings.metric,
        budget: settings.budget,
        storage_budget: settings.storage_budget,
        file_bytes: settings.file_bytes,
        cube_bytes: settings.cube_bytes,
        horizon: settings.horizon,
        discount: settings.discount,
        rewrite_price: settings.rewrite_price,
        storage_price: settings.storage_price,
        allow_replace: replaceable.map(|table| table.name.clone()).collect(),
        ..Settings::default()
    }
}

fn table(shared: &SharedTable) -> Option<TablePlan> {
    let options = Some(&shared.options).filter(|options| options.len() <= MAX_OPTIONS)?;
    let columns = shared.columns.iter().cloned();
    let table = Table {
        name: shared.name.clone(),
        format: shared.format,
        bytes: shared.bytes.bytes(),
        file_count: shared.file_count,
        columns: columns.map(|(name, column_type)| Column::new(name, column_type)).collect(),
        layout: layout(&shared.layout, shared)?,
        writes: Writes {
            dynamic_overwrite: shared.dynamic_overwrite,
            other_writers: shared.other_writers.clone(),
            ..Writes::default()
        },
        version: shared.version,
        features: shared.is_clustered.then(|| "clustering".into()).into_iter().collect(),
        abridged: Some(shared.identity),
        ..Table::default()
    };
    Some(TablePlan {
        name: shared.name.clone(),
        action: Action::Keep,
        reason: String::new(),
        layout: Layout::default(),
        rewrite_bytes: 0,
        scan_bytes_after: 0,
        scan_bytes_before: shared.scan_bytes.bytes(),
        level: shared.level,
        chosen: None,
        options: options.iter().map(|priced| option(priced, shared)).collect::<Option<_>>()?,
        keep: shared.keep,
        unconfirmed: shared.is_unconfirmed.then(|| UNCONFIRMED.into()),
        table,
    })
}

fn option(shared: &SharedOption, table: &SharedTable) -> Option<PricedLayout> {
    let npv = i64::try_from(shared.npv_bytes.bytes()).unwrap_or(i64::MAX);
    Some(PricedLayout {
        layout: layout(&shared.layout, table).filter(Layout::is_well_formed)?,
        scan_bytes: shared.scan_bytes.bytes(),
        scan_bytes_range: shared.scan_bytes_range.map(Size::bytes),
        rewrite_bytes: shared.rewrite_bytes.bytes(),
        storage_bytes: shared.storage_bytes.bytes(),
        upkeep_bytes: shared.upkeep_bytes.bytes(),
        maintenance_days: shared.maintenance_days,
        npv_bytes: if shared.is_loss { -npv } else { npv },
        payback_days: shared.payback_days.map(f64::from),
        files: shared.files,
        replaces_table: shared.replaces_table,
        ruled_out: shared.ruled_out,
    })
}

fn layout(shared: &SharedLayout, table: &SharedTable) -> Option<Layout> {
    let name = |index: &usize| Some(table.columns.get(*index)?.0.clone());
    let names = |indexes: &Vec<usize>| indexes.iter().map(name).collect::<Option<Vec<_>>>();
    let field = |(index, transform): &(usize, _)| {
        Some(PartitionField { column: name(index)?, transform: *transform })
    };
    Some(Layout {
        kind: shared.kind,
        columns: names(&shared.columns)?,
        partitions: shared.partitions.iter().map(field).collect::<Option<_>>()?,
        file_bytes: shared.file_bytes.map(Size::bytes),
        statistics_columns: match &shared.statistics_columns {
            Some(indexes) => Some(names(indexes)?),
            None => None,
        },
        from_partition: shared.recent_partitions_only.then(String::new),
        cuts: None,
    })
}

fn joins(shared: &SharedPlan) -> Option<Vec<JoinEdge>> {
    let tables: Vec<_> = shared.columns_by_table().collect();
    let end = |(table, column): (usize, usize)| {
        let (name, columns) = tables.get(table)?;
        Some(TableColumn { table: (*name).clone(), column: (*columns.get(column)?).clone() })
    };
    let join = |join: &SharedJoin| {
        let score = (f64::from(join.score) / SCORE_PARTS).min(1.0);
        let (left, right) = (end(join.ends[0])?, end(join.ends[1])?);
        Some(JoinEdge { left, right, queries: join.queries, score })
    };
    shared.joins.iter().map(join).collect()
}
