//! Text columns of few values travel as codes, which are quicker to move, hash and encode.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, DictionaryArray, RecordBatch};
use arrow::compute::{cast, concat_batches, filter};
use arrow::datatypes::{DataType, Field, Int32Type};
use arrow::error::ArrowError;

type Result<T> = std::result::Result<T, ArrowError>;

pub fn coded(field: &Field) -> Field {
    field.clone().with_data_type(coded_type())
}

fn coded_type() -> DataType {
    DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())
}

/// Any other array stays as it is.
pub fn spelled_out(array: ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Dictionary(..) => cast(&array, &DataType::Utf8).unwrap_or(array),
        _ => array,
    }
}

/// The values that some row has.
pub fn used_words(array: &dyn Array) -> Option<ArrayRef> {
    let coded = array.as_dictionary_opt::<Int32Type>()?;
    filter(coded.values(), &BooleanArray::from(coded.occupancy())).ok()
}

/// Joins batches, of which there is at least one. Each word stays once in its dictionary.
pub fn concat(batches: &[RecordBatch]) -> Result<RecordBatch> {
    let all = concat_batches(batches[0].schema_ref(), batches)?;
    let columns = all.columns().iter().map(without_repeats).collect::<Result<_>>()?;
    RecordBatch::try_new(all.schema(), columns)
}

fn without_repeats(array: &ArrayRef) -> Result<ArrayRef> {
    let Some(coded) = array.as_dictionary_opt::<Int32Type>() else { return Ok(array.clone()) };
    let words = cast(coded.values(), &coded_type())?;
    let words = words.as_dictionary::<Int32Type>();
    let new_codes = words.keys().values();
    // The code under a null can be anything.
    let codes = coded.keys().unary(|code| new_codes.get(code as usize).copied().unwrap_or(0));
    Ok(Arc::new(DictionaryArray::<Int32Type>::try_new(codes, words.values().clone())?))
}

#[cfg(test)]
mod tests {
    use arrow::array::StringArray;

    use super::*;

    #[test]
    fn joined_batches_keep_their_rows_and_share_their_words() {
        let parts = [vec![Some("a"), None, Some("b")], vec![None], vec![Some("b"), Some("")]];
        let batch = |texts: &Vec<Option<&str>>| {
            let array: DictionaryArray<Int32Type> = texts.iter().copied().collect();
            RecordBatch::try_from_iter_with_nullable([("t", Arc::new(array) as _, true)]).unwrap()
        };
        let all = concat(&parts.iter().map(batch).collect::<Vec<_>>()).unwrap();
        assert_eq!(all.column(0).as_any_dictionary().values().len(), 3);
        let texts = spelled_out(all.column(0).clone());
        assert_eq!(texts.as_string::<i32>(), &StringArray::from(parts.concat()));
    }
}
