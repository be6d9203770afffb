//! Small operations on text that several crates share.

use unicode_normalization::UnicodeNormalization;

/// Characters that take no room, which campaigns use as padding and spoofers to reorder text.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'
        | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// `text` with `\n` line ends and without the control characters that could drive a terminal.
pub fn clean(text: &str) -> String {
    // Without an early exit, this test runs on many bytes at a time.
    let is_plain = |bytes: &[u8]| {
        bytes.iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~' | b'\n' | b'\t'))
    };
    if text.as_bytes().chunks(256).all(is_plain) {
        return text.to_owned();
    }
    let mut out = String::with_capacity(text.len());
    let mut kept = 0;
    for (at, c) in text.char_indices() {
        if (c.is_control() && c != '\n' && c != '\t') || (!c.is_ascii() && is_invisible(c)) {
            out.push_str(&text[kept..at]);
            kept = at + c.len_utf8();
            if c == '\u{c}'
                || (c == '\r'
                    && !text[kept..].starts_with('\n')
                    && !text[kept..].starts_with("\r\n"))
            {
                out.push('\n');
            }
        }
    }
    out.push_str(&text[kept..]);
    out
}

/// `text` cleaned, on one line, with single spaces.
pub fn one_line(text: &str) -> String {
    let cleaned = clean(text);
    if cleaned.is_ascii()
        && !cleaned.contains(['\n', '\t'])
        && !cleaned.contains("  ")
        && cleaned.trim().len() == cleaned.len()
    {
        return cleaned;
    }
    cleaned.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters of `text`, cut at a space where there is one nearby.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let end = text.char_indices().nth(limit.saturating_sub(1)).map_or(0, |(at, _)| at);
    let cut = text[..end].rfind(' ').filter(|&space| space > end / 2).unwrap_or(end);
    format!("{}…", text[..cut].trim_end_matches([' ', ',', ';', ':']))
}

/// Appends `c` in the form in which words are compared: lower case and without accents.
#[inline]
pub fn push_folded(c: char, out: &mut String) {
    if c.is_ascii() { out.push(c.to_ascii_lowercase()) } else { push_unaccented(c, out) }
}

fn push_unaccented(c: char, out: &mut String) {
    for part in std::iter::once(c).nfkd().flat_map(char::to_lowercase) {
        match part {
            // Only accents go. The marks of Indic and Thai scripts are vowels.
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{655}' => {}
            'ß' => out.push_str("ss"),
            'æ' => out.push_str("ae"),
            'œ' => out.push_str("oe"),
            'ø' => out.push('o'),
            'ł' => out.push('l'),
            'đ' | 'ð' => out.push('d'),
            'ı' => out.push('i'),
            'ς' => out.push('σ'),
            '’' => out.push('\''),
            other => out.push(other),
        }
    }
}

/// `text` in lower case and without accents.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut out = String::with_capacity(text.len());
    text.chars().for_each(|c| push_folded(c, &mut out));
    if out.is_ascii() { out } else { out.nfc().collect() }
}

/// The folded words of `text`.
pub fn words(text: &str) -> Vec<String> {
    fold(text)
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The folded words of `text`, joined by hyphens: at most `limit` bytes, and safe as a file name.
pub fn slug(text: &str, limit: usize) -> String {
    let folded = fold(text).replace('\'', "");
    let words: Vec<_> =
        folded.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let joined = words.join("-");
    let end = joined.floor_char_boundary(limit);
    let cut = if end < joined.len() { joined[..end].rfind('-').unwrap_or(end) } else { end };
    joined[..cut].to_owned()
}

/// A note's front matter, without its fences, and the rest. Unclosed front matter is just text.
pub fn split_front_matter(note: &str) -> (&str, &str) {
    let mut lines = note.split_inclusive('\n');
    let Some(fence) = lines.next().filter(|line| line.trim_end() == "---") else {
        return ("", note);
    };
    let mut end = fence.len();
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return (&note[fence.len()..end], &note[end + line.len()..]);
        }
        end += line.len();
    }
    ("", note)
}

/// A number for people: grouped thousands and at most two decimals.
pub fn number(value: f64) -> String {
    let fixed = format!("{:.2}", value.abs());
    let (whole, fraction) = fixed.split_once('.').unwrap_or((&fixed, ""));
    let mut out = String::from(if value <= -0.005 { "-" } else { "" });
    for (at, digit) in whole.chars().enumerate() {
        if at > 0 && (whole.len() - at) % 3 == 0 {
            out.push(',');
        }
        out.push(digit);
    }
    match fraction.trim_end_matches('0') {
        "" => out,
        decimals => format!("{out}.{decimals}"),
    }
}

/// "1 message", "2,000 messages".
pub fn count(amount: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(amount as f64), if amount == 1 { "" } else { "s" })
}

/// The `parts` that are not empty, with `between` between them.
pub fn listed(parts: impl IntoIterator<Item = impl Into<String>>, between: &str) -> String {
    let parts: Vec<String> =
        parts.into_iter().map(Into::into).filter(|part| !part.is_empty()).collect();
    parts.join(between)
}

/// Whether a folded English word is in any sentence, whatever that is about.
pub fn is_filler(word: &str) -> bool {
    const FILLERS: &str = "a about after all also am an and any are as at be been before but by can could did do \
        does for from get go going got had has have he her his how i if in into is it its just know last like \
        long many me mine more most much my need next no not of on or our please say said she should so some tell \
        than that the their them then there these they this to told up us want was we were what whats when where \
        which who whom whose why will with would you your";
    FILLERS.split_whitespace().any(|filler| filler == word)
}

/// `text` with a capital first letter.
pub fn capitalize(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map(|first| first.to_uppercase().chain(chars).collect()).unwrap_or_default()
}

/// As one line of at most `limit` characters, with no web address in it.
pub fn without_links(words: &str, limit: usize) -> String {
    let is_address = |word: &str| {
        let host = word.split_once('/').map_or("", |(host, _)| host);
        let has_domain = host.rsplit_once('.').is_some_and(|(_, end)| {
            end.len() > 1 && end.bytes().all(|byte| byte.is_ascii_lowercase())
        });
        has_domain || word.contains("://") || word.to_lowercase().contains("www.")
    };
    shorten(&listed(one_line(words).split(' ').filter(|word| !is_address(word)), " "), limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clean_removes_what_could_drive_a_terminal() {
        assert_eq!(clean("a\x1b[31mb\r\nc\rd\u{202e}\u{9b}\te"), "a[31mb\nc\nd\te");
    }

    #[test]
    fn fold_ignores_case_accents_and_composition() {
        assert_eq!(fold("Zürich STRAßE Łódź"), "zurich strasse lodz");
        assert_eq!(fold("cafe\u{301}"), fold("CAFÉ"));
        assert_eq!(fold("データ 한국"), "データ 한국");
    }

    #[test]
    fn slugs_are_short_and_stay_in_their_folder() {
        assert_eq!(slug("../../Zoë's café: 2/3", 60), "zoes-cafe-2-3");
        assert_eq!(slug("one two three", 9), "one-two");
        assert_eq!(slug("会議のお知らせ", 7), "会議");
    }

    #[test]
    fn numbers_and_cuts_read_well() {
        assert_eq!(number(1234567.0), "1,234,567");
        assert_eq!(number(-79.504), "-79.5");
        assert_eq!(shorten("one two, three four", 12), "one two…");
    }
}
