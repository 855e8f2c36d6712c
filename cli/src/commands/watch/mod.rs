//! `lakeplan watch`: reads new logs, checks for drift, plans, applies, and records the outcome.

mod inbox;
mod report;
mod round;
mod state;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::SignedDuration;
use lakeplan_planner::drift;

use super::apply::RewriteArgs;
use crate::inputs::DefaultArgs;
use crate::options::PlanOptions;
use crate::output::{Output, print_error, print_exactly, printable};
use crate::signals::is_interrupted;
use state::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that query logs arrive in, or one log that grows
    #[arg(long, value_name = "DIR", required = true, num_args = 1..)]
    log: Vec<PathBuf>,
    /// A table, a folder of tables, a storage URL, or sc://host:port
    #[arg(long)]
    lake: String,
    /// Make one round and exit, as for cron
    #[arg(long)]
    once: bool,
    /// Rewrite tables; without this, plans are only written down
    #[arg(long)]
    apply: bool,
    /// On S3: every other writer commits by conditional put, or is paused
    #[arg(long, requires = "apply")]
    s3_writers_safe: bool,
    /// Act on a change at once, without waiting for it to last a window
    #[arg(long)]
    no_wait: bool,
    /// The days of queries that a plan is made for, such as 7d or 2w
    #[arg(long, default_value = "7d", value_parser = drift::parse_window)]
    window: u32,
    /// The time between rounds, such as 30s or 1h
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = parse_interval)]
    interval: Duration,
    /// Where to keep plans and what has been read [default: in .lakeplan beside the logs]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    #[command(flatten)]
    defaults: DefaultArgs,
    #[command(flatten)]
    rewrite: RewriteArgs,
    #[command(flatten)]
    options: PlanOptions,
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().map(SignedDuration::from_secs);
    let interval = seconds.or_else(|_| text.parse()).ok().filter(SignedDuration::is_positive);
    interval.map(|time| time.unsigned_abs()).ok_or("write a time such as 30s, 5m or 1h")
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let mut store = Store::open(&args)?;
    let mut is_first = true;
    loop {
        let outcome = round::run(&args, &mut store, is_first).and_then(|round| {
            let Some(round) = round else { return Ok(()) };
            // One line for each round, so that a reader of the stream can tell them apart.
            match output.json {
                true => print_exactly(&serde_json::to_string(&round)?)?,
                false => print_exactly(&printable(&round.to_string()))?,
            }
            round.failure()
        });
        match outcome {
            // What fails at the start is most likely a wrong argument.
            outcome if args.once || is_interrupted() || (is_first && outcome.is_err()) => {
                return outcome;
            }
            Err(error) => print_error(&error),
            Ok(()) => {}
        }
        is_first = false;
        std::thread::sleep(args.interval);
    }
}
