//! The flags that shape a plan, shared by every command that plans.

use lakeplan_planner::settings::{Budget, Method, Metric, Pin};
use lakeplan_planner::units::parse_bytes;
use lakeplan_planner::{Engine, Name, Settings};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Planning")]
pub struct PlanOptions {
    /// The engine that runs the queries and the DDL: spark, spark3, databricks, trino, athena or duckdb
    #[arg(long, default_value_t)]
    engine: Engine,
    /// The most to rewrite, as a share of all tables or a size: 40%, 500GB [default: no limit]
    #[arg(long)]
    budget: Option<Budget>,
    /// The most that the tables may grow [default: no limit]
    #[arg(long, value_name = "BUDGET")]
    storage_budget: Option<Budget>,
    /// The size of rewritten files [default: chosen for each table]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    file_size: Option<u64>,
    /// How much Liquid Clustering orders in one go
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes, default_value = "150GB")]
    cube_size: u64,
    /// The weeks over which a rewrite must pay back
    #[arg(long, value_name = "WEEKS", default_value_t = Settings::default().horizon)]
    horizon: u32,
    /// How much less each later week's saving counts
    #[arg(long, value_name = "RATE", default_value_t = Settings::default().discount)]
    discount: f64,
    /// replay, paper-greedy or paper-exact
    #[arg(long, default_value_t)]
    method: Method,
    /// columns: the bytes of the columns read; files: the whole size of the files read
    #[arg(long, default_value_t)]
    metric: Metric,
    /// Keep a table as it is, or give it this layout: orders, 'orders=liquid(day, id)'
    #[arg(long, value_name = "TABLE[=LAYOUT]")]
    pin: Vec<Pin>,
    /// Let the plan replace this table, which changes its id and stops its streams
    #[arg(long, value_name = "TABLE")]
    allow_replace: Vec<Name>,
    /// Also try layouts fitted to the log, which cut finely where its queries look
    #[arg(long)]
    fitted: bool,
}

impl PlanOptions {
    pub fn settings(&self) -> Settings {
        Settings {
            engine: self.engine,
            method: self.method,
            metric: self.metric,
            budget: self.budget,
            storage_budget: self.storage_budget,
            file_bytes: self.file_size,
            cube_bytes: self.cube_size,
            horizon: self.horizon,
            discount: self.discount,
            pins: self.pin.clone(),
            allow_replace: self.allow_replace.clone(),
            fitted: self.fitted,
            ..Settings::default()
        }
    }
}
