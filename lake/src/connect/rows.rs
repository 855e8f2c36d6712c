//! Spark's results, which arrive as Arrow.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, Fields};
use arrow::json::ArrayWriter;
use lakeplan_planner::stats::Column;
use lakeplan_planner::{Name, Value};

use crate::Result;
use crate::data::values;
use crate::error::At;

pub fn as_json(batches: &[RecordBatch]) -> Result<Vec<serde_json::Value>> {
    let mut writer = ArrayWriter::new(Vec::new());
    for batch in batches.iter().filter(|batch| batch.num_rows() > 0) {
        // Arrow does not know every name that Java has for a time zone.
        let zoneless = |column: &ArrayRef| match (column.data_type(), values::as_longs(column)) {
            (DataType::Timestamp(..), Some(micros)) => Arc::new(micros),
            _ => column.clone(),
        };
        let names = batch.schema_ref().fields().iter().map(|field| field.name());
        writer
            .write(&RecordBatch::try_from_iter(names.zip(batch.columns().iter().map(zoneless)))?)?;
    }
    writer.finish()?;
    serde_json::from_slice(&writer.into_inner()).at("Spark's result")
}

pub fn text(cell: &serde_json::Value) -> &str {
    cell.as_str().unwrap_or_default()
}

/// A number, or one that a map of strings holds.
pub fn count(cell: &serde_json::Value) -> Option<u64> {
    cell.as_u64().or_else(|| cell.as_str()?.parse().ok())
}

/// Each row's cells.
pub fn as_values(batches: &[RecordBatch]) -> Vec<Vec<Option<Value>>> {
    let rows = |batch: &RecordBatch| {
        let mut columns: Vec<_> =
            batch.columns().iter().map(|column| values::to_values(column).into_iter()).collect();
        let row = move |_| columns.iter_mut().map(|column| column.next().flatten()).collect();
        (0..batch.num_rows()).map(row)
    };
    batches.iter().flat_map(rows).collect()
}

/// The leaves, with their types named as a Delta log names them.
pub fn columns(fields: &Fields, parent: &[String]) -> Vec<Column> {
    let leaves = |field: &Arc<Field>| {
        let path = [parent, std::slice::from_ref(field.name())].concat();
        match field.data_type() {
            DataType::Struct(inner) if !is_variant(inner) => columns(inner, &path),
            other => {
                let column = Column::new(Name::new(path), type_name(other));
                vec![Column { not_null: !field.is_nullable(), ..column }]
            }
        }
    };
    fields.iter().flat_map(leaves).collect()
}

fn is_variant(fields: &Fields) -> bool {
    fields.iter().any(|field| field.metadata().contains_key("variant"))
}

fn type_name(data_type: &DataType) -> String {
    let of = |field: &Arc<Field>| type_name(field.data_type());
    match data_type {
        DataType::Int8 => "byte".into(),
        DataType::Int16 => "short".into(),
        DataType::Int32 => "integer".into(),
        DataType::Int64 => "long".into(),
        DataType::Float32 => "float".into(),
        DataType::Float64 => "double".into(),
        DataType::Utf8 => "string".into(),
        DataType::Date32 => "date".into(),
        DataType::Null => "void".into(),
        DataType::Timestamp(_, Some(_)) => "timestamp".into(),
        DataType::Timestamp(_, None) => "timestamp_ntz".into(),
        DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        DataType::List(element) => format!("array<{}>", of(element)),
        DataType::Map(entry, _) => match entry.data_type() {
            DataType::Struct(pair) => {
                format!("map<{}>", pair.iter().map(of).collect::<Vec<_>>().join(","))
            }
            _ => "map".into(),
        },
        DataType::Struct(fields) if is_variant(fields) => "variant".into(),
        DataType::Struct(fields) => {
            let members = fields.iter().map(|field| format!("{}:{}", field.name(), of(field)));
            format!("struct<{}>", members.collect::<Vec<_>>().join(","))
        }
        other => other.to_string().to_lowercase(),
    }
}
