//! From a predicate to the [`Test`] that one engine puts to one table's files.

use super::literal::{self, Span};
use super::{Cut, InList, Reader, Runtime, Test, partition_of, statistics_columns};
use crate::layout::Transform;
use crate::predicate::{Comparison, Literal, Operand, Term, Wrapper};
use crate::stats::{Format, Table};
use crate::{ColumnType, Engine, Layout, Name, Predicate, Value};

pub struct Skipping<'a> {
    table: &'a Table,
    reader: Reader,
    access: Vec<Access>,
}

/// What a file tells about a column.
#[derive(Clone, Copy, Default)]
struct Access {
    statistics: bool,
    /// Its one value: the column is a partition column.
    value: bool,
    transform: Option<Transform>,
}

/// Which of a file's facts a part of the filter may use.
#[derive(Clone, Copy, PartialEq)]
enum Facts {
    All,
    Statistics,
}

impl<'a> Skipping<'a> {
    pub fn new(engine: Engine, table: &'a Table, layout: &Layout) -> Self {
        let columns = table.columns.iter().zip(statistics_columns(table, layout));
        let access = columns.map(|(column, statistics)| {
            let field = layout.partitions.iter().find(|field| field.column == column.name);
            let transform = field.map(|field| field.transform);
            Access { statistics, value: transform == Some(Transform::Identity), transform }
        });
        Skipping { table, reader: Reader::of(engine, table.format), access: access.collect() }
    }

    /// Tests single rows, as closely as a [`Test`] can.
    pub fn rows(table: &'a Table) -> Self {
        let reader = Reader::of(Engine::Trino, table.format);
        let access = Access { statistics: true, value: true, transform: None };
        Skipping { table, reader, access: vec![access; table.columns.len()] }
    }

    pub fn test(&self, predicate: &Predicate) -> Test<Cut> {
        if !self.reader.splits_filters {
            return self.lower(predicate, false, Facts::All);
        }
        let (on_partitions, on_data): (Vec<_>, Vec<_>) =
            conjuncts(predicate).into_iter().partition(|part| self.reads_only_partitions(part));
        let on_data = on_data.into_iter().filter(|part| !is_volatile(part));
        let data = Test::all(on_data.map(|part| self.lower(part, false, Facts::Statistics)));
        let missing: Vec<_> = data.columns().into_iter().map(Test::Missing).collect();
        let partitions = on_partitions.into_iter().map(|part| self.lower(part, false, Facts::All));
        Test::all(partitions.chain([Test::any([data].into_iter().chain(missing))]))
    }

    /// How many join keys the engine tests one by one against `column` at run time, if it uses
    /// them to skip files at all.
    pub fn runtime_keys(&self, column: usize) -> Option<usize> {
        let access = self.access[column];
        let has_bounds = access.statistics && self.table.columns[column].column_type.has_bounds();
        match self.reader.runtime {
            _ if access.transform.is_some() => Some(usize::MAX),
            Runtime::Files { min_table_bytes, keys } if self.table.bytes >= min_table_bytes => {
                has_bounds.then_some(keys)
            }
            _ => None,
        }
    }

    fn index(&self, name: &Name) -> Option<usize> {
        self.table.columns.iter().position(|column| column.name == *name)
    }

    fn reads_only_partitions(&self, predicate: &Predicate) -> bool {
        let is_partition = |name| self.index(name).is_some_and(|index| self.access[index].value);
        let mut only = true;
        predicate.for_each_leaf(&mut |leaf| {
            only &= leaf.term().is_some_and(|term| is_partition(&term.column))
        });
        only
    }

    fn lower(&self, predicate: &Predicate, negated: bool, facts: Facts) -> Test<Cut> {
        match predicate {
            Predicate::Not(inner) => self.lower(inner, !negated, facts),
            Predicate::And(parts) | Predicate::Or(parts) => {
                let parts = parts.iter().map(|part| self.lower(part, negated, facts));
                match matches!(predicate, Predicate::And(_)) != negated {
                    true => Test::all(parts),
                    false => Test::any(parts),
                }
            }
            leaf => self.leaf(leaf, negated, facts).unwrap_or(Test::ALWAYS),
        }
    }

    /// `None` where the condition skips nothing.
    fn leaf(&self, leaf: &Predicate, negated: bool, facts: Facts) -> Option<Test<Cut>> {
        let term = leaf.term()?;
        let index = self.index(&term.column)?;
        let mut access = self.access[index];
        access.value &= facts == Facts::All;
        let column_type = &self.table.columns[index].column_type;
        let is_known = access.value || access.statistics;
        let column = Subject { index, column_type, term, access };
        if !is_known || !self.sees_through(&column) {
            return None;
        }
        match leaf {
            Predicate::IsNull(_) => column.is_null(negated),
            _ if !(self.keeps_bounds(column_type) || access.value) => None,
            Predicate::Compare(_, comparison, operand) => {
                self.compare(&column, *comparison, operand, negated)
            }
            Predicate::In(_, items) => self.in_list(&column, items, negated),
            Predicate::StartsWith { prefix, exact, .. } if *column_type == ColumnType::String => {
                let start = Cut::before(Value::Text(prefix.clone()));
                let span = Span { start, end: Cut::after_prefix(prefix) };
                match negated {
                    false => (*exact || access.value || self.reader.uses_pattern_prefix)
                        .then(|| column.inside(span)),
                    true => (*exact && (access.value || self.reader.skips_negated_lists))
                        .then(|| column.outside(span)),
                }
            }
            _ => None,
        }
    }

    fn keeps_bounds(&self, column_type: &ColumnType) -> bool {
        column_type.has_bounds()
            || (self.table.format, column_type) == (Format::Iceberg, &ColumnType::Boolean)
    }

    fn sees_through(&self, column: &Subject) -> bool {
        let runs_on_partitions = column.access.value && self.table.format == Format::Delta;
        match &column.term.wrapper {
            None => true,
            Some(Wrapper::Cast(ColumnType::Date)) => column.column_type.is_temporal(),
            Some(Wrapper::Cast(wider)) => literal::widens(column.column_type, wider),
            Some(Wrapper::Year | Wrapper::Truncate(_)) => {
                column.column_type.is_temporal()
                    && (self.reader.unwraps_time_functions || runs_on_partitions)
            }
            Some(Wrapper::Other(_)) => false,
        }
    }

    fn span(&self, column: &Subject, literal: &Literal) -> Option<Span> {
        let is_converted =
            *column.column_type == ColumnType::Date && matches!(literal, Literal::Timestamp(_));
        let is_usable =
            !is_converted || self.reader.unwraps_date_as_timestamp || column.access.value;
        literal::span(column.column_type, column.term.wrapper.as_ref(), literal)
            .filter(|_| is_usable)
    }

    fn compare(
        &self,
        column: &Subject,
        comparison: Comparison,
        operand: &Operand,
        negated: bool,
    ) -> Option<Test<Cut>> {
        use Comparison::*;
        let span = match (known(operand)?, comparison) {
            (Literal::Null, NullSafeEq) => return column.is_null(negated),
            (Literal::Null, _) => return Some(Test::NEVER),
            (literal, _) => self.span(column, literal)?,
        };
        Some(match (comparison, negated) {
            (Eq | NullSafeEq, false) => column.equals(span),
            (Eq, true) => column.outside(span),
            (NullSafeEq, true) => Test::any([column.outside(span), Test::HasNull(column.index)]),
            (Lt, false) | (Ge, true) => column.range(None, Some(span.start)),
            (Le, false) | (Gt, true) => column.range(None, Some(span.end)),
            (Gt, false) | (Le, true) => column.range(Some(span.end), None),
            (Ge, false) | (Lt, true) => column.range(Some(span.start), None),
        })
    }

    fn in_list(&self, column: &Subject, items: &[Operand], negated: bool) -> Option<Test<Cut>> {
        let literals = items.iter().map(known).collect::<Option<Vec<_>>>()?;
        let present = literals.into_iter().filter(|literal| **literal != Literal::Null);
        let mut spans =
            present.map(|literal| self.span(column, literal)).collect::<Option<Vec<_>>>()?;
        spans.retain(|span| !span.is_empty());
        spans.sort_unstable();
        spans.dedup();
        // Optimisers turn a list of one into an equality.
        let is_exact = column.access.value || spans.len() <= 1;
        if negated {
            let outside = spans.into_iter().map(|span| column.outside(span));
            return (is_exact || self.reader.skips_negated_lists).then(|| Test::all(outside));
        }
        match self.reader.in_list {
            InList::EachThenRange(limit) | InList::EachThenNothing(limit)
                if spans.len() <= limit => {}
            _ if is_exact => {}
            InList::EachThenNothing(_) => return None,
            InList::OneRange | InList::EachThenRange(_) => {
                return Some(
                    column.range(Some(spans.first()?.start.clone()), Some(spans.pop()?.end)),
                );
            }
        }
        Some(Test::any(spans.into_iter().map(|span| column.equals(span))))
    }
}

/// The column that a condition is about.
struct Subject<'a> {
    index: usize,
    column_type: &'a ColumnType,
    term: &'a Term,
    access: Access,
}

impl Subject<'_> {
    fn range(&self, low: Option<Cut>, high: Option<Cut>) -> Test<Cut> {
        Test::Overlaps { column: self.index, low, high }
    }

    fn inside(&self, span: Span) -> Test<Cut> {
        if span.is_empty() { Test::NEVER } else { self.range(Some(span.start), Some(span.end)) }
    }

    fn outside(&self, span: Span) -> Test<Cut> {
        Test::any([self.range(None, Some(span.start)), self.range(Some(span.end), None)])
    }

    fn equals(&self, span: Span) -> Test<Cut> {
        let bucket = match self.access.transform {
            Some(transform @ Transform::Bucket(_)) if self.term.wrapper.is_none() => {
                match partition_of(transform, self.column_type, &span.start.value) {
                    Value::Integer(bucket) => {
                        Some(Test::InBucket { column: self.index, bucket: bucket as u32 })
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        Test::all([self.inside(span)].into_iter().chain(bucket))
    }

    fn is_null(&self, negated: bool) -> Option<Test<Cut>> {
        let is_nested = matches!(self.column_type, ColumnType::Other(name) if name != "binary");
        (!is_nested)
            .then(|| if negated { self.range(None, None) } else { Test::HasNull(self.index) })
    }
}

fn known(operand: &Operand) -> Option<&Literal> {
    match operand {
        Operand::Literal(literal) | Operand::Clock(literal) => Some(literal),
        Operand::Unknown => None,
    }
}

fn conjuncts(predicate: &Predicate) -> Vec<&Predicate> {
    match predicate {
        Predicate::And(parts) => parts.iter().flat_map(conjuncts).collect(),
        other => vec![other],
    }
}

/// Delta drops a whole conjunct that holds a subquery or anything non-deterministic.
fn is_volatile(predicate: &Predicate) -> bool {
    use crate::predicate::Opacity::{NonDeterministic, Subquery};
    let mut volatile = false;
    predicate.for_each_leaf(&mut |leaf| {
        volatile |= matches!(leaf, Predicate::Opaque { reason: Subquery | NonDeterministic, .. });
    });
    volatile
}
