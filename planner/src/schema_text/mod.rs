//! Reads table statistics in any of the forms that people have them: lakeplan's JSON, the result
//! of a statistics script, `CREATE TABLE` and `CREATE VIEW` text, and `DESCRIBE DETAIL` output.

pub(crate) mod create;
pub(crate) mod detail;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::io::Read;

use crate::log::{json, source};
use crate::sql::lexer::Lexer;
use crate::sql::text::{Purpose, after_created, purpose, statements};
use crate::stats::{Table, Writes};
use crate::{LayoutKind, Name, Statistics, collect};

/// Unpacked, no statistics file is larger.
const MAX_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct ReadError {
    pub file: String,
    pub problem: String,
}

/// Reads one file, compressed or not.
pub fn read_statistics(name: &str, bytes: &[u8]) -> Result<Statistics, ReadError> {
    decode(bytes)
        .and_then(|text| read_text(&text))
        .map_err(|problem| ReadError { file: name.to_owned(), problem })
}

/// Whether a file that starts with `head` holds statistics and not a log. Give it 64 KB or so.
pub fn is_statistics(head: &[u8]) -> bool {
    let Ok((text, _)) = source::open(Box::new(head)) else { return false };
    let only_defines = || {
        let is_definition = |sql: &str| {
            let tokens: Vec<_> = Lexer::new(sql).collect();
            let is_table = after_created("table", &tokens[1..]).is_some()
                && !tokens.iter().any(|token| token.is("select"));
            is_table || matches!(purpose(sql), Purpose::DefineView(_))
        };
        let mut telling = statements(&text)
            .map(|(_, sql)| sql)
            .filter(|sql| matches!(purpose(sql), Purpose::Read | Purpose::DefineView(_)));
        let first = telling
            .next()
            .is_some_and(|sql| is_definition(sql) || sql.to_lowercase().contains("schema"));
        first
            && telling
                .all(|sql| is_definition(sql) || !Lexer::new(sql).any(|token| token.is("select")))
    };
    is_document(&text)
        || collect::is_result(&text)
        || text.lines().take(40).any(detail::is_start)
        || only_defines()
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    let (_, stream) = source::open(Box::new(bytes)).map_err(|error| error.to_string())?;
    let mut text = Vec::new();
    stream.take(MAX_BYTES).read_to_end(&mut text).map_err(|error| error.to_string())?;
    if text.len() as u64 == MAX_BYTES {
        return Err("it is larger than 1 GB, so it is not a statistics file".into());
    }
    if !text.contains(&b'\n') {
        text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    Ok(String::from_utf8(text)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// Whether the text is lakeplan's own JSON, by its first key.
fn is_document(text: &str) -> bool {
    let start: String =
        json::after_notes(text).chars().filter(|c| !c.is_whitespace()).take(12).collect();
    ["{\"version\"", "{\"tables\"", "{\"views\""].iter().any(|key| start.starts_with(key))
}

fn read_text(text: &str) -> Result<Statistics, String> {
    if collect::is_result(text) {
        return collect::read(text);
    }
    let bare = json::after_notes(text);
    let text = if json::starts(bare) { bare.trim_end().trim_end_matches("```") } else { text };
    let is_json = text.trim_start().starts_with(['{', '[']);
    if is_document(text) || (is_json && !text.lines().any(detail::is_start)) {
        return Statistics::from_json(text).map_err(|error| error.to_string());
    }
    let mut statistics = Statistics::default();
    for Part { is_detail, line, text } in parts(text) {
        let read = if is_detail { detail::read(text) } else { create::read(text) };
        statistics
            .merge(read.map_err(|(offset, problem)| format!("line {}: {problem}", line + offset))?);
    }
    if statistics == Statistics::default() {
        let forms = "what `lakeplan stats` wrote, a statistics script's result, CREATE TABLE text or DESCRIBE DETAIL output";
        return Err(format!("it holds no table; give {forms}"));
    }
    Ok(statistics)
}

/// A stretch of SQL or of `DESCRIBE DETAIL` output. People paste both into one file.
struct Part<'a> {
    is_detail: bool,
    line: usize,
    text: &'a str,
}

fn parts(text: &str) -> Vec<Part<'_>> {
    let (mut starts, mut offset) = (vec![(text.trim_start().starts_with(['{', '[']), 1, 0)], 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let is_sql = Lexer::new(line)
            .next()
            .is_some_and(|first| first.is_any(&["create", "use", "describe"]));
        let in_detail = starts.last().is_some_and(|(is_detail, ..)| *is_detail);
        if (in_detail && is_sql) || (!in_detail && !is_sql && detail::is_start(line)) {
            starts.push((!in_detail, number, offset));
        }
        offset += line.len();
    }
    let ends = starts.iter().skip(1).map(|(.., start)| *start).chain([text.len()]);
    starts
        .iter()
        .zip(ends)
        .map(|(&(is_detail, line, start), end)| Part { is_detail, line, text: &text[start..end] })
        .collect()
}

impl Statistics {
    /// Adds what another file knows. A table's schema and its size often come in two files, under
    /// a shorter and a longer name. Where both know a thing, `other` wins.
    pub fn merge(&mut self, other: Statistics) {
        let known = self.tables.len();
        for table in other.tables {
            let is_alias =
                |own: &Table| own.name.ends_with(&table.name) || table.name.ends_with(&own.name);
            let aliases: Vec<_> =
                (0..known).filter(|index| is_alias(&self.tables[*index])).collect();
            let same = self.tables.iter().position(|own| own.name.matches(&table.name));
            match same.or(aliases.first().copied().filter(|_| aliases.len() == 1)) {
                Some(index) => {
                    self.tables[index] = combined(std::mem::take(&mut self.tables[index]), table)
                }
                None => self.tables.push(table),
            }
        }
        for view in other.views {
            self.views.retain(|own| !own.name.matches(&view.name));
            self.views.push(view);
        }
    }
}

fn combined(old: Table, new: Table) -> Table {
    let is_new_richer =
        (new.level(), !new.columns.is_empty()) >= (old.level(), !old.columns.is_empty());
    let name =
        if new.name.parts().len() > old.name.parts().len() { &new.name } else { &old.name }.clone();
    let (rich, poor) = if is_new_richer { (new, old) } else { (old, new) };
    // Only DESCRIBE DETAIL has no columns, and it knows today's layout and format best.
    let is_detail = poor.columns.is_empty() && poor.bytes > 0;
    let takes_layout =
        poor.layout.kind != LayoutKind::None && (is_detail || rich.layout.kind == LayoutKind::None);
    let mut table = Table {
        name,
        format: if is_detail { poor.format } else { rich.format },
        rows: if rich.rows > 0 { rich.rows } else { poor.rows },
        bytes: if rich.bytes > 0 { rich.bytes } else { poor.bytes },
        file_count: rich.file_count.or(poor.file_count),
        layout: if takes_layout { poor.layout } else { rich.layout },
        id: rich.id.or(poor.id),
        version: rich.version.or(poor.version),
        writes: combined_writes(rich.writes, poor.writes),
        location: rich.location.or(poor.location),
        comment: rich.comment.or(poor.comment),
        properties: poor.properties.into_iter().chain(rich.properties).collect(),
        features: [rich.features, poor.features].concat(),
        ..rich
    };
    table.features.sort();
    table.features.dedup();
    _ = respell_layout(&mut table);
    table
}

/// A write that either file knows of stands.
fn combined_writes(a: Writes, b: Writes) -> Writes {
    let writers = BTreeSet::from_iter(a.other_writers.into_iter().chain(b.other_writers));
    Writes {
        appended_bytes_per_day: a.appended_bytes_per_day.max(b.appended_bytes_per_day),
        merged_bytes_per_day: a.merged_bytes_per_day.max(b.merged_bytes_per_day),
        rebuilds_per_day: a.rebuilds_per_day.max(b.rebuilds_per_day),
        dynamic_overwrite: a.dynamic_overwrite || b.dynamic_overwrite,
        other_writers: writers.into_iter().collect(),
        optimized_by_others: a.optimized_by_others || b.optimized_by_others,
    }
}

/// Spells the layout's columns as the schema does. Fails with one that the schema lacks.
pub(crate) fn respell_layout(table: &mut Table) -> Result<(), Name> {
    let partitions = table.layout.partitions.iter_mut().map(|field| &mut field.column);
    for name in table.layout.columns.iter_mut().chain(partitions) {
        let column = table
            .columns
            .iter()
            .find(|column| column.name.matches(name))
            .ok_or_else(|| name.clone())?;
        name.clone_from(&column.name);
    }
    Ok(())
}
