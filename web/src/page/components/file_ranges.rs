//! A table's files, each as the range of values that it holds.

use std::fmt::Write;

use lakeplan_planner::Name;
use lakeplan_planner::replay::{Explanation, FilePicture};
use leptos::prelude::*;

use crate::words;

/// More strips than a layout has keys say little.
const MAX_COLUMNS: usize = 4;

/// Files, and those of them that one query reads.
#[derive(Clone, Default, PartialEq)]
pub struct Picture {
    /// For each column, each file's bounds as shares of the column's rows.
    pub columns: Vec<(Name, Vec<[f32; 2]>)>,
    pub lit: Vec<bool>,
    /// May be more than are drawn.
    files: u64,
}

impl Picture {
    /// `template` is an index into the explanation's.
    pub fn new(explanation: &Explanation, files: &FilePicture, template: usize) -> Self {
        let column = |(index, name): (usize, &Name)| {
            let span =
                |file: &Vec<Option<_>>| file.get(index).copied().flatten().unwrap_or_default();
            (name.clone(), files.ranges.iter().map(span).collect())
        };
        Picture {
            columns: explanation.columns.iter().take(MAX_COLUMNS).enumerate().map(column).collect(),
            lit: files
                .read
                .get(template)
                .cloned()
                .unwrap_or_else(|| vec![false; files.ranges.len()]),
            files: files.files,
        }
    }

    /// The index of the template to light up: the preferred one, or else the one that gains most.
    pub fn telling(explanation: &Explanation, is_preferred: impl Fn(&str) -> bool) -> usize {
        let marked = explanation.templates.iter().take(explanation.before.read.len()).enumerate();
        let best = marked.rev().max_by_key(|(_, query)| {
            (
                is_preferred(&query.id),
                query.scan_bytes_before.saturating_sub(query.scan_bytes_after),
            )
        });
        best.map_or(0, |(index, _)| index)
    }

    pub fn caption(&self) -> String {
        let (lit, drawn) =
            (self.lit.iter().filter(|lit| **lit).count() as u64, self.lit.len() as u64);
        let about = if drawn == self.files { "" } else { "about " };
        let read = words::number((words::share(lit, drawn) * self.files as f64).round() as u64);
        format!("reads {about}{read} of {}", words::counted(self.files, "file"))
    }
}

/// One strip for each column, in which every file is a line from its minimum to its maximum.
#[component]
pub fn FileRanges(
    #[prop(into)] title: Signal<String>,
    #[prop(into)] picture: Signal<Picture>,
) -> impl IntoView {
    let strips = move || {
        picture
            .with(|picture| picture.columns.iter().map(|c| strip(c, &picture.lit)).collect_view())
    };
    view! {
        <figure class="ranges">
            <figcaption>
                <b>{title}</b>
                <span>{move || picture.with(Picture::caption)}</span>
            </figcaption>
            {strips}
        </figure>
    }
}

fn strip((column, spans): &(Name, Vec<[f32; 2]>), lit: &[bool]) -> impl IntoView + use<> {
    let files = spans.len().max(1);
    // Thin lines touch; thick ones keep a gap, so that they can be counted.
    let thickness = if files > 64 { 1.0 } else { 0.72 };
    let mut ordered: Vec<_> = spans.iter().zip(lit).collect();
    ordered.sort_by_key(|([low, high], _)| ((low + high) * 1e6) as u32);
    let path = |wanted: bool| {
        let spans = ordered.iter().enumerate().filter(|(_, (_, lit))| **lit == wanted);
        spans.fold(String::new(), |mut path, (row, ([low, high], _))| {
            let width = (1000.0 * (high - low)).max(12.0);
            let left = (1000.0 * low).min(1000.0 - width);
            let _ = write!(path, "M{left:.0} {row}h{width:.0}v{thickness}h-{width:.0}z");
            path
        })
    };
    let usual = spans.iter().map(|[low, high]| f64::from(high - low)).sum::<f64>() / files as f64;
    let label = format!("A file spans {} of {column} on average", words::percent(usual));
    view! {
        <div class="strip">
            <svg
                role="img"
                aria-label=label
                viewBox=format!("0 0 1000 {files}")
                preserveAspectRatio="none"
            >
                <path class="skipped" d=path(false) />
                <path class="read" d=path(true) />
            </svg>
            <p>
                <span>"least"</span>
                <b>{column.to_string()}</b>
                <span>"greatest"</span>
            </p>
        </div>
    }
}

#[component]
pub fn FileLegend() -> impl IntoView {
    view! {
        <ul class="legend">
            <li><i class="line read" />"File read"</li>
            <li><i class="line" />"File skipped"</li>
        </ul>
    }
}
