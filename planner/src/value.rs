//! Exact values, and the column types that give them meaning.

use std::fmt;

use ordered_float::OrderedFloat;
use serde::{Deserialize, Serialize};

use crate::calendar::{self, MICROS_PER_DAY};

/// One non-null value. Only values of the same column are comparable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// An integer, a decimal's unscaled digits, a date's days, a timestamp's microseconds, or a
    /// boolean as 0 or 1.
    Integer(i128),
    /// NaN equals itself and lies above every number, as in Spark.
    Float(OrderedFloat<f64>),
    Text(String),
}

impl Value {
    pub fn float(number: f64) -> Self {
        Value::Float(OrderedFloat(number))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum ColumnType {
    Boolean,
    /// 32 bits or fewer.
    Int,
    Long,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Float,
    Double,
    Date,
    Timestamp,
    TimestampNtz,
    String,
    /// Binary, array, map, variant and whatever else has no bounds.
    Other(String),
}

impl ColumnType {
    /// Whether files keep a minimum and a maximum, which a key needs.
    pub fn has_bounds(&self) -> bool {
        !matches!(self, ColumnType::Boolean | ColumnType::Other(_))
    }

    pub fn is_temporal(&self) -> bool {
        matches!(self, ColumnType::Date | ColumnType::Timestamp | ColumnType::TimestampNtz)
    }

    /// Reads a value as [`ColumnType::format`] or a Delta log writes it.
    pub fn parse(&self, text: &str) -> Option<Value> {
        let exact = |scale| scaled(text, scale).filter(|(_, exact)| *exact).map(|(n, _)| n);
        Some(match self {
            ColumnType::Boolean => {
                Value::Integer(text.to_ascii_lowercase().parse::<bool>().ok()?.into())
            }
            ColumnType::Int | ColumnType::Long => Value::Integer(exact(0)?),
            ColumnType::Decimal { scale, .. } => Value::Integer(exact(*scale)?),
            ColumnType::Float => Value::float(text.trim().parse::<f32>().ok()?.into()),
            ColumnType::Double => Value::float(text.trim().parse().ok()?),
            ColumnType::Date => {
                Value::Integer(calendar::parse_micros(text)?.div_euclid(MICROS_PER_DAY).into())
            }
            ColumnType::Timestamp | ColumnType::TimestampNtz => {
                Value::Integer(calendar::parse_micros(text)?.into())
            }
            ColumnType::String => Value::Text(text.to_owned()),
            ColumnType::Other(_) => return None,
        })
    }

    pub fn format(&self, value: &Value) -> String {
        match (self, value) {
            (_, Value::Text(text)) => text.clone(),
            (_, Value::Float(number)) => number.to_string(),
            (ColumnType::Boolean, Value::Integer(n)) => (*n != 0).to_string(),
            (ColumnType::Date, Value::Integer(n)) => calendar::from_days(*n as i64).to_string(),
            (ColumnType::Timestamp, Value::Integer(n)) => {
                format!("{}Z", calendar::from_micros(*n as i64))
            }
            (ColumnType::TimestampNtz, Value::Integer(n)) => {
                calendar::from_micros(*n as i64).to_string()
            }
            (ColumnType::Decimal { scale: scale @ 1.., .. }, Value::Integer(n)) => {
                let scale = usize::from(*scale);
                let digits = format!("{:01$}", n.unsigned_abs(), scale + 1);
                let (whole, fraction) = digits.split_at(digits.len() - scale);
                format!("{}{whole}.{fraction}", if *n < 0 { "-" } else { "" })
            }
            (_, Value::Integer(n)) => n.to_string(),
        }
    }
}

/// A decimal text times 10^`scale`, rounded down, and whether nothing was rounded away.
pub fn scaled(text: &str, scale: u8) -> Option<(i128, bool)> {
    let text = text.trim();
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits: i128 = match fraction {
        "" => whole.parse().ok()?,
        _ => format!("{whole}{fraction}").parse().ok()?,
    };
    let shift = i64::from(scale) + i64::from(exponent) - fraction.len() as i64;
    let factor = 10i128.checked_pow(u32::try_from(shift.unsigned_abs()).ok()?)?;
    match shift {
        0.. => Some((digits.checked_mul(factor)?, true)),
        _ => Some((digits.div_euclid(factor), digits % factor == 0)),
    }
}

/// Takes the type names of Spark, Delta, Iceberg, Trino and DuckDB.
impl From<&str> for ColumnType {
    fn from(text: &str) -> Self {
        let lower = text.trim().to_ascii_lowercase();
        let mut words = lower.split(['(', ')', ',', ' ']).filter(|word| !word.is_empty());
        match words.next().unwrap_or_default() {
            _ if lower.ends_with(']') => ColumnType::Other(lower),
            "boolean" | "bool" => ColumnType::Boolean,
            "int" | "integer" | "smallint" | "short" | "tinyint" | "byte" | "int32" | "int4" => {
                ColumnType::Int
            }
            "bigint" | "long" | "int64" | "int8" => ColumnType::Long,
            "decimal" | "numeric" | "dec" => {
                let mut number =
                    |default| words.next().and_then(|n| n.parse().ok()).unwrap_or(default);
                ColumnType::Decimal { precision: number(10), scale: number(0) }
            }
            "float" | "real" => ColumnType::Float,
            "double" | "float64" | "float8" => ColumnType::Double,
            "date" => ColumnType::Date,
            "timestamp" if lower.contains("without") => ColumnType::TimestampNtz,
            "timestamp" | "timestamptz" | "timestamp_ltz" => ColumnType::Timestamp,
            "timestamp_ntz" | "datetime" => ColumnType::TimestampNtz,
            "string" | "varchar" | "char" | "character" | "text" | "uuid" => ColumnType::String,
            _ => ColumnType::Other(lower),
        }
    }
}

impl From<String> for ColumnType {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<ColumnType> for String {
    fn from(column_type: ColumnType) -> Self {
        column_type.to_string()
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ColumnType::Boolean => "boolean",
            ColumnType::Int => "int",
            ColumnType::Long => "bigint",
            ColumnType::Decimal { precision, scale } => {
                return write!(f, "decimal({precision},{scale})");
            }
            ColumnType::Float => "float",
            ColumnType::Double => "double",
            ColumnType::Date => "date",
            ColumnType::Timestamp => "timestamp",
            ColumnType::TimestampNtz => "timestamp_ntz",
            ColumnType::String => "string",
            ColumnType::Other(name) => name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extreme_values_survive_their_text() {
        for (column_type, text) in [
            ("decimal(38,2)", "-999999999999999999999999999999999999.99"),
            ("decimal(5,4)", "-0.0001"),
            ("bigint", "9223372036854775807"),
            ("date", "0001-01-01"),
            ("timestamp", "9999-12-31T23:59:59.999999Z"),
            ("double", "NaN"),
            ("boolean", "true"),
        ] {
            let column_type = ColumnType::from(column_type);
            assert_eq!(column_type.format(&column_type.parse(text).unwrap()), text);
        }
    }

    #[test]
    fn an_offset_moves_a_timestamp() {
        let read = |text| ColumnType::Timestamp.parse(text).unwrap();
        assert_eq!(read("2026-01-01T02:00:00+02:00"), read("2026-01-01 00:00:00"));
    }

    #[test]
    fn scaling_rounds_down_and_says_so() {
        assert_eq!(scaled("-0.055", 2), Some((-6, false)));
        assert_eq!(scaled("1.5E+3", 0), Some((1500, true)));
        assert_eq!(scaled(".5", 1), Some((5, true)));
    }
}
