//! The `lakeplan` binary: arguments and printing only.

mod commands;
mod inputs;
mod options;
mod output;
mod plan_file;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Plans how to lay out Delta Lake and Iceberg tables so that queries scan the least.
#[derive(Parser)]
#[command(name = "lakeplan", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    match cli.command.run(output::Output { json: cli.json }) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", output::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}
