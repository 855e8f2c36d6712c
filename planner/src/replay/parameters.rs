//! Values for the parameters that a log leaves out, drawn from the column.

use fastrand::Rng;

use super::rows::Rows;
use crate::predicate::{Comparison, Literal, Operand, Term, Wrapper};
use crate::{ColumnType, Predicate, Value};

/// The share of rows that a range between two unknown values is taken to hold.
const RANGE_SHARE: f64 = 0.1;

pub fn has_unknown(predicate: &Predicate) -> bool {
    let mut found = false;
    predicate.for_each_leaf(&mut |leaf| match leaf {
        Predicate::Compare(_, _, operand) => found |= *operand == Operand::Unknown,
        Predicate::In(_, items) => found |= items.contains(&Operand::Unknown),
        _ => {}
    });
    found
}

pub fn filled(predicate: &Predicate, rows: &Rows, random: &mut Rng) -> Predicate {
    let mut filled = predicate.clone();
    let range_starts: Vec<f64> =
        rows.table.columns.iter().map(|_| random.f64() * (1.0 - RANGE_SHARE)).collect();
    fill(&mut filled, &mut |term, comparison| {
        let column = rows.index(&term.column)?;
        let share = match comparison {
            Comparison::Gt | Comparison::Ge => range_starts[column],
            Comparison::Lt | Comparison::Le => range_starts[column] + RANGE_SHARE,
            Comparison::Eq | Comparison::NullSafeEq => random.f64(),
        };
        let column_type = &rows.table.columns[column].column_type;
        let value = rows.axis(column).quantile(share)?;
        let text = column_type.format(&value);
        match (&term.wrapper, column_type, value) {
            (None, ColumnType::Boolean, Value::Integer(truth)) => {
                Some(Literal::Boolean(truth != 0))
            }
            (None, ..) => Some(Literal::Text(text)),
            (Some(Wrapper::Cast(ColumnType::Date)), ..) => {
                Some(Literal::Text(text.get(..10)?.to_owned()))
            }
            (Some(Wrapper::Year), ..) => Some(Literal::Number(text.get(..4)?.to_owned())),
            _ => None,
        }
    });
    filled
}

fn fill(predicate: &mut Predicate, draw: &mut impl FnMut(&Term, Comparison) -> Option<Literal>) {
    let (term, comparison, operands) = match predicate {
        Predicate::And(parts) | Predicate::Or(parts) => {
            return parts.iter_mut().for_each(|part| fill(part, draw));
        }
        Predicate::Not(inner) => return fill(inner, draw),
        Predicate::Compare(term, comparison, operand) => {
            (term, *comparison, std::slice::from_mut(operand))
        }
        Predicate::In(term, items) => (term, Comparison::Eq, items.as_mut_slice()),
        _ => return,
    };
    for operand in operands.iter_mut().filter(|operand| **operand == Operand::Unknown) {
        *operand = draw(term, comparison).map_or(Operand::Unknown, Operand::Literal);
    }
}
