//! The planner's web worker: it answers each call of the page in turn.

use gloo::events::EventListener;
use lakeplan_web::desk::Desk;
use lakeplan_web::protocol::{Call, Notice};
use wasm_bindgen::JsCast;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

/// More reports than this would only keep the page busy.
const PROGRESS_MS: f64 = 100.0;

fn main() {
    let mut desk = Desk::default();
    let on_message = EventListener::new(&scope(), "message", move |event| {
        let message = event.unchecked_ref::<MessageEvent>().data();
        let reported = std::cell::Cell::new(js_sys::Date::now());
        let report = |progress| {
            if js_sys::Date::now() - reported.get() >= PROGRESS_MS {
                reported.set(js_sys::Date::now());
                post(&Notice::Progress(progress));
            }
        };
        let call = serde_wasm_bindgen::from_value::<Call>(message).map_err(|e| e.to_string());
        post(&match call.and_then(|call| desk.answer(call, &report)) {
            Ok((json, parts)) => Notice::Done(json, parts),
            Err(problem) => Notice::Failed(problem),
        });
    });
    on_message.forget();
    post(&Notice::Done(String::new(), Vec::new()));
}

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn post(notice: &Notice) {
    if let Ok(message) = serde_wasm_bindgen::to_value(notice) {
        let _ = scope().post_message(&message);
    }
}
