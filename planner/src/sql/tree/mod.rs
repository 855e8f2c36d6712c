//! The relational tree that SQL and Spark plans both lower to.
//!
//! Nodes lie in one list, inputs first, so a subtree is a range of that list and every pass over
//! the tree is a loop. A column has one id from the node that makes it to the top of the query.

mod expr;
mod functions;
mod predicate;
mod push;
mod query;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub use expr::{Expr, Op};
pub use functions::{call, is_aggregate};

use super::SqlError;
use super::catalog::{KnownTable, Path, SEPARATOR};
use crate::{ColumnType, Name};

/// The most nodes, columns and expression parts that one query may expand to.
const MAX_WORK: usize = 2_000_000;
const MAX_SCANS: usize = 5_000;

pub type NodeId = usize;
pub type ColumnId = usize;
pub type ScanId = usize;

#[derive(Default)]
pub struct Tree<'a> {
    nodes: Vec<Node>,
    /// The first node of each node's subtree.
    firsts: Vec<NodeId>,
    columns: Vec<Column>,
    pub scans: Vec<Scan<'a>>,
    /// Columns that are read for some other reason than a condition.
    needed: Vec<ColumnId>,
    /// Pairs of columns that a join or a subquery equates.
    pub links: Vec<(ColumnId, ColumnId)>,
    pub merge_target: Option<ScanId>,
    pub untraced: Option<String>,
    /// It comes from a plan, where filters are already carried and dates may be plain numbers.
    pub is_plan: bool,
    /// It makes a table of its own out of constants.
    pub has_inline_table: bool,
    pub has_stream: bool,
    work: usize,
}

pub enum Node {
    Scan,
    /// Rows from no table.
    Values,
    Filter(NodeId, Expr),
    /// Makes the computed columns that it owns.
    Project(NodeId),
    /// An aggregate, a window or a limit. Only a filter on its keys moves through it.
    Gate(NodeId, Vec<Expr>),
    Join {
        kind: JoinKind,
        left: NodeId,
        right: NodeId,
        on: Expr,
    },
    Union(Vec<NodeId>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JoinKind {
    Inner,
    /// A right join is this with its sides swapped.
    Left,
    Full,
    Semi,
    Anti,
    /// A MERGE's source and target: a left join that carries no filter across.
    Merge,
}

struct Column {
    owner: NodeId,
    definition: Definition,
}

pub enum Definition {
    /// A path in a table, as [`KnownTable::path`] takes it.
    Base(ScanId, String),
    Computed(Expr),
    /// The column of each input of a union.
    Union(Vec<ColumnId>),
    Unknown,
}

pub struct Scan<'a> {
    pub node: NodeId,
    pub name: Name,
    pub known: Option<&'a KnownTable<'a>>,
    pub reads_all: bool,
    /// The scan that reads the files: this one, or an earlier one whose rows it reuses.
    pub read_by: ScanId,
    columns: BTreeMap<String, ColumnId>,
}

impl Node {
    fn inputs(&self) -> Vec<NodeId> {
        match self {
            Node::Scan | Node::Values => Vec::new(),
            Node::Filter(input, _) | Node::Project(input) | Node::Gate(input, _) => vec![*input],
            Node::Join { left, right, .. } => vec![*left, *right],
            Node::Union(inputs) => inputs.clone(),
        }
    }
}

impl<'a> Scan<'a> {
    /// Whether any name may be a column, because the schema is not known.
    pub fn is_open(&self) -> bool {
        self.known.is_none_or(|known| known.table.columns.is_empty())
    }

    pub fn path(&self, key: &str) -> Option<&'a Path<'a>> {
        self.known?.path(key)
    }
}

impl<'a> Tree<'a> {
    /// Counts work, so that a query that expands without end is refused quickly.
    pub fn spend(&mut self, work: usize) -> Result<(), SqlError> {
        self.work += work;
        if self.work > MAX_WORK || self.scans.len() > MAX_SCANS {
            Err(SqlError::TooComplex)
        } else {
            Ok(())
        }
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        let id = self.nodes.len();
        self.firsts.push(node.inputs().iter().map(|input| self.firsts[*input]).min().unwrap_or(id));
        self.nodes.push(node);
        id
    }

    pub fn add_scan(&mut self, name: Name, known: Option<&'a KnownTable<'a>>) -> ScanId {
        let node = self.add(Node::Scan);
        let read_by = self.scans.len();
        self.scans.push(Scan {
            node,
            name,
            known,
            reads_all: false,
            read_by,
            columns: BTreeMap::new(),
        });
        read_by
    }

    pub fn add_column(&mut self, owner: NodeId, definition: Definition) -> ColumnId {
        self.columns.push(Column { owner, definition });
        self.columns.len() - 1
    }

    /// The column that holds `expr`: itself if it is one, or else a new one made by `project`.
    pub fn column_for(&mut self, expr: Expr, project: NodeId) -> ColumnId {
        expr.column().unwrap_or_else(|| self.add_column(project, Definition::Computed(expr)))
    }

    pub fn base_column(&mut self, scan: ScanId, key: &str) -> ColumnId {
        self.scans[scan].columns.get(key).copied().unwrap_or_else(|| {
            let id = self.add_column(self.scans[scan].node, Definition::Base(scan, key.to_owned()));
            self.scans[scan].columns.insert(key.to_owned(), id);
            id
        })
    }

    /// `value.field`, which is a base column too where `value` is a table's struct.
    pub fn field(&mut self, value: Expr, field: &str) -> Expr {
        match value.column().and_then(|column| self.struct_field(column, field)) {
            Some(column) => Expr::Column(column),
            None => Expr::Call(Op::Scalar("field access".into()), vec![value]),
        }
    }

    fn struct_field(&mut self, column: ColumnId, field: &str) -> Option<ColumnId> {
        match &self.columns[column].definition {
            Definition::Base(scan, key) => {
                let (scan, key) = (*scan, format!("{key}{SEPARATOR}{field}"));
                let exists = self.scans[scan].is_open() || self.scans[scan].path(&key).is_some();
                exists.then(|| self.base_column(scan, &key))
            }
            Definition::Union(inputs) => {
                let fields =
                    inputs.clone().into_iter().map(|input| self.struct_field(input, field));
                let fields = fields.collect::<Option<_>>()?;
                self.spend(1).ok()?;
                Some(self.add_column(self.columns[column].owner, Definition::Union(fields)))
            }
            _ => None,
        }
    }

    /// Marks the columns in `expr` as read.
    pub fn need(&mut self, expr: &Expr) {
        expr.for_each_column(&mut |column| self.needed.push(column));
    }

    /// The value of a column in a `SELECT` of constants with no `FROM`.
    pub fn constant(&self, column: ColumnId) -> Option<&Expr> {
        let Column { owner, definition: Definition::Computed(expr) } = &self.columns[column] else {
            return None;
        };
        let is_one_row = matches!(self.nodes[*owner], Node::Project(input) if matches!(self.nodes[input], Node::Values));
        let pads_it = |node: &Node| match *node {
            Node::Join { kind: JoinKind::Left, right, .. } => self.makes(right, column),
            Node::Join { kind, .. } => kind == JoinKind::Full,
            _ => false,
        };
        (is_one_row && expr.is_constant() && !self.nodes[*owner..].iter().any(pads_it))
            .then_some(expr)
    }

    fn subtree(&self, node: NodeId) -> RangeInclusive<NodeId> {
        self.firsts[node]..=node
    }

    pub fn makes(&self, node: NodeId, column: ColumnId) -> bool {
        self.subtree(node).contains(&self.columns[column].owner)
    }

    /// Whether every column in `expr` comes from `node`.
    fn supplies(&self, node: NodeId, expr: &Expr) -> bool {
        !expr.any(&|part| part.column().is_some_and(|column| !self.makes(node, column)))
    }

    /// The base columns whose values `column` holds: one, or one for each input of a union.
    fn origins(&self, column: ColumnId) -> Vec<ColumnId> {
        let (mut origins, mut open) = (Vec::new(), vec![column]);
        while let Some(column) = open.pop() {
            match &self.columns[column].definition {
                Definition::Base(..) => origins.push(column),
                Definition::Computed(expr) => open.extend(expr.key()),
                Definition::Union(inputs) => open.extend(inputs.iter().rev()),
                Definition::Unknown => {}
            }
        }
        origins
    }

    fn base(&self, column: ColumnId) -> Option<(ScanId, &str)> {
        match &self.columns[column].definition {
            Definition::Base(scan, key) => Some((*scan, key)),
            _ => None,
        }
    }

    /// What the statistics know of a base column.
    fn path(&self, column: ColumnId) -> Option<&'a Path<'a>> {
        let (scan, key) = self.base(column)?;
        self.scans[scan].path(key)
    }

    pub fn column_type(&self, column: ColumnId) -> Option<&'a ColumnType> {
        self.path(column)?.column_type
    }

    /// A base column's name, spelled as the statistics do. A whole struct has none.
    fn leaf_name(&self, column: ColumnId) -> Option<Name> {
        match self.path(column) {
            Some(path) => path.column_type.and(path.leaves.first().copied().cloned()),
            None => Some(Name::new(self.base(column)?.1.split(SEPARATOR))),
        }
    }
}
