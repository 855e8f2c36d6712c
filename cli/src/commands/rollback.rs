//! `lakeplan rollback`: gives tables back the layout that `apply` replaced.

use anyhow::{Context, Result};

use super::apply::{Step, TargetArgs, carry_out, report};
use crate::inputs::open_lake;
use crate::output::Output;

pub type Args = TargetArgs;

pub fn run(args: Args, output: Output) -> Result<()> {
    let (plan, lake) = (args.read_plan()?, open_lake(&args.lake)?);
    let mut work = Vec::new();
    for table in &plan.tables {
        let rollback = lake.rollback(table, &plan.settings);
        let rollback = rollback.with_context(|| format!("table {}", table.name))?;
        work.push((Step::of(table, &rollback), Some(rollback)));
    }
    report(&carry_out(work, args.consent)?, output)
}
