//! Values as points on a line, to place one between two others.

use crate::Value;

/// Printable ASCII, which most text is.
const FIRST_CHAR: u8 = b' ';
const RADIX: f64 = 95.0;
const DIGITS: usize = 7;

/// How far `value` lies from `low` to `high`, from 0 to 1.
pub fn fraction(low: &Value, high: &Value, value: &Value) -> f64 {
    let skipped = shared_prefix(low, high).len();
    let [low, high, value] = match (low, high, value) {
        (Value::Integer(low), Value::Integer(high), Value::Integer(value)) => {
            [0.0, high.saturating_sub(*low) as f64, value.saturating_sub(*low) as f64]
        }
        _ => [low, high, value].map(|value| coordinate(value, skipped)),
    };
    let fraction = (value - low) / (high - low);
    if fraction.is_finite() { fraction.clamp(0.0, 1.0) } else { 0.5 }
}

/// The value `fraction` of the way from `low` to `high`. Each integer gets an equal part.
pub fn between(low: &Value, high: &Value, fraction: f64) -> Value {
    let prefix = shared_prefix(low, high);
    let point = || {
        let (low, high) = (coordinate(low, prefix.len()), coordinate(high, prefix.len()));
        low + (high - low) * fraction
    };
    let value = match (low, high) {
        (Value::Integer(low), Value::Integer(high)) => {
            let step = (high.saturating_sub(*low) as f64 + 1.0) * fraction;
            Value::Integer(low.saturating_add(step as i128))
        }
        (Value::Text(_), _) => {
            let mut rest = point();
            let digits = (0..DIGITS).map(|_| {
                let digit = (rest * RADIX).floor();
                rest = rest * RADIX - digit;
                char::from(FIRST_CHAR.saturating_add(digit as u8))
            });
            Value::Text(prefix.chars().chain(digits).collect())
        }
        _ => Value::float(point()),
    };
    value.min(high.clone()).max(low.clone())
}

fn shared_prefix<'a>(a: &'a Value, b: &Value) -> &'a str {
    let (Value::Text(a), Value::Text(b)) = (a, b) else { return "" };
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b);
    &a[..shared.map(|(c, _)| c.len_utf8()).sum()]
}

fn coordinate(value: &Value, skipped_bytes: usize) -> f64 {
    match value {
        Value::Integer(n) => *n as f64,
        Value::Float(number) => number.0,
        Value::Text(text) => {
            let digits = text.as_bytes().iter().skip(skipped_bytes).take(DIGITS).rev();
            let digit = |byte: &u8| f64::from(byte.saturating_sub(FIRST_CHAR)).min(RADIX - 1.0);
            digits.fold(0.0, |rest, byte| (digit(byte) + rest) / RADIX)
        }
    }
}
