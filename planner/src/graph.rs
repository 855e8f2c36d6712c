//! The join graph.

use serde::{Deserialize, Serialize};

use crate::Name;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableColumn {
    pub table: Name,
    pub column: Name,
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
