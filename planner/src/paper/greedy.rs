//! The paper's greedy planner, with each table's rewrite charged once.
//!
//! A queue holds the ways to align each join, priced under the plan so far. The best is taken if
//! it fits the budget, its tables are settled, and the joins that touch them are priced again.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use ordered_float::OrderedFloat;

use super::problem::{Model, Problem, Solution, Spent, Strategy};

/// A candidate that reached the top of the queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// An index into [`Problem::joins`].
    pub join: usize,
    pub strategy: Strategy,
    /// What this join adds to the plan so far.
    pub npv: f64,
    /// Of those of its tables that no earlier step paid for.
    pub rewrite_bytes: f64,
    /// False where it did not fit the budget.
    pub taken: bool,
}

pub fn greedy(problem: &Problem) -> (Solution, Vec<Step>) {
    let model = Model::new(problem);
    let (plan, steps) = extend(&model, model.keep_all());
    (model.solution(&plan, None), steps)
}

/// Runs the greedy from a plan that fits the budget.
pub(super) fn extend(model: &Model, plan: Vec<usize>) -> (Vec<usize>, Vec<Step>) {
    let mut search = Search {
        model,
        settled: plan.iter().map(|option| *option != 0).collect(),
        spent: model.spent(&plan),
        plan,
        queue: BinaryHeap::new(),
        steps: Vec::new(),
    };
    (0..model.alignments.len()).for_each(|index| search.offer(index));
    while let Some((npv, Reverse(index))) = search.queue.pop() {
        match search.price(index) {
            Some(now) if now == npv.0 => search.try_to_take(index, now),
            // A higher price was queued when it rose.
            Some(now) if now < npv.0 => search.offer(index),
            _ => {}
        }
    }
    (search.plan, search.steps)
}

struct Search<'a> {
    model: &'a Model<'a>,
    plan: Vec<usize>,
    settled: Vec<bool>,
    spent: Spent,
    queue: BinaryHeap<(OrderedFloat<f64>, Reverse<usize>)>,
    steps: Vec<Step>,
}

impl Search<'_> {
    fn offer(&mut self, index: usize) {
        if let Some(npv) = self.price(index) {
            self.queue.push((OrderedFloat(npv), Reverse(index)));
        }
    }

    /// The tables that an alignment would change, and their new options.
    fn changes(&self, index: usize) -> BTreeSet<(usize, usize)> {
        let needs = self.model.alignments[index].needs.into_iter();
        needs.filter(|&(table, option)| self.plan[table] != option).collect()
    }

    /// `None` if there is nothing to gain, or a settled table would have to change.
    fn price(&self, index: usize) -> Option<f64> {
        let (model, changes) = (self.model, self.changes(index));
        if changes.is_empty() || changes.iter().any(|&(table, _)| self.settled[table]) {
            return None;
        }
        let has_layout = |table: &usize| !model.problem.tables[*table].current.is_empty();
        let broken: BTreeSet<usize> = (changes.iter().map(|change| change.0).filter(has_layout))
            .flat_map(|table| model.touching[table].iter().copied())
            .filter(|other| model.alignments[*other].holds(&self.plan))
            .collect();
        let lost: f64 = broken.iter().map(|other| model.alignments[*other].gain).sum();
        let cost: f64 = changes.iter().map(|&(table, to)| model.options[table][to].cost()).sum();
        Some(model.alignments[index].gain - lost - cost).filter(|npv| *npv > 0.0)
    }

    fn try_to_take(&mut self, index: usize, npv: f64) {
        let (model, changes) = (self.model, self.changes(index));
        let alignment = &model.alignments[index];
        let options = changes.iter().map(|&(table, option)| &model.options[table][option]);
        let spent = options.fold(self.spent, Spent::plus);
        let step = Step {
            join: alignment.join,
            strategy: alignment.strategy,
            npv,
            rewrite_bytes: spent.rewrite - self.spent.rewrite,
            taken: model.affords(spent),
        };
        self.steps.push(step);
        if !step.taken {
            return;
        }
        self.spent = spent;
        for (table, option) in alignment.needs {
            (self.plan[table], self.settled[table]) = (option, true);
        }
        for (table, _) in changes {
            model.touching[table].iter().for_each(|other| self.offer(*other));
        }
    }
}
