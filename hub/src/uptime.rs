//! Whether one of the owner's URLs answers.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How the names of a check's two metrics start.
pub const AVAILABILITY: &str = "availability-of-";
pub const LATENCY: &str = "latency-of-";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Uptime {
    pub name: String,
    pub url: String,
    /// Each time that it went down or came up, oldest first.
    pub changes: Vec<Turn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub at: Timestamp,
    /// Why it is down. `None` if it is up.
    pub fault: Option<String>,
}

pub fn is_metric(name: &str) -> bool {
    name.starts_with(AVAILABILITY) || name.starts_with(LATENCY)
}
