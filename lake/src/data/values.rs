//! From Arrow arrays of the table's types to the planner's values.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, NullArray, RecordBatch, make_array};
use arrow::buffer::NullBuffer;
use arrow::compute::{max, min};
use arrow::datatypes::{
    DataType, Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int8Type,
    Int16Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use lakeplan_planner::{Name, Value};

use super::dictionary;

/// A leaf's values, null too where a struct around it is null.
pub fn leaf_array(batch: &RecordBatch, path: &Name) -> ArrayRef {
    dictionary::spelled_out(stored_leaf(batch, path))
}

/// The same, which may be a dictionary.
pub fn stored_leaf(batch: &RecordBatch, path: &Name) -> ArrayRef {
    let find = || {
        let (root, inner) = path.parts().split_first()?;
        inner.iter().try_fold(batch.column_by_name(root)?.clone(), |outer, name| {
            let member = outer.as_struct_opt()?.column_by_name(name)?;
            let nulls = NullBuffer::union(outer.nulls(), member.nulls());
            member.to_data().into_builder().nulls(nulls).build().ok().map(make_array)
        })
    };
    find().unwrap_or_else(|| Arc::new(NullArray::new(batch.num_rows())))
}

/// Integers, small decimals, dates, times and booleans as [`Value::Integer`] counts them.
pub fn as_longs(array: &dyn Array) -> Option<Int64Array> {
    Some(match array.data_type() {
        DataType::Boolean => array.as_boolean().iter().map(|flag| flag.map(i64::from)).collect(),
        DataType::Int8 => array.as_primitive::<Int8Type>().unary(i64::from),
        DataType::Int16 => array.as_primitive::<Int16Type>().unary(i64::from),
        DataType::Int32 => array.as_primitive::<Int32Type>().unary(i64::from),
        DataType::Date32 => array.as_primitive::<Date32Type>().unary(i64::from),
        DataType::Int64 => array.as_primitive::<Int64Type>().clone(),
        DataType::Decimal64(..) => array.as_primitive::<Decimal64Type>().reinterpret_cast(),
        DataType::Timestamp(..) => {
            array.as_primitive::<TimestampMicrosecondType>().reinterpret_cast()
        }
        _ => return None,
    })
}

/// All `None` for a type without an order.
pub fn to_values(array: &dyn Array) -> Vec<Option<Value>> {
    fn all<T>(
        items: impl IntoIterator<Item = Option<T>>,
        value: impl Fn(T) -> Value,
    ) -> Vec<Option<Value>> {
        items.into_iter().map(|item| item.map(&value)).collect()
    }
    match array.data_type() {
        DataType::Utf8 => all(array.as_string::<i32>(), |text| Value::Text(text.to_owned())),
        DataType::Float32 => all(array.as_primitive::<Float32Type>(), |x| Value::float(x.into())),
        DataType::Float64 => all(array.as_primitive::<Float64Type>(), Value::float),
        DataType::Decimal128(..) => all(array.as_primitive::<Decimal128Type>(), Value::Integer),
        _ => match as_longs(array) {
            Some(longs) => all(&longs, |n| Value::Integer(n.into())),
            None => vec![None; array.len()],
        },
    }
}

/// The least and the greatest value, with NaN above every number.
pub fn extremes(array: &dyn Array) -> Option<(Value, Value)> {
    match array.data_type() {
        DataType::Utf8 => {
            let mut texts = array.as_string::<i32>().iter().flatten();
            let first = texts.next()?;
            // Comparing in line beats calling memcmp, since the first bytes mostly differ.
            let is_less = |a: &str, b: &str| a.bytes().lt(b.bytes());
            let (least, most) = texts.fold((first, first), |(least, most), text| {
                (
                    if is_less(text, least) { text } else { least },
                    if is_less(most, text) { text } else { most },
                )
            });
            Some((Value::Text(least.into()), Value::Text(most.into())))
        }
        DataType::Dictionary(..) => extremes(&dictionary::used_words(array)?),
        DataType::Float32 | DataType::Float64 | DataType::Decimal128(..) => {
            let values = to_values(array);
            Some((values.iter().flatten().min()?.clone(), values.iter().flatten().max()?.clone()))
        }
        _ => {
            let longs = as_longs(array)?;
            Some((Value::Integer(min(&longs)?.into()), Value::Integer(max(&longs)?.into())))
        }
    }
}
