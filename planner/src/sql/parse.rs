//! Parses the part of a statement that reads: the query inside a CTAS or an INSERT, or all of it.

use sqlparser::ast::{Expr, Statement};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token as Parsed;

use super::dialect::Lakehouse;
use super::lexer::{Kind, Lexer, Token, after_group, top_level};
use super::translate::translate;
use super::{MAX_DEPTH, MAX_STATEMENT_BYTES, SqlError, limits};

pub fn parse(sql: &str) -> Result<Statement, SqlError> {
    if sql.len() > MAX_STATEMENT_BYTES {
        return Err(SqlError::TooLong);
    }
    parse_tokens(Lexer::new(sql)).or_else(|error| match sql.contains("\\'") {
        true => parse_tokens(Lexer::without_escapes(sql)).map_err(|_| error),
        false => Err(error),
    })
}

fn parse_tokens(lexer: Lexer) -> Result<Statement, SqlError> {
    let tokens: Vec<_> = lexer.collect();
    limits::check(&tokens)?;
    let first = tokens.split(|token| token.is(";")).find(|statement| !statement.is_empty());
    let (with, body) = first.and_then(reading_part).ok_or(SqlError::NoTable)?;
    parse_statement(with, body)
}

fn parse_statement(with: &[Token], body: &[Token]) -> Result<Statement, SqlError> {
    let mut tokens = Vec::with_capacity(with.len() + body.len());
    translate(with, &mut tokens);
    if body.first().is_some_and(|verb| verb.is("from"))
        && !top_level(body).any(|at| body[at].is("select"))
    {
        tokens.extend([Parsed::make_keyword("SELECT"), Parsed::Mul]);
    }
    let table = body.split_first().filter(|(verb, _)| verb.is("table")).map(|(_, name)| name);
    if table.is_some() {
        tokens.extend([Parsed::make_keyword("SELECT"), Parsed::Mul, Parsed::make_keyword("FROM")]);
    }
    translate(table.unwrap_or(body), &mut tokens);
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

pub fn starts_query(tokens: &[Token]) -> bool {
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
        // `INSERT INTO t TABLE u`
        let is_table = |at: usize| at > 2 && tail[0].is("insert") && tail[at].is("table");
        let query =
            &tail[top_level(tail).find(|at| starts_query(&tail[*at..]) || is_table(*at))?..];
        // Trino's `WITH [NO] DATA`, and Athena's `UNLOAD (...) TO`.
        let is_end = |at: &usize| match &query[*at..] {
            [with, .., data] if with.is("with") => query.len() - at <= 3 && data.is("data"),
            [on, conflict, ..] if on.is("on") && conflict.is("conflict") => true,
            // The alias of the source in `REPLACE ON (...) (SELECT ...) AS s`.
            [word, _] if word.is("as") => query[0].is("(") && *at == after_group(query, 0),
            [to, path, ..] => to.is("to") && path.kind == Kind::SingleQuoted,
            _ => false,
        };
        Some(&query[..top_level(query).find(is_end).unwrap_or(query.len())])
    };
    let is_insert = |at: &usize| matches!(&tokens[*at..], [verb, next, ..] if verb.is("insert") && next.is_any(&["into", "overwrite"]));
    // Trino's `WITH SESSION a = 1` and `WITH FUNCTION f ...` come before the query.
    let has_preamble = matches!(tokens, [with, kind, name, ..] if with.is("with") && kind.is_any(&["session", "function"]) && name.is_name() && !name.is("as"));
    if verb.is("begin") {
        reading_part(
            &tokens[tokens.iter().position(|token| !token.is_any(&["begin", "atomic"]))?..],
        )
    } else if has_preamble {
        Some((&[], query_after(1)?))
    } else if verb.is_any(&["create", "replace", "cache", "unload", "copy"]) {
        Some((&[], query_after(0)?))
    } else if let Some(insert) = top_level(tokens).find(is_insert) {
        Some((&tokens[..insert], query_after(insert)?))
    } else {
        Some((&[], tokens))
    }
}
