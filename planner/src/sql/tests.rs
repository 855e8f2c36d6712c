//! Each case is a query, and what is read from it: `table: predicate`, then the joins.

use crate::log::{Defaults, Log};
use crate::stats::{Column, Table, View};
use crate::{Statistics, Workload};

pub(crate) fn statistics() -> Statistics {
    let table = |name: &str, columns: &str| {
        let columns = columns.split(", ").filter_map(|column| column.split_once(' '));
        Table {
            name: name.into(),
            columns: columns.map(|(name, kind)| Column::new(name, kind)).collect(),
            ..Table::default()
        }
    };
    let mut tables = vec![
        table(
            "shop.a",
            "k bigint, x int, d date, s string, ts timestamp, addr.City string, addr.zip int, tags array<string>",
        ),
        table("shop.b", "k bigint, y int, t string"),
        table("shop.c", "ck bigint, z int"),
        table("other.c", "ck bigint, z int"),
    ];
    tables[1].location = Some("s3://lake/tables/1234".into());
    let view = View {
        name: "shop.v".into(),
        sql: "CREATE VIEW v (id, n) AS SELECT ck, z FROM c WHERE z > 0".into(),
    };
    Statistics { tables, views: vec![view] }
}

fn resolve(sql: &str, statistics: &Statistics) -> Workload {
    let mut log = Log::default();
    let record = serde_json::json!({"sql": sql, "time": "2026-03-15T10:30:00Z"}).to_string();
    log.read("test", record.as_bytes()).unwrap();
    log.resolve(statistics, &Defaults::default())
}

fn describe(workload: &Workload) -> String {
    let Some(query) = workload.templates.first().and_then(|template| template.queries().next())
    else {
        return format!("skipped: {}", workload.coverage.skipped[0].reason);
    };
    let table = |scan: usize| query.scans[scan].table.last();
    let scans = query.scans.iter().map(|scan| format!("{}: {}", scan.table.last(), scan.predicate));
    let joins = query.joins.iter().map(|join| {
        format!(
            "{}.{}~{}.{}",
            table(join.left.scan),
            join.left.column,
            table(join.right.scan),
            join.right.column
        )
    });
    let partial =
        workload.coverage.partial.iter().map(|partial| format!("partial: {}", partial.reason));
    scans.chain(joins).chain(partial).collect::<Vec<_>>().join(" | ")
}

fn check(statistics: &Statistics, cases: &str) {
    let lines: Vec<_> = cases
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let wrong = lines.chunks(2).filter_map(|case| {
        let found = describe(&resolve(case[0], statistics));
        (found != case[1])
            .then(|| format!("{}\n  expected {}\n     found {found}\n", case[0], case[1]))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn names() {
    check(&statistics(), include_str!("cases/names.txt"));
}

#[test]
fn shapes() {
    check(&statistics(), include_str!("cases/shapes.txt"));
}

#[test]
fn predicates() {
    check(&statistics(), include_str!("cases/predicates.txt"));
}

#[test]
fn filters_move_only_where_an_engine_moves_them() {
    check(&statistics(), include_str!("cases/push_down.txt"));
}

#[test]
fn every_dialect_is_parsed() {
    let lines = include_str!("cases/dialects.txt").lines();
    let refused: Vec<_> =
        lines.flat_map(|sql| resolve(sql, &Statistics::default()).coverage.skipped).collect();
    assert_eq!(refused, []);
}

#[test]
fn without_statistics() {
    check(&Statistics::default(), include_str!("cases/no_statistics.txt"));
}

#[test]
fn only_the_columns_that_reach_the_result_or_a_condition_are_read() {
    let columns = |sql| {
        let workload = resolve(sql, &statistics());
        let scan = &workload.templates[0].days[0].samples[0].scans[0];
        scan.columns.as_ref().map(crate::name::joined)
    };
    assert_eq!(columns("SELECT x FROM (SELECT *, upper(s) u FROM a) WHERE k = 1").unwrap(), "k, x");
    assert_eq!(columns("SELECT count(*) FROM a").unwrap(), "");
    assert_eq!(columns("SELECT addr FROM a ORDER BY d").unwrap(), "addr.City, addr.zip, d");
    assert_eq!(columns("SELECT count(*) FROM (SELECT DISTINCT x, s FROM a)").unwrap(), "s, x");
    assert_eq!(columns("SELECT * EXCEPT (t) FROM b").unwrap(), "k, y");
    assert_eq!(columns("SELECT * FROM a"), None);
}

#[test]
fn joins_send_runtime_filters_to_the_sides_that_may_lose_rows() {
    let receivers = |sql| {
        let workload = resolve(sql, &statistics());
        let scans = workload.templates[0].days[0].samples[0].scans.iter();
        scans
            .filter(|scan| !scan.runtime_filters.is_empty())
            .map(|scan| scan.table.last())
            .collect::<String>()
    };
    assert_eq!(receivers("SELECT 1 FROM a JOIN b USING (k)"), "ab");
    assert_eq!(receivers("SELECT 1 FROM a LEFT JOIN b USING (k)"), "b");
    assert_eq!(receivers("SELECT 1 FROM a FULL JOIN b USING (k)"), "");
    assert_eq!(receivers("SELECT 1 FROM a WHERE k IN (SELECT k FROM b)"), "a");
    assert_eq!(receivers("SELECT 1 FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.k = a.k)"), "a");
    assert_eq!(receivers("SELECT 1 FROM a WHERE k NOT IN (SELECT k FROM b)"), "");
    assert_eq!(receivers("SELECT 1 FROM a WHERE x = 1 OR k IN (SELECT k FROM b)"), "");
    assert_eq!(receivers("SELECT 1 FROM (SELECT k FROM a LIMIT 5) a JOIN b USING (k)"), "b");
    assert_eq!(
        receivers(
            "SELECT 1 FROM a JOIN (SELECT k FROM b UNION ALL SELECT ck FROM shop.c) USING (k)"
        ),
        "bc"
    );
}

#[test]
fn a_log_shows_how_its_tables_are_overwritten() {
    let mut statistics = statistics();
    statistics.tables[0].layout = "partition(d)".parse().unwrap();
    let writes = |sql: &str, table: usize| {
        let writes = resolve(sql, &statistics).outline(&statistics.tables[table]).writes;
        (writes.dynamic_overwrite, writes.rebuilds_per_day)
    };
    for (sql, table) in [
        ("INSERT OVERWRITE a SELECT * FROM staged", 0),
        ("/* dbt */ insert overwrite table `shop`.`A` partition (d) select 1", 0),
        ("WITH s AS (SELECT 1) INSERT OVERWRITE IDENTIFIER('shop.a') SELECT * FROM s", 0),
        ("INSERT INTO b AS t REPLACE ON (t.k <=> s.k) (SELECT * FROM staged) AS s", 1),
        ("INSERT INTO TABLE delta.`s3://lake/tables/1234` REPLACE USING (k) SELECT ?!", 1),
        ("INSERT OVERWRITE c PARTITION (z = 1) VALUES (1)", 3),
    ] {
        assert_eq!(writes(sql, table), (true, 0.0), "{sql}");
    }
    assert_eq!(writes("INSERT OVERWRITE b SELECT * FROM a", 1), (false, 1.0));
    assert_eq!(writes("CREATE OR REPLACE TABLE a AS SELECT * FROM b", 0), (false, 1.0));
    for sql in [
        "INSERT OVERWRITE b SELECT * FROM a",
        "INSERT INTO a SELECT replace(t, 'x') FROM b",
        "INSERT INTO a REPLACE WHERE d = '2026-01-01' SELECT * FROM b",
        "INSERT OVERWRITE a WITH (dataChange = false) SELECT * FROM a",
    ] {
        assert_eq!(writes(sql, 0), (false, 0.0), "{sql}");
    }
}
