//! Expressions. The constructors fold constants and flatten AND and OR.

use std::borrow::Cow;

use super::{ColumnId, NodeId};
use crate::ColumnType;
use crate::predicate::{Comparison, Literal, Operand};
use crate::sql::constants::{self, Interval};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Column(ColumnId),
    Constant(Operand),
    Interval(Interval),
    Call(Op, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    And,
    Or,
    Not,
    Compare(Comparison),
    /// The value, then the list.
    In,
    IsNull,
    /// With its escape character.
    Like(char),
    StartsWith,
    Cast(ColumnType),
    /// Any other deterministic function or operator.
    Scalar(Cow<'static, str>),
    /// An aggregate or a window function.
    Aggregate,
    Volatile,
    /// A value from outside the row: a subquery's, a generator's or a lambda parameter's.
    Subquery,
    Exists(NodeId),
    /// The arguments are among the rows of these columns of a subquery.
    InSubquery(Vec<ColumnId>),
    /// A join needs the argument to be present and, where given, among that column's values.
    JoinKey(Option<ColumnId>),
}

impl Expr {
    pub const TRUE: Expr = Expr::literal(Literal::Boolean(true));
    pub const FALSE: Expr = Expr::literal(Literal::Boolean(false));
    pub const UNKNOWN: Expr = Expr::Constant(Operand::Unknown);

    pub const fn literal(literal: Literal) -> Expr {
        Expr::Constant(Operand::Literal(literal))
    }

    pub fn text(text: impl Into<String>) -> Expr {
        Expr::literal(Literal::Text(text.into()))
    }

    pub fn and(parts: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::connect(Op::And, parts, Expr::TRUE, Expr::FALSE)
    }

    /// Moves what all parts share out in front, so that `(k AND a) OR (k AND b)` joins on `k`.
    pub fn or(parts: impl IntoIterator<Item = Expr>) -> Expr {
        let whole = Expr::connect(Op::Or, parts, Expr::FALSE, Expr::TRUE);
        let Expr::Call(Op::Or, parts) = &whole else { return whole };
        let is_shared =
            |part: &&Expr| parts[1..].iter().all(|other| other.conjuncts().contains(part));
        let shared: Vec<_> = parts[0].conjuncts().iter().filter(is_shared).cloned().collect();
        if shared.is_empty() {
            return whole;
        }
        let own = |part: &Expr| {
            Expr::and(part.conjuncts().iter().filter(|p| !shared.contains(p)).cloned())
        };
        let rest = Expr::connect(Op::Or, parts.iter().map(own), Expr::FALSE, Expr::TRUE);
        Expr::and(shared.into_iter().chain([rest]))
    }

    fn connect(
        op: Op,
        parts: impl IntoIterator<Item = Expr>,
        neutral: Expr,
        decisive: Expr,
    ) -> Expr {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Expr::Call(inner, parts) if inner == op => flat.extend(parts),
                part if part == decisive => return decisive,
                part if part == neutral => {}
                part => flat.push(part),
            }
        }
        if flat.len() > 1 { Expr::Call(op, flat) } else { flat.pop().unwrap_or(neutral) }
    }

    pub fn negated_if(self, negated: bool) -> Expr {
        if negated { Expr::apply(Op::Not, vec![self]) } else { self }
    }

    pub fn compare(left: Expr, comparison: Comparison, right: Expr) -> Expr {
        Expr::apply(Op::Compare(comparison), vec![left, right])
    }

    /// `op` applied to `arguments`, worked out if they are constants.
    pub fn apply(op: Op, mut arguments: Vec<Expr>) -> Expr {
        match (&op, arguments.as_mut_slice()) {
            (Op::And, _) => Expr::and(arguments),
            (Op::Or, _) => Expr::or(arguments),
            (Op::Not, [Expr::Call(Op::Not, inner)]) => inner.pop().unwrap_or(Expr::UNKNOWN),
            (Op::Not, [Expr::Call(Op::Or, parts)]) => {
                Expr::and(parts.drain(..).map(|p| p.negated_if(true)))
            }
            (
                Op::Aggregate
                | Op::Volatile
                | Op::Subquery
                | Op::Exists(_)
                | Op::InSubquery(_)
                | Op::JoinKey(_),
                _,
            ) => Expr::Call(op, arguments),
            (_, all) if all.iter().all(Expr::is_constant) => {
                fold(&op, all).unwrap_or(Expr::UNKNOWN)
            }
            _ => Expr::Call(op, arguments),
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self, Expr::Constant(_) | Expr::Interval(_))
    }

    pub fn as_literal(&self) -> Option<&Literal> {
        match self {
            Expr::Constant(Operand::Literal(literal) | Operand::Clock(literal)) => Some(literal),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self.as_literal()? {
            Literal::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn column(&self) -> Option<ColumnId> {
        match self {
            Expr::Column(column) => Some(*column),
            _ => None,
        }
    }

    /// The column that this is, cast or not.
    pub fn key(&self) -> Option<ColumnId> {
        match self {
            Expr::Call(Op::Cast(_), arguments) => arguments.first()?.key(),
            _ => self.column(),
        }
    }

    pub fn arguments(&self) -> &[Expr] {
        match self {
            Expr::Call(_, arguments) => arguments,
            _ => &[],
        }
    }

    pub fn conjuncts(&self) -> &[Expr] {
        match self {
            Expr::Call(Op::And, parts) => parts,
            _ if *self == Expr::TRUE => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.arguments().iter().any(|argument| argument.any(test))
    }

    pub fn has(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.any(&|part| matches!(part, Expr::Call(op, _) if test(op)))
    }

    pub fn for_each_column(&self, visit: &mut impl FnMut(ColumnId)) {
        match self {
            Expr::Column(column) => visit(*column),
            _ => self.arguments().iter().for_each(|argument| argument.for_each_column(visit)),
        }
    }

    /// The distinct columns, in order of their ids.
    pub fn columns(&self) -> Vec<ColumnId> {
        let mut columns = Vec::new();
        self.for_each_column(&mut |column| columns.push(column));
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    pub fn size(&self) -> usize {
        1 + self.arguments().iter().map(Expr::size).sum::<usize>()
    }

    pub fn depth(&self) -> usize {
        1 + self.arguments().iter().map(Expr::depth).max().unwrap_or(0)
    }

    pub fn substitute(&self, replace: &impl Fn(ColumnId) -> Expr) -> Expr {
        match self {
            Expr::Column(column) => replace(*column),
            Expr::Call(op, arguments) => {
                Expr::apply(op.clone(), arguments.iter().map(|a| a.substitute(replace)).collect())
            }
            constant => constant.clone(),
        }
    }
}

impl Op {
    pub fn is_subquery(&self) -> bool {
        matches!(self, Op::Subquery | Op::Exists(_) | Op::InSubquery(_))
    }
}

fn fold(op: &Op, arguments: &[Expr]) -> Option<Expr> {
    let literal = match (op, arguments) {
        (Op::Scalar(name), [Expr::Interval(length), other] | [other, Expr::Interval(length)]) => {
            let other = other.as_literal()?;
            match name.as_ref() {
                "+" | "date_add" => length.after(other)?,
                "-" | "date_sub" => length.times(-1)?.after(other)?,
                "*" => return length.times(constants::integer_of(other)?).map(Expr::Interval),
                _ => return None,
            }
        }
        _ => {
            fold_literals(op, &arguments.iter().map(Expr::as_literal).collect::<Option<Vec<_>>>()?)?
        }
    };
    let moves =
        arguments.iter().any(|argument| matches!(argument, Expr::Constant(Operand::Clock(_))));
    let is_clock = moves && !matches!(literal, Literal::Boolean(_));
    Some(Expr::Constant(if is_clock { Operand::Clock(literal) } else { Operand::Literal(literal) }))
}

fn fold_literals(op: &Op, literals: &[&Literal]) -> Option<Literal> {
    let truth = match (op, literals) {
        (Op::Cast(to), [literal]) => return constants::cast(literal, to),
        (Op::Scalar(name), _) => return constants::evaluate(name, literals),
        (Op::Not, [Literal::Boolean(truth)]) => !truth,
        (Op::IsNull, [literal]) => **literal == Literal::Null,
        (Op::In, [value, list @ ..]) => {
            let orders = list.iter().map(|item| constants::order(value, item));
            orders.collect::<Option<Vec<_>>>()?.iter().any(|order| order.is_eq())
        }
        (Op::Compare(comparison), [left, right]) => {
            let order = constants::order(left, right)?;
            match comparison {
                Comparison::Eq | Comparison::NullSafeEq => order.is_eq(),
                Comparison::Lt => order.is_lt(),
                Comparison::Le => order.is_le(),
                Comparison::Gt => order.is_gt(),
                Comparison::Ge => order.is_ge(),
            }
        }
        _ => return None,
    };
    Some(Literal::Boolean(truth))
}
