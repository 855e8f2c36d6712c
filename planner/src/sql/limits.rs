//! Refuses what would overflow the stack, from the tokens, before any recursion starts.
//!
//! Within these limits parsing takes at most 4 MB of stack.

use super::lexer::{Kind, Token};
use super::{MAX_DEPTH, SqlError};

/// The parser's frames for a subquery or a bracketed join are this many times an expression's.
const QUERY_DEPTH: usize = 4;
/// The parser builds `a = 1 OR a = 2 OR ...` as a chain of boxes, and drops it recursively.
/// Each of 5,000 terms has two operators.
const MAX_OPERATORS: usize = 10_000;
const INFIX_WORDS: [&str; 12] =
    ["and", "or", "xor", "is", "in", "like", "ilike", "rlike", "regexp", "at", "pivot", "unpivot"];

/// The state inside one bracket or `CASE`.
#[derive(Clone, Copy, Default)]
struct Level {
    depth: usize,
    /// Those of the levels around it, and its own set operations.
    settled_operators: usize,
    /// Since the last comma or clause.
    operators: usize,
    in_from: bool,
    is_case: bool,
}

impl Level {
    fn inner(self, depth: usize) -> Level {
        Level {
            depth: self.depth + depth,
            settled_operators: self.settled_operators + self.operators,
            ..Level::default()
        }
    }
}

pub fn check(tokens: &[Token]) -> Result<(), SqlError> {
    let (mut level, mut outer, mut negations) = (Level::default(), Vec::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        let is_next = |words: &[&str]| tokens.get(at + 1).is_some_and(|next| next.is_any(words));
        match (token.kind, token.text) {
            (Kind::Unclosed, _) => {
                return Err(SqlError::Syntax("a quote or comment never ends".into()));
            }
            (Kind::Symbol, "(" | "[" | "{") => {
                let is_query = level.in_from || is_next(&["select", "with", "from"]);
                outer.push(level);
                level = Level {
                    in_from: level.in_from,
                    ..level.inner(if is_query { QUERY_DEPTH } else { 1 })
                };
            }
            (Kind::Symbol, ")" | "]" | "}") => {
                // A column may be named `case`, and then has no `END`.
                while level.is_case {
                    level = outer.pop().unwrap_or_default();
                }
                level = outer.pop().unwrap_or_default();
            }
            (Kind::Symbol, ",") => level.operators = 0,
            (Kind::Symbol, ".") => {}
            (Kind::Symbol, _) => level.operators += 1,
            (Kind::Word, _) if token.is("case") && !is_next(&[",", "."]) => {
                outer.push(level);
                level = Level { is_case: true, ..level.inner(1) };
            }
            (Kind::Word, _) if level.is_case && token.is("end") => {
                level = outer.pop().unwrap_or_default()
            }
            (Kind::Word, _) if token.is_any(&["from", "join"]) => level.in_from = true,
            (Kind::Word, _)
                if token.is_any(&["select", "where", "on", "group", "order", "when"]) =>
            {
                (level.in_from, level.operators) = (false, 0);
            }
            (Kind::Word, _) if token.is_any(&["union", "except", "intersect", "minus"]) => {
                level.settled_operators += 2
            }
            (Kind::Word, _) if token.is_any(&INFIX_WORDS) => level.operators += 1,
            _ => {}
        }
        negations = if token.is("not") { negations + 1 } else { 0 };
        if level.depth + negations > MAX_DEPTH {
            return Err(SqlError::TooDeep);
        } else if level.settled_operators + level.operators > MAX_OPERATORS {
            return Err(SqlError::TooManyTerms);
        }
    }
    Ok(())
}
