//! The planner of Mahore's AJLO paper (DOI 10.2139/ssrn.7030626), for comparison and teaching.
//!
//! It looks at joins alone. A join is *aligned* when both tables are clustered, or both
//! partitioned, on its columns, and is then taken to scan a fixed share less. Each table gets at
//! most one key. [`Problem`] states the objective in plain numbers, [`greedy`] is the paper's
//! algorithm, and [`exact`] finds the optimum of the same objective.

mod exact;
mod greedy;
mod problem;
mod relaxation;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use exact::exact;
pub use greedy::{Step, greedy};
pub use problem::{BROADCAST_BYTES, End, Join, Key, Problem, Solution, Strategy, Table};

use crate::graph::{JoinGraph, TableColumn};
use crate::layout::{PartitionField, Transform};
use crate::stats::{self, Format};
use crate::{Layout, LayoutKind, Name, Settings, Statistics};

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// The tables to change, in the order of the statistics.
    pub layouts: Vec<(Name, Layout)>,
    /// By the paper's objective, in bytes, over leaving every table as it is.
    pub npv: f64,
    /// See [`Solution::gap`].
    pub gap: Option<f64>,
}

/// Plans real tables by the paper's method. Pinned tables are not changed.
pub fn choose(
    graph: &JoinGraph,
    statistics: &Statistics,
    settings: &Settings,
    budget_bytes: u64,
    is_exact: bool,
) -> Choice {
    let problem = Problem {
        tables: statistics.tables.iter().map(|table| in_numbers(table, settings)).collect(),
        joins: joins(graph, statistics),
        budget_bytes: budget_bytes as f64,
        storage_budget_bytes: settings
            .storage_budget
            .map_or(f64::INFINITY, |budget| budget.bytes(statistics.bytes()) as f64),
        annuity: settings.annuity(),
    };
    let solution = if is_exact { exact(&problem) } else { greedy(&problem).0 };
    let layouts = statistics.tables.iter().zip(&solution.keys);
    let layouts =
        layouts.filter_map(|(table, key)| Some((table.name.clone(), layout(table, (*key)?))));
    Choice { layouts: layouts.collect(), npv: solution.npv, gap: solution.gap }
}

fn in_numbers(table: &stats::Table, settings: &Settings) -> Table {
    let pin = settings.pins.iter().find(|pin| table.name.ends_with(&pin.table));
    let layout = pin.and_then(|pin| pin.layout.as_ref()).unwrap_or(&table.layout);
    let key = |strategy, name| Some(Key { strategy, column: position(table, name)? });
    let partitions = layout.partitions.iter().filter(|f| f.transform == Transform::Identity);
    let partitions = partitions.filter_map(|field| key(Strategy::Partition, &field.column));
    let keys = layout.columns.iter().filter(|name| !layout.is_partitioned_by(name));
    let keys = keys.filter_map(|name| key(Strategy::Cluster, name));
    Table {
        bytes: table.bytes as f64,
        current: partitions.chain(keys).collect(),
        is_fixed: pin.is_some() || table.writes.dynamic_overwrite,
    }
}

fn position(table: &stats::Table, column: &Name) -> Option<usize> {
    table.columns.iter().position(|known| known.name.matches(column))
}

fn joins(graph: &JoinGraph, statistics: &Statistics) -> Vec<Join> {
    let tables: BTreeMap<_, _> =
        statistics.tables.iter().enumerate().map(|(i, table)| (&table.name, (i, table))).collect();
    let end = |end: &TableColumn| {
        let (index, table) = *tables.get(&end.table)?;
        let column = position(table, &end.column)?;
        let can_be_key = table.columns[column].column_type.has_bounds();
        can_be_key.then_some((End { table: index, column }, table.rows as f64))
    };
    let joins = graph.edges().into_iter().filter_map(|edge| {
        let ((left, left_rows), (right, right_rows)) = (end(&edge.left)?, end(&edge.right)?);
        let frequency = edge.queries as f64 / graph.windows();
        Some(Join { ends: [left, right], frequency, rows: left_rows + right_rows })
    });
    joins.collect()
}

fn layout(table: &stats::Table, key: Key) -> Layout {
    let column = table.columns[key.column].name.clone();
    match (key.strategy, table.format) {
        (Strategy::Partition, _) => Layout::partitioned(vec![PartitionField::identity(column)]),
        (Strategy::Cluster, Format::Delta) => Layout::new(LayoutKind::Liquid, [column]),
        (Strategy::Cluster, Format::Iceberg) => Layout::new(LayoutKind::Sort, [column]),
    }
}
