//! A checksum of rows that does not depend on their order, or on how they are batched.

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{ArrowNativeType, DataType, Int32Type};
use xxhash_rust::xxh3::xxh3_64;

/// Stands for a null, which must differ from a zero.
const NULL: u64 = 0x6a09_e667_f3bc_c908;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Checksum {
    pub rows: u64,
    sum: u64,
}

impl Checksum {
    pub fn of(batch: &RecordBatch) -> Self {
        let mut hashes = vec![0; batch.num_rows()];
        batch.columns().iter().for_each(|column| mix_in(column, &mut hashes));
        let sum = hashes.iter().fold(0u64, |sum, hash| sum.wrapping_add(mix(*hash, 0)));
        Checksum { rows: batch.num_rows() as u64, sum }
    }
}

impl std::ops::AddAssign for Checksum {
    fn add_assign(&mut self, other: Self) {
        *self = Checksum { rows: self.rows + other.rows, sum: self.sum.wrapping_add(other.sum) };
    }
}

impl std::iter::Sum for Checksum {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Checksum::default();
        parts.for_each(|part| total += part);
        total
    }
}

/// A hash of each value. Floats count by their bits.
pub fn hashes(array: &dyn Array) -> Vec<u64> {
    let mut hashes = vec![0; array.len()];
    mix_in(array, &mut hashes);
    hashes
}

/// One to one in each argument, so a single changed value always shows.
#[inline]
fn mix(hash: u64, value: u64) -> u64 {
    let product = (hash ^ value).wrapping_add(NULL).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 29
}

fn mix_in(array: &dyn Array, into: &mut [u64]) {
    let sequence = |items: &[u64], ends: &[i32]| {
        let items = &items[ends[0] as usize..ends[1] as usize];
        items.iter().fold(items.len() as u64, |hash, item| mix(hash, *item))
    };
    match (array.data_type(), array.data_type().primitive_width()) {
        (_, Some(1)) => fixed(array, into, |n: u8| n.into()),
        (_, Some(2)) => fixed(array, into, |n: u16| n.into()),
        (_, Some(4)) => fixed(array, into, |n: u32| n.into()),
        (_, Some(8)) => fixed(array, into, |n: u64| n),
        (_, Some(_)) => fixed(array, into, |n: i128| xxh3_64(&n.to_le_bytes())),
        (DataType::Boolean, _) => {
            each(array, into, array.as_boolean().values().iter().map(u64::from))
        }
        (DataType::Utf8 | DataType::Binary, _) => {
            each(array, into, hashes_of_text(array).into_iter());
        }
        // A value counts the same with or without a dictionary.
        (DataType::Dictionary(..), _) => {
            let coded = array.as_dictionary::<Int32Type>();
            let (words, codes) = (hashes_of_text(coded.values()), coded.keys().values().iter());
            each(array, into, codes.map(|code| words.get(*code as usize).copied().unwrap_or(NULL)));
        }
        (DataType::List(_), _) => {
            let list = array.as_list::<i32>();
            let items = hashes(list.values());
            each(array, into, list.value_offsets().windows(2).map(|ends| sequence(&items, ends)));
        }
        (DataType::Map(..), _) => {
            let map = array.as_map();
            let items = hashes(map.entries());
            each(array, into, map.value_offsets().windows(2).map(|ends| sequence(&items, ends)));
        }
        (DataType::Struct(_), _) => {
            let mut members = vec![0; array.len()];
            array.as_struct().columns().iter().for_each(|member| mix_in(member, &mut members));
            each(array, into, members.into_iter());
        }
        // A table's schema has no other type that holds a value.
        _ => {}
    }
}

fn hashes_of_text(array: &dyn Array) -> Vec<u64> {
    let (data, ends) = match array.as_string_opt::<i32>() {
        Some(texts) => (texts.value_data(), texts.value_offsets()),
        None => (array.as_binary::<i32>().value_data(), array.as_binary().value_offsets()),
    };
    ends.windows(2).map(|ends| xxh3_64(&data[ends[0] as usize..ends[1] as usize])).collect()
}

fn fixed<T: ArrowNativeType>(array: &dyn Array, into: &mut [u64], bits: impl Fn(T) -> u64) {
    let data = array.to_data();
    let values = ScalarBuffer::<T>::new(data.buffers()[0].clone(), data.offset(), data.len());
    each(array, into, values.iter().map(|value| bits(*value)));
}

fn each(array: &dyn Array, into: &mut [u64], values: impl Iterator<Item = u64>) {
    let pairs = into.iter_mut().zip(values);
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => pairs.for_each(|(hash, value)| *hash = mix(*hash, value)),
        Some(nulls) => pairs.zip(nulls).for_each(|((hash, value), is_valid)| {
            *hash = mix(*hash, if is_valid { value } else { NULL });
        }),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, Int64Array, StringArray};

    use super::*;

    fn checksum(rows: &[(Option<i64>, &str)]) -> Checksum {
        let numbers: ArrayRef = Arc::new(rows.iter().map(|row| row.0).collect::<Int64Array>());
        let texts: ArrayRef = Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.1)));
        Checksum::of(&RecordBatch::try_from_iter([("n", numbers), ("t", texts)]).unwrap())
    }

    #[test]
    fn a_dictionary_changes_no_hash() {
        let texts = [Some("b"), None, Some(""), Some("b")];
        let coded: arrow::array::DictionaryArray<Int32Type> = texts.into_iter().collect();
        assert_eq!(hashes(&coded), hashes(&StringArray::from(texts.to_vec())));
    }

    #[test]
    fn only_the_order_of_rows_is_ignored() {
        let original = checksum(&[(Some(0), "a"), (Some(1), "b")]);
        assert_eq!(original, checksum(&[(Some(1), "b"), (Some(0), "a")]));
        assert_ne!(original, checksum(&[(Some(0), "b"), (Some(1), "a")]));
        assert_ne!(original, checksum(&[(None, "a"), (Some(1), "b")]));
        assert_ne!(original, checksum(&[(Some(0), "a"), (Some(0), "a")]));
    }
}
