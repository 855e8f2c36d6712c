//! Printing, for people or for scripts.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use serde::Serialize;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `data` under `--json`, and otherwise what `for_people` makes.
    pub fn print(self, data: &impl Serialize, for_people: impl FnOnce() -> String) -> Result<()> {
        match self.json {
            true => print_exactly(&serde_json::to_string_pretty(data)?),
            false => print_exactly(&printable(&for_people())),
        }
    }
}

/// Ends the text with one line break. A reader that stops early, as `head` does, is no error.
pub fn print_exactly(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end_matches('\n')) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_error(error: &anyhow::Error) {
    eprintln!("error: {}", printable(&lakeplan_lake::hide_tokens(&format!("{error:#}"))));
}

/// Names come from users' files, and must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

/// Lines up rows under a header. Columns that start with a digit are set right.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = std::iter::once(header.map(str::to_owned)).chain(rows).collect();
    let column = |index: usize| rows.iter().map(move |row| &row[index]);
    let widths: [usize; N] = std::array::from_fn(|index| {
        column(index).map(|cell| cell.chars().count().min(60)).max().unwrap_or(0)
    });
    let numeric: [bool; N] = std::array::from_fn(|index| {
        let is_figure =
            |cell: &String| cell.chars().next().is_none_or(|c| "+-0123456789".contains(c));
        column(index).skip(1).all(is_figure)
    });
    let line = |row: &[String; N]| {
        let cells = (0..N).map(|index| match numeric[index] {
            true => format!("{:>1$}", row[index], widths[index]),
            false => format!("{:<1$}", row[index], widths[index]),
        });
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
