//! Which tables a server has, and which of them a log or a plan means.

use std::collections::BTreeSet;

use lakeplan_planner::Name;
use lakeplan_planner::name::joined;
use lakeplan_planner::plan::TablePlan;
use lakeplan_planner::stats::Format;

use super::rows::text;
use super::{Server, if_allowed, quoted};
use crate::{Error, Result};

/// Iceberg's namespaces nest.
const MAX_PARTS: usize = 4;
/// Databricks and Spark keep these for themselves.
const BUILT_IN: [&str; 3] = ["information_schema", "samples", "system"];

fn child(parent: &Name, part: &str) -> Name {
    Name::new(parent.parts().iter().map(String::as_str).chain([part]))
}

fn is_path(name: &Name) -> bool {
    name.last().contains('/')
}

impl Server {
    /// The tables and views within the address, each with its catalog and schema.
    pub(super) fn list(&self) -> Result<&[Name]> {
        if let Some(listed) = self.listed.get() {
            return Ok(listed);
        }
        let (within, catalogs) = (&self.session.address().within, self.catalogs()?);
        let mut found = BTreeSet::new();
        if within.parts().is_empty() {
            for catalog in &catalogs {
                self.list_in(&Name::new([catalog]), &mut found)?;
            }
        } else {
            let has_catalog = catalogs.iter().any(|c| c.eq_ignore_ascii_case(&within.parts()[0]));
            let start = self.current()?.parts()[..usize::from(!has_catalog)].to_vec();
            let within = Name::new([&start, within.parts()].concat());
            self.list_in(&within, &mut found)?;
            if found.is_empty() && self.exists(&within)? {
                found.insert(within);
            }
        }
        Ok(self.listed.get_or_init(|| found.into_iter().collect()))
    }

    /// The catalog and schema of names that have none.
    fn current(&self) -> Result<Name> {
        let row = self.session.row("SELECT current_catalog() AS c, current_database() AS s")?;
        Ok(Name::new([text(&row["c"]), text(&row["s"])]))
    }

    /// Spark shows only the catalogs that the session has used, so its settings are read too.
    fn catalogs(&self) -> Result<BTreeSet<String>> {
        let shown = self.session.rows("SHOW CATALOGS")?;
        let settings = if_allowed(self.session.rows("SET"))?.unwrap_or_default();
        let set =
            settings.iter().filter_map(|row| text(&row["key"]).strip_prefix("spark.sql.catalog."));
        let names = shown.iter().map(|row| text(&row["catalog"])).chain(set);
        Ok(names
            .filter(|name| !name.contains('.') && !BUILT_IN.contains(name))
            .map(Into::into)
            .collect())
    }

    /// A catalog or schema that may not be read holds nothing.
    fn list_in(&self, place: &Name, found: &mut BTreeSet<Name>) -> Result<()> {
        let show = |what: &str| {
            let rows = self.session.rows(&format!("SHOW {what} IN {}", quoted(place)));
            if_allowed(rows).map(Option::unwrap_or_default)
        };
        if place.parts().len() > 1 {
            let tables = show("TABLES")?;
            let stored = tables.iter().filter(|row| row["isTemporary"] != true);
            found.extend(stored.map(|row| child(place, text(&row["tableName"]))));
        }
        for row in if place.parts().len() < MAX_PARTS { show("NAMESPACES")? } else { Vec::new() } {
            // Databricks calls the one column `databaseName`.
            let inner =
                Name::from(row.as_object().and_then(|row| row.values().next()).map_or("", text));
            if !BUILT_IN.contains(&inner.last()) {
                self.list_in(&child(place, inner.last()), found)?;
            }
        }
        Ok(())
    }

    fn exists(&self, name: &Name) -> Result<bool> {
        Ok(if_allowed(self.session.run(&format!("DESCRIBE TABLE {}", quoted(name))))?.is_some())
    }

    /// What a name may mean. Spark's own reading of it comes first, and is the only one if it has one.
    pub(super) fn meanings(&self, name: &Name) -> Result<Vec<Name>> {
        let is_limited = !self.session.address().within.parts().is_empty();
        if !is_limited {
            let missing = if is_path(name) { 0 } else { 3usize.saturating_sub(name.parts().len()) };
            let start = if missing > 0 {
                self.current()?.parts()[..missing.min(2)].to_vec()
            } else {
                Vec::new()
            };
            let full = Name::new([&start, name.parts()].concat());
            if self.exists(&full)? {
                return Ok(vec![full]);
            }
        }
        self.near(name)
    }

    /// The tables of this name in any schema that it allows, whatever another engine calls the catalog.
    fn near(&self, name: &Name) -> Result<Vec<Name>> {
        let listed = self.list()?;
        let ending =
            |end: &Name| listed.iter().filter(|known| known.ends_with(end)).cloned().collect();
        let exact: Vec<_> = ending(name);
        let in_schema = Name::new(&name.parts()[name.parts().len().saturating_sub(2)..]);
        Ok(if exact.is_empty() { ending(&in_schema) } else { exact })
    }

    /// The tables that a plan may have been made for. Their ids decide, and without one there is only one.
    pub(super) fn candidates(&self, plan: &TablePlan) -> Result<Vec<Name>> {
        let (name, planned) = (&plan.name, &plan.table);
        let mut found = self.meanings(name)?;
        if planned.id.is_some() && name.parts().len() < 3 && !is_path(name) {
            let others = self.near(name)?.into_iter().filter(|other| !found.contains(other));
            found.extend(others.collect::<Vec<_>>());
        }
        // A folder's tables may be in no catalog.
        let path = planned.location.iter().filter(|_| planned.format == Format::Delta);
        let is_limited = !self.session.address().within.parts().is_empty();
        for path in path.map(|location| Name::new(["delta", location])) {
            if found.is_empty() && planned.id.is_some() && !is_limited && self.exists(&path)? {
                found.push(path);
            }
        }
        match found.len() {
            0 => {
                let known = joined(self.list()?.iter().take(20));
                Err(Error::UnknownTable { name: name.to_string(), known })
            }
            2.. if planned.id.is_none() => Err(Error::Refused(format!(
                "it could be any of {}; name its schema in the address, as in sc://host/catalog.schema",
                joined(&found)
            ))),
            _ => Ok(found),
        }
    }
}
