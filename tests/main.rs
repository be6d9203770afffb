//! The product from outside: the built binary, real files and a real browser.

mod accounts;
mod briefing;
mod calendar;
mod command_line;
mod corpus;
mod dav;
mod folders;
mod harness;
mod health;
mod import;
mod mail_files;
mod maildir;
mod metrics;
mod mirror;
mod processes;
mod providers;
mod search;
mod servers;
mod shared;
mod site;
mod subscriptions;
mod todoist;
mod verify;
mod workouts;
