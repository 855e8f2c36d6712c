//! Dropped connections, Ctrl-C, other writers and wrong tokens, by way of `proxy.py`.

use std::fs;
use std::process::{Child, Command, Stdio};

use lakeplan_planner::Layout;
use lakeplan_planner::stats::Format;
use lakeplan_tests::cli::binary;
use lakeplan_tests::spark::TOKEN;
use serde_json::json;

use super::{Client, create};
use crate::shell::{Shell, on_spark};
use crate::subject::{Subject, five_cuts, layout};

/// Returns its port.
fn start_proxy(shell: &mut Shell, tls: &str) -> u16 {
    shell.python(include_str!("proxy.py"));
    let start = format!("proxy = Proxy(spark, {}, tls={tls}); result = proxy.port", shell.port);
    shell.python(&start).as_u64().unwrap() as u16
}

/// An `apply` whose statement with this text has started, and waits for a core.
fn held_apply(shell: &mut Shell, client: &Client, text: &str) -> Child {
    shell.python(&format!("proxy.hold({})", json!(text)));
    let mut command = Command::new(binary());
    command.args(["apply", &client.path("plan.json"), "--lake", &client.lake, "--yes"]);
    let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    shell.python("proxy.wait_until_held()");
    child.unwrap()
}

/// Whether it succeeded, and its errors.
fn ending(child: Child) -> (bool, String) {
    let output = child.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into())
}

/// Tables that delta-rs can write too.
fn create_plain(shell: &mut Shell, schema: &str, tables: &[&str]) {
    shell.sql(&format!("CREATE SCHEMA {schema}"));
    for table in tables {
        shell.sql(&format!(
            "CREATE TABLE {schema}.{table} USING delta AS SELECT id, hash(id) k FROM range(0, 4000, 1, 2)"
        ));
    }
}

#[test]
fn a_run_is_cancelled_on_the_server_and_the_next_resumes_through_a_dropped_stream() {
    on_spark(|shell| {
        let client = Client::new(start_proxy(shell, "False"), "stopped");
        create_plain(shell, "stopped", &["a", "b"]);
        let rewrites = |shell: &mut Shell| {
            ["a", "b"].map(|table| {
                let history = shell.sql(&format!("DESCRIBE HISTORY stopped.{table}"));
                history.iter().filter(|commit| commit.contains(&"OPTIMIZE".into())).count()
            })
        };
        client.plan(&layout("zorder(k, id)"));
        let second = "OPTIMIZE `spark_catalog`.`stopped`.`b`";
        let child = held_apply(shell, &client, second);
        assert!(
            Command::new("kill")
                .args(["-INT", &child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
        let (is_done, error) = ending(child);
        assert!(!is_done && error.contains("Spark runs nothing more"), "{error}");
        shell.python("wait_for_jobs(1); proxy.release()");
        assert_eq!(rewrites(shell), [1, 0]);

        shell.sql("INSERT INTO stopped.a VALUES (1, 1)");
        let child = held_apply(shell, &client, second);
        shell.python("proxy.drop(); proxy.release()");
        assert_eq!(ending(child), (true, String::new()));
        assert_eq!((rewrites(shell), shell.python("result = proxy.seen")), ([1, 1], json!(1)));
    });
}

#[test]
fn cuts_on_delta_change_no_data_and_lose_no_concurrent_write() {
    on_spark(|shell| {
        let client = Client::new(start_proxy(shell, "False"), "raced");
        create_plain(shell, "raced", &["t"]);
        let cuts = Some(serde_json::from_str(r#"[[0,"0"],null,null]"#).unwrap());
        client.plan(&Layout { cuts, ..layout("fitted(k)") });
        let child = held_apply(shell, &client, "INSERT OVERWRITE");
        let folder = shell.folder().join("delta/raced.db/t");
        shell.python(&format!(
            "import deltalake; deltalake.DeltaTable({}).delete('id < 10'); proxy.release()",
            json!(folder)
        ));
        assert_eq!(ending(child), (true, String::new()));
        assert_eq!(shell.python("result = proxy.seen"), 2);
        let files =
            "SELECT count(*), min(k) < 0, max(k) < 0 FROM raced.t GROUP BY _metadata.file_path";
        let files = shell.sql(files);
        assert!(files.len() == 2 && files.iter().all(|file| file[1] == file[2]), "{files:?}");
        assert_eq!(files.iter().filter_map(|file| file[0].as_u64()).sum::<u64>(), 3990);
        let commit = fs::read_to_string(folder.join(format!("_delta_log/{:020}.json", 2))).unwrap();
        assert!(
            commit.contains(r#""dataChange":false"#) && !commit.contains(r#""dataChange":true"#)
        );
    });
}

#[test]
fn cuts_on_iceberg_lose_no_concurrent_write() {
    on_spark(|shell| {
        let client = Client::new(start_proxy(shell, "False"), "ice.raced");
        let Subject { shell, table, .. } = create(shell, "raced", Format::Iceberg, "");
        client.plan(&five_cuts());
        let delete = "DELETE FROM ice.raced.`it's-a table` WHERE g = 0";
        shell.python(&format!("proxy.before('EXECUTE IMMEDIATE', lambda: sql({}))", json!(delete)));
        client.run("apply", &[]);
        assert_eq!(shell.python("result = proxy.seen"), 2);
        let mut subject = Subject::create(shell, table, &[]);
        assert_eq!(subject.sql("SELECT count(DISTINCT g) FROM {t}"), [[4]]);
        subject.assert_has_five_cuts();
    });
}

#[test]
fn a_token_travels_over_tls_and_is_written_nowhere() {
    on_spark(|shell| {
        let client = Client::new(start_proxy(shell, "True"), "secret");
        create_plain(shell, "secret", &["t"]);
        let query =
            json!({"sql": "SELECT id FROM t WHERE k = 5", "time": "2026-01-01", "count": 999});
        fs::write(client.path("log.jsonl"), query.to_string()).unwrap();
        let lake = client.lake.replace("127.0.0.1", "localhost")
            + ";use_ssl=true;x-databricks-cluster-id=0101-abc";
        let watch = |lake: &str, authority: &str| {
            let mut command = Command::new(binary());
            command.args([
                "watch",
                "--once",
                "--apply",
                "--log",
                &client.path("log.jsonl"),
                "--lake",
                lake,
            ]);
            command.args([
                "--pin",
                "t=zorder(k)",
                "--file-size",
                "8KB",
                "--state",
                &client.path("state"),
            ]);
            let output =
                command.env("SSL_CERT_FILE", shell.folder().join(authority)).output().unwrap();
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(!printed.contains(TOKEN), "{printed}");
            printed
        };
        assert!(
            watch(&format!("{lake};token=not-{TOKEN}"), "authority.pem")
                .contains("access was refused")
        );
        assert!(watch(&lake, "server.pem").contains("certificate"));
        assert!(watch(&lake.replace("sc://", "sc:/"), "authority.pem").contains("error"));
        let printed = watch(&lake, "authority.pem");
        assert!(
            printed.contains("rewrote as zorder(k)") && printed.contains("measured"),
            "{printed}"
        );
        for file in fs::read_dir(client.path("state")).unwrap() {
            assert!(!fs::read_to_string(file.unwrap().path()).unwrap().contains(TOKEN));
        }
    });
}
