//! Delta tables on Spark and Databricks.

use std::collections::BTreeMap;

use super::change::{Change, union};
use super::quote::Dialect;
use super::replace::{self, Copy, Role};
use super::statement::Statement;
use super::{Refusal, Step, note, with_settings};

use crate::{Engine, LayoutKind, Name};

const STATISTICS_COLUMNS: &str = "delta.dataSkippingStatsColumns";
pub(super) const CUBE_SIZE: &str = "delta.optimize.clustering.mergeStrategy.minCubeSize";
/// Shuffled rows take about this many times their size in Parquet.
const SHUFFLE_FACTOR: u64 = 4;

pub(super) fn steps(change: &Change) -> Result<Vec<Step>, Refusal> {
    let steps = if change.replaces_table() { replace(change)? } else { in_place(change)? };
    Ok(with_settings(session_settings(change), steps))
}

fn in_place(change: &Change) -> Result<Vec<Step>, Refusal> {
    let keys = change.layout.keys();
    let wanted = change.new_statistics();
    // Delta refuses to drop the statistics of a key that is still in force.
    let old_keys = if change.is_clustered() { change.table.layout.keys() } else { &[] };
    let meanwhile = wanted.as_ref().map(|wanted| union(wanted, old_keys));
    let mut steps: Vec<_> = set_properties(properties(change, meanwhile.as_deref())).collect();
    let today = change.statistics_today();
    let adds_statistics = wanted.iter().flatten().any(|name| !today.contains(name));
    if adds_statistics && change.engine() == Engine::Databricks {
        steps.push(Step::Run(Statement::ComputeDeltaStatistics));
    }
    if change.layout.kind != LayoutKind::Liquid {
        steps.push(optimize(change)?);
        return Ok(steps);
    }
    steps.extend(upgrade_warning(change).map(note));
    if change.writer().passes(change.layout) > 1 {
        steps.extend(detour(change, wanted.as_ref().unwrap_or(&today)));
    }
    steps.push(Step::Run(Statement::ClusterBy(keys.to_vec())));
    if wanted != meanwhile {
        steps.extend(set_properties(properties(change, wanted.as_deref())));
    }
    steps.push(Step::Run(Statement::OptimizeFull));
    Ok(steps)
}

/// Clusters on other keys first: the same ones reversed, or the one key with another column.
fn detour(change: &Change, with_statistics: &[Name]) -> Vec<Step> {
    let mut keys = change.layout.keys().to_vec();
    keys.reverse();
    if let [only] = keys.as_slice() {
        let other = with_statistics.iter().find(|name| *name != only && has_bounds(change, name));
        keys.extend(other.cloned());
    }
    vec![
        note("OPTIMIZE leaves files alone while the keys stay the same, so this takes two passes."),
        Step::Run(Statement::ClusterBy(keys)),
        Step::Run(Statement::OptimizeFull),
    ]
}

fn replace(change: &Change) -> Result<Vec<Step>, Refusal> {
    let is_liquid = change.layout.kind == LayoutKind::Liquid;
    let mut restated = replace::restated_properties(change.table);
    // A list that stays may still name a column that now becomes a partition column.
    let listed = restated.contains_key(STATISTICS_COLUMNS).then(|| change.statistics_today());
    restated.extend(properties(change, change.new_statistics().or(listed).as_deref()));
    // Delta refuses to copy into a table with both column mapping and a change data feed.
    let is_mapped = restated.get("delta.columnMapping.mode").is_some_and(|mode| mode != "none");
    let feed = is_mapped.then(|| restated.remove_entry("delta.enableChangeDataFeed")).flatten();
    // The clustering feature cannot be dropped, and rules out partitions and Z-order. Delta 3.2
    // cannot replace a table from a query on Spark 3.5.7.
    let needs_new_table =
        (change.is_clustered() && !is_liquid) || change.engine() == Engine::Spark3;
    let copy = Copy {
        into: if needs_new_table { Role::New } else { Role::Table },
        partitions: change.partitions().to_vec(),
        cluster_by: if is_liquid { change.layout.keys().to_vec() } else { Vec::new() },
        comment: change.table.comment.clone(),
        properties: restated,
    };
    let mut steps: Vec<_> = upgrade_warning(change).map(note).into_iter().collect();
    steps.extend(replace::steps(change, copy)?);
    steps.extend(set_properties(feed.into_iter().collect()));
    steps.push(optimize(change)?);
    Ok(steps)
}

fn optimize(change: &Change) -> Result<Step, Refusal> {
    let is_zorder = change.layout.kind == LayoutKind::Zorder;
    let zorder = if is_zorder { change.layout.keys().to_vec() } else { Vec::new() };
    Ok(Step::Run(Statement::Optimize { part: change.first_partition()?.into(), zorder }))
}

pub(super) fn upgrade_warning(change: &Change) -> Option<String> {
    if change.is_clustered() || change.layout.kind != LayoutKind::Liquid {
        return None;
    }
    let seen = match change.table.writes.other_writers.as_slice() {
        [] => String::new(),
        writers => format!(" This table has been written by {}.", writers.join(", ")),
    };
    Some(format!(
        "CLUSTER BY upgrades the table protocol permanently. delta-rs and Trino can still read \
         the table, but can no longer write it.{seen}"
    ))
}

fn has_bounds(change: &Change, name: &Name) -> bool {
    change.table.column(name).is_some_and(|column| column.column_type.has_bounds())
}

/// The table properties to set. Only Databricks reads the file size from one.
pub(super) fn properties(change: &Change, statistics: Option<&[Name]>) -> BTreeMap<String, String> {
    let mut properties = BTreeMap::new();
    if let Some(columns) = statistics {
        let is_partition = |name: &Name| change.partitions().iter().any(|f| f.column.matches(name));
        let allowed = columns.iter().filter(|name| has_bounds(change, name) && !is_partition(name));
        let names: Vec<_> = allowed.map(|name| Dialect::Spark.name(name)).collect();
        properties.insert(STATISTICS_COLUMNS.to_owned(), names.join(","));
    }
    if let (Engine::Databricks, Some(bytes)) = (change.engine(), change.layout.file_bytes) {
        properties.insert("delta.targetFileSize".to_owned(), bytes.to_string());
    }
    properties
}

pub(super) fn set_properties(properties: BTreeMap<String, String>) -> impl Iterator<Item = Step> {
    (!properties.is_empty()).then_some(Step::Run(Statement::SetProperties(properties))).into_iter()
}

fn session_settings(change: &Change) -> Vec<(String, String)> {
    let (layout, table) = (change.layout, change.table);
    let mut settings = Vec::new();
    if change.engine() == Engine::Databricks {
        return settings;
    }
    let mut set = |key: &str, value: String| settings.push((format!("spark.{key}"), value));
    if let Some(bytes) = layout.file_bytes {
        set("databricks.delta.optimize.maxFileSize", bytes.to_string());
        if layout.keys().is_empty() {
            set("databricks.delta.optimize.minFileSize", bytes.to_string());
        }
        // OPTIMIZE only merges files, so the copy must not write any that are too large.
        if layout.kind == LayoutKind::Partition && change.replaces_table() && table.bytes > 0 {
            let rows = (table.rows as f64 * bytes as f64 / table.bytes as f64).ceil();
            set("sql.files.maxRecordsPerFile", rows.to_string());
            let shuffled = bytes.saturating_mul(SHUFFLE_FACTOR);
            set("sql.adaptive.advisoryPartitionSizeInBytes", shuffled.to_string());
        }
    }
    if !layout.keys().is_empty() && change.engine() == Engine::Spark {
        set("databricks.io.skipping.mdc.sortWithinFiles", "true".into());
    }
    if let (LayoutKind::Liquid, Some(bytes)) = (layout.kind, change.cube_bytes()) {
        // Delta's defaults stand in the same ratio.
        set(&format!("databricks.{CUBE_SIZE}.threshold"), (bytes / 3 * 2).to_string());
        set(&format!("databricks.{CUBE_SIZE}.targetCubeSize"), bytes.to_string());
    }
    settings
}
