//! Real tables: their statistics, and rewriting them.
//!
//! A [`Lake`] is a set of tables. `delta` reads and extends a table's log, `data` reads and
//! writes its Parquet files, and `store` hides where both lie. `connect` asks Spark instead.

mod connect;
mod data;
mod delta;
pub mod demo;
mod error;
mod folder;
mod rewrite;
mod statistics;
mod store;
mod workers;

use lakeplan_planner::log::{Defaults, Log};
use lakeplan_planner::plan::TablePlan;
use lakeplan_planner::{Settings, Statistics};

pub use connect::{Interrupt, Server, hide_tokens, is_address};
use connect::{Job, Purpose};
pub use error::{Error, Result};
pub use folder::Folder;
pub use rewrite::{Options, Outcome, Rewrite, Rollback};
pub use statistics::{Gathered, Wanted};

pub enum Lake {
    /// Delta tables on a disk or in an object store.
    Folder(Folder),
    /// The Delta and Iceberg tables of a Spark Connect server.
    Spark(Box<Server>),
}

/// A change to one table that has passed every check, and has written nothing yet.
pub enum Pending<'a> {
    Rewrite(Box<Rewrite<'a>>),
    Rollback(Box<Rollback<'a>>),
    OnSpark(Box<Job<'a>>),
}

impl Lake {
    /// Opens a table, a folder of tables, the storage URL of either, or an `sc://` address.
    pub fn open(text: &str) -> Result<Self> {
        Self::open_with(text, &Interrupt::default())
    }

    /// `interrupt` cancels what a server is doing for this lake.
    pub fn open_with(text: &str, interrupt: &Interrupt) -> Result<Self> {
        match is_address(text) {
            true => Ok(Lake::Spark(Server::open(text, interrupt)?.into())),
            false => Folder::open(text).map(Lake::Folder),
        }
    }

    /// Checks a table's plan. `settings` are those that it was made with.
    pub fn rewrite<'a>(
        &'a self,
        plan: &'a TablePlan,
        settings: &Settings,
        options: &'a Options,
    ) -> Result<Pending<'a>> {
        Ok(match self {
            Lake::Folder(folder) => {
                Pending::Rewrite(Rewrite::prepare(folder, plan, options)?.into())
            }
            Lake::Spark(server) => Pending::OnSpark(
                Job::prepare(server, plan, settings, Purpose::Apply(options))?.into(),
            ),
        })
    }

    /// Checks that a table's plan can be undone.
    pub fn rollback<'a>(&'a self, plan: &'a TablePlan, settings: &Settings) -> Result<Pending<'a>> {
        Ok(match self {
            Lake::Folder(folder) => Pending::Rollback(Rollback::prepare(folder, plan)?.into()),
            Lake::Spark(server) => {
                Pending::OnSpark(Job::prepare(server, plan, settings, Purpose::Undo)?.into())
            }
        })
    }

    pub fn statistics(&self, wanted: &Wanted) -> Result<Gathered> {
        match self {
            Lake::Folder(folder) => statistics::gather(folder, wanted),
            Lake::Spark(server) => connect::gather(server, wanted),
        }
    }

    /// Enough to resolve this log. A server, which may have thousands of tables, describes only
    /// those that the log names.
    pub fn outlines(&self, log: &Log, defaults: &Defaults) -> Result<Statistics> {
        let named = || statistics::tables_read(&log.resolve(&Statistics::default(), defaults));
        let tables = matches!(self, Lake::Spark(_)).then(named);
        Ok(self.statistics(&Wanted { tables, ..Wanted::outlines() })?.statistics)
    }
}

impl Pending<'_> {
    /// What it would remove and add.
    pub fn preview(&self) -> Outcome {
        match self {
            Pending::Rewrite(rewrite) => rewrite.preview(),
            Pending::Rollback(rollback) => rollback.preview(),
            Pending::OnSpark(job) => job.preview(),
        }
    }

    /// What to know before agreeing to it, and the statements that Spark would run.
    pub fn details(&self) -> (Vec<String>, Vec<String>) {
        match self {
            Pending::OnSpark(job) => (job.notes(), job.sql()),
            _ => Default::default(),
        }
    }

    /// The present version and size of a table that is to be rewritten.
    pub fn table_now(&self) -> Option<(u64, u64)> {
        match self {
            Pending::Rewrite(rewrite) => Some(rewrite.table_now()),
            Pending::Rollback(_) => None,
            Pending::OnSpark(job) => job.table_now(),
        }
    }

    /// Whether Spark has done this before, and would do it again because the table was written.
    pub fn is_repeat(&self) -> bool {
        matches!(self, Pending::OnSpark(job) if job.is_repeat())
    }

    /// Whether lakeplan itself would commit to S3.
    pub fn is_on_s3(&self) -> bool {
        match self {
            Pending::Rewrite(rewrite) => rewrite.is_on_s3(),
            Pending::Rollback(rollback) => rollback.is_on_s3(),
            Pending::OnSpark(_) => false,
        }
    }

    /// `progress` is told of stored bytes done: each counts once as read and once as written.
    pub fn run(self, progress: &(dyn Fn(u64) + Sync)) -> Result<Outcome> {
        let bytes = 2 * self.preview().bytes_removed;
        match self {
            Pending::Rewrite(rewrite) => rewrite.run(progress),
            Pending::Rollback(rollback) => rollback.run().inspect(|_| progress(bytes)),
            Pending::OnSpark(job) => job.run().inspect(|_| progress(bytes)),
        }
    }
}
