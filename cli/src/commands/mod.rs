//! A module for each command, with its `Args` and its `run`.

use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, output: Output) -> anyhow::Result<()> {
        match self {}
    }
}
