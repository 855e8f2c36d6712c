//! What each function name means, across dialects.

use super::{Expr, Op};
use crate::ColumnType;
use crate::calendar::MICROS_PER_DAY;
use crate::predicate::{Literal, Operand};

const AGGREGATES: [&str; 36] = [
    "sum",
    "count",
    "min",
    "max",
    "avg",
    "mean",
    "median",
    "mode",
    "first",
    "last",
    "any_value",
    "arbitrary",
    "every",
    "some",
    "any",
    "min_by",
    "max_by",
    "arg_min",
    "arg_max",
    "count_if",
    "corr",
    "variance",
    "std",
    "skewness",
    "kurtosis",
    "listagg",
    "list",
    "histogram",
    "grouping",
    "grouping_id",
    "try_sum",
    "try_avg",
    "bit_and",
    "bit_or",
    "checksum",
    "geometric_mean",
];
const AGGREGATE_PREFIXES: [&str; 9] =
    ["approx_", "bool_", "collect_", "covar_", "percentile", "quantile", "regr_", "stddev", "var_"];

/// `name` is in lower case.
pub fn is_aggregate(name: &str) -> bool {
    AGGREGATES.contains(&name)
        || name.ends_with("_agg")
        || AGGREGATE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// A call to the function `name`, in lower case, in a query that ran at `now`.
pub fn call(name: &str, mut arguments: Vec<Expr>, now: Option<i64>) -> Expr {
    let clock =
        |literal: Option<Literal>| Expr::Constant(literal.map_or(Operand::Unknown, Operand::Clock));
    let op = match (name, arguments.len()) {
        ("current_date" | "curdate" | "today", 0) => {
            return clock(now.map(|now| Literal::Date(now.div_euclid(MICROS_PER_DAY))));
        }
        ("current_timestamp" | "now" | "getdate" | "localtimestamp", _) => {
            return clock(now.map(Literal::Timestamp));
        }
        ("unix_timestamp", 0) => return call(name, vec![clock(now.map(Literal::Timestamp))], now),
        ("date" | "to_date" | "from_iso8601_date", 1) => Op::Cast(ColumnType::Date),
        ("timestamp" | "to_timestamp" | "from_iso8601_timestamp", 1) => {
            Op::Cast(ColumnType::Timestamp)
        }
        ("string" | "int" | "bigint" | "double", 1) => Op::Cast(name.into()),
        ("isnull", 1) => Op::IsNull,
        ("isnotnull", 1) => return Expr::apply(Op::IsNull, arguments).negated_if(true),
        ("startswith" | "starts_with" | "prefix", 2) => Op::StartsWith,
        ("trunc", 2) if arguments[1].as_text().is_some() => {
            arguments.swap(0, 1);
            Op::Scalar("date_trunc".into())
        }
        ("if" | "iff", 3) if arguments[0] == Expr::TRUE => return arguments.swap_remove(1),
        ("if" | "iff", 3) if arguments[0] == Expr::FALSE => return arguments.swap_remove(2),
        ("rand" | "random" | "randn" | "uuid" | "shuffle" | "monotonically_increasing_id", _) => {
            Op::Volatile
        }
        // Each makes many values of one, so a constant argument gives no constant.
        (
            "explode" | "explode_outer" | "posexplode" | "inline" | "stack" | "unnest"
            | "input_file_name",
            _,
        ) => Op::Subquery,
        _ if is_aggregate(name) => Op::Aggregate,
        _ => Op::Scalar(name.to_owned().into()),
    };
    Expr::apply(op, arguments)
}
