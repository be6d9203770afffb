//! Work that the hub does by itself: when it is due, what became of it, and the sandbox for an agent's.

mod coding;
mod history;
mod sandbox;
mod when;
mod work;

pub use coding::{Agent, Change, Project, Step};
pub use history::{History, Notice, Problem, Run, Tally};
pub use sandbox::Sandbox;
pub use when::When;
pub use work::{State, Work};
