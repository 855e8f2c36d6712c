//! What the user chooses about a plan.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::units::{GB, format_bytes, parse_bytes};
use crate::{Layout, Name};

/// Days in the window that savings and upkeep are counted over.
pub const WINDOW_DAYS: f64 = 7.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub engine: Engine,
    pub method: Method,
    pub metric: Metric,
    /// The most to rewrite; `None` is no limit.
    pub budget: Option<Budget>,
    /// The most that the tables may grow.
    pub storage_budget: Option<Budget>,
    /// `None` lets the planner choose for each table.
    pub file_bytes: Option<u64>,
    /// How much Liquid Clustering orders in one go.
    pub cube_bytes: u64,
    /// In windows of [`WINDOW_DAYS`].
    pub horizon: u32,
    /// Per window.
    pub discount: f64,
    /// What a byte rewritten costs, in bytes scanned.
    pub rewrite_price: f64,
    /// What a byte of growth costs over the horizon, in bytes scanned.
    pub storage_price: f64,
    pub pins: Vec<Pin>,
    /// Tables that may be replaced, which changes their id and stops their streams.
    pub allow_replace: Vec<Name>,
    /// Also try trees of cuts fitted to the log.
    pub fitted: bool,
    /// A factor for each template id; 0 leaves the template out.
    pub weights: BTreeMap<String, f64>,
    /// Search less, for a first answer while the full one is worked out.
    pub quick: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            engine: Engine::default(),
            method: Method::default(),
            metric: Metric::default(),
            budget: None,
            storage_budget: None,
            file_bytes: None,
            cube_bytes: 150 * GB,
            horizon: 4,
            discount: 0.10,
            rewrite_price: 1.0,
            storage_price: 1.0,
            pins: Vec::new(),
            allow_replace: Vec::new(),
            fitted: false,
            weights: BTreeMap::new(),
            quick: false,
        }
    }
}

impl Settings {
    pub fn may_replace(&self, table: &Name) -> bool {
        self.allow_replace.iter().any(|allowed| table.matches(allowed))
    }

    /// What one byte in every window of the horizon is worth today.
    pub fn annuity(&self) -> f64 {
        let horizon = f64::from(self.horizon);
        match self.discount {
            0.0 => horizon,
            rate => (1.0 - libm::pow(1.0 + rate, -horizon)) / rate,
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{given}` is not {expected}")]
pub struct SettingError {
    given: String,
    expected: String,
}

/// An enum whose variants are the words that users type.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$meta])* #[serde(rename = $word)] $variant,)+ }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),+];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $($name::$variant => $word),+ })
            }
        }

        impl FromStr for $name {
            type Err = SettingError;

            fn from_str(text: &str) -> Result<Self, SettingError> {
                match text.to_ascii_lowercase().as_str() {
                    $($word => Ok($name::$variant),)+
                    _ => Err(SettingError {
                        given: text.to_owned(),
                        expected: format!("one of: {}", [$($word),+].join(", ")),
                    }),
                }
            }
        }
    };
}

choice! {
    /// The engine that runs the queries and the DDL.
    Engine {
        #[default]
        Spark = "spark",
        /// Spark 3.5 with Delta 3.2, as in Fabric 1.3.
        Spark3 = "spark3",
        Databricks = "databricks",
        Trino = "trino",
        Athena = "athena",
        Duckdb = "duckdb",
    }
}

choice! {
    Method {
        #[default]
        Replay = "replay",
        PaperGreedy = "paper-greedy",
        PaperExact = "paper-exact",
    }
}

choice! {
    /// What a scan costs. Row-group skipping is in neither.
    Metric {
        /// The size of the files read, times the share that the query's columns hold.
        #[default]
        Columns = "columns",
        /// The size of the files read.
        Files = "files",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Budget {
    Bytes(u64),
    /// Of the bytes of all the tables in the statistics.
    Percent(f64),
}

impl Budget {
    pub fn bytes(self, table_bytes: u64) -> u64 {
        match self {
            Budget::Bytes(bytes) => bytes,
            Budget::Percent(percent) => (table_bytes as f64 * (percent / 100.0)) as u64,
        }
    }
}

impl FromStr for Budget {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let budget = match text.trim().strip_suffix('%') {
            Some(number) => {
                let percent = number.trim().parse::<f64>().ok();
                percent.filter(|p| p.is_finite() && *p >= 0.0).map(Budget::Percent)
            }
            None => parse_bytes(text).ok().map(Budget::Bytes),
        };
        budget.ok_or_else(|| SettingError {
            given: text.to_owned(),
            expected: "a budget; write a share such as 40% or a size such as 500GB".to_owned(),
        })
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Budget::Bytes(bytes) => f.pad(&format_bytes(*bytes)),
            Budget::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// Holds a table as it is or, with a layout, to that layout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub table: Name,
    pub layout: Option<Layout>,
}

impl FromStr for Pin {
    type Err = crate::layout::LayoutSyntaxError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (table, layout) = text.split_once('=').map_or((text, None), |(t, l)| (t, Some(l)));
        Ok(Pin { table: table.trim().into(), layout: layout.map(str::parse).transpose()? })
    }
}
