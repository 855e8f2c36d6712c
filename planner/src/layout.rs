//! How a table's rows are spread over files. A layout names columns and holds no rows.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::name::{Name, joined};
use crate::placement::{CutTree, MAX_KEYS};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub kind: LayoutKind,
    /// The keys in order or, for [`LayoutKind::Partition`], the partition columns.
    pub columns: Vec<Name>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<PartitionField>,
    /// The target file size; `None` is the writer's default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_bytes: Option<u64>,
    /// The columns to keep file statistics on; `None` leaves the table's setting alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics_columns: Option<Vec<Name>>,
    /// Rewrite only the partitions whose first partition column is at least this, as
    /// [`crate::ColumnType::format`] writes it. It is the user's data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_partition: Option<String>,
    /// The tree of a [`LayoutKind::Fitted`] layout. Its values are the user's data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cuts: Option<CutTree>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LayoutKind {
    /// Rows lie as they were written.
    #[default]
    None,
    /// Small files are merged, and rows are not reordered.
    Compact,
    /// Partitions, with no order inside them.
    Partition,
    /// Delta's Liquid Clustering: a Hilbert curve over range ids.
    Liquid,
    /// Delta's Z-order over range ids, or Iceberg's over raw bytes.
    Zorder,
    /// A sort across files.
    Sort,
    /// Iceberg's Hilbert curve over raw bytes.
    Hilbert,
    /// A Z-order over range ids on an Iceberg table.
    RangeZorder,
    /// A tree of cuts fitted to the workload.
    Fitted,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PartitionField {
    pub column: Name,
    #[serde(default)]
    pub transform: Transform,
}

/// Delta has only the identity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transform {
    #[default]
    Identity,
    Year,
    Month,
    Day,
    Hour,
    Bucket(u32),
    Truncate(u32),
}

impl Layout {
    pub fn new(kind: LayoutKind, keys: impl IntoIterator<Item = impl Into<Name>>) -> Self {
        Layout { kind, columns: keys.into_iter().map(Into::into).collect(), ..Layout::default() }
    }

    pub fn partitioned(partitions: Vec<PartitionField>) -> Self {
        let columns = partitions.iter().map(|field| field.column.clone()).collect();
        Layout { kind: LayoutKind::Partition, columns, partitions, ..Layout::default() }
    }

    /// The columns that order the rows inside each partition.
    pub fn keys(&self) -> &[Name] {
        match self.kind {
            LayoutKind::None | LayoutKind::Compact | LayoutKind::Partition => &[],
            _ => &self.columns,
        }
    }

    /// The keys that order the rows inside a file. Under cuts that is the first, the most used.
    pub fn ordering_keys(&self) -> &[Name] {
        let keys = self.keys();
        if self.kind == LayoutKind::Fitted { &keys[..keys.len().min(1)] } else { keys }
    }

    /// Whether it has no more keys than a curve takes, and its cuts, if any, name its columns.
    pub fn is_well_formed(&self) -> bool {
        match (self.kind, &self.cuts) {
            (LayoutKind::Fitted, Some(cuts)) => cuts
                .fold(&mut || true, &mut |split, below, rest| {
                    below && rest && split.column < self.columns.len()
                }),
            (LayoutKind::Fitted, None) => true,
            (_, cuts) => cuts.is_none() && self.keys().len() <= MAX_KEYS,
        }
    }

    pub fn is_partitioned_by(&self, column: &Name) -> bool {
        self.partitions.iter().any(|field| field.column == *column)
    }

    /// Whether `column` is a key or a partition column.
    pub fn uses(&self, column: &Name) -> bool {
        self.columns.contains(column) || self.is_partitioned_by(column)
    }
}

impl PartitionField {
    pub fn identity(column: impl Into<Name>) -> Self {
        PartitionField { column: column.into(), transform: Transform::Identity }
    }
}

const KIND_WORDS: [(LayoutKind, &str); 9] = [
    (LayoutKind::None, "none"),
    (LayoutKind::Compact, "compact"),
    (LayoutKind::Partition, "partition"),
    (LayoutKind::Liquid, "liquid"),
    (LayoutKind::Zorder, "zorder"),
    (LayoutKind::Sort, "sort"),
    (LayoutKind::Hilbert, "hilbert"),
    (LayoutKind::RangeZorder, "range-zorder"),
    (LayoutKind::Fitted, "fitted"),
];

impl fmt::Display for LayoutKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(KIND_WORDS.iter().find(|(kind, _)| kind == self).map_or("", |(_, word)| word))
    }
}

impl fmt::Display for PartitionField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = &self.column;
        match self.transform {
            Transform::Identity => write!(f, "{column}"),
            Transform::Year => write!(f, "year({column})"),
            Transform::Month => write!(f, "month({column})"),
            Transform::Day => write!(f, "day({column})"),
            Transform::Hour => write!(f, "hour({column})"),
            Transform::Bucket(count) => write!(f, "bucket({count}, {column})"),
            Transform::Truncate(width) => write!(f, "truncate({width}, {column})"),
        }
    }
}

/// `liquid(a, b)`, `partition(month(d))` or `partition(d) + zorder(a)`, as a pin is written.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        if !self.partitions.is_empty() {
            let fields: Vec<_> = self.partitions.iter().map(ToString::to_string).collect();
            parts.push(format!("partition({})", fields.join(", ")));
        }
        match self.kind {
            LayoutKind::None | LayoutKind::Partition if !parts.is_empty() => {}
            LayoutKind::None | LayoutKind::Compact => parts.push(self.kind.to_string()),
            kind => parts.push(format!("{kind}({})", joined(&self.columns))),
        }
        f.pad(&parts.join(" + "))
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "`{0}` is not a layout; write one such as liquid(a, b), zorder(a, b), sort(a), compact or \
     partition(month(d)) + sort(a)"
)]
pub struct LayoutSyntaxError(String);

/// Bare columns, `a, b`, have kind `None`: the planner then picks the engine's usual kind.
impl FromStr for Layout {
    type Err = LayoutSyntaxError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text).ok_or_else(|| LayoutSyntaxError(text.to_owned()))
    }
}

fn parse(text: &str) -> Option<Layout> {
    let mut layout = Layout::default();
    for part in split_outside_brackets(text, '+') {
        let (word, arguments) = match (call(part), part.split_once(':')) {
            (Some(call), _) | (None, Some(call)) => call,
            (None, None) if part.eq_ignore_ascii_case("compact") => (part, ""),
            (None, None) => ("none", part),
        };
        let word = word.trim().to_ascii_lowercase();
        let kind = match word.as_str() {
            "cluster" => LayoutKind::Liquid,
            "z-order" => LayoutKind::Zorder,
            _ => KIND_WORDS.iter().find(|(_, known)| *known == word)?.0,
        };
        if kind == LayoutKind::Partition {
            let fields = split_outside_brackets(arguments, ',').map(parse_field);
            layout.partitions = fields.collect::<Option<_>>()?;
        } else {
            (layout.kind, layout.columns) = (kind, Name::list(arguments));
        }
    }
    match (layout.kind, layout.columns.is_empty()) {
        (LayoutKind::None, true) if !layout.partitions.is_empty() => {
            Some(Layout::partitioned(layout.partitions))
        }
        (kind, no_keys) => (no_keys == (kind == LayoutKind::Compact)).then_some(layout),
    }
}

fn parse_field(text: &str) -> Option<PartitionField> {
    let Some((word, arguments)) = call(text) else {
        return (!text.is_empty()).then(|| PartitionField::identity(text));
    };
    let (number, column) = arguments.split_once(',').unwrap_or(("", arguments));
    let number = number.trim().parse().ok().filter(|number| *number > 0);
    let transform = match word.to_ascii_lowercase().trim_end_matches('s') {
        "year" => Transform::Year,
        "month" => Transform::Month,
        "day" => Transform::Day,
        "hour" => Transform::Hour,
        "bucket" => Transform::Bucket(number?),
        "truncate" => Transform::Truncate(number?),
        _ => return None,
    };
    Some(PartitionField { column: column.trim().into(), transform })
}

fn call(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix(')')?.split_once('(')
}

fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut depth, mut quoted) = (0i32, false);
    let parts = text.split(move |c| {
        quoted ^= c == '`';
        depth += i32::from(c == '(' && !quoted) - i32::from(c == ')' && !quoted);
        c == separator && depth == 0 && !quoted
    });
    parts.map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_survives_its_text() {
        for text in ["liquid(a, s.x)", "compact", "partition(month(d), bucket(8, k)) + sort(a)"] {
            assert_eq!(text.parse::<Layout>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn half_a_layout_is_refused() {
        for text in ["", "liquid()", "spiral(a)", "partition(bucket(k))", "partition()"] {
            assert!(text.parse::<Layout>().is_err(), "{text}");
        }
    }
}
