//! Iceberg's curves, which run through each key's eight raw bytes and not through its ranks. A
//! key whose values differ only in low bits therefore has little say.

use super::rows::Rows;
use crate::placement::Curve;
use crate::{ColumnType, LayoutKind, Value};

const SIGN: u64 = 1 << 63;

/// The positions of the first `count` sampled rows, in 40 bits or fewer.
pub fn positions(rows: &Rows, kind: LayoutKind, keys: &[usize], count: usize) -> Vec<u64> {
    let raw: Vec<&[u64]> = keys.iter().map(|key| by_rank(rows, *key)).collect();

    // Only the levels at which some key's values first differ decide the order.
    let first_difference =
        |pair: &[u64]| (pair[0] ^ pair[1]).checked_ilog2().map_or(0, |level| 1u64 << level);
    let deciding =
        raw.iter().flat_map(|raw| raw.windows(2)).fold(0, |all, pair| all | first_difference(pair));
    let depth = (40 / keys.len() as u32).min(16) & !1;
    let levels: Vec<u32> =
        (0..64).rev().filter(|level| deciding >> level & 1 == 1).take(depth as usize).collect();
    let coordinate =
        |raw: u64| levels.iter().fold(0, |bits, level| bits << 1 | (raw >> level & 1) as u16);

    let curve = match kind {
        LayoutKind::Hilbert => Curve::hilbert(keys.len() as u32, depth),
        _ => Curve::z_order(keys.len() as u32, depth),
    };
    let mut positions = vec![0; count];
    for (dimension, (key, raw)) in keys.iter().zip(raw).enumerate() {
        for (position, rank) in positions.iter_mut().zip(&rows.axis(*key).ranks) {
            *position |= curve.interleave(dimension, coordinate(raw[*rank as usize]));
        }
    }
    positions.into_iter().map(|interleaved| curve.position(interleaved)).collect()
}

/// The highest bit in which the column's values differ.
pub fn top_bit(rows: &Rows, column: usize) -> u32 {
    let values = &by_rank(rows, column)[1..];
    values
        .first()
        .zip(values.last())
        .and_then(|(least, most)| (least ^ most).checked_ilog2())
        .unwrap_or(0)
}

fn by_rank<'a>(rows: &'a Rows, column: usize) -> &'a [u64] {
    rows.axis(column).raw_bits(|value| bits(&rows.table.columns[column].column_type, value))
}

/// Eight bytes that order as the values do.
fn bits(column_type: &ColumnType, value: &Value) -> u64 {
    match (column_type, value) {
        (ColumnType::Timestamp, Value::Integer(micros)) => {
            micros.div_euclid(1_000_000) as u64 ^ SIGN
        }
        (_, Value::Integer(n)) => *n as u64 ^ SIGN,
        (_, Value::Float(number)) if number.is_sign_negative() => !number.to_bits(),
        (_, Value::Float(number)) => number.to_bits() ^ SIGN,
        (_, Value::Text(text)) => u64::from_be_bytes(std::array::from_fn(|index| {
            text.as_bytes().get(index).copied().unwrap_or(0)
        })),
    }
}
