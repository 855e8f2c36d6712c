//! The sampled rows' partitions, and their keys' range ids inside those.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::rows::Rows;
use crate::Value;
use crate::engine::partition_of;
use crate::layout::{PartitionField, Transform};
use crate::placement::{RANGE_IDS, RangeIds};

pub struct Partitioning {
    /// A number for each row's partition; empty for a table with none.
    pub ids: Vec<u32>,
    range_ids: Vec<OnceCell<Vec<u16>>>,
}

impl Partitioning {
    pub fn new(rows: &Rows, fields: &[PartitionField]) -> Self {
        let mut ids = Vec::new();
        for field in fields {
            let Some(column) = rows.index(&field.column) else { continue };
            ids.resize(rows.count, 0);
            let values = field_values(rows, column, field.transform);
            let mut known = FxHashMap::default();
            for (id, rank) in ids.iter_mut().zip(&rows.axis(column).ranks) {
                let next = known.len() as u32;
                *id = *known.entry((*id, &values[*rank as usize])).or_insert(next);
            }
        }
        Partitioning {
            ids,
            range_ids: rows.table.columns.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    pub fn count(&self) -> usize {
        self.ids.iter().max().map_or(1, |last| *last as usize + 1)
    }

    /// Each row's range id. OPTIMIZE fits them to each partition afresh.
    pub fn range_ids<'a>(&'a self, rows: &'a Rows, column: usize) -> &'a [u16] {
        let axis = rows.axis(column);
        if self.ids.is_empty() {
            return axis.range_ids();
        }
        self.range_ids[column].get_or_init(|| {
            let present = (0..rows.count).filter(|row| axis.ranks[*row] > 0);
            let mut sorted: Vec<_> =
                present.map(|row| (self.ids[row], axis.ranks[row], row)).collect();
            sorted.sort_unstable();
            let mut range_ids = vec![0; rows.count];
            for partition in sorted.chunk_by(|a, b| a.0 == b.0) {
                let ranks: Vec<u32> = partition.iter().map(|(_, rank, _)| *rank).collect();
                let fitted = RangeIds::fit(&ranks);
                // Where the sample seldom repeats a value, the whole partition has more of them.
                let seen = usize::from(fitted.id(&ranks[ranks.len() - 1])) + 1;
                let whole = if 2 * seen > ranks.len() {
                    RANGE_IDS.min(axis.distinct() as usize)
                } else {
                    seen
                };
                for (_, rank, row) in partition {
                    range_ids[*row] =
                        ((2 * usize::from(fitted.id(rank)) + 1) * whole / (2 * seen)) as u16;
                }
            }
            range_ids
        })
    }
}

/// Each rank's partition under one field; the first entry is null's.
pub fn field_values(rows: &Rows, column: usize, transform: Transform) -> Vec<Option<Value>> {
    let (axis, column_type) = (rows.axis(column), &rows.table.columns[column].column_type);
    let partition = |rank: u32| match transform {
        Transform::Identity => Value::Integer(rank.into()),
        _ => partition_of(transform, column_type, &axis.value(rank)),
    };
    (0..=axis.distinct()).map(|rank| (rank > 0).then(|| partition(rank))).collect()
}
