//! A lake to try lakeplan on: TPC-H as Delta tables, and a week of queries.

mod queries;
mod tables;

use std::path::Path;

use serde::Serialize;

use crate::error::At;
use crate::store::Place;
use crate::{Error, Result};

/// The smallest scale at which the generator has a supplier for every part, and a large one.
const SCALES: std::ops::RangeInclusive<f64> = 0.001..=1000.0;

#[derive(Serialize)]
pub struct DemoTable {
    pub name: &'static str,
    pub rows: u64,
    pub bytes: u64,
    pub files: usize,
}

/// Writes `folder/lake` and `folder/log.jsonl`, neither of which may exist.
pub fn write(folder: &Path, scale: f64, file_bytes: u64) -> Result<Vec<DemoTable>> {
    if !SCALES.contains(&scale) {
        return Err(Error::Refused(format!("the scale is {scale}; choose one from 0.001 to 1000")));
    }
    let (lake, log) = (folder.join("lake"), folder.join("log.jsonl"));
    if let Some(taken) = [&lake, &log].into_iter().find(|path| path.exists()) {
        return Err(Error::at(
            taken.display(),
            "it exists already; remove it, or name another folder",
        ));
    }
    let tables = tables::write_all(&Place::Local(lake), scale, file_bytes)?;
    std::fs::write(&log, queries::week(scale)).at(log.display())?;
    Ok(tables)
}
