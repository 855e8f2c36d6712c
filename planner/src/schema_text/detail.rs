//! `DESCRIBE DETAIL` output: as CSV, as JSON, or as `show()` prints it, across or down.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::layout::PartitionField;
use crate::log::csv::{DELIMITERS, has_escapes, is_total, reader};
use crate::log::spelling::number;
use crate::stats::{Format, Table};
use crate::{Layout, LayoutKind, Name, Statistics};

/// Cells by their [`key`].
pub type Row = BTreeMap<String, String>;

/// A heading's words, in any spelling, run together.
pub fn key(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

pub fn is_start(line: &str) -> bool {
    let is_key = |word: &str| key(word) == "sizeinbytes";
    line.starts_with("-RECORD")
        || (line.split([',', ';', '\t', '|', ':']).any(is_key) && !line.contains("\"Event\""))
}

/// An error comes with the number of lines before it.
pub fn read(text: &str) -> Result<Statistics, (usize, String)> {
    let rows = match text.trim_start() {
        json if json.starts_with(['{', '[']) => json_rows(json)?,
        listing if listing.starts_with("-RECORD") => {
            listing.split("-RECORD").skip(1).map(listed_row).collect()
        }
        _ => delimited_rows(text),
    };
    let tables =
        rows.iter().map(table).collect::<Result<_, _>>().map_err(|problem| (0, problem))?;
    Ok(Statistics { tables, ..Statistics::default() })
}

fn json_rows(text: &str) -> Result<Vec<Row>, (usize, String)> {
    let values = serde_json::Deserializer::from_str(text)
        .into_iter::<Value>()
        .collect::<Result<Vec<_>, _>>();
    let values = values
        .map_err(|error| (error.line().saturating_sub(1), format!("not valid JSON: {error}")))?;
    Ok(values
        .iter()
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
        .map(json_row)
        .collect())
}

pub fn json_row(object: &Value) -> Row {
    let cells = object.as_object().into_iter().flatten();
    cells
        .map(|(name, value)| {
            (key(name), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        })
        .collect()
}

fn listed_row(record: &str) -> Row {
    record
        .lines()
        .filter_map(|line| line.split_once('|'))
        .map(|(name, cell)| (key(name), cell.trim().to_owned()))
        .collect()
}

fn delimited_rows(text: &str) -> Vec<Row> {
    let first = text.lines().next().unwrap_or_default();
    let delimiter = DELIMITERS
        .into_iter()
        .max_by_key(|delimiter| first.bytes().filter(|byte| byte == delimiter).count());
    let (mut rows, mut header) = (Vec::new(), Vec::new());
    for record in reader(delimiter.unwrap_or(b','), has_escapes(text), text.as_bytes())
        .into_records()
        .flatten()
    {
        let is_rule = |cell: &str| cell.chars().all(|c| "+-=: ".contains(c));
        if record.iter().any(|cell| key(cell) == "sizeinbytes") {
            header = record.iter().map(key).collect();
        } else if record.iter().filter(|cell| !is_rule(cell)).count() > 1
            && !record.get(0).is_some_and(|cell| is_total(cell.as_bytes()))
        {
            rows.push(
                header
                    .iter()
                    .cloned()
                    .zip(record.iter().map(|cell| cell.trim().to_owned()))
                    .collect(),
            );
        }
    }
    rows
}

/// `["a","b"]` or `[a, b]`.
fn list(cell: &str) -> Vec<String> {
    serde_json::from_str(cell).unwrap_or_else(|_| {
        let items = cell
            .trim_matches(['[', ']'])
            .split(',')
            .map(|item| item.trim().trim_matches(['"', '\'']));
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    })
}

/// `{"a":"1"}` or `{a -> 1, b -> x,y}`.
fn map(cell: &str) -> BTreeMap<String, String> {
    serde_json::from_str(cell).unwrap_or_else(|_| {
        let entries =
            cell.trim_matches(['{', '}']).split(", ").filter_map(|entry| entry.split_once(" -> "));
        entries.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    })
}

pub fn table(row: &Row) -> Result<Table, String> {
    let cell = |name: &str| {
        row.get(name)
            .map(String::as_str)
            .filter(|cell| !cell.is_empty() && !cell.eq_ignore_ascii_case("null"))
    };
    if ["name", "partitioncolumns", "clusteringcolumns", "properties"]
        .into_iter()
        .filter_map(cell)
        .any(|cell| cell.ends_with("..."))
    {
        return Err(
            "this DESCRIBE DETAIL output is cut off with `...`; print it with show(truncate=False)"
                .into(),
        );
    }
    let folder = || {
        cell("location")?.trim_end_matches('/').rsplit('/').next().map(|folder| Name::new([folder]))
    };
    let name = cell("name")
        .map(Name::from)
        .or_else(folder)
        .ok_or("a DESCRIBE DETAIL row has neither a name nor a location")?;
    let whole = |column: &str| {
        let read = |text| {
            number(text, true)
                .map(|n| n as u64)
                .ok_or(format!("table `{name}`: `{text}` under {column} is not a number"))
        };
        cell(column).map(read).transpose()
    };
    let names = |column| cell(column).map(list).unwrap_or_default();
    let (partitions, keys) = (names("partitioncolumns"), names("clusteringcolumns"));
    let layout = match () {
        () if !keys.is_empty() => Layout::new(LayoutKind::Liquid, keys),
        () if !partitions.is_empty() => Layout::partitioned(
            partitions
                .into_iter()
                .map(|column| PartitionField::identity(Name::new([column])))
                .collect(),
        ),
        () => Layout::default(),
    };
    Ok(Table {
        format: if cell("format").is_some_and(|format| format.eq_ignore_ascii_case("iceberg")) {
            Format::Iceberg
        } else {
            Format::Delta
        },
        bytes: whole("sizeinbytes")?
            .ok_or(format!("table `{name}` has no sizeInBytes; copy its whole row"))?,
        rows: whole("numrows")?.or(whole("numrecords")?).unwrap_or(0),
        file_count: whole("numfiles")?,
        layout,
        id: cell("id").map(str::to_owned),
        location: cell("location").map(str::to_owned),
        comment: cell("description").map(str::to_owned),
        properties: cell("properties").map(map).unwrap_or_default(),
        features: names("tablefeatures"),
        name,
        ..Table::default()
    })
}
