//! Makes any text safe as a name, a string or a comment.

use crate::{Engine, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Spark,
    /// Athena's queries too.
    Trino,
}

impl Dialect {
    pub fn of(engine: Engine) -> Self {
        match engine {
            Engine::Spark | Engine::Spark3 | Engine::Databricks => Dialect::Spark,
            Engine::Trino | Engine::Athena | Engine::Duckdb => Dialect::Trino,
        }
    }

    pub fn identifier(self, text: &str) -> String {
        match self {
            Dialect::Spark => format!("`{}`", text.replace('`', "``")),
            Dialect::Trino => format!("\"{}\"", text.replace('"', "\"\"")),
        }
    }

    pub fn name(self, name: &Name) -> String {
        let parts: Vec<_> = name.parts().iter().map(|part| self.identifier(part)).collect();
        parts.join(".")
    }

    /// For places that read a name with a parser of their own, where quotes are best avoided.
    pub fn name_if_needed(self, name: &Name) -> String {
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphabetic())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let parts = name.parts().iter();
        let parts = parts.map(|p| if is_plain(p) { p.clone() } else { self.identifier(p) });
        parts.collect::<Vec<_>>().join(".")
    }

    pub fn names(self, names: &[Name]) -> String {
        list(names.iter().map(|name| self.name(name)))
    }

    pub fn string(self, text: &str) -> String {
        format!("'{}'", self.escaped(text))
    }

    /// The inside of a string. Spark's also hides what its shell would split on or substitute.
    pub fn escaped(self, text: &str) -> String {
        let escape = |c: char| match (self, c) {
            (Dialect::Trino, '\'') => "''".to_owned(),
            (Dialect::Spark, '\'' | '\\') => format!("\\{c}"),
            (Dialect::Spark, _) if c.is_control() || c == ';' || c == '$' => {
                format!("\\u{:04X}", u32::from(c))
            }
            _ => c.to_string(),
        };
        text.chars().map(escape).collect()
    }
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

const COMMENT_WIDTH: usize = 96;

/// Lines of prose for a comment, without any character that could end it, or mislead a client
/// that splits a script or fills in variables.
pub(super) fn comment_lines(text: &str) -> Vec<String> {
    let harmless = |c: char| match c {
        ';' => ',',
        '\'' | '"' | '`' => '’',
        '\\' => '/',
        '{' => '(',
        '}' => ')',
        _ if c.is_control() => ' ',
        _ => c,
    };
    let text: String = text.chars().map(harmless).collect();
    let mut lines: Vec<String> = Vec::new();
    for word in text.replace("/*", "/ *").split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < COMMENT_WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}
