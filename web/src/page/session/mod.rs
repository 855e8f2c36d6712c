//! What the user is working on. Inputs and choices are stored; all else is derived from them.

mod opening;
mod planning;
mod saving;
mod selection;

use lakeplan_planner::settings::Budget;
use lakeplan_planner::{Name, Plan};
use lakeplan_web::examples::Example;
use lakeplan_web::protocol::{Choices, Overview, Part, Request};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

pub use selection::{Highlight, Selection};

use crate::worker::Worker;

/// Undo goes back this many changes.
const HISTORY: usize = 100;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Example(Example),
    /// The session's parts.
    Files,
    /// A finished plan, without the inputs that it came from: a link or `plan.json`.
    Plan(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Reading,
    Planning,
    /// A first plan is shown, and the final one is on its way.
    Refining,
}

#[derive(Clone, Copy)]
pub struct Session {
    pub source: RwSignal<Option<Source>>,
    pub parts: RwSignal<Vec<Part>, LocalStorage>,
    pub title: RwSignal<String>,
    pub choices: RwSignal<Choices>,
    pub plan: RwSignal<Option<Plan>>,
    /// Fires when `plan` is another plan, and not when the slider moves it.
    pub replaced: Trigger,
    pub overview: RwSignal<Option<Overview>>,
    /// A plan that was set aside, to compare with.
    pub kept: RwSignal<Option<Plan>>,
    pub selection: RwSignal<Option<Selection>>,
    /// The table whose detail is shown.
    pub focus: RwSignal<Option<Name>>,
    pub activity: RwSignal<Option<Activity>>,
    pub problem: RwSignal<Option<String>>,
    /// The plan came in the address, and leaves the user's own session alone.
    pub visiting: RwSignal<bool>,
    /// The choices that `plan` and `overview` were worked out for.
    planned: RwSignal<Option<Choices>>,
    history: RwSignal<History>,
    /// Counts the pieces of work begun, so that an overtaken one can tell.
    turn: StoredValue<u32>,
    pub worker: Worker,
}

#[derive(Default)]
struct History {
    past: Vec<Choices>,
    /// Differs from the session's choices while the slider is held.
    present: Choices,
    future: Vec<Choices>,
}

pub fn session() -> Session {
    expect_context()
}

impl Session {
    pub fn new() -> Self {
        Session {
            source: RwSignal::default(),
            parts: RwSignal::new_local(Vec::new()),
            title: RwSignal::default(),
            choices: RwSignal::default(),
            plan: RwSignal::default(),
            overview: RwSignal::default(),
            kept: RwSignal::default(),
            selection: RwSignal::default(),
            focus: RwSignal::default(),
            activity: RwSignal::default(),
            problem: RwSignal::default(),
            visiting: RwSignal::default(),
            planned: RwSignal::default(),
            history: RwSignal::default(),
            turn: StoredValue::default(),
            replaced: Trigger::new(),
            worker: Worker::new(),
        }
    }

    /// Reads the plan, or gives the default where there is none.
    pub fn read<T: Default>(self, read: impl FnOnce(&Plan) -> T) -> T {
        self.plan.with(|plan| plan.as_ref().map(read).unwrap_or_default())
    }

    /// Like [`Session::read`], and tells its readers only when the result changes.
    pub fn derive<T>(self, read: impl Fn(&Plan) -> T + Send + Sync + 'static) -> Memo<T>
    where
        T: Default + PartialEq + Send + Sync + 'static,
    {
        Memo::new(move |_| self.read(&read))
    }

    pub fn survey<T: Default>(self, read: impl FnOnce(&Overview) -> T) -> T {
        self.overview.with(|overview| overview.as_ref().map(read).unwrap_or_default())
    }

    /// Whether there are inputs to plan from, and not just a finished plan.
    pub fn has_inputs(self) -> bool {
        self.source.with(|source| matches!(source, Some(Source::Example(_) | Source::Files)))
    }

    /// A question about the inputs, under the choices of the plan that is shown.
    pub fn question(self, ask: impl FnOnce(Choices) -> Request) -> Option<(Request, Vec<Part>)> {
        Some((ask(self.planned.get()?), self.parts.get_untracked()))
    }

    /// Makes a change that can be undone.
    pub fn change(self, edit: impl FnOnce(&mut Choices)) {
        self.choices.update(edit);
        let choices = self.choices.get_untracked();
        if self.history.with_untracked(|history| history.present == choices) {
            return;
        }
        self.history.update(|history| {
            history.past.push(std::mem::replace(&mut history.present, choices));
            history.past.drain(..history.past.len().saturating_sub(HISTORY));
            history.future.clear();
        });
        self.follow_choices();
    }

    /// Moves the budget at once. The move becomes one change when it ends in [`Session::change`].
    pub fn slide(self, budget: Option<Budget>) {
        self.choices.update(|choices| choices.settings.budget = budget);
        self.plan.update(|plan| _ = plan.as_mut().map(|plan| plan.set_budget(budget)));
    }

    pub fn can_undo(self) -> bool {
        self.history.with(|history| !history.past.is_empty())
    }

    pub fn can_redo(self) -> bool {
        self.history.with(|history| !history.future.is_empty())
    }

    pub fn undo(self) {
        self.travel(|history| (&mut history.past, &mut history.future));
    }

    pub fn redo(self) {
        self.travel(|history| (&mut history.future, &mut history.past));
    }

    fn travel(self, stacks: fn(&mut History) -> (&mut Vec<Choices>, &mut Vec<Choices>)) {
        let step = |history: &mut History| {
            let arrived = stacks(history).0.pop()?;
            let left = std::mem::replace(&mut history.present, arrived.clone());
            stacks(history).1.push(left);
            Some(arrived)
        };
        if let Some(choices) = self.history.try_update(step).flatten() {
            self.choices.set(choices);
            self.follow_choices();
        }
    }

    fn start_history(self, choices: Choices) {
        self.history.set(History { present: choices.clone(), ..History::default() });
        self.choices.set(choices);
    }
}
