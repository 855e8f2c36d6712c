//! Draws tables and joins, with panning and zooming.

use leptos::html::Div;
use leptos::prelude::*;
use web_sys::{KeyboardEvent, MouseEvent, PointerEvent, WheelEvent};

use super::scene::{Camera, Graph, HEIGHT, Scene};
use super::shapes::{self, Picked, combine};
use crate::screen::Screen;

/// Until it has been measured, and in the report.
const USUAL_WIDTH: f64 = 640.0;
const KEY_STEP: f64 = 40.0;
const ZOOM_STEP: f64 = 1.4;
/// A pointer that moves less than this many pixels has clicked.
const CLICK_SLACK: f64 = 4.0;

/// One flag for each table and each join, in the graph's order.
#[derive(Clone, Default, PartialEq)]
pub struct Marks {
    pub tables: Vec<bool>,
    pub joins: Vec<bool>,
}

/// `planned` marks rewritten tables and aligned joins, and `lit` what is selected.
#[component]
pub fn Diagram(
    graph: Memo<Graph>,
    planned: Memo<Marks>,
    lit: Memo<Marks>,
    #[prop(into)] label: Signal<String>,
    #[prop(optional, into)] on_pick: Option<Callback<Picked>>,
) -> impl IntoView {
    let frame = NodeRef::<Div>::new();
    let screen = expect_context::<Screen>();
    let measured = RwSignal::new(USUAL_WIDTH);
    Effect::new(move || {
        screen.changed.track();
        if let Some(width @ 1..) = frame.get().map(|frame| frame.client_width()) {
            measured.set(width.into());
        }
    });
    let width = Memo::new(move |_| measured.get());
    let scene = Memo::new(move |_| graph.with(Scene::new));
    let fitted = Memo::new(move |_| scene.with(|scene| scene.fit(width.get())));
    let moved = RwSignal::new(None::<Camera>);
    Effect::new(move || {
        fitted.track();
        moved.set(None);
    });
    let camera = Memo::new(move |_| moved.get().unwrap_or_else(|| fitted.get()));
    let zoom = Memo::new(move |_| camera.get().zoom);
    let labelled =
        Memo::new(move |_| scene.with(|s| lit.with(|lit| s.labels(zoom.get(), &lit.tables))));

    let states = Memo::new(move |_| {
        let (planned, lit) = (planned.read(), lit.read());
        let tables = labelled.with(|labelled| combine([&planned.tables, &lit.tables, labelled]));
        (combine([&planned.joins, &lit.joins, &Vec::new()]), tables)
    });

    let dragged = StoredValue::new(0.0);
    let pick = move |event: MouseEvent| {
        let picked = shapes::picked(&event_target(&event));
        let is_click = dragged.get_value() < CLICK_SLACK;
        if let Some((on_pick, picked)) = on_pick.zip(picked).filter(|_| is_click) {
            on_pick.run(picked);
        }
    };

    let pan = move |x: f64, y: f64| moved.set(Some(camera.get_untracked().panned(x, y)));
    let zoom_at = move |factor, at| moved.set(Some(camera.get_untracked().zoomed(factor, at)));
    let zoom_by = move |factor| zoom_at(factor, [width.get_untracked() / 2.0, HEIGHT / 2.0]);
    let drag = move |event: PointerEvent| {
        if event.buttons() == 1 {
            let [x, y] = [event.movement_x(), event.movement_y()].map(f64::from);
            dragged.update_value(|distance| *distance += x.abs() + y.abs());
            pan(x, y);
        }
    };
    // A plain wheel scrolls the page until the graph has been clicked. A pinch comes with Ctrl.
    let wheel = move |event: WheelEvent| {
        let Some(frame) = frame.get_untracked() else { return };
        if event.ctrl_key() || frame.matches(":focus-within") == Ok(true) {
            event.prevent_default();
            let place = frame.get_bounding_client_rect();
            let at =
                [f64::from(event.client_x()) - place.x(), f64::from(event.client_y()) - place.y()];
            zoom_at((-event.delta_y().clamp(-100.0, 100.0) / 300.0).exp(), at);
        }
    };
    let key = move |event: KeyboardEvent| {
        match event.key().as_str() {
            "ArrowLeft" => pan(KEY_STEP, 0.0),
            "ArrowRight" => pan(-KEY_STEP, 0.0),
            "ArrowUp" => pan(0.0, KEY_STEP),
            "ArrowDown" => pan(0.0, -KEY_STEP),
            "+" | "=" => zoom_by(ZOOM_STEP),
            "-" => zoom_by(1.0 / ZOOM_STEP),
            _ => return,
        }
        event.prevent_default();
    };
    view! {
        <div
            class="diagram"
            class:selecting=move || lit.with(|marks| marks.tables.contains(&true))
            node_ref=frame
            role="group"
            aria-label="Graph. Arrow keys pan; plus and minus zoom."
            tabindex="0"
            on:click=pick
            on:keydown=key
            on:wheel=wheel
            on:pointerdown=move |_| dragged.set_value(0.0)
            on:pointermove=drag
        >
            <svg
                role="img"
                aria-label=label
                viewBox=move || format!("0 0 {} {HEIGHT}", width.get())
            >
                <g
                    transform=move || camera.get().transform()
                    font-size=move || format!("{:.2}", 12.5 / zoom.get())
                >
                    {move || scene.with(|scene| untrack(|| shapes::draw(scene, states)))}
                </g>
            </svg>
            <div class="tools">
                <button aria-label="Zoom in" on:click=move |_| zoom_by(ZOOM_STEP)>"+"</button>
                <button aria-label="Zoom out" on:click=move |_| zoom_by(1.0 / ZOOM_STEP)>
                    "−"
                </button>
                <button on:click=move |_| moved.set(None)>"Fit"</button>
            </div>
        </div>
    }
}
