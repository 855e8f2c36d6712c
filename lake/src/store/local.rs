//! The local disk.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use url::Url;

use super::Entry;
use crate::{Error, Result};

pub fn from_url(url: &Url) -> Result<PathBuf> {
    url.to_file_path().map_err(|()| Error::at(url, "this is not a path on this machine"))
}

pub fn error(place: impl Display) -> impl FnOnce(io::Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::NotFound => Error::NotFound(place.to_string()),
        _ => Error::at(place, error),
    }
}

pub fn list(folder: &Path) -> io::Result<Vec<Entry>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let entry = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let is_folder =
            !entry.file_type().is_ok_and(|kind| kind.is_file()) && entry.path().is_dir();
        Ok(Entry { name: entry.file_name().to_string_lossy().into(), is_folder })
    };
    fs::read_dir(folder)?.map(entry).collect()
}

pub fn read_range(path: &Path, range: Range<u64>) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(range.start))?;
    let length = range.end - range.start;
    let mut content = Vec::with_capacity(length.min(1 << 20) as usize);
    file.take(length).read_to_end(&mut content)?;
    Ok(content.into())
}

pub fn create(path: &Path) -> io::Result<File> {
    fs::create_dir_all(folder_of(path))?;
    File::create_new(path)
}

pub fn sync(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.sync_all()?;
    sync_name(path);
    Ok(())
}

/// Some systems cannot sync a folder, and keep its names safe by other means.
fn sync_name(path: &Path) {
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
}

pub fn write_if_absent(path: &Path, content: &[u8]) -> io::Result<bool> {
    // `create` gives the usual permissions, where a plain temporary file would be private.
    let mut draft =
        tempfile::Builder::new().prefix(".lakeplan-").make_in(folder_of(path), create)?;
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Ok(_) => sync_name(path),
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        Err(failure) => return Err(failure.error),
    }
    Ok(true)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
