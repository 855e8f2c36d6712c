//! What `apply` leaves in a table, so that any later run can resume the move or undo it.
//!
//! Delta keeps it with each commit, since setting a property would fail every write under way.
//! Iceberg keeps it as a property.

use lakeplan_planner::Layout;
use lakeplan_planner::ddl::Earlier;
use lakeplan_planner::plan::TablePlan;
use lakeplan_planner::stats::history::OWN_COMMIT;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// See [`tag`].
    pub tag: String,
    /// Without the user's values.
    pub layout: Layout,
    /// The table's id before the move, which a replace changes.
    pub id: Option<String>,
    pub earlier: Earlier,
    /// A run of this move has ended, whatever became of later ones.
    pub has_layout: bool,
    /// The files that the latest run took, once it has ended.
    pub covered: Option<Covered>,
    /// The Iceberg snapshot that it ended with.
    pub snapshot: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Covered {
    pub condition: Option<String>,
    pub is_incremental: bool,
}

/// Tells one planned move from another, with or without what a link leaves out.
pub fn tag(plan: &TablePlan) -> String {
    let Layout { kind, columns, partitions, file_bytes, from_partition, cuts, .. } = &plan.layout;
    let text = json!([kind, columns, partitions, file_bytes, from_partition, cuts]).to_string();
    format!("{:x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
}

/// `None` is what a rollback leaves.
pub fn write(record: Option<&Record>) -> String {
    format!("{OWN_COMMIT} {}", json!(record))
}

/// The outer `None` is any other text.
pub fn read(text: &str) -> Option<Option<Record>> {
    serde_json::from_str(text.strip_prefix(OWN_COMMIT)?).ok()
}

impl Covered {
    pub fn includes(&self, wanted: &Covered) -> bool {
        (self.condition.is_none() || self.condition == wanted.condition)
            && (!self.is_incremental || wanted.is_incremental)
    }
}
