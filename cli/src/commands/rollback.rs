//! `lakeplan rollback`: brings back the files that `apply` replaced.

use anyhow::{Context, Result};
use lakeplan_lake::{Lake, Rollback};

use super::apply::{Step, TargetArgs, failed_at, report};
use crate::output::Output;

pub type Args = TargetArgs;

pub fn run(args: Args, output: Output) -> Result<()> {
    let (plan, lake) = (args.read_plan()?, Lake::open(&args.lake)?);
    let (mut steps, mut rollbacks) = (Vec::new(), Vec::new());
    for table in &plan.tables {
        let rollback = lake.rollback(table).with_context(|| format!("table {}", table.name))?;
        steps.push(Step::new(table, rollback.preview()));
        rollbacks.push(rollback);
    }
    if args.consent.is_given(&steps, rollbacks.iter().any(Rollback::is_on_s3))? {
        for (at, rollback) in rollbacks.into_iter().enumerate() {
            steps[at].outcome = rollback.run().with_context(|| failed_at(&steps, at))?;
        }
    }
    report(&steps, output)
}
