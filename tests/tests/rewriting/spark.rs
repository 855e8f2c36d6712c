//! Spark writes the tables, and judges what lakeplan did to them.

use lakeplan_tests::spark::Spark;

use crate::support::{Subject, assert_refused};

const AWKWARD_ROWS: &str = "SELECT id, id * 7919 % 1000 AS k,
    CASE id % 3 WHEN 0 THEN NULL WHEN 1 THEN 'a b/é%' ELSE 'x=y' END AS p,
    IF(id % 2 = 0, TIMESTAMP '2024-03-10 01:30:00', NULL) AS pt,
    CASE id % 97 WHEN 0 THEN TIMESTAMP '9999-12-31 15:59:59.999999' WHEN 1 THEN TIMESTAMP '1500-01-01 00:00:00'
        ELSE timestamp_micros(1700000000000999 + id * 1000003) END AS ts,
    CAST(CASE id % 501 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN '-0.0' ELSE CAST(id AS STRING) END AS DOUBLE) AS x,
    CAST(id / 10 AS FLOAT) AS f, CAST(id / 100 AS DECIMAL(7, 2)) AS small, date_add(DATE '0001-01-01', CAST(id AS INT)) AS d,
    CAST(concat('9999999999999999999999999999999', lpad(id, 5, '0'), '.01') AS DECIMAL(38, 2)) AS big,
    concat(repeat('é😀', 20), id) AS s, id % 2 = 0 AS flag, CAST(CAST(id AS STRING) AS BINARY) AS raw,
    TIMESTAMP_NTZ '2020-01-01 00:00:00.000001' AS local,
    IF(id % 5 = 0, NULL, named_struct('n', id % 50, 'at', TIMESTAMP '9999-01-01 00:00:00')) AS nest,
    IF(id % 7 = 0, NULL, array(named_struct('a', id), NULL)) AS list, map('k', array(id)) AS dict";

const FILTERS: [&str; 10] = [
    "x > 1e9",
    "x = double('NaN')",
    "x < -1",
    "f = CAST(0.3 AS FLOAT) OR small = 0.07",
    "ts > '9999-12-31 15:59:59.9999'",
    "big = 999999999999999999999999999999902999.01",
    "s >= concat(repeat('é😀', 20), '998')",
    "nest.n IS NULL",
    "p IS NULL AND k < 20",
    "pt = '2024-03-10 01:30:00' AND d < '0001-02-01'",
];

fn table(subject: &Subject) -> String {
    format!("delta.`{}`", subject.table.display())
}

fn create(spark: &mut Spark, clauses: &str, rows: &str) -> Subject {
    let subject = Subject::empty();
    spark.sql(&format!(
        "CREATE TABLE {} USING delta {clauses} AS {rows} FROM range(0, 3000, 1, 3)",
        table(&subject)
    ));
    subject
}

fn rows(spark: &mut Spark, subject: &Subject) -> Vec<Vec<String>> {
    let mut rows = spark.sql(&format!("SELECT * FROM {}", table(subject)));
    rows.sort();
    rows
}

fn start() -> Spark {
    Spark::with_settings(&[
        ("spark.sql.session.timeZone", "America/Los_Angeles"),
        // On tables this small, both only cost time.
        ("spark.sql.codegen.wholeStage", "false"),
        ("spark.sql.adaptive.enabled", "false"),
    ])
}

#[test]
fn spark_sees_no_change() {
    awkward_values_survive(&mut start());
}

#[test]
fn what_would_change_rows_is_refused() {
    let mut spark = start();
    later_changes_survive_a_rollback(&mut spark);
    unsafe_tables_are_refused(&mut spark);
}

fn awkward_values_survive(spark: &mut Spark) {
    let properties = "'delta.enableDeletionVectors' = true, \
        'delta.columnMapping.mode' = 'id', 'delta.enableInCommitTimestamps' = true, \
        'delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = 1";
    let subject = create(
        spark,
        &format!("PARTITIONED BY (p, pt) TBLPROPERTIES ({properties})"),
        AWKWARD_ROWS,
    );
    let name = table(&subject);
    spark.sql(&format!(
        "ALTER TABLE {name} SET TBLPROPERTIES ('delta.enableChangeDataFeed' = true)"
    ));
    spark.sql(&format!("DELETE FROM {name} WHERE id % 11 = 5"));
    let answers = |spark: &mut Spark| {
        let queries =
            FILTERS.map(|filter| format!("SELECT count(*), sum(id) FROM {name} WHERE {filter}"));
        queries.map(|query| spark.sql(&query).remove(0))
    };
    let stream = format!(
        "query = (spark.readStream.format('delta').load('{0}').select('id').writeStream.format('noop')\
         .option('checkpointLocation', '{0}-stream').trigger(availableNow=True).start())\n\
         query.awaitTermination()\nresult = sum(p['numInputRows'] for p in query.recentProgress)",
        subject.table.display()
    );
    let (before, answered) = (rows(spark, &subject), answers(spark));
    assert!(answered.iter().all(|answer| answer[0] != "0"), "{answered:?}");
    assert_ne!(spark.python(&stream), 0);

    subject.plan("partition(p, pt) + zorder(k, nest.n)", "16KB");
    assert_refused(subject.apply(&["--where", "k = 1"]), "partition columns");
    assert_eq!(subject.apply(&["--where", "p IS NULL OR p = 'x=y'"]).unwrap()["files_removed"], 12);
    assert_eq!(subject.apply(&[]).unwrap()["files_removed"], 6);
    assert!(rows(spark, &subject) == before);
    assert_eq!(answers(spark), answered);

    assert_eq!(subject.rollback().unwrap()["version"], 5);
    assert!(rows(spark, &subject) == before);
    assert_eq!(spark.python(&stream), 0);
    assert_eq!(spark.sql(&format!("SELECT count(*) FROM table_changes('{name}', 3)")), [["0"]]);
}

fn later_changes_survive_a_rollback(spark: &mut Spark) {
    let properties = "TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = 1, 'delta.enableDeletionVectors' = true)";
    spark.sql("SET spark.sql.parquet.compression.codec = zstd");
    let subject = create(spark, properties, "SELECT id, id * 7919 % 1000 AS k");
    let name = table(&subject);
    subject.plan("liquid(k)", "2KB");
    subject.apply(&[]).unwrap();
    let file = subject.table.join(subject.actions(1, "add")[0]["path"].as_str().unwrap());
    let footer = parquet::file::metadata::ParquetMetaDataReader::new()
        .parse_and_finish(&std::fs::File::open(file).unwrap());
    assert!(matches!(
        footer.unwrap().row_group(0).column(0).compression(),
        parquet::basic::Compression::ZSTD(_)
    ));
    let read = format!("result = len(spark.sql('SELECT * FROM {name} WHERE k = 7').inputFiles())");
    assert!(spark.python(&read).as_u64() <= Some(2), "the key has statistics");

    spark.sql(&format!("INSERT INTO {name} VALUES (-1, 5)"));
    let appended = rows(spark, &subject);
    assert_eq!(subject.apply(&["--incremental"]).unwrap()["files_removed"], 1);
    assert!(subject.apply(&["--incremental"]).unwrap()["version"].is_null());
    subject.rollback().unwrap();
    assert!(rows(spark, &subject) == appended);

    // A new file size each time, or there would be nothing to rewrite.
    for (change, file_size) in [
        ("DELETE FROM {} WHERE id = 9", "3KB"),
        ("UPDATE {} SET k = 0 WHERE id = 8", "4KB"),
        ("OPTIMIZE {}", "1KB"),
    ] {
        subject.plan("liquid(k)", file_size);
        subject.apply(&[]).unwrap();
        spark.sql(&change.replace("{}", &name));
        let version = subject.version();
        assert_refused(subject.rollback(), "has changed files");
        assert_eq!(subject.version(), version);
    }
    subject.plan("liquid(k)", "2KB");
    subject.apply(&[]).unwrap();
    spark.sql("SET spark.databricks.delta.retentionDurationCheck.enabled = false");
    spark.sql(&format!("VACUUM {name} RETAIN 0 HOURS"));
    assert_refused(subject.rollback(), "VACUUM");
    assert_eq!(rows(spark, &subject).len(), 3000);
}

fn unsafe_tables_are_refused(spark: &mut Spark) {
    let clustered = create(spark, "CLUSTER BY (id)", "SELECT id, id % 10 AS k");
    clustered.plan("liquid(k)", "4KB");
    assert_refused(clustered.apply(&[]), "other keys");
    clustered.plan("partition(k) + zorder(id)", "4KB");
    assert_refused(clustered.apply(&[]), "partitioned");
    clustered.plan("liquid(id)", "4KB");
    clustered.apply(&[]).unwrap();
    assert_eq!(rows(spark, &clustered).len(), 3000);

    spark.sql("SET spark.sql.parquet.datetimeRebaseModeInWrite = LEGACY");
    for (clauses, day, cause) in [
        ("", "1000-01-01", "legacy calendar"),
        ("TBLPROPERTIES ('delta.enableRowTracking' = true)", "2000-01-01", "rowTracking"),
    ] {
        let subject = create(spark, clauses, &format!("SELECT id, DATE '{day}' AS d"));
        subject.plan("liquid(id)", "4KB");
        assert_refused(subject.apply(&[]), cause);
        assert_eq!(subject.version(), 0);
    }
}
