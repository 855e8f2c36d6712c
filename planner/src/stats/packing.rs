//! How a sample's lists are stored: deflated, and in the file in base64.

use std::io::{Read, Write};
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::Value;

/// Far more than 2,048 strings of 64 characters take.
const MAX_QUANTILE_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Packed(Arc<[u8]>);

/// Ranks and integers are steps from the one before, which deflate better. One of the three lists
/// of values is used; floats are their bits.
#[derive(Default, Serialize, Deserialize)]
struct Quantiles {
    ranks: Vec<u32>,
    integers: Vec<i128>,
    floats: Vec<u64>,
    texts: Vec<String>,
}

impl Packed {
    /// Three planes of bytes, the lowest first.
    pub fn ranks(ranks: &[u32]) -> Self {
        let planes =
            (0..3).flat_map(|plane| ranks.iter().map(move |rank| rank.to_le_bytes()[plane]));
        Packed::deflate(&planes.collect::<Vec<u8>>())
    }

    pub fn to_ranks(&self, rows: usize) -> Option<Vec<u32>> {
        let planes = self.inflate(3 * rows).filter(|planes| planes.len() == 3 * rows)?;
        let bytes = planes[..rows].iter().zip(&planes[rows..]).zip(&planes[2 * rows..]);
        Some(
            bytes
                .map(|((low, middle), high)| u32::from_le_bytes([*low, *middle, *high, 0]))
                .collect(),
        )
    }

    pub fn quantiles(ranks: &[u32], values: Vec<Value>) -> Self {
        let steps = ranks.iter().scan(0, |last, rank| Some(rank - std::mem::replace(last, *rank)));
        let mut lists = Quantiles { ranks: steps.collect(), ..Quantiles::default() };
        let mut last = 0;
        for value in values {
            match value {
                Value::Integer(n) => {
                    lists.integers.push(n.wrapping_sub(std::mem::replace(&mut last, n)))
                }
                Value::Float(number) => lists.floats.push(number.to_bits()),
                Value::Text(text) => lists.texts.push(text),
            }
        }
        Packed::deflate(&serde_json::to_vec(&lists).unwrap_or_default())
    }

    pub fn to_quantiles(&self) -> Option<(Vec<u32>, Vec<Value>)> {
        let lists: Quantiles = serde_json::from_slice(&self.inflate(MAX_QUANTILE_BYTES)?).ok()?;
        let ranks = lists.ranks.iter().scan(0u32, |sum, step| {
            *sum = sum.wrapping_add(*step);
            Some(*sum)
        });
        let integers = lists.integers.iter().scan(0i128, |sum, step| {
            *sum = sum.wrapping_add(*step);
            Some(Value::Integer(*sum))
        });
        let floats = lists.floats.iter().map(|bits| Value::float(f64::from_bits(*bits)));
        Some((
            ranks.collect(),
            integers.chain(floats).chain(lists.texts.into_iter().map(Value::Text)).collect(),
        ))
    }

    fn deflate(bytes: &[u8]) -> Self {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(4));
        // Writing to memory cannot fail.
        Packed(encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default().into())
    }

    /// Stops one byte past `limit`.
    fn inflate(&self, limit: usize) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(4 * self.0.len());
        flate2::bufread::ZlibDecoder::new(&*self.0)
            .take(limit as u64 + 1)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(bytes)
    }
}

impl TryFrom<String> for Packed {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Packed(STANDARD.decode(text)?.into()))
    }
}

impl From<Packed> for String {
    fn from(packed: Packed) -> Self {
        STANDARD.encode(packed.0)
    }
}
