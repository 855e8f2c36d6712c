//! Invents a column's sample from less: its files' bounds, its summary, or the log's literals.
//!
//! Values are uniform inside what is known, and columns are independent inside each file.

use fastrand::Rng;

use super::axis::Axis;
use super::scale::between;
use crate::stats::{Column, FileColumn, Ranked, Table};
use crate::{ColumnType, Value};

/// Up to this many distinct values are listed, so that the log's literals can be among them.
const LISTED: u64 = 2048;

pub fn axis(table: &Table, index: usize, rows: usize, literals: &[Value]) -> Axis {
    let column = &table.columns[index];
    let domain = Domain::new(column, literals);
    let files = table.files.as_ref().and_then(|files| Some((files, files.column(&column.name)?)));
    let null_share = column.nulls.unwrap_or(0) as f64 / table.rows.max(1) as f64;
    let mut rows_so_far = 0;
    let file_ends: Vec<u64> = files
        .iter()
        .flat_map(|(files, _)| &files.rows)
        .map(|rows| {
            rows_so_far = rows.saturating_add(rows_so_far);
            rows_so_far
        })
        .collect();

    // Every column draws the same files, which keeps the correlation that load order shows.
    let mut file_draws = Rng::with_seed(0);
    let mut random = Rng::with_seed(index as u64 + 1);
    let values = (0..rows).map(|_| match files.filter(|_| rows_so_far > 0) {
        Some((files, bounds)) => {
            let row = file_draws.u64(..rows_so_far);
            let file = file_ends.partition_point(|end| *end <= row);
            let null_share =
                bounds.nulls[file].map_or(null_share, |n| n as f64 / files.rows[file] as f64);
            (random.f64() >= null_share).then(|| domain.draw_in(bounds, file, &mut random))
        }
        None => {
            (random.f64() >= null_share).then(|| domain.draw(&domain.min, &domain.max, &mut random))
        }
    });
    let ranked = Ranked::new(values.collect());
    let bounded =
        Column { min: Some(domain.min.clone()), max: Some(domain.max.clone()), ..column.clone() };
    Axis::new(&bounded, ranked)
}

struct Domain {
    min: Value,
    max: Value,
    /// Ascending; empty where there are too many.
    values: Vec<Value>,
}

impl Domain {
    fn new(column: &Column, literals: &[Value]) -> Self {
        let mut values = literals.to_vec();
        values.sort_unstable();
        values.dedup();
        let (least, greatest) = match column.column_type {
            ColumnType::Boolean => (Value::Integer(0), Value::Integer(1)),
            ColumnType::String => (Value::Text("0".into()), Value::Text("z".into())),
            ColumnType::Float | ColumnType::Double => (Value::float(0.0), Value::float(1.0)),
            _ => (Value::Integer(0), Value::Integer(1000)),
        };
        let seen =
            values.first().zip(values.last()).filter(|_| column.column_type != ColumnType::Boolean);
        let (least, greatest) = seen.unwrap_or((&least, &greatest));
        let min =
            column.min.clone().unwrap_or(least.min(column.max.as_ref().unwrap_or(least)).clone());
        let max = column.max.clone().unwrap_or(greatest.max(&min).clone());

        // Strings that a log repeats are taken to be most of the column's.
        let repeats =
            column.column_type == ColumnType::String && literals.len() >= 2 * values.len().max(1);
        let distinct =
            column.distinct.or(repeats.then_some(values.len() as u64)).filter(|n| *n <= LISTED);
        let distinct = distinct.unwrap_or(0) as usize;
        values.retain(|value| {
            column.column_type == ColumnType::String && (&min..=&max).contains(&value)
        });
        values.truncate(distinct);
        let missing = distinct - values.len();
        values.extend(
            (0..missing).map(|n| between(&min, &max, n as f64 / (missing.max(2) - 1) as f64)),
        );
        values.sort_unstable();
        Domain { min, max, values }
    }

    fn draw_in(&self, bounds: &FileColumn, file: usize, random: &mut Rng) -> Value {
        let (min, max) = (bounds.min.get(file), bounds.max.get(file));
        self.draw(min.as_ref().unwrap_or(&self.min), max.as_ref().unwrap_or(&self.max), random)
    }

    fn draw(&self, min: &Value, max: &Value, random: &mut Rng) -> Value {
        let first = self.values.partition_point(|value| value < min) as u32;
        let end = self.values.partition_point(|value| value <= max) as u32;
        match first < end {
            true => self.values[random.u32(first..end) as usize].clone(),
            false => between(min, max, random.f64()),
        }
    }
}
