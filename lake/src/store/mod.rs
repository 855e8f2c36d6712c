//! Files on a disk or in an object store, behind one blocking interface.

mod local;
mod remote;

use std::fmt;
use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use url::Url;

use crate::error::At;
use crate::{Error, Result};

/// A file or a folder.
#[derive(Clone)]
pub enum Place {
    Local(PathBuf),
    Remote(Arc<remote::Bucket>, object_store::path::Path),
}

pub struct Entry {
    pub name: String,
    pub is_folder: bool,
}

impl Place {
    pub fn open(text: &str) -> Result<Self> {
        match Url::parse(text).ok().filter(|url| url.scheme() == "file" || text.contains("://")) {
            Some(url) if url.scheme() == "file" => local::from_url(&url).map(Place::Local),
            Some(url) => remote::open(&url),
            None => std::fs::canonicalize(text).map(Place::Local).map_err(local::error(text)),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Place::Local(path) => path.file_name().unwrap_or_default().to_string_lossy().into(),
            Place::Remote(_, key) => key.filename().unwrap_or("table").to_owned(),
        }
    }

    /// `path` is plain text, with `/` between folders.
    pub fn join(&self, path: &str) -> Result<Place> {
        Ok(match self {
            Place::Local(folder) => Place::Local(folder.join(path)),
            Place::Remote(bucket, key) => {
                let key = object_store::path::Path::parse(format!("{key}/{path}")).at(self)?;
                Place::Remote(bucket.clone(), key)
            }
        })
    }

    /// A path as a Delta log writes it: percent-encoded, and either relative or a whole URL.
    pub fn resolve(&self, reference: &str) -> Result<Place> {
        match (absolute_url(reference), self) {
            (None, _) => {
                self.join(&percent_encoding::percent_decode_str(reference).decode_utf8_lossy())
            }
            (Some(url), Place::Local(_)) if url.scheme() == "file" => {
                local::from_url(&url).map(Place::Local)
            }
            (Some(url), Place::Remote(bucket, _)) if bucket.holds(&url) => bucket.place(&url),
            _ => Err(Error::at(reference, "this file lies outside the table's own storage")),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Place::Remote(..))
    }

    /// By name. A folder that does not exist is empty.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let mut entries = match self {
            Place::Local(path) => local::list(path).at(self)?,
            Place::Remote(bucket, key) => bucket.list(key).at(self)?,
        };
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    pub fn size(&self) -> Result<u64> {
        match self {
            Place::Local(path) => path.metadata().map(|m| m.len()).map_err(local::error(self)),
            Place::Remote(bucket, key) => bucket.size(key).map_err(remote::error(self)),
        }
    }

    pub fn read(&self) -> Result<Bytes> {
        match self {
            Place::Local(path) => std::fs::read(path).map(Bytes::from).map_err(local::error(self)),
            Place::Remote(bucket, key) => bucket.read(key, None).map_err(remote::error(self)),
        }
    }

    pub fn read_range(&self, range: Range<u64>) -> Result<Bytes> {
        match self {
            Place::Local(path) => local::read_range(path, range).map_err(local::error(self)),
            Place::Remote(bucket, key) => {
                bucket.read(key, Some(range)).map_err(remote::error(self))
            }
        }
    }

    /// A local file in which at least `ranges` hold this file's bytes.
    pub fn fetch(&self, ranges: Vec<Range<u64>>) -> Result<File> {
        match self {
            Place::Local(path) => File::open(path).map_err(local::error(self)),
            Place::Remote(bucket, key) => bucket.download(key, ranges).at(self),
        }
    }

    /// A new file to write and read. It is stored for good by [`Place::upload`] and [`Place::sync`].
    pub fn create(&self) -> Result<File> {
        match self {
            Place::Local(path) => local::create(path).at(self),
            Place::Remote(..) => tempfile::tempfile().at(std::env::temp_dir().display()),
        }
    }

    pub fn upload(&self, written: File) -> Result<()> {
        match self {
            Place::Local(_) => Ok(()),
            Place::Remote(bucket, key) => bucket.upload(key, written).at(self),
        }
    }

    /// Makes a file, and its name, survive a power cut.
    pub fn sync(&self) -> Result<()> {
        match self {
            Place::Local(path) => local::sync(path).at(self),
            Place::Remote(..) => Ok(()),
        }
    }

    /// Makes the whole file appear at once, unless the name is taken; then the answer is false.
    pub fn write_if_absent(&self, content: Bytes) -> Result<bool> {
        match self {
            Place::Local(path) => local::write_if_absent(path, &content).at(self),
            Place::Remote(bucket, key) => bucket.write_if_absent(key, content).at(self),
        }
    }

    pub fn delete(&self) -> Result<()> {
        match self {
            Place::Local(path) => std::fs::remove_file(path).map_err(local::error(self)),
            Place::Remote(bucket, key) => bucket.delete(key).map_err(remote::error(self)),
        }
    }

    pub fn is_s3(&self) -> bool {
        matches!(self, Place::Remote(bucket, _) if bucket.is_s3())
    }
}

/// A relative path may hold a colon too, as in `at=10:30/part.parquet`.
pub fn absolute_url(reference: &str) -> Option<Url> {
    reference.contains(":/").then(|| Url::parse(reference).ok()).flatten()
}

/// Turns "does not exist" into `None`.
pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Local(path) => path.display().fmt(f),
            Place::Remote(bucket, key) => write!(f, "{}/{key}", bucket.address),
        }
    }
}
