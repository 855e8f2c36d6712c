//! One `SELECT`, in the order that it runs: `FROM`, `WHERE`, grouping, windows, the select list.

use std::mem::{replace, take};

use sqlparser::ast::{self, Distinct, GroupByExpr, OrderByKind, SelectItem};

use super::scope::{Field, Scope, without};
use super::{Env, Lowering, Result, Rows, lowercase, name_parts};
use crate::sql::tree::{Expr, Node, NodeId, Op};

/// A select item before the node that makes it exists.
enum Item {
    Value(String, Expr),
    Fields(Vec<Field>),
}

/// The `2` of `GROUP BY 2`.
pub fn position(expr: &ast::Expr) -> Option<usize> {
    match expr {
        ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(n, _), .. }) => {
            n.parse().ok()
        }
        _ => None,
    }
}

impl Lowering<'_, '_> {
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        order: Option<&ast::OrderBy>,
        env: Env,
    ) -> Result<Rows> {
        let around = (take(&mut self.windows), replace(&mut self.has_aggregate, false));
        let mut scope = Scope::new(env);
        let node = self.from(&select.from, &mut scope)?;
        let node = select
            .lateral_views
            .iter()
            .try_fold(node, |node, view| self.lateral_view(node, view, &mut scope))?;
        let rows = self.select_from(node, select, order, &mut scope);
        (self.windows, self.has_aggregate) = around;
        rows
    }

    // Kept out of `select`, whose frame stays on the stack for every level of derived tables.
    #[inline(never)]
    fn select_from(
        &mut self,
        mut node: NodeId,
        select: &ast::Select,
        order: Option<&ast::OrderBy>,
        scope: &mut Scope,
    ) -> Result<Rows> {
        let mut items = Vec::new();
        select.projection.iter().try_for_each(|item| self.select_item(item, scope, &mut items))?;
        if select.projection.is_empty() {
            items.push(Item::Fields(scope.all_fields()));
        }
        node = self.filter(node, select.selection.as_ref(), scope)?;
        scope.prefers_aliases = true;
        let having = select.having.as_ref().map(|having| self.expr(having, scope)).transpose()?;
        if let Some(keys) = self.grouping_keys(&select.group_by, &items, scope)? {
            node = self.tree.add(Node::Gate(node, keys));
        }
        if let Some(having) = having {
            node = self.tree.add(Node::Filter(node, having));
        }
        let qualify =
            select.qualify.as_ref().map(|qualify| self.expr(qualify, scope)).transpose()?;
        node = self.window_gate(node, select, scope)?;
        if let Some(qualify) = qualify {
            node = self.tree.add(Node::Filter(node, qualify));
        }
        self.need_order(select, order, scope)?;
        if let Some(Distinct::On(keys)) = &select.distinct {
            let keys = self.exprs(keys, scope)?;
            node = self.tree.add(Node::Gate(node, keys));
        }
        let is_volatile = |item: &Item| matches!(item, Item::Value(_, expr) if expr.has(|op| *op == Op::Volatile));
        if select.top.is_some() || items.iter().any(is_volatile) {
            node = self.tree.add(Node::Gate(node, Vec::new()));
        }
        let rows = self.project(node, items)?;
        if matches!(select.distinct, Some(Distinct::Distinct)) {
            self.need_all(&rows.fields)?;
        }
        Ok(rows)
    }

    pub(super) fn filter(
        &mut self,
        input: NodeId,
        condition: Option<&ast::Expr>,
        scope: &Scope,
    ) -> Result<NodeId> {
        let Some(condition) = condition else { return Ok(input) };
        let condition = self.expr(condition, scope)?;
        Ok(self.tree.add(Node::Filter(input, condition)))
    }

    fn project(&mut self, input: NodeId, items: Vec<Item>) -> Result<Rows> {
        let node = self.tree.add(Node::Project(input));
        let mut fields = Vec::new();
        for item in items {
            match item {
                Item::Value(name, expr) => {
                    fields.push(Field::Named(name, self.tree.column_for(expr, node)))
                }
                Item::Fields(more) => fields.extend(more),
            }
        }
        self.tree.spend(fields.len())?;
        Ok(Rows { node, fields })
    }

    fn select_item(
        &mut self,
        item: &SelectItem,
        scope: &mut Scope,
        items: &mut Vec<Item>,
    ) -> Result<()> {
        match item {
            SelectItem::UnnamedExpr(expr) => {
                items.push(Item::Value(own_name(expr), self.expr(expr, scope)?))
            }
            SelectItem::ExprWithAlias { expr, alias } => {
                let value = self.expr(expr, scope)?;
                scope.aliases.push((lowercase(alias), value.clone()));
                items.push(Item::Value(lowercase(alias), value));
            }
            SelectItem::ExprWithAliases { expr, aliases } => {
                let value = self.expr(expr, scope)?;
                items.extend(
                    aliases.iter().map(|alias| Item::Value(lowercase(alias), value.clone())),
                );
            }
            SelectItem::Wildcard(options) => {
                self.wildcard(scope.all_fields(), options, scope, items)?
            }
            SelectItem::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) => {
                let parts = name_parts(name);
                let fields = match scope.source(&parts) {
                    Some(source) => source.fields.clone(),
                    None => {
                        let whole_struct = self.column(&parts, scope)?;
                        self.tree.need(&whole_struct);
                        self.unknown_rows().fields
                    }
                };
                self.wildcard(fields, options, scope, items)?;
            }
            SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::Expr(expr), _) => {
                self.need(expr, scope)?;
                items.push(Item::Fields(self.unknown_rows().fields));
            }
        }
        Ok(())
    }

    fn wildcard(
        &mut self,
        fields: Vec<Field>,
        options: &ast::WildcardAdditionalOptions,
        scope: &Scope,
        items: &mut Vec<Item>,
    ) -> Result<()> {
        let excepted = options
            .opt_except
            .iter()
            .flat_map(|list| [&list.first_element].into_iter().chain(&list.additional_elements));
        let mut dropped: Vec<_> = excepted.map(lowercase).collect();
        dropped.extend(match &options.opt_exclude {
            Some(ast::ExcludeSelectItem::Single(name)) => name_parts(name),
            Some(ast::ExcludeSelectItem::Multiple(names)) => {
                names.iter().filter_map(|name| name_parts(name).pop()).collect()
            }
            None => Vec::new(),
        });
        let mut added = Vec::new();
        for replacement in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            dropped.push(lowercase(&replacement.column_name));
            added.push(Item::Value(
                lowercase(&replacement.column_name),
                self.expr(&replacement.expr, scope)?,
            ));
        }
        let renames = match &options.opt_rename {
            Some(ast::RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
            Some(ast::RenameSelectItem::Multiple(renames)) => renames,
            None => &[],
        };
        for rename in renames {
            dropped.push(lowercase(&rename.ident));
            added.push(Item::Value(
                lowercase(&rename.alias),
                self.column(&[lowercase(&rename.ident)], scope)?,
            ));
        }
        items.push(Item::Fields(if dropped.is_empty() {
            fields
        } else {
            without(&fields, &dropped)
        }));
        items.extend(added);
        Ok(())
    }

    /// The keys that a filter may pass on; `None` if the query does not aggregate.
    fn grouping_keys(
        &mut self,
        group_by: &GroupByExpr,
        items: &[Item],
        scope: &Scope,
    ) -> Result<Option<Vec<Expr>>> {
        let values = || {
            items
                .iter()
                .filter_map(|item| if let Item::Value(_, expr) = item { Some(expr) } else { None })
        };
        let (keys, has_totals) = match group_by {
            GroupByExpr::All(modifiers) => (
                values().filter(|expr| !expr.has(|op| *op == Op::Aggregate)).cloned().collect(),
                !modifiers.is_empty(),
            ),
            GroupByExpr::Expressions(keys, modifiers)
                if keys.is_empty() && modifiers.is_empty() =>
            {
                return Ok(self.has_aggregate.then(Vec::new));
            }
            GroupByExpr::Expressions(keys, modifiers) => {
                let lowered = keys.iter().map(|key| {
                    match position(key).and_then(|n| values().nth(n.checked_sub(1)?)) {
                        Some(item) => Ok(item.clone()),
                        None => self.expr(key, scope),
                    }
                });
                (lowered.collect::<Result<Vec<_>>>()?, !modifiers.is_empty())
            }
        };
        keys.iter().for_each(|key| self.tree.need(key));
        // A total over a key holds rows from every value of that key.
        Ok(Some(if has_totals { Vec::new() } else { keys }))
    }

    fn window_gate(
        &mut self,
        input: NodeId,
        select: &ast::Select,
        scope: &Scope,
    ) -> Result<NodeId> {
        for ast::NamedWindowDefinition(_, window) in &select.named_window {
            if let ast::NamedWindowExpr::WindowSpec(window) = window {
                self.window(window, scope)?.iter().for_each(|expr| self.tree.need(expr));
            }
        }
        let shared = take(&mut self.windows).into_iter().reduce(|mut shared, keys| {
            shared.retain(|key| keys.contains(key));
            shared
        });
        Ok(shared.map_or(input, |mut keys| {
            keys.retain(|key| key.column().is_some());
            self.tree.add(Node::Gate(input, keys))
        }))
    }

    fn need_order(
        &mut self,
        select: &ast::Select,
        order: Option<&ast::OrderBy>,
        scope: &Scope,
    ) -> Result<()> {
        let ordered = match order.map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => keys.as_slice(),
            _ => &[],
        };
        let is_output = |key: &ast::Expr| {
            let ast::Expr::Identifier(name) = key else { return false };
            let name = lowercase(name);
            scope.alias(&name).is_some()
                || select.projection.iter().any(
                    |item| matches!(item, SelectItem::UnnamedExpr(expr) if own_name(expr) == name),
                )
        };
        let keys = ordered
            .iter()
            .chain(&select.sort_by)
            .map(|key| &key.expr)
            .chain(&select.cluster_by)
            .chain(&select.distribute_by);
        keys.filter(|key| !is_output(key)).try_for_each(|key| self.need_if_clear(key, scope))
    }
}

/// The name that an item without an alias has.
fn own_name(expr: &ast::Expr) -> String {
    match expr {
        ast::Expr::Identifier(name) => lowercase(name),
        ast::Expr::CompoundIdentifier(parts) => parts.last().map(lowercase).unwrap_or_default(),
        ast::Expr::Nested(inner) => own_name(inner),
        ast::Expr::Function(function) if name_parts(&function.name) == ["explode"] => "col".into(),
        _ => String::new(),
    }
}
