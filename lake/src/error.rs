//! What can go wrong with a real table.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} does not exist")]
    NotFound(String),
    #[error("{place}: {problem}")]
    At { place: String, problem: String },
    #[error("{0} holds no Delta table; name a folder that has a _delta_log, or a folder of those")]
    NoTables(String),
    #[error("the lake has no table named `{name}`; it has: {known}")]
    UnknownTable { name: String, known: String },
    #[error("{0}; make a new plan from fresh statistics")]
    StalePlan(String),
    #[error("{0}. Rewrite it with Spark instead: `lakeplan ddl` prints the statements")]
    NeedsSpark(String),
    /// The request is understood, and cannot be met.
    #[error("{0}")]
    Refused(String),
    #[error("interrupted; nothing was committed")]
    Interrupted,
    #[error(
        "interrupted; Spark runs nothing more for lakeplan. The same command carries on from here"
    )]
    Cancelled,
    #[error(
        "{0}. Spark drops a statement after five minutes without its client; then run this again"
    )]
    Lost(String),
    /// Spark refused a statement, or failed at it.
    #[error("Spark: {0}")]
    Spark(String),
    /// Another writer came first, and Spark committed nothing.
    #[error("Spark: {0}")]
    Conflict(String),
    #[error("{0}")]
    Arrow(String),
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Error::Arrow(error.to_string())
    }
}

impl Error {
    pub(crate) fn at(place: impl Display, problem: impl Display) -> Self {
        Error::At { place: place.to_string(), problem: problem.to_string() }
    }
}

/// Names the file that a library's error is about.
pub(crate) trait At<T> {
    fn at(self, place: impl Display) -> Result<T>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, place: impl Display) -> Result<T> {
        self.map_err(|problem| Error::at(place, problem))
    }
}
