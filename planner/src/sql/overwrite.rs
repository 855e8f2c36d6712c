//! The table that a statement overwrites, and how much of it.

use super::lexer::{Lexer, Token, after_group, leading_name, top_level};
use super::text::after_created;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The whole table.
    Whole,
    /// The whole table or, where the session says so, the partitions that get rows.
    BySession,
    /// Partitions that it names, or rows that match on keys.
    ByKeys,
}

/// The name is in lower case, unless it is a path.
pub fn target(sql: &str) -> Option<(Vec<String>, Reach)> {
    let is_word = |token: Token| token.is_any(&["overwrite", "replace"]);
    if Lexer::new(sql).next()?.is("select") || !Lexer::new(sql).any(is_word) {
        return None;
    }
    let tokens: Vec<_> = Lexer::new(sql).collect();
    let (name, reach) = match &tokens[..] {
        [create, _, replace, ..] if create.is("create") && replace.is("replace") => {
            (leading_name(after_created("table", &tokens[1..])?).0, Reach::Whole)
        }
        [replace, table, rest @ ..] if replace.is("replace") && table.is("table") => {
            (leading_name(rest).0, Reach::Whole)
        }
        _ => top_level(&tokens).find_map(|at| inserted(&tokens[at..]))?,
    };
    let fold = |part: String| if part.contains('/') { part } else { crate::name::folded(&part) };
    Some((name.into_iter().map(fold).collect(), reach))
}

fn inserted(tokens: &[Token]) -> Option<(Vec<String>, Reach)> {
    let (_, tokens) = tokens.split_first().filter(|(verb, _)| verb.is("insert"))?;
    // `WITH SCHEMA EVOLUTION` may come first.
    let mode = tokens.iter().take(4).position(|token| token.is_any(&["into", "overwrite"]))?;
    let rest = &tokens[mode + 1..];
    let (name, rest) = named(&rest[usize::from(rest.first()?.is("table"))..]);
    let clauses = top_level(rest).take_while(|at| !rest[*at].is_any(&["select", "values", "from"]));
    let clauses: Vec<_> = clauses.map(|at| &rest[at..]).collect();
    let has = |word: &str, next: &[&str]| {
        clauses.iter().any(|clause| matches!(clause, [a, b, ..] if a.is(word) && b.is_any(next)))
    };
    let options = if has("with", &["("]) { &rest[..after_group(rest, 1)] } else { &[] };
    let only_reorders =
        options.iter().any(|token| token.value().eq_ignore_ascii_case("datachange"));
    let reach = match tokens[mode].is("overwrite") {
        false if has("replace", &["using", "on"]) => Reach::ByKeys,
        true if has("partition", &["("]) => Reach::ByKeys,
        true if !only_reorders => Reach::BySession,
        _ => return None,
    };
    Some((name, reach))
}

/// A name, which may be written `IDENTIFIER('a.b')`.
fn named<'a, 'b>(tokens: &'b [Token<'a>]) -> (Vec<String>, &'b [Token<'a>]) {
    match tokens {
        [word, open, text, _, rest @ ..] if word.is("identifier") && open.is("(") => {
            (leading_name(&Lexer::new(&text.value()).collect::<Vec<_>>()).0, rest)
        }
        _ => leading_name(tokens),
    }
}
