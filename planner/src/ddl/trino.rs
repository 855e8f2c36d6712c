//! Trino and Athena, which can partition and compact, but not order rows across files.

use std::collections::BTreeMap;

use super::change::Change;
use super::quote::Dialect;
use super::replace::{self, Copy, Role};
use super::statement::{Statement, Target, trino_array, trino_partitioning};
use super::{Refusal, Step, note, with_settings};
use crate::Engine;
use crate::stats::Format;
use crate::units::format_bytes;

/// No file is this large.
const EVERY_FILE: u64 = 1 << 50;

pub(super) fn steps(change: &Change) -> Result<Vec<Step>, Refusal> {
    let compact = |below_bytes, from| Step::Run(Statement::Compact { below_bytes, from });
    let mut steps = if change.replaces_table() {
        replace::steps(change, copy(change)?)?
    } else if change.changes_partitions() {
        let partitioning = Statement::SetPartitioning(change.partitions().to_vec());
        vec![Step::Run(partitioning), compact(Some(EVERY_FILE), None)]
    } else {
        vec![compact(change.layout.file_bytes, change.first_partition()?)]
    };
    if change.new_statistics().is_some() {
        steps.insert(0, note("The statistics columns stay as they are: only Spark can set them."));
    }
    Ok(with_file_size(change, steps))
}

fn with_file_size(change: &Change, mut steps: Vec<Step>) -> Vec<Step> {
    let Some(bytes) = change.layout.file_bytes else { return steps };
    let why_not = match (change.engine(), Target::new(change.table, change.engine()).catalog()) {
        (Engine::Athena, _) => "Athena picks its own file size",
        (_, None) => "Set the session property target_max_file_size of your catalog first",
        (_, Some(_)) => {
            return with_settings(
                vec![("target_max_file_size".into(), format!("'{bytes}B'"))],
                steps,
            );
        }
    };
    steps.insert(0, note(format!("{why_not}. The plan assumes {}.", format_bytes(bytes))));
    steps
}

fn copy(change: &Change) -> Result<Copy, Refusal> {
    let table = change.table;
    let mut properties = BTreeMap::from([partitioning(change)]);
    let mut set = |key: &str, sql: String| properties.insert(key.to_owned(), sql);
    let property = |key: &str| table.properties.get(key).map(|value| value.to_ascii_lowercase());
    if change.engine() == Engine::Athena {
        let location = table.location.as_ref().ok_or(Refusal::LocationUnknown)?;
        let beside = format!("{}_lakeplan/", location.trim_end_matches('/'));
        set("table_type", "'ICEBERG'".into());
        set("is_external", "false".into());
        set("location", Dialect::Trino.string(&beside));
    }
    if property("delta.enableChangeDataFeed").is_some_and(|value| value == "true") {
        set("change_data_feed_enabled", "true".into());
    }
    if let Some(mode) = property("delta.columnMapping.mode") {
        set("column_mapping_mode", Dialect::Trino.string(&mode));
    }
    if let Some(Ok(interval)) = property("delta.checkpointInterval").map(|n| n.parse::<u32>()) {
        set("checkpoint_interval", interval.to_string());
    }
    let comment = table.comment.clone().filter(|_| change.engine() == Engine::Trino);
    Ok(Copy {
        into: Role::New,
        partitions: Vec::new(),
        cluster_by: Vec::new(),
        comment,
        properties,
    })
}

/// The table property that holds the partitions, and its value as SQL.
pub(super) fn partitioning(change: &Change) -> (String, String) {
    let fields = change.partitions();
    match change.table.format {
        Format::Iceberg => ("partitioning".into(), trino_partitioning(fields)),
        Format::Delta => (
            "partitioned_by".into(),
            trino_array(fields.iter().map(|f| f.column.parts().join("."))),
        ),
    }
}
