//! A table as Spark describes it, without reading any of its rows.

use lakeplan_planner::stats::history::{self, MAX_COMMITS, OWN_COMMIT};
use lakeplan_planner::stats::{Table, View};
use lakeplan_planner::{Layout, LayoutKind, Name};
use serde_json::Value;

use super::record::Record;
use super::rows::{self, text};
use super::session::Session;
use super::{delta, iceberg, quoted};
use crate::delta::now;
use crate::statistics::add_settings;
use crate::{Error, Outcome, Result};

pub enum Found {
    Table(Box<Live>),
    View(View),
    /// Its format.
    Other(String),
}

pub struct Live {
    pub table: Table,
    /// Newest first.
    pub commits: Vec<Commit>,
    /// The latest record, and how many commits are newer than it.
    pub record: Option<(Record, usize)>,
}

/// A Delta commit, or an Iceberg snapshot in Delta's terms.
pub struct Commit {
    pub id: u64,
    /// 0 for a table's first.
    pub ordinal: u64,
    pub info: Value,
    pub files: Outcome,
}

/// The rows of `DESCRIBE TABLE EXTENDED`, as name, type and comment.
pub struct Description(Vec<[String; 3]>);

impl Description {
    pub fn section<'a>(&'a self, title: &'a str) -> impl Iterator<Item = &'a [String; 3]> {
        let rows =
            self.0.iter().skip_while(move |[name, kind, _]| name != title || !kind.is_empty());
        rows.skip(1).take_while(|[name, kind, _]| !name.is_empty() && !kind.is_empty())
    }

    pub fn detail(&self, key: &str) -> Option<String> {
        let rows = self.0.iter().skip_while(|[name, ..]| name != "# Detailed Table Information");
        rows.filter(|[name, ..]| name == key).map(|[_, value, _]| value.clone()).next()
    }
}

/// `commits` limits how much of a Delta table's history is read.
pub fn describe(session: &Session, name: &Name, commits: Option<usize>) -> Result<Found> {
    let rows = session.rows(&format!("DESCRIBE TABLE EXTENDED {}", quoted(name)))?;
    let cells =
        |row: &Value| ["col_name", "data_type", "comment"].map(|key| text(&row[key]).into());
    let description = Description(rows.iter().map(cells).collect());
    if let Some(sql) = description.detail("View Text") {
        return Ok(Found::View(View { name: name.clone(), sql }));
    }
    let mut live = match description.detail("Provider").unwrap_or_default().to_lowercase().as_str()
    {
        "delta" => delta::describe(session, name, commits)?,
        "iceberg" => iceberg::describe(session, name, &description)?,
        other => return Ok(Found::Other(other.into())),
    };
    let empty = session.run(&format!("SELECT * FROM {} LIMIT 0", quoted(name)))?;
    let fields = empty.first().map(|batch| batch.schema_ref().fields().clone()).unwrap_or_default();
    live.table.columns = rows::columns(&fields, &[]);
    live.respell_layout()?;
    add_settings(&mut live.table);
    live.add_order();
    live.add_writes(None);
    Ok(Found::Table(Box::new(live)))
}

impl Commit {
    pub fn is_own(&self) -> bool {
        text(&self.info["userMetadata"]).starts_with(OWN_COMMIT)
    }

    pub fn changes_files(&self) -> bool {
        self.files.files_added + self.files.files_removed > 0
    }

    pub fn reorders(&self) -> bool {
        self.info["operation"] == "OPTIMIZE"
            || self.info["operation"] == "RESTORE"
            || text(&self.info["operation"]).contains("REPLACE")
            || self.info["operationParameters"]["mode"] == "Overwrite"
    }
}

impl Live {
    /// The commits after the record's.
    pub fn since_record(&self) -> &[Commit] {
        self.record.as_ref().map_or(&[], |(_, newer)| &self.commits[..*newer])
    }

    fn history(&self) -> Vec<history::Commit<'_>> {
        let commits = self.commits.iter().take(MAX_COMMITS);
        commits
            .map(|c| history::Commit {
                version: c.ordinal,
                info: &c.info,
                added_bytes: c.files.bytes_added,
            })
            .collect()
    }

    /// `oldest_file` is in milliseconds. By it an overwrite that spared some partitions shows.
    pub fn add_writes(&mut self, oldest_file: Option<i64>) {
        let oldest_file = oldest_file.filter(|_| !self.table.layout.partitions.is_empty());
        self.table.writes = history::writes(&self.history(), oldest_file, now());
    }

    /// A partition that cannot be read must not pass for none. An unknown order just ends there.
    fn respell_layout(&mut self) -> Result<()> {
        let mut layout = self.table.layout.clone();
        for field in &mut layout.partitions {
            let unknown = || Error::Refused(format!("its partition field `{field}` is unknown"));
            field.column = self.table.column(&field.column).ok_or_else(unknown)?.name.clone();
        }
        layout.columns = self.spelled(layout.keys());
        self.table.layout = match (layout.columns.is_empty(), layout.partitions.is_empty()) {
            (false, _) => layout,
            (true, false) => Layout::partitioned(layout.partitions),
            (true, true) => Layout::default(),
        };
        Ok(())
    }

    fn spelled(&self, names: &[Name]) -> Vec<Name> {
        names.iter().map_while(|name| Some(self.table.column(name)?.name.clone())).collect()
    }

    /// The order that the table was last given, where it does not declare one itself.
    fn add_order(&mut self) {
        let declared = &self.table.layout;
        let is_intact = !self.since_record().iter().any(Commit::reorders);
        let own = self.record.as_ref().filter(|(record, _)| record.has_layout && is_intact);
        let by_engine =
            || Some(Layout::new(LayoutKind::Zorder, history::z_order_keys(&self.history())?));
        let Some(given) = own.map(|(record, _)| record.layout.clone()).or_else(by_engine) else {
            return;
        };
        let columns = self.spelled(given.keys());
        let is_declared = (declared.kind, &declared.columns) == (given.kind, &columns);
        if !columns.is_empty() && (declared.keys().is_empty() || is_declared) {
            let file_bytes = given.file_bytes.or(declared.file_bytes);
            self.table.layout =
                Layout { kind: given.kind, columns, file_bytes, ..declared.clone() };
        }
    }
}
