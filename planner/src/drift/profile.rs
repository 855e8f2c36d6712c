//! What a window joins and filters on, and the distance between two windows.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::graph::{JoinEdge, JoinGraph, TableColumn};
use crate::{Name, Statistics, Workload};

/// The paper's δ.
pub const JOIN_THRESHOLD: f64 = 0.10;
pub const FILTER_THRESHOLD: f64 = 0.20;
/// A filter's share that moves by less may only have been drawn differently.
const STANDARD_ERRORS: f64 = 2.5;
/// A table counts from this share of the heaviest one's weight, and a new join from this share of
/// the queries. A filter is listed when its share moves by as much.
const NOTABLE_SHARE: f64 = 0.05;
/// The paper's ε. Scores that differ by less are the same.
const EPSILON: f64 = 1e-9;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub queries: u64,
    joins: Vec<JoinEdge>,
    tables: BTreeMap<Name, TableProfile>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct TableProfile {
    /// Its share of the bytes that all scans face.
    weight: f64,
    /// How many scans. 0 where a saved state does not say.
    #[serde(default)]
    scans: f64,
    /// The share of its scans that filter on each column.
    filters: BTreeMap<Name, f64>,
}

impl TableProfile {
    /// The share of scans that filter on the column, and its variance between draws of this size.
    fn share(&self, column: &Name) -> (f64, f64) {
        let share = self.filters.get(column).copied().unwrap_or(0.0);
        (share, if self.scans > 0.0 { (share * (1.0 - share)).max(0.0) / self.scans } else { 0.0 })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    /// The paper's: the mean, over the joins of both windows, of the relative change in score.
    pub score: f64,
    /// For the table that changed most: 0 with the same filter columns as often, 1 with none shared.
    pub filter_score: f64,
    /// Whether either score is past its threshold, or a common join is new.
    pub replan: bool,
    pub new: Vec<JoinChange>,
    pub gone: Vec<JoinChange>,
    pub up: Vec<JoinChange>,
    pub down: Vec<JoinChange>,
    pub filters: Vec<FilterChange>,
}

/// A join's Join Importance Score in both windows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JoinChange {
    pub left: String,
    pub right: String,
    pub before: f64,
    pub after: f64,
}

/// The share of a table's scans that filter on a column, in both windows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FilterChange {
    pub column: String,
    pub before: f64,
    pub after: f64,
}

impl Profile {
    pub fn new(workload: &Workload, statistics: &Statistics) -> Self {
        let mut tables = BTreeMap::<Name, TableProfile>::new();
        for query in workload.templates.iter().flat_map(|template| template.queries()) {
            for scan in &query.scans {
                let table = tables.entry(scan.table.clone()).or_default();
                table.scans += query.weight;
                for column in scan.predicate.filtered_columns() {
                    *table.filters.entry(column.clone()).or_default() += query.weight;
                }
            }
        }
        let bytes: BTreeMap<_, _> = statistics.tables.iter().map(|t| (&t.name, t.bytes)).collect();
        for (name, table) in &mut tables {
            table.filters.values_mut().for_each(|runs| *runs /= table.scans.max(EPSILON));
            table.weight = table.scans * bytes.get(name).map_or(1, |bytes| (*bytes).max(1)) as f64;
        }
        let faced: f64 = tables.values().map(|table| table.weight).sum();
        tables.values_mut().for_each(|table| table.weight /= faced.max(EPSILON));
        Profile {
            queries: workload.templates.iter().map(|template| template.count()).sum(),
            joins: JoinGraph::new(workload, statistics).edges(),
            tables,
        }
    }

    pub fn drift_to(&self, later: &Profile) -> Drift {
        let mut drift = Drift::default();
        self.compare_joins(later, &mut drift);
        self.compare_filters(later, &mut drift);
        drift.replan |= drift.score > JOIN_THRESHOLD || drift.filter_score > FILTER_THRESHOLD;
        drift
    }

    pub fn resembles(&self, other: &Profile) -> bool {
        !self.drift_to(other).replan
    }

    fn compare_joins(&self, later: &Profile, drift: &mut Drift) {
        let mut pairs = BTreeMap::<_, [Option<&JoinEdge>; 2]>::new();
        for (side, profile) in [self, later].into_iter().enumerate() {
            for edge in &profile.joins {
                pairs.entry((&edge.left, &edge.right)).or_default()[side] = Some(edge);
            }
        }
        for ((left, right), edges) in &pairs {
            let [before, after] = edges.map(|edge| edge.map_or(0.0, |edge| edge.score));
            drift.score +=
                (before - after).abs() / before.max(after).max(EPSILON) / pairs.len() as f64;
            let list = match edges {
                [None, Some(edge)] => {
                    // The lowest join on any measure scores 0, however common it is.
                    drift.replan |= edge.queries as f64 >= NOTABLE_SHARE * later.queries as f64;
                    &mut drift.new
                }
                [_, None] => &mut drift.gone,
                _ if after > before + EPSILON => &mut drift.up,
                _ if after < before - EPSILON => &mut drift.down,
                _ => continue,
            };
            list.push(JoinChange {
                left: left.to_string(),
                right: right.to_string(),
                before,
                after,
            });
        }
        for list in [&mut drift.new, &mut drift.gone, &mut drift.up, &mut drift.down] {
            list.sort_by(|a, b| (b.after - b.before).abs().total_cmp(&(a.after - a.before).abs()));
        }
    }

    fn compare_filters(&self, later: &Profile, drift: &mut Drift) {
        let unread = TableProfile::default();
        let heaviest = later.tables.values().map(|table| table.weight).fold(0.0, f64::max);
        let least = NOTABLE_SHARE * heaviest;
        for (name, after) in later.tables.iter().filter(|(_, table)| table.weight >= least) {
            let before = self.tables.get(name).unwrap_or(&unread);
            let columns: BTreeSet<_> = before.filters.keys().chain(after.filters.keys()).collect();
            let (mut moved, mut whole) = (0.0, 0.0);
            for column in columns {
                let [(before, a), (after, b)] = [before, after].map(|table| table.share(column));
                whole += before.max(after);
                if (before - after).abs() <= STANDARD_ERRORS * (a + b).sqrt() {
                    continue;
                }
                moved += (before - after).abs();
                if (before - after).abs() >= NOTABLE_SHARE {
                    let column = TableColumn { table: name.clone(), column: column.clone() };
                    drift.filters.push(FilterChange { column: column.to_string(), before, after });
                }
            }
            // Filters that few scans have cannot move the score far.
            drift.filter_score = drift.filter_score.max(moved / f64::max(whole, 1.0));
        }
    }
}
