//! `--where`: a SQL condition on partition columns, read by the planner's own parser.

use lakeplan_planner::log::{Defaults, Log};
use lakeplan_planner::predicate::{Comparison, Literal, Operand, Term};
use lakeplan_planner::{ColumnType, Predicate, Statistics, Value, calendar, name};

use crate::delta::actions::Add;
use crate::delta::schema::Leaf;
use crate::delta::{Snapshot, now};
use crate::statistics::outline;
use crate::{Error, Result};

pub struct Filter<'a> {
    predicate: Predicate,
    columns: Vec<&'a Leaf>,
}

impl<'a> Filter<'a> {
    /// `from` is the least value of the first partition column.
    pub fn new(
        snapshot: &'a Snapshot,
        condition: Option<&str>,
        from: Option<&str>,
    ) -> Result<Self> {
        let names = snapshot.metadata.partition_columns.iter();
        let columns: Vec<_> =
            names.filter_map(|text| snapshot.schema.leaf(&name::Name::new([text]))).collect();
        let from = from.zip(columns.first()).map(|(from, first)| {
            let least = Operand::Literal(Literal::Text(from.to_owned()));
            Predicate::Compare(Term::plain(first.column.name.clone()), Comparison::Ge, least)
        });
        let parsed = condition.map(|condition| parse(snapshot, condition));
        let is_parsed = !matches!(parsed, Some(None));
        let predicate = Predicate::And(from.into_iter().chain(parsed.flatten()).collect());
        let filter = Filter { predicate, columns };
        if is_parsed && filter.test(&filter.predicate, &Add::default()).is_some() {
            return Ok(filter);
        }
        let names = name::joined(filter.columns.iter().map(|leaf| &leaf.column.name));
        Err(Error::Refused(match names.is_empty() {
            true => "it has no partitions, so --where cannot choose any".to_owned(),
            false => format!(
                "--where must compare its partition columns ({names}) with values of their types"
            ),
        }))
    }

    pub fn accepts(&self, add: &Add) -> bool {
        self.test(&self.predicate, add) == Some(Some(true))
    }

    /// The outer `None` is a condition that cannot be answered, and the inner one is SQL's unknown.
    fn test(&self, predicate: &Predicate, add: &Add) -> Option<Option<bool>> {
        let all = |parts: &[Predicate]| {
            parts.iter().map(|part| self.test(part, add)).collect::<Option<Vec<_>>>()
        };
        let decided =
            |answers: Vec<Option<bool>>, decisive: bool| match answers.contains(&Some(decisive)) {
                true => Some(decisive),
                false => (!answers.contains(&None)).then_some(!decisive),
            };
        let column = |term: &Term| {
            let leaf = self
                .columns
                .iter()
                .find(|leaf| leaf.column.name == term.column && term.wrapper.is_none())?;
            let column_type = &leaf.column.column_type;
            Some((
                column_type,
                add.partition_value(leaf.physical.last()).and_then(|text| column_type.parse(text)),
            ))
        };
        Some(match predicate {
            Predicate::And(parts) => decided(all(parts)?, false),
            Predicate::Or(parts) => decided(all(parts)?, true),
            Predicate::Not(inner) => self.test(inner, add)?.map(|answer| !answer),
            Predicate::IsNull(term) => Some(column(term)?.1.is_none()),
            Predicate::In(term, items) => {
                let equal =
                    |item: &Operand| Predicate::Compare(term.clone(), Comparison::Eq, item.clone());
                decided(all(&items.iter().map(equal).collect::<Vec<_>>())?, true)
            }
            Predicate::Compare(term, comparison, operand) => {
                let (column_type, value) = column(term)?;
                let constant = constant(operand, column_type)?;
                let answer = value.map(|value| match comparison {
                    Comparison::Eq | Comparison::NullSafeEq => value == constant,
                    Comparison::Lt => value < constant,
                    Comparison::Le => value <= constant,
                    Comparison::Gt => value > constant,
                    Comparison::Ge => value >= constant,
                });
                answer.or((*comparison == Comparison::NullSafeEq).then_some(false))
            }
            Predicate::StartsWith { .. } | Predicate::Opaque { .. } => return None,
        })
    }
}

fn parse(snapshot: &Snapshot, condition: &str) -> Option<Predicate> {
    let line = serde_json::json!({"sql": format!("SELECT * FROM t WHERE {condition}")}).to_string();
    let mut log = Log::default();
    log.read("--where", line.as_bytes()).ok()?;
    let statistics =
        Statistics { tables: vec![outline(&"t".into(), snapshot)], ..Statistics::default() };
    let workload =
        log.resolve(&statistics, &Defaults { now: Some(now() * 1000), ..Defaults::default() });
    let predicate = &workload.templates.first()?.queries().next()?.scans.first()?.predicate;
    (*predicate != Predicate::TRUE).then(|| predicate.clone())
}

fn constant(operand: &Operand, column_type: &ColumnType) -> Option<Value> {
    let (Operand::Literal(literal) | Operand::Clock(literal)) = operand else { return None };
    column_type.parse(&match literal {
        Literal::Null => return None,
        Literal::Boolean(flag) => flag.to_string(),
        Literal::Number(text) | Literal::Text(text) => text.clone(),
        Literal::Date(days) => calendar::from_days(*days).to_string(),
        Literal::Timestamp(micros) => calendar::from_micros(*micros).to_string(),
    })
}
