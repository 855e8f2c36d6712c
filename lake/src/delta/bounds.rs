//! Per-file statistics, as the log's JSON holds them. Numbers keep every digit.

use std::borrow::Cow;
use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use lakeplan_planner::calendar::{self, MICROS_PER_DAY};
use lakeplan_planner::{ColumnType, Value};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::actions::Add;
use super::schema::Leaf;
use crate::data::values;

/// Delta's `dataSkippingStringPrefixLength`.
const TEXT_CHARS: usize = 32;
/// The days of the years 1 to 9999, which every reader can parse.
const PLAIN_DAYS: std::ops::RangeInclusive<i128> = -719_162..=2_932_896;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub nulls: Option<u64>,
}

type Object<'a> = BTreeMap<Cow<'a, str>, &'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Logged<'a> {
    #[serde(borrow)]
    min_values: Object<'a>,
    #[serde(borrow)]
    max_values: Object<'a>,
    #[serde(borrow)]
    null_count: Object<'a>,
}

/// What the log says of each leaf in a file of `rows` rows. What cannot be read is unknown.
pub fn read(add: &Add, rows: u64, leaves: &[&Leaf]) -> Vec<Bounds> {
    let logged = add.stats.as_deref().and_then(|text| serde_json::from_str(text).ok());
    let logged: Logged = logged.unwrap_or_default();
    let bounds = |leaf: &&Leaf| {
        let (path, column_type) = (leaf.physical.parts(), &leaf.column.column_type);
        if leaf.is_partition {
            let text = add.partition_value(&path[0]);
            let value = text.and_then(|text| column_type.parse(text));
            let nulls = Some(if text.is_none() { rows } else { 0 });
            return Bounds { min: value.clone(), max: value, nulls };
        }
        let value = |object| match lookup(object, path)? {
            "null" => None,
            raw if raw.starts_with('"') => {
                column_type.parse(&serde_json::from_str::<String>(raw).ok()?)
            }
            raw => column_type.parse(raw),
        };
        let nulls = lookup(&logged.null_count, path).and_then(|raw| raw.parse().ok());
        let nulls = nulls.map(|nulls: u64| nulls.min(rows));
        Bounds { min: value(&logged.min_values), max: value(&logged.max_values), nulls }
    };
    leaves.iter().map(bounds).collect()
}

fn lookup<'a>(object: &Object<'a>, path: &[String]) -> Option<&'a str> {
    let (first, rest) = path.split_first()?;
    let raw: &'a RawValue = object.get(first.as_str())?;
    match rest {
        [] => Some(raw.get()),
        _ => lookup(&serde_json::from_str(raw.get()).ok()?, rest),
    }
}

/// Gathers the statistics of a file that is being written.
pub struct Collector<'a> {
    rows: u64,
    columns: Vec<(&'a Leaf, Bounds)>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Tree<'a> {
    Leaf(Box<RawValue>),
    Struct(BTreeMap<&'a str, Tree<'a>>),
}

impl<'a> Collector<'a> {
    pub fn new(leaves: &'a [Leaf]) -> Self {
        Collector {
            rows: 0,
            columns: leaves.iter().map(|leaf| (leaf, Bounds::default())).collect(),
        }
    }

    pub fn add(&mut self, batch: &RecordBatch) {
        self.rows += batch.num_rows() as u64;
        for (leaf, bounds) in &mut self.columns {
            let array = values::stored_leaf(batch, &leaf.physical);
            *bounds.nulls.get_or_insert(0) += array.logical_null_count() as u64;
            if let Some((min, max)) = values::extremes(&array) {
                bounds.min = bounds.min.take().into_iter().chain([min]).min();
                bounds.max = bounds.max.take().max(Some(max));
            }
        }
    }

    pub fn to_json(&self) -> String {
        let section = |json: &dyn Fn(&ColumnType, &Bounds) -> Option<String>| {
            let mut tree = BTreeMap::new();
            for (leaf, bounds) in &self.columns {
                let json = json(&leaf.column.column_type, bounds);
                if let Some(raw) = json.and_then(|json| RawValue::from_string(json).ok()) {
                    insert(&mut tree, leaf.physical.parts(), raw);
                }
            }
            serde_json::to_string(&tree).unwrap_or_else(|_| "{}".to_owned())
        };
        format!(
            r#"{{"numRecords":{},"minValues":{},"maxValues":{},"nullCount":{},"tightBounds":true}}"#,
            self.rows,
            section(&|column_type, bounds| written(column_type, bounds.min.as_ref()?, false)),
            section(&|column_type, bounds| written(column_type, bounds.max.as_ref()?, true)),
            section(&|_, bounds| Some(bounds.nulls?.to_string())),
        )
    }
}

fn insert<'a>(tree: &mut BTreeMap<&'a str, Tree<'a>>, path: &'a [String], raw: Box<RawValue>) {
    match path {
        [] => {}
        [name] => drop(tree.insert(name, Tree::Leaf(raw))),
        [name, rest @ ..] => {
            if let Tree::Struct(inner) = tree.entry(name).or_insert(Tree::Struct(BTreeMap::new())) {
                insert(inner, rest, raw);
            }
        }
    }
}

/// A bound as Spark writes it.
fn written(column_type: &ColumnType, value: &Value, is_max: bool) -> Option<String> {
    let quoted = |text: String| serde_json::to_string(&text).ok();
    match (column_type, value) {
        (ColumnType::Boolean | ColumnType::Other(_), _) => None,
        (_, Value::Text(text)) => quoted(shortened(text, is_max)),
        (_, Value::Float(number)) if number.is_finite() => serde_json::to_string(&number.0).ok(),
        (_, Value::Float(number)) => quoted(number.to_string().replace("inf", "Infinity")),
        (ColumnType::Date, Value::Integer(days)) => {
            PLAIN_DAYS.contains(days).then(|| quoted(column_type.format(value)))?
        }
        // Times are cut to the millisecond, and readers add one to the maximum.
        (ColumnType::Timestamp | ColumnType::TimestampNtz, Value::Integer(micros)) => {
            let zone = if *column_type == ColumnType::Timestamp { "Z" } else { "" };
            let time = calendar::from_micros((micros.div_euclid(1000) * 1000) as i64);
            let is_plain = PLAIN_DAYS.contains(&micros.div_euclid(MICROS_PER_DAY.into()));
            is_plain.then(|| format!("\"{time:.3}{zone}\""))
        }
        _ => Some(column_type.format(value)),
    }
}

/// A prefix is a lower bound. With the last character of all appended, it is an upper one.
pub fn shortened(text: &str, is_max: bool) -> String {
    let mut tail = text.char_indices().skip(TEXT_CHARS);
    match tail.find(|(_, next)| !is_max || *next < char::MAX) {
        Some((end, _)) if is_max => format!("{}{}", &text[..end], char::MAX),
        Some((end, _)) => text[..end].to_owned(),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortened_bounds_still_enclose_the_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let letter = |_| ['a', 'é', '\u{ffff}', char::MAX][random.usize(..4)];
            let text: String = (0..35).map(letter).collect();
            assert!(shortened(&text, false) <= text && text <= shortened(&text, true), "{text}");
        }
    }

    #[test]
    fn bounds_are_written_as_spark_writes_them() {
        for (column_type, text, expected) in [
            ("timestamp", "1969-12-31T23:59:59.999999Z", "\"1969-12-31T23:59:59.999Z\""),
            ("timestamp_ntz", "9999-12-31T00:00:00", "\"9999-12-31T00:00:00.000\""),
            (
                "decimal(38,1)",
                "9999999999999999999999999999999999999.9",
                "9999999999999999999999999999999999999.9",
            ),
            ("double", "NaN", "\"NaN\""),
            ("float", "-inf", "\"-Infinity\""),
        ] {
            let column_type = ColumnType::from(column_type);
            let value = column_type.parse(text).unwrap();
            assert_eq!(written(&column_type, &value, true).unwrap(), expected);
        }
    }
}
