//! Keeps the plan in step with the inputs and the choices.

use lakeplan_planner::settings::Budget;
use lakeplan_web::protocol::{Choices, Overview, Planned, Request};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Activity, Session};
use crate::worker::Failure;

/// A plan that takes longer gets a quick one before it, and is cut short by the next change.
const SLOW_MS: f64 = 1500.0;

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
            Some(_) if self.slow.get_value() => self.worker.cancel(),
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

    /// Fails once other work has begun.
    pub(super) fn check(self, turn: u32) -> Result<(), Failure> {
        (self.turn.get_value() == turn).then_some(()).ok_or(Failure::Cancelled)
    }

    pub(super) async fn plan_in(self, turn: u32) -> Result<(), Failure> {
        self.activity.set(Some(Activity::Planning));
        let choices = self.choices.get_untracked();
        if self.plan.with_untracked(Option::is_none) || self.slow.get_value() {
            let mut quick = choices.clone();
            quick.settings.quick = true;
            let started = js_sys::Date::now();
            let plan = self.worker.ask(&Request::Plan(quick), self.parts.get_untracked()).await?;
            self.check(turn)?;
            self.slow.update_value(|slow| *slow |= js_sys::Date::now() - started > SLOW_MS);
            self.show(plan);
            self.activity.set(Some(Activity::Refining));
            self.show_overview(turn, &choices).await?;
            return self.finish(turn, choices).await;
        }
        self.finish(turn, choices.clone()).await?;
        self.show_overview(turn, &choices).await
    }

    async fn finish(self, turn: u32, choices: Choices) -> Result<(), Failure> {
        let started = js_sys::Date::now();
        let plan = self.worker.ask(&Request::Plan(choices), self.parts.get_untracked()).await?;
        self.check(turn)?;
        self.slow.set_value(js_sys::Date::now() - started > SLOW_MS);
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

    /// The slider may have moved while the plan was being made.
    fn show(self, Planned(mut plan): Planned) {
        let budget = self.choices.with_untracked(|choices| choices.settings.budget);
        if let Some(plan) = plan.as_mut().filter(|plan| plan.settings.budget != budget) {
            plan.set_budget(budget);
        }
        self.plan.set(plan);
    }
}
