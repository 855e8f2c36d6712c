//! Writes dictionary-encoded Parquet that every engine reads.

use std::io::Write;

use arrow::array::{Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::basic::{Compression, Type};
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, ParquetMetaData};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::checksum;
use crate::error::At;
use crate::workers;

/// About as many rows as Spark looks at before it gives up a dictionary.
const PROBED_ROWS: usize = 16_384;
/// A first batch shorter than this is all that the file holds.
const FEW_ROWS: usize = 2048;
/// A dictionary of more values than this seldom pays.
const MANY_VALUES: usize = 32_768;
/// So many slots keep nearly all of the probed values apart.
const SLOT_BITS: u32 = 19;
const ROW_GROUP_ROWS: usize = 1 << 20;
const ROW_GROUP_BYTES: usize = 128 << 20;

pub struct FileWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    /// The open row group.
    columns: Vec<ArrowColumnWriter>,
    rows: usize,
    /// The most that the open row group may hold in memory.
    pub memory: usize,
    /// How many columns are encoded at once.
    pub threads: usize,
}

impl<W: Write + Send> FileWriter<W> {
    /// `first` shows what the rows are like, and is not written.
    pub fn new(out: W, first: &RecordBatch, codec: Compression) -> Result<Self> {
        let schema = first.schema();
        // Spark 3 refuses old dates unless this key tells it that they are in the modern calendar.
        let calendar = KeyValue::new("org.apache.spark.version".to_owned(), "3.5.0".to_owned());
        let mut properties = WriterProperties::builder()
            .set_compression(codec)
            .set_write_batch_size(8192)
            .set_key_value_metadata(Some(vec![calendar]));
        // Bounds here leave NaN out, and Spark, for which NaN is the greatest, would skip its rows.
        let columns = parquet::arrow::ArrowSchemaConverter::new().convert(&schema)?;
        for column in columns.columns() {
            if matches!(column.physical_type(), Type::FLOAT | Type::DOUBLE) {
                properties = properties
                    .set_column_statistics_enabled(column.path().clone(), EnabledStatistics::None);
            }
        }
        for (field, array) in schema.fields().iter().zip(first.columns()) {
            if is_nearly_unique(array) {
                let path = field.name().as_str().into();
                properties = properties.set_column_dictionary_enabled(path, false);
            }
        }
        let options = ArrowWriterOptions::new().with_properties(properties.build());
        let writer =
            ArrowWriter::try_new_with_options(out, schema, options.with_skip_arrow_metadata(true))?;
        let (file, factory) = writer.into_serialized_writer()?;
        Ok(FileWriter {
            file,
            factory,
            columns: Vec::new(),
            rows: 0,
            memory: ROW_GROUP_BYTES,
            threads: 1,
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.columns.is_empty() {
            self.columns =
                self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        let mut leaves = Vec::new();
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            leaves.extend(compute_leaves(field, array)?);
        }
        let jobs = self.columns.iter_mut().zip(leaves);
        workers::map(self.threads, jobs, |(column, leaf)| column.write(&leaf).at("encoding"))
            .map_err(|error| parquet::errors::ParquetError::External(error.into()))?;
        self.rows += batch.num_rows();
        let held: usize = self.columns.iter().map(ArrowColumnWriter::memory_size).sum();
        if self.rows >= ROW_GROUP_ROWS || held >= self.memory.min(ROW_GROUP_BYTES) {
            self.end_row_group()?;
        }
        Ok(())
    }

    fn end_row_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for column in self.columns.drain(..) {
            column.close()?.append_to_row_group(&mut group)?;
        }
        self.rows = 0;
        group.close().map(drop)
    }

    pub fn finish(mut self) -> Result<ParquetMetaData> {
        if !self.columns.is_empty() {
            self.end_row_group()?;
        }
        self.file.close()
    }
}

/// A dictionary would only add to such a column, so Spark too writes it plain.
fn is_nearly_unique(array: &dyn Array) -> bool {
    let mut hashes = checksum::hashes(&array.slice(0, array.len().min(PROBED_ROWS)));
    let rows = hashes.len();
    hashes.dedup();
    let mut slots = vec![0u64; 1 << (SLOT_BITS - 6)];
    for slot in hashes.iter().map(|hash| (hash >> (64 - SLOT_BITS)) as usize) {
        slots[slot / 64] |= 1 << (slot % 64);
    }
    let distinct: usize = slots.iter().map(|slot| slot.count_ones() as usize).sum();
    // Repeats that lie apart grow with the square of the rows, so they tell how many are to come.
    let has_many = 2 * MANY_VALUES * (hashes.len() - distinct) <= rows * rows;
    5 * (rows - distinct) <= rows && (has_many || rows < FEW_ROWS)
}

#[cfg(test)]
mod tests {
    use arrow::array::Int64Array;

    use super::*;

    #[test]
    fn a_dictionary_is_kept_for_values_that_come_round_again() {
        let is_plain = |rows: i64, value: fn(i64) -> i64| {
            is_nearly_unique(&Int64Array::from_iter_values((0..rows).map(value)))
        };
        assert!(is_plain(20_000, |row| row) && is_plain(500, |row| row));
        assert!(is_plain(20_000, |row| row - row / 10));
        assert!(!is_plain(20_000, |row| row % 10_000) && !is_plain(20_000, |row| row / 4));
    }
}
