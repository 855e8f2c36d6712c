//! What only the data can tell: the sample, and each column's size and number of values.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::{interleave_record_batch, sort};
use lakeplan_planner::stats::{Column, Encoding, SampleBuilder, Table, TrialKeys};
use lakeplan_planner::units::{GB, MB};
use lakeplan_planner::{ColumnType, Value};
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;

use super::draw::{Spread, draw};
use super::files::Counted;
use crate::Result;
use crate::data::{FileWriter, checksum, values};
use crate::delta::Snapshot;
use crate::delta::actions::Add;
use crate::delta::schema::Leaf;
use crate::error::At;

const TRIAL: Spread = Spread { rows: 16_384, stretches: 64, decoded_rows: 1 << 20 };
/// Every column is compared with at most this many that may become keys.
const TRIAL_KEYS: usize = 64;
const SAMPLE_STRETCHES: u64 = 1024;
/// From an object store a window costs a row group's whole columns, so there are fewer.
const REMOTE_BYTES: u64 = 16 * GB;
/// About how many stored bytes the sample's windows cover.
const DECODED_BYTES: u64 = GB;
/// About how many stored bytes of rows are held. It matters where rows are very wide.
const HELD_BYTES: u64 = 128 * MB;

pub fn describe(
    table: &mut Table,
    snapshot: &Snapshot,
    files: &[Counted],
    kept: &[&Leaf],
    rows: usize,
) -> Result<()> {
    let row_bytes = (table.bytes / table.rows).max(1);
    let trial = Spread { rows: trial_rows(table), ..TRIAL };
    encode_trial(table, snapshot, files, kept, trial)?;

    let is_ordered = |leaf: &&Leaf| !matches!(leaf.column.column_type, ColumnType::Other(_));
    let kept: Vec<_> = kept.iter().copied().filter(is_ordered).collect();
    if kept.is_empty() {
        return Ok(());
    }
    let share: f64 = kept.iter().filter_map(|leaf| table.column(&leaf.column.name)?.share).sum();
    let row_bytes = (row_bytes as f64 * share).ceil().max(1.0) as u64;
    let group_bytes = (table.bytes / files.len() as u64).min(128 * MB) as f64 * share;
    let affordable = (REMOTE_BYTES as f64 / group_bytes.max(1.0)) as u64;
    let spread = Spread {
        rows: (rows as u64).min(HELD_BYTES / row_bytes).max(1024),
        stretches: if snapshot.place.is_remote() {
            affordable.min(SAMPLE_STRETCHES)
        } else {
            SAMPLE_STRETCHES
        },
        decoded_rows: DECODED_BYTES / row_bytes,
    };
    sample(table, snapshot, files, &kept, spread)
}

fn sample(
    table: &mut Table,
    snapshot: &Snapshot,
    files: &[Counted],
    kept: &[&Leaf],
    spread: Spread,
) -> Result<()> {
    let fields = snapshot.schema.fields_of(kept.iter().copied());
    let drawn = draw(snapshot, files, (&fields, spread), |add, _, batches| {
        (Add { partition_values: add.partition_values.clone(), ..Add::default() }, batches)
    })?;
    let batches =
        || drawn.iter().flat_map(|(add, batches)| batches.iter().map(move |batch| (add, batch)));
    let values_of = |leaf: &Leaf| {
        let values = batches().flat_map(|(add, batch)| match leaf.is_partition {
            false => values::to_values(&values::leaf_array(batch, &leaf.physical)),
            true => {
                let text = add.partition_value(leaf.physical.last());
                vec![text.and_then(|text| leaf.column.column_type.parse(text)); batch.num_rows()]
            }
        });
        values.collect()
    };
    set_sample(table, kept, &batches().map(|(_, batch)| batch).collect::<Vec<_>>(), values_of);
    Ok(())
}

/// `values_of` gives a leaf's values in the drawn rows, which need not hold a partition column.
pub fn set_sample(
    table: &mut Table,
    kept: &[&Leaf],
    batches: &[&RecordBatch],
    values_of: impl Fn(&Leaf) -> Vec<Option<Value>>,
) {
    let mut builder = SampleBuilder::new(batches.iter().map(|batch| batch.num_rows()).sum());
    for leaf in kept {
        builder.add(leaf.column.name.clone(), values_of(leaf));
        let column = table.columns.iter_mut().find(|column| column.name == leaf.column.name);
        if let Some(column) = column.filter(|_| !leaf.is_partition) {
            Tally::of(batches.iter().copied(), leaf).estimate(column, table.rows);
        }
    }
    table.sample = Some(builder.finish()).filter(|sample| sample.rows > 0);
}

pub fn trial_rows(table: &Table) -> u64 {
    TRIAL.rows.min(HELD_BYTES / (table.bytes / table.rows.max(1)).max(1)).max(64)
}

fn encode_trial(
    table: &mut Table,
    snapshot: &Snapshot,
    files: &[Counted],
    kept: &[&Leaf],
    spread: Spread,
) -> Result<()> {
    let schema = &snapshot.schema;
    let drawn = draw(snapshot, files, (&schema.stored, spread), |_, file, batches| {
        // Each file counts by the rows that it gave, as the draw favours large ones already.
        let weight = batches.iter().map(RecordBatch::num_rows).sum::<usize>() as f64
            / file.rows().max(1) as f64;
        let bytes = bytes_by_leaf(file.chunks(), &schema.leaves);
        (
            bytes.iter().map(|bytes| *bytes as f64 * weight).collect::<Vec<_>>(),
            file.codec(),
            batches,
        )
    })?;
    let batches: Vec<_> = drawn.iter().flat_map(|(_, _, batches)| batches).collect();
    if schema.stored.is_empty() {
        return Ok(());
    }
    let stored = |at: usize| drawn.iter().map(|(bytes, ..)| bytes[at]).sum();
    set_shares(table, &(0..schema.leaves.len()).map(stored).collect::<Vec<_>>());
    let codec = drawn.last().and_then(|(_, codec, _)| *codec).unwrap_or(Compression::SNAPPY);
    set_encodings(table, (&schema.leaves, kept), &batches, codec).map(drop)
}

/// `stored` has each column's bytes in some files.
pub fn set_shares(table: &mut Table, stored: &[f64]) {
    let total: f64 = stored.iter().sum();
    for (column, bytes) in table.columns.iter_mut().zip(stored) {
        column.share = (total > 0.0).then(|| (bytes / total).min(1.0));
    }
}

/// Writes shuffled rows as the rewriter would, which shows what a column costs out of order.
/// Returns each leaf's bytes.
pub fn set_encodings(
    table: &mut Table,
    (leaves, kept): (&[Leaf], &[&Leaf]),
    batches: &[&RecordBatch],
    codec: Compression,
) -> Result<Vec<u64>> {
    let rows = batches
        .iter()
        .enumerate()
        .flat_map(|(at, batch)| (0..batch.num_rows()).map(move |row| (at, row)));
    let mut rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    let shuffled = interleave_record_batch(batches, &rows)?;
    let encode = |rows: &RecordBatch| -> Result<Vec<u64>> {
        let trial = FileWriter::new(std::io::sink(), rows, codec)
            .and_then(|mut writer| writer.write(rows).and_then(|()| writer.finish()))
            .at("a trial file")?;
        Ok(bytes_by_leaf(trial.row_groups().iter().flat_map(|group| group.columns()), leaves))
    };
    let (encoded, in_order) = (encode(&shuffled)?, encode(&each_sorted(&shuffled)?)?);

    let values_of = |leaf: &Leaf| match leaf.column.column_type {
        ColumnType::Other(_) => Vec::new(),
        _ => values::to_values(&values::leaf_array(&shuffled, &leaf.physical)),
    };
    let mut keys = TrialKeys::default();
    let candidates =
        kept.iter().filter(|leaf| !leaf.is_partition && leaf.column.column_type.has_bounds());
    candidates
        .take(TRIAL_KEYS)
        .for_each(|leaf| keys.add(leaf.column.name.clone(), values_of(leaf)));

    for (at, (column, leaf)) in table.columns.iter_mut().zip(leaves).enumerate() {
        if !leaf.is_partition {
            let tally = Tally::of([&shuffled].into_iter(), leaf);
            column.encoding = Some(Encoding {
                rows: tally.rows,
                distinct: tally.distinct,
                bytes: encoded[at],
                sorted_bytes: Some(in_order[at]),
                follows: keys.followed_by(&column.name, values_of(leaf)),
            });
            tally.estimate(column, table.rows);
        }
    }
    Ok(encoded)
}

/// Each column in its own order. A nested one stays as it is.
fn each_sorted(rows: &RecordBatch) -> Result<RecordBatch> {
    let sorted = |column: &ArrayRef| match column.data_type().is_nested() {
        true => Ok(column.clone()),
        false => sort(column, None),
    };
    let columns = rows.columns().iter().map(sorted).collect::<Result<_, _>>()?;
    Ok(RecordBatch::try_new(rows.schema(), columns)?)
}

fn bytes_by_leaf<'a>(
    chunks: impl Iterator<Item = &'a ColumnChunkMetaData>,
    leaves: &[Leaf],
) -> Vec<u64> {
    let mut bytes = vec![0; leaves.len()];
    for chunk in chunks {
        let holds = |leaf: &Leaf| {
            let (path, parts) = (chunk.column_path().parts(), leaf.physical.parts());
            path.len() >= parts.len()
                && path.iter().zip(parts).all(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        if let Some(at) = leaves.iter().position(holds) {
            bytes[at] += chunk.compressed_size() as u64;
        }
    }
    bytes
}

/// Counts among drawn rows.
struct Tally {
    rows: u64,
    nulls: u64,
    distinct: u64,
    /// Values that were seen exactly once.
    singles: u64,
}

impl Tally {
    fn of<'a>(batches: impl Iterator<Item = &'a RecordBatch>, leaf: &Leaf) -> Self {
        let (mut rows, mut hashes) = (0, Vec::new());
        for array in batches.map(|batch| values::leaf_array(batch, &leaf.physical)) {
            let nulls = array.logical_nulls();
            let is_valid = |row: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row));
            let all = checksum::hashes(&array);
            hashes.extend((0..array.len()).filter(is_valid).map(|row| all[row]));
            rows += array.len() as u64;
        }
        hashes.sort_unstable();
        let runs = || hashes.chunk_by(|a, b| a == b);
        let singles = runs().filter(|run| run.len() == 1).count() as u64;
        Tally { rows, nulls: rows - hashes.len() as u64, distinct: runs().count() as u64, singles }
    }

    /// Distinct values by the estimator of Haas and Stokes, which is exact on a whole table.
    fn estimate(&self, column: &mut Column, table_rows: u64) {
        let drawn_part = (self.rows.max(1) as f64 / table_rows as f64).min(1.0);
        column.nulls.get_or_insert((self.nulls as f64 / drawn_part).round() as u64);
        let seen = (self.rows - self.nulls).max(1) as f64;
        let unseen = self.singles as f64 / seen * (1.0 - drawn_part);
        let estimate = (self.distinct as f64 / (1.0 - unseen)).round() as u64;
        let room = match (&column.min, &column.max) {
            (Some(Value::Integer(min)), Some(Value::Integer(max))) => {
                u64::try_from(max.abs_diff(*min)).map_or(u64::MAX, |span| span.saturating_add(1))
            }
            _ => u64::MAX,
        };
        column.distinct = Some(estimate.min(room).max(self.distinct));
    }
}
