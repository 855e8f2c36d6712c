//! What other ways of choosing would scan under the same budget.

use super::{Baseline, BaselineKind, PricedLayout};
use crate::engine::Writer;
use crate::replay::Replay;
use crate::{Layout, LayoutKind};

/// One table's bytes today, and under another method's layout where it has one.
pub type Outcome = (u64, Option<PricedLayout>);

/// The table ordered on the column that the most queries filter.
pub fn most_filtered(replay: &Replay) -> Option<Layout> {
    let table = replay.table;
    let writer = Writer::of(replay.settings.engine, table);
    let kind = writer.orders(&table.layout.partitions).first().copied().unwrap_or(LayoutKind::None);
    let every = Layout {
        statistics_columns: Some(table.columns.iter().map(|column| column.name.clone()).collect()),
        ..Layout::default()
    };
    let mut columns =
        replay.columns_by_use(&every).into_iter().map(|column| &table.columns[column]);
    let column = columns.find(|column| {
        writer.can_key(kind, column) && !table.layout.is_partitioned_by(&column.name)
    })?;
    (table.bytes > 0).then(|| Layout::new(kind, [column.name.clone()]))
}

/// Rewrites the most scanned tables first, for as long as the budget lasts.
pub fn total(kind: BaselineKind, mut outcomes: Vec<Outcome>, budget: u64) -> Baseline {
    outcomes.sort_by_key(|(before, _)| std::cmp::Reverse(*before));
    let mut total = Baseline { kind, scan_bytes: 0, rewrite_bytes: 0 };
    for (before, option) in outcomes {
        let bought = option.filter(|option| option.rewrite_bytes <= budget - total.rewrite_bytes);
        let (scan_bytes, rewrite_bytes) =
            bought.map_or((before, 0), |option| (option.scan_bytes, option.rewrite_bytes));
        total.scan_bytes = total.scan_bytes.saturating_add(scan_bytes);
        total.rewrite_bytes += rewrite_bytes;
    }
    total
}
