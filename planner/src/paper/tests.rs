use proptest::prelude::{any, proptest};
use serde::Deserialize;

use super::problem::Model;
use super::relaxation::Relaxation;
use super::*;

const GB: f64 = 1e9;

#[derive(Deserialize)]
struct Graph {
    budget_fraction: f64,
    table_bytes: Vec<f64>,
    edges: Vec<Edge>,
    optimal_npv: f64,
    greedy_npv: f64,
}

#[derive(Deserialize)]
struct Edge {
    i: usize,
    j: usize,
    frequency: f64,
    rows: f64,
}

#[test]
fn the_papers_nine_graphs_are_solved_to_their_optima() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/paper-graphs.json");
    let Ok(text) = std::fs::read_to_string(path) else {
        return eprintln!("skipped: {path} is absent");
    };
    let graphs: Vec<Graph> = serde_json::from_str(&text).unwrap();
    assert_eq!(graphs.len(), 9);
    for graph in graphs {
        let joins = graph.edges.iter().map(|e| Join::between(e.i, e.j, e.frequency, e.rows));
        let budget = graph.budget_fraction * graph.table_bytes.iter().sum::<f64>();
        let problem = Problem::new(&graph.table_bytes, joins.collect(), budget);
        let solution = exact(&problem);
        assert!((solution.npv / graph.optimal_npv - 1.0).abs() < 1e-9);
        assert_eq!(solution.gap, Some(0.0));
        assert!(greedy(&problem).0.npv >= graph.greedy_npv * (1.0 - 1e-9));
    }
}

fn random_problem(seed: u64, tables: u32, joins: u32) -> Problem {
    let mut random = fastrand::Rng::with_seed(seed);
    let table = |_| {
        let strategy = if random.bool() { Strategy::Cluster } else { Strategy::Partition };
        let current = Some(Key { strategy, column: random.u32(..2) as usize });
        Table {
            bytes: random.f64() * random.f64() * GB,
            current: current.filter(|_| random.u8(..3) == 0).into_iter().collect(),
            is_fixed: random.u8(..8) == 0,
        }
    };
    let all: Vec<Table> = (0..tables).map(table).collect();
    let bytes: f64 = all.iter().map(|table| table.bytes).sum();
    let join = |_| Join {
        ends: [(); 2].map(|()| End {
            table: random.u32(..tables) as usize,
            column: random.u32(..2) as usize,
        }),
        frequency: random.f64() * 50.0,
        rows: random.f64() * 1e6,
    };
    let joins = (0..joins).map(join).collect();
    Problem {
        tables: all,
        storage_budget_bytes: if seed % 3 == 1 { bytes / 50.0 } else { f64::INFINITY },
        ..Problem::new(&[], joins, random.f64() * bytes)
    }
}

fn brute_force(model: &Model, plan: &mut Vec<usize>) -> f64 {
    let Some(options) = model.options.get(plan.len()) else {
        return if model.affords(model.spent(plan)) { model.npv(plan) } else { 0.0 };
    };
    (0..options.len()).fold(0.0, |best, option| {
        plan.push(option);
        let npv = brute_force(model, plan);
        plan.pop();
        npv.max(best)
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]
    #[test]
    fn exact_equals_brute_force_and_lies_between_greedy_and_the_bound(seed in any::<u64>()) {
        let problem = random_problem(seed, 5, 8);
        let model = Model::new(&problem);
        let optimum = brute_force(&model, &mut Vec::new());
        assert!((exact(&problem).npv - optimum).abs() < 1.0);
        assert!(Relaxation::tightest(&model, drop).bound > optimum - 1.0);
        let greedy = greedy(&problem).0;
        assert!((0.0..optimum + 1.0).contains(&greedy.npv));
        assert!(greedy.rewrite_bytes <= problem.budget_bytes);
    }
}

#[test]
fn a_search_that_stops_early_proves_a_small_gap() {
    let problem = Problem { budget_bytes: 100.0 * GB, ..random_problem(0, 2000, 3000) };
    let solution = exact(&problem);
    assert!(solution.npv > greedy(&problem).0.npv);
    assert!(solution.rewrite_bytes <= problem.budget_bytes);
    assert!(solution.gap.unwrap() < 0.03, "{:?}", solution.gap);
}

#[test]
fn a_table_shared_by_two_joins_is_charged_once() {
    let joins = vec![Join::between(0, 1, 90.0, 1e7), Join::between(0, 2, 50.0, 1e7)];
    let (solution, steps) = greedy(&Problem::new(&[4.0 * GB, GB, GB], joins, 6.0 * GB));
    let seen: Vec<_> = steps.iter().map(|step| (step.join, step.rewrite_bytes / GB)).collect();
    assert_eq!(seen, [(0, 5.0), (1, 1.0)]);
    assert_eq!(solution.rewrite_bytes, 6.0 * GB);
}

#[test]
fn a_broadcast_join_earns_nothing() {
    let problem = Problem::new(&[GB, 9e6], vec![Join::between(0, 1, 1e3, 1e8)], f64::INFINITY);
    assert_eq!(exact(&problem).keys, [None, None]);
}

#[test]
fn a_partner_that_is_partitioned_already_is_joined_by_partitioning() {
    let key = Key { strategy: Strategy::Partition, column: 0 };
    let mut problem = Problem::new(&[9.0 * GB, GB], vec![Join::between(0, 1, 9.0, 1e7)], 5.0 * GB);
    problem.tables[0].current = vec![key];
    assert_eq!(greedy(&problem).0.keys, [None, Some(key)]);
}
