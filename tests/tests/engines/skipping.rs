//! The files that lakeplan says a query reads, against Spark's own count.

use lakeplan_planner::log::{Defaults, Log};
use lakeplan_planner::stats::{Column, FileColumn, Files, Format, SampleBuilder, Table};
use lakeplan_planner::{Settings, Statistics, Value, replay};

use crate::shell::{Shell, on_spark};

const COLUMNS: [(&str, &str); 10] = [
    ("k", "int"),
    ("price", "decimal(9,2)"),
    ("ratio", "double"),
    ("d", "date"),
    ("ts", "timestamp"),
    ("name", "string"),
    ("maybe", "int"),
    ("constant", "int"),
    ("flag", "boolean"),
    ("s.x", "bigint"),
];

/// Twenty files, in each of which every column has a range of its own.
const ROWS: &str = "SELECT int(id) k, CAST(id / 4 AS decimal(9,2)) price, id / 8D ratio,
    date_add('2025-01-01', int(id)) d, timestamp_seconds(1735689600 + id * 21600) ts,
    format_string('n%04d', id) name, if(id < 100 OR id = 500, NULL, int(id)) maybe,
    int(id / 50) constant, id < 300 flag, named_struct('x', id) s FROM range(0, 1000, 1, 20)";

const PREDICATES: &[&str] = &[
    "k = 120",
    "120 > k",
    "k <= 100",
    "k >= 949",
    "k <=> 120",
    "k BETWEEN 90 AND 260",
    "k NOT BETWEEN 90 AND 860",
    "constant != 3",
    "k IN (5, 990)",
    "k IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 500)",
    "constant NOT IN (3, 4)",
    "k = 5 OR k = 990",
    "k < 500 AND s.x > 380",
    "k = 5 OR k + 1 = 990",
    "k < 200 AND abs(k) = 5",
    "NOT (k > 10 AND s.x < 900)",
    "maybe IS NULL",
    "maybe IS NOT NULL",
    "maybe < 200",
    "maybe <=> NULL",
    "name = 'n0120'",
    "name LIKE 'n01%'",
    "name LIKE 'n01_5%'",
    "name LIKE 'n01%5'",
    "name NOT LIKE 'n01%'",
    "name LIKE '%20'",
    "upper(name) = 'N0120'",
    "price > 200.125",
    "ratio < 12.5",
    "flag",
    "flag = false",
    "CAST(k AS BIGINT) = 5",
    "CAST(k AS STRING) = '5'",
    "k = '5'",
    "k < 49.5",
    "k = 2 + 3",
    "coalesce(maybe, 0) = 500",
    "k = s.x AND k < 70",
    "d >= '2027-01-01'",
    "d < DATE '2025-01-01' + INTERVAL 60 DAYS",
    "year(d) = 2026",
    "date_trunc('month', ts) = '2025-03-01'",
    "ts < TIMESTAMP '2025-02-01 00:00:00+02:00'",
    "ts >= DATE '2025-08-01'",
    "CAST(ts AS DATE) = '2025-03-05'",
    "k = (SELECT max(key) FROM {dim})",
    "k IN (SELECT key FROM {dim} WHERE key < 70)",
    "maybe IN (SELECT key FROM {dim})",
    "k NOT IN (SELECT key FROM {dim} WHERE key < 70)",
    "EXISTS (SELECT 1 FROM {dim} WHERE key = k AND key < 70)",
];

const JOINS: &[&str] = &[
    "JOIN {dim} ON k = key WHERE key < 70",
    "JOIN {dim} ON k = key WHERE key IN (5, 120)",
    "JOIN {dim} ON k = key WHERE label = 1",
    "JOIN {dim} ON maybe = key WHERE key < 170",
    "JOIN {dim} ON maybe = key",
    "JOIN {dim} ON maybe < key",
    "JOIN {dim} ON maybe <=> key",
    "LEFT JOIN {dim} ON maybe = key",
    "RIGHT JOIN {dim} ON maybe = key",
    "LEFT SEMI JOIN {dim} ON maybe = key",
    "CROSS JOIN {dim} WHERE k < 70",
    "JOIN {dim} ON k < key WHERE key < 70",
    "JOIN (SELECT key FROM {dim} WHERE key < 70 GROUP BY key) ON k = key",
    ", {dim} WHERE k = key AND key = 120",
    "LEFT JOIN {dim} ON k = key AND key < 70",
    "LEFT JOIN {dim} ON k = key WHERE key < 70",
    "RIGHT JOIN {dim} ON k = key WHERE key < 70",
    "FULL JOIN {dim} ON k = key AND key < 70",
    "LEFT SEMI JOIN {dim} ON k = key AND key < 70",
    "LEFT ANTI JOIN {dim} ON k = key AND key < 70",
];

/// On a table that is partitioned by `constant`.
const PARTITION_QUERIES: &[&str] = &[
    "WHERE constant = 3",
    "WHERE constant IN (3, 17)",
    "WHERE constant NOT IN (3, 17)",
    "WHERE constant > 3 AND k < 420",
    "WHERE constant = 3 OR k = 990",
    "JOIN {dim} ON constant = key WHERE key < 5",
    "JOIN {dim} ON constant = label WHERE key < 250",
    "JOIN {dim} ON k = key WHERE label = 1",
];

/// The table's files and their bounds, as the engine has written them.
fn describe(shell: &mut Shell, name: &str, format: Format, columns: &[(&str, &str)]) -> Table {
    let path = if format == Format::Delta { "_metadata.file_path" } else { "_file" };
    let bounds = columns.iter().map(|(column, _)| {
        format!(", string(min({column})), string(max({column})), count_if({column} IS NULL)")
    });
    let bounds: String = bounds.collect();
    let rows = shell.sql(&format!("SELECT count(*){bounds} FROM {name} GROUP BY {path}"));
    let cells = |at: usize| rows.iter().map(move |row| &row[at]);
    let column = |(index, (name, kind)): (usize, &(&str, &str))| Column {
        nulls: cells(3 + 3 * index).map(|cell| cell.as_u64()).sum(),
        ..Column::new(*name, *kind)
    };
    let columns: Vec<_> = columns.iter().enumerate().map(column).collect();
    let file_columns = columns.iter().enumerate().map(|(index, column)| {
        // Delta keeps no bounds of booleans.
        let is_kept = format == Format::Iceberg || column.column_type.has_bounds();
        let value =
            |cell: &serde_json::Value| column.column_type.parse(cell.as_str().filter(|_| is_kept)?);
        FileColumn {
            name: column.name.clone(),
            min: cells(1 + 3 * index).map(value).collect(),
            max: cells(2 + 3 * index).map(value).collect(),
            nulls: cells(3 + 3 * index).map(|cell| cell.as_u64()).collect(),
            ..FileColumn::default()
        }
    });
    let files = Files {
        bytes: vec![1000; rows.len()],
        rows: cells(0).map(|cell| cell.as_u64().unwrap()).collect(),
        columns: file_columns.collect(),
    };
    Table {
        name: name.into(),
        format,
        rows: files.rows.iter().sum(),
        bytes: files.bytes.iter().sum(),
        file_count: Some(rows.len() as u64),
        columns,
        files: Some(files),
        ..Table::default()
    }
}

/// The queries on which the two differ.
fn disagreements(shell: &mut Shell, statistics: &Statistics, clauses: &[String]) -> Vec<String> {
    let [fact, dim] = [0, 1].map(|index| statistics.tables[index].name.to_string());
    let differing = clauses.iter().filter_map(|clause| {
        let sql = format!("SELECT sum(ratio) FROM {fact} {}", clause.replace("{dim}", &dim));
        let scans = shell.ask("files", &sql).unwrap_or_else(|error| panic!("{sql}\n{error}"));
        let of_fact = scans.iter().filter(|scan| scan[0].as_str().unwrap().ends_with(&fact));
        let counted: u64 = of_fact.map(|scan| scan[1].as_u64().unwrap()).sum();

        let mut log = Log::default();
        log.read("test", sql.as_bytes()).unwrap();
        let workload = log.resolve(statistics, &Defaults::default());
        let measured = replay::measure(&workload, statistics, &Settings::default());
        let predicted: u64 = measured[0].templates.iter().map(|template| template.files).sum();
        (counted != predicted).then(|| format!("Spark {counted}, lakeplan {predicted}: {sql}"))
    });
    differing.collect()
}

fn compare(format: Format, prefix: &str, using: &str) {
    on_spark(|shell| {
        // With it, a join that turns out empty loses its scans' metrics.
        shell.sql("SET spark.sql.adaptive.enabled = false");
        let [fact, parted, dim] = ["fact", "parted", "dim"].map(|name| format!("{prefix}{name}"));
        shell.sql(&format!("CREATE TABLE {fact} USING {using} AS {ROWS}"));
        shell.sql(&format!(
            "CREATE TABLE {parted} USING {using} PARTITIONED BY (constant) AS {ROWS}"
        ));
        let keys = "SELECT int(id) key, int(id / 100) label FROM range(0, 1000, 1, 1)";
        shell.sql(&format!("CREATE TABLE {dim} USING {using} AS {keys}"));
        let mut dim = describe(shell, &dim, format, &[("key", "int"), ("label", "int")]);
        let mut sample = SampleBuilder::new(1000);
        for (column, step) in [("key", 1), ("label", 100)] {
            sample
                .add(column.into(), (0..1000).map(|id| Some(Value::Integer(id / step))).collect());
        }
        dim.sample = Some(sample.finish());
        let mut statistics = Statistics {
            tables: vec![describe(shell, &fact, format, &COLUMNS), dim],
            ..Statistics::default()
        };

        let filters = PREDICATES.iter().map(|predicate| format!("WHERE {predicate}"));
        let clauses: Vec<_> = filters.chain(JOINS.iter().map(ToString::to_string)).collect();
        let mut differing = disagreements(shell, &statistics, &clauses);
        statistics.tables[0] = describe(shell, &parted, format, &COLUMNS);
        statistics.tables[0].layout = "partition(constant)".parse().unwrap();
        let clauses: Vec<_> = PARTITION_QUERIES.iter().map(ToString::to_string).collect();
        differing.extend(disagreements(shell, &statistics, &clauses));
        shell.sql("RESET spark.sql.adaptive.enabled");
        assert!(differing.is_empty(), "{}", differing.join("\n"));
    });
}

#[test]
fn the_files_read_of_a_delta_table_are_those_that_spark_counts() {
    compare(Format::Delta, "default.", "delta");
}

#[test]
fn the_files_read_of_an_iceberg_table_are_those_that_spark_counts() {
    // This makes each file a split of its own. Only splits are counted after runtime pruning.
    compare(
        Format::Iceberg,
        "ice.db.",
        "iceberg TBLPROPERTIES ('read.split.open-file-cost' = '1000000000')",
    );
}
