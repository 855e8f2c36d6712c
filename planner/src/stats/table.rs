//! One table's statistics.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Encoding, Sample, ValueList};
use crate::{ColumnType, Layout, Name, Value};

// `remote = "Self"` lets `json` wrap the derived code, to type each value by its column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Table {
    pub name: Name,
    #[serde(default)]
    pub format: Format,
    /// 0 where unknown.
    #[serde(default, deserialize_with = "super::json::count")]
    pub rows: u64,
    /// 0 where unknown.
    #[serde(default, deserialize_with = "super::json::size")]
    pub bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "super::json::optional_count")]
    pub file_count: Option<u64>,
    /// Every leaf in schema order, partition columns too. An array or a map is one leaf.
    pub columns: Vec<Column>,
    /// Here `statistics_columns` lists the columns that new files get statistics on.
    #[serde(default, deserialize_with = "super::json::layout")]
    pub layout: Layout,
    #[serde(default, skip_serializing_if = "is_default")]
    pub writes: Writes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The Delta version or Iceberg snapshot that was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub properties: BTreeMap<String, String>,
    /// Delta table features in force, such as `clustering` and `rowTracking`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub features: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Files>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample: Option<Sample>,
    /// Set on a table that came through a link, which leaves out its id, location, comments,
    /// properties and most of its columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub abridged: Option<Abridged>,
}

/// What a link keeps of a table's identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Abridged {
    /// Checksums of the id, where it is known, and of the schema.
    Fingerprint { id: Option<u32>, schema: u32 },
    /// Nothing, not even its name.
    Disguised,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    #[serde(alias = "Delta", alias = "DELTA")]
    Delta,
    #[serde(alias = "Iceberg", alias = "ICEBERG")]
    Iceberg,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: Name,
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "super::json::optional_count")]
    pub distinct: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "super::json::optional_count")]
    pub nulls: Option<u64>,
    /// The part of the table's bytes that this column holds today.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Encoding>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_null: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

/// How the table is written, which sets the upkeep of a layout and what is safe to change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Writes {
    #[serde(deserialize_with = "super::json::size")]
    pub appended_bytes_per_day: u64,
    /// Bytes of files that MERGE, UPDATE and DELETE rewrite.
    #[serde(deserialize_with = "super::json::size")]
    pub merged_bytes_per_day: u64,
    /// Whole-table overwrites.
    pub rebuilds_per_day: f64,
    /// Its partitions or keys decide what an overwrite replaces.
    pub dynamic_overwrite: bool,
    /// Writers in its history that Liquid Clustering would lock out, such as `delta-rs`.
    pub other_writers: Vec<String>,
    /// Something else runs OPTIMIZE on it again and again, which would erase a fitted layout.
    #[serde(skip_serializing_if = "is_default")]
    pub optimized_by_others: bool,
}

/// The live files, or a fair sample of them, one entry each in every list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Files {
    pub bytes: Vec<u64>,
    pub rows: Vec<u64>,
    pub columns: Vec<FileColumn>,
}

/// One column's bounds as the table's log has them; `None` is a missing statistic.
/// A partition value is both bounds, and a null partition has as many nulls as rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileColumn {
    pub name: Name,
    pub min: ValueList,
    pub max: ValueList,
    pub nulls: Vec<Option<u64>>,
    /// Each file's bucket, where Iceberg buckets on this column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buckets: Vec<Option<u32>>,
}

/// How much is known about a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Summary,
    Files,
    Sample,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Table {
    pub fn level(&self) -> Level {
        match (&self.sample, &self.files) {
            (Some(_), _) => Level::Sample,
            (None, Some(_)) => Level::Files,
            (None, None) => Level::Summary,
        }
    }

    pub fn column(&self, name: &Name) -> Option<&Column> {
        self.columns.iter().find(|column| column.name.matches(name))
    }

    pub fn has_feature(&self, feature: &str) -> bool {
        self.features.iter().any(|known| known == feature)
    }

    /// Whether `writes` comes from its commits. Only what reads those learns its version.
    pub fn has_history(&self) -> bool {
        self.version.is_some()
    }

    /// Enough to tell later whether a table is still this one, with this schema.
    pub fn fingerprint(&self) -> Abridged {
        let checksum = |text: &str| {
            let mut crc = flate2::Crc::new();
            crc.update(text.as_bytes());
            crc.sum()
        };
        let column = |column: &Column| format!("{} {}\n", column.name, column.column_type);
        self.abridged.unwrap_or_else(|| Abridged::Fingerprint {
            id: self.id.as_deref().map(checksum),
            schema: checksum(&self.columns.iter().map(column).collect::<String>()),
        })
    }

    /// The table's identity, schema and settings, with none of its values.
    pub fn outline(&self) -> Table {
        let columns = self.columns.iter().map(|column| Column {
            not_null: column.not_null,
            comment: column.comment.clone(),
            ..Column::new(column.name.clone(), column.column_type.clone())
        });
        Table {
            name: self.name.clone(),
            columns: columns.collect(),
            layout: self.layout.clone(),
            writes: self.writes.clone(),
            id: self.id.clone(),
            location: self.location.clone(),
            comment: self.comment.clone(),
            properties: self.properties.clone(),
            features: self.features.clone(),
            files: None,
            sample: None,
            ..*self
        }
    }
}

impl Column {
    pub fn new(name: impl Into<Name>, column_type: impl Into<ColumnType>) -> Self {
        Column {
            name: name.into(),
            column_type: column_type.into(),
            min: None,
            max: None,
            distinct: None,
            nulls: None,
            share: None,
            encoding: None,
            not_null: false,
            comment: None,
        }
    }
}

impl Files {
    pub fn column(&self, name: &Name) -> Option<&FileColumn> {
        self.columns.iter().find(|column| column.name == *name)
    }
}
