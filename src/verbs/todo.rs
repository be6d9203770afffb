use anyhow::Result;

use super::note::{Captured, capture};
use crate::Context;
use crate::registry::{Class, Verb, register};

/// Add a task
#[derive(clap::Args)]
pub struct Todo {
    /// The task, as a line of todo.txt: (A), +project, @context and due:2025-03-20 work
    #[arg(required = true, allow_hyphen_values = true)]
    text: Vec<String>,
}
register!(Todo);

impl Verb for Todo {
    const NAME: &'static str = "todo";
    const CLASS: Class = Class::Capture;
    type Output = Captured;

    fn run(self, context: &Context) -> Result<Captured> {
        capture(context, &self.text, collectors::capture::todo)
    }
}
