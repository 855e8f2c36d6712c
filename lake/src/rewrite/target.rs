//! Whether a plan may be carried out on a table, and what its new files must be like.

use lakeplan_planner::name::joined;
use lakeplan_planner::placement::MAX_KEYS;
use lakeplan_planner::plan::TablePlan;
use lakeplan_planner::stats::{Abridged, Column, Format, Table};
use lakeplan_planner::units::{GB, KB};
use lakeplan_planner::{Layout, LayoutKind, Name, engine};
use serde_json::{Value, json};

use crate::delta::Snapshot;
use crate::delta::actions::Metadata;
use crate::delta::schema::Leaf;
use crate::error::At;
use crate::statistics::{STATISTICS_COLUMNS, outline};
use crate::{Error, Result};

/// Features that ask nothing more of a writer that copies rows unchanged than lakeplan does.
const WRITER_FEATURES: &str = "allowColumnDefaults appendOnly changeDataFeed checkConstraints \
    checkpointProtection clustering columnMapping deletionVectors domainMetadata generatedColumns \
    identityColumns inCommitTimestamp invariants timestampNtz typeWidening typeWidening-preview \
    v2Checkpoint vacuumProtocolCheck variantShredding variantShredding-preview variantType \
    variantType-preview";

pub struct Target {
    pub layout: Layout,
    pub keys: Vec<Leaf>,
    pub file_bytes: u64,
    /// The leaves that new files get statistics on.
    pub covered: Vec<Leaf>,
    /// Set where the table must be told of other statistics columns.
    pub metadata: Option<Metadata>,
    /// Names the layout in each new file.
    pub tag: String,
}

impl Target {
    pub fn new(plan: &TablePlan, snapshot: &Snapshot) -> Result<Self> {
        let table = outline(&plan.name, snapshot);
        check_id(&plan.table, &table)?;
        check_schema(&plan.table, &table)?;
        check_writable(snapshot)?;
        let layout = plan.layout.clone();
        let key = |name: &Name| {
            let leaf = snapshot.schema.leaf(name);
            let leaf =
                leaf.filter(|leaf| leaf.column.column_type.has_bounds() && !leaf.is_partition);
            leaf.cloned()
                .ok_or_else(|| Error::StalePlan(format!("`{name}` cannot be a key of this table")))
        };
        let keys = layout.keys().iter().map(key).collect::<Result<Vec<_>>>()?;
        check_move(&layout, &keys, &table, snapshot)?;

        let file_bytes = layout.file_bytes.unwrap_or(GB).max(KB);
        let physical = Layout::new(layout.kind, keys.iter().map(|key| key.physical.clone()));
        let mut tag = serde_json::to_value(Layout { file_bytes: Some(file_bytes), ..physical })
            .at("a layout")?;
        if let Some(cuts) = &layout.cuts {
            // Tells one tree from another without repeating it in every file's entry.
            tag["tree"] =
                format!("{:x}", xxhash_rust::xxh3::xxh3_64(json!(cuts).to_string().as_bytes()))
                    .into();
        }
        let tag = tag.to_string();
        let (covered, metadata) = coverage(&layout, &keys, &table, snapshot);
        Ok(Target { layout, keys, file_bytes, covered, metadata, tag })
    }

    /// As the table's history shows an OPTIMIZE.
    pub fn parameters(&self) -> Value {
        let keys = |kind| {
            json!(if self.layout.kind == kind { self.layout.keys() } else { &[] }).to_string()
        };
        json!({"predicate": "[]", "zOrderBy": keys(LayoutKind::Zorder), "clusterBy": keys(LayoutKind::Liquid)})
    }
}

/// What can be refused without looking at the table.
pub fn check_plan(plan: &TablePlan) -> Result<()> {
    let (layout, abridged) = (&plan.layout, plan.table.abridged);
    let is_built = match layout.kind {
        LayoutKind::Liquid | LayoutKind::Zorder => (1..=MAX_KEYS).contains(&layout.keys().len()),
        LayoutKind::Fitted => layout.cuts.is_some() && layout.is_well_formed(),
        kind => kind == LayoutKind::Compact,
    };
    Err(if abridged == Some(Abridged::Disguised) {
        Error::Refused("this link's names are disguised; use the plan that it was made from".into())
    } else if abridged.is_some() && layout.from_partition.is_some() {
        Error::Refused("a link leaves out which partitions to rewrite; use the plan file".into())
    } else if abridged.is_some() && layout.kind == LayoutKind::Fitted {
        Error::Refused("a link leaves out a fitted layout's cuts; use the plan file".into())
    } else if plan.table.format == Format::Iceberg {
        Error::NeedsSpark("it is an Iceberg table".into())
    } else if !is_built {
        Error::NeedsSpark(format!("lakeplan does not write the layout {layout} itself"))
    } else {
        return Ok(());
    })
}

pub fn check_id(planned: &Table, found: &Table) -> Result<()> {
    match (planned.fingerprint(), found.fingerprint()) {
        (Abridged::Fingerprint { id, .. }, Abridged::Fingerprint { id: now, .. })
            if id.is_none() || (id == now && (planned.id.is_none() || planned.id == found.id)) =>
        {
            Ok(())
        }
        _ => Err(Error::StalePlan(
            "it has another id than the table that the plan was made for, so it was replaced"
                .into(),
        )),
    }
}

pub fn check_schema(planned: &Table, found: &Table) -> Result<()> {
    let has = |table: &Table, column: &Column| {
        table.column(&column.name).is_some_and(|known| {
            let is_ordered = known.column_type.has_bounds() || column.column_type.has_bounds();
            known.column_type == column.column_type || !is_ordered
        })
    };
    // Statistics that a person typed may leave columns out.
    let is_whole = planned.id.is_some() && planned.version.is_some() && planned.abridged.is_none();
    let lost = planned.columns.iter().find(|column| !has(found, column));
    let gained = || found.columns.iter().find(|column| is_whole && !has(planned, column));
    let is_exact =
        is_whole || matches!(planned.abridged, Some(Abridged::Fingerprint { id: Some(_), .. }));
    match lost.or_else(gained) {
        Some(column) => Err(Error::StalePlan(format!(
            "its schema has changed since the plan, at column `{}`",
            column.name
        ))),
        None if is_exact && planned.fingerprint() != found.fingerprint() => {
            Err(Error::StalePlan("its schema has changed since the plan".into()))
        }
        None => Ok(()),
    }
}

pub fn check_writable(snapshot: &Snapshot) -> Result<()> {
    let features = snapshot.protocol.features();
    let is_known = |feature: &&String| WRITER_FEATURES.split(' ').any(|known| known == *feature);
    let cause = if let Some(feature) = features.iter().find(|feature| !is_known(feature)) {
        format!("it has the table feature `{feature}`, which lakeplan cannot write")
    } else if snapshot.protocol.min_writer_version > 7 {
        format!("it needs writer version {}", snapshot.protocol.min_writer_version)
    } else if let Some(name) = &snapshot.schema.foreign_type {
        format!("it has a column of type {name}, which lakeplan cannot copy")
    } else {
        return Ok(());
    };
    Err(Error::NeedsSpark(cause))
}

fn check_move(layout: &Layout, keys: &[Leaf], table: &Table, snapshot: &Snapshot) -> Result<()> {
    let (planned, present) = (&layout.partitions, &table.layout.partitions);
    let same_partitions = planned.len() == present.len()
        && planned
            .iter()
            .zip(present)
            .all(|(a, b)| a.column.matches(&b.column) && a.transform == b.transform);
    let declared = snapshot.clustering_keys();
    let same_keys = keys.iter().map(|key| &key.column.name).eq(&declared);
    let cause = if !same_partitions {
        format!("the layout {layout} changes how it is partitioned")
    } else if !(declared.is_empty() || keys.is_empty() || same_keys) {
        format!("it is liquid-clustered on other keys ({})", joined(&declared))
    } else if ["delta.parquet.vorder.enabled", "delta.parquet.vorder.default"]
        .iter()
        .any(|name| snapshot.metadata.is_on(name))
    {
        super::survey::V_ORDER.to_owned()
    } else {
        return Ok(());
    };
    Err(Error::NeedsSpark(cause))
}

/// A key without statistics would skip nothing, so the keys are always covered.
fn coverage(
    layout: &Layout,
    keys: &[Leaf],
    table: &Table,
    snapshot: &Snapshot,
) -> (Vec<Leaf>, Option<Metadata>) {
    let leaves = &snapshot.schema.leaves;
    let present = engine::statistics_columns(table, &table.layout);
    let mut wanted = engine::statistics_columns(table, layout);
    for (leaf, is_wanted) in leaves.iter().zip(&mut wanted) {
        *is_wanted |= keys.iter().any(|key| key.physical == leaf.physical);
    }
    let covered: Vec<_> =
        leaves.iter().zip(&wanted).filter(|(_, is)| **is).map(|(leaf, _)| leaf.clone()).collect();
    // Spark rejects the property if it names a column that can have no bounds.
    let is_listable = |leaf: &Leaf| leaf.column.column_type.has_bounds();
    let differs = (0..leaves.len()).any(|at| is_listable(&leaves[at]) && present[at] != wanted[at]);
    let metadata = differs.then(|| {
        let quoted = |leaf: &Leaf| {
            let parts = leaf
                .column
                .name
                .parts()
                .iter()
                .map(|part| format!("`{}`", part.replace('`', "``")));
            parts.collect::<Vec<_>>().join(".")
        };
        let names: Vec<_> = covered.iter().filter(|leaf| is_listable(leaf)).map(quoted).collect();
        let mut metadata = snapshot.metadata.clone();
        metadata.configuration.insert(STATISTICS_COLUMNS.to_owned(), Some(names.join(",")));
        metadata
    });
    (covered, metadata)
}
