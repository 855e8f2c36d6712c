//! Predictions against the files that Spark really writes.

use std::fs;

use lakeplan_planner::calendar::from_days;
use lakeplan_tests::cli::lakeplan_json;

use super::Client;
use crate::shell::on_spark;

const ROWS: &str = "SELECT pmod(hash(id), 50000) customer, pmod(hash(id, 1), 50000) product,
    date_add('2024-01-01', pmod(hash(id, 2), 730)) day, xxhash64(id) payload FROM range(0, 200000, 1, 4)";

fn write_log(client: &Client) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let query = |run: usize| {
        let (key, day) = (random.u32(..49_000), random.i64(19_723..20_440));
        let filter = match run % 4 {
            0 => format!("product BETWEEN {key} AND {}", key + 1000),
            1 => format!("day BETWEEN '{}' AND '{}'", from_days(day), from_days(day + 7)),
            _ => format!("customer = {key}"),
        };
        format!("SELECT sum(payload) FROM sales WHERE {filter};\n")
    };
    let path = client.path("log.sql");
    fs::write(&path, (0..400).map(query).collect::<String>()).unwrap();
    path
}

/// Each layout gets a fresh table.
fn assert_predicted(schema: &str, using: &str, layouts: &[&str]) {
    on_spark(|shell| {
        let client = Client::new(shell.port, schema);
        let (log, plan) = (write_log(&client), client.path("plan.json"));
        shell.sql(&format!("CREATE SCHEMA {schema}"));
        for layout in layouts {
            shell.sql(&format!("CREATE TABLE {schema}.sales USING {using} AS {ROWS}"));
            let pin = format!("sales={layout}");
            let options = ["--pin", &pin, "--file-size", "48KB", "-o", &plan];
            lakeplan_json(
                &[&["plan", "--log", &log, "--stats", &client.lake], &options[..]].concat(),
            );
            client.run("apply", &[]);
            let verified =
                lakeplan_json(&["verify", "--log", &log, "--lake", &client.lake, "--plan", &plan]);
            let [before, predicted, measured] =
                ["scan_bytes_before", "predicted_bytes", "scan_bytes"]
                    .map(|field| verified["tables"][0][field].as_f64().unwrap());
            println!("{using} {layout}: {:+.1}%", 100.0 * (predicted / measured - 1.0));
            assert!(measured < 0.9 * before, "{layout}: {verified}");
            assert!((predicted / measured - 1.0).abs() < 0.1, "{layout}: {verified}");
            shell.sql(&format!("DROP TABLE {schema}.sales"));
        }
    });
}

#[test]
fn a_clustered_delta_table_scans_what_was_predicted() {
    assert_predicted("predicted", "delta", &["liquid(customer, day)"]);
}

#[test]
fn a_rewritten_iceberg_table_scans_what_was_predicted() {
    let layouts = ["sort(customer)", "zorder(customer, product)", "partition(month(day))"];
    assert_predicted("ice.predicted", "iceberg", &layouts);
}
