//! `lakeplan ddl`

use anyhow::Result;

use lakeplan_planner::ddl::{self, Addressing};
use serde_json::json;

use crate::output::{Output, print_exactly};
use crate::plan_file::read_plan;

#[derive(clap::Args)]
pub struct Args {
    /// A plan, as `lakeplan plan -o` or the page writes it, or a link
    plan: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Refer to Delta tables by their location, for tables that are in no catalog
    #[arg(long)]
    by_path: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// A script for the plan's engine
    #[default]
    Sql,
    /// A config block for each model
    Dbt,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let plan = read_plan(&args.plan)?;
    let addressing = if args.by_path { Addressing::Path } else { Addressing::Name };
    let text = match args.format {
        Format::Sql => ddl::script_for(&plan, addressing),
        Format::Dbt => ddl::dbt(&plan),
    };
    if !output.json {
        return print_exactly(&text);
    }
    let tables = ddl::sections(&plan, addressing);
    output.print(
        &json!({"engine": plan.settings.engine, "text": text, "tables": tables}),
        String::new,
    )
}
