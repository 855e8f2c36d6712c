//! The Delta transaction log.
//!
//! Undoing a rewrite needs each action exactly as it was logged, and a rewrite must name its
//! clustering provider and settle conflicts. So the log is read and written here, and the tests
//! check both against Spark and the Delta kernel.

pub mod actions;
pub mod bounds;
mod checkpoint;
pub mod commit;
pub mod deletions;
mod listing;
pub mod schema;
mod snapshot;

pub use snapshot::Snapshot;

pub const LOG_FOLDER: &str = "_delta_log";

/// Milliseconds since 1970, as the log counts time.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
