//! Reads a Parquet file, whoever wrote it.

use std::fs::File;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Fields, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::basic::{Compression, Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};

use super::{conform, dictionary};
use crate::error::At;
use crate::store::Place;
use crate::{Error, Result};

/// One read of this many bytes gets most footers whole.
const TAIL_BYTES: u64 = 32 << 10;
const BATCH_ROWS: u64 = 8192;
const BATCH_BYTES: u64 = 4 << 20;
/// A dictionary page up to this size holds a hundred words or so.
const FEW_WORDS_BYTES: i64 = 1 << 10;

pub struct ParquetFile {
    pub place: Place,
    metadata: ArrowReaderMetadata,
}

impl ParquetFile {
    pub fn open(place: Place, size: u64) -> Result<Self> {
        let mut reader = ParquetMetaDataReader::new();
        let tail = |bytes: u64| place.read_range(size.saturating_sub(bytes)..size);
        match reader.try_parse_sized(&tail(TAIL_BYTES)?, size) {
            Err(ParquetError::NeedMoreData(bytes)) => {
                reader.try_parse_sized(&tail(bytes as u64)?, size)
            }
            other => other,
        }
        .at(&place)?;
        let footer = reader.finish().at(&place)?;
        Self::new(place, footer)
    }

    /// Reads the footer of a file that is not stored yet.
    pub fn of_draft(place: Place, draft: &File) -> Result<Self> {
        let footer = ParquetMetaDataReader::new().parse_and_finish(draft).at(&place)?;
        Self::new(place, footer)
    }

    fn new(place: Place, footer: ParquetMetaData) -> Result<Self> {
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let inferred = ArrowReaderMetadata::try_new(footer.into(), options).at(&place)?;
        let mut physical = inferred.parquet_schema().columns().iter().map(|c| c.physical_type());
        let fields: Fields =
            inferred.schema().fields().iter().map(|f| hinted(f, &mut physical)).collect();
        ParquetFile { place, metadata: inferred }.with_fields(fields)
    }

    pub fn row_groups(&self) -> &[RowGroupMetaData] {
        self.metadata.metadata().row_groups()
    }

    pub fn rows(&self) -> u64 {
        self.row_groups().iter().map(|group| group.num_rows() as u64).sum()
    }

    pub fn chunks(&self) -> impl Iterator<Item = &ColumnChunkMetaData> {
        self.row_groups().iter().flat_map(RowGroupMetaData::columns)
    }

    pub fn codec(&self) -> Option<Compression> {
        self.chunks().max_by_key(|chunk| chunk.compressed_size()).map(|chunk| chunk.compression())
    }

    /// A key in the footer, which may have no value.
    pub fn property(&self, key: &str) -> Option<&str> {
        let pairs = self.metadata.metadata().file_metadata().key_value_metadata()?;
        Some(pairs.iter().find(|pair| pair.key == key)?.value.as_deref().unwrap_or_default())
    }

    /// About how much memory a row group's rows take.
    pub fn decoded_bytes(group: &RowGroupMetaData) -> u64 {
        let bytes = |chunk: &ColumnChunkMetaData| match chunk.column_type() {
            Type::BYTE_ARRAY => {
                let text = chunk.unencoded_byte_array_data_bytes();
                // Where only the encoded size is known, a dictionary may hide long values.
                let guess = chunk.uncompressed_size().max(12 * chunk.num_values());
                text.unwrap_or(guess) + 4 * chunk.num_values()
            }
            Type::BOOLEAN => chunk.num_values() / 8,
            Type::INT32 | Type::FLOAT => 4 * chunk.num_values(),
            Type::FIXED_LEN_BYTE_ARRAY => 16 * chunk.num_values(),
            _ => 8 * chunk.num_values(),
        };
        group.columns().iter().map(bytes).sum::<i64>().max(1) as u64
    }

    /// Whether the file stores a field of the table as text with a small dictionary.
    pub fn has_few_words(&self, field: &Field, by_id: bool) -> bool {
        let (roots, leaves) = (self.metadata.schema().fields(), self.metadata.parquet_schema());
        let is_small = |chunk: &ColumnChunkMetaData| {
            let start = chunk.dictionary_page_offset();
            start.is_some_and(|start| chunk.data_page_offset() - start <= FEW_WORDS_BYTES)
        };
        let root = |leaf: &usize| &roots[leaves.get_column_root_idx(*leaf)];
        field.data_type() == &DataType::Utf8
            && (0..leaves.num_columns())
                .find(|leaf| conform::is_source(root(leaf), field, by_id))
                .filter(|leaf| root(leaf).data_type() == &DataType::Utf8)
                .is_some_and(|leaf| self.row_groups().iter().all(|g| is_small(g.column(leaf))))
    }

    /// The same file, read as a dictionary wherever `fields` has one.
    pub fn coded_like(self, (fields, by_id): (&Fields, bool)) -> Result<Self> {
        let wanted = fields.iter().filter(|to| matches!(to.data_type(), DataType::Dictionary(..)));
        let hint = |from: &Arc<Field>| {
            let is_coded = from.data_type() == &DataType::Utf8
                && wanted.clone().any(|to| conform::is_source(from, to, by_id));
            if is_coded { dictionary::coded(from).into() } else { from.clone() }
        };
        let hinted = self.metadata.schema().fields().iter().map(hint).collect();
        self.with_fields(hinted)
    }

    fn with_fields(self, fields: Fields) -> Result<Self> {
        if fields == *self.metadata.schema().fields() {
            return Ok(self);
        }
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
        let metadata = ArrowReaderMetadata::try_new(self.metadata.metadata().clone(), options);
        Ok(ParquetFile { metadata: metadata.at(&self.place)?, ..self })
    }

    /// Top-level fields as the file has them.
    pub fn batches(
        &self,
        is_wanted: impl Fn(&Field) -> bool,
        groups: Vec<usize>,
        selection: Option<RowSelection>,
    ) -> Result<ParquetRecordBatchReader> {
        let mask = self.mask(is_wanted);
        let chunks =
            groups.iter().flat_map(|group| self.row_groups()[*group].columns().iter().enumerate());
        let ranges = chunks.filter(|(leaf, _)| mask.leaf_included(*leaf)).map(|(_, chunk)| {
            let (start, length) = chunk.byte_range();
            start..start + length
        });
        self.decode(self.place.fetch(ranges.collect())?, mask, groups, selection)
    }

    /// The table's `fields`, with null for those that the file lacks.
    pub fn read(
        &self,
        (fields, by_id): (&Fields, bool),
        groups: Vec<usize>,
        selection: Option<RowSelection>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let is_wanted =
            |field: &Field| fields.iter().any(|to| conform::is_source(field, to, by_id));
        Ok(self.conformed(self.batches(is_wanted, groups, selection)?, fields, by_id))
    }

    pub fn read_draft(
        &self,
        draft: File,
        fields: &Fields,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let groups = (0..self.row_groups().len()).collect();
        Ok(self.conformed(self.decode(draft, ProjectionMask::all(), groups, None)?, fields, false))
    }

    fn conformed(
        &self,
        batches: ParquetRecordBatchReader,
        fields: &Fields,
        by_id: bool,
    ) -> impl Iterator<Item = Result<RecordBatch>> {
        let schema = Arc::new(Schema::new(fields.clone()));
        let lacks_ids =
            by_id && !self.metadata.schema().fields().iter().any(|f| conform::id(f).is_some());
        batches.map(move |batch| match lacks_ids {
            true => {
                Err(Error::at(&self.place, "the table maps columns by id, and this file has none"))
            }
            false => batch.and_then(|batch| conform::batch(&batch, &schema, by_id)).at(&self.place),
        })
    }

    fn mask(&self, is_wanted: impl Fn(&Field) -> bool) -> ProjectionMask {
        let roots = self.metadata.schema().fields().iter().enumerate();
        let roots = roots.filter(|(_, field)| is_wanted(field)).map(|(root, _)| root);
        ProjectionMask::roots(self.metadata.parquet_schema(), roots)
    }

    fn decode(
        &self,
        file: File,
        mask: ProjectionMask,
        groups: Vec<usize>,
        selection: Option<RowSelection>,
    ) -> Result<ParquetRecordBatchReader> {
        let row_bytes = groups.iter().map(|group| &self.row_groups()[*group]);
        let row_bytes =
            row_bytes.map(|group| Self::decoded_bytes(group) / group.num_rows().max(1) as u64);
        let batch_rows = (BATCH_BYTES / row_bytes.max().unwrap_or(1).max(1)).clamp(1, BATCH_ROWS);
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
                .with_projection(mask)
                .with_row_groups(groups)
                .with_batch_size(batch_rows as usize);
        match selection {
            Some(selection) => builder.with_row_selection(selection).build(),
            None => builder.build(),
        }
        .at(&self.place)
    }
}

/// Asks for INT96 as microseconds, since nanoseconds overflow, silently, after the year 2262.
/// Small decimals are asked for in 64 bits, which halves their memory.
fn hinted(field: &Field, physical: &mut dyn Iterator<Item = Type>) -> Field {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|f| hinted(f, physical)).collect())
        }
        DataType::List(item) => DataType::List(hinted(item, physical).into()),
        DataType::Map(entries, sorted) => DataType::Map(hinted(entries, physical).into(), *sorted),
        leaf => match (physical.next(), leaf) {
            (Some(Type::INT96), _) => {
                DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
            }
            (Some(Type::INT32 | Type::INT64), DataType::Decimal128(precision @ ..=18, scale)) => {
                DataType::Decimal64(*precision, *scale)
            }
            _ => leaf.clone(),
        },
    };
    field.clone().with_data_type(data_type)
}
