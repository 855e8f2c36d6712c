//! One version of a table: reading its commit file.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::LOG_FOLDER;
use super::actions::Action;
use crate::error::At;
use crate::store::Place;
use crate::{Result, workers};

/// Lines are parsed on every core in blocks of about this size.
const BLOCK_BYTES: usize = 4 << 20;

/// What history needs to know of a commit.
#[derive(Clone)]
pub struct Summary {
    pub version: u64,
    pub info: Value,
    pub added_bytes: u64,
    /// The size of the commit file.
    pub log_bytes: usize,
}

pub fn place(table: &Place, version: u64) -> Result<Place> {
    table.join(&format!("{LOG_FOLDER}/{version:020}.json"))
}

pub fn read(table: &Place, version: u64) -> Result<(Summary, Vec<Action>)> {
    let place = place(table, version)?;
    let content = place.read()?;
    let mut actions: Vec<Action> = parse(&content, &place)?;
    let info = actions.iter_mut().find_map(|action| action.commit_info.take()).unwrap_or_default();
    let added = actions.iter().filter_map(|action| action.add.as_ref());
    let added_bytes = added.filter(|add| add.data_change).map(|add| add.size).sum();
    Ok((Summary { version, info: *info, added_bytes, log_bytes: content.len() }, actions))
}

/// Far quicker than [`read`], since it passes over the files' statistics.
pub fn summary(table: &Place, version: u64) -> Result<Summary> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Line {
        add: Option<Added>,
        commit_info: Option<Value>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Added {
        size: u64,
        #[serde(default)]
        data_change: bool,
    }
    let place = place(table, version)?;
    let content = place.read()?;
    let lines: Vec<Line> = parse(&content, &place)?;
    let added = lines.iter().filter_map(|line| line.add.as_ref());
    let added_bytes = added.filter(|add| add.data_change).map(|add| add.size).sum();
    let info = lines.into_iter().find_map(|line| line.commit_info).unwrap_or_default();
    Ok(Summary { version, info, added_bytes, log_bytes: content.len() })
}

pub fn parse<T: DeserializeOwned + Send>(content: &[u8], place: &Place) -> Result<Vec<T>> {
    let mut rest = std::str::from_utf8(content).at(place)?;
    let mut blocks = Vec::new();
    while !rest.is_empty() {
        let line_end = rest.bytes().skip(BLOCK_BYTES).position(|byte| byte == b'\n');
        let (block, after) = rest.split_at(line_end.map_or(rest.len(), |end| BLOCK_BYTES + end));
        blocks.push(block);
        rest = after;
    }
    let threads = if blocks.len() > 1 { workers::cores() } else { 1 };
    let parsed = workers::map(threads, blocks, |block| {
        let actions = serde_json::Deserializer::from_str(block).into_iter();
        actions.collect::<Result<Vec<T>, _>>().at(place)
    })?;
    Ok(parsed.into_iter().flatten().collect())
}

impl Summary {
    /// Milliseconds since 1970.
    pub fn time(&self) -> Option<i64> {
        self.info["inCommitTimestamp"].as_i64().or(self.info["timestamp"].as_i64())
    }

    pub fn operation(&self) -> &str {
        self.info["operation"].as_str().unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.info["operationParameters"][name].as_str().unwrap_or_default()
    }
}
