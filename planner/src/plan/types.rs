//! A plan: each table's priced options, and which of them a budget buys.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::graph::JoinEdge;
use crate::stats::{Level, Table};
use crate::workload::{Coverage, Logged};
use crate::{Layout, Name, Settings};

/// Scan bytes are totals over the log, in the chosen metric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub version: u32,
    pub settings: Settings,
    pub scan_bytes_before: u64,
    pub scan_bytes_after: u64,
    /// Where `scan_bytes_after` may lie, given what is known of the tables.
    pub scan_bytes_after_range: [u64; 2],
    pub rewrite_bytes: u64,
    pub npv_bytes: i64,
    pub payback_days: Option<f64>,
    /// The size of all the tables, which a budget in percent refers to.
    pub table_bytes: u64,
    /// The days that the log is taken to cover.
    pub log_days: f64,
    pub tables: Vec<TablePlan>,
    /// By rising `rewrite_bytes`. Never empty.
    pub frontier: Vec<FrontierPoint>,
    pub joins: Vec<JoinEdge>,
    pub baselines: Vec<Baseline>,
    pub queries: Coverage,
    /// Rules of the engine that are not public, and other things taken on trust.
    pub assumptions: Vec<String>,
    /// What the log measured for each template id, for [`crate::analysis::confirm`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub logged: BTreeMap<String, Logged>,
}

/// The fields from `action` to `scan_bytes_after` follow from `chosen`; see [`Plan::set_budget`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TablePlan {
    pub name: Name,
    pub action: Action,
    pub reason: String,
    /// The layout that the table has once the plan is carried out.
    pub layout: Layout,
    pub rewrite_bytes: u64,
    pub scan_bytes_after: u64,
    pub scan_bytes_before: u64,
    /// What the figures rest on.
    pub level: Level,
    /// An index into `options`; `None` keeps the table.
    pub chosen: Option<usize>,
    /// Best first, with the runners-up and those that are ruled out.
    pub options: Vec<PricedLayout>,
    /// Why the table is kept when no option is chosen.
    pub keep: KeepReason,
    /// Set where the log's own measurements disagree with the prediction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unconfirmed: Option<String>,
    /// The [`Table::outline`] that the plan was made for.
    pub table: Table,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Keep,
    Rewrite,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PricedLayout {
    pub layout: Layout,
    pub scan_bytes: u64,
    pub scan_bytes_range: [u64; 2],
    pub rewrite_bytes: u64,
    /// How much the table grows.
    pub storage_bytes: u64,
    /// Bytes rewritten in each window to keep the layout.
    pub upkeep_bytes: u64,
    /// The days between OPTIMIZE runs that the upkeep assumes; `None` if nothing is written.
    pub maintenance_days: Option<u32>,
    pub npv_bytes: i64,
    pub payback_days: Option<f64>,
    pub files: u64,
    /// The move replaces the table, and needs [`Settings::allow_replace`].
    pub replaces_table: bool,
    /// Why no budget buys this option.
    pub ruled_out: Option<KeepReason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KeepReason {
    NotQueried,
    SizeUnknown,
    TooSmall,
    NoUsableFilter,
    AlreadyGood,
    /// The gain is no larger than the error of the prediction.
    WithinRange,
    /// The gain does not hold on the latest queries.
    NotConfirmed,
    SlowPayback,
    OverBudget,
    Pinned,
    NeedsReplace,
    /// Its keys decide what an overwrite replaces.
    DynamicOverwrite,
    EngineCannotWrite,
    /// The paper's method left it alone.
    NotChosen,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrontierPoint {
    pub rewrite_bytes: u64,
    pub scan_bytes_after: u64,
    pub npv_bytes: i64,
    /// A digit for each table: 0 keeps it, and n picks its nth option.
    pub choices: String,
}

/// What another way of choosing would scan under the same budget, priced by replay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub kind: BaselineKind,
    pub scan_bytes: u64,
    pub rewrite_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BaselineKind {
    Current,
    MostFiltered,
    Paper,
}

impl Plan {
    /// A plan that has no frontier and no totals until [`Plan::rebuild_frontier`] is called.
    pub(crate) fn new(
        settings: Settings,
        tables: Vec<TablePlan>,
        table_bytes: u64,
        log_days: f64,
    ) -> Self {
        Plan {
            version: super::VERSION,
            settings,
            scan_bytes_before: 0,
            scan_bytes_after: 0,
            scan_bytes_after_range: [0; 2],
            rewrite_bytes: 0,
            npv_bytes: 0,
            payback_days: None,
            table_bytes,
            log_days,
            tables,
            frontier: Vec::new(),
            joins: Vec::new(),
            baselines: Vec::new(),
            queries: Coverage::default(),
            assumptions: Vec::new(),
            logged: BTreeMap::new(),
        }
    }
}

impl TablePlan {
    pub fn choice(&self) -> Option<&PricedLayout> {
        self.options.get(self.chosen?)
    }
}
