use serde_json::{Value, json};

use super::*;
use crate::Engine;
use crate::log::{Defaults, Log};
use crate::units::GB;

const URL: &str = "https://shop.example.com/catalogue/items/";

fn statistics() -> Statistics {
    let mut columns = vec![
        json!({"name": "id", "type": "bigint", "min": 1, "max": 1_000_000_000, "distinct": 1_000_000_000}),
        json!({"name": "d", "type": "date"}),
        json!({"name": "region", "type": "string"}),
        json!({"name": "code", "type": "string"}),
        json!({"name": "flag", "type": "boolean"}),
        json!({"name": "url", "type": "string", "min": format!("{URL}a"), "max": format!("{URL}z")}),
    ];
    columns.extend((0..30).map(|n| json!({"name": format!("c{n}"), "type": "int"})));
    let layout = json!({"kind": "partition", "columns": ["region"]});
    let tables = [
        json!({"name": "t", "rows": 1_000_000_000, "bytes": 100 * GB, "columns": columns, "layout": layout}),
        json!({"name": "u", "rows": 1_000_000_000, "bytes": 100 * GB, "columns": columns[..2]}),
    ];
    Statistics::from_json(&json!({"version": 1, "tables": tables}).to_string()).unwrap()
}

fn workload(records: impl IntoIterator<Item = Value>, statistics: &Statistics) -> Workload {
    let mut log = Log::default();
    log.read("log", Value::from_iter(records).to_string().as_bytes()).unwrap();
    log.resolve(statistics, &Defaults::default())
}

fn findings(sql: &str, engine: Engine) -> Vec<Finding> {
    let workload = workload([json!({"sql": sql, "count": 3})], &statistics());
    analyze(
        &workload,
        &statistics(),
        &Settings { engine, metric: crate::settings::Metric::Files, ..Settings::default() },
    )
    .findings
}

#[test]
fn findings_are_true_for_the_engine() {
    use FindingKind::*;
    for (condition, on_spark, on_trino) in [
        ("year(d) = 2026", Some(FunctionOnColumn), None),
        ("month(d) = 1", Some(FunctionOnColumn), Some(FunctionOnColumn)),
        ("CAST(id AS string) = '5'", Some(FunctionOnColumn), Some(FunctionOnColumn)),
        ("code = 5", Some(FunctionOnColumn), Some(FunctionOnColumn)),
        ("CAST(c0 AS bigint) = 5 AND id = '5' AND upper(region) = 'EU' AND c26 = 1", None, None),
        ("c27 = 1", Some(NoStatistics), Some(NoStatistics)),
        ("flag", Some(IneligibleType), Some(IneligibleType)),
        ("url = 'x'", Some(SharedPrefix), Some(SharedPrefix)),
        ("id IN (5, 999990)", Some(InListRange), None),
        ("id IN (5, 6, 7) AND region IN ('a', 'z') AND c0 NOT IN (1, 9)", None, None),
    ] {
        let kinds = |engine| {
            findings(&format!("SELECT * FROM t WHERE {condition}"), engine)
                .into_iter()
                .map(|f| f.kind)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            [kinds(Engine::Spark), kinds(Engine::Trino)],
            [on_spark, on_trino].map(Vec::from_iter),
            "{condition}"
        );
    }
}

#[test]
fn a_merge_without_a_filter_on_its_target_stakes_the_whole_table() {
    let merge = |on| {
        findings(&format!("MERGE INTO t USING u ON {on} WHEN MATCHED THEN DELETE"), Engine::Spark)
    };
    let [finding] = &merge("t.id = u.id")[..] else { panic!() };
    assert_eq!((finding.kind, finding.queries), (FindingKind::MergeWithoutFilter, 3));
    assert!(finding.bytes.abs_diff(300 * GB) < GB && finding.query.starts_with("MERGE"));
    assert_eq!(merge("t.id = u.id AND t.d > '2026-01-01'"), []);
}

fn lookups(table: &str, bytes: u64) -> impl Iterator<Item = Value> {
    (1..50).map(move |n| json!({"sql": format!("SELECT * FROM {table} WHERE id = {}", n * 19_000_001), "read_files_bytes": bytes}))
}

#[test]
fn a_contradicted_prediction_marks_its_table_and_a_later_log_confirms_a_gain() {
    let statistics = statistics();
    let earlier = workload(lookups("u", 90 * GB).chain(lookups("t", GB)), &statistics);
    let plan =
        crate::plan::plan(&earlier, &statistics, &Settings::default(), &mut |_, _| {}).unwrap();
    let unconfirmed = |name: &str| {
        plan.tables.iter().find(|table| table.name == name.into()).unwrap().unconfirmed.clone()
    };
    assert_eq!(unconfirmed("u"), None);
    assert!(unconfirmed("t").unwrap().contains("1 GB was logged"));

    let later = |bytes| confirm(&plan, &workload(lookups("u", bytes), &plan.outlines())).unwrap();
    assert!(later(9 * GB).confirmed && later(9 * GB).is_like_for_like && !later(89 * GB).confirmed);
    assert!((later(9 * GB).measured_saving - 0.9).abs() < 1e-9);
    assert!(
        confirm(&plan, &workload([json!({"sql": "SELECT * FROM u"})], &plan.outlines())).is_err()
    );
}

#[test]
fn a_log_alone_gives_joins_and_filters_and_says_what_a_plan_needs() {
    let records = [json!({"sql": "SELECT 1 FROM a JOIN b ON a.k = b.k WHERE a.x > 1", "count": 2})];
    let none = Statistics::default();
    let analysis = analyze(&workload(records, &none), &none, &Settings::default());
    assert_eq!((analysis.joins[0].left.as_str(), analysis.joins[0].queries), ("a.k", 2));
    assert_eq!(analysis.filters, [FilterUse { column: "a.x".into(), queries: 2 }]);
    assert!(analysis.needs.unwrap().contains("the columns and the size of a, b"));
}
