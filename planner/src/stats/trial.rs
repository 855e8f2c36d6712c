//! What a trial file shows of how a column compresses, and of what else it depends on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Ranked;
use crate::{Name, Value};

/// Fewer pairs of equal values than this say too little.
const MIN_PAIRS: usize = 100;
/// A value that is spread over more of a key than this is taken not to follow it.
const MAX_SPREAD: f64 = 0.6;

/// A trial file: rows from all over the table, shuffled, and written in the table's codec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub rows: u64,
    /// Distinct values among those rows.
    pub distinct: u64,
    /// The column chunk's compressed size.
    pub bytes: u64,
    /// Its size with the column's values in order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sorted_bytes: Option<u64>,
    /// The keys that this column follows, with the share of each that one of its values is spread
    /// over. A file that is narrow in such a key holds few of this column's values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub follows: BTreeMap<Name, f64>,
}

/// The trial's rows in the columns that may become keys, each as its place from 0 to 1.
#[derive(Default)]
pub struct TrialKeys(Vec<(Name, Vec<f64>)>);

impl TrialKeys {
    pub fn add(&mut self, name: Name, values: Vec<Option<Value>>) {
        let ranks = Ranked::new(values).ranks;
        let mut sorted = ranks.clone();
        sorted.sort_unstable();
        let place =
            |rank: &u32| sorted.partition_point(|other| other < rank) as f64 / ranks.len() as f64;
        self.0.push((name, ranks.iter().map(place).collect()));
    }

    /// [`Encoding::follows`] for a column of the same rows.
    pub fn followed_by(&self, name: &Name, values: Vec<Option<Value>>) -> BTreeMap<Name, f64> {
        let ranks = Ranked::new(values).ranks;
        let mut last_row = vec![None; ranks.len() + 1];
        let present = ranks.iter().enumerate().filter(|(_, rank)| **rank > 0);
        let mut pairs: Vec<_> = present
            .filter_map(|(row, rank)| Some((last_row[*rank as usize].replace(row)?, row)))
            .collect();
        if pairs.len() < MIN_PAIRS {
            // Where values do not repeat, the next value up stands in.
            pairs = last_row.windows(2).filter_map(|rows| rows[0].zip(rows[1])).collect();
        }
        // Two even draws from a range lie a third of it apart.
        let spread = |places: &[f64], pairs: &mut dyn Iterator<Item = (usize, usize)>| {
            let (sum, count) = pairs.fold((0.0, 0.0), |(sum, count), (a, b)| {
                (sum + (places[a] - places[b]).abs(), count + 1.0)
            });
            3.0 * sum / count
        };
        let keys = self.0.iter().filter(|(key, _)| key != name && pairs.len() >= MIN_PAIRS);
        let spreads = keys.map(|(key, places)| {
            let by_chance = spread(places, &mut (1..places.len()).map(|row| (row - 1, row)));
            (
                key.clone(),
                (1e4 * spread(places, &mut pairs.iter().copied()) / by_chance).round() / 1e4,
            )
        });
        spreads.filter(|(_, spread)| *spread <= MAX_SPREAD).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_follows_the_key_that_it_lags_and_no_other() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = |values: i32| (0..8000).map(|_| random.i32(0..values)).collect::<Vec<_>>();
        let column =
            |numbers: &[i32]| numbers.iter().map(|n| Some(Value::Integer((*n).into()))).collect();
        let (ordered, lag, shop) = (draw(1000), draw(100), draw(3));
        let shipped: Vec<_> = ordered.iter().zip(&lag).map(|(day, lag)| day + lag).collect();
        let mut keys = TrialKeys::default();
        keys.add("ordered".into(), column(&ordered));
        keys.add("shop".into(), column(&shop));
        let follows: Vec<_> =
            keys.followed_by(&"shipped".into(), column(&shipped)).into_iter().collect();
        assert!(
            matches!(&follows[..], [(key, 0.09..0.11)] if key.last() == "ordered"),
            "{follows:?}"
        );
    }
}
