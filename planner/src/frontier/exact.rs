//! Every selection that no other beats on cost, storage and value together.

use super::{EXACT_POINTS, Item, Selection};

/// `None` if there are too many.
pub fn solve(groups: &[Vec<Item>], storage_budget: u64) -> Option<Vec<Vec<u8>>> {
    let most = |group: &Vec<Item>| group.iter().map(|item| item.storage).max().unwrap_or(0);
    let storage_binds = groups.iter().map(most).fold(0, u64::saturating_add) > storage_budget;
    let mut states = vec![Selection { total: Item::default(), picks: vec![0; groups.len()] }];
    for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.len() > 1) {
        let pairs = states.iter().flat_map(|state| {
            (0u8..).zip(group).map(move |(pick, item)| (state.total.plus(*item), state, pick))
        });
        let mut next: Vec<_> =
            pairs.filter(|(total, ..)| total.storage <= storage_budget).collect();
        next.sort_by(|(a, ..), (b, ..)| a.cost.cmp(&b.cost).then(b.value.total_cmp(&a.value)));

        // The best value so far for each amount of storage.
        let mut stairs: Vec<(u64, f64)> = Vec::new();
        next.retain(|(total, ..)| {
            let storage = if storage_binds { total.storage } else { 0 };
            let is_beaten =
                stairs.iter().any(|(less, value)| *less <= storage && *value >= total.value);
            if !is_beaten {
                stairs.retain(|(more, value)| *more < storage || *value > total.value);
                stairs.push((storage, total.value));
            }
            !is_beaten
        });
        if next.len() > EXACT_POINTS {
            return None;
        }
        let extend = |(total, state, pick): (Item, &Selection, u8)| {
            let mut picks = state.picks.clone();
            picks[index] = pick;
            Selection { total, picks }
        };
        states = next.into_iter().map(extend).collect();
    }
    Some(states.into_iter().map(|state| state.picks).collect())
}
