//! One file for each verb. A line here puts it in the registry.

mod agenda;
mod briefing;
mod demo;
mod export;
mod extract;
mod import;
mod init;
mod log;
mod metrics;
mod note;
mod rebuild;
mod refresh;
mod render;
mod search;
mod serve;
mod show;
mod source_add;
mod source_list;
mod source_remove;
mod source_test;
mod status;
mod sync;
mod todo;
mod verify;
