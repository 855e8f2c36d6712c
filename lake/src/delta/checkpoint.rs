//! Checkpoints of every kind: one file or several, Parquet or JSON, with or without sidecars.

use std::sync::Mutex;

use arrow::array::{Array, ArrayRef, AsArray, MapArray, RecordBatch, StringArray, StructArray};
use arrow::datatypes::{Field, Int64Type};
use arrow::json::writer::{EncoderOptions, make_encoder};
use serde::de::DeserializeOwned;

use super::actions::{Action, Add, TextMap, rows_in};
use super::commit;
use crate::data::ParquetFile;
use crate::error::At;
use crate::store::Place;
use crate::workers::{self, lock};
use crate::{Error, Result};

/// Hands the actions to `take` as they are read, in any order. About `bounded` files, picked at
/// random, keep their bounds, and the others only their row count.
pub fn read(
    log: &Place,
    names: &[String],
    bounded: usize,
    take: impl FnMut(Vec<Action>) + Send,
) -> Result<()> {
    let (take, sidecars) = (Mutex::new(take), Mutex::new(Vec::new()));
    let take = |mut actions: Vec<Action>| {
        lock(&sidecars).extend(actions.iter_mut().filter_map(|action| action.sidecar.take()));
        lock(&take)(actions)
    };
    let read_all = |places: Vec<Place>| {
        let count = places.len().max(1);
        let (each, threads) = (bounded.div_ceil(count), workers::cores().div_ceil(count));
        workers::map(workers::cores(), places, |place| read_file(&place, each, threads, &take))
    };
    read_all(names.iter().map(|name| log.join(name)).collect::<Result<_>>()?)?;
    let (folder, named) = (log.join("_sidecars")?, std::mem::take(&mut *lock(&sidecars)));
    read_all(named.iter().map(|sidecar| folder.resolve(&sidecar.path)).collect::<Result<_>>()?)?;
    Ok(())
}

fn read_file(
    place: &Place,
    bounded: usize,
    threads: usize,
    take: &(dyn Fn(Vec<Action>) + Sync),
) -> Result<()> {
    if place.name().ends_with(".json") {
        let actions: Vec<Action> = commit::parse(&place.read()?, place)?;
        take(actions.into_iter().filter(|action| action.remove.is_none()).collect());
        return Ok(());
    }
    let file = ParquetFile::open(place.clone(), place.size()?)?;
    let wanted = ["add", "metaData", "protocol", "domainMetadata", "sidecar"];
    let is_wanted = |field: &Field| wanted.contains(&field.name().as_str());
    let batches = file.batches(is_wanted, (0..file.row_groups().len()).collect(), None)?;
    let rows = file.rows().max(1);
    workers::map_as_they_come(threads, (1..).zip(batches), |(seed, batch)| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut keeps_bounds = || random.u64(..rows) < bounded as u64;
        actions_in(&batch.at(place)?, &mut keeps_bounds).map(take).at(place)
    })?;
    Ok(())
}

fn actions_in(batch: &RecordBatch, keeps_bounds: &mut dyn FnMut() -> bool) -> Result<Vec<Action>> {
    let mut actions = Vec::new();
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        match (field.name().as_str(), column.as_struct_opt()) {
            ("add", Some(column)) => actions.extend(adds(column, keeps_bounds)?),
            (name, _) => {
                for (_, json) in to_json(Some(column))? {
                    actions.push(from_json(&format!("{{\"{name}\":{json}}}"))?);
                }
            }
        }
    }
    Ok(actions)
}

/// Nearly every row is an add, so their usual fields skip the detour through JSON.
fn adds(
    column: &StructArray,
    keeps_bounds: &mut dyn FnMut() -> bool,
) -> Result<impl Iterator<Item = Action> + use<>> {
    let part = |name| column.column_by_name(name);
    let texts = |name| part(name).and_then(|part| part.as_string_opt::<i32>());
    let numbers = |name| part(name).and_then(|part| part.as_primitive_opt::<Int64Type>());
    let maps = |name| part(name).and_then(|part| part.as_map_opt());
    let (Some(paths), Some(sizes), Some(partitions)) =
        (texts("path"), numbers("size"), maps("partitionValues"))
    else {
        return Err(Error::Refused("its files lack a path, a size or partition values".into()));
    };
    let (stats, providers) = (texts("stats"), texts("clusteringProvider"));
    let (times, tags) = (numbers("modificationTime"), maps("tags"));
    let mut add = |row| {
        let logged = stats.filter(|stats| stats.is_valid(row) && !keeps_bounds());
        let rows_alone = logged.and_then(|stats| rows_in(stats.value(row)));
        Add {
            path: paths.value(row).to_owned(),
            partition_values: map_at(partitions, row).unwrap_or_default(),
            size: sizes.value(row) as u64,
            modification_time: times.map_or(0, |times| times.value(row)),
            stats: text_at(stats.filter(|_| rows_alone.is_none()), row),
            rows_alone,
            tags: tags.and_then(|tags| map_at(tags, row)),
            clustering_provider: text_at(providers, row),
            ..Add::default()
        }
    };
    let mut adds: Vec<_> =
        (0..column.len()).map(|row| column.is_valid(row).then(|| Box::new(add(row)))).collect();
    for (row, json) in to_json(part("deletionVector"))? {
        if let Some(add) = &mut adds[row] {
            add.deletion_vector = from_json(&json)?;
        }
    }
    if adds.iter().flatten().any(|add| add.stats.is_none() && add.rows_alone.is_none()) {
        // Statistics are optional, so a value that JSON cannot hold only loses them.
        for (row, json) in to_json(part("stats_parsed")).unwrap_or_default() {
            if let Some(add) = &mut adds[row] {
                add.stats.get_or_insert(json);
            }
        }
    }
    Ok(adds.into_iter().flatten().map(|add| Action { add: Some(add), ..Action::default() }))
}

fn text_at(texts: Option<&StringArray>, row: usize) -> Option<String> {
    texts.filter(|texts| texts.is_valid(row)).map(|texts| texts.value(row).to_owned())
}

fn map_at(maps: &MapArray, row: usize) -> Option<TextMap> {
    let (keys, values) = (maps.keys().as_string_opt(), maps.values().as_string_opt());
    let entries = maps.value_offsets()[row] as usize..maps.value_offsets()[row + 1] as usize;
    let entries = entries.filter_map(|at| Some((text_at(keys, at)?, text_at(values, at))));
    maps.is_valid(row).then(|| entries.collect())
}

/// The rows that are not null.
fn to_json(column: Option<&ArrayRef>) -> Result<Vec<(usize, String)>> {
    let Some(column) = column.filter(|column| column.logical_null_count() < column.len()) else {
        return Ok(Vec::new());
    };
    let field = Field::new("", column.data_type().clone(), true).into();
    let options = EncoderOptions::default();
    let mut encoder = make_encoder(&field, column, &options)?;
    let encode = |row| {
        let mut json = Vec::new();
        encoder.encode(row, &mut json);
        (row, String::from_utf8_lossy(&json).into_owned())
    };
    Ok((0..column.len()).filter(|row| column.is_valid(*row)).map(encode).collect())
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).at("an action")
}
