use crate::Name;
use crate::units::format_bytes;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PlanError {
    #[error("the statistics have no table `{0}`; check its name against them")]
    UnknownTable(Name),
    #[error("`{name}` could be {}; qualify it", crate::name::joined(.tables))]
    AmbiguousTable { name: Name, tables: Vec<Name> },
    #[error("table `{table}` has no column `{column}`")]
    UnknownColumn { table: Name, column: Name },
    #[error("`{table}` cannot be laid out as {layout}: {why}")]
    Unwritable { table: Name, layout: String, why: &'static str },
    #[error(
        "laying `{table}` out as {layout} replaces the table, which changes its id and stops its streams; allow that with --allow-replace {table}"
    )]
    NeedsReplace { table: Name, layout: String },
    #[error("the pinned layouts rewrite {}, more than the budget of {}; raise it or drop a pin", format_bytes(*.pinned), format_bytes(*.budget))]
    PinsOverBudget { pinned: u64, budget: u64 },
    #[error("{0}")]
    Setting(&'static str),
}
