//! Tells what a mail's author wrote from the history that their mail program appended.

/// A mail's text in two parts.
#[derive(Debug, PartialEq, Eq)]
pub struct Split<'a> {
    /// The author's part, with any quotes that they answered between the lines.
    pub own: &'a str,
    /// The earlier mail that trails it.
    pub history: &'a str,
}

pub fn split(text: &str) -> Split<'_> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let could_start = |line: &str| line.trim_start().starts_with(['F', 'V', 'D', '*', '-', '_']);
    let header =
        (0..lines.len()).find(|&at| could_start(lines[at]) && starts_copied_headers(&lines[at..]));
    let mut start = header.unwrap_or(lines.len());
    // A signature or a list's footer often follows the quotes, and goes with them.
    let last_quote = lines[..start].iter().rposition(|line| is_quoted(line));
    if let Some(last) = last_quote
        && lines[last + 1..start]
            .iter()
            .find(|line| !is_blank(line))
            .is_none_or(|line| starts_footer(line))
    {
        start = lines[..last]
            .iter()
            .rposition(|l| !is_quoted(l) && !is_blank(l))
            .map_or(0, |at| at + 1);
        start -= attribution_length(&lines[..start]);
    }
    let (own, history) = text.split_at(lines[..start].iter().map(|line| line.len()).sum());
    Split { own: own.trim_end(), history: history.trim() }
}

/// The words that the author typed: no quotes, no history and no signature.
pub fn typed(text: &str) -> String {
    let lines = split(text).own.lines().take_while(|line| line.trim_end() != "--");
    lines.filter(|line| !is_quoted(line) && !is_attribution(line)).collect::<Vec<_>>().join("\n")
}

pub fn is_quoted(line: &str) -> bool {
    line.trim_start().starts_with('>')
}

/// Whether a line only introduces quoted mail: "Ada wrote:", "Sent: Monday", a rule.
pub fn is_introduction(line: &str) -> bool {
    is_attribution(line) || header_name(line).is_some() || starts_footer(line)
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn starts_footer(line: &str) -> bool {
    let line = line.trim();
    line.starts_with("--") || line.starts_with("____")
}

fn is_attribution(line: &str) -> bool {
    const VERBS: [&str; 9] = [
        "wrote",
        "writes",
        "schrieb",
        "a écrit",
        "escribió",
        "ha scritto",
        "schreef",
        "escreveu",
        "skrev",
    ];
    line.trim_end().ends_with(':') && VERBS.iter().any(|verb| line.contains(verb))
}

/// How many of the last `lines` say who is quoted. Gmail wraps that sentence over two.
fn attribution_length(lines: &[&str]) -> usize {
    let opens = |line: &str| ["On ", "Am ", "Le ", "El "].iter().any(|word| line.starts_with(word));
    match lines {
        [.., first, last]
            if opens(first)
                && !opens(last)
                && first.contains(char::is_numeric)
                && is_attribution(&format!("{first}{last}")) =>
        {
            2
        }
        [.., last] if is_attribution(last) => 1,
        _ => 0,
    }
}

const FROM: [&str; 7] = ["From", "Von", "De", "Da", "Van", "Från", "Fra"];
const OTHER_HEADERS: &str = "Sent|Date|To|Cc|Subject|Gesendet|Datum|An|Betreff|Envoyé|À|Objet|Enviado|Enviado el|\
    Enviada em|Fecha|Para|Asunto|Assunto|Verzonden|Aan|Onderwerp|Inviato|Data|A|Oggetto|Skickat|Sendt|Till|Til|Ämne|Emne";

fn header_name(line: &str) -> Option<&str> {
    let head = &line[..line.floor_char_boundary(16)];
    let name = head.split_once(':')?.0.trim_matches(['*', ' ', '\u{a0}']);
    (FROM.contains(&name) || OTHER_HEADERS.split('|').any(|other| other == name)).then_some(name)
}

/// Outlook and forwarded mail copy the earlier mail's headers instead of marking its lines.
fn starts_copied_headers(lines: &[&str]) -> bool {
    let rule = usize::from(starts_footer(lines[0]) && lines[0].trim().len() > 4);
    let mut names =
        lines[rule..].iter().take(8).filter(|line| !is_blank(line)).map(|l| header_name(l));
    !is_blank(lines[0])
        && names.next().flatten().is_some_and(|name| FROM.contains(&name))
        && names.take(4).flatten().count() >= 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailing_quotes_go_with_their_attribution() {
        let text = "Yes.\n\nOn Mon, 3 Mar 2025 at 09:15, Ada <\nada@example.org> wrote:\n\n> Lunch?\n>\n\n-- \nBo";
        assert_eq!(split(text).own, "Yes.");
        assert!(split(text).history.starts_with("On Mon"));
    }

    #[test]
    fn answers_between_quotes_stay() {
        let text = "Ada wrote:\n> Lunch?\nYes.\n> Where?\nThe park.\n-- \nBo";
        assert_eq!(split(text), Split { own: text, history: "" });
        assert_eq!(typed(text), "Yes.\nThe park.");
    }

    #[test]
    fn copied_headers_start_the_history() {
        let text = "Gern.\n\n____________\nVon: Ada\nGesendet: Montag\nAn: Bo\n\nEssen?";
        assert_eq!(split(text).own, "Gern.");
        let prose = "From: my neighbour, who has a spare\nShe owns a dog.";
        assert_eq!(split(prose).own, prose);
    }
}
