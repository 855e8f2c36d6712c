//! Turns the lexer's tokens into the parser's.
//!
//! Dialects differ most in what does not matter here: type names, time travel, sampling, which
//! words are reserved. Those are rewritten on the way, so that the parser sees a plain query.

use sqlparser::tokenizer::Token as Parsed;

use super::constants::{HOLE, Unit};
use super::lexer::{Kind, Lexer, Token, after_group, top_level};
use super::parse::starts_query;
use super::table_phrase;

/// Keywords of other databases, and plain names in a lakehouse.
const FOREIGN_KEYWORDS: [&str; 9] =
    ["sample", "start", "global", "format", "settings", "output", "open", "connect", "prewhere"];
/// Keywords that are names where an operator or a comma follows.
const SOFT_KEYWORDS: [&str; 9] =
    ["view", "top", "interval", "offset", "limit", "window", "sort", "cluster", "exclude"];
const AFTER_NAME: [&str; 14] =
    [",", ".", ")", "=", "<", ">", "<=", ">=", "<>", "!=", "as", "from", "is", "in"];

#[derive(PartialEq)]
enum Bracket {
    Cast,
    Square,
    Other,
}

pub fn translate(tokens: &[Token], parsed: &mut Vec<Parsed>) {
    let (mut brackets, mut at) = (Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        let (before, rest) = (at.checked_sub(1).map(|at| &tokens[at]), &tokens[at..]);
        let follows = |words: &[&str]| before.is_some_and(|before| before.is_any(words));
        match token.text {
            "(" => brackets.push(if follows(&["cast", "try_cast"]) {
                Bracket::Cast
            } else {
                Bracket::Other
            }),
            "[" => brackets.push(Bracket::Square),
            ")" | "]" => drop(brackets.pop()),
            _ => {}
        }
        let rewritten = match token.kind {
            // Only the columns in a slice's bounds matter.
            Kind::Symbol if token.is(":") && brackets.last() == Some(&Bracket::Square) => {
                emit(parsed, [Parsed::Plus], 1)
            }
            Kind::Symbol => rewrite_symbols(
                rest,
                follows(&["=", "<", ">", "<=", ">=", "<>", "!=", "(", ",", "in", "between", "and"]),
                parsed,
            ),
            Kind::Word if follows(&["."]) => None,
            Kind::Word if token.is("as") && brackets.last() == Some(&Bracket::Cast) => {
                Some(cast_type(rest, parsed))
            }
            // Trino's rows of one value need no brackets.
            Kind::Word
                if token.is("values")
                    && follows(&["("])
                    && rest.get(1).is_some_and(|next| next.kind != Kind::Symbol) =>
            {
                let row = [
                    Parsed::make_keyword("VALUES"),
                    Parsed::LParen,
                    Parsed::make_keyword("NULL"),
                    Parsed::RParen,
                ];
                emit(parsed, row, closing_bracket(rest))
            }
            Kind::Word if token.is("div") => match is_infix(before, rest.get(1)) {
                true => emit(parsed, [Parsed::DuckIntDiv], 1),
                false => emit(parsed, [Parsed::make_word(token.text, Some('`'))], 1),
            },
            // A MERGE's `INSERT * EXCEPT (a)`.
            Kind::Word
                if token.is("except")
                    && at > 1
                    && follows(&["*"])
                    && tokens[at - 2].is_any(&["insert", "set"]) =>
            {
                Some(after_group(rest, 1))
            }
            Kind::Word => {
                table_phrase::rewrite(before, rest, parsed).or_else(|| rewrite(rest, parsed))
            }
            _ => None,
        };
        at += rewritten.unwrap_or_else(|| {
            parsed.push(translate_one(token, before, rest.get(1)));
            1
        });
    }
}

/// Writes `tokens` in place of `used` of the lexer's.
fn emit<const N: usize>(
    parsed: &mut Vec<Parsed>,
    tokens: [Parsed; N],
    used: usize,
) -> Option<usize> {
    parsed.extend(tokens);
    Some(used)
}

fn closing_bracket(tokens: &[Token]) -> usize {
    top_level(tokens).find(|at| tokens[*at].is(")")).unwrap_or(tokens.len())
}

fn is_infix(before: Option<&Token>, after: Option<&Token>) -> bool {
    let ends_value = |token: &Token| {
        token.is(")")
            || (token.kind != Kind::Symbol
                && !token
                    .is_any(&["select", "as", "by", "where", "and", "or", "on", "from", "join"]))
    };
    let starts_value = |token: &Token| {
        token.is("(")
            || (token.kind != Kind::Symbol && !token.is_any(&["from", "on", "where", "join"]))
    };
    before.is_some_and(ends_value) && after.is_some_and(starts_value)
}

fn rewrite_symbols(
    tokens: &[Token],
    expects_value: bool,
    parsed: &mut Vec<Parsed>,
) -> Option<usize> {
    let hole = || [Parsed::SingleQuotedString(HOLE.into())];
    match tokens {
        [first, second, ..] if first.end() < second.start => None,
        // `<<`, `>>` and `**`, whose values never decide a scan.
        [first, second, amount, ..]
            if first.is_any(&["<", ">", "*"])
                && second.text == first.text
                && amount.kind == Kind::Number =>
        {
            emit(parsed, [Parsed::Caret], 2)
        }
        // Delta's `table@v12`.
        [at, _, ..] if at.is("@") => Some(2),
        // Python's parameters.
        [percent, style, ..] if expects_value && percent.is("%") && style.is("s") => {
            emit(parsed, hole(), 2)
        }
        [percent, open, _, _, style, ..]
            if expects_value && percent.is("%") && open.is("(") && style.is("s") =>
        {
            emit(parsed, hole(), 5)
        }
        _ => None,
    }
}

/// Makes one quoted word of a cast's type, however it is spelled. Returns the tokens used.
fn cast_type(tokens: &[Token], parsed: &mut Vec<Parsed>) -> usize {
    let end = closing_bracket(tokens);
    let words: Vec<_> = tokens[1..end].iter().map(|token| token.text).collect();
    parsed.extend([Parsed::make_keyword("AS"), Parsed::make_word(&words.join(" "), Some('`'))]);
    end
}

/// Handles a phrase that the parser would refuse. Returns the tokens used.
fn rewrite(tokens: &[Token], parsed: &mut Vec<Parsed>) -> Option<usize> {
    let is_version =
        |token: &Token| token.is_any(&["version", "timestamp", "system_time", "system_version"]);
    match tokens {
        [word, rest @ ..]
            if word.is_any(&FOREIGN_KEYWORDS)
                || (word.is_any(&SOFT_KEYWORDS)
                    && rest.first().is_some_and(|next| next.is_any(&AFTER_NAME))) =>
        {
            emit(parsed, [Parsed::make_word(word.text, Some('`'))], 1)
        }
        [word, next, ..] if word.is("asof") && next.is("join") => {
            emit(parsed, [Parsed::make_keyword("LEFT")], 1)
        }
        [word, next, ..] if word.is("asof") && next.is("left") => Some(1),
        [word, open, star, ..] if word.is("struct") && open.is("(") && star.is("*") => {
            emit(parsed, [Parsed::make_word("row", None)], 1)
        }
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
        [word, _, name, close, ..]
            if word.is("identifier") && name.kind == Kind::Parameter && close.is(")") =>
        {
            emit(parsed, [Parsed::make_word(&format!("${{{}}}", name.text), None)], 4)
        }
        [word, open, name, close, ..] if word.is("identifier") && open.is("(") && close.is(")") => {
            let name = name.value();
            let parts = Lexer::new(&name).filter(|token| token.is_name() || token.is("."));
            parsed.extend(parts.map(|token| translate_one(&token, None, None)));
            Some(4)
        }
        // Spark's function of an array and a lambda.
        [word, open, rest @ ..] if word.is("exists") && open.is("(") && !starts_query(rest) => {
            emit(parsed, [Parsed::make_word("any_match", None)], 1)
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
