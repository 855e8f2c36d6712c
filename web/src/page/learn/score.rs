use lakeplan_planner::graph::{Measures, scores};
use leptos::prelude::*;

use super::TryIt;
use crate::components::{Bar, Grid, Slider, cells};

const NAMES: [&str; 3] = ["Your join", "A middling join", "A large, slow, rare join"];

pub fn lesson() -> AnyView {
    let sliders = [100, 60, 4].map(RwSignal::new);
    let rows = move || {
        let joins = [sliders.map(|slider| slider.get()), [50, 50, 50], [8, 100, 70]];
        let joins = joins.map(|join| join.map(|percent| f64::from(percent) / 100.0));
        // Two more joins, lowest and highest on every measure, fix the scale.
        let all = joins.iter().chain(&[[0.0; 3], [1.0; 3]]).map(measures);
        let products = scores(&all.collect::<Vec<_>>());
        let means = joins.map(|join| join.iter().sum::<f64>() / 3.0);
        let row = |index: usize| {
            view! {
                <tr>
                    <th scope="row">{NAMES[index]}</th>
                    {cells(joins[index].map(|measure| format!("{measure:.2}")))}
                    {ranked(&means, index)}
                    {ranked(&products[..NAMES.len()], index)}
                </tr>
            }
        };
        (0..NAMES.len()).map(row).collect_view()
    };
    let scaled = |percent| format!("{:.2}", f64::from(percent) / 100.0);
    view! {
        <p>
            "The Join Importance Score ranks joins by three measures, each scaled from 0 to 1: how \
             often a join runs, how large its tables are, and how long it takes. It multiplies \
             them. Added up, one high measure would make up for one that is nearly nothing."
        </p>
        <TryIt>
            "Your join runs all the time but is already fast. A sum ranks it above the middling \
             one. How slow must it be for the product to agree?"
        </TryIt>
        <div class="card">
            <div class="fields">
                <Slider label="How often" value=sliders[0] max=100 text=scaled />
                <Slider label="How large" value=sliders[1] max=100 text=scaled />
                <Slider label="How slow" value=sliders[2] max=100 text=scaled />
            </div>
            <Grid
                label="Scores"
                headings=&["Join", "#Often", "#Large", "#Slow", "As a sum (mean)", "As a product"]
            >
                {rows}
            </Grid>
        </div>
        <p>
            "A join matters only if all three hold. Even then the score is a rank, not a saving: \
             lakeplan draws the graph with it, and prices layouts by replay."
        </p>
    }
    .into_any()
}

/// The score takes the logarithm of the size, so this undoes it.
fn measures(&[often, large, slow]: &[f64; 3]) -> Measures {
    Measures { queries: often, row_pairs: 10f64.powf(large) - 1.0, duration_ms: Some(slow) }
}

fn ranked(scores: &[f64], index: usize) -> impl IntoView + use<> {
    let score = scores[index];
    let place = ["first", "second", "third"][scores.iter().filter(|other| **other > score).count()];
    view! { <td>{format!("{score:.3}, {place}")} <Bar share=score /></td> }
}
