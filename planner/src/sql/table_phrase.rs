//! The words that dialects put around a table's name. The parser would take one before the name
//! for the table, and one after it for an alias.

use sqlparser::tokenizer::Token as Parsed;

use super::lexer::{Kind, Token, after_group, leading_name};

/// What may follow a table in place of an alias.
const CLAUSES: [&str; 34] = [
    "where",
    "join",
    "inner",
    "left",
    "right",
    "full",
    "cross",
    "natural",
    "semi",
    "anti",
    "on",
    "using",
    "group",
    "having",
    "order",
    "limit",
    "union",
    "except",
    "intersect",
    "minus",
    "lateral",
    "window",
    "qualify",
    "set",
    "select",
    "from",
    "tablesample",
    "version",
    "timestamp",
    "for",
    "asof",
    "and",
    "or",
    "then",
];

fn is_free_name(token: &Token) -> bool {
    token.is_name() && !token.is_any(&CLAUSES)
}

fn word(token: &Token) -> Parsed {
    Parsed::make_word(&token.value(), Some('`'))
}

/// Rewrites the phrase that `tokens` start with, if it is one. Returns the tokens used.
pub fn rewrite(
    before: Option<&Token>,
    tokens: &[Token],
    parsed: &mut Vec<Parsed>,
) -> Option<usize> {
    let follows = |words: &[&str]| before.is_some_and(|before| before.is_any(words));
    let starts_table = || follows(&["from", "join", "using", "update"]);
    match tokens {
        // After a comma `stream` may be a column, which no dotted name follows.
        [first, name, rest @ ..]
            if first.is("stream")
                && (starts_table() || (follows(&[","]) && rest.first()?.is("."))) =>
        {
            (is_free_name(name) && !name.is("as")).then(|| stream(tokens, parsed))?
        }
        [only, name, ..] if only.is("only") && starts_table() => {
            (is_free_name(name) && !name.is("as")).then_some(1)
        }
        [table, open, rest @ ..] if table.is("table") && open.is("(") && starts_table() => {
            let (name, after) = leading_name(rest);
            after.first().filter(|close| close.is(")") && !name.is_empty())?;
            let written = &rest[..rest.len() - after.len()];
            parsed.extend(written.iter().map(|t| if t.is(".") { Parsed::Period } else { word(t) }));
            Some(written.len() + 3)
        }
        [first, join, ..] if first.is("positional") && join.is("join") => {
            parsed.push(Parsed::make_keyword("CROSS"));
            Some(1)
        }
        [at, open, _, arrow, ..] if at.is("at") && open.is("(") && arrow.is("=>") => {
            Some(after_group(tokens, 1))
        }
        [using, sample, size, rest @ ..] if using.is("using") && sample.is("sample") => {
            let unit =
                usize::from(rest.first().is_some_and(|t| t.is_any(&["%", "percent", "rows"])));
            let has_method = rest.get(unit).is_some_and(|open| open.is("("));
            let end = if has_method { after_group(tokens, 3 + unit) } else { 3 + unit };
            (size.kind == Kind::Number).then_some(end)
        }
        [first, rest @ ..] if first.is("watermark") => {
            let is_delay = |words: &[Token]| words[0].is("delay") && words[1].is("of");
            // `DELAY OF INTERVAL 1 MINUTE`
            Some(rest.windows(2).take(16).position(is_delay)? + 6)
        }
        // A table's history or detail, which Databricks selects from.
        [describe, what, ..]
            if describe.is_any(&["describe", "desc"]) && what.is_name() && follows(&["("]) =>
        {
            what.is_any(&["history", "detail"]).then_some(())?;
            parsed.extend([
                Parsed::make_keyword("SELECT"),
                Parsed::Mul,
                Parsed::make_keyword("FROM"),
            ]);
            parsed.extend([Parsed::make_word("described", None), Parsed::LParen, Parsed::RParen]);
            tokens.iter().position(|close| close.is(")"))
        }
        _ => None,
    }
}

/// Writes `STREAM a.t` and `STREAM f(x)` as `stream(t)`. A bare `stream t` is left as it is,
/// since only the statistics can tell it from a table with an alias.
fn stream(tokens: &[Token], parsed: &mut Vec<Parsed>) -> Option<usize> {
    let (name, rest) = leading_name(&tokens[1..]);
    let is_call = rest.first().is_some_and(|open| open.is("("));
    let end = tokens.len() - rest.len();
    (name.len() > 1 || is_call || rest.first().is_some_and(is_free_name)).then(|| {
        let stream = Parsed::make_word("stream", None);
        parsed.extend([stream, Parsed::LParen, word(&tokens[end - 1]), Parsed::RParen]);
        if is_call { after_group(tokens, end) } else { end }
    })
}
