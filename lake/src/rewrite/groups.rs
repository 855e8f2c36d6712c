//! Which files to rewrite. The rows of a group are ordered together.

use std::collections::BTreeMap;

use lakeplan_planner::LayoutKind;

use super::Options;
use super::partitions::Filter;
use super::target::Target;
use crate::Result;
use crate::delta::Snapshot;
use crate::delta::actions::{Add, LAYOUT_TAG, RUN_TAG, TextMap};

/// Files of one partition. Never empty.
#[derive(Clone)]
pub struct Group {
    pub files: Vec<Add>,
}

impl Group {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|add| add.size).sum()
    }
}

pub fn select(snapshot: &Snapshot, target: &Target, options: &Options) -> Result<Vec<Group>> {
    let filter = Filter::new(
        snapshot,
        options.partitions.as_deref(),
        target.layout.from_partition.as_deref(),
    )?;
    let mut partitions: BTreeMap<&TextMap, Vec<&Add>> = BTreeMap::new();
    for add in snapshot.files().into_iter().filter(|add| filter.accepts(add)) {
        partitions.entry(&add.partition_values).or_default().push(add);
    }
    let mut groups = Vec::new();
    for mut files in partitions.into_values() {
        let is_laid_out =
            |add: &&Add| add.tag(LAYOUT_TAG) == Some(&target.tag) && target.metadata.is_none();
        let is_one_run = files.iter().all(|add| add.tag(RUN_TAG) == files[0].tag(RUN_TAG));
        if is_one_run && files.iter().all(is_laid_out) {
            continue;
        }
        files.retain(|add| !(options.incremental && is_laid_out(add)));
        match target.layout.kind {
            LayoutKind::Compact => groups.extend(bins(files, target)),
            _ => groups.push(files),
        }
    }
    let group = |files: Vec<&Add>| Group { files: files.into_iter().cloned().collect() };
    Ok(groups.into_iter().filter(|files| !files.is_empty()).map(group).collect())
}

/// Packs files smallest first, as Spark does. A file alone in its bin stays as it is.
fn bins<'a>(mut files: Vec<&'a Add>, target: &Target) -> Vec<Vec<&'a Add>> {
    // Merged files come out smaller than their bins, and must not be merged again and again.
    let is_merged = |add: &Add| add.tag(LAYOUT_TAG) == Some(&target.tag);
    files.sort_by_key(|add| add.size);
    let (mut bins, mut room): (Vec<Vec<&Add>>, _) = (Vec::new(), None);
    for add in files {
        room = room.and_then(|room: u64| room.checked_sub(add.size));
        match bins.last_mut().filter(|_| room.is_some()) {
            Some(bin) => bin.push(add),
            None => {
                bins.push(vec![add]);
                room = target.file_bytes.checked_sub(add.size);
            }
        }
    }
    bins.retain(|bin| {
        target.metadata.is_some() || (bin.len() > 1 && !bin.iter().all(|add| is_merged(add)))
    });
    bins
}
