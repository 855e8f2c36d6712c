//! New data files. Each is read back, and none outlives a run that did not commit it.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufWriter;
use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};

use arrow::array::RecordBatch;
use arrow::datatypes::Fields;
use parquet::basic::Compression;

use super::job::{Job, Share};
use crate::Result;
use crate::data::checksum::Checksum;
use crate::data::{FileWriter, ParquetFile};
use crate::delta::actions::{Add, LAYOUT_TAG, RUN_TAG};
use crate::delta::bounds::Collector;
use crate::delta::now;
use crate::error::At;
use crate::store::{Place, absolute_url};
use crate::workers::{self, lock};

/// The files that a run has begun. Dropping it deletes those that no commit can name.
#[derive(Default)]
pub struct Drafts {
    begun: Mutex<Vec<(String, Place)>>,
    kept: Mutex<BTreeSet<String>>,
}

impl Drafts {
    pub fn keep(&self, adds: &[Add]) {
        *lock(&self.kept) = adds.iter().map(|add| add.path.clone()).collect();
    }
}

impl Drop for Drafts {
    fn drop(&mut self) {
        let (begun, kept) = (lock(&self.begun), lock(&self.kept));
        let unused = begun.iter().filter(|(path, _)| !kept.contains(path));
        // A file that stays behind does no harm, and VACUUM removes it.
        let _ = workers::map(workers::WAITING, unused, |(_, place)| Ok(place.delete()));
    }
}

/// Makes the files that `write` sends durable while it goes on, and waits for the last.
pub fn syncing<T>(write: impl FnOnce(Sender<Place>) -> Result<T>) -> Result<T> {
    let (finished, queue) = mpsc::channel::<Place>();
    let queue = Mutex::new(queue);
    let next = || lock(&queue).recv().ok();
    let sync_all = |_| std::iter::from_fn(next).try_for_each(|place| place.sync());
    let mut synced = Ok(Vec::new());
    let written = std::thread::scope(|scope| {
        scope.spawn(|| synced = workers::map(workers::WAITING, 0..workers::WAITING, sync_all));
        write(finished)
    });
    synced.and(written)
}

pub struct Output<'a> {
    job: &'a Job<'a>,
    add: Add,
    place: Place,
    file: File,
    fields: Fields,
    writer: FileWriter<BufWriter<File>>,
    statistics: Collector<'a>,
}

impl<'a> Output<'a> {
    /// In the partition, and the folder, of `sibling`.
    pub fn begin(
        job: &'a Job<'a>,
        (sibling, first): (&Add, &RecordBatch),
        codec: Compression,
        share: Share,
    ) -> Result<Self> {
        let is_inside = |path: &&String| {
            absolute_url(path).is_none() && !path.starts_with('/') && !path.contains("..")
        };
        let folder = Some(&sibling.path).filter(is_inside).and_then(|path| path.rsplit_once('/'));
        let folder = folder.map_or(String::new(), |(folder, _)| format!("{folder}/"));
        let path = format!("{folder}part-{}.parquet", uuid::Uuid::new_v4());
        let place = job.snapshot.place.resolve(&path)?;
        lock(&job.drafts.begun).push((path.clone(), place.clone()));

        let file = place.create()?;
        let out = BufWriter::with_capacity(1 << 20, file.try_clone().at(&place)?);
        let mut writer = FileWriter::new(out, first, codec).at(&place)?;
        (writer.memory, writer.threads) = (share.memory as usize / 8, share.threads);
        let tags = [(LAYOUT_TAG, &job.target.tag), (RUN_TAG, &job.run_id)];
        let is_clustered = job.snapshot.protocol.has("clustering") && !job.target.keys.is_empty();
        let add = Add {
            path,
            partition_values: sibling.partition_values.clone(),
            tags: Some(tags.map(|(name, value)| (name.to_owned(), Some(value.clone()))).into()),
            clustering_provider: is_clustered.then(|| "lakeplan".to_owned()),
            ..Add::default()
        };
        Ok(Output {
            job,
            add,
            place,
            file,
            fields: first.schema_ref().fields().clone(),
            writer,
            statistics: Collector::new(&job.target.covered),
        })
    }

    pub fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        self.statistics.add(rows);
        self.writer.write(rows).at(&self.place)
    }

    /// With the checksum of what a reader finds in the file.
    pub fn finish(self) -> Result<(Add, Checksum)> {
        let Output { job, add, place, file, fields, writer, statistics } = self;
        writer.finish().at(&place)?;
        let written = ParquetFile::of_draft(place.clone(), &file)?.coded_like((&fields, false))?;
        let batches = written.read_draft(file.try_clone().at(&place)?, &fields)?;
        let checksum = batches.map(|batch| Ok(Checksum::of(&batch?))).sum::<Result<_>>()?;
        let size = file.metadata().at(&place)?.len();
        place.upload(file)?;
        // The queue is open for as long as any job can send.
        let _ = job.finished.send(place);
        Ok((
            Add { size, modification_time: now(), stats: Some(statistics.to_json()), ..add },
            checksum,
        ))
    }
}
