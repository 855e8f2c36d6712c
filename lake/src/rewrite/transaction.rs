//! Commits a swap of files with `dataChange=false`, and finds out what became of the commit.

use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};

use super::Outcome;
use crate::delta::actions::{Add, Metadata};
use crate::delta::{Snapshot, commit, now};
use crate::store::{Place, if_found};
use crate::{Error, Result};

const MAX_WAITS: u32 = 24;
const SENDS: usize = 3;

#[derive(Default)]
pub struct Change {
    pub removes: Vec<Add>,
    pub adds: Vec<Add>,
    pub metadata: Option<Metadata>,
    pub parameters: Value,
    /// Kept in the commit's information, for `rollback`.
    pub record: Value,
}

pub enum Committed {
    Yes,
    /// The log holds another writer's commit at that version.
    Taken,
    /// The commit is certainly absent.
    Failed(Error),
}

/// Commits the version after `snapshot`. An error means that the outcome is unknown.
pub fn commit(snapshot: &Snapshot, change: &Change) -> Result<Committed> {
    let (table, version) = (&snapshot.place, snapshot.version + 1);
    let id = uuid::Uuid::new_v4().to_string();
    let content = match change.lines(snapshot, &id) {
        Ok(lines) => Bytes::from(lines),
        Err(error) => return Ok(Committed::Failed(error)),
    };
    let mut problem = String::new();
    for _ in 0..SENDS {
        let failure = match commit::place(table, version)?.write_if_absent(content.clone()) {
            Ok(true) => return Ok(Committed::Yes),
            other => other.err(),
        };
        // After a lost reply the name is taken by our own commit, so only its content tells.
        match (if_found(commit::read(table, version)), failure) {
            (Ok(Some((found, _))), _) if found.info["txnId"] == id => return Ok(Committed::Yes),
            (Ok(Some(_)), _) => return Ok(Committed::Taken),
            // A request to a server may still arrive. A write to a disk is over.
            (Ok(None), Some(error)) if !table.is_remote() => return Ok(Committed::Failed(error)),
            (Err(error), _) | (_, Some(error)) => problem = error.to_string(),
            (Ok(None), None) => problem = "another write of it is under way".to_owned(),
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    Err(Error::Refused(format!(
        "it is unknown whether version {version} was committed ({problem}). The rows are the same \
         either way, and no file was removed; run the command again"
    )))
}

/// A store that ignores the condition would let a commit overwrite another writer's.
pub fn check_store(table: &Place) -> Result<()> {
    if !table.is_remote() {
        return Ok(());
    }
    let probe = table.join(&format!(".lakeplan-{}", uuid::Uuid::new_v4()))?;
    probe.write_if_absent(Bytes::from_static(b"1"))?;
    let overwritten = probe.write_if_absent(Bytes::from_static(b"2"));
    // Without the right to delete, the probe stays and does no harm.
    let _ = probe.delete();
    match overwritten? {
        true => Err(Error::NeedsSpark(
            "its store ignores conditional writes, so a commit could overwrite another".into(),
        )),
        false => Ok(()),
    }
}

impl Change {
    pub fn outcome(&self, version: Option<u64>) -> Outcome {
        let bytes = |files: &[Add]| files.iter().map(|add| add.size).sum();
        Outcome {
            version,
            files_removed: self.removes.len(),
            bytes_removed: bytes(&self.removes),
            files_added: self.adds.len(),
            bytes_added: bytes(&self.adds),
        }
    }

    fn lines(&self, snapshot: &Snapshot, id: &str) -> Result<String> {
        let remove = |add: &Add| {
            let mut remove = json!({
                "path": add.path, "deletionTimestamp": now(), "dataChange": false,
                "extendedFileMetadata": true, "partitionValues": add.partition_values, "size": add.size,
            });
            if let Some(vector) = &add.deletion_vector {
                remove["deletionVector"] = json!(vector);
            }
            json!({"remove": remove})
        };
        let add = |add: &Add| json!({"add": Add { data_change: false, ..add.clone() }});
        let actions = std::iter::once(json!({"commitInfo": self.information(snapshot, id)?}))
            .chain(self.metadata.iter().map(|metadata| json!({"metaData": metadata})))
            .chain(self.removes.iter().map(remove))
            .chain(self.adds.iter().map(add));
        Ok(actions.map(|action| format!("{action}\n")).collect())
    }

    fn information(&self, snapshot: &Snapshot, id: &str) -> Result<Value> {
        let outcome = self.outcome(None);
        let mut info = json!({
            "timestamp": now(),
            "operation": "OPTIMIZE",
            "operationParameters": self.parameters,
            "operationMetrics": {
                "numRemovedFiles": outcome.files_removed.to_string(),
                "numRemovedBytes": outcome.bytes_removed.to_string(),
                "numAddedFiles": outcome.files_added.to_string(),
                "numAddedBytes": outcome.bytes_added.to_string(),
            },
            "readVersion": snapshot.version,
            "isolationLevel": "SnapshotIsolation",
            "isBlindAppend": false,
            "engineInfo": concat!("lakeplan/", env!("CARGO_PKG_VERSION")),
            "txnId": id,
            "lakeplan": self.record,
        });
        if snapshot.protocol.has("inCommitTimestamp")
            && snapshot.metadata.is_on("delta.enableInCommitTimestamps")
        {
            let previous = snapshot.history().next().transpose()?.and_then(|commit| commit.time());
            info["inCommitTimestamp"] = now().max(previous.unwrap_or(0) + 1).into();
        }
        Ok(info)
    }
}

/// Waits twice as long each time, from 20 ms to about 5 s, by a random part.
#[derive(Default)]
pub struct Backoff {
    waits: u32,
}

impl Backoff {
    pub fn wait(&mut self) -> Result<()> {
        if self.waits == MAX_WAITS {
            return Err(Error::Refused(
                "other writers kept committing first, so nothing was committed; try again later"
                    .into(),
            ));
        }
        let longest = 20 << self.waits.min(8);
        let jitter = uuid::Uuid::new_v4().as_u64_pair().1 % (longest / 2);
        std::thread::sleep(Duration::from_millis(longest - jitter));
        self.waits += 1;
        Ok(())
    }
}
