//! Branch and bound on the paper's objective.
//!
//! The search settles one table after another, starting from the [`Relaxation`]'s bound. A table
//! that does not take its best option lowers the bound by the difference, and so does each share
//! that was paid for a join which turns out not to be aligned.

use super::greedy::extend;
use super::problem::{Model, Problem, Solution, Spent};
use super::relaxation::Relaxation;

/// Alignments looked at before the search gives up its proof: a fraction of a second. A count,
/// not a time, so that every machine gives the same plan.
const WORK_LIMIT: u64 = 20_000_000;
const OPEN: usize = usize::MAX;

pub fn exact(problem: &Problem) -> Solution {
    let model = Model::new(problem);
    let mut best = Incumbent { plan: model.keep_all(), npv: 0.0 };
    best.consider(&model, &extend(&model, model.keep_all()).0);
    let mut last_affordable = model.keep_all();
    let relaxation = Relaxation::tightest(&model, |plan| {
        if model.affords(model.spent(&plan)) {
            last_affordable = plan;
        }
    });
    best.consider(&model, &extend(&model, last_affordable).0);
    let is_proven = search(&model, &relaxation, &mut best);
    let gap = match is_proven || relaxation.bound <= best.npv {
        true => 0.0,
        false => 1.0 - best.npv / relaxation.bound,
    };
    model.solution(&best.plan, Some(gap))
}

struct Incumbent {
    plan: Vec<usize>,
    npv: f64,
}

impl Incumbent {
    fn consider(&mut self, model: &Model, plan: &[usize]) {
        let npv = model.npv(plan);
        if npv > self.npv {
            *self = Incumbent { plan: plan.to_vec(), npv };
        }
    }
}

/// The option for the table at `depth`, and where taking it leads.
struct Node {
    depth: usize,
    option: usize,
    bound: f64,
    spent: Spent,
}

/// Depth first, best bound first. Returns whether it ran to the end.
fn search(model: &Model, relaxation: &Relaxation, best: &mut Incumbent) -> bool {
    let order = branching_order(model);
    let mut plan = model.keep_all();
    order.iter().for_each(|table| plan[*table] = OPEN);
    let (mut stack, mut work, mut settled) = (Vec::new(), 0, 0);
    let (mut bound, mut spent) = (relaxation.bound, Spent::default());
    while work < WORK_LIMIT {
        if let Some(&table) = order.get(settled) {
            let first = stack.len();
            for (option, cost) in model.options[table].iter().enumerate() {
                let bound = bound - loss(model, relaxation, &plan, table, option);
                stack.push(Node { depth: settled, option, bound, spent: spent.plus(cost) });
                work += 1 + model.touching[table].len() as u64;
            }
            stack[first..].sort_by(|a, b| a.bound.total_cmp(&b.bound));
        } else {
            best.consider(model, &plan);
            work += (model.alignments.len() + plan.len()) as u64;
        }
        let is_promising = |node: &Node| node.bound > best.npv && model.affords(node.spent);
        let Some(node) = std::iter::from_fn(|| stack.pop()).find(is_promising) else { return true };
        order[node.depth..settled].iter().for_each(|table| plan[*table] = OPEN);
        plan[order[node.depth]] = node.option;
        (settled, bound, spent) = (node.depth + 1, node.bound, node.spent);
    }
    false
}

/// The tables that have a choice, those with the most at stake first.
fn branching_order(model: &Model) -> Vec<usize> {
    let at_stake = |table: &usize| {
        let gains = model.touching[*table].iter().map(|index| model.alignments[*index].gain);
        ordered_float::OrderedFloat(-gains.sum::<f64>())
    };
    let tables = (0..model.options.len()).filter(|table| model.options[*table].len() > 1);
    let mut order: Vec<usize> = tables.collect();
    order.sort_by_cached_key(at_stake);
    order
}

fn loss(model: &Model, relaxed: &Relaxation, plan: &[usize], table: usize, option: usize) -> f64 {
    let values = &relaxed.values[table];
    let mut loss = values.iter().fold(f64::MIN, |best, value| value.max(best)) - values[option];
    for &index in &model.touching[table] {
        let needs = model.alignments[index].needs;
        let chosen = needs.map(|(other, _)| if other == table { option } else { plan[other] });
        let is_met = [0, 1].map(|side| chosen[side] == needs[side].1);
        if !chosen.contains(&OPEN) && is_met[0] != is_met[1] {
            loss += relaxed.shares[index][usize::from(is_met[1])];
        }
    }
    loss
}
