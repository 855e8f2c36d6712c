//! A real Spark 4 with Delta, and Iceberg as the catalog `ice`. It stops when dropped.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const TOKEN: &str = "a-token-for-tests";

/// Where `scripts/install` puts tools.
pub fn cache() -> PathBuf {
    let home = || PathBuf::from(std::env::var_os("HOME").expect("HOME")).join(".cache/lakeplan");
    std::env::var_os("LAKEPLAN_CACHE").map_or_else(home, PathBuf::from)
}

/// A loopback port that nothing listens on.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub struct Spark {
    process: Child,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
}

impl Spark {
    pub fn start() -> Self {
        Self::with_settings(&[])
    }

    /// Also serves Spark Connect, at the port that is returned, to those who have the [`TOKEN`].
    pub fn with_connect(extra: &[(&str, &str)]) -> (Self, u16) {
        let port = free_port();
        let connect = [
            ("spark.plugins", "org.apache.spark.sql.connect.SparkConnectPlugin"),
            ("spark.connect.grpc.binding.address", "127.0.0.1"),
            ("spark.connect.grpc.binding.port", &port.to_string()),
            ("spark.connect.authenticate.token", TOKEN),
        ];
        (Self::with_settings(&[&connect, extra].concat()), port)
    }

    pub fn with_settings(extra: &[(&str, &str)]) -> Self {
        Self::installed_in("venv", "spark-jars", extra)
    }

    /// Another version of Spark, from these folders of the [`cache`].
    pub fn installed_in(venv: &str, jars: &str, extra: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let text = |path: PathBuf| path.display().to_string();
        let (jars, delta, ice) = (
            text(cache().join(jars).join("*")),
            text(folder.path().join("delta")),
            text(folder.path().join("ice")),
        );
        let extensions = "io.delta.sql.DeltaSparkSessionExtension,\
            org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions";
        let usual = [
            ("spark.driver.extraClassPath", jars.as_str()),
            ("spark.driver.memory", "3g"),
            // Short runs never repay the optimising compiler.
            ("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"),
            ("spark.sql.extensions", extensions),
            ("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog"),
            ("spark.sql.catalog.ice", "org.apache.iceberg.spark.SparkCatalog"),
            ("spark.sql.catalog.ice.type", "hadoop"),
            ("spark.sql.catalog.ice.warehouse", &ice),
            ("spark.sql.warehouse.dir", &delta),
            ("spark.sql.session.timeZone", "UTC"),
            ("spark.sql.shuffle.partitions", "2"),
            ("spark.databricks.delta.snapshotPartitions", "1"),
            ("spark.ui.enabled", "false"),
            ("spark.ui.showConsoleProgress", "false"),
        ];
        let python = cache().join(venv).join("bin/python");
        let mut command = Command::new(&python);
        command
            .args(["-c", include_str!("spark_session.py")])
            .arg(json!([usual.as_slice(), extra].concat()).to_string())
            .envs([("SPARK_LOCAL_IP", Path::new("127.0.0.1")), ("PYSPARK_PYTHON", &python)])
            .current_dir(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join("spark.log")).unwrap());
        if cache().join("java").exists() {
            command.env("JAVA_HOME", cache().join("java/lib/jvm"));
        }
        let mut process = command.spawn().expect("run scripts/install/spark.sh first");
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut spark = Spark { process, replies, folder };
        spark.python("pass");
        spark
    }

    /// Managed Delta tables lie in its `delta`, and Iceberg tables in its `ice`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs one statement. Each cell is cast to a string, and a null is `NULL`.
    pub fn try_sql(&mut self, statement: &str) -> Result<Vec<Vec<String>>, String> {
        let code = format!(
            "import json; result = sql(json.loads({}))",
            json!(json!(statement).to_string())
        );
        self.try_python(&code).map(|rows| serde_json::from_value(rows).unwrap())
    }

    pub fn sql(&mut self, statement: &str) -> Vec<Vec<String>> {
        self.try_sql(statement).unwrap_or_else(|error| panic!("{statement}\n{error}"))
    }

    /// Runs code that sees `spark`, `sql` and earlier variables, and returns its `result`.
    pub fn try_python(&mut self, code: &str) -> Result<Value, String> {
        let mut line = String::new();
        let sent = writeln!(self.process.stdin.as_ref().unwrap(), "{}", json!(code));
        if sent.and_then(|()| self.replies.read_line(&mut line)).is_err() || line.is_empty() {
            panic!(
                "Spark stopped:\n{}",
                fs::read_to_string(self.folder().join("spark.log")).unwrap()
            );
        }
        let mut reply: Value = serde_json::from_str(&line).unwrap();
        match reply["error"].as_str() {
            Some(error) => Err(error.to_owned()),
            None => Ok(reply["result"].take()),
        }
    }

    pub fn python(&mut self, code: &str) -> Value {
        self.try_python(code).unwrap_or_else(|error| panic!("{code}\n{error}"))
    }
}

impl Drop for Spark {
    fn drop(&mut self) {
        // Waiting closes the session's input, which ends it.
        let _ = self.process.wait();
    }
}
