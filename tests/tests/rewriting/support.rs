//! Runs the binary, and reads tables with the Delta kernel, which shares no log code with it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};

use arrow::util::display::{ArrayFormatter, FormatOptions};
use delta_kernel::engine::arrow_data::EngineDataArrowExt;
use delta_kernel_default_engine::DefaultEngine;
use delta_kernel_default_engine::storage::store_from_url_opts;
use lakeplan_tests::cli::binary;
use lakeplan_tests::spark::cache;
use serde_json::Value;
use tempfile::TempDir;

/// Runs in `folder`. `words` are split at spaces.
pub fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(binary());
    command.current_dir(folder).arg("--json").args(words.split(' ')).stdin(Stdio::null());
    command
}

pub fn outcome(command: &mut Command) -> Result<Value, String> {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    match output.status.code() {
        Some(0) => Ok(serde_json::from_slice(&output.stdout).unwrap()),
        Some(1) => Err(errors),
        _ => panic!("{command:?}: {errors}"),
    }
}

/// One table, and a plan that gives it a layout.
pub struct Subject {
    pub folder: TempDir,
    pub table: PathBuf,
}

impl Subject {
    /// The table `t`, which is yet to be written.
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Subject { table: folder.path().join("t"), folder }
    }

    /// 30,000 rows of TPC-H orders, planned on two keys.
    pub fn orders() -> Self {
        static DEMO: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
            let demo = Subject::empty();
            demo.run("demo . --scale 0.02 --file-size 100KB").unwrap();
            let table = demo.folder.path().join("lake/orders");
            files_under(&table)
                .into_iter()
                .map(|file| (file.clone(), fs::read(table.join(file)).unwrap()))
                .collect()
        });
        let subject = Subject::empty();
        fs::create_dir_all(subject.table.join("_delta_log")).unwrap();
        DEMO.iter()
            .for_each(|(file, content)| fs::write(subject.table.join(file), content).unwrap());
        subject.plan("liquid(o_custkey,o_orderdate)", "100KB");
        subject
    }

    /// A plan that is edited to hold the layout, whatever the planner thinks of it.
    pub fn plan(&self, layout: &str, file_size: &str) {
        let path = |name| self.folder.path().join(name);
        fs::write(path("log.sql"), "SELECT * FROM t").unwrap();
        self.run("stats t -o stats.json").unwrap();
        self.run("plan --log log.sql --stats stats.json -o plan.json").unwrap();
        let mut plan: Value =
            serde_json::from_slice(&fs::read(path("plan.json")).unwrap()).unwrap();
        let mut layout: lakeplan_planner::Layout = layout.parse().unwrap();
        layout.file_bytes = lakeplan_planner::units::parse_bytes(file_size).ok();
        let table = &mut plan["tables"][0];
        table["options"] = serde_json::json!([{
            "layout": layout, "scan_bytes": 0, "scan_bytes_range": [0, 0], "rewrite_bytes": 1,
            "storage_bytes": 0, "upkeep_bytes": 0, "npv_bytes": 1, "files": 1, "replaces_table": false,
        }]);
        (table["layout"], table["action"], table["chosen"]) =
            (serde_json::json!(layout), "rewrite".into(), 0.into());
        fs::write(path("plan.json"), plan.to_string()).unwrap();
    }

    /// Changes the planned layout.
    pub fn edit_layout(&self, key: &str, value: &str) {
        let path = self.folder.path().join("plan.json");
        let mut plan: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        plan["tables"][0]["layout"][key] = value.into();
        plan["tables"][0]["options"][0]["layout"][key] = value.into();
        fs::write(path, plan.to_string()).unwrap();
    }

    /// Runs a snippet in the subject's folder, with delta-rs and pyarrow at hand.
    pub fn python(&self, code: &str) -> String {
        let mut python = Command::new(cache().join("venv/bin/python"));
        let output = python.args(["-c", code]).arg(binary()).current_dir(self.folder.path());
        let output = output.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn run(&self, words: &str) -> Result<Value, String> {
        outcome(&mut command(self.folder.path(), words))
    }

    pub fn applying(&self) -> Command {
        command(self.folder.path(), "apply plan.json --lake t --yes")
    }

    pub fn apply(&self, extra: &[&str]) -> Result<Value, String> {
        outcome(self.applying().args(extra)).map(|mut report| report["tables"][0].take())
    }

    pub fn rollback(&self) -> Result<Value, String> {
        self.run("rollback plan.json --lake t --yes").map(|mut report| report["tables"][0].take())
    }

    pub fn rows(&self) -> Vec<String> {
        rows_at(&format!("file://{}/", self.table.display()), &[])
    }

    pub fn commit_path(&self, version: u64) -> PathBuf {
        self.table.join(format!("_delta_log/{version:020}.json"))
    }

    /// The actions of one kind in a commit.
    pub fn actions(&self, version: u64, kind: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.commit_path(version)).unwrap();
        text.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).unwrap().get(kind).cloned())
            .collect()
    }

    pub fn version(&self) -> u64 {
        (1..).find(|version| !self.commit_path(*version).exists()).unwrap() - 1
    }

    /// Commits as another writer would; false if the version is taken.
    pub fn commit(&self, version: u64, action: Value) -> bool {
        let draft = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
        fs::write(&draft, format!("{action}\n")).unwrap();
        draft.persist_noclobber(self.commit_path(version)).is_ok()
    }
}

/// Every row as text, sorted.
pub fn rows_at(url: &str, options: &[(&str, &str)]) -> Vec<String> {
    let store = store_from_url_opts(&url.parse().unwrap(), options.iter().copied()).unwrap();
    let engine = Arc::new(DefaultEngine::builder(store).build());
    let snapshot = delta_kernel::Snapshot::builder_for(url).build(engine.as_ref()).unwrap();
    let (scan, mut rows) = (snapshot.scan_builder().build().unwrap(), Vec::new());
    for data in scan.execute(engine).unwrap() {
        let all = arrow::array::StructArray::from(data.unwrap().try_into_record_batch().unwrap());
        let text = ArrayFormatter::try_new(&all, &FormatOptions::default()).unwrap();
        rows.extend((0..arrow::array::Array::len(&all)).map(|row| text.value(row).to_string()));
    }
    rows.sort();
    rows
}

/// Relative to `folder`, sorted.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let inside = |entry: std::io::Result<fs::DirEntry>| {
        let (path, name) =
            entry.map(|entry| (entry.path(), PathBuf::from(entry.file_name()))).unwrap();
        match path.is_dir() {
            true => files_under(&path).iter().map(|file| name.join(file)).collect(),
            false => vec![name],
        }
    };
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().flat_map(inside).collect();
    files.sort();
    files
}

#[track_caller]
pub fn assert_refused(result: Result<Value, String>, cause: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(cause), "{message}");
}
