//! The statistics file. Values are written as their column's type reads: `"1998-12-01"`, `"0.05"`.

use std::collections::BTreeSet;

use serde::de::{self, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Statistics, Table, sample};
use crate::layout::{LayoutKind, PartitionField};
use crate::log::spelling;
use crate::{ColumnType, Layout, Name, Value, calendar, units};

const VERSION: u64 = 1;
/// The largest integer that every JSON reader keeps exact.
const SAFE_INTEGER: u128 = (1 << 53) - 1;

#[derive(Debug, thiserror::Error)]
pub enum StatisticsError {
    #[error(
        "{0}; statistics look like {{\"version\": 1, \"tables\": [...]}}, as `lakeplan stats` writes them"
    )]
    Malformed(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error(
        "these statistics have version {0}, and this lakeplan reads version {VERSION}; upgrade it"
    )]
    Version(u32),
    #[error("table `{0}` is listed twice; remove one, or qualify the names")]
    Duplicate(Name),
}

#[derive(Serialize, Deserialize)]
struct Document<T> {
    #[serde(deserialize_with = "count")]
    version: u64,
    tables: T,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    views: Vec<super::View>,
}

impl Statistics {
    pub fn from_json(text: &str) -> Result<Self, StatisticsError> {
        Statistics::read(serde_json::de::StrRead::new(text.trim_start_matches('\u{feff}')))
    }

    /// Never holds the file's text, which for thousands of tables is as large as the result.
    pub fn from_reader(reader: impl std::io::BufRead) -> Result<Self, StatisticsError> {
        Statistics::read(serde_json::de::IoRead::new(reader))
    }

    fn read<'de>(source: impl serde_json::de::Read<'de>) -> Result<Self, StatisticsError> {
        let document: Document<Vec<Table>> =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::new(source))?;
        if document.version != VERSION {
            return Err(StatisticsError::Version(document.version.try_into().unwrap_or(u32::MAX)));
        }
        let mut seen = BTreeSet::new();
        let is_repeat = |table: &&Table| !seen.insert(table.name.to_string().to_lowercase());
        match document.tables.iter().find(is_repeat) {
            Some(table) => Err(StatisticsError::Duplicate(table.name.clone())),
            None => Ok(Statistics { tables: document.tables, views: document.views }),
        }
    }

    pub fn to_json(&self) -> String {
        // Every key is a string and every number finite, so this cannot fail.
        let views = self.views.clone();
        serde_json::to_string(&Document { version: VERSION, tables: &self.tables, views })
            .unwrap_or_default()
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut written = self.clone();
        convert_values(&mut written, |column_type, value| Some(to_written(column_type, value)))
            .map_err(serde::ser::Error::custom)?;
        Table::serialize(&written, serializer)
    }
}

impl<'de> Deserialize<'de> for Table {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut table = Table::deserialize(deserializer)?;
        let read = |column_type: &ColumnType, value: &Value| {
            let text = ColumnType::String.format(value);
            // A date in another spelling, where it can be read only one way.
            let respelled = || {
                let is_date = column_type.is_temporal() && text.parse::<f64>().is_err();
                let micros = spelling::time(&text, &mut None).ok().filter(|_| is_date)?;
                column_type.parse(&calendar::from_micros(micros).to_string())
            };
            column_type.parse(&text).or_else(respelled)
        };
        convert_values(&mut table, read)
            .and_then(|()| settle_layout(&mut table))
            .and_then(|()| check(&table))
            .map_err(|problem| D::Error::custom(format!("table `{}`: {problem}", table.name)))?;
        Ok(table)
    }
}

fn to_written(column_type: &ColumnType, value: &Value) -> Value {
    match (column_type, value) {
        (ColumnType::Int | ColumnType::Long, Value::Integer(n))
            if n.unsigned_abs() <= SAFE_INTEGER =>
        {
            value.clone()
        }
        (_, Value::Float(number)) if number.is_finite() => value.clone(),
        _ => Value::Text(column_type.format(value)),
    }
}

fn convert_values(
    table: &mut Table,
    convert: impl Fn(&ColumnType, &Value) -> Option<Value>,
) -> Result<(), String> {
    let convert = |name: &Name, column_type: &ColumnType, bound: Option<Value>| {
        let Some(value) = bound else { return Ok(None) };
        convert(column_type, &value).map(Some).ok_or_else(|| {
            let text = ColumnType::String.format(&value);
            let hint = if column_type.is_temporal() { ", written year-month-day" } else { "" };
            format!("`{text}` in column `{name}` is not a {column_type}{hint}")
        })
    };
    for column in &mut table.columns {
        for bound in [&mut column.min, &mut column.max] {
            *bound = convert(&column.name, &column.column_type, bound.take())?;
        }
    }
    let type_of = |name: &Name| match table.columns.iter().find(|column| column.name == *name) {
        Some(column) => Ok(&column.column_type),
        None => Err(format!("`{name}` has bounds or a sample but is not among the columns")),
    };
    for column in table.files.iter_mut().flat_map(|files| &mut files.columns) {
        column.nulls.shrink_to_fit();
        let column_type = type_of(&column.name)?;
        for list in [&mut column.min, &mut column.max] {
            let converted = list.iter().map(|bound| convert(&column.name, column_type, bound));
            *list = converted.collect::<Result<_, _>>()?;
        }
    }
    for column in table.sample.iter().flat_map(|sample| &sample.columns) {
        type_of(&column.name)?;
    }
    Ok(())
}

/// Spells a typed layout's columns as the schema does, and fills in what its kind implies.
fn settle_layout(table: &mut Table) -> Result<(), String> {
    let mut layout = table.layout.clone();
    if layout.kind == LayoutKind::Partition && layout.partitions.is_empty() {
        layout.partitions = layout.columns.iter().cloned().map(PartitionField::identity).collect();
    }
    let partitions = layout.partitions.iter_mut().map(|field| &mut field.column);
    for name in layout.columns.iter_mut().chain(partitions) {
        let column = table
            .column(name)
            .ok_or(format!("its layout names `{name}`, which is not a column"))?;
        name.clone_from(&column.name);
    }
    table.layout = layout;
    Ok(())
}

fn check(table: &Table) -> Result<(), String> {
    for column in &table.columns {
        if column.min.as_ref().zip(column.max.as_ref()).is_some_and(|(min, max)| min > max) {
            return Err(format!("column `{}` has its min above its max", column.name));
        }
        if column.share.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Err(format!("the share of column `{}` is not between 0 and 1", column.name));
        }
    }
    if let Some(files) = &table.files {
        let count = files.bytes.len();
        let whole = files.columns.iter().all(|column| {
            [column.min.len(), column.max.len(), column.nulls.len()] == [count; 3]
                && [0, count].contains(&column.buckets.len())
        });
        if !whole || files.rows.len() != count {
            return Err("the lists under `files` differ in length".to_owned());
        }
    }
    let Some(sample) = &table.sample else { return Ok(()) };
    if sample.rows > sample::MAX_ROWS {
        return Err(format!("its sample has more than the limit of {} rows", sample::MAX_ROWS));
    }
    let damaged = sample.columns.iter().find(|column| column.unpack(sample.rows).is_none());
    damaged.map_or(Ok(()), |column| Err(format!("the sample of `{}` is damaged", column.name)))
}

/// A count of bytes, or a size such as `"1.5TB"`.
pub(super) fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let text = ColumnType::String.format(&Value::deserialize(deserializer)?);
    units::parse_bytes(&text).map_err(D::Error::custom)
}

/// A whole number, which may be written `5e6` or in quotes.
pub(super) fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Ok(optional_count(deserializer)?.unwrap_or(0))
}

pub(super) fn optional_count<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<u64>, D::Error> {
    let read = |value: Value| {
        let text = ColumnType::String.format(&value);
        let whole = || text.parse::<f64>().ok().filter(|n| *n >= 0.0 && n.fract() == 0.0);
        let count = text.parse().ok().or_else(|| whole().map(|number| number as u64));
        count.ok_or_else(|| D::Error::custom(format!("`{text}` is not a count")))
    };
    Option::<Value>::deserialize(deserializer)?.map(read).transpose()
}

/// A layout as an object, or as a pin is written.
pub(super) fn layout<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Layout, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Null => Ok(Layout::default()),
        serde_json::Value::String(text) if text == "none" => Ok(Layout::default()),
        serde_json::Value::String(text) => text.parse().map_err(D::Error::custom),
        object => serde_json::from_value(object).map_err(D::Error::custom),
    }
}

/// Untyped: only inside a [`Table`] does a value survive being written.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Integer(n) if n.unsigned_abs() <= SAFE_INTEGER => {
                serializer.serialize_i64(*n as i64)
            }
            Value::Integer(n) => serializer.collect_str(n),
            Value::Float(number) => serializer.serialize_f64(number.0),
            Value::Text(text) => serializer.serialize_str(text),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl de::Visitor<'_> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a number or a string")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Text(value.to_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Integer(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Integer(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::Text(value.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::SampleBuilder;

    const TYPED: &str = r#"{"version": 1, "tables": [{
        "name": "sales.orders", "rows": 1000, "bytes": "2GB", "layout": "partition(DAY)",
        "columns": [
            {"name": "day", "type": "DATE", "min": "2026-01-01", "max": "2026-12-31"},
            {"name": "id", "type": "bigint", "min": 1, "max": "9223372036854775807"},
            {"name": "price", "type": "decimal(10, 2)", "min": 0.05, "max": "99.99"}]}]}"#;

    #[test]
    fn a_typed_summary_is_read_by_its_column_types() {
        let table = &Statistics::from_json(TYPED).unwrap().tables[0];
        assert_eq!(table.bytes, 2 << 30);
        assert_eq!(table.layout.partitions, [PartitionField::identity("day")]);
        assert_eq!(table.columns[1].max, Some(Value::Integer(i64::MAX.into())));
        assert_eq!(table.columns[2].min, Some(Value::Integer(5)));
    }

    #[test]
    fn statistics_with_a_sample_survive_their_file() {
        let mut statistics = Statistics::from_json(TYPED).unwrap();
        let mut builder = SampleBuilder::new(9000);
        let prices = (0..9000).map(|n| (n % 7 > 0).then_some(Value::Integer(n * n % 5003)));
        builder.add("price".into(), prices.collect());
        statistics.tables[0].sample = Some(builder.finish());
        assert_eq!(Statistics::from_json(&statistics.to_json()).unwrap(), statistics);
    }

    #[test]
    fn a_mistake_is_named_with_its_place() {
        let error = Statistics::from_json(&TYPED.replace("2026-01-01", "01/02/2026")).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("`01/02/2026` in column `day` is not a date"), "{message}");
        assert!(message.contains("line 6"), "{message}");
    }
}
