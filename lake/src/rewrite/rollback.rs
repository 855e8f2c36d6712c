//! Undoes a plan's rewrites by swapping their files back, which keeps every later change.

use std::collections::{BTreeMap, BTreeSet};

use lakeplan_planner::plan::TablePlan;
use lakeplan_planner::{Layout, Name};
use serde_json::json;

use super::transaction::{self, Backoff, Change, Committed};
use super::{Outcome, target};
use crate::delta::actions::{Add, LAYOUT_TAG, Metadata};
use crate::delta::commit::{self, Summary};
use crate::delta::{Snapshot, deletions, now};
use crate::statistics::{STATISTICS_COLUMNS, outline};
use crate::store::{Place, if_found};
use crate::{Error, Folder, Result, workers};

/// A rollback that has passed every check, and has written nothing yet.
pub struct Rollback<'a> {
    plan: &'a TablePlan,
    snapshot: Snapshot,
    change: Change,
}

impl<'a> Rollback<'a> {
    pub fn prepare(folder: &Folder, plan: &'a TablePlan) -> Result<Self> {
        target::check_plan(plan)?;
        Self::read(&folder.find(&plan.name)?.1, plan)
    }

    fn read(table: &Place, plan: &'a TablePlan) -> Result<Self> {
        let snapshot = Snapshot::latest(table)?;
        target::check_id(&plan.table, &outline(&plan.name, &snapshot))?;
        let rewrites = rewrites(&snapshot, plan)?;
        check_reach(&snapshot, plan, &rewrites)?;
        let versions: Vec<_> = rewrites.iter().map(|commit| commit.version).collect();
        let mut undoing = Undoing {
            now: &snapshot,
            removes: BTreeMap::new(),
            adds: BTreeMap::new(),
            metadata: snapshot.metadata.clone(),
        };
        for rewrite in &rewrites {
            undoing.undo(rewrite)?;
        }
        let Undoing { removes, adds, metadata, .. } = undoing;
        workers::map(workers::WAITING, adds.values(), |add| check_stored(table, add))?;
        let change = Change {
            removes: removes.into_values().collect(),
            adds: adds.into_values().collect(),
            metadata: Some(metadata).filter(|metadata| *metadata != snapshot.metadata),
            parameters: json!({"predicate": "[]", "zOrderBy": "[]", "clusterBy": "[]"}),
            record: json!({"undoes": versions}),
        };
        Ok(Rollback { plan, snapshot, change })
    }

    pub fn preview(&self) -> Outcome {
        self.change.outcome(None)
    }

    pub fn is_on_s3(&self) -> bool {
        self.snapshot.place.is_s3()
    }

    pub fn run(self) -> Result<Outcome> {
        let (table, mut backoff) = (&self.snapshot.place, Backoff::default());
        transaction::check_store(table)?;
        loop {
            // A VACUUM may have run while the user was being asked, and need not leave a commit.
            let Rollback { snapshot, change, .. } = Self::read(table, self.plan)?;
            if change.adds.is_empty() && change.removes.is_empty() {
                return Ok(Outcome::default());
            }
            match transaction::commit(&snapshot, &change)? {
                Committed::Yes => return Ok(change.outcome(Some(snapshot.version + 1))),
                Committed::Taken => backoff.wait()?,
                Committed::Failed(error) => return Err(error),
            }
        }
    }
}

fn refused(why: impl std::fmt::Display) -> Error {
    Error::Refused(format!("it cannot be rolled back, because {why}. Nothing was changed"))
}

/// The commits that gave the table the plan's layout and are not undone, newest first.
fn rewrites(snapshot: &Snapshot, plan: &TablePlan) -> Result<Vec<Summary>> {
    let (mut rewrites, mut undone) = (Vec::new(), BTreeSet::new());
    let (mut vacuum_ended, mut is_vacuuming) = (false, false);
    for commit in snapshot.history() {
        let commit = commit?;
        if plan.table.version.is_some_and(|planned| commit.version <= planned) {
            break;
        }
        vacuum_ended |= commit.operation() == "VACUUM END";
        is_vacuuming |= commit.operation() == "VACUUM START" && !vacuum_ended;
        let record = &commit.info["lakeplan"];
        undone.extend(record["undoes"].as_array().into_iter().flatten().filter_map(|v| v.as_u64()));
        let layout =
            record["layout"].as_str().and_then(|tag| serde_json::from_str::<Layout>(tag).ok());
        // The history has the keys' names as they were then, and as the plan has them.
        let keys = ["zOrderBy", "clusterBy"]
            .map(|name| serde_json::from_str::<Vec<Name>>(commit.parameter(name)));
        let is_planned = layout.is_some_and(|layout| layout.kind == plan.layout.kind)
            && keys.iter().flatten().flatten().eq(plan.layout.keys());
        if is_planned && !undone.contains(&commit.version) {
            if is_vacuuming {
                return Err(refused(
                    "a VACUUM has started and not ended, and may delete the earlier files",
                ));
            }
            rewrites.push(commit);
        }
    }
    Ok(rewrites)
}

/// A rewrite that the log has forgotten is not "nothing to undo".
fn check_reach(snapshot: &Snapshot, plan: &TablePlan, rewrites: &[Summary]) -> Result<()> {
    let first = plan.table.version.map_or(0, |planned| planned + 1).min(snapshot.version);
    let is_cut = if_found(commit::place(&snapshot.place, first)?.size())?.is_none();
    let is_rewritten = || snapshot.files().iter().any(|add| add.tag(LAYOUT_TAG).is_some());
    match rewrites.is_empty() && is_cut && is_rewritten() {
        true => Err(refused("the log no longer reaches back to the plan")),
        false => Ok(()),
    }
}

/// The net swap of the rewrites undone so far, by [`Add::key`].
struct Undoing<'a> {
    now: &'a Snapshot,
    removes: BTreeMap<String, Add>,
    adds: BTreeMap<String, Add>,
    metadata: Metadata,
}

impl Undoing<'_> {
    fn undo(&mut self, rewrite: &Summary) -> Result<()> {
        let (table, version) = (&self.now.place, rewrite.version);
        let before = if_found(Snapshot::at(table, Some(version.saturating_sub(1))))?;
        let before = before.ok_or_else(|| {
            refused(format!("the log no longer reaches back before version {version}"))
        })?;
        self.check(&before, rewrite)?;
        for action in commit::read(table, version)?.1 {
            if let Some(key) =
                action.add.map(|add| add.key()).filter(|key| self.adds.remove(key).is_none())
            {
                let live = self.now.file(&key).ok_or_else(|| {
                    refused(format!("an UPDATE, DELETE, MERGE or OPTIMIZE has changed files that version {version} wrote"))
                })?;
                self.removes.insert(key, live.clone());
            }
            if let Some(key) = action.remove.map(|remove| remove.key()) {
                let earlier = before.file(&key).filter(|_| self.now.file(&key).is_none());
                let earlier = earlier.ok_or_else(|| {
                    refused(format!("the files that version {version} replaced were restored"))
                })?;
                self.adds.insert(key, earlier.clone());
            }
            if action.meta_data.is_some_and(|set| {
                set.property(STATISTICS_COLUMNS) == self.metadata.property(STATISTICS_COLUMNS)
            }) {
                let earlier = before.metadata.configuration.get_key_value(STATISTICS_COLUMNS);
                self.metadata.configuration.remove(STATISTICS_COLUMNS);
                self.metadata
                    .configuration
                    .extend(earlier.map(|(key, value)| (key.clone(), value.clone())));
            }
        }
        Ok(())
    }

    fn check(&self, before: &Snapshot, rewrite: &Summary) -> Result<()> {
        target::check_writable(self.now)
            .map_err(|_| refused("it now has a feature that lakeplan cannot write"))?;
        let (then, now_is) = (&before.metadata, &self.now.metadata);
        let lost_feature = before.protocol.features().iter().any(|feature| {
            let reads_old_files =
                ["deletionVectors", "columnMapping", "typeWidening", "typeWidening-preview"];
            reads_old_files.contains(&feature.as_str()) && !self.now.protocol.has(feature)
        });
        if then.id != now_is.id
            || then.partition_columns != now_is.partition_columns
            || lost_feature
        {
            return Err(refused(
                "its partitions or features have changed, and the earlier files may not fit",
            ));
        }
        // A VACUUM that is running now may take any file that is past its retention.
        let retention = now_is.property("delta.deletedFileRetentionDuration").and_then(interval_ms);
        if now() - rewrite.time().unwrap_or(0) >= retention.unwrap_or(WEEK_MS) {
            return Err(refused(
                "the earlier files are past their retention, so a VACUUM may delete them at any moment",
            ));
        }
        Ok(())
    }
}

const WEEK_MS: i64 = 7 * 24 * 3_600_000;

/// Reads `interval 7 days`.
fn interval_ms(text: &str) -> Option<i64> {
    let span: jiff::Span =
        text.to_lowercase().trim().trim_start_matches("interval").trim().parse().ok()?;
    let duration = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(duration.as_millis() as i64)
}

fn check_stored(table: &Place, add: &Add) -> Result<()> {
    let is_whole = if_found(table.resolve(&add.path)?.size())? == Some(add.size);
    match is_whole && if_found(deletions::read(table, add))?.is_some() {
        true => Ok(()),
        false => Err(refused(format!("the earlier file {} is gone, as after a VACUUM", add.path))),
    }
}
