//! What a Delta table's commits say about how it is written.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Writes;
use crate::Name;

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
/// Rates are averaged over this long, which is also how long Delta keeps its log by default.
const WINDOW_MS: i64 = 30 * DAY_MS;
/// How many of the latest commits are read.
pub const MAX_COMMITS: usize = 300;
/// Starts the `userMetadata` of the commits that Spark makes for lakeplan, which change no row.
pub const OWN_COMMIT: &str = "lakeplan";

pub struct Commit<'a> {
    pub version: u64,
    /// Its `commitInfo`, or its row of `DESCRIBE HISTORY`.
    pub info: &'a Value,
    pub added_bytes: u64,
}

impl Commit<'_> {
    fn time(&self) -> Option<i64> {
        self.info["inCommitTimestamp"].as_i64().or(self.info["timestamp"].as_i64())
    }

    fn is_own(&self) -> bool {
        self.info["userMetadata"].as_str().is_some_and(|text| text.starts_with(OWN_COMMIT))
    }

    fn operation(&self) -> &str {
        self.info["operation"].as_str().unwrap_or_default()
    }

    fn parameter(&self, name: &str) -> &str {
        self.info["operationParameters"][name].as_str().unwrap_or_default()
    }
}

/// The keys of an engine's latest `ZORDER BY` since the table was last overwritten.
pub fn z_order_keys(commits: &[Commit]) -> Option<Vec<Name>> {
    commits.iter().take_while(|commit| !is_overwrite(commit)).find_map(|commit| {
        let keys: Vec<Name> = serde_json::from_str(commit.parameter("zOrderBy")).ok()?;
        (!keys.is_empty() && commit.info.get("lakeplan").is_none()).then_some(keys)
    })
}

/// Without a predicate: the whole table or, in dynamic mode, the partitions written.
fn is_overwrite(commit: &Commit) -> bool {
    let is_unconditional = matches!(commit.parameter("predicate"), "" | "[]");
    let replaces = commit.operation().contains("REPLACE TABLE") && commit.version > 0;
    replaces || (commit.parameter("mode").eq_ignore_ascii_case("overwrite") && is_unconditional)
}

/// A whole overwrite would have left no file from before the commit that precedes it.
fn spared_files(from_commit: &[Commit], oldest_file: i64) -> bool {
    matches!(from_commit, [commit, before, ..]
        if is_overwrite(commit) && before.time().is_some_and(|before| oldest_file <= before))
}

/// Whether the files show that an overwrite replaced only part of the table.
pub fn spares_files(commits: &[Commit], oldest_file: i64) -> bool {
    (0..commits.len()).any(|index| spared_files(&commits[index..], oldest_file))
}

/// Whether keys decided what the commit at `index` replaced, or may have.
fn is_dynamic(commits: &[Commit], index: usize, oldest_file: Option<i64>) -> bool {
    let (later, commit) = (&commits[..index], &commits[index]);
    let recorded = commit.parameter("isDynamicPartitionOverwrite");
    // Older writers do not record their mode, and OPTIMIZE rewrites the files that would tell.
    let is_untold = recorded.is_empty()
        && is_overwrite(commit)
        && commit.operation() == "WRITE"
        && commit.version > 0
        && !later.iter().any(|commit| is_overwrite(commit) && !commit.is_own())
        && later.iter().any(|commit| commit.operation() == "OPTIMIZE" || commit.is_own());
    recorded == "true"
        || commit.parameter("partitionOverwriteMode").eq_ignore_ascii_case("dynamic")
        || ["replaceUsingCols", "replaceOnCond"].iter().any(|key| !commit.parameter(key).is_empty())
        || oldest_file.is_some_and(|file| is_untold || spared_files(&commits[index..], file))
}

/// `commits` are newest first. `oldest_file` is given for a partitioned table.
pub fn writes(commits: &[Commit], oldest_file: Option<i64>, now: i64) -> Writes {
    let first = commits.last();
    let created = first.filter(|commit| commit.version == 0).and_then(Commit::time);
    // A table's first hour is its load, which does not recur.
    let start = created
        .map(|time| time.saturating_add(HOUR_MS))
        .or(first.and_then(Commit::time))
        .unwrap_or(now);
    let start = start.max(now.saturating_sub(WINDOW_MS));
    let shortest = if commits.len() < MAX_COMMITS { DAY_MS } else { HOUR_MS };
    let days = now.saturating_sub(start).max(shortest) as f64 / DAY_MS as f64;

    let mut writes = Writes::default();
    for (index, commit) in commits.iter().enumerate().filter(|(_, commit)| !commit.is_own()) {
        let is_dynamic = is_dynamic(commits, index, oldest_file);
        writes.dynamic_overwrite |= is_dynamic;
        let per_day = (commit.added_bytes as f64 / days) as u64;
        match commit.operation() {
            _ if commit.time().is_none_or(|time| time <= start) => {}
            "MERGE" | "UPDATE" | "DELETE" => writes.merged_bytes_per_day += per_day,
            "RESTORE" | "OPTIMIZE" => {}
            _ if is_overwrite(commit) && !is_dynamic => writes.rebuilds_per_day += 1.0 / days,
            _ => writes.appended_bytes_per_day += per_day,
        }
    }
    let is_rival = |commit: &&Commit| {
        let by_lakeplan =
            commit.info["engineInfo"].as_str().is_some_and(|by| by.starts_with("lakeplan"));
        commit.operation() == "OPTIMIZE" && !by_lakeplan && commit.time() > Some(start)
    };
    writes.optimized_by_others = commits.iter().filter(is_rival).count() > 1;
    let writers: BTreeSet<_> = commits.iter().filter_map(locked_out_writer).collect();
    Writes { other_writers: writers.into_iter().map(str::to_owned).collect(), ..writes }
}

fn locked_out_writer(commit: &Commit) -> Option<&'static str> {
    let signs = ["engineInfo", "clientVersion", "clusterId"].map(|key| commit.info[key].as_str());
    let signs = signs.into_iter().flatten().collect::<String>().to_lowercase();
    ["delta-rs", "trino"].into_iter().find(|writer| signs.contains(writer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_repeated_optimizing_by_others_counts() {
        let is_optimized = |engines: &[&str]| {
            let info = |(day, engine)| serde_json::json!({"timestamp": day * DAY_MS, "operation": "OPTIMIZE", "engineInfo": engine});
            let infos: Vec<_> = (1..9).rev().zip(engines).map(info).collect();
            let commit = |info| Commit { version: 9, info, added_bytes: 0 };
            writes(&infos.iter().map(commit).collect::<Vec<_>>(), None, 9 * DAY_MS)
                .optimized_by_others
        };
        assert!(is_optimized(&["Apache-Spark"; 3]));
        assert!(!is_optimized(&["lakeplan/1", "lakeplan/1", "Apache-Spark", "lakeplan/1"]));
    }

    #[test]
    fn rates_leave_out_the_first_load() {
        let commit = |version: u64, operation: &str, mode: &str, added_bytes| {
            let info = serde_json::json!({
                "timestamp": version as i64 * DAY_MS, "operation": operation,
                "operationParameters": {"mode": mode}, "clientVersion": "delta-rs.1.0",
            });
            (version, info, added_bytes)
        };
        let commits = [
            commit(3, "WRITE", "Overwrite", 5000),
            commit(2, "MERGE", "", 800),
            commit(1, "WRITE", "Append", 400),
            commit(0, "WRITE", "Append", 9000),
        ];
        let commits = commits.each_ref().map(|(version, info, added_bytes)| Commit {
            version: *version,
            info,
            added_bytes: *added_bytes,
        });
        let expected = Writes {
            appended_bytes_per_day: 100,
            merged_bytes_per_day: 200,
            rebuilds_per_day: 0.25,
            other_writers: vec!["delta-rs".into()],
            ..Writes::default()
        };
        assert_eq!(writes(&commits, None, 4 * DAY_MS + HOUR_MS), expected);
        assert!(writes(&commits, Some(0), 4 * DAY_MS).dynamic_overwrite);
    }
}
