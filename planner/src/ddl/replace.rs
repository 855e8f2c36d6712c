//! Moves that copy a table, and the checks that keep the copy from losing anything unannounced.
//!
//! Spark replaces a Delta table in one commit, which fails if anyone else writes meanwhile. Where
//! an engine cannot do that, the copy gets a name of its own and is swapped in by two renames. The
//! old table is then kept.

use std::collections::BTreeMap;

use super::change::Change;
use super::quote::{Dialect, list};
use super::statement::{self, Statement, Target, table_properties};
use super::{Refusal, Step, note};
use crate::layout::PartitionField;
use crate::stats::{Format, Table};
use crate::{ColumnType, Engine, Name};

/// Properties that the engine maintains, by how their names start.
const MANAGED_PROPERTIES: [&str; 9] = [
    "clusteringColumns",
    "delta.columnMapping.maxColumnId",
    "delta.feature.clustering",
    "delta.feature.liquid",
    "delta.inCommitTimestampEnablement",
    "delta.minReaderVersion",
    "delta.minWriterVersion",
    "delta.rowTracking.materialized",
    "option.",
];
/// Spark has clauses for these, and refuses them as properties.
const RESERVED_PROPERTIES: [&str; 7] =
    ["clusterByAuto", "comment", "external", "location", "owner", "path", "provider"];

/// `CREATE TABLE ... AS SELECT * FROM` the table.
#[derive(Clone, Debug, PartialEq)]
pub struct Copy {
    pub into: Role,
    pub partitions: Vec<PartitionField>,
    pub cluster_by: Vec<Name>,
    pub comment: Option<String>,
    /// On Trino and Athena the values are SQL.
    pub properties: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Table,
    New,
    Old,
}

/// A statement that changes no data, and fails if it is not safe to go on.
#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    /// Delta refuses to update an identity column, even in no row.
    NotIdentity(Vec<Name>),
    /// Trino refuses OPTIMIZE, and Athena metadata tables, through a row filter or a column mask.
    Unfiltered,
    /// Trino lists a Delta table's features among its properties.
    NoRowIds,
    NoOverwrites(super::overwrites::History),
    ClaimOldName,
    FreeOldName,
    /// Trino sums the listed columns; Spark sums them all.
    CopyIsCurrent(Vec<Name>),
}

/// The checks, `copy`, and the swap if it is not in place.
pub(super) fn steps(change: &Change, copy: Copy) -> Result<Vec<Step>, Refusal> {
    let table = change.table;

    let is_swap = copy.into == Role::New;
    if is_swap && statement::path(table).is_some() {
        return Err(Refusal::PathCannotBeRenamed);
    }
    let check = |check| Step::Run(Statement::Check(check));
    let mut steps = vec![note(losses(change, is_swap))];
    if is_swap {
        steps.push(note("If an earlier run made the swap, this stops here and changes nothing."));
        steps.extend([check(Check::ClaimOldName), check(Check::FreeOldName)]);
    }
    steps.extend(guards(change));
    steps.push(Step::Run(Statement::Copy(copy)));
    if is_swap {
        let columns = top_level(table, ColumnType::has_bounds);
        steps.extend([
            note("Stops if the table has changed."),
            check(Check::CopyIsCurrent(columns)),
        ]);
        let renames = [(Role::Table, Role::Old), (Role::New, Role::Table)];
        steps.extend(renames.map(|(from, to)| Step::Run(Statement::Rename { from, to })));
    }
    Ok(steps)
}

/// The table may have changed since it was planned, so the engine is asked as well.
pub(super) fn guards(change: &Change) -> Vec<Step> {
    let check = |check| Step::Run(Statement::Check(check));
    if Dialect::of(change.engine()) == Dialect::Trino {
        let why = "Changes nothing, and stops on a row filter or a column mask, which a copy would \
                   make permanent.";
        let mut steps = vec![note(why), check(Check::Unfiltered)];
        if change.table.format == Format::Delta {
            steps.push(check(Check::NoRowIds));
        }
        return steps;
    }
    let mut steps = Vec::new();
    let candidates = top_level(change.table, |column_type| *column_type == ColumnType::Long);
    if !candidates.is_empty() {
        steps.push(note("Changes nothing, and stops on an identity column."));
        steps.push(check(Check::NotIdentity(candidates)));
    }
    steps.push(note(match change.engine() {
        Engine::Databricks => {
            "Stops on row tracking, a row filter or a column mask. It cannot see attribute-based \
             policies: run it as someone whom none applies to."
        }
        _ => {
            "Stops on row tracking. Spark has no row filters or masks of its own: if a plug-in adds \
             them, run it as someone who sees every row unmasked."
        }
    }));
    steps
}

fn top_level(table: &Table, wanted: impl Fn(&ColumnType) -> bool) -> Vec<Name> {
    let columns = table.columns.iter().filter(|c| c.name.parts().len() == 1);
    columns.filter(|column| wanted(&column.column_type)).map(|c| c.name.clone()).collect()
}

fn losses(change: &Change, is_swap: bool) -> String {
    let schema = match change.engine() {
        Engine::Athena => "NOT NULL, comments and properties",
        Engine::Trino => {
            "NOT NULL, CHECK constraints, column comments, generated columns, and the properties \
             that Trino cannot set"
        }
        _ => {
            "NOT NULL (a CHECK constraint takes its place), generated columns, defaults, CHAR and \
             VARCHAR lengths, and any comment, property or constraint that is not restated below"
        }
    };
    let swap = match is_swap {
        true => format!(
            " It also loses its history, grants and location. Stop its writers first. The old \
             table stays as {}: drop it once you are satisfied.",
            Role::Old.name(&change.table.name).last()
        ),
        false => String::new(),
    };
    format!(
        "THIS REPLACES THE TABLE. It gets a new id, and streams that read it stop. It loses \
         {schema}.{swap}"
    )
}

/// The properties and constraints to restate on Spark.
pub(super) fn restated_properties(table: &Table) -> BTreeMap<String, String> {
    let mut properties = own_properties(table);
    let required = table.columns.iter().filter(|c| c.not_null && c.name.parts().len() == 1);
    let tests: Vec<_> =
        required.map(|column| Dialect::Spark.name(&column.name) + " IS NOT NULL").collect();
    if !tests.is_empty() {
        properties.insert("delta.constraints.lakeplan_not_null".into(), tests.join(" AND "));
    }
    properties
}

pub(super) fn own_properties(table: &Table) -> BTreeMap<String, String> {
    let mut properties = table.properties.clone();
    properties.retain(|key, _| {
        !RESERVED_PROPERTIES.contains(&key.as_str())
            && !MANAGED_PROPERTIES.iter().any(|start| key.starts_with(start))
    });
    properties
}

pub(super) fn suffixed(table: &Name, suffix: &str) -> Name {
    let mut parts = table.parts().to_vec();
    parts.last_mut().into_iter().for_each(|last| last.push_str(suffix));
    Name::new(parts)
}

impl Role {
    fn name(self, table: &Name) -> Name {
        let suffix = match self {
            Role::Table => "",
            Role::New => "_lakeplan_new",
            Role::Old => "_lakeplan_old",
        };
        suffixed(table, suffix)
    }

    fn sql(self, target: &Target) -> String {
        target.dialect().name(&self.name(&target.name))
    }

    pub(super) fn rename(target: &Target, from: Role, to: Role) -> String {
        let name = |role: Role| match target.engine {
            Engine::Trino | Engine::Databricks => role.sql(target),
            _ => Dialect::Spark.name(&statement::without_catalog(&role.name(&target.name))),
        };
        let from = if target.engine == Engine::Athena { name(from) } else { from.sql(target) };
        format!("ALTER TABLE {from} RENAME TO {}", name(to))
    }
}

impl Copy {
    pub(super) fn sql(&self, target: &Target) -> String {
        let (dialect, into) = (target.dialect(), self.into.sql(target));
        let create = if self.into == Role::Table { "CREATE OR REPLACE" } else { "CREATE" };
        let mut lines = vec![format!("{create} TABLE {into}")];
        let comment = self.comment.iter().map(|text| format!("COMMENT {}", dialect.string(text)));
        if dialect == Dialect::Trino {
            let properties = self.properties.iter().map(|(key, sql)| format!("{key} = {sql}"));
            lines.extend(comment.chain([format!("WITH ({})", list(properties))]));
            lines.push(format!("AS SELECT * FROM {}", target.sql()));
            return lines.join("\n");
        }
        lines.push("USING delta".into());
        let partitions = list(self.partitions.iter().map(statement::spark_field));
        let mut hint = String::new();
        if !partitions.is_empty() {
            lines.push(format!("PARTITIONED BY ({partitions})"));
            // A hint is a comment, which such a name could end.
            if !partitions.contains("*/") && !partitions.contains("/*") {
                hint = format!("/*+ REBALANCE({partitions}) */ ");
            }
        }
        if !self.cluster_by.is_empty() {
            lines.push(format!("CLUSTER BY ({})", dialect.names(&self.cluster_by)));
        }
        lines.extend(comment);
        lines.extend((!self.properties.is_empty()).then(|| table_properties(&self.properties)));
        lines.push(format!("AS SELECT {hint}* FROM {}", target.sql()));
        lines.push(spark_guard(target));
        lines.join("\n")
    }
}

/// Part of the copy itself, so that a client which carries on after errors cannot get past it.
pub(super) fn spark_guard(target: &Target) -> String {
    let mut guard = "WHERE assert_true(instr(typeof(_metadata), 'row_id') = 0, \
                     'the table tracks rows') IS NULL"
        .to_owned();
    if target.engine == Engine::Databricks {
        // These views have renamed their schema and catalog columns over time.
        let name = Dialect::Spark.string(&target.name.last().to_lowercase());
        for (view, what) in [("row_filters", "row filter"), ("column_masks", "column mask")] {
            guard += &format!(
                "\n  AND (SELECT assert_true(count(*) = 0, 'a table of this name has a {what}')\n    \
                 FROM system.information_schema.{view} WHERE lower(table_name) = {name}) IS NULL"
            );
        }
    }
    guard
}

impl Check {
    pub(super) fn sql(&self, target: &Target) -> String {
        let (table, dialect) = (target.sql(), target.dialect());
        match self {
            Check::NotIdentity(columns) => {
                let same = columns.iter().map(|column| format!("{0} = {0}", dialect.name(column)));
                format!("UPDATE {table} SET {} WHERE false", list(same))
            }
            Check::Unfiltered if target.engine == Engine::Athena => {
                format!("SELECT count(*) FROM {}", dialect.name(&suffixed(&target.name, "$files")))
            }
            Check::Unfiltered => {
                format!("EXPLAIN (TYPE VALIDATE) {}", statement::compact(target, None))
            }
            // Writer version 6 is that of identity columns.
            Check::NoRowIds => format!(
                "SELECT IF(count(*) = 0, true, fail('the table has row tracking or identity columns'))\n\
 FROM {}\nWHERE (key, value) IN (('delta.minWriterVersion', '6'),\n  \
 ('delta.enableRowTracking', 'true'), ('delta.feature.identityColumns', 'supported'))",
                dialect.name(&suffixed(&target.name, "$properties"))
            ),
            Check::NoOverwrites(history) => history.check(target),
            Check::ClaimOldName => {
                format!("CREATE VIEW {} AS SELECT 1 AS x", Role::Old.sql(target))
            }
            Check::FreeOldName => format!("DROP VIEW {}", Role::Old.sql(target)),
            Check::CopyIsCurrent(columns) => copy_is_current(target, columns),
        }
    }
}

fn copy_is_current(target: &Target, columns: &[Name]) -> String {
    let digest = match target.dialect() {
        Dialect::Spark => "struct(count(*), sum(hash(to_json(struct(*)))))".to_owned(),
        Dialect::Trino => {
            let columns = columns.iter().map(|column| Dialect::Trino.name(column));
            format!("ROW(count(*), checksum(ROW({})))", list(columns.chain(["1".to_owned()])))
        }
    };
    let [old, new] =
        [Role::Table, Role::New].map(|role| format!("(SELECT {digest} FROM {})", role.sql(target)));
    let same = format!("\n  {old} IS NOT DISTINCT FROM\n  {new},\n  ");
    let message = "'the table was written to meanwhile: drop the copy and run again'";
    match target.dialect() {
        Dialect::Spark => format!("SELECT assert_true({same}{message})"),
        Dialect::Trino => format!("SELECT IF({same}true, fail({message}))"),
    }
}
