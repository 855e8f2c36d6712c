//! When to plan again, on which days, and when to act.
//!
//! With a letter for each window's workload, and a plan made for the first:
//!
//! | Windows   | What happens                                                        |
//! |-----------|---------------------------------------------------------------------|
//! | A A A     | nothing                                                             |
//! | A B A     | B gets a plan, which is held back and never carried out             |
//! | A B B     | B has lasted, so its plan is carried out                            |
//! | A B A B A | B has come back, so one plan is made for both, and then nothing     |

use serde::{Deserialize, Serialize};

use super::{Drift, Profile, slice};
use crate::{Statistics, Workload};

/// How far back a workload is recognised, and how old a plan may get.
pub const MEMORY_WINDOWS: i64 = 8;

/// What the loop keeps between rounds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub planned: Option<Planned>,
    /// The day on which a change was first seen that has not yet lasted a window.
    pub changed_on: Option<i64>,
}

/// The plan in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Planned {
    /// The log's last day at the time.
    pub day: i64,
    /// The windows that it was made for.
    pub profiles: Vec<Profile>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// Of the latest window, from the nearest one that the plan in force was made for.
    pub drift: Option<Drift>,
    pub trigger: Trigger,
    /// What to plan on, whether or not a plan is due.
    pub basis: Basis,
    /// What to remember once the decision has been acted on.
    pub memory: Memory,
}

/// The first and last day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Basis(pub i64, pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    /// The plan in force still fits.
    Steady,
    First,
    /// Plan, but do not rewrite yet.
    Changed,
    Lasted,
    CameBack,
    /// The tables may have changed even though the queries have not.
    Expired,
}

impl Trigger {
    pub fn plans(self) -> bool {
        self != Trigger::Steady
    }

    pub fn may_rewrite(self) -> bool {
        self != Trigger::Changed
    }
}

/// Looks at the window that ends on the log's last day. `None` if the log has no dated query.
/// A change must last `patience_days` before it is acted on.
pub fn decide(
    memory: &Memory,
    workload: &Workload,
    statistics: &Statistics,
    window_days: u32,
    patience_days: u32,
) -> Option<Decision> {
    let (days, today) = (i64::from(window_days), workload.dates()?.1);
    let window = |back: i64| {
        let end = today - back * days;
        Profile::new(&slice(workload, end - days + 1..=end), statistics)
    };
    let mut recent: Vec<_> = (0..MEMORY_WINDOWS).map(window).filter(|p| p.queries > 0).collect();
    let latest = recent.first()?.clone();
    let mut since_other = recent.iter().skip_while(|earlier| earlier.resembles(&latest));
    let came_back = since_other.any(|earlier| earlier.resembles(&latest));

    let drifts = memory.planned.iter().flat_map(|p| &p.profiles).map(|p| p.drift_to(&latest));
    let distance = |drift: &Drift| (drift.replan, ordered_float::OrderedFloat(drift.score));
    let drift = drifts.min_by_key(distance);
    let changed_on = memory.changed_on.unwrap_or(today);
    let trigger = match (&memory.planned, drift.as_ref().is_some_and(|drift| drift.replan)) {
        (None, _) => Trigger::First,
        (Some(plan), false) if today - plan.day >= MEMORY_WINDOWS * days => Trigger::Expired,
        (_, false) => Trigger::Steady,
        _ if came_back => Trigger::CameBack,
        _ if today - changed_on >= i64::from(patience_days) => Trigger::Lasted,
        _ => Trigger::Changed,
    };

    let windows = if came_back { MEMORY_WINDOWS } else { 1 };
    recent.truncate(windows as usize);
    let planned = match trigger {
        Trigger::Steady | Trigger::Changed => memory.planned.clone(),
        _ => Some(Planned { day: today, profiles: recent }),
    };
    let memory =
        Memory { planned, changed_on: (trigger == Trigger::Changed).then_some(changed_on) };
    Some(Decision { drift, trigger, basis: Basis(today - windows * days + 1, today), memory })
}
