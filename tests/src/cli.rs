//! Runs the `lakeplan` binary that was built beside the tests.

#![allow(clippy::unwrap_used, clippy::panic)]

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

pub fn binary() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().with_file_name("lakeplan")
}

/// What it prints under `--json` or, if it fails with status 1, its error.
pub fn try_lakeplan(arguments: &[&str]) -> Result<Value, String> {
    let mut command = Command::new(binary());
    let output = command.arg("--json").args(arguments).stdin(Stdio::null()).output().unwrap();
    let [printed, errors] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    match output.status.code() {
        Some(0) => Ok(serde_json::from_str(&printed).unwrap()),
        Some(1) => Err(format!("{printed}{errors}")),
        _ => panic!("{command:?}: {errors}"),
    }
}

pub fn lakeplan_json(arguments: &[&str]) -> Value {
    try_lakeplan(arguments).unwrap_or_else(|error| panic!("{arguments:?}: {error}"))
}
