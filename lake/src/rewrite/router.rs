//! Sends rows down a fitted layout's tree of cuts.

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::Int32Type;
use lakeplan_planner::placement::{CutTree, Placement, Split};
use lakeplan_planner::{ColumnType, Name, Value};

use crate::data::values;
use crate::delta::schema::Leaf;
use crate::{Error, Result};

/// A position is a file's number, then a number for the batch, then the row in the batch.
const FILE_SHIFT: u32 = 48;
const BATCH_SHIFT: u32 = 24;

pub struct Router {
    tree: CutTree,
    keys: Vec<Key>,
}

struct Key {
    physical: Name,
    column_type: ColumnType,
    /// The values that it is cut at, ascending.
    cuts: Vec<Value>,
}

impl Key {
    /// For each row, how many cuts it lies at or above. A null is less than any value.
    fn steps(&self, array: &dyn Array) -> Vec<u16> {
        let step = |value: &Value| self.cuts.partition_point(|cut| cut <= value) as u16;
        if let Some(longs) = values::as_longs(array) {
            return longs
                .iter()
                .map(|n| n.map_or(0, |n| step(&Value::Integer(n.into()))))
                .collect();
        }
        if let Some(coded) = array.as_dictionary_opt::<Int32Type>() {
            let steps = self.steps(coded.values());
            return coded
                .keys()
                .iter()
                .map(|code| code.map_or(0, |code| steps[code as usize]))
                .collect();
        }
        values::to_values(array).iter().map(|value| value.as_ref().map_or(0, step)).collect()
    }
}

impl Router {
    pub fn new(tree: &CutTree, leaves: &[Leaf]) -> Result<Self> {
        let key = |leaf: &Leaf| Key {
            physical: leaf.physical.clone(),
            column_type: leaf.column.column_type.clone(),
            cuts: Vec::new(),
        };
        let mut keys: Vec<_> = leaves.iter().map(key).collect();
        let add = |keys: &mut [Key], split: &Split| {
            let key = keys.get_mut(split.column)?;
            key.cuts.push(key.column_type.parse(&split.value)?);
            Some(())
        };
        tree.fold(&mut || Some(()), &mut |split, below, rest| {
            below.and(rest).and(add(&mut keys, split))
        })
        .ok_or(Error::StalePlan("a cut's value does not fit its column".into()))?;
        keys.iter_mut().for_each(|key| key.cuts.sort_unstable());
        Ok(Router { tree: tree.clone(), keys })
    }

    /// One file for each leaf.
    pub fn placement(&self) -> Placement {
        let files = self.tree.files() as u64;
        Placement::fit(&(0..files).map(|file| file << FILE_SHIFT).collect::<Vec<_>>(), files)
    }

    /// Rows of one batch keep their order inside a file, in which they compress well.
    pub fn positions(&self, batch: &RecordBatch, seed: u64) -> Vec<u64> {
        let steps = |key: &Key| key.steps(&values::stored_leaf(batch, &key.physical));
        let columns: Vec<_> = self.keys.iter().map(steps).collect();
        let files = self.tree.route(Vec::from_iter(0..batch.num_rows()), &mut |split, rows| {
            let (key, steps) = (&self.keys[split.column], &columns[split.column]);
            let value = key.column_type.parse(&split.value);
            let below = key.cuts.partition_point(|cut| Some(cut) < value.as_ref()) as u16;
            rows.into_iter().partition(|row| steps[*row] <= below)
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
