//! Works out expressions of constants, as an engine does before it prunes.

use std::cmp::Ordering;

use jiff::Span;
use jiff::civil::{Date, DateTime};

use crate::ColumnType;
use crate::calendar::{self, MICROS_PER_DAY, MICROS_PER_HOUR};
use crate::predicate::{Literal, TimeUnit};
use crate::value::scaled;

/// Stands for a parameter, as any text with a template hole does.
pub const HOLE: &str = "{{}}";

pub fn has_hole(text: &str) -> bool {
    text.contains("{{") || text.contains("${")
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    months: i64,
    micros: i64,
}

/// A unit of time, and how files could be told apart by it.
#[derive(Clone, Copy)]
pub struct Unit {
    length: Interval,
    pub truncation: Option<TimeUnit>,
}

impl Unit {
    pub fn named(name: &str) -> Option<Unit> {
        let (months, micros, truncation) = match name.to_ascii_lowercase().trim_end_matches('s') {
            "year" | "yyyy" | "yy" => (12, 0, Some(TimeUnit::Year)),
            "quarter" => (3, 0, Some(TimeUnit::Quarter)),
            "month" | "mon" | "mm" => (1, 0, Some(TimeUnit::Month)),
            "week" => (0, 7 * MICROS_PER_DAY, Some(TimeUnit::Week)),
            "day" | "dd" => (0, MICROS_PER_DAY, Some(TimeUnit::Day)),
            "hour" => (0, MICROS_PER_HOUR, Some(TimeUnit::Hour)),
            "minute" => (0, 60_000_000, None),
            "second" => (0, 1_000_000, None),
            "millisecond" => (0, 1_000, None),
            _ => return None,
        };
        Some(Unit { length: Interval { months, micros }, truncation })
    }
}

impl Interval {
    /// Reads `3 months -2 days`.
    pub fn parse(text: &str) -> Option<Interval> {
        let words: Vec<_> = text.split_whitespace().collect();
        words.chunks(2).try_fold(Interval::default(), |sum, pair| {
            let part = Unit::named(pair.get(1)?)?.length.times(pair[0].parse().ok()?)?;
            let months = sum.months.checked_add(part.months)?;
            Some(Interval { months, micros: sum.micros.checked_add(part.micros)? })
        })
    }

    pub fn times(self, factor: i64) -> Option<Interval> {
        let months = self.months.checked_mul(factor)?;
        Some(Interval { months, micros: self.micros.checked_mul(factor)? })
    }

    pub fn after(self, start: &Literal) -> Option<Literal> {
        let time = time_of(start)?.checked_add(Span::new().try_months(self.months).ok()?).ok()?;
        let micros = calendar::to_micros(time).checked_add(self.micros)?;
        Some(match is_date(start) && self.micros % MICROS_PER_DAY == 0 {
            true => Literal::Date(micros.div_euclid(MICROS_PER_DAY)),
            false => Literal::Timestamp(micros),
        })
    }
}

/// Reads a date or a time that starts with its year, as leniently as engines do: `2000-3-1`,
/// `2000/03/01 9:30`, `2000-03-01 09:30:00 UTC`.
pub fn parse_time(text: &str) -> Option<i64> {
    let text = text.trim();
    text.find(['-', '/']).filter(|year_length| *year_length == 4)?;
    calendar::parse_micros(text).or_else(|| {
        let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
        let pad = |text: &str, separator: &str| {
            let parts: Vec<_> = text.split(separator).map(|part| format!("{part:0>2}")).collect();
            parts.join(separator)
        };
        let time = time.trim_end_matches("UTC").trim_end_matches("GMT").replace(' ', "");
        calendar::parse_micros(&format!(
            "{}T{}",
            pad(&date.replace('/', "-"), "-"),
            pad(&time, ":")
        ))
    })
}

fn is_date(literal: &Literal) -> bool {
    matches!(literal, Literal::Date(_))
        || matches!(literal, Literal::Text(text) if text.len() <= 10)
}

fn micros_of(literal: &Literal) -> Option<i64> {
    match literal {
        Literal::Date(days) => days.checked_mul(MICROS_PER_DAY),
        Literal::Timestamp(micros) => Some(*micros),
        Literal::Text(text) => parse_time(text),
        _ => None,
    }
}

fn time_of(literal: &Literal) -> Option<DateTime> {
    micros_of(literal).map(calendar::from_micros)
}

pub fn integer_of(literal: &Literal) -> Option<i64> {
    text_of(literal)?.trim().parse().ok()
}

fn text_of(literal: &Literal) -> Option<String> {
    match literal {
        Literal::Number(text) | Literal::Text(text) => Some(text.clone()),
        Literal::Date(days) => Some(calendar::from_days(*days).to_string()),
        Literal::Timestamp(_) => Some(time_of(literal)?.to_string().replace('T', " ")),
        Literal::Boolean(truth) => Some(truth.to_string()),
        Literal::Null => None,
    }
}

fn number(value: impl ToString) -> Option<Literal> {
    Some(Literal::Number(value.to_string()))
}

fn date(date: Date) -> Option<Literal> {
    Some(Literal::Date(calendar::to_days(date)))
}

pub fn cast(literal: &Literal, to: &ColumnType) -> Option<Literal> {
    match to {
        _ if *literal == Literal::Null => Some(Literal::Null),
        ColumnType::Date => date(time_of(literal)?.date()),
        ColumnType::Timestamp | ColumnType::TimestampNtz => {
            micros_of(literal).map(Literal::Timestamp)
        }
        ColumnType::String => text_of(literal).map(Literal::Text),
        ColumnType::Boolean => text_of(literal)?.to_lowercase().parse().ok().map(Literal::Boolean),
        ColumnType::Int | ColumnType::Long => {
            number(text_of(literal)?.trim().split('.').next()?.parse::<i128>().ok()?)
        }
        ColumnType::Decimal { .. } | ColumnType::Float | ColumnType::Double => {
            number(text_of(literal).filter(|text| text.trim().parse::<f64>().is_ok())?.trim())
        }
        ColumnType::Other(_) => None,
    }
}

/// The order of two constants of one kind.
pub fn order(left: &Literal, right: &Literal) -> Option<Ordering> {
    match (left, right) {
        (Literal::Text(a), Literal::Text(b)) => Some(a.cmp(b)),
        (Literal::Boolean(a), Literal::Boolean(b)) => Some(a.cmp(b)),
        (Literal::Number(a), Literal::Number(b)) => Some(scaled(a, 12)?.cmp(&scaled(b, 12)?)),
        _ => Some(micros_of(left)?.cmp(&micros_of(right)?)),
    }
}

/// The value of the function or operator `name`, where it is one that filters often use.
pub fn evaluate(name: &str, arguments: &[&Literal]) -> Option<Literal> {
    let shift =
        |start, unit: &str, count: i64| Unit::named(unit)?.length.times(count)?.after(start);
    match (name, arguments) {
        ("+" | "-" | "*" | "/", [Literal::Number(a), Literal::Number(b)]) => arithmetic(name, a, b),
        ("-", [Literal::Number(n)]) => {
            number(n.strip_prefix('-').map_or(format!("-{n}"), str::to_owned))
        }
        ("+" | "date_add" | "dateadd", [start, days]) => shift(start, "day", integer_of(days)?),
        ("-" | "date_sub", [start, days]) => shift(start, "day", integer_of(days)?.checked_neg()?),
        ("date_add" | "dateadd" | "timestampadd", [Literal::Text(unit), count, start]) => {
            shift(start, unit, integer_of(count)?)
        }
        ("add_months", [start, months]) => shift(start, "month", integer_of(months)?),
        ("date_trunc", [Literal::Text(unit), time]) => truncate(time, Unit::named(unit)?),
        ("last_day" | "last_day_of_month", [day]) => date(time_of(day)?.date().last_of_month()),
        ("make_date", [y, m, d]) => date(
            format!("{:04}-{:02}-{:02}", integer_of(y)?, integer_of(m)?, integer_of(d)?)
                .parse()
                .ok()?,
        ),
        ("year", [time]) => number(time_of(time)?.year()),
        ("month", [time]) => number(time_of(time)?.month()),
        ("day" | "dayofmonth", [time]) => number(time_of(time)?.day()),
        ("unix_timestamp" | "to_unixtime" | "epoch", [time]) => {
            number(micros_of(time)? / 1_000_000)
        }
        ("from_unixtime" | "timestamp_seconds", [seconds]) => {
            integer_of(seconds)?.checked_mul(1_000_000).map(Literal::Timestamp)
        }
        ("date_format" | "format_datetime" | "strftime", [time, Literal::Text(pattern)]) => {
            jiff::fmt::strtime::format(strftime_pattern(pattern)?, time_of(time)?)
                .ok()
                .map(Literal::Text)
        }
        (
            "to_date" | "to_timestamp" | "date_parse" | "parse_datetime" | "strptime",
            [Literal::Text(text), Literal::Text(pattern)],
        ) => {
            let time = DateTime::strptime(strftime_pattern(pattern)?, text).ok()?;
            if name == "to_date" {
                date(time.date())
            } else {
                Some(Literal::Timestamp(calendar::to_micros(time)))
            }
        }
        ("||" | "concat", parts) => {
            parts.iter().map(|part| text_of(part)).collect::<Option<_>>().map(Literal::Text)
        }
        ("lower", [Literal::Text(text)]) => Some(Literal::Text(text.to_lowercase())),
        ("upper", [Literal::Text(text)]) => Some(Literal::Text(text.to_uppercase())),
        ("trim", [Literal::Text(text)]) => Some(Literal::Text(text.trim().to_owned())),
        ("coalesce" | "nvl" | "ifnull", values) => {
            values.iter().copied().find(|v| **v != Literal::Null).cloned()
        }
        _ => None,
    }
}

fn arithmetic(operator: &str, left: &str, right: &str) -> Option<Literal> {
    let places = |text: &str| u8::try_from(text.split_once('.').map_or(0, |(_, f)| f.len())).ok();
    let scale = places(left)?.max(places(right)?);
    let exact = |text| scaled(text, scale).filter(|(_, exact)| *exact).map(|(digits, _)| digits);
    let (a, b) = (exact(left)?, exact(right)?);
    let (digits, scale) = match operator {
        "+" => (a.checked_add(b)?, scale),
        "-" => (a.checked_sub(b)?, scale),
        "*" => (a.checked_mul(b)?, scale.checked_mul(2)?),
        _ => return number(Some(a as f64 / b as f64).filter(|quotient| quotient.is_finite())?),
    };
    number(ColumnType::Decimal { precision: 38, scale }.format(&crate::Value::Integer(digits)))
}

fn truncate(literal: &Literal, unit: Unit) -> Option<Literal> {
    let micros = micros_of(literal)?;
    let start = match unit.length {
        Interval { months: 0, micros: length } => {
            // Weeks start on a Monday, and 1970 started on a Thursday.
            micros - micros.checked_add(3 * MICROS_PER_DAY)?.rem_euclid(length)
        }
        Interval { months, .. } => {
            let day = calendar::from_micros(micros).date();
            let month = (day.month() - 1) / months as i8 * months as i8 + 1;
            calendar::to_micros(Date::new(day.year(), month, 1).ok()?.into())
        }
    };
    Some(if is_date(literal) {
        Literal::Date(start.div_euclid(MICROS_PER_DAY))
    } else {
        Literal::Timestamp(start)
    })
}

/// Turns a Java or MySQL date pattern into C's.
fn strftime_pattern(pattern: &str) -> Option<String> {
    if pattern.contains('%') {
        return Some(pattern.replace("%i", "%M").replace("%s", "%S"));
    }
    let runs = pattern.as_bytes().chunk_by(|a, b| a == b && a.is_ascii_alphabetic());
    let fields = runs.map(|run| match std::str::from_utf8(run).ok()? {
        "yyyy" | "YYYY" => Some("%Y"),
        "MM" => Some("%m"),
        "dd" => Some("%d"),
        "HH" => Some("%H"),
        "mm" => Some("%M"),
        "ss" => Some("%S"),
        other => Some(other).filter(|other| !other.starts_with(char::is_alphabetic)),
    });
    fields.collect()
}
