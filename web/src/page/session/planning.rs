//! Keeps the plan in step with the inputs and the choices.

use lakeplan_planner::Plan;
use lakeplan_planner::settings::Budget;
use lakeplan_web::protocol::{Choices, Overview, Planned, Request};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Activity, Session};
use crate::browser;
use crate::worker::Failure;

/// A plan of more tables is cut short by the next change. For fewer, starting the worker again
/// costs more than waiting does.
const FEW_TABLES: usize = 10;

impl Session {
    pub(super) fn follow_choices(self) {
        let choices = self.choices.get_untracked();
        self.slide(choices.settings.budget);
        self.remember();
        let is_planned = self.planned.with_untracked(|planned| {
            planned.as_ref().is_some_and(|planned| planned.has_same_frontier(&choices))
        });
        // Files that are being read are planned afterwards, with the choices of that time.
        let can_wait = match self.activity.get_untracked() {
            Some(Activity::Reading) => true,
            Some(Activity::Planning) => false,
            Some(Activity::Refining) | None => is_planned,
        };
        if untrack(|| self.has_inputs()) && !can_wait {
            self.replan();
        }
    }

    /// A change that cannot be planned is taken back, so that what is shown stays true.
    pub fn replan(self) {
        self.work(Activity::Planning, move |turn| async move {
            let outcome = self.plan_in(turn).await;
            if matches!(outcome, Err(Failure::Message(_))) && self.check(turn).is_ok() {
                self.take_back();
            }
            outcome
        });
    }

    fn take_back(self) {
        let Some(planned) = self.planned.get_untracked() else { return };
        self.history.update(|history| {
            while !history.present.has_same_frontier(&planned) {
                history.present = history.past.pop().unwrap_or_else(|| planned.clone());
            }
        });
        self.choices.set(self.history.with_untracked(|history| history.present.clone()));
        self.slide(self.choices.with_untracked(|choices| choices.settings.budget));
        self.remember();
    }

    /// The budget under which the baselines were priced, if the slider has left it since.
    pub fn earlier_budget(self) -> Option<Option<Budget>> {
        let planned = self.planned.read().as_ref()?.settings.budget;
        (planned != self.choices.read().settings.budget).then_some(planned)
    }

    /// Starts a piece of work in place of the one under way.
    pub(super) fn work<F>(self, activity: Activity, job: impl FnOnce(u32) -> F)
    where
        F: Future<Output = Result<(), Failure>> + 'static,
    {
        let turn = self.next_turn();
        self.activity.set(Some(activity));
        self.problem.set(None);
        let job = job(turn);
        spawn_local(async move {
            let outcome = job.await;
            if self.check(turn).is_ok() {
                self.activity.set(None);
                if let Err(Failure::Message(problem)) = outcome {
                    self.problem.set(Some(problem));
                }
            }
        });
    }

    pub(super) fn next_turn(self) -> u32 {
        match self.activity.get_untracked() {
            Some(Activity::Reading) => self.worker.cancel(),
            Some(_) if untrack(|| self.read(|plan| plan.tables.len() > FEW_TABLES)) => {
                self.worker.cancel()
            }
            _ => {}
        }
        self.activity.set(None);
        self.turn.update_value(|turn| *turn += 1);
        self.turn.get_value()
    }

    /// Stops the work under way. Choices that no plan came of are taken back.
    pub fn cancel(self) {
        self.worker.cancel();
        self.next_turn();
        self.take_back();
    }

    /// Whether the inputs have no final plan, and nothing is under way.
    pub fn was_stopped(self) -> bool {
        let is_idle = self.activity.read().is_none() && self.problem.read().is_none();
        let is_unfinished = self.planned.read().is_none() || self.read(|plan| plan.settings.quick);
        is_idle && self.has_inputs() && is_unfinished
    }

    /// Fails once other work has begun.
    pub(super) fn check(self, turn: u32) -> Result<(), Failure> {
        (self.turn.get_value() == turn).then_some(()).ok_or(Failure::Cancelled)
    }

    pub(super) async fn plan_in(self, turn: u32) -> Result<(), Failure> {
        self.activity.set(Some(Activity::Planning));
        let choices = self.choices.get_untracked();
        if self.plan.with_untracked(Option::is_some) {
            self.show_plan(turn, choices.clone()).await?;
            return self.show_overview(turn, &choices).await;
        }
        let mut quick = choices.clone();
        quick.settings.quick = true;
        self.show_plan(turn, quick).await?;
        self.activity.set(Some(Activity::Refining));
        self.show_overview(turn, &choices).await?;
        self.show_plan(turn, choices).await
    }

    async fn show_plan(self, turn: u32, choices: Choices) -> Result<(), Failure> {
        let request = Request::Plan(choices);
        let Planned(mut plan) = self.worker.ask(&request, self.parts.get_untracked()).await?;
        // Reading a large plan and drawing it are each enough for one task.
        browser::next_task().await;
        self.check(turn)?;
        // The slider may have moved in the meantime.
        let budget = self.choices.with_untracked(|choices| choices.settings.budget);
        if let Some(plan) = plan.as_mut().filter(|plan| plan.settings.budget != budget) {
            plan.set_budget(budget);
        }
        self.show(plan);
        Ok(())
    }

    async fn show_overview(self, turn: u32, choices: &Choices) -> Result<(), Failure> {
        let request = Request::Survey(choices.clone());
        let overview: Overview = self.worker.ask(&request, self.parts.get_untracked()).await?;
        self.check(turn)?;
        self.overview.set(Some(overview));
        self.planned.set(Some(choices.clone()));
        Ok(())
    }

    pub(super) fn show(self, plan: Option<Plan>) {
        self.plan.set(plan);
        self.replaced.notify();
    }
}
