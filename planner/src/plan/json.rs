//! The plan file.

use serde::Deserialize;

use super::{Plan, TablePlan};
use crate::Name;

pub const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum PlanFileError {
    #[error("this is not a plan as `lakeplan plan -o` writes one: {0}")]
    Malformed(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error("this plan has version {0}, and this lakeplan reads version {VERSION}; upgrade it")]
    Version(u32),
    #[error(
        "the advice for `{0}` is not one of its priced options; to choose a layout yourself, plan \
         again with --pin TABLE=LAYOUT, or with --pin TABLE to keep it"
    )]
    Edited(Name),
    #[error("the plan's frontier does not fit its tables; plan again")]
    Frontier,
}

impl Plan {
    pub fn from_json(text: &str) -> Result<Plan, PlanFileError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let reader = || serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let Header { version } = serde_path_to_error::deserialize(&mut reader())?;
        if version != VERSION {
            return Err(PlanFileError::Version(version));
        }
        let plan: Plan = serde_path_to_error::deserialize(&mut reader())?;
        if let Some(table) = plan.tables.iter().find(|table| !table.is_consistent()) {
            return Err(PlanFileError::Edited(table.name.clone()));
        }
        let fits = |choices: &str| {
            let is_option = |(digit, table): (u8, &TablePlan)| {
                digit.checked_sub(b'0').is_some_and(|n| usize::from(n) <= table.options.len())
            };
            choices.len() == plan.tables.len() && choices.bytes().zip(&plan.tables).all(is_option)
        };
        match !plan.frontier.is_empty() && plan.frontier.iter().all(|point| fits(&point.choices)) {
            true => Ok(plan),
            false => Err(PlanFileError::Frontier),
        }
    }

    pub fn to_json(&self) -> String {
        // Every key is a string, so this cannot fail.
        serde_json::to_string_pretty(self).unwrap_or_default()
    }
}

impl TablePlan {
    /// Scripts read `action` and `layout`, and lakeplan acts on `chosen`: they must agree.
    fn is_consistent(&self) -> bool {
        let agrees = match (self.action, self.choice()) {
            (super::Action::Keep, _) => self.chosen.is_none(),
            (super::Action::Rewrite, choice) => {
                choice.is_some_and(|option| option.layout == self.layout)
            }
        };
        agrees && self.options.iter().all(|option| option.layout.is_well_formed())
    }
}
