//! The command line with `sc://` as its lake, against a real server that asks for a token.

mod accuracy;
mod faults;
mod moves;

use std::fs;

use lakeplan_planner::plan::Action;
use lakeplan_planner::stats::{Format, Table};
use lakeplan_planner::{Layout, Settings, Statistics};
use lakeplan_tests::cli::{lakeplan_json, try_lakeplan};
use lakeplan_tests::spark::TOKEN;
use serde_json::Value;
use tempfile::TempDir;

use crate::shell::Shell;
use crate::subject::{Subject, outline, plan_of};

/// A server's address, and a folder for the files of a test.
struct Client {
    lake: String,
    folder: TempDir,
}

/// A table with awkward names, in a schema of the same test alone.
fn create<'a>(shell: &'a mut Shell, schema: &str, format: Format, more: &str) -> Subject<'a> {
    let (name, using) = match format {
        Format::Delta => {
            shell.sql(&format!("CREATE SCHEMA {schema}"));
            let mapped = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')";
            (format!("{schema}.order"), format!("delta {more} {mapped}"))
        }
        Format::Iceberg => (format!("ice.{schema}.it's-a table"), format!("iceberg {more}")),
    };
    let create = format!("CREATE TABLE {{t}} USING {using} AS {{rows}}");
    Subject::create(shell, outline(&name, format), &[&create])
}

impl Client {
    fn new(port: u16, within: &str) -> Self {
        let lake = format!("sc://127.0.0.1:{port}/{within};token={TOKEN}");
        Client { lake, folder: TempDir::new().unwrap() }
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    fn tables(&self, more: &[&str]) -> Vec<Table> {
        let path = self.path("stats.json");
        lakeplan_json(&[&["stats", &self.lake, "-o", &path], more].concat());
        Statistics::from_reader(fs::read(path).unwrap().as_slice()).unwrap().tables
    }

    /// Writes a plan that gives each of the lake's tables this layout.
    fn plan(&self, layout: &Layout) {
        let tables = self.tables(&["--no-sample"]);
        let mut plans = tables.iter().map(|table| {
            let allow_replace = vec![table.name.clone()];
            plan_of(table, layout, &Settings { allow_replace, ..Settings::default() })
        });
        let mut plan = plans.next().unwrap();
        plan.tables.extend(plans.flat_map(|other| other.tables));
        plan.frontier.iter_mut().for_each(|point| point.choices = "1".repeat(tables.len()));
        for table in &mut plan.tables {
            (table.action, table.layout) = (Action::Rewrite, layout.clone());
        }
        fs::write(self.path("plan.json"), plan.to_json()).unwrap();
    }

    /// `apply` or `rollback`, with leave to write.
    fn try_run(&self, command: &str, more: &[&str]) -> Result<Value, String> {
        let usual = [command, &self.path("plan.json"), "--lake", &self.lake, "--yes"];
        try_lakeplan(&[&usual, more].concat())
    }

    fn run(&self, command: &str, more: &[&str]) -> Value {
        self.try_run(command, more).unwrap_or_else(|error| panic!("{command} {more:?}: {error}"))
    }
}
