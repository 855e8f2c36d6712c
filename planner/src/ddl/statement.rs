//! Every statement that lakeplan prints or runs, and its text on each engine.

use std::collections::BTreeMap;

use super::quote::{Dialect, list};
use super::rearrange::{self, Rearrange, SNAPSHOT};
use super::replace::{Check, Copy, Role};
use crate::layout::{PartitionField, Transform};
use crate::stats::Table;
use crate::{ColumnType, Engine, LayoutKind, Name, Value};

/// The session variable of [`Statement::FindIfEvolved`].
const EVOLVED: &str = "lakeplan_evolved";

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// A session setting. Both parts are lakeplan's own text.
    Set {
        key: String,
        value: String,
    },
    Reset(String),
    SetProperties(BTreeMap<String, String>),
    UnsetProperties(Vec<String>),
    /// No keys is `NONE`.
    ClusterBy(Vec<Name>),
    /// Delta's OPTIMIZE; without keys it compacts, or clusters what is not yet clustered.
    Optimize {
        part: Part,
        zorder: Vec<Name>,
    },
    OptimizeFull,
    ComputeDeltaStatistics,
    DeclareSnapshot,
    /// Notes the Iceberg snapshot that a [`Statement::Rearrange`] starts from.
    FindSnapshot,
    Rearrange(Rearrange),
    AddPartitionField(PartitionField),
    DropPartitionField(PartitionField),
    DeclareEvolved,
    /// Finds whether an earlier run has left every file in these Iceberg partitions.
    FindIfEvolved(Vec<PartitionField>),
    UnlessEvolved(Box<Statement>),
    WriteOrderedBy(Vec<Name>),
    WriteUnordered,
    WriteDistributedByPartition,
    RewriteDataFiles {
        kind: LayoutKind,
        keys: Vec<Name>,
        options: BTreeMap<String, String>,
        part: Part,
    },
    /// Trino's partition evolution.
    SetPartitioning(Vec<PartitionField>),
    /// Trino's and Athena's OPTIMIZE.
    Compact {
        below_bytes: Option<u64>,
        from: Option<Bound>,
    },
    Check(Check),
    Copy(Copy),
    Rename {
        from: Role,
        to: Role,
    },
}

/// The partitions that meet both conditions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Part {
    pub from: Option<Bound>,
    /// See [`super::Scope::condition`].
    pub condition: Option<String>,
}

impl From<Option<Bound>> for Part {
    fn from(from: Option<Bound>) -> Self {
        Part { from, condition: None }
    }
}

/// The rows whose `column` is at least `value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub column: Name,
    pub column_type: ColumnType,
    pub value: Value,
}

/// How statements refer to a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Addressing {
    #[default]
    Name,
    /// By its location, for Delta tables on Spark that are in no catalog.
    Path,
}

/// A table on an engine.
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) engine: Engine,
    pub(super) name: Name,
    /// Stands for the name in a dbt hook.
    pub(super) placeholder: Option<&'static str>,
}

impl Target {
    pub fn new(table: &Table, engine: Engine) -> Self {
        let name = path(table).map_or(table.name.clone(), |path| Name::new(["delta", &path]));
        Target { engine, name, placeholder: None }
    }

    /// The table's name, quoted for a query.
    pub fn sql(&self) -> String {
        self.placeholder.map_or_else(|| self.dialect().name(&self.name), str::to_owned)
    }

    pub(super) fn dialect(&self) -> Dialect {
        Dialect::of(self.engine)
    }

    pub(super) fn catalog(&self) -> Option<&String> {
        self.name.parts().first().filter(|_| self.name.parts().len() > 2)
    }
}

/// The location of a table that is known by nothing else.
pub(super) fn path(table: &Table) -> Option<String> {
    let is_path = |text: &str| text.starts_with('/') || text.contains(":/");
    let (last, all) = (table.name.last(), table.name.parts().join("."));
    match table.name.parts() {
        [_] | [_, _] if is_path(last) && !is_path(&table.name.parts()[0]) => Some(last.to_owned()),
        _ => is_path(&all).then_some(all),
    }
}

impl Statement {
    /// Without a closing semicolon.
    pub fn sql(&self, target: &Target) -> String {
        use Statement::*;
        let (table, dialect) = (target.sql(), target.dialect());
        let alter = |action: String| format!("ALTER TABLE {table} {action}");
        match self {
            Set { key, value } => format!("SET {} = {value}", setting(target, key)),
            Reset(key) => format!("RESET {}", setting(target, key)),
            SetProperties(properties) => alter(format!("SET {}", table_properties(properties))),
            UnsetProperties(keys) => {
                let keys = list(keys.iter().map(|key| dialect.string(key)));
                alter(format!("UNSET TBLPROPERTIES IF EXISTS ({keys})"))
            }
            ClusterBy(keys) if keys.is_empty() => alter("CLUSTER BY NONE".into()),
            ClusterBy(keys) => alter(format!("CLUSTER BY ({})", dialect.names(keys))),
            Optimize { part, zorder } if zorder.is_empty() => {
                format!("OPTIMIZE {table}{}", part.filter(dialect))
            }
            Optimize { part, zorder } => {
                let (filter, keys) = (part.filter(dialect), dialect.names(zorder));
                format!("OPTIMIZE {table}{filter} ZORDER BY ({keys})")
            }
            OptimizeFull => format!("OPTIMIZE {table} FULL"),
            ComputeDeltaStatistics => format!("ANALYZE TABLE {table} COMPUTE DELTA STATISTICS"),
            AddPartitionField(field) => {
                alter(format!("ADD PARTITION FIELD {}", spark_field(field)))
            }
            DropPartitionField(field) => {
                alter(format!("DROP PARTITION FIELD {}", spark_field(field)))
            }
            DeclareEvolved => format!("DECLARE OR REPLACE VARIABLE {EVOLVED} BOOLEAN"),
            FindIfEvolved(fields) => find_if_evolved(&table, fields),
            UnlessEvolved(statement) => {
                let statement = dialect.string(&statement.sql(target));
                format!("EXECUTE IMMEDIATE if({EVOLVED}, 'SELECT 1',\n  {statement})")
            }
            WriteOrderedBy(keys) => alter(format!("WRITE ORDERED BY {}", dialect.names(keys))),
            WriteUnordered => alter("WRITE UNORDERED".into()),
            WriteDistributedByPartition => alter("WRITE DISTRIBUTED BY PARTITION".into()),
            RewriteDataFiles { kind, keys, options, part } => {
                rewrite_data_files(target, *kind, keys, options, part)
            }
            SetPartitioning(fields) => {
                alter(format!("SET PROPERTIES partitioning = {}", trino_partitioning(fields)))
            }
            Compact { below_bytes, from } => {
                compact(target, *below_bytes) + &Part::from(from.clone()).filter(dialect)
            }
            DeclareSnapshot => format!("DECLARE OR REPLACE VARIABLE {SNAPSHOT} STRING"),
            FindSnapshot => rearrange::find_snapshot(&table),
            Rearrange(rearrange) => rearrange.sql(target),
            Check(check) => check.sql(target),
            Copy(copy) => copy.sql(target),
            Rename { from, to } => Role::rename(target, *from, *to),
        }
    }
}

/// Trino's settings belong to a catalog.
fn setting(target: &Target, key: &str) -> String {
    match (target.dialect(), target.catalog()) {
        (Dialect::Trino, Some(catalog)) => {
            format!("SESSION {}.{key}", Dialect::Trino.identifier(catalog))
        }
        _ => key.to_owned(),
    }
}

pub(super) fn table_properties(properties: &BTreeMap<String, String>) -> String {
    let string = |text| Dialect::Spark.string(text);
    let pairs =
        properties.iter().map(|(key, value)| format!("{} = {}", string(key), string(value)));
    match pairs.collect::<Vec<_>>().as_slice() {
        [only] => format!("TBLPROPERTIES ({only})"),
        pairs => format!("TBLPROPERTIES (\n  {})", pairs.join(",\n  ")),
    }
}

impl Part {
    fn sql(&self, dialect: Dialect) -> Option<String> {
        let from = self.from.iter().map(|bound| bound.sql(dialect));
        let condition = self.condition.iter().map(|sql| format!("({sql})"));
        from.chain(condition).reduce(|a, b| format!("{a} AND {b}"))
    }

    fn filter(&self, dialect: Dialect) -> String {
        self.sql(dialect).map(|sql| format!(" WHERE {sql}")).unwrap_or_default()
    }
}

impl Bound {
    pub(super) fn sql(&self, dialect: Dialect) -> String {
        let text = self.column_type.format(&self.value);
        let spaced = text.replace('T', " ");
        let literal = match (&self.column_type, dialect) {
            (ColumnType::Date, _) => format!("DATE '{text}'"),
            (ColumnType::TimestampNtz, Dialect::Spark) => format!("TIMESTAMP_NTZ '{spaced}'"),
            (ColumnType::Timestamp | ColumnType::TimestampNtz, _) => {
                format!("TIMESTAMP '{}'", spaced.replace('Z', " UTC"))
            }
            (ColumnType::Float | ColumnType::Double, _) => format!("CAST('{text}' AS DOUBLE)"),
            (ColumnType::String | ColumnType::Other(_), _) => dialect.string(&text),
            _ => text,
        };
        format!("{} >= {literal}", dialect.name(&self.column))
    }
}

/// A transform's function, and the number that it takes.
fn function(transform: Transform) -> Option<(&'static str, Option<u32>)> {
    Some(match transform {
        Transform::Identity => return None,
        Transform::Year => ("year", None),
        Transform::Month => ("month", None),
        Transform::Day => ("day", None),
        Transform::Hour => ("hour", None),
        Transform::Bucket(count) => ("bucket", Some(count)),
        Transform::Truncate(width) => ("truncate", Some(width)),
    })
}

pub(super) fn spark_field(field: &PartitionField) -> String {
    let column = Dialect::Spark.name(&field.column);
    match function(field.transform) {
        None => column,
        Some((function, None)) => format!("{function}s({column})"),
        Some((function, Some(number))) => format!("{function}({number}, {column})"),
    }
}

/// Trino takes the number second, and a nested column as one quoted name.
pub(super) fn trino_field(field: &PartitionField) -> String {
    let column = Name::new([field.column.parts().join(".").to_lowercase()]);
    let column = Dialect::Trino.name_if_needed(&column);
    match function(field.transform) {
        None => column,
        Some((function, None)) => format!("{function}({column})"),
        Some((function, Some(number))) => format!("{function}({column}, {number})"),
    }
}

pub(super) fn trino_partitioning(fields: &[PartitionField]) -> String {
    trino_array(fields.iter().map(trino_field))
}

pub(super) fn trino_array(items: impl Iterator<Item = String>) -> String {
    format!("ARRAY[{}]", list(items.map(|item| Dialect::Trino.string(&item))))
}

/// Iceberg names a field after its column and its transform, and has no table that lists fields.
fn find_if_evolved(table: &str, fields: &[PartitionField]) -> String {
    let name = |field: &PartitionField| {
        let column = field.column.parts().join(".");
        match function(field.transform) {
            None => column,
            Some((function, None)) => format!("{column}_{function}"),
            Some(("truncate", Some(width))) => format!("{column}_trunc_{width}"),
            Some((function, Some(number))) => format!("{column}_{function}_{number}"),
        }
    };
    let mut names: Vec<_> = fields.iter().map(name).collect();
    names.sort();
    let names = list(names.iter().map(|name| Dialect::Spark.string(name)));
    format!(
        "SET VAR {EVOLVED} = (\n  \
         SELECT count(DISTINCT spec_id) = 1 AND array({names}) = array_sort(array_distinct(\n    \
         flatten(collect_list(json_object_keys(get_json_object(to_json(struct(*)), \
         '$.partition'))))))\n  FROM {table}.data_files)"
    )
}

fn rewrite_data_files(
    target: &Target,
    kind: LayoutKind,
    keys: &[Name],
    options: &BTreeMap<String, String>,
    part: &Part,
) -> String {
    let string = |text: &str| Dialect::Spark.string(text);
    let mut arguments = vec![format!("table => {}", string(&target.sql()))];
    arguments.push(format!("strategy => '{}'", if keys.is_empty() { "binpack" } else { "sort" }));
    if matches!(kind, LayoutKind::Zorder | LayoutKind::Hilbert) {
        let curve = format!("{kind}({})", Dialect::Spark.names(keys));
        arguments.push(format!("sort_order => {}", string(&curve)));
    }
    let options = options.iter().flat_map(|(key, value)| [string(key), string(value)]);
    arguments.push(format!("options => map({})", list(options)));
    arguments.extend(part.sql(Dialect::Spark).map(|sql| format!("where => {}", string(&sql))));
    let catalog = target.catalog().map(|catalog| Dialect::Spark.identifier(catalog) + ".");
    let (catalog, arguments) = (catalog.unwrap_or_default(), arguments.join(",\n  "));
    format!("CALL {catalog}system.rewrite_data_files(\n  {arguments})")
}

pub(super) fn without_catalog(name: &Name) -> Name {
    Name::new(&name.parts()[name.parts().len().saturating_sub(2)..])
}

pub(super) fn compact(target: &Target, below_bytes: Option<u64>) -> String {
    if target.engine == Engine::Athena {
        // Athena reads this statement with its Hive parser, which knows no catalogs.
        let name = Dialect::Spark.name_if_needed(&without_catalog(&target.name));
        return format!(
            "OPTIMIZE {} REWRITE DATA USING BIN_PACK",
            target.placeholder.unwrap_or(&name)
        );
    }
    let threshold = below_bytes.map(|bytes| format!("(file_size_threshold => '{bytes}B')"));
    format!("ALTER TABLE {} EXECUTE optimize{}", target.sql(), threshold.unwrap_or_default())
}
