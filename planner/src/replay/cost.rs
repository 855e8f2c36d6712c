//! What a layout costs the log.

use super::file_set::Hit;

#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// In order of template.
    pub templates: Vec<TemplateHits>,
    /// The files that the table has.
    pub files: f64,
    /// The bytes that it takes.
    pub stored_bytes: f64,
    /// The bytes written to get there.
    pub written_bytes: f64,
    /// The sample was too small to build every file.
    pub is_extrapolated: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TemplateHits {
    pub template: usize,
    pub all: Hit,
    /// The bytes of its latest runs, which the search does not see.
    pub held_out_bytes: f64,
}

impl Cost {
    pub fn scan_bytes(&self) -> f64 {
        self.templates.iter().fold(0.0, |sum, hits| sum + hits.all.bytes)
    }

    pub fn held_out_bytes(&self) -> f64 {
        self.templates.iter().fold(0.0, |sum, hits| sum + hits.held_out_bytes)
    }

    /// Bytes scanned, with each file opened counted as `open_bytes` more.
    pub fn total(&self, open_bytes: f64) -> f64 {
        self.scan_bytes()
            + open_bytes * self.templates.iter().map(|hits| hits.all.files).sum::<f64>()
    }

    /// Adds the cost of another part of the same table.
    pub(super) fn add(&mut self, other: &Cost) {
        for (mine, theirs) in self.templates.iter_mut().zip(&other.templates) {
            mine.all.bytes += theirs.all.bytes;
            mine.all.files += theirs.all.files;
            mine.held_out_bytes += theirs.held_out_bytes;
        }
        self.files += other.files;
        self.stored_bytes += other.stored_bytes;
    }

    /// Carries on to `finer` times the files. What a template reads beyond its matching rows
    /// shrinks as a power of the file count, at the rate seen since `coarser`, which had `step`
    /// times fewer.
    pub(super) fn extrapolate(&mut self, coarser: &Cost, matching: &Cost, step: f64, finer: f64) {
        let others = coarser.templates.iter().zip(&matching.templates);
        for (hits, (coarser, matching)) in self.templates.iter_mut().zip(others) {
            let floor = matching.all.bytes.min(hits.all.bytes);
            let (excess, coarser_excess) = (hits.all.bytes - floor, coarser.all.bytes - floor);
            if excess <= 0.0 || coarser_excess <= excess {
                continue;
            }
            let rate = (libm::log(coarser_excess / excess) / libm::log(step)).min(1.0);
            let factor = (floor + excess * libm::pow(finer, -rate)) / hits.all.bytes;
            hits.all = Hit { bytes: hits.all.bytes * factor, files: hits.all.files * factor };
            hits.held_out_bytes *= factor;
        }
        self.is_extrapolated = true;
    }
}
