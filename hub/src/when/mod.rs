//! Days and times as people type them, in English.

mod days;
mod due;
mod moment;

pub use days::{day, days};
pub use due::{Due, due_in};
pub use moment::moment;
