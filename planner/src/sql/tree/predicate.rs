//! Restates a condition that reached a scan as a [`Predicate`] on base columns.

use super::{Expr, Op, Tree};
use crate::predicate::{Comparison, Literal, Opacity, Operand, Term, Wrapper};
use crate::sql::constants::{self, Unit};
use crate::{ColumnType, Predicate};

impl Tree<'_> {
    pub(super) fn predicate(&self, condition: &Expr) -> Predicate {
        let all = |parts: &[Expr]| parts.iter().map(|part| self.predicate(part)).collect();
        match condition {
            Expr::Call(Op::And, parts) => Predicate::And(all(parts)),
            Expr::Call(Op::Or, parts) => Predicate::Or(all(parts)),
            Expr::Call(Op::Not, parts) => Predicate::Not(Box::new(self.predicate(&parts[0]))),
            _ => self.test(condition).unwrap_or_else(|| self.opaque(condition)),
        }
    }

    fn test(&self, condition: &Expr) -> Option<Predicate> {
        let Expr::Call(op, arguments) = condition else {
            let is_set = Operand::Literal(Literal::Boolean(true));
            return Some(Predicate::Compare(self.term(condition)?, Comparison::Eq, is_set));
        };
        match (op, arguments.as_slice()) {
            (Op::Compare(comparison), [constant, value]) if constant.is_constant() => {
                Some(Predicate::Compare(
                    self.term(value)?,
                    mirrored(*comparison),
                    self.operand(constant, value)?,
                ))
            }
            (Op::Compare(comparison), [value, constant]) => Some(Predicate::Compare(
                self.term(value)?,
                *comparison,
                self.operand(constant, value)?,
            )),
            (Op::In, [value, list @ ..]) => {
                let list =
                    list.iter().map(|item| self.operand(item, value)).collect::<Option<_>>()?;
                Some(Predicate::In(self.term(value)?, list))
            }
            (Op::IsNull, [value]) => Some(Predicate::IsNull(self.term(value)?)),
            (Op::StartsWith, [value, prefix]) => Some(Predicate::StartsWith {
                term: self.term(value)?,
                prefix: prefix.as_text()?.to_owned(),
                exact: true,
            }),
            (Op::Like(escape), [value, pattern]) => {
                like(self.term(value)?, pattern.as_text()?, *escape)
            }
            _ => None,
        }
    }

    fn term(&self, value: &Expr) -> Option<Term> {
        let [column] = value.columns()[..] else { return None };
        if value.has(|op| op.is_subquery() || matches!(op, Op::Volatile | Op::Aggregate)) {
            return None;
        }
        let wrapper = match value {
            Expr::Call(op, arguments) => Some(wrapper(op, arguments)),
            _ => None,
        };
        // A cast to the column's own type is dropped by every optimiser.
        let own_type = self.column_type(column);
        let wrapper = wrapper.filter(
            |w| !matches!(w, Wrapper::Cast(to) if Some(to) == own_type && *to != ColumnType::Int),
        );
        Some(Term { column: self.leaf_name(column)?, wrapper })
    }

    /// A string that meets a date or a number is read as one.
    fn operand(&self, constant: &Expr, value: &Expr) -> Option<Operand> {
        let Expr::Constant(operand) = constant else { return None };
        let wanted = match value {
            Expr::Call(Op::Cast(to), _) => Some(to),
            _ => value.column().and_then(|column| self.column_type(column)),
        };
        let typed = match (operand, wanted) {
            (Operand::Literal(count @ Literal::Number(_)), Some(wanted))
                if self.is_plan && wanted.is_temporal() =>
            {
                constants::integer_of(count).map(if *wanted == ColumnType::Date {
                    Literal::Date
                } else {
                    Literal::Timestamp
                })
            }
            (Operand::Literal(Literal::Text(_)), Some(ColumnType::Int | ColumnType::Long)) => {
                constants::cast(constant.as_literal()?, &ColumnType::Double)
            }
            // A plan prints a decimal with all its places.
            (Operand::Literal(Literal::Number(digits)), _)
                if digits.contains('.') && !digits.contains(['e', 'E']) =>
            {
                let trimmed = digits.trim_end_matches('0').trim_end_matches('.');
                trimmed
                    .ends_with(|c: char| c.is_ascii_digit())
                    .then(|| Literal::Number(trimmed.into()))
            }
            (Operand::Literal(text @ Literal::Text(_)), Some(wanted)) => {
                constants::cast(text, wanted)
            }
            _ => None,
        };
        Some(typed.map_or_else(|| operand.clone(), Operand::Literal))
    }

    fn opaque(&self, condition: &Expr) -> Predicate {
        let columns: Vec<_> =
            condition.columns().into_iter().filter_map(|c| self.leaf_name(c)).collect();
        let reason = match condition {
            _ if condition.has(Op::is_subquery) => Opacity::Subquery,
            _ if condition.has(|op| *op == Op::Volatile) => Opacity::NonDeterministic,
            _ if columns.len() > 1 => Opacity::SeveralColumns,
            Expr::Call(Op::Like(_), _) => Opacity::Pattern,
            _ => Opacity::Expression,
        };
        Predicate::Opaque { columns, reason }
    }
}

fn wrapper(op: &Op, arguments: &[Expr]) -> Wrapper {
    match (op, arguments) {
        (Op::Cast(to), [Expr::Column(_)]) => Wrapper::Cast(to.clone()),
        (Op::Cast(_), _) => Wrapper::Other("cast".into()),
        (Op::Scalar(name), [Expr::Column(_)]) if name == "year" => Wrapper::Year,
        (Op::Scalar(name), [unit, Expr::Column(_)]) if name == "date_trunc" => {
            let unit = unit.as_text().and_then(Unit::named).and_then(|unit| unit.truncation);
            unit.map_or_else(|| Wrapper::Other(name.to_string()), Wrapper::Truncate)
        }
        (Op::Scalar(name), _) => Wrapper::Other(name.to_string()),
        _ => Wrapper::Other("condition".into()),
    }
}

fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Lt => Comparison::Gt,
        Comparison::Le => Comparison::Ge,
        Comparison::Gt => Comparison::Lt,
        Comparison::Ge => Comparison::Le,
        equality => equality,
    }
}

fn like(term: Term, pattern: &str, escape: char) -> Option<Predicate> {
    let mut prefix = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            _ if character == escape => prefix.push(characters.next()?),
            '%' | '_' if prefix.is_empty() => return None,
            '%' | '_' => {
                // Spark reads `a%z` as a prefix and a suffix.
                let rest = characters.as_str();
                if character == '%' && !rest.is_empty() && !rest.contains(['%', '_', escape]) {
                    let columns = vec![term.column.clone()];
                    let suffix = Predicate::Opaque { columns, reason: Opacity::Pattern };
                    let prefix = Predicate::StartsWith { term, prefix, exact: true };
                    return Some(Predicate::And(vec![prefix, suffix]));
                }
                let exact = character == '%' && characters.all(|rest| rest == '%');
                return Some(Predicate::StartsWith { term, prefix, exact });
            }
            _ => prefix.push(character),
        }
    }
    Some(Predicate::Compare(term, Comparison::Eq, Operand::Literal(Literal::Text(prefix))))
}
