//! The planner's placement, fitted to a sample of one group's keys.

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use lakeplan_planner::placement::{Ordering, RangeIds};
use lakeplan_planner::{LayoutKind, Name, Value};

use super::router::Router;
use crate::data::values;
use crate::delta::schema::Leaf;

pub enum Order {
    Curve(Box<CurveOrder>),
    Tree(Router),
}

pub struct CurveOrder {
    keys: Vec<(Name, Ids)>,
    ordering: Ordering,
}

/// Integers and strings are looked up as they lie, which is several times faster than as values.
enum Ids {
    Long(RangeIds<i64>),
    Text(RangeIds<String>),
    Other(RangeIds<Value>),
}

impl Order {
    pub fn fit(kind: LayoutKind, keys: &[Leaf], sample: &RecordBatch) -> Self {
        let fit = |key: &Leaf| {
            (key.physical.clone(), Ids::fit(&values::leaf_array(sample, &key.physical)))
        };
        let ordering = Ordering::new(kind, keys.len());
        Order::Curve(Box::new(CurveOrder { keys: keys.iter().map(fit).collect(), ordering }))
    }

    pub fn positions(&self, batch: &RecordBatch, seed: u64) -> Vec<u64> {
        match self {
            Order::Curve(curve) => curve.positions(batch, seed),
            Order::Tree(router) => router.positions(batch, seed),
        }
    }
}

impl CurveOrder {
    fn positions(&self, batch: &RecordBatch, seed: u64) -> Vec<u64> {
        let ids: Vec<_> =
            self.keys.iter().map(|(key, ids)| ids.of(&values::leaf_array(batch, key))).collect();
        self.ordering.positions(&ids.iter().map(Vec::as_slice).collect::<Vec<_>>(), seed)
    }
}

impl Ids {
    fn fit(array: &dyn Array) -> Self {
        fn fit<T: Ord + Clone>(values: impl Iterator<Item = T>) -> RangeIds<T> {
            let mut sorted: Vec<T> = values.collect();
            sorted.sort_unstable();
            RangeIds::fit(&sorted)
        }
        match (values::as_longs(array), array.data_type()) {
            (Some(longs), _) => Ids::Long(fit(longs.iter().flatten())),
            (_, DataType::Utf8) => {
                Ids::Text(fit(array.as_string::<i32>().iter().flatten().map(str::to_owned)))
            }
            _ => Ids::Other(fit(values::to_values(array).into_iter().flatten())),
        }
    }

    fn of(&self, array: &dyn Array) -> Vec<u16> {
        match (self, values::as_longs(array)) {
            (Ids::Long(ids), Some(longs)) => {
                longs.iter().map(|n| n.map_or(0, |n| ids.id(&n))).collect()
            }
            (Ids::Text(ids), _) => array
                .as_string::<i32>()
                .iter()
                .map(|text| text.map_or(0, |text| ids.id(text)))
                .collect(),
            (Ids::Other(ids), _) => values::to_values(array)
                .iter()
                .map(|v| v.as_ref().map_or(0, |v| ids.id(v)))
                .collect(),
            (Ids::Long(_), None) => vec![0; array.len()],
        }
    }
}
