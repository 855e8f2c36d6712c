//! Plain SQL: statements that end in semicolons, each run once.

use std::io::{BufRead, Read};

use super::Problem;
use super::intake::{Facts, Intake};
use super::source::Stream;
use crate::sql::lexer::Lexer;
use crate::sql::text::statements;
use crate::sql::{MAX_STATEMENT_BYTES, Namespace};

const CHUNK_BYTES: u64 = 1 << 20;
/// Ends a cell of an exported Databricks notebook.
const CELL_BREAK: &str = "\n-- COMMAND ----------";

pub fn read(mut input: Stream, intake: &mut Intake) -> Result<(), Problem> {
    let (mut pending, mut chunk, mut session) = (String::new(), Vec::new(), Namespace::default());
    loop {
        chunk.clear();
        input.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        input.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut chunk)?;
        pending += &String::from_utf8_lossy(&chunk).replace(CELL_BREAK, "\n;");
        let mut done = 0;
        for (start, sql) in statements(&pending) {
            let end = start + sql.len();
            if let Some(semicolon) = Lexer::new(&pending[end..]).next() {
                done = end + semicolon.end();
            } else if sql.len() > MAX_STATEMENT_BYTES {
                input.skip_until(b';')?;
                done = pending.len();
            } else if !chunk.is_empty() {
                break;
            }
            intake.in_session(sql, &mut session, Facts::once(None));
        }
        if chunk.is_empty() {
            return Ok(());
        }
        // What is left past the limit can only be comments.
        pending.drain(
            ..if pending.len() - done > 2 * MAX_STATEMENT_BYTES { pending.len() } else { done },
        );
    }
}
