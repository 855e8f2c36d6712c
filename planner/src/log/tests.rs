use std::fmt::Write as _;
use std::io::Write as _;

use serde_json::json;

use super::*;
use crate::{Statistics, Workload};

const SQL: &str = "SELECT a, \"b\"\nFROM t WHERE x = 5";
/// 2026-11-25.
const DAY: i64 = 20_782;

fn log(bytes: impl AsRef<[u8]>) -> Log {
    let mut log = Log::default();
    log.read("log", bytes.as_ref()).unwrap();
    log
}

fn resolve(log: &Log) -> Workload {
    log.resolve(&Statistics::default(), &Defaults::default())
}

fn error(text: &str) -> String {
    Log::default().read("log", text.as_bytes()).unwrap_err().to_string()
}

fn reasons(workload: &Workload) -> Vec<(&str, u64)> {
    workload
        .coverage
        .skipped
        .iter()
        .map(|skipped| (skipped.reason.as_str(), skipped.count))
        .collect()
}

#[test]
fn every_export_gives_the_same_run() {
    let (time, quoted) = ("2026-11-25T09:30:00Z", SQL.replace('"', "\"\""));
    let own = json!({"sql": SQL, "time": time, "duration_ms": 1500, "read_bytes": 2000});
    let named = json!({"named_parameters": {"n": {"exprs": [{"literal": {"data_type": {}, "int_value": 5}}]}}});
    let exports = [
        own.to_string(),
        format!("\u{feff}{:#}\r\n", json!([own])),
        json!({"statement_text": SQL.replace('5', ":n"), "start_time": time, "total_duration_ms": "1500", "read_bytes": 2000,
            "execution_status": "FINISHED", "query_parameters": named}).to_string(),
        json!({"has_next_page": false, "res": [{"query_text": SQL, "query_start_time_ms": 1_795_599_000_000u64, "duration": 1500,
            "metrics": {"read_bytes": 2000, "result_from_cache": false}}]}).to_string(),
        json!({"metadata": {"query": "EXECUTE s USING 5", "preparedQuery": SQL.replace('5', "?"), "queryState": "FINISHED"},
            "statistics": {"wallTime": "PT1.5S", "physicalInputBytes": 2000}, "createTime": time}).to_string(),
        json!({"QueryExecution": {"QueryExecutionId": "q", "Query": SQL.replace('5', "?"), "ExecutionParameters": ["5"],
            "Status": {"State": "SUCCEEDED", "SubmissionDateTime": 1_795_599_000.0},
            "Statistics": {"DataScannedInBytes": 2000, "TotalExecutionTimeInMillis": 1500}}}).to_string(),
        format!("query_id,state,query,created,duration_ms,read_bytes\nq,FINISHED,\"{quoted}\",2026-11-25 09:30:00.000 UTC,1500,2000"),
        format!("Query history\n\nStart Time;Body;Duration (ms);Read Bytes\r\n25.11.2026 09:30;\"{quoted}\";1500,0;2.000\r\n;;;\r\n"),
        format!("time;sql;duration_ms;read_bytes\n25.11.2026 09:30;\"{quoted}\";1.500;2.000"),
        format!("time;sql;duration_ms;read_bytes\n25.11.2026 09:30;\"{quoted}\";1500.000;2000,000"),
        format!("time;sql;duration_s;read_bytes\n25.11.2026 09:30;\"{quoted}\";1,500;2000"),
        format!("time;sql;duration;read_bytes\n25.11.2026 09:30;\"{quoted}\";00:00:01.500;2000"),
        format!("time\tsql\tduration\tread_bytes\n11/25/2026 9:30 AM\t\"{quoted}\"\t1,500\t2,000"),
    ];
    let expected = resolve(&log(&exports[0]));
    let day = &expected.templates[0].days[0];
    assert_eq!(
        (day.date, day.duration_ms, day.logged.bytes()),
        (Some(DAY), Some(1500.0), Some(2000.0))
    );
    for export in exports {
        assert_eq!(resolve(&log(&export)), expected, "{export}");
    }
}

#[test]
fn packed_and_wide_text_reads_as_plain_text_does() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(SQL.as_bytes()).unwrap();
    let frame = |text: &str| {
        ruzstd::encoding::compress_to_vec(
            text.as_bytes(),
            ruzstd::encoding::CompressionLevel::Fastest,
        )
    };
    let utf16 = format!("\u{feff}{SQL}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [gzip.finish().unwrap(), [frame(&SQL[..9]), frame(&SQL[9..])].concat(), utf16] {
        assert_eq!(log(bytes), log(SQL));
    }
}

#[test]
fn totals_units_and_fences_are_not_runs() {
    let rows = "```csv\nsql,count,duration\n,,ms\nSELECT a FROM t,3,5\nTotal,3,5\n```\n";
    let coverage = resolve(&log(rows)).coverage;
    assert_eq!((coverage.total, coverage.understood), (3, 3));
}

#[test]
fn a_thinned_log_keeps_every_count() {
    let run = |n: i64| {
        json!({"sql": format!("SELECT a FROM t WHERE x = {n}"), "time": (DAY + n % 10) * 86_400})
            .to_string()
            + "\n"
    };
    let whole = log((0..500).map(run).collect::<String>());
    for runs in [2, 4, 40] {
        let workload = resolve(&whole.thinned(runs));
        let template = &workload.templates[0];
        assert_eq!((template.count(), workload.dates()), (500, whole.dates()));
        assert!((runs / 4..=runs).contains(&template.queries().count()));
    }
}

#[test]
fn what_is_left_out_is_counted() {
    let run = |status: &str, cached: bool| json!({"sql": SQL, "status": status, "from_result_cache": cached, "read_bytes": 10});
    let twice = json!({"sql": SQL, "query_id": "q", "time": "2026-11-25", "read_bytes": 30});
    let lines = [
        run("FAILED", false),
        run("CANCELED", false),
        run("FINISHED", true),
        twice.clone(),
        twice,
        json!({"sql": "SHOW TABLES"}),
        json!({"sql": "SELEC 1", "read_bytes": 10}),
    ];
    let workload =
        resolve(&log(lines.map(|line| line.to_string() + "\n").concat() + "{\"sql\": \"SELECT"));
    let expected = [
        "answered from a cache",
        "cancelled",
        "damaged record",
        "failed",
        "listed twice",
        "reads no table",
        "syntax not understood",
    ];
    assert_eq!(reasons(&workload), expected.map(|reason| (reason, 1)));
    assert!(workload.coverage.skipped[2].example.starts_with("log: line 8: not valid JSON"));
    assert!(
        workload.coverage.headline().starts_with(
            "Understood 1 of 3 queries (33.3%) and 75% of the logged bytes. Left out 5"
        )
    );
}

#[test]
fn a_script_follows_use_and_its_own_views() {
    let script =
        "USE shop; -- it's first\nCREATE VIEW v AS SELECT * FROM t WHERE s = ';';\nSELECT * FROM v";
    for text in [script.to_owned(), json!({"sql": script}).to_string()] {
        let workload = resolve(&log(text));
        assert_eq!(
            workload.templates[0].days[0].samples[0].to_string(),
            "SCAN shop.t (*) WHERE s = ';'"
        );
    }
}

#[test]
fn one_bare_name_is_not_taken_for_two_schemas_tables() {
    let statistics = crate::schema_text::read_statistics("s", b"CREATE TABLE t (x int)").unwrap();
    let both = log("SELECT * FROM live.t; SELECT x FROM staging.t");
    assert_eq!(both.resolve(&statistics, &Defaults::default()).coverage.understood, 0);
    let workload =
        both.resolve(&statistics, &Defaults { schema: Some("live".into()), ..Defaults::default() });
    let mut tables: Vec<_> = workload
        .templates
        .iter()
        .map(|t| t.days[0].samples[0].scans[0].table.to_string())
        .collect();
    tables.sort();
    assert_eq!(tables, ["staging.t", "t"]);
}

#[test]
fn refusals_name_the_cause_and_leave_the_log_alone() {
    assert!(
        error("time,sql\n01/02/2026,SELECT * FROM t")
            .contains("line 2: the date `01/02/2026` is ambiguous")
    );
    assert!(error("{\"sql\": 'x'}").contains("line 1: not valid JSON"));
    assert!(error("{\"version\": 1, \"tables\": []}").contains("statistics"));
    assert!(
        error("Dear team,\nhello").contains("holds no queries") && error(" \n").contains("empty")
    );
    let mut kept = log(SQL);
    assert!(
        kept.read("log", &b"time,sql\n2026-01-01,SELECT * FROM u\n01/02/2026,SELECT 1"[..])
            .is_err()
    );
    assert_eq!(kept, log(SQL));
    // A later date settles the order.
    assert_eq!(
        log("time,sql\n01/11/2026,SELECT 1\n25/11/2026,SELECT 1").dates(),
        Some((DAY - 24, DAY))
    );
}

#[test]
fn a_large_log_is_thinned_fairly_and_keeps_its_totals() {
    let mut text = String::from("time,sql\n2026-11-25,SELECT * FROM rare\n");
    for run in 0..60_000 {
        writeln!(text, "2026-11-2{},SELECT * FROM t{} WHERE x = {run}", run % 2, run % 3).unwrap();
    }
    let log = log(text);
    let runs = || log.days.cells().flat_map(|cell| cell.runs());
    assert!(
        (5_000..21_000).contains(&runs().count()) && runs().any(|run| run.text.ends_with("rare"))
    );
    assert_eq!((log.total(), runs().map(|run| run.weight).sum()), (60_001, 60_001));
    let literal = |run: &sample::Run| run.text.rsplit(' ').next().unwrap().parse().unwrap_or(0.0);
    let mean = runs().map(|run| literal(run) * run.weight as f64).sum::<f64>() / 60_000.0;
    assert!((mean - 30_000.0).abs() < 600.0, "{mean}");
}

#[test]
fn logs_merge_are_cut_by_day_and_survive_json() {
    let day = |date: &str| format!("{}\n", json!({"sql": SQL, "time": date}));
    let mut merged = log(day("2026-11-25"));
    merged.merge(log(day("2026-11-26").repeat(2)));
    assert_eq!(resolve(&merged), resolve(&log(day("2026-11-25") + &day("2026-11-26").repeat(2))));
    assert_eq!((merged.between(DAY + 1..).total(), merged.between(..=DAY).total()), (2, 1));
    assert_eq!(
        serde_json::from_str::<Log>(&serde_json::to_string(&merged).unwrap()).unwrap(),
        merged
    );
}

#[test]
fn a_spark_execution_counts_once_across_files_and_plans() {
    let scan = |id: u64| {
        json!({
            "simpleString": "FileScan parquet db.t[x#1] Batched: true", "children": [],
            "metadata": {"DataFilters": "[isnotnull(x#1), (x#1 = a, (b) AND c#7)]"},
            "metrics": [{"name": "size of files read", "accumulatorId": id}],
        })
    };
    // Deeper than the JSON reader goes in one piece.
    let deep = (0..100).fold(scan(1).to_string(), |plan, _| {
        format!(r#"{{"simpleString":"Sort","children":[{plan}]}}"#)
    });
    let event = |kind: &str, rest: String| {
        format!("{{\"Event\":\"x.SparkListener{kind}\",\"executionId\":0,{rest}}}\n")
    };
    let mut log = Log::default();
    log.read(
        "events_1_app",
        event("SQLExecutionStart", format!("\"time\":1,\"sparkPlanInfo\":{deep}")).as_bytes(),
    )
    .unwrap();
    assert_eq!(reasons(&resolve(&log)), [("not finished", 1)]);
    let rest = [
        event("SQLAdaptiveExecutionUpdate", format!("\"sparkPlanInfo\":{}", scan(2))),
        event("DriverAccumUpdates", "\"accumUpdates\":[[2,700],[3,1]]".into()),
        event("SQLExecutionEnd", "\"time\":9".into()),
    ];
    log.read("events_2_app.zstd", rest.concat().as_bytes()).unwrap();
    let workload = resolve(&log);
    assert_eq!(workload.templates[0].sql, "SCAN db.t (x) WHERE x = 'a, (b) AND c#7'");
    assert_eq!((workload.coverage.total, workload.coverage.understood_bytes), (1, 700));
}

proptest::proptest! {
    #![proptest_config(crate::testing::seeded(300))]
    #[test]
    fn any_soup_of_tokens_is_counted(words in proptest::collection::vec(proptest::sample::select(vec![
        "SELECT", "*", "FROM", "t", "WHERE", "x", "=", "(", ")", "'é", "'", "\"", "`", "IN", ",", ".", "JOIN", "USING", "AS", "WITH",
        "INTERVAL", "1e", "CAST", "{{", "}}", "/*", "\\", "INSERT", "INTO", "CREATE", "VIEW", "TABLE", ";", "VERSION AS OF", "USE",
    ]), 1..14)) {
        let sql = words.join(" ");
        let coverage = resolve(&log(json!({"sql": sql}).to_string())).coverage;
        let skipped: u64 = coverage.skipped.iter().map(|skipped| skipped.count).sum();
        assert!(coverage.total >= 1 && coverage.total == coverage.understood + skipped);
        _ = crate::schema_text::read_statistics("s", format!("CREATE TABLE {sql}").as_bytes());
    }
}
