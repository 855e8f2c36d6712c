//! Builds statistics from what a script fetched.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;

use super::history::{self, Age};
use crate::engine::{Reader, statistics_columns};
use crate::layout::{PartitionField, Transform};
use crate::log::csv::{DELIMITERS, has_escapes, reader};
use crate::log::spelling::number;
use crate::schema_text::detail::{self, key};
use crate::schema_text::{create, respell_layout};
use crate::sql::parse_time;

use crate::stats::{Column, FileColumn, Files, Format, SampleBuilder, Table};
use crate::{ColumnType, Engine, Layout, LayoutKind, Name, Statistics, Value};

const COLUMNS: [&str; 5] = ["lakeplantable", "part", "about", "data", "totalrows"];
const KINDS: [&str; 13] = [
    "column", "commit", "create", "detail", "error", "files", "format", "kept", "leaf", "sample",
    "sizes", "snapshot", "struct",
];
const AGAIN: &str = "download the whole result again, and do not save it from a spreadsheet";

type Cells = Vec<Option<String>>;

/// One row of the result.
struct Part {
    kind: &'static str,
    about: String,
    data: String,
}

/// The rows of one table.
struct Fetched(Vec<Part>);

fn header(text: &str) -> Option<&str> {
    let is_header = |line: &&str| {
        let line = key(line);
        COLUMNS.iter().all(|column| line.contains(column)) && !line.contains("select")
    };
    text.lines().take(20).filter(|line| line.len() < 200).find(is_header)
}

pub fn is_result(text: &str) -> bool {
    header(text).is_some()
}

pub fn read(text: &str) -> Result<Statistics, String> {
    let (mut tables, mut errors) = (Vec::new(), Vec::new());
    for (name, fetched) in split(text)? {
        match fetched.all::<String>("error")?.pop() {
            Some((_, error)) => errors.push(format!("`{name}`: {error}")),
            None => tables.push(
                fetched
                    .table(name.as_str().into())
                    .map_err(|problem| format!("table `{name}`: {problem}"))?,
            ),
        }
    }
    match errors.first().filter(|_| tables.is_empty()) {
        Some(error) => Err(format!(
            "the script could read no table; run it in the schema that the queries use. {error}"
        )),
        None => Ok(Statistics { tables, ..Statistics::default() }),
    }
}

fn split(text: &str) -> Result<BTreeMap<String, Fetched>, String> {
    let header = header(text).unwrap_or_default();
    let delimiter = DELIMITERS
        .into_iter()
        .find(|delimiter| header.as_bytes().contains(delimiter))
        .unwrap_or(b',');
    let (_, body) = text.split_once(header).unwrap_or_default();
    let names: Vec<_> = header.split(char::from(delimiter)).map(key).collect();
    let places = COLUMNS.map(|column| names.iter().position(|name| name == column));
    let has_escapes = has_escapes(&body[..body.floor_char_boundary(1 << 16)]);
    let (mut tables, mut rows, mut expected) = (BTreeMap::new(), 0, None);
    for record in reader(delimiter, has_escapes, body.as_bytes()).into_records().flatten() {
        let cells = places.map(|place| Some(record.get(place?)?.trim()));
        if let [Some(table), Some(kind), Some(about), Some(data), Some(total)] = cells
            && let Some(total) = number(total, true)
            && !(kind.is_empty() && data.is_empty())
        {
            let Some(kind) = KINDS.into_iter().find(|known| *known == key(kind)) else {
                return Err(format!(
                    "table `{table}`: `{kind}` is not a part that a script fetches; {AGAIN}"
                ));
            };
            let part = Part { kind, about: about.to_owned(), data: data.to_owned() };
            tables.entry(table.to_owned()).or_insert(Fetched(Vec::new())).0.push(part);
            expected = expected.max(Some(total as u64));
            rows += 1;
        }
    }
    match expected {
        Some(expected) if expected == rows => Ok(tables),
        Some(expected) if expected < rows => Err(format!(
            "it has {rows} rows where the script made {expected}; give each result as a file of its own"
        )),
        Some(expected) => {
            Err(format!("the result was cut short: it has {rows} of its {expected} rows; {AGAIN}"))
        }
        None => Err(format!("the result was cut short: it has no rows; {AGAIN}")),
    }
}

impl Fetched {
    fn all<T: DeserializeOwned>(&self, kind: &str) -> Result<Vec<(&str, T)>, String> {
        let parts = self.0.iter().filter(|part| part.kind == kind);
        let read = parts
            .map(|part| serde_json::from_str(&part.data).map(|data| (part.about.as_str(), data)));
        read.collect::<Result<_, _>>()
            .map_err(|_| format!("a cell of its `{kind}` rows was cut short or changed; {AGAIN}"))
    }

    /// In the order of the number in `about`.
    fn ordered<T: DeserializeOwned>(&self, kind: &str) -> Result<impl Iterator<Item = T>, String> {
        let mut parts = self.all(kind)?;
        parts.sort_by_key(|(position, _)| number(position, true).map(|position| position as u64));
        Ok(parts.into_iter().map(|(_, data)| data))
    }

    /// Sorted, so that the order of the result's rows does not matter.
    fn rows(&self, kind: &str, widths: RangeInclusive<usize>) -> Result<Vec<Cells>, String> {
        let mut rows: Vec<_> =
            self.all::<Vec<Cells>>(kind)?.into_iter().flat_map(|(_, rows)| rows).collect();
        rows.sort_unstable();
        rows.iter()
            .all(|row| widths.contains(&row.len()))
            .then_some(rows)
            .ok_or(format!("its `{kind}` rows do not fit its columns; {AGAIN}"))
    }

    fn table(&self, name: Name) -> Result<Table, String> {
        if !self.0.iter().any(|part| part.kind == "kept") {
            return Err(format!("some of its rows are missing or were changed; {AGAIN}"));
        }
        let mut table = Table { name, columns: self.columns()?, ..self.declared()? };
        let kept = self.all::<Vec<Vec<String>>>("kept")?.pop().unwrap_or_default().1;
        let kept: Vec<_> =
            kept.into_iter().map(|path| table.column(&Name::new(path)).cloned()).collect();
        let totals =
            self.0.iter().find(|part| part.kind == "files").map_or("0,0,0,", |part| &part.about);
        let [rows, bytes, files, path] = totals.splitn(4, ',').collect::<Vec<_>>()[..] else {
            return Err(format!("its totals were changed; {AGAIN}"));
        };
        (table.rows, table.bytes, table.file_count) =
            (whole(rows)?, whole(bytes)?, Some(whole(files)?));
        if table.layout.kind == LayoutKind::None {
            table.layout = layout_in_path(path, &table);
        }
        // A Delta file's time of writing comes last, where the engine tells it.
        let width = 2 + 3 * kept.len();
        let files = self.rows("files", width..=width + 1)?;
        let ages = ages(&files, width, table.bytes);
        self.add_history(&mut table, &ages)?;
        _ = respell_layout(&mut table);
        add_files(&mut table, &kept, &files)?;
        add_sample(&mut table, &kept, &self.rows("sample", kept.len()..=kept.len())?)?;
        add_shares(&mut table, self.all("sizes")?);
        Ok(table)
    }

    /// What the table says of itself: its format, layout and properties.
    fn declared(&self) -> Result<Table, String> {
        if let Some((_, row)) = self.all("detail")?.pop() {
            return detail::table(&detail::json_row(&row));
        }
        let created = self
            .all::<String>("create")?
            .pop()
            .and_then(|(_, sql)| create::read(&sql).ok()?.tables.pop());
        let is_iceberg = self.0.iter().any(|part| part.kind == "create" || part.about == "iceberg");
        Ok(Table {
            format: if is_iceberg { Format::Iceberg } else { Format::Delta },
            ..created.unwrap_or_default()
        })
    }

    fn columns(&self) -> Result<Vec<Column>, String> {
        let leaves = self.ordered::<(Vec<String>, String, bool)>("leaf")?;
        let leaves = leaves.map(|(path, sql_type, nullable)| Column {
            not_null: !nullable,
            ..Column::new(Name::new(path), sql_type)
        });
        let mut columns: Vec<_> = leaves.collect();
        for [name, sql_type] in self.ordered::<[String; 2]>("column")? {
            create::add_typed(&[name], &sql_type, &mut columns);
        }
        for [sql_type] in self.ordered::<[String; 1]>("struct")? {
            create::add_typed(&[], &sql_type, &mut columns);
        }
        Ok(columns)
    }

    fn add_history(&self, table: &mut Table, ages: &[Age]) -> Result<(), String> {
        let kind = if table.format == Format::Iceberg { "snapshot" } else { "commit" };
        let (times, rows): (Vec<_>, Vec<_>) = self.all(kind)?.into_iter().unzip();
        let Some(now) = times.iter().filter_map(|now| number(now, true)).reduce(f64::max) else {
            return Ok(());
        };
        match table.format {
            Format::Iceberg => history::add_snapshots(table, rows, now as i64),
            Format::Delta => history::add_commits(table, rows, ages, now as i64),
        }
        Ok(())
    }
}

/// The listed files stand for all `table_bytes`.
fn ages(files: &[Cells], time_at: usize, table_bytes: u64) -> Vec<Age> {
    let cell = |row: &Cells, at: usize| row.get(at)?.as_ref()?.parse::<i64>().ok();
    let listed =
        || files.iter().filter_map(|row| Some((cell(row, time_at)?, cell(row, 0)? as f64)));
    let scale = table_bytes as f64 / listed().map(|(_, bytes)| bytes).sum::<f64>().max(1.0);
    listed().map(|(time, bytes)| (time, (bytes * scale) as u64)).collect()
}

fn whole(text: &str) -> Result<u64, String> {
    text.parse().map_err(|_| format!("`{text}` is not a count; {AGAIN}"))
}

/// The partitions that a file's folders show: `day=2026-01-01`, or Iceberg's `ts_month=2026-01`.
fn layout_in_path(path: &str, table: &Table) -> Layout {
    let suffixes = [
        ("", Transform::Identity),
        ("_year", Transform::Year),
        ("_month", Transform::Month),
        ("_day", Transform::Day),
        ("_hour", Transform::Hour),
    ];
    let fields = path.split('/').filter_map(|folder| {
        let (key, _) = folder.split_once('=')?;
        suffixes.into_iter().find_map(|(suffix, transform)| {
            Some(PartitionField {
                column: table.column(&Name::new([key.strip_suffix(suffix)?]))?.name.clone(),
                transform,
            })
        })
    });
    let fields: Vec<_> = fields.collect();
    if fields.is_empty() { Layout::default() } else { Layout::partitioned(fields) }
}

fn value(column: &Column, cell: &Option<String>) -> Result<Option<Value>, String> {
    let Some(text) = cell else { return Ok(None) };
    let is_time = matches!(column.column_type, ColumnType::Timestamp | ColumnType::TimestampNtz);
    let value = column
        .column_type
        .parse(text)
        .or_else(|| Some(Value::Integer(parse_time(text).filter(|_| is_time)?.into())));
    value.map(Some).ok_or_else(|| {
        format!("`{text}` in column `{}` is not a {}", column.name, column.column_type)
    })
}

/// The script measures true bounds. Only those that the table's log keeps can skip a file.
fn add_files(table: &mut Table, kept: &[Option<Column>], rows: &[Cells]) -> Result<(), String> {
    let counts = |at: usize| {
        rows.iter()
            .map(|row| whole(row[at].as_deref().unwrap_or_default()))
            .collect::<Result<Vec<_>, _>>()
    };
    let mut files = Files { bytes: counts(0)?, rows: counts(1)?, columns: Vec::new() };
    let has_statistics = statistics_columns(table, &table.layout);
    let prefix = Reader::of(Engine::Spark, table.format).text_prefix;
    for (position, column) in kept.iter().enumerate() {
        let Some(index) = column
            .as_ref()
            .and_then(|column| table.columns.iter().position(|own| own.name == column.name))
        else {
            continue;
        };
        let (column, at) = (&mut table.columns[index], 2 + 3 * position);
        let bounds = |at: usize| {
            rows.iter().map(|row| value(column, &row[at])).collect::<Result<Vec<_>, _>>()
        };
        let (mut min, mut max, nulls) = (bounds(at)?, bounds(at + 1)?, counts(at + 2)?);
        (column.min, column.max) =
            (min.iter().flatten().min().cloned(), max.iter().flatten().max().cloned());
        let null_share = nulls.iter().map(|n| *n as f64).sum::<f64>()
            / files.rows.iter().map(|n| *n as f64).sum::<f64>().max(1.0);
        column.nulls = Some((null_share * table.rows as f64).round() as u64);
        let is_partition = table.layout.is_partitioned_by(&column.name);
        if !is_partition {
            min.iter_mut().flatten().for_each(|bound| shorten(bound, prefix, ""));
            max.iter_mut().flatten().for_each(|bound| shorten(bound, prefix, "\u{10ffff}"));
        }
        if is_partition || has_statistics[index] {
            let nulls = nulls.into_iter().map(Some).collect();
            files.columns.push(FileColumn {
                name: column.name.clone(),
                min: min.into(),
                max: max.into(),
                nulls,
                ..FileColumn::default()
            });
        }
    }
    table.files = Some(files).filter(|_| !rows.is_empty());
    Ok(())
}

fn shorten(bound: &mut Value, characters: usize, mark: &str) {
    if let Value::Text(text) = bound
        && let Some((end, _)) = text.char_indices().nth(characters)
    {
        text.replace_range(end.., mark);
    }
}

fn add_sample(table: &mut Table, kept: &[Option<Column>], rows: &[Cells]) -> Result<(), String> {
    let mut builder = SampleBuilder::new(rows.len());
    for (at, column) in kept.iter().enumerate() {
        if let Some(column) =
            column.as_ref().filter(|column| !matches!(column.column_type, ColumnType::Other(_)))
        {
            builder.add(
                column.name.clone(),
                rows.iter().map(|row| value(column, &row[at])).collect::<Result<_, _>>()?,
            );
        }
    }
    table.sample = Some(builder.finish()).filter(|sample| sample.rows > 0);
    Ok(())
}

/// `footers` have each Parquet column's bytes by its dotted path. Mapped names match none.
fn add_shares(table: &mut Table, footers: Vec<(&str, BTreeMap<String, f64>)>) {
    let chunks =
        || footers.iter().flat_map(|(_, sizes)| sizes).map(|(path, bytes)| (path, bytes.max(0.0)));
    let total: f64 = chunks().map(|(_, bytes)| bytes).sum();
    for column in &mut table.columns {
        let own = column.name.parts().join(".");
        let is_own = |path: &str| {
            path.strip_prefix(&own).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let bytes: f64 = chunks().filter(|(path, _)| is_own(path)).map(|(_, bytes)| bytes).sum();
        column.share = (bytes > 0.0).then_some(bytes / total);
    }
}
