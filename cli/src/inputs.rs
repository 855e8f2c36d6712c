//! The logs and statistics that commands take.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use lakeplan_lake::{Lake, Wanted, is_address};
use lakeplan_planner::log::{self, Defaults, Log, Problem};
use lakeplan_planner::{Statistics, Workload, calendar, schema_text};

use crate::output::printable;
use crate::signals::INTERRUPT;

#[derive(Clone, clap::Args)]
pub struct LogArgs {
    /// A query log: a file, a folder, or - for standard input
    #[arg(long = "log", value_name = "LOG", required = true, num_args = 1..)]
    pub logs: Vec<PathBuf>,
    #[command(flatten)]
    pub defaults: DefaultArgs,
}

/// What to assume where a log does not say.
#[derive(Clone, Default, clap::Args)]
pub struct DefaultArgs {
    /// The catalog of table names that have none
    #[arg(long, value_name = "NAME")]
    catalog: Option<String>,
    /// The schema of table names that have none
    #[arg(long, value_name = "NAME")]
    schema: Option<String>,
    /// What current_date means in queries that have no time, such as 2026-11-02
    #[arg(long, value_name = "TIME", value_parser = parse_now)]
    now: Option<i64>,
}

fn parse_now(text: &str) -> Result<i64, &'static str> {
    calendar::parse_micros(text).ok_or("write a date or a time like 2026-11-02T09:30:00Z")
}

impl DefaultArgs {
    pub fn get(&self) -> Defaults {
        Defaults { catalog: self.catalog.clone(), schema: self.schema.clone(), now: self.now }
    }
}

impl LogArgs {
    pub fn read(&self) -> Result<Log> {
        read_logs(&self.logs)
    }

    pub fn workload(&self, statistics: &Statistics) -> Result<Workload> {
        Ok(self.read()?.resolve(statistics, &self.defaults.get()))
    }

    /// The log, and all that `--stats` names. A table's schema and its size may come in two files.
    pub fn with_statistics(&self, sources: &[String]) -> Result<(Workload, Statistics)> {
        let (servers, files): (Vec<_>, Vec<_>) =
            sources.iter().cloned().partition(|source| is_address(source));
        let (mut statistics, log) = (load_all_statistics(&files)?, self.read()?);
        // Spark scans what it is asked about, so it is asked only about what the log uses.
        for server in servers {
            let lake = open_lake(&server)?;
            let wanted = Wanted::for_workload(&resolve_on(&lake, &log, &self.defaults)?);
            statistics.merge(lake_statistics(&lake, &wanted)?);
        }
        Ok((log.resolve(&statistics, &self.defaults.get()), statistics))
    }
}

pub fn open_lake(text: &str) -> Result<Lake> {
    Ok(Lake::open_with(text, &INTERRUPT)?)
}

pub fn resolve_on(lake: &Lake, log: &Log, defaults: &DefaultArgs) -> Result<Workload> {
    let defaults = defaults.get();
    Ok(log.resolve(&lake.outlines(log, &defaults)?, &defaults))
}

pub fn read_logs(paths: &[PathBuf]) -> Result<Log> {
    let mut log = Log::default();
    for path in paths {
        if path == Path::new("-") {
            log.read("standard input", io::stdin().lock())?;
        } else if path.is_dir() {
            read_folder(&mut log, path)?;
        } else {
            log.read(&path.to_string_lossy(), open(path)?)?;
        }
    }
    Ok(log)
}

/// A folder may hold other files too. They are named and passed over.
fn read_folder(log: &mut Log, folder: &Path) -> Result<()> {
    let mut any_read = false;
    for path in log_files(folder)? {
        match log.read(&path.to_string_lossy(), open(&path)?) {
            Ok(()) => any_read = true,
            Err(error)
                if matches!(
                    error.problem,
                    Problem::Empty
                        | Problem::Unrecognised
                        | Problem::Statistics
                        | Problem::Record { .. }
                ) =>
            {
                eprintln!("skipped {}", printable(&error.to_string()));
            }
            Err(error) => return Err(error.into()),
        }
    }
    if !any_read {
        bail!("{}: this folder holds no query log", folder.display());
    }
    Ok(())
}

/// The files under `folder` that may be logs, in the order in which they were written.
pub fn log_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in
            fs::read_dir(&folder).with_context(|| format!("cannot list {}", folder.display()))?
        {
            let entry = entry?;
            if log::is_ignored(&entry.file_name().to_string_lossy()) {
                continue;
            } else if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else if entry.path().is_file() {
                files.push(entry.path());
            }
        }
    }
    // The shorter name first puts `events_2` before `events_10`.
    files.sort_by_cached_key(|path| {
        (path.parent().map(Path::to_owned), path.as_os_str().len(), path.clone())
    });
    Ok(files)
}

fn open(path: &Path) -> Result<BufReader<File>> {
    Ok(BufReader::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?))
}

fn load_all_statistics(sources: &[String]) -> Result<Statistics> {
    sources.iter().try_fold(Statistics::default(), |mut all, source| {
        all.merge(load_statistics(source)?);
        Ok(all)
    })
}

/// Reads a file of statistics in any form, a folder of such files, or a lake.
fn load_statistics(source: &str) -> Result<Statistics> {
    if let Some(files) = statistics_files(Path::new(source)) {
        return load_all_statistics(&files);
    } else if source.contains("://") || Path::new(source).is_dir() {
        return lake_statistics(&open_lake(source)?, &Wanted::default());
    }
    let mut file = open(Path::new(source))?;
    if file.fill_buf()?.starts_with(br#"{"version":1,"tables":"#) {
        return Statistics::from_reader(file).with_context(|| source.to_owned());
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).with_context(|| format!("cannot read {source}"))?;
    Ok(schema_text::read_statistics(source, &bytes)?)
}

/// The files of a folder that has no folders in it, which a table or a lake always has.
fn statistics_files(folder: &Path) -> Option<Vec<String>> {
    let is_flat = fs::read_dir(folder).ok()?.flatten().all(|entry| entry.path().is_file());
    let files = is_flat.then(|| log_files(folder).ok())??;
    let is_data = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "parquet");
    (!files.is_empty() && !files.iter().any(is_data))
        .then(|| files.iter().map(|file| file.display().to_string()).collect())
}

/// Says on standard error what could not be read.
pub fn lake_statistics(lake: &Lake, wanted: &Wanted) -> Result<Statistics> {
    let gathered = lake.statistics(wanted)?;
    gathered.notes.iter().for_each(|note| eprintln!("note: {}", printable(note)));
    Ok(gathered.statistics)
}
