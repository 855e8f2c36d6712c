//! The plan argument of a command.

use anyhow::{Context, Result};
use lakeplan_planner::Plan;
use lakeplan_planner::link::{self, Opened};

/// Reads a link, a file, or standard input for `-`.
pub fn read_plan(argument: &str) -> Result<Plan> {
    Ok(read_titled_plan(argument)?.plan)
}

pub fn read_titled_plan(argument: &str) -> Result<Opened> {
    let is_address = ["http://", "https://"].iter().any(|scheme| argument.starts_with(scheme));
    let text = match argument {
        "-" => std::io::read_to_string(std::io::stdin()),
        address if is_address || link::is_link(address) => return Ok(link::open(address)?),
        path => std::fs::read_to_string(path),
    };
    let text = text.with_context(|| format!("cannot read the plan {argument}"))?;
    let opened = match link::is_link(&text) {
        true => link::open(&text)?,
        false => Opened {
            title: String::new(),
            plan: Plan::from_json(&text).with_context(|| argument.to_owned())?,
        },
    };
    Ok(opened)
}
