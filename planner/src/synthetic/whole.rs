//! Every row of a table, clustered for real: the truth that replay on a sample is checked against.

use crate::placement::{Ordering, Placement, RangeIds};
use crate::stats::{FileColumn, Files};
use crate::{LayoutKind, Name, Value};

/// Cuts are fitted to about this many rows of each file.
const SAMPLED_ROWS_PER_FILE: usize = 1000;

/// A column with no nulls.
pub struct WholeColumn {
    pub name: Name,
    /// Ascending.
    distinct: Vec<Value>,
    /// Each row's index into `distinct`.
    rows: Vec<u32>,
    range_ids: Vec<u16>,
}

impl WholeColumn {
    pub fn new(name: Name, values: Vec<Value>) -> Self {
        let mut sorted: Vec<(Value, u32)> = values.into_iter().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (mut distinct, mut rows, mut ascending) =
            (Vec::new(), vec![0; sorted.len()], Vec::new());
        for (value, row) in sorted {
            if distinct.last() != Some(&value) {
                distinct.push(value);
            }
            rows[row as usize] = distinct.len() as u32 - 1;
            ascending.push(distinct.len() as u32 - 1);
        }
        let ids = RangeIds::fit(&ascending);
        WholeColumn {
            name,
            distinct,
            range_ids: rows.iter().map(|index| ids.id(index)).collect(),
            rows,
        }
    }

    /// The files, of one byte a row, that Liquid Clustering on these of the columns makes.
    pub fn clustered(columns: &[&WholeColumn], keys: &[usize], files: u64) -> Files {
        let ids: Vec<_> = keys.iter().map(|key| columns[*key].range_ids.as_slice()).collect();
        let positions = Ordering::new(LayoutKind::Liquid, keys.len()).positions(&ids, 1);
        let step = (positions.len() / SAMPLED_ROWS_PER_FILE / files as usize).max(1);
        let mut sampled: Vec<u64> = positions.iter().copied().step_by(step).collect();
        sampled.sort_unstable();
        let placement = Placement::fit(&sampled, files);
        let homes: Vec<u32> =
            positions.iter().map(|position| placement.file(*position) as u32).collect();
        let mut rows = vec![0; placement.files()];
        homes.iter().for_each(|home| rows[*home as usize] += 1);
        let columns = columns.iter().map(|column| column.bounds(&homes, rows.len())).collect();
        Files { bytes: rows.clone(), rows, columns }
    }

    fn bounds(&self, homes: &[u32], files: usize) -> FileColumn {
        let mut extents = vec![(u32::MAX, 0); files];
        for (home, index) in homes.iter().zip(&self.rows) {
            let (least, most) = &mut extents[*home as usize];
            (*least, *most) = (*index.min(least), *index.max(most));
        }
        let value = |index: u32| self.distinct.get(index as usize).cloned();
        let (min, max) =
            extents.into_iter().map(|(least, most)| (value(least), value(most))).unzip();
        FileColumn {
            name: self.name.clone(),
            min,
            max,
            nulls: vec![Some(0); files],
            buckets: Vec::new(),
        }
    }
}
