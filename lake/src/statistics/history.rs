//! What a table's past says: the order that it was last given, and how it is written.

use std::collections::BTreeMap;

use lakeplan_planner::stats::Table;
use lakeplan_planner::stats::history::{Commit, MAX_COMMITS, writes, z_order_keys};
use lakeplan_planner::{Layout, LayoutKind, Name};

use super::files::Counted;
use crate::Result;
use crate::delta::actions::LAYOUT_TAG;
use crate::delta::{Snapshot, now};

/// History is read until this much of it, or [`MAX_COMMITS`], is passed.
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
    let commits = commits.iter().map(|c| Commit {
        version: c.version,
        info: &c.info,
        added_bytes: c.added_bytes,
    });
    let commits: Vec<_> = commits.collect();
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

fn z_order(commits: &[Commit], snapshot: &Snapshot) -> Option<Layout> {
    let keys = z_order_keys(commits)?;
    let keys = keys.iter().map(|key| Some(snapshot.schema.leaf(key)?.column.name.clone()));
    Some(Layout::new(LayoutKind::Zorder, keys.collect::<Option<Vec<Name>>>()?))
}
