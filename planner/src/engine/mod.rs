//! All that differs between engines: what a [`Reader`] skips, and what a [`Writer`] can build.
//!
//! A file is skipped only when its statistics prove that no row matches. For `day = 12`:
//!
//! | `day` in the file | Verdict                    |
//! |-------------------|----------------------------|
//! | 1 to 9            | skip                       |
//! | 10 to 19          | read: 12 may be present    |
//! | no statistics     | read: nothing is ruled out |

mod coverage;
mod literal;
mod reader;
mod skipping;
mod test;
mod transform;
mod writer;

pub use coverage::{statistics_after_rewrite, statistics_columns};
pub use reader::{InList, Reader, Runtime};
pub use skipping::Skipping;
pub use test::{Cut, Test};
pub use transform::partition_of;
pub use writer::{Move, Writer};
