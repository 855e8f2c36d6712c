//! Finds the Delta tables under a place. A table is named by its folders.

use lakeplan_planner::Name;
use lakeplan_planner::name::joined;

use crate::delta::LOG_FOLDER;
use crate::store::Place;
use crate::{Error, Result, workers};

/// Enough for `catalog/schema/table`.
const MAX_DEPTH: usize = 3;

pub struct Folder {
    pub(crate) tables: Vec<(Name, Place)>,
}

impl Folder {
    pub fn open(text: &str) -> Result<Self> {
        let root = Place::open(text)?;
        let mut tables = Vec::new();
        let mut level = vec![(Vec::new(), root.clone())];
        for _ in 0..=MAX_DEPTH {
            let listed = workers::map(workers::WAITING, level, |(path, place)| {
                let is_table = !place.join(LOG_FOLDER)?.list()?.is_empty();
                let inside = if is_table { Vec::new() } else { place.list()? };
                Ok((path, place, is_table, inside))
            })?;
            level = Vec::new();
            for (path, place, is_table, inside) in listed {
                for entry in inside.iter().filter(|entry| entry.is_folder) {
                    if !entry.name.starts_with(['.', '_']) && !entry.name.contains('=') {
                        // Spark's warehouse keeps schema `sales` in `sales.db`.
                        let part = entry.name.trim_end_matches(".db").to_owned();
                        level.push(([path.clone(), vec![part]].concat(), place.join(&entry.name)?));
                    }
                }
                if is_table {
                    let path = if path.is_empty() { vec![root.name()] } else { path };
                    tables.push((Name::new(path), place));
                }
            }
        }
        tables.sort_by(|a, b| a.0.cmp(&b.0));
        match tables.is_empty() {
            true => Err(Error::NoTables(root.to_string())),
            false => Ok(Folder { tables }),
        }
    }

    /// The table of this name, or else the only one whose name differs by a catalog or schema.
    pub fn find(&self, name: &Name) -> Result<&(Name, Place)> {
        let exact = self.tables.iter().find(|(known, _)| known == name);
        let mut near =
            self.tables.iter().filter(|(known, _)| known.ends_with(name) || name.ends_with(known));
        exact.or_else(|| near.next().filter(|_| near.next().is_none())).ok_or_else(|| {
            let known = joined(self.tables.iter().take(20).map(|(known, _)| known));
            Error::UnknownTable { name: name.to_string(), known }
        })
    }
}
