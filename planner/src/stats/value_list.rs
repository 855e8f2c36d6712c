//! One bound of each file. These lists are most of a table's memory, so numbers take 8 bytes.

use serde::{Deserialize, Serialize};

use crate::Value;

/// Stands for a missing number.
const MISSING: i64 = i64::MIN;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Option<Value>>", into = "Vec<Option<Value>>")]
pub struct ValueList {
    /// Integers, or the bits of floats.
    numbers: Vec<i64>,
    are_floats: bool,
    /// Holds the whole list instead, once a value fits neither.
    others: Vec<Option<Value>>,
}

impl ValueList {
    pub fn len(&self) -> usize {
        self.numbers.len() + self.others.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// `None` is a missing statistic.
    pub fn get(&self, file: usize) -> Option<Value> {
        match self.numbers.get(file) {
            None => self.others.get(file)?.clone(),
            Some(&MISSING) => None,
            Some(bits) if self.are_floats => Some(Value::float(f64::from_bits(*bits as u64))),
            Some(number) => Some(Value::Integer((*number).into())),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<Value>> {
        (0..self.len()).map(|file| self.get(file))
    }

    pub fn push(&mut self, value: Option<Value>) {
        let is_float = matches!(value, Some(Value::Float(_)));
        if is_float && !self.are_floats {
            self.are_floats = self.numbers.iter().all(|number| *number == MISSING);
        }
        let number = match &value {
            Some(Value::Integer(n)) if !self.are_floats => i64::try_from(*n).ok(),
            Some(Value::Float(x)) if self.are_floats => Some(x.to_bits() as i64),
            _ => None,
        };
        let number = number.filter(|number| *number != MISSING);
        if self.others.is_empty() && number.is_some() == value.is_some() {
            return self.numbers.push(number.unwrap_or(MISSING));
        }
        if !self.numbers.is_empty() {
            self.others = self.iter().collect();
            self.numbers = Vec::new();
        }
        self.others.push(value);
    }
}

impl PartialEq for ValueList {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Extend<Option<Value>> for ValueList {
    fn extend<I: IntoIterator<Item = Option<Value>>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl FromIterator<Option<Value>> for ValueList {
    fn from_iter<I: IntoIterator<Item = Option<Value>>>(values: I) -> Self {
        let mut list = ValueList::default();
        list.extend(values);
        list.numbers.shrink_to_fit();
        list.others.shrink_to_fit();
        list
    }
}

impl From<Vec<Option<Value>>> for ValueList {
    fn from(values: Vec<Option<Value>>) -> Self {
        values.into_iter().collect()
    }
}

impl From<ValueList> for Vec<Option<Value>> {
    fn from(list: ValueList) -> Self {
        list.iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]
        #[test]
        fn any_mix_of_values_comes_back(values in prop::collection::vec(prop_oneof![
            Just(None),
            Just(Some(Value::Integer(MISSING.into()))),
            any::<i64>().prop_map(|n| Some(Value::Integer(n.into()))),
            any::<i128>().prop_map(|n| Some(Value::Integer(n))),
            prop::num::f64::ANY.prop_map(|x| Some(Value::float(x))),
            ".?".prop_map(|text| Some(Value::Text(text))),
        ], 0..5)) {
            prop_assert_eq!(Vec::from(ValueList::from(values.clone())), values);
        }
    }
}
