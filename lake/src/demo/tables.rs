//! The eight TPC-H tables, in the order that the generator makes their rows.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use arrow::error::ArrowError;
use parquet::basic::Compression;
use serde_json::json;
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, PartGenerator,
    PartSuppGenerator, RegionGenerator, SupplierGenerator,
};
use tpchgen_arrow::{
    CustomerArrow, LineItemArrow, NationArrow, OrderArrow, PartArrow, PartSuppArrow, RegionArrow,
    SupplierArrow,
};

use super::DemoTable;
use crate::data::FileWriter;
use crate::delta::actions::{Add, Metadata, Protocol};
use crate::delta::bounds::Collector;
use crate::delta::schema::Schema;
use crate::delta::{commit, now};
use crate::error::At;
use crate::store::Place;
use crate::{Result, workers};

/// Makes one of so many parts of a table, at a scale.
type Generator = fn(f64, i32, i32) -> Box<dyn RecordBatchReader>;

/// With each table, the units at scale 1 that its generator divides among parts.
const TABLES: [(&str, f64, Generator); 8] = [
    ("customer", 15e4, |s, p, n| Box::new(CustomerArrow::new(CustomerGenerator::new(s, p, n)))),
    ("lineitem", 15e5, |s, p, n| Box::new(LineItemArrow::new(LineItemGenerator::new(s, p, n)))),
    ("nation", 0.0, |s, p, n| Box::new(NationArrow::new(NationGenerator::new(s, p, n)))),
    ("orders", 15e5, |s, p, n| Box::new(OrderArrow::new(OrderGenerator::new(s, p, n)))),
    ("part", 2e5, |s, p, n| Box::new(PartArrow::new(PartGenerator::new(s, p, n)))),
    ("partsupp", 2e5, |s, p, n| Box::new(PartSuppArrow::new(PartSuppGenerator::new(s, p, n)))),
    ("region", 0.0, |s, p, n| Box::new(RegionArrow::new(RegionGenerator::new(s, p, n)))),
    ("supplier", 1e4, |s, p, n| Box::new(SupplierArrow::new(SupplierGenerator::new(s, p, n)))),
];

pub fn write_all(lake: &Place, scale: f64, file_bytes: u64) -> Result<Vec<DemoTable>> {
    let write = |(name, units, generate): (&'static str, f64, Generator)| {
        let metadata = metadata(generate(scale, 1, 1).schema().fields());
        let schema = Schema::new(&metadata, &Protocol::default())?;
        let source = Source { generate, scale, schema };
        let table = lake.join(name)?;
        let parts = source.parts_for(units * scale, file_bytes)?;
        let adds = workers::map(workers::cores(), 1..=parts, |part| {
            let path = format!("part-{part:05}.snappy.parquet");
            let place = table.join(&path)?;
            let stats = Some(source.write(part, parts, place.create()?).at(&place)?);
            let (size, modification_time) = (place.size()?, now());
            Ok(Add { path, size, stats, modification_time, data_change: true, ..Add::default() })
        })?;
        create(&table, &metadata, &adds)?;
        let rows = adds.iter().filter_map(Add::stored_rows).sum();
        Ok(DemoTable {
            name,
            rows,
            bytes: adds.iter().map(|add| add.size).sum(),
            files: adds.len(),
        })
    };
    TABLES.into_iter().map(write).collect()
}

struct Source {
    generate: Generator,
    scale: f64,
    schema: Schema,
}

impl Source {
    /// Larger files compress better, so a small trial file is followed by one nearer the size.
    fn parts_for(&self, units: f64, file_bytes: u64) -> Result<i32> {
        // The generator gives its last part the remainder, so a part has many units.
        let most = (units / 20.0).max(1.0);
        let mut parts = (units / 5000.0).max(1.0) as i32;
        for _ in 0..2 {
            let (tried, mut trial) = (parts.max((units / 1e5) as i32), Vec::new());
            self.write(1, tried, &mut trial)?;
            parts = (trial.len() as f64 * f64::from(tried) / file_bytes as f64)
                .round()
                .clamp(1.0, most) as i32;
        }
        Ok(parts)
    }

    /// Returns the file's statistics.
    fn write(&self, part: i32, parts: i32, out: impl Write + Send) -> Result<String> {
        let fields = &self.schema.stored;
        let schema = Arc::new(arrow::datatypes::Schema::new(fields.clone()));
        let convert = |batch: Result<RecordBatch, ArrowError>| {
            let batch = batch?;
            let columns =
                batch.columns().iter().zip(fields).map(|(from, to)| cast(from, to.data_type()));
            RecordBatch::try_new(schema.clone(), columns.collect::<Result<_, _>>()?)
        };
        let mut batches = (self.generate)(self.scale, part, parts).map(convert);
        let first = batches.next().unwrap_or_else(|| Ok(RecordBatch::new_empty(schema.clone())))?;
        let mut writer = FileWriter::new(out, &first, Compression::SNAPPY).at("writing")?;
        let mut statistics = Collector::new(&self.schema.leaves);
        for batch in std::iter::once(Ok(first)).chain(batches) {
            let batch = batch?;
            statistics.add(&batch);
            writer.write(&batch).at("writing")?;
        }
        writer.finish().at("writing")?;
        Ok(statistics.to_json())
    }
}

fn metadata(fields: &[Arc<Field>]) -> Metadata {
    let member = |field: &Arc<Field>| {
        let type_name = match field.data_type() {
            DataType::Int32 => "integer",
            DataType::Int64 => "long",
            DataType::Date32 => "date",
            DataType::Decimal128(..) => "decimal(15,2)",
            _ => "string",
        };
        json!({"name": field.name(), "type": type_name, "nullable": true, "metadata": {}})
    };
    let schema = json!({"type": "struct", "fields": fields.iter().map(member).collect::<Vec<_>>()});
    let other =
        [("format", json!({"provider": "parquet", "options": {}})), ("createdTime", json!(now()))];
    Metadata {
        id: uuid::Uuid::new_v4().to_string(),
        schema_string: schema.to_string(),
        other: other.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        ..Metadata::default()
    }
}

fn create(table: &Place, metadata: &Metadata, adds: &[Add]) -> Result<()> {
    let info = json!({
        "timestamp": now(),
        "operation": "WRITE",
        "operationParameters": {"mode": "ErrorIfExists", "partitionBy": "[]"},
        "engineInfo": concat!("lakeplan/", env!("CARGO_PKG_VERSION")),
    });
    let head = [
        json!({"commitInfo": info}),
        json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}),
        json!({"metaData": metadata}),
    ];
    let actions = head.into_iter().chain(adds.iter().map(|add| json!({"add": add})));
    let lines: String = actions.map(|action| format!("{action}\n")).collect();
    commit::place(table, 0)?.write_if_absent(lines.into()).map(drop)
}
