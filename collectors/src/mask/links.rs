//! Hides links that sign the reader in.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::wording::Cues;

const HIDDEN_LINK: &str = "[sign-in link hidden]";
/// In an address, these give it away without any words around it.
const GIVEAWAYS: &str = "login|log-in|signin|sign-in|sign_in|magic|/auth|auth=|verif|reset|token|otp|activat|confirm_|confirm-email|/confirm/|/confirm?";
/// A call's address holds its passcode, and the owner needs it.
const CALLS: &str = "zoom.us/j/|zoom.us/w/|teams.microsoft.com/l/|meet.google.com/|webex.com/";

/// The host, the rest, and the lines of token that a narrow mail program broke off it.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(://[^/?# \t\n<>"]+|[a-z0-9]\.[a-z]{2,12})([/?#][^ \t\n<>"\)\]]+)((?m:\n[A-Za-z0-9_=&%.-]*[0-9][A-Za-z0-9_=&%.-]*$)*)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// `announced` if the whole text is known to be about signing in.
pub fn hide(text: &mut String, cues: &Cues, announced: bool) {
    static HINTS: LazyLock<Regex> = LazyLock::new(|| {
        let words: Vec<_> = GIVEAWAYS.split('|').map(regex::escape).collect();
        Regex::new(&format!("(?i-u)://[!-~]*(?:{})|[?&]token=", words.join("|")))
            .expect("the pattern is valid")
    });
    // Most mail has nothing that makes a link suspect, and taking each link apart is slow.
    if !announced && !cues.0.iter().any(|(cue, _)| cue.is_of_signing_in()) && !HINTS.is_match(text)
    {
        return;
    }
    let hidden = LINK.replace_all(text, |link: &Captures<'_>| {
        let (whole, rest) = (link.get_match(), &link[2]);
        let parts = || rest.split(['/', '?', '&', '=', '#', '.']).chain(link[3].lines());
        let lower = whole.as_str().to_ascii_lowercase();
        let names = |list: &str| list.split('|').any(|word| lower.contains(word));
        let has_token = parts().any(is_opaque) || names("token=|code=|otp=");
        let is_near_cue = || {
            let first = cues.0.partition_point(|(_, range)| range.end + 200 < whole.start());
            cues.0[first..]
                .iter()
                .take_while(|(_, range)| range.start < whole.end() + 100)
                .any(|(cue, _)| cue.is_of_signing_in())
        };
        let is_secret = if has_token {
            announced || names(GIVEAWAYS) || is_near_cue()
        } else {
            announced && names(GIVEAWAYS) && parts().any(|part| part.len() >= 12)
        };
        if is_secret && !names(CALLS) {
            format!("{}/{HIDDEN_LINK}", &link[1])
        } else {
            link[0].to_owned()
        }
    });
    if let Cow::Owned(hidden) = hidden {
        *text = hidden;
    }
}

/// Whether a part of an address is random characters and no words.
fn is_opaque(part: &str) -> bool {
    let changes = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    part.as_bytes().windows(2).filter(changes).count() >= 4
        || (part.len() >= 20 && !part.contains(['-', '_']))
}
