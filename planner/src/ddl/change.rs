//! What differs between a table and the layout that it is to get.

use super::Refusal;
use super::statement::Bound;
use crate::engine::{Move, Writer, statistics_columns};
use crate::layout::PartitionField;
use crate::stats::Table;
use crate::{Engine, Layout, LayoutKind, Name, Settings};

pub(super) struct Change<'a> {
    pub table: &'a Table,
    pub layout: &'a Layout,
    pub settings: &'a Settings,
}

impl Change<'_> {
    pub fn engine(&self) -> Engine {
        self.settings.engine
    }

    /// Whether the protocol has Liquid Clustering. The files may be in its order without it.
    pub fn is_clustered(&self) -> bool {
        self.table.has_feature("clustering")
    }

    pub fn only_compacts(&self) -> bool {
        matches!(self.layout.kind, LayoutKind::None | LayoutKind::Compact)
    }

    pub fn partitions(&self) -> &[PartitionField] {
        &self.layout.partitions
    }

    pub fn changes_partitions(&self) -> bool {
        self.partitions() != self.table.layout.partitions
    }

    pub fn changes_clustering_keys(&self) -> bool {
        let before = if self.is_clustered() { self.table.layout.keys() } else { &[] };
        let after = if self.layout.kind == LayoutKind::Liquid { self.layout.keys() } else { &[] };
        !self.only_compacts() && before != after
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer::of(self.engine(), self.table)
    }

    pub fn replaces_table(&self) -> bool {
        self.writer().move_to(self.layout) == Move::Replace
    }

    /// The rules that hold on every engine.
    pub fn check(&self) -> Result<(), Refusal> {
        let partitions = self.layout.partitions.iter().map(|field| &field.column);
        let mut columns = self.layout.columns.iter().chain(partitions);
        if let Some(column) = columns.find(|column| self.table.column(column).is_none()) {
            return Err(Refusal::UnknownColumn(column.clone()));
        }
        let changes_keys = self.changes_partitions() || self.changes_clustering_keys();
        if self.table.writes.dynamic_overwrite && changes_keys && self.engine() != Engine::Duckdb {
            return Err(Refusal::DynamicOverwrite);
        }
        match self.writer().move_to(self.layout) {
            Move::Impossible(why) => Err(Refusal::EngineCannotWrite(why)),
            Move::Replace if !self.settings.may_replace(&self.table.name) => {
                Err(Refusal::ReplaceNotAllowed)
            }
            _ => Ok(()),
        }
    }

    /// Where the rewrite starts, if it leaves the older partitions alone.
    pub fn first_partition(&self) -> Result<Option<Bound>, Refusal> {
        let Some(text) = self.layout.from_partition.as_ref().filter(|_| !self.changes_partitions())
        else {
            return Ok(None);
        };
        let column = self.partitions().first().and_then(|field| self.table.column(&field.column));
        let bound = column.and_then(|column| {
            let (column_type, column) = (column.column_type.clone(), column.name.clone());
            Some(Bound { value: column_type.parse(text)?, column_type, column })
        });
        bound.map(Some).ok_or_else(|| Refusal::BadPartitionValue(text.clone()))
    }

    /// Set where the user chose a cube size.
    pub fn cube_bytes(&self) -> Option<u64> {
        Some(self.settings.cube_bytes).filter(|bytes| *bytes != Settings::default().cube_bytes)
    }

    pub fn statistics_today(&self) -> Vec<Name> {
        let covered = statistics_columns(self.table, &self.table.layout);
        let columns = self.table.columns.iter().zip(covered);
        let columns =
            columns.filter(|(column, covered)| *covered && column.column_type.has_bounds());
        columns.map(|(column, _)| column.name.clone()).collect()
    }

    /// The columns to keep statistics on, if they change. A key always needs them.
    pub fn new_statistics(&self) -> Option<Vec<Name>> {
        let today = self.statistics_today();
        let wanted = self.layout.statistics_columns.as_ref().unwrap_or(&today);
        let wanted = union(wanted, self.layout.keys());
        (wanted != today).then_some(wanted)
    }
}

pub(super) fn union(first: &[Name], second: &[Name]) -> Vec<Name> {
    let extra = second.iter().filter(|name| !first.iter().any(|known| known.matches(name)));
    first.iter().chain(extra).cloned().collect()
}
