use lakeplan_planner::units::GB;
use lakeplan_web::scenario::{Run, Scenario, scattered, table};
use leptos::prelude::*;

use super::{Bench, TryIt, layouts, picture, replay, settings};
use crate::components::{Code, FileLegend, FileRanges, Slider};

pub fn lesson() -> AnyView {
    let (first, days) = (RwSignal::new(120), RwSignal::new(20));
    let sql = Memo::new(move |_| {
        format!(
            "SELECT * FROM events WHERE day BETWEEN {} AND {}",
            first.get(),
            first.get() + days.get() - 1
        )
    });
    let setting = move || {
        let tables = vec![table("events", 400_000_000, 20 * GB, 20, vec![scattered("day", 365)])];
        (Scenario { tables, runs: vec![Run::new(sql.get(), 1)] }, settings(GB))
    };
    let answer = replay(setting, layouts(&["", "liquid(day)"]));
    view! {
        <p>
            "A table is a set of files, and its log notes each file's least and greatest value in \
             each column. A query skips every file whose range cannot hold a match, without \
             opening it."
        </p>
        <p>
            "Below are the same rows twice, each line a file. In the first table they lie as they \
             arrived, so every file has some of every day. In the second they were ordered by \
             day."
        </p>
        <TryIt>
            "Move the range and widen it. How narrow must it be before the first table skips a \
             file?"
        </TryIt>
        <Bench answer>
            <div class="fields">
                <Slider label="First day" value=first max=364 />
                <Slider label="Days" value=days min=1 max=200 />
            </div>
            <Code label="The query" text=sql />
            <div class="pair">
                <FileRanges title="As they arrived" picture=picture(answer, 0) />
                <FileRanges title="Ordered by day" picture=picture(answer, 1) />
            </div>
            <FileLegend />
        </Bench>
        <p>
            "No range is narrow enough. Skipping comes from the order of the rows, and choosing \
             that order is all that lakeplan does."
        </p>
    }
    .into_any()
}
