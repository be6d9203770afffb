//! The `hub` program: one registry of verbs, and the wiring between the crates that do the work.

pub mod cli;
mod config;
mod context;
mod day;
mod demo;
mod follow;
mod home;
mod inbox;
mod intake;
mod moment;
mod pages;
mod period;
mod prompt;
pub mod registry;
mod screen;
mod secrets;
mod subscribe;
mod verbs;

pub use context::Context;
