//! A fitted layout as Spark SQL: one shuffle partition, and so one file, for each leaf.

use super::change::Change;
use super::quote::Dialect;
use super::rearrange::{self, Placing};
use super::statement::Bound;
use super::{Refusal, Step, delta, iceberg, note};
use crate::placement::CutTree;
use crate::stats::Format;

/// The seed of Spark's `hash`, by which it assigns rows to shuffle partitions.
const SEED: u32 = 42;

/// Rows at or above a bound go one way; those below it, and nulls, go the other.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// A number that Spark hashes to this file's partition.
    File(i32),
    Cut {
        bound: Bound,
        below: Box<Route>,
        rest: Box<Route>,
    },
}

pub(super) fn steps(change: &Change) -> Result<Vec<Step>, Refusal> {
    let cuts = change.layout.cuts.as_ref().ok_or(Refusal::CutsLeftOut)?;
    let mut steps = match change.table.format {
        Format::Delta => {
            let properties = delta::properties(change, change.new_statistics().as_deref());
            delta::set_properties(properties).collect()
        }
        Format::Iceberg => iceberg::metadata_steps(change),
    };
    steps.push(note(match change.table.format {
        Format::Delta => {
            "A later OPTIMIZE or rebuild erases this layout: place new rows with lakeplan apply \
             --incremental on the table's folder, or run this again."
        }
        Format::Iceberg => {
            "A later compaction or rebuild erases this layout. To place new rows, run this again."
        }
    }));
    let order = change.layout.ordering_keys().first().cloned();
    let placing = Placing::Cuts { route: route(change, cuts)?, order };
    steps.extend(rearrange::steps(change, cuts.files(), placing));
    Ok(steps)
}

fn route(change: &Change, cuts: &CutTree) -> Result<Route, Refusal> {
    let mut numbers = one_for_each_partition(cuts.files()).into_iter();
    cuts.fold(
        &mut || Ok(Route::File(numbers.next().unwrap_or_default())),
        &mut |split, below, rest| {
            let column =
                change.layout.columns.get(split.column).and_then(|name| change.table.column(name));
            let bound = column.and_then(|column| {
                let value = column.column_type.parse(&split.value)?;
                Some(Bound {
                    column: column.name.clone(),
                    column_type: column.column_type.clone(),
                    value,
                })
            });
            Ok(Route::Cut {
                bound: bound.ok_or(Refusal::CutsLeftOut)?,
                below: Box::new(below?),
                rest: Box::new(rest?),
            })
        },
    )
}

fn one_for_each_partition(partitions: usize) -> Vec<i32> {
    let (mut numbers, mut missing) = (vec![None; partitions], partitions);
    for number in 0i32.. {
        let hash =
            murmur3::murmur3_32(&mut number.to_le_bytes().as_slice(), SEED).unwrap_or_default();
        let slot = &mut numbers[(hash as i32).rem_euclid(partitions as i32) as usize];
        missing -= usize::from(slot.is_none());
        slot.get_or_insert(number);
        if missing == 0 {
            break;
        }
    }
    numbers.into_iter().flatten().collect()
}

impl Route {
    pub(super) fn case(&self, indent: &str) -> String {
        match self {
            Route::File(number) => number.to_string(),
            Route::Cut { bound, below, rest } => {
                let deeper = format!("{indent} ");
                let (test, rest, below) =
                    (bound.sql(Dialect::Spark), rest.case(&deeper), below.case(&deeper));
                format!("if({test},\n{deeper}{rest},\n{deeper}{below})")
            }
        }
    }
}
