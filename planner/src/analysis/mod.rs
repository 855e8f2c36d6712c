//! What was understood of a log, what defeats skipping, and whether the predictions hold.

mod findings;
mod reality;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use findings::{Finding, FindingKind};
pub use reality::{Comparison, Confirmation, confirm, mark_unconfirmed};
use serde::{Deserialize, Serialize};

use crate::graph::JoinGraph;
use crate::replay::measure;
use crate::stats::Level;
use crate::workload::{Coverage, Query};
use crate::{Name, Predicate, Settings, Statistics, Workload};

/// Every list has its most important entry first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    pub queries: Coverage,
    pub templates: usize,
    pub tables: Vec<TableUse>,
    pub joins: Vec<JoinUse>,
    pub filters: Vec<FilterUse>,
    pub findings: Vec<Finding>,
    /// For each template whose bytes the log measured.
    pub reality: Vec<Comparison>,
    /// What a plan still needs, if anything.
    pub needs: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableUse {
    pub name: Name,
    pub queries: u64,
    /// `None` for a table whose columns the statistics lack.
    pub level: Option<Level>,
    /// Predicted for today's files, where the table's size is known.
    pub scan_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JoinUse {
    /// `table.column`.
    pub left: String,
    pub right: String,
    pub queries: u64,
    pub score: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FilterUse {
    /// `table.column`.
    pub column: String,
    pub queries: u64,
}

pub fn analyze(workload: &Workload, statistics: &Statistics, settings: &Settings) -> Analysis {
    let measured =
        if statistics.bytes() > 0 { measure(workload, statistics, settings) } else { Vec::new() };
    let scan_bytes: BTreeMap<_, _> =
        measured.iter().map(|table| (&table.name, table.scan_bytes)).collect();
    let tables = ranked(workload, |query| query.scans.iter().map(|scan| &scan.table).collect());
    let tables = tables.into_iter().map(|(name, queries)| {
        let known = statistics.table(name).filter(|table| !table.columns.is_empty());
        let scan_bytes =
            scan_bytes.get(name).copied().filter(|_| known.is_some_and(|table| table.bytes > 0));
        TableUse {
            name: name.clone(),
            queries,
            level: known.map(|table| table.level()),
            scan_bytes,
        }
    });
    let tables: Vec<_> = tables.collect();
    let joins = JoinGraph::new(workload, statistics).edges().into_iter().map(|edge| JoinUse {
        left: format!("{}.{}", edge.left.table, edge.left.column),
        right: format!("{}.{}", edge.right.table, edge.right.column),
        queries: edge.queries,
        score: edge.score,
    });
    let filters = ranked(workload, filtered_columns).into_iter();
    Analysis {
        queries: workload.coverage.clone(),
        templates: workload.templates.len(),
        joins: joins.collect(),
        filters: filters
            .map(|((table, column), queries)| FilterUse {
                column: format!("{table}.{column}"),
                queries,
            })
            .collect(),
        findings: findings::find(workload, statistics, settings.engine, &measured),
        reality: reality::compare(workload, statistics, settings),
        needs: needs(&tables),
        tables,
    }
}

/// How many runs have each key, the most first.
fn ranked<'a, K: Ord>(
    workload: &'a Workload,
    keys: impl Fn(&'a Query) -> BTreeSet<K>,
) -> Vec<(K, u64)> {
    let mut runs = BTreeMap::<K, f64>::new();
    for query in workload.templates.iter().flat_map(|template| template.queries()) {
        keys(query).into_iter().for_each(|key| *runs.entry(key).or_default() += query.weight);
    }
    let mut ranked: Vec<_> =
        runs.into_iter().map(|(key, runs)| (key, runs.round() as u64)).collect();
    ranked.sort_by_key(|(_, runs)| std::cmp::Reverse(*runs));
    ranked
}

/// Each table and column that a scan's filter names, whether or not it can skip files.
pub fn filtered_columns(query: &Query) -> BTreeSet<(&Name, &Name)> {
    let mut found = BTreeSet::new();
    for scan in &query.scans {
        let parts = match &scan.predicate {
            Predicate::And(parts) => parts.as_slice(),
            whole => std::slice::from_ref(whole),
        };
        // Engines add `IS NOT NULL` to every key, so in a plan it cannot be told from a filter.
        let is_presence = |part: &&Predicate| matches!(part, Predicate::Not(inner) if matches!(**inner, Predicate::IsNull(_)));
        for part in parts.iter().filter(|part| !is_presence(part)) {
            part.for_each_leaf(&mut |leaf| match leaf {
                Predicate::Opaque { columns, .. } => {
                    found.extend(columns.iter().map(|column| (&scan.table, column)))
                }
                _ => found.extend(leaf.term().map(|term| (&scan.table, &term.column))),
            });
        }
    }
    found
}

fn needs(tables: &[TableUse]) -> Option<String> {
    const NAMED: usize = 5;
    let lacking: Vec<_> = tables.iter().filter(|table| table.scan_bytes.is_none()).collect();
    let what = match lacking.iter().all(|table| table.level.is_some()) {
        true => "the size",
        false => "the columns and the size",
    };
    let mut names = crate::name::joined(lacking.iter().take(NAMED).map(|table| &table.name));
    if lacking.len() > NAMED {
        names += &format!(" and {} more", lacking.len() - NAMED);
    }
    (!lacking.is_empty()).then(|| {
        format!(
            "A plan needs {what} of {names}. Get them from `lakeplan stats`, from a read-only \
             script (`lakeplan analyze --script`), or from CREATE TABLE text with DESCRIBE DETAIL output."
        )
    })
}

impl Coverage {
    /// The share of the queries, and of the logged bytes, that was understood.
    pub fn headline(&self) -> String {
        // Rounded down, so that 100% means all.
        let percent =
            |part: u64, whole: u64| (1000.0 * part as f64 / whole.max(1) as f64).floor() / 10.0;
        let asked = self.total.saturating_sub(self.left_out);
        let mut line = match asked {
            0 => "No query in the log reads a table".to_owned(),
            _ => format!(
                "Understood {} of {asked} queries ({}%)",
                self.understood,
                percent(self.understood, asked)
            ),
        };
        if self.logged_bytes > 0 {
            line += &format!(
                " and {}% of the logged bytes",
                percent(self.understood_bytes, self.logged_bytes)
            );
        }
        match self.left_out {
            0 => line + ".",
            left_out => {
                format!("{line}. Left out {left_out} that failed, were cached or read no table.")
            }
        }
    }
}
