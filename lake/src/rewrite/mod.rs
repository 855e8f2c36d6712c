//! Carries one table's plan out, in one commit that changes no data.
//!
//! `target` checks the table against the plan, `groups` picks the files, and `survey` reads their
//! footers. Then `order` fits the planner's placement, `shuffle` brings each file's rows together,
//! `output` writes them and reads them back, and `transaction` commits.

mod groups;
mod job;
mod order;
mod output;
mod partitions;
mod rollback;
mod router;
mod shuffle;
mod survey;
mod target;
mod transaction;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use lakeplan_planner::plan::TablePlan;
use lakeplan_planner::units::GB;
use serde::Serialize;
use serde_json::json;

pub use rollback::Rollback;
pub(crate) use target::{check_id, check_schema};

use crate::delta::Snapshot;
use crate::delta::actions::Add;
use crate::{Error, Folder, Result};
use groups::Group;
use job::{Job, Rewritten};
use output::Drafts;
use survey::Input;
use target::Target;
use transaction::{Backoff, Change, Committed};

/// How often files are rewritten again because another writer changed them meanwhile.
const MAX_ROUNDS: usize = 5;

#[derive(Clone, Debug)]
pub struct Options {
    /// Only the files that are not in the layout yet.
    pub incremental: bool,
    /// A condition on partition columns.
    pub partitions: Option<String>,
    /// Bytes. Rows beyond it go to `spill_folder`.
    pub memory: u64,
    pub spill_folder: PathBuf,
    /// Set it to stop, with nothing committed.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        let (spill_folder, interrupt) = (std::env::temp_dir(), Arc::default());
        Options { incremental: false, partitions: None, memory: GB, spill_folder, interrupt }
    }
}

/// Files that a commit takes out of a table, or would.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// The commit that was made.
    pub version: Option<u64>,
    pub files_removed: usize,
    pub bytes_removed: u64,
    pub files_added: usize,
    pub bytes_added: u64,
}

/// A rewrite that has passed every check, and has written nothing yet.
pub struct Rewrite<'a> {
    plan: &'a TablePlan,
    options: &'a Options,
    snapshot: Snapshot,
    target: Target,
    work: Vec<(Group, Vec<Input>)>,
}

impl<'a> Rewrite<'a> {
    pub fn prepare(folder: &Folder, plan: &'a TablePlan, options: &'a Options) -> Result<Self> {
        target::check_plan(plan)?;
        let snapshot = Snapshot::latest(&folder.find(&plan.name)?.1)?;
        let target = Target::new(plan, &snapshot)?;
        let groups = groups::select(&snapshot, &target, options)?;
        let work = survey::survey(&snapshot, groups)?;
        Ok(Rewrite { plan, options, snapshot, target, work })
    }

    /// What it would remove.
    pub fn preview(&self) -> Outcome {
        let files = self.work.iter().flat_map(|(group, _)| group.files.clone());
        Change { removes: files.collect(), ..Change::default() }.outcome(None)
    }

    /// The table's present version and size.
    pub fn table_now(&self) -> (u64, u64) {
        (self.snapshot.version, self.snapshot.bytes())
    }

    pub fn is_on_s3(&self) -> bool {
        self.snapshot.place.is_s3()
    }

    /// `progress` is told of stored bytes done: each counts once as read and once as written.
    pub fn run(mut self, progress: &(dyn Fn(u64) + Sync)) -> Result<Outcome> {
        if self.work.is_empty() {
            return Ok(Outcome::default());
        }
        transaction::check_store(&self.snapshot.place)?;
        let drafts = Drafts::default();
        let (mut done, mut backoff) = (Vec::new(), Backoff::default());
        for _ in 0..MAX_ROUNDS {
            let work = std::mem::take(&mut self.work);
            done.extend(output::syncing(|finished| {
                let (snapshot, target, options) = (&self.snapshot, &self.target, self.options);
                let run_id = uuid::Uuid::new_v4().to_string();
                Job { snapshot, target, drafts: &drafts, finished, run_id, options, progress }
                    .run(&work)
            })?);
            if done.is_empty() {
                return Ok(Outcome::default());
            }
            if let Some(outcome) = self.commit(&done, &drafts, &mut backoff)? {
                return Ok(outcome);
            }
            backoff.wait()?;
            self.start_again(&mut done)?;
        }
        Err(Error::Refused(format!(
            "other writers changed its files during each of {MAX_ROUNDS} rewrites, so nothing was \
             committed; pause them, or choose quiet partitions with --where"
        )))
    }

    /// `None` if another writer has changed what was read.
    fn commit(
        &self,
        done: &[Rewritten],
        drafts: &Drafts,
        backoff: &mut Backoff,
    ) -> Result<Option<Outcome>> {
        let change = Change {
            removes: done.iter().flat_map(|part| part.group.files.clone()).collect(),
            adds: done.iter().flat_map(|part| part.adds.clone()).collect(),
            metadata: self.target.metadata.clone(),
            parameters: self.target.parameters(),
            record: json!({"layout": self.target.tag}),
        };
        // The table may have been deleted and made again, which only a fresh read shows.
        let mut latest = Snapshot::latest(&self.snapshot.place)?;
        loop {
            latest.catch_up()?;
            if !self.is_same_table(&latest) || !are_live(&change.removes, &latest) {
                return Ok(None);
            }
            job::check_interrupt(self.options)?;
            // From here the commit may exist, until the log proves that it does not.
            drafts.keep(&change.adds);
            match transaction::commit(&latest, &change)? {
                Committed::Yes => return Ok(Some(change.outcome(Some(latest.version + 1)))),
                Committed::Taken => drafts.keep(&[]),
                Committed::Failed(error) => {
                    drafts.keep(&[]);
                    return Err(error);
                }
            }
            backoff.wait()?;
        }
    }

    fn is_same_table(&self, latest: &Snapshot) -> bool {
        latest.metadata == self.snapshot.metadata
            && latest.protocol == self.snapshot.protocol
            && latest.clustering_keys() == self.snapshot.clustering_keys()
    }

    /// Checks the plan against the table as it is now, and keeps the work that still holds.
    fn start_again(&mut self, done: &mut Vec<Rewritten>) -> Result<()> {
        let latest = Snapshot::latest(&self.snapshot.place)?;
        self.target = Target::new(self.plan, &latest)?;
        done.retain(|part| self.is_same_table(&latest) && are_live(&part.group.files, &latest));
        let kept: BTreeSet<_> =
            done.iter().flat_map(|part| &part.group.files).map(Add::key).collect();
        let mut groups = groups::select(&latest, &self.target, self.options)?;
        groups.retain(|group| !group.files.iter().any(|add| kept.contains(&add.key())));
        self.work = survey::survey(&latest, groups)?;
        self.snapshot = latest;
        Ok(())
    }
}

fn are_live(files: &[Add], snapshot: &Snapshot) -> bool {
    files.iter().all(|add| snapshot.file(&add.key()).is_some())
}
