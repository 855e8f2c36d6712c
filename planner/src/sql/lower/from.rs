//! `FROM`: tables, CTEs, views, derived tables and joins.

use sqlparser::ast::{self, JoinConstraint, JoinOperator, ObjectName, TableFactor, TableWithJoins};

use super::scope::{Field, Rest, Scope, Source};
use super::{Ctes, Env, Lowering, Result, Rows, lowercase, name_parts, unsupported};
use crate::name::{Name, folded};
use crate::predicate::Comparison;
use crate::sql::Namespace;
use crate::sql::catalog::{KnownView, Relation};
use crate::sql::tree::{Definition, Expr, JoinKind, Node, NodeId, Op};

/// DuckDB reads a table by its path through these.
const PATH_FUNCTIONS: [&str; 3] = ["delta_scan", "iceberg_scan", "read_parquet"];

/// The metadata tables of a table, as Spark and Trino name them.
const LISTINGS: [&str; 11] = [
    "files",
    "data_files",
    "delete_files",
    "entries",
    "history",
    "manifests",
    "metadata_log_entries",
    "partitions",
    "properties",
    "refs",
    "snapshots",
];

impl<'a> Lowering<'_, 'a> {
    pub(super) fn from(&mut self, tables: &[TableWithJoins], scope: &mut Scope) -> Result<NodeId> {
        let mut joined = None;
        for table in tables {
            let right = self.joined_tables(table, scope)?;
            joined = Some(joined.map_or(right, |left| self.cross_join(left, right)));
        }
        Ok(joined.unwrap_or_else(|| self.tree.add(Node::Values)))
    }

    fn cross_join(&mut self, left: NodeId, right: NodeId) -> NodeId {
        self.tree.add(Node::Join { kind: JoinKind::Inner, left, right, on: Expr::TRUE })
    }

    fn joined_tables(&mut self, table: &TableWithJoins, scope: &mut Scope) -> Result<NodeId> {
        let first = scope.sources.len();
        let mut left = self.table(&table.relation, scope)?;
        for join in &table.joins {
            let middle = scope.sources.len();
            let right = self.table(&join.relation, scope)?;
            left = self.join(&join.join_operator, [left, right], [first, middle], scope)?;
        }
        Ok(left)
    }

    /// `starts` has the index in the scope of each side's first source.
    #[inline(never)]
    fn join(
        &mut self,
        operator: &JoinOperator,
        sides: [NodeId; 2],
        starts: [usize; 2],
        scope: &mut Scope,
    ) -> Result<NodeId> {
        let (kind, is_mirrored, constraint) = join_kind(operator);
        let shared = self.shared_columns(constraint, sides[0], starts, scope)?;
        let on = match constraint {
            JoinConstraint::On(condition) => self.expr(condition, scope)?,
            _ => Expr::and(
                shared
                    .iter()
                    .map(|(_, [a, b])| Expr::compare(a.clone(), Comparison::Eq, b.clone())),
            ),
        };
        let (kept, other) = (usize::from(is_mirrored), usize::from(!is_mirrored));
        let mut node =
            self.tree.add(Node::Join { kind, left: sides[kept], right: sides[other], on });
        if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            scope.sources.drain(if is_mirrored {
                starts[0]..starts[1]
            } else {
                starts[1]..scope.sources.len()
            });
        }
        if kind == JoinKind::Full && !shared.is_empty() {
            node = self.tree.add(Node::Project(node));
        }
        for (name, pair) in shared {
            let value = match kind {
                JoinKind::Full => Expr::Call(Op::Scalar("coalesce".into()), pair.into()),
                _ => pair[kept].clone(),
            };
            scope.merged.retain(|(merged, _)| *merged != name);
            scope.merged.push((name, self.tree.column_for(value, node)));
        }
        Ok(node)
    }

    /// The columns of a `USING` or natural join, on each side.
    fn shared_columns(
        &mut self,
        constraint: &JoinConstraint,
        left_node: NodeId,
        starts: [usize; 2],
        scope: &Scope,
    ) -> Result<Vec<(String, [Expr; 2])>> {
        if matches!(constraint, JoinConstraint::On(_) | JoinConstraint::None) {
            return Ok(Vec::new());
        }
        let fields = |sources: &[Source]| {
            sources.iter().flat_map(|source| source.fields.clone()).collect::<Vec<_>>()
        };
        let (left, right) =
            (fields(&scope.sources[starts[0]..starts[1]]), fields(&scope.sources[starts[1]..]));
        let names: Vec<String> = match constraint {
            JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => {
                names.iter().flat_map(name_parts).collect()
            }
            _ => match self.expand(&left)?.zip(self.expand(&right)?) {
                Some((left, right)) => right
                    .into_iter()
                    .map(|(name, _)| name)
                    .filter(|name| left.iter().any(|(own, _)| own == name))
                    .collect(),
                None => {
                    self.untraced(|| "a natural join needs its tables' statistics".into());
                    Vec::new()
                }
            },
        };
        let mut shared = Vec::new();
        for name in names {
            let merged = scope
                .merged
                .iter()
                .find(|(merged, column)| *merged == name && self.tree.makes(left_node, *column));
            let left = match merged {
                Some((_, column)) => Some(*column),
                None => self.find(&left, &name)?,
            };
            let pair = [left, self.find(&right, &name)?]
                .map(|column| Expr::Column(column.unwrap_or_else(|| self.missing(&name))));
            shared.push((name, pair));
        }
        Ok(shared)
    }

    /// The name by which a stream's rows go, if `table` is a stream.
    fn stream_name(&self, table: &TableFactor) -> Option<String> {
        let TableFactor::Table { name, alias, args, .. } = table else { return None };
        let [only] = name.0.as_slice() else { return None };
        only.as_ident().filter(|word| word.quote_style.is_none() && lowercase(word) == "stream")?;
        match (args, alias) {
            (None, Some(alias)) if alias.explicit || self.context.catalog.knows("stream") => None,
            (_, Some(alias)) => Some(lowercase(&alias.name)),
            (args, None) => {
                Some(folded(Name::from(args.as_ref()?.args.first()?.to_string()).last()))
            }
        }
    }

    pub(super) fn table(&mut self, table: &TableFactor, scope: &mut Scope) -> Result<NodeId> {
        if let Some(name) = self.stream_name(table) {
            self.tree.has_stream = true;
            let Rows { node, fields } = self.unknown_rows();
            scope.sources.push(Source { qualifier: vec![name], fields });
            return Ok(node);
        }
        let (rows, alias, mut qualifier) = self.nested(|this| match table {
            TableFactor::Table { name, alias, args: None, .. } => {
                Ok((this.named_rows(name, scope.env)?, alias, name_parts(name)))
            }
            TableFactor::Derived { lateral, subquery, alias, .. } => Ok((
                this.query(subquery, if *lateral { scope.inner() } else { scope.env })?,
                alias,
                Vec::new(),
            )),
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let first = scope.sources.len();
                let node = this.joined_tables(table_with_joins, scope)?;
                let hidden = scope
                    .sources
                    .drain(if alias.is_some() { first } else { scope.sources.len() }..);
                Ok((
                    Rows { node, fields: hidden.flat_map(|source| source.fields).collect() },
                    alias,
                    Vec::new(),
                ))
            }
            _ => this.derived_rows(table, scope).map(|(rows, alias)| (rows, alias, Vec::new())),
        })?;
        let mut fields = rows.fields;
        if let Some(alias) = alias {
            qualifier = vec![lowercase(&alias.name)];
            fields = self.renamed(rows.node, fields, column_names(alias))?;
        } else if let (TableFactor::Table { .. }, [Field::Rest(rest, _)]) =
            (table, fields.as_slice())
            && let Rest::Scan(scan) = rest.as_ref()
        {
            // `FROM orders` may be named `sales.orders` further on.
            let full: Vec<_> =
                self.tree.scans[*scan].name.parts().iter().map(|part| folded(part)).collect();
            qualifier = if full.ends_with(&qualifier) { full } else { qualifier };
        }
        scope.sources.push(Source { qualifier, fields });
        Ok(rows.node)
    }

    /// Table functions, pivots and the like, whose output is not traced.
    #[inline(never)]
    fn derived_rows<'t>(
        &mut self,
        table: &'t TableFactor,
        scope: &Scope,
    ) -> Result<(Rows, &'t Option<ast::TableAlias>)> {
        match table {
            TableFactor::Table {
                name,
                alias,
                args: Some(ast::TableFunctionArgs { args, .. }),
                ..
            }
            | TableFactor::Function { name, alias, args, .. } => {
                let arguments = self.arguments(args, scope)?;
                arguments.iter().for_each(|argument| self.tree.need(argument));
                let reads_path = name_parts(name)
                    .last()
                    .is_some_and(|name| PATH_FUNCTIONS.contains(&name.as_str()));
                let rows = match arguments.first().and_then(Expr::as_text).filter(|_| reads_path) {
                    Some(path) => {
                        self.relation_rows(self.context.catalog.at_path(folder(path))?, scope.env)?
                    }
                    None => self.unknown_rows(),
                };
                Ok((rows, alias))
            }
            TableFactor::UNNEST { alias, array_exprs, .. } => {
                self.tree.has_inline_table = true;
                array_exprs.iter().try_for_each(|array| self.need(array, scope))?;
                Ok((self.unknown_rows(), alias))
            }
            TableFactor::TableFunction { alias, .. } | TableFactor::JsonTable { alias, .. } => {
                Ok((self.unknown_rows(), alias))
            }
            TableFactor::Pivot { table, alias, .. }
            | TableFactor::Unpivot { table, alias, .. }
            | TableFactor::MatchRecognize { table, alias, .. } => {
                let mut inner = Scope::new(scope.env);
                let input = self.table(table, &mut inner)?;
                self.need_all(&inner.all_fields())?;
                let node = self.tree.add(Node::Gate(input, Vec::new()));
                Ok((Rows { node, fields: vec![Field::rest(Rest::Unknown(node))] }, alias))
            }
            _ => unsupported("this kind of table"),
        }
    }

    pub(super) fn lateral_view(
        &mut self,
        input: NodeId,
        view: &ast::LateralView,
        scope: &mut Scope,
    ) -> Result<NodeId> {
        self.need(&view.lateral_view, scope)?;
        let rows = self.unknown_rows();
        let fields = self.renamed(
            rows.node,
            rows.fields,
            view.lateral_col_alias.iter().map(lowercase).collect(),
        )?;
        scope.sources.push(Source { qualifier: name_parts(&view.lateral_view_name), fields });
        Ok(self.cross_join(input, rows.node))
    }

    /// Gives the first columns new names, as `t(a, b)` does.
    fn renamed(
        &mut self,
        node: NodeId,
        fields: Vec<Field>,
        names: Vec<String>,
    ) -> Result<Vec<Field>> {
        if names.is_empty() {
            return Ok(fields);
        }
        let Some(columns) = self.expand(&fields)? else {
            self.need_all(&fields)?;
            return Ok(names
                .into_iter()
                .map(|name| Field::Named(name, self.tree.add_column(node, Definition::Unknown)))
                .collect());
        };
        let mut names = names.into_iter();
        Ok(columns
            .into_iter()
            .map(|(own, column)| Field::Named(names.next().unwrap_or(own), column))
            .collect())
    }

    pub(super) fn named_rows(&mut self, name: &ObjectName, env: Env) -> Result<Rows> {
        let parts = name_parts(name);
        if let [name] = parts.as_slice()
            && let Some(rows) = self.cte_rows(name, env)?
        {
            return Ok(rows);
        }
        let last = name.0.last().and_then(|part| part.as_ident());
        let relation = match last.filter(|last| last.value.contains('/') && parts.len() <= 2) {
            Some(path) => self.context.catalog.at_path(folder(&path.value))?,
            None if is_metadata(&parts) => return Ok(self.unknown_rows()),
            None => match self.context.catalog.relation(&parts, env.namespace)? {
                Relation::Unknown(name) => match self.near_relation(&parts, env.namespace) {
                    Some(_) if is_listing(&parts) => return Ok(self.unknown_rows()),
                    near => near.unwrap_or(Relation::Unknown(name)),
                },
                known => known,
            },
        };
        self.relation_rows(relation, env)
    }

    /// The known table behind a pipeline's `LIVE.t`, or Iceberg's `t.branch_b` and `t.files`.
    fn near_relation(&self, parts: &[String], namespace: &Namespace) -> Option<Relation<'a>> {
        let table = match parts {
            [live, table @ ..] if live == "live" && table.len() == 1 => table,
            [table @ .., last]
                if is_listing(parts) || last.starts_with("branch_") || last.starts_with("tag_") =>
            {
                table
            }
            _ => return None,
        };
        self.context
            .catalog
            .relation(table, namespace)
            .ok()
            .filter(|found| !matches!(found, Relation::Unknown(_)))
    }

    fn cte_rows(&mut self, name: &str, env: Env) -> Result<Option<Rows>> {
        let is_it = |cte: &ast::Cte| lowercase(&cte.alias.name) == name;
        for ctes in std::iter::successors(env.ctes, |ctes| ctes.around.ctes) {
            if ctes.recurring.is_some_and(is_it) {
                return Ok(Some(self.unknown_rows()));
            }
            let Some(index) = ctes.defined.iter().rposition(is_it) else { continue };
            let cte = &ctes.defined[index];
            let recurs =
                ctes.is_recursive && matches!(*cte.query.body, ast::SetExpr::SetOperation { .. });
            let earlier =
                Ctes { defined: &ctes.defined[..index], recurring: recurs.then_some(cte), ..*ctes };
            let Rows { mut node, fields } =
                self.query(&cte.query, Env { ctes: Some(&earlier), ..ctes.around })?;
            if recurs {
                node = self.tree.add(Node::Gate(node, Vec::new()));
            }
            return Ok(Some(Rows {
                node,
                fields: self.renamed(node, fields, column_names(&cte.alias))?,
            }));
        }
        Ok(None)
    }

    fn relation_rows(&mut self, relation: Relation<'a>, env: Env) -> Result<Rows> {
        let scan = match relation {
            Relation::View(view) => return self.view_rows(view, env.namespace),
            Relation::Table(known) => self.tree.add_scan(known.table.name.clone(), Some(known)),
            Relation::Unknown(name) => self.tree.add_scan(name, None),
        };
        Ok(Rows { node: self.tree.scans[scan].node, fields: vec![Field::rest(Rest::Scan(scan))] })
    }

    /// A view's own names are looked up from where it was defined.
    fn view_rows(&mut self, known: &KnownView, around: &Namespace) -> Result<Rows> {
        let mut qualifiers = known.view.name.parts().iter().rev().skip(1).cloned();
        let Namespace { catalog, schema } = around.clone();
        let namespace = Namespace {
            schema: qualifiers.next().or(schema),
            catalog: qualifiers.next().or(catalog),
        };
        let Rows { node, fields } = self.statement(known.statement()?, Env::new(&namespace))?;
        Ok(Rows { node, fields: self.renamed(node, fields, known.column_names())? })
    }
}

fn column_names(alias: &ast::TableAlias) -> Vec<String> {
    alias.columns.iter().map(|column| lowercase(&column.name)).collect()
}

/// The folder that a pattern such as `/lake/orders/**/*.parquet` reads.
fn folder(path: &str) -> &str {
    path.split("/*").next().unwrap_or(path)
}

/// The engine's own listings, which no layout changes.
fn is_metadata(parts: &[String]) -> bool {
    matches!(parts, [.., schema, _] if schema == "information_schema")
        || matches!(parts, [catalog, _, _] if catalog == "system")
        || parts
            .last()
            .and_then(|last| last.rsplit_once('$'))
            .is_some_and(|(_, kind)| LISTINGS.contains(&kind))
}

/// Whether the name would be one of a table's metadata tables, were there such a table.
fn is_listing(parts: &[String]) -> bool {
    matches!(parts, [_, _, .., last] if LISTINGS.contains(&last.trim_start_matches("all_")))
}

/// The kind, whether the right side is the preserved one, and the condition.
fn join_kind(operator: &JoinOperator) -> (JoinKind, bool, &JoinConstraint) {
    use JoinOperator as J;
    match operator {
        J::Join(on) | J::Inner(on) | J::CrossJoin(on) | J::StraightJoin(on) => {
            (JoinKind::Inner, false, on)
        }
        J::Left(on) | J::LeftOuter(on) | J::AsOf { constraint: on, .. } => {
            (JoinKind::Left, false, on)
        }
        J::Right(on) | J::RightOuter(on) => (JoinKind::Left, true, on),
        J::FullOuter(on) => (JoinKind::Full, false, on),
        J::Semi(on) | J::LeftSemi(on) => (JoinKind::Semi, false, on),
        J::RightSemi(on) => (JoinKind::Semi, true, on),
        J::Anti(on) | J::LeftAnti(on) => (JoinKind::Anti, false, on),
        J::RightAnti(on) => (JoinKind::Anti, true, on),
        _ => (JoinKind::Left, false, &JoinConstraint::None),
    }
}
