//! What `watch` keeps on disk, so that a restart carries on where it stopped.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use lakeplan_planner::drift::Memory;
use lakeplan_planner::{Plan, Settings};
use serde::{Deserialize, Serialize};

use super::Args;
use super::inbox::Inbox;
use super::report::Round;

const STATE: &str = "state.json";

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub inbox: Inbox,
    pub memory: Memory,
    /// Those of the plan in force.
    pub settings: Option<Settings>,
    /// The plan in force has rewrites that were not carried out.
    pub is_outstanding: bool,
    /// Logs were read that no round has got to the end with.
    pub is_behind: bool,
}

pub struct Store {
    pub state: State,
    folder: PathBuf,
    /// Held until the process ends.
    _lock: File,
}

impl Store {
    pub fn open(args: &Args) -> Result<Self> {
        let folder = args.state.clone().map_or_else(|| default_folder(args), Ok)?;
        let cannot_write = || format!("cannot write {}; choose another --state", folder.display());
        create_private(&folder).with_context(cannot_write)?;
        let lock = File::create(folder.join("lock")).with_context(cannot_write)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another lakeplan watch is using {}", folder.display())
            }
            other => other.with_context(cannot_write)?,
        }
        let path = folder.join(STATE);
        let state = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(State::default()),
            Err(error) => Err(anyhow::Error::from(error)),
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(Into::into),
        };
        let state = state.with_context(|| {
            format!("cannot read {}; delete it to start afresh", path.display())
        })?;
        Ok(Store { state, folder, _lock: lock })
    }

    pub fn save(&self) -> Result<()> {
        self.write(STATE, &serde_json::to_string(&self.state)?).map(drop)
    }

    pub fn save_plan(&self, name: &str, plan: &Plan) -> Result<PathBuf> {
        self.write(name, &plan.to_json())
    }

    pub fn record(&self, round: &Round) -> Result<()> {
        let (path, line) =
            (self.folder.join("history.jsonl"), serde_json::to_string(round)? + "\n");
        let file = OpenOptions::new().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// A crash leaves the old file or the new one, never half of it.
    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let (path, partial) = (self.folder.join(name), self.folder.join("partial"));
        File::create(&partial)
            .and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()))
            .and_then(|()| fs::rename(&partial, &path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

/// One for each set of logs and lake, in a folder that is not read as a log.
fn default_folder(args: &Args) -> Result<PathBuf> {
    let open = |log: &PathBuf| {
        fs::canonicalize(log).with_context(|| format!("cannot open {}", log.display()))
    };
    let logs = args.log.iter().map(open).collect::<Result<Vec<_>>>()?;
    let home = logs[0].ancestors().find(|path| path.is_dir()).unwrap_or(Path::new("."));
    let lake = fs::canonicalize(&args.lake).unwrap_or_else(|_| {
        // What follows a semicolon in an address is a token, which changes.
        args.lake.split(';').next().unwrap_or_default().trim_end_matches('/').into()
    });
    let names = logs.iter().chain([&lake]).map(|path| path.strip_prefix(home).unwrap_or(path));
    let names: Vec<_> = names.map(Path::to_string_lossy).collect();
    let key = xxhash_rust::xxh3::xxh3_64(names.join("\n").as_bytes());
    Ok(home.join(".lakeplan").join(format!("watch-{:08x}", key as u32)))
}

/// The state holds the text of queries, which the logs' own permissions may keep from others.
fn create_private(folder: &Path) -> std::io::Result<()> {
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
