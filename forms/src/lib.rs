//! Forms: what can be sent from a page, how it is signed, and what it then asks the hub to run.

mod form;
mod keys;
mod submission;

pub use form::{Field, Form, LONGEST_TEXT, all};
pub use keys::Keys;
pub use submission::{LARGEST_BODY, Refusal, Submission};

/// Sends a page's forms, and keeps what cannot be sent yet.
pub const PAGE_SCRIPT: &str = include_str!("../web/outbox.js");
/// Runs at Cloudflare's edge, in front of every page.
pub const WORKER: &str = include_str!("../web/worker.js");
/// What lets the site be installed on a phone, and its capture page open without a network.
pub const APP_FILES: [(&str, &[u8]); 3] = [
    ("app.webmanifest", include_bytes!("../web/app.webmanifest")),
    ("icon.png", include_bytes!("../web/icon.png")),
    ("offline.js", include_bytes!("../web/offline.js")),
];
