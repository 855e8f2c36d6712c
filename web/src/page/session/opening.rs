//! Changes what the session works on. What was there stays until the new has been read.

use gloo::file::Blob;
use lakeplan_planner::link;
use lakeplan_web::examples::Example;
use lakeplan_web::protocol::{Choices, NamedBlob, Part, Request, Role};
use leptos::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::saving::{self, Record};
use super::{Activity, Session, Source};
use crate::worker::Failure;

/// Enough of a file to tell a saved session or a plan from a log.
const HEAD_BYTES: u64 = 4096;
/// A plan is read on the page's own thread. One for 2,000 tables takes about a tenth of this.
const MAX_PLAN_BYTES: u64 = 256 << 20;

impl Session {
    pub fn open_example(self, example: Example) {
        let record = Record::new(Source::Example(example), example.choices());
        self.work(Activity::Planning, |turn| {
            self.resume(turn, record, vec![Part::example(example)])
        });
    }

    /// Shows the plan of a link, without disturbing what this browser has stored.
    pub fn visit(self, address: &str) {
        self.next_turn();
        let record = Record::new(Source::Plan(address.to_owned()), Choices::default());
        match link::open(address) {
            Ok(opened) => {
                let choices =
                    Choices { settings: opened.plan.settings.clone(), ..Choices::default() };
                self.begin(Record { title: opened.title, choices, ..record }, Vec::new());
                self.show(Some(opened.plan));
            }
            Err(error) => {
                self.begin(record, Vec::new());
                self.problem.set(Some(error.to_string()));
            }
        }
        self.visiting.set(true);
    }

    /// A log replaces the log, and statistics add to the statistics. Both together start afresh.
    pub fn open_files(self, files: Vec<NamedBlob>) {
        self.work(Activity::Reading, |turn| async move {
            if let [file] = files.as_slice() {
                let blob = Blob::from(file.blob.clone());
                let in_file = |problem| Failure::Message(format!("{}: {problem}", file.name));
                if let Some((record, parts)) = read_whole(&blob).await.map_err(in_file)? {
                    return self.resume(turn, record, parts).await;
                }
            }
            let is_own = self.source.get_untracked() == Some(Source::Files);
            let mut parts = if is_own { self.parts.get_untracked() } else { Vec::new() };
            parts.extend(files.into_iter().map(Part::unread));
            self.read_parts(turn, parts).await
        });
    }

    pub fn remove_part(self, id: &str) {
        let mut parts = self.parts.get_untracked();
        parts.retain(|part| part.id != id);
        match parts.is_empty() {
            true => self.open_example(Example::default()),
            false => self.work(Activity::Reading, |turn| self.read_parts(turn, parts)),
        }
    }

    async fn read_parts(self, turn: u32, parts: Vec<Part>) -> Result<(), Failure> {
        let (_, parts) = self.worker.call(&Request::Read, parts).await?;
        self.check(turn)?;
        let before = self.parts.get_untracked();
        let stays =
            |role| parts.iter().any(|p| p.role == role && before.iter().any(|b| b.id == p.id));
        let mut choices = self.choices.get_untracked();
        // An example's choices were made for it, and those of a window for its log.
        match self.source.get_untracked() {
            Some(Source::Example(_)) => choices = Choices::default(),
            Some(Source::Files) if !stays(Role::Statistics) => choices.forget_tables(),
            _ => {}
        }
        choices.window = choices.window.filter(|_| stays(Role::Log));
        self.resume(turn, Record::new(Source::Files, choices), parts).await
    }

    pub(super) async fn resume(
        self,
        turn: u32,
        mut record: Record,
        parts: Vec<Part>,
    ) -> Result<(), Failure> {
        self.check(turn)?;
        let mut plan = None;
        if let Source::Plan(text) = &record.source {
            let opened = link::open(text).map_err(|error| Failure::Message(error.to_string()))?;
            if record.choices == Choices::default() {
                record.choices.settings = opened.plan.settings.clone();
            }
            record.title = if record.title.is_empty() { opened.title } else { record.title };
            plan = Some(opened.plan);
        }
        let budget = record.choices.settings.budget;
        let preview = match record.source {
            Source::Example(example) if record.choices == example.choices() => example.preview(),
            _ => None,
        };
        self.begin(record, parts);
        self.remember();
        let Some(mut plan) = plan else {
            self.show(preview.and_then(|link| Some(link::open(link).ok()?.plan)));
            return self.plan_in(turn).await;
        };
        if plan.settings.budget != budget {
            plan.set_budget(budget);
        }
        self.show(Some(plan));
        Ok(())
    }

    fn begin(self, record: Record, parts: Vec<Part>) {
        self.planned.set(None);
        self.show(None);
        self.overview.set(None);
        self.selection.set(None);
        self.focus.set(None);
        self.problem.set(None);
        self.visiting.set(false);
        self.start_history(record.choices);
        self.title.set(record.title);
        self.parts.set(parts);
        self.source.set(Some(record.source));
    }
}

/// A saved session or a plan. `None` is any other file.
async fn read_whole(blob: &Blob) -> Result<Option<(Record, Vec<Part>)>, String> {
    let head = text(&blob.slice(0, HEAD_BYTES)).await?;
    if saving::is_saved_session(&head) {
        return saving::unpack(blob).await.map(Some);
    }
    if !link::is_plan(&head) {
        return Ok(None);
    }
    let whole = text(&blob.slice(0, MAX_PLAN_BYTES)).await?;
    link::open(&whole).map_err(|error| error.to_string())?;
    Ok(Some((Record::new(Source::Plan(whole), Choices::default()), Vec::new())))
}

pub(super) async fn text(blob: &Blob) -> Result<String, String> {
    let blob: &web_sys::Blob = blob.as_ref();
    let text = JsFuture::from(blob.text()).await.ok().and_then(|text| text.as_string());
    text.ok_or_else(|| {
        "it could not be read; check that it is still there, and pick it again".into()
    })
}
