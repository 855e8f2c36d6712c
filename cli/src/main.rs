//! The `lakeplan` binary: arguments and printing only.

mod commands;
mod inputs;
mod options;
mod output;
mod plan_file;
mod signals;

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
    keep_freed_memory();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => return report_usage(&usage),
    };
    let outcome = signals::listen().map_err(Into::into);
    match outcome.and_then(|()| cli.command.run(output::Output { json: cli.json })) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::print_error(&error);
            ExitCode::FAILURE
        }
    }
}

/// A rewrite frees and takes the same memory again and again. Handing it back to the system each
/// time costs a tenth of the run.
fn keep_freed_memory() {
    // SAFETY: setting an option is sound while no other thread runs.
    unsafe { libmimalloc_sys::mi_option_set(libmimalloc_sys::mi_option_purge_delay, 10_000) };
}

/// The parser quotes an argument that it does not expect, which may be an address with a token.
fn report_usage(usage: &clap::Error) -> ExitCode {
    let (text, hidden) = (usage.to_string(), lakeplan_lake::hide_tokens(&usage.to_string()));
    if text == hidden || !usage.use_stderr() {
        usage.exit();
    }
    eprint!("{hidden}");
    ExitCode::from(2)
}
