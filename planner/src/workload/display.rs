//! Predicates as people read them. The text is for showing, never for running.

use std::fmt::{self, Display, Formatter};

use super::Query;
use crate::calendar;
use crate::name::joined;
use crate::predicate::{Comparison, Literal, Operand, Predicate, Term, Wrapper};

fn list(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn bracketed(predicate: &Predicate) -> String {
    match predicate {
        Predicate::And(parts) | Predicate::Or(parts) if parts.len() > 1 => format!("({predicate})"),
        _ => predicate.to_string(),
    }
}

/// Stands for the SQL where a log has only plans.
impl Display for Query {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let scans = self.scans.iter().map(|scan| {
            let columns = match scan.columns.as_deref() {
                None => "*".to_owned(),
                Some([]) => "count(*)".to_owned(),
                Some(columns) => joined(columns),
            };
            let filter = if scan.predicate == Predicate::TRUE {
                String::new()
            } else {
                format!(" WHERE {}", scan.predicate)
            };
            format!("SCAN {} ({columns}){filter}", scan.table)
        });
        let name = |side: &super::ScanColumn| {
            format!("{}.{}", self.scans[side.scan].table.last(), side.column)
        };
        let joins = self
            .joins
            .iter()
            .map(|join| format!("JOIN {} = {}", name(&join.left), name(&join.right)));
        f.write_str(&list(scans.chain(joins), "\n"))
    }
}

impl Display for Predicate {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Predicate::And(parts) | Predicate::Or(parts) if parts.len() == 1 => parts[0].fmt(f),
            Predicate::And(parts) if parts.is_empty() => f.write_str("TRUE"),
            Predicate::Or(parts) if parts.is_empty() => f.write_str("FALSE"),
            Predicate::And(parts) => f.write_str(&list(parts.iter().map(bracketed), " AND ")),
            Predicate::Or(parts) => f.write_str(&list(parts.iter().map(bracketed), " OR ")),
            Predicate::Not(inner) => write!(f, "NOT {}", bracketed(inner)),
            Predicate::Compare(term, comparison, operand) => {
                write!(f, "{term} {comparison} {operand}")
            }
            Predicate::In(term, items) => write!(f, "{term} IN ({})", list(items, ", ")),
            Predicate::IsNull(term) => write!(f, "{term} IS NULL"),
            Predicate::StartsWith { term, prefix, exact } => {
                write!(
                    f,
                    "{term} LIKE {}",
                    Literal::Text(format!("{prefix}{}", if *exact { "%" } else { "_%" }))
                )
            }
            Predicate::Opaque { columns, .. } => write!(f, "opaque({})", joined(columns)),
        }
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Comparison::Eq => "=",
            Comparison::NullSafeEq => "<=>",
            Comparison::Lt => "<",
            Comparison::Le => "<=",
            Comparison::Gt => ">",
            Comparison::Ge => ">=",
        })
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let column = &self.column;
        match &self.wrapper {
            None => write!(f, "{column}"),
            Some(Wrapper::Cast(to)) => write!(f, "CAST({column} AS {to})"),
            Some(Wrapper::Year) => write!(f, "year({column})"),
            Some(Wrapper::Truncate(unit)) => {
                write!(f, "date_trunc('{}', {column})", format!("{unit:?}").to_lowercase())
            }
            Some(Wrapper::Other(name)) if name.starts_with(char::is_alphabetic) => {
                write!(f, "{name}({column})")
            }
            Some(Wrapper::Other(operator)) => write!(f, "{column} {operator} …"),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Operand::Literal(literal) | Operand::Clock(literal) => literal.fmt(f),
            Operand::Unknown => f.write_str("?"),
        }
    }
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Literal::Null => f.write_str("NULL"),
            Literal::Boolean(truth) => write!(f, "{truth}"),
            Literal::Number(digits) => f.write_str(digits),
            Literal::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Literal::Date(days) => write!(f, "DATE '{}'", calendar::from_days(*days)),
            Literal::Timestamp(micros) => {
                write!(
                    f,
                    "TIMESTAMP '{}'",
                    calendar::from_micros(*micros).to_string().replace('T', " ")
                )
            }
        }
    }
}
