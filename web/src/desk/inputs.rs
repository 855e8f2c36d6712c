//! Turns files into a log and statistics, and remembers the result.

use std::cell::Cell;

use lakeplan_planner::log::{self, Defaults, Log, Problem};
use lakeplan_planner::stats::Table;
use lakeplan_planner::synthetic::Recipe;
use lakeplan_planner::units::format_bytes;
use lakeplan_planner::{Name, Statistics, Workload, schema_text};

use super::Report;
use super::stream::{self, Stream};
use crate::examples::Example;
use crate::protocol::{Part, Progress, Role};
use crate::scenario::Scenario;

/// Enough for the few hundred files of a made-up table, and quick to plan on.
const SAMPLE_ROWS: usize = 16_384;
/// A first plan of many tables rests on about so many of the log's runs.
const SKETCH_RUNS: usize = 5_000;
/// Enough to tell statistics from a log.
const HEAD_BYTES: f64 = 65_536.0;
/// A worker has 4 GB in all, and statistics take about twice their file's size.
const MAX_STATISTICS_BYTES: f64 = 1024.0 * 1024.0 * 1024.0;

#[derive(Default)]
pub struct Inputs {
    log: Log,
    statistics: Statistics,
    /// The ids of the parts that each came from.
    log_ids: Vec<String>,
    statistics_ids: Vec<String>,
    /// What the statistics were made up from, if they were.
    recipes: Vec<Recipe>,
    /// The log resolved under a default schema.
    workload: Option<(String, Workload)>,
}

/// What some unread files held.
#[derive(Default)]
pub struct Sorted {
    pub log: Log,
    log_names: Vec<String>,
    /// Files of a folder that are neither.
    passed_over: Vec<String>,
    statistics: Vec<Part>,
}

impl Sorted {
    fn log_name(&self) -> String {
        let read = match self.log_names.as_slice() {
            [only] => only.clone(),
            names => format!("{} files", names.len()),
        };
        match self.passed_over.as_slice() {
            [] => read,
            [only] => format!("{read}; no queries in {only}"),
            [first, more @ ..] => format!("{read}; no queries in {first} and {} more", more.len()),
        }
    }
}

impl Inputs {
    /// Gives the parts that stand for the session from now on.
    pub fn read(&mut self, parts: Vec<Part>, report: Report) -> Result<Vec<Part>, String> {
        let (unread, mut kept): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| part.role == Role::Unread);
        let sorted = sort(unread, report)?;
        let (name, has_log) = (sorted.log_name(), !sorted.log_names.is_empty());
        let Sorted { log, statistics, .. } = sorted;
        kept.retain(|part| match part.role {
            _ if has_log && !statistics.is_empty() => false,
            Role::Log => !has_log,
            _ => statistics.iter().all(|new| new.name != part.name),
        });
        kept.extend(statistics);
        if has_log {
            kept.insert(0, Part::of_text(name, Role::Log, &super::json(&log)?));
            (self.log, self.log_ids, self.workload) = (log, ids(&kept, Role::Log), None);
        }
        self.recall(&kept).map(|()| kept)
    }

    /// Reads again whichever of the log and the statistics is not the one in memory.
    pub fn recall(&mut self, parts: &[Part]) -> Result<(), String> {
        let (log_ids, statistics_ids) = (ids(parts, Role::Log), ids(parts, Role::Statistics));
        if (&log_ids, &statistics_ids) == (&self.log_ids, &self.statistics_ids) {
            return Ok(());
        }
        let having = |role| parts.iter().filter(move |part| part.role == role);
        if let Some(part) = having(Role::Example).next() {
            self.make_up(stored::<Example>(part)?.scenario())?;
            (self.log_ids, self.statistics_ids) = (log_ids, statistics_ids);
            return Ok(());
        }
        self.workload = None;
        if log_ids != self.log_ids {
            self.log = having(Role::Log).next().map(stored).transpose()?.unwrap_or_default();
            self.log_ids = log_ids;
        }
        if statistics_ids != self.statistics_ids {
            let statistics = read_statistics(having(Role::Statistics).collect())?;
            (self.statistics, self.statistics_ids) = (statistics, statistics_ids);
            self.recipes.clear();
        }
        Ok(())
    }

    pub fn make_up(&mut self, scenario: Scenario) -> Result<(), String> {
        let (text, mut log) = (scenario.log(), Log::default());
        if !text.is_empty() {
            log.read("the queries", text.as_bytes()).map_err(|error| error.to_string())?;
        }
        if scenario.tables != self.recipes {
            let tables = scenario.tables.iter().map(|recipe| recipe.table_sampling(SAMPLE_ROWS));
            let tables: Result<Vec<Table>, _> = tables.collect();
            let tables = tables.map_err(|error| error.to_string())?;
            (self.statistics, self.recipes) =
                (Statistics { tables, views: Vec::new() }, scenario.tables);
        }
        (self.log, self.workload) = (log, None);
        (self.log_ids, self.statistics_ids) = (vec![String::new()], vec![String::new()]);
        Ok(())
    }

    /// The log with few literals for each query shape, which is much sooner parsed.
    pub fn sketched(&self, schema: &str) -> Workload {
        self.log.thinned(SKETCH_RUNS).resolve(&self.statistics, &defaults(schema))
    }

    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    pub fn resolved(&mut self, schema: &str) -> (&Workload, &Statistics) {
        self.workload.take_if(|(resolved_in, _)| resolved_in != schema);
        let resolve = || (schema.to_owned(), self.log.resolve(&self.statistics, &defaults(schema)));
        (&self.workload.get_or_insert_with(resolve).1, &self.statistics)
    }
}

/// `schema` is `catalog.schema`, `schema` or empty.
pub fn defaults(schema: &str) -> Defaults {
    let name = Name::from(schema);
    let mut parts = name.parts().iter().rev().filter(|part| !part.is_empty()).cloned();
    Defaults { schema: parts.next(), catalog: parts.next(), now: None }
}

/// An example stands for a log and for statistics.
fn ids(parts: &[Part], role: Role) -> Vec<String> {
    let parts = parts.iter().filter(|part| [role, Role::Example].contains(&part.role));
    parts.map(|part| part.id.clone()).collect()
}

/// Tells logs from statistics by their content, and reads both.
pub fn sort(mut files: Vec<Part>, report: Report) -> Result<Sorted, String> {
    let given = files.len();
    files.retain(|file| !file.name.split_once('/').is_some_and(|(_, path)| log::is_ignored(path)));
    // In the order in which they were written: `events_2` comes before `events_10`.
    files.sort_by_cached_key(|file| {
        let folder = file.name.rsplit_once('/').map(|(folder, _)| folder.to_owned());
        (folder, file.name.len(), file.name.clone())
    });
    let total: f64 = files.iter().map(|file| file.blob.size()).sum();
    let mut sorted = Sorted::default();
    let done = Cell::new(0);
    for file in files {
        let on_slice = |bytes| {
            done.set(done.get() + bytes);
            let [read, all] = [done.get(), total as u64].map(format_bytes);
            let detail = format!("{}: {read} of {all}", file.name);
            report(Progress { share: done.get() as f64 / total, detail });
        };
        let head =
            stream::bytes(&file.blob, HEAD_BYTES).map_err(|e| format!("{}: {e}", file.name))?;
        if schema_text::is_statistics(&head) {
            check_size(&[&file])?;
            // A copy, since the user may move or change the file itself.
            let copy = stream::copy(&file.blob).map_err(|e| format!("{}: {e}", file.name))?;
            sorted.statistics.push(Part::new(file.name, Role::Statistics, copy));
        } else {
            let is_other = |problem: &_| matches!(problem, Problem::Empty | Problem::Unrecognised);
            match sorted.log.read(&file.name, Stream::new(&file.blob, &on_slice)) {
                Ok(()) => sorted.log_names.push(file.name),
                Err(error) if file.name.contains('/') && is_other(&error.problem) => {
                    sorted.passed_over.push(file.name);
                }
                Err(error) => return Err(error.to_string()),
            }
        }
    }
    if given > 0 && sorted.log_names.is_empty() && sorted.statistics.is_empty() {
        return Err("this folder holds no log and no statistics; pick the one that does".into());
    }
    Ok(sorted)
}

fn read_statistics(parts: Vec<&Part>) -> Result<Statistics, String> {
    check_size(&parts)?;
    let mut statistics = Statistics::default();
    for part in parts {
        let more = schema_text::read_statistics(&part.name, &whole(part)?);
        statistics.merge(more.map_err(|error| error.to_string())?);
    }
    Ok(statistics)
}

fn check_size(parts: &[&Part]) -> Result<(), String> {
    match parts.last() {
        Some(last) if parts.iter().map(|p| p.blob.size()).sum::<f64>() > MAX_STATISTICS_BYTES => {
            let way_out = "use the lakeplan command, or `lakeplan stats --log` for a smaller file";
            Err(format!("{}: the page takes up to 1 GB of statistics; {way_out}", last.name))
        }
        _ => Ok(()),
    }
}

fn stored<T: serde::de::DeserializeOwned>(part: &Part) -> Result<T, String> {
    let unreadable = |_| format!("{}: the stored copy cannot be read; open it again", part.name);
    serde_json::from_slice(&whole(part)?).map_err(unreadable)
}

fn whole(part: &Part) -> Result<Vec<u8>, String> {
    stream::bytes(&part.blob, f64::INFINITY).map_err(|error| format!("{}: {error}", part.name))
}
