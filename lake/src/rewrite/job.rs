//! Rewrites groups of files on every core, within the memory setting.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Sender;

use arrow::array::{AsArray, RecordBatch, UInt32Array, UInt64Array};
use arrow::compute::{concat_batches, sort_to_indices, take_record_batch};
use arrow::datatypes::{DataType, Field, Fields, Schema, UInt64Type};
use lakeplan_planner::placement::{Placement, file_count};
use lakeplan_planner::units::MB;
use parquet::basic::Compression;

use super::Options;
use super::groups::Group;
use super::order::Order;
use super::output::{Drafts, Output};
use super::router::Router;
use super::shuffle::Shuffle;
use super::survey::{Input, carried_fields};
use super::target::Target;
use crate::data::checksum::Checksum;
use crate::data::values;
use crate::delta::Snapshot;
use crate::delta::actions::Add;
use crate::store::Place;
use crate::{Error, Result, workers};

/// The least memory that makes another thread worth while.
const THREAD_BYTES: u64 = 128 * MB;
/// With this many sampled rows a file, files differ by about 3%.
const SAMPLE_ROWS_PER_PIECE: u64 = 1000;
/// Rows are encoded in batches of about this size, which stay in the processor's cache.
const BATCH_BYTES: usize = 2 << 20;

pub struct Job<'a> {
    pub snapshot: &'a Snapshot,
    pub target: &'a Target,
    pub drafts: &'a Drafts,
    pub run_id: String,
    /// Takes each file that is complete.
    pub finished: Sender<Place>,
    pub options: &'a Options,
    pub progress: &'a (dyn Fn(u64) + Sync),
}

pub struct Rewritten {
    pub group: Group,
    pub adds: Vec<Add>,
}

/// What a part of the work may use.
#[derive(Clone, Copy)]
pub struct Share {
    pub threads: usize,
    pub memory: u64,
}

impl Share {
    /// What each of `jobs` gets when they run side by side.
    fn among(self, jobs: usize) -> Share {
        let running = self.threads.min(jobs).max(1);
        Share { threads: self.threads / running, memory: self.memory / running as u64 }
    }

    /// The rows that a thread handles at once. Sorting them takes a few copies.
    fn chunk_bytes(self) -> u64 {
        (self.memory / self.threads as u64 / 12).min(256 * MB)
    }
}

/// The order is cut into pieces. A large file is several pieces, and a cell is one piece or
/// several small files.
struct Cuts {
    pieces: Placement,
    pieces_per_file: usize,
    pieces_per_cell: usize,
}

type Written = Vec<(Add, Checksum)>;

pub fn check_interrupt(options: &Options) -> Result<()> {
    if options.interrupt.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
}

impl Job<'_> {
    /// Small groups run side by side, and a large one gets every thread.
    pub fn run(&self, work: &[(Group, Vec<Input>)]) -> Result<Vec<Rewritten>> {
        let memory = self.options.memory;
        let all = Share {
            threads: workers::cores().min((memory / THREAD_BYTES).max(1) as usize),
            memory,
        };
        let (small, large): (Vec<_>, Vec<_>) = work.iter().partition(|(_, inputs)| {
            self.target.keys.is_empty() || decoded_bytes(inputs) <= all.chunk_bytes()
        });
        let each = all.among(small.len());
        let mut done =
            workers::map(all.threads, small, |(group, inputs)| self.rewrite(group, inputs, each))?;
        for (group, inputs) in large {
            done.push(self.rewrite(group, inputs, all)?);
        }
        Ok(done)
    }

    fn rewrite(&self, group: &Group, inputs: &[Input], share: Share) -> Result<Rewritten> {
        let (read, written) = match self.target.keys.is_empty() {
            true => self.merge(inputs, share)?,
            false => self.reorder(group, inputs, share)?,
        };
        let stored: u64 = inputs.iter().map(|input| input.rows).sum();
        let live = stored.checked_sub(group.files.iter().map(Add::deleted_rows).sum());
        if Some(read.rows) != live || written.iter().map(|(_, sum)| *sum).sum::<Checksum>() != read
        {
            let problem = "the new files' row count or checksum differs from the old ones', so nothing was committed";
            return Err(Error::at(&self.snapshot.place, problem));
        }
        Ok(Rewritten {
            group: group.clone(),
            adds: written.into_iter().map(|(add, _)| add).collect(),
        })
    }

    /// Hands over an input's rows, and returns their checksum.
    fn read(
        &self,
        input: &Input,
        fields: &Fields,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<Checksum> {
        let mut checksum = Checksum::default();
        input.read(self.snapshot, fields, |rows| {
            check_interrupt(self.options)?;
            checksum += Checksum::of(&rows);
            if rows.num_rows() > 0 { take(rows) } else { Ok(()) }
        })?;
        (self.progress)(input.stored_bytes);
        Ok(checksum)
    }

    /// Writes to the open file, and begins one if there is none.
    fn write<'b>(
        &'b self,
        output: &mut Option<Output<'b>>,
        rows: &RecordBatch,
        inputs: &[Input],
        share: Share,
    ) -> Result<()> {
        check_interrupt(self.options)?;
        match output {
            Some(output) => output.write(rows),
            None => output
                .insert(Output::begin(self, (&inputs[0].add, rows), usual_codec(inputs), share)?)
                .write(rows),
        }
    }

    fn merge(&self, inputs: &[Input], share: Share) -> Result<(Checksum, Written)> {
        let (mut output, mut read) = (None, Checksum::default());
        let fields = carried_fields(self.snapshot, inputs);
        for input in inputs {
            read +=
                self.read(input, &fields, |rows| self.write(&mut output, &rows, inputs, share))?;
            (self.progress)(input.stored_bytes);
        }
        Ok((read, output.into_iter().map(Output::finish).collect::<Result<_>>()?))
    }

    fn reorder(
        &self,
        group: &Group,
        inputs: &[Input],
        share: Share,
    ) -> Result<(Checksum, Written)> {
        let (order, cuts) = self.fit(group, inputs, share)?;
        let cells = cuts.pieces.files().div_ceil(cuts.pieces_per_cell);
        let shuffle = Shuffle::new(cells, share.memory * 2 / 5, &self.options.spill_folder);
        let fields = carried_fields(self.snapshot, inputs);
        let lots = inputs.chunks(inputs.len().div_ceil(8 * share.threads).max(1));
        let read = workers::map(share.threads, lots.enumerate(), |(lot, inputs)| {
            self.scatter((inputs, &fields), lot as u64, (&order, &cuts), &shuffle, share)
        })?;

        let tasks: Vec<_> = (0..cells).step_by(cuts.pieces_per_file).collect();
        let (each, task_bytes) = (share.among(tasks.len()), group.bytes() / tasks.len() as u64);
        let written = workers::map(share.threads, tasks, |first| {
            let written = self.gather(
                first..cells.min(first + cuts.pieces_per_file),
                &cuts,
                &shuffle,
                inputs,
                each,
            );
            (self.progress)(task_bytes);
            written
        })?;
        Ok((read.into_iter().sum(), written.into_iter().flatten().collect()))
    }

    fn fit(&self, group: &Group, inputs: &[Input], share: Share) -> Result<(Order, Cuts)> {
        if let Some(cuts) = &self.target.layout.cuts {
            let router = Router::new(cuts, &self.target.keys)?;
            let cuts = Cuts { pieces: router.placement(), pieces_per_file: 1, pieces_per_cell: 1 };
            return Ok((Order::Tree(router), cuts));
        }
        let (files, bytes) =
            (file_count(group.bytes(), self.target.file_bytes), decoded_bytes(inputs));
        // Few cells make large slices to spill, and small cells sort faster.
        let cell_bytes = (bytes / 256).max(8 * MB).min(share.chunk_bytes());
        let pieces_per_file = (bytes / files).div_ceil(share.chunk_bytes()).max(1);
        let pieces_per_cell = (cell_bytes / (bytes / files).max(1)).max(1) as usize;
        let pieces = files * pieces_per_file;

        let sample = self.sample(inputs, (pieces * SAMPLE_ROWS_PER_PIECE).max(100_000), share)?;
        let order = Order::fit(self.target.layout.kind, &self.target.keys, &sample);
        let mut positions = order.positions(&sample, 0);
        positions.sort_unstable();
        let pieces = Placement::fit(&positions, pieces);
        Ok((order, Cuts { pieces, pieces_per_file: pieces_per_file as usize, pieces_per_cell }))
    }

    /// The keys of about `wanted` rows, one at random from each stretch of rows.
    fn sample(&self, inputs: &[Input], wanted: u64, share: Share) -> Result<RecordBatch> {
        let fields = self.snapshot.schema.fields_of(self.target.keys.iter());
        let rows: u64 = inputs.iter().map(|input| input.rows).sum();
        let parts = workers::map(share.threads, inputs.iter().enumerate(), |(index, input)| {
            let (mut random, mut parts) = (fastrand::Rng::with_seed(index as u64), Vec::new());
            input.read(self.snapshot, &fields, |batch| {
                check_interrupt(self.options)?;
                let (length, bytes) =
                    (batch.num_rows() as u64, batch.get_array_memory_size() as u64);
                let affordable = share.memory / 16 / (bytes / length.max(1)).max(16);
                let step = (rows / wanted.min(affordable).max(1)).max(1);
                let picks =
                    (0..length).step_by(step as usize).map(|start| start + random.u64(..step));
                let picks = UInt64Array::from_iter_values(
                    picks.filter(|row| *row < length).collect::<Vec<_>>(),
                );
                parts.push(take_record_batch(&batch, &picks)?);
                Ok(())
            })?;
            Ok(parts)
        })?;
        Ok(concat_batches(&Arc::new(Schema::new(fields)), parts.iter().flatten())?)
    }

    fn scatter(
        &self,
        (inputs, fields): (&[Input], &Fields),
        lot: u64,
        (order, cuts): (&Order, &Cuts),
        shuffle: &Shuffle,
        share: Share,
    ) -> Result<Checksum> {
        let (mut held, mut cell_of, mut bytes) = (Vec::new(), Vec::new(), 0);
        let (mut checksum, mut seeds) = (Checksum::default(), fastrand::Rng::with_seed(lot));
        let position = Arc::new(Field::new("", DataType::UInt64, false));
        let placed =
            Arc::new(Schema::new(Fields::from_iter(fields.iter().cloned().chain([position]))));
        for input in inputs {
            checksum += self.read(input, fields, |rows| {
                let positions = order.positions(&rows, seeds.u64(..));
                cell_of.extend(
                    positions
                        .iter()
                        .map(|at| cuts.pieces.file(*at) as u32 / cuts.pieces_per_cell as u32),
                );
                bytes += rows.get_array_memory_size() as u64;
                let columns = rows
                    .columns()
                    .iter()
                    .cloned()
                    .chain([Arc::new(UInt64Array::from(positions)) as _]);
                held.push(RecordBatch::try_new(placed.clone(), columns.collect())?);
                if bytes >= shuffle.worthwhile_bytes().min(share.chunk_bytes()) {
                    shuffle.add(std::mem::take(&mut held), &cell_of)?;
                    cell_of.clear();
                    bytes = 0;
                }
                Ok(())
            })?;
        }
        shuffle.add(held, &cell_of).map(|()| checksum)
    }

    fn gather(
        &self,
        cells: Range<usize>,
        cuts: &Cuts,
        shuffle: &Shuffle,
        inputs: &[Input],
        share: Share,
    ) -> Result<Written> {
        let (mut written, mut output, mut open_file) = (Vec::new(), None, None);
        for cell in cells {
            shuffle.drain(cell, 2 * share.chunk_bytes(), |mut rows| {
                let positions = rows.remove_column(rows.num_columns() - 1);
                let positions = positions.as_primitive::<UInt64Type>().values();
                let mut sorted: Vec<(u64, u32)> = positions.iter().copied().zip(0..).collect();
                sorted.sort_unstable_by_key(|(position, _)| *position);
                let batch_rows =
                    (BATCH_BYTES * rows.num_rows() / rows.get_array_memory_size().max(1)).max(1);
                let file_of = |row: &(u64, u32)| cuts.pieces.file(row.0) / cuts.pieces_per_file;
                let mut rest = sorted.as_slice();
                while let Some(file) = rest.first().map(file_of) {
                    let (inside, later) =
                        rest.split_at(rest.partition_point(|row| file_of(row) == file));
                    if open_file.replace(file) != Some(file) {
                        written.extend(output.take().map(Output::finish).transpose()?);
                    }
                    for batch in self.file_order(&rows, inside)?.chunks(batch_rows) {
                        let batch = take_record_batch(&rows, &UInt32Array::from(batch.to_vec()))?;
                        self.write(&mut output, &batch, inputs, share)?;
                    }
                    rest = later;
                }
                Ok(())
            })?;
        }
        written.extend(output.map(Output::finish).transpose()?);
        Ok(written)
    }

    /// By position or, where one key orders the rows, by that key: it has only 1,000 positions.
    fn file_order(&self, rows: &RecordBatch, inside: &[(u64, u32)]) -> Result<Vec<u32>> {
        let by_position: Vec<u32> = inside.iter().map(|(_, row)| *row).collect();
        let ordering = self.target.layout.ordering_keys().len();
        let ([key, ..], 1) = (self.target.keys.as_slice(), ordering) else {
            return Ok(by_position);
        };
        let keys = values::leaf_array(rows, &key.physical);
        let keys = arrow::compute::take(&keys, &UInt32Array::from(by_position.clone()), None)?;
        Ok(sort_to_indices(&keys, None, None)?
            .values()
            .iter()
            .map(|at| by_position[*at as usize])
            .collect())
    }
}

fn decoded_bytes(inputs: &[Input]) -> u64 {
    inputs.iter().map(|input| input.decoded_bytes).sum()
}

/// The codec of most of the bytes.
fn usual_codec(inputs: &[Input]) -> Compression {
    let mut totals: Vec<(Compression, u64)> = Vec::new();
    for input in inputs {
        match totals.iter_mut().find(|(codec, _)| *codec == input.codec) {
            Some((_, bytes)) => *bytes += input.stored_bytes,
            None => totals.push((input.codec, input.stored_bytes)),
        }
    }
    totals
        .into_iter()
        .max_by_key(|(_, bytes)| *bytes)
        .map_or(Compression::SNAPPY, |(codec, _)| codec)
}
