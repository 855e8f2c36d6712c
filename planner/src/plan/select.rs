//! The frontier of a plan, and the point on it that a budget buys. This is all that a slider runs.

use super::{Action, FrontierPoint, KeepReason, Plan, PricedLayout, TablePlan, reasons};
use crate::Layout;
use crate::frontier::{Item, frontier};
use crate::graph::JoinEdge;
use crate::settings::{Budget, Method};

impl Plan {
    /// Moves the plan to the best point within `budget`; `None` is no limit. The baselines stay
    /// those of the budget that the plan was made with.
    pub fn set_budget(&mut self, budget: Option<Budget>) {
        self.settings.budget = budget;
        let limit = self.limit(budget);
        let affordable = self.frontier.partition_point(|point| point.rewrite_bytes <= limit);
        let choices = self.frontier.get(affordable.max(1) - 1).map_or("", |point| &point.choices);
        let chosen: Vec<_> = picks(choices).collect();
        for (table, chosen) in self.tables.iter_mut().zip(chosen) {
            if table.chosen != chosen || table.reason.is_empty() {
                table.choose(chosen);
            }
        }
        self.add_up();
    }

    /// Derives the frontier from the tables' options again, and chooses afresh. The paper's method
    /// has no such derivation, and keeps its points.
    pub fn rebuild_frontier(&mut self) {
        if self.settings.method == Method::Replay || self.frontier.is_empty() {
            let eligible: Vec<_> = self.tables.iter().map(TablePlan::eligible).collect();
            let item = |table: &TablePlan, pick: &Option<usize>| {
                let option = pick.and_then(|index| table.options.get(index));
                option.map_or(Item::default(), |option| Item {
                    cost: option.rewrite_bytes,
                    storage: option.storage_bytes,
                    value: option.npv_bytes as f64,
                })
            };
            let groups: Vec<Vec<Item>> = self
                .tables
                .iter()
                .zip(&eligible)
                .map(|(table, picks)| picks.iter().map(|pick| item(table, pick)).collect())
                .collect();
            let selections = frontier(
                &groups,
                self.limit(self.settings.budget),
                self.limit(self.settings.storage_budget),
            );
            let digit = |(picks, pick): (&Vec<Option<usize>>, u8)| {
                char::from(picks[usize::from(pick)].map_or(b'0', |index| b'1' + index as u8))
            };
            self.frontier = selections
                .into_iter()
                .map(|selection| {
                    self.point(eligible.iter().zip(selection.picks).map(digit).collect())
                })
                .collect();
        }
        self.tables.iter_mut().for_each(|table| table.reason.clear());
        self.set_budget(self.settings.budget);
    }

    /// The first of `choices` is the one for the budget asked for.
    pub(super) fn set_frontier_from_paper(&mut self, choices: Vec<String>) {
        let mut points: Vec<_> = choices.into_iter().map(|choices| self.point(choices)).collect();
        let limit = self.limit(self.settings.budget);
        if let Some(asked) = points.first().map(|point| point.rewrite_bytes) {
            points.retain(|point| point.rewrite_bytes <= asked || point.rewrite_bytes > limit);
        }
        points.sort_by_key(|point| point.rewrite_bytes);
        points.dedup_by_key(|point| point.rewrite_bytes);
        self.frontier = points;
    }

    /// Whether both of the join's tables are laid out on its columns once the plan is carried out.
    pub fn is_aligned(&self, edge: &JoinEdge) -> bool {
        [&edge.left, &edge.right].into_iter().all(|end| {
            self.tables
                .iter()
                .any(|table| table.name == end.table && table.layout.uses(&end.column))
        })
    }

    /// The frontier point for one digit a table.
    pub fn point(&self, choices: String) -> FrontierPoint {
        let mut point = FrontierPoint {
            rewrite_bytes: 0,
            scan_bytes_after: 0,
            npv_bytes: 0,
            choices: String::new(),
        };
        for (table, pick) in self.tables.iter().zip(picks(&choices)) {
            let option = pick.and_then(|index| table.options.get(index));
            let (rewrite, scan, npv) = option.map_or((0, table.scan_bytes_before, 0), |option| {
                (option.rewrite_bytes, option.scan_bytes, option.npv_bytes)
            });
            point.rewrite_bytes = point.rewrite_bytes.saturating_add(rewrite);
            point.scan_bytes_after = point.scan_bytes_after.saturating_add(scan);
            point.npv_bytes = point.npv_bytes.saturating_add(npv);
        }
        FrontierPoint { choices, ..point }
    }

    fn limit(&self, budget: Option<Budget>) -> u64 {
        budget.map_or(u64::MAX, |budget| budget.bytes(self.table_bytes))
    }

    fn add_up(&mut self) {
        let sum = |part: &dyn Fn(&TablePlan) -> u64| {
            self.tables.iter().map(part).fold(0, u64::saturating_add)
        };
        let end = |end: usize| {
            sum(&|table| {
                table
                    .choice()
                    .map_or(table.scan_bytes_before, |option| option.scan_bytes_range[end])
            })
        };
        self.scan_bytes_after_range = [end(0), end(1)];
        self.scan_bytes_before = sum(&|table| table.scan_bytes_before);
        self.scan_bytes_after = sum(&|table| table.scan_bytes_after);
        self.rewrite_bytes = sum(&|table| table.rewrite_bytes);

        let chosen = || self.tables.iter().filter_map(TablePlan::choice);
        self.npv_bytes = chosen().map(|option| option.npv_bytes).fold(0, i64::saturating_add);
        let outlay = |option: &PricedLayout| {
            option.rewrite_bytes as f64 * self.settings.rewrite_price
                + option.storage_bytes as f64 * self.settings.storage_price
        };
        let gain_per_window: f64 = chosen()
            .map(|option| (option.npv_bytes as f64 + outlay(option)) / self.settings.annuity())
            .sum();
        self.payback_days = (gain_per_window > 0.0).then(|| {
            chosen().map(outlay).sum::<f64>() / gain_per_window * crate::settings::WINDOW_DAYS
        });
    }
}

impl TablePlan {
    /// What a budget may pick, the cheapest first; `None` keeps the table.
    fn eligible(&self) -> Vec<Option<usize>> {
        if self.keep == KeepReason::Pinned {
            return vec![(!self.options.is_empty()).then_some(0)];
        }
        let allowed =
            (0..self.options.len().min(9)).filter(|index| self.options[*index].ruled_out.is_none());
        std::iter::once(None).chain(allowed.map(Some)).collect()
    }

    fn choose(&mut self, chosen: Option<usize>) {
        self.chosen = chosen;
        (self.action, self.layout, self.rewrite_bytes, self.scan_bytes_after) = match self.choice()
        {
            Some(option) => {
                (Action::Rewrite, option.layout.clone(), option.rewrite_bytes, option.scan_bytes)
            }
            None => (
                Action::Keep,
                Layout { statistics_columns: None, cuts: None, ..self.table.layout.clone() },
                0,
                self.scan_bytes_before,
            ),
        };
        self.reason = reasons::reason(self);
    }
}

fn picks(choices: &str) -> impl Iterator<Item = Option<usize>> {
    choices.bytes().map(|digit| digit.checked_sub(b'1').map(usize::from))
}
