//! The messages between the page and its worker.
//!
//! The envelopes travel as JavaScript values, so that files pass by reference. Requests and
//! answers inside them are JSON, which is the planner's own format.

use lakeplan_planner::analysis::Analysis;
use lakeplan_planner::collect::Platform;
use lakeplan_planner::drift::Drift;
use lakeplan_planner::graph::{JoinEdge, TableColumn};
use lakeplan_planner::settings::Method;
use lakeplan_planner::{Layout, Name, Plan, Settings};
use serde::{Deserialize, Serialize};
use web_sys::Blob;

use crate::examples::Example;
use crate::scenario::Scenario;

/// A quick plan covers at most this many tables.
pub const FIRST_PLAN_TABLES: usize = 64;

/// Every call names all the inputs, and the worker reads those that it has not read yet.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub request: String,
    pub parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
pub enum Notice {
    Progress(Progress),
    /// The worker also sends one when it has loaded.
    Done(String, Vec<Part>),
    Failed(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    /// From 0 to 1.
    pub share: f64,
    pub detail: String,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Reads the unread parts, and hands back those to keep.
    Read,
    /// An [`Overview`].
    Survey(Choices),
    /// A plan, or none while the log or the statistics are missing.
    Plan(Choices),
    /// An explanation for each layout; `None` is today's.
    Explain { choices: Choices, table: Name, layouts: Vec<Option<Layout>> },
    /// The script that collects the statistics which are missing.
    Script(Choices, Platform),
    /// A confirmation of `plan.json` by the parts, which are a later log and are not kept.
    Confirm { plan: String, schema: String },
    /// Another request, about a made-up workload in place of the parts.
    About(Scenario, Box<Request>),
}

/// The answer to [`Request::Plan`]. It is read as a plan file is, so that the page carries one
/// reader of plans and not two.
pub struct Planned(pub Option<Plan>);

impl<'de> Deserialize<'de> for Planned {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Option::<&serde_json::value::RawValue>::deserialize(deserializer)?;
        let plan = json.map(|json| Plan::from_json(json.get())).transpose();
        plan.map(Planned).map_err(serde::de::Error::custom)
    }
}

/// What the user has set, and can undo.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub settings: Settings,
    /// The first and last day to plan on, in days since 1970.
    pub window: Option<(i64, i64)>,
    /// The length of the drift timeline's windows, unless it is to suit the log.
    pub window_days: Option<u32>,
    /// `catalog.schema` or `schema`, for the table names that have none.
    pub schema: String,
}

impl Choices {
    /// Whether a plan made under one serves the other by moving its slider.
    pub fn has_same_frontier(&self, other: &Choices) -> bool {
        let mut moved = self.clone();
        if self.settings.method == Method::Replay {
            moved.settings.budget = other.settings.budget;
        }
        moved == *other
    }

    /// Drops what was chosen for particular tables and their sizes.
    pub fn forget_tables(&mut self) {
        self.settings.pins.clear();
        self.settings.allow_replace.clear();
        self.settings.budget = None;
    }
}

pub struct NamedBlob {
    pub name: String,
    pub blob: Blob,
}

/// One input of a session.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    /// Stands for the content.
    pub id: String,
    pub name: String,
    pub role: Role,
    #[serde(with = "serde_wasm_bindgen::preserve")]
    pub blob: Blob,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// A file as the user gave it.
    Unread,
    /// What was kept of the log's files: its templates, with counts and samples.
    Log,
    Statistics,
    /// An [`Example`], as JSON.
    Example,
}

impl Part {
    pub fn new(name: String, role: Role, blob: Blob) -> Self {
        Part { id: js_sys::Math::random().to_string(), name, role, blob }
    }

    pub fn unread(file: NamedBlob) -> Self {
        Part::new(file.name, Role::Unread, file.blob)
    }

    pub fn of_text(name: String, role: Role, text: &str) -> Self {
        Part::new(name, role, gloo::file::Blob::new(text).into())
    }

    pub fn example(example: Example) -> Self {
        let json = serde_json::to_string(&example).unwrap_or_default();
        Part::of_text(example.title().into(), Role::Example, &json)
    }
}

/// What was understood of the inputs, cut down to what a page can show.
#[derive(Serialize, Deserialize)]
pub struct Overview {
    pub analysis: Analysis,
    /// The heaviest query shapes.
    pub queries: Vec<QuerySummary>,
    /// The tables that the log reads, with their bytes; 0 where the statistics lack them.
    pub tables: Vec<(Name, u64)>,
    pub joins: Vec<JoinEdge>,
    pub window_days: u32,
    pub windows: Vec<Window>,
}

pub type JoinEnds = [TableColumn; 2];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct QuerySummary {
    pub id: String,
    pub sql: String,
    pub runs: u64,
    pub scan_bytes: Option<u64>,
    pub tables: Vec<Name>,
    pub joins: Vec<JoinEnds>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// The first and the last, in days since 1970.
    pub days: (i64, i64),
    pub queries: u64,
    /// From the window before; the first has none.
    pub drift: Option<Drift>,
}
