//! A small real table with awkward names, that is taken from layout to layout by our scripts.

use lakeplan_planner::ddl::{self, Target};
use lakeplan_planner::stats::{Column, Format, Table};
use lakeplan_planner::{Engine, Layout, LayoutKind, Name, Plan, Settings, Statistics, Workload};
use serde_json::{Value, json};

use crate::shell::{Failure, Rows, Shell};

const ROWS: u64 = 6000;
/// Makes a dozen files or so.
pub const FILE_BYTES: u64 = 10_000;
/// A space, both quotes and a semicolon.
pub const AWKWARD: &str = "it's \"a\"; b";

pub struct Subject<'a> {
    pub shell: &'a mut Shell,
    pub table: Table,
    pub settings: Settings,
    digest: Rows,
}

pub fn layout(text: &str) -> Layout {
    let text = text.replace("AWKWARD", AWKWARD);
    Layout { file_bytes: Some(FILE_BYTES), ..text.parse().unwrap() }
}

/// A tree of five files, which [`Subject::assert_has_five_cuts`] recognises.
pub fn five_cuts() -> Layout {
    let cuts = r#"[[0,"300"], [1,"2026-02-01"],null,null, [2,"500"],null,[0,"700"],null,null]"#;
    Layout { cuts: Some(serde_json::from_str(cuts).unwrap()), ..layout("fitted(AWKWARD, d, s.x)") }
}

pub fn outline(name: &str, format: Format) -> Table {
    let columns = [
        ("id", "bigint"),
        (AWKWARD, "int"),
        ("select", "int"),
        ("d", "date"),
        ("s.x", "int"),
        // Spark's in-memory catalog fails a second replace unless partition columns come last.
        ("g", "int"),
    ];
    let columns = columns.map(|(name, column_type)| Column::new(name, column_type)).to_vec();
    Table { name: name.into(), format, columns, rows: ROWS, bytes: 100_000, ..Table::default() }
}

/// A plan that gives `table` this layout, whatever it is worth.
pub fn plan_of(table: &Table, layout: &Layout, settings: &Settings) -> Plan {
    let statistics = Statistics { tables: vec![table.clone()], ..Statistics::default() };
    let plan =
        lakeplan_planner::plan::plan(&Workload::default(), &statistics, settings, &mut |_, _| ());
    let mut plan = plan.unwrap();
    let option = json!({
        "layout": layout, "scan_bytes": 0, "scan_bytes_range": [0, 0], "rewrite_bytes": 0,
        "storage_bytes": 0, "upkeep_bytes": 0, "npv_bytes": 0, "files": 0, "replaces_table": false,
    });
    plan.tables[0].options = vec![serde_json::from_value(option).unwrap()];
    plan.tables[0].chosen = Some(0);
    plan
}

/// Rows whose columns are unrelated to each other and to the order that they come in.
pub fn rows(engine: Engine) -> String {
    match engine {
        Engine::Trino => format!(
            r#"SELECT id, CAST(id * 7919 % 997 AS int) "it's ""a""; b", CAST(id * 613 % 991 AS int) "select",
               CAST(id % 5 AS int) g, date_add('day', id * 31 % 89, DATE '2026-01-01') d,
               CAST(ROW(id % 983) AS ROW(x int)) s FROM UNNEST(sequence(1, {ROWS})) t(id)"#
        ),
        _ => format!(
            "SELECT xxhash64(id) id, pmod(hash(id, 1), 999) `{AWKWARD}`, pmod(hash(id, 2), 999) `select`,
             date_add('2026-01-01', pmod(hash(id, 4), 89)) d,
             named_struct('x', pmod(hash(id, 5), 999)) s, pmod(hash(id, 3), 5) g FROM range(0, {ROWS}, 1, 6)"
        ),
    }
}

impl<'a> Subject<'a> {
    /// `setup` makes the table, with `{t}` for its name and `{rows}` for a query of its rows.
    pub fn create(shell: &'a mut Shell, table: Table, setup: &[&str]) -> Self {
        let allow_replace = vec![table.name.clone()];
        let settings = Settings { engine: shell.engine, allow_replace, ..Settings::default() };
        let mut subject = Subject { shell, table, settings, digest: Vec::new() };
        setup.iter().for_each(|sql| drop(subject.sql(sql)));
        subject.digest = subject.digest();
        subject
    }

    pub fn sql(&mut self, sql: &str) -> Rows {
        let engine = self.shell.engine;
        let name = Target::new(&self.table, engine).sql();
        self.shell.sql(&sql.replace("{t}", &name).replace("{rows}", &rows(engine)))
    }

    pub fn digest(&mut self) -> Rows {
        self.sql(match self.shell.engine {
            Engine::Trino => r#"SELECT count(*), checksum(ROW(id, "select", g, d, s)) FROM {t}"#,
            _ => "SELECT count(*), sum(hash(*)) FROM {t}",
        })
    }

    /// Each file's path, and the least and greatest value of each of `columns` in it.
    pub fn files(&mut self, columns: &[&Name]) -> Rows {
        let engine = self.shell.engine;
        let path = match (engine, self.table.format) {
            (Engine::Trino, _) => "\"$path\"",
            (_, Format::Delta) => "_metadata.file_path",
            (_, Format::Iceberg) => "_file",
        };
        let bounds = columns.iter().map(|column| {
            let column =
                Target::new(&Table { name: (*column).clone(), ..Table::default() }, engine);
            format!(", min({0}), max({0})", column.sql())
        });
        self.sql(&format!("SELECT {path}{} FROM {{t}} GROUP BY 1", bounds.collect::<String>()))
    }

    pub fn script(&self, layout: &Layout) -> String {
        let script = ddl::script(&plan_of(&self.table, layout, &self.settings));
        assert!(!script.contains("NO STATEMENT"), "{script}");
        script
    }

    /// Runs the script twice. Returns how many files the first run left.
    pub fn move_to(&mut self, layout: Layout) -> usize {
        let (files, second_run) = self.move_twice(layout);
        second_run.expect("the second run");
        files
    }

    /// For the moves whose second run must stop, with this in its message.
    pub fn move_once(&mut self, layout: Layout, stops_with: &str) {
        let error = self.move_twice(layout).1.unwrap_err();
        assert!(error.message.to_lowercase().contains(stops_with), "{error:?}");
    }

    fn move_twice(&mut self, layout: Layout) -> (usize, Result<(), Failure>) {
        let script = self.script(&layout);
        let partitions = layout.partitions.iter().filter(|f| !f.to_string().starts_with("bucket"));
        let columns: Vec<_> = layout.keys().iter().chain(partitions.map(|f| &f.column)).collect();
        let before = self.files(&[]);
        self.shell.script(&script).unwrap();

        let after = self.files(&columns);
        let kept = after.iter().filter(|file| before.iter().any(|old| old[0] == file[0])).count();
        assert!(kept < after.len(), "no file was rewritten by\n{script}");
        if layout.kind != LayoutKind::Compact {
            assert_eq!(kept > 0, layout.from_partition.is_some(), "{kept} files kept by\n{script}");
        }
        // A sort orders its later keys only among ties.
        let ordered = if layout.kind == LayoutKind::Sort { 1 } else { columns.len() };
        for (index, column) in columns.iter().enumerate().take(ordered) {
            let overlap = overlap(&after, 1 + 2 * index);
            assert!(overlap < 0.95, "{overlap} of the files overlap on {column} after\n{script}");
        }
        let second_run = self.shell.script(&script);
        assert_eq!(self.digest(), self.digest, "rows were changed by\n{script}");
        self.remember(layout);
        (after.len(), second_run)
    }

    fn remember(&mut self, layout: Layout) {
        let is_clustered = layout.kind == LayoutKind::Liquid;
        self.table.features = is_clustered.then(|| "clustering".into()).into_iter().collect();
        self.table.layout = Layout { from_partition: None, ..layout };
    }

    pub fn assert_has_five_cuts(&mut self) {
        let path = if self.table.format == Format::Delta { "_metadata.file_path" } else { "_file" };
        let leaf = format!(
            "CASE WHEN `{AWKWARD}` < 300 THEN int(d < '2026-02-01') WHEN s.x < 500 THEN 2
             ELSE 3 + int(`{AWKWARD}` < 700) END"
        );
        let leaves = self.sql(&format!("SELECT count(DISTINCT {leaf}) FROM {{t}} GROUP BY {path}"));
        assert_eq!(leaves, [[1]; 5]);
    }

    /// The script fails with this in its message, and the table keeps its files.
    pub fn is_stopped(&mut self, layout: &Layout, message: &str) {
        let (before, script) = (self.files(&[]), self.script(layout));
        let error = self.shell.script(&script).unwrap_err();
        assert!(error.message.contains(message), "{error:?}");
        let after = self.files(&[]);
        assert!(after.len() == before.len() && after.iter().all(|file| before.contains(file)));
    }
}

/// The share of the pairs of files whose bounds, at `at` and after it, overlap.
pub fn overlap(files: &Rows, at: usize) -> f64 {
    let below = |a: &Value, b: &Value| (a.as_i64(), a.as_str()) < (b.as_i64(), b.as_str());
    let pairs = files.iter().flat_map(|a| files.iter().map(move |b| (a, b)));
    let apart = pairs.filter(|(a, b)| below(&a[at + 1], &b[at]) || below(&b[at + 1], &a[at]));
    1.0 - apart.count() as f64 / files.len().pow(2) as f64
}
