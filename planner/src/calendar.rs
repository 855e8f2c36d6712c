//! Dates as days and times as microseconds, both since 1970 in UTC.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;

pub const MICROS_PER_HOUR: i64 = 3_600_000_000;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Reads an ISO date, with or without a time and an offset. Without an offset it is UTC.
pub fn parse_micros(text: &str) -> Option<i64> {
    let pieces = Pieces::parse(text.trim()).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    Some(to_micros(local) - i64::from(offset) * 1_000_000)
}

pub fn to_micros(time: DateTime) -> i64 {
    time.duration_since(EPOCH).as_micros() as i64
}

/// Times beyond the years ±9999 are held at those ends.
pub fn from_micros(micros: i64) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_micros(micros))
}

pub fn to_days(date: Date) -> i64 {
    to_micros(date.into()).div_euclid(MICROS_PER_DAY)
}

pub fn from_days(days: i64) -> Date {
    from_micros(days.saturating_mul(MICROS_PER_DAY)).date()
}
