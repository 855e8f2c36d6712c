//! Figures as people read them.

use lakeplan_planner::plan::KeepReason;
use lakeplan_planner::settings::{Method, Metric};
use lakeplan_planner::stats::Level;
pub use lakeplan_planner::units::format_bytes as bytes;
use lakeplan_planner::{Engine, Layout, LayoutKind};

/// `12,345`
pub fn number(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// `1 table`, `2 tables`, `3 queries`
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match (count.try_into().unwrap_or(0), noun) {
        (1, _) => format!("1 {noun}"),
        (count, "query") => format!("{} queries", number(count)),
        (count, _) => format!("{} {noun}s", number(count)),
    }
}

pub fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// Never rounds to 0% or to 100% what is not.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        tiny if tiny > 0.0 && tiny < 0.5 => "<1%".into(),
        most if (99.5..100.0).contains(&most) => ">99%".into(),
        percent => format!("{percent:.0}%"),
    }
}

/// `82% less`, `5% more` or `no change`
pub fn change(before: u64, after: u64) -> String {
    let size = percent(share(before.abs_diff(after), before));
    match after.cmp(&before) {
        std::cmp::Ordering::Less => format!("{size} less"),
        std::cmp::Ordering::Equal => "no change".into(),
        std::cmp::Ordering::Greater => format!("{size} more"),
    }
}

pub fn signed_bytes(size: i64) -> String {
    format!("{}{}", if size < 0 { "−" } else { "" }, bytes(size.unsigned_abs()))
}

pub fn range([low, high]: [u64; 2]) -> String {
    format!("{} to {}", bytes(low), bytes(high))
}

pub fn payback(days: Option<f64>) -> String {
    days.map_or("never".into(), lakeplan_planner::units::format_days)
}

pub fn date(days: i64) -> String {
    lakeplan_planner::calendar::from_days(days).to_string()
}

/// As a pin is written, so that people can type it back.
pub fn layout(layout: &Layout) -> String {
    match layout.kind {
        LayoutKind::None if layout.partitions.is_empty() => "as written".into(),
        _ => layout.to_string(),
    }
}

/// Bare keys leave the kind of layout to the planner, and are shown as they were typed.
pub fn typed_layout(layout: &Layout) -> String {
    match layout.kind {
        LayoutKind::None => lakeplan_planner::name::joined(&layout.columns),
        _ => layout.to_string(),
    }
}

/// Why a priced layout is not on offer.
pub fn objection(reason: KeepReason) -> &'static str {
    match reason {
        KeepReason::WithinRange => "gain within the error",
        KeepReason::NotConfirmed => "fails on the latest queries",
        KeepReason::SlowPayback => "pays back too late",
        KeepReason::OverBudget => "over budget",
        KeepReason::Pinned => "table is pinned",
        KeepReason::NeedsReplace => "would replace the table",
        KeepReason::DynamicOverwrite => "unsafe with its overwrites",
        KeepReason::EngineCannotWrite => "engine cannot write it",
        KeepReason::NotChosen => "not the paper's choice",
        KeepReason::TooSmall => "table too small",
        _ => "no gain",
    }
}

pub fn engine(engine: Engine) -> &'static str {
    match engine {
        Engine::Spark => "Spark 4",
        Engine::Spark3 => "Spark 3.5, Fabric",
        Engine::Databricks => "Databricks",
        Engine::Trino => "Trino",
        Engine::Athena => "Athena",
        Engine::Duckdb => "DuckDB",
    }
}

pub fn method(method: Method) -> &'static str {
    match method {
        Method::Replay => "Replay the log",
        Method::PaperGreedy => "Paper, greedy",
        Method::PaperExact => "Paper, exact",
    }
}

pub fn metric(metric: Metric) -> &'static str {
    match metric {
        Metric::Columns => "Columns read",
        Metric::Files => "Whole files",
    }
}

pub fn level(level: Level) -> &'static str {
    match level {
        Level::Summary => "a summary alone, so the figures are rough",
        Level::Files => "its files' bounds, without a sample of rows",
        Level::Sample => "its files' bounds and a sample of rows",
    }
}

/// Messages are written to follow `error: `; on the page they stand alone.
pub fn sentence(text: &str) -> String {
    let first_word = text.split(' ').next().unwrap_or_default();
    let is_word = first_word.chars().all(|c| c.is_ascii_lowercase()) && first_word != "lakeplan";
    let (first, rest) = text.split_at(usize::from(is_word && !first_word.is_empty()));
    format!("{}{}.", first.to_ascii_uppercase(), rest.trim_end_matches('.'))
}
