//! A seeded week of joins over key ranges, date reports and point look-ups.

use jiff::civil::date;
use jiff::{SignedDuration, Span};

const QUERIES_PER_DAY: i64 = 120;

/// As JSON Lines.
pub fn week(scale: f64) -> String {
    let mut draw = Draw { random: fastrand::Rng::with_seed(7), scale };
    let monday = date(2026, 11, 2).at(0, 0, 0, 0);
    let line = |index: i64| {
        let time = monday + SignedDuration::from_secs(index * 86_400 / QUERIES_PER_DAY);
        let (sql, usual_ms) = draw.query();
        let duration_ms = usual_ms * draw.random.u64(70..140) / 100;
        format!(
            "{}\n",
            serde_json::json!({"time": format!("{time}Z"), "duration_ms": duration_ms, "sql": sql})
        )
    };
    (0..7 * QUERIES_PER_DAY).map(line).collect()
}

struct Draw {
    random: fastrand::Rng,
    scale: f64,
}

impl Draw {
    /// With a made-up usual duration in milliseconds.
    fn query(&mut self) -> (String, u64) {
        match self.random.u32(..100) {
            0..25 => (
                format!(
                    "SELECT o_orderpriority, sum(l_extendedprice * (1 - l_discount)) AS revenue \
                 FROM orders JOIN lineitem ON l_orderkey = o_orderkey \
                 WHERE o_orderkey {} GROUP BY o_orderpriority",
                    self.keys(6e6, 0.04)
                ),
                1400,
            ),
            25..55 => (
                format!(
                    "SELECT l_returnflag, l_linestatus, sum(l_quantity), avg(l_extendedprice) \
                 FROM lineitem WHERE l_shipdate {} GROUP BY l_returnflag, l_linestatus",
                    self.days(30)
                ),
                900,
            ),
            55..70 => (
                format!(
                    "SELECT c_mktsegment, count(*), sum(o_totalprice) \
                 FROM orders JOIN customer ON c_custkey = o_custkey \
                 WHERE o_orderdate {} GROUP BY c_mktsegment",
                    self.days(7)
                ),
                700,
            ),
            70..80 => (
                format!(
                    "SELECT o_orderkey, o_orderdate, o_totalprice FROM orders WHERE o_custkey = {}",
                    self.key(15e4)
                ),
                300,
            ),
            80..88 => (format!("SELECT * FROM lineitem WHERE l_orderkey = {}", self.key(6e6)), 150),
            88..95 => (
                format!(
                    "SELECT p_brand, min(ps_supplycost) FROM part JOIN partsupp ON ps_partkey = p_partkey \
                 WHERE p_partkey {} GROUP BY p_brand",
                    self.keys(2e5, 0.02)
                ),
                400,
            ),
            _ => (
                format!(
                    "SELECT n_name, sum(l_extendedprice) FROM lineitem \
                 JOIN supplier ON s_suppkey = l_suppkey JOIN nation ON n_nationkey = s_nationkey \
                 WHERE l_shipdate {} GROUP BY n_name",
                    self.days(90)
                ),
                1800,
            ),
        }
    }

    /// `greatest` is the greatest key at scale 1.
    fn key(&mut self, greatest: f64) -> u64 {
        self.random.u64(1..=(greatest * self.scale).max(1.0) as u64)
    }

    fn keys(&mut self, greatest: f64, share: f64) -> String {
        let first = self.key(greatest * (1.0 - share));
        format!("BETWEEN {first} AND {}", first + (greatest * self.scale * share) as u64)
    }

    fn days(&mut self, count: i64) -> String {
        let first = date(1992, 3, 1) + Span::new().days(self.random.i64(0..2250));
        format!("BETWEEN DATE '{first}' AND DATE '{}'", first + Span::new().days(count - 1))
    }
}
