//! What a table's past says: the order that it was last given, and how it is written.

use std::collections::{BTreeMap, BTreeSet};

use lakeplan_planner::stats::{Table, Writes};
use lakeplan_planner::{Layout, LayoutKind, Name};

use super::files::Counted;
use crate::Result;
use crate::delta::actions::LAYOUT_TAG;
use crate::delta::commit::Summary;
use crate::delta::{Snapshot, now};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
/// Rates are averaged over this long, which is also how long Delta keeps its log by default.
const WINDOW_MS: i64 = 30 * DAY_MS;
/// History is read until either limit is passed.
const MAX_COMMITS: usize = 300;
const MAX_LOG_BYTES: usize = 16 << 20;

pub fn describe(table: &mut Table, snapshot: &Snapshot, files: &[Counted]) -> Result<()> {
    let (mut commits, mut log_bytes) = (Vec::new(), 0);
    for commit in snapshot.history().take(MAX_COMMITS) {
        let commit = commit?;
        log_bytes += commit.log_bytes;
        commits.push(commit);
        if log_bytes > MAX_LOG_BYTES {
            break;
        }
    }
    let declared = table.layout.clone();
    let by_engine = || z_order(&commits, snapshot).filter(|_| declared.kind != LayoutKind::Liquid);
    if let Some(ordered) = own_layout(snapshot, files, table.bytes).or_else(by_engine) {
        table.layout = Layout {
            partitions: declared.partitions.clone(),
            statistics_columns: declared.statistics_columns.clone(),
            file_bytes: ordered.file_bytes.or(declared.file_bytes),
            ..ordered
        };
    }
    let oldest_file = files.first().map(|file| file.add.modification_time);
    table.writes = writes(&commits, oldest_file.filter(|_| !declared.partitions.is_empty()), now());
    Ok(())
}

/// The layout that lakeplan gave to most of the table's bytes.
fn own_layout(snapshot: &Snapshot, files: &[Counted], table_bytes: u64) -> Option<Layout> {
    let mut bytes: BTreeMap<&str, u64> = BTreeMap::new();
    for file in files {
        if let Some(tag) = file.add.tag(LAYOUT_TAG) {
            *bytes.entry(tag).or_default() += file.add.size;
        }
    }
    let (tag, _) = bytes.into_iter().find(|(_, bytes)| 2 * bytes >= table_bytes)?;
    let layout: Layout = serde_json::from_str(tag).ok()?;
    let columns = layout.columns.iter().map(|physical| snapshot.schema.logical_name(physical));
    let layout = Layout { columns: columns.collect::<Option<_>>()?, ..layout };
    let declared = snapshot.clustering_keys();
    (declared.is_empty() || declared == layout.columns).then_some(layout)
}

fn z_order(commits: &[Summary], snapshot: &Snapshot) -> Option<Layout> {
    let mut since_rebuild = commits.iter().take_while(|commit| !is_overwrite(commit));
    let keys = since_rebuild.find_map(|commit| {
        let keys: Vec<String> = serde_json::from_str(commit.parameter("zOrderBy")).ok()?;
        (!keys.is_empty() && commit.info.get("lakeplan").is_none()).then_some(keys)
    })?;
    let keys = keys
        .iter()
        .map(|key| Some(snapshot.schema.leaf(&key.as_str().into())?.column.name.clone()));
    Some(Layout::new(LayoutKind::Zorder, keys.collect::<Option<Vec<Name>>>()?))
}

/// Without a predicate: the whole table or, in dynamic mode, the partitions written.
fn is_overwrite(commit: &Summary) -> bool {
    let is_unconditional = matches!(commit.parameter("predicate"), "" | "[]");
    let replaces = commit.operation().contains("REPLACE TABLE") && commit.version > 0;
    replaces || (commit.parameter("mode").eq_ignore_ascii_case("overwrite") && is_unconditional)
}

/// `commits` are newest first. `oldest_file` is given for a partitioned table.
fn writes(commits: &[Summary], oldest_file: Option<i64>, now: i64) -> Writes {
    let first = commits.last();
    let created = first.filter(|commit| commit.version == 0).and_then(Summary::time);
    // A table's first hour is its load, which does not recur.
    let start = created.map(|time| time + HOUR_MS).or(first.and_then(Summary::time)).unwrap_or(now);
    let start = start.max(now - WINDOW_MS);
    let shortest = if commits.len() < MAX_COMMITS { DAY_MS } else { HOUR_MS };
    let days = (now - start).max(shortest) as f64 / DAY_MS as f64;

    let mut writes = Writes::default();
    for (index, commit) in commits.iter().enumerate() {
        // A whole overwrite would have left no file from before the commit that precedes it.
        let before = commits.get(index + 1).and_then(Summary::time);
        let spared_files = oldest_file.zip(before).is_some_and(|(file, before)| file <= before);
        let is_dynamic = commit.parameter("isDynamicPartitionOverwrite") == "true"
            || commit.parameter("partitionOverwriteMode").eq_ignore_ascii_case("dynamic")
            || (is_overwrite(commit) && spared_files);
        writes.dynamic_overwrite |= is_dynamic;
        let per_day = (commit.added_bytes as f64 / days) as u64;
        match commit.operation() {
            _ if commit.time().is_none_or(|time| time <= start) => {}
            "MERGE" | "UPDATE" | "DELETE" => writes.merged_bytes_per_day += per_day,
            "RESTORE" | "OPTIMIZE" => {}
            _ if is_overwrite(commit) && !is_dynamic => writes.rebuilds_per_day += 1.0 / days,
            _ => writes.appended_bytes_per_day += per_day,
        }
    }
    let writers: BTreeSet<_> = commits.iter().filter_map(locked_out_writer).collect();
    Writes { other_writers: writers.into_iter().map(str::to_owned).collect(), ..writes }
}

fn locked_out_writer(commit: &Summary) -> Option<&'static str> {
    let signs = ["engineInfo", "clientVersion", "clusterId"].map(|key| commit.info[key].as_str());
    let signs = signs.into_iter().flatten().collect::<String>().to_lowercase();
    ["delta-rs", "trino"].into_iter().find(|writer| signs.contains(writer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_leave_out_the_first_load() {
        let commit = |version: u64, operation: &str, mode: &str, added_bytes| {
            let info = serde_json::json!({
                "timestamp": version as i64 * DAY_MS, "operation": operation,
                "operationParameters": {"mode": mode}, "clientVersion": "delta-rs.1.0",
            });
            Summary { version, info, added_bytes, log_bytes: 0 }
        };
        let commits = [
            commit(3, "WRITE", "Overwrite", 5000),
            commit(2, "MERGE", "", 800),
            commit(1, "WRITE", "Append", 400),
            commit(0, "WRITE", "Append", 9000),
        ];
        let expected = Writes {
            appended_bytes_per_day: 100,
            merged_bytes_per_day: 200,
            rebuilds_per_day: 0.25,
            other_writers: vec!["delta-rs".into()],
            ..Writes::default()
        };
        assert_eq!(writes(&commits, None, 4 * DAY_MS + HOUR_MS), expected);
        assert!(writes(&commits, Some(0), 4 * DAY_MS).dynamic_overwrite);
    }
}
