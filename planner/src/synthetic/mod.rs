//! Made-up tables, for examples, lessons and tests. A recipe and a seed fix every row.

mod whole;

pub use whole::WholeColumn;

use serde::{Deserialize, Serialize};

use crate::stats::{
    Column, FileColumn, Files, Format, SampleBuilder, Table, Writes, sample_rows_for,
};
use crate::{ColumnType, Name, Value};

const MAX_FILES: u64 = 20_000;
const MAX_COLUMNS: usize = 200;
const MAX_ROWS: u64 = 1 << 44;
/// Rows looked at to bound the files; in a larger table, a part of each file's.
const BOUNDING_ROWS: u64 = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub name: Name,
    pub rows: u64,
    pub bytes: u64,
    /// The rows are loaded in order into this many files.
    pub files: u64,
    #[serde(default)]
    pub seed: u64,
    #[serde(default)]
    pub format: Format,
    #[serde(default)]
    pub writes: Writes,
    pub columns: Vec<ColumnRecipe>,
}

/// A column's values are `first`, the next one and so on: the next day for a date, the next second
/// for a timestamp, and the name with a number for a string.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnRecipe {
    pub name: Name,
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    /// As the type writes it; 0 or 1970 if absent.
    #[serde(default)]
    pub first: Option<String>,
    /// A string column's values, in place of numbered ones.
    #[serde(default)]
    pub labels: Vec<String>,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// Rises with the load order, as an id or an arrival time does.
    Rising {
        distinct: u64,
    },
    Uniform {
        distinct: u64,
    },
    /// The nth value is about n^`exponent` times rarer than the first.
    Zipf {
        distinct: u64,
        exponent: f64,
    },
    /// Keeps step with an earlier column, by its index, plus up to `lag` values.
    Follows {
        column: usize,
        distinct: u64,
        lag: u64,
    },
    /// Takes room, and has no sample or bounds.
    Payload,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("table `{table}`: {problem}")]
pub struct RecipeError {
    table: Name,
    problem: &'static str,
}

impl ColumnRecipe {
    pub fn new(name: &str, column_type: &str, shape: Shape) -> Self {
        ColumnRecipe {
            name: name.into(),
            column_type: column_type.into(),
            first: None,
            labels: Vec::new(),
            shape,
        }
    }

    pub fn starting_at(self, first: &str) -> Self {
        ColumnRecipe { first: Some(first.to_owned()), ..self }
    }

    /// How many values it can take.
    pub fn distinct(&self) -> u64 {
        match self.shape {
            Shape::Rising { distinct }
            | Shape::Uniform { distinct }
            | Shape::Zipf { distinct, .. } => distinct,
            Shape::Follows { distinct, lag, .. } => distinct.saturating_add(lag),
            Shape::Payload => 1,
        }
    }

    /// Maps n to the column's nth value.
    pub fn values(&self) -> impl Fn(u64) -> Value {
        let first = self.first.as_ref().and_then(|text| self.column_type.parse(text));
        let digits = self.distinct().max(1).ilog10() as usize + 1;
        move |n| match (&self.column_type, &first) {
            (ColumnType::String, _) => Value::Text(match self.labels.get(n as usize) {
                Some(label) => label.clone(),
                None => {
                    format!("{}{n:0digits$}", self.first.as_deref().unwrap_or(self.name.last()))
                }
            }),
            (ColumnType::Float | ColumnType::Double, Some(Value::Float(first))) => {
                Value::float(first.0 + n as f64)
            }
            (ColumnType::Float | ColumnType::Double, _) => Value::float(n as f64),
            (column_type, first) => {
                let is_time =
                    matches!(column_type, ColumnType::Timestamp | ColumnType::TimestampNtz);
                let first = if let Some(Value::Integer(first)) = first { *first } else { 0 };
                Value::Integer(
                    first.saturating_add(i128::from(n) * if is_time { 1_000_000 } else { 1 }),
                )
            }
        }
    }
}

impl Recipe {
    /// Which of the column's values the row has.
    pub fn ordinal(&self, column: usize, row: u64) -> u64 {
        let seed = (self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ (column as u64) << 48)
            .wrapping_add(row);
        let mut random = fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..));
        let scaled =
            |n: u64, to: u64, from: u64| (u128::from(n) * u128::from(to) / u128::from(from)) as u64;
        match self.columns[column].shape {
            Shape::Rising { distinct } => scaled(row, distinct, self.rows),
            Shape::Uniform { distinct } => random.u64(..distinct),
            Shape::Zipf { distinct, exponent } => zipf(random.f64(), distinct, exponent),
            Shape::Follows { column, distinct, lag } => {
                scaled(self.ordinal(column, row), distinct, self.columns[column].distinct())
                    + random.u64(..=lag)
            }
            Shape::Payload => 0,
        }
    }

    /// The table's statistics, with its files and a sample.
    pub fn table(&self) -> Result<Table, RecipeError> {
        self.table_sampling(sample_rows_for(self.files))
    }

    /// A smaller sample is quicker to make and to plan on, and less exact.
    pub fn table_sampling(&self, sample_rows: usize) -> Result<Table, RecipeError> {
        self.check().map_err(|problem| RecipeError { table: self.name.clone(), problem })?;
        let mut random = fastrand::Rng::with_seed(self.seed);
        let count = self.rows.min(sample_rows as u64);
        let part =
            |part: u64, of: u64| (u128::from(part) * u128::from(self.rows) / u128::from(of)) as u64;
        let sampled: Vec<u64> =
            (0..count).map(|n| random.u64(part(n, count)..part(n + 1, count))).collect();
        let edges: Vec<u64> = (0..=self.files).map(|file| part(file, self.files)).collect();
        let rows: Vec<u64> = edges.windows(2).map(|edge| edge[1] - edge[0]).collect();
        let bytes =
            rows.iter().map(|rows| (self.bytes as f64 * *rows as f64 / self.rows as f64) as u64);
        let mut files = Files { bytes: bytes.collect(), rows, columns: Vec::new() };

        let mut sample = SampleBuilder::new(sampled.len());
        let mut columns = Vec::new();
        for (index, recipe) in self.columns.iter().enumerate() {
            let mut column = Column::new(recipe.name.clone(), recipe.column_type.clone());
            if recipe.shape != Shape::Payload {
                let value = recipe.values();
                sample.add(
                    recipe.name.clone(),
                    sampled.iter().map(|row| Some(value(self.ordinal(index, *row)))).collect(),
                );
                let bounds = self.file_bounds(index, &edges);
                column.min = bounds.min.iter().flatten().min();
                column.max = bounds.max.iter().flatten().max();
                (column.distinct, column.nulls) = (Some(recipe.distinct().min(self.rows)), Some(0));
                files.columns.push(bounds);
            }
            columns.push(column);
        }
        Ok(Table {
            name: self.name.clone(),
            format: self.format,
            rows: self.rows,
            bytes: self.bytes,
            file_count: Some(self.files),
            columns,
            writes: self.writes.clone(),
            version: Some(0),
            files: Some(files),
            sample: Some(sample.finish()),
            ..Table::default()
        })
    }

    fn file_bounds(&self, column: usize, edges: &[u64]) -> FileColumn {
        let recipe = &self.columns[column];
        let value = recipe.values();
        let mut bounds = FileColumn { name: recipe.name.clone(), ..FileColumn::default() };
        for edge in edges.windows(2) {
            let (least, most) = match self.rows <= BOUNDING_ROWS {
                true => (edge[0]..edge[1])
                    .map(|row| self.ordinal(column, row))
                    .fold((u64::MAX, 0), |(least, most), n| (least.min(n), most.max(n))),
                false => self.reach(column, edge[0], edge[1] - 1),
            };
            let mut values = vec![value(least), value(most)];
            values.extend(
                recipe
                    .labels
                    .iter()
                    .take(most as usize)
                    .skip(least as usize)
                    .cloned()
                    .map(Value::Text),
            );
            bounds.min.push(values.iter().min().cloned());
            bounds.max.push(values.into_iter().max());
            bounds.nulls.push(Some(0));
        }
        bounds
    }

    /// The ordinals that rows from `first` to `last` can have, all of which a large file does.
    fn reach(&self, column: usize, first: u64, last: u64) -> (u64, u64) {
        match self.columns[column].shape {
            Shape::Rising { .. } => (self.ordinal(column, first), self.ordinal(column, last)),
            Shape::Follows { column, distinct, lag } => {
                let (least, most) = self.reach(column, first, last);
                let scaled = |n: u64| {
                    (u128::from(n) * u128::from(distinct)
                        / u128::from(self.columns[column].distinct())) as u64
                };
                (scaled(least), scaled(most) + lag)
            }
            _ => (0, self.columns[column].distinct() - 1),
        }
    }

    fn check(&self) -> Result<(), &'static str> {
        let follows_later = |(index, column): (usize, &ColumnRecipe)| matches!(column.shape, Shape::Follows { column, .. } if column >= index);
        let is_unread = |column: &ColumnRecipe| {
            column.first.as_ref().is_some_and(|text| column.column_type.parse(text).is_none())
        };
        let rules = [
            ((1..=MAX_ROWS).contains(&self.rows), "it needs from 1 to 17 trillion rows"),
            (
                (1..=MAX_FILES.min(self.rows)).contains(&self.files),
                "it needs from 1 to 20,000 files, and no more than rows",
            ),
            ((1..=MAX_COLUMNS).contains(&self.columns.len()), "it needs from 1 to 200 columns"),
            (
                self.columns.iter().all(|column| (1..=MAX_ROWS).contains(&column.distinct())),
                "each column needs from 1 to 17 trillion values",
            ),
            (
                !self.columns.iter().enumerate().any(follows_later),
                "a column can only follow an earlier one",
            ),
            (!self.columns.iter().any(is_unread), "a column's first value does not fit its type"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, problem)| Err(problem))
    }
}

/// Turns an even draw from 0 to 1 into one of `distinct` values, the first the likeliest.
pub fn zipf(draw: f64, distinct: u64, exponent: f64) -> u64 {
    let (end, power) = (distinct as f64 + 1.0, 1.0 - exponent);
    let point = match power.abs() < 1e-6 {
        true => libm::pow(end, draw),
        false => libm::pow(1.0 + draw * (libm::pow(end, power) - 1.0), 1.0 / power),
    };
    (point as u64).clamp(1, distinct) - 1
}
