//! Prices a layout by replaying the log against it.
//!
//! A candidate is built on the sample the way its writer would build it, which gives a set of
//! files with bounds. The current layout is the table's real files. Both are then priced by the
//! same code, with the skipping rules of [`crate::engine`].

mod arrange;
mod axis;
mod cost;
mod demand;
mod erosion;
mod explain;
mod file_set;
mod fitted;
mod parameters;
mod partitioning;
mod price;
mod probes;
mod raw_order;
mod real;
mod rows;
mod runtime;
mod scale;
mod shortlist;
mod simulate;
mod sizes;
mod stand_in;
mod subdivide;
mod table;
mod widen;

pub use cost::Cost;
pub use erosion::share_inside_cuts;
pub use explain::{
    Explanation, FilePicture, Measured, TemplateChange, TemplateCost, explain, measure,
};
pub use shortlist::Shortlist;
pub use table::{Replay, replays};
