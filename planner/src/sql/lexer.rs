//! Splits SQL into tokens without copying, fast enough to run on every query of a log.

use std::borrow::Cow;

use memchr::{memchr2, memmem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword. It may hold template holes, as `trades_{{chain}}` does.
    Word,
    Number,
    SingleQuoted,
    /// A name in Trino and DuckDB, and a string in Spark.
    DoubleQuoted,
    Backticked,
    /// `?`, `:name`, `$1`, `${name}` or `{{name}}`.
    Parameter,
    Symbol,
    /// A quote or a comment that never ends.
    Unclosed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Its offset in the statement.
    pub start: usize,
}

impl<'a> Token<'a> {
    /// Whether this is the given keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::DoubleQuoted | Kind::Backticked)
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The text without its quotes and escapes.
    pub fn value(&self) -> Cow<'a, str> {
        if !matches!(self.kind, Kind::SingleQuoted | Kind::DoubleQuoted | Kind::Backticked) {
            return self.text.into();
        }
        let (quote, inner) = (&self.text[..1], &self.text[1..self.text.len() - 1]);
        if !inner.contains(quote) && !inner.contains("\\\\") {
            return inner.into();
        }
        let undoubled = inner.replace(&quote.repeat(2), quote);
        match self.kind {
            Kind::Backticked => undoubled.into(),
            _ => undoubled.replace(&format!("\\{quote}"), quote).replace("\\\\", "\\").into(),
        }
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    sql: &'a str,
    at: usize,
    /// Whether `\'` stays inside a string, as in Spark. In Trino and DuckDB it ends it.
    backslash_escapes: bool,
}

const IS_PLAIN_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
        byte += 1;
    }
    table
};

fn is_word_byte(byte: u8) -> bool {
    IS_PLAIN_BYTE[usize::from(byte)] || !byte.is_ascii()
}

/// How far past its first `*/` a nested comment may end.
const NESTED_COMMENT_BYTES: usize = 4096;
/// Spaces that come with text pasted from a page or saved with a byte order mark.
const ODD_SPACES: [&str; 3] = ["\u{a0}", "\u{feff}", "\u{200b}"];

impl<'a> Lexer<'a> {
    pub fn new(sql: &'a str) -> Self {
        Lexer { sql, at: 0, backslash_escapes: true }
    }

    pub fn without_escapes(sql: &'a str) -> Self {
        Lexer { backslash_escapes: false, ..Lexer::new(sql) }
    }

    fn byte(&self, at: usize) -> u8 {
        self.sql.as_bytes().get(at).copied().unwrap_or(0)
    }

    fn rest(&self, at: usize) -> &'a [u8] {
        self.sql.as_bytes().get(at..).unwrap_or_default()
    }

    fn odd_space(&self, at: usize) -> Option<usize> {
        let found = ODD_SPACES.iter().find(|space| self.rest(at).starts_with(space.as_bytes()));
        found.map(|space| space.len())
    }

    /// Comments nest in Spark and not in Trino, so an inner one counts only if it is closed too.
    fn comment_end(&self, start: usize) -> Option<usize> {
        let close_after = |at: usize, reach: usize| {
            let text = self.rest(at);
            memmem::find(&text[..text.len().min(reach)], b"*/").map(|length| at + length + 2)
        };
        let opens = |from: usize, to: usize| {
            memmem::find_iter(&self.sql.as_bytes()[from..to], b" /*").count()
        };
        let first = close_after(start + 2, usize::MAX)?;
        let (mut end, mut unclosed) = (first, opens(start + 2, first));
        while unclosed > 0 {
            let Some(next) = close_after(end, (first + NESTED_COMMENT_BYTES).saturating_sub(end))
            else {
                return Some(first);
            };
            (end, unclosed) = (next, unclosed - 1 + opens(end.saturating_sub(1), next));
        }
        Some(end)
    }

    fn quote_end(&self, start: usize) -> Option<usize> {
        let quote = self.byte(start);
        let escape = if self.backslash_escapes && quote != b'`' { b'\\' } else { quote };
        // `ESCAPE '\'` is common in Trino, and a string that starts `'\' ` is rare in Spark.
        if self.rest(start).starts_with(b"'\\'") && b" ),;\r\n\0".contains(&self.byte(start + 3)) {
            return Some(start + 3);
        }
        let mut at = start + 1;
        loop {
            at += memchr2(quote, escape, self.rest(at))?;
            if self.byte(at) == quote && self.byte(at + 1) != quote {
                return Some(at + 1);
            }
            at += 2;
        }
    }

    fn hole_end(&self, start: usize) -> Option<usize> {
        let close: &[u8] = match self.rest(start) {
            [b'{', b'{', ..] => b"}}",
            [b'$', b'{', ..] => b"}",
            _ => return None,
        };
        let near = &self.rest(start)[..self.rest(start).len().min(256)];
        memmem::find(near, close).map(|length| start + length + close.len())
    }

    #[inline(always)]
    fn word_end(&self, mut at: usize) -> usize {
        while IS_PLAIN_BYTE[usize::from(self.byte(at))] {
            at += 1;
        }
        match self.byte(at) {
            b'{' | b'$' | 0x80.. => self.odd_word_end(at),
            _ => at,
        }
    }

    /// The end of a word that may go on with a template hole or a letter outside ASCII.
    #[cold]
    fn odd_word_end(&self, mut at: usize) -> usize {
        loop {
            match self.byte(at) {
                0xc2 | 0xe2 | 0xef if self.odd_space(at).is_some() => return at,
                byte if is_word_byte(byte) => at += 1,
                b'{' | b'$' => match self.hole_end(at) {
                    Some(end) => at = end,
                    None => return at,
                },
                _ => return at,
            }
        }
    }

    /// A number, or a name that starts with a digit.
    fn number(&self, start: usize) -> (Kind, usize) {
        let digits = |at| at + self.rest(at).iter().take_while(|b| b.is_ascii_digit()).count();
        let mut at = digits(start);
        if self.byte(at) == b'.' {
            at = digits(at + 1);
        }
        if matches!(self.byte(at), b'e' | b'E') {
            let first = at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-'));
            at = if digits(first) > first { digits(first) } else { at };
        }
        let end = self.word_end(at);
        let suffix = &self.sql[at..end];
        let is_typed =
            ["", "l", "s", "y", "d", "f", "bd"].iter().any(|s| suffix.eq_ignore_ascii_case(s));
        let is_number = is_typed || self.rest(start).starts_with(b"0x");
        (if is_number { Kind::Number } else { Kind::Word }, end)
    }

    /// Whether a name or a bracket ends just before `at`, as in `raw:field` and `t.1`.
    fn follows_operand(&self, at: usize) -> bool {
        let before = at.checked_sub(1).map_or(b' ', |at| self.byte(at));
        is_word_byte(before) || b")]`\"".contains(&before)
    }

    #[inline(always)]
    fn token_at(&self, start: usize) -> (Kind, usize) {
        let quoted = |kind| {
            self.quote_end(start).map_or((Kind::Unclosed, self.sql.len()), |end| (kind, end))
        };
        match (self.byte(start), self.byte(start + 1)) {
            (b'0'..=b'9', _) => self.number(start),
            (byte, _) if is_word_byte(byte) => (Kind::Word, self.word_end(start)),
            (b'\'', _) => quoted(Kind::SingleQuoted),
            (b'"', _) => quoted(Kind::DoubleQuoted),
            (b'`', _) => quoted(Kind::Backticked),
            (b'.', b'0'..=b'9') if !self.follows_operand(start) => self.number(start),
            (b'{', b'{') | (b'$', b'{') => match (self.hole_end(start), self.word_end(start)) {
                (Some(hole), end) if hole == end => (Kind::Parameter, end),
                (Some(_), end) => (Kind::Word, end),
                (None, _) => (Kind::Symbol, start + 1),
            },
            (b'?', _) => (Kind::Parameter, start + 1),
            (b':' | b'$' | b'@', next) if is_word_byte(next) && !self.follows_operand(start) => {
                (Kind::Parameter, self.word_end(start + 1))
            }
            (b'/', b'*') => (Kind::Unclosed, self.sql.len()),
            (b'<', b'=') | (b'-', b'>') if self.byte(start + 2) == b'>' => {
                (Kind::Symbol, start + 3)
            }
            (b'<' | b'>' | b'!' | b'=' | b':', b'=')
            | (b'<' | b'-' | b'=', b'>')
            | (b'|', b'|')
            | (b':', b':')
            | (b'/', b'/') => (Kind::Symbol, start + 2),
            _ => (Kind::Symbol, start + 1),
        }
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        loop {
            let blank_end = match self.byte(self.at) {
                1..=b' ' => Some(self.at + 1),
                b'-' if self.byte(self.at + 1) == b'-' => Some(
                    memchr2(b'\n', b'\r', self.rest(self.at))
                        .map_or(self.sql.len(), |n| self.at + n),
                ),
                b'/' if self.byte(self.at + 1) == b'*' => self.comment_end(self.at),
                0xc2 | 0xe2 | 0xef => self.odd_space(self.at).map(|length| self.at + length),
                _ => None,
            };
            match blank_end {
                Some(end) => self.at = end,
                None => return,
            }
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    // Every token of a log passes here, and a call costs as much as the token.
    #[inline(always)]
    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_blanks();
        let start = self.at;
        if start >= self.sql.len() {
            return None;
        }
        let (kind, end) = self.token_at(start);
        self.at = end;
        Some(Token { kind, text: self.sql.get(start..end)?, start })
    }
}

/// The index just past the bracket that closes the one at `open`.
pub fn after_group(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let close = tokens.iter().skip(open).position(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth <= 0
    });
    close.map_or(tokens.len(), |length| open + length + 1)
}

/// The indices of the tokens outside all brackets, and of the outermost opening brackets.
pub fn top_level<'a>(tokens: &'a [Token]) -> impl Iterator<Item = usize> + 'a {
    let next = |at: &usize| Some(after_group(tokens, *at));
    std::iter::successors(Some(0), next).take_while(|at| *at < tokens.len())
}

/// The dotted name that `tokens` start with, and the tokens after it.
pub fn leading_name<'a, 'b>(mut tokens: &'b [Token<'a>]) -> (Vec<String>, &'b [Token<'a>]) {
    let mut parts = Vec::new();
    while let [part, rest @ ..] = tokens {
        if !part.is_name() && part.kind != Kind::Parameter {
            break;
        }
        parts.push(part.value().into_owned());
        match rest {
            [dot, after @ ..] if dot.is(".") => tokens = after,
            _ => return (parts, rest),
        }
    }
    (parts, tokens)
}
