//! Moves each condition as far down as an engine would, then copies it across join keys.
//!
//! | Node | A filter from above | The join's own condition |
//! |---|---|---|
//! | inner or semi join | goes to the side that it names | goes to either side |
//! | left or anti join | goes left; one that rejects nulls makes a left join inner | goes right |
//! | full join | stays, unless it rejects nulls | stays |
//! | aggregate, window | passes if it names only the keys | |
//! | limit | stays | |
//!
//! A subquery under `IN` or `EXISTS` sends a runtime filter and gets no copy, as on Spark.

use std::mem::take;

use super::{ColumnId, Definition, Expr, JoinKind, Node, NodeId, Op, Tree};
use crate::ColumnType;
use crate::predicate::Comparison;
use crate::sql::{MAX_DEPTH, SqlError};

/// Functions that are known to give null for a null argument.
const STRICT_FUNCTIONS: [&str; 18] = [
    "+",
    "-",
    "*",
    "/",
    "%",
    "||",
    "year",
    "month",
    "day",
    "date_trunc",
    "date_add",
    "lower",
    "upper",
    "trim",
    "substr",
    "substring",
    "abs",
    "field access",
];

pub struct PushDown<'t, 'a> {
    tree: &'t mut Tree<'a>,
    /// The conditions on their way into each node.
    arriving: Vec<Vec<Expr>>,
    /// The conditions that could go no lower than each node.
    resting: Vec<Vec<Expr>>,
}

impl<'t, 'a> PushDown<'t, 'a> {
    /// Returns the conditions that end at each node; `None` for a node that never runs.
    pub fn run(tree: &'t mut Tree<'a>) -> Result<Vec<Option<Vec<Expr>>>, SqlError> {
        let lists = vec![Vec::new(); tree.nodes.len()];
        let mut push = PushDown { tree, arriving: lists.clone(), resting: lists };
        push.descend()?;
        let runs = push.running_nodes();
        if !push.tree.is_plan {
            push.carry_across_joins()?;
            push.descend()?;
        }
        Ok(push
            .resting
            .into_iter()
            .zip(runs)
            .map(|(resting, runs)| runs.then_some(resting))
            .collect())
    }

    fn descend(&mut self) -> Result<(), SqlError> {
        for node in (0..self.tree.nodes.len()).rev() {
            let conditions = take(&mut self.arriving[node]);
            self.tree.spend(conditions.iter().map(Expr::size).sum())?;
            match &mut self.tree.nodes[node] {
                Node::Filter(input, own) => {
                    let (input, own) = (*input, std::mem::replace(own, Expr::TRUE));
                    self.start_filter(input, &own);
                    self.arriving[input].extend(conditions);
                }
                Node::Join { .. } => self.through_join(node, conditions),
                _ => conditions
                    .into_iter()
                    .try_for_each(|condition| self.through(node, condition))?,
            }
        }
        Ok(())
    }

    fn send(&mut self, node: NodeId, condition: Expr) {
        match condition {
            Expr::Call(Op::And, parts) => parts.into_iter().for_each(|part| self.send(node, part)),
            _ if condition == Expr::FALSE => self.resting[node].push(condition),
            _ if condition.any(&|part| part.column().is_some()) => {
                self.arriving[node].push(condition)
            }
            _ => {}
        }
    }

    fn start_filter(&mut self, input: NodeId, filter: &Expr) {
        self.tree.need(filter);
        for condition in filter.conjuncts() {
            for (key, source) in self.semi_join_keys(condition) {
                if self.tree.makes(input, key) {
                    self.send(input, join_key(key, Some(source)));
                }
            }
            if self.tree.supplies(input, condition) {
                self.send(input, condition.clone());
            } else {
                self.tree.links.extend(equated(condition, Expr::key));
            }
        }
    }

    /// The outer and inner columns that an `IN` or `EXISTS` condition equates.
    fn semi_join_keys(&self, condition: &Expr) -> Vec<(ColumnId, ColumnId)> {
        match condition {
            Expr::Call(Op::InSubquery(sources), keys) => keys
                .iter()
                .zip(sources)
                .filter_map(|(key, source)| Some((key.column()?, *source)))
                .collect(),
            Expr::Call(Op::Exists(root), _) => {
                let mut node = *root;
                while let Node::Project(input) = self.tree.nodes[node] {
                    node = input;
                }
                let Node::Filter(_, filter) = &self.tree.nodes[node] else { return Vec::new() };
                let pairs = filter.conjuncts().iter().filter_map(strictly_equated);
                let pairs = pairs.flat_map(|(a, b)| [(a, b), (b, a)]);
                pairs
                    .filter(|(outer, inner)| {
                        !self.tree.makes(node, *outer) && self.tree.makes(node, *inner)
                    })
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn through(&mut self, node: NodeId, condition: Expr) -> Result<(), SqlError> {
        match &self.tree.nodes[node] {
            Node::Gate(input, keys) if !keys.is_empty() && is_made_of(&condition, keys) => {
                self.send(*input, condition)
            }
            Node::Project(_) | Node::Union(_) => {
                for (position, input) in self.tree.nodes[node].inputs().into_iter().enumerate() {
                    let below = self.in_terms_of_input(node, position, &condition)?;
                    if self.tree.supplies(input, &below) && below.depth() <= MAX_DEPTH {
                        self.send(input, below);
                    }
                }
            }
            _ => self.resting[node].push(condition),
        }
        Ok(())
    }

    fn in_terms_of_input(
        &mut self,
        node: NodeId,
        position: usize,
        condition: &Expr,
    ) -> Result<Expr, SqlError> {
        let mut growth = 0;
        condition.for_each_column(&mut |column| {
            if let Definition::Computed(expr) = &self.tree.columns[column].definition {
                growth += expr.size();
            }
        });
        self.tree.spend(growth)?;
        Ok(condition.substitute(&|id| match &self.tree.columns[id] {
            column if column.owner != node => Expr::Column(id),
            column => match &column.definition {
                Definition::Computed(expr) => expr.clone(),
                Definition::Union(inputs) => {
                    Expr::Column(inputs.get(position).copied().unwrap_or(id))
                }
                _ => Expr::Column(id),
            },
        }))
    }

    fn through_join(&mut self, node: NodeId, from_above: Vec<Expr>) {
        let Some((kind, left, right, on)) = self.narrow_join(node, &from_above) else { return };
        self.tree.need(&on);
        let is_symmetric = matches!(kind, JoinKind::Inner | JoinKind::Semi);
        let (both, none) = ([left, right], []);
        let preserved: &[NodeId] = match kind {
            JoinKind::Inner => &both,
            JoinKind::Full => &none,
            _ => &both[..1],
        };
        let matched: &[NodeId] = match kind {
            JoinKind::Full => &none,
            _ if is_symmetric => &both,
            _ => &both[1..],
        };
        let mut conditions = Vec::new();
        for condition in from_above {
            let spanning = self.send_to_sides(preserved, condition);
            conditions.extend(spanning.filter(|_| kind == JoinKind::Inner));
        }
        for condition in on.conjuncts() {
            conditions.extend(self.send_to_sides(matched, condition.clone()));
        }
        for condition in &conditions {
            self.tree.links.extend(equated(condition, Expr::key));
            self.send_join_keys(matched, condition);
        }
        self.resting[node].extend(conditions);
    }

    /// Makes an outer join inner where a filter above drops its padded rows. Takes its condition.
    fn narrow_join(
        &mut self,
        node: NodeId,
        filters: &[Expr],
    ) -> Option<(JoinKind, NodeId, NodeId, Expr)> {
        let Node::Join { kind, left, right, .. } = self.tree.nodes[node] else { return None };
        let is_required = |side| {
            filters.iter().any(|filter| rejects_nulls(filter, &|c| self.tree.makes(side, c)))
        };
        let (kind, left, right) = match kind {
            JoinKind::Left if is_required(right) => (JoinKind::Inner, left, right),
            JoinKind::Full => match (is_required(left), is_required(right)) {
                (true, true) => (JoinKind::Inner, left, right),
                (true, false) => (JoinKind::Left, left, right),
                (false, true) => (JoinKind::Left, right, left),
                (false, false) => (kind, left, right),
            },
            _ => (kind, left, right),
        };
        let narrowed = Node::Join { kind, left, right, on: Expr::TRUE };
        match std::mem::replace(&mut self.tree.nodes[node], narrowed) {
            Node::Join { on, .. } => Some((kind, left, right, on)),
            _ => None,
        }
    }

    /// Sends `condition` to the side that it names. Otherwise sends each side what the condition
    /// implies for it alone, and hands the condition back.
    fn send_to_sides(&mut self, sides: &[NodeId], condition: Expr) -> Option<Expr> {
        if let Some(side) = sides.iter().find(|side| self.tree.supplies(**side, &condition)) {
            self.send(*side, condition);
            return None;
        }
        for side in sides {
            self.send(*side, implied(&condition, &|part| self.tree.supplies(*side, part)));
        }
        Some(condition)
    }

    fn send_join_keys(&mut self, sides: &[NodeId], condition: &Expr) {
        let pair = strictly_equated(condition);
        for column in condition.columns() {
            let Some(side) = sides.iter().find(|side| self.tree.makes(**side, column)) else {
                continue;
            };
            let source = pair.map(|(a, b)| if a == column { b } else { a });
            if rejects_nulls(condition, &|other| other == column) {
                self.send(*side, join_key(column, None));
                source
                    .into_iter()
                    .for_each(|source| self.send(*side, join_key(column, Some(source))));
            }
        }
    }

    /// Finds the nodes that are not cut away for being, or feeding, something that is empty.
    fn running_nodes(&self) -> Vec<bool> {
        let mut runs: Vec<bool> = Vec::new();
        for (node, resting) in self.tree.nodes.iter().zip(&self.resting) {
            let has_rows = match node {
                Node::Join { kind: JoinKind::Inner | JoinKind::Semi, left, right, .. } => {
                    runs[*left] && runs[*right]
                }
                Node::Join { kind: JoinKind::Left | JoinKind::Anti, left: input, .. }
                | Node::Filter(input, _)
                | Node::Project(input) => runs[*input],
                Node::Gate(input, keys) if !keys.is_empty() => runs[*input],
                _ => true,
            };
            runs.push(has_rows && !resting.contains(&Expr::FALSE));
        }
        for (id, node) in self.tree.nodes.iter().enumerate().rev() {
            if !runs[id] {
                node.inputs().into_iter().for_each(|input| runs[input] = false);
            }
        }
        runs
    }

    /// Gathers what holds for each node's rows, from the scans up, and copies it at each join.
    fn carry_across_joins(&mut self) -> Result<(), SqlError> {
        let mut facts: Vec<Vec<Expr>> = Vec::new();
        for node in 0..self.tree.nodes.len() {
            let mut own: Vec<_> =
                self.resting[node].iter().filter(|fact| is_fact(fact)).cloned().collect();
            match self.tree.nodes[node] {
                Node::Filter(input, _) | Node::Project(input) | Node::Gate(input, _) => {
                    own.append(&mut facts[input])
                }
                Node::Join { kind: JoinKind::Full | JoinKind::Merge, .. } => own.clear(),
                Node::Join { kind, left, right, .. } => {
                    let is_symmetric = matches!(kind, JoinKind::Inner | JoinKind::Semi);
                    let kept = (!is_symmetric).then(|| facts[left].clone());
                    own.append(&mut facts[left]);
                    own.append(&mut facts[right]);
                    self.copy_facts(&mut own, &[right, left][..1 + usize::from(is_symmetric)])?;
                    own = kept.unwrap_or(own);
                }
                _ => {}
            }
            facts.push(own);
        }
        Ok(())
    }

    /// Restates each fact for the columns that equal its own, and sends it to `sides`.
    fn copy_facts(&mut self, facts: &mut Vec<Expr>, sides: &[NodeId]) -> Result<(), SqlError> {
        let pairs =
            facts.iter().filter_map(strictly_equated).filter(|(a, b)| self.have_one_type(*a, *b));
        let pairs: Vec<_> = pairs.flat_map(|(a, b)| [(a, b), (b, a)]).collect();
        let mut next = 0;
        while let Some(fact) = facts.get(next) {
            next += 1;
            let [column] = fact.columns()[..] else { continue };
            let equals = pairs.iter().filter(|(from, _)| *from == column);
            let copies: Vec<_> =
                equals.map(|(_, to)| (*to, fact.substitute(&|_| Expr::Column(*to)))).collect();
            self.tree.spend(1 + copies.len() * (1 + facts.len() / 16))?;
            for (to, copy) in copies {
                if !facts.contains(&copy) {
                    let side = sides.iter().find(|side| self.tree.makes(**side, to));
                    side.into_iter().for_each(|side| self.send(*side, copy.clone()));
                    facts.push(copy);
                }
            }
        }
        Ok(())
    }

    /// Across other types the engine casts a key, and the copy would sit behind the cast.
    fn have_one_type(&self, a: ColumnId, b: ColumnId) -> bool {
        let type_of = |column| self.tree.column_type(column);
        let is_exact = |t: &ColumnType| {
            matches!(t, ColumnType::Int | ColumnType::Long | ColumnType::Decimal { .. })
        };
        type_of(a).zip(type_of(b)).is_none_or(|(a, b)| a == b || (is_exact(a) && is_exact(b)))
    }
}

fn join_key(key: ColumnId, source: Option<ColumnId>) -> Expr {
    Expr::Call(Op::JoinKey(source), vec![Expr::Column(key)])
}

fn is_fact(condition: &Expr) -> bool {
    !condition
        .has(|op| op.is_subquery() || matches!(op, Op::Volatile | Op::Aggregate | Op::JoinKey(_)))
}

/// The two columns of `a = b` or `a <=> b`, each as `column` finds it.
fn equated(
    condition: &Expr,
    column: fn(&Expr) -> Option<ColumnId>,
) -> Option<(ColumnId, ColumnId)> {
    match condition {
        Expr::Call(Op::Compare(Comparison::Eq | Comparison::NullSafeEq), sides) => {
            column(sides.first()?).zip(column(sides.get(1)?))
        }
        _ => None,
    }
}

fn strictly_equated(condition: &Expr) -> Option<(ColumnId, ColumnId)> {
    equated(condition, Expr::column)
        .filter(|_| matches!(condition, Expr::Call(Op::Compare(Comparison::Eq), _)))
}

fn is_made_of(expr: &Expr, keys: &[Expr]) -> bool {
    keys.contains(expr)
        || match expr {
            Expr::Column(_) | Expr::Call(Op::Aggregate | Op::Volatile, _) => false,
            _ => expr.arguments().iter().all(|argument| is_made_of(argument, keys)),
        }
}

/// The strongest condition made of `usable` parts that follows from `condition`.
fn implied(condition: &Expr, usable: &impl Fn(&Expr) -> bool) -> Expr {
    match condition {
        Expr::Call(op @ (Op::And | Op::Or), parts) => {
            Expr::apply(op.clone(), parts.iter().map(|part| implied(part, usable)).collect())
        }
        _ if usable(condition) => condition.clone(),
        _ => Expr::TRUE,
    }
}

/// Whether `condition` cannot be true when the columns that `is_null` picks are null.
fn rejects_nulls(condition: &Expr, is_null: &impl Fn(ColumnId) -> bool) -> bool {
    match condition {
        Expr::Call(Op::And, parts) => parts.iter().any(|part| rejects_nulls(part, is_null)),
        Expr::Call(Op::Or, parts) => parts.iter().all(|part| rejects_nulls(part, is_null)),
        Expr::Call(Op::JoinKey(_), parts) => parts.iter().any(|part| gives_null(part, is_null)),
        Expr::Call(Op::Not, parts) if matches!(parts[..], [Expr::Call(Op::IsNull, _)]) => {
            parts[0].arguments().iter().any(|part| gives_null(part, is_null))
        }
        _ => gives_null(condition, is_null),
    }
}

fn gives_null(expr: &Expr, is_null: &impl Fn(ColumnId) -> bool) -> bool {
    let any_null = |parts: &[Expr]| parts.iter().any(|part| gives_null(part, is_null));
    match expr {
        Expr::Column(column) => is_null(*column),
        Expr::Call(Op::Compare(Comparison::NullSafeEq), _) => false,
        Expr::Call(
            Op::Not | Op::Compare(_) | Op::Like(_) | Op::StartsWith | Op::Cast(_),
            parts,
        ) => any_null(parts),
        Expr::Call(Op::In, parts) => any_null(&parts[..1]),
        Expr::Call(Op::Scalar(name), parts) => {
            STRICT_FUNCTIONS.contains(&name.as_ref()) && any_null(parts)
        }
        _ => false,
    }
}
