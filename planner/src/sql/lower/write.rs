//! The reads inside statements that write.

use sqlparser::ast::{
    self, FromTable, MergeAction, MergeClauseKind, Statement, UpdateTableFromKind,
};

use super::scope::Scope;
use super::{Env, Lowering, Result, Rows};
use crate::sql::SqlError;
use crate::sql::tree::{JoinKind, Node};

impl Lowering<'_, '_> {
    pub(super) fn statement(&mut self, statement: &Statement, env: Env) -> Result<Rows> {
        match statement {
            Statement::Query(query) => self.query(query, env),
            Statement::Merge(merge) => self.merge(merge, env),
            Statement::Update(update) => {
                let mut tables = vec![update.table.clone()];
                if let Some(
                    UpdateTableFromKind::BeforeSet(more) | UpdateTableFromKind::AfterSet(more),
                ) = &update.from
                {
                    tables.extend_from_slice(more);
                }
                self.change(&tables, update.selection.as_ref(), &update.assignments, env)
            }
            Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(target) | FromTable::WithoutKeyword(target)) =
                    &delete.from;
                let tables = [target, delete.using.as_deref().unwrap_or_default()].concat();
                // Deleting every row changes the table's log and reads no file.
                let condition = delete.selection.as_ref().ok_or(SqlError::NoTable)?;
                self.change(&tables, Some(condition), &[], env)
            }
            _ => Err(SqlError::NoTable),
        }
    }

    /// The search for the rows to change. Rewriting their files is upkeep, and not counted here.
    #[inline(never)]
    fn change(
        &mut self,
        tables: &[ast::TableWithJoins],
        condition: Option<&ast::Expr>,
        assignments: &[ast::Assignment],
        env: Env,
    ) -> Result<Rows> {
        let mut scope = Scope::new(env);
        let node = self.from(tables, &mut scope)?;
        assignments.iter().try_for_each(|assignment| self.need(&assignment.value, &scope))?;
        Ok(Rows { node: self.filter(node, condition, &scope)?, fields: Vec::new() })
    }

    #[inline(never)]
    fn merge(&mut self, merge: &ast::Merge, env: Env) -> Result<Rows> {
        let mut scope = Scope::new(env);
        let source = self.table(&merge.source, &mut scope)?;
        let fields = scope.all_fields();
        let first_scan = self.tree.scans.len();
        let target = self.table(&merge.table, &mut scope)?;
        self.tree.merge_target = (self.tree.scans.len() > first_scan).then_some(first_scan);
        for clause in &merge.clauses {
            let assignments = match &clause.action {
                MergeAction::Update(ast::MergeUpdateExpr {
                    kind: ast::MergeUpdateKind::Set(set),
                    ..
                }) => set.as_slice(),
                _ => &[],
            };
            for expr in
                assignments.iter().map(|assignment| &assignment.value).chain(&clause.predicate)
            {
                // Each kind of clause sees its own side, so a shared name is not ambiguous.
                self.need_if_clear(expr, &scope)?;
            }
        }
        let on = self.expr(&merge.on, &scope)?;
        let visits_every_row = merge
            .clauses
            .iter()
            .any(|clause| clause.clause_kind == MergeClauseKind::NotMatchedBySource);
        let kind = if visits_every_row { JoinKind::Full } else { JoinKind::Merge };
        Ok(Rows {
            node: self.tree.add(Node::Join { kind, left: source, right: target, on }),
            fields,
        })
    }
}
