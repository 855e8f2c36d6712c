//! The script as one `SELECT`, for platforms that run only SQL.

use super::{LISTED_FILES, Platform, VALUES_PER_ROW, Wanted};
use crate::Name;
use crate::ddl::quote::Dialect;
use crate::stats::history::MAX_COMMITS;

/// Writes the parts of one table.
struct Parts<'a> {
    table: &'a Wanted,
    platform: Platform,
    dialect: Dialect,
}

pub fn statement(tables: &[Wanted], platform: Platform) -> String {
    let dialect = if platform == Platform::Databricks { Dialect::Spark } else { Dialect::Trino };
    let parts: Vec<_> =
        tables.iter().flat_map(|table| Parts { table, platform, dialect }.all()).collect();
    format!(
        "-- Collects table statistics for lakeplan. It changes no table.\n\
         -- It reads the latest commits of each table, and its named columns twice.\n\
         -- Download the whole result as CSV.\n\
         SELECT lakeplan_table, part, about, data, count(*) OVER () AS total_rows FROM (\n{}\n) parts\n",
        parts.join("\nUNION ALL\n")
    )
}

impl Parts<'_> {
    fn all(&self) -> Vec<String> {
        let kept = serde_json::Value::from_iter(
            self.table.columns.iter().map(|column| column.parts().to_vec()),
        );
        let mut parts = vec![
            self.select("kept", "''", &self.dialect.string(&kept.to_string()), ""),
            self.schema(),
            self.files(),
        ];
        if self.platform == Platform::TrinoIceberg {
            parts.push(self.select("format", "'iceberg'", "'null'", ""));
        }
        parts.extend(self.history());
        parts.extend((!self.table.columns.is_empty()).then(|| self.sample()));
        parts
    }

    fn select(&self, part: &str, about: &str, data: &str, from: &str) -> String {
        let name = self.dialect.string(&self.table.name.to_string());
        format!(
            "SELECT {name} AS lakeplan_table, '{part}' AS part, {about} AS about, {data} AS data{from}"
        )
    }

    fn name(&self) -> String {
        self.dialect.name(&self.table.name)
    }

    /// One of Trino's metadata tables.
    fn beside(&self, suffix: &str) -> String {
        let mut parts = self.table.name.parts().to_vec();
        parts.last_mut().into_iter().for_each(|last| last.push_str(suffix));
        self.dialect.name(&Name::new(parts))
    }

    fn milliseconds(&self, time: &str) -> String {
        match self.dialect {
            Dialect::Spark => format!("unix_millis({time})"),
            Dialect::Trino => format!("CAST(to_unixtime({time}) * 1000 AS bigint)"),
        }
    }

    fn object(&self, fields: &[(&str, &str)]) -> String {
        let listed = |item: fn(&(&str, &str)) -> String| {
            fields.iter().map(item).collect::<Vec<_>>().join(",\n    ")
        };
        match self.dialect {
            Dialect::Spark => {
                let pairs = listed(|(key, value)| format!("'{key}', {value}"));
                self.json(&format!("named_struct({pairs})"))
            }
            Dialect::Trino => {
                let pairs = listed(|(key, value)| format!("('{key}', CAST({value} AS JSON))"));
                self.json(&format!("map_from_entries(ARRAY[{pairs}])"))
            }
        }
    }

    /// The latest commits or snapshots, a row for each.
    fn history(&self) -> Option<String> {
        let shortened = |map: &str| format!("transform_values({map}, (k, v) -> substr(v, 1, 200))");
        let latest = |table: &str, time: &str| {
            format!(
                "(SELECT * FROM {} ORDER BY {time} DESC LIMIT {MAX_COMMITS})",
                self.beside(table)
            )
        };
        let (part, fields, from) = match self.platform {
            Platform::Databricks => {
                let added = ["numOutputBytes", "numTargetBytesAdded", "numAddedBytes"];
                let added = added.map(|metric| format!("operationMetrics['{metric}']")).join(", ");
                let fields = self.object(&[
                    ("version", "version"),
                    ("timestamp", &self.milliseconds("`timestamp`")),
                    ("operation", "operation"),
                    ("operationParameters", &shortened("operationParameters")),
                    ("engineInfo", "engineInfo"),
                    ("userMetadata", "left(userMetadata, 8)"),
                    ("clusterId", "clusterId"),
                    ("addedBytes", &format!("coalesce({added})")),
                ]);
                (
                    "commit",
                    fields,
                    format!("(DESCRIBE HISTORY {} LIMIT {MAX_COMMITS})", self.name()),
                )
            }
            Platform::TrinoDelta => {
                let fields = self.object(&[
                    ("version", "version"),
                    ("timestamp", &self.milliseconds("\"timestamp\"")),
                    ("operation", "operation"),
                    ("operationParameters", &shortened("operation_parameters")),
                    ("clusterId", "cluster_id"),
                ]);
                ("commit", fields, latest("$history", "\"timestamp\""))
            }
            Platform::TrinoIceberg => {
                let summary = "map_filter(summary, (k, v) -> regexp_like(k, '^(added-|total-|replace-|lakeplan)'))";
                let fields = self.object(&[
                    ("id", &self.text("snapshot_id")),
                    ("parent", &self.text("parent_id")),
                    ("timestamp", &self.milliseconds("committed_at")),
                    ("operation", "operation"),
                    ("summary", summary),
                ]);
                ("snapshot", fields, latest("$snapshots", "committed_at"))
            }
            Platform::Spark | Platform::AthenaDelta => return None,
        };
        let now = self.text(&self.milliseconds("current_timestamp"));
        Some(self.select(part, &now, &fields, &format!("\nFROM {from} latest")))
    }

    fn text(&self, value: &str) -> String {
        format!(
            "CAST({value} AS {})",
            if self.dialect == Dialect::Spark { "STRING" } else { "varchar" }
        )
    }

    /// A value of any type as text. Spark would print a timestamp without its zone.
    fn cell(&self, value: &str) -> String {
        let cut = format!("substr({}, 1, 64)", self.text(value));
        match self.dialect {
            Dialect::Spark => format!(
                "if(typeof({value}) = 'timestamp', btrim(to_json(array({value})), '[]\"'), {cut})"
            ),
            Dialect::Trino => cut,
        }
    }

    fn array(&self, cells: impl IntoIterator<Item = String>) -> String {
        let cells = cells.into_iter().collect::<Vec<_>>().join(",\n      ");
        if self.dialect == Dialect::Spark {
            format!("array({cells})")
        } else {
            format!("ARRAY[{cells}]")
        }
    }

    fn json(&self, value: &str) -> String {
        if self.dialect == Dialect::Spark {
            format!("to_json({value})")
        } else {
            format!("json_format(CAST({value} AS JSON))")
        }
    }

    /// Packs the `cells` of `rows`, which are numbered by `n`, into as few rows as fit.
    fn chunks(&self, part: &str, about: &str, rows: &str, width: usize, most: usize) -> String {
        let gathered =
            if self.dialect == Dialect::Spark { "collect_list(cells)" } else { "array_agg(cells)" };
        let step = (VALUES_PER_ROW / width).max(1);
        self.select(
            part,
            about,
            &self.json(gathered),
            &format!("\nFROM (\n  {rows}\n) numbered WHERE n <= {most} GROUP BY floor(n / {step})"),
        )
    }

    fn schema(&self) -> String {
        if self.dialect == Dialect::Spark {
            let from =
                format!("\nFROM (SELECT typeof(struct(*)) AS t FROM {} LIMIT 1) one", self.name());
            return self.select("struct", "''", &self.json("array(t)"), &from);
        }
        let mut parts = self.table.name.parts().iter().rev();
        let lowered = |part: &String| self.dialect.string(&part.to_lowercase());
        let table = parts.next().map(lowered).unwrap_or_default();
        let schema = parts.next().map_or("current_schema".to_owned(), lowered);
        let catalog =
            parts.next().map(|catalog| self.dialect.identifier(catalog) + ".").unwrap_or_default();
        let from = format!(
            "\nFROM {catalog}information_schema.columns WHERE table_schema = {schema} AND table_name = {table}"
        );
        self.select(
            "column",
            &self.text("ordinal_position"),
            &self.json("ARRAY[column_name, data_type]"),
            &from,
        )
    }

    fn files(&self) -> String {
        let (path, size, join) = match self.platform {
            Platform::TrinoIceberg => {
                let files = self.beside("$files");
                (
                    "\"$path\"",
                    "0",
                    format!(
                        " JOIN (SELECT file_path, file_size_in_bytes FROM {files}) sizes ON file_path = path"
                    ),
                )
            }
            Platform::TrinoDelta | Platform::AthenaDelta => {
                ("\"$path\"", "max(\"$file_size\")", String::new())
            }
            _ => ("_metadata.file_path", "max(_metadata.file_size)", String::new()),
        };
        let bytes = if join.is_empty() { "size" } else { "file_size_in_bytes" };
        let bounds =
            self.table.columns.iter().map(|column| self.dialect.name(column)).flat_map(|column| {
                [
                    self.cell(&format!("min({column})")),
                    self.cell(&format!("max({column})")),
                    self.text(&format!("count(*) - count({column})")),
                ]
            });
        let written = match self.platform {
            Platform::Databricks => Some("max(_metadata.file_modification_time)"),
            Platform::TrinoDelta => Some("max(\"$file_modified_time\")"),
            _ => None,
        };
        let written = written.map(|time| self.text(&self.milliseconds(time)));
        let bounds = self.array([self.text("count(*)")].into_iter().chain(bounds).chain(written));
        let totals = ["sum(records)".to_owned(), format!("sum({bytes})"), "count(*)".to_owned()];
        let totals = totals.map(|total| self.text(&format!("{total} OVER ()"))).join(" || ',' || ");
        let rows = format!(
            "SELECT concat({}, bounds) AS cells, row_number() OVER (ORDER BY rand()) AS n,\n    \
             {totals} || ',' || max(path) OVER () AS totals\n  \
             FROM (\n    SELECT {path} AS path, {size} AS size, count(*) AS records, {bounds} AS bounds\n    \
             FROM {} GROUP BY 1\n  ) files{join}",
            self.array([self.text(bytes)]),
            self.name()
        );
        self.chunks("files", "max(totals)", &rows, 2 + 3 * self.table.columns.len(), LISTED_FILES)
    }

    fn sample(&self) -> String {
        let Wanted { columns, sample_rows, .. } = self.table;
        let cells = self.array(columns.iter().map(|column| self.cell(&self.dialect.name(column))));
        let rows = format!(
            "SELECT cells, row_number() OVER (ORDER BY lakeplan_draw) AS n FROM (\n    \
             SELECT {cells} AS cells, rand() AS lakeplan_draw\n    \
             FROM {} ORDER BY lakeplan_draw LIMIT {sample_rows}\n  ) drawn",
            self.name()
        );
        self.chunks("sample", "''", &rows, columns.len(), *sample_rows)
    }
}
