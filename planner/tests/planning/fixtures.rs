use fastrand::Rng;
use lakeplan_planner::log::Log;
use lakeplan_planner::plan::{TablePlan, plan};
use lakeplan_planner::stats::{FileColumn, Files, Table};
use lakeplan_planner::synthetic::{ColumnRecipe, Recipe, Shape};
use lakeplan_planner::units::GB;
use lakeplan_planner::{Plan, Settings, Statistics, Value, Workload, calendar};

pub fn statistics(tables: impl IntoIterator<Item = Table>) -> Statistics {
    Statistics { tables: tables.into_iter().collect(), ..Statistics::default() }
}

pub fn workload(queries: &[String], statistics: &Statistics) -> Workload {
    let mut log = Log::default();
    log.read("log.sql", queries.join(";\n").as_bytes()).unwrap();
    let workload = log.resolve(statistics, &Default::default());
    assert_eq!(workload.coverage.understood, queries.len() as u64, "{:?}", workload.coverage);
    workload
}

pub fn planned(queries: &[String], statistics: &Statistics, settings: &Settings) -> Plan {
    plan(&workload(queries, statistics), statistics, settings, &mut |_, _| {}).unwrap()
}

pub fn advice(queries: &[String], table: Table, settings: &Settings) -> TablePlan {
    planned(queries, &statistics([table]), settings).tables.remove(0)
}

/// `count` queries of one template.
pub fn runs(count: usize, seed: u64, mut query: impl FnMut(&mut Rng) -> String) -> Vec<String> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|_| query(&mut random)).collect()
}

/// The nth day of 2026, as SQL.
pub fn day(n: u64) -> String {
    format!("DATE '{}'", calendar::from_days(20_454 + n as i64))
}

/// A year of events in order of arrival.
pub fn events() -> Recipe {
    Recipe {
        name: "events".into(),
        rows: 400_000_000,
        bytes: 40 * GB,
        files: 320,
        seed: 1,
        format: Default::default(),
        writes: Default::default(),
        columns: vec![
            ColumnRecipe::new("day", "date", Shape::Rising { distinct: 365 })
                .starting_at("2026-01-01"),
            ColumnRecipe::new("account", "bigint", Shape::Uniform { distinct: 1_000_000 }),
            ColumnRecipe::new("product", "bigint", Shape::Uniform { distinct: 50_000 }),
            ColumnRecipe::new("region", "string", Shape::Uniform { distinct: 5 }),
            ColumnRecipe::new("body", "string", Shape::Payload),
        ],
    }
}

pub fn sampled(recipe: &Recipe) -> Table {
    recipe.table_sampling(4096).unwrap()
}

/// Files of one byte a row with the true bounds of these rows, given by file and then by column.
pub fn files_of(table: &Table, files: &[Vec<Vec<Option<Value>>>]) -> Files {
    let rows: Vec<u64> = files.iter().map(|file| file[0].len() as u64).collect();
    let column = |index: usize| FileColumn {
        name: table.columns[index].name.clone(),
        min: files.iter().map(|file| file[index].iter().flatten().min().cloned()).collect(),
        max: files.iter().map(|file| file[index].iter().flatten().max().cloned()).collect(),
        nulls: files
            .iter()
            .map(|file| Some(file[index].iter().filter(|value| value.is_none()).count() as u64))
            .collect(),
        buckets: Vec::new(),
    };
    Files { bytes: rows.clone(), rows, columns: (0..files[0].len()).map(column).collect() }
}
