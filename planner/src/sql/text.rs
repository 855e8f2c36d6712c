//! What can be told from a statement's tokens alone, without parsing it.

use super::lexer::{Kind, Lexer, Token, leading_name, top_level};
use crate::Name;

/// Folds `word` into `hash`, with the same result on every platform.
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

/// Hashes `bytes` with the bits of `ignored` set in each.
fn hash_masked(hash: u64, bytes: &[u8], ignored: u8) -> u64 {
    let mask = u64::from_le_bytes([ignored; 8]);
    let (words, tail) = bytes.as_chunks::<8>();
    let hash = words.iter().fold(hash, |hash, word| mix(hash, u64::from_le_bytes(*word) | mask));
    mix(hash, tail.iter().fold(1, |word, byte| word << 8 | u64::from(byte | ignored)))
}

pub fn hash_text(hash: u64, text: &str) -> u64 {
    hash_masked(hash, text.as_bytes(), 0)
}

/// A hash that ignores literals, the length of lists of them, comments, spacing and letter case.
pub fn shape(sql: &str) -> u64 {
    const CASE_BIT: u8 = 0x20;
    let mut hash = 0;
    let (mut after_literal, mut after_comparison, mut quotes_names) = (false, false, false);
    for token in Lexer::new(sql) {
        let is_literal = match token.kind {
            Kind::Number | Kind::SingleQuoted | Kind::Parameter => true,
            Kind::DoubleQuoted => {
                quotes_names |= !after_comparison && !after_literal;
                !quotes_names
            }
            Kind::Symbol if matches!(token.text, "-" | ";") => continue,
            Kind::Symbol if after_literal && token.text == "," => continue,
            _ => false,
        };
        if !is_literal {
            let is_case_blind = token.kind != Kind::Symbol;
            hash =
                hash_masked(hash, token.text.as_bytes(), if is_case_blind { CASE_BIT } else { 0 });
        } else if !after_literal {
            hash = mix(hash, 0);
        }
        after_literal = is_literal;
        after_comparison = token.kind == Kind::Symbol && token.text.ends_with(['=', '<', '>']);
    }
    hash
}

/// What a statement is for, by its first words.
#[derive(Debug, PartialEq)]
pub enum Purpose {
    /// It may read tables.
    Read,
    DefineView(Name),
    /// `USE`, which names a catalog, or a schema with or without one.
    Use {
        catalog: Option<String>,
        schema: Option<String>,
    },
    /// It lists, describes, sets or maintains something.
    Utility,
    /// It does not start as any statement does.
    Unknown,
    Empty,
}

const READING_VERBS: [&str; 14] = [
    "select", "with", "(", "from", "insert", "merge", "update", "delete", "create", "replace",
    "table", "values", "cache", "unload",
];
const UTILITY_VERBS: [&str; 40] = [
    "show",
    "describe",
    "desc",
    "set",
    "reset",
    "explain",
    "alter",
    "drop",
    "grant",
    "revoke",
    "deny",
    "optimize",
    "vacuum",
    "analyze",
    "refresh",
    "msck",
    "repair",
    "truncate",
    "comment",
    "call",
    "begin",
    "start",
    "commit",
    "rollback",
    "prepare",
    "deallocate",
    "declare",
    "copy",
    "restore",
    "uncache",
    "clear",
    "add",
    "list",
    "pragma",
    "install",
    "load",
    "attach",
    "reorg",
    "convert",
    "fsck",
];

pub fn purpose(sql: &str) -> Purpose {
    let Some(verb) = Lexer::new(sql).find(|token| !token.is(";")) else { return Purpose::Empty };
    let head = || Lexer::new(&sql[verb.end()..]).take(24).collect::<Vec<_>>();
    if verb.is("create") {
        view_name(&head()).map_or(Purpose::Read, Purpose::DefineView)
    } else if verb.is_any(&READING_VERBS)
        || (verb.is_any(&["begin", "copy"]) && leads_to_query(&head()))
    {
        Purpose::Read
    } else if verb.is("use") {
        used_namespace(&head())
    } else if verb.is_any(&UTILITY_VERBS) {
        Purpose::Utility
    } else {
        Purpose::Unknown
    }
}

/// Whether a query follows `COPY`, or the `BEGIN` of a compound statement.
fn leads_to_query(tokens: &[Token]) -> bool {
    tokens.iter().find(|token| !token.is("atomic")).is_some_and(|next| next.is_any(&READING_VERBS))
}

/// The tokens after `CREATE ... KIND [IF NOT EXISTS]`, given those after `CREATE`.
pub fn after_created<'a, 'b>(kind: &str, tokens: &'b [Token<'a>]) -> Option<&'b [Token<'a>]> {
    let modifiers =
        ["or", "replace", "global", "temp", "temporary", "external", "streaming", "refresh"];
    match &tokens[tokens.iter().position(|token| !token.is_any(&modifiers))?..] {
        [first, ..] if !first.is(kind) => None,
        [_, condition, not, _, rest @ ..] if condition.is("if") && not.is("not") => Some(rest),
        rest => rest.get(1..),
    }
}

fn view_name(tokens: &[Token]) -> Option<Name> {
    Some(Name::new(leading_name(after_created("view", tokens)?).0))
}

fn used_namespace(tokens: &[Token]) -> Purpose {
    let kinds = ["catalog", "schema", "database", "namespace"];
    let has_kind = matches!(tokens, [kind, name, ..] if kind.is_any(&kinds) && name.is_name());
    let (mut parts, _) = leading_name(&tokens[usize::from(has_kind)..]);
    let schema = if has_kind && tokens[0].is("catalog") { None } else { parts.pop() };
    Purpose::Use { catalog: parts.pop(), schema }
}

/// The statements of a script, each with its offset. The last may lack its semicolon.
pub fn statements(script: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut tokens = Lexer::new(script);
    std::iter::from_fn(move || {
        let first = tokens.find(|token| !token.is(";"))?;
        let last = tokens.by_ref().take_while(|token| !token.is(";")).last().unwrap_or(first);
        Some((first.start, &script[first.start..last.end()]))
    })
}

/// Writes known values in place of parameters. `value` gets each one's name and position.
pub fn bind(sql: &str, value: impl Fn(&str, usize) -> Option<String>) -> String {
    let (mut bound, mut copied) = (String::new(), 0);
    let parameters = Lexer::new(sql).filter(|token| token.kind == Kind::Parameter);
    for (position, token) in parameters.enumerate() {
        let name = token.text.trim_matches([':', '$', '{', '}', ' ']);
        if let Some(value) =
            value(name, position).filter(|_| bound.len() <= super::MAX_STATEMENT_BYTES)
        {
            bound.extend([&sql[copied..token.start], &value]);
            copied = token.end();
        }
    }
    bound + &sql[copied..]
}

/// The statement that an `EXECUTE name USING ...` or `EXECUTE IMMEDIATE '...' USING ...` runs.
pub fn executed(sql: &str, prepared: Option<&str>) -> Option<String> {
    Lexer::new(sql).next().filter(|verb| verb.is("execute"))?;
    let tokens: Vec<_> = Lexer::without_escapes(sql).filter(|token| !token.is(";")).collect();
    let (statement, rest) = match tokens.as_slice() {
        [_, word, text, rest @ ..] if word.is("immediate") => (text.value(), rest),
        [_, _, rest @ ..] => (prepared?.into(), rest),
        _ => return None,
    };
    let separators: Vec<_> = top_level(rest).filter(|at| *at == 0 || rest[*at].is(",")).collect();
    Some(bind(&statement, |_, position| {
        let end = separators.get(position + 1).copied().unwrap_or(rest.len());
        let value = rest.get(separators.get(position)? + 1..end)?;
        Some(sql[value.first()?.start..value.last()?.end()].to_owned())
    }))
}

/// A string literal that every dialect reads back as `text`.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}
