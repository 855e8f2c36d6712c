//! An upper bound on the NPV, by letting each table choose alone.
//!
//! Split each alignment's gain between its two tables, and pay each its share whatever the other
//! does. Drop the budget, and charge a price for each byte rewritten instead, with the budget
//! refunded at that price. No plan within the budget is worth more than the tables' best choices
//! together. That holds for any split and any price, so both are tuned to make the bound low.

use super::problem::Model;

const PRICE_STEPS: usize = 32;
const SWEEPS_PER_PRICE: usize = 8;

#[derive(Clone)]
pub(super) struct Relaxation {
    /// What each option of each table is worth to it alone.
    pub values: Vec<Vec<f64>>,
    /// For each alignment, its two tables' shares of the gain.
    pub shares: Vec<[f64; 2]>,
    price: f64,
    pub bound: f64,
}

impl Relaxation {
    /// Shows `visit` the plan that the tables pick at each price tried.
    pub fn tightest(model: &Model, mut visit: impl FnMut(Vec<usize>)) -> Self {
        let mut current = Relaxation::new(model);
        let mut best = current.clone();
        let gain: f64 = model.alignments.iter().map(|alignment| alignment.gain).sum();
        let (mut low, mut high) = (0.0, gain / super::BROADCAST_BYTES as f64);
        for _ in 0..PRICE_STEPS {
            (0..SWEEPS_PER_PRICE).for_each(|_| current.sweep(model));
            let plan = current.plan();
            current.bound = current.worth(model, &plan);
            if current.bound < best.bound {
                best = current.clone();
            }
            match model.spent(&plan).rewrite <= model.problem.budget_bytes {
                true => high = current.price,
                false => low = current.price,
            }
            visit(plan);
            // Prices span many orders of magnitude, so bisect their logarithm.
            current.set_price(model, ((1.0 + low) * (1.0 + high)).sqrt() - 1.0);
        }
        best
    }

    fn new(model: &Model) -> Self {
        let values = model.options.iter().map(|all| all.iter().map(|o| -o.cost()).collect());
        let mut values: Vec<Vec<f64>> = values.collect();
        for alignment in &model.alignments {
            for (table, option) in alignment.needs {
                values[table][option] += alignment.gain / 2.0;
            }
        }
        let shares = model.alignments.iter().map(|alignment| [alignment.gain / 2.0; 2]).collect();
        Relaxation { values, shares, price: 0.0, bound: f64::INFINITY }
    }

    fn set_price(&mut self, model: &Model, price: f64) {
        let options = model.options.iter().flatten();
        for (value, option) in self.values.iter_mut().flatten().zip(options) {
            *value -= (price - self.price) * option.rewrite;
        }
        self.price = price;
    }

    /// Splits each gain so that its two tables are equally keen, which never raises the bound.
    fn sweep(&mut self, model: &Model) {
        for (alignment, shares) in model.alignments.iter().zip(&mut self.shares) {
            let [left, right] = alignment.needs.map(|(table, option)| {
                let values = &self.values[table];
                let others = values.iter().enumerate().filter(|(other, _)| *other != option);
                // A table with no other option is as keen as can be.
                values[option] - others.fold(-1e30, |best, (_, value)| value.max(best))
            });
            let moved = ((left - right) / 2.0).clamp(-shares[1], shares[0]);
            for (side, change) in [-moved, moved].into_iter().enumerate() {
                let (table, option) = alignment.needs[side];
                self.values[table][option] += change;
                shares[side] += change;
            }
        }
    }

    fn plan(&self) -> Vec<usize> {
        let best = |values: &Vec<f64>| {
            (0..values.len()).fold(0, |best, i| if values[i] > values[best] { i } else { best })
        };
        self.values.iter().map(best).collect()
    }

    fn worth(&self, model: &Model, plan: &[usize]) -> f64 {
        let values: f64 =
            self.values.iter().zip(plan).map(|(values, option)| values[*option]).sum();
        let refund = if self.price > 0.0 { self.price * model.problem.budget_bytes } else { 0.0 };
        values + refund - model.gain_today
    }
}
