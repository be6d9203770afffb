//! Work that the hub does by itself: when it is due, and what became of it.

mod history;
mod when;

pub use history::{History, Notice, Problem, Run, Tally};
pub use when::When;
