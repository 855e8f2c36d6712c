//! `lakeplan stats`: the statistics of real tables, as a file.

use std::path::PathBuf;

use anyhow::{Context, Result};
use lakeplan_lake::Wanted;
use lakeplan_planner::stats::Table;
use lakeplan_planner::units::format_bytes;
use serde_json::json;

use crate::inputs::{DefaultArgs, lake_statistics, open_lake, read_logs, resolve_on};
use crate::output::{Output, print_exactly, table};

#[derive(clap::Args)]
pub struct Args {
    /// A Delta table, a folder of tables, the storage URL of either, or sc://host:port
    lake: String,
    /// Keep bounds and a sample only of the columns that this log filters or joins on
    #[arg(long = "log", value_name = "LOG", num_args = 1..)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    defaults: DefaultArgs,
    /// The file to write; without it the statistics go to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Read only the tables' logs, and no data file
    #[arg(long)]
    no_sample: bool,
}

const HOLDS_DATA: &str =
    "The statistics hold values from your tables: share them as you would the data.";

pub fn run(args: Args, output: Output) -> Result<()> {
    let lake = open_lake(&args.lake)?;
    let mut wanted = Wanted::default();
    if !args.logs.is_empty() {
        wanted = Wanted::for_workload(&resolve_on(&lake, &read_logs(&args.logs)?, &args.defaults)?);
    }
    let statistics = lake_statistics(&lake, &Wanted { reads_data: !args.no_sample, ..wanted })?;
    let Some(path) = args.output.filter(|path| path.as_os_str() != "-") else {
        eprintln!("{HOLDS_DATA}");
        return print_exactly(&statistics.to_json());
    };
    std::fs::write(&path, statistics.to_json())
        .with_context(|| format!("cannot write {}", path.display()))?;

    let sampled = |table: &Table| table.sample.as_ref().map_or(0, |sample| sample.rows);
    let summary = statistics.tables.iter().map(|t| {
        json!({"name": t.name, "rows": t.rows, "bytes": t.bytes, "files": t.file_count, "sampled_rows": sampled(t)})
    });
    let file = path.display().to_string();
    output.print(&json!({"file": file, "tables": summary.collect::<Vec<_>>()}), || {
        let rows = statistics.tables.iter().map(|t| {
            let [rows, files, sample] =
                [t.rows, t.file_count.unwrap_or(0), sampled(t).into()].map(|n| n.to_string());
            [t.name.to_string(), rows, files, format_bytes(t.bytes), sample, t.layout.to_string()]
        });
        let listed = table(["Table", "Rows", "Files", "Size", "Sampled", "Layout"], rows);
        format!("{listed}\nWrote {file}. {HOLDS_DATA}")
    })
}
