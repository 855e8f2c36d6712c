//! Byte sizes as people write them. As in Spark's settings, a kilobyte is 1,024 bytes.

pub const KB: u64 = 1 << 10;
pub const MB: u64 = 1 << 20;
pub const GB: u64 = 1 << 30;

const UNITS: [&str; 6] = ["B", "KB", "MB", "GB", "TB", "PB"];

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{0}` is not a size; write a number and a unit, such as 128MB or 1.5TB")]
pub struct SizeError(String);

/// Reads `2MB`, `1.5 GiB`, `512k` or a plain count of bytes.
pub fn parse_bytes(text: &str) -> Result<u64, SizeError> {
    let upper = text.trim().to_ascii_uppercase();
    let number = upper.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let prefix = upper[number.len()..].trim_end_matches('B').trim_end_matches('I');
    let power = UNITS.iter().position(|unit| unit.trim_end_matches('B') == prefix);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number >= 0.0 => {
            Ok((number * (1u64 << (10 * power)) as f64) as u64)
        }
        _ => Err(SizeError(text.to_owned())),
    }
}

/// About three significant digits: `242 MB`, `1.4 GB`.
pub fn format_bytes(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
    let number = bytes as f64 / (1u64 << (10 * power)) as f64;
    let digits = format!("{number:.*}", usize::from(number < 100.0));
    format!("{} {}", digits.trim_end_matches(".0"), UNITS[power])
}

/// A span of time in its most natural unit: `3 hours`, `2 days`, `5 weeks`.
pub fn format_days(days: f64) -> String {
    let units =
        [(365.0, 2.0, "year"), (7.0, 3.0, "week"), (1.0, 1.0, "day"), (1.0 / 24.0, 1.0, "hour")];
    match units.into_iter().find(|(length, least, _)| days >= length * least) {
        Some((length, _, unit)) => {
            let count = (days / length).round();
            format!("{count} {unit}{}", if count == 1.0 { "" } else { "s" })
        }
        None => "under an hour".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for text in ["2MB", "2 mb", "2MiB", "2m", "2048KB", "2097152"] {
            assert_eq!(parse_bytes(text), Ok(2 * MB), "{text}");
        }
        for text in ["", "MB", "-1GB", "2 parsecs", "nan", "1,5GB"] {
            assert!(parse_bytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_are_printed_briefly() {
        assert_eq!([0, 2 * MB, 1536 * MB].map(format_bytes), ["0 B", "2 MB", "1.5 GB"]);
    }
}
