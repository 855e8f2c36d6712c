//! The paper's objective, in bytes:
//!
//! ```text
//! NPV = annuity × Σ over aligned joins (frequency × rows × 200 B × 1.10 × φ) − rewrite − storage
//! ```
//!
//! The constants are those of the author's published code.

use crate::Settings;
use crate::units::MB;

/// A join with a table this small is a broadcast, and the paper expects nothing from it.
pub const BROADCAST_BYTES: u64 = 10 * MB;
const SCANNED_BYTES_PER_ROW: f64 = 200.0 * 1.10;
/// Of a clustered table's bytes, for each join that touches it.
const STORAGE_SHARE: f64 = 0.02;
/// Moving between clustering and partitioning costs this many rewrites.
const CONVERSION_FACTOR: f64 = 3.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub tables: Vec<Table>,
    pub joins: Vec<Join>,
    pub budget_bytes: f64,
    pub storage_budget_bytes: f64,
    /// See [`Settings::annuity`].
    pub annuity: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub bytes: f64,
    /// What it is laid out on today.
    pub current: Vec<Key>,
    pub is_fixed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Join {
    pub ends: [End; 2],
    /// Queries in a window.
    pub frequency: f64,
    /// The rows of both tables together.
    pub rows: f64,
}

/// An index into [`Problem::tables`], and any number that tells that table's columns apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct End {
    pub table: usize,
    pub column: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub strategy: Strategy,
    pub column: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strategy {
    Cluster,
    Partition,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// Each table's new key; `None` keeps the table.
    pub keys: Vec<Option<Key>>,
    /// Over keeping every table.
    pub npv: f64,
    pub rewrite_bytes: f64,
    /// The most by which `npv` can fall short of the optimum, as a share of it: 0 is a proof of
    /// optimality. The greedy proves nothing.
    pub gap: Option<f64>,
}

impl Strategy {
    /// The paper's φ: the share of its scan that an aligned join saves.
    pub fn saving(self) -> f64 {
        match self {
            Strategy::Cluster => 0.30,
            Strategy::Partition => 0.20,
        }
    }
}

impl Join {
    /// A join of two tables that each have only one column worth a key.
    pub fn between(left: usize, right: usize, frequency: f64, rows: f64) -> Self {
        Join { ends: [left, right].map(|table| End { table, column: 0 }), frequency, rows }
    }
}

impl Problem {
    /// Tables with no layout yet, under the paper's horizon and discount.
    pub fn new(table_bytes: &[f64], joins: Vec<Join>, budget_bytes: f64) -> Self {
        Problem {
            tables: table_bytes.iter().map(|&bytes| Table { bytes, ..Table::default() }).collect(),
            joins,
            budget_bytes,
            storage_budget_bytes: f64::INFINITY,
            annuity: Settings::default().annuity(),
        }
    }

    fn is_broadcast(&self, join: &Join) -> bool {
        let bytes = |end: &End| self.tables.get(end.table).map_or(0.0, |table| table.bytes);
        join.ends.iter().any(|end| bytes(end) <= BROADCAST_BYTES as f64)
    }
}

/// A [`Problem`] with everything priced. A plan is an index into each table's `options`.
pub(super) struct Model<'a> {
    pub problem: &'a Problem,
    /// The first of each table keeps it.
    pub options: Vec<Vec<TableOption>>,
    pub alignments: Vec<Alignment>,
    /// For each table, the alignments that touch it.
    pub touching: Vec<Vec<usize>>,
    /// The gain of the joins that are aligned already.
    pub gain_today: f64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct TableOption {
    pub key: Option<Key>,
    pub rewrite: f64,
    pub storage: f64,
}

/// One way to align a join.
pub(super) struct Alignment {
    pub join: usize,
    pub strategy: Strategy,
    /// Each table, and the one of its options that lays it out for this.
    pub needs: [(usize, usize); 2],
    pub gain: f64,
}

impl TableOption {
    pub fn cost(&self) -> f64 {
        self.rewrite + self.storage
    }
}

impl Alignment {
    pub fn holds(&self, plan: &[usize]) -> bool {
        self.needs.iter().all(|&(table, option)| plan[table] == option)
    }
}

impl<'a> Model<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let count = problem.tables.len();
        let mut model = Model {
            problem,
            options: vec![vec![TableOption::default()]; count],
            alignments: Vec::new(),
            touching: vec![Vec::new(); count],
            gain_today: 0.0,
        };
        let joins = problem.joins.iter().enumerate().filter(|(_, j)| !problem.is_broadcast(j));
        let mut degrees = vec![0.0; count];
        joins.clone().flat_map(|(_, join)| join.ends).for_each(|end| degrees[end.table] += 1.0);
        for (index, _) in joins {
            model.add_alignment(index, Strategy::Cluster, &degrees);
            model.add_alignment(index, Strategy::Partition, &degrees);
        }
        model.gain_today = model.gain(&model.keep_all());
        model
    }

    fn add_alignment(&mut self, index: usize, strategy: Strategy, degrees: &[f64]) {
        let join = self.problem.joins[index];
        let needs = join.ends.map(|End { table, column }| {
            Some((table, self.option_for(table, Key { strategy, column }, degrees[table])?))
        });
        let [Some(left), Some(right)] = needs else { return };
        if left.0 == right.0 && left != right {
            return;
        }
        self.touching[left.0].push(self.alignments.len());
        if left.0 != right.0 {
            self.touching[right.0].push(self.alignments.len());
        }
        let scanned = join.frequency * join.rows * SCANNED_BYTES_PER_ROW;
        let gain = scanned * strategy.saving() * self.problem.annuity;
        self.alignments.push(Alignment { join: index, strategy, needs: [left, right], gain });
    }

    fn option_for(&mut self, index: usize, key: Key, degree: f64) -> Option<usize> {
        let (table, options) = (&self.problem.tables[index], &mut self.options[index]);
        if table.current.contains(&key) {
            return Some(0);
        }
        if table.is_fixed {
            return None;
        }
        options.iter().position(|option| option.key == Some(key)).or_else(|| {
            let has = |strategy| table.current.iter().any(|key| key.strategy == strategy);
            let converts = !table.current.is_empty() && !has(key.strategy);
            let starts_clustering = key.strategy == Strategy::Cluster && !has(Strategy::Cluster);
            options.push(TableOption {
                key: Some(key),
                rewrite: table.bytes * if converts { CONVERSION_FACTOR } else { 1.0 },
                storage: if starts_clustering { table.bytes * STORAGE_SHARE * degree } else { 0.0 },
            });
            Some(options.len() - 1)
        })
    }

    pub fn keep_all(&self) -> Vec<usize> {
        vec![0; self.options.len()]
    }

    fn gain(&self, plan: &[usize]) -> f64 {
        self.alignments.iter().filter(|a| a.holds(plan)).fold(0.0, |sum, a| sum + a.gain)
    }

    pub fn spent(&self, plan: &[usize]) -> Spent {
        let chosen = self.options.iter().zip(plan).map(|(options, option)| &options[*option]);
        chosen.fold(Spent::default(), Spent::plus)
    }

    pub fn affords(&self, spent: Spent) -> bool {
        spent.rewrite <= self.problem.budget_bytes
            && spent.storage <= self.problem.storage_budget_bytes
    }

    pub fn npv(&self, plan: &[usize]) -> f64 {
        let spent = self.spent(plan);
        self.gain(plan) - self.gain_today - spent.rewrite - spent.storage
    }

    pub fn solution(&self, plan: &[usize], gap: Option<f64>) -> Solution {
        let keys = self.options.iter().zip(plan).map(|(options, option)| options[*option].key);
        let rewrite_bytes = self.spent(plan).rewrite;
        Solution { keys: keys.collect(), npv: self.npv(plan), rewrite_bytes, gap }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub rewrite: f64,
    pub storage: f64,
}

impl Spent {
    pub fn plus(self, option: &TableOption) -> Spent {
        Spent { rewrite: self.rewrite + option.rewrite, storage: self.storage + option.storage }
    }
}
