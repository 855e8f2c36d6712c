//! Finds the column that a name means.
//!
//! `*` is not expanded until something needs its columns in order. That keeps wide tables cheap,
//! and lets a name pass through `SELECT *` to a table whose schema is not known.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Env, Lowering, Result};
use crate::sql::SqlError;
use crate::sql::tree::{ColumnId, Definition, Expr, NodeId, Op, ScanId};

#[derive(Clone)]
pub enum Field {
    Named(String, ColumnId),
    /// All of something's columns, but for those named.
    Rest(Rc<Rest>, Vec<String>),
}

pub enum Rest {
    Scan(ScanId),
    /// The fields of each input, and the columns paired so far.
    Union(NodeId, Vec<Vec<Field>>, RefCell<BTreeMap<String, ColumnId>>),
    /// The output of a table function, a pivot or `VALUES`.
    Unknown(NodeId),
}

/// One item of a `FROM` clause.
pub struct Source {
    /// Its alias, or its name as written.
    pub qualifier: Vec<String>,
    pub fields: Vec<Field>,
}

pub struct Scope<'e> {
    pub env: Env<'e>,
    pub sources: Vec<Source>,
    /// The columns that `USING` and natural joins have merged.
    pub merged: Vec<(String, ColumnId)>,
    /// The named items of the select list.
    pub aliases: Vec<(String, Expr)>,
    /// Whether an alias wins over a table that may or may not have such a column.
    pub prefers_aliases: bool,
    pub lambda_parameters: RefCell<Vec<String>>,
}

/// Where a name was found.
#[derive(Default)]
struct Matches<'f> {
    certain: Vec<&'f Field>,
    /// Fields whose columns are not known.
    possible: Vec<&'f Field>,
}

impl Field {
    pub fn rest(rest: Rest) -> Field {
        Field::Rest(Rc::new(rest), Vec::new())
    }
}

/// `fields` without those in `names`.
pub fn without(fields: &[Field], names: &[String]) -> Vec<Field> {
    let kept = fields.iter().filter_map(|field| match field {
        Field::Named(name, _) => (!names.contains(name)).then(|| field.clone()),
        Field::Rest(rest, except) => Some(Field::Rest(rest.clone(), [except, names].concat())),
    });
    kept.collect()
}

impl<'e> Scope<'e> {
    pub fn new(env: Env<'e>) -> Self {
        let (sources, merged, aliases, lambda_parameters) = Default::default();
        Scope { env, sources, merged, aliases, prefers_aliases: false, lambda_parameters }
    }

    /// The environment of a subquery inside this scope.
    pub fn inner(&self) -> Env<'_> {
        Env { outer: Some(self), ..self.env }
    }

    /// What `*` stands for.
    pub fn all_fields(&self) -> Vec<Field> {
        let names: Vec<_> = self.merged.iter().map(|(name, _)| name.clone()).collect();
        let merged = self.merged.iter().map(|(name, column)| Field::Named(name.clone(), *column));
        merged
            .chain(self.sources.iter().flat_map(|source| without(&source.fields, &names)))
            .collect()
    }

    pub fn source(&self, qualifier: &[String]) -> Option<&Source> {
        let named = |fits: fn(&[String], &[String]) -> bool| {
            self.sources
                .iter()
                .find(|source| !source.qualifier.is_empty() && fits(&source.qualifier, qualifier))
        };
        named(|own, asked| own == asked).or_else(|| named(<[String]>::ends_with))
    }

    pub fn alias(&self, name: &str) -> Option<&Expr> {
        self.aliases.iter().find(|(alias, _)| alias == name).map(|(_, expr)| expr)
    }
}

impl Lowering<'_, '_> {
    /// Resolves `a`, `t.a`, `schema.t.a` or `t.a.field`, in this scope or one around it.
    pub(super) fn resolve(&mut self, parts: &[String], innermost: &Scope) -> Result<Option<Expr>> {
        let scopes = || std::iter::successors(Some(innermost), |scope| scope.env.outer);
        let (mut found, mut home) = (None, innermost);
        if innermost.lambda_parameters.borrow().contains(&parts[0]) {
            return Ok(Some(Expr::Call(Op::Subquery, Vec::new())));
        }
        for (scope, length) in
            scopes().flat_map(|scope| (1..parts.len().min(4)).rev().map(move |n| (scope, n)))
        {
            if let Some(source) = scope.source(&parts[..length]) {
                found = self
                    .find(&source.fields, &parts[length])?
                    .map(|column| (Expr::Column(column), length + 1));
                if found.is_some() {
                    home = scope;
                    break;
                }
            }
        }
        for scope in scopes() {
            if found.is_none() {
                home = scope;
                found = self.unqualified(&parts[0], scope)?.map(|expr| (expr, 1));
            }
        }
        let Some((expr, used)) = found else { return Ok(None) };
        self.correlations += usize::from(!std::ptr::eq(home, innermost));
        let expr =
            expr.column().and_then(|column| self.tree.constant(column)).cloned().unwrap_or(expr);
        Ok(Some(parts[used..].iter().fold(expr, |value, field| self.tree.field(value, field))))
    }

    fn unqualified(&mut self, name: &str, scope: &Scope) -> Result<Option<Expr>> {
        if let Some((_, column)) = scope.merged.iter().find(|(merged, _)| merged == name) {
            return Ok(Some(Expr::Column(*column)));
        }
        let matches = self.search(scope.sources.iter().flat_map(|source| &source.fields), name);
        let yields_to_alias = match matches.certain.len() {
            0 => scope.prefers_aliases || matches.possible.is_empty(),
            1 => false,
            _ => scope.prefers_aliases,
        };
        if let Some(expr) = scope.alias(name).filter(|_| yields_to_alias) {
            self.tree.spend(expr.size())?;
            return if expr.depth() > crate::sql::MAX_DEPTH {
                Err(SqlError::TooDeep)
            } else {
                Ok(Some(expr.clone()))
            };
        }
        Ok(self.choose(&matches, name)?.map(Expr::Column))
    }

    /// Whether some table in scope is known to have the column.
    pub(super) fn is_certain(&self, name: &str, scope: &Scope) -> bool {
        let mut scopes = std::iter::successors(Some(scope), |scope| scope.env.outer);
        scopes.any(|scope| {
            !self.search(scope.sources.iter().flat_map(|s| &s.fields), name).certain.is_empty()
        })
    }

    pub(super) fn find(&mut self, fields: &[Field], name: &str) -> Result<Option<ColumnId>> {
        self.choose(&self.search(fields, name), name)
    }

    fn search<'f>(&self, fields: impl IntoIterator<Item = &'f Field>, name: &str) -> Matches<'f> {
        let mut matches = Matches::default();
        for field in fields {
            match self.holds(field, name) {
                Some(true) => matches.certain.push(field),
                Some(false) => {}
                None => matches.possible.push(field),
            }
        }
        matches
    }

    /// `None` where it cannot be told.
    fn holds(&self, field: &Field, name: &str) -> Option<bool> {
        match field {
            Field::Named(own, _) => Some(own == name),
            Field::Rest(_, except) if except.iter().any(|other| other == name) => Some(false),
            Field::Rest(rest, _) => match rest.as_ref() {
                Rest::Scan(scan) => {
                    let scan = &self.tree.scans[*scan];
                    (!scan.is_open()).then(|| scan.path(name).is_some())
                }
                Rest::Union(_, inputs, _) => {
                    let Matches { certain, possible } = self.search(inputs.iter().flatten(), name);
                    (!certain.is_empty() || possible.is_empty()).then_some(!certain.is_empty())
                }
                Rest::Unknown(_) => None,
            },
        }
    }

    fn choose(&mut self, matches: &Matches, name: &str) -> Result<Option<ColumnId>> {
        match (matches.certain.as_slice(), matches.possible.as_slice()) {
            ([], []) => Ok(None),
            ([field], _) | ([], [field]) => self.column_of(field, name).map(Some),
            ([], _) => {
                Ok(Some(self.untraced(|| {
                    "a column could be in several tables: add their statistics".into()
                })))
            }
            ([first, others @ ..], _) => {
                let column = self.column_of(first, name)?;
                for other in others {
                    if self.column_of(other, name)? != column {
                        return Err(SqlError::AmbiguousColumn(name.to_owned()));
                    }
                }
                Ok(Some(column))
            }
        }
    }

    pub(super) fn untraced(&mut self, why: impl FnOnce() -> String) -> ColumnId {
        self.tree.untraced.get_or_insert_with(why);
        self.detached_column()
    }

    /// A column that no node supplies, so that a condition on it goes nowhere.
    pub(super) fn detached_column(&mut self) -> ColumnId {
        let node = self.unknown_rows().node;
        self.tree.add_column(node, Definition::Unknown)
    }

    fn column_of(&mut self, field: &Field, name: &str) -> Result<ColumnId> {
        match field {
            Field::Named(_, column) => Ok(*column),
            Field::Rest(rest, _) => {
                match rest.as_ref() {
                    Rest::Scan(scan) => Ok(self.tree.base_column(*scan, name)),
                    Rest::Unknown(node) => Ok(self.tree.add_column(*node, Definition::Unknown)),
                    Rest::Union(node, inputs, paired) => {
                        if let Some(column) = paired.borrow().get(name) {
                            return Ok(*column);
                        }
                        let mut columns = Vec::new();
                        for fields in inputs {
                            let column = self.nested(|this| this.find(fields, name))?;
                            columns.push(column.unwrap_or_else(|| {
                                self.tree.add_column(*node, Definition::Unknown)
                            }));
                        }
                        let column = self.tree.add_column(*node, Definition::Union(columns));
                        paired.borrow_mut().insert(name.to_owned(), column);
                        Ok(column)
                    }
                }
            }
        }
    }

    /// Every column in order; `None` if some are not known.
    pub(super) fn expand(&mut self, fields: &[Field]) -> Result<Option<Vec<(String, ColumnId)>>> {
        let mut columns = Vec::new();
        for field in fields {
            let names = match field {
                Field::Named(name, _) => vec![name.clone()],
                Field::Rest(rest, except) => {
                    let Rest::Scan(scan) = rest.as_ref() else { return Ok(None) };
                    let scan = &self.tree.scans[*scan];
                    let Some(known) = scan.known.filter(|_| !scan.is_open()) else {
                        return Ok(None);
                    };
                    known.column_names().into_iter().filter(|name| !except.contains(name)).collect()
                }
            };
            self.tree.spend(names.len())?;
            for name in names {
                let column = self.column_of(field, &name)?;
                columns.push((name, column));
            }
        }
        Ok(Some(columns))
    }

    /// Marks every column of `fields` as read.
    pub(super) fn need_all(&mut self, fields: &[Field]) -> Result<()> {
        for field in fields {
            match field {
                Field::Named(_, column) => self.tree.need(&Expr::Column(*column)),
                Field::Rest(rest, except) => match rest.as_ref() {
                    Rest::Scan(scan) if except.is_empty() || self.tree.scans[*scan].is_open() => {
                        self.tree.scans[*scan].reads_all = true;
                    }
                    Rest::Scan(_) => {
                        let columns = self.expand(std::slice::from_ref(field))?.unwrap_or_default();
                        columns
                            .into_iter()
                            .for_each(|(_, column)| self.tree.need(&Expr::Column(column)));
                    }
                    Rest::Union(_, inputs, _) => {
                        inputs.iter().try_for_each(|fields| self.need_all(fields))?
                    }
                    Rest::Unknown(_) => {}
                },
            }
        }
        Ok(())
    }
}
