//! Reads a file of any size, a slice at a time.

use std::io::{self, BufRead, Read};

use js_sys::{Array, ArrayBuffer, Uint8Array};
use wasm_bindgen::JsValue;
use web_sys::{Blob, FileReaderSync, MessageChannel};

const SLICE_BYTES: f64 = 16.0 * 1024.0 * 1024.0;

pub struct Stream<'a> {
    blob: &'a Blob,
    /// Where the next slice starts.
    offset: f64,
    slice: Vec<u8>,
    consumed: usize,
    /// Told the size of each slice.
    on_slice: &'a dyn Fn(u64),
}

impl<'a> Stream<'a> {
    pub fn new(blob: &'a Blob, on_slice: &'a dyn Fn(u64)) -> Self {
        Stream { blob, offset: 0.0, slice: Vec::new(), consumed: 0, on_slice }
    }
}

impl BufRead for Stream<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.slice.len() {
            read_into(&mut self.slice, self.blob, self.offset, SLICE_BYTES)?;
            (self.offset, self.consumed) = (self.offset + self.slice.len() as f64, 0);
            (self.on_slice)(self.slice.len() as u64);
        }
        Ok(&self.slice[self.consumed..])
    }

    fn consume(&mut self, count: usize) {
        self.consumed += count;
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

/// At most `limit` bytes from the start.
pub fn bytes(blob: &Blob, limit: f64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_into(&mut bytes, blob, 0.0, limit).map(|()| bytes)
}

/// The same bytes, no longer tied to a file.
pub fn copy(blob: &Blob) -> io::Result<Blob> {
    let buffer = read(blob, 0.0, f64::INFINITY)?;
    let copy = gloo::file::Blob::new(buffer.clone());
    _ = free(&buffer);
    Ok(copy.into())
}

fn read_into(bytes: &mut Vec<u8>, blob: &Blob, offset: f64, limit: f64) -> io::Result<()> {
    let buffer = read(blob, offset, limit)?;
    let array = Uint8Array::new(&buffer);
    bytes.resize(array.length() as usize, 0);
    array.copy_to(bytes);
    _ = free(&buffer);
    Ok(())
}

/// Left to the garbage collector, hundreds of megabytes of slices pile up. A buffer that is sent
/// to a closed port goes at once; `ArrayBuffer.transfer` does not make Chromium let go of it.
fn free(buffer: &ArrayBuffer) -> Result<(), JsValue> {
    let channel = MessageChannel::new()?;
    channel.port2().close();
    channel.port1().post_message_with_transferable(&JsValue::NULL, &Array::of1(buffer))
}

fn read(blob: &Blob, offset: f64, limit: f64) -> io::Result<ArrayBuffer> {
    let slice = blob.slice_with_f64_and_f64(offset, (offset + limit).min(blob.size()));
    let buffer = slice.and_then(|slice| FileReaderSync::new()?.read_as_array_buffer(&slice));
    buffer
        .map_err(|_| io::Error::other("it was moved or changed after it was picked; pick it again"))
}
