//! Data files: reading them as the table's schema has them, and writing new ones.

pub mod checksum;
mod conform;
pub mod dictionary;
mod read;
pub mod values;
mod write;

pub use read::ParquetFile;
pub use write::FileWriter;
