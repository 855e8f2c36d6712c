//! How many bytes each column takes, today and after a rewrite.
//!
//! Parquet stores a column of a file as a dictionary and one index a row. A trial file gives the
//! cost of a dictionary entry; the layout decides how many entries a file needs.

use crate::stats::{Column, Encoding, Format, Table};
use crate::{ColumnType, Layout, Name};

/// Writers stop using a dictionary that grows past this.
const DICTIONARY_BYTES: f64 = (1 << 20) as f64;
/// Rows after which a file starts a new row group, with new dictionaries.
const ROW_GROUP_ROWS: f64 = (1 << 20) as f64;
/// A column is written plain if this share of its values are distinct, or if a file draws on this
/// many.
const UNIQUE_SHARE: f64 = 0.8;
const PLAIN_VALUES: f64 = 30_000.0;
/// In a file of fewer rows than this, the share alone decides.
const FEW_ROWS: f64 = 2048.0;
/// A column that is spread over less of a key than this comes in that key's order.
const IN_STEP: f64 = 0.05;
/// Footer and page index, for each column of each file.
const COLUMN_OVERHEAD_BYTES: f64 = 220.0;

/// Each column's bytes, as a share of the table's bytes today.
pub fn current_shares(table: &Table) -> Vec<f64> {
    let guess = |column: &Column| match column.column_type {
        _ if is_in_path(table, &table.layout, column) => 0.0,
        ColumnType::Boolean => 0.125,
        ColumnType::Int | ColumnType::Date => 2.0,
        ColumnType::String if column.distinct.is_some_and(|distinct| distinct <= 1000) => 1.0,
        ColumnType::String => 12.0,
        ColumnType::Other(_) => 24.0,
        _ => 5.0,
    };
    let unshared =
        (1.0 - table.columns.iter().filter_map(|column| column.share).sum::<f64>()).max(0.0);
    let guessed: f64 =
        table.columns.iter().filter(|column| column.share.is_none()).map(guess).sum();
    let share = |column: &Column| {
        column.share.unwrap_or_else(|| unshared * guess(column) / guessed.max(1e-9))
    };
    let total: f64 = table.columns.iter().map(share).sum();
    table.columns.iter().map(|column| share(column) / total.max(1e-9)).collect()
}

/// Delta keeps partition values in the log, and not in the files.
fn is_in_path(table: &Table, layout: &Layout, column: &Column) -> bool {
    table.format == Format::Delta && layout.is_partitioned_by(&column.name)
}

/// What a layout does to a table's files.
pub struct Rewrite<'a> {
    pub table: &'a Table,
    pub layout: &'a Layout,
    pub rows: f64,
    pub files: f64,
    /// For each column, the mean share of its rows' values that a file's bounds span.
    pub spans: Vec<f64>,
    /// For each column, the share of its dictionary indexes that run-length encoding leaves.
    pub unrepeated: Vec<f64>,
}

impl Rewrite<'_> {
    /// Each column's bytes afterwards, as a share of the table's bytes today.
    pub fn shares(&self, current: &[f64]) -> Vec<f64> {
        let table_bytes = self.table.bytes.max(1) as f64;
        let share = |(index, column): (usize, &Column)| match &column.encoding {
            _ if is_in_path(self.table, self.layout, column) => 0.0,
            Some(trial) if trial.rows > 0 => self.row_bytes(index, trial) * self.rows / table_bytes,
            _ => current[index],
        };
        let data: Vec<f64> = self.table.columns.iter().enumerate().map(share).collect();
        let calibrated =
            self.table.columns.iter().filter(|column| column.encoding.is_some()).count();
        let overhead = self.files * calibrated as f64 * COLUMN_OVERHEAD_BYTES / table_bytes;
        let scale = 1.0 + overhead / data.iter().sum::<f64>().max(1e-9);
        data.into_iter().map(|share| share * scale).collect()
    }

    /// A column also narrows with the keys that it follows.
    fn span(&self, index: usize, trial: &Encoding) -> f64 {
        let keys = self
            .table
            .columns
            .iter()
            .zip(&self.spans)
            .filter(|(key, _)| self.layout.uses(&key.name));
        keys.filter_map(|(key, span)| Some(span + trial.follows.get(&key.name)?.max(0.0)))
            .fold(self.spans[index], f64::min)
    }

    fn row_bytes(&self, index: usize, trial: &Encoding) -> f64 {
        let (column, span) = (&self.table.columns[index], self.span(index, trial));
        let (trial_rows, trial_distinct) = (trial.rows as f64, trial.distinct.max(1) as f64);
        let present = 1.0 - (column.nulls.unwrap_or(0) as f64 / self.rows).min(1.0);
        let distinct = (column.distinct.unwrap_or(self.rows as u64) as f64).max(trial_distinct);
        let rows = (self.rows / self.files).clamp(1.0, ROW_GROUP_ROWS);

        // Split the trial into what its indexes took and what each entry did. Skewed indexes
        // compress below their bit width.
        let trial_indexes = trial_rows * present * index_bytes(trial_distinct);
        let entry = ((trial.bytes as f64 - trial_indexes) / trial_distinct).max(1.0);
        let squeeze = ((trial.bytes as f64 - entry * trial_distinct) / trial_indexes.max(1.0))
            .clamp(0.0, 1.0);

        // Skew shows as fewer distinct values than an even draw gives. It fades towards the whole.
        let skew = (trial_distinct / drawn(distinct, trial_rows * present).max(1.0)).min(1.0);
        let fade = libm::log(self.rows * span / rows) / libm::log(self.rows / trial_rows).max(0.1);
        let entries = (drawn((distinct * span).max(1.0), rows * present)
            * libm::pow(skew, fade.clamp(0.0, 1.2)))
        // Every value is in some file.
        .max(distinct * rows / self.rows)
        .max(1.0);

        // Writers use no dictionary for values that seldom repeat.
        let is_unique = |distinct: f64, rows: f64| distinct > UNIQUE_SHARE * rows * present;
        let was_plain = is_unique(trial_distinct, trial_rows);
        let is_plain = match was_plain {
            true => is_unique(entries, rows) || distinct * span > PLAIN_VALUES,
            false => is_unique(entries, rows) && rows < FEW_ROWS,
        };
        if is_plain && self.unrepeated[index] > 0.5 {
            if !was_plain {
                return entry * present;
            }
            let orders = |key: &Name| {
                *key == column.name
                    || trial.follows.get(key).is_some_and(|spread| *spread < IN_STEP)
            };
            let sorted =
                trial.sorted_bytes.filter(|_| self.layout.ordering_keys().iter().any(orders));
            return sorted.unwrap_or(trial.bytes) as f64 / trial_rows;
        }

        let width = match column.column_type {
            ColumnType::String | ColumnType::Other(_) => 2.0 * entry,
            ColumnType::Int | ColumnType::Date | ColumnType::Float => 4.0,
            _ => 8.0,
        };
        let coded = (DICTIONARY_BYTES / (entries * width)).min(1.0);
        let indexes = present * index_bytes(entries * coded) * squeeze * self.unrepeated[index];
        coded * (entries * entry / rows + indexes) + (1.0 - coded) * entry * present
    }
}

fn index_bytes(entries: f64) -> f64 {
    libm::log2(entries.max(1.0)).ceil() / 8.0
}

/// Distinct values among `draws` even draws from `values`.
fn drawn(values: f64, draws: f64) -> f64 {
    values * -libm::expm1(-draws / values)
}
