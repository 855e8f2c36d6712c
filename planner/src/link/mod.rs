//! A plan in a URL's fragment, with no server behind it.
//!
//! A link holds names and totals only. Its type has no field for SQL, literals,
//! bounds, samples, paths, comments or user names, so none can slip in. Opening a link gives a
//! [`Plan`] again, whose tables are [`Abridged`](crate::stats::Abridged).

mod abridge;
pub mod envelope;
mod restore;
mod shared;
#[cfg(test)]
mod tests;

use crate::Plan;
use crate::plan::PlanFileError;
use abridge::{Detail, abridge};
use shared::SharedPlan;

/// Mail and chat programs pass links of this length on whole.
pub const MAX_CHARACTERS: usize = 8000;
/// Every program does so with these.
const SHORT_CHARACTERS: usize = 2000;
/// Left for the page's address.
const ADDRESS_CHARACTERS: usize = 120;
const KIND: &str = "plan";

#[derive(Clone, Debug, Default)]
pub struct Sharing {
    pub title: String,
    /// Number the tables and columns in place of naming them.
    pub disguise: bool,
}

#[derive(Debug)]
pub struct Opened {
    pub title: String,
    pub plan: Plan,
}

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("this is not a lakeplan link; one has `#{0}=` after the page's address")]
    NotALink(&'static str),
    #[error("this link was cut off or altered; copy all of it again, or ask for it as a file")]
    Damaged,
    #[error("this link has version {0}, which is newer than this lakeplan; upgrade or reload it")]
    Version(u32),
    #[error("this link unpacks to far more than any that lakeplan makes, and was refused")]
    TooLarge,
    #[error(transparent)]
    PlanFile(#[from] PlanFileError),
}

/// What follows the `#`. To keep a link short, runners-up go first, and then the last digits of
/// the figures.
pub fn fragment(plan: &Plan, sharing: &Sharing) -> String {
    let full = exact(plan, sharing);
    let fits = |text: &String, limit: usize| text.len() + ADDRESS_CHARACTERS <= limit;
    if fits(&full, SHORT_CHARACTERS) {
        return full;
    }
    let lean = |bits| seal(plan, sharing, Detail { runners_up: false, bits });
    let exact = lean(u64::BITS);
    if fits(&full, MAX_CHARACTERS) && !fits(&exact, SHORT_CHARACTERS) {
        return full;
    }
    let mut shorter = std::iter::once(exact.clone()).chain([16, 11].into_iter().map(lean));
    shorter.find(|text| fits(text, MAX_CHARACTERS)).unwrap_or(exact)
}

/// A fragment with exact figures and runners-up, however long that makes it.
pub fn exact(plan: &Plan, sharing: &Sharing) -> String {
    seal(plan, sharing, Detail { runners_up: true, bits: u64::BITS })
}

/// Reads a plan in any form: a link, its fragment alone, or the text of `plan.json`.
pub fn open(text: &str) -> Result<Opened, LinkError> {
    if is_json(text) {
        return Ok(Opened { title: String::new(), plan: Plan::from_json(text)? });
    }
    let shared = unseal(text)?;
    let plan = restore::plan(&shared).ok_or(LinkError::Damaged)?;
    Ok(Opened { title: shared.title, plan })
}

pub fn is_link(text: &str) -> bool {
    !is_json(text) && envelope::contents_of(KIND, text).is_some()
}

/// Whether a file that starts with `head` is one for [`open`].
pub fn is_plan(head: &str) -> bool {
    let has_field = |name: &str| head.contains(&format!("\"{name}\":"));
    match is_json(head) {
        true => has_field("settings") && has_field("cube_bytes"),
        false => is_link(head) && !head.trim().contains(' '),
    }
}

/// All that a link holds, for people to check.
pub fn contents(text: &str) -> Result<String, LinkError> {
    serde_json::to_string_pretty(&unseal(text)?).map_err(|_| LinkError::Damaged)
}

fn is_json(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim_start().starts_with('{')
}

fn seal(plan: &Plan, sharing: &Sharing, detail: Detail) -> String {
    envelope::seal(KIND, &abridge(plan, sharing, detail))
}

fn unseal(text: &str) -> Result<SharedPlan, LinkError> {
    envelope::unseal(KIND, text)
}
