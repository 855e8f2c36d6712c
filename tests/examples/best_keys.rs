//! The planner's keys against the best of all, as JSON: `best_keys LAKE STATS FILE_BYTES SEEN UNSEEN`.
//!
//! It plans on the log SEEN. Then it clusters every row of each rewritten table on every ordered
//! choice of up to four filtered columns, and prices the true bounds on the log UNSEEN. Files are
//! sized by their rows, so compression plays no part.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs::{self, File};
use std::path::Path;

use arrow::util::display::ArrayFormatter;
use lakeplan_planner::log::Log;
use lakeplan_planner::placement::{MAX_KEYS, file_count};
use lakeplan_planner::plan::plan;
use lakeplan_planner::replay::measure;
use lakeplan_planner::settings::Metric;
use lakeplan_planner::stats::{Column, Table};
use lakeplan_planner::synthetic::WholeColumn;
use lakeplan_planner::{Layout, Name, Settings, Statistics, Workload, parallel};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn read_column(folder: &Path, column: &Column) -> Result<WholeColumn> {
    let mut paths: Vec<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "parquet"));
    paths.sort();
    let mut values = Vec::new();
    for path in paths {
        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
        let only = ProjectionMask::columns(reader.parquet_schema(), [column.name.last()]);
        for batch in reader.with_projection(only).build()? {
            let array = batch?.remove_column(0);
            let texts = ArrayFormatter::try_new(&array, &Default::default())?;
            values.extend(
                (0..array.len())
                    .filter_map(|row| column.column_type.parse(&texts.value(row).to_string())),
            );
        }
    }
    Ok(WholeColumn::new(column.name.clone(), values))
}

fn ordered_choices(columns: usize) -> Vec<Vec<usize>> {
    let longer = |keys: &Vec<usize>| -> Vec<Vec<usize>> {
        (0..columns)
            .filter(|key| !keys.contains(key))
            .map(|key| [keys, &[key][..]].concat())
            .collect()
    };
    let by_size = std::iter::successors(Some(longer(&Vec::new())), |shorter| {
        Some(shorter.iter().flat_map(longer).collect())
    });
    by_size.take(MAX_KEYS).flatten().collect()
}

fn filtered<'a>(workload: &'a Workload, table: &Name) -> BTreeSet<&'a Name> {
    let scans = workload
        .templates
        .iter()
        .flat_map(|template| template.queries())
        .flat_map(|query| &query.scans);
    scans
        .filter(|scan| scan.table == *table)
        .flat_map(|scan| scan.predicate.filtered_columns())
        .collect()
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, lake, stats, file_bytes, seen, unseen] = &arguments[..] else {
        return Err("usage: best_keys LAKE STATS FILE_BYTES SEEN UNSEEN".into());
    };
    let statistics = Statistics::from_json(&fs::read_to_string(stats)?)?;
    let file_bytes = file_bytes.parse()?;
    let settings =
        Settings { metric: Metric::Files, file_bytes: Some(file_bytes), ..Settings::default() };
    let workload = |path: &str| -> Result<Workload> {
        let mut log = Log::default();
        log.read(path, fs::read(path)?.as_slice())?;
        Ok(log.resolve(&statistics, &Default::default()))
    };
    let (seen, unseen) = (workload(seen)?, workload(unseen)?);
    let planned = plan(&seen, &statistics, &settings, &mut |_, _| {})?;
    let mut found = Vec::new();
    for (advice, table) in planned.tables.iter().zip(&statistics.tables) {
        if advice.chosen.is_none() {
            continue;
        }
        let (names, folder) =
            (filtered(&seen, &table.name), Path::new(lake).join(table.name.last()));
        let columns = table.columns.iter().filter(|column| names.contains(&column.name));
        let columns: Vec<_> =
            columns.map(|column| read_column(&folder, column)).collect::<Result<_>>()?;
        let columns: Vec<_> = columns.iter().collect();
        let scanned = |keys: Vec<usize>| {
            let files =
                WholeColumn::clustered(&columns, &keys, file_count(table.bytes, file_bytes));
            let tables = vec![Table { files: Some(files), ..table.clone() }];
            let measured =
                measure(&unseen, &Statistics { tables, ..Statistics::default() }, &settings);
            let names = keys.iter().map(|key| columns[*key].name.clone());
            (measured[0].scan_bytes, Layout::new(advice.layout.kind, names))
        };
        let all = parallel::map(ordered_choices(columns.len()), scanned, &mut |_| {});
        let chosen = all.iter().find(|(_, layout)| layout.columns == advice.layout.columns);
        let chosen = chosen.ok_or("the plan has no keys")?;
        let best = all.iter().min_by_key(|(bytes, _)| *bytes).unwrap_or(chosen);
        found.push(serde_json::json!({
            "name": table.name,
            "chosen": chosen.1.to_string(),
            "best": best.1.to_string(),
            "excess": chosen.0 as f64 / best.0 as f64 - 1.0,
        }));
    }
    println!("{}", serde_json::Value::from(found));
    Ok(())
}
