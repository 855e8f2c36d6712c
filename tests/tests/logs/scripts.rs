//! The statistics scripts, run on real Spark.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use lakeplan_planner::collect::{Platform, script};
use lakeplan_planner::log::{Defaults, Log};
use lakeplan_planner::schema_text::read_statistics;
use lakeplan_planner::stats::{Format, Level, Table};
use lakeplan_planner::{ColumnType, Plan, Statistics};
use lakeplan_tests::cli::binary;
use lakeplan_tests::spark::Spark;
use serde_json::json;

const ROWS: &str = "SELECT id, timestamp_seconds(1767225600 + 60 * id) AS ts, CAST(id % 3 AS int) AS part,
    named_struct('city', if(id % 10 = 0, NULL, concat('it''s, \"', id))) AS at, id / 4 AS `unit price`,
    map('k', id) AS tags FROM range(0, 3000, 1, 2)";
const FILTER: &str =
    "id < 9 AND ts > now() AND at.city = 'x' AND `unit price` > 1 AND tags['k'] = 1";

fn log(sql: &str) -> Log {
    let mut log = Log::default();
    log.read("log", sql.as_bytes()).unwrap();
    log
}

/// Hands out the script for a log alone, runs it, and reads what a user would download.
fn collect(spark: &mut Spark, log: &Log, platform: Platform) -> Statistics {
    let none = Statistics::default();
    let mut text = script(&log.resolve(&none, &Defaults::default()), &none, platform).text;
    // Only Databricks selects from DESCRIBE HISTORY, so here a view of its rows stands in.
    for (view, rest) in text.clone().split("(DESCRIBE HISTORY ").skip(1).enumerate() {
        let describe = format!("DESCRIBE HISTORY {}", rest.split_once(')').unwrap().0);
        spark.python(&format!("spark.sql({}).createOrReplaceTempView('h{view}')", json!(describe)));
        text = text.replace(&format!("({describe})"), &format!("h{view}"));
    }
    match platform {
        Platform::Spark => spark.python(&format!("exec({}, {{}})", json!(text))),
        _ => spark.python(&format!(
            "import csv\nframe = spark.sql({})\nwith open('lakeplan-statistics.csv', 'w') as file:\n  \
             csv.writer(file).writerows([frame.columns, *frame.collect()])",
            json!(text)
        )),
    };
    read_statistics("result", &fs::read(spark.folder().join("lakeplan-statistics.csv")).unwrap())
        .unwrap()
}

fn check(table: &Table, format: Format) {
    assert_eq!((table.level(), table.format, table.rows), (Level::Sample, format, 3000));
    assert_eq!((table.columns.len(), table.sample.as_ref().unwrap().rows), (6, 3000));
    assert!(table.layout.is_partitioned_by(&"part".into()));
    assert!(table.has_history());
    let files = table.files.as_ref().unwrap();
    assert_eq!((files.bytes.iter().sum(), files.rows.iter().sum()), (table.bytes, 3000));
    let column = |name: &str| table.column(&name.into()).unwrap();
    assert_eq!(column("ts").min, ColumnType::Timestamp.parse("2026-01-01T00:00:00Z"));
    assert_eq!(
        (column("unit price").max.clone(), column("at.city").nulls),
        (ColumnType::Double.parse("749.75"), Some(300))
    );
}

#[test]
fn scripts_fetch_what_the_tables_hold_in_any_time_zone() {
    let spark = &mut Spark::start();
    spark.sql("SET TIME ZONE 'Asia/Tokyo'");
    spark.sql(&format!("CREATE TABLE ice.db.t USING iceberg PARTITIONED BY (part) AS {ROWS}"));
    let plain = ROWS.replace("`unit price`", "price");
    spark.sql(&format!("CREATE TABLE d USING delta PARTITIONED BY (part) TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS {ROWS}"));
    spark.sql(&format!("CREATE TABLE p USING delta PARTITIONED BY (part) AS {plain}"));

    spark.sql("SET spark.sql.sources.partitionOverwriteMode = dynamic");
    spark.sql(&format!("INSERT OVERWRITE ice.db.t SELECT * FROM ({ROWS}) WHERE part = 1"));
    spark.sql(&format!("INSERT OVERWRITE p SELECT * FROM ({plain}) WHERE part = 1"));

    let queries = format!(
        "SELECT 1 FROM d WHERE {FILTER}; SELECT 1 FROM ice.db.t WHERE {FILTER}; SELECT 1 FROM gone"
    );
    let fetched = collect(spark, &log(&queries), Platform::Spark);
    check(fetched.table(&"d".into()).unwrap(), Format::Delta);
    check(fetched.table(&"ice.db.t".into()).unwrap(), Format::Iceberg);
    assert_eq!(fetched.tables.len(), 2);
    let dynamic = fetched.tables.iter().map(|table| table.writes.dynamic_overwrite);
    assert_eq!(dynamic.collect::<Vec<_>>(), [false, true]);

    let query = format!("SELECT 1 FROM p WHERE {}", FILTER.replace("`unit price`", "price"));
    let mut table = collect(spark, &log(&query), Platform::Databricks).tables.remove(0);
    table
        .columns
        .iter_mut()
        .filter(|column| column.name == "price".into())
        .for_each(|column| column.name = "unit price".into());
    check(&table, Format::Delta);
    assert!(table.writes.dynamic_overwrite);
}

#[test]
fn the_notebook_gives_the_advice_that_lakeplan_stats_does() {
    let spark = &mut Spark::start();
    let folder = spark.folder().to_owned();
    let lakeplan = |arguments: &str| {
        let output = Command::new(binary())
            .args(arguments.split(' '))
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    lakeplan("demo demo --scale 0.1 --file-size 256KB");
    lakeplan("stats demo/lake --log demo/log.jsonl -o stats.json");
    for table in ["lineitem", "orders", "customer", "part", "partsupp", "supplier", "nation"] {
        spark.sql(&format!(
            "CREATE TABLE {table} USING delta LOCATION '{}/demo/lake/{table}'",
            folder.display()
        ));
    }
    spark.python(&format!(
        "exec({}, {{}})",
        json!(lakeplan("analyze --log demo/log.jsonl --script spark"))
    ));

    let advice = |statistics: &str| {
        let plan = lakeplan(&format!(
            "plan --json --log demo/log.jsonl --stats {statistics} --file-size 256KB"
        ));
        let plan = Plan::from_json(&plan).unwrap();
        let rewritten = plan.tables.iter().filter(|table| table.chosen.is_some());
        let keys = rewritten
            .map(|table| (table.name.clone(), BTreeSet::from_iter(table.layout.columns.clone())));
        (keys.collect::<BTreeSet<_>>(), plan.scan_bytes_after as f64)
    };
    let (native, scripted) = (advice("stats.json"), advice("lakeplan-statistics.csv"));
    assert!(
        !native.0.is_empty() && (scripted.1 / native.1 - 1.0).abs() < 0.15,
        "{native:?} {scripted:?}"
    );
    assert_eq!(native.0, scripted.0);
}
