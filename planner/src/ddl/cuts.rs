//! A fitted layout as Spark SQL: one shuffle partition, and so one file, for each leaf.

use super::change::Change;
use super::quote::Dialect;
use super::replace::{guards, spark_guard};
use super::statement::{Bound, Statement, Target};
use super::{Refusal, Step, delta, note};
use crate::placement::CutTree;

const FILE_COLUMN: &str = "lakeplan_file";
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
    let mut steps: Vec<_> =
        delta::set_properties(delta::properties(change, change.new_statistics().as_deref()))
            .collect();
    steps.extend(guards(change));
    steps.push(note(
        "Rewrites the files and changes no row. It fails, with nothing lost, if rows are deleted \
         meanwhile. A later OPTIMIZE or rebuild erases this layout: place new rows with lakeplan \
         apply --incremental, or run this again.",
    ));
    steps
        .push(Step::Run(Statement::WriteCuts { files: cuts.files(), route: route(change, cuts)? }));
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
    pub(super) fn sql(&self, target: &Target, files: usize) -> String {
        let (table, case, guard) = (target.sql(), self.case("    "), spark_guard(target));
        format!(
            "INSERT OVERWRITE {table} WITH (dataChange = false)\n\
             SELECT * EXCEPT ({FILE_COLUMN}) FROM (\n  \
             SELECT /*+ REPARTITION({files}, {FILE_COLUMN}) */ *,\n    {case} AS {FILE_COLUMN}\n  \
             FROM {table}\n  {guard})"
        )
    }

    fn case(&self, indent: &str) -> String {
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
