//! Builds the relational tree from a plan's nodes.

use std::collections::BTreeMap;

use super::expr::{Reader, Scope, without_null_checks};
use super::text::{self, attribute};
use super::{PlanNode, Role, SparkPlan};
use crate::name::{Name, folded};
use crate::predicate::Comparison;
use crate::schema_text::create::add_typed;
use crate::sql::catalog::{Relation, SEPARATOR};
use crate::sql::tree::{ColumnId, Definition, Expr, JoinKind, Node, NodeId, Op, ScanId, Tree};
use crate::sql::{Context, Namespace, SqlError};

const FILTER_ENTRIES: [&str; 3] = ["PartitionFilters", "DataFilters", "RequiredDataFilters"];

struct Lowering<'p, 'a> {
    tree: Tree<'a>,
    plan: &'p SparkPlan,
    context: Context<'a>,
    /// By their text, which holds their ids and so is the same only for a reused scan.
    scans: BTreeMap<&'p str, ScanId>,
}

struct Rows {
    node: NodeId,
    scope: Scope,
    /// The ids of the columns in order, as far as they are printed.
    order: Vec<u64>,
}

pub fn lower<'a>(plan: &SparkPlan, context: Context<'a>) -> Result<Tree<'a>, SqlError> {
    let mut lowering = Lowering { tree: Tree::default(), plan, context, scans: BTreeMap::new() };
    lowering.tree.is_plan = true;
    let mut stack = Vec::new();
    for node in &plan.nodes {
        let inputs = stack.split_off(stack.len().saturating_sub(node.children));
        stack.push(lowering.node(node, inputs)?);
        lowering.tree.spend(1)?;
    }
    Ok(lowering.tree)
}

fn ids(items: &[&str]) -> Vec<u64> {
    items.iter().map_while(|item| Some(attribute(item)?.1)).collect()
}

impl<'p, 'a> Lowering<'p, 'a> {
    fn reader<'r>(&'r mut self, scope: &'r mut Scope) -> Reader<'r, 'a> {
        Reader { tree: &mut self.tree, scope, aliases: &self.plan.aliases }
    }

    fn values(&mut self) -> Rows {
        Rows { node: self.tree.add(Node::Values), scope: Scope::default(), order: Vec::new() }
    }

    /// Inputs past those that the node's role takes are subqueries, and stand alone.
    fn node(&mut self, node: &'p PlanNode, inputs: Vec<Rows>) -> Result<Rows, SqlError> {
        let role = Role::of(&node.text);
        if role == Role::Union && !inputs.is_empty() {
            return Ok(self.union(inputs));
        }
        let arguments = node.text.split_once(' ').map_or("", |(_, arguments)| arguments);
        let mut inputs = inputs.into_iter();
        Ok(match (role, inputs.next(), inputs.next()) {
            (Role::Scan, ..) => self.scan(node)?,
            (_, None, _) => self.values(),
            (Role::Join, Some(left), Some(right)) => self.join(arguments, left, right),
            (Role::Filter, Some(mut rows), _) => {
                let condition = self.reader(&mut rows.scope).condition(arguments);
                Rows { node: self.tree.add(Node::Filter(rows.node, condition)), ..rows }
            }
            (Role::Project, Some(rows), _) => self.project(arguments, rows),
            (Role::Reuse, Some(rows), _) => {
                let order = text::list(arguments).map(|(items, _)| ids(&items)).unwrap_or_default();
                let renamed = order
                    .iter()
                    .zip(&rows.order)
                    .filter_map(|(new, old)| Some((*new, *rows.scope.columns.get(old)?)));
                Rows {
                    node: rows.node,
                    scope: Scope { columns: renamed.collect(), scan: None },
                    order,
                }
            }
            (Role::Passage, Some(rows), _) => rows,
            (_, Some(mut rows), _) => {
                let keys = arguments_named(&node.text, "keys=")
                    .into_iter()
                    .map(|key| self.reader(&mut rows.scope).expr(key, 0));
                let keys = keys.collect();
                Rows {
                    node: self.tree.add(Node::Gate(rows.node, keys)),
                    scope: Scope { scan: None, ..rows.scope },
                    order: Vec::new(),
                }
            }
        })
    }

    fn project(&mut self, arguments: &str, mut rows: Rows) -> Rows {
        let node = self.tree.add(Node::Project(rows.node));
        let (items, _) = text::list(arguments).unwrap_or_default();
        for item in &items {
            let (value, alias) = item.rsplit_once(" AS ").unwrap_or((item, item));
            if let Some((_, id, _)) = attribute(alias) {
                let value = self.reader(&mut rows.scope).expr(value, 0);
                rows.scope.columns.insert(id, self.tree.column_for(value, node));
            }
        }
        Rows { node, scope: Scope { scan: None, ..rows.scope }, order: ids(&items) }
    }

    /// A union's columns have the ids of its first input's.
    fn union(&mut self, inputs: Vec<Rows>) -> Rows {
        let node = self.tree.add(Node::Union(inputs.iter().map(|rows| rows.node).collect()));
        let order = inputs[0].order.clone();
        let columns = order.iter().enumerate().filter_map(|(position, id)| {
            let column = |rows: &Rows| rows.scope.columns.get(rows.order.get(position)?).copied();
            let columns = inputs.iter().map(column).collect::<Option<Vec<ColumnId>>>()?;
            Some((*id, self.tree.add_column(node, Definition::Union(columns))))
        });
        Rows { node, scope: Scope { columns: columns.collect(), scan: None }, order }
    }

    /// `[left keys], [right keys], Inner, BuildRight, ...`
    fn join(&mut self, arguments: &str, mut left: Rows, mut right: Rows) -> Rows {
        let items = text::items(arguments);
        let mut keys = |position: usize, rows: &mut Rows| {
            let list = items.get(position).and_then(|list| text::unwrap(list, ['[', ']']));
            let keys = list.map(text::items).unwrap_or_default().into_iter();
            keys.map(|key| self.reader(&mut rows.scope).expr(key, 0)).collect::<Vec<_>>()
        };
        let pairs = keys(0, &mut left).into_iter().zip(keys(1, &mut right));
        let on = Expr::and(pairs.map(|pair| match pair {
            // `a <=> b` is joined on `coalesce(a, 0), isnull(a)`.
            (Expr::Call(Op::IsNull, a), Expr::Call(Op::IsNull, b)) => {
                Expr::Call(Op::Compare(Comparison::NullSafeEq), [a, b].concat())
            }
            (a, b) => Expr::Call(Op::Compare(Comparison::Eq), vec![a, b]),
        }));
        let is = |kind: &str| items.iter().any(|item| item.starts_with(kind));
        let kinds = [
            ("FullOuter", JoinKind::Full),
            ("LeftSemi", JoinKind::Semi),
            ("LeftAnti", JoinKind::Anti),
        ];
        let is_outer =
            ["LeftOuter", "RightOuter", "LeftSingle", "ExistenceJoin"].into_iter().any(is);
        let kind = kinds
            .into_iter()
            .find(|(word, _)| is(word))
            .map_or(if is_outer { JoinKind::Left } else { JoinKind::Inner }, |(_, kind)| kind);
        let (kept, other) =
            if is("RightOuter") { (right.node, left.node) } else { (left.node, right.node) };
        if !matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            left.scope.columns.append(&mut right.scope.columns);
            left.order.append(&mut right.order);
        }
        let node = self.tree.add(Node::Join { kind, left: kept, right: other, on });
        Rows { node, scope: Scope { scan: None, ..left.scope }, order: left.order }
    }

    fn scan(&mut self, node: &'p PlanNode) -> Result<Rows, SqlError> {
        let scan = match self.relation(node)? {
            Some(Relation::Table(known)) => {
                self.tree.add_scan(known.table.name.clone(), Some(known))
            }
            Some(Relation::Unknown(name)) => self.tree.add_scan(name, None),
            Some(Relation::View(_)) | None => return Ok(self.values()),
        };
        self.tree.scans[scan].read_by = *self.scans.entry(&node.text).or_insert(scan);
        let (outputs, _) = text::list(&node.text).unwrap_or_default();
        // File scans print their columns with no space after the comma.
        let outputs: Vec<_> = outputs.iter().flat_map(|items| items.split(',')).collect();
        let named = outputs.iter().filter_map(|item| attribute(item));
        let columns = named.map(|(name, id, _)| (id, self.tree.base_column(scan, &folded(name))));
        let mut scope = Scope { columns: columns.collect(), scan: Some(scan) };
        self.mark_read(scan, node, &outputs);
        let lists =
            FILTER_ENTRIES.into_iter().filter_map(|key| text::unwrap(node.entry(key)?, ['[', ']']));
        let mut filters: Vec<_> = lists
            .flat_map(text::items)
            .map(|filter| self.reader(&mut scope).condition(filter))
            .collect();
        filters.extend(self.iceberg_filters(scan, &node.text));
        let filtered = self.tree.add(Node::Filter(self.tree.scans[scan].node, Expr::and(filters)));
        Ok(Rows { node: filtered, scope, order: ids(&outputs) })
    }

    /// `FileScan parquet db.t[...]` and `BatchScan db.t[...]`, or else the path.
    fn relation(&self, node: &PlanNode) -> Result<Option<Relation<'a>>, SqlError> {
        let (head, tail) = node.text.split_once('[').unwrap_or((&node.text, ""));
        let name = match head.split_whitespace().collect::<Vec<_>>()[..] {
            ["Scan", "hive", name] => Some(name),
            // A data frame in memory, or a database.
            ["Scan", ..] if node.path().is_none() => return Ok(None),
            [kind, name] if kind.ends_with("BatchScan") => Some(name),
            // Before Spark 3.4, Iceberg's name follows the columns.
            ["BatchScan"] if node.path().is_none() => {
                tail.split_once("] ").and_then(|(_, rest)| rest.split(' ').next())
            }
            [_, _, name] => Some(name),
            _ => None,
        };
        let catalog = self.context.catalog;
        let parts = |name: &str| Name::from(folded(name)).parts().to_vec();
        let by_name = name
            .filter(|name| !name.contains('/'))
            .map(|name| catalog.relation(&parts(name), &Namespace::default()));
        let path = node.path().or(name.filter(|name| name.contains('/')));
        match (by_name.transpose()?, path) {
            (None, Some(path)) => catalog.at_path(path).map(Some),
            (Some(Relation::Unknown(name)), Some(path)) => {
                Ok(catalog.located(path).or(Some(Relation::Unknown(name))))
            }
            (found, _) => Ok(found),
        }
    }

    /// `ReadSchema` has the leaves that are read, but no partition columns.
    fn mark_read(&mut self, scan: ScanId, node: &PlanNode, outputs: &[&str]) {
        let mut leaves = Vec::new();
        let schema = node
            .entry("ReadSchema")
            .filter(|schema| schema.ends_with('>') && !schema.contains("..."));
        schema.into_iter().for_each(|schema| add_typed(&[], schema, &mut leaves));
        let paths = leaves.iter().map(|leaf| leaf.name.parts()).filter(|path| !path.is_empty());
        let mut keys: Vec<_> =
            paths.clone().map(|path| path.join(&SEPARATOR.to_string())).collect();
        let names = outputs.iter().filter_map(|item| Some(attribute(item)?.0));
        keys.extend(
            names.filter(|name| !paths.clone().any(|path| path[0] == *name)).map(str::to_owned),
        );
        for key in keys {
            let column = self.tree.base_column(scan, &folded(&key));
            self.tree.need(&Expr::Column(column));
        }
        self.tree.scans[scan].reads_all =
            schema.is_none() && outputs.last().is_some_and(|last| text::is_cut(last));
    }

    /// Iceberg prints the filters that it took as SQL. Those on partitions are nowhere else.
    fn iceberg_filters(&mut self, scan: ScanId, text: &str) -> Option<Expr> {
        let (_, rest) = text.split_once(" filters=").or_else(|| text.split_once("[filters="))?;
        let ends = [", runtimeFilters=", ", groupedBy=", "] RuntimeFilters"]
            .into_iter()
            .filter_map(|end| rest.rfind(end));
        let filters = &rest[..ends.min().unwrap_or(rest.trim_end_matches(']').len())];
        crate::sql::lower::filters(&mut self.tree, self.context, scan, filters)
            .ok()
            .map(without_null_checks)
    }
}

/// The items of `name[...]`.
fn arguments_named<'t>(text: &'t str, name: &str) -> Vec<&'t str> {
    text.split_once(name).and_then(|(_, rest)| text::list(rest)).unwrap_or_default().0
}
