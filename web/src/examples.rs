//! The workloads that the page comes with.

use fastrand::Rng;
use lakeplan_planner::synthetic::{ColumnRecipe, Recipe, Shape};
use lakeplan_planner::units::{GB, MB};
use lakeplan_planner::{Engine, calendar};
use serde::{Deserialize, Serialize};

use crate::protocol::Choices;
use crate::scenario::{Run, Scenario, labelled, rising, scattered, table};

const ORDERS: u64 = 1_500_000_000;
const CUSTOMERS: u64 = 150_000_000;
const PARTS: u64 = 200_000_000;
const SUPPLIERS: u64 = 10_000_000;
/// Order dates run over these days from 1 January 1992, as in TPC-H.
const DAYS: u64 = 2400;
const FIRST_DATE: (&str, i64) = ("1992-01-01", 8035);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Example {
    #[default]
    Paper,
    Star,
    Drifting,
}

/// A query shape: its runs a day, its duration in milliseconds, and its text with fresh literals.
type Shapes<'a> = &'a [(u32, u32, fn(&mut Rng) -> String)];

impl Example {
    pub const ALL: [Example; 3] = [Example::Paper, Example::Star, Example::Drifting];

    pub fn title(self) -> &'static str {
        match self {
            Example::Paper => "The paper's workload",
            Example::Star => "A star schema",
            Example::Drifting => "A drifting workload",
        }
    }

    pub fn about(self) -> &'static str {
        match self {
            Example::Paper => "Made-up TPC-H tables, joined on order keys as in the AJLO paper.",
            Example::Star => {
                "Made-up sales, filtered through their dimensions. Try another engine."
            }
            Example::Drifting => "Six made-up weeks that turn from orders to parts. See Drift.",
        }
    }

    /// The example's plan as a link, to show while the planner is still on its way to the browser.
    /// To renew it, share the example and copy what follows the `#`.
    pub fn preview(self) -> Option<&'static str> {
        (self == Example::Paper).then_some(include_str!("preview.txt"))
    }

    pub fn choices(self) -> Choices {
        let mut choices = Choices::default();
        if self == Example::Star {
            choices.settings.engine = Engine::Databricks;
        }
        choices
    }

    pub fn scenario(self) -> Scenario {
        match self {
            Example::Paper => {
                Scenario { tables: tpch(), runs: runs(0..7, &[BY_ORDER, STEADY].concat()) }
            }
            Example::Star => Scenario { tables: star(), runs: runs(0..7, BY_DIMENSION) },
            Example::Drifting => {
                let halves = [(0..21, BY_ORDER), (21..42, BY_PART)];
                let runs = halves.map(|(days, shapes)| runs(days, &[shapes, STEADY].concat()));
                Scenario { tables: tpch(), runs: runs.concat() }
            }
        }
    }
}

fn runs(days: std::ops::Range<u32>, shapes: Shapes) -> Vec<Run> {
    let mut random = Rng::with_seed(days.start.into());
    let mut runs = Vec::new();
    for day in days {
        // Each shape runs with three sets of literals a day.
        for (count, duration_ms, sql) in shapes.iter().flat_map(|shape| [shape; 3]) {
            let run = Run::new(sql(&mut random), count / 3).on(day);
            runs.push(Run { duration_ms: Some(*duration_ms), ..run });
        }
    }
    runs
}

/// A range over one in `parts` of the keys.
fn keys(random: &mut Rng, distinct: u64, parts: u64) -> String {
    let first = random.u64(..distinct - distinct / parts);
    format!("BETWEEN {first} AND {}", first + distinct / parts)
}

fn dates(random: &mut Rng, days: u64) -> String {
    let first = FIRST_DATE.1 + random.u64(..DAYS - days) as i64;
    let [first, last] = [first, first + days as i64].map(calendar::from_days);
    format!("BETWEEN DATE '{first}' AND DATE '{last}'")
}

fn tpch() -> Vec<Recipe> {
    let date = |name, shape| ColumnRecipe::new(name, "date", shape).starting_at(FIRST_DATE.0);
    let segments = ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"];
    let lineitem = vec![
        scattered("l_orderkey", ORDERS),
        scattered("l_partkey", PARTS),
        scattered("l_suppkey", SUPPLIERS),
        scattered("l_extendedprice", 100_000),
        date("l_shipdate", Shape::Rising { distinct: DAYS }),
    ];
    let orders = vec![
        scattered("o_orderkey", ORDERS),
        scattered("o_custkey", CUSTOMERS),
        scattered("o_totalprice", 500_000),
        date("o_orderdate", Shape::Rising { distinct: DAYS }),
    ];
    let customer = vec![
        rising("c_custkey", CUSTOMERS),
        scattered("c_nationkey", 25),
        labelled("c_mktsegment", &segments),
    ];
    let partsupp = vec![scattered("ps_partkey", PARTS), scattered("ps_suppkey", SUPPLIERS)];
    vec![
        table("lineitem", 4 * ORDERS, 220 * GB, 220, lineitem),
        table("orders", ORDERS, 60 * GB, 120, orders),
        table("partsupp", 4 * PARTS, 40 * GB, 80, partsupp),
        table("customer", CUSTOMERS, 12 * GB, 48, customer),
        table(
            "part",
            PARTS,
            6 * GB,
            24,
            vec![scattered("p_partkey", PARTS), scattered("p_size", 50)],
        ),
        table(
            "supplier",
            SUPPLIERS,
            800 * MB,
            3,
            vec![rising("s_suppkey", SUPPLIERS), scattered("s_nationkey", 25)],
        ),
        table("nation", 25, 3000, 1, vec![rising("n_nationkey", 25)]),
    ]
}

const BY_ORDER: Shapes = &[
    (60, 42_000, |r| {
        format!(
            "SELECT count(*), sum(l_extendedprice) FROM orders JOIN lineitem ON o_orderkey = \
             l_orderkey WHERE o_orderkey {}",
            keys(r, ORDERS, 10)
        )
    }),
    (30, 51_000, |r| {
        format!(
            "SELECT c_mktsegment, sum(l_extendedprice) FROM customer JOIN orders ON c_custkey = \
             o_custkey JOIN lineitem ON o_orderkey = l_orderkey WHERE o_orderkey {} GROUP BY 1",
            keys(r, ORDERS, 10)
        )
    }),
];

const BY_PART: Shapes = &[
    (90, 45_000, |r| {
        format!(
            "SELECT p_size, sum(l_extendedprice) FROM part JOIN lineitem ON p_partkey = l_partkey \
             WHERE p_partkey {} GROUP BY 1",
            keys(r, PARTS, 20)
        )
    }),
    (6, 42_000, BY_ORDER[0].2),
];

const STEADY: Shapes = &[
    (24, 6_000, |r| {
        format!("SELECT sum(l_extendedprice) FROM lineitem WHERE l_shipdate {}", dates(r, 180))
    }),
    (12, 3_000, |r| {
        format!(
            "SELECT count(*), sum(o_totalprice) FROM orders WHERE o_orderdate {}",
            dates(r, 180)
        )
    }),
    (18, 14_000, |r| {
        format!(
            "SELECT p_size, count(*) FROM part JOIN partsupp ON p_partkey = ps_partkey WHERE \
             p_partkey {} GROUP BY 1",
            keys(r, PARTS, 20)
        )
    }),
    (6, 30_000, |r| {
        format!(
            "SELECT p_size, sum(l_extendedprice) FROM part JOIN lineitem ON p_partkey = l_partkey \
             WHERE l_shipdate {} GROUP BY 1",
            dates(r, 30)
        )
    }),
    (3, 26_000, |r| {
        format!(
            "SELECT n_nationkey, sum(l_extendedprice) FROM lineitem JOIN supplier ON l_suppkey = \
             s_suppkey JOIN nation ON s_nationkey = n_nationkey WHERE l_shipdate {} GROUP BY 1",
            dates(r, 365)
        )
    }),
];

fn star() -> Vec<Recipe> {
    let group = |name, distinct| {
        ColumnRecipe::new(name, "long", Shape::Follows { column: 0, distinct, lag: 0 })
    };
    let sales = vec![
        rising("date_key", 1096),
        scattered("store_key", 2000),
        scattered("product_key", 400_000),
        scattered("customer_key", 50_000_000),
        scattered("amount", 10_000),
    ];
    let returns = vec![
        rising("date_key", 1096),
        scattered("product_key", 400_000),
        scattered("amount", 10_000),
    ];
    vec![
        table("sales", 9_000_000_000, 240 * GB, 240, sales),
        table("returns", 700_000_000, 24 * GB, 96, returns),
        table(
            "customers",
            50_000_000,
            4 * GB,
            16,
            vec![rising("customer_key", 50_000_000), scattered("segment", 8)],
        ),
        table(
            "products",
            400_000,
            8 * MB,
            1,
            vec![rising("product_key", 400_000), group("category", 40)],
        ),
        table("stores", 2000, 90_000, 1, vec![rising("store_key", 2000), group("region", 20)]),
        table("dates", 1096, 30_000, 1, vec![rising("date_key", 1096), group("quarter", 12)]),
    ]
}

const BY_DIMENSION: Shapes = &[
    (90, 31_000, |r| {
        format!(
            "SELECT sum(amount) FROM sales JOIN stores USING (store_key) WHERE region = {}",
            r.u8(..20)
        )
    }),
    (60, 38_000, |r| {
        format!(
            "SELECT sum(amount) FROM sales JOIN products USING (product_key) WHERE category = {}",
            r.u8(..40)
        )
    }),
    (30, 12_000, |r| {
        format!(
            "SELECT segment, sum(amount) FROM sales JOIN dates USING (date_key) JOIN customers \
             USING (customer_key) WHERE quarter = {} GROUP BY 1",
            r.u8(..12)
        )
    }),
    (24, 9_000, |r| {
        format!(
            "SELECT sum(amount) FROM returns JOIN products USING (product_key) WHERE category = {}",
            r.u8(..40)
        )
    }),
    (9, 2_000, |r| {
        format!("SELECT sum(amount) FROM sales WHERE customer_key = {}", r.u64(..50_000_000))
    }),
];
