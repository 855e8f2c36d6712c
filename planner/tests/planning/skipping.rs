//! The files that each engine reads for each kind of filter.

use lakeplan_planner::Engine::{self, Spark, Spark3, Trino};
use lakeplan_planner::replay::measure;
use lakeplan_planner::stats::{Column, Format, Table};
use lakeplan_planner::{Layout, Settings, Value};

use crate::fixtures::{files_of, statistics, workload};

/// Ten files. File n holds `a` from 10n to 10n + 9, the year 2020 + n in `d`, and `p` = n.
fn table(format: Format) -> Table {
    let columns = [("a", "int"), ("d", "date"), ("s", "string"), ("p", "int")];
    let mut table = Table {
        name: "t".into(),
        format,
        columns: columns.map(|(name, column_type)| Column::new(name, column_type)).to_vec(),
        layout: "partition(p)".parse().unwrap(),
        ..Table::default()
    };
    let file = |n: usize| {
        let texts = [
            [format!("{n}0"), format!("{n}9")],
            [format!("202{n}-01-01"), format!("202{n}-12-31")],
            [format!("k{n}a"), format!("k{n}z")],
            [format!("{n}"), format!("{n}")],
        ];
        let parse = |(column, texts): (&Column, [String; 2])| {
            texts.map(|text| column.column_type.parse(&text)).to_vec()
        };
        table.columns.iter().zip(texts).map(parse).collect::<Vec<Vec<Option<Value>>>>()
    };
    table.files = Some(files_of(&table, &(0..10).map(file).collect::<Vec<_>>()));
    table
}

fn files_read(table: &Table, engine: Engine, filter: &str) -> u64 {
    let statistics = statistics([table.clone()]);
    let workload = workload(&[format!("SELECT * FROM t WHERE {filter}")], &statistics);
    measure(&workload, &statistics, &Settings { engine, ..Settings::default() })[0].templates[0]
        .files
}

#[test]
fn each_engine_skips_by_its_own_rules() {
    // Delta on Spark, Iceberg on Spark, Delta on Trino.
    let cases = [
        ("a = 25", [1, 1, 1]),
        ("a = '25'", [1, 1, 1]),
        ("a = 25.5", [0, 0, 0]),
        ("a < 10.5", [2, 2, 2]),
        ("CAST(a AS BIGINT) = 25", [1, 1, 1]),
        ("CAST(a AS STRING) = '25'", [10, 10, 10]),
        ("a + 1 = 26", [10, 10, 10]),
        ("NOT (a > 19)", [2, 2, 2]),
        ("a IN (5, 95)", [10, 2, 2]),
        ("a = 5 OR a = 95", [2, 2, 2]),
        ("a = 5 OR abs(a) = 95", [10, 10, 10]),
        ("a = 5 AND abs(a) = 5", [1, 1, 1]),
        ("a IS NULL", [0, 0, 0]),
        ("s LIKE 'k3%'", [1, 1, 1]),
        ("s LIKE '%3'", [10, 10, 10]),
        ("s NOT LIKE 'k3%'", [10, 9, 9]),
        ("d BETWEEN '2021-06-01' AND DATE '2022-01-01'", [2, 2, 2]),
        ("year(d) = 2024", [10, 10, 1]),
        ("month(d) = 1", [10, 10, 10]),
        ("p IN (0, 9)", [2, 2, 2]),
        ("p NOT IN (0, 9)", [8, 8, 8]),
        ("p = 0 OR a = 95", [10, 2, 2]),
    ];
    let (delta, iceberg) = (table(Format::Delta), table(Format::Iceberg));
    for (filter, expected) in cases {
        let readers = [(&delta, Spark), (&iceberg, Spark), (&delta, Trino)];
        assert_eq!(
            readers.map(|(table, engine)| files_read(table, engine, filter)),
            expected,
            "{filter}"
        );
    }
}

#[test]
fn spark_3_does_not_unwrap_a_date_compared_with_a_timestamp() {
    let filter = "d >= TIMESTAMP '2028-12-31 10:00:00'";
    assert_eq!(
        [Spark, Spark3].map(|engine| files_read(&table(Format::Delta), engine, filter)),
        [1, 10]
    );
}

#[test]
fn spark_reads_a_file_that_lacks_any_statistic_in_the_filter() {
    let mut table = table(Format::Delta);
    let strings = &mut table.files.as_mut().unwrap().columns[2];
    for bounds in [&mut strings.min, &mut strings.max] {
        *bounds =
            bounds.iter().enumerate().map(|(file, bound)| bound.filter(|_| file != 7)).collect();
    }
    strings.nulls[7] = None;
    let filter = "a = 5 AND s > 'a'";
    assert_eq!([Spark, Trino].map(|engine| files_read(&table, engine, filter)), [2, 1]);
}

#[test]
fn a_column_outside_the_statistics_columns_skips_nothing() {
    let mut table = table(Format::Delta);
    table.layout = Layout { statistics_columns: Some(vec!["a".into()]), ..table.layout };
    assert_eq!(files_read(&table, Spark, "s = 'k1m'"), 10);
    assert_eq!(files_read(&table, Spark, "s = 'k1m' AND a < 30"), 3);
}
