//! The layouts that each engine can build, and what the move to one takes.

use crate::layout::{PartitionField, Transform};

use crate::stats::{Column, Format, Table};
use crate::{ColumnType, Engine, Layout, LayoutKind};

/// Trino and Athena fail past this many open partitions.
const OPEN_PARTITIONS: usize = 100;
/// Past this, listing partitions costs more than they save.
const SENSIBLE_PARTITIONS: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    engine: Engine,
    table: &'a Table,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    InPlace,
    /// The table gets a new id, and its streams stop.
    Replace,
    Impossible(&'static str),
}

impl<'a> Writer<'a> {
    pub fn of(engine: Engine, table: &'a Table) -> Self {
        Writer { engine, table }
    }

    /// The ways to order rows across files under these partitions, the usual one first.
    pub fn orders(&self, partitions: &[PartitionField]) -> Vec<LayoutKind> {
        use LayoutKind::*;
        let kinds: &[LayoutKind] = match self.table.format {
            Format::Delta => &[Liquid, Zorder],
            Format::Iceberg => &[Sort, Hilbert, Zorder, RangeZorder],
        };
        let verdict = |kind: LayoutKind| self.reach(kind, partitions);
        let mut kinds: Vec<_> = kinds
            .iter()
            .copied()
            .filter(|kind| !matches!(verdict(*kind), Move::Impossible(_)))
            .collect();
        // A Hilbert curve does all that Z-order does, unless it takes a replace to get one.
        if kinds.first() == Some(&Liquid)
            && (verdict(Liquid) == Move::InPlace || verdict(Zorder) != Move::InPlace)
        {
            kinds.truncate(1);
        }
        kinds
    }

    pub fn max_partitions(&self) -> usize {
        match self.engine {
            Engine::Trino | Engine::Athena => OPEN_PARTITIONS,
            _ => SENSIBLE_PARTITIONS,
        }
    }

    pub fn can_key(&self, kind: LayoutKind, column: &Column) -> bool {
        let takes_raw_bytes = self.table.format == Format::Iceberg
            && matches!(kind, LayoutKind::Zorder | LayoutKind::Hilbert);
        let is_decimal = matches!(column.column_type, ColumnType::Decimal { .. });
        column.column_type.has_bounds() && !(takes_raw_bytes && is_decimal)
    }

    pub fn can_partition(&self, column: &Column, transform: Transform) -> bool {
        use ColumnType::*;
        let column_type = &column.column_type;
        match (self.table.format, transform) {
            (Format::Delta, Transform::Identity) if column.name.parts().len() > 1 => false,
            (_, Transform::Identity) => !matches!(column_type, Other(_) | Float | Double),
            (Format::Delta, _) => false,
            (_, Transform::Year | Transform::Month | Transform::Day) => column_type.is_temporal(),
            (_, Transform::Hour) => matches!(column_type, Timestamp | TimestampNtz),
            (_, Transform::Bucket(_)) => {
                !matches!(column_type, Other(_) | Float | Double | Boolean)
            }
            (_, Transform::Truncate(_)) => {
                matches!(column_type, Int | Long | Decimal { .. } | String)
            }
        }
    }

    /// What it takes to give the table this layout, whose columns are spelled as the table's.
    pub fn move_to(&self, layout: &Layout) -> Move {
        let keys = layout.keys();
        let is_key =
            |name| self.table.column(name).is_some_and(|column| self.can_key(layout.kind, column));
        let is_field = |field: &PartitionField| {
            self.table
                .column(&field.column)
                .is_some_and(|column| self.can_partition(column, field.transform))
        };
        if !layout.is_well_formed() {
            Move::Impossible("a table has at most four keys")
        } else if keys.iter().enumerate().any(|(index, key)| keys[..index].contains(key)) {
            Move::Impossible("a key is named twice")
        } else if !keys.iter().all(is_key) {
            Move::Impossible("a key's type cannot be ordered this way")
        } else if keys
            .iter()
            .any(|key| layout.partitions.contains(&PartitionField::identity(key.clone())))
        {
            Move::Impossible("a partition column cannot be a key too")
        } else if layout.partitions != self.table.layout.partitions
            && !layout.partitions.iter().all(is_field)
        {
            Move::Impossible("the table's format cannot partition that column that way")
        } else {
            self.reach(layout.kind, &layout.partitions)
        }
    }

    /// How many times the move writes the table's rows.
    pub fn passes(&self, layout: &Layout) -> u32 {
        let today = &self.table.layout;
        // A replace writes the rows unordered, and OPTIMIZE ignores files that have its keys.
        let repeats_keys = self.engine == Engine::Spark
            && self.table.has_feature("clustering")
            && (layout.kind, &layout.columns) == (today.kind, &today.columns)
            && (layout.statistics_columns.is_some() || layout.file_bytes != today.file_bytes);
        let orders_after_replace =
            self.move_to(layout) == Move::Replace && !layout.keys().is_empty();
        1 + u32::from(repeats_keys || orders_after_replace)
    }

    /// Whether it has row ids or identity columns, which a copy of its rows would lose.
    pub fn numbers_rows(&self) -> bool {
        let version =
            self.table.properties.get("format-version").and_then(|text| text.parse().ok());
        // Iceberg's third version brought row lineage.
        version >= Some(3u32)
            || ["rowTracking", "identityColumns"].iter().any(|name| self.table.has_feature(name))
    }

    fn reach(&self, kind: LayoutKind, partitions: &[PartitionField]) -> Move {
        match self.route(kind, partitions) {
            Move::Replace if self.numbers_rows() => Move::Impossible(
                "that replaces the table, which would lose its row ids or identity columns",
            ),
            route => route,
        }
    }

    fn route(&self, kind: LayoutKind, partitions: &[PartitionField]) -> Move {
        use LayoutKind::*;
        if kind == Fitted {
            return self.route_to_fitted(partitions);
        }
        let orders_rows = !matches!(kind, None | Compact | Partition);
        if orders_rows && matches!(self.engine, Engine::Trino | Engine::Athena) {
            return Move::Impossible(
                "Trino and Athena sort inside files only, which skips no file",
            );
        }
        match (self.table.format, kind, self.engine) {
            (Format::Delta, ..) => self.reach_on_delta(kind, partitions),
            (_, _, Engine::Duckdb) => Move::Impossible("DuckDB cannot rewrite an Iceberg table"),
            (_, Liquid, _) => Move::Impossible("Iceberg has no Liquid Clustering"),
            (_, RangeZorder, _) => {
                Move::Impossible("no SQL writes that order without marking every row as changed")
            }
            (_, Hilbert, Engine::Spark3 | Engine::Databricks) => {
                Move::Impossible("that order needs Spark 4")
            }
            (_, _, Engine::Athena) if partitions != self.table.layout.partitions => Move::Replace,
            _ => Move::InPlace,
        }
    }

    /// Spark 4 writes it by SQL. For other engines the embedded rewriter does, on Delta.
    fn route_to_fitted(&self, partitions: &[PartitionField]) -> Move {
        let table = self.table;
        let is_on =
            |property: &str| table.properties.get(property).is_some_and(|value| value != "false");
        if table.format == Format::Iceberg && self.engine != Engine::Spark {
            Move::Impossible("only Spark 4 writes cuts to an Iceberg table")
        } else if !partitions.is_empty() || !table.layout.partitions.is_empty() {
            Move::Impossible("a fitted table has no partitions")
        } else if table.has_feature("clustering")
            || is_on("delta.autoOptimize.autoCompact")
            || table.writes.optimized_by_others
            || self.engine == Engine::Databricks
        {
            Move::Impossible(
                "something else may keep re-clustering the table, which would erase the cuts",
            )
        } else if self.numbers_rows() || table.has_feature("generatedColumns") {
            Move::Impossible(
                "writing cuts copies the rows, which row ids and generated columns rule out",
            )
        } else {
            Move::InPlace
        }
    }

    fn reach_on_delta(&self, kind: LayoutKind, partitions: &[PartitionField]) -> Move {
        use LayoutKind::*;
        let table = self.table;
        let repartitions = partitions != table.layout.partitions;
        let is_clustered = table.has_feature("clustering");
        match (kind, self.engine) {
            (Sort | Hilbert | RangeZorder, _) => {
                Move::Impossible("that order is Iceberg's; use liquid or zorder")
            }
            (_, Engine::Athena) => Move::Impossible("Athena cannot write Delta tables"),
            (_, Engine::Trino | Engine::Duckdb) if is_clustered => {
                Move::Impossible("only Spark can rewrite a table with Liquid Clustering")
            }
            (_, Engine::Duckdb) if repartitions => {
                Move::Impossible("changing partitions needs Spark or Trino")
            }
            (Liquid, _) if !partitions.is_empty() => {
                Move::Impossible("a clustered table has no partitions")
            }
            // For DuckDB the embedded rewriter orders the files, and leaves the protocol alone.
            (Liquid, Engine::Duckdb) => Move::InPlace,
            (Liquid, _) if !is_clustered && !table.writes.other_writers.is_empty() => {
                Move::Impossible("Liquid Clustering would lock out a writer in the table's history")
            }
            (Liquid, Engine::Spark3) => Move::Replace,
            _ if repartitions => Move::Replace,
            (Zorder, _) if is_clustered => Move::Replace,
            (Compact, _) if is_clustered => {
                Move::Impossible("OPTIMIZE always clusters a clustered table")
            }
            _ => Move::InPlace,
        }
    }
}
