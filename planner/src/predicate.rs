//! A scan's filter, as written. Only the rules in [`crate::engine`] simplify it.

use serde::{Deserialize, Serialize};

use crate::Name;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Predicate {
    /// With no parts, true.
    And(Vec<Predicate>),
    /// With no parts, false.
    Or(Vec<Predicate>),
    Not(Box<Predicate>),
    /// `BETWEEN` is two of these, and `!=` is a negated one.
    Compare(Term, Comparison, Operand),
    In(Term, Vec<Operand>),
    IsNull(Term),
    /// `LIKE 'prefix%'`. Where more of the pattern follows, `exact` is false.
    StartsWith {
        term: Term,
        prefix: String,
        exact: bool,
    },
    /// A condition that file statistics cannot answer.
    Opaque {
        columns: Vec<Name>,
        reason: Opacity,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Eq,
    /// `<=>`, which is false on a null where `=` is unknown.
    NullSafeEq,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The column side of a condition.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Term {
    pub column: Name,
    pub wrapper: Option<Wrapper>,
}

/// What was applied to the column. Engines differ in what they see through.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Wrapper {
    /// `CAST(c AS t)`; `date(c)` and `to_date(c)` are casts to a date.
    Cast(crate::ColumnType),
    Year,
    /// `date_trunc(unit, c)`.
    Truncate(TimeUnit),
    /// Any other deterministic expression of this one column, by its function or operator.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TimeUnit {
    Year,
    Quarter,
    Month,
    Week,
    Day,
    Hour,
}

/// The constant side of a condition.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operand {
    Literal(Literal),
    /// Worked out from the query's own time, as `current_date - 7` is.
    Clock(Literal),
    /// A parameter whose value the log lacks. Replay draws one from the column.
    Unknown,
}

/// A constant before it meets a column's type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// Decimal text, so that no digit is lost.
    Number(String),
    Text(String),
    /// Days since 1970.
    Date(i64),
    /// Microseconds since 1970. A literal without a zone is taken as UTC.
    Timestamp(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Opacity {
    Subquery,
    /// Two columns of one table are compared.
    SeveralColumns,
    /// A pattern with no fixed prefix.
    Pattern,
    NonDeterministic,
    /// Anything else.
    Expression,
}

impl Predicate {
    pub const TRUE: Predicate = Predicate::And(Vec::new());

    /// Calls `visit` on each condition that is not AND, OR or NOT.
    pub fn for_each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Predicate)) {
        match self {
            Predicate::And(parts) | Predicate::Or(parts) => {
                parts.iter().for_each(|part| part.for_each_leaf(visit));
            }
            Predicate::Not(inner) => inner.for_each_leaf(visit),
            leaf => visit(leaf),
        }
    }

    /// The column side of a leaf that has one.
    pub fn term(&self) -> Option<&Term> {
        match self {
            Predicate::Compare(term, ..)
            | Predicate::In(term, _)
            | Predicate::IsNull(term)
            | Predicate::StartsWith { term, .. } => Some(term),
            _ => None,
        }
    }

    /// The columns tested against constants, each once, in order of appearance.
    pub fn filtered_columns(&self) -> Vec<&Name> {
        let mut columns = Vec::new();
        self.for_each_leaf(&mut |leaf| {
            if let Some(term) = leaf.term().filter(|term| !columns.contains(&&term.column)) {
                columns.push(&term.column);
            }
        });
        columns
    }
}

impl Term {
    pub fn plain(column: impl Into<Name>) -> Self {
        Term { column: column.into(), wrapper: None }
    }
}
