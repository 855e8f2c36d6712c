//! What Spark tells of an Iceberg table.

use std::collections::BTreeMap;

use lakeplan_planner::collect::as_commit;
use lakeplan_planner::ddl::quote::Dialect;
use lakeplan_planner::stats::{Format, Table};
use lakeplan_planner::{Layout, LayoutKind, Name};
use serde_json::{Value, json};

use super::rows::{count, text};
use super::session::Session;
use super::table::{Commit, Description, Live};
use super::{if_allowed, quoted, record};
use crate::error::At;
use crate::{Outcome, Result};

/// The property that holds the [`record::Record`].
pub const RECORD: &str = "lakeplan.applied";

pub fn describe(session: &Session, name: &Name, description: &Description) -> Result<Live> {
    let sql = quoted(name);
    let pair = |row: &Value| (text(&row["key"]).to_owned(), text(&row["value"]).to_owned());
    let mut properties: BTreeMap<_, _> =
        session.rows(&format!("SHOW TBLPROPERTIES {sql}"))?.iter().map(pair).collect();
    let version = properties.remove("current-snapshot-id").and_then(|id| id.parse().ok());
    let record = properties.remove(RECORD).and_then(|text| record::read(&text)?);
    let totals = session.row(&format!(
        "SELECT count(*) AS files, sum(record_count) AS records, sum(file_size_in_bytes) AS bytes \
         FROM {sql}.data_files"
    ))?;
    let table = Table {
        name: name.clone(),
        format: Format::Iceberg,
        rows: count(&totals["records"]).unwrap_or(0),
        bytes: count(&totals["bytes"]).unwrap_or(0),
        file_count: count(&totals["files"]),
        layout: layout(description, properties.get("sort-order"))?,
        id: id(session, &sql)?,
        version,
        location: description.detail("Location"),
        comment: description.detail("Comment"),
        properties,
        ..Table::default()
    };
    let snapshots = session.rows(&format!(
        "SELECT * FROM {sql}.snapshots WHERE snapshot_id IN (\
         SELECT snapshot_id FROM {sql}.history WHERE is_current_ancestor) ORDER BY committed_at DESC"
    ))?;
    let commits: Vec<_> = snapshots.iter().map(commit).collect();
    let record = record.map(|record| {
        let newer = commits.iter().take_while(|commit| Some(commit.id) != record.snapshot).count();
        (record, newer)
    });
    Ok(Live { table, commits, record })
}

fn layout(description: &Description, sort_order: Option<&String>) -> Result<Layout> {
    let transformed = description.section("# Partitioning").map(|[_, field, _]| field.as_str());
    let plain =
        description.section("# Partition Information").skip(1).map(|[name, ..]| name.as_str());
    let fields = transformed.chain(plain).collect::<Vec<_>>().join(", ");
    let partitions = match fields.is_empty() {
        true => Vec::new(),
        false => format!("partition({fields})").parse::<Layout>().at("its partitions")?.partitions,
    };
    // Each term reads like `a.b ASC NULLS FIRST`, with no quotes.
    let terms = sort_order.into_iter().flat_map(|order| order.split(", "));
    let keys = terms.filter_map(|term| term.rsplitn(4, ' ').nth(3));
    Ok(Layout { partitions, ..Layout::new(LayoutKind::Sort, keys) })
}

/// No statement shows it, so it is read from the metadata file, where Spark may open that.
fn id(session: &Session, table: &str) -> Result<Option<String>> {
    let latest =
        format!("SELECT max_by(file, timestamp) AS file FROM {table}.metadata_log_entries");
    let file = quoted(&Name::new(["text", text(&session.row(&latest)?["file"])]));
    let pattern = Dialect::Spark.string(r#""table-uuid"\s*:\s*"([^"]+)""#);
    let read =
        session.row(&format!("SELECT max(regexp_extract(value, {pattern})) AS id FROM {file}"));
    Ok(if_allowed(read)?.map(|row| text(&row["id"]).to_owned()).filter(|id| !id.is_empty()))
}

fn commit(snapshot: &Value) -> Commit {
    let (id, summary) = (count(&snapshot["snapshot_id"]).unwrap_or(0), &snapshot["summary"]);
    let figure = |name: &str| count(&summary[name]).unwrap_or(0);
    let timestamp = snapshot["committed_at"].as_i64().map(|micros| micros / 1000);
    let info = as_commit(
        &json!({"timestamp": timestamp, "operation": snapshot["operation"], "summary": summary}),
    );
    let files = Outcome {
        version: Some(id),
        files_removed: figure("deleted-data-files") as usize,
        bytes_removed: figure("removed-files-size"),
        files_added: figure("added-data-files") as usize,
        bytes_added: figure("added-files-size"),
    };
    Commit { id, ordinal: u64::from(!snapshot["parent_id"].is_null()), info, files }
}

/// Each column's bytes in some of the files, by its dotted path.
pub fn column_bytes(session: &Session, table: &Table) -> Result<Vec<(String, u64)>> {
    let files = session.rows(&format!(
        "SELECT to_json(readable_metrics) AS metrics FROM {}.data_files \
         ORDER BY xxhash64(file_path) LIMIT 256",
        quoted(&table.name)
    ))?;
    let metrics = files.iter().filter_map(|file| {
        serde_json::from_str::<BTreeMap<String, Value>>(text(&file["metrics"])).ok()
    });
    Ok(metrics
        .flatten()
        .filter_map(|(path, of)| Some((path, count(&of["column_size"])?)))
        .collect())
}
