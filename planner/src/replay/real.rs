//! A table's real files. Their bounds are ranked, which loses nothing.

use std::collections::BTreeMap;

use super::file_set::{Bounds, FileSet};
use crate::engine::{Cut, Test, partition_of};
use crate::layout::Transform;
use crate::stats::{FileColumn, Files, Format, Table};
use crate::{ColumnType, Value};

pub struct RealFiles {
    pub files: FileSet,
    /// How many of the table's files each listed one stands for.
    pub scale: f64,
    /// Each column's distinct bounds, ascending.
    values: BTreeMap<usize, Vec<Value>>,
}

impl RealFiles {
    pub fn new(table: &Table, listed: &Files, columns: &[usize]) -> Self {
        let mut files = FileSet::new(listed.bytes.iter().map(|bytes| *bytes as f64).collect());
        let mut values = BTreeMap::new();
        for &index in columns {
            let column = &table.columns[index];
            let Some(known) = listed.column(&column.name) else { continue };
            // Delta keeps timestamps to the millisecond, so its readers add one to each maximum.
            let is_rounded = table.format == Format::Delta
                && matches!(column.column_type, ColumnType::Timestamp | ColumnType::TimestampNtz)
                && !table.layout.is_partitioned_by(&column.name);
            let (bounds, distinct) = rank(known, &listed.rows, if is_rounded { 1000 } else { 0 });
            files.set(index, bounds);
            values.insert(index, distinct);
        }
        let listed_bytes: f64 = listed.bytes.iter().map(|bytes| *bytes as f64).sum();
        let scale = if table.bytes == 0 { 1.0 } else { table.bytes as f64 / listed_bytes.max(1.0) };
        RealFiles { files, scale, values }
    }

    pub fn place(&self, test: &Test<Cut>) -> Test<u32> {
        test.map(&|column, cut, _| {
            let values = self.values.get(&column).map_or(&[][..], Vec::as_slice);
            values.partition_point(|value| cut.is_above(value)) as u32 + 1
        })
    }

    /// The value at a place; `None` at the ends that stand for a missing bound.
    pub fn value(&self, column: usize, place: u32) -> Option<&Value> {
        self.values.get(&column)?.get(place.checked_sub(1)? as usize)
    }
}

fn rank(column: &FileColumn, rows: &[u64], slack: i128) -> (Bounds, Vec<Value>) {
    let widen = |max: Value| match max {
        Value::Integer(n) => Value::Integer(n.saturating_add(slack)),
        other => other,
    };
    let minima: Vec<_> = column.min.iter().collect();
    let maxima: Vec<_> = column.max.iter().map(|max| max.map(widen)).collect();
    let mut values: Vec<Value> = minima.iter().chain(&maxima).flatten().cloned().collect();
    values.sort_unstable();
    values.dedup();
    let place =
        |bound: &Option<Value>| Some(values.binary_search(bound.as_ref()?).ok()? as u32 + 1);

    let mut bounds = Bounds { buckets: column.buckets.clone(), ..Bounds::default() };
    for (file, rows) in rows.iter().enumerate() {
        let (low, high, nulls) = (place(&minima[file]), place(&maxima[file]), column.nulls[file]);
        let has_values = nulls != Some(*rows) || low.is_some();
        let extent = has_values.then(|| (low.unwrap_or(0), high.unwrap_or(u32::MAX)));
        bounds.push(extent, nulls != Some(0));
        bounds.missing.push(has_values && (low.is_none() || high.is_none()));
    }
    // A boolean has null counts alone, and that is not a gap.
    if !bounds.missing.contains(&true) || (values.is_empty() && !column.nulls.contains(&None)) {
        bounds.missing.clear();
    }
    (bounds, values)
}

/// The groups that compaction merges: small files of one partition, packed smallest first.
pub fn compaction_groups(table: &Table, listed: &Files, file_bytes: u64) -> Vec<Vec<usize>> {
    let partition = |file: usize| -> Vec<Option<Value>> {
        let fields = table.layout.partitions.iter().map(|field| {
            let known = listed.column(&field.column)?;
            if let Transform::Bucket(_) = field.transform {
                return Some(Value::Integer((*known.buckets.get(file)?)?.into()));
            }
            let column_type = &table.column(&field.column)?.column_type;
            Some(partition_of(field.transform, column_type, &known.min.get(file)?))
        });
        fields.collect()
    };
    let mut order: Vec<_> =
        (0..listed.bytes.len()).map(|file| (partition(file), listed.bytes[file], file)).collect();
    order.sort_unstable();

    let mut groups: Vec<Vec<usize>> = Vec::new();
    for partition in order.chunk_by(|a, b| a.0 == b.0) {
        let mut room = None;
        for (_, bytes, file) in partition {
            room = room.and_then(|room: u64| room.checked_sub(*bytes));
            match groups.last_mut().filter(|_| room.is_some()) {
                Some(group) => group.push(*file),
                None => {
                    groups.push(vec![*file]);
                    room = file_bytes.checked_sub(*bytes);
                }
            }
        }
    }
    groups
}
