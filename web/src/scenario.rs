//! Made-up tables and queries, which run through the same planner as real ones.

use lakeplan_planner::calendar;
use lakeplan_planner::synthetic::{ColumnRecipe, Recipe, Shape};
use serde::{Deserialize, Serialize};

/// Monday 2 November 2026, in days since 1970.
const FIRST_DAY: i64 = 20_759;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub tables: Vec<Recipe>,
    pub runs: Vec<Run>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub sql: String,
    pub count: u32,
    /// Counted from the log's first. A log without days is taken as one week.
    pub day: Option<u32>,
    pub duration_ms: Option<u32>,
}

impl Run {
    pub fn new(sql: impl Into<String>, count: u32) -> Self {
        Run { sql: sql.into(), count, day: None, duration_ms: None }
    }

    pub fn on(self, day: u32) -> Self {
        Run { day: Some(day), ..self }
    }
}

impl Scenario {
    /// In lakeplan's own log format.
    pub fn log(&self) -> String {
        let line = |run: &Run| {
            let date = run.day.map(|day| calendar::from_days(FIRST_DAY + i64::from(day)));
            let time = date.map(|date| format!("{date}T09:00:00Z"));
            let Run { sql, count, duration_ms, .. } = run;
            let entry = serde_json::json!({
                "sql": sql, "count": count, "time": time, "duration_ms": duration_ms
            });
            format!("{entry}\n")
        };
        self.runs.iter().filter(|run| run.count > 0).map(line).collect()
    }
}

/// A table that also has an `other` column, for all that no query filters.
pub fn table(
    name: &str,
    rows: u64,
    bytes: u64,
    files: u64,
    mut columns: Vec<ColumnRecipe>,
) -> Recipe {
    columns.push(ColumnRecipe::new("other", "string", Shape::Payload));
    let seed = name.bytes().map(u64::from).sum();
    let (format, writes) = Default::default();
    Recipe { name: name.into(), rows, bytes, files, seed, format, writes, columns }
}

/// Whole numbers in no order.
pub fn scattered(name: &str, distinct: u64) -> ColumnRecipe {
    ColumnRecipe::new(name, "long", Shape::Uniform { distinct })
}

/// Whole numbers that rise as the rows were loaded.
pub fn rising(name: &str, distinct: u64) -> ColumnRecipe {
    ColumnRecipe::new(name, "long", Shape::Rising { distinct })
}

pub fn labelled(name: &str, labels: &[&str]) -> ColumnRecipe {
    let column =
        ColumnRecipe::new(name, "string", Shape::Uniform { distinct: labels.len() as u64 });
    ColumnRecipe { labels: labels.iter().map(|label| (*label).into()).collect(), ..column }
}
