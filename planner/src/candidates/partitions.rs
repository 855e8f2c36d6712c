//! A greedy search for partitions: the best field, then the best second one.

use super::{Effort, Search};
use crate::calendar::{self, MICROS_PER_DAY};
use crate::engine::{Move, partition_of};
use crate::layout::{PartitionField, Transform};
use crate::replay::Replay;
use crate::stats::Format;
use crate::{ColumnType, Layout, Value};

/// A second field must cut the cost to this share, since it multiplies the partitions.
const WORTHWHILE: f64 = 0.9;

impl Search<'_, '_> {
    pub(super) fn best_partitions(&self) -> Option<Vec<PartitionField>> {
        // A partition holds at least one file on average.
        let affordable =
            (self.replay.table.bytes / self.sizes[0]).min(self.writer.max_partitions() as u64);
        let best_with = |chosen: &[PartitionField]| {
            let room = affordable as usize / self.replay.partition_count(chosen);
            let columns = self.replay.filtered.iter().filter(|column| {
                chosen.iter().all(|field| field.column != self.replay.table.columns[**column].name)
            });
            let fields = columns.flat_map(|column| self.fields(*column, room));
            let layouts = fields.map(|field| {
                self.complete(Layout::partitioned([chosen, &[field]].concat()), self.sizes[0])
            });
            let writable = layouts
                .filter(|layout| !matches!(self.writer.move_to(layout), Move::Impossible(_)));
            writable
                .map(|layout| (self.estimate(&layout), layout.partitions))
                .min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let (cost, first) = best_with(&[])?;
        let second =
            (self.effort_for(&first) != Effort::Quick).then(|| best_with(&first)).flatten();
        Some(second.filter(|(lower, _)| *lower < cost * WORTHWHILE).map_or(first, |(_, both)| both))
    }

    /// The ways to cut one column into at most `room` partitions.
    fn fields(&self, index: usize, room: usize) -> Vec<PartitionField> {
        let column = &self.replay.table.columns[index];
        let field = |transform| PartitionField { column: column.name.clone(), transform };
        let distinct = self
            .replay
            .sampled_distinct(index)
            .max(column.distinct.unwrap_or(0).min(1 << 30) as usize);
        if room < 2 || distinct < 2 {
            return Vec::new();
        }
        if distinct <= room {
            return vec![field(Transform::Identity)];
        }
        if self.replay.table.format == Format::Delta {
            return Vec::new();
        }
        let fits = |transform: &Transform| {
            self.writer.can_partition(column, *transform)
                && (2..=room).contains(&self.replay.partition_count(&[field(*transform)]))
        };
        let ranges = match (self.replay.quantile(index, 0.0), self.replay.quantile(index, 1.0)) {
            _ if column.column_type.is_temporal() => {
                vec![Transform::Hour, Transform::Day, Transform::Month, Transform::Year]
            }
            (Some(Value::Integer(min)), Some(Value::Integer(max))) => {
                round_widths(max.saturating_sub(min) / room as i128)
            }
            _ => [8, 4, 2, 1].map(Transform::Truncate).to_vec(),
        };
        // One partition is left for nulls.
        let buckets = Transform::Bucket(1 << (room as u32 - 1).clamp(2, 1024).ilog2());
        ranges
            .into_iter()
            .find(fits)
            .into_iter()
            .chain(Some(buckets).filter(fits))
            .map(field)
            .collect()
    }
}

/// The first few of 1, 2, 5, 10, 20 and so on that exceed `least`.
fn round_widths(least: i128) -> Vec<Transform> {
    let widths = (0..9).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u32.pow(power)));
    widths.filter(|width| i128::from(*width) > least).take(2).map(Transform::Truncate).collect()
}

/// The first value of the partition that `share` of the rows lie before, unless it is the first
/// partition. Only partitions that follow time or a counter have recent ones.
pub(super) fn floor(
    replay: &Replay,
    column: usize,
    field: &PartitionField,
    share: f64,
) -> Option<String> {
    let column_type = &replay.table.columns[column].column_type;
    let value = replay.quantile(column, share)?;
    let partition = |value: &Value| partition_of(field.transform, column_type, value);
    let unit = if *column_type == ColumnType::Date { MICROS_PER_DAY } else { 1 };
    let first = match (field.transform, &value) {
        (Transform::Identity, Value::Text(text)) if calendar::parse_micros(text).is_some() => {
            value.clone()
        }
        (Transform::Identity, Value::Integer(_)) if *column_type != ColumnType::Boolean => {
            value.clone()
        }
        (
            Transform::Year | Transform::Month | Transform::Day | Transform::Hour,
            Value::Integer(n),
        ) => {
            let day = calendar::from_micros((*n as i64).saturating_mul(unit)).date();
            let day = match field.transform {
                Transform::Year => day.first_of_year(),
                Transform::Month => day.first_of_month(),
                _ => day,
            };
            Value::Integer((calendar::to_micros(day.into()) / unit).into())
        }
        _ => return None,
    };
    (partition(&first) > partition(&replay.quantile(column, 0.0)?))
        .then(|| column_type.format(&first))
}
