//! A module for each command, with its `Args` and its `run`.

mod analyze;
mod apply;
mod ddl;
mod demo;
mod drift;
mod link;
mod plan;
mod rollback;
mod stats;
mod verify;

mod watch;

use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write TPC-H tables and a query log to try lakeplan on
    Demo(demo::Args),
    /// Gather the statistics of real tables
    Stats(stats::Args),
    /// Choose a layout for each table
    Plan(plan::Args),
    /// Show what was understood of a log: scans, joins, filters and findings
    Analyze(analyze::Args),
    /// Print the statements that carry a plan out
    Ddl(ddl::Args),
    /// Print a link that shows a plan in the page
    Link(link::Args),
    /// Show how the joins and filters change from one window of days to the next
    Drift(drift::Args),
    /// Read logs as they arrive, plan again when they drift, and rewrite if told to
    Watch(watch::Args),
    /// Carry a plan out
    Apply(apply::Args),
    /// Replay a log against the real files
    Verify(verify::Args),
    /// Bring back the files that `apply` replaced
    Rollback(rollback::Args),
}

impl Command {
    pub fn run(self, output: Output) -> anyhow::Result<()> {
        match self {
            Command::Demo(args) => demo::run(args, output),
            Command::Stats(args) => stats::run(args, output),
            Command::Plan(args) => plan::run(args, output),
            Command::Analyze(args) => analyze::run(args, output),
            Command::Apply(args) => apply::run(args, output),
            Command::Verify(args) => verify::run(args, output),
            Command::Rollback(args) => rollback::run(args, output),
            Command::Ddl(args) => ddl::run(args, output),
            Command::Watch(args) => watch::run(args, output),
            Command::Drift(args) => drift::run(args, output),
            Command::Link(args) => link::run(args, output),
        }
    }
}
