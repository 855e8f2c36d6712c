//! Replay on a sample against the same layout built on every row.

use lakeplan_planner::replay::{explain, measure};
use lakeplan_planner::settings::Metric;
use lakeplan_planner::stats::{Column, SampleBuilder, Table};
use lakeplan_planner::synthetic::{ColumnRecipe, Recipe, Shape, WholeColumn, zipf};
use lakeplan_planner::{Layout, LayoutKind, Settings, Value};

use crate::fixtures::{day, runs, statistics, workload};

const ROWS: u64 = 1_000_000;

fn sales() -> Recipe {
    let columns = vec![
        ColumnRecipe::new("id", "bigint", Shape::Rising { distinct: ROWS }),
        ColumnRecipe::new("sold", "date", Shape::Uniform { distinct: 1500 })
            .starting_at("2026-01-01"),
        ColumnRecipe::new("paid", "date", Shape::Follows { column: 1, distinct: 1500, lag: 40 })
            .starting_at("2026-01-01"),
        ColumnRecipe::new("customer", "bigint", Shape::Zipf { distinct: 100_000, exponent: 1.0 }),
        ColumnRecipe::new("shop", "string", Shape::Uniform { distinct: 8 }),
    ];
    Recipe {
        name: "sales".into(),
        rows: ROWS,
        bytes: 10_000 * ROWS,
        files: 100,
        columns,
        ..crate::fixtures::events()
    }
}

fn queries() -> Vec<String> {
    let between = |column: &str, first: u64, days: u64| {
        format!("{column} BETWEEN {} AND {}", day(first), day(first + days))
    };
    let filters = [
        runs(100, 1, |random| between("sold", random.u64(..1470), 30)),
        runs(100, 2, |random| {
            format!(
                "shop = 'shop{}' AND {}",
                random.u8(..8),
                between("paid", random.u64(..1530), 6)
            )
        }),
        runs(100, 3, |random| format!("customer = {}", zipf(random.f64(), 100_000, 1.0))),
        runs(100, 4, |random| format!("id = {}", random.u64(..ROWS))),
    ];
    filters.concat().iter().map(|filter| format!("SELECT * FROM sales WHERE {filter}")).collect()
}

#[test]
fn predictions_hold_at_100_files_and_at_5000() {
    let recipe = sales();
    let whole = |(index, column): (usize, &ColumnRecipe)| {
        let ordinals = (0..ROWS).map(|row| recipe.ordinal(index, row));
        WholeColumn::new(column.name.clone(), ordinals.map(column.values()).collect())
    };
    let columns: Vec<_> = recipe.columns.iter().enumerate().map(whole).collect();
    let columns: Vec<_> = columns.iter().collect();
    // The least sample that a table of 100 files gets, and the usual one.
    for (files, sample_rows) in [(100, 8192), (100, 65_536), (5000, 65_536)] {
        let table = recipe.table_sampling(sample_rows).unwrap();
        let before = statistics([table.clone()]);
        let workload = workload(&queries(), &before);
        let settings = Settings {
            metric: Metric::Files,
            file_bytes: Some(table.bytes / files),
            ..Settings::default()
        };
        for keys in [&[1][..], &[0, 1], &[3, 0, 2], &[1, 2, 3], &[0, 1, 3, 4]] {
            let layout =
                Layout::new(LayoutKind::Liquid, keys.iter().map(|key| columns[*key].name.clone()));
            let predicted = explain(&workload, &before, &settings, &table.name, &layout).unwrap();
            let after = Table {
                files: Some(WholeColumn::clustered(&columns, keys, files)),
                ..table.clone()
            };
            let measured = measure(&workload, &statistics([after]), &settings)[0].scan_bytes;
            let ratio = predicted.scan_bytes_after as f64 / measured as f64;
            assert!((0.95..=1.05).contains(&ratio), "{layout} in {files} files: {ratio}");
        }
    }
}

#[test]
fn rows_that_a_small_files_sample_misses_are_allowed_for() {
    const FILES: u64 = 2000;
    let mut random = fastrand::Rng::with_seed(1);
    let row = |id: u64| {
        let late = if random.u32(..100) == 0 { random.u64(..60) } else { 0 };
        // Only the middle of the table has the greatest status.
        let status = if id / 20_000 == 25 { 2 } else { id * 2 / ROWS };
        [id, random.u64(..20_000), 60 + id / 2000 - late, status]
    };
    let rows: Vec<_> = (0..ROWS).map(row).collect();
    let names = ["id", "device", "day", "status"];
    let values = |column: usize, step| {
        rows.iter().step_by(step).map(move |row| Value::Integer(row[column].into()))
    };
    let whole = [0, 1, 2, 3].map(|at| WholeColumn::new(names[at].into(), values(at, 1).collect()));
    let mut sample = SampleBuilder::new(values(0, 31).count());
    (0..4).for_each(|at| sample.add(names[at].into(), values(at, 31).map(Some).collect()));
    let column = |at: usize| Column {
        min: values(at, 1).min(),
        max: values(at, 1).max(),
        ..Column::new(names[at], "bigint")
    };
    let table = Table {
        name: "t".into(),
        rows: ROWS,
        bytes: 10_000 * ROWS,
        columns: (0..4).map(column).collect(),
        sample: Some(sample.finish()),
        ..Table::default()
    };
    let real = Table {
        files: Some(WholeColumn::clustered(&whole.each_ref(), &[0, 1], FILES)),
        ..table.clone()
    };
    let settings = Settings {
        metric: Metric::Files,
        file_bytes: Some(table.bytes / FILES),
        ..Settings::default()
    };
    let (before, after) = (statistics([table]), statistics([real]));
    for filters in [
        runs(50, 1, |random| format!("id = {}", ROWS - random.u64(100..1000))),
        runs(50, 2, |random| format!("day = {}", random.u64(100..500))),
        vec!["status = 2".to_owned()],
    ] {
        let queries: Vec<_> =
            filters.iter().map(|filter| format!("SELECT * FROM t WHERE {filter}")).collect();
        let (workload, layout) =
            (workload(&queries, &before), Layout::new(LayoutKind::Liquid, ["id", "device"]));
        let predicted = explain(&workload, &before, &settings, &"t".into(), &layout).unwrap();
        let ratio = predicted.scan_bytes_after as f64
            / measure(&workload, &after, &settings)[0].scan_bytes as f64;
        assert!((ratio - 1.0).abs() <= 0.25, "{}: {ratio}", filters[0]);
    }
}
