//! A scene as SVG. Hundreds of shapes with signals and listeners of their own would take longer
//! than a frame, so they are drawn once, and one effect changes the classes that differ.

use leptos::prelude::*;
use leptos::svg::{G, title};
use web_sys::Element;

use super::scene::{Edge, Node, Scene};

/// Whether a shape is in the plan, is lit, and has its label.
pub type State = [bool; 3];

const EDGE_CLASSES: [&str; 4] = ["edge", "aligned", "lit", ""];
const NODE_CLASSES: [&str; 4] = ["node", "rewritten", "lit", "labelled"];

/// An index into the graph's tables or joins.
#[derive(Clone)]
pub enum Picked {
    Table(usize),
    Join(usize),
}

pub fn combine(flags: [&Vec<bool>; 3]) -> Vec<State> {
    let count = flags.iter().map(|flags| flags.len()).max().unwrap_or(0);
    (0..count).map(|index| flags.map(|flags| flags.get(index) == Some(&true))).collect()
}

/// `states` holds those of the joins, and those of the tables.
pub fn draw(scene: &Scene, states: Memo<(Vec<State>, Vec<State>)>) -> AnyView {
    let group = NodeRef::<G>::new();
    let drawn = states.get();
    let edge = |edge: &Edge| {
        let Edge { index, path, width, text } = edge.clone();
        view! {
            <g class=class(EDGE_CLASSES, drawn.0.get(index)) data-join=index>
                <path class="reach" d=path.clone() />
                <path d=path stroke-width=width />
                {title().child(text)}
            </g>
        }
    };
    let node = |(index, node): (usize, &Node)| {
        let Node { centre: [x, y], radius, label, text, .. } = node.clone();
        let place = format!("translate({x:.1} {y:.1})");
        view! {
            <g class=class(NODE_CLASSES, drawn.1.get(index)) data-table=index transform=place>
                <circle r=radius style=format!("r: max({radius:.1}px, 0.28em)") />
                <text y=radius dy="1.15em">{label}</text>
                {title().child(text)}
            </g>
        }
    };
    let edges = scene.edges.iter().map(edge).collect_view();
    let nodes = scene.nodes.iter().enumerate().map(node).collect_view();
    // Elements are reused between scenes, so the first run sets every class.
    let mut drawn: (Vec<State>, Vec<State>) = Default::default();
    Effect::new(move || {
        let (Some(group), now) = (group.get(), states.get()) else { return };
        restyle(&group, "data-join", EDGE_CLASSES, &drawn.0, &now.0);
        restyle(&group, "data-table", NODE_CLASSES, &drawn.1, &now.1);
        drawn = now;
    });
    view! { <g node_ref=group>{edges} {nodes}</g> }.into_any()
}

pub fn picked(target: &Element) -> Option<Picked> {
    let shape = target.closest("g").ok()??;
    let index = |key| shape.get_attribute(key)?.parse().ok();
    index("data-table").map(Picked::Table).or_else(|| index("data-join").map(Picked::Join))
}

fn class([always, names @ ..]: [&str; 4], state: Option<&State>) -> String {
    let held = names.into_iter().zip(state.copied().unwrap_or_default()).filter(|(_, on)| *on);
    held.fold(always.to_owned(), |class, (name, _)| class + " " + name)
}

fn restyle(group: &Element, key: &str, classes: [&str; 4], before: &[State], now: &[State]) {
    for index in (0..now.len()).filter(|index| before.get(*index) != now.get(*index)) {
        if let Ok(Some(shape)) = group.query_selector(&format!("[{key}='{index}']")) {
            let _ = shape.set_attribute("class", &class(classes, now.get(index)));
        }
    }
}
