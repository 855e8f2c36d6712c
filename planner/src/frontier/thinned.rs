//! A large frontier, to within 0.5% of a `scale` of value.
//!
//! Groups worth little are taken greedily, which loses at most one of them. The others go through
//! a dynamic programme that drops states close in value to a cheaper one. The losses add up:
//! [`SMALL`] + [`PROGRAMME`] + three times [`STEP`].

use super::{Item, Selection, undominated};

const SMALL: f64 = 0.0025;
const PROGRAMME: f64 = 0.001;
const STEP: f64 = 0.0005;

/// The whole frontier, and one more selection made for `budget` alone.
pub fn solve(groups: &[Vec<Item>], budget: u64) -> Vec<Vec<u8>> {
    let best_within = |cap: u64| {
        groups.iter().map(move |group| {
            group.iter().filter(|item| item.cost <= cap).map(|item| item.value).fold(0.0, f64::max)
        })
    };
    let mut all = solve_within(groups, u64::MAX, best_within(u64::MAX).sum());
    all.push(
        groups
            .iter()
            .map(|group| {
                undominated((0u8..).zip(group).collect(), |(_, item)| (item.cost, item.value))
                    .last()
                    .map_or(0, |(pick, _)| *pick)
            })
            .collect(),
    );

    let totals = all.iter().map(|picks| Selection::of(groups, picks.clone()).total);
    if totals.clone().any(|total| total.cost > budget) {
        // The optimum at this budget is at least what any choice that fits is worth.
        let greedy = greedy_steps(groups, budget, 0..groups.len());
        let greedy = prefixes(&greedy, budget).last().map_or(0.0, |state| state.value);
        let reached = best_within(budget).fold(greedy, f64::max);
        all.extend(solve_within(groups, budget, reached).pop());
    }
    all
}

#[derive(Clone, Copy, Default)]
struct State {
    cost: u64,
    value: f64,
    /// For the programme, the last of its links; for the greedy part, the steps taken.
    trail: u32,
}

/// A pick, and the link before it. Link 0 ends a trail.
#[derive(Clone, Copy, Default)]
struct Link {
    previous: u32,
    group: u32,
    pick: u8,
}

/// An upgrade of one group along the upper hull of its items.
struct Step {
    cost: u64,
    value: f64,
    group: usize,
    pick: u8,
}

fn solve_within(groups: &[Vec<Item>], cap: u64, scale: f64) -> Vec<Vec<u8>> {
    let is_large = |group: &usize| {
        groups[*group].iter().any(|item| item.cost <= cap && item.value > SMALL * scale)
    };
    let (large, small): (Vec<_>, Vec<_>) = (0..groups.len()).partition(is_large);
    let (states, links) =
        programme(groups, cap, &large, PROGRAMME * scale / large.len().max(1) as f64);
    let steps = greedy_steps(groups, cap, small.into_iter());
    let step = (STEP * scale).max(f64::MIN_POSITIVE);
    let (states, prefixes) = (thin(states, step), thin(prefixes(&steps, cap), step));

    // The cheapest pair in each band of value.
    let mut bands: Vec<Option<(u64, State, State)>> = Vec::new();
    for (state, prefix) in
        states.iter().flat_map(|state| prefixes.iter().map(move |prefix| (*state, *prefix)))
    {
        let (cost, band) = (
            state.cost.saturating_add(prefix.cost),
            ((state.value + prefix.value) / step) as usize,
        );
        if cost <= cap {
            bands.resize(bands.len().max(band + 1), None);
            if bands[band].is_none_or(|(least, ..)| cost < least) {
                bands[band] = Some((cost, state, prefix));
            }
        }
    }
    let pairs = undominated(bands.into_iter().flatten().collect(), |(cost, state, prefix)| {
        (*cost, state.value + prefix.value)
    });
    let picks = |(_, state, prefix): (u64, State, State)| {
        let mut picks = vec![0; groups.len()];
        steps[..prefix.trail as usize].iter().for_each(|step| picks[step.group] = step.pick);
        let trail =
            std::iter::successors(Some(state.trail), |link| Some(links[*link as usize].previous));
        trail
            .take_while(|link| *link != 0)
            .map(|link| links[link as usize])
            .for_each(|link| picks[link.group as usize] = link.pick);
        picks
    };
    pairs.into_iter().map(picks).collect()
}

fn programme(
    groups: &[Vec<Item>],
    cap: u64,
    members: &[usize],
    step: f64,
) -> (Vec<State>, Vec<Link>) {
    let (mut states, mut links) = (vec![State::default()], vec![Link::default()]);
    for &group in members {
        let useful =
            undominated((0u8..).zip(&groups[group]).collect(), |(_, item)| (item.cost, item.value));
        let next = useful.into_iter().flat_map(|(pick, item)| {
            let added = move |state: &State| State {
                cost: state.cost.saturating_add(item.cost),
                value: state.value + item.value,
                ..*state
            };
            states
                .iter()
                .map(move |state| (added(state), pick))
                .filter(|(state, _)| state.cost <= cap)
        });
        let mut next = undominated(next.collect(), |(state, _)| (state.cost, state.value));
        next.dedup_by(|(later, _), (kept, _)| later.value < kept.value + step);
        let link = |(state, pick): (State, u8)| match pick {
            0 => state,
            _ => {
                links.push(Link { previous: state.trail, group: group as u32, pick });
                State { trail: links.len() as u32 - 1, ..state }
            }
        };
        states = next.into_iter().map(link).collect();
    }
    (states, links)
}

/// The members' upgrades, the most value a byte first.
fn greedy_steps(groups: &[Vec<Item>], cap: u64, members: impl Iterator<Item = usize>) -> Vec<Step> {
    let rate = |step: &Step| step.value / step.cost as f64;
    let mut steps = Vec::new();
    for group in members {
        let mut held = Item::default();
        loop {
            let better = (0u8..)
                .zip(&groups[group])
                .filter(|(_, item)| item.cost <= cap && item.value > held.value);
            let upgrades = better.map(|(pick, item)| Step {
                cost: item.cost.saturating_sub(held.cost),
                value: item.value - held.value,
                group,
                pick,
            });
            let Some(step) = upgrades.max_by(|a, b| rate(a).total_cmp(&rate(b))) else { break };
            held = groups[group][usize::from(step.pick)];
            steps.push(step);
        }
    }
    steps.sort_by(|a, b| rate(b).total_cmp(&rate(a)));
    steps
}

fn prefixes(steps: &[Step], cap: u64) -> Vec<State> {
    let add = |state: &State| {
        let step = steps.get(state.trail as usize)?;
        Some(State {
            cost: state.cost.saturating_add(step.cost),
            value: state.value + step.value,
            trail: state.trail + 1,
        })
    };
    std::iter::successors(Some(State::default()), add)
        .take_while(|state| state.cost <= cap)
        .collect()
}

fn thin(mut states: Vec<State>, step: f64) -> Vec<State> {
    states.dedup_by(|later, kept| later.value < kept.value + step);
    states
}
