pub mod cli;
pub mod spark;
