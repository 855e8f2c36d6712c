//! Turns one query into the scans and joins that it asks for.
//!
//! ```text
//! SQL text ─► lexer ─► parse ─► lower ─┐
//!                                      ├─► tree ─► push down ─► workload::Query
//! Spark plan ─────────► spark ─────────┘
//! ```
//!
//! One lenient grammar serves Spark, Databricks, Trino and DuckDB, because logs seldom say which
//! wrote them.

mod catalog;
mod constants;
mod dialect;
pub(crate) mod lexer;
mod limits;
mod lower;
pub(crate) mod overwrite;
mod parse;
pub(crate) mod spark;
mod table_phrase;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod translate;
mod tree;

pub(crate) use catalog::Catalog;
pub(crate) use constants::parse_time;
use serde::{Deserialize, Serialize};

use crate::workload::Query;

/// A longer statement is skipped. An `IN` list of 100,000 keys fits.
pub const MAX_STATEMENT_BYTES: usize = 4 << 20;
/// The deepest nesting of brackets, expressions, CTEs and views, in all.
pub const MAX_DEPTH: usize = 256;

/// Where a query looks for a table whose name is not fully qualified.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Namespace {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catalog: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
}

/// What a query's meaning depends on, apart from its text and its namespace.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub catalog: &'a Catalog<'a>,
    /// When it ran, in microseconds since 1970.
    pub now: Option<i64>,
}

pub(crate) struct Understood {
    pub query: Query,
    /// The first name that could not be traced to a base column, and why.
    pub untraced: Option<String>,
}

/// Why a query is skipped.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum SqlError {
    #[error("syntax not understood")]
    Syntax(String),
    #[error("nested more than {MAX_DEPTH} deep, or more than 64 subqueries deep")]
    TooDeep,
    #[error("statement longer than 4 MB")]
    TooLong,
    #[error("more than 5,000 terms chained in one expression")]
    TooManyTerms,
    #[error("too large once its CTEs and views are expanded")]
    TooComplex,
    #[error("ambiguous column `{0}`: qualify it with its table")]
    AmbiguousColumn(String),
    #[error("ambiguous table `{0}`: set a default schema, or qualify it in the statistics")]
    AmbiguousTable(String),
    #[error("reads no table")]
    NoTable,
    #[error("reads only a stream, which no layout changes")]
    OnlyStream,
}

pub(crate) fn understand(
    sql: &str,
    namespace: &Namespace,
    context: Context,
) -> Result<Understood, SqlError> {
    lower::lower(&parse::parse(sql)?, namespace, context)?.into_query()
}
