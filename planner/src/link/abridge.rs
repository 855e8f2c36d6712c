//! From a plan to what a link holds of it.

use std::collections::BTreeMap;

use super::Sharing;
use super::shared::*;
use crate::engine::statistics_columns;
use crate::graph::TableColumn;
use crate::plan::{KeepReason, PricedLayout, TablePlan};
use crate::settings::Method;
use crate::stats::{Abridged, Table};
use crate::{ColumnType, Layout, Name, Plan, Settings};

#[derive(Clone, Copy)]
pub struct Detail {
    /// Keep options that no budget buys and no reason cites.
    pub runners_up: bool,
    /// Significant bits of each size.
    pub bits: u32,
}

pub fn abridge(plan: &Plan, sharing: &Sharing, detail: Detail) -> SharedPlan {
    let mut joined: BTreeMap<&Name, Vec<&Name>> = BTreeMap::new();
    for end in plan.joins.iter().flat_map(|join| [&join.left, &join.right]) {
        joined.entry(&end.table).or_default().push(&end.column);
    }
    let kept: Vec<_> = (0..plan.tables.len()).map(|i| kept_options(plan, i, detail)).collect();
    let tables = plan.tables.iter().zip(&kept).map(|(table, kept)| {
        let joined = joined.remove(&table.name).unwrap_or_default();
        shared_table(table, kept, joined, &plan.settings, detail.bits)
    });
    let tables = tables.collect();
    let other = |(name, mut columns): (&Name, Vec<&Name>)| {
        columns.sort();
        columns.dedup();
        (name.clone(), columns.into_iter().cloned().collect())
    };
    let mut shared = SharedPlan {
        title: sharing.title.clone(),
        settings: shared_settings(&plan.settings),
        table_bytes: plan.table_bytes,
        log_days: plan.log_days as f32,
        queries: plan.queries.total,
        queries_understood: plan.queries.understood,
        tables,
        other_tables: joined.into_iter().map(other).collect(),
        joins: Vec::new(),
        baselines: plan.baselines.iter().map(|b| (b.kind, b.scan_bytes, b.rewrite_bytes)).collect(),
        points: paper_points(plan, &kept),
        assumptions: plan.assumptions.clone(),
    };
    shared.joins = shared_joins(plan, &shared);
    hide_names(&mut shared, sharing.disguise);
    shared
}

/// The indexes of the options that go into the link, in their order.
fn kept_options(plan: &Plan, index: usize, detail: Detail) -> Vec<usize> {
    let table = &plan.tables[index];
    let mut bought = vec![0; table.options.len()];
    let digits = plan.frontier.iter().filter_map(|point| point.choices.as_bytes().get(index));
    for option in digits.filter_map(|digit| digit.checked_sub(b'1')) {
        bought.get_mut(usize::from(option)).into_iter().for_each(|count| *count += 1);
    }
    let first = |why| table.options.iter().position(|option| option.ruled_out == why);
    let cited = first(Some(table.keep).filter(|keep| *keep != KeepReason::OverBudget));
    let rank = |option: usize| {
        let is = |wanted| wanted == Some(option);
        (is(table.chosen), is(cited), bought[option], is(first(Some(KeepReason::NeedsReplace))))
    };
    let is_needed = |option: &usize| detail.runners_up || rank(*option) != Default::default();
    let mut kept: Vec<_> = (0..table.options.len()).filter(is_needed).collect();
    kept.sort_by_key(|option| std::cmp::Reverse(rank(*option)));
    kept.truncate(MAX_OPTIONS);
    kept.sort_unstable();
    kept
}

fn shared_table(
    entry: &TablePlan,
    kept: &[usize],
    joined: Vec<&Name>,
    settings: &Settings,
    bits: u32,
) -> SharedTable {
    let table = &entry.table;
    let options: Vec<_> = kept.iter().map(|index| &entry.options[*index]).collect();
    let today = today(table, &options);
    let layouts = std::iter::once(&today).chain(options.iter().map(|option| &option.layout));
    let columns = named_columns(table, layouts.flat_map(names_in).chain(joined).collect());
    SharedTable {
        name: entry.name.clone(),
        format: table.format,
        level: entry.level,
        keep: entry.keep,
        is_clustered: table.has_feature("clustering"),
        is_unconfirmed: entry.unconfirmed.is_some(),
        may_replace: settings.may_replace(&entry.name),
        dynamic_overwrite: table.writes.dynamic_overwrite,
        other_writers: table.writes.other_writers.clone(),
        chosen: kept.iter().position(|index| Some(*index) == entry.chosen).map(|at| at as u8),
        layout: shared_layout(&today, &columns),
        identity: table.fingerprint(),
        version: table.version,
        file_count: table.file_count,
        bytes: Size::new(table.bytes, bits),
        scan_bytes: Size::new(entry.scan_bytes_before, bits),
        options: options.iter().map(|option| shared_option(option, &columns, bits)).collect(),
        columns,
    }
}

/// The current layout. It lists the columns with statistics only where the DDL depends on them:
/// if an option changes them, or may pass through another key on the way to its own.
fn today(table: &Table, options: &[&PricedLayout]) -> Layout {
    let covered = table.columns.iter().zip(statistics_columns(table, &table.layout));
    let listed: Vec<_> = covered.filter(|(_, is)| *is).map(|(c, _)| c.name.clone()).collect();
    let needs_list = |PricedLayout { layout, .. }: &&PricedLayout| {
        layout.statistics_columns.is_some()
            || layout.keys().iter().any(|key| !listed.contains(key))
            || (table.has_feature("clustering") && layout.keys() == table.layout.keys())
    };
    let statistics_columns = options.iter().any(needs_list).then(|| listed.clone());
    Layout { statistics_columns, ..table.layout.clone() }
}

fn names_in(layout: &Layout) -> impl Iterator<Item = &Name> {
    let partitions = layout.partitions.iter().map(|field| &field.column);
    layout.columns.iter().chain(partitions).chain(layout.statistics_columns.iter().flatten())
}

/// In the schema's order. The text of a type without bounds can name a struct's fields.
fn named_columns(table: &Table, mut named: Vec<&Name>) -> Vec<(Name, ColumnType)> {
    named.sort_by_cached_key(|name| {
        (table.columns.iter().position(|column| column.name.matches(name)), *name)
    });
    named.dedup();
    let typed = |name: &Name| {
        let known = table.column(name).map(|column| column.column_type.clone());
        (name.clone(), known.filter(ColumnType::has_bounds).unwrap_or_else(|| "other".into()))
    };
    named.into_iter().map(typed).collect()
}

fn shared_layout(layout: &Layout, columns: &[(Name, ColumnType)]) -> SharedLayout {
    let index = |name: &Name| columns.iter().position(|(known, _)| known == name);
    let indexes = |names: &Vec<Name>| names.iter().filter_map(index).collect();
    let fields = layout.partitions.iter();
    SharedLayout {
        kind: layout.kind,
        columns: indexes(&layout.columns),
        partitions: fields.filter_map(|f| Some((index(&f.column)?, f.transform))).collect(),
        statistics_columns: layout.statistics_columns.as_ref().map(indexes),
        recent_partitions_only: layout.from_partition.is_some(),
        file_bytes: layout.file_bytes.map(|bytes| Size::new(bytes, u64::BITS)),
    }
}

fn shared_option(option: &PricedLayout, columns: &[(Name, ColumnType)], bits: u32) -> SharedOption {
    let size = |bytes| Size::new(bytes, bits);
    SharedOption {
        layout: shared_layout(&option.layout, columns),
        replaces_table: option.replaces_table,
        ruled_out: option.ruled_out,
        maintenance_days: option.maintenance_days,
        is_loss: option.npv_bytes < 0,
        storage_bytes: size(option.storage_bytes),
        upkeep_bytes: size(option.upkeep_bytes),
        files: option.files,
        scan_bytes: size(option.scan_bytes),
        scan_bytes_range: option.scan_bytes_range.map(size),
        rewrite_bytes: size(option.rewrite_bytes),
        npv_bytes: size(option.npv_bytes.unsigned_abs()),
        payback_days: option.payback_days.map(|days| days as f32),
    }
}

fn shared_settings(settings: &Settings) -> SharedSettings {
    SharedSettings {
        engine: settings.engine,
        method: settings.method,
        metric: settings.metric,
        budget: settings.budget,
        storage_budget: settings.storage_budget,
        file_bytes: settings.file_bytes,
        cube_bytes: settings.cube_bytes,
        horizon: settings.horizon,
        discount: settings.discount,
        rewrite_price: settings.rewrite_price,
        storage_price: settings.storage_price,
    }
}

fn shared_joins(plan: &Plan, shared: &SharedPlan) -> Vec<SharedJoin> {
    let tables = shared.columns_by_table().zip(0..);
    let tables: BTreeMap<_, _> =
        tables.map(|((name, columns), at)| (name, (at, columns))).collect();
    let end = |end: &TableColumn| {
        let (table, columns) = tables.get(&end.table)?;
        Some((*table, columns.iter().position(|column| **column == end.column)?))
    };
    let joins = plan.joins.iter().filter_map(|join| {
        let score = (join.score * SCORE_PARTS).round() as u16;
        Some(SharedJoin {
            ends: [end(&join.left)?, end(&join.right)?],
            queries: join.queries,
            score,
        })
    });
    joins.collect()
}

/// A point that needs an option that the link lacks is left out.
fn paper_points(plan: &Plan, kept: &[Vec<usize>]) -> Vec<String> {
    let digit = |(digit, kept): (u8, &Vec<usize>)| match digit.checked_sub(b'1') {
        None => Some('0'),
        Some(option) => {
            let at = kept.iter().position(|index| *index == usize::from(option))?;
            Some(char::from(b'1' + at as u8))
        }
    };
    let points = plan.frontier.iter().filter(|_| plan.settings.method != Method::Replay);
    points.filter_map(|point| point.choices.bytes().zip(kept).map(digit).collect()).collect()
}

/// A table that is named by its path always gets an alias.
fn hide_names(shared: &mut SharedPlan, disguise: bool) {
    let mut hidden = Vec::new();
    let mut hide = |number: usize, name: &mut Name, columns: Vec<&mut Name>| {
        if disguise || name.parts().iter().any(|part| part.contains(['/', '\\', ':'])) {
            hidden.push(std::mem::replace(name, format!("table_{number}").into()).to_string());
        }
        for (column, number) in columns.into_iter().zip(1..).filter(|_| disguise) {
            *column = format!("column_{number}").into();
        }
    };
    let mut numbers = 1..;
    for (table, number) in shared.tables.iter_mut().zip(&mut numbers) {
        hide(number, &mut table.name, table.columns.iter_mut().map(|(name, _)| name).collect());
        if disguise {
            table.identity = Abridged::Disguised;
            table.other_writers.fill("another program".into());
        }
    }
    for ((name, columns), number) in shared.other_tables.iter_mut().zip(numbers) {
        hide(number, name, columns.iter_mut().collect());
    }
    shared
        .assumptions
        .retain(|text| !hidden.iter().any(|name| text.contains(&format!("`{name}`"))));
}
