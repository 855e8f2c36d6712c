//! Files, real or simulated, with their bounds as places on each column's line. Pricing sees
//! nothing else.

use crate::engine::Test;

#[derive(Clone, Default)]
pub struct FileSet {
    pub bytes: Vec<u64>,
    /// By the table's column index; `None` where no file has statistics.
    columns: Vec<Option<Bounds>>,
    /// Columns with no bounds here do have statistics, which span everything.
    pub is_complete: bool,
}

/// One column, with an entry for each file.
#[derive(Clone, Default)]
pub struct Bounds {
    /// A file of nulls has its low above its high.
    pub low: Vec<u32>,
    pub high: Vec<u32>,
    pub has_null: Vec<bool>,
    /// Empty where no file lacks the statistics.
    pub missing: Vec<bool>,
    /// Empty where the column is not bucketed.
    pub buckets: Vec<Option<u32>>,
}

impl Bounds {
    pub fn push(&mut self, extent: Option<(u32, u32)>, has_null: bool) {
        let (low, high) = extent.unwrap_or((u32::MAX, 0));
        self.low.push(low);
        self.high.push(high);
        self.has_null.push(has_null);
    }
}

/// What one scan reads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hit {
    pub bytes: f64,
    pub files: f64,
}

impl FileSet {
    pub fn new(bytes: Vec<f64>) -> Self {
        FileSet {
            bytes: bytes.into_iter().map(|bytes| bytes.round() as u64).collect(),
            ..FileSet::default()
        }
    }

    pub fn count(&self) -> usize {
        self.bytes.len()
    }

    pub fn set(&mut self, column: usize, bounds: Bounds) {
        self.columns.resize(self.columns.len().max(column + 1), None);
        self.columns[column] = Some(bounds);
    }

    pub fn bounds(&self, column: usize) -> Option<&Bounds> {
        self.columns.get(column)?.as_ref()
    }

    /// Which files pass.
    pub fn read(&self, test: &Test<u32>) -> Vec<bool> {
        let mut read = vec![true; self.count()];
        self.narrow(test, &mut read);
        read
    }

    pub fn hit(&self, test: &Test<u32>) -> Hit {
        let (mut bytes, mut files) = (0u64, 0u32);
        for (read, size) in self.read(test).iter().zip(&self.bytes) {
            bytes = bytes.wrapping_add(size & u64::from(*read).wrapping_neg());
            files += u32::from(*read);
        }
        Hit { bytes: bytes as f64, files: files.into() }
    }

    /// Clears the files that fail.
    fn narrow(&self, test: &Test<u32>, read: &mut [bool]) {
        fn keep(read: &mut [bool], passes: impl Iterator<Item = bool>) {
            read.iter_mut().zip(passes).for_each(|(read, passes)| *read &= passes);
        }
        match test {
            Test::All(parts) => parts.iter().for_each(|part| self.narrow(part, read)),
            Test::Any(parts) => {
                let parts = parts.iter().filter(|part| !self.fails_all(part));
                if let (Some(only), None) = (parts.clone().next(), parts.clone().nth(1)) {
                    return self.narrow(only, read);
                }
                let mut any = vec![false; read.len()];
                for part in parts {
                    any.iter_mut().zip(self.read(part)).for_each(|(any, passes)| *any |= passes);
                }
                keep(read, any.into_iter());
            }
            Test::Overlaps { column, low, high } => {
                let Some(bounds) = self.bounds(*column) else { return };
                let (low, high) = (low.unwrap_or(0), high.unwrap_or(u32::MAX));
                let (lows, highs) = (&bounds.low[..read.len()], &bounds.high[..read.len()]);
                for file in 0..read.len() {
                    read[file] &= (highs[file] >= low) & (lows[file] < high);
                }
            }
            Test::HasNull(column) => {
                keep_if(read, self.bounds(*column).map(|bounds| &bounds.has_null))
            }
            Test::Missing(_) if self.fails_all(test) => read.fill(false),
            Test::Missing(column) => {
                keep_if(read, self.bounds(*column).map(|bounds| &bounds.missing))
            }
            Test::InBucket { column, bucket } => {
                let buckets = self.bounds(*column).into_iter().flat_map(|bounds| &bounds.buckets);
                keep(read, buckets.map(|known| known.is_none_or(|known| known == *bucket)));
            }
        }
    }

    fn fails_all(&self, test: &Test<u32>) -> bool {
        matches!(test, Test::Missing(column) if self.bounds(*column).map_or(self.is_complete, |b| b.missing.is_empty()))
    }

    /// These files, in this order.
    pub fn picked(&self, files: &[usize]) -> FileSet {
        fn pick<T: Copy>(all: &[T], files: &[usize]) -> Vec<T> {
            files.iter().filter_map(|file| all.get(*file).copied()).collect()
        }
        let bounds = |all: &Bounds| Bounds {
            low: pick(&all.low, files),
            high: pick(&all.high, files),
            has_null: pick(&all.has_null, files),
            missing: pick(&all.missing, files),
            buckets: pick(&all.buckets, files),
        };
        FileSet {
            bytes: pick(&self.bytes, files),
            columns: self.columns.iter().map(|all| all.as_ref().map(bounds)).collect(),
            ..*self
        }
    }

    /// One file for each group of these files.
    pub fn merged(&self, groups: &[Vec<usize>]) -> FileSet {
        let merge = |bounds: &Bounds| {
            let any = |flags: &[bool]| {
                groups.iter().map(|group| group.iter().any(|file| flags[*file])).collect()
            };
            let least =
                |group: &Vec<usize>| group.iter().map(|file| bounds.low[*file]).min().unwrap_or(0);
            let most =
                |group: &Vec<usize>| group.iter().map(|file| bounds.high[*file]).max().unwrap_or(0);
            Bounds {
                low: groups.iter().map(least).collect(),
                high: groups.iter().map(most).collect(),
                has_null: any(&bounds.has_null),
                missing: if bounds.missing.is_empty() { Vec::new() } else { any(&bounds.missing) },
                buckets: groups
                    .iter()
                    .filter_map(|group| bounds.buckets.get(*group.first()?).copied())
                    .collect(),
            }
        };
        FileSet {
            bytes: groups
                .iter()
                .map(|group| group.iter().map(|file| self.bytes[*file]).sum())
                .collect(),
            columns: self.columns.iter().map(|bounds| bounds.as_ref().map(merge)).collect(),
            ..*self
        }
    }
}

fn keep_if(read: &mut [bool], flags: Option<&Vec<bool>>) {
    read.iter_mut().zip(flags.into_iter().flatten()).for_each(|(read, flag)| *read &= flag);
}
