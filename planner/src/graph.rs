//! The join graph: tables are nodes, and equi-joins between their columns are edges.
//!
//! Each edge has the Join Importance Score of Mahore's AJLO paper (DOI 10.2139/ssrn.7030626):
//!
//! ```text
//! score = norm(queries) × norm(log10(left rows × right rows + 1)) × norm(mean duration)
//! ```
//!
//! `norm` puts the lowest edge at 0 and the highest at 1. The score ranks edges; it is no saving.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use petgraph::graph::UnGraph;
use serde::{Deserialize, Serialize};

use crate::settings::WINDOW_DAYS;
use crate::workload::{Query, ScanColumn};
use crate::{Name, Statistics, Workload};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableColumn {
    pub table: Name,
    pub column: Name,
}

impl fmt::Display for TableColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.table, self.column))
    }
}

/// An equi-join between two base columns, with `left` before `right`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JoinEdge {
    pub left: TableColumn,
    pub right: TableColumn,
    pub queries: u64,
    /// The Join Importance Score, from 0 to 1.
    pub score: f64,
}

#[derive(Clone, Debug)]
pub struct JoinGraph {
    graph: UnGraph<Name, JoinEdge>,
    windows: f64,
}

/// What the score of one edge is made from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measures {
    pub queries: f64,
    /// The product of the two tables' row counts.
    pub row_pairs: f64,
    pub duration_ms: Option<f64>,
}

#[derive(Default)]
struct Usage {
    queries: f64,
    timed_queries: f64,
    total_ms: f64,
}

impl JoinGraph {
    pub fn new(workload: &Workload, statistics: &Statistics) -> Self {
        let usage = usage(workload);
        let rows: BTreeMap<_, _> = statistics.tables.iter().map(|t| (&t.name, t.rows)).collect();
        let rows = |end: &TableColumn| rows.get(&end.table).map_or(0.0, |rows| *rows as f64);
        let measures = usage.iter().map(|([left, right], usage)| Measures {
            queries: usage.queries,
            row_pairs: rows(left) * rows(right),
            duration_ms: (usage.timed_queries > 0.0).then(|| usage.total_ms / usage.timed_queries),
        });
        let scores = scores(&measures.collect::<Vec<_>>());

        let mut graph = UnGraph::default();
        let mut nodes = BTreeMap::new();
        for (([left, right], usage), score) in usage.into_iter().zip(scores) {
            let [from, to] = [&left.table, &right.table].map(|table| {
                *nodes.entry(table.clone()).or_insert_with(|| graph.add_node(table.clone()))
            });
            let queries = usage.queries.round() as u64;
            graph.add_edge(from, to, JoinEdge { left, right, queries, score });
        }
        let days = workload.dates().map_or(WINDOW_DAYS, |(first, last)| (last - first + 1) as f64);
        JoinGraph { graph, windows: days / WINDOW_DAYS }
    }

    /// The highest score first, and then the most queries.
    pub fn edges(&self) -> Vec<JoinEdge> {
        let mut edges: Vec<_> = self.graph.edge_weights().cloned().collect();
        edges.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.queries.cmp(&a.queries)));
        edges
    }

    /// The tables that take part in a join.
    pub fn tables(&self) -> impl Iterator<Item = &Name> {
        self.graph.node_weights()
    }

    /// How many windows of [`WINDOW_DAYS`] the log covers.
    pub fn windows(&self) -> f64 {
        self.windows
    }
}

fn usage(workload: &Workload) -> BTreeMap<[TableColumn; 2], Usage> {
    let mut usage = BTreeMap::<_, Usage>::new();
    for day in workload.templates.iter().flat_map(|template| &template.days) {
        for query in day.samples.iter().filter(|query| query.weight > 0.0) {
            for ends in distinct_joins(query) {
                let usage = usage.entry(ends).or_default();
                usage.queries += query.weight;
                if let Some(duration_ms) = day.duration_ms {
                    usage.timed_queries += query.weight;
                    usage.total_ms += query.weight * duration_ms;
                }
            }
        }
    }
    usage
}

/// A query's joins between base columns, each once.
pub fn distinct_joins(query: &Query) -> BTreeSet<[TableColumn; 2]> {
    let end = |end: &ScanColumn| {
        let table = query.scans.get(end.scan)?.table.clone();
        Some(TableColumn { table, column: end.column.clone() })
    };
    let pairs = query.joins.iter().filter_map(|join| {
        let mut ends = [end(&join.left)?, end(&join.right)?];
        ends.sort();
        Some(ends)
    });
    pairs.collect()
}

/// Each edge's score. An edge without a duration is given the mean of the others.
pub fn scores(edges: &[Measures]) -> Vec<f64> {
    let timed: Vec<f64> = edges.iter().filter_map(|edge| edge.duration_ms).collect();
    let usual_ms = timed.iter().sum::<f64>() / timed.len().max(1) as f64;
    let frequency = normalised(edges.iter().map(|edge| edge.queries));
    let size = normalised(edges.iter().map(|edge| libm::log10(edge.row_pairs + 1.0)));
    let cost = normalised(edges.iter().map(|edge| edge.duration_ms.unwrap_or(usual_ms)));
    frequency.zip(size).zip(cost).map(|((f, d), c)| f * d * c).collect()
}

/// A measure on which all edges tie says nothing, so it counts as 1 and not as the paper's 0.
fn normalised(values: impl Iterator<Item = f64> + Clone) -> impl Iterator<Item = f64> {
    let min = values.clone().fold(f64::INFINITY, f64::min);
    let max = values.clone().fold(0.0, f64::max);
    // Sums of sample weights differ in their last digits.
    let all_tie = max - min <= max * 1e-9;
    values.map(move |value| if all_tie { 1.0 } else { (value - min) / (max - min) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Predicate;
    use crate::workload::{Day, Join, Scan, Template};

    fn measures(queries: f64, row_pairs: f64, duration_ms: f64) -> Measures {
        Measures { queries, row_pairs: row_pairs - 1.0, duration_ms: Some(duration_ms) }
    }

    #[test]
    fn a_middling_edge_beats_one_that_is_only_frequent() {
        let scores = scores(&[
            measures(0.0, 1.0, 0.0),
            measures(100.0, 1e10, 100.0),
            measures(50.0, 1e5, 50.0),
            measures(100.0, 10.0, 2.0),
        ]);
        let thousandths: Vec<_> = scores.iter().map(|score| (score * 1e3).round()).collect();
        assert_eq!(thousandths, [0.0, 1000.0, 125.0, 2.0]);
    }

    #[test]
    fn a_join_written_twice_in_a_query_counts_once_and_alone_scores_one() {
        let scan = |table: &str| Scan {
            table: table.into(),
            predicate: Predicate::TRUE,
            columns: None,
            runtime_filters: Vec::new(),
            required: Vec::new(),
        };
        let end = |scan| ScanColumn { scan, column: "k".into() };
        let joins = [(0, 1), (1, 0)].map(|(a, b)| Join { left: end(a), right: end(b) }).to_vec();
        let samples = vec![Query {
            weight: 3.0,
            scans: vec![scan("b"), scan("a")],
            joins,
            ..Query::default()
        }];
        let days = vec![Day { count: 3, samples, ..Day::default() }];
        let templates = vec![Template { days, ..Template::default() }];
        let workload = Workload { templates, ..Workload::default() };

        let edges = JoinGraph::new(&workload, &Statistics::default()).edges();
        let seen: Vec<_> = edges.iter().map(|e| (e.left.to_string(), e.queries, e.score)).collect();
        assert_eq!(seen, [("a.k".to_owned(), 3, 1.0)]);
    }
}
