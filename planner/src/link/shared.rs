//! What a link holds. Fields and variants are written by position, so any change to their order,
//! here or in the enums that are borrowed, needs a new version of the envelope.

use serde::{Deserialize, Serialize};

use crate::layout::Transform;
use crate::plan::{BaselineKind, KeepReason};
use crate::settings::{Budget, Method, Metric};
use crate::stats::{Abridged, Format, Level};
use crate::{ColumnType, Engine, LayoutKind, Name};

pub const MAX_OPTIONS: usize = 3;
/// A join's score is kept in so many parts of 1.
pub const SCORE_PARTS: f64 = 10_000.0;

#[derive(Serialize, Deserialize)]
pub struct SharedPlan {
    pub title: String,
    pub settings: SharedSettings,
    pub table_bytes: u64,
    pub log_days: f32,
    pub queries: u64,
    pub queries_understood: u64,
    pub tables: Vec<SharedTable>,
    /// Tables that joins name and the plan does not, with their join columns.
    pub other_tables: Vec<(Name, Vec<Name>)>,
    pub joins: Vec<SharedJoin>,
    /// Scan bytes and rewrite bytes.
    pub baselines: Vec<(BaselineKind, u64, u64)>,
    /// The frontier's choices under the paper's methods, where they cannot be derived again.
    pub points: Vec<String>,
    pub assumptions: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SharedSettings {
    pub engine: Engine,
    pub method: Method,
    pub metric: Metric,
    pub budget: Option<Budget>,
    pub storage_budget: Option<Budget>,
    pub file_bytes: Option<u64>,
    pub cube_bytes: u64,
    pub horizon: u32,
    pub discount: f64,
    pub rewrite_price: f64,
    pub storage_price: f64,
}

#[derive(Serialize, Deserialize)]
pub struct SharedTable {
    pub name: Name,
    /// Those that a layout or a join names.
    pub columns: Vec<(Name, ColumnType)>,
    pub format: Format,
    pub level: Level,
    pub keep: KeepReason,
    pub is_clustered: bool,
    pub is_unconfirmed: bool,
    pub may_replace: bool,
    pub dynamic_overwrite: bool,
    /// The names of programs.
    pub other_writers: Vec<String>,
    pub chosen: Option<u8>,
    pub layout: SharedLayout,
    pub identity: Abridged,
    pub version: Option<u64>,
    pub file_count: Option<u64>,
    pub bytes: Size,
    pub scan_bytes: Size,
    pub options: Vec<SharedOption>,
}

/// Columns are indexes into [`SharedTable::columns`].
#[derive(Serialize, Deserialize)]
pub struct SharedLayout {
    pub kind: LayoutKind,
    pub columns: Vec<usize>,
    pub partitions: Vec<(usize, Transform)>,
    pub statistics_columns: Option<Vec<usize>>,
    /// The value that they start from is the user's data, and stays out.
    pub recent_partitions_only: bool,
    pub file_bytes: Option<Size>,
}

#[derive(Serialize, Deserialize)]
pub struct SharedOption {
    pub layout: SharedLayout,
    pub replaces_table: bool,
    pub ruled_out: Option<KeepReason>,
    pub maintenance_days: Option<u32>,
    pub is_loss: bool,
    pub storage_bytes: Size,
    pub upkeep_bytes: Size,
    pub files: u64,
    pub scan_bytes: Size,
    pub scan_bytes_range: [Size; 2],
    pub rewrite_bytes: Size,
    pub npv_bytes: Size,
    pub payback_days: Option<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct SharedJoin {
    /// A table and one of its columns. Tables are counted on into [`SharedPlan::other_tables`].
    pub ends: [(usize, usize); 2],
    pub queries: u64,
    pub score: u16,
}

/// `digits × 2^shift` bytes, which is short where the size is round or was rounded.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Size {
    digits: u64,
    shift: u8,
}

impl Size {
    /// Rounds down to `bits` significant bits, so that what fitted a budget still does.
    pub fn new(bytes: u64, bits: u32) -> Self {
        let dropped = (u64::BITS - bytes.leading_zeros()).saturating_sub(bits);
        let is_round = bytes != 0 && bytes.trailing_zeros() >= 10;
        let shift = if is_round { dropped.max(bytes.trailing_zeros()) } else { dropped };
        Size { digits: bytes >> shift, shift: shift as u8 }
    }

    pub fn bytes(self) -> u64 {
        self.digits.saturating_mul(2u64.saturating_pow(self.shift.into()))
    }
}

impl SharedPlan {
    /// Every table and its columns, as [`SharedJoin::ends`] counts them.
    pub fn columns_by_table(&self) -> impl Iterator<Item = (&Name, Vec<&Name>)> {
        let planned =
            self.tables.iter().map(|t| (&t.name, t.columns.iter().map(|c| &c.0).collect()));
        planned
            .chain(self.other_tables.iter().map(|(name, columns)| (name, columns.iter().collect())))
    }
}
