//! What a plan still needs, and the scripts that collect it.

use lakeplan_web::protocol::Overview;
use leptos::prelude::*;

use crate::components::Card;
use crate::session::session;

#[component]
pub fn Statistics() -> impl IntoView {
    let session = session();
    view! {
        <Card id="statistics" title="Statistics">
            <p>{move || session.survey(needs)}</p>
        </Card>
    }
}

fn needs(overview: &Overview) -> String {
    let coverage = &overview.analysis.queries;
    match &overview.analysis.needs {
        _ if coverage.total == 0 => "The statistics were read. A plan also needs a query log: drop one on this page.".into(),
        _ if coverage.understood == 0 => "A plan needs queries that read a table, and none was understood. The reasons are below.".into(),
        Some(needs) => needs.clone(),
        None => "Every table in the log has statistics. A script can refresh them, with a sample of rows.".into(),
    }
}
