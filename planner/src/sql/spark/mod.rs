//! Lowers a Spark physical plan, as an event log prints it, by following its expression ids.

mod expr;
mod lower;
mod text;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Context, SqlError, Understood};

/// What is kept of a plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SparkPlan {
    /// Inputs first.
    pub nodes: Vec<PlanNode>,
    /// The id that each new id renames, for the aliases that a node's one-line form leaves out.
    pub aliases: BTreeMap<u64, u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PlanNode {
    /// Its one-line form, in which long lists are cut.
    pub text: String,
    /// A scan's filters, location and schema, uncut.
    pub metadata: BTreeMap<String, String>,
    /// How many of the trees just before it are its inputs and subqueries.
    pub children: usize,
}

/// What a node does, as far as it matters here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Scan,
    Filter,
    Project,
    Join,
    Union,
    /// It gives new ids to the rows of another part of the plan.
    Reuse,
    /// It passes no filter down, and its columns' order is not printed.
    Gate,
    /// It hands on its input's rows.
    Passage,
    /// What is under it is not read from storage, or is in the plan elsewhere too.
    Echo,
}

impl Role {
    pub fn of(text: &str) -> Role {
        let name = text.split([' ', '(', '[']).next().unwrap_or_default();
        let name = name.trim_start_matches("Photon").trim_start_matches("Gpu");
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        match name {
            "FileScan" | "BatchScan" | "Scan" => Role::Scan,
            "Filter" => Role::Filter,
            "Project" => Role::Project,
            "Union" => Role::Union,
            "ReusedExchange" => Role::Reuse,
            "InMemoryTableScan"
            | "ReusedSubquery"
            | "SubqueryBroadcast"
            | "SubqueryAdaptiveBroadcast" => Role::Echo,
            _ if has(&["Join", "CartesianProduct"]) => Role::Join,
            _ if has(&[
                "Exchange",
                "Stage",
                "Shuffle",
                "Adapter",
                "Columnar",
                "AdaptiveSparkPlan",
            ]) || name == "Sort" =>
            {
                Role::Passage
            }
            _ => Role::Gate,
        }
    }
}

impl PlanNode {
    /// A scan's entry from its metadata or, where that lacks it, from its one-line form.
    pub fn entry(&self, key: &str) -> Option<&str> {
        self.metadata.get(key).map(String::as_str).or_else(|| text::entry(&self.text, key))
    }

    /// The first path that a scan reads.
    pub fn path(&self) -> Option<&str> {
        let (_, paths) = self.entry("Location")?.split_once('[')?;
        paths.split([']', ',']).next().filter(|path| !path.is_empty())
    }
}

/// `plan` is a [`SparkPlan`] as JSON.
pub fn understand(plan: &str, context: Context) -> Result<Understood, SqlError> {
    let plan = serde_json::from_str(plan).map_err(|error| SqlError::Syntax(error.to_string()))?;
    lower::lower(&plan, context)?.into_query()
}

/// Finds each `a#1 AS b#2` in a plan's long description.
pub fn aliases(description: &str) -> BTreeMap<u64, u64> {
    let pairs = description.match_indices(" AS ").filter_map(|(at, _)| {
        let before = description[..at].trim_end_matches('L');
        let name = before.trim_end_matches(|c: char| c.is_ascii_digit());
        let old = before[name.len()..].parse().ok().filter(|_| name.ends_with('#'))?;
        let after = &description[at..description.floor_char_boundary(at + 256)];
        let new = after.split_once('#')?.1.split(|c: char| !c.is_ascii_digit()).next()?;
        Some((new.parse().ok()?, old))
    });
    pairs.collect()
}
