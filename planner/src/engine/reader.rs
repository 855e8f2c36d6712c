//! How each engine reads each table format.

use crate::Engine;
use crate::stats::Format;
use crate::units::GB;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reader {
    pub in_list: InList,
    /// `NOT IN` and `NOT LIKE 'x%'` skip the files that hold nothing else.
    pub skips_negated_lists: bool,
    /// `LIKE 'x_y%'` skips by the `x` that it starts with.
    pub uses_pattern_prefix: bool,
    /// `year(c)` and `date_trunc(unit, c)` become ranges of `c`.
    pub unwraps_time_functions: bool,
    /// A date column compared with a timestamp still skips.
    pub unwraps_date_as_timestamp: bool,
    /// Delta on Spark: filters on partition columns alone are run on the partition values. The
    /// others go to file statistics, where a file that lacks any of those used is read.
    pub splits_filters: bool,
    pub runtime: Runtime,
    /// The characters of a string that a bound keeps.
    pub text_prefix: usize,
    /// Rules that are not public, or that were not confirmed.
    pub assumption: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InList {
    /// From the least item to the greatest.
    OneRange,
    /// Each item up to this many; a longer list is one range.
    EachThenRange(usize),
    /// Each item up to this many; a longer list skips nothing.
    EachThenNothing(usize),
}

/// What the keys from a join's other side can skip while the query runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runtime {
    Partitions,
    /// Any file of a table this large. Past `keys` keys, only their least and greatest count.
    Files {
        min_table_bytes: u64,
        keys: usize,
    },
}

const DATABRICKS: &str = "Databricks does not publish how it clusters and skips. Open-source \
    Delta's rules are assumed, with runtime file pruning on tables of 10 GB or more.";
const ATHENA: &str = "Athena is assumed to skip files as Trino does.";
const DUCKDB: &str = "DuckDB is assumed to test each IN value, and to prune files at run time by \
    up to 50 join keys or else by their range.";

impl Reader {
    pub fn of(engine: Engine, format: Format) -> Self {
        let is_delta = format == Format::Delta;
        let spark = Reader {
            in_list: if is_delta { InList::OneRange } else { InList::EachThenNothing(200) },
            skips_negated_lists: !is_delta,
            uses_pattern_prefix: false,
            unwraps_time_functions: false,
            unwraps_date_as_timestamp: engine != Engine::Spark3,
            splits_filters: is_delta,
            runtime: Runtime::Partitions,
            text_prefix: if is_delta { 32 } else { 16 },
            assumption: None,
        };
        let trino = Reader {
            in_list: InList::EachThenRange(1000),
            skips_negated_lists: true,
            uses_pattern_prefix: true,
            unwraps_time_functions: true,
            splits_filters: false,
            runtime: Runtime::Files { min_table_bytes: 0, keys: 1000 },
            ..spark
        };
        match engine {
            Engine::Spark | Engine::Spark3 => spark,
            Engine::Databricks => Reader {
                runtime: Runtime::Files { min_table_bytes: 10 * GB, keys: usize::MAX },
                assumption: Some(DATABRICKS),
                ..spark
            },
            Engine::Trino => trino,
            Engine::Athena => Reader { assumption: Some(ATHENA), ..trino },
            Engine::Duckdb => Reader {
                skips_negated_lists: false,
                unwraps_time_functions: false,
                runtime: Runtime::Files { min_table_bytes: 0, keys: 50 },
                assumption: Some(DUCKDB),
                ..trino
            },
        }
    }
}
