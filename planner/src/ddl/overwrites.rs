//! Statistics without a write history cannot show a dynamic overwrite, so the script looks for one
//! before it changes the keys that would decide what it replaces.

use super::change::Change;
use super::quote::Dialect;
use super::replace::{Check, suffixed};
use super::statement::{Statement, Target, path};
use super::{Step, note};
use crate::stats::Format;
use crate::{Engine, Name};

const STOP: &str = "'overwrites write this table, and its keys may decide what they replace: plan \
                    again from statistics that have its history'";

/// Where a table's overwrites show.
#[derive(Clone, Debug, PartialEq)]
pub enum History {
    IcebergSnapshots,
    /// Any overwrite without a predicate counts, since older writers do not record their mode.
    DeltaCommits,
    /// Only an overwrite that matches rows by columns counts.
    DeltaCommitsByKeys,
    /// Open-source Spark cannot select from `DESCRIBE HISTORY`, so it reads the log at this place.
    DeltaLog(String),
}

pub(super) fn guard(change: &Change) -> Vec<Step> {
    let (table, repartitions) = (change.table, change.changes_partitions());
    let changes_keys = repartitions || (change.is_clustered() && change.changes_clustering_keys());
    if table.has_history() || !changes_keys {
        return Vec::new();
    }
    let location = path(table).or_else(|| table.location.clone());
    let history = match (table.format, change.engine()) {
        (Format::Iceberg, _) => Some(History::IcebergSnapshots),
        (_, Engine::Databricks) if !repartitions => Some(History::DeltaCommitsByKeys),
        // Spark's overwrites take no notice of clustering keys.
        _ if !repartitions => return Vec::new(),
        (_, Engine::Spark | Engine::Spark3) => location.map(History::DeltaLog),
        _ => Some(History::DeltaCommits),
    };
    match history {
        Some(history) => vec![
            note("Changes nothing, and stops if overwrites may depend on the present keys."),
            Step::Run(Statement::Check(Check::NoOverwrites(history))),
        ],
        None => vec![note(
            "THIS CHANGES WHAT A DYNAMIC OVERWRITE REPLACES. The statistics have neither the \
             table's history nor its location, so nothing here can check for one. Go on only if \
             DESCRIBE HISTORY shows no write in mode Overwrite.",
        )],
    }
}

impl History {
    pub(super) fn check(&self, target: &Target) -> String {
        let (table, dialect) = (target.sql(), target.dialect());
        let beside = |suffix| dialect.name(&suffixed(&target.name, suffix));
        let described = format!("(DESCRIBE HISTORY {table})");
        let (commits, condition) = match (self, dialect) {
            (History::IcebergSnapshots, Dialect::Spark) => {
                (format!("{table}.snapshots"), "summary['replace-partitions'] = 'true'".into())
            }
            (History::IcebergSnapshots, Dialect::Trino) => {
                (beside("$snapshots"), "element_at(summary, 'replace-partitions') = 'true'".into())
            }
            (History::DeltaCommitsByKeys, _) => {
                let keys = "array('replaceUsingCols', 'replaceOnCond')";
                (described, format!("arrays_overlap(map_keys(operationParameters), {keys})"))
            }
            (History::DeltaCommits, Dialect::Spark) => (
                described,
                is_overwrite("readVersion", |name| format!("operationParameters['{name}']")),
            ),
            (History::DeltaCommits, Dialect::Trino) => (
                beside("$history"),
                is_overwrite("nullif(version, 0)", |name| {
                    format!("element_at(operation_parameters, '{name}')")
                }),
            ),
            (History::DeltaLog(location), _) => {
                let files = format!("{}/_delta_log/*.json", location.trim_end_matches('/'));
                let parameter = |name: &str| {
                    format!("get_json_object(value, '$.commitInfo.operationParameters.{name}')")
                };
                (
                    dialect.name(&Name::new(["text", &files])),
                    is_overwrite("get_json_object(value, '$.commitInfo.readVersion')", parameter),
                )
            }
        };
        let verdict = match dialect {
            Dialect::Spark => format!("assert_true(count(*) = 0, {STOP})"),
            Dialect::Trino => format!("IF(count(*) = 0, true, fail({STOP}))"),
        };
        format!("SELECT {verdict}\nFROM {commits}\nWHERE {condition}")
    }
}

/// `earlier` is null for the commit that made the table.
fn is_overwrite(earlier: &str, parameter: impl Fn(&str) -> String) -> String {
    let [dynamic, mode, predicate] =
        ["isDynamicPartitionOverwrite", "mode", "predicate"].map(parameter);
    format!(
        "{earlier} IS NOT NULL\n  AND coalesce({dynamic} = 'true',\n    {mode} = 'Overwrite'\n    \
         AND coalesce({predicate}, '[]') = '[]')"
    )
}
