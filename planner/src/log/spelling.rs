//! Times and numbers, as engines export them and as spreadsheets save them again.

use jiff::civil::{Date, Time};

use crate::calendar::{self, MICROS_PER_DAY};
use crate::sql::parse_time;

/// Spreadsheets count days from 1899-12-30.
const SPREADSHEET_EPOCH_DAYS: f64 = 25_569.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, PartialEq)]
pub enum TimeError {
    /// `01/02/2026`, before any other date has shown the order.
    Ambiguous,
    Unreadable,
}

/// Microseconds since 1970. A date that can be read only one way sets `order`.
pub fn time(text: &str, order: &mut Option<DateOrder>) -> Result<i64, TimeError> {
    let known = parse_time(text).or_else(|| from_number(text)).or_else(|| with_month_name(text));
    if let Some(micros) = known {
        return Ok(micros);
    }
    let (date, clock) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let numbers = date.trim_end_matches(',').split(['/', '.', '-']).map(|part| part.parse().ok());
    let (year, month, day) = match numbers.collect::<Option<Vec<i16>>>().as_deref() {
        Some(&[year @ (1000..), month, day]) => (year, month, day),
        Some(&[first, second, year]) => {
            let shown = match (first, second) {
                (13.., _) => Some(DateOrder::DayFirst),
                (_, 13..) => Some(DateOrder::MonthFirst),
                _ => date.contains('.').then_some(DateOrder::DayFirst),
            };
            *order = order.or(shown);
            let year = if year < 100 { year + 2000 } else { year };
            match *order {
                Some(DateOrder::MonthFirst) => (year, first, second),
                None if first != second => return Err(TimeError::Ambiguous),
                _ => (year, second, first),
            }
        }
        _ => return Err(TimeError::Unreadable),
    };
    let date = format!("{year:04}-{month:02}-{day:02}").parse().ok();
    date.and_then(|date| at_clock(date, clock)).ok_or(TimeError::Unreadable)
}

/// The size of a number tells its unit.
fn from_number(text: &str) -> Option<i64> {
    let number = self::number(text, false)?;
    let micros = match number {
        20_000.0..80_000.0 => ((number - SPREADSHEET_EPOCH_DAYS) * 86_400.0).round() * 1e6,
        1e7..1e8 => return calendar::parse_micros(text),
        1e8..1e11 => number * 1e6,
        1e11..1e14 => number * 1e3,
        1e14..1e17 => number,
        1e17..5e18 => number / 1e3,
        _ => return None,
    };
    Some(micros as i64)
}

/// `2 Nov 2026 09:30`, `02-Nov-26`, `Monday, November 2, 2026 9:30 AM`.
fn with_month_name(text: &str) -> Option<i64> {
    let clock_start =
        text.find(':').map_or(text.len(), |colon| text[..colon].rfind(' ').unwrap_or(0));
    let words: Vec<_> = text[..clock_start]
        .split([' ', ',', '-', '/', '.'])
        .filter(|word| !word.is_empty())
        .collect();
    let date = words.windows(3).find_map(|words| {
        let at = words[..2].iter().position(|word| word.starts_with(char::is_alphabetic))?;
        let (month, day) =
            (words[at].get(..3)?, words[1 - at].trim_end_matches(char::is_alphabetic));
        let pattern = if words[2].len() == 2 { "%b %d %y" } else { "%b %d %Y" };
        Date::strptime(pattern, format!("{month} {day} {}", words[2])).ok()
    })?;
    at_clock(date, &text[clock_start..])
}

/// A zone given by name is taken as UTC, which moves a run by a day at most.
fn at_clock(date: Date, clock: &str) -> Option<i64> {
    let clock = clock.trim().to_ascii_uppercase();
    let digits = clock.split(|c: char| !c.is_ascii_digit() && c != ':').next()?;
    let mut parts = digits
        .split(':')
        .map(|part| if part.is_empty() { Some(0) } else { part.parse::<i8>().ok() });
    let mut next = || parts.next().unwrap_or(Some(0));
    let hour = match next()? {
        hour if clock.ends_with("PM") => hour % 12 + 12,
        hour if clock.ends_with("AM") => hour % 12,
        hour => hour,
    };
    Some(calendar::to_micros(date.to_datetime(Time::new(hour, next()?, next()?, 0).ok()?)))
}

pub fn day_of(time: i64) -> i64 {
    time.div_euclid(MICROS_PER_DAY)
}

/// A number that is not negative, with any grouping. Only in a whole one does `1.234` group.
pub fn number(text: &str, is_whole: bool) -> Option<f64> {
    let marks = || text.rmatches([',', '.']);
    let last_group = text.rsplit([',', '.']).next().unwrap_or_default();
    let groups = match (marks().next(), marks().nth(1)) {
        (Some(last), Some(earlier)) => last == earlier,
        (Some(only), None) => {
            last_group.len() == 3
                && text.len() <= "123,456".len()
                && !text.starts_with('0')
                && (only == "," || is_whole)
                && last_group.bytes().all(|b| b.is_ascii_digit())
        }
        _ => true,
    };
    let plain = || {
        let point = text.rfind([',', '.']).filter(|_| !groups);
        let kept = text.char_indices().filter_map(|(at, character)| match character {
            _ if Some(at) == point => Some('.'),
            ',' | '.' | '\'' | '’' | '_' => None,
            _ => Some(character).filter(|c| !c.is_whitespace()),
        });
        kept.collect::<String>().parse::<f64>().ok()
    };
    let quick = if marks().next().is_none() { text.parse().ok() } else { None };
    quick.or_else(plain).filter(|number| number.is_finite() && *number >= 0.0)
}

/// Milliseconds, from a number of `unit_ms`, or from `PT1.5S`, `1.5s` or `00:00:01`.
pub fn duration_ms(text: &str, unit_ms: f64) -> Option<f64> {
    let written = || text.parse::<jiff::SignedDuration>().ok().map(|span| span.as_secs_f64() * 1e3);
    number(text, false).map(|number| number * unit_ms).or_else(written)
}
