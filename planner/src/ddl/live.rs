//! The steps for a table whose state has just been read, as when Spark Connect runs them.

use super::statement::Statement;
use super::{Refusal, Step, delta, iceberg, steps, with_settings};
use crate::stats::{Format, Table};
use crate::{Engine, Layout, LayoutKind, Settings};

/// How much of a table to rewrite.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// SQL that chooses partitions. It is run as it is, so it must be the user's own.
    pub condition: Option<String>,
    /// The table has the layout, and only the files that have arrived since are to get it.
    pub is_incremental: bool,
    /// If the table has the layout's keys, this move gave them to it.
    pub has_begun: bool,
}

/// [`steps`] without what lets a script run twice, narrowed to `scope`.
pub fn live_steps(
    table: &Table,
    layout: &Layout,
    settings: &Settings,
    scope: &Scope,
) -> Result<Vec<Step>, Refusal> {
    let has_keys = table.has_feature("clustering")
        && (layout.kind, &layout.columns) == (table.layout.kind, &table.layout.columns);
    let (mut table, mut layout) = (table.clone(), layout.clone());
    if has_keys && scope.has_begun {
        // Its file size and statistics need no pass on other keys.
        (table.layout.file_bytes, layout.statistics_columns) = (layout.file_bytes, None);
    }
    check(&table, &layout, scope)?;
    let narrowed = |step| match step {
        Step::Run(Statement::DeclareEvolved | Statement::FindIfEvolved(_)) => Vec::new(),
        Step::Run(Statement::UnlessEvolved(statement)) => vec![Step::Run(*statement)],
        Step::Run(Statement::ClusterBy(_)) if has_keys && scope.has_begun => Vec::new(),
        Step::Run(statement) => narrow(statement, scope, settings.engine),
        note => vec![note],
    };
    Ok(steps(&table, &layout, settings)?.into_iter().flat_map(narrowed).collect())
}

fn check(table: &Table, layout: &Layout, scope: &Scope) -> Result<(), Refusal> {
    use LayoutKind::*;
    if scope.condition.is_some() && layout.partitions != table.layout.partitions {
        Err(Refusal::WholeTable("this move changes the partitions"))
    } else if scope.condition.is_some() && layout.partitions.is_empty() {
        Err(Refusal::WholeTable("it has no partitions"))
    } else if scope.is_incremental && matches!(layout.kind, Zorder | Hilbert | Fitted) {
        Err(Refusal::NotIncremental(layout.kind, table.format == Format::Delta))
    } else {
        Ok(())
    }
}

fn narrow(mut statement: Statement, scope: &Scope, engine: Engine) -> Vec<Step> {
    if let Statement::Optimize { part, .. } | Statement::RewriteDataFiles { part, .. } =
        &mut statement
    {
        part.condition.clone_from(&scope.condition);
    }
    match &mut statement {
        Statement::RewriteDataFiles { options, .. } if scope.is_incremental => {
            iceberg::take_only_odd_sizes(options)
        }
        Statement::OptimizeFull if scope.is_incremental => {
            let optimize = Statement::Optimize { part: Default::default(), zorder: Vec::new() };
            // Delta rewrites every cube below this size along with the new files.
            let keeps_cubes =
                (format!("spark.databricks.{}.threshold", delta::CUBE_SIZE), "1".into());
            let settings = Some(keeps_cubes).filter(|_| engine != Engine::Databricks);
            return with_settings(settings.into_iter().collect(), vec![Step::Run(optimize)]);
        }
        _ => {}
    }
    vec![Step::Run(statement)]
}
