//! The whole path, on the demo lake and on other writers' tables.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Subject, files_under};

#[test]
fn plan_apply_and_verify_agree() {
    let demo = Subject::empty();
    demo.run("demo . --scale 0.1 --file-size 512KB").unwrap();
    demo.run("stats lake --log log.jsonl -o stats.json").unwrap();
    let plan =
        demo.run("plan --log log.jsonl --stats stats.json --file-size 512KB -o plan.json").unwrap();
    assert_eq!(demo.run("apply plan.json --lake lake").unwrap()["written"], false);
    assert_eq!(demo.run("apply plan.json --lake lake --yes").unwrap()["written"], true);
    let verified = demo.run("verify --log log.jsonl --lake lake --plan plan.json").unwrap();
    assert!(verified["scan_bytes"].as_u64() < plan["scan_bytes_before"].as_u64());
    for table in verified["tables"].as_array().unwrap() {
        let [measured, predicted] =
            ["scan_bytes", "predicted_bytes"].map(|key| table[key].as_f64().unwrap());
        assert!((predicted - measured).abs() <= 0.1 * measured, "{table}");
    }
}

#[test]
fn a_fitted_layout_scans_less_than_the_best_keys() {
    let demo = Subject::empty();
    demo.run("demo . --scale 0.1 --file-size 512KB").unwrap();
    let plan = "plan --log log.jsonl --stats lake --file-size 512KB --metric files -o plan.json";
    let by_keys = demo.run(plan).unwrap()["scan_bytes_after"].as_f64().unwrap();
    let fitted = demo.run(&format!("{plan} --fitted")).unwrap();
    let predicted = fitted["scan_bytes_after"].as_f64().unwrap();
    assert!(fitted["tables"].as_array().unwrap().iter().any(|t| t["layout"]["kind"] == "fitted"));
    assert_eq!(demo.run("apply plan.json --lake lake --yes").unwrap()["written"], true);
    assert_eq!(demo.run("apply plan.json --lake lake --yes").unwrap()["written"], false);

    let verified = demo.run("verify --log log.jsonl --lake lake --plan plan.json").unwrap();
    let measured = verified["scan_bytes"].as_f64().unwrap();
    assert!((predicted - measured).abs() <= 0.1 * measured, "{predicted} against {measured}");
    assert!(measured < 0.9 * by_keys, "{measured} against {by_keys}");

    let share = |verified: &Value| {
        let mut tables = verified["tables"].as_array().unwrap().iter();
        tables.find(|table| table["name"] == "lineitem").unwrap()["share_in_layout"].as_f64()
    };
    assert_eq!(share(&verified), Some(1.0));
    demo.python("import deltalake; deltalake.DeltaTable('lake/lineitem').optimize.compact()");
    let erased = demo.run("verify --log log.jsonl --lake lake --plan plan.json").unwrap();
    assert_eq!(share(&erased), Some(0.0));
}

#[test]
fn a_rewrite_that_spills_keeps_the_rows_and_is_done_once() {
    // The second layout makes one file of several cells.
    for (layout, file_size) in [
        ("zorder(o_clerk,o_totalprice)", "50KB"),
        ("liquid(o_orderdate)", "1GB"),
        ("compact", "400KB"),
    ] {
        let subject = Subject::orders();
        let rows = subject.rows();
        subject.plan(layout, file_size);
        assert_eq!(subject.apply(&["--memory", "16MB"]).unwrap()["version"], 1, "{layout}");
        assert!(subject.rows() == rows, "{layout}");
        assert!(subject.apply(&[]).unwrap()["version"].is_null(), "{layout}");
        let found = subject.run("stats t").unwrap()["tables"][0]["layout"]["kind"].take();
        assert!(layout.starts_with(found.as_str().unwrap()), "{found}");

        assert_eq!(subject.rollback().unwrap()["version"], 2);
        assert_eq!(subject.actions(2, "add").len(), subject.actions(1, "remove").len());
        assert!(subject.rows() == rows && subject.rollback().unwrap()["version"].is_null());
    }
}

#[test]
fn stats_opens_every_table_of_the_public_corpus() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus/delta");
    if !corpus.exists() {
        return println!("skipped: {} is absent", corpus.display());
    }
    let subject = Subject::empty();
    let statistics = subject.run(&format!("stats {}", corpus.display())).unwrap();
    let tables = statistics["tables"].as_array().unwrap();
    let count = |set| fs::read_dir(corpus.join(set)).unwrap().count();
    assert_eq!(tables.len(), count("golden") + count("delta-rs"));
    lakeplan_planner::Statistics::from_json(&statistics.to_string()).unwrap();
    let table = |name: &str| -> &Value {
        tables.iter().find(|t| t["name"].as_str().unwrap().ends_with(name)).unwrap()
    };
    assert_eq!(table("table_with_liquid_clustering")["layout"]["columns"][0], "id");
    assert_eq!(table("table-with-domain-metadata")["layout"]["kind"], "liquid");
    for name in ["dv-partitioned-with-checkpoint", "v2-checkpoint-json", "multi-part-checkpoint"] {
        let location = table(name)["location"].as_str().unwrap();
        let rows = crate::support::rows_at(&format!("file://{location}/"), &[]).len();
        assert!(table(name)["rows"] == rows && table(name)["sample"]["rows"] == rows, "{name}");
    }
    assert!(files_under(subject.folder.path()).is_empty());
}
