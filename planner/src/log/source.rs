//! Unpacks and decodes a file as a stream.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::Problem;

/// How much of a file its format is told from.
const HEAD_BYTES: u64 = 64 << 10;
const BUFFER_BYTES: usize = 256 << 10;

pub type Stream<'a> = Box<dyn BufRead + 'a>;

const EXPORT: &str = "export it as CSV or JSON";
const RECOMPRESS: &str = "unpack it first, or set spark.eventLog.compression.codec to zstd";
const BINARY_FORMATS: [(&[u8], &str, &str); 6] = [
    (b"PK\x03\x04", "a zip archive or a workbook", "unpack it, or save the sheet as CSV"),
    (b"PAR1", "a Parquet file", EXPORT),
    (b"\xd0\xcf\x11\xe0", "a workbook", EXPORT),
    (b"LZ4Block", "compressed with LZ4", RECOMPRESS),
    (b"\x82SNAPPY", "compressed with Snappy", RECOMPRESS),
    (b"ZV\x01", "compressed with LZF", RECOMPRESS),
];

/// Whether a file found in a folder of logs is something else: hidden, a checksum, a marker or
/// a note. `path` is relative to that folder.
pub fn is_ignored(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    path.split(['/', '\\']).any(|part| part.starts_with('.') && !part.trim_matches('.').is_empty())
        || ["appstatus_", "_success", "_started", "_committed", "readme", "license"]
            .iter()
            .any(|p| name.starts_with(p))
        || ["crc", "md", "yml", "yaml", "py", "sh", "tmp"].contains(&extension)
}

/// The first bytes of `input`, and the whole of it.
fn peek<'a>(mut input: Stream<'a>, length: u64) -> io::Result<(Vec<u8>, Stream<'a>)> {
    let mut head = Vec::new();
    input.by_ref().take(length).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
}

fn buffered<'a>(input: impl Read + 'a) -> Stream<'a> {
    Box::new(BufReader::with_capacity(BUFFER_BYTES, input))
}

/// The start of the text, and all of it as UTF-8.
pub fn open(input: Stream) -> Result<(String, Stream), Problem> {
    let (magic, input) = peek(input, 8)?;
    if let Some((_, what, way_out)) =
        BINARY_FORMATS.iter().find(|(start, ..)| magic.starts_with(start))
    {
        return Err(Problem::Binary(what, way_out));
    }
    let unpacked: Box<dyn Read> = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Box::new(ZstdFrames { input, decoder: FrameDecoder::new(), is_cut: false })
        }
        _ => Box::new(input),
    };
    let decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked);
    let (head, text) = peek(buffered(decoded), HEAD_BYTES)?;
    Ok((String::from_utf8_lossy(&head).into_owned(), text))
}

/// Spark ends a zstd frame at every flush, and a log that is still being written ends mid-frame.
struct ZstdFrames<'a> {
    input: Stream<'a>,
    decoder: FrameDecoder,
    is_cut: bool,
}

impl Read for ZstdFrames<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            if self.is_cut || self.input.fill_buf()?.is_empty() {
                return Ok(0);
            }
            let step = match self.decoder.is_finished() {
                true => self.decoder.reset(&mut self.input),
                false => self
                    .decoder
                    .decode_blocks(&mut self.input, BlockDecodingStrategy::UptoBytes(BUFFER_BYTES))
                    .map(drop),
            };
            if let Err(error) = step {
                self.is_cut = self.input.fill_buf()?.is_empty();
                if !self.is_cut {
                    return Err(io::Error::new(
                        ErrorKind::InvalidData,
                        format!("damaged zstd data ({error}); copy the file again"),
                    ));
                }
            }
        }
        self.decoder.read(buffer)
    }
}
