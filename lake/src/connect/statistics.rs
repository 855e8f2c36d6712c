//! Spark fetches each file's bounds and some rows; the code that serves folders does the rest.

use std::collections::BTreeSet;

use lakeplan_planner::engine::statistics_columns;
use lakeplan_planner::layout::Transform;
use lakeplan_planner::log::{Defaults, Log};
use lakeplan_planner::stats::history::MAX_COMMITS;
use lakeplan_planner::stats::{Format, Table, View, sample_rows_among};
use lakeplan_planner::units::GB;
use lakeplan_planner::{ColumnType, Name, Statistics, Value};
use parquet::basic::Compression;

use super::rows::{self, count, text};
use super::session::Session;
use super::table::{Found, Live, describe};
use super::{Server, delta, iceberg, if_allowed, quoted};
use crate::data::values;
use crate::delta::bounds::{Bounds, shortened};
use crate::delta::schema::Leaf;
use crate::statistics::{Gathered, Listed, Wanted, columns, set_files, tables_read};
use crate::{Error, Result};

/// A trial file's rows are drawn from at most this much of a table.
const TRIAL_SCAN_BYTES: u64 = 16 * GB;
/// The footers that tell a Delta table's column sizes.
const FOOTERS: usize = 4;

/// One table that cannot be read does not hide the others.
pub fn gather(server: &Server, wanted: &Wanted) -> Result<Gathered> {
    let mut gathered = Gathered::default();
    let tables = find(server, wanted, &mut gathered)?;
    let count = tables.len();
    for mut live in tables {
        let name = live.table.name.clone();
        match fill(&server.session, &mut live, wanted, count, &mut gathered.notes) {
            Ok(()) => gathered.statistics.tables.push(live.table),
            Err(Error::Spark(error)) => gathered.notes.push(format!("{name} is left out: {error}")),
            Err(error) => return Err(error),
        }
    }
    if gathered.statistics.tables.is_empty() {
        let which = if wanted.tables.is_some() { " that the log reads" } else { "" };
        let why = gathered.notes.first().map(|note| format!("; {note}")).unwrap_or_default();
        let place = format!(
            "sc://{}/{}",
            server.session.address().authority,
            server.session.address().within
        );
        return Err(Error::at(place, format!("Spark has no Delta or Iceberg table{which}{why}")));
    }
    gathered.statistics.tables.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(gathered)
}

/// The wanted tables, and those under the wanted views.
fn find(server: &Server, wanted: &Wanted, gathered: &mut Gathered) -> Result<Vec<Live>> {
    let meanings = |names: &BTreeSet<Name>| {
        names
            .iter()
            .map(|name| server.meanings(name))
            .collect::<Result<Vec<_>>>()
            .map(|all| all.concat())
    };
    let mut waiting = match &wanted.tables {
        Some(names) => meanings(names)?,
        None => server.list()?.to_vec(),
    };
    let (mut tables, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(name) = waiting.pop() {
        if !seen.insert(name.to_string().to_lowercase()) {
            continue;
        }
        match describe(&server.session, &name, Some(MAX_COMMITS)) {
            Ok(Found::Table(live)) => tables.push(*live),
            Ok(Found::View(view)) => {
                waiting.extend(meanings(&tables_under(&view))?);
                gathered.statistics.views.push(view);
            }
            Ok(Found::Other(format)) => gathered.notes.push(format!(
                "{name} is left out: its format is `{format}`, not Delta or Iceberg"
            )),
            Err(Error::Spark(error) | Error::Refused(error)) => {
                gathered.notes.push(format!("{name} is left out: {error}"))
            }
            Err(error) => return Err(error),
        }
    }
    Ok(tables)
}

fn tables_under(view: &View) -> BTreeSet<Name> {
    let (mut log, line) = (Log::default(), serde_json::json!({"sql": view.sql}).to_string());
    let _ = log.read("a view", line.as_bytes());
    tables_read(&log.resolve(&Statistics::default(), &Defaults::default()))
}

fn fill(
    session: &Session,
    live: &mut Live,
    wanted: &Wanted,
    tables: usize,
    notes: &mut Vec<String>,
) -> Result<()> {
    let (name, is_delta) = (live.table.name.clone(), live.table.format == Format::Delta);
    let leaves = leaves(&live.table);
    let is_kept = |leaf: &&Leaf| {
        let is_wanted =
            wanted.keeps(&name, leaf) || live.table.layout.is_partitioned_by(&leaf.physical);
        is_wanted && !matches!(leaf.column.column_type, ColumnType::Other(_))
    };
    let kept: Vec<_> = leaves.iter().filter(is_kept).collect();
    if wanted.files == 0 {
        return Ok(());
    } else if is_delta && !wanted.reads_data {
        notes
            .push(format!("{name} has no file bounds, which Spark finds only by reading its data"));
        let counted = session.row(&format!("SELECT count(*) AS n FROM {}", quoted(&name)))?;
        live.table.rows = count(&counted["n"]).unwrap_or(0);
        // Without the files' ages, any overwrite of a partitioned table may be a dynamic one.
        live.add_writes(Some(i64::MIN));
        return Ok(());
    }
    let files = list_files(session, &live.table, &kept, wanted.files)?;
    if is_delta {
        live.add_writes(files.first().map(|file| file.origin.0));
        live.table.rows = delta_rows(&live.table, &files, wanted.files);
    }
    let table = &mut live.table;
    let sizes = column_bytes(session, table, &leaves, &files, wanted.reads_data)?;
    add_files(table, &kept, files);
    columns::set_shares(table, &sizes);
    if wanted.reads_data && table.rows > 0 {
        let rows = sample_rows_among(tables, table.file_count.unwrap_or(0)) as u64;
        let drawn = trial(session, table, &leaves, &kept)
            .and_then(|()| sample(session, table, &kept, rows));
        match drawn {
            Err(Error::Spark(error) | Error::Arrow(error)) => {
                notes.push(format!("{name} has no sample: {error}"))
            }
            other => other?,
        }
    }
    Ok(())
}

/// Spark reads every column by its logical name. Only Delta keeps partitions out of its files.
fn leaves(table: &Table) -> Vec<Leaf> {
    let leaves = table.columns.iter().map(|column| Leaf {
        is_partition: table.format == Format::Delta && table.layout.is_partitioned_by(&column.name),
        physical: column.name.clone(),
        column: column.clone(),
    });
    leaves.collect()
}

struct File {
    /// Delta: when it was written, in milliseconds, and its URL. Iceberg: its partition as JSON.
    origin: (i64, String),
    listed: Listed,
}

/// At most `limit`, chosen fairly, and the oldest first.
fn list_files(session: &Session, table: &Table, kept: &[&Leaf], limit: usize) -> Result<Vec<File>> {
    let (name, is_delta) = (quoted(&table.name), table.format == Format::Delta);
    let bounds = kept.iter().map(|leaf| match is_delta {
        true => format!(", min({0}), max({0}), count_if({0} IS NULL)", quoted(&leaf.physical)),
        false => {
            let metrics =
                quoted(&Name::new(["readable_metrics", &leaf.physical.parts().join(".")]));
            format!(", {metrics}.lower_bound, {metrics}.upper_bound, {metrics}.null_value_count")
        }
    });
    let bounds: String = bounds.collect();
    let all = match is_delta {
        true => format!(
            "SELECT _metadata.file_path AS lakeplan_path, max(unix_millis(_metadata.file_modification_time)), \
             max(_metadata.file_size), count(*), ''{bounds} FROM {name} GROUP BY 1 \
             ORDER BY xxhash64(lakeplan_path)"
        ),
        false => {
            let partition =
                if table.layout.partitions.is_empty() { "''" } else { "to_json(partition)" };
            format!(
                "SELECT file_path, 0, file_size_in_bytes, record_count, {partition}{bounds} \
                 FROM {name}.data_files ORDER BY xxhash64(file_path)"
            )
        }
    };
    let is_long = table.file_count.unwrap_or(0) > limit as u64;
    let sql = if is_long { format!("{all} LIMIT {limit}") } else { all };
    let mut rows = rows::as_values(&session.run(&sql)?);
    rows.sort_by(|a, b| (a.get(1), a.first()).cmp(&(b.get(1), b.first())));
    Ok(rows.iter().filter_map(|row| file(row, is_delta)).collect())
}

fn file(row: &[Option<Value>], is_delta: bool) -> Option<File> {
    let number = |cell: &Option<Value>| match cell {
        Some(Value::Integer(number)) => u64::try_from(*number).ok(),
        _ => None,
    };
    let [path, time, bytes, rows, partition, cells @ ..] = row else { return None };
    let origin = match if is_delta { path } else { partition } {
        Some(Value::Text(text)) => text.clone(),
        _ => String::new(),
    };
    let bounds = cells.as_chunks().0.iter().map(|[min, max, nulls]| Bounds {
        min: min.clone(),
        max: max.clone(),
        nulls: number(nulls),
    });
    let listed = Listed { bytes: number(bytes)?, rows: number(rows)?, bounds: bounds.collect() };
    Some(File { origin: (number(time)? as i64, origin), listed })
}

fn delta_rows(table: &Table, files: &[File], limit: usize) -> u64 {
    let sum = |part: fn(&Listed) -> u64| files.iter().map(|file| part(&file.listed)).sum::<u64>();
    let (rows, bytes) = (sum(|file| file.rows), sum(|file| file.bytes).max(1));
    if files.len() < limit {
        rows
    } else {
        (rows as f64 * table.bytes as f64 / bytes as f64) as u64
    }
}

fn add_files(table: &mut Table, kept: &[&Leaf], files: Vec<File>) {
    let (origins, mut listed): (Vec<_>, Vec<_>) =
        files.into_iter().map(|f| (f.origin.1, f.listed)).unzip();
    if table.format == Format::Delta {
        let covered = statistics_columns(table, &table.layout);
        for (at, leaf) in kept.iter().enumerate().filter(|(_, leaf)| !leaf.is_partition) {
            let is_covered =
                table.columns.iter().zip(&covered).any(|(c, is)| *is && c.name == leaf.physical);
            listed.iter_mut().for_each(|file| as_logged(&mut file.bounds[at], leaf, is_covered));
        }
    }
    set_files(table, kept, listed);
    let partitions: Vec<serde_json::Value> =
        origins.iter().map(|json| serde_json::from_str(json).unwrap_or_default()).collect();
    for field in &table.layout.partitions {
        let mut columns = table.files.iter_mut().flat_map(|files| &mut files.columns);
        if let Transform::Bucket(buckets) = field.transform
            && let Some(column) = columns.find(|column| column.name == field.column)
        {
            // A field has the second name if it came with the table.
            let stem = field.column.parts().join(".") + "_bucket";
            let names = [format!("{stem}_{buckets}"), stem];
            let bucket = |partition: &serde_json::Value| {
                names.iter().find_map(|name| count(&partition[name])).map(|bucket| bucket as u32)
            };
            column.buckets = partitions.iter().map(bucket).collect();
        }
    }
}

/// A scan finds the true bounds. Only what Delta's log keeps of them can skip a file.
fn as_logged(bounds: &mut Bounds, leaf: &Leaf, is_covered: bool) {
    if !is_covered || !leaf.column.column_type.has_bounds() {
        *bounds = Bounds { nulls: bounds.nulls.filter(|_| is_covered), ..Bounds::default() };
    }
    for (bound, is_max) in [(&mut bounds.min, false), (&mut bounds.max, true)] {
        if let Some(Value::Text(text)) = bound {
            *text = shortened(text, is_max);
        }
    }
}

/// The bytes of each leaf in some files. All are 0 where that cannot be found.
fn column_bytes(
    session: &Session,
    table: &Table,
    leaves: &[Leaf],
    files: &[File],
    reads_data: bool,
) -> Result<Vec<f64>> {
    let mut chunks = Vec::new();
    if table.format == Format::Iceberg {
        chunks = iceberg::column_bytes(session, table)?;
    } else if reads_data {
        let small: Vec<_> =
            files.iter().filter(|f| f.listed.bytes <= delta::LARGEST_OPENED).collect();
        for file in small.iter().step_by(small.len().div_ceil(FOOTERS).max(1)) {
            let footer = delta::footer(session, &file.origin.1, file.listed.bytes)?;
            let columns =
                footer.iter().flat_map(|f| f.row_groups()).flat_map(|group| group.columns());
            chunks.extend(columns.map(|c| (c.column_path().string(), c.compressed_size() as u64)));
        }
    }
    let bytes = |leaf: &Leaf| {
        let own = leaf.physical.parts().join(".");
        let is_own = |path: &str| {
            path.strip_prefix(&own).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        chunks.iter().filter(|(path, _)| is_own(path)).map(|(_, bytes)| *bytes as f64).sum()
    };
    Ok(leaves.iter().map(bytes).collect())
}

fn trial(session: &Session, table: &mut Table, leaves: &[Leaf], kept: &[&Leaf]) -> Result<()> {
    let wanted = columns::trial_rows(table);
    let scanned =
        table.rows as f64 * (TRIAL_SCAN_BYTES as f64 / table.bytes.max(1) as f64).min(1.0);
    // The limit ends the scan of a large table, and is out of reach in a small one.
    let (chance, limit) = (wanted as f64 / scanned, wanted + wanted / 4);
    let name = quoted(&table.name);
    let batches =
        session.run(&format!("SELECT * FROM {name} WHERE rand(2) < {chance:e} LIMIT {limit}"))?;
    let batches: Vec<_> = batches.iter().collect();
    let encoded = columns::set_encodings(table, (leaves, kept), &batches, codec(session, table)?)?;
    // Mapped names match no footer.
    if table.columns.iter().all(|column| column.share.is_none()) {
        let stored = leaves
            .iter()
            .zip(encoded)
            .map(|(leaf, bytes)| if leaf.is_partition { 0.0 } else { bytes as f64 });
        columns::set_shares(table, &stored.collect::<Vec<_>>());
    }
    Ok(())
}

/// The one that Spark would rewrite the table in.
fn codec(session: &Session, table: &Table) -> Result<Compression> {
    let keys = ["write.parquet.compression-codec", "delta.parquet.compression.codec"];
    let name = match (keys.iter().find_map(|key| table.properties.get(*key)), table.format) {
        (Some(name), _) => name.clone(),
        (None, Format::Iceberg) => "gzip".into(),
        (None, Format::Delta) => {
            let setting = if_allowed(session.row("SET spark.sql.parquet.compression.codec"))?;
            text(&setting.unwrap_or_default()["value"]).into()
        }
    };
    Ok(match name.to_lowercase().as_str() {
        "zstd" => Compression::ZSTD(parquet::basic::ZstdLevel::try_new(3).unwrap_or_default()),
        "gzip" => Compression::GZIP(Default::default()),
        "none" | "uncompressed" => Compression::UNCOMPRESSED,
        _ => Compression::SNAPPY,
    })
}

fn sample(session: &Session, table: &mut Table, kept: &[&Leaf], rows: u64) -> Result<()> {
    if kept.is_empty() {
        return Ok(());
    }
    let aliased = |(at, leaf): (usize, &&Leaf)| Leaf {
        physical: Name::new([format!("c{at}")]),
        is_partition: false,
        column: leaf.column.clone(),
    };
    let leaves: Vec<_> = kept.iter().enumerate().map(aliased).collect();
    let cells = leaves.iter().map(|Leaf { column, physical, .. }| match column.column_type {
        // A sample keeps no more of a string.
        ColumnType::String => format!("left({}, 64) AS {physical}", quoted(&column.name)),
        _ => format!("{} AS {physical}", quoted(&column.name)),
    });
    let (cells, chance) = (cells.collect::<Vec<_>>().join(", "), rows as f64 / table.rows as f64);
    let batches = session
        .run(&format!("SELECT {cells} FROM {} WHERE rand(1) < {chance:e}", quoted(&table.name)))?;
    let values_of = |leaf: &Leaf| {
        batches
            .iter()
            .flat_map(|b| values::to_values(&values::leaf_array(b, &leaf.physical)))
            .collect()
    };
    let (leaves, batches): (Vec<_>, Vec<_>) = (leaves.iter().collect(), batches.iter().collect());
    columns::set_sample(table, &leaves, &batches, values_of);
    Ok(())
}
