//! The page's end of the planner's web worker.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use gloo::events::EventListener;
use js_sys::{Function, Promise};
use lakeplan_web::protocol::{Call, Notice, Part, Progress, Request};
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{MessageEvent, WorkerOptions, WorkerType};

const CRASHED: &str = "the planner stopped unexpectedly, perhaps for lack of memory; try again \
                       with fewer tables, or use the lakeplan command";

pub enum Failure {
    Cancelled,
    Message(String),
}

/// Calls are answered in order. The worker starts on the first, and holds nothing that a call
/// cannot give it again, so cancelling is ending it.
#[derive(Clone, Copy)]
pub struct Worker {
    thread: StoredValue<Option<Rc<Thread>>, LocalStorage>,
    pub progress: RwSignal<Option<Progress>>,
}

struct Thread {
    worker: web_sys::Worker,
    /// What settles each unanswered call, oldest first. The first waits for the worker to load.
    waiting: Rc<RefCell<VecDeque<Function>>>,
    loaded: Promise,
    _listeners: [EventListener; 2],
}

impl Worker {
    pub fn new() -> Self {
        Worker { thread: StoredValue::new_local(None), progress: RwSignal::new(None) }
    }

    pub async fn ask<T: DeserializeOwned>(
        self,
        request: &Request,
        parts: Vec<Part>,
    ) -> Result<T, Failure> {
        let (json, _) = self.call(request, parts).await?;
        serde_json::from_str(&json).map_err(|error| Failure::Message(error.to_string()))
    }

    /// The answer as JSON, and the parts that it hands back.
    pub async fn call(
        self,
        request: &Request,
        parts: Vec<Part>,
    ) -> Result<(String, Vec<Part>), Failure> {
        let crashed = |_| Failure::Message(CRASHED.into());
        let thread = self.running().map_err(crashed)?;
        read(JsFuture::from(thread.loaded.clone()).await.map_err(crashed)?)?;
        if !self.thread.try_get_value().flatten().is_some_and(|now| Rc::ptr_eq(&now, &thread)) {
            return Err(Failure::Cancelled);
        }
        let call = Call { request: serde_json::to_string(request).unwrap_or_default(), parts };
        let message = serde_wasm_bindgen::to_value(&call).map_err(JsValue::from);
        message.and_then(|message| thread.worker.post_message(&message)).map_err(crashed)?;
        let answer = Promise::new(&mut |settle, _| thread.waiting.borrow_mut().push_back(settle));
        read(JsFuture::from(answer).await.map_err(crashed)?)
    }

    pub fn cancel(self) {
        self.stop(&JsValue::NULL);
    }

    fn stop(self, answer: &JsValue) {
        if let Some(thread) = self.thread.try_update_value(Option::take).flatten() {
            thread.worker.terminate();
            for settle in thread.waiting.take() {
                let _ = settle.call1(&JsValue::NULL, answer);
            }
        }
        self.progress.try_set(None);
    }

    fn running(self) -> Result<Rc<Thread>, JsValue> {
        if let Some(thread) = self.thread.get_value() {
            return Ok(thread);
        }
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let worker = web_sys::Worker::new_with_options("start-worker.js", &options)?;
        let waiting = Rc::new(RefCell::new(VecDeque::<Function>::new()));
        let loaded = Promise::new(&mut |settle, _| waiting.borrow_mut().push_back(settle));
        let queue = waiting.clone();
        let on_message = EventListener::new(&worker, "message", move |event| {
            let message = event.unchecked_ref::<MessageEvent>().data();
            let is_progress = js_sys::Reflect::has(&message, &"Progress".into()) == Ok(true);
            match is_progress.then(|| serde_wasm_bindgen::from_value(message.clone())) {
                Some(Ok(Notice::Progress(progress))) => self.progress.set(Some(progress)),
                _ => {
                    self.progress.set(None);
                    let settle = queue.borrow_mut().pop_front();
                    let _ = settle.map(|settle| settle.call1(&JsValue::NULL, &message));
                }
            }
        });
        let on_error = EventListener::new(&worker, "error", move |_| {
            // Stopping drops this listener, which must not happen while it runs.
            spawn_local(async move { self.stop(&JsValue::UNDEFINED) });
        });
        let thread =
            Rc::new(Thread { worker, waiting, loaded, _listeners: [on_message, on_error] });
        self.thread.set_value(Some(thread.clone()));
        Ok(thread)
    }

    /// Keeps an answer up to date with a question. While one is being answered, only the latest
    /// of those that follow is remembered.
    pub fn follow<T: DeserializeOwned + Send + Sync + 'static>(
        self,
        question: impl Fn() -> Option<(Request, Vec<Part>)> + 'static,
    ) -> Answer<T> {
        let answer = Answer {
            value: RwSignal::new(None),
            problem: RwSignal::new(None),
            pending: RwSignal::new(false),
        };
        let next = Rc::new(RefCell::new(None));
        Effect::new(move || {
            next.replace(question());
            if answer.pending.get_untracked() || next.borrow().is_none() {
                return;
            }
            answer.pending.set(true);
            let next = next.clone();
            spawn_local(async move {
                while let Some((request, parts)) = next.take() {
                    answer.settle(self.ask(&request, parts).await);
                }
                answer.pending.try_set(false);
            });
        });
        answer
    }
}

fn read(message: JsValue) -> Result<(String, Vec<Part>), Failure> {
    if message.is_null() {
        return Err(Failure::Cancelled);
    }
    match serde_wasm_bindgen::from_value(message) {
        Ok(Notice::Done(json, parts)) => Ok((json, parts)),
        Ok(Notice::Failed(problem)) => Err(Failure::Message(problem)),
        _ => Err(Failure::Message(CRASHED.into())),
    }
}

pub struct Answer<T> {
    pub value: RwSignal<Option<T>>,
    pub problem: RwSignal<Option<String>>,
    pub pending: RwSignal<bool>,
}

impl<T> Clone for Answer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Answer<T> {}

impl<T: Send + Sync + 'static> Answer<T> {
    /// Reads the answer, or gives the default until there is one.
    pub fn read<U: Default>(self, read: impl FnOnce(&T) -> U) -> U {
        self.value.with(|value| value.as_ref().map(read).unwrap_or_default())
    }

    fn settle(self, outcome: Result<T, Failure>) {
        let (value, problem) = match outcome {
            Ok(value) => (Some(value), None),
            Err(Failure::Message(problem)) => (None, Some(problem)),
            Err(Failure::Cancelled) => (None, None),
        };
        self.value.try_set(value);
        self.problem.try_set(problem);
    }
}
