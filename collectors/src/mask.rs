//! Hides one-time codes and sign-in links where text is derived, so that no mirror file, index,
//! page or prompt can hold them. Order numbers, booking references and door codes stay.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use hub::Body;
use regex::{Captures, Regex};

const HIDDEN_CODE: &str = "[code hidden]";
const HIDDEN_LINK: &str = "[sign-in link hidden]";

/// Words that announce a one-time code by themselves.
const CODE_NAMES: &str = "verification code|security code|login code|log-in code|sign-in code|signin code|\
    sign in code|authentication code|authorization code|authorisation code|activation code|reset code|\
    recovery code|backup code|one-time|one time code|one time pass|single-use code|passcode|otp|2fa|\
    two-factor|two-step|2-step|temporary password|verification pin|bestätigungscode|sicherheitscode|\
    anmeldecode|einmalcode|einmalpasswort|einmalkennwort|verifizierungscode|freigabecode|aktivierungscode|\
    tan|code de vérification|code de sécurité|code de connexion|code à usage unique|code de validation|\
    code d'authentification|código de verificación|código de seguridad|código de un solo uso|\
    código de inicio|clave de un solo uso|codice di verifica|verificatiecode";
/// Words that announce one only in a mail about signing in.
const PLAIN_NAMES: &str = "code|pin|código|clave|codice|token";
const SIGNING_IN: &str = "sign in|sign-in|signin|signing in|log in|log-in|login|logging in|verify|magic link|\
    reset your password|password reset|new password|confirm your email|confirm your account|\
    confirm your identity|activate your account|it's you|do not share|don't share|never share|\
    expires in|valid for|anmelden|anmeldung|einloggen|passwort zurücksetzen|minuten gültig|connexion|\
    connecter|mot de passe|iniciar sesión|inicio de sesión|contraseña";
/// Words before a number that make it something else.
const OTHER_NUMBERS: &str = "order|booking|reservation|reference|ref|invoice|ticket|tracking|customer|door|gate|\
    lock|locker|lockbox|keybox|box|alarm|wifi|wi-fi|entry|building|pickup|collection|promo|discount|voucher|coupon|\
    zip|postal|post|area|dress|error|status|exit|source|phone|call|tel|ending|suite|port|tür|bestellung|\
    bestellnummer|buchung|rechnung|commande|réservation|porte|pedido|reserva|puerta";

static WORDS: LazyLock<(AhoCorasick, Vec<Word>)> = LazyLock::new(|| {
    let lists = [
        (CODE_NAMES, Word::CodeName),
        (PLAIN_NAMES, Word::PlainName),
        (SIGNING_IN, Word::SigningIn),
    ];
    let (phrases, kinds): (Vec<_>, Vec<_>) = lists
        .into_iter()
        .flat_map(|(list, kind)| list.split('|').map(move |phrase| (phrase, kind)))
        .unzip();
    let mut builder = AhoCorasick::builder();
    builder
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(AhoCorasickKind::DFA));
    (builder.build(phrases).expect("the phrases are few and short"), kinds)
});
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r"[0-9]{3,4}[ \u{a0}\u{202f}][0-9]{3,4}|[0-9]{1,2}(?:[ \n][0-9]{1,2}){2,7}|[A-Z0-9]{3,5}(?:-[A-Z0-9]{3,5}){1,3}|[A-Z0-9]{3,4} [A-Z0-9]{3,4}|[A-Za-z0-9]{4,10}";
    Regex::new(&format!(r"(?-u:\b)(?:{shapes})(?-u:\b)")).expect("the pattern is valid")
});
static URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(https?://[^/?#\s<>"]+)([/?#][^ \t\n<>"\)\]]+)"#).expect("the pattern is valid")
});

#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    CodeName,
    PlainName,
    SigningIn,
}

fn words(text: &str) -> Vec<(Word, Range<usize>)> {
    let (finder, kinds) = &*WORDS;
    let is_whole = |range: &Range<usize>| {
        !text[..range.start].ends_with(char::is_alphanumeric)
            && !text[range.end..].trim_start_matches('s').starts_with(char::is_alphanumeric)
    };
    let found = finder
        .find_iter(text)
        .map(|found| (kinds[found.pattern()], found.range()))
        .filter(|(_, range)| is_whole(range));
    // In lower case, TAN is an ordinary word.
    found.filter(|(_, range)| !matches!(&text[range.clone()], "tan" | "Tan")).collect()
}

pub fn secrets(title: &mut String, body: &mut Body) {
    let (in_title, in_text) = (words(title), words(&body.text));
    let has =
        |found: &[(Word, Range<usize>)], kind: Word| found.iter().any(|(word, _)| *word == kind);
    let signing_in = has(&in_title, Word::SigningIn) || has(&in_text, Word::SigningIn);

    let mut codes = Vec::new();
    for (text, found) in [(title.as_str(), &in_title), (body.text.as_str(), &in_text)] {
        for (word, name) in found.iter().filter(|(word, _)| *word != Word::SigningIn) {
            let is_yours = ["your ", "ihr ", "dein ", "votre ", "tu ", "su "]
                .iter()
                .any(|your| before(text, name.start, 6).to_lowercase().ends_with(your));
            if (*word == Word::CodeName || signing_in || is_yours)
                && !names_another_number(before(text, name.start, 12))
            {
                codes.extend(codes_near(text, name, *word == Word::CodeName));
            }
        }
    }
    if has(&in_title, Word::CodeName) || (has(&in_title, Word::PlainName) && signing_in) {
        codes.extend(codes_near(&body.text, &(0..0), true));
    }
    codes.sort_by_key(|code| (std::cmp::Reverse(code.len()), code.clone()));
    codes.dedup();

    // A mail whose subject is about signing in has no link that is safe to show.
    let all_links = has(&in_title, Word::SigningIn) || !codes.is_empty();
    hide_links(title, &in_title, all_links);
    hide_links(&mut body.text, &in_text, all_links);
    for link in &mut body.links {
        let announced =
            all_links || signing_in && !link.label.to_lowercase().contains("unsubscribe");
        hide_links(&mut link.url, &[], announced || has(&words(&link.label), Word::SigningIn));
        hide_links(&mut link.label, &[], announced);
    }
    if !codes.is_empty()
        && let Ok(finder) =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&codes)
    {
        let links = body.links.iter_mut().flat_map(|link| [&mut link.label, &mut link.url]);
        for text in [title, &mut body.text].into_iter().chain(links) {
            *text = finder.replace_all(text, &vec![HIDDEN_CODE; codes.len()]);
        }
    }
}

/// Up to `length` bytes before `at`.
fn before(text: &str, at: usize, length: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(length))..at]
}

fn names_another_number(words: &str) -> bool {
    let line = words.rsplit(['\n', '.', '!']).next().unwrap_or(words).to_lowercase();
    line.split(|c: char| !c.is_alphanumeric() && c != '-')
        .any(|word| OTHER_NUMBERS.split('|').any(|other| other == word))
}

/// The codes that the name at `name` announces. A `sure` name reaches further.
fn codes_near(text: &str, name: &Range<usize>, sure: bool) -> Vec<String> {
    let from = text.ceil_char_boundary(name.start.saturating_sub(60));
    let to = text.floor_char_boundary(name.end + 400);
    let mut codes = Vec::new();
    let mut at = from;
    while let Some(found) = CODE.find_at(&text[..to], at) {
        let (code, head, tail) = (found.as_str(), &text[..found.start()], &text[found.end()..]);
        let gap =
            text.get(name.end..found.start()).or(text.get(found.end()..name.start)).unwrap_or(code);
        let alone = head
            .trim_end_matches([' ', '\t', '*'])
            .chars()
            .next_back()
            .is_none_or(|c| c == '\n')
            && tail.trim_start_matches([' ', '\t', '*']).chars().next().is_none_or(|c| c == '\n');
        let direct = found.start() >= name.end
            && matches!(
                gap.trim_matches([' ', '\n', ':', '*', '\u{a0}']),
                "" | "is" | "ist" | "lautet" | "est" | "es"
            );
        let digits = code.bytes().filter(u8::is_ascii_digit).count();
        let capitals = !code.contains(char::is_lowercase);
        let is_year =
            code.len() == 4 && (code.starts_with("19") || code.starts_with("20")) && digits == 4;
        let is_word_and_number = code
            .split_once(' ')
            .is_some_and(|(a, b)| [a, b].iter().any(|part| !part.contains(char::is_numeric)));
        let shaped = match digits {
            0 => capitals && code.len() >= 6 && (direct || (alone && sure)),
            _ if is_year || is_word_and_number || (!capitals && digits < 2) => direct || alone,
            _ => digits >= 4 || code.len() >= 5 && code.contains(char::is_alphabetic),
        };
        let joins = |edge: Option<char>, beyond: Option<char>| {
            matches!(edge, Some('/' | '.' | ':' | ',' | '@' | '_' | '='))
                && beyond.is_some_and(char::is_numeric)
        };
        let is_part = joins(head.chars().next_back(), head.chars().nth_back(1))
            || joins(tail.chars().next(), tail.chars().nth(1))
            || head.ends_with(['#', '$', '€', '£', '/', '+']);
        let between = if found.start() >= name.end {
            before(gap, gap.len(), 24)
        } else {
            before(text, found.start(), 24)
        };
        let is_code = shaped
            && !is_part
            && (alone || gap.len() <= if sure { 120 } else { 50 })
            && !names_another_number(between);
        codes.extend(is_code.then(|| code.to_owned()));
        // "USE 1234" is no code, and its second word may be one.
        at = code
            .find(' ')
            .filter(|_| !is_code && is_word_and_number)
            .map_or(found.end(), |space| found.start() + space);
    }
    codes
}

fn hide_links(text: &mut String, found: &[(Word, Range<usize>)], announced: bool) {
    const GIVEAWAYS: [&str; 14] = [
        "login", "log-in", "signin", "sign-in", "sign_in", "magic", "auth/", "/auth?", "verif",
        "reset", "token", "otp", "confirm", "activat",
    ];
    if !text.contains("://") {
        return;
    }
    let hidden = URL.replace_all(text, |link: &Captures<'_>| {
        let (whole, rest) = (link.get_match(), &link[2]);
        let is_opaque = |part: &str| {
            let changes = part
                .as_bytes()
                .windows(2)
                .filter(|pair| {
                    pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                        || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
                })
                .count();
            changes >= 4 || (part.len() >= 20 && !part.contains(['-', '_']))
        };
        let lower = rest.to_ascii_lowercase();
        let has_token = rest.split(['/', '?', '&', '=', '#', '.']).any(is_opaque)
            || ["token=", "code=", "otp="].iter().any(|name| lower.contains(name));
        let first_near = found.partition_point(|(_, range)| range.end + 200 < whole.start());
        let is_announced = || {
            found[first_near..]
                .iter()
                .take_while(|(_, range)| range.start < whole.end() + 100)
                .any(|(word, _)| *word != Word::PlainName)
        };
        if has_token
            && (announced || GIVEAWAYS.iter().any(|word| lower.contains(word)) || is_announced())
        {
            format!("{}/{HIDDEN_LINK}", &link[1])
        } else {
            link[0].to_owned()
        }
    });
    if let Cow::Owned(hidden) = hidden {
        *text = hidden;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(title: &str, text: &str) -> String {
        let (mut title, mut body) =
            (title.to_owned(), Body { text: text.to_owned(), links: Vec::new() });
        secrets(&mut title, &mut body);
        format!("{title}\n{}", body.text)
    }

    #[test]
    fn codes_and_sign_in_links_are_hidden() {
        let cases = [
            ("482913 is your verification code", "Enter 482913 to go on.", "482913"),
            ("Hello", "Your code is 482 913. It expires soon.", "913"),
            (
                "Sign in",
                "Enter this code on the page that you opened a moment ago:\n\nK7Q-4ZP\n\nThanks",
                "4ZP",
            ),
            ("Your security code", "Hi Ada,\n\n  WXRTQB\n", "WXRTQB"),
            ("Anmeldung", "Ihr Bestätigungscode lautet: 55 10 27", "10 27"),
            ("Connexion", "Votre code de vérification est 2019.", "2019"),
            ("Payment", "USE 7731 as your OTP", "7731"),
            (
                "Hello",
                "Sign in with this link:\nhttps://example.org/c/a8Kd93jfLq0x",
                "a8Kd93jfLq0x",
            ),
            ("Hello", "https://example.org/account/reset?token=abcdefg", "abcdefg"),
        ];
        for (title, text, secret) in cases {
            let masked = masked(title, text);
            assert!(!masked.contains(secret) && masked.contains("hidden]"), "{masked}");
        }
    }

    #[test]
    fn other_numbers_and_links_stay() {
        let texts = [
            "The door code is 4711. Log in to see your stay.",
            "Your booking reference is X7K9P2, confirmation code QX41ZP.",
            "The code in version 2048 is fine, see https://example.org/commit/a8d93f0e1b7c",
            "To log in, see https://example.org/help/how-to-log-in",
        ];
        for text in texts {
            assert_eq!(masked("Hello", text), format!("Hello\n{text}"));
        }
        assert_eq!(
            masked("", "Verification code: 123456 for order 778899 of 3 March 2025"),
            "\nVerification code: [code hidden] for order 778899 of 3 March 2025"
        );
    }
}
