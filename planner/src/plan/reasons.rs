//! A table's advice in a sentence.

use super::{KeepReason, PricedLayout, TablePlan};
use crate::LayoutKind;
use crate::units::{format_bytes, format_days};

pub fn reason(table: &TablePlan) -> String {
    let sentence = match table.choice() {
        Some(option) if table.keep == KeepReason::Pinned => {
            format!("Pinned: {}.", gain(table, option))
        }
        Some(option) => match option.payback_days {
            Some(days) => {
                format!("{}, and pays back in {}.", gain(table, option), format_days(days))
            }
            None => format!("{}, and never pays back.", gain(table, option)),
        },
        None => kept(table),
    };
    let blocked = table.options.iter().find(|option| {
        let is_better = table
            .choice()
            .is_some_and(|chosen| (option.scan_bytes as f64) < 0.9 * chosen.scan_bytes as f64);
        option.ruled_out == Some(KeepReason::NeedsReplace) && is_better
    });
    match blocked {
        Some(option) => format!("{sentence} With --allow-replace, {}.", gain(table, option)),
        None => sentence,
    }
}

fn gain(table: &TablePlan, option: &PricedLayout) -> String {
    let saved = 100.0 * (1.0 - option.scan_bytes as f64 / table.scan_bytes_before.max(1) as f64);
    let scope =
        if option.layout.from_partition.is_some() { " on the recent partitions" } else { "" };
    match option.layout.kind {
        LayoutKind::Compact => "compaction saves opening small files".to_owned(),
        _ if saved < 0.0 => format!("{}{scope} scans {:.0}% more", option.layout, -saved),
        _ => format!("{}{scope} scans {:.0}% less", option.layout, saved.min(99.0)),
    }
}

fn kept(table: &TablePlan) -> String {
    let wanted = if table.keep == KeepReason::OverBudget { None } else { Some(table.keep) };
    let best = table.options.iter().find(|option| option.ruled_out == wanted);
    let about = |lead: &str, rest: &dyn Fn(&PricedLayout) -> String| match best {
        Some(option) => format!("{lead}: {}, {}.", gain(table, option), rest(option)),
        None => format!("{lead}."),
    };
    match table.keep {
        KeepReason::NotQueried => "No query in the log reads it.".into(),
        KeepReason::SizeUnknown => "Its size is unknown; give its bytes in the statistics.".into(),
        KeepReason::TooSmall => {
            format!("Too small: at {}, it has no files to skip.", format_bytes(table.table.bytes))
        }
        KeepReason::NoUsableFilter => {
            "No usable filter: none lets this engine skip its files.".into()
        }
        KeepReason::AlreadyGood => {
            "Already in a good order: no layout that the engine can write scans less.".into()
        }
        KeepReason::Pinned => "Pinned as it is.".into(),
        KeepReason::EngineCannotWrite => "This engine cannot write a layout that helps it.".into(),
        KeepReason::NotChosen => "The paper's method leaves it alone.".into(),
        KeepReason::WithinRange => about("Already in a good order", &|_| {
            "which is within the error of the prediction".into()
        }),
        KeepReason::NotConfirmed => {
            about("Not confirmed", &|_| "but not on the latest queries".into())
        }
        KeepReason::OverBudget => about("Over budget", &|option| {
            format!("for a rewrite of {}", format_bytes(option.rewrite_bytes))
        }),
        KeepReason::SlowPayback => about("Payback too slow", &|option| match option.payback_days {
            Some(days) => format!("but takes {} to repay its rewrite", format_days(days)),
            None => "but its upkeep costs more than that saves".into(),
        }),
        KeepReason::NeedsReplace => about("Unsafe to change", &|_| {
            "but replaces the table, which takes --allow-replace".into()
        }),
        KeepReason::DynamicOverwrite => about("Unsafe to change", &|_| {
            "but its layout decides what its overwrites replace".into()
        }),
    }
}
