//! Reads table statistics in any of the forms that people have them.

use std::io::Read;

use crate::Statistics;
use crate::log::source;

#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct ReadError {
    pub file: String,
    pub problem: String,
}

/// Reads one file, compressed or not.
pub fn read_statistics(name: &str, bytes: &[u8]) -> Result<Statistics, ReadError> {
    let read =
        decode(bytes).and_then(|text| Statistics::from_json(&text).map_err(|e| e.to_string()));
    read.map_err(|problem| ReadError { file: name.to_owned(), problem })
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    let (_, mut stream) = source::open(Box::new(bytes)).map_err(|error| error.to_string())?;
    let mut text = Vec::new();
    stream.read_to_end(&mut text).map_err(|error| error.to_string())?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
