//! A table's columns: their logical names, and the fields that hold them in data files.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use lakeplan_planner::stats::Column;
use lakeplan_planner::{ColumnType, Name};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde::Deserialize;
use serde_json::Value;

use super::actions::{Metadata, Protocol};
use crate::error::At;
use crate::{Error, Result};

#[derive(Clone, Default)]
pub struct Schema {
    /// In schema order. An array or a map is one leaf.
    pub leaves: Vec<Leaf>,
    /// What data files hold, by physical name: no partition columns, and no void ones.
    pub stored: Fields,
    /// Whether a file's fields are recognised by id, rather than by name.
    pub by_id: bool,
    /// A type that lakeplan cannot copy, such as `variant`.
    pub foreign_type: Option<String>,
    is_mapped: bool,
}

#[derive(Clone)]
pub struct Leaf {
    pub column: Column,
    pub physical: Name,
    pub is_partition: bool,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Type {
    Primitive(String),
    Struct { fields: Vec<Member> },
    Array { element_type: Box<Type> },
    Map { key_type: Box<Type>, value_type: Box<Type> },
    UserDefined { sql_type: Box<Type> },
}

#[derive(Deserialize)]
struct Member {
    name: String,
    #[serde(rename = "type")]
    member_type: Type,
    nullable: bool,
    #[serde(default)]
    metadata: Value,
}

impl Schema {
    pub fn new(metadata: &Metadata, protocol: &Protocol) -> Result<Self> {
        let Type::Struct { fields } =
            serde_json::from_str(&metadata.schema_string).at("its schema")?
        else {
            return Err(Error::at("its schema", "it is not a struct"));
        };
        let mode = metadata.property("delta.columnMapping.mode").map(str::to_lowercase);
        let mode = mode.filter(|mode| mode != "none" && protocol.min_reader_version >= 2);
        let by_id = mode.as_deref() == Some("id");
        let mut schema = Schema { by_id, is_mapped: mode.is_some(), ..Schema::default() };
        let mut stored = Vec::new();
        for member in &fields {
            let mut partitions = metadata.partition_columns.iter();
            let is_partition =
                partitions.any(|name| name.to_lowercase() == member.name.to_lowercase());
            schema.add_leaves(member, &[], &[], is_partition);
            stored.extend(schema.field(member).filter(|_| !is_partition));
        }
        schema.stored = stored.into();
        Ok(schema)
    }

    pub fn leaf(&self, name: &Name) -> Option<&Leaf> {
        self.leaves.iter().find(|leaf| leaf.column.name.matches(name))
    }

    pub fn logical_name(&self, physical: &Name) -> Option<Name> {
        let leaf = self.leaves.iter().find(|leaf| leaf.physical.matches(physical))?;
        Some(leaf.column.name.clone())
    }

    /// The stored fields that hold these leaves.
    pub fn fields_of<'a>(&self, leaves: impl Iterator<Item = &'a Leaf> + Clone) -> Fields {
        let is_needed =
            |name: &String| leaves.clone().any(|leaf| leaf.physical.parts()[0] == *name);
        self.stored.iter().filter(|field| is_needed(field.name())).cloned().collect()
    }

    fn physical_name(&self, member: &Member) -> String {
        let mapped = member.metadata["delta.columnMapping.physicalName"].as_str();
        mapped.filter(|_| self.is_mapped).unwrap_or(&member.name).to_owned()
    }

    fn add_leaves(
        &mut self,
        member: &Member,
        logical: &[String],
        physical: &[String],
        is_partition: bool,
    ) {
        let logical = [logical, std::slice::from_ref(&member.name)].concat();
        let physical = [physical, &[self.physical_name(member)]].concat();
        if let Type::Struct { fields } = &member.member_type {
            return fields
                .iter()
                .for_each(|inner| self.add_leaves(inner, &logical, &physical, false));
        }
        let column = Column {
            not_null: !member.nullable,
            comment: member.metadata["comment"].as_str().map(str::to_owned),
            ..Column::new(Name::new(logical), member.member_type.text())
        };
        self.leaves.push(Leaf { column, physical: Name::new(physical), is_partition });
    }

    /// Every field may be null, as in the files that Spark writes.
    fn field(&mut self, member: &Member) -> Option<Field> {
        let id = member.metadata["delta.columnMapping.id"].as_i64().filter(|_| self.is_mapped);
        let id = id.map(|id| (PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string()));
        let field =
            Field::new(self.physical_name(member), self.data_type(&member.member_type)?, true);
        Some(field.with_metadata(id.into_iter().collect::<HashMap<_, _>>()))
    }

    fn data_type(&mut self, of: &Type) -> Option<DataType> {
        let mut inner = |name, of: &Type, nullable| {
            let data_type = self.data_type(of);
            if data_type.is_none() {
                self.foreign_type.get_or_insert(of.text());
            }
            Some(Field::new(name, data_type?, nullable))
        };
        match of {
            Type::Primitive(name) if name == "void" => None,
            Type::Primitive(name) => primitive(name).or_else(|| {
                self.foreign_type = Some(name.clone());
                None
            }),
            Type::UserDefined { sql_type } => self.data_type(sql_type),
            Type::Array { element_type } => {
                Some(DataType::List(inner("element", element_type, true)?.into()))
            }
            Type::Map { key_type, value_type } => {
                let pair = vec![inner("key", key_type, false)?, inner("value", value_type, true)?];
                Some(DataType::Map(Arc::new(Field::new_struct("key_value", pair, false)), false))
            }
            Type::Struct { fields } => {
                let fields: Fields =
                    fields.iter().filter_map(|member| self.field(member)).collect();
                if fields.is_empty() {
                    self.foreign_type.get_or_insert(of.text());
                }
                (!fields.is_empty()).then_some(DataType::Struct(fields))
            }
        }
    }
}

fn primitive(name: &str) -> Option<DataType> {
    Some(match name {
        "boolean" => DataType::Boolean,
        "byte" => DataType::Int8,
        "short" => DataType::Int16,
        "integer" => DataType::Int32,
        "long" => DataType::Int64,
        "float" => DataType::Float32,
        "double" => DataType::Float64,
        "string" => DataType::Utf8,
        "binary" => DataType::Binary,
        "date" => DataType::Date32,
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        "timestamp_ntz" => DataType::Timestamp(TimeUnit::Microsecond, None),
        _ => match ColumnType::from(name) {
            ColumnType::Decimal { precision: precision @ ..=18, scale } => {
                DataType::Decimal64(precision, scale as i8)
            }
            ColumnType::Decimal { precision, scale } => {
                DataType::Decimal128(precision, scale as i8)
            }
            ColumnType::String => DataType::Utf8,
            _ => return None,
        },
    })
}

impl Type {
    /// As Spark SQL writes it.
    fn text(&self) -> String {
        match self {
            Type::Primitive(name) => name.clone(),
            Type::UserDefined { sql_type } => sql_type.text(),
            Type::Array { element_type } => format!("array<{}>", element_type.text()),
            Type::Map { key_type, value_type } => {
                format!("map<{},{}>", key_type.text(), value_type.text())
            }
            Type::Struct { fields } => {
                let members = fields.iter().map(|m| format!("{}:{}", m.name, m.member_type.text()));
                format!("struct<{}>", members.collect::<Vec<_>>().join(","))
            }
        }
    }
}
