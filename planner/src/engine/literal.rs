//! A literal as a stretch of its column's values.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime};

use super::Cut;
use crate::calendar::{self, MICROS_PER_DAY, MICROS_PER_HOUR};
use crate::predicate::{Literal, TimeUnit, Wrapper};
use crate::value::scaled;
use crate::{ColumnType, Value};

/// The column values that equal a literal. Smaller ones lie below `start`, and greater ones above
/// `end`. For `5.5` among integers it is empty, and sits between 5 and 6.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: Cut,
    pub end: Cut,
}

impl Span {
    fn of(value: Value) -> Self {
        Span { start: Cut::before(value.clone()), end: Cut::after(value) }
    }

    fn integers(start: i128, end: i128) -> Self {
        Span { start: Cut::before(Value::Integer(start)), end: Cut::before(Value::Integer(end)) }
    }

    /// The times from `start` up to `end`, in microseconds.
    fn times(column_type: &ColumnType, start: i64, end: i64) -> Option<Self> {
        let unit = if *column_type == ColumnType::Date { MICROS_PER_DAY } else { 1 };
        let round_up = |micros: i64| -(-i128::from(micros)).div_euclid(unit.into());
        column_type.is_temporal().then(|| Span::integers(round_up(start), round_up(end)))
    }

    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }
}

/// `None` where the engine would have to convert the column, and so skips nothing.
pub fn span(
    column_type: &ColumnType,
    wrapper: Option<&Wrapper>,
    literal: &Literal,
) -> Option<Span> {
    match wrapper {
        None => plain(column_type, literal),
        Some(Wrapper::Cast(ColumnType::Date)) => truncated(column_type, TimeUnit::Day, literal),
        Some(Wrapper::Cast(wider)) if widens(column_type, wider) => plain(column_type, literal),
        Some(Wrapper::Truncate(unit)) => truncated(column_type, *unit, literal),
        Some(Wrapper::Year) => {
            let (Literal::Number(text) | Literal::Text(text)) = literal else { return None };
            let first = Date::new(text.parse().ok()?, 1, 1).ok()?;
            truncated(column_type, TimeUnit::Year, &Literal::Date(calendar::to_days(first)))
        }
        Some(Wrapper::Cast(_) | Wrapper::Other(_)) => None,
    }
}

/// Casts that lose nothing, which optimisers take off again.
pub fn widens(from: &ColumnType, to: &ColumnType) -> bool {
    use ColumnType::*;
    match (from, to) {
        (Int, Long | Double) | (Float, Double) | (Date, Timestamp | TimestampNtz) => true,
        (Int, Decimal { precision, scale }) => precision.saturating_sub(*scale) >= 10,
        (Long, Decimal { precision, scale }) => precision.saturating_sub(*scale) >= 19,
        _ => from == to,
    }
}

fn plain(column_type: &ColumnType, literal: &Literal) -> Option<Span> {
    let number = |text: &str, scale| {
        let (floor, exact) = scaled(text, scale)?;
        let next = floor.checked_add(1)?;
        Some(Span::integers(if exact { floor } else { next }, next))
    };
    match (column_type, literal) {
        (ColumnType::Int | ColumnType::Long, Literal::Number(text) | Literal::Text(text)) => {
            number(text, 0)
        }
        (ColumnType::Decimal { scale, .. }, Literal::Number(text) | Literal::Text(text)) => {
            number(text, *scale)
        }
        (ColumnType::Float | ColumnType::Double, Literal::Number(text)) => {
            ColumnType::Double.parse(text).map(Span::of)
        }
        (ColumnType::Boolean, Literal::Boolean(truth)) => {
            Some(Span::of(Value::Integer((*truth).into())))
        }
        // A string becomes a date, and loses its time of day.
        (ColumnType::Date, Literal::Text(_)) => {
            Some(Span::of(Value::Integer(micros(literal)?.div_euclid(MICROS_PER_DAY).into())))
        }
        (temporal, _) if temporal.is_temporal() => {
            let time = micros(literal)?;
            Span::times(temporal, time, time.checked_add(1)?)
        }
        (_, Literal::Text(text)) => column_type.parse(text).map(Span::of),
        _ => None,
    }
}

fn micros(literal: &Literal) -> Option<i64> {
    match literal {
        Literal::Date(days) => days.checked_mul(MICROS_PER_DAY),
        Literal::Timestamp(micros) => Some(*micros),
        // Engines also take `2002-2-1`.
        Literal::Text(text) => calendar::parse_micros(text)
            .or_else(|| Some(calendar::to_micros(Date::strptime("%Y-%m-%d", text).ok()?.into()))),
        _ => None,
    }
}

/// The times that `date_trunc(unit, _)` turns into the literal.
fn truncated(column_type: &ColumnType, unit: TimeUnit, literal: &Literal) -> Option<Span> {
    let time = micros(literal)?;
    let day = calendar::from_micros(time).date();
    let (first, length): (DateTime, _) = match unit {
        TimeUnit::Year => (day.first_of_year().into(), 1.year()),
        TimeUnit::Quarter => {
            (Date::new(day.year(), (day.month() - 1) / 3 * 3 + 1, 1).ok()?.into(), 3.months())
        }
        TimeUnit::Month => (day.first_of_month().into(), 1.month()),
        TimeUnit::Week => {
            let since_monday = day.weekday().to_monday_zero_offset().days();
            (day.checked_sub(since_monday).ok()?.into(), 7.days())
        }
        TimeUnit::Day => (day.into(), 1.day()),
        TimeUnit::Hour => {
            (calendar::from_micros(time.saturating_sub(time.rem_euclid(MICROS_PER_HOUR))), 1.hour())
        }
    };
    let end = calendar::to_micros(first.checked_add(length).ok()?);
    Span::times(column_type, if calendar::to_micros(first) == time { time } else { end }, end)
}
