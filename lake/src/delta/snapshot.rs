//! A table at one version: a checkpoint, with the later commits replayed over it.

use std::collections::{BTreeMap, HashMap};

use lakeplan_planner::Name;
use serde_json::Value;

use super::actions::{Action, Add, Metadata, Protocol};
use super::commit::{self, Summary};
use super::listing::Listing;
use super::schema::Schema;
use super::{LOG_FOLDER, checkpoint};
use crate::error::At;
use crate::store::{Place, if_found};
use crate::{Error, Result, workers};

/// Features that change how a table is read, and that lakeplan reads correctly.
const READER_FEATURES: [&str; 11] = [
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
];

#[derive(Clone)]
pub struct Snapshot {
    pub place: Place,
    pub version: u64,
    pub protocol: Protocol,
    pub metadata: Metadata,
    pub schema: Schema,
    /// By [`Add::key`].
    files: HashMap<String, Box<Add>, ahash::RandomState>,
    domains: BTreeMap<String, String>,
    /// The commits since the checkpoint, oldest first.
    replayed: Vec<Summary>,
}

impl Snapshot {
    pub fn latest(table: &Place) -> Result<Self> {
        Self::at(table, None)
    }

    pub fn at(table: &Place, version: Option<u64>) -> Result<Self> {
        Self::read(table, version, usize::MAX)
    }

    /// For statistics only: past about `bounded` files, a checkpoint's lose their bounds.
    pub fn abridged(table: &Place, bounded: usize) -> Result<Self> {
        Self::read(table, None, bounded)
    }

    fn read(table: &Place, version: Option<u64>, bounded: usize) -> Result<Self> {
        let log = table.join(LOG_FOLDER)?;
        let listing = Listing::read(&log)?;
        let version = version.or(listing.latest()).ok_or(Error::NoTables(table.to_string()))?;
        let mut snapshot = Snapshot {
            place: table.clone(),
            version,
            protocol: Protocol::default(),
            metadata: Metadata::default(),
            schema: Schema::default(),
            files: HashMap::default(),
            domains: BTreeMap::new(),
            replayed: Vec::new(),
        };
        let mut next = 0;
        if let Some((at, names)) = listing.checkpoints.range(..=version).next_back() {
            checkpoint::read(&log, names, bounded, |actions| snapshot.replay(actions))?;
            next = at + 1;
        }
        let threads = if table.is_remote() { workers::WAITING } else { workers::cores() };
        for first in (next..=version).step_by(64) {
            let versions = first..=version.min(first + 63);
            for (summary, actions) in workers::map(threads, versions, |v| commit::read(table, v))? {
                snapshot.replay(actions);
                snapshot.replayed.push(summary);
            }
        }
        snapshot.settle()?;
        Ok(snapshot)
    }

    /// Takes in the commits that were made since it was read.
    pub fn catch_up(&mut self) -> Result<()> {
        while let Some((summary, actions)) = if_found(commit::read(&self.place, self.version + 1))?
        {
            self.replay(actions);
            self.replayed.push(summary);
            self.version += 1;
        }
        self.settle()
    }

    fn replay(&mut self, actions: Vec<Action>) {
        for remove in actions.iter().filter_map(|action| action.remove.as_ref()) {
            self.files.remove(&remove.key());
        }
        self.files.reserve(actions.len());
        for action in actions {
            if let Some(add) = action.add {
                self.files.insert(add.key(), add);
            }
            if let Some(metadata) = action.meta_data {
                self.metadata = *metadata;
                // A checkpoint leaves nulls out, and must not look like a change.
                self.metadata.other.retain(|_, value| !value.is_null());
            }
            if let Some(protocol) = action.protocol {
                self.protocol = *protocol;
            }
            match action.domain_metadata {
                Some(domain) if domain.removed => self.domains.remove(&domain.domain),
                Some(domain) => self.domains.insert(domain.domain, domain.configuration),
                None => None,
            };
        }
    }

    fn settle(&mut self) -> Result<()> {
        let version = self.protocol.min_reader_version;
        let mut features = self.protocol.reader_features.iter().flatten();
        let problem = match features.find(|feature| !READER_FEATURES.contains(&feature.as_str())) {
            Some(feature) => format!("it needs the feature `{feature}`; reach it through Spark"),
            None if version > 3 => {
                format!("it needs reader version {version}; reach it through Spark")
            }
            None if version == 0 || self.metadata.id.is_empty() => {
                "its log has no protocol or no metadata".to_owned()
            }
            None => {
                self.schema = Schema::new(&self.metadata, &self.protocol).at(&self.place)?;
                return Ok(());
            }
        };
        Err(Error::at(&self.place, problem))
    }

    pub fn file(&self, key: &str) -> Option<&Add> {
        self.files.get(key).map(Box::as_ref)
    }

    /// Oldest first.
    pub fn files(&self) -> Vec<&Add> {
        // The start of a key settles most ties without a jump to its text.
        let start = |key: &str| key.as_bytes().first_chunk().map(|b| u128::from_be_bytes(*b));
        let files = self.files.iter();
        let mut files: Vec<_> =
            files.map(|(key, add)| ((add.modification_time, start(key), key), add)).collect();
        files.sort_unstable_by_key(|(order, _)| *order);
        files.into_iter().map(|(_, add)| add.as_ref()).collect()
    }

    pub fn bytes(&self) -> u64 {
        self.files.values().map(|add| add.size).sum()
    }

    /// The commits that the log still holds, newest first. Each is read when it is asked for.
    pub fn history(&self) -> impl Iterator<Item = Result<Summary>> {
        let older = (0..self.version + 1 - self.replayed.len() as u64).rev();
        let older =
            older.map_while(|version| if_found(commit::summary(&self.place, version)).transpose());
        self.replayed.iter().rev().cloned().map(Ok).chain(older)
    }

    /// The keys of Liquid Clustering, by their logical names.
    pub fn clustering_keys(&self) -> Vec<Name> {
        let domain = self.domains.get("delta.clustering").or(self.domains.get("delta.liquid"));
        let domain: Value =
            domain.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let logical = |key: &Value| {
            let path = match key.get("physicalName").unwrap_or(key) {
                Value::Array(parts) => Name::new(parts.iter().filter_map(Value::as_str)),
                other => Name::from(other.as_str().unwrap_or_default()),
            };
            self.schema.logical_name(&path).unwrap_or(path)
        };
        domain["clusteringColumns"].as_array().into_iter().flatten().map(logical).collect()
    }
}
