//! An overwrite of a table with its own rows, which puts each row in a file of our choosing.
//!
//! The rows always come from the table as it is, and the commit fails if that would lose a write.
//! Delta takes it as `dataChange=false`. Iceberg is told the snapshot that was read, and fails if
//! any row was added or deleted since.

use super::change::Change;
use super::cuts::Route;
use super::quote::{Dialect, list};
use super::replace::{guards, spark_guard};
use super::statement::{Statement, Target};
use super::{Step, note, with_settings};
use crate::Name;
use crate::stats::Format;
use crate::stats::history::OWN_COMMIT;

/// The session setting whose text Delta keeps with each commit.
pub const COMMIT_NOTE: &str = "spark.databricks.delta.commitInfo.userMetadata";
/// The session variable of [`Statement::FindSnapshot`].
pub(super) const SNAPSHOT: &str = "lakeplan_snapshot";
const FILE: &str = "lakeplan_file";

#[derive(Clone, Debug, PartialEq)]
pub struct Rearrange {
    pub format: Format,
    /// The shuffle partitions. Each that gets a row writes one file.
    pub files: usize,
    pub placing: Placing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Placing {
    /// By a tree of cuts, and inside each file by a column, if the tree has one.
    Cuts { route: Route, order: Option<Name> },
    /// As in an earlier version, in which a row is recognised by these columns. Rows that it
    /// lacks stay with those of their present file.
    AsIn { version: u64, columns: Vec<Name> },
}

pub(super) fn steps(change: &Change, files: usize, placing: Placing) -> Vec<Step> {
    let format = change.table.format;
    let mut settings = vec![("spark.sql.sources.partitionOverwriteMode".into(), "static".into())];
    let mut steps = match format {
        Format::Delta => {
            settings.push((COMMIT_NOTE.into(), OWN_COMMIT.into()));
            let risk = "Rewrites the files and changes no row. It fails, with nothing lost, if \
                        rows are deleted meanwhile.";
            [guards(change), vec![note(risk)]].concat()
        }
        Format::Iceberg => vec![
            note(
                "Rewrites the files and changes no row. It fails, with nothing lost, if the table \
                 is written meanwhile, and stops on row lineage. Iceberg records it as an \
                 overwrite, at which a Spark stream stops unless it sets \
                 streaming-skip-overwrite-snapshots. Run it as someone who sees every row unmasked.",
            ),
            Step::Run(Statement::DeclareSnapshot),
            Step::Run(Statement::FindSnapshot),
        ],
    };
    steps.push(Step::Run(Statement::Rearrange(Rearrange { format, files, placing })));
    with_settings(settings, steps)
}

/// A client that carries on after an error is left with a null, which the overwrite fails on.
pub(super) fn find_snapshot(table: &str) -> String {
    format!(
        "SET VAR {SNAPSHOT} = (\n  SELECT string(snapshot_id) FROM {table}.refs WHERE name = 'main'\n  \
         AND (SELECT assert_true(count(first_row_id) = 0, 'the table tracks rows')\n    \
         FROM {table}.data_files) IS NULL)"
    )
}

impl Rearrange {
    pub(super) fn sql(&self, target: &Target) -> String {
        let (table, query) = (target.sql(), self.query(target));
        if self.format == Format::Delta {
            let options = "dataChange = false, optimizeWrite = false";
            return format!("INSERT OVERWRITE {table} WITH ({options})\n{query}");
        }
        let start = format!(
            "INSERT OVERWRITE {table} WITH (\n  `isolation-level` = 'serializable', \
             `snapshot-property.{OWN_COMMIT}` = true,\n  `use-table-distribution-and-ordering` = \
             false, `fanout-enabled` = true,\n  `target-file-size-bytes` = {}, \
             `validate-from-snapshot-id` = ",
            i64::MAX
        );
        let [start, end] = [start, format!(")\n{query}")].map(|sql| quoted(&sql));
        format!("EXECUTE IMMEDIATE {start} || {SNAPSHOT} || {end}")
    }

    fn query(&self, target: &Target) -> String {
        let guard = match self.format {
            Format::Delta => format!("\n  {}", spark_guard(target)),
            Format::Iceberg => String::new(),
        };
        match &self.placing {
            Placing::Cuts { route, order } => {
                let order = order.as_ref().map(|column| Dialect::Spark.name(column));
                format!(
                    "SELECT * EXCEPT ({FILE}) FROM (\n  SELECT /*+ REPARTITION({}, {FILE}) */ *,\n    \
                     {} AS {FILE}\n  FROM {}{guard}){}",
                    self.files,
                    route.case("    "),
                    target.sql(),
                    order.map(|column| format!("\nSORT BY {column}")).unwrap_or_default()
                )
            }
            Placing::AsIn { version, columns } => self.as_in(target, *version, columns, &guard),
        }
    }

    /// The rows meet one left join to a unique key, which neither drops nor repeats any. Where a
    /// row goes depends only on its values and its file, so a task that is retried agrees.
    fn as_in(&self, target: &Target, version: u64, columns: &[Name], guard: &str) -> String {
        let (now, files) = (target.sql(), self.files);
        let then = format!("{now} VERSION AS OF {version}");
        let path = if self.format == Format::Delta { "_metadata.file_path" } else { "_file" };
        let columns = columns.iter().map(|column| Dialect::Spark.name(column));
        let identity = format!("xxhash64({}) hash, {path} path", list(columns.chain(["0".into()])));
        // Equal rows are told apart by counting them.
        let [present, earlier] = [&now, &then].map(|from| {
            format!(
                "(SELECT *, row_number() OVER (PARTITION BY hash ORDER BY path) nth FROM (\n    \
                 SELECT {identity}, monotonically_increasing_id() place FROM {from}))"
            )
        });
        // So many draws leave no partition without a number that Spark hashes to it.
        let draws = 40 * files;
        let moves = format!(
            "SELECT /*+ BROADCAST(c, d) */ a.hash, a.path, min(number) number, \
             min(coalesce(b.place, a.place)) place\n  \
             FROM {present} a\n  LEFT JOIN {earlier} b ON a.hash = b.hash AND a.nth = b.nth\n  \
             LEFT JOIN (SELECT path, pmod(row_number() OVER (ORDER BY path), {files}) slot FROM (\n    \
             SELECT {path} path FROM {then} UNION SELECT {path} FROM {now})) c\n    \
             ON c.path = coalesce(b.path, a.path)\n  \
             LEFT JOIN (SELECT pmod(hash(id), {files}) slot, min(id) number FROM range({draws}) \
             GROUP BY 1) d\n    ON d.slot = c.slot\n  GROUP BY 1, 2"
        );
        format!(
            "SELECT whole.* FROM (SELECT /*+ REPARTITION({files}, number) */ whole, number, place\n\
             FROM (SELECT struct(*) whole, {identity} FROM {now}{guard})\n\
             LEFT JOIN (\n  {moves}) USING (hash, path))\nSORT BY place"
        )
    }
}

/// A statement as a string that keeps its lines.
fn quoted(sql: &str) -> String {
    let lines: Vec<_> = sql.split('\n').map(|line| Dialect::Spark.escaped(line)).collect();
    format!("'{}'", lines.join("\n"))
}
