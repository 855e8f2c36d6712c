//! A module for each command, with its `Args` and its `run`.

mod ddl;
mod link;

use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the statements that carry a plan out
    Ddl(ddl::Args),
    /// Print a link that shows a plan in the page
    Link(link::Args),
}

impl Command {
    pub fn run(self, output: Output) -> anyhow::Result<()> {
        match self {
            Command::Ddl(args) => ddl::run(args, output),
            Command::Link(args) => link::run(args, output),
        }
    }
}
