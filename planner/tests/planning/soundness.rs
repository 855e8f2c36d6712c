//! No skipped file holds a matching row, by a full scan that shares no code with the rules.

use fastrand::Rng;
use lakeplan_planner::replay::measure;
use lakeplan_planner::settings::Metric;
use lakeplan_planner::stats::{Column, Format, Table};
use lakeplan_planner::{ColumnType, Engine, Settings, Value};

use crate::fixtures::{files_of, statistics, workload};

const FILES: usize = 12;
const LONG: &str = "a-prefix-of-exactly-32-character";

type Spellings = Vec<(String, String)>;

/// Each column's name, type, and values in ascending order: as stored, and as a query writes them.
fn columns() -> Vec<(&'static str, &'static str, Spellings)> {
    let same =
        |texts: &[&str]| texts.iter().map(|text| (text.to_string(), text.to_string())).collect();
    let pairs = |pairs: &[(&str, &str)]| {
        pairs.iter().map(|(a, b)| (a.to_string(), b.to_string())).collect()
    };
    let texts = [
        "",
        "a",
        "a-prefix-of-exactly",
        LONG,
        &format!("{LONG}a"),
        &format!("{LONG}é"),
        "b",
        "é",
        "😀",
    ]
    .map(str::to_owned);
    vec![
        (
            "i",
            "bigint",
            same(&["-9223372036854775807", "-1", "0", "1", "2", "9223372036854775807"]),
        ),
        (
            "m",
            "decimal(38,2)",
            same(&["-0.01", "0.00", "0.10", "999999999999999999999999999999999999.99"]),
        ),
        (
            "f",
            "double",
            pairs(&[
                ("-1.5", "-1.5"),
                ("0", "-0.0"),
                ("1e30", "1e30"),
                ("NaN", "CAST('NaN' AS DOUBLE)"),
            ]),
        ),
        (
            "t",
            "timestamp",
            pairs(&[
                ("1969-12-31T23:59:59.999999Z", "TIMESTAMP '1969-12-31 23:59:59.999999'"),
                ("2026-03-01T22:30:00Z", "TIMESTAMP '2026-03-02 00:30:00+02:00'"),
                ("2026-03-01T22:30:00.000900Z", "TIMESTAMP '2026-03-01 22:30:00.0009'"),
                ("2026-03-02T01:00:00Z", "TIMESTAMP '2026-03-01 17:00:00-08:00'"),
                ("9999-12-31T00:00:00Z", "DATE '9999-12-31'"),
            ]),
        ),
        ("s", "string", texts.map(|text| (text.clone(), format!("'{text}'"))).to_vec()),
    ]
}

/// A row holds each column's index into its values.
type Row = Vec<Option<usize>>;
/// SQL's three-valued truth.
type Truth = Box<dyn Fn(&Row) -> Option<bool>>;

fn condition(random: &mut Rng, depth: u32) -> (String, Truth) {
    if depth == 0 || random.u8(..3) == 0 {
        return leaf(random);
    }
    let ((left_sql, left), (right_sql, right)) =
        (condition(random, depth - 1), condition(random, depth - 1));
    if random.u8(..3) == 0 {
        return (format!("NOT ({left_sql})"), Box::new(move |row| left(row).map(|truth| !truth)));
    }
    let decisive = random.bool();
    let truth = move |row: &Row| match (left(row), right(row)) {
        (a, b) if a == Some(decisive) || b == Some(decisive) => Some(decisive),
        (a, b) => a.and(b),
    };
    (format!("({left_sql}) {} ({right_sql})", if decisive { "OR" } else { "AND" }), Box::new(truth))
}

fn leaf(random: &mut Rng) -> (String, Truth) {
    let index = random.usize(..5);
    let (name, _, values) = columns().swap_remove(index);
    let (a, b) = (random.usize(..values.len()), random.usize(..values.len()));
    let (first, second) = (values[a].1.clone(), values[b].1.clone());
    let on_value =
        |test: Box<dyn Fn(usize) -> bool>| -> Truth { Box::new(move |row| row[index].map(&test)) };
    match random.u8(..12) {
        0 => (format!("{name} = {first}"), on_value(Box::new(move |n| n == a))),
        1 => (format!("{name} <> {first}"), on_value(Box::new(move |n| n != a))),
        2 => (format!("{name} < {first}"), on_value(Box::new(move |n| n < a))),
        3 => (format!("{first} <= {name}"), on_value(Box::new(move |n| n >= a))),
        4 => (format!("{name} > {first}"), on_value(Box::new(move |n| n > a))),
        5 => (
            format!("{name} BETWEEN {first} AND {second}"),
            on_value(Box::new(move |n| (a..=b).contains(&n))),
        ),
        6 => (
            format!("{name} IN ({first}, {second})"),
            on_value(Box::new(move |n| n == a || n == b)),
        ),
        7 => (
            format!("{name} IN ({first}, NULL)"),
            Box::new(move |row| (row[index] == Some(a)).then_some(true)),
        ),
        8 => (format!("{name} <=> {first}"), Box::new(move |row| Some(row[index] == Some(a)))),
        9..=10 if name == "s" => (
            format!("s LIKE '{}%'", values[a].0),
            on_value(Box::new(move |n| values[n].0.starts_with(&values[a].0))),
        ),
        _ => (format!("{name} IS NULL"), Box::new(move |row| Some(row[index].is_none()))),
    }
}

/// File n has 2^n bytes, so the bytes scanned say which files were read.
fn table(format: Format, files: &[Vec<Row>]) -> Table {
    let columns = columns();
    let schema = columns.iter().map(|(name, column_type, _)| Column::new(*name, *column_type));
    let mut table =
        Table { name: "t".into(), format, columns: schema.collect(), ..Table::default() };
    let values = |rows: &Vec<Row>| -> Vec<Vec<Option<Value>>> {
        let value = |row: &Row, index: usize| {
            ColumnType::from(columns[index].1).parse(&columns[index].2[row[index]?].0)
        };
        (0..columns.len()).map(|index| rows.iter().map(|row| value(row, index)).collect()).collect()
    };
    let mut listed = files_of(&table, &files.iter().map(values).collect::<Vec<_>>());
    listed.bytes = (0..files.len()).map(|file| 1 << file).collect();

    // Writers cut bounds short: strings to a prefix, and Delta's timestamps to the millisecond.
    let kept = if format == Format::Delta { 32 } else { 16 };
    for column in &mut listed.columns[3..] {
        for (bounds, suffix) in [(&mut column.min, ""), (&mut column.max, "\u{10ffff}")] {
            let mut written = Vec::from(bounds.clone());
            for bound in written.iter_mut().flatten() {
                match bound {
                    Value::Text(text) if text.chars().count() > kept => {
                        *text = text.chars().take(kept).chain(suffix.chars()).collect()
                    }
                    Value::Integer(micros) if format == Format::Delta => {
                        *micros -= micros.rem_euclid(1000)
                    }
                    _ => {}
                }
            }
            *bounds = written.into();
        }
    }
    table.files = Some(listed);
    table
}

#[test]
fn a_skipped_file_never_holds_a_matching_row() {
    let mut skipped = 0;
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let sizes: Vec<_> = columns().iter().map(|(_, _, values)| values.len()).collect();
        let mut row =
            || sizes.iter().map(|size| random.usize(..=*size).checked_sub(1)).collect::<Row>();
        let files: Vec<Vec<Row>> =
            (0..FILES).map(|file| (0..1 + file % 3).map(|_| row()).collect()).collect();
        let (filter, truth) = condition(&mut random, 3);
        for format in [Format::Delta, Format::Iceberg] {
            let statistics = statistics([table(format, &files)]);
            let workload = workload(&[format!("SELECT * FROM t WHERE {filter}")], &statistics);
            for &engine in Engine::ALL {
                let settings = Settings { engine, metric: Metric::Files, ..Settings::default() };
                let read = measure(&workload, &statistics, &settings)[0].scan_bytes;
                for (file, rows) in
                    files.iter().enumerate().filter(|(file, _)| read >> file & 1 == 0)
                {
                    let lost = rows.iter().find(|row| truth(row) == Some(true));
                    assert_eq!(
                        lost, None,
                        "seed {seed}, {engine} on {format:?}, file {file}: {filter}"
                    );
                    skipped += 1;
                }
            }
        }
    }
    assert!(skipped > 20_000, "only {skipped} files were skipped, which proves little");
}
