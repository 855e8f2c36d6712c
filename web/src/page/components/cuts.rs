//! A fitted layout's tree of cuts.

use lakeplan_planner::placement::CutTree;
use lakeplan_planner::{Layout, Name};
use leptos::prelude::*;

use super::{Code, More};
use crate::words;

/// Deeper cuts, and those among a smaller share of the files, are left to the listing.
const MAX_LEVELS: usize = 12;
const MIN_SHARE: f64 = 1.0 / 200.0;

/// A cut, and the files that it divides.
struct Block {
    level: usize,
    first_file: usize,
    files: usize,
    column: usize,
    condition: String,
}

/// Each cut before those beneath it.
fn blocks(tree: &CutTree, columns: &[Name]) -> Vec<Block> {
    let mut next_file = 0..;
    let mut file = || (next_file.next().unwrap_or(0), 1, Vec::new());
    let (.., blocks) = tree.fold(&mut file, &mut |split, below, rest| {
        let (first_file, files, column) = (below.0, below.1 + rest.1, split.column);
        let name = columns.get(column).map(Name::to_string).unwrap_or_default();
        let condition = format!("{name} < {}", split.value);
        let beneath = below.2.into_iter().chain(rest.2);
        let beneath = beneath.map(|block: Block| Block { level: block.level + 1, ..block });
        let own = Block { level: 0, first_file, files, column, condition };
        (first_file, files, std::iter::once(own).chain(beneath).collect())
    });
    blocks
}

/// Neighbouring columns get colours that lie far apart.
fn hue(column: usize) -> String {
    format!("--hue: {}", (200 + 137 * column) % 360)
}

/// Draws nothing for any other kind of layout.
#[component]
pub fn Cuts(layout: Memo<Option<Layout>>) -> impl IntoView {
    move || {
        let layout = layout.read();
        let Layout { cuts, columns, .. } = layout.as_ref()?;
        Some(figure(blocks(cuts.as_ref()?, columns), columns))
    }
}

fn figure(blocks: Vec<Block>, columns: &[Name]) -> AnyView {
    let files = blocks.len() + 1;
    let share = |count: usize| count as f64 / files as f64;
    let drawn = || blocks.iter().filter(|b| b.level < MAX_LEVELS && share(b.files) >= MIN_SHARE);
    let about = |block: &Block| format!("{} among {} files", block.condition, block.files);
    let bar = |block: &Block| {
        let [left, width] = [block.first_file, block.files].map(|count| 100.0 * share(count));
        let style = format!(
            "{}; --level: {}; left: {left:.3}%; width: {width:.3}%",
            hue(block.column),
            block.level
        );
        view! { <div style=style title=about(block)><span>{block.condition.clone()}</span></div> }
    };
    let key = |(index, name): (usize, &Name)| {
        let cuts = blocks.iter().filter(|block| block.column == index).count();
        view! { <li><i style=hue(index) />{format!("{name}: {}", words::counted(cuts, "cut"))}</li> }
    };
    let levels = drawn().map(|block| block.level + 1).max().unwrap_or(0);
    let summary = format!("{} make {files} files", words::counted(blocks.len(), "cut"));
    let line = |block: &Block| format!("{}{}\n", "  ".repeat(block.level), about(block));
    let listing = StoredValue::new(blocks.iter().map(line).collect::<String>());
    view! {
        <figure class="cuts">
            <figcaption><b>"The cuts"</b> <span>{summary.clone()}</span></figcaption>
            <div role="img" aria-label=summary style=format!("--levels: {levels}")>
                {drawn().map(bar).collect_view()}
            </div>
            <ul class="legend">{columns.iter().enumerate().map(key).collect_view()}</ul>
            <p class="muted">
                "Read from the top. Each bar is a cut, as wide as the files that it divides. Rows \
                 that pass it, and nulls, go to the left."
            </p>
            <More summary="Every cut, as text">
                <Code label="The cuts" text=listing.get_value() />
            </More>
        </figure>
    }
    .into_any()
}
