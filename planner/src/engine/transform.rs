//! Iceberg's partition transforms.

use crate::calendar::{self, MICROS_PER_DAY, MICROS_PER_HOUR};
use crate::layout::Transform;
use crate::{ColumnType, Value};

/// The partition that a value falls in.
pub fn partition_of(transform: Transform, column_type: &ColumnType, value: &Value) -> Value {
    let unit = if *column_type == ColumnType::Date { MICROS_PER_DAY } else { 1 };
    let micros = |n: i128| (n as i64).saturating_mul(unit);
    Value::Integer(match (transform, value) {
        (Transform::Bucket(count), _) => (hash(column_type, value) % count.max(1)).into(),
        (Transform::Year, Value::Integer(n)) => calendar::from_micros(micros(*n)).year().into(),
        (Transform::Month, Value::Integer(n)) => {
            let time = calendar::from_micros(micros(*n));
            i128::from(time.year()) * 12 + i128::from(time.month())
        }
        (Transform::Day, Value::Integer(n)) => micros(*n).div_euclid(MICROS_PER_DAY).into(),
        (Transform::Hour, Value::Integer(n)) => micros(*n).div_euclid(MICROS_PER_HOUR).into(),
        (Transform::Truncate(width), Value::Integer(n)) => n.div_euclid(width.max(1).into()),
        (Transform::Truncate(width), Value::Text(text)) => {
            return Value::Text(text.chars().take(width as usize).collect());
        }
        _ => return value.clone(),
    })
}

/// The 32-bit Murmur3 hash that Iceberg's specification asks for, without its sign.
fn hash(column_type: &ColumnType, value: &Value) -> u32 {
    let bytes = match (column_type, value) {
        (ColumnType::Decimal { .. }, Value::Integer(n)) => {
            let sign_bits = (if *n < 0 { !n } else { *n }).leading_zeros() as usize;
            n.to_be_bytes()[(sign_bits - 1) / 8..].to_vec()
        }
        (_, Value::Integer(n)) => (*n as i64).to_le_bytes().to_vec(),
        (_, Value::Float(number)) => number.to_le_bytes().to_vec(),
        (_, Value::Text(text)) => text.as_bytes().to_vec(),
    };
    murmur3::murmur3_32(&mut bytes.as_slice(), 0).unwrap_or_default() & i32::MAX as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_those_in_icebergs_specification() {
        for (column_type, text, expected) in [
            ("bigint", "34", 2017239379),
            ("decimal(4,2)", "14.20", -500754589),
            ("date", "2017-11-16", -653330422),
            ("string", "iceberg", 1210000089),
        ] {
            let column_type = ColumnType::from(column_type);
            let value = column_type.parse(text).unwrap();
            assert_eq!(hash(&column_type, &value), (expected & i32::MAX) as u32, "{text}");
        }
    }
}
