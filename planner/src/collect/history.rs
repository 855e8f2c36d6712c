//! How a table is written, from the Delta commits or Iceberg snapshots that a script fetched.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::stats::Table;
use crate::stats::history::{Commit, OWN_COMMIT, spares_files, writes, z_order_keys};
use crate::{Layout, LayoutKind};

/// A live file's time of writing, and the bytes that it stands for.
pub type Age = (i64, u64);

/// Engines print a number inside JSON with or without quotes.
fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// `rows` are those of `DESCRIBE HISTORY`, or of Trino's `$history`, in any order.
pub fn add_commits(table: &mut Table, mut rows: Vec<Value>, ages: &[Age], now: i64) {
    rows.sort_by_key(|row| Reverse(integer(&row["version"])));
    let has_sizes = rows.iter().any(|row| integer(&row["addedBytes"]).is_some());
    let sizes = match has_sizes {
        true => rows.iter().map(|row| count(&row["addedBytes"])).collect(),
        false => sizes_from_ages(&rows, ages),
    };
    let commits = rows.iter().zip(sizes).map(|(info, added_bytes)| Commit {
        version: count(&info["version"]),
        added_bytes,
        info,
    });
    let commits: Vec<_> = commits.collect();
    table.version = commits.first().map(|commit| commit.version);
    let is_partitioned = !table.layout.partitions.is_empty();
    let oldest_file = match ages.iter().map(|(time, _)| *time).min() {
        // Under column mapping the paths hide the partitions, but an overwrite still spares files.
        Some(oldest) => (is_partitioned || spares_files(&commits, oldest)).then_some(oldest),
        // Any overwrite of a partitioned table may then be a dynamic one.
        None => is_partitioned.then_some(i64::MIN),
    };
    table.writes = writes(&commits, oldest_file, now);
    if let Some(keys) = z_order_keys(&commits).filter(|_| table.layout.kind != LayoutKind::Liquid) {
        table.layout = Layout { kind: LayoutKind::Zorder, columns: keys, ..table.layout.clone() };
    }
}

fn count(value: &Value) -> u64 {
    integer(value).unwrap_or(0).max(0).unsigned_abs()
}

/// Trino's history has no sizes. A file belongs to the first commit that followed it, and a write
/// whose files are all gone is taken to be as large as the others of its kind.
fn sizes_from_ages(newest_first: &[Value], ages: &[Age]) -> Vec<u64> {
    let mut sizes = vec![0u64; newest_first.len()];
    for (written, bytes) in ages {
        let later =
            newest_first.partition_point(|row| integer(&row["timestamp"]) >= Some(*written));
        // The oldest commit would get the files of all those before it.
        if later < sizes.len() || sizes.len() == 1 {
            let size = &mut sizes[later.max(1) - 1];
            *size = size.saturating_add(*bytes);
        }
    }
    let operations = || newest_first.iter().map(|row| row["operation"].as_str());
    let mut seen = BTreeMap::<_, (u64, u64)>::new();
    for (operation, size) in operations().zip(&sizes).filter(|(_, size)| **size > 0) {
        let (sum, commits) = seen.entry(operation).or_default();
        (*sum, *commits) = (sum.saturating_add(*size), *commits + 1);
    }
    let usual = |operation| seen.get(&operation).map_or(0, |(sum, commits)| sum / commits);
    operations().zip(sizes).map(|(kind, size)| if size > 0 { size } else { usual(kind) }).collect()
}

/// `rows` are those of an Iceberg table's snapshots, in any order.
pub fn add_snapshots(table: &mut Table, mut rows: Vec<Value>, now: i64) {
    rows.sort_by_key(|row| integer(&row["timestamp"]));
    let starts_table = rows.first().is_some_and(|first| first["parent"].is_null());
    let infos: Vec<_> = rows.iter().map(as_commit).collect();
    let commits = infos.iter().zip(&rows).zip(u64::from(!starts_table)..);
    let mut commits: Vec<_> = commits
        .map(|((info, row), version)| Commit {
            version,
            info,
            added_bytes: count(&row["summary"]["added-files-size"]),
        })
        .collect();
    commits.reverse();
    table.version = rows.last().and_then(|row| integer(&row["id"])).map(i64::unsigned_abs);
    table.writes = writes(&commits, None, now);
}

/// A snapshot in Delta's words.
pub fn as_commit(snapshot: &Value) -> Value {
    let summary = &snapshot["summary"];
    let is_dynamic = summary["replace-partitions"] == "true";
    let is_whole = integer(&summary["added-records"])
        .is_some_and(|added| Some(added) == integer(&summary["total-records"]));
    let (operation, mode) = match snapshot["operation"].as_str().unwrap_or_default() {
        "replace" => ("OPTIMIZE", ""),
        _ if is_dynamic || is_whole => ("WRITE", "Overwrite"),
        "append" => ("WRITE", "Append"),
        _ => ("MERGE", ""),
    };
    json!({
        "timestamp": integer(&snapshot["timestamp"]),
        "operation": operation,
        "userMetadata": summary.get(OWN_COMMIT).map(|_| OWN_COMMIT),
        "operationParameters": {"mode": mode, "isDynamicPartitionOverwrite": is_dynamic.to_string()},
    })
}
