//! Which commits and whole checkpoints a log folder holds.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::store::Place;

/// `_last_checkpoint` is only a hint, and can be stale, so the folder is always listed.
#[derive(Default)]
pub struct Listing {
    pub commits: BTreeSet<u64>,
    /// The file names of one whole checkpoint for each version that has any.
    pub checkpoints: BTreeMap<u64, Vec<String>>,
}

impl Listing {
    pub fn read(log: &Place) -> Result<Self> {
        Ok(Self::of(log.list()?.into_iter().map(|entry| entry.name)))
    }

    fn of(names: impl Iterator<Item = String>) -> Self {
        let mut listing = Listing::default();
        let mut parts: BTreeMap<(u64, usize), Vec<String>> = BTreeMap::new();
        for name in names {
            let words: Vec<_> = name.split('.').collect();
            let Some(version) = words[0].parse().ok().filter(|_| words[0].len() == 20) else {
                continue;
            };
            match words[1..] {
                ["json"] => drop(listing.commits.insert(version)),
                ["checkpoint", "parquet"] | ["checkpoint", _, "parquet" | "json"] => {
                    listing.checkpoints.insert(version, vec![name]);
                }
                ["checkpoint", _, count, "parquet"] => {
                    parts.entry((version, count.parse().unwrap_or(0))).or_default().push(name);
                }
                _ => {}
            }
        }
        let whole = parts.into_iter().filter(|((_, count), names)| names.len() == *count);
        listing.checkpoints.extend(whole.map(|((version, _), names)| (version, names)));
        listing
    }

    pub fn latest(&self) -> Option<u64> {
        self.commits.last().max(self.checkpoints.keys().next_back()).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkpoint_that_lacks_a_part_is_ignored() {
        let names = [
            "00000000000000000001.checkpoint.parquet",
            "00000000000000000002.checkpoint.0000000001.0000000002.parquet",
            "00000000000000000002.json",
            "00000000000000000002.00000000000000000009.compacted.json",
        ];
        let listing = Listing::of(names.into_iter().map(String::from));
        assert_eq!(listing.checkpoints.keys().collect::<Vec<_>>(), [&1]);
        assert_eq!(listing.latest(), Some(2));
    }
}
