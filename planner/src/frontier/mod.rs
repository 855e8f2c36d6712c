//! The most value for each budget: a multiple-choice knapsack with one group for each table.
//!
//! The frontier is exact while it has at most [`EXACT_POINTS`] points. Beyond that, no budget
//! loses more than 0.5% of the greatest value, and the budget asked for no more than 0.5% of its
//! own. A storage budget that binds on so large a frontier is met by pricing storage until the
//! choices fit, which has no such proof.

mod exact;
mod thinned;

pub const EXACT_POINTS: usize = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Item {
    pub cost: u64,
    pub storage: u64,
    pub value: f64,
}

/// One item from each group.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub total: Item,
    pub picks: Vec<u8>,
}

impl Item {
    fn plus(self, other: Item) -> Item {
        Item {
            cost: self.cost.saturating_add(other.cost),
            storage: self.storage.saturating_add(other.storage),
            value: self.value + other.value,
        }
    }
}

impl Selection {
    fn of(groups: &[Vec<Item>], picks: Vec<u8>) -> Self {
        let items = groups.iter().zip(&picks).map(|(group, pick)| group[usize::from(*pick)]);
        Selection { total: items.fold(Item::default(), Item::plus), picks }
    }
}

/// Selections by rising cost and value. Each group's first item is its cheapest, and the first
/// selection takes those, whatever the budgets.
pub fn frontier(groups: &[Vec<Item>], budget: u64, storage_budget: u64) -> Vec<Selection> {
    let base = Selection::of(groups, vec![0; groups.len()]);
    let storage_budget = storage_budget.saturating_sub(base.total.storage);
    let gain = |group: &Vec<Item>| -> Vec<Item> {
        let over_first = |item: &Item| Item {
            cost: item.cost.saturating_sub(group[0].cost),
            storage: item.storage.saturating_sub(group[0].storage),
            value: item.value - group[0].value,
        };
        group.iter().map(over_first).collect()
    };
    let gains: Vec<_> = groups.iter().map(gain).collect();
    let picks = exact::solve(&gains, storage_budget).unwrap_or_else(|| {
        within_storage(&gains, budget.saturating_sub(base.total.cost), storage_budget)
    });
    let mut selections: Vec<_> =
        picks.into_iter().map(|picks| Selection::of(groups, picks)).collect();
    selections.push(base);
    undominated(selections, |selection| (selection.total.cost, selection.total.value))
}

fn within_storage(gains: &[Vec<Item>], budget: u64, storage_budget: u64) -> Vec<Vec<u8>> {
    let (value, storage) = gains.iter().flatten().fold((0.0, 1.0), |(value, storage), item| {
        (value + item.value, storage + item.storage as f64)
    });
    let prices =
        [0.0, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0, 1e12].map(|factor| factor * value / storage);
    let mut fitting = Vec::new();
    for price in prices {
        let charge =
            |item: &Item| Item { value: item.value - price * item.storage as f64, ..*item };
        let charged: Vec<Vec<Item>> =
            gains.iter().map(|group| group.iter().map(charge).collect()).collect();
        let found =
            thinned::solve(&charged, budget).into_iter().map(|picks| Selection::of(gains, picks));
        let (fit, over): (Vec<_>, Vec<_>) =
            found.partition(|selection| selection.total.storage <= storage_budget);
        fitting.extend(fit.into_iter().map(|selection| selection.picks));
        if over.is_empty() {
            break;
        }
    }
    fitting
}

/// Those that no cheaper one matches in value, by rising cost.
fn undominated<T>(mut all: Vec<T>, measure: impl Fn(&T) -> (u64, f64)) -> Vec<T> {
    all.sort_by(|a, b| {
        let (a, b) = (measure(a), measure(b));
        a.0.cmp(&b.0).then(b.1.total_cmp(&a.1))
    });
    let mut best = f64::NEG_INFINITY;
    all.retain(|entry| {
        let is_better = measure(entry).1 > best;
        best = best.max(measure(entry).1);
        is_better
    });
    all
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn value_at(frontier: &[Selection], budget: u64) -> f64 {
        frontier.iter().rfind(|selection| selection.total.cost <= budget).unwrap().total.value
    }

    fn groups() -> impl Strategy<Value = Vec<Vec<Item>>> {
        let item = (1..40u64, 0..6u64, -5..60i32).prop_map(|(cost, storage, value)| Item {
            cost,
            storage,
            value: value.into(),
        });
        let group = prop::collection::vec(item, 0..4)
            .prop_map(|items| [vec![Item::default()], items].concat());
        prop::collection::vec(group, 0..7)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn the_frontier_equals_brute_force(groups in groups(), storage_budget in 0..20u64) {
            let every = groups.iter().fold(vec![Item::default()], |sums, group| {
                sums.iter().flat_map(|sum| group.iter().map(|item| sum.plus(*item))).collect()
            });
            let found = frontier(&groups, u64::MAX, storage_budget);
            for budget in (0..200).step_by(7) {
                let fitting = every.iter().filter(|sum| sum.cost <= budget && sum.storage <= storage_budget);
                prop_assert_eq!(value_at(&found, budget), fitting.map(|sum| sum.value).fold(0.0, f64::max));
            }
        }
    }

    fn many_groups(count: usize) -> Vec<Vec<Item>> {
        let mut random = fastrand::Rng::with_seed(7);
        let mut item = |scale: u64| {
            let cost = random.u64(1..=scale);
            Item { cost, storage: random.u64(0..3), value: cost as f64 * (0.5 + random.f64()) }
        };
        (0..count)
            .map(|table| [20, 200][usize::from(table % 10 == 0)])
            .map(|scale| vec![Item::default(), item(scale), item(scale)])
            .collect()
    }

    #[test]
    fn a_large_frontier_stays_within_half_a_percent() {
        let groups = many_groups(300);
        let mut optimum = vec![0.0f64; 8000];
        for group in &groups {
            for budget in (0..optimum.len()).rev() {
                let fitting = group.iter().filter(|item| item.cost as usize <= budget);
                optimum[budget] = fitting
                    .map(|item| optimum[budget - item.cost as usize] + item.value)
                    .fold(0.0, f64::max);
            }
        }
        let found = frontier(&groups, 37, u64::MAX);
        assert!(found.len() <= EXACT_POINTS + 2);
        assert!(value_at(&found, 37) >= 0.995 * optimum[37]);
        for (budget, best) in (0..).zip(&optimum) {
            assert!(best - value_at(&found, budget) <= 0.005 * optimum[7999], "budget {budget}");
        }
    }

    #[test]
    fn a_large_frontier_keeps_to_the_storage_budget() {
        let found = frontier(&many_groups(150), u64::MAX, 40);
        assert!(found.iter().all(|selection| selection.total.storage <= 40));
        assert!(found.last().unwrap().total.storage > 20);
    }
}
