//! Reads every input's footer before any work, and refuses what a copy would change.

use arrow::array::{Array, AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, FieldRef, Fields};
use lakeplan_planner::Value;
use parquet::basic::{Compression, Type};

use super::groups::Group;
use crate::data::{ParquetFile, dictionary, values};
use crate::delta::actions::Add;
use crate::delta::{Snapshot, deletions};
use crate::{Error, Result, workers};

pub const V_ORDER: &str = "it is written with Fabric's V-Order, which a rewrite here would lose";
/// Spark's legacy calendar differs before 15 October 1582 and, for times, before 1900.
const FIRST_MODERN_DAY: i128 = -141_427;
const FIRST_MODERN_MICROS: i128 = -2_208_988_800_000_000;
/// Small row groups are read together, up to about this many decoded bytes.
const PIECE_BYTES: u64 = 64 << 20;

/// Consecutive row groups of one file.
pub struct Input {
    pub add: Add,
    groups: Vec<usize>,
    first_row: u64,
    /// Deleted rows too.
    pub rows: u64,
    pub decoded_bytes: u64,
    /// Its part of the file's size.
    pub stored_bytes: u64,
    pub codec: Compression,
    /// For each stored field, whether it is text with a small dictionary.
    has_few_words: Vec<bool>,
}

pub fn survey(snapshot: &Snapshot, groups: Vec<Group>) -> Result<Vec<(Group, Vec<Input>)>> {
    let files = groups.iter().flat_map(|group| &group.files);
    let mut pieces =
        workers::map(workers::WAITING, files, |add| inputs(snapshot, add))?.into_iter();
    let with_inputs = |group: Group| {
        let inputs = pieces.by_ref().take(group.files.len()).flatten().collect();
        (group, inputs)
    };
    Ok(groups.into_iter().map(with_inputs).collect())
}

fn inputs(snapshot: &Snapshot, add: &Add) -> Result<Vec<Input>> {
    let file = ParquetFile::open(snapshot.place.resolve(&add.path)?, add.size)?;
    let marks = [add.tag("VORDER"), file.property("com.microsoft.parquet.vorder.enabled")];
    if marks.iter().flatten().any(|mark| mark.eq_ignore_ascii_case("true")) {
        return Err(Error::NeedsSpark(V_ORDER.to_owned()));
    }
    if add.stored_rows().is_some_and(|rows| rows != file.rows()) {
        return Err(Error::at(&file.place, "it holds another number of rows than the log says"));
    }
    check_calendar(snapshot, &file)?;
    let (mut inputs, mut first_row) = (Vec::<Input>::new(), 0);
    let codec = file.codec().unwrap_or(Compression::SNAPPY);
    let schema = &snapshot.schema;
    let has_few_words: Vec<_> =
        schema.stored.iter().map(|field| file.has_few_words(field, schema.by_id)).collect();
    for (index, group) in file.row_groups().iter().enumerate() {
        if inputs.last().is_none_or(|input| input.decoded_bytes > PIECE_BYTES) {
            let add = Add { stats: None, ..add.clone() };
            inputs.push(Input {
                add,
                groups: Vec::new(),
                first_row,
                rows: 0,
                decoded_bytes: 0,
                stored_bytes: 0,
                codec,
                has_few_words: has_few_words.clone(),
            });
        }
        if let Some(input) = inputs.last_mut() {
            input.groups.push(index);
            input.rows += group.num_rows() as u64;
            input.decoded_bytes += ParquetFile::decoded_bytes(group);
            input.stored_bytes += group.compressed_size() as u64;
        }
        first_row += group.num_rows() as u64;
    }
    Ok(inputs)
}

/// The stored fields, as dictionaries where every input has few words.
pub fn carried_fields(snapshot: &Snapshot, inputs: &[Input]) -> Fields {
    let carried = |(at, field): (usize, &FieldRef)| {
        let is_coded = inputs.iter().all(|input| input.has_few_words[at]);
        if is_coded { dictionary::coded(field).into() } else { field.clone() }
    };
    snapshot.schema.stored.iter().enumerate().map(carried).collect()
}

/// Spark shifts the old dates of such a file as it reads them, and would not shift a copy's.
fn check_calendar(snapshot: &Snapshot, file: &ParquetFile) -> Result<()> {
    let has_int96 = file.chunks().any(|chunk| chunk.column_type() == Type::INT96);
    let version = file.property("org.apache.spark.version");
    let is_legacy = file.property("org.apache.spark.legacyDateTime").is_some()
        || (has_int96 && file.property("org.apache.spark.legacyINT96").is_some())
        || version.is_some_and(|version| version < if has_int96 { "3.1" } else { "3" });
    if !is_legacy {
        return Ok(());
    }
    let may_hold_dates = |of: &DataType| of.is_temporal() || of.is_nested();
    let fields: Fields =
        snapshot.schema.stored.iter().filter(|f| may_hold_dates(f.data_type())).cloned().collect();
    for batch in
        file.read((&fields, snapshot.schema.by_id), (0..file.row_groups().len()).collect(), None)?
    {
        if batch?.columns().iter().any(|column| is_ancient(column)) {
            return Err(Error::NeedsSpark(format!(
                "{} holds dates before 1582 or times before 1900 in Spark's legacy calendar",
                file.place
            )));
        }
    }
    Ok(())
}

fn is_ancient(array: &dyn Array) -> bool {
    let is_before =
        |limit| values::extremes(array).is_some_and(|(min, _)| min < Value::Integer(limit));
    match array.data_type() {
        DataType::Date32 => is_before(FIRST_MODERN_DAY),
        DataType::Timestamp(_, Some(_)) => is_before(FIRST_MODERN_MICROS),
        DataType::Struct(_) => array.as_struct().columns().iter().any(|member| is_ancient(member)),
        DataType::List(_) => is_ancient(array.as_list::<i32>().values()),
        DataType::Map(..) => is_ancient(array.as_map().entries()),
        _ => false,
    }
}

impl Input {
    /// Hands over the rows that are not deleted.
    pub fn read(
        &self,
        snapshot: &Snapshot,
        fields: &Fields,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let file = ParquetFile::open(snapshot.place.resolve(&self.add.path)?, self.add.size)?;
        let file = file.coded_like((fields, snapshot.schema.by_id))?;
        let deleted = deletions::read(&snapshot.place, &self.add)?;
        let mut row = self.first_row;
        for batch in file.read((fields, snapshot.schema.by_id), self.groups.clone(), None)? {
            let batch = batch?;
            let rows = row..row + batch.num_rows() as u64;
            row = rows.end;
            take(match deleted.is_empty() {
                true => batch,
                false => {
                    let is_live: BooleanArray =
                        rows.map(|row| Some(!deleted.contains(row))).collect();
                    filter_record_batch(&batch, &is_live)?
                }
            })?;
        }
        Ok(())
    }
}
