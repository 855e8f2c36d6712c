//! Statistics without the CLI: a read-only script for each platform, and the reader of its result.
//!
//! A script only fetches. Its result is a table whose rows are the parts of each table's
//! statistics. Every row also holds the number of rows, so a download that was cut short shows.

mod history;
mod result;
mod sql;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

pub use history::as_commit;
pub(crate) use result::{is_result, read};
use serde::{Deserialize, Serialize};

use crate::predicate::Wrapper;
use crate::sql::lexer::Lexer;
use crate::stats::history::MAX_COMMITS;
use crate::stats::{Table, sample_rows_among};
use crate::units::format_bytes;
use crate::workload::Template;
use crate::{ColumnType, Name, Predicate, Statistics, Workload};

/// One statement over more tables would pass Trino's limit on stages.
const MAX_TABLES: usize = 12;
const MAX_COLUMNS: usize = 32;
/// Past this many files, a fair sample of them is listed.
const LISTED_FILES: usize = 5_000;
/// About how many values a row of the result holds. Spreadsheets cut a cell at 32,767 characters.
const VALUES_PER_ROW: usize = 400;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Platform {
    /// A PySpark notebook: Spark, Fabric or Databricks.
    #[default]
    Spark,
    Databricks,
    TrinoDelta,
    TrinoIceberg,
    /// Athena has no table of a Delta table's commits.
    AthenaDelta,
}

impl Platform {
    pub const ALL: &[Platform] = &[
        Platform::Spark,
        Platform::Databricks,
        Platform::TrinoDelta,
        Platform::TrinoIceberg,
        Platform::AthenaDelta,
    ];
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Platform::Spark => "Spark or Fabric notebook",
            Platform::Databricks => "Databricks SQL",
            Platform::TrinoDelta => "Trino, Delta tables",
            Platform::AthenaDelta => "Athena, Delta tables",
            Platform::TrinoIceberg => "Trino or Athena, Iceberg tables",
        })
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(text.into())
            .map_err(|_| "choose spark, databricks, trino-delta, trino-iceberg or athena-delta")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub platform: Platform,
    pub file_name: String,
    /// Empty where no table needs statistics.
    pub text: String,
    /// How to run it, and what to bring back.
    pub instructions: String,
    /// What it will scan.
    pub scans: String,
    pub tables: Vec<Wanted>,
}

/// What to fetch of one table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wanted {
    pub name: Name,
    /// Those that the log filters or joins on, the most used first.
    pub columns: Vec<Name>,
    /// Names in its queries that may be its columns too. Only a notebook can try them.
    pub candidates: Vec<String>,
    pub sample_rows: usize,
}

#[derive(Default)]
struct Demand<'a> {
    cost: f64,
    columns: BTreeMap<&'a Name, f64>,
    templates: Vec<&'a Template>,
}

/// A script for the costliest tables of which `statistics` has no sample yet.
pub fn script(workload: &Workload, statistics: &Statistics, platform: Platform) -> Script {
    let mut tables = wanted(workload, statistics);
    tables.retain(|table| {
        matches!(platform, Platform::Spark | Platform::Databricks) || path_of(&table.name).is_none()
    });
    let (file_name, instructions) = match platform {
        Platform::Spark => (
            "lakeplan-statistics.py",
            "Run it in a notebook cell, or with spark-submit, in the schema that the queries use. It saves \
             lakeplan-statistics.csv and prints where.",
        ),
        Platform::Databricks => (
            "lakeplan-statistics.sql",
            "Run it in the schema that the queries use, with the editor's row limit off, and download the whole \
             result as CSV. Add each table's DESCRIBE DETAIL output, which has its clustering keys and properties.",
        ),
        Platform::TrinoDelta | Platform::TrinoIceberg | Platform::AthenaDelta => (
            "lakeplan-statistics.sql",
            "Run it in the schema that the queries use, and download the whole result as CSV with its header. Add \
             each table's SHOW CREATE TABLE output, which has its partitions and properties.",
        ),
    };
    let text = match platform {
        _ if tables.is_empty() => String::new(),
        Platform::Spark => notebook(&tables),
        _ => sql::statement(&tables, platform),
    };
    let again = match platform != Platform::Spark
        && tables.iter().any(|table| !table.candidates.is_empty())
    {
        true => {
            " Some columns cannot be placed until the schemas are known, so a second script may follow."
        }
        false => "",
    };
    let instructions = format!("{instructions}{again} The result holds values from your tables.");
    Script {
        platform,
        file_name: file_name.into(),
        text,
        instructions,
        scans: scans(&tables, statistics),
        tables,
    }
}

/// The path of a table that has no name.
fn path_of(name: &Name) -> Option<&str> {
    Some(name.last()).filter(|last| last.contains('/'))
}

fn demands(workload: &Workload) -> BTreeMap<&Name, Demand<'_>> {
    let has_bytes = workload.coverage.understood_bytes > 0;
    let mut demands = BTreeMap::<_, Demand>::new();
    for template in &workload.templates {
        let duration = template.days.iter().find_map(|day| day.duration_ms);
        let run_cost = if has_bytes { template.logged().bytes() } else { duration }.unwrap_or(1.0);
        for query in template.queries() {
            for (index, scan) in query.scans.iter().enumerate() {
                let demand = demands.entry(&scan.table).or_default();
                demand.cost += run_cost * query.weight;
                if demand.templates.last().is_none_or(|last| last.id != template.id) {
                    demand.templates.push(template);
                }
                let ends = query.joins.iter().flat_map(|join| [&join.left, &join.right]);
                let mut columns: Vec<_> =
                    ends.filter(|end| end.scan == index).map(|end| &end.column).collect();
                // A null test or a function may be on a map or an array, which has no minimum.
                scan.predicate.for_each_leaf(&mut |leaf| {
                    let term =
                        leaf.term().filter(|term| !matches!(term.wrapper, Some(Wrapper::Other(_))));
                    columns.extend(
                        term.filter(|_| !matches!(leaf, Predicate::IsNull(_)))
                            .map(|term| &term.column),
                    );
                });
                columns
                    .into_iter()
                    .for_each(|column| *demand.columns.entry(column).or_default() += query.weight);
            }
        }
    }
    demands
}

fn wanted(workload: &Workload, statistics: &Statistics) -> Vec<Wanted> {
    let mut demands: Vec<_> = demands(workload).into_iter().collect();
    demands.sort_by(|a, b| b.1.cost.total_cmp(&a.1.cost));
    let count = demands.len().min(MAX_TABLES);
    let wanted = demands.into_iter().filter_map(|(name, demand)| {
        let known = statistics.table(name).filter(|table| !table.columns.is_empty());
        let is_ordered = |name: &Name| {
            known.is_none_or(|table| {
                table.column(name).is_some_and(|c| !matches!(c.column_type, ColumnType::Other(_)))
            })
        };
        let mut columns: Vec<_> =
            demand.columns.into_iter().filter(|(column, _)| is_ordered(column)).collect();
        columns.sort_by(|a, b| b.1.total_cmp(&a.1));
        let columns: Vec<_> =
            columns.into_iter().take(MAX_COLUMNS).map(|(column, _)| column.clone()).collect();
        let is_sampled = |table: &Table| {
            table.files.is_some()
                && columns
                    .iter()
                    .all(|column| table.sample.as_ref().is_some_and(|s| s.column(column).is_some()))
        };
        if known.is_some_and(is_sampled)
            || name.parts().iter().any(|part| part.contains(['{', '$']))
        {
            return None;
        }
        let may_lack = known.is_none() && !workload.coverage.partial.is_empty();
        let candidates = if may_lack { names_in_conditions(&demand.templates) } else { Vec::new() };
        let files = statistics.table(name).and_then(|table| table.file_count).unwrap_or(0);
        Some(Wanted {
            name: name.clone(),
            columns,
            candidates,
            sample_rows: sample_rows_among(count, files),
        })
    });
    wanted.take(MAX_TABLES).collect()
}

/// The names that stand next to a comparison.
fn names_in_conditions(templates: &[&Template]) -> Vec<String> {
    const MAX_NAMES: usize = 1_000;
    let mut names = BTreeSet::new();
    for template in templates {
        let tokens: Vec<_> = Lexer::new(&template.sql).collect();
        let compares = ["=", "<", ">", "<=", ">=", "<=>", "in", "between", "like"];
        for pair in
            tokens.windows(2).filter(|pair| pair.iter().any(|token| token.is_any(&compares)))
        {
            let room = MAX_NAMES.saturating_sub(names.len());
            let beside = pair.iter().filter(|token| token.is_name() && !token.is_any(&compares));
            names.extend(beside.take(room).map(|token| token.value().to_lowercase()));
        }
    }
    names.into_iter().collect()
}

fn scans(tables: &[Wanted], statistics: &Statistics) -> String {
    let describe = |table: &Wanted| {
        let size = statistics.table(&table.name).filter(|known| known.bytes > 0);
        let size = size
            .map(|known| format!(" ({} in all)", format_bytes(known.bytes)))
            .unwrap_or_default();
        let more = if table.candidates.is_empty() {
            ""
        } else {
            ", and in a notebook any other that the log compares"
        };
        match table.columns.as_slice() {
            [] => format!("{}{size}: row counts{more}", table.name),
            columns => format!("{}{size}: {}{more}", table.name, crate::name::joined(columns)),
        }
    };
    match tables {
        [] => "Every table in the log has its statistics.".into(),
        _ => format!(
            "It changes no table. It reads the latest commits, and these columns twice, once for each file's bounds and once for a random sample. {}.",
            tables.iter().map(describe).collect::<Vec<_>>().join("; ")
        ),
    }
}

fn notebook(tables: &[Wanted]) -> String {
    let tables = tables.iter().map(|table| {
        let candidates = table.candidates.iter().map(std::slice::from_ref);
        let columns: Vec<_> = table.columns.iter().map(Name::parts).chain(candidates).collect();
        serde_json::json!({"name": table.name, "parts": table.name.parts(), "columns": columns, "sample_rows": table.sample_rows})
    });
    // JSON without booleans and nulls is Python too.
    let lines: String = tables.map(|table| format!("    {table},\n")).collect();
    let limits = format!(
        "LISTED_FILES, MAX_COLUMNS, MAX_COMMITS, VALUES_PER_ROW = {LISTED_FILES}, {MAX_COLUMNS}, {MAX_COMMITS}, {VALUES_PER_ROW}"
    );
    let script = include_str!("notebook.py").replacen(
        "LISTED_FILES, MAX_COLUMNS, MAX_COMMITS, VALUES_PER_ROW = 1, 1, 1, 1",
        &limits,
        1,
    );
    script.replacen("] = []  # Filled in by lakeplan.", &format!("] = [\n{lines}]"), 1)
}
