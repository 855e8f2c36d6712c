use lakeplan_planner::units::GB;
use lakeplan_web::scenario::{Run, Scenario, scattered, table};
use leptos::prelude::*;
use web_sys::PointerEvent;

use super::square::{self, SIDE};
use super::{Bench, TryIt, layouts, picture, replay, settings};
use crate::components::{Code, FileLegend, Picture, Slider};

/// Not a power of two, or both curves would cut the square into the same tidy grid.
const FILES: u64 = 40;

/// The query's box: its centre and its size, across and down.
#[derive(Clone, Copy)]
struct QueryBox {
    centre: [RwSignal<u32>; 2],
    size: [RwSignal<u32>; 2],
}

impl QueryBox {
    fn range(self, axis: usize) -> (u32, u32) {
        let size = self.size[axis].get();
        let low = self.centre[axis].get().saturating_sub(size / 2).min(SIDE - size);
        (low, low + size)
    }
}

pub fn lesson() -> AnyView {
    let query =
        QueryBox { centre: [420, 380].map(RwSignal::new), size: [220, 220].map(RwSignal::new) };
    let sql = Memo::new(move |_| square::query([0, 1].map(|axis| query.range(axis))));
    let setting = move || {
        let columns = ["x", "y"].map(|name| scattered(name, SIDE.into())).to_vec();
        let tables = vec![table("points", 800_000_000, FILES * GB, FILES, columns)];
        (Scenario { tables, runs: vec![Run::new(sql.get(), 1)] }, settings(GB))
    };
    let answer = replay(setting, layouts(&["liquid(x)", "zorder(x, y)", "liquid(x, y)"]));
    let titles = ["Sorted by x", "Z-order", "Hilbert"].into_iter().enumerate();
    let squares =
        titles.map(|(nth, title)| square(title, picture(answer, nth), query)).collect_view();
    view! {
        <p>
            "A sort serves one column. To serve two, rows are ordered along a curve that winds \
             through both. Z-order jumps now and then, and a file that spans a jump gets wide \
             bounds. The Hilbert curve, which Liquid Clustering uses, never jumps."
        </p>
        <TryIt>
            "Drag the query box. Then make it tall and thin, where the sort wins, and wide and \
             flat, where it reads everything."
        </TryIt>
        <Bench answer>
            <div class="squares">{squares}</div>
            <FileLegend />
            <div class="fields">
                <Slider label="Across (x)" value=query.centre[0] max=SIDE />
                <Slider label="Down (y)" value=query.centre[1] max=SIDE />
                <Slider label="Width" value=query.size[0] min=10 max=SIDE />
                <Slider label="Height" value=query.size[1] min=10 max=SIDE />
            </div>
            <Code label="The query" text=sql />
        </Bench>
        <p>
            "Each rectangle is one file's bounds. Every key that you add serves one more column, \
             and serves the others less well."
        </p>
    }
    .into_any()
}

fn square(title: &'static str, picture: Memo<Picture>, query: QueryBox) -> impl IntoView {
    let files = move || picture.with(square::files);
    let drag = move |event: PointerEvent| {
        if event.buttons() == 1 {
            let frame = event_target::<web_sys::Element>(&event).get_bounding_client_rect();
            let at =
                [f64::from(event.client_x()) - frame.x(), f64::from(event.client_y()) - frame.y()];
            for (centre, at) in query.centre.into_iter().zip(at) {
                centre.set(((at / frame.width()).clamp(0.0, 1.0) * f64::from(SIDE)) as u32);
            }
        }
    };
    let caption = move || picture.with(Picture::caption);
    view! {
        <figure>
            <figcaption><b>{title}</b> <span>{caption}</span></figcaption>
            <svg
                role="img"
                aria-label=caption
                viewBox=format!("0 0 {SIDE} {SIDE}")
                on:pointerdown=drag
                on:pointermove=drag
            >
                {files}
                <rect
                    class="box"
                    x=move || query.range(0).0
                    y=move || query.range(1).0
                    width=query.size[0]
                    height=query.size[1]
                />
            </svg>
        </figure>
    }
}
