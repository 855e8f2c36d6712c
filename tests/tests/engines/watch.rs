//! `drift` and `watch` on a small demo lake.

use std::fs;
use std::path::PathBuf;

use lakeplan_planner::calendar::from_days;
use lakeplan_tests::cli::{lakeplan_json, try_lakeplan};
use serde_json::{Value, json};
use tempfile::TempDir;

const FIRST_DAY: i64 = 20_000;

#[derive(Clone, Copy)]
enum Filter {
    ShipDate,
    Part,
}
use Filter::{Part, ShipDate};

struct Site {
    folder: TempDir,
    weeks: i64,
}

impl Site {
    fn new() -> Self {
        let site = Site { folder: TempDir::new().unwrap(), weeks: 0 };
        lakeplan_json(&["demo", &site.path(""), "--scale", "0.02", "--file-size", "128KB"]);
        fs::create_dir(site.path("logs")).unwrap();
        site
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    /// Adds the next week's log. The join is always the same.
    fn add_week(&mut self, filter: Filter) {
        let mut random = fastrand::Rng::with_seed(self.weeks as u64);
        let run = |run: i64| {
            let filter = match filter {
                ShipDate => format!("l_shipdate = DATE '{}'", from_days(random.i64(8100..10_400))),
                Part => format!("l_partkey = {}", random.u32(1..4000)),
            };
            let sql = format!(
                "SELECT sum(l_tax) FROM lineitem JOIN orders ON l_orderkey = o_orderkey WHERE {filter}"
            );
            let time = from_days(FIRST_DAY + 7 * self.weeks + run % 7);
            format!("{}\n", json!({"sql": sql, "time": time.to_string(), "count": 20}))
        };
        let log: String = (0..70).map(run).collect();
        fs::write(self.path(&format!("logs/{}.jsonl", self.weeks)), log).unwrap();
        self.weeks += 1;
    }

    /// Each round is a process of its own, as under cron.
    fn watch(&self, more: &[&str]) -> Value {
        let (logs, lake) = (self.path("logs"), self.path("lake"));
        let usual = ["watch", "--once", "--log", &logs, "--lake", &lake, "--file-size", "128KB"];
        lakeplan_json(&[&usual, more].concat())
    }

    fn commits(&self) -> usize {
        let log = fs::read_dir(self.path("lake/lineitem/_delta_log")).unwrap();
        let paths: Vec<PathBuf> = log.map(|entry| entry.unwrap().path()).collect();
        paths.iter().filter(|path| path.extension().is_some_and(|end| end == "json")).count()
    }

    /// How often lineitem is rewritten in each of these weeks.
    fn rewrites<const N: usize>(&mut self, weeks: [Filter; N]) -> [usize; N] {
        weeks.map(|filter| {
            let before = self.commits();
            self.add_week(filter);
            self.watch(&["--apply"]);
            self.commits() - before
        })
    }
}

#[test]
fn a_lasting_shift_rewrites_the_table_exactly_once() {
    assert_eq!(Site::new().rewrites([ShipDate, Part, Part, Part]), [1, 0, 1, 0]);
}

#[test]
fn a_workload_that_flips_pays_for_one_rewrite() {
    let weeks = [ShipDate, Part, ShipDate, Part, ShipDate, Part];
    assert_eq!(Site::new().rewrites(weeks), [1, 0, 0, 1, 0, 0]);
}

#[test]
fn nothing_is_rewritten_until_asked_and_then_the_outcome_is_recorded() {
    let mut site = Site::new();
    assert_eq!(site.watch(&["--apply"])["days"], Value::Null);
    site.add_week(Part);
    let commits = site.commits();
    assert_eq!(site.watch(&[])["tables"][0]["applied"], false);
    assert_eq!(site.commits(), commits);

    let round = site.watch(&["--apply"]);
    assert_eq!(round["read"]["files"], 0);
    let bytes = |field: &str| round["tables"][0][field].as_f64().unwrap();
    assert!(bytes("measured_bytes") < bytes("scan_bytes_before") / 5.0, "{round}");
    assert!((bytes("measured_bytes") / bytes("predicted_bytes") - 1.0).abs() < 0.25, "{round}");
    let history = PathBuf::from(round["plan"].as_str().unwrap()).with_file_name("history.jsonl");
    let last =
        fs::read_to_string(history).unwrap().lines().last().map(serde_json::from_str::<Value>);
    assert_eq!(last.unwrap().unwrap(), round);
    assert_eq!(site.watch(&["--apply"])["trigger"], Value::Null);

    site.add_week(ShipDate);
    assert_eq!(site.watch(&["--apply"])["trigger"], "changed");
    assert_eq!(site.watch(&["--apply", "--no-wait"])["tables"][0]["applied"], true);
}

#[test]
fn drift_sees_other_filters_on_the_same_join() {
    let mut site = Site::new();
    [ShipDate, ShipDate, Part].into_iter().for_each(|filter| site.add_week(filter));
    let (logs, lake) = (site.path("logs"), site.path("lake"));
    let report = lakeplan_json(&["drift", "--log", &logs, "--stats", &lake]);
    let drifts = [1, 2].map(|window| &report["windows"][window]["drift"]);
    assert_eq!(drifts.map(|drift| drift["replan"].as_bool()), [Some(false), Some(true)]);
    assert_eq!(drifts[1]["score"], 0.0);

    fs::write(site.path("undated.sql"), "SELECT * FROM orders").unwrap();
    let error = try_lakeplan(&["drift", "--log", &site.path("undated.sql"), "--stats", &lake]);
    assert!(error.unwrap_err().contains("has a time"));
}

#[test]
fn the_loop_closes_from_a_spark_event_log() {
    let events = TempDir::new().unwrap();
    let events = events.path().to_str().unwrap();
    let settings = [("spark.eventLog.enabled", "true"), ("spark.eventLog.dir", events)];
    let mut spark = lakeplan_tests::spark::Spark::with_settings(&settings);
    spark.sql("CREATE TABLE t USING delta AS SELECT id, pmod(hash(id), 1000) k FROM range(0, 400000, 1, 10)");
    let files_read = "
        query = spark.sql('SELECT id FROM t WHERE k = 500')
        query.collect()
        scan = query._jdf.queryExecution().executedPlan().collectLeaves().head()
        result = scan.metrics().apply('numFiles').value()";
    (1..6).for_each(|k| drop(spark.sql(&format!("SELECT id FROM t WHERE k = {k}50"))));
    assert_eq!(spark.python(files_read), 10);
    // Spark flushes the log when a job ends.
    spark.python("spark.range(1).rdd.count(); spark._jsc.sc().listenerBus().waitUntilEmpty()");

    let lake = spark.folder().join("delta").display().to_string();
    let watch = ["watch", "--once", "--apply", "--log", events, "--lake", &lake];
    let round = lakeplan_json(&[&watch[..], &["--file-size", "256KB"]].concat());
    assert_eq!(round["tables"][0]["applied"], true, "{round}");
    assert!(spark.python(files_read).as_u64().unwrap() <= 2);
}
