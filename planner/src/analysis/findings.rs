//! Filters that look as if they skip files and, on the chosen engine, do not.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::engine::{InList, Reader, Skipping, Test, statistics_columns};
use crate::layout::Transform;
use crate::predicate::{Literal, Operand, Term, Wrapper};
use crate::replay::Measured;
use crate::stats::{Format, Table};
use crate::workload::{Query, Template};
use crate::{ColumnType, Engine, Layout, Name, Predicate, Statistics, Value, Workload};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub table: Name,
    pub column: Option<Name>,
    pub problem: String,
    pub fix: String,
    pub queries: u64,
    /// What those queries scan of the table today: the most that the fix can save.
    pub bytes: u64,
    /// The costliest of them.
    pub query: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    FunctionOnColumn,
    NoStatistics,
    IneligibleType,
    SharedPrefix,
    InListRange,
    MergeWithoutFilter,
}

/// One table as one engine sees it.
struct Inspector<'a> {
    table: &'a Table,
    reader: Reader,
    /// As if every column had statistics.
    at_best: Skipping<'a>,
    has_statistics: Vec<bool>,
}

/// A finding's kind, the table, and the column by its position.
type Key<'a> = (FindingKind, &'a Name, Option<usize>);

/// The runs that share a finding, and the leaf of the costliest.
#[derive(Default)]
struct Tally<'a> {
    queries: f64,
    bytes: f64,
    costliest: Option<(f64, &'a Template, &'a Predicate)>,
}

pub fn find(
    workload: &Workload,
    statistics: &Statistics,
    engine: Engine,
    measured: &[Measured],
) -> Vec<Finding> {
    let inspectors: BTreeMap<_, _> = statistics
        .tables
        .iter()
        .map(|table| (&table.name, Inspector::new(table, engine)))
        .collect();
    let costs = measured.iter().flat_map(|table| {
        table.templates.iter().map(|cost| ((&table.name, &cost.id), cost.scan_bytes))
    });
    let costs: BTreeMap<_, _> = costs.collect();
    let mut tallies = BTreeMap::<Key, Tally>::new();
    for template in &workload.templates {
        let runs = template.count().max(1) as f64;
        for query in template.queries() {
            for (key, leaf) in inspect(query, &inspectors) {
                let scanned = costs.get(&(key.1, &template.id)).map_or(0.0, |bytes| *bytes as f64);
                let tally = tallies.entry(key).or_default();
                tally.queries += query.weight;
                tally.bytes += scanned * query.weight / runs;
                if tally.costliest.is_none_or(|(most, ..)| scanned > most) {
                    tally.costliest = Some((scanned, template, leaf));
                }
            }
        }
    }
    let findings = tallies.into_iter().filter_map(|((kind, table, column), tally)| {
        let (inspector, (_, template, leaf)) = (inspectors.get(table)?, tally.costliest?);
        let (problem, fix) = inspector.explain(kind, column, leaf)?;
        let column = column.map(|column| inspector.table.columns[column].name.clone());
        let (queries, bytes) = (tally.queries.round() as u64, tally.bytes.round() as u64);
        Some(Finding {
            kind,
            table: table.clone(),
            column,
            problem,
            fix,
            queries,
            bytes,
            query: template.sql.clone(),
        })
    });
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|finding| std::cmp::Reverse((finding.bytes, finding.queries)));
    findings
}

fn inspect<'a>(
    query: &'a Query,
    inspectors: &BTreeMap<&Name, Inspector>,
) -> BTreeMap<Key<'a>, &'a Predicate> {
    let mut found = BTreeMap::new();
    for (index, scan) in query.scans.iter().enumerate() {
        let Some(inspector) = inspectors.get(&scan.table) else { continue };
        if query.merge_target == Some(index) && scan.predicate.filtered_columns().is_empty() {
            found.insert((FindingKind::MergeWithoutFilter, &scan.table, None), &scan.predicate);
        }
        for_each_asserted(&scan.predicate, false, &mut |leaf| {
            found.extend(
                inspector
                    .check(leaf)
                    .map(|(kind, column)| ((kind, &scan.table, Some(column)), leaf)),
            );
        });
    }
    found
}

/// Visits the leaves that are not negated. A negated one seldom skips, whatever is fixed.
fn for_each_asserted<'a>(
    predicate: &'a Predicate,
    negated: bool,
    visit: &mut impl FnMut(&'a Predicate),
) {
    match predicate {
        Predicate::And(parts) | Predicate::Or(parts) => {
            parts.iter().for_each(|part| for_each_asserted(part, negated, visit))
        }
        Predicate::Not(inner) => for_each_asserted(inner, !negated, visit),
        _ if negated => {}
        leaf => visit(leaf),
    }
}

fn literals(leaf: &Predicate) -> impl Iterator<Item = &Literal> {
    let operands = match leaf {
        Predicate::Compare(_, _, operand) => std::slice::from_ref(operand),
        Predicate::In(_, items) => items,
        _ => &[],
    };
    operands.iter().filter_map(|operand| match operand {
        Operand::Literal(literal) | Operand::Clock(literal) => Some(literal),
        Operand::Unknown => None,
    })
}

/// Whether the list is every whole number or day from its least to its greatest.
fn has_no_gaps(leaf: &Predicate) -> bool {
    let steps = literals(leaf).map(|literal| match literal {
        Literal::Number(text) => text.parse::<i64>().ok(),
        Literal::Date(day) => Some(*day),
        _ => None,
    });
    let Some(steps) = steps.collect::<Option<BTreeSet<_>>>() else { return false };
    steps
        .first()
        .zip(steps.last())
        .is_some_and(|(least, most)| most.abs_diff(*least) < steps.len() as u64)
}

impl<'a> Inspector<'a> {
    fn new(table: &'a Table, engine: Engine) -> Self {
        let all = table.columns.iter().map(|column| column.name.clone()).collect();
        let at_best = Skipping::new(
            engine,
            table,
            &Layout { statistics_columns: Some(all), ..table.layout.clone() },
        );
        Inspector {
            table,
            reader: Reader::of(engine, table.format),
            at_best,
            has_statistics: statistics_columns(table, &table.layout),
        }
    }

    fn check(&self, leaf: &Predicate) -> Option<(FindingKind, usize)> {
        let term = leaf.term()?;
        let index = self.table.columns.iter().position(|column| column.name == term.column)?;
        let column_type = &self.table.columns[index].column_type;
        let mut partitions = self.table.layout.partitions.iter();
        let is_partition = partitions
            .any(|field| field.column == term.column && field.transform == Transform::Identity);
        let is_converted = *column_type == ColumnType::String
            && term.wrapper.is_none()
            && literals(leaf).any(|literal| {
                matches!(literal, Literal::Number(_) | Literal::Date(_) | Literal::Timestamp(_))
            });
        let is_null_test = matches!(leaf, Predicate::IsNull(_));
        let kind = match () {
            // Delta runs any expression on partition values.
            () if is_partition && self.table.format == Format::Delta => return None,
            () if !column_type.has_bounds() => {
                (!is_null_test && !is_partition).then_some(FindingKind::IneligibleType)?
            }
            () if is_converted
                || self.at_best.test(&Predicate::IsNull(term.clone())) == Test::ALWAYS =>
            {
                FindingKind::FunctionOnColumn
            }
            () if is_partition => return None,
            () if !self.has_statistics[index] => FindingKind::NoStatistics,
            () if !is_null_test && self.shares_long_prefix(index) => FindingKind::SharedPrefix,
            () => self.collapses(leaf).then_some(FindingKind::InListRange)?,
        };
        Some((kind, index))
    }

    fn shares_long_prefix(&self, index: usize) -> bool {
        let column = &self.table.columns[index];
        let files = self.table.files.as_ref().and_then(|files| files.column(&column.name));
        let file_bounds =
            files.into_iter().flat_map(|files| files.min.iter().chain(files.max.iter()).flatten());
        let mut bounds = column.min.iter().chain(&column.max).cloned().chain(file_bounds);
        let Some(Value::Text(first)) = bounds.next() else { return false };
        let Some((last, character)) = first.char_indices().nth(self.reader.text_prefix - 1) else {
            return false;
        };
        // Iceberg rounds the last character of an upper bound up.
        let prefix = &first
            [..last + if self.table.format == Format::Delta { character.len_utf8() } else { 0 }];
        let mut others = bounds.peekable();
        others.peek().is_some()
            && others.all(|bound| matches!(bound, Value::Text(text) if text.starts_with(prefix)))
    }

    fn collapses(&self, leaf: &Predicate) -> bool {
        let Predicate::In(_, items) = leaf else { return false };
        match self.reader.in_list {
            InList::OneRange => items.len() > 1 && !has_no_gaps(leaf),
            InList::EachThenRange(limit) => items.len() > limit && !has_no_gaps(leaf),
            InList::EachThenNothing(limit) => items.len() > limit,
        }
    }

    /// The problem and its fix.
    fn explain(
        &self,
        kind: FindingKind,
        column: Option<usize>,
        leaf: &Predicate,
    ) -> Option<(String, String)> {
        let Some(column) = column.map(|column| &self.table.columns[column]) else {
            return Some((
                "A MERGE has no filter on its target, so it searches every file.".into(),
                "Add to ON a condition on the target alone that the source rows keep to, such as their range of dates.".into(),
            ));
        };
        let (name, is_delta) = (&column.name, self.table.format == Format::Delta);
        Some(match (kind, self.reader.in_list) {
            (FindingKind::FunctionOnColumn, _) => explain_function(leaf.term()?),
            (FindingKind::NoStatistics, _) if is_delta => (
                format!("Files keep no statistics on {name}: Delta keeps them on the first 32 columns, or on those that the table lists."),
                format!("Add {name} to delta.dataSkippingStatsColumns, with the columns that have statistics today, and rewrite the files."),
            ),
            (FindingKind::NoStatistics, _) => (
                format!("Files keep no metrics on {name}."),
                format!("Set write.metadata.metrics.column.{name} to truncate(16), and rewrite the files."),
            ),
            (FindingKind::IneligibleType, _) => (
                format!("{name} is of type {}, on which files keep no minimum and maximum.", column.column_type),
                "Store what the query tests in a number, date or string column, and filter on that.".into(),
            ),
            (FindingKind::SharedPrefix, _) => (
                format!("All values of {name} start with the same {} characters, and file bounds keep no more.", self.reader.text_prefix),
                match is_delta {
                    true => "Filter on a column without the prefix, or raise delta.dataSkippingStringPrefixLength and rewrite the files.".into(),
                    false => format!("Set write.metadata.metrics.column.{name} to full, and rewrite the files."),
                },
            ),
            (_, InList::OneRange) => (
                format!("An IN list on {name} is tested as one range, from its least value to its greatest."),
                format!("Write {name} = a OR {name} = b, which is tested value by value."),
            ),
            (_, InList::EachThenRange(limit) | InList::EachThenNothing(limit)) => (
                format!("An IN list on {name} has more than {limit} values, which are then not tested one by one."),
                format!("Split it into lists of up to {limit} values, or add a range on {name}."),
            ),
        })
    }
}

fn explain_function(term: &Term) -> (String, String) {
    let name = &term.column;
    let fix = match term.wrapper {
        None => {
            let problem = format!(
                "The string column {name} is compared with a number or a date, so it is cast and skips no files."
            );
            return (problem, "Write the value as a string, in quotes.".into());
        }
        Some(Wrapper::Year | Wrapper::Truncate(_)) => {
            format!(
                "Test a range of the column itself, such as {name} >= DATE '2026-01-01' AND {name} < DATE '2027-01-01'."
            )
        }
        Some(Wrapper::Cast(_)) => {
            format!("Cast the value to the type of {name}, and leave the column bare.")
        }
        Some(Wrapper::Other(_)) => {
            format!("Compare {name} itself, or store the result in a column and filter on that.")
        }
    };
    (
        format!("A filter on {term} skips no files: the engine does not see through it to {name}."),
        fix,
    )
}
