//! The product from outside: the built binary, real files and a real browser.

mod briefing;
mod calendar;
mod command_line;
mod corpus;
mod harness;
mod import;
mod maildir;
mod metrics;
mod mirror;
mod processes;
mod search;
mod shared;
mod site;
mod verify;
