//! Expressions, with their names resolved and their constants worked out.

use sqlparser::ast::{
    self, BinaryOperator, Expr as Sql, FunctionArg, FunctionArgExpr, UnaryOperator,
};

use super::scope::Scope;
use super::{Lowering, Result, lowercase, name_parts};
use crate::ColumnType;
use crate::predicate::{Comparison, Literal};
use crate::sql::SqlError;
use crate::sql::constants::{Interval, Unit, has_hole};
use crate::sql::tree::{self, ColumnId, Expr, Op};

/// Names that need no brackets, and columns that every table has.
const BUILT_IN_NAMES: [&str; 8] = [
    "current_date",
    "current_timestamp",
    "localtimestamp",
    "current_user",
    "_metadata",
    "$path",
    "$file_modified_time",
    "grouping__id",
];
const TAKES_BARE_UNIT: [&str; 6] =
    ["dateadd", "date_add", "timestampadd", "datediff", "date_diff", "timestampdiff"];

fn scalar(name: &'static str) -> Op {
    Op::Scalar(name.into())
}

impl Lowering<'_, '_> {
    pub(super) fn expr(&mut self, expr: &Sql, scope: &Scope) -> Result<Expr> {
        self.nested(|this| match expr {
            Sql::Nested(inner) => this.expr(inner, scope),
            Sql::BinaryOp { .. } => this.chain(expr, scope),
            Sql::Function(function) => this.function(function, scope),
            Sql::Identifier(name) => this.identifier(name, scope),
            Sql::CompoundIdentifier(parts) => {
                this.column(&parts.iter().map(lowercase).collect::<Vec<_>>(), scope)
            }
            Sql::Value(value) => Ok(literal(&value.value)),
            _ => this.condition(expr, scope),
        })
    }

    pub(super) fn exprs<'s>(
        &mut self,
        exprs: impl IntoIterator<Item = &'s Sql>,
        scope: &Scope,
    ) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr, scope)).collect()
    }

    /// Marks the columns of `expr` as read.
    pub(super) fn need(&mut self, expr: &Sql, scope: &Scope) -> Result<()> {
        let expr = self.expr(expr, scope)?;
        self.tree.need(&expr);
        Ok(())
    }

    /// For clauses where the engine has a rule of its own for a name that two tables share.
    pub(super) fn need_if_clear(&mut self, expr: &Sql, scope: &Scope) -> Result<()> {
        match self.need(expr, scope) {
            Err(SqlError::AmbiguousColumn(_)) => Ok(()),
            result => result,
        }
    }

    fn apply<'s>(
        &mut self,
        op: Op,
        arguments: impl IntoIterator<Item = &'s Sql>,
        scope: &Scope,
    ) -> Result<Expr> {
        Ok(Expr::apply(op, self.exprs(arguments, scope)?))
    }

    fn identifier(&mut self, name: &ast::Ident, scope: &Scope) -> Result<Expr> {
        let parts = [lowercase(name)];
        match name.quote_style {
            Some('"') if !BUILT_IN_NAMES.contains(&parts[0].as_str()) => {
                Ok(self.resolve(&parts, scope)?.unwrap_or_else(|| text(&name.value)))
            }
            _ => self.column(&parts, scope),
        }
    }

    /// What a column is compared with. Here Spark's `"text"` is likelier than an unknown column.
    fn operand(&mut self, operand: &Sql, subject: &Sql, scope: &Scope) -> Result<Expr> {
        let is_quoted = |expr: &Sql| match expr {
            Sql::Identifier(name) => name.quote_style == Some('"'),
            Sql::CompoundIdentifier(parts) => {
                parts.iter().any(|part| part.quote_style == Some('"'))
            }
            _ => false,
        };
        match operand {
            Sql::Identifier(name) if is_quoted(operand) && !is_quoted(subject) => {
                let key = lowercase(name);
                let is_name = self.is_certain(&key, scope) || scope.alias(&key).is_some();
                if is_name { self.expr(operand, scope) } else { Ok(text(&name.value)) }
            }
            _ => self.expr(operand, scope),
        }
    }

    pub(super) fn column(&mut self, parts: &[String], scope: &Scope) -> Result<Expr> {
        match parts.first().map(String::as_str) {
            Some(name) if BUILT_IN_NAMES.contains(&name) => {
                Ok(match name.contains(['$', '_']) && !name.starts_with("current") {
                    true => Expr::Call(Op::Subquery, Vec::new()),
                    false => tree::call(name, Vec::new(), self.context.now),
                })
            }
            Some(name) if has_hole(name) && parts.len() == 1 => Ok(Expr::UNKNOWN),
            Some(_) => Ok(self
                .resolve(parts, scope)?
                .unwrap_or_else(|| Expr::Column(self.missing(&parts.join("."))))),
            None => Ok(Expr::UNKNOWN),
        }
    }

    pub(super) fn missing(&mut self, name: &str) -> ColumnId {
        self.untraced(|| format!("the statistics have no column `{name}`"))
    }

    /// The parser nests `a OR b OR c` to the left, so that side is walked in a loop.
    fn chain(&mut self, mut first: &Sql, scope: &Scope) -> Result<Expr> {
        let mut links = Vec::new();
        while let Sql::BinaryOp { left, op, right } = first {
            links.push((op, right.as_ref()));
            first = left;
        }
        links.reverse();
        let mut value = self.expr(first, scope)?;
        for run in links
            .chunk_by(|a, b| a.0 == b.0 && matches!(a.0, BinaryOperator::And | BinaryOperator::Or))
        {
            let (op, negated) = operator(run[0].0);
            let is_comparison = matches!(op, Op::Compare(_));
            let mut arguments = vec![value];
            for (_, right) in run {
                arguments.push(if is_comparison {
                    self.operand(right, first, scope)?
                } else {
                    self.expr(right, scope)?
                });
            }
            // Nothing looks inside a long sum, so it is kept flat instead of deep.
            if links.len() > 8
                && !matches!(op, Op::And | Op::Or)
                && !arguments[0].arguments().is_empty()
            {
                let columns = arguments[0].columns().into_iter().map(Expr::Column).collect();
                let is_plain = !arguments[0]
                    .has(|op| op.is_subquery() || matches!(op, Op::Aggregate | Op::Volatile));
                arguments[0] = Expr::Call(
                    if is_plain { scalar("arithmetic") } else { Op::Aggregate },
                    columns,
                );
            }
            value = Expr::apply(op, arguments).negated_if(negated);
        }
        Ok(value)
    }

    #[inline(never)]
    fn condition(&mut self, expr: &Sql, scope: &Scope) -> Result<Expr> {
        let same = Op::Compare(Comparison::NullSafeEq);
        let (condition, negated) = match expr {
            Sql::UnaryOp { op: UnaryOperator::Not | UnaryOperator::BangNot, expr } => {
                (self.expr(expr, scope)?, true)
            }
            Sql::IsNull(value) | Sql::IsUnknown(value) => {
                (self.apply(Op::IsNull, [&**value], scope)?, false)
            }
            Sql::IsNotNull(value) | Sql::IsNotUnknown(value) => {
                (self.apply(Op::IsNull, [&**value], scope)?, true)
            }
            Sql::IsTrue(value)
            | Sql::IsNotTrue(value)
            | Sql::IsFalse(value)
            | Sql::IsNotFalse(value) => {
                let truth = Literal::Boolean(matches!(expr, Sql::IsTrue(_) | Sql::IsNotTrue(_)));
                let test = Expr::apply(same, vec![self.expr(value, scope)?, Expr::literal(truth)]);
                (test, matches!(expr, Sql::IsNotTrue(_) | Sql::IsNotFalse(_)))
            }
            Sql::IsNotDistinctFrom(a, b) => (self.apply(same, [&**a, b], scope)?, false),
            Sql::IsDistinctFrom(a, b) => (self.apply(same, [&**a, b], scope)?, true),
            Sql::Between { expr, negated, low, high } => {
                let value = self.expr(expr, scope)?;
                self.tree.spend(value.size())?;
                let from =
                    Expr::compare(value.clone(), Comparison::Ge, self.operand(low, expr, scope)?);
                (
                    Expr::and([
                        from,
                        Expr::compare(value, Comparison::Le, self.operand(high, expr, scope)?),
                    ]),
                    *negated,
                )
            }
            Sql::In { expr, target, negated, .. } => {
                (self.membership(expr, target, scope)?, *negated)
            }
            Sql::Like { negated, any: false, expr, pattern, escape_char } => {
                let escape = self.exprs(escape_char.as_deref(), scope)?;
                let escape = escape.first().and_then(|escape| escape.as_text()?.chars().next());
                let arguments = vec![self.expr(expr, scope)?, self.operand(pattern, expr, scope)?];
                (Expr::apply(Op::Like(escape.unwrap_or('\\')), arguments), *negated)
            }
            Sql::Exists { subquery, negated } => (
                Expr::Call(Op::Exists(self.query(subquery, scope.inner())?.node), Vec::new()),
                *negated,
            ),
            _ => (self.value(expr, scope)?, false),
        };
        Ok(condition.negated_if(negated))
    }

    fn membership(&mut self, value: &Sql, target: &ast::InTarget, scope: &Scope) -> Result<Expr> {
        match target {
            ast::InTarget::List(list) => {
                let mut arguments = vec![self.expr(value, scope)?];
                for item in list {
                    arguments.push(self.operand(item, value, scope)?);
                }
                Ok(Expr::apply(Op::In, arguments))
            }
            ast::InTarget::Subquery(subquery) => {
                let keys = match value {
                    Sql::Tuple(keys) => self.exprs(keys, scope)?,
                    _ => vec![self.expr(value, scope)?],
                };
                let sources = self.subquery_columns(subquery, scope)?;
                self.tree.links.extend(
                    keys.iter()
                        .zip(&sources)
                        .filter_map(|(key, source)| Some((key.key()?, *source))),
                );
                Ok(Expr::Call(Op::InSubquery(sources), keys))
            }
            _ => self.apply(scalar("in"), [value], scope),
        }
    }

    fn subquery_columns(&mut self, subquery: &ast::Query, scope: &Scope) -> Result<Vec<ColumnId>> {
        let rows = self.query(subquery, scope.inner())?;
        self.need_all(&rows.fields)?;
        Ok(self.expand(&rows.fields)?.into_iter().flatten().map(|(_, column)| column).collect())
    }

    fn scalar_subquery(&mut self, subquery: &ast::Query, scope: &Scope) -> Result<Expr> {
        let before = self.correlations;
        let columns = self.subquery_columns(subquery, scope)?;
        // Engines turn a correlated subquery into a join, and test its value after that.
        if self.correlations > before {
            return Ok(Expr::Column(self.detached_column()));
        }
        let constant = columns.first().and_then(|column| self.tree.constant(*column));
        Ok(constant.cloned().unwrap_or(Expr::Call(Op::Subquery, Vec::new())))
    }

    #[inline(never)]
    fn value(&mut self, expr: &Sql, scope: &Scope) -> Result<Expr> {
        match expr {
            Sql::Subquery(subquery) => self.scalar_subquery(subquery, scope),
            Sql::Cast { expr, data_type, .. } => {
                self.apply(Op::Cast(column_type(data_type)), [&**expr], scope)
            }
            Sql::TypedString(typed) => Ok(Expr::apply(
                Op::Cast(column_type(&typed.data_type)),
                vec![literal(&typed.value.value)],
            )),
            Sql::Interval(ast::Interval { value, leading_field, .. }) => {
                let value = self.expr(value, scope)?;
                let unit = leading_field.as_ref().map(ToString::to_string).unwrap_or_default();
                let amount = Expr::apply(Op::Cast(ColumnType::String), vec![value.clone()]);
                let length = amount
                    .as_text()
                    .and_then(|amount| Interval::parse(&format!("{amount} {unit}")));
                Ok(length
                    .map_or_else(|| Expr::apply(scalar("interval"), vec![value]), Expr::Interval))
            }
            Sql::UnaryOp { op: UnaryOperator::Plus, expr } | Sql::Named { expr, .. } => {
                self.expr(expr, scope)
            }
            Sql::UnaryOp { op: UnaryOperator::Minus, expr } => {
                self.apply(scalar("-"), [&**expr], scope)
            }
            Sql::Extract { field, expr, .. } => {
                self.apply(Op::Scalar(field.to_string().to_lowercase().into()), [&**expr], scope)
            }
            Sql::AtTimeZone { timestamp, .. } => {
                let time = self.expr(timestamp, scope)?;
                Ok(if time.is_constant() {
                    time
                } else {
                    Expr::Call(scalar("at time zone"), vec![time])
                })
            }
            Sql::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref(), scope)
            }
            Sql::CompoundFieldAccess { root, access_chain } => {
                self.element(root, access_chain, scope)
            }
            Sql::Lambda(lambda) => {
                let before = scope.lambda_parameters.borrow().len();
                scope
                    .lambda_parameters
                    .borrow_mut()
                    .extend(lambda.params.iter().map(|p| lowercase(&p.name)));
                let body = self.expr(&lambda.body, scope);
                scope.lambda_parameters.borrow_mut().truncate(before);
                body
            }
            _ => {
                let (name, parts) = parts_of(expr);
                self.apply(scalar(name), parts, scope)
            }
        }
    }

    /// A `CASE` whose tests are constants is the branch that they pick.
    fn case(
        &mut self,
        subject: Option<&Sql>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&Sql>,
        scope: &Scope,
    ) -> Result<Expr> {
        let subject = subject.map(|subject| self.expr(subject, scope)).transpose()?;
        let mut parts = Vec::new();
        for branch in branches {
            let mut test = self.expr(&branch.condition, scope)?;
            if let Some(subject) = &subject {
                self.tree.spend(subject.size())?;
                test = Expr::compare(subject.clone(), Comparison::Eq, test);
            }
            if test == Expr::TRUE && parts.is_empty() {
                return self.expr(&branch.result, scope);
            } else if test != Expr::FALSE {
                parts.extend([test, self.expr(&branch.result, scope)?]);
            }
        }
        let otherwise = self.exprs(otherwise, scope)?.pop().unwrap_or(Expr::literal(Literal::Null));
        Ok(if parts.is_empty() {
            otherwise
        } else {
            Expr::apply(scalar("case"), [parts, vec![otherwise]].concat())
        })
    }

    /// `t.list[0].field`, where the names before the first subscript are a column.
    fn element(&mut self, root: &Sql, chain: &[ast::AccessExpr], scope: &Scope) -> Result<Expr> {
        let names = chain.iter().map_while(|access| match access {
            ast::AccessExpr::Dot(Sql::Identifier(name)) => Some(name),
            _ => None,
        });
        let mut parts = vec![match root {
            Sql::Identifier(first) => self.column(
                &[first].into_iter().chain(names).map(lowercase).collect::<Vec<_>>(),
                scope,
            )?,
            _ => self.expr(root, scope)?,
        }];
        for access in chain {
            if let ast::AccessExpr::Subscript(ast::Subscript::Index { index }) = access {
                parts.push(self.operand(index, root, scope)?);
            }
        }
        Ok(Expr::apply(scalar("field access"), parts))
    }

    #[inline(never)]
    fn function(&mut self, function: &ast::Function, scope: &Scope) -> Result<Expr> {
        let name = name_parts(&function.name).pop().unwrap_or_default();
        let mut arguments = match &function.args {
            ast::FunctionArguments::None => Vec::new(),
            ast::FunctionArguments::Subquery(subquery) => {
                vec![self.scalar_subquery(subquery, scope)?]
            }
            ast::FunctionArguments::List(list) => match list.args.as_slice() {
                [FunctionArg::Unnamed(FunctionArgExpr::Expr(Sql::Identifier(unit))), rest @ ..]
                    if rest.len() == 2
                        && TAKES_BARE_UNIT.contains(&name.as_str())
                        && Unit::named(&unit.value).is_some() =>
                {
                    [vec![text(&unit.value)], self.arguments(rest, scope)?].concat()
                }
                all => self.arguments(all, scope)?,
            },
        };
        let clauses = function
            .filter
            .as_deref()
            .into_iter()
            .chain(function.within_group.iter().map(|key| &key.expr));
        arguments.extend(self.exprs(clauses, scope)?);
        match &function.over {
            Some(ast::WindowType::WindowSpec(window)) => {
                arguments.extend(self.window(window, scope)?)
            }
            Some(ast::WindowType::NamedWindow(_)) => {}
            None => {
                self.has_aggregate |= tree::is_aggregate(&name);
                return Ok(tree::call(&name, arguments, self.context.now));
            }
        }
        Ok(Expr::Call(Op::Aggregate, arguments))
    }

    /// Notes a window's partition keys, and returns all that it reads.
    pub(super) fn window(&mut self, window: &ast::WindowSpec, scope: &Scope) -> Result<Vec<Expr>> {
        let mut keys = self.exprs(&window.partition_by, scope)?;
        if window.window_name.is_none() {
            self.windows.push(keys.clone());
        }
        keys.extend(self.exprs(window.order_by.iter().map(|key| &key.expr), scope)?);
        Ok(keys)
    }

    pub(super) fn arguments(
        &mut self,
        arguments: &[FunctionArg],
        scope: &Scope,
    ) -> Result<Vec<Expr>> {
        let values = arguments.iter().filter_map(|argument| {
            let (FunctionArg::Named { arg, .. }
            | FunctionArg::ExprNamed { arg, .. }
            | FunctionArg::Unnamed(arg)) = argument;
            if let FunctionArgExpr::Expr(value) = arg { Some(value) } else { None }
        });
        self.exprs(values, scope)
    }
}

fn text(text: &str) -> Expr {
    if has_hole(text) { Expr::UNKNOWN } else { Expr::text(text) }
}

fn literal(value: &ast::Value) -> Expr {
    match value {
        ast::Value::Number(digits, _) => Expr::literal(Literal::Number(digits.clone())),
        ast::Value::SingleQuotedString(value) => text(value),
        ast::Value::Boolean(truth) => Expr::literal(Literal::Boolean(*truth)),
        ast::Value::Null => Expr::literal(Literal::Null),
        _ => Expr::UNKNOWN,
    }
}

fn column_type(data_type: &ast::DataType) -> ColumnType {
    data_type.to_string().trim_matches('`').into()
}

/// The operation, and whether it is negated.
fn operator(operator: &BinaryOperator) -> (Op, bool) {
    let op = match operator {
        BinaryOperator::And => Op::And,
        BinaryOperator::Or => Op::Or,
        BinaryOperator::Eq | BinaryOperator::NotEq => Op::Compare(Comparison::Eq),
        BinaryOperator::Spaceship => Op::Compare(Comparison::NullSafeEq),
        BinaryOperator::Lt => Op::Compare(Comparison::Lt),
        BinaryOperator::LtEq => Op::Compare(Comparison::Le),
        BinaryOperator::Gt => Op::Compare(Comparison::Gt),
        BinaryOperator::GtEq => Op::Compare(Comparison::Ge),
        other => Op::Scalar(other.to_string().into()),
    };
    (op, *operator == BinaryOperator::NotEq)
}

/// The name and the parts of an expression that only matters for the columns that it reads.
fn parts_of(expr: &Sql) -> (&'static str, Vec<&Sql>) {
    match expr {
        Sql::Like { expr, pattern, .. }
        | Sql::ILike { expr, pattern, .. }
        | Sql::SimilarTo { expr, pattern, .. }
        | Sql::RLike { expr, pattern, .. } => ("pattern", vec![expr, pattern]),
        Sql::AnyOp { left, right, .. } | Sql::AllOp { left, right, .. } => {
            ("any", vec![left, right])
        }
        Sql::Position { expr, r#in } => ("position", vec![expr, r#in]),
        Sql::Substring { expr, substring_from, substring_for, .. } => (
            "substring",
            [expr]
                .into_iter()
                .chain(substring_from)
                .chain(substring_for)
                .map(AsRef::as_ref)
                .collect(),
        ),
        Sql::Trim { expr, trim_what, .. } => {
            ("trim", [expr].into_iter().chain(trim_what).map(AsRef::as_ref).collect())
        }
        Sql::Ceil { expr, .. } => ("ceil", vec![expr]),
        Sql::Floor { expr, .. } => ("floor", vec![expr]),
        Sql::JsonAccess { value, .. } => ("field access", vec![value]),
        Sql::Collate { expr, .. } => ("collate", vec![expr]),
        Sql::UnaryOp { expr, .. }
        | Sql::Convert { expr, .. }
        | Sql::Overlay { expr, .. }
        | Sql::IsJson { expr, .. } => ("expression", vec![expr]),
        Sql::Tuple(values)
        | Sql::Struct { values, .. }
        | Sql::Array(ast::Array { elem: values, .. }) => ("row", values.iter().collect()),
        Sql::Dictionary(fields) => {
            ("row", fields.iter().map(|field| field.value.as_ref()).collect())
        }
        Sql::GroupingSets(sets) | Sql::Cube(sets) | Sql::Rollup(sets) => {
            ("totals", sets.iter().flatten().collect())
        }
        _ => ("expression", Vec::new()),
    }
}
