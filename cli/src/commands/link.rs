//! `lakeplan link`

use anyhow::Result;
use lakeplan_planner::link::{self, Sharing};
use serde_json::json;

use crate::output::Output;
use crate::plan_file::read_titled_plan;

#[derive(clap::Args)]
pub struct Args {
    /// A plan, as `lakeplan plan -o` or the page writes it, or a link
    plan: String,
    /// Shown to whoever opens the link
    #[arg(long)]
    title: Option<String>,
    /// Number the tables and columns in place of naming them
    #[arg(long)]
    disguise: bool,
    /// Where the page is served
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8080/")]
    page: String,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let opened = read_titled_plan(&args.plan)?;
    let sharing = Sharing { title: args.title.unwrap_or(opened.title), disguise: args.disguise };
    let page = args.page.split('#').next().unwrap_or_default();
    let address = format!("{page}#{}", link::fragment(&opened.plan, &sharing));
    if address.len() > link::MAX_CHARACTERS {
        eprintln!(
            "warning: this link has {} characters, and mail and chat cut such links short; save \
             it to a file and send that, which the page and lakeplan also open",
            address.len()
        );
    }
    output.print(&json!({"link": address, "characters": address.len()}), || address.clone())
}
