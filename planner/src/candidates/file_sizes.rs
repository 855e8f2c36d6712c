//! The file sizes to try, and what opening a file costs.

use crate::stats::Table;
use crate::units::{GB, MB};
use crate::{Engine, Settings};

/// About what an object store delivers in the time that it takes to open a file.
const OPEN_BYTES: u64 = MB;
/// Athena has no setting for it.
const ATHENA_FILE_BYTES: u64 = 512 * MB;

/// Bytes charged for each file that a scan opens. A user who asks for small files has accepted
/// their cost, so the charge is then only enough to rule out far smaller ones.
pub fn open_bytes(settings: &Settings) -> f64 {
    settings.file_bytes.map_or(OPEN_BYTES, |size| OPEN_BYTES.min(size / 64)) as f64
}

/// Ascending, and never empty. Left to itself the planner makes at most 1,000 files under 128 MB,
/// and at most 20,000 under 1 GB. It goes below 16 MB only on a table that is already there.
pub fn file_sizes(table: &Table, settings: &Settings) -> Vec<u64> {
    if let Some(size) = settings.file_bytes {
        return vec![size.max(1)];
    }
    if settings.engine == Engine::Athena {
        return vec![ATHENA_FILE_BYTES];
    }
    let listed = table.files.as_ref().map(|files| files.bytes.len() as u64);
    let today = table.file_count.or(listed).and_then(|count| table.bytes.checked_div(count));
    let least = today
        .filter(|today| *today >= MB / 2)
        .map_or(16 * MB, |today| (today / 3 * 2).min(16 * MB));
    let is_allowed = |size: &u64| {
        let most_files = if *size < 128 * MB { 1000 } else { 20_000 };
        *size == GB || (*size >= least && table.bytes / size <= most_files)
    };
    (0..=10).map(|doublings| MB << doublings).filter(is_allowed).collect()
}
