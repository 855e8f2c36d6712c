//! What the page, its worker and the npm package share.
//!
//! The page sends [`protocol`] calls, and the worker answers them at its [`desk`]. Nothing here
//! uses Leptos, and the page never calls the desk, so neither carries the other's weight.

pub mod desk;
pub mod examples;
pub mod protocol;
pub mod scenario;
