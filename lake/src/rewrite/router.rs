//! Sends rows down a fitted layout's tree of cuts.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use lakeplan_planner::placement::{CutTree, Placement};
use lakeplan_planner::{Name, Value};

use crate::data::values;
use crate::delta::schema::Leaf;
use crate::{Error, Result};

/// A position is a file's number, then a number for the batch, then the row in the batch.
const FILE_SHIFT: u32 = 48;
const BATCH_SHIFT: u32 = 24;

pub struct Router {
    tree: CutTree,
    /// Each key's physical name, and its cuts' values by their text.
    keys: Vec<(Name, BTreeMap<String, Value>)>,
}

impl Router {
    pub fn new(tree: &CutTree, keys: &[Leaf]) -> Result<Self> {
        let mut typed: Vec<_> =
            keys.iter().map(|key| (key.physical.clone(), BTreeMap::new())).collect();
        let all_fit = tree.fold(&mut || true, &mut |split, below, rest| {
            let value =
                keys.get(split.column).and_then(|key| key.column.column_type.parse(&split.value));
            value.map(|value| typed[split.column].1.insert(split.value.clone(), value)).is_some()
                && below
                && rest
        });
        match all_fit {
            true => Ok(Router { tree: tree.clone(), keys: typed }),
            false => Err(Error::StalePlan("a cut's value does not fit its column".into())),
        }
    }

    /// One file for each leaf.
    pub fn placement(&self) -> Placement {
        let files = self.tree.files() as u64;
        Placement::fit(&(0..files).map(|file| file << FILE_SHIFT).collect::<Vec<_>>(), files)
    }

    /// Rows of one batch keep their order inside a file, in which they compress well.
    pub fn positions(&self, batch: &RecordBatch, seed: u64) -> Vec<u64> {
        let columns: Vec<_> = self
            .keys
            .iter()
            .map(|(key, _)| values::to_values(&values::leaf_array(batch, key)))
            .collect();
        let files = self.tree.route(Vec::from_iter(0..batch.num_rows()), &mut |split, rows| {
            let (column, cut) =
                (&columns[split.column], self.keys[split.column].1.get(&split.value));
            // A null is less than any value.
            rows.into_iter().partition(|row| column[*row].as_ref() < cut)
        });
        let inside =
            |row: usize| (seed << BATCH_SHIFT).wrapping_add(row as u64) % (1 << FILE_SHIFT);
        let mut positions = vec![0; batch.num_rows()];
        for (file, rows) in (0u64..).zip(files) {
            rows.into_iter().for_each(|row| positions[row] = file << FILE_SHIFT | inside(row));
        }
        positions
    }
}
