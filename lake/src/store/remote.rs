//! S3, Azure and Google Cloud Storage. Credentials come from the usual environment variables.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, ObjectStoreScheme, PutMode};
use tokio::runtime::Runtime;
use url::Url;

use super::{Entry, Place};
use crate::error::At;
use crate::{Error, Result};

/// The most that one request carries.
const PART_BYTES: u64 = 16 << 20;
/// A gap this small is cheaper to download than to skip.
const GAP_BYTES: u64 = 256 << 10;

type Failure = Box<dyn std::error::Error>;

pub struct Bucket {
    /// The URL up to the first key.
    pub address: String,
    url: Url,
    scheme: ObjectStoreScheme,
    store: Box<dyn ObjectStore>,
    runtime: Runtime,
}

pub fn open(url: &Url) -> Result<Place> {
    let unknown = || Error::at(url, "use a path, or an s3://, abfss://, az:// or gs:// URL");
    let (scheme, key) = ObjectStoreScheme::parse(url).map_err(|_| unknown())?;
    let store: Box<dyn ObjectStore> = match scheme {
        ObjectStoreScheme::AmazonS3 => {
            Box::new(AmazonS3Builder::from_env().with_url(url.as_str()).build().at(url)?)
        }
        ObjectStoreScheme::MicrosoftAzure => {
            Box::new(MicrosoftAzureBuilder::from_env().with_url(url.as_str()).build().at(url)?)
        }
        ObjectStoreScheme::GoogleCloudStorage => {
            Box::new(GoogleCloudStorageBuilder::from_env().with_url(url.as_str()).build().at(url)?)
        }
        _ => return Err(unknown()),
    };
    let mut root = url.clone();
    if let Ok(mut segments) = root.path_segments_mut() {
        segments.pop_if_empty();
        for _ in key.parts() {
            segments.pop();
        }
    }
    let address = root[..url::Position::AfterPath].trim_end_matches('/').to_owned();
    let runtime = Runtime::new().at(url)?;
    Ok(Place::Remote(Arc::new(Bucket { address, url: url.clone(), scheme, store, runtime }), key))
}

pub fn error(place: &Place) -> impl FnOnce(object_store::Error) -> Error {
    move |error| match error {
        object_store::Error::NotFound { .. } => Error::NotFound(place.to_string()),
        _ => Error::at(place, error),
    }
}

impl Bucket {
    pub fn is_s3(&self) -> bool {
        self.scheme == ObjectStoreScheme::AmazonS3
    }

    pub fn holds(&self, url: &Url) -> bool {
        url.authority() == self.url.authority()
    }

    pub fn place(self: &Arc<Self>, url: &Url) -> Result<Place> {
        Ok(Place::Remote(self.clone(), ObjectStoreScheme::parse(url).at(url)?.1))
    }

    pub fn list(&self, folder: &Path) -> object_store::Result<Vec<Entry>> {
        let listed = self.runtime.block_on(self.store.list_with_delimiter(Some(folder)))?;
        let folders = listed.common_prefixes.iter().map(|key| (key, true));
        let all = folders.chain(listed.objects.iter().map(|object| (&object.location, false)));
        let entry = |(key, is_folder): (&Path, bool)| {
            Some(Entry { name: key.filename()?.into(), is_folder })
        };
        Ok(all.filter_map(entry).collect())
    }

    pub fn size(&self, key: &Path) -> object_store::Result<u64> {
        Ok(self.runtime.block_on(self.store.head(key))?.size)
    }

    pub fn read(&self, key: &Path, range: Option<Range<u64>>) -> object_store::Result<Bytes> {
        self.runtime.block_on(async {
            match range {
                Some(range) => self.store.get_range(key, range).await,
                None => self.store.get(key).await?.bytes().await,
            }
        })
    }

    /// Into a sparse temporary file, so that a large row group takes no memory.
    pub fn download(&self, key: &Path, mut ranges: Vec<Range<u64>>) -> Result<File, Failure> {
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let is_near = next.start <= last.end + GAP_BYTES;
            if is_near {
                last.end = last.end.max(next.end);
            }
            is_near
        });
        let mut file = tempfile::tempfile()?;
        for range in ranges {
            file.seek(SeekFrom::Start(range.start))?;
            for start in range.clone().step_by(PART_BYTES as usize) {
                file.write_all(&self.read(key, Some(start..range.end.min(start + PART_BYTES)))?)?;
            }
        }
        Ok(file)
    }

    pub fn upload(&self, key: &Path, mut file: File) -> Result<(), Failure> {
        let parts = file.metadata()?.len().div_ceil(PART_BYTES);
        file.rewind()?;
        let mut next_part = || {
            let mut part = Vec::new();
            (&mut file).take(PART_BYTES).read_to_end(&mut part).map(|_| part)
        };
        self.runtime.block_on(async {
            if parts <= 1 {
                self.store.put(key, next_part()?.into()).await?;
                return Ok(());
            }
            let mut upload = self.store.put_multipart(key).await?;
            let sent = async {
                for _ in 0..parts {
                    upload.put_part(next_part()?.into()).await?;
                }
                upload.complete().await?;
                Ok(())
            };
            let sent: Result<(), Failure> = sent.await;
            if sent.is_err() {
                // The first failure is the one to report.
                let _ = upload.abort().await;
            }
            sent
        })
    }

    pub fn write_if_absent(&self, key: &Path, content: Bytes) -> object_store::Result<bool> {
        let put = self.store.put_opts(key, content.into(), PutMode::Create.into());
        match self.runtime.block_on(put) {
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            other => other.map(|_| true),
        }
    }

    pub fn delete(&self, key: &Path) -> object_store::Result<()> {
        self.runtime.block_on(self.store.delete(key))
    }
}
