//! Parses the part of a statement that reads.
//!
//! Dialects differ most in what does not matter here: table options, type names, time travel.
//! Those are cut out of the tokens, so that the parser sees a plain query.

use sqlparser::ast::{Expr, Statement};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token as Parsed;

use super::constants::{HOLE, Unit};
use super::dialect::Lakehouse;
use super::lexer::{Kind, Lexer, Token, after_group, top_level};
use super::{MAX_DEPTH, MAX_STATEMENT_BYTES, SqlError, limits};

pub fn parse(sql: &str) -> Result<Vec<Statement>, SqlError> {
    if sql.len() > MAX_STATEMENT_BYTES {
        return Err(SqlError::TooLong);
    }
    parse_tokens(Lexer::new(sql)).or_else(|error| match sql.contains("\\'") {
        true => parse_tokens(Lexer::without_escapes(sql)).map_err(|_| error),
        false => Err(error),
    })
}

fn parse_tokens(lexer: Lexer) -> Result<Vec<Statement>, SqlError> {
    let tokens: Vec<_> = lexer.collect();
    limits::check(&tokens)?;
    let reading = tokens.split(|token| token.is(";")).filter_map(reading_part);
    reading.map(|(with, body)| parse_statement(with, body)).collect()
}

fn parse_statement(with: &[Token], body: &[Token]) -> Result<Statement, SqlError> {
    let mut tokens = Vec::with_capacity(with.len() + body.len());
    translate(with, &mut tokens);
    if body.first().is_some_and(|verb| verb.is("from"))
        && !top_level(body).any(|at| body[at].is("select"))
    {
        tokens.extend([Parsed::make_keyword("SELECT"), Parsed::Mul]);
    }
    translate(body, &mut tokens);
    parse_whole(tokens, |parser| parser.parse_statement())
}

/// Parses `a > 1, b IS NULL`.
pub fn expressions(list: &str) -> Result<Vec<Expr>, SqlError> {
    let (tokens, mut translated): (Vec<_>, _) =
        (Lexer::without_escapes(list).collect(), Vec::new());
    limits::check(&tokens)?;
    translate(&tokens, &mut translated);
    parse_whole(translated, |parser| parser.parse_comma_separated(Parser::parse_expr))
}

fn parse_whole<T>(
    tokens: Vec<Parsed>,
    parse: fn(&mut Parser) -> Result<T, ParserError>,
) -> Result<T, SqlError> {
    let mut parser = Parser::new(&Lakehouse).with_recursion_limit(MAX_DEPTH).with_tokens(tokens);
    let whole =
        parse(&mut parser).and_then(|parsed| parser.expect_token(&Parsed::EOF).map(|_| parsed));
    whole.map_err(|error| match error {
        ParserError::RecursionLimitExceeded => SqlError::TooDeep,
        ParserError::ParserError(why) | ParserError::TokenizerError(why) => SqlError::Syntax(why),
    })
}

fn starts_query(tokens: &[Token]) -> bool {
    match &tokens[tokens.iter().take_while(|token| token.is("(")).count()..] {
        [with, next, ..] if with.is("with") => {
            !next.is_any(&["(", "schema", "row", "serdeproperties"])
        }
        [first, ..] => first.is_any(&["select", "from"]),
        [] => false,
    }
}

/// A statement's leading CTEs, where they stand apart, and the rest of what reads.
fn reading_part<'a, 'b>(tokens: &'b [Token<'a>]) -> Option<(&'b [Token<'a>], &'b [Token<'a>])> {
    let verb = tokens.first()?;
    let query_after = |start: usize| {
        let tail = &tokens[start..];
        let query = &tail[top_level(tail).find(|at| starts_query(&tail[*at..]))?..];
        // Trino's `WITH [NO] DATA`, and Athena's `UNLOAD (...) TO`.
        let is_end = |at: &usize| match &query[*at..] {
            [with, .., data] if query.len() - at <= 3 => with.is("with") && data.is("data"),
            [to, path, ..] => to.is("to") && path.kind == Kind::SingleQuoted,
            _ => false,
        };
        Some(&query[..top_level(query).find(is_end).unwrap_or(query.len())])
    };
    let is_insert = |at: &usize| matches!(&tokens[*at..], [verb, next, ..] if verb.is("insert") && next.is_any(&["into", "overwrite"]));
    if verb.is_any(&["create", "replace", "cache", "unload"]) {
        Some((&[], query_after(0)?))
    } else if let Some(insert) = top_level(tokens).find(is_insert) {
        Some((&tokens[..insert], query_after(insert)?))
    } else {
        (!verb.is_any(&["set", "use"])).then_some((&[], tokens))
    }
}

fn translate(tokens: &[Token], parsed: &mut Vec<Parsed>) {
    // Whether each open bracket is a cast's.
    let mut casts = Vec::new();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let before = at.checked_sub(1).map(|at| &tokens[at]);
        if token.is("(") {
            casts.push(before.is_some_and(|word| word.is_any(&["cast", "try_cast"])));
        } else if token.is(")") {
            casts.pop();
        }
        let is_keyword = token.kind == Kind::Word && !before.is_some_and(|dot| dot.is("."));
        let rewritten = match is_keyword {
            true if token.is("as") && casts.last() == Some(&true) => {
                Some(cast_type(&tokens[at..], parsed))
            }
            true => rewrite(&tokens[at..], parsed),
            false => None,
        };
        at += rewritten.unwrap_or_else(|| {
            parsed.push(translate_one(token, before, tokens.get(at + 1)));
            1
        });
    }
}

/// Makes one quoted word of a cast's type, however it is spelled. Returns the tokens used.
fn cast_type(tokens: &[Token], parsed: &mut Vec<Parsed>) -> usize {
    let end = top_level(tokens).find(|at| tokens[*at].is(")")).unwrap_or(tokens.len());
    let words: Vec<_> = tokens[1..end].iter().map(|token| token.text).collect();
    parsed.extend([Parsed::make_keyword("AS"), Parsed::make_word(&words.join(" "), Some('`'))]);
    end
}

/// Handles a phrase that the parser would refuse. Returns the tokens used.
fn rewrite(tokens: &[Token], parsed: &mut Vec<Parsed>) -> Option<usize> {
    let is_version =
        |token: &Token| token.is_any(&["version", "timestamp", "system_time", "system_version"]);
    match tokens {
        [word, ..] if word.is("interval") => interval(tokens, parsed),
        [word, kind, next, ..] if word.is("for") && is_version(kind) && next.is("as") => Some(1),
        [kind, word, of, rest @ ..] if word.is("as") && of.is("of") && is_version(kind) => {
            let is_typed =
                rest.get(1).is_some_and(|next| next.is("(") || next.kind == Kind::SingleQuoted);
            Some(after_group(tokens, 3 + usize::from(is_typed)))
        }
        [word, next, ..] if word.is_any(&["tablesample", "repeatable"]) => {
            Some(after_group(tokens, if next.is("(") { 1 } else { 2 }))
        }
        [with, schema, word, ..]
            if with.is("with") && schema.is("schema") && word.is("evolution") =>
        {
            Some(3)
        }
        [word, open, name, close, ..] if word.is("identifier") && open.is("(") && close.is(")") => {
            let name = name.value();
            let parts = Lexer::new(&name).filter(|token| token.is_name() || token.is("."));
            parsed.extend(parts.map(|token| translate_one(&token, None, None)));
            Some(4)
        }
        // Spark's function of an array and a lambda.
        [word, open, rest @ ..] if word.is("exists") && open.is("(") && !starts_query(rest) => {
            parsed.push(Parsed::make_word("any_match", None));
            Some(1)
        }
        [prefix, text, ..] if prefix.end() == text.start && text.kind == Kind::SingleQuoted => {
            prefix.is_any(&["r", "n", "e", "x"]).then_some(1)
        }
        _ => None,
    }
}

/// Writes `INTERVAL -1 DAY '2' HOURS` as `INTERVAL '-1 DAY 2 HOURS'`.
fn interval(tokens: &[Token], parsed: &mut Vec<Parsed>) -> Option<usize> {
    let is_amount =
        |token: &Token| matches!(token.kind, Kind::Number | Kind::SingleQuoted | Kind::Parameter);
    let is_unit =
        |token: &Token| token.kind == Kind::Parameter || Unit::named(token.text).is_some();
    let (mut text, mut at) = (String::new(), 1);
    loop {
        let sign = tokens.get(at).filter(|sign| at == 1 && sign.is_any(&["-", "+"]));
        let amount_at = at + usize::from(sign.is_some());
        let Some(amount) = tokens.get(amount_at).filter(|token| is_amount(token)) else { break };
        let unit = tokens.get(amount_at + 1).filter(|token| is_unit(token));
        text += &format!(
            "{}{} {} ",
            sign.map_or("", |s| s.text),
            amount.value(),
            unit.map_or("", |u| u.text)
        );
        at = amount_at + 1 + usize::from(unit.is_some());
    }
    if matches!(&tokens[at..], [to, unit, ..] if to.is("to") && is_unit(unit)) {
        (text, at) = (HOLE.to_owned(), at + 2);
    }
    (at > 1).then(|| {
        parsed.extend([Parsed::make_keyword("INTERVAL"), Parsed::SingleQuotedString(text)]);
        at
    })
}

fn translate_one(token: &Token, before: Option<&Token>, after: Option<&Token>) -> Parsed {
    let is_name = || {
        before.is_some_and(|t| t.is_any(&[".", "from", "join", "as", "into"]))
            || after.is_some_and(|t| t.is("."))
    };
    match token.kind {
        Kind::Word => Parsed::make_word(token.text, None),
        Kind::Number if token.text.starts_with("0x") => {
            Parsed::SingleQuotedString(token.text.into())
        }
        Kind::Number => {
            Parsed::Number(token.text.trim_end_matches(char::is_alphabetic).into(), false)
        }
        Kind::SingleQuoted => Parsed::SingleQuotedString(token.value().into_owned()),
        Kind::DoubleQuoted => Parsed::make_word(&token.value(), Some('"')),
        Kind::Backticked => Parsed::make_word(&token.value(), Some('`')),
        Kind::Parameter if token.text != "?" && is_name() => Parsed::make_word(token.text, None),
        Kind::Parameter => Parsed::SingleQuotedString(HOLE.into()),
        Kind::Symbol | Kind::Unclosed => symbol(token.text),
    }
}

fn symbol(text: &str) -> Parsed {
    match text {
        "(" => Parsed::LParen,
        ")" => Parsed::RParen,
        "," => Parsed::Comma,
        "." => Parsed::Period,
        "=" | "==" => Parsed::Eq,
        "<>" | "!=" => Parsed::Neq,
        "<" => Parsed::Lt,
        ">" => Parsed::Gt,
        "<=" => Parsed::LtEq,
        ">=" => Parsed::GtEq,
        "<=>" => Parsed::Spaceship,
        "+" => Parsed::Plus,
        "-" => Parsed::Minus,
        "*" => Parsed::Mul,
        "/" => Parsed::Div,
        "//" => Parsed::DuckIntDiv,
        "%" => Parsed::Mod,
        "||" => Parsed::StringConcat,
        "[" => Parsed::LBracket,
        "]" => Parsed::RBracket,
        "{" => Parsed::LBrace,
        "}" => Parsed::RBrace,
        ":" => Parsed::Colon,
        "::" => Parsed::DoubleColon,
        ":=" => Parsed::Assignment,
        "=>" => Parsed::RArrow,
        "->" => Parsed::Arrow,
        "->>" => Parsed::LongArrow,
        "&" => Parsed::Ampersand,
        "|" => Parsed::Pipe,
        "^" => Parsed::Caret,
        "~" => Parsed::Tilde,
        "!" => Parsed::ExclamationMark,
        _ => Parsed::Char(text.chars().next().unwrap_or_default()),
    }
}
