//! The log files read so far. A file is read again only when it changes, and each run counts once
//! whether its file grows, is renamed, is overwritten, is deleted or overlaps another export.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use lakeplan_planner::drift::MEMORY_WINDOWS;
use lakeplan_planner::log::Log;
use serde::{Deserialize, Serialize};

use crate::inputs::log_files;

/// A file is recognised under another name by this much of its start.
const HEAD_BYTES: u64 = 64 << 10;
/// A run further ahead than this has a wrong time, and would drag the window away for good.
const FUTURE_DAYS: i64 = 366;

#[derive(Default, Serialize, Deserialize)]
pub struct Inbox {
    files: Vec<Entry>,
    /// The days before `open_from`, from all files. They take no more runs.
    closed: Log,
    open_from: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    stamp: Stamp,
    /// The length and the hash of the file's start.
    head: (usize, u64),
    log: Log,
    run_ids: Vec<u64>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Stamp {
    path: String,
    bytes: u64,
    modified: SystemTime,
}

#[derive(Default, Serialize)]
pub struct Arrivals {
    /// Those that are new or have changed.
    pub files: usize,
    /// Runs that are unfinished, undated, on a day that is closed, or far ahead.
    pub runs_left_out: u64,
    /// Why files could not be read. Each is tried again when it changes.
    pub problems: Vec<String>,
}

impl Inbox {
    /// Reads what is new in `sources`, which are folders or files.
    pub fn refresh(&mut self, sources: &[PathBuf], window_days: u32) -> Result<Arrivals> {
        let listed = list(sources)?;
        let on_disk: BTreeSet<_> = listed.iter().map(|(_, stamp)| stamp.clone()).collect();
        let (current, mut stale): (Vec<_>, Vec<_>) =
            self.files.drain(..).partition(|entry| on_disk.contains(&entry.stamp));
        self.files = current;
        let mut known: BTreeSet<_> = self.files.iter().map(|entry| entry.stamp.clone()).collect();
        let mut counted = Log::default();
        self.files.iter().for_each(|entry| counted.remember(&entry.run_ids));

        let mut arrivals = Arrivals::default();
        let mut changed = Vec::new();
        for (path, stamp) in listed.into_iter().filter(|(_, stamp)| known.insert(stamp.clone())) {
            let head = read_head(&path).unwrap_or_default();
            let earlier = stale.iter().position(|entry| entry.is_start_of(&head));
            changed.push((path, stamp, head, earlier.map(|index| stale.swap_remove(index))));
        }
        stale.iter().for_each(|entry| counted.remember(&entry.run_ids));
        for (path, stamp, head, earlier) in changed {
            let (log, run_ids) = match self.read(&counted, &path, &stamp, &mut arrivals) {
                Ok(read) => read,
                // It may be half written.
                Err(error) => {
                    arrivals.problems.push(format!("{error:#}"));
                    earlier.map(|entry| (entry.log, entry.run_ids)).unwrap_or_default()
                }
            };
            if let Some((first, _)) = log.dates() {
                // Without ids, an export that overwrites another replaces the days that they share.
                let overwritten = stale.iter_mut().filter(|entry| entry.stamp.path == stamp.path);
                for entry in overwritten.filter(|entry| entry.run_ids.is_empty()) {
                    entry.log = entry.log.between(..first);
                }
            }
            counted.remember(&run_ids);
            self.files.push(Entry { stamp, head: (head.len(), hash(&head)), log, run_ids });
            arrivals.files += 1;
        }
        self.files.extend(stale.into_iter().filter(|entry| entry.log.total() > 0));
        self.slide(window_days.into());
        Ok(arrivals)
    }

    fn read(
        &self,
        counted: &Log,
        path: &Path,
        stamp: &Stamp,
        arrivals: &mut Arrivals,
    ) -> Result<(Log, Vec<u64>)> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        let whole = counted.read_apart(&path.to_string_lossy(), BufReader::new(file))?;
        let whole = whole.dated_if_undated(day(stamp.modified));
        let first = self.open_from.unwrap_or(i64::MIN + 1);
        let log = whole.between(first..day(SystemTime::now()) + FUTURE_DAYS);
        arrivals.runs_left_out += whole.total() - log.total();
        Ok((log, whole.run_ids()))
    }

    /// Merges the days before the latest window, which bounds their size, and forgets the oldest.
    fn slide(&mut self, window_days: i64) {
        let Some(today) = self.files.iter().filter_map(|entry| Some(entry.log.dates()?.1)).max()
        else {
            return;
        };
        let open_from = today - window_days;
        for entry in &mut self.files {
            if entry.log.dates().is_some_and(|(first, _)| first < open_from) {
                self.closed.merge(entry.log.between(..open_from));
                entry.log = entry.log.between(open_from..);
            }
            if entry.log.total() == 0 {
                entry.run_ids = Vec::new();
            }
        }
        self.closed = self.closed.between(today - MEMORY_WINDOWS * window_days..);
        self.open_from = self.open_from.max(Some(open_from));
    }

    pub fn log(&self) -> Log {
        let mut log = self.closed.clone();
        self.files.iter().for_each(|entry| log.merge(entry.log.clone()));
        log
    }
}

impl Entry {
    fn is_start_of(&self, head: &[u8]) -> bool {
        let (length, known) = self.head;
        length > 0 && head.get(..length).is_some_and(|start| hash(start) == known)
    }
}

fn list(sources: &[PathBuf]) -> Result<Vec<(PathBuf, Stamp)>> {
    let mut paths = Vec::new();
    for source in sources {
        let source = fs::canonicalize(source)
            .with_context(|| format!("cannot open {}", source.display()))?;
        paths.extend(if source.is_dir() { log_files(&source)? } else { vec![source] });
    }
    // A file may be rotated away between the listing and this.
    let stamped = paths.into_iter().filter_map(|path| {
        let metadata = fs::metadata(&path).ok()?;
        let (bytes, modified) = (metadata.len(), metadata.modified().ok()?.max(UNIX_EPOCH));
        let stamp = Stamp { path: path.to_string_lossy().into_owned(), bytes, modified };
        Some((path, stamp))
    });
    Ok(stamped.collect())
}

fn read_head(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

fn hash(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

fn day(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| (since.as_secs() / 86_400) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A run on each of these days of November.
    fn runs(days: &[u8]) -> String {
        let run =
            |day| format!("{{\"time\": \"2025-11-{day:02}\", \"sql\": \"SELECT a FROM t\"}}\n");
        days.iter().map(run).collect()
    }

    /// Refreshes, and saves and loads the inbox as a restart would.
    fn total(inbox: &mut Inbox, folder: &Path) -> u64 {
        inbox.refresh(&[folder.to_owned()], 7).unwrap();
        *inbox = serde_json::from_str(&serde_json::to_string(inbox).unwrap()).unwrap();
        inbox.log().resolve(&Default::default(), &Default::default()).coverage.understood
    }

    #[test]
    fn each_run_counts_once_whatever_happens_to_its_file() {
        let (folder, inbox) = (tempfile::tempdir().unwrap(), &mut Inbox::default());
        let (folder, log) = (folder.path(), folder.path().join("log.jsonl"));
        fs::write(&log, runs(&[1, 2])).unwrap();
        assert_eq!(total(inbox, folder), 2);
        assert_eq!(inbox.refresh(&[folder.to_owned()], 7).unwrap().files, 0);

        fs::write(&log, runs(&[1, 2, 20])).unwrap();
        assert_eq!(total(inbox, folder), 3, "it grew");
        fs::rename(&log, folder.join("log.1.jsonl")).unwrap();
        fs::write(&log, runs(&[20, 21])).unwrap();
        assert_eq!(total(inbox, folder), 5, "it was rotated");
        fs::write(&log, runs(&[21, 22, 23])).unwrap();
        assert_eq!(total(inbox, folder), 7, "it was overwritten");
        fs::remove_file(&log).unwrap();
        fs::write(folder.join("notes.txt"), [0, 1, 2]).unwrap();
        assert_eq!(total(inbox, folder), 7, "it was deleted");
    }

    #[test]
    fn exports_that_overlap_count_each_id_once() {
        let (folder, inbox) = (tempfile::tempdir().unwrap(), &mut Inbox::default());
        for (name, ids, expected) in
            [("a.csv", [1, 2], 2), ("b.csv", [2, 3], 3), ("b.csv", [3, 44], 4)]
        {
            let rows = ids.map(|id| format!("{id},2025-11-01,SELECT a FROM t\n")).concat();
            let export = format!("statement_id,start_time,statement_text\n{rows}");
            fs::write(folder.path().join(name), export).unwrap();
            assert_eq!(total(inbox, folder.path()), expected);
        }
    }

    #[test]
    fn a_time_far_ahead_does_not_move_the_window() {
        let (folder, inbox) = (tempfile::tempdir().unwrap(), &mut Inbox::default());
        let log = runs(&[1]) + &runs(&[1]).replace("2025", "2925");
        fs::write(folder.path().join("log.jsonl"), log).unwrap();
        assert_eq!(inbox.refresh(&[folder.path().to_owned()], 7).unwrap().runs_left_out, 1);
        assert_eq!(inbox.log().total(), 1);
    }
}
