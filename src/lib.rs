//! The `hub` program: one registry of verbs, and the wiring between the crates that do the work.

mod checks;
pub mod cli;
mod config;
mod context;
mod daemon;
mod day;
mod demo;
mod erasure;
mod errand;
mod follow;
mod home;
mod host;
mod inbox;
mod intake;
mod mcp;

mod pages;
mod period;
mod progress;
mod prompt;
pub mod registry;
mod screen;
mod secrets;
mod subscribe;
mod talk;
mod tools;
mod tour;
mod verbs;
mod work;

pub use context::Context;
