//! Short lessons that run on the real planner, and exercises that teachers write.

mod curves;
mod drift;
mod editor;
mod exercise;
mod fitted;
mod greedy;
mod join_key;
mod score;
mod skipping;
mod square;
mod wrong_key;

use lakeplan_planner::replay::Explanation;
use lakeplan_planner::settings::Metric;
use lakeplan_planner::{Layout, Settings};
use lakeplan_web::protocol::{Choices, Request};
use lakeplan_web::scenario::Scenario;
use leptos::prelude::*;
use serde::de::DeserializeOwned;

use crate::components::{Bar, Picture};
use crate::words;
use crate::worker::{Answer, Worker};

struct Lesson {
    /// Its address is `#learn/` and this.
    slug: &'static str,
    title: &'static str,
    view: fn() -> AnyView,
}

const LESSONS: [Lesson; 9] = [
    Lesson { slug: "skipping", title: "Min/max skipping", view: skipping::lesson },
    Lesson { slug: "curves", title: "Sort, Z-order and Hilbert", view: curves::lesson },
    Lesson { slug: "wrong-key", title: "The most-filtered column", view: wrong_key::lesson },
    Lesson { slug: "fitted", title: "Fitted layouts", view: fitted::lesson },
    Lesson { slug: "join-key", title: "When a join key helps", view: join_key::lesson },
    Lesson { slug: "score", title: "A product, not a sum", view: score::lesson },
    Lesson { slug: "greedy", title: "Greedy against optimal", view: greedy::lesson },
    Lesson { slug: "drift", title: "Drift and payback", view: drift::lesson },
    Lesson { slug: "write", title: "Write an exercise", view: editor::lesson },
];

/// Lessons have a worker of their own, so that a long plan does not hold them up.
#[derive(Clone, Copy)]
pub struct Classroom(Worker);

impl Classroom {
    pub fn new() -> Self {
        Classroom(Worker::new())
    }
}

pub fn is_lesson(fragment: &str) -> bool {
    matches!(fragment.split(['/', '=']).next(), Some("learn" | exercise::KIND))
}

#[component]
pub fn Learn(fragment: RwSignal<String>) -> impl IntoView {
    // `None` is an exercise.
    let current = Memo::new(move |_| {
        let fragment = fragment.read();
        let slug = fragment.strip_prefix("learn")?.trim_start_matches('/');
        Some(LESSONS.iter().position(|lesson| lesson.slug == slug).unwrap_or(0))
    });
    let address = |lesson: &Lesson| format!("#learn/{}", lesson.slug);
    let links = LESSONS.iter().enumerate().map(|(index, lesson)| {
        let here = move || (current.get() == Some(index)).then_some("page");
        view! { <a href=address(lesson) aria-current=here>{lesson.title}</a> }
    });
    let content = move || match current.get() {
        Some(index) => {
            let next = LESSONS.get(index + 1).map(|next| {
                view! { <a class="button" href=address(next)>"Next: " {next.title}</a> }
            });
            let Lesson { title, view, .. } = LESSONS[index];
            view! { <h1>{title}</h1> {untrack(view)} {next} }.into_any()
        }
        None if fragment.with(|fragment| is_lesson(fragment)) => {
            untrack(|| exercise::open(&fragment.get()))
        }
        None => ().into_any(),
    };
    view! {
        <div class="learn">
            <nav aria-label="Lessons">{links.collect_view()}</nav>
            <article class="lesson">{content}</article>
        </div>
    }
}

/// Whole files of a fixed size are the easiest to count.
fn settings(file_bytes: u64) -> Settings {
    Settings { metric: Metric::Files, file_bytes: Some(file_bytes), ..Settings::default() }
}

/// Keeps the answer to a request about a made-up workload up to date.
fn ask<T: DeserializeOwned + Send + Sync + 'static>(
    setting: impl Fn() -> Option<(Scenario, Settings)> + 'static,
    request: impl Fn(&Scenario, Choices) -> Request + 'static,
) -> Answer<T> {
    expect_context::<Classroom>().0.follow(move || {
        let (scenario, settings) = setting()?;
        let request = request(&scenario, Choices { settings, ..Choices::default() });
        Some((Request::About(scenario, Box::new(request)), Vec::new()))
    })
}

/// Replays a workload against layouts of its first table.
fn replay(
    setting: impl Fn() -> (Scenario, Settings) + 'static,
    layouts: impl Fn() -> Vec<Option<Layout>> + 'static,
) -> Answer<Vec<Explanation>> {
    ask(
        move || Some(setting()),
        move |scenario, choices| {
            let table = scenario.tables.first().map(|table| table.name.clone()).unwrap_or_default();
            Request::Explain { choices, table, layouts: layouts() }
        },
    )
}

fn layouts(texts: &'static [&'static str]) -> impl Fn() -> Vec<Option<Layout>> {
    || texts.iter().map(|text| text.parse().ok()).collect()
}

fn after(explanation: &Explanation) -> Picture {
    Picture::new(explanation, &explanation.after, Picture::telling(explanation, |_| false))
}

/// The files under the nth layout.
fn picture(answer: Answer<Vec<Explanation>>, nth: usize) -> Memo<Picture> {
    let draw = move |all: &Vec<Explanation>| all.get(nth).map(after);
    Memo::new(move |_| answer.read(draw).unwrap_or_default())
}

/// What a layout scans, as two cells, with a bar against `most`.
fn scan_cells(explanation: &Explanation, most: u64) -> impl IntoView + use<> {
    let scanned = explanation.scan_bytes_after;
    view! {
        <th scope="row"><code>{words::layout(&explanation.layout)}</code></th>
        <td class="wide">{words::bytes(scanned)} <Bar share=words::share(scanned, most) /></td>
    }
}

/// Holds what the learner can try, and says when the planner is at work or has a complaint.
#[component]
fn Bench<T: Send + Sync + 'static>(answer: Answer<T>, children: Children) -> impl IntoView {
    let problem =
        |text: String| view! { <p class="note problem" role="alert">{words::sentence(&text)}</p> };
    view! {
        <div class="card" aria-busy=move || answer.pending.get().to_string()>
            {children()}
            {move || answer.problem.get().map(problem)}
        </div>
    }
}

#[component]
fn TryIt(children: Children) -> impl IntoView {
    view! { <p class="note"><b>"Try it. "</b> {children()}</p> }
}
