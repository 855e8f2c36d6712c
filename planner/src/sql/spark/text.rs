//! Takes Spark's printed forms apart. Strings are printed without quotes, so only brackets nest.

/// The offsets in `text` that lie outside all brackets.
pub fn top_level(text: &str) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        let was_outside = depth == 0;
        depth += i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
        (was_outside && text.is_char_boundary(at)).then_some(at)
    })
}

pub fn find(text: &str, pattern: &str) -> Option<usize> {
    top_level(text).find(|at| text[*at..].starts_with(pattern))
}

/// The inside of `text`, if one pair of brackets spans it.
pub fn unwrap(text: &str, [open, close]: [char; 2]) -> Option<&str> {
    let inner = text.strip_prefix(open)?.strip_suffix(close)?;
    top_level(text).nth(1).is_none().then_some(inner)
}

/// The items of `a, f(b, c), d INSET 1, 2`.
pub fn items(text: &str) -> Vec<&str> {
    let commas: Vec<_> =
        top_level(text).filter(|at| text[*at..].starts_with(", ")).chain([text.len()]).collect();
    let (mut items, mut start, mut piece_start, mut in_set) = (Vec::new(), 0, 0, false);
    for (index, comma) in commas.iter().copied().enumerate() {
        in_set |= find(&text[piece_start..comma], " INSET ").is_some();
        piece_start = comma + 2;
        let next = commas.get(index + 1).map(|end| &text[piece_start..*end]);
        if !in_set || next.is_none_or(|next| next.contains('#')) {
            items.extend(Some(&text[start..comma]).filter(|item| !item.is_empty()));
            (start, in_set) = (piece_start, false);
        }
    }
    items
}

/// The items of the first `[...]` in `text`, and what follows it.
pub fn list(text: &str) -> Option<(Vec<&str>, &str)> {
    let text = &text[text.find('[')?..];
    let end = top_level(text).nth(1).unwrap_or(text.len());
    Some((items(unwrap(&text[..end], ['[', ']'])?), &text[end..]))
}

/// The value in `Key: value, NextKey: ...`. It ends in `...` where it was cut.
pub fn entry<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!(" {key}: "))?;
    let starts_entry = |at: &usize| {
        let word =
            rest[at + 2..].split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        !word.is_empty() && rest[at + 2 + word.len()..].starts_with(": ")
    };
    Some(
        &rest
            [..rest.match_indices(", ").map(|(at, _)| at).find(starts_entry).unwrap_or(rest.len())],
    )
}

/// `name#12L.field`, as its name, its id and its fields.
pub fn attribute(text: &str) -> Option<(&str, u64, &str)> {
    let (name, rest) = text.rsplit_once('#')?;
    let (id, fields) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    let is_plain = fields.chars().all(|c| c.is_alphanumeric() || "._".contains(c));
    Some((name, id.trim_end_matches('L').parse().ok().filter(|_| is_plain)?, fields))
}

/// Whether a list ends in `... 12 more fields`.
pub fn is_cut(text: &str) -> bool {
    text.trim_end_matches([')', ']']).ends_with(" more fields")
}
