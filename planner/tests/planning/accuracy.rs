//! Replay on a sample against the same layout built on every row.

use lakeplan_planner::placement::{Ordering, Placement, RangeIds};
use lakeplan_planner::replay::{explain, measure};
use lakeplan_planner::settings::Metric;
use lakeplan_planner::stats::{FileColumn, Files, Table};
use lakeplan_planner::synthetic::{ColumnRecipe, Recipe, Shape, zipf};
use lakeplan_planner::{Layout, LayoutKind, Settings};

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

struct Whole {
    recipe: Recipe,
    table: Table,
    ordinals: Vec<Vec<u64>>,
    range_ids: Vec<Vec<u16>>,
}

impl Whole {
    fn new(recipe: Recipe) -> Self {
        let ordinals: Vec<Vec<u64>> = (0..recipe.columns.len())
            .map(|column| (0..ROWS).map(|row| recipe.ordinal(column, row)).collect())
            .collect();
        let range_ids = |values: &Vec<u64>| {
            let mut sorted: Vec<u64> = values.iter().copied().step_by(7).collect();
            sorted.sort_unstable();
            let ids = RangeIds::fit(&sorted);
            values.iter().map(|value| ids.id(value)).collect()
        };
        Whole {
            table: recipe.table().unwrap(),
            range_ids: ordinals.iter().map(range_ids).collect(),
            ordinals,
            recipe,
        }
    }

    fn clustered(&self, keys: &[usize], files: u64) -> Table {
        let ids: Vec<_> = keys.iter().map(|key| self.range_ids[*key].as_slice()).collect();
        let positions = Ordering::new(LayoutKind::Liquid, keys.len()).positions(&ids, 1);
        let mut sorted = positions.clone();
        sorted.sort_unstable();
        let placement = Placement::fit(&sorted, files);
        let homes: Vec<usize> =
            positions.iter().map(|position| placement.file(*position)).collect();
        let mut rows = vec![0; placement.files()];
        homes.iter().for_each(|home| rows[*home] += 1);
        let column = |(recipe, ordinals): (&ColumnRecipe, &Vec<u64>)| {
            let mut extents = vec![(u64::MAX, 0); rows.len()];
            for (home, ordinal) in homes.iter().zip(ordinals) {
                extents[*home] = (extents[*home].0.min(*ordinal), extents[*home].1.max(*ordinal));
            }
            let value = recipe.values();
            let (min, max) = extents
                .iter()
                .map(|(least, most)| (Some(value(*least)), Some(value(*most))))
                .unzip();
            FileColumn {
                name: recipe.name.clone(),
                min,
                max,
                nulls: vec![Some(0); rows.len()],
                buckets: Vec::new(),
            }
        };
        let columns = self.recipe.columns.iter().zip(&self.ordinals).map(column).collect();
        Table { files: Some(Files { bytes: rows.clone(), rows, columns }), ..self.table.clone() }
    }
}

#[test]
fn predictions_hold_at_100_files_and_at_5000() {
    let whole = Whole::new(sales());
    let before = statistics([whole.table.clone()]);
    let workload = workload(&queries(), &before);
    let mut misses = Vec::new();
    for files in [100, 5000] {
        let settings = Settings {
            metric: Metric::Files,
            file_bytes: Some(whole.table.bytes / files),
            ..Settings::default()
        };
        for keys in [&[1][..], &[0, 1], &[3, 0, 2], &[1, 2, 3], &[0, 1, 3, 4]] {
            let layout = Layout::new(
                LayoutKind::Liquid,
                keys.iter().map(|key| whole.table.columns[*key].name.clone()),
            );
            let predicted =
                explain(&workload, &before, &settings, &whole.table.name, &layout).unwrap();
            let measured =
                &measure(&workload, &statistics([whole.clustered(keys, files)]), &settings)[0];
            let ratio = predicted.scan_bytes_after as f64 / measured.scan_bytes as f64;
            let each = measured.templates.iter().map(|real| {
                let guess = predicted.templates.iter().find(|guess| guess.id == real.id).unwrap();
                format!("{:.2}", guess.scan_bytes_after as f64 / real.scan_bytes as f64)
            });
            println!("{files} files, {layout}: {ratio:.3} {:?}", each.collect::<Vec<_>>());
            misses.extend(
                (!(0.9..=1.1).contains(&ratio)).then(|| format!("{layout} at {files}: {ratio}")),
            );
        }
    }
    assert_eq!(misses, [""; 0]);
}
