//! Pieces that several views use.

mod chart;
mod controls;
mod cuts;
mod dialog;
mod file_ranges;
mod layout;

pub use chart::{Axis, Chart, Plot};
pub use controls::{
    Check, CopyButton, FilePicker, Menu, Search, Select, ShowMore, Slider, TextField,
};
pub use cuts::Cuts;
pub use dialog::Dialog;
pub use file_ranges::{FileLegend, FileRanges, Picture};
pub use layout::{Bar, Card, Code, Figure, Grid, More, cells};
