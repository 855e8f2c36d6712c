//! `lakeplan demo`: a lake and a log to try the other commands on.

use std::path::PathBuf;

use anyhow::Result;
use lakeplan_planner::units::{format_bytes, parse_bytes};

use crate::output::{Output, table};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write `lake` and `log.jsonl`
    dir: PathBuf,
    /// The TPC-H scale factor; 1 makes about 350 MB
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// The size of each data file
    #[arg(long, default_value = "2MB", value_name = "SIZE", value_parser = parse_bytes)]
    file_size: u64,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let tables = lakeplan_lake::demo::write(&args.dir, args.scale, args.file_size)?;
    let (lake, log) = (args.dir.join("lake"), args.dir.join("log.jsonl"));
    let (lake, log) = (lake.display().to_string(), log.display().to_string());
    output.print(&serde_json::json!({"lake": lake, "log": log, "tables": tables}), || {
        let rows = tables.iter().map(|t| {
            [t.name.to_owned(), t.rows.to_string(), t.files.to_string(), format_bytes(t.bytes)]
        });
        let listed = table(["Table", "Rows", "Files", "Size"], rows);
        format!("{listed}\nThe tables are in {lake}, and a week of made-up queries in {log}.")
    })
}
