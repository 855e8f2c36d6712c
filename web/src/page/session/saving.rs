//! A session outside the page: in this browser's storage, and in a file.
//!
//! The file is one line of JSON, followed by the bytes of each part that the line lists.

use gloo::file::Blob;
use lakeplan_planner::link::{self, Sharing};
use lakeplan_web::examples::Example;
use lakeplan_web::protocol::{Choices, Part, Role};
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

use super::opening::text;
use super::{Activity, Session, Source};
use crate::screen::Screen;
use crate::store;

const VERSION: u32 = 1;
/// The first line holds at most a plan.
const MAX_HEADER_BYTES: u64 = 16 << 20;
const NOT_STORED: &str = "this browser would not store the session, so a reload will lose it; \
                          save it to a file to keep it";

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    /// The version, under a name that tells what the file is.
    pub lakeplan_session: u32,
    pub title: String,
    pub source: Source,
    pub choices: Choices,
    /// The name, role and size of each part.
    pub parts: Vec<(String, Role, u64)>,
}

impl Record {
    pub fn new(source: Source, choices: Choices) -> Self {
        Record {
            lakeplan_session: VERSION,
            title: String::new(),
            source,
            choices,
            parts: Vec::new(),
        }
    }

    fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Session {
    fn record(self) -> Option<Record> {
        let record = Record::new(self.source.get_untracked()?, self.choices.get_untracked());
        Some(Record { title: self.title.get_untracked(), ..record })
    }

    /// Stores the session. Its parts may be large, and are written only when they change.
    pub fn remember(self) {
        let Some(record) = self.record().filter(|_| !self.visiting.get_untracked()) else { return };
        let parts = self.parts.get_untracked();
        spawn_local(async move {
            if store_session(&record, &parts).await.is_err() && record.source == Source::Files {
                self.problem.set(Some(NOT_STORED.into()));
            }
        });
    }

    /// Opens the stored session or, failing that, the first example.
    pub fn restore(self) {
        self.work(Activity::Reading, |turn| async move {
            let stored = stored_session().await;
            self.check(turn)?;
            match stored {
                Some((record, parts)) => self.resume(turn, record, parts).await,
                None => {
                    self.activity.set(None);
                    self.open_example(Example::default());
                    Ok(())
                }
            }
        });
    }

    pub fn clear(self) {
        self.worker.cancel();
        self.kept.set(None);
        Screen::forget_theme();
        self.work(Activity::Reading, |_| async move {
            let _ = store::clear().await;
            self.open_example(Example::default());
            Ok(())
        });
    }

    /// Without its data, the file holds what a link holds, and the choices.
    pub fn to_file(self, with_data: bool) -> Option<Blob> {
        let mut record = self.record()?;
        let mut parts = self.parts.get_untracked();
        if !with_data && !matches!(record.source, Source::Example(_)) {
            let sharing = Sharing { title: record.title.clone(), disguise: false };
            let link = self.plan.with_untracked(|plan| Some(link::exact(plan.as_ref()?, &sharing)));
            (record.source, parts) = (Source::Plan(link?), Vec::new());
        }
        let entry = |part: &Part| (part.name.clone(), part.role, part.blob.size() as u64);
        record.parts = parts.iter().map(entry).collect();
        let mut pieces = js_sys::Array::of1(&format!("{}\n", record.to_json()).into());
        pieces.extend(parts.iter().map(|part| &part.blob));
        web_sys::Blob::new_with_blob_sequence(&pieces).ok().map(Blob::from)
    }
}

async fn store_session(record: &Record, parts: &[Part]) -> Result<(), JsValue> {
    let ids: String = parts.iter().map(|part| part.id.as_str()).collect();
    let mut entries = vec![("record", record.to_json().into())];
    if store::get("ids").await? != ids {
        entries.extend([("ids", ids.into()), ("parts", serde_wasm_bindgen::to_value(parts)?)]);
    }
    store::put(&entries).await
}

async fn stored_session() -> Option<(Record, Vec<Part>)> {
    let record = parse(&store::get("record").await.ok()?.as_string()?).ok()?;
    Some((record, serde_wasm_bindgen::from_value(store::get("parts").await.ok()?).ok()?))
}

fn parse(line: &str) -> Result<Record, String> {
    match serde_json::from_str::<Record>(line) {
        Ok(record) if record.lakeplan_session == VERSION => Ok(record),
        Ok(_) => Err("this session was saved by a newer lakeplan; reload the page".into()),
        Err(error) => Err(format!("this saved session is damaged ({error}); save it again")),
    }
}

pub(super) fn is_saved_session(head: &str) -> bool {
    head.starts_with("{\"lakeplan_session\"")
}

pub(super) async fn unpack(file: &Blob) -> Result<(Record, Vec<Part>), String> {
    let head = text(&file.slice(0, MAX_HEADER_BYTES)).await?;
    let line = head.split('\n').next().unwrap_or_default();
    let mut record = parse(line)?;
    let mut end = line.len() as u64 + 1;
    let mut parts = Vec::new();
    for (name, role, size) in std::mem::take(&mut record.parts) {
        let start = end;
        end = start.saturating_add(size);
        if end > file.size() {
            return Err(format!("this saved session is cut short in `{name}`; copy it again"));
        }
        parts.push(Part::new(name, role, file.slice(start, end).into()));
    }
    Ok((record, parts))
}
