//! Reads an expression as Spark prints it: `((a#1 >= 1995-01-01) AND NOT (b#2 = some text))`.
//!
//! Every operator has its own brackets, so the first operator inside a pair is the pair's. What
//! follows a comparison is a literal unless it names a column that is in scope.

use std::collections::BTreeMap;

use super::text::{self, attribute};
use crate::ColumnType;
use crate::name::folded;
use crate::predicate::{Comparison, Literal};
use crate::sql::tree::{self, ColumnId, Expr, Op, ScanId, Tree};
use crate::sql::{MAX_DEPTH, parse_time};

/// The columns that a node can see.
#[derive(Default)]
pub struct Scope {
    pub columns: BTreeMap<u64, ColumnId>,
    /// The scan right below. Its list of columns may be cut, so any of its names is its own.
    pub scan: Option<ScanId>,
}

pub struct Reader<'r, 'a> {
    pub tree: &'r mut Tree<'a>,
    pub scope: &'r mut Scope,
    pub aliases: &'r BTreeMap<u64, u64>,
}

const UNKNOWN: Expr = Expr::Call(Op::Subquery, Vec::new());
const OPERATORS: [&str; 13] =
    ["AND", "OR", "&&", "||", "=", "<=>", "<", "<=", ">", ">=", "+", "-", "*"];

/// The sides of the first operator outside brackets.
fn split_operator(text: &str) -> Option<(&str, &str, &str)> {
    text::top_level(text).find_map(|at| {
        let (operator, right) = text[at..].strip_prefix(' ')?.split_once(' ')?;
        (OPERATORS.contains(&operator) || matches!(operator, "/" | "%"))
            .then(|| (&text[..at], operator, right))
    })
}

fn literal(text: &str) -> Expr {
    let is_number =
        text.starts_with(|c: char| c.is_ascii_digit() || c == '-') && text.parse::<f64>().is_ok();
    Expr::literal(match (text, parse_time(text)) {
        ("null", _) => Literal::Null,
        ("true" | "false", _) => Literal::Boolean(text == "true"),
        (_, Some(micros)) if text.len() == 10 => {
            Literal::Date(micros.div_euclid(crate::calendar::MICROS_PER_DAY))
        }
        (_, Some(micros)) => Literal::Timestamp(micros),
        _ if is_number => Literal::Number(text.to_owned()),
        _ => Literal::Text(text.to_owned()),
    })
}

impl Reader<'_, '_> {
    /// Spark adds `isnotnull` for every key and every tested column, which tells nothing more.
    pub fn condition(&mut self, text: &str) -> Expr {
        without_null_checks(self.expr(text, 0))
    }

    pub fn expr(&mut self, text: &str, depth: usize) -> Expr {
        if depth > MAX_DEPTH || self.tree.spend(1 + text.len() / 64).is_err() {
            return UNKNOWN;
        }
        let depth = depth + 1;
        if let Some(column) = self.column(text, false) {
            return column;
        } else if let Some(inner) = text::unwrap(text, ['(', ')']) {
            return split_operator(inner).map_or(UNKNOWN, |parts| self.binary(parts, depth));
        } else if let Some(inner) = text.strip_prefix("NOT ") {
            return self.expr(inner, depth).negated_if(true);
        }
        let postfix = [" IN ", " INSET ", " LIKE "]
            .into_iter()
            .filter_map(|word| Some((text::find(text, word)?, word)))
            .min();
        match postfix.filter(|_| !text.starts_with("CASE ")) {
            Some((at, word)) => self.postfix(&text[..at], word, &text[at + word.len()..], depth),
            None => {
                self.call(text, depth).or_else(|| self.column(text, true)).unwrap_or_else(|| {
                    match text.contains('#') {
                        true => UNKNOWN,
                        false => literal(text),
                    }
                })
            }
        }
    }

    pub fn column(&mut self, text: &str, may_be_new: bool) -> Option<Expr> {
        let (name, id, fields) = attribute(text)?;
        let is_simple = !name.contains(['#', '(']) && !name.starts_with("NOT ");
        let mut ids =
            std::iter::successors(Some(id), |id| self.aliases.get(id).copied()).take(MAX_DEPTH);
        let known = ids
            .find_map(|id| self.scope.columns.get(&id).copied())
            .filter(|_| is_simple || may_be_new && !name.contains('#'));
        let column = known.or_else(|| {
            let (scan, key) = (self.scope.scan.filter(|_| may_be_new && is_simple)?, folded(name));
            let is_own = self.tree.scans[scan].is_open() && !key.contains(' ')
                || self.tree.scans[scan].path(&key).is_some();
            is_own
                .then(|| *self.scope.columns.entry(id).or_insert(self.tree.base_column(scan, &key)))
        })?;
        let fields = fields.split('.').skip(1);
        Some(
            fields
                .fold(Expr::Column(column), |value, field| self.tree.field(value, &folded(field))),
        )
    }

    /// What `subject` is tested against.
    fn operand(&mut self, text: &str, subject: &Expr, depth: usize) -> Expr {
        let names_column = text.match_indices('#').any(|(at, _)| {
            let id = text[at + 1..]
                .split(|c: char| !c.is_ascii_digit())
                .next()
                .and_then(|id| id.parse().ok());
            id.is_some_and(|id| self.scope.columns.contains_key(&id))
                && !text.starts_with(|c: char| c.is_ascii_digit())
        });
        let value = if names_column || text.contains("subquery#") {
            self.expr(text, depth)
        } else {
            literal(text)
        };
        let is_text = subject.column().and_then(|column| self.tree.column_type(column))
            == Some(&ColumnType::String);
        if is_text && value.is_constant() { Expr::text(text) } else { value }
    }

    fn binary(&mut self, (left, operator, right): (&str, &str, &str), depth: usize) -> Expr {
        let op = match operator {
            "AND" | "&&" => Op::And,
            "OR" | "||" => Op::Or,
            "=" => Op::Compare(Comparison::Eq),
            "<=>" => Op::Compare(Comparison::NullSafeEq),
            "<" => Op::Compare(Comparison::Lt),
            "<=" => Op::Compare(Comparison::Le),
            ">" => Op::Compare(Comparison::Gt),
            ">=" => Op::Compare(Comparison::Ge),
            _ => Op::Scalar(operator.to_owned().into()),
        };
        let mut first = self.expr(left, depth);
        let second = match op {
            Op::And | Op::Or => self.expr(right, depth),
            _ => self.operand(right, &first, depth),
        };
        if first.is_constant() && matches!(op, Op::Compare(_)) {
            first = self.operand(left, &second, depth);
        }
        // The plan is already optimised, and text that was misread must not fold to false.
        if first.is_constant() && second.is_constant() {
            UNKNOWN
        } else {
            Expr::apply(op, vec![first, second])
        }
    }

    fn postfix(&mut self, subject: &str, word: &str, rest: &str, depth: usize) -> Expr {
        let mut arguments = vec![self.expr(subject, depth)];
        let items: Vec<_> = match (word, text::unwrap(rest, ['(', ')'])) {
            _ if text::is_cut(rest) || arguments[0].is_constant() => return UNKNOWN,
            (" LIKE ", _) => {
                return Expr::Call(Op::Like('\\'), vec![arguments.remove(0), Expr::text(rest)]);
            }
            (_, Some(list)) => list.split(',').collect(),
            (" INSET ", None) => rest.split(", ").collect(),
            _ => return UNKNOWN,
        };
        for item in items {
            let item = self.operand(item, &arguments[0], depth);
            arguments.push(item);
        }
        Expr::Call(Op::In, arguments)
    }

    fn call(&mut self, text: &str, depth: usize) -> Option<Expr> {
        let (name, rest) = text.split_at(text.find('(')?);
        let inner = text::unwrap(rest, ['(', ')']).filter(|_| is_call_on_column(name, rest))?;
        let name = name.to_lowercase();
        Some(match name.as_str() {
            "dynamicpruningexpression" | "might_contain" => UNKNOWN,
            "cast" | "ansi_cast" | "try_cast" => {
                let (value, to) = inner.rsplit_once(" as ")?;
                Expr::apply(Op::Cast(to.into()), vec![self.expr(value, depth)])
            }
            "startswith" | "endswith" | "contains" => {
                let (value, part) = inner.split_at(text::find(inner, ", ")?);
                let (op, part) = if name == "startswith" {
                    (Op::StartsWith, &part[2..])
                } else {
                    (Op::Like('\\'), "%")
                };
                Expr::Call(op, vec![self.expr(value, depth), Expr::text(part)])
            }
            _ => {
                // Time functions are printed with the session's zone.
                let arguments = text::items(inner)
                    .into_iter()
                    .filter(|item| !item.starts_with("Some(") && *item != "None");
                let arguments: Vec<_> =
                    arguments.map(|argument| self.expr(argument, depth)).collect();
                Some(tree::call(&name, arguments, None)).filter(|call| !call.is_constant())?
            }
        })
    }
}

fn is_call_on_column(function: &str, arguments: &str) -> bool {
    arguments.contains('#') && !function.contains([' ', '#'])
}

pub fn without_null_checks(condition: Expr) -> Expr {
    let is_check = |part: &&Expr| matches!(part, Expr::Call(Op::Not, inner) if matches!(inner[..], [Expr::Call(Op::IsNull, _)]));
    Expr::and(
        condition.conjuncts().iter().filter(|part| !is_check(part) && !part.is_constant()).cloned(),
    )
}
