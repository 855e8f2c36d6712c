//! Iceberg tables on Spark. Every move keeps the table: its metadata changes, then its files.

use std::collections::BTreeMap;

use super::change::Change;
use super::delta::set_properties;
use super::statement::Statement;
use super::{Refusal, Step, note};
use crate::{Engine, LayoutKind, Name};

const REWRITE_ALL: &str = "rewrite-all";
const LARGEST_FILE: &str = "max-file-size-bytes";
const ROW_GROUP_BYTES: u64 = 128 << 20;

pub(super) fn steps(change: &Change) -> Result<Vec<Step>, Refusal> {
    let layout = change.layout;
    let mut steps = metadata_steps(change);
    steps.push(Step::Run(Statement::RewriteDataFiles {
        kind: layout.kind,
        keys: layout.keys().to_vec(),
        options: options(change),
        part: change.first_partition()?.into(),
    }));
    Ok(steps)
}

pub(super) fn metadata_steps(change: &Change) -> Vec<Step> {
    let properties = set_properties(properties(change));
    properties.chain(evolve_partitions(change)).chain(write_order(change)).collect()
}

fn properties(change: &Change) -> BTreeMap<String, String> {
    let mut properties = BTreeMap::new();
    if let Some(bytes) = change.layout.file_bytes {
        properties.insert("write.target-file-size-bytes".to_owned(), bytes.to_string());
    }
    if let Some(wanted) = change.new_statistics() {
        let today = change.statistics_today();
        for (these, but_not, mode) in
            [(&wanted, &today, "truncate(16)"), (&today, &wanted, "counts")]
        {
            let key =
                |name: &Name| format!("write.metadata.metrics.column.{}", name.parts().join("."));
            let columns = these.iter().filter(|name| !but_not.contains(name));
            properties.extend(columns.map(|name| (key(name), mode.to_owned())));
        }
    }
    properties
}

pub(super) fn partition_changes(change: &Change) -> Vec<Statement> {
    let (before, after) = (&change.table.layout.partitions, change.partitions());
    let added = after.iter().filter(|field| !before.contains(field)).cloned();
    let dropped = before.iter().filter(|field| !after.contains(field)).cloned();
    added
        .map(Statement::AddPartitionField)
        .chain(dropped.map(Statement::DropPartitionField))
        .collect()
}

fn evolve_partitions(change: &Change) -> Vec<Step> {
    let (statements, after) = (partition_changes(change), change.partitions());
    if statements.is_empty() {
        return Vec::new();
    }
    let warning = "Partitions decide what a dynamic overwrite replaces: make sure that no job \
                   writes this table that way.";
    let (second_run, statements): (_, Vec<_>) = match change.engine() {
        Engine::Spark3 => ("A second run stops here, and changes nothing.", statements),
        _ => {
            let find = [Statement::DeclareEvolved, Statement::FindIfEvolved(after.to_vec())];
            let guarded = statements.into_iter().map(|s| Statement::UnlessEvolved(Box::new(s)));
            ("A second run skips this change.", find.into_iter().chain(guarded).collect())
        }
    };
    let statements = statements.into_iter().map(Step::Run);
    [note(format!("{warning} {second_run}"))].into_iter().chain(statements).collect()
}

/// Later writes follow a sort order. An old one would undo the new layout.
fn write_order(change: &Change) -> Vec<Step> {
    let mut steps = Vec::new();
    if change.layout.kind == LayoutKind::Sort {
        return vec![Step::Run(Statement::WriteOrderedBy(change.layout.keys().to_vec()))];
    }
    if change.table.layout.kind == LayoutKind::Sort && !change.only_compacts() {
        steps.push(Step::Run(match change.partitions().is_empty() {
            true => Statement::WriteUnordered,
            false => Statement::WriteDistributedByPartition,
        }));
    }
    if !change.layout.keys().is_empty() {
        steps.push(note("The table cannot store this order, so later writes do not follow it."));
    }
    steps
}

fn options(change: &Change) -> BTreeMap<String, String> {
    let mut options = BTreeMap::from([(REWRITE_ALL.to_owned(), "true".to_owned())]);
    if change.only_compacts() && change.new_statistics().is_none() {
        take_only_odd_sizes(&mut options);
    } else if let Some(bytes) = change.layout.file_bytes {
        // The writer counts its open row group uncompressed, and would cut small files into pieces.
        let limit = bytes.saturating_mul(2).saturating_add(ROW_GROUP_BYTES);
        options.insert(LARGEST_FILE.to_owned(), limit.to_string());
    }
    if let Some(bytes) = change.cube_bytes() {
        options.insert("max-file-group-size-bytes".to_owned(), bytes.to_string());
    }
    options
}

/// Leaves the files that are about the right size as they are.
pub(super) fn take_only_odd_sizes(options: &mut BTreeMap<String, String>) {
    options.remove(REWRITE_ALL);
    options.insert("min-input-files".to_owned(), "2".to_owned());
}
