//! Reads the scans and joins off a finished tree.

use std::collections::BTreeSet;

use super::push::PushDown;
use super::{ColumnId, Definition, Expr, Node, Op, ScanId, Tree};
use crate::sql::{SqlError, Understood};
use crate::workload::{Join, Query, RuntimeFilter, Scan, ScanColumn};
use crate::{Name, Predicate};

/// A pushed-down tree, and the place in the query of each scan that runs.
struct Reading<'a> {
    tree: Tree<'a>,
    places: Vec<Option<usize>>,
    is_read: Vec<bool>,
}

impl Tree<'_> {
    pub fn into_query(mut self) -> Result<Understood, SqlError> {
        let conditions = PushDown::run(&mut self)?;
        let running = self
            .scans
            .iter()
            .enumerate()
            .filter_map(|(id, scan)| Some((id, conditions[scan.node].as_ref()?)));
        let running: Vec<_> = running.filter(|(id, _)| self.scans[*id].read_by == *id).collect();
        if running.is_empty() && !self.has_inline_table {
            return Err(if self.has_stream { SqlError::OnlyStream } else { SqlError::NoTable });
        }
        let mut places = vec![None; self.scans.len()];
        running.iter().enumerate().for_each(|(place, (id, _))| places[*id] = Some(place));
        let mut reading = Reading { is_read: self.read_columns(), tree: self, places };
        let query = Query {
            weight: 1.0,
            joins: reading.joins()?,
            scans: running.iter().map(|(id, conditions)| reading.scan(*id, conditions)).collect(),
            merge_target: reading.tree.merge_target.and_then(|scan| reading.places[scan]),
        };
        Ok(Understood { query, untraced: reading.tree.untraced })
    }

    fn read_columns(&mut self) -> Vec<bool> {
        let mut open = std::mem::take(&mut self.needed);
        for node in &self.nodes {
            if let Node::Gate(_, keys) = node {
                keys.iter().for_each(|key| key.for_each_column(&mut |column| open.push(column)));
            }
        }
        let mut is_read = vec![false; self.columns.len()];
        while let Some(column) = open.pop() {
            if !std::mem::replace(&mut is_read[column], true) {
                match &self.columns[column].definition {
                    Definition::Computed(expr) => {
                        expr.for_each_column(&mut |column| open.push(column))
                    }
                    Definition::Union(inputs) => open.extend(inputs),
                    _ => {}
                }
            }
        }
        is_read
    }
}

impl Reading<'_> {
    fn scan(&self, id: ScanId, conditions: &[Expr]) -> Scan {
        let (mut parts, mut runtime_filters) = (Vec::new(), Vec::new());
        let mut required = Vec::new();
        for condition in conditions {
            match condition {
                Expr::Call(Op::JoinKey(None), key) => {
                    let key = key.first().and_then(|key| self.scan_column(key.column()?));
                    required
                        .extend(key.map(|key| key.column).filter(|key| !required.contains(key)));
                }
                Expr::Call(Op::JoinKey(source), key) => {
                    let filter = source
                        .and_then(|source| self.runtime_filter(key.first()?.column()?, source));
                    runtime_filters
                        .extend(filter.filter(|filter| !runtime_filters.contains(filter)));
                }
                // These are joins, and show as such.
                _ if condition.has(|op| matches!(op, Op::InSubquery(_) | Op::Exists(_))) => {}
                _ => {
                    let part = self.tree.predicate(condition);
                    parts.extend((!parts.contains(&part)).then_some(part));
                }
            }
        }
        let table = self.tree.scans[id].name.clone();
        Scan {
            table,
            predicate: Predicate::And(parts),
            columns: self.columns(id),
            runtime_filters,
            required,
        }
    }

    /// A source that is a union has keys that no single scan yields, and sends no filter.
    fn runtime_filter(&self, key: ColumnId, source: ColumnId) -> Option<RuntimeFilter> {
        let (key, source) = (self.scan_column(key)?, self.scan_column(source)?);
        (key.scan != source.scan).then_some(RuntimeFilter { column: key.column, source })
    }

    fn scan_column(&self, column: ColumnId) -> Option<ScanColumn> {
        let (scan, _) = self.tree.base(column)?;
        Some(ScanColumn {
            scan: self.places[self.tree.scans[scan].read_by]?,
            column: self.tree.leaf_name(column)?,
        })
    }

    fn columns(&self, id: ScanId) -> Option<Vec<Name>> {
        let scan = &self.tree.scans[id];
        if scan.reads_all {
            return None;
        }
        let mut names = Vec::new();
        for column in scan.columns.values().filter(|column| self.is_read[**column]) {
            match self.tree.path(*column) {
                Some(path) => names.extend(path.leaves.iter().copied().cloned()),
                None => names.extend(self.tree.leaf_name(*column)),
            }
        }
        names.sort_unstable();
        names.dedup();
        Some(names)
    }

    fn joins(&mut self) -> Result<Vec<Join>, SqlError> {
        let mut pairs = BTreeSet::new();
        for (left, right) in std::mem::take(&mut self.tree.links) {
            let (lefts, rights) = (self.tree.origins(left), self.tree.origins(right));
            self.tree.spend(lefts.len().saturating_mul(rights.len()))?;
            pairs.extend(
                lefts.iter().flat_map(|a| rights.iter().map(move |b| (*a.min(b), *a.max(b)))),
            );
        }
        let joins = pairs.into_iter().filter_map(|(a, b)| {
            let (a, b) = (self.scan_column(a)?, self.scan_column(b)?);
            let (left, right) = if a.scan < b.scan { (a, b) } else { (b, a) };
            (left.scan != right.scan).then_some(Join { left, right })
        });
        Ok(joins.collect())
    }
}
