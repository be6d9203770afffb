//! Hides one-time codes and sign-in links where text is derived, so that no mirror file, index,
//! page or prompt can hold them. Order numbers, booking references and door codes stay.

mod codes;
mod links;
#[cfg(test)]
mod tests;
mod wording;

use aho_corasick::{AhoCorasick, MatchKind};
use hub::Body;
use wording::{Cue, Cues};

const HIDDEN_CODE: &str = "[code hidden]";

pub fn secrets(title: &mut String, body: &mut Body) {
    let (in_title, in_text) = (Cues::find(title), Cues::find(&body.text));
    let signing_in = [&in_title, &in_text]
        .iter()
        .any(|cues| cues.has(Cue::SigningIn) || cues.has(Cue::SecretLink));
    let mut found = codes::find(title, &in_title, title, signing_in);
    found.extend(codes::find(&body.text, &in_text, title, signing_in));
    // "Type this into the window: QX4M-7TRD. It works once."
    let is_unnamed = found.is_empty()
        && (signing_in && in_text.has(Cue::Fleeting) || in_text.has(Cue::Guarded))
        && body.text.len() < 600
        && !body.text.contains("://");
    if is_unnamed || codes::is_announced_by(title, &in_title, signing_in) {
        found.extend(codes::at_start(&body.text));
    }
    found.sort_by_key(|code| (std::cmp::Reverse(code.len()), code.clone()));
    found.dedup();

    // A mail that is about signing in has no link that is safe to show.
    let all_links =
        in_title.has(Cue::SigningIn) || in_title.has(Cue::SecretLink) || !found.is_empty();
    let body_is_short = body.text.len() < 1000;
    let all_buttons = all_links || in_text.has(Cue::SecretLink);
    links::hide(title, &in_title, all_links);
    links::hide(
        &mut body.text,
        &in_text,
        all_links || (in_text.has(Cue::SecretLink) && body_is_short),
    );
    for link in &mut body.links {
        let announced = all_buttons || Cues::find(&link.label).has(Cue::SigningIn);
        links::hide(&mut link.url, &Cues::default(), announced);
        links::hide(&mut link.label, &Cues::default(), announced);
    }
    if !found.is_empty()
        && let Ok(finder) =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&found)
    {
        let links = body.links.iter_mut().flat_map(|link| [&mut link.label, &mut link.url]);
        for text in [title, &mut body.text].into_iter().chain(links) {
            *text = finder.replace_all(text, &vec![HIDDEN_CODE; found.len()]);
        }
    }
}

/// `text` from `before` bytes ahead of `range` to `after` bytes past it.
fn around<'a>(
    text: &'a str,
    range: &std::ops::Range<usize>,
    before: usize,
    after: usize,
) -> &'a str {
    &text[text.ceil_char_boundary(range.start.saturating_sub(before))
        ..text.floor_char_boundary(range.end + after)]
}
