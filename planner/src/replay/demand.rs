//! The log's scans, sorted by table.

use std::collections::BTreeMap;

use crate::workload::{Query, Scan};
use crate::{Name, Settings, Workload};

/// The share of each template's runs, the latest ones, that the search never sees.
const HELD_OUT: f64 = 0.3;

/// One sampled scan.
#[derive(Clone, Copy)]
pub struct Read<'a> {
    pub template: usize,
    /// Runs that it stands for.
    pub weight: f64,
    pub is_held_out: bool,
    pub scan: &'a Scan,
    pub query: &'a Query,
}

/// Each table's reads, in order of template and then of time.
pub fn reads_by_table<'a>(
    workload: &'a Workload,
    settings: &Settings,
) -> BTreeMap<&'a Name, Vec<Read<'a>>> {
    let mut reads: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, template) in workload.templates.iter().enumerate() {
        let factor = settings.weights.get(&template.id).copied().unwrap_or(1.0);
        let total: f64 = template.queries().map(|query| query.weight).sum();
        let mut earlier = 0.0;
        for query in template.queries().filter(|query| query.weight * factor > 0.0) {
            let is_held_out = earlier >= total * (1.0 - HELD_OUT);
            earlier += query.weight;
            for scan in &query.scans {
                let read = Read {
                    template: index,
                    weight: query.weight * factor,
                    is_held_out,
                    scan,
                    query,
                };
                reads.entry(&scan.table).or_default().push(read);
            }
        }
    }
    reads
}
