//! The planner's keys against the best of all: `best_keys LAKE STATS LOG...`.
//!
//! It plans on the first half of each log, for 2 MB files. Then it clusters every row of each
//! rewritten table on every ordered choice of up to four filtered columns, and prices the true
//! bounds on the second half. Files are sized by their rows, so compression plays no part.

use std::collections::{BTreeMap, BTreeSet};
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
use lakeplan_planner::units::MB;
use lakeplan_planner::{Layout, LayoutKind, Name, Settings, Statistics, Workload};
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
    let [_, lake, stats, logs @ ..] = &arguments[..] else {
        return Err("usage: best_keys LAKE STATS LOG...".into());
    };
    let statistics = Statistics::from_json(&fs::read_to_string(stats)?)?;
    let settings =
        Settings { metric: Metric::Files, file_bytes: Some(2 * MB), ..Settings::default() };
    let mut known = BTreeMap::new();
    println!("| Log | Table | Chosen | Best | Chosen scans more by |");
    for path in logs {
        let text = fs::read_to_string(path)?;
        let lines: Vec<_> = text.lines().collect();
        let half = |lines: &[&str]| -> Result<Workload> {
            let mut log = Log::default();
            log.read(path, lines.join("\n").as_bytes())?;
            Ok(log.resolve(&statistics, &Default::default()))
        };
        let (seen, unseen) = (half(&lines[..lines.len() / 2])?, half(&lines[lines.len() / 2..])?);
        let planned = plan(&seen, &statistics, &settings, &mut |_, _| {})?;
        for (advice, table) in planned
            .tables
            .iter()
            .zip(&statistics.tables)
            .filter(|(advice, _)| advice.chosen.is_some())
        {
            let names = filtered(&seen, &table.name);
            for column in table.columns.iter().filter(|column| names.contains(&column.name)) {
                if !known.contains_key(&column.name) {
                    known.insert(
                        &column.name,
                        read_column(&Path::new(lake).join(table.name.last()), column)?,
                    );
                }
            }
            let columns: Vec<&WholeColumn> = names.iter().map(|name| &known[name]).collect();
            let scanned = |keys: &Vec<usize>| {
                let files = WholeColumn::clustered(&columns, keys, file_count(table.bytes, 2 * MB));
                let tables = vec![Table { files: Some(files), ..table.clone() }];
                let bytes =
                    measure(&unseen, &Statistics { tables, ..Statistics::default() }, &settings)[0]
                        .scan_bytes;
                (
                    bytes,
                    Layout::new(
                        LayoutKind::Liquid,
                        keys.iter().map(|key| columns[*key].name.clone()),
                    ),
                )
            };
            let all: Vec<_> = ordered_choices(columns.len()).iter().map(scanned).collect();
            let chosen = all
                .iter()
                .find(|(_, layout)| layout.columns == advice.layout.columns)
                .ok_or("the plan is not liquid")?;
            let best = all.iter().min_by_key(|(bytes, _)| *bytes).unwrap_or(chosen);
            let excess = 100.0 * (chosen.0 as f64 / best.0 as f64 - 1.0);
            println!("| {path} | {} | {} | {} | {excess:.1}% |", table.name, chosen.1, best.1);
        }
    }
    Ok(())
}
