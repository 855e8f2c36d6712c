//! A real engine that runs one statement at a time, through `actions.py`.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use lakeplan_planner::Engine;
use lakeplan_tests::s3::S3;
use lakeplan_tests::spark::{Spark, cache, free_port};
use serde_json::{Value, json};

pub type Rows = Vec<Vec<Value>>;

pub struct Shell {
    pub engine: Engine,
    /// Where Spark 4 serves Spark Connect, or Trino its clients.
    pub port: u16,
    /// Trino 434 writes to a Delta table only in an object store.
    pub s3: Option<S3>,
    spark: Spark,
}

/// Runs `test` alone on a Spark 4, which stays up for as long as other tests wait for it.
pub fn on_spark(test: impl FnOnce(&mut Shell)) {
    static RUNNING: Mutex<Weak<Mutex<Shell>>> = Mutex::new(Weak::new());
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    let shell = running.upgrade().unwrap_or_else(|| Arc::new(Shell::start(Engine::Spark).into()));
    *running = Arc::downgrade(&shell);
    drop(running);
    test(&mut shell.lock().unwrap_or_else(PoisonError::into_inner));
}

/// An engine of its own, if all engines are asked for.
pub fn other_engine(engine: Engine) -> Option<Shell> {
    let is_wanted = std::env::var("LAKEPLAN_ALL_ENGINES").is_ok_and(|flag| flag == "1");
    if !is_wanted {
        eprintln!("skipped: set LAKEPLAN_ALL_ENGINES=1 to run {engine}");
    }
    is_wanted.then(|| Shell::start(engine))
}

impl Shell {
    fn start(engine: Engine) -> Self {
        // Compiling each query costs more than it saves on tables this small.
        let settings = [("spark.sql.codegen.wholeStage", "false")];
        let (mut spark, port) = match engine {
            Engine::Spark => Spark::with_connect(&settings),
            _ => (Spark::installed_in("engines/venv", "engines/jars", &settings), 0),
        };
        spark.python(include_str!("actions.py"));
        let port = if engine == Engine::Trino { free_port() } else { port };
        let s3 = (engine == Engine::Trino).then(|| S3::start(spark.folder()).expect("SeaweedFS"));
        spark.python(&match &s3 {
            Some(s3) => {
                let prefix = json!(cache().join("engines/trino"));
                format!("session = Trino({prefix}, {port}, {})", s3.port)
            }
            // Spark Connect's sessions write the same tables.
            None => {
                "session = spark; spark.conf.set('spark.sql.catalog.ice.cache-enabled', 'false')"
                    .to_owned()
            }
        });
        Shell { engine, port, s3, spark }
    }

    pub fn folder(&self) -> &Path {
        self.spark.folder()
    }

    pub fn python(&mut self, code: &str) -> Value {
        self.spark.python(code)
    }

    pub fn ask(&mut self, action: &str, argument: &str) -> Result<Rows, String> {
        let request = json!(json!([action, argument]).to_string());
        let reply = self.spark.python(&format!("result = answer(session, {request})"));
        serde_json::from_value(reply).unwrap()
    }

    pub fn sql(&mut self, sql: &str) -> Rows {
        self.ask("sql", sql).unwrap_or_else(|error| panic!("{sql}\n{error}"))
    }

    /// Runs a script, comments and all, up to its first error.
    pub fn script(&mut self, script: &str) -> Result<(), Failure> {
        let mut outcome = Ok(());
        let mut statements =
            script.split_inclusive(";\n").filter_map(|sql| sql.strip_suffix(";\n"));
        for sql in statements.by_ref() {
            if let Err(message) = self.ask("sql", sql) {
                outcome = Err(Failure { sql: sql.to_owned(), message });
                break;
            }
        }
        // Other tests share the session.
        statements.filter(|sql| sql.starts_with("RESET ")).for_each(|sql| drop(self.sql(sql)));
        outcome
    }
}

pub struct Failure {
    sql: String,
    pub message: String,
}

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n{}", self.sql, self.message)
    }
}
