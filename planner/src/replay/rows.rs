//! The rows that layouts are built on: the table's sample, or a stand-in for what it lacks.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::axis::Axis;
use super::file_set::{Bounds, FileSet};
use super::stand_in;
use crate::engine::{Cut, Test};
use crate::stats::Table;
use crate::{Name, Value};

/// Rows in a stand-in for a whole sample.
const STAND_IN_ROWS: u32 = 8192;

pub struct Rows<'a> {
    pub table: &'a Table,
    pub count: usize,
    /// The log's literals by column, which are all that is known of some columns.
    literals: BTreeMap<usize, Vec<Value>>,
    axes: Vec<OnceCell<Axis>>,
}

impl<'a> Rows<'a> {
    /// `tests` are the log's filters on the table.
    pub fn new<'t>(table: &'a Table, tests: impl IntoIterator<Item = &'t Test<Cut>>) -> Self {
        let mut literals: BTreeMap<usize, Vec<Value>> = BTreeMap::new();

        for test in tests {
            test.map_leaves(&mut |leaf| {
                if let Test::Overlaps { column, low, high } = leaf
                    && !is_sampled(table, *column)
                {
                    let cut = low.as_ref().or(high.as_ref());
                    literals.entry(*column).or_default().extend(cut.map(|cut| cut.value.clone()));
                }
                Test::<u32>::ALWAYS
            });
        }
        let sampled = table.sample.as_ref().map(|sample| sample.rows).filter(|rows| *rows > 0);
        let count = sampled.unwrap_or(match table.rows {
            0 => STAND_IN_ROWS,
            rows => rows.min(STAND_IN_ROWS.into()) as u32,
        });
        let axes = table.columns.iter().map(|_| OnceCell::new()).collect();
        Rows { table, count: count as usize, literals, axes }
    }

    pub fn index(&self, name: &Name) -> Option<usize> {
        self.table.columns.iter().position(|column| column.name == *name)
    }

    pub fn is_sampled(&self, column: usize) -> bool {
        is_sampled(self.table, column)
    }

    pub fn axis(&self, index: usize) -> &Axis {
        self.axes[index].get_or_init(|| {
            let column = &self.table.columns[index];
            let sampled = self.table.sample.as_ref().and_then(|sample| {
                Some(Axis::new(column, sample.column(&column.name)?.unpack(self.count as u32)?))
            });
            sampled.unwrap_or_else(|| {
                let literals = self.literals.get(&index).map_or(&[][..], Vec::as_slice);
                stand_in::axis(self.table, index, self.count, literals)
            })
        })
    }

    /// The table's rows, guessed from its size where they are unknown.
    pub fn table_rows(&self) -> f64 {
        let rows = match self.table.rows {
            0 => self.table.bytes / (8 * self.table.columns.len().max(1) as u64),
            rows => rows,
        };
        rows.max(self.count as u64) as f64
    }

    /// Each of the first `count` rows as a file of its own.
    pub fn as_files(&self, columns: &[usize], count: usize) -> FileSet {
        let mut files = FileSet::new(vec![self.table.bytes as f64 / count as f64; count]);
        for &column in columns {
            let axis = self.axis(column);
            let mut bounds = Bounds::default();
            for &rank in &axis.ranks[..count] {
                bounds.push((rank > 0).then(|| axis.extent(rank)), rank == 0);
            }
            files.set(column, bounds);
        }
        files
    }
}

fn is_sampled(table: &Table, column: usize) -> bool {
    table.sample.as_ref().is_some_and(|sample| sample.column(&table.columns[column].name).is_some())
}
