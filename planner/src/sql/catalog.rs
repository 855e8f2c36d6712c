//! Finds the table, view or column that a name means, in any letter case.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use sqlparser::ast::Statement;

use super::lexer::{Lexer, after_group, leading_name};
use super::{Namespace, SqlError, parse, text};
use crate::name::folded;
use crate::stats::{Table, View};
use crate::{ColumnType, Name};

/// Each engine's name for "the usual catalog", which another engine calls something else.
const DEFAULT_CATALOGS: [&str; 3] = ["spark_catalog", "hive_metastore", "awsdatacatalog"];
/// Joins the parts of a path in a lookup key. No name holds it.
pub const SEPARATOR: char = '\0';

pub struct Catalog<'a> {
    by_last_part: FxHashMap<String, Vec<Entry<'a>>>,
    tables: Vec<KnownTable<'a>>,
    views: Vec<KnownView<'a>>,
    /// The user's default schema, which says which `x.orders` a bare `orders` in the statistics is.
    home: Option<String>,
    /// The schemas from which queries have reached each table that the statistics give no schema.
    claims: RefCell<BTreeMap<usize, BTreeSet<String>>>,
    contested: RefCell<BTreeSet<usize>>,
}

struct Entry<'a> {
    name: &'a Name,
    is_view: bool,
    index: usize,
}

pub enum Relation<'a> {
    Table(&'a KnownTable<'a>),
    View(&'a KnownView<'a>),
    Unknown(Name),
}

pub struct KnownTable<'a> {
    pub table: &'a Table,
    paths: OnceCell<FxHashMap<String, Path<'a>>>,
}

/// A leaf column, or a struct with the leaves under it.
pub struct Path<'a> {
    pub leaves: Vec<&'a Name>,
    /// `None` for a struct.
    pub column_type: Option<&'a ColumnType>,
}

pub struct KnownView<'a> {
    pub view: &'a View,
    parsed: OnceCell<Result<Statement, SqlError>>,
}

impl<'a> Catalog<'a> {
    pub fn new(
        tables: &'a [Table],
        views: impl IntoIterator<Item = &'a View>,
        home: Option<&str>,
    ) -> Self {
        let tables: Vec<_> =
            tables.iter().map(|table| KnownTable { table, paths: OnceCell::new() }).collect();
        let views: Vec<_> =
            views.into_iter().map(|view| KnownView { view, parsed: OnceCell::new() }).collect();
        let table_names = tables.iter().map(|known| (&known.table.name, false)).enumerate();
        let view_names = views.iter().map(|known| (&known.view.name, true)).enumerate();
        let mut by_last_part = FxHashMap::<_, Vec<Entry>>::default();
        for (index, (name, is_view)) in table_names.chain(view_names) {
            let entries = by_last_part.entry(folded(name.last())).or_default();
            if !entries.iter().any(|entry| entry.name.matches(name)) {
                entries.push(Entry { name, is_view, index });
            }
        }
        let (claims, contested) = Default::default();
        Catalog { by_last_part, tables, views, home: home.map(folded), claims, contested }
    }

    /// Notes the tables that were reached from two schemas, such as `sales.orders` and
    /// `staging.orders`. Returns whether there are any, in which case earlier answers were wrong.
    pub fn settle_claims(&self) -> bool {
        let claims = self.claims.take().into_iter();
        *self.contested.borrow_mut() =
            claims.filter(|(_, schemas)| schemas.len() > 1).map(|(index, _)| index).collect();
        !self.contested.borrow().is_empty()
    }

    /// `written` is in lower case.
    pub fn relation(
        &'a self,
        written: &[String],
        namespace: &Namespace,
    ) -> Result<Relation<'a>, SqlError> {
        // A template hole in place of a catalog or a schema says nothing about it.
        let hole = written
            .iter()
            .rev()
            .skip(1)
            .position(|part| part.starts_with("${") || part.starts_with("{{"));
        let written = hole.map_or(written, |after| &written[written.len() - 1 - after..]);
        let full = qualify(written, namespace);
        let entries = written.last().and_then(|last| self.by_last_part.get(last));
        let fits = entries
            .into_iter()
            .flatten()
            .filter_map(|entry| Some((overlap(entry.name, &full)?, entry)));
        let fits: Vec<_> = fits.collect();
        let best = fits.iter().map(|(overlap, _)| *overlap).max();
        let mut closest = fits.iter().filter(|(overlap, _)| Some(*overlap) == best);
        let ambiguous = || SqlError::AmbiguousTable(written.join("."));
        match (closest.next(), closest.next()) {
            (None, _) => Ok(Relation::Unknown(Name::new(full))),
            (Some((_, entry)), None) if entry.is_view => {
                Ok(Relation::View(&self.views[entry.index]))
            }
            (Some((_, entry)), None) => match (entry.name.parts(), full.as_slice()) {
                ([_], [.., schema, _])
                    if !self.claim(entry.index, schema).ok_or_else(ambiguous)? =>
                {
                    Ok(Relation::Unknown(Name::new(full)))
                }
                _ => Ok(Relation::Table(&self.tables[entry.index])),
            },
            (Some(_), Some(_)) => Err(ambiguous()),
        }
    }

    /// Whether any table or view has this name, in any schema.
    pub fn knows(&self, name: &str) -> bool {
        self.by_last_part.contains_key(name)
    }

    /// The known table that a name or a path means or, if it is ambiguous, all that it may mean.
    pub fn tables_meant(&'a self, written: &[String], namespace: &Namespace) -> Vec<&'a Name> {
        let Some(last) = written.last() else { return Vec::new() };
        let found =
            if last.contains('/') { self.at_path(last) } else { self.relation(written, namespace) };
        match found {
            Ok(Relation::Table(known)) => vec![&known.table.name],
            Ok(_) => Vec::new(),
            Err(_) => {
                let folder = last.trim_end_matches('/').rsplit('/').next().unwrap_or(last);
                let namesakes = self.by_last_part.get(&folded(folder));
                namesakes.into_iter().flatten().map(|entry| entry.name).collect()
            }
        }
    }

    /// Whether the table at `index` is the one in `schema`; `None` if nothing tells.
    fn claim(&self, index: usize, schema: &str) -> Option<bool> {
        let mut claims = self.claims.borrow_mut();
        let schemas = claims.entry(index).or_default();
        if !schemas.contains(schema) {
            schemas.insert(schema.to_owned());
        }
        if !self.contested.borrow().contains(&index) {
            return Some(true);
        }
        self.home.as_ref().map(|home| home == schema)
    }

    pub fn located(&'a self, path: &str) -> Option<Relation<'a>> {
        let is_there = |known: &&KnownTable| {
            known.table.location.as_deref().map(bare_path) == Some(bare_path(path))
        };
        self.tables.iter().find(is_there).map(Relation::Table)
    }

    /// The table stored at `path` or, as mounts differ, the one named as its folder is.
    pub fn at_path(&'a self, path: &str) -> Result<Relation<'a>, SqlError> {
        let mut path = path.trim_end_matches('/');
        while let Some((table, _)) =
            path.rsplit_once('/').filter(|(_, partition)| partition.contains('='))
        {
            path = table;
        }
        if let Some(found) = self.located(path) {
            return Ok(found);
        }
        let mut folders = bare_path(path).rsplit('/').map(folded);
        let (name, parent) =
            (folders.next().unwrap_or_default(), folders.next().unwrap_or_default());
        let none = Namespace::default();
        let found = match self
            .relation(&[parent.trim_end_matches(".db").to_owned(), name.clone()], &none)?
        {
            Relation::Unknown(_) if !self.has_contested(&name) => self.relation(&[name], &none)?,
            found => found,
        };
        Ok(match found {
            Relation::Table(known) => Relation::Table(known),
            _ => Relation::Unknown(Name::new(["delta", path])),
        })
    }

    fn has_contested(&self, name: &str) -> bool {
        let mut entries = self.by_last_part.get(name).into_iter().flatten();
        entries.any(|entry| !entry.is_view && self.contested.borrow().contains(&entry.index))
    }
}

fn qualify(written: &[String], namespace: &Namespace) -> Vec<String> {
    let schema = namespace.schema.as_ref().filter(|_| written.len() == 1);
    let catalog = namespace.catalog.as_ref().filter(|_| written.len() == 2 || schema.is_some());
    let defaults = catalog.into_iter().chain(schema).map(|part| folded(part));
    defaults.chain(written.iter().cloned()).collect()
}

/// How many trailing parts two names share; `None` if they contradict each other.
fn overlap(known: &Name, wanted: &[String]) -> Option<usize> {
    let mut pairs = known.parts().iter().rev().zip(wanted.iter().rev()).enumerate().skip(1);
    pairs.try_fold(1, |shared, (depth, (known, wanted))| {
        let known = folded(known);
        let is_usual = |name: &str| depth == 2 && DEFAULT_CATALOGS.contains(&name);
        if known == *wanted {
            Some(shared + 1)
        } else {
            (is_usual(&known) || is_usual(wanted)).then_some(shared)
        }
    })
}

fn bare_path(path: &str) -> &str {
    path.split_once(":/").map_or(path, |(_, rest)| rest).trim_matches('/')
}

impl<'a> KnownTable<'a> {
    /// `key` is a path in lower case, joined by [`SEPARATOR`].
    pub fn path(&self, key: &str) -> Option<&Path<'a>> {
        self.paths.get_or_init(|| index_paths(self.table)).get(key)
    }

    /// The top-level columns, in lower case.
    pub fn column_names(&self) -> Vec<String> {
        let firsts = self.table.columns.iter().filter_map(|column| column.name.parts().first());
        let mut names: Vec<_> = firsts.map(|name| folded(name)).collect();
        names.dedup();
        names
    }
}

fn index_paths(table: &Table) -> FxHashMap<String, Path<'_>> {
    let mut paths = FxHashMap::default();
    for column in &table.columns {
        let parts = column.name.parts();
        for length in 1..=parts.len() {
            let key = folded(&parts[..length].join(&SEPARATOR.to_string()));
            let column_type = (length == parts.len()).then_some(&column.column_type);
            paths
                .entry(key)
                .or_insert(Path { leaves: Vec::new(), column_type })
                .leaves
                .push(&column.name);
        }
    }
    paths
}

impl KnownView<'_> {
    pub fn statement(&self) -> Result<&Statement, SqlError> {
        self.parsed.get_or_init(|| parse::parse(&self.view.sql)).as_ref().map_err(Clone::clone)
    }

    /// The names in `CREATE VIEW v (a, b COMMENT '...')`, in lower case.
    pub fn column_names(&self) -> Vec<String> {
        let tokens: Vec<_> =
            Lexer::new(&self.view.sql).take_while(|token| !token.is("as")).collect();
        let named = tokens.get(1..).and_then(|tokens| text::after_created("view", tokens));
        let Some((_, rest)) = named.map(leading_name) else { return Vec::new() };
        let list = rest.get(..after_group(rest, 0)).unwrap_or_default();
        let names = list.windows(2).filter(|pair| pair[0].is_any(&["(", ","]));
        names.map(|pair| folded(&pair[1].value())).collect()
    }
}
