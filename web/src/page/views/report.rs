//! The plan as one HTML file that needs nothing else and runs nothing.
//!
//! It is drawn by the page's own views from the plan's link, so it can hold no more than a link.

use lakeplan_planner::ddl;
use lakeplan_planner::link::{self, Sharing};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::answer::Answer;
use super::budget::BudgetTable;
use super::compare::Baselines;
use super::graph::{JoinGraph, JoinTable};
use super::tables::{HEADINGS, TableRow, by_promise};
use super::{Assumptions, provide_session};
use crate::browser;
use crate::components::{Card, Code, Grid};
use crate::screen::Screen;
use crate::session::{Session, session};

const STYLE: &str = include_str!("../../../static/style.css");

pub fn download(session: Session, disguise: bool) {
    let sharing = Sharing { title: session.title.get_untracked(), disguise };
    let fragment = untrack(|| session.read(|plan| link::exact(plan, &sharing)));
    if let Some(html) = untrack(|| render(&fragment)) {
        browser::download_text("lakeplan-report.html", &html);
    }
}

fn render(fragment: &str) -> Option<String> {
    let opened = link::open(fragment).ok()?;
    let title = if opened.title.is_empty() { "Layout plan".into() } else { opened.title };
    let heading = document().create_element("title").ok()?;
    heading.set_text_content(Some(&title));
    let body = document().create_element("body").ok()?;
    let _mounted = leptos::mount::mount_to(body.clone().unchecked_into(), move || {
        let session = Session::new();
        session.plan.set(Some(opened.plan));
        provide_context(Screen::still());
        provide_session(session);
        view! { <Report title /> }
    });
    Some(format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         {}<style>{STYLE}</style></head>{}</html>\n",
        heading.outer_html(),
        body.outer_html(),
    ))
}

#[component]
fn Report(title: String) -> impl IntoView {
    let session = session();
    let rows = session.read(by_promise).into_iter().map(|index| view! { <TableRow index /> });
    view! {
        <main class="report">
            <h1>{title}</h1>
            <p class="muted">"Made by lakeplan. It holds names and totals only."</p>
            <Answer />
            <Card id="tables" title="Tables">
                <Grid label="Advice for each table" headings=HEADINGS>{rows.collect_view()}</Grid>
            </Card>
            <JoinGraph />
            <Card id="joins" title="Joins"><JoinTable /></Card>
            <Card id="budget" title="Savings against budget"><BudgetTable /></Card>
            <Card id="compare" title="Baselines"><Baselines /></Card>
            <Card id="ddl" title="DDL">
                <Code label="The DDL script" text=session.read(ddl::script) />
            </Card>
            <Assumptions />
        </main>
    }
}
