//! The planner for the npm package. `npm/index.js` wraps these, and `npm/index.d.ts` types them.

use lakeplan_planner::link::{self, Sharing};
use lakeplan_planner::log::Log;
use lakeplan_planner::settings::{Method, Metric};
use lakeplan_planner::units::parse_bytes;
use lakeplan_planner::{Engine, Name, Plan, Settings, ddl, schema_text};
use lakeplan_web::desk::defaults;
use serde::Deserialize;
use wasm_bindgen::prelude::*;

fn main() {}

/// As the command line's flags are written.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    engine: Engine,
    method: Method,
    metric: Metric,
    budget: Option<String>,
    storage_budget: Option<String>,
    file_size: Option<String>,
    horizon: Option<u32>,
    discount: Option<f64>,
    pins: Vec<String>,
    allow_replace: Vec<Name>,
    fitted: bool,
    schema: String,
}

impl Options {
    fn settings(self) -> Result<Settings, JsError> {
        let usual = Settings::default();
        Ok(Settings {
            engine: self.engine,
            method: self.method,
            metric: self.metric,
            budget: self.budget.map(|text| text.parse()).transpose()?,
            storage_budget: self.storage_budget.map(|text| text.parse()).transpose()?,
            file_bytes: self.file_size.as_deref().map(parse_bytes).transpose()?,
            horizon: self.horizon.unwrap_or(usual.horizon),
            discount: self.discount.unwrap_or(usual.discount),
            pins: self.pins.iter().map(|text| text.parse()).collect::<Result<_, _>>()?,
            allow_replace: self.allow_replace,
            fitted: self.fitted,
            ..usual
        })
    }
}

#[wasm_bindgen]
pub fn plan(queries: &[u8], statistics: &[u8], options: JsValue) -> Result<String, JsError> {
    let options: Options = serde_wasm_bindgen::from_value(options)?;
    let statistics = schema_text::read_statistics("the statistics", statistics)?;
    let mut log = Log::default();
    log.read("the log", queries)?;
    let workload = log.resolve(&statistics, &defaults(&options.schema));
    let settings = options.settings()?;
    Ok(lakeplan_planner::plan::plan(&workload, &statistics, &settings, &mut |_, _| {})?.to_json())
}

#[wasm_bindgen]
pub fn with_budget(plan: &str, budget: Option<String>) -> Result<String, JsError> {
    let mut plan = Plan::from_json(plan)?;
    plan.set_budget(budget.map(|text| text.parse()).transpose()?);
    Ok(plan.to_json())
}

#[wasm_bindgen]
pub fn script(plan: &str, as_dbt: bool) -> Result<String, JsError> {
    let plan = Plan::from_json(plan)?;
    Ok(if as_dbt { ddl::dbt(&plan) } else { ddl::script(&plan) })
}

#[wasm_bindgen]
pub fn fragment(plan: &str, title: String, disguise: bool) -> Result<String, JsError> {
    Ok(link::fragment(&Plan::from_json(plan)?, &Sharing { title, disguise }))
}

#[wasm_bindgen]
pub fn open(link: &str) -> Result<String, JsError> {
    Ok(link::open(link)?.plan.to_json())
}
