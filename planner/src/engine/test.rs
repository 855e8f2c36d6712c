//! What is left of a predicate once an engine has turned it into a question about a file.

use crate::Value;

/// A place between values: just before `value`, or just after it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cut {
    pub value: Value,
    pub after: bool,
}

impl Cut {
    pub fn before(value: Value) -> Self {
        Cut { value, after: false }
    }

    pub fn after(value: Value) -> Self {
        match value {
            Value::Integer(n) if n < i128::MAX => Cut::before(Value::Integer(n + 1)),
            value => Cut { value, after: true },
        }
    }

    /// Just after every text that starts with `prefix`.
    pub fn after_prefix(prefix: &str) -> Self {
        Cut::after(Value::Text(format!("{prefix}{0}{0}", char::MAX)))
    }

    pub fn is_above(&self, value: &Value) -> bool {
        if self.after { *value <= self.value } else { *value < self.value }
    }
}

/// True of the files that must be read. `T` is a place among a column's values, and columns are
/// indexes into the table's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test<T> {
    All(Vec<Test<T>>),
    Any(Vec<Test<T>>),
    /// The file's greatest value lies above `low`, and its least below `high`.
    Overlaps {
        column: usize,
        low: Option<T>,
        high: Option<T>,
    },
    HasNull(usize),
    /// The file lacks this column's statistics.
    Missing(usize),
    InBucket {
        column: usize,
        bucket: u32,
    },
}

impl<T> Test<T> {
    pub const ALWAYS: Self = Test::All(Vec::new());
    pub const NEVER: Self = Test::Any(Vec::new());

    /// Whether it can skip no file.
    pub fn is_always(&self) -> bool {
        matches!(self, Test::All(parts) if parts.is_empty())
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Test::Any(inner) => flat.extend(inner),
                part if part.is_always() => return Test::ALWAYS,
                part => flat.push(part),
            }
        }
        only_or(flat, Test::Any)
    }

    /// The columns that it asks about, ascending.
    pub fn columns(&self) -> Vec<usize> {
        let mut columns = match self {
            Test::All(parts) | Test::Any(parts) => parts.iter().flat_map(Test::columns).collect(),
            Test::Overlaps { column, .. }
            | Test::InBucket { column, .. }
            | Test::HasNull(column)
            | Test::Missing(column) => vec![*column],
        };
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// Rebuilds the test with `leaf` applied to each part that is not `All` or `Any`.
    pub fn map_leaves<U: Ord>(&self, leaf: &mut impl FnMut(&Self) -> Test<U>) -> Test<U> {
        match self {
            Test::All(parts) => Test::all(parts.iter().map(|part| part.map_leaves(leaf))),
            Test::Any(parts) => Test::any(parts.iter().map(|part| part.map_leaves(leaf))),
            other => leaf(other),
        }
    }

    /// The same test in other coordinates. `place` gets a column, a place, and whether it is a
    /// range's upper end.
    pub fn map<U: Ord>(&self, place: &impl Fn(usize, &T, bool) -> U) -> Test<U> {
        self.map_leaves(&mut |leaf| match leaf {
            Test::Overlaps { column, low, high } => Test::Overlaps {
                column: *column,
                low: low.as_ref().map(|low| place(*column, low, false)),
                high: high.as_ref().map(|high| place(*column, high, true)),
            },
            Test::HasNull(column) => Test::HasNull(*column),
            Test::Missing(column) => Test::Missing(*column),
            Test::InBucket { column, bucket } => {
                Test::InBucket { column: *column, bucket: *bucket }
            }
            Test::All(_) | Test::Any(_) => Test::ALWAYS,
        })
    }
}

impl<T: Ord> Test<T> {
    /// Neighbouring ranges of one column, as `BETWEEN` gives, become one.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat: Vec<Self> = Vec::new();
        for part in parts {
            match (flat.last_mut(), part) {
                (_, Test::All(inner)) => flat.extend(inner),
                (
                    Some(Test::Overlaps { column: known, low: lowest, high: highest }),
                    Test::Overlaps { column, low, high },
                ) if *known == column => {
                    *lowest = lowest.take().max(low);
                    *highest = highest.take().into_iter().chain(high).min();
                }
                (_, part) => flat.push(part),
            }
        }
        only_or(flat, Test::All)
    }
}

fn only_or<T>(mut parts: Vec<T>, combine: fn(Vec<T>) -> T) -> T {
    if parts.len() == 1 { parts.remove(0) } else { combine(parts) }
}
