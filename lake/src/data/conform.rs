//! Gives a file's rows the table's present schema, or fails if that would change a value.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, MapArray, RecordBatch, RecordBatchOptions, StructArray,
    make_array, new_null_array,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Fields, SchemaRef};
use arrow::error::ArrowError;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

type Result<T> = std::result::Result<T, ArrowError>;

pub fn id(field: &Field) -> Option<&String> {
    field.metadata().get(PARQUET_FIELD_ID_META_KEY)
}

/// Whether a file's field holds the table's. Names match in any letter case, as in Spark.
pub fn is_source(from: &Field, to: &Field, by_id: bool) -> bool {
    match (id(from), id(to)) {
        (Some(from), Some(to)) if by_id => from == to,
        _ => {
            let (from, to) = (from.name(), to.name());
            from.eq_ignore_ascii_case(to)
                || (!to.is_ascii() && from.to_lowercase() == to.to_lowercase())
        }
    }
}

pub fn batch(batch: &RecordBatch, to: &SchemaRef, by_id: bool) -> Result<RecordBatch> {
    let rows = batch.num_rows();
    let columns = members(batch.schema_ref().fields(), batch.columns(), to.fields(), rows, by_id)?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(to.clone(), columns, &options)
}

fn members(
    from: &Fields,
    arrays: &[ArrayRef],
    to: &Fields,
    rows: usize,
    by_id: bool,
) -> Result<Vec<ArrayRef>> {
    let member = |to: &Arc<Field>| {
        let sources = from.iter().zip(arrays).filter(|(from, _)| is_source(from, to, by_id));
        match sources.min_by_key(|(from, _)| from.name() != to.name()) {
            Some((_, source)) => array(source, to, by_id),
            None => Ok(new_null_array(to.data_type(), rows)),
        }
    };
    to.iter().map(member).collect()
}

fn array(source: &ArrayRef, to: &Field, by_id: bool) -> Result<ArrayRef> {
    let nulls = source.nulls().cloned();
    Ok(match (source.data_type(), to.data_type()) {
        (from, to) if from == to => source.clone(),
        (DataType::Null, to) => new_null_array(to, source.len()),
        (DataType::Struct(from), DataType::Struct(to)) => {
            let arrays = members(from, source.as_struct().columns(), to, source.len(), by_id)?;
            Arc::new(StructArray::try_new(to.clone(), arrays, nulls)?)
        }
        (DataType::List(_), DataType::List(item)) => {
            let list = source.as_list::<i32>();
            let values = array(list.values(), item, by_id)?;
            Arc::new(ListArray::try_new(item.clone(), list.offsets().clone(), values, nulls)?)
        }
        (DataType::Map(..), DataType::Map(entries, sorted)) => {
            let (map, DataType::Struct(pair)) = (source.as_map(), entries.data_type()) else {
                return Err(changed(source, to));
            };
            let arrays =
                vec![array(map.keys(), &pair[0], by_id)?, array(map.values(), &pair[1], by_id)?];
            let pairs = StructArray::try_new(pair.clone(), arrays, None)?;
            Arc::new(MapArray::try_new(
                entries.clone(),
                map.offsets().clone(),
                pairs,
                nulls,
                *sorted,
            )?)
        }
        // A zone is only a label on the same count since 1970.
        (DataType::Timestamp(from, _), DataType::Timestamp(unit, _)) => {
            let plain = relabel(source, DataType::Timestamp(*from, None))?;
            let scaled = exact_cast(&plain, &DataType::Timestamp(*unit, None));
            relabel(&scaled.ok_or_else(|| changed(source, to))?, to.data_type().clone())?
        }
        (from, wider) => {
            let is_text = |t: &DataType| {
                matches!(t, DataType::Utf8 | DataType::Binary | DataType::FixedSizeBinary(_))
            };
            let is_related = (from.is_numeric() && wider.is_numeric())
                || (from.is_temporal() && wider.is_temporal())
                || (is_text(from) && is_text(wider));
            is_related
                .then(|| exact_cast(source, wider))
                .flatten()
                .ok_or_else(|| changed(source, to))?
        }
    })
}

fn relabel(array: &ArrayRef, data_type: DataType) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(data_type).build()?))
}

/// A cast that can be undone.
fn exact_cast(source: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    if source.data_type() == to {
        return Some(source.clone());
    }
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let cast = cast_with_options(source, to, &strict).ok()?;
    let back = cast_with_options(&cast, source.data_type(), &strict).ok()?;
    (back.to_data() == source.to_data()).then_some(cast)
}

fn changed(source: &ArrayRef, to: &Field) -> ArrowError {
    ArrowError::CastError(format!(
        "column `{}` is stored as {}, and reading it as the table's {} would change values",
        to.name(),
        source.data_type(),
        to.data_type()
    ))
}

#[cfg(test)]
mod tests {
    use arrow::array::TimestampNanosecondArray;
    use arrow::datatypes::TimeUnit;

    use super::*;

    #[test]
    fn a_cast_that_loses_digits_is_refused() {
        let to = Field::new("at", DataType::Timestamp(TimeUnit::Microsecond, None), true);
        let nanos =
            |n: i64| Arc::new(TimestampNanosecondArray::from(vec![Some(n), None])) as ArrayRef;
        assert!(array(&nanos(-2000), &to, false).is_ok());
        assert!(array(&nanos(-2001), &to, false).is_err());
    }
}
