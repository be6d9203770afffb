//! Text for people: aligned, and coloured on a terminal. Results go to stdout and the rest to stderr.

use std::fmt::Display;

use console::{Alignment, Style, Term, measure_text_width, pad_str, style};
use hub::store::Stale;
use hub::{Clock, text};
use index::Marked;

pub struct Screen<'a> {
    pub clock: &'a Clock,
    pub out: Vec<u8>,
    pub notices: String,
    /// The first thing that was shown to have failed.
    pub failure: Option<String>,
}

impl<'a> Screen<'a> {
    pub fn new(clock: &'a Clock) -> Self {
        Self { clock, out: Vec::new(), notices: String::new(), failure: None }
    }

    pub fn line(&mut self, line: impl Display) {
        self.out.extend(line.to_string().trim_end().bytes().chain([b'\n']));
    }

    pub fn heading(&mut self, heading: &str) {
        if !self.out.is_empty() {
            self.line("");
        }
        self.line(style(heading).bold());
    }

    /// An indented line that is cut at a terminal's edge, and left whole in a pipe.
    pub fn detail(&mut self, line: impl Display) {
        let line = format!("    {line}");
        match Term::stdout().size_checked() {
            Some((_, width)) => self.line(console::truncate_str(&line, width.into(), "…")),
            None => self.line(line),
        }
    }

    /// Rows in columns. Those in `numeric` are aligned right.
    pub fn table<const N: usize>(
        &mut self,
        indent: &str,
        rows: impl IntoIterator<Item = [String; N]>,
        numeric: &[usize],
    ) {
        let rows: Vec<_> = rows.into_iter().collect();
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0)
        });
        for row in &rows {
            let align =
                |column| if numeric.contains(&column) { Alignment::Right } else { Alignment::Left };
            let cells: Vec<_> = (0..N)
                .filter(|&column| widths[column] > 0)
                .map(|column| pad_str(&row[column], widths[column], align(column), None))
                .collect();
            self.line(format!("{indent}{}", cells.join("  ")));
        }
    }

    /// What to run next.
    pub fn hint(&mut self, hint: &str) {
        self.notices += &format!("{}\n", style(text::clean(hint)).for_stderr().dim());
    }

    pub fn problem(&mut self, label: &str, problem: &str) {
        self.notices += &format!(
            "{} {}\n",
            style(format!("{label}:")).for_stderr().yellow().bold(),
            text::clean(problem)
        );
    }

    pub fn failed(&mut self, what: &str) {
        self.failure.get_or_insert_with(|| what.into());
        self.problem("failed", what);
    }

    pub fn stale(&mut self, stale: &Stale) {
        let cause =
            stale.error.as_ref().map_or("; run `hub sync`".into(), |error| format!(": {error}"));
        self.problem("stale", &format!("{}{cause}", stale.describe(self.clock)));
    }
}

pub fn dim(text: impl Display) -> String {
    let text = text.to_string();
    if text.is_empty() { text } else { style(text).dim().to_string() }
}

pub fn alarm(text: impl Display) -> String {
    style(text).red().to_string()
}

pub fn verdict(ok: bool) -> String {
    if ok { style("ok").green().to_string() } else { alarm("FAILED") }
}

/// `marked` in the style `plain`, with its matches standing out.
pub fn highlight(marked: &Marked, plain: &Style) -> String {
    let (mut out, mut done) = (String::new(), 0);
    for mark in &marked.marks {
        out += &format!(
            "{}{}",
            plain.apply_to(&marked.text[done..mark.start]),
            style(&marked.text[mark.clone()]).yellow().bold()
        );
        done = mark.end;
    }
    out + &plain.apply_to(&marked.text[done..]).to_string()
}
