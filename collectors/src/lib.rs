//! Bringing data in. Formats parse bytes, sources fetch them, and the pipeline stores the result.

pub mod attachments;
pub mod capture;
pub mod decode;
pub mod derive;
mod detect;
pub mod formats;
pub mod import;
mod mask;
pub mod pipeline;
pub mod sources;
mod walk;
