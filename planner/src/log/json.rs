//! JSON in any arrangement: a record on each line, an array, or pages of an API one after another.

use std::borrow::Cow;
use std::fmt;
use std::io::{BufRead, Read};

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::fields::{Field, Fields};
use super::intake::Intake;
use super::source::Stream;
use super::{Problem, spark};

/// A longer record is skipped. The largest Spark plans are a few tens of megabytes.
const MAX_RECORD_BYTES: usize = 64 << 20;
/// How deep groups and pages lie inside each other.
const MAX_NESTING: usize = 4;

pub fn starts(text: &str) -> bool {
    let mut marks = text.chars().filter(|character| !character.is_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some('{'), Some('"' | '}' | '\'')) | (Some('['), Some('{' | ']' | '"'))
    )
}

/// A comment or a Markdown fence, which a file that was pasted together may have.
fn is_note(line: &str) -> bool {
    ["//", "#", "```"].iter().any(|mark| line.starts_with(mark))
}

pub fn after_notes(text: &str) -> &str {
    let notes = text.split_inclusive('\n').take_while(|line| is_note(line));
    &text[notes.map(str::len).sum()..]
}

pub fn read(head: &str, mut input: Stream, intake: &mut Intake) -> Result<(), Problem> {
    for _ in head.lines().take_while(|line| is_note(line)) {
        input.skip_until(b'\n')?;
        intake.line += 1;
    }
    let mut lines = after_notes(head).lines().map(str::trim).filter(|line| !line.is_empty());
    let (first, second) = (lines.next().unwrap_or_default(), lines.next());
    match first.starts_with('{')
        && second.is_some_and(|line| line.starts_with('{'))
        && !first.ends_with('[')
    {
        true => read_lines(input, intake),
        false => read_values(input, intake),
    }
}

/// A damaged line costs only itself.
pub fn read_lines(mut input: Stream, intake: &mut Intake) -> Result<(), Problem> {
    let mut line = Vec::new();
    while input.by_ref().take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        if line.len() == MAX_RECORD_BYTES {
            input.skip_until(b'\n')?;
        }
        take(&line, intake)?;
        line.clear();
        intake.line += 1;
    }
    Ok(())
}

/// Where a scan of the text stands. The brackets of an outer array are passed over.
#[derive(Default)]
struct Scanner {
    depth: u32,
    in_string: bool,
    is_escaped: bool,
}

impl Scanner {
    /// The length of the part of `bytes` that finishes the current value, if one does.
    fn value_end(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            if self.in_string && !self.is_escaped {
                at += memchr::memchr3(b'"', b'\\', b'\n', &bytes[at..])?;
            }
            let byte = *bytes.get(at)?;
            at += 1;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                // No string holds a line break, so this record was cut short.
                b'\n' if self.in_string => *self = Scanner::default(),
                b'\\' => self.is_escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                b'{' => self.depth += 1,
                b'}' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth == 0 && !self.in_string {
                return Some(at);
            }
        }
    }
}

fn read_values(mut input: Stream, intake: &mut Intake) -> Result<(), Problem> {
    let (mut scanner, mut record, mut line) = (Scanner::default(), Vec::new(), intake.line);
    loop {
        let bytes = input.fill_buf()?;
        if bytes.is_empty() {
            return take(&record, intake);
        }
        let gap = if record.is_empty() {
            memchr::memchr2(b'{', b'"', bytes).unwrap_or(bytes.len())
        } else {
            0
        };
        let end = if gap > 0 { None } else { scanner.value_end(bytes) };
        let used = if gap > 0 { gap } else { end.unwrap_or(bytes.len()) };
        if record.is_empty() {
            intake.line = line;
        }
        record.extend_from_slice(
            &bytes[gap..used][..(used - gap).min(MAX_RECORD_BYTES - record.len())],
        );
        line += memchr::memchr_iter(b'\n', &bytes[..used]).count() as u64;
        input.consume(used);
        if end.is_some() {
            take(&record, intake)?;
            record.clear();
        }
    }
}

fn take(bytes: &[u8], intake: &mut Intake) -> Result<(), Problem> {
    if bytes.len() >= MAX_RECORD_BYTES {
        intake.too_long(&String::from_utf8_lossy(&bytes[..1024]));
        return Ok(());
    }
    let text =
        std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from);
    match text.trim().trim_start_matches('\u{feff}').trim_end_matches(',') {
        record if record.is_empty() || is_note(record) => Ok(()),
        record => take_record(record, intake, 0),
    }
}

fn take_record(json: &str, intake: &mut Intake, depth: usize) -> Result<(), Problem> {
    // Most of an event log is tasks, which their first bytes rule out.
    let event =
        json.strip_prefix("{\"Event\":\"").and_then(|rest| rest.split('"').next()).map(Cow::from);
    let mut record = Record { event, ..Record::default() };
    let read = match () {
        () if record.event.is_some() => Ok(()),
        () if json.starts_with('"') && json.contains(' ') => {
            text_of(json).map(|sql| record.fields.set((Field::Sql, 0), sql))
        }
        () => record.gather(json, depth),
    };
    let event = record.event.take().filter(|_| record.fields.get(Field::Sql).is_none());
    let read =
        read.and_then(|()| event.as_ref().map_or(Ok(()), |kind| spark::event(kind, json, intake)));
    if let Err(error) = read {
        intake.line += error.line().saturating_sub(1) as u64;
        let message = error.to_string();
        let what = message.split(" at line ").next().unwrap_or_default();
        intake.damaged(format!(
            "not valid JSON at column {} ({what}); fix or remove it",
            error.column()
        ));
        return Ok(());
    }
    if event.is_some() {
        return Ok(());
    } else if record.fields.get(Field::Sql).is_some() {
        return intake.record(record.fields);
    } else if record.has_tables {
        return Err(Problem::Statistics);
    }
    match record.page {
        Some(page) => page.iter().try_for_each(|item| take_record(item.get(), intake, depth + 1)),
        // The last page of the Query History API has no list.
        None if record.is_page => Ok(()),
        None => intake.record(record.fields),
    }
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn text_of(json: &str) -> serde_json::Result<Cow<'_, str>> {
    serde_json::from_str::<Text>(json).map(|text| text.0)
}

#[derive(Default)]
struct Record<'a> {
    fields: Fields<'a>,
    groups: Vec<&'a str>,
    page: Option<Vec<&'a RawValue>>,
    /// The class of a Spark event.
    event: Option<Cow<'a, str>>,
    is_page: bool,
    has_tables: bool,
}

impl<'a> Record<'a> {
    fn gather(&mut self, json: &'a str, depth: usize) -> serde_json::Result<()> {
        let mut reader = serde_json::Deserializer::from_str(json);
        reader.deserialize_map(&mut *self)?;
        reader.end()?;
        let groups = std::mem::take(&mut self.groups);
        if depth >= MAX_NESTING {
            self.page = None;
            return Ok(());
        }
        groups.into_iter().try_for_each(|group| self.gather(group, depth + 1))
    }

    fn add(&mut self, field: (Field, u8), json: &'a str) -> serde_json::Result<()> {
        match (field.0, json.as_bytes().first()) {
            (Field::Parameters, Some(b'{' | b'[')) => self.fields.set(field, json.into()),
            (Field::Page, Some(b'[')) => self.page = Some(serde_json::from_str(json)?),
            (Field::Group | Field::Status | Field::Sql, Some(b'{')) => self.groups.push(json),
            (_, Some(b'"')) => self.fields.set(field, text_of(json)?),
            (Field::Sql, Some(b'n')) => self.fields.set((Field::Sql, u8::MAX), "".into()),
            (Field::Sql, _) | (_, Some(b'{' | b'[')) => {}
            _ => self.fields.set(field, json.into()),
        }
        Ok(())
    }
}

impl<'a> Visitor<'a> for &mut Record<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(Text(key)) = map.next_key()? {
            if let Some(field) = Field::named(&key) {
                self.add(field, map.next_value::<&RawValue>()?.get())
                    .map_err(serde::de::Error::custom)?;
            } else if key == "Event" {
                self.event = text_of(map.next_value::<&RawValue>()?.get()).ok();
            } else {
                map.next_value::<IgnoredAny>()?;
                self.is_page |= key == "has_next_page";
                self.has_tables |= key == "tables";
            }
        }
        Ok(())
    }
}
