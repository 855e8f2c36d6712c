//! Sorts rows into cells, each a stretch of the order that fits in memory. What does not fit is
//! spilled to one nameless file, which vanishes even if the process is killed.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::buffer::Buffer;
use arrow::compute::take_record_batch;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;

use crate::Result;
use crate::data::dictionary;
use crate::error::At;
use crate::workers::lock;

pub struct Shuffle<'a> {
    cells: Vec<Mutex<Vec<Slice>>>,
    /// The memory that is still free for rows.
    room: Mutex<u64>,
    spill: Mutex<Option<File>>,
    folder: &'a Path,
}

enum Slice {
    Held(Box<RecordBatch>),
    Spilled { start: u64, length: usize },
}

impl<'a> Shuffle<'a> {
    pub fn new(cells: usize, memory: u64, folder: &'a Path) -> Self {
        let cells = (0..cells).map(|_| Mutex::default()).collect();
        Shuffle { cells, room: memory.into(), spill: Mutex::default(), folder }
    }

    /// Enough rows to give each cell a fair slice. More would only fall out of the cache.
    pub fn worthwhile_bytes(&self) -> u64 {
        (self.cells.len() as u64 * (64 << 10)).max(4 << 20)
    }

    /// `cell_of` has an entry for each row of the batches.
    pub fn add(&self, batches: Vec<RecordBatch>, cell_of: &[u32]) -> Result<()> {
        if batches.is_empty() {
            return Ok(());
        }
        let all = dictionary::concat(&batches)?;
        drop(batches);
        let mut rows_by_cell = vec![Vec::new(); self.cells.len()];
        for (row, cell) in (0..).zip(cell_of) {
            rows_by_cell[*cell as usize].push(row);
        }
        for (cell, rows) in self.cells.iter().zip(rows_by_cell).filter(|(_, rows)| !rows.is_empty())
        {
            let slice = self.store(take_record_batch(&all, &UInt32Array::from(rows))?)?;
            lock(cell).push(slice);
        }
        Ok(())
    }

    fn store(&self, rows: RecordBatch) -> Result<Slice> {
        let bytes = rows.get_array_memory_size();
        let mut room = lock(&self.room);
        if let Some(left) = room.checked_sub(bytes as u64) {
            *room = left;
            return Ok(Slice::Held(rows.into()));
        }
        drop(room);
        let mut writer =
            StreamWriter::try_new(Vec::with_capacity(bytes * 9 / 8), rows.schema_ref())?;
        writer.write(&rows)?;
        let encoded = writer.into_inner()?;
        self.with_spill(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(&encoded).map(|()| Slice::Spilled { start, length: encoded.len() })
        })
    }

    /// Hands over a cell's rows: all at once, unless they take more than `memory`.
    pub fn drain(
        &self,
        cell: usize,
        memory: u64,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let mut slices = std::mem::take(&mut *lock(&self.cells[cell])).into_iter().peekable();
        while slices.peek().is_some() {
            let (mut batches, mut bytes) = (Vec::new(), 0);
            while let Some(slice) = slices.next_if(|_| bytes <= memory as usize) {
                let (rows, size) = self.load(slice)?;
                batches.push(rows);
                bytes += size;
            }
            let all = dictionary::concat(&batches)?;
            drop(batches);
            take(all)?;
        }
        Ok(())
    }

    fn load(&self, slice: Slice) -> Result<(RecordBatch, usize)> {
        let (start, length) = match slice {
            Slice::Spilled { start, length } => (start, length),
            Slice::Held(rows) => {
                let size = rows.get_array_memory_size();
                return Ok((*rows, size));
            }
        };
        let mut encoded = Vec::with_capacity(length);
        self.with_spill(|file| {
            file.seek(SeekFrom::Start(start))?;
            file.take(length as u64).read_to_end(&mut encoded)
        })?;
        let rows = StreamDecoder::new().decode(&mut Buffer::from_vec(encoded))?;
        Ok((rows.ok_or("it ends early").at("the spill file")?, length))
    }

    fn with_spill<T>(&self, action: impl FnOnce(&mut File) -> std::io::Result<T>) -> Result<T> {
        let result = match &mut *lock(&self.spill) {
            Some(file) => action(file),
            none => tempfile::tempfile_in(self.folder).and_then(|file| action(none.insert(file))),
        };
        result.at(format_args!(
            "spilling to {} (choose another folder with --spill-dir)",
            self.folder.display()
        ))
    }
}
