//! Any delimited table with a column of SQL.

use std::borrow::Cow;
use std::io::{BufRead, Read};

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::Problem;
use super::fields::{Field, Fields};
use super::intake::Intake;
use super::source::Stream;
use crate::sql::lexer::Lexer;
use crate::sql::text::{Purpose, purpose};

pub const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How many rows of titles and notes may stand above the header.
const MAX_TITLE_ROWS: usize = 20;

/// How a table is written, and what its columns hold.
pub(super) struct Shape {
    delimiter: u8,
    /// Spark writes a quote inside a field as `\"`.
    has_escapes: bool,
    /// The rows before the first run.
    skipped: usize,
    header: Vec<String>,
    columns: Vec<Option<(Field, u8)>>,
}

pub fn is_named(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains(".csv") || name.contains(".tsv")
}

/// A reader of rows of any length, with no header.
pub fn reader<R: Read>(delimiter: u8, has_escapes: bool, input: R) -> Reader<R> {
    let escape = has_escapes.then_some(b'\\');
    ReaderBuilder::new()
        .delimiter(delimiter)
        .escape(escape)
        .has_headers(false)
        .flexible(true)
        .from_reader(input)
}

pub fn has_escapes(head: &str) -> bool {
    head.contains("\\\"")
        && !head
            .as_bytes()
            .windows(3)
            .any(|w| w.ends_with(b"\"\"") && !b"\\,;\t|\n".contains(&w[0]))
}

/// Whether the cell labels a spreadsheet's row of totals.
pub fn is_total(cell: &[u8]) -> bool {
    let labels = ["total", "totals", "grand total", "sum"];
    labels.iter().any(|label| cell.trim_ascii().eq_ignore_ascii_case(label.as_bytes()))
}

fn is_query(cell: &str) -> bool {
    purpose(cell) == Purpose::Read
        && Lexer::new(cell).skip(1).any(|token| token.is_any(&["from", "into", "set"]))
}

impl Shape {
    /// Where the text could be a script too, only a header on its first line makes it a table.
    pub fn find(head: &str, may_be_script: bool) -> Option<Shape> {
        let starts_query = Lexer::new(head)
            .next()
            .is_none_or(|first| first.start > 0 || first.is_any(&["select", "with"]));
        if may_be_script && starts_query {
            return None;
        }
        let shapes = DELIMITERS
            .iter()
            .rev()
            .filter_map(|delimiter| Shape::with(*delimiter, head, may_be_script));
        shapes.max_by_key(|shape| {
            (shape.columns.iter().flatten().count(), shape.header.len(), shape.columns.len())
        })
    }

    fn with(delimiter: u8, head: &str, may_be_script: bool) -> Option<Shape> {
        let has_escapes = has_escapes(head);
        let records =
            reader(delimiter, has_escapes, head.as_bytes()).into_records().map_while(Result::ok);
        let rows: Vec<Vec<String>> =
            records.take(200).map(|row| row.iter().map(str::to_owned).collect()).collect();
        let names_sql = |row: &Vec<String>| {
            row.iter().any(|cell| matches!(Field::named(cell), Some((Field::Sql, _))))
        };
        let first_query = rows.iter().position(|row| row.iter().any(|cell| is_query(cell)));
        let searched = if may_be_script { 1 } else { first_query.unwrap_or(MAX_TITLE_ROWS) };
        let header = match rows[..searched.min(rows.len())].iter().rposition(names_sql) {
            None if may_be_script => return None,
            None => rows[..first_query?]
                .iter()
                .position(|row| row.len() == rows[searched].len() && !row.contains(&String::new())),
            named => named,
        };
        let skipped = header.map_or(searched, |row| row + 1);
        let header = header.map(|row| rows[row].clone()).unwrap_or_default();
        let mut columns: Vec<_> = header.iter().map(|name| Field::named(name)).collect();
        let holds_queries = |column: &usize| {
            rows[skipped..].iter().any(|row| row.get(*column).is_some_and(|cell| is_query(cell)))
        };
        let width = first_query.map_or(0, |row| rows[row].len());
        let rank = |column: &usize| {
            columns.get(*column).copied().flatten().map_or(u8::MAX, |(_, rank)| rank)
        };
        if let Some(column) = (0..width).filter(holds_queries).min_by_key(rank) {
            columns.resize(columns.len().max(column + 1), None);
            columns
                .iter_mut()
                .filter(|known| matches!(known, Some((Field::Sql, _))))
                .for_each(|known| *known = None);
            columns[column] = Some((Field::Sql, 0));
        }
        Some(Shape { delimiter, has_escapes, skipped, header, columns })
    }

    /// Whether the row is a total, a Markdown fence, or the units under the header.
    fn is_decoration(&self, row: &ByteRecord, is_first: bool) -> bool {
        let is_sql = |field: &Option<(Field, u8)>| matches!(field, Some((Field::Sql, _)));
        let sql = self.columns.iter().position(is_sql).and_then(|column| row.get(column));
        let is_label = |cell: &[u8]| cell.starts_with(b"```") || is_total(cell);
        let has_digits = || row.iter().flatten().any(u8::is_ascii_digit);
        match sql.unwrap_or_default().trim_ascii() {
            b"" | b"-" => row.iter().any(is_label) || (is_first && !has_digits()),
            sql => is_label(sql),
        }
    }

    /// Semicolons go with decimal commas, so there `1.500` ms and `1,500` s are the same time.
    fn text<'a>(&self, field: Field, cell: &'a [u8]) -> Cow<'a, str> {
        let text = String::from_utf8_lossy(cell);
        match (self.delimiter, field) {
            (b';', Field::Milliseconds) if !text.contains(',') => text.replace('.', ",").into(),
            (b';', Field::Seconds) if !text.contains('.') => text.replace(',', ".").into(),
            _ => text,
        }
    }

    pub fn read(&self, input: Stream, intake: &mut Intake) -> Result<(), Problem> {
        let mut reader = reader(self.delimiter, self.has_escapes, input as Box<dyn BufRead>);
        let (mut row, mut index) = (ByteRecord::new(), 0);
        while reader.read_byte_record(&mut row).map_err(std::io::Error::from)? {
            index += 1;
            intake.line = row.position().map_or(0, |position| position.line());
            let is_blank = |cell: &[u8]| cell.trim_ascii().is_empty();
            if index <= self.skipped
                || row.iter().all(is_blank)
                || row.iter().eq(self.header.iter().map(String::as_bytes))
                || self.is_decoration(&row, index == self.skipped + 1)
            {
                continue;
            }
            if !self.header.is_empty() && !row.iter().skip(self.header.len()).all(is_blank) {
                intake.damaged(
                    "this row has more cells than the header; put its SQL in double quotes".into(),
                );
                continue;
            }
            let mut fields = Fields::default();
            for (cell, field) in row.iter().zip(&self.columns) {
                field.iter().for_each(|field| fields.set(*field, self.text(field.0, cell)));
            }
            intake.record(fields)?;
        }
        Ok(())
    }
}
