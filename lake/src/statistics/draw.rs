//! Draws rows so that each is equally likely, however the table is sorted.
//!
//! The table's rows are cut into equal stretches. Each stretch has one window at a random place,
//! and gives a few random rows of that window. Only the pages under the windows are decoded.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use arrow::datatypes::Fields;
use parquet::arrow::arrow_reader::RowSelection;

use super::files::Counted;
use crate::data::ParquetFile;
use crate::delta::actions::Add;
use crate::delta::{Snapshot, deletions};
use crate::{Result, workers};

#[derive(Clone, Copy)]
pub struct Spread {
    pub rows: u64,
    pub stretches: u64,
    /// The most rows that all the windows together cover.
    pub decoded_rows: u64,
}

/// What `keep` makes of each file that gave rows, and of those rows.
pub fn draw<T: Send>(
    snapshot: &Snapshot,
    files: &[Counted],
    (fields, spread): (&Fields, Spread),
    keep: impl Fn(&Add, &ParquetFile, Vec<RecordBatch>) -> T + Sync,
) -> Result<Vec<T>> {
    let total = files.iter().map(|file| file.rows).sum();
    let mut positions = positions(total, files.len() as u64, spread).into_iter().peekable();
    let (mut jobs, mut start) = (Vec::new(), 0);
    for file in files {
        let inside = std::iter::from_fn(|| positions.next_if(|row| *row < start + file.rows));
        let rows: Vec<_> = inside.map(|row| row - start).collect();
        jobs.extend((!rows.is_empty()).then_some((file.add, rows)));
        start += file.rows;
    }
    let threads = if snapshot.place.is_remote() { workers::WAITING } else { workers::cores() };
    workers::map(threads, jobs, |(add, mut rows)| {
        let file = ParquetFile::open(snapshot.place.resolve(&add.path)?, add.size)?;
        let deleted = deletions::read(&snapshot.place, add)?;
        rows.retain(|row| !deleted.contains(*row));
        let (groups, selection) = select(&file, &rows);
        let batches = file.read((fields, snapshot.schema.by_id), groups, Some(selection))?;
        Ok(keep(add, &file, batches.collect::<Result<_>>()?))
    })
}

/// Ascending.
fn positions(total: u64, files: u64, spread: Spread) -> Vec<u64> {
    if total <= spread.rows {
        return (0..total).collect();
    }
    let mut random = fastrand::Rng::with_seed(1);
    let each = spread.rows / spread.stretches.clamp(1, spread.rows);
    let stretches = spread.rows / each;
    let edge =
        |stretch: u64| (u128::from(total) * u128::from(stretch) / u128::from(stretches)) as u64;
    // A window no longer than a file opens one or two, however small the files are.
    let longest = (spread.decoded_rows / stretches).min(total / files).max(each);
    let mut positions = Vec::new();
    for stretch in 0..stretches {
        let (start, length) = (edge(stretch), edge(stretch + 1) - edge(stretch));
        let (window, shift) = (longest.min(length), random.u64(..length));
        // A window wraps round, so that a stretch's ends are as likely as its middle.
        positions.extend(
            distinct_below(window, each, &mut random).map(|row| start + (shift + row) % length),
        );
    }
    positions.sort_unstable();
    positions
}

/// The first steps of a shuffle of `0..limit`, without the list.
fn distinct_below(limit: u64, count: u64, random: &mut fastrand::Rng) -> impl Iterator<Item = u64> {
    let mut moved = BTreeMap::new();
    (0..count).map(move |step| {
        let (chosen, displaced) = (random.u64(step..limit), *moved.get(&step).unwrap_or(&step));
        moved.insert(chosen, displaced).unwrap_or(chosen)
    })
}

/// The row groups that hold `rows`, and their places among those groups' rows.
fn select(file: &ParquetFile, mut rows: &[u64]) -> (Vec<usize>, RowSelection) {
    let (mut groups, mut ranges) = (Vec::new(), Vec::new());
    let (mut start, mut selected) = (0, 0);
    for (index, group) in file.row_groups().iter().enumerate() {
        let length = group.num_rows() as u64;
        let (inside, later) = rows.split_at(rows.partition_point(|row| *row < start + length));
        if !inside.is_empty() {
            groups.push(index);
            ranges.extend(
                inside.iter().map(|row| (row - start + selected) as usize).map(|at| at..at + 1),
            );
            selected += length;
        }
        (rows, start) = (later, start + length);
    }
    (groups, RowSelection::from_consecutive_ranges(ranges.into_iter(), selected as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_a_table_gives_its_share_of_rows() {
        for total in [1001, 50_000, 7_000_000_000] {
            let rows =
                positions(total, 10, Spread { rows: 1000, stretches: 100, decoded_rows: 9000 });
            assert!(rows.is_sorted_by(|a, b| a < b) && rows[999] < total);
            assert_eq!(rows.iter().filter(|row| **row < total / 10).count(), 100);
        }
    }
}
