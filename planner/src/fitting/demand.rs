//! Where queries look, as a distribution: next week's literals will not be last week's.

use std::collections::BTreeMap;

use super::region::Region;

/// Past this many groups, the templates that filter the same columns are pooled.
const MAX_GROUPS: usize = 48;
/// A bin where this share of a group's ranges begin or end is a place worth cutting.
const EDGE_SHARE: f32 = 0.1;
const MAX_EDGES: usize = 10;

/// One run of a template, as a range of bins in each column that it filters.
pub struct Query {
    pub template: usize,
    pub weight: f64,
    /// The first and last bin, by column.
    pub ranges: BTreeMap<usize, (i16, i16)>,
}

pub struct Demand {
    groups: Vec<Group>,
    /// For each column, the bins at which many queries' ranges begin or have just ended.
    pub edges: Vec<Vec<i16>>,
}

/// Queries whose ranges are drawn independently for each column.
struct Group {
    weight: f32,
    filters: Vec<Filter>,
}

struct Filter {
    column: usize,
    /// For each bin, the share of ranges that begin before it, and the share that end before it.
    begun: Vec<f32>,
    ended: Vec<f32>,
}

impl Demand {
    pub fn new(queries: &[Query], bins: &[usize]) -> Self {
        let group_by = |by_template: bool| {
            let mut groups: BTreeMap<_, Vec<&Query>> = BTreeMap::new();
            for query in queries.iter().filter(|query| !query.ranges.is_empty()) {
                let columns: Vec<usize> = query.ranges.keys().copied().collect();
                groups
                    .entry((columns, by_template.then_some(query.template)))
                    .or_default()
                    .push(query);
            }
            groups
        };
        let grouped = Some(group_by(true))
            .filter(|groups| groups.len() <= MAX_GROUPS)
            .unwrap_or_else(|| group_by(false));
        let total: f64 = queries.iter().map(|query| query.weight).sum();
        let group = |((columns, _), members): ((Vec<usize>, _), Vec<&Query>)| {
            let filter = |column: usize| {
                let share_before = |end: fn(&(i16, i16)) -> i16| {
                    shares_before(
                        members
                            .iter()
                            .map(|query| (end(&query.ranges[&column]), query.weight))
                            .collect(),
                        bins[column],
                    )
                };
                Filter {
                    column,
                    begun: share_before(|range| range.0),
                    ended: share_before(|range| range.1),
                }
            };
            let weight = members.iter().map(|query| query.weight).sum::<f64>() / total;
            Group { weight: weight as f32, filters: columns.into_iter().map(filter).collect() }
        };
        let mut groups: Vec<Group> = grouped.into_iter().map(group).collect();
        groups.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        groups.truncate(MAX_GROUPS);
        Demand { edges: (0..bins.len()).map(|column| edges(&groups, column)).collect(), groups }
    }

    /// The share of queries that read a file with these bounds, among those that filter at all.
    #[inline]
    pub(super) fn chance(&self, region: &Region) -> f32 {
        let overlap = |filter: &Filter| {
            let (low, high) =
                (region.low[filter.column] as usize, region.high[filter.column] as usize);
            filter.begun[high + 1] - filter.ended[low]
        };
        self.groups
            .iter()
            .map(|group| group.weight * group.filters.iter().map(overlap).product::<f32>())
            .sum()
    }
}

/// For each bin and one past the last, the share of the weight that lies before it.
///
/// A bin that is hit again and again keeps its weight. The others are spread evenly between a few
/// of their quantiles, so that the gaps between one week's literals are not taken to be empty.
fn shares_before(mut points: Vec<(i16, f64)>, bins: usize) -> Vec<f32> {
    points.sort_by_key(|(bin, _)| *bin);
    let total: f64 = points.iter().map(|(_, weight)| weight).sum();
    let distinct = points.chunk_by(|a, b| a.0 == b.0).count();
    let mut mass = vec![0.0; bins];
    let mut loose: Vec<(i16, f64)> = Vec::new();
    for run in points.chunk_by(|a, b| a.0 == b.0) {
        let weight: f64 = run.iter().map(|(_, weight)| weight).sum();
        match distinct == 1 || (run.len() >= 4 && weight >= 0.05 * total) {
            true => mass[run[0].0 as usize] += weight,
            false => loose.extend(run),
        }
    }
    let stretches = ((loose.len() as f64).sqrt() / 2.0).ceil() as usize;
    let knot = |nth: usize| nth * loose.len() / stretches;
    for stretch in 0..stretches {
        let members = &loose[knot(stretch)..knot(stretch + 1)];
        let (first, last) = (members[0].0 as usize, members[members.len() - 1].0 as usize);
        let gap = (last - first) / members.len();
        let halfway = |neighbour: &(i16, f64), bin: usize| (neighbour.0 as usize).midpoint(bin);
        let start = loose[..knot(stretch)]
            .last()
            .map_or(first.saturating_sub(gap), |before| (halfway(before, first) + 1).min(first));
        let end = loose
            .get(knot(stretch + 1))
            .map_or((last + gap).min(bins - 1), |after| halfway(after, last));
        let each = members.iter().map(|(_, weight)| weight).sum::<f64>() / (end - start + 1) as f64;
        mass[start..=end].iter_mut().for_each(|mass| *mass += each);
    }
    let sums = mass.iter().scan(0.0, |sum, mass| {
        *sum += mass / total;
        Some(*sum as f32)
    });
    std::iter::once(0.0).chain(sums).collect()
}

fn edges(groups: &[Group], column: usize) -> Vec<i16> {
    let mut weights: BTreeMap<i16, f32> = BTreeMap::new();
    for group in groups {
        for filter in group.filters.iter().filter(|filter| filter.column == column) {
            for (shares, offset) in [(&filter.begun, 0), (&filter.ended, 1)] {
                let jumps = (0..)
                    .zip(shares.windows(2))
                    .map(|(bin, pair)| (bin + offset, pair[1] - pair[0]));
                for (bin, jump) in jumps.filter(|(bin, jump)| {
                    *jump >= EDGE_SHARE && (2..shares.len() as i16 - 1).contains(bin)
                }) {
                    *weights.entry(bin).or_default() += jump * group.weight;
                }
            }
        }
    }
    let mut edges: Vec<_> = weights.into_iter().collect();
    edges.sort_by(|a, b| b.1.total_cmp(&a.1));
    edges.into_iter().take(MAX_EDGES).map(|(bin, _)| bin).collect()
}
