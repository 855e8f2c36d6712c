//! The statements that carry a plan out.
//!
//! [`steps`] decides, as data, how one table gets from its current state to a layout. [`script`]
//! prints those steps as SQL and [`dbt`] as model config. A plan holds no SQL, and every name and
//! value in it is quoted here. A move that could destroy something is a [`Refusal`], whatever the
//! plan says.

mod change;
mod cuts;
mod dbt;
mod delta;
mod iceberg;
mod live;
mod overwrites;
pub mod quote;
mod rearrange;
mod replace;
mod script;
mod statement;
#[cfg(test)]
mod tests;
mod trino;
mod undo;

pub use dbt::dbt;
pub use live::{Scope, live_steps};
pub use rearrange::COMMIT_NOTE;
pub use script::{Section, script, script_for, sections};
pub use statement::{Addressing, Statement, Target};
pub use undo::{Earlier, undo_steps};

use crate::plan::{PricedLayout, TablePlan};
use crate::stats::{Format, Table};
use crate::{Engine, Layout, LayoutKind, Name, Plan, Settings};
use change::Change;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// What to know before running the statements that follow.
    Note(String),
    Run(Statement),
}

/// Why a move has no statements.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the engine cannot write this layout: {0}")]
    EngineCannotWrite(&'static str),
    #[error("the engine has no statement for this. Run lakeplan apply with this plan")]
    NeedsApply,
    #[error("this move replaces the table. To allow that, plan again with --allow-replace")]
    ReplaceNotAllowed,
    #[error(
        "this move needs the table's comments, properties or partition values, which a link \
         leaves out. Ask for plan.json"
    )]
    NeedsPlanFile,
    #[error("its partitions or keys decide what an overwrite replaces, so they must stay")]
    DynamicOverwrite,

    #[error("this move needs a new table under the old name, and a path cannot be renamed")]
    PathCannotBeRenamed,
    #[error("the copy needs a location beside the table, and the statistics give none")]
    LocationUnknown,
    #[error("the table has no column {0}. Plan again from fresh statistics")]
    UnknownColumn(Name),
    #[error("{0} is not a value of the first partition column. Plan again")]
    BadPartitionValue(String),
    #[error("its cut values are missing, as they are from any link. Use the plan file")]
    CutsLeftOut,
    #[error("only Spark 4 writes a fitted layout by SQL. Run lakeplan apply with this plan")]
    CutsNeedApply,
    #[error("--where cannot choose partitions, because {0}")]
    WholeTable(&'static str),
    #[error(
        "Spark cannot give a {0} layout to new files alone. Leave out --incremental{other}",
        other = if *.1 { ", or give the table's folder as the lake" } else { "" }
    )]
    NotIncremental(LayoutKind, bool),
}

/// The steps from `table` as it is to `layout`, in order.
pub fn steps(table: &Table, layout: &Layout, settings: &Settings) -> Result<Vec<Step>, Refusal> {
    let change = Change { table, layout, settings };
    change.check()?;
    if table.abridged.is_some() && (change.replaces_table() || layout.from_partition.is_some()) {
        return Err(Refusal::NeedsPlanFile);
    }
    let steps = match (settings.engine, table.format) {
        (Engine::Spark, _) if layout.kind == LayoutKind::Fitted => cuts::steps(&change),
        _ if layout.kind == LayoutKind::Fitted => Err(Refusal::CutsNeedApply),
        (Engine::Duckdb, _) => Err(Refusal::NeedsApply),
        (Engine::Trino | Engine::Athena, _) => trino::steps(&change),
        (_, Format::Delta) => delta::steps(&change),
        (_, Format::Iceberg) => iceberg::steps(&change),
    };
    Ok([overwrites::guard(&change), steps?].concat())
}

/// The tables to rewrite, most valuable first, so that a run that stops early has done the best
/// part. Those that are replaced come last, since their checks may stop a script.
pub fn rewrites(plan: &Plan) -> Vec<(&TablePlan, &PricedLayout)> {
    let chosen = plan.tables.iter().filter_map(|table| Some((table, table.choice()?)));
    let mut rewrites: Vec<_> = chosen.collect();
    rewrites
        .sort_by_key(|(_, option)| (option.replaces_table, std::cmp::Reverse(option.npv_bytes)));
    rewrites
}

fn note(text: impl Into<String>) -> Step {
    Step::Note(text.into())
}

/// `steps` with session settings in force, which are put back so that no later table gets them.
fn with_settings(settings: Vec<(String, String)>, steps: Vec<Step>) -> Vec<Step> {
    let resets: Vec<_> = settings.iter().map(|(key, _)| Statement::Reset(key.clone())).collect();
    let sets = settings.into_iter().map(|(key, value)| Step::Run(Statement::Set { key, value }));
    sets.chain(steps).chain(resets.into_iter().map(Step::Run)).collect()
}
