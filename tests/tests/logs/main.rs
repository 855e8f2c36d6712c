//! Real logs, public query sets, and what real Spark makes of the same queries.

#![allow(clippy::unwrap_used)]

mod corpus;
mod limits;
mod optimiser;
mod scripts;

use std::fs;
use std::path::{Path, PathBuf};

use lakeplan_planner::log::{Defaults, Log, is_ignored};
use lakeplan_planner::schema_text::read_statistics;
use lakeplan_planner::stats::Column;
use lakeplan_planner::{Statistics, Workload};

/// A path in the public corpus, which lies beside the repository.
fn corpus(path: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus").join(path);
    if !path.exists() {
        eprintln!("skipped: {} is absent", path.display());
    }
    path.exists().then_some(path)
}

fn files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.to_owned()] };
    let entries = entries
        .map(Result::unwrap)
        .filter(|entry| !is_ignored(&entry.file_name().to_string_lossy()));
    let mut files: Vec<_> = entries.flat_map(|entry| files(&entry.path())).collect();
    files.sort();
    files
}

fn statistics(path: &Path) -> Statistics {
    let mut all = Statistics::default();
    files(path)
        .iter()
        .for_each(|file| all.merge(read_statistics("schema", &fs::read(file).unwrap()).unwrap()));
    all
}

/// Spark's TPC-DS query 30 names a column that the schema beside it spells with `_sk`.
fn benchmark_tables(folder: &Path) -> Statistics {
    let mut all = statistics(&folder.join("schema.sql"));
    let customer =
        all.tables.iter_mut().find(|table| table.column(&"c_last_review_date_sk".into()).is_some());
    customer
        .into_iter()
        .for_each(|table| table.columns.push(Column::new("c_last_review_date", "string")));
    all
}

fn workload(path: &Path, statistics: &Statistics) -> Workload {
    let mut log = Log::default();
    for file in files(path) {
        log.read(&file.to_string_lossy(), fs::read(&file).unwrap().as_slice()).unwrap();
    }
    log.resolve(statistics, &Defaults::default())
}
