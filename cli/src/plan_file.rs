//! The plan argument of a command.

use anyhow::{Context, Result};
use lakeplan_planner::Plan;

/// Reads a file, or standard input for `-`.
pub fn read_plan(argument: &str) -> Result<Plan> {
    let text = match argument {
        "-" => std::io::read_to_string(std::io::stdin()),
        path => std::fs::read_to_string(path),
    };
    let text = text.with_context(|| format!("cannot read the plan {argument}"))?;
    Plan::from_json(&text).with_context(|| argument.to_owned())
}
