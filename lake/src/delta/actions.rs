//! The lines of a commit, as the Delta protocol defines them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub type TextMap = BTreeMap<String, Option<String>>;

/// Tags on the files that lakeplan orders: the layout, by physical names, and the run.
pub const LAYOUT_TAG: &str = "lakeplan.layout";
pub const RUN_TAG: &str = "lakeplan.run";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub add: Option<Box<Add>>,
    pub remove: Option<Remove>,
    pub meta_data: Option<Box<Metadata>>,
    pub protocol: Option<Box<Protocol>>,
    pub domain_metadata: Option<Box<Domain>>,
    pub commit_info: Option<Box<Value>>,
    pub sidecar: Option<Box<Sidecar>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Add {
    pub path: String,
    #[serde(default)]
    pub partition_values: TextMap,
    pub size: u64,
    #[serde(default)]
    pub modification_time: i64,
    #[serde(default)]
    pub data_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stats: Option<String>,
    /// All that is left of `stats` where only some files keep their bounds.
    #[serde(skip)]
    pub rows_alone: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<TextMap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_vector: Option<Box<DeletionVector>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clustering_provider: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remove {
    pub path: String,
    pub deletion_vector: Option<Box<DeletionVector>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeletionVector {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    pub size_in_bytes: u32,
    pub cardinality: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default)]
    pub schema_string: String,
    #[serde(default)]
    pub partition_columns: Vec<String>,
    #[serde(default)]
    pub configuration: TextMap,
    /// Kept, so that changing a property changes nothing else.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Protocol {
    pub min_reader_version: u32,
    pub min_writer_version: u32,
    pub reader_features: Option<Vec<String>>,
    pub writer_features: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Domain {
    pub domain: String,
    pub configuration: String,
    pub removed: bool,
}

#[derive(Deserialize)]
pub struct Sidecar {
    pub path: String,
}

/// A file's identity in the log: the same path with other deleted rows is another file.
pub fn file_key(path: &str, deleted: Option<&DeletionVector>) -> String {
    // Writers differ in which characters they encode.
    let path = match path.contains('%') {
        true => percent_encoding::percent_decode_str(path).decode_utf8_lossy(),
        false => path.into(),
    };
    match deleted {
        None => path.into_owned(),
        Some(vector) => {
            let DeletionVector { storage_type, path_or_inline_dv, offset, .. } = vector;
            format!("{path}\0{storage_type}{path_or_inline_dv}@{offset:?}")
        }
    }
}

pub fn rows_in(stats: &str) -> Option<u64> {
    // Nearly every writer puts the count first, which spares parsing the bounds.
    match stats.strip_prefix("{\"numRecords\":") {
        Some(rest) => rest.split([',', '}']).next()?.trim().parse().ok(),
        None => serde_json::from_str::<Value>(stats).ok()?["numRecords"].as_u64(),
    }
}

impl Remove {
    pub fn key(&self) -> String {
        file_key(&self.path, self.deletion_vector.as_deref())
    }
}

impl Add {
    pub fn key(&self) -> String {
        file_key(&self.path, self.deletion_vector.as_deref())
    }

    pub fn tag(&self, name: &str) -> Option<&str> {
        self.tags.as_ref()?.get(name)?.as_deref()
    }

    pub fn deleted_rows(&self) -> u64 {
        self.deletion_vector.as_ref().map_or(0, |vector| vector.cardinality)
    }

    /// The rows in the file, deleted ones too, where the log says.
    pub fn stored_rows(&self) -> Option<u64> {
        self.rows_alone.or_else(|| rows_in(self.stats.as_deref()?))
    }

    /// An empty value is a null.
    pub fn partition_value(&self, physical_name: &str) -> Option<&str> {
        self.partition_values.get(physical_name)?.as_deref().filter(|text| !text.is_empty())
    }
}

impl Metadata {
    pub fn property(&self, name: &str) -> Option<&str> {
        let mut properties = self.configuration.iter();
        properties.find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_deref()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.property(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

impl Protocol {
    /// The features listed, or those that an older version number implies.
    pub fn features(&self) -> Vec<String> {
        let implied = [
            (2, "appendOnly"),
            (2, "invariants"),
            (3, "checkConstraints"),
            (4, "changeDataFeed"),
            (4, "generatedColumns"),
            (5, "columnMapping"),
            (6, "identityColumns"),
        ];
        let implied =
            implied.iter().filter(|(since, _)| (*since..7).contains(&self.min_writer_version));
        let listed = self.writer_features.iter().chain(&self.reader_features).flatten().cloned();
        let mut features: Vec<_> =
            implied.map(|(_, name)| (*name).to_owned()).chain(listed).collect();
        features.sort();
        features.dedup();
        features
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features().iter().any(|known| known == feature)
    }
}
