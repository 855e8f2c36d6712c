//! What Spark tells of a Delta table.

use arrow::array::AsArray;
use lakeplan_planner::stats::Table;
use lakeplan_planner::units::MB;
use lakeplan_planner::{Name, schema_text};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use serde_json::Value;

use super::rows::{count, text};
use super::session::Session;
use super::table::{Commit, Live};
use super::{if_allowed, quoted, record};
use crate::error::At;
use crate::{Outcome, Result};

/// Spark holds a whole file in memory to cut its footer out.
pub const LARGEST_OPENED: u64 = 256 * MB;
const FOOTER_BYTES: u64 = 2 * MB;

pub fn describe(session: &Session, name: &Name, commits: Option<usize>) -> Result<Live> {
    let sql = quoted(name);
    // The history comes first, so that the version is never newer than the details.
    let limit = commits.map(|limit| format!(" LIMIT {limit}")).unwrap_or_default();
    let history = session.rows(&format!("DESCRIBE HISTORY {sql}{limit}"))?;
    let commits: Vec<_> = history.into_iter().map(commit).collect();
    let detail = session.row(&format!("DESCRIBE DETAIL {sql}"))?.to_string();
    let detail = schema_text::read_statistics("DESCRIBE DETAIL", detail.as_bytes()).at(name)?;
    let table = Table {
        name: name.clone(),
        version: commits.first().map(|commit| commit.id),
        ..detail.tables.into_iter().next().unwrap_or_default()
    };
    let noted = |(newer, commit): (usize, &Commit)| {
        Some(record::read(text(&commit.info["userMetadata"]))?.map(|record| (record, newer)))
    };
    let record = commits.iter().enumerate().find_map(noted).flatten();
    Ok(Live { table, commits, record })
}

fn commit(mut info: Value) -> Commit {
    info["timestamp"] = info["timestamp"].as_i64().map(|micros| micros / 1000).into();
    let id = count(&info["version"]).unwrap_or(0);
    // Each operation has names of its own for these.
    let metric = |names: &[&str]| {
        names.iter().find_map(|name| count(&info["operationMetrics"][name])).unwrap_or(0)
    };
    let files = Outcome {
        version: Some(id),
        files_removed: metric(&["numRemovedFiles", "numTargetFilesRemoved"]) as usize,
        bytes_removed: metric(&["numRemovedBytes", "numTargetBytesRemoved"]),
        files_added: metric(&[
            "numAddedFiles",
            "numTargetFilesAdded",
            "numFiles",
            "numRestoredFiles",
        ]) as usize,
        bytes_added: metric(&["numAddedBytes", "numTargetBytesAdded", "numOutputBytes"]),
    };
    Commit { id, ordinal: id, info, files }
}

/// `None` where Spark may not read the table's files by their paths.
pub fn footer(session: &Session, url: &str, bytes: u64) -> Result<Option<ParquetMetaData>> {
    let path = percent_encoding::percent_decode_str(url).decode_utf8_lossy();
    let (file, length) = (quoted(&Name::new(["binaryFile", &path])), FOOTER_BYTES.min(bytes));
    let read = session.run(&format!("SELECT substring(content, -{length}) FROM {file}"));
    let batches = if_allowed(read)?.unwrap_or_default();
    let tail =
        batches.iter().find_map(|batch| batch.column(0).as_binary_opt::<i32>()?.iter().next()?);
    Ok(tail.and_then(|tail| {
        let mut reader = ParquetMetaDataReader::new();
        reader.try_parse_sized(&bytes::Bytes::copy_from_slice(tail), bytes).ok()?;
        reader.finish().ok()
    }))
}
