//! Data as a fragment: `kind=version.text`, the text being deflated postcard with a checksum,
//! in URL-safe base64.

use std::io::Read;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Crc;
use flate2::read::DeflateDecoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::LinkError;

const VERSION: u32 = 1;
const BEST_COMPRESSION: u8 = 9;
/// A plan for 2,000 tables unpacks to about a tenth of this.
const MAX_UNPACKED_BYTES: u64 = 4 << 20;

pub fn seal(kind: &str, data: &impl Serialize) -> String {
    // Writing to memory cannot fail.
    let bytes = postcard::to_extend(data, Vec::new()).unwrap_or_default();
    // Not flate2, whose output depends on its backend: the page and the CLI make the same link.
    let mut packed = miniz_oxide::deflate::compress_to_vec(&bytes, BEST_COMPRESSION);
    packed.extend(checksum(&packed));
    format!("{kind}={VERSION}.{}", URL_SAFE_NO_PAD.encode(packed))
}

/// `text` is a whole address or its fragment.
pub fn unseal<T: DeserializeOwned>(kind: &'static str, text: &str) -> Result<T, LinkError> {
    let contents = contents_of(kind, text).ok_or(LinkError::NotALink(kind))?;
    let (version, encoded) = contents.split_once('.').ok_or(LinkError::Damaged)?;
    match version.parse() {
        Ok(VERSION) => {}
        Ok(newer) if newer > VERSION => return Err(LinkError::Version(newer)),
        _ => return Err(LinkError::Damaged),
    }
    // Mail wraps long lines.
    let encoded: String = encoded.split_whitespace().collect();
    let bytes = URL_SAFE_NO_PAD.decode(encoded).map_err(|_| LinkError::Damaged)?;
    let whole = bytes.split_last_chunk().filter(|(packed, sum)| checksum(packed) == **sum);
    let mut unpacked = Vec::new();
    let decoder = DeflateDecoder::new(whole.ok_or(LinkError::Damaged)?.0);
    match decoder.take(MAX_UNPACKED_BYTES).read_to_end(&mut unpacked) {
        Ok(size) if size as u64 == MAX_UNPACKED_BYTES => Err(LinkError::TooLarge),
        Ok(_) => postcard::from_bytes(&unpacked).map_err(|_| LinkError::Damaged),
        Err(_) => Err(LinkError::Damaged),
    }
}

pub(super) fn contents_of<'a>(kind: &str, text: &'a str) -> Option<&'a str> {
    let fragment = text.split_once('#').map_or(text, |(_, fragment)| fragment);
    fragment.trim_start_matches('\u{feff}').trim().strip_prefix(kind)?.strip_prefix('=')
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}
