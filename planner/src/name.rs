//! Dotted names: `catalog.schema.table`, or the path to a struct's leaf.

use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// A table name or a column path, written `a.b`. A part that holds a dot or a backtick is
/// written in backticks.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Name(Vec<String>);

impl Name {
    pub fn new(parts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(parts.into_iter().map(Into::into).collect())
    }

    pub fn parts(&self) -> &[String] {
        &self.0
    }

    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// Whether this name's last parts are `suffix`, in any letter case, as SQL engines compare.
    pub fn ends_with(&self, suffix: &Name) -> bool {
        let same = |a: &String, b: &String| {
            a.eq_ignore_ascii_case(b) || (!a.is_ascii() && folded(a) == folded(b))
        };
        let mut pairs = self.0.iter().rev().zip(suffix.0.iter().rev());
        self.0.len() >= suffix.0.len() && pairs.all(|(a, b)| same(a, b))
    }

    /// Equality in any letter case.
    pub fn matches(&self, other: &Name) -> bool {
        self.0.len() == other.0.len() && self.ends_with(other)
    }

    /// Reads a comma-separated list, such as ``a, s.x, `p,q` ``.
    pub fn list(text: &str) -> Vec<Name> {
        let items = split_outside_backticks(text, ',').map(str::trim);
        items.filter(|item| !item.is_empty()).map(Name::from).collect()
    }
}

/// One part of a name as it is compared: in lower case, with accents composed.
pub(crate) fn folded(part: &str) -> String {
    if part.is_ascii() { part.to_ascii_lowercase() } else { part.to_lowercase().nfc().collect() }
}

fn split_outside_backticks(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    text.split(move |c| {
        quoted ^= c == '`';
        c == separator && !quoted
    })
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(split_outside_backticks(text, '.').map(|part| {
            match part.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
                Some(inner) => inner.replace("``", "`"),
                None => part.to_owned(),
            }
        }))
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.to_string()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = self.0.iter().map(|part| match part.contains(['.', '`', ',']) {
            true => format!("`{}`", part.replace('`', "``")),
            false => part.clone(),
        });
        f.pad(&written.collect::<Vec<_>>().join("."))
    }
}

/// `a, b, c`, as [`Name::list`] reads it.
pub fn joined<'a>(names: impl IntoIterator<Item = &'a Name>) -> String {
    names.into_iter().map(Name::to_string).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(256))]
        #[test]
        fn any_name_survives_its_text(parts in proptest::collection::vec("[a.`,é ]{0,5}", 1..4)) {
            let name = Name::new(parts);
            assert_eq!(Name::from(name.to_string()), name);
        }
    }

    #[test]
    fn a_suffix_matches_in_any_case() {
        assert!(Name::from("main.Sales.ÉTÉ").ends_with(&"sales.été".into()));
        assert!(!Name::from("orders").ends_with(&"sales.orders".into()));
    }
}
