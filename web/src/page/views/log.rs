//! What was understood of the log, what in it defeats skipping, and whether predictions hold.

use lakeplan_planner::analysis::{Analysis, Comparison, FilterUse, Finding};
use lakeplan_planner::workload::Skipped;
use leptos::prelude::*;

use super::queries::query_button;
use crate::components::{Card, Code, Grid, More, cells};
use crate::session::session;
use crate::words::{self, bytes, number, sentence};

#[component]
pub fn Log() -> impl IntoView {
    let session = session();
    let analysis = Memo::new(move |_| session.survey(|overview| overview.analysis.clone()));
    let part = move |draw: fn(&Analysis) -> AnyView| move || analysis.with(draw);
    view! {
        <Card id="log" title="What the log says">
            <p>{move || analysis.read().queries.headline()}</p>
            {part(|analysis| problems("Skipped", &analysis.queries.skipped))}
            {part(|analysis| problems("Understood in part", &analysis.queries.partial))}
            <h3>"Findings"</h3>
            {part(|analysis| findings(&analysis.findings))}
            <h3>"Reality check"</h3>
            {part(|analysis| reality(&analysis.reality))}
            <h3>"Filtered columns"</h3>
            {part(|analysis| filters(&analysis.filters))}
        </Card>
    }
}

fn problems(label: &'static str, problems: &[Skipped]) -> AnyView {
    let row = |problem: &Skipped| {
        view! {
            <tr>
                <td>{sentence(&problem.reason)}</td>
                {cells([number(problem.count)])}
                <td><code class="sql">{problem.example.clone()}</code></td>
            </tr>
        }
    };
    let rows = problems.iter().map(row).collect_view();
    let table = view! {
        <h3>{label}</h3> <Grid label headings=&["Why", "#Queries", "Example"]>{rows}</Grid>
    };
    (!problems.is_empty()).then_some(table).into_any()
}

fn findings(findings: &[Finding]) -> AnyView {
    let item = |finding: &Finding| {
        let query = finding.query.clone();
        let at_stake =
            (finding.bytes > 0).then(|| format!(", up to {} at stake", bytes(finding.bytes)));
        view! {
            <div class="finding">
                <p><b>{finding.table.to_string()}</b> ": " {sentence(&finding.problem)}</p>
                <p>"Fix: " {sentence(&finding.fix)}</p>
                <small>{words::counted(finding.queries, "query")} {at_stake}</small>
                <More summary="The query"><Code label="The query" text=query.clone() /></More>
            </div>
        }
    };
    match findings {
        [] => none("No filter was found that looks as if it skips files and does not."),
        _ => findings.iter().map(item).collect_view().into_any(),
    }
}

fn reality(comparisons: &[Comparison]) -> AnyView {
    let row = |run: &Comparison| {
        let figures = [
            bytes(run.predicted_bytes),
            run.logged_bytes.map_or("–".into(), bytes),
            format!("{:.0}", run.predicted_files),
            run.logged_files.map_or("–".into(), |files| format!("{files:.0}")),
        ];
        view! {
            <tr>
                <td>{query_button(run.id.clone(), run.sql.clone())}</td>
                {cells(figures)}
                <td class:loss=!run.agrees>
                    {if run.agrees { "agrees" } else { "off by over twofold" }}
                </td>
            </tr>
        }
    };
    if comparisons.is_empty() {
        return none(
            "Nothing to check against. That takes statistics, and a log with measured bytes or \
             files: a Spark event log, or the query history of Databricks, Trino or Athena.",
        );
    }
    let rows = comparisons.iter().map(row).collect_view();
    let headings =
        &["One run of", "#Predicted", "#Logged", "#Files predicted", "#Files logged", "Verdict"];
    view! { <Grid label="Predicted and logged" headings>{rows}</Grid> }.into_any()
}

fn filters(filters: &[FilterUse]) -> AnyView {
    let item = |filter: &FilterUse| {
        view! {
            <li>
                {filter.column.clone()}
                <span class="muted">{words::counted(filter.queries, "query")}</span>
            </li>
        }
    };
    match filters {
        [] => none("No query filters on a column."),
        _ => view! { <ul class="chips filters">{filters.iter().map(item).collect_view()}</ul> }
            .into_any(),
    }
}

fn none(text: &'static str) -> AnyView {
    view! { <p class="muted">{text}</p> }.into_any()
}
