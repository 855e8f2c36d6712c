//! Lowers parsed SQL to the relational tree, resolving every name on the way.

mod expr;
mod from;
mod scope;
mod select;
mod write;

use sqlparser::ast::{self, Ident, ObjectName, SetExpr, SetOperator, SetQuantifier, Statement};

use self::scope::{Field, Rest, Scope, Source};
use super::tree::{Definition, Expr, JoinKind, Node, NodeId, Op, ScanId, Tree};
use super::{Context, MAX_DEPTH, Namespace, SqlError};
use crate::predicate::Comparison;

type Result<T> = std::result::Result<T, SqlError>;

pub fn lower<'a>(
    statement: &Statement,
    namespace: &Namespace,
    context: Context<'a>,
) -> Result<Tree<'a>> {
    let mut tree = Tree::default();
    let mut lowering = Lowering::new(&mut tree, context);
    let rows = lowering.statement(statement, Env::new(namespace))?;
    lowering.need_all(&rows.fields)?;
    Ok(tree)
}

/// Lowers a list of conditions, separated by commas, on one scan of a tree.
pub fn filters<'a>(
    tree: &mut Tree<'a>,
    context: Context<'a>,
    scan: ScanId,
    list: &str,
) -> Result<Expr> {
    let namespace = Namespace::default();
    let mut scope = Scope::new(Env::new(&namespace));
    scope
        .sources
        .push(Source { qualifier: Vec::new(), fields: vec![Field::rest(Rest::Scan(scan))] });
    Ok(Expr::and(Lowering::new(tree, context).exprs(&super::parse::expressions(list)?, &scope)?))
}

struct Lowering<'t, 'a> {
    tree: &'t mut Tree<'a>,
    context: Context<'a>,
    depth: usize,
    /// The `PARTITION BY` of each window function met so far in the current `SELECT`.
    windows: Vec<Vec<Expr>>,
    has_aggregate: bool,
    /// How many names have been found in a query around their own.
    correlations: usize,
}

/// The names that a query can see apart from its own `FROM`.
#[derive(Clone, Copy)]
struct Env<'e> {
    namespace: &'e Namespace,
    ctes: Option<&'e Ctes<'e>>,
    /// The query around a correlated subquery.
    outer: Option<&'e Scope<'e>>,
}

struct Ctes<'e> {
    defined: &'e [ast::Cte],
    is_recursive: bool,
    /// The recursive CTE whose body this is.
    recurring: Option<&'e ast::Cte>,
    around: Env<'e>,
}

/// A node and the names of its columns.
struct Rows {
    node: NodeId,
    fields: Vec<Field>,
}

impl<'e> Env<'e> {
    fn new(namespace: &'e Namespace) -> Self {
        Env { namespace, ctes: None, outer: None }
    }
}

fn lowercase(ident: &Ident) -> String {
    crate::name::folded(&ident.value)
}

fn name_parts(name: &ObjectName) -> Vec<String> {
    name.0.iter().filter_map(|part| part.as_ident()).map(lowercase).collect()
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(SqlError::Syntax(format!("{what} is not supported")))
}

impl<'t, 'a> Lowering<'t, 'a> {
    fn new(tree: &'t mut Tree<'a>, context: Context<'a>) -> Self {
        Lowering {
            tree,
            context,
            depth: 0,
            windows: Vec::new(),
            has_aggregate: false,
            correlations: 0,
        }
    }

    /// Runs `step` one level deeper, within the limits.
    fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.tree.spend(1)?;
        if self.depth >= MAX_DEPTH {
            return Err(SqlError::TooDeep);
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    fn query(&mut self, query: &ast::Query, around: Env) -> Result<Rows> {
        let ctes = query.with.as_ref().map(|with| Ctes {
            defined: &with.cte_tables,
            is_recursive: with.recursive,
            recurring: None,
            around,
        });
        let env = Env { ctes: ctes.as_ref().or(around.ctes), ..around };
        let mut rows = self.nested(|this| match query.body.as_ref() {
            SetExpr::Select(select) => this.select(select, query.order_by.as_ref(), env),
            body => this.set_expr(body, env),
        })?;
        if let Some(ast::LimitClause::LimitOffset { limit: Some(limit), .. }) = &query.limit_clause
            && select::position(limit) == Some(0)
        {
            rows.node = self.tree.add(Node::Filter(rows.node, Expr::FALSE));
        } else if query.limit_clause.is_some() || query.fetch.is_some() {
            rows.node = self.tree.add(Node::Gate(rows.node, Vec::new()));
        }
        Ok(rows)
    }

    fn set_expr(&mut self, body: &SetExpr, env: Env) -> Result<Rows> {
        match body {
            SetExpr::Select(select) => self.select(select, None, env),
            SetExpr::Query(query) => self.query(query, env),
            SetExpr::SetOperation { op: SetOperator::Union, set_quantifier, .. } => {
                self.union(body, *set_quantifier, env)
            }
            SetExpr::SetOperation { left, op, right, .. } => self.nested(|this| {
                let kind =
                    if *op == SetOperator::Intersect { JoinKind::Semi } else { JoinKind::Anti };
                let (left, right) = (this.set_expr(left, env)?, this.set_expr(right, env)?);
                this.compare_rows(kind, left, &right)
            }),
            SetExpr::Values(_) => {
                self.tree.has_inline_table = true;
                Ok(self.unknown_rows())
            }
            SetExpr::Insert(write)
            | SetExpr::Update(write)
            | SetExpr::Delete(write)
            | SetExpr::Merge(write) => self.statement(write, env),
            SetExpr::Table(table) => {
                let name: Vec<_> =
                    table.schema_name.iter().chain(&table.table_name).cloned().collect();
                self.named_rows(&name.into(), env)
            }
        }
    }

    /// Rows that come from no table, with whatever columns are asked for.
    fn unknown_rows(&mut self) -> Rows {
        let node = self.tree.add(Node::Values);
        Rows { node, fields: vec![Field::rest(Rest::Unknown(node))] }
    }

    fn union(&mut self, mut body: &SetExpr, quantifier: SetQuantifier, env: Env) -> Result<Rows> {
        let mut branches = Vec::new();
        while let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } =
            body
            && *set_quantifier == quantifier
        {
            branches.push(right.as_ref());
            body = left;
        }
        branches.push(body);
        let inputs =
            branches.iter().rev().map(|branch| self.nested(|this| this.set_expr(branch, env)));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let node = self.tree.add(Node::Union(inputs.iter().map(|rows| rows.node).collect()));
        self.tree.has_inline_table |= self.tree.scans.is_empty();
        let by_name = matches!(
            quantifier,
            SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName
        );
        let fields = self.union_fields(node, inputs, by_name)?;
        if !matches!(quantifier, SetQuantifier::All | SetQuantifier::AllByName) {
            self.need_all(&fields)?;
        }
        Ok(Rows { node, fields })
    }

    fn union_fields(
        &mut self,
        node: NodeId,
        inputs: Vec<Rows>,
        by_name: bool,
    ) -> Result<Vec<Field>> {
        let lists =
            inputs.iter().map(|rows| self.expand(&rows.fields)).collect::<Result<Vec<_>>>()?;
        let Some(lists) = lists.into_iter().collect::<Option<Vec<_>>>().filter(|_| !by_name) else {
            // Without the schemas, columns can only be paired by name.
            let inputs = inputs.into_iter().map(|rows| rows.fields).collect();
            return Ok(vec![Field::rest(Rest::Union(node, inputs, Default::default()))]);
        };
        let width = lists.iter().map(Vec::len).min().unwrap_or(0);
        let field = |position: usize| {
            let columns = lists.iter().map(|list| list[position].1).collect();
            Field::Named(
                lists[0][position].0.clone(),
                self.tree.add_column(node, Definition::Union(columns)),
            )
        };
        Ok((0..width).map(field).collect())
    }

    /// `INTERSECT` and `EXCEPT` are joins on every column.
    fn compare_rows(&mut self, kind: JoinKind, left: Rows, right: &Rows) -> Result<Rows> {
        self.need_all(&left.fields)?;
        self.need_all(&right.fields)?;
        let (lefts, rights) =
            self.expand(&left.fields)?.zip(self.expand(&right.fields)?).unwrap_or_default();
        let on = Expr::and(lefts.iter().zip(&rights).map(|((_, a), (_, b))| {
            Expr::Call(
                Op::Compare(Comparison::NullSafeEq),
                vec![Expr::Column(*a), Expr::Column(*b)],
            )
        }));
        Ok(Rows {
            node: self.tree.add(Node::Join { kind, left: left.node, right: right.node, on }),
            ..left
        })
    }
}
