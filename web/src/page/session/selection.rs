//! What is selected, and all that goes with it.

use std::collections::BTreeSet;

use lakeplan_planner::Name;
use lakeplan_planner::graph::JoinEdge;
use lakeplan_web::protocol::{JoinEnds, QuerySummary};
use leptos::prelude::*;

use super::Session;

#[derive(Clone, PartialEq)]
pub enum Selection {
    Table(Name),
    Join(JoinEnds),
    /// A template's id.
    Query(String),
}

#[derive(Clone, Default, PartialEq)]
pub struct Highlight {
    pub tables: BTreeSet<Name>,
    joins: BTreeSet<JoinEnds>,
    /// All the joins of this table are meant.
    around: Option<Name>,
    pub queries: BTreeSet<String>,
}

impl Selection {
    pub fn join(edge: &JoinEdge) -> Self {
        Selection::Join([edge.left.clone(), edge.right.clone()])
    }
}

impl Highlight {
    pub fn has_join(&self, edge: &JoinEdge) -> bool {
        let ends = [&edge.left, &edge.right];
        ends.iter().any(|end| Some(&end.table) == self.around.as_ref())
            || self.joins.iter().any(|join| join.each_ref() == ends)
    }
}

impl Session {
    /// Selecting what is selected already lets go of it.
    pub fn select(self, selection: Selection) {
        if let Selection::Table(name) = &selection {
            self.focus.set(Some(name.clone()));
        }
        self.selection.update(|now| *now = (now.as_ref() != Some(&selection)).then_some(selection));
    }

    pub fn highlight(self) -> Highlight {
        let queries = |is_meant: &dyn Fn(&QuerySummary) -> bool| -> Vec<QuerySummary> {
            self.survey(|overview| {
                overview.queries.iter().filter(|q| is_meant(q)).cloned().collect()
            })
        };
        let (mut highlight, queries) = match self.selection.get() {
            None => return Highlight::default(),
            Some(Selection::Table(name)) => {
                let queries = queries(&|query| query.tables.contains(&name));
                let (tables, around) = ([name.clone()].into(), Some(name));
                (Highlight { tables, around, ..Highlight::default() }, queries)
            }
            Some(Selection::Join(ends)) => {
                let queries = queries(&|query| query.joins.contains(&ends));
                let tables = ends.iter().map(|end| end.table.clone()).collect();
                (Highlight { tables, joins: [ends].into(), ..Highlight::default() }, queries)
            }
            Some(Selection::Query(id)) => {
                let queries = queries(&|query| query.id == id);
                let tables = queries.iter().flat_map(|query| query.tables.clone()).collect();
                let joins = queries.iter().flat_map(|query| query.joins.clone()).collect();
                (Highlight { tables, joins, ..Highlight::default() }, queries)
            }
        };
        highlight.queries = queries.into_iter().map(|query| query.id).collect();
        highlight
    }
}
