//! Splits text into the words that are indexed and searched: lower case, without accents, and as
//! they are spelled. Other forms of a word are found when searching, so phrases stay exact.

use hub::text::{fold, push_folded};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

/// Longer words are cut here, in mail and in queries alike.
const LONGEST_WORD: usize = 40;
const LONGEST_ADDRESS: usize = 254;

#[derive(Clone, Default)]
pub struct Splitter;

impl Tokenizer for Splitter {
    type TokenStream<'a> = Words<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Words<'a> {
        Words::new(text)
    }
}

/// Scripts that are written without spaces give overlapping pairs of characters, then their last
/// character alone. An email address gives its parts, and also itself as one word.
pub struct Words<'a> {
    text: &'a str,
    at: usize,
    token: Token,
}

pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{1049}' | '\u{1100}'..='\u{11ff}' | '\u{1780}'..='\u{17d3}'
        | '\u{3005}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '\u{3131}'..='\u{318e}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{323af}')
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36f}' | '\u{93c}' | '\u{94d}')
}

/// The length of the first character of `text`, with the marks and letters that compose with it.
fn cluster(text: &str) -> usize {
    let composes = |c: char| {
        matches!(c, '\u{1160}'..='\u{11ff}' | '\u{3099}' | '\u{309a}' | '\u{ff9e}' | '\u{ff9f}')
    };
    text.char_indices()
        .skip(1)
        .take(4)
        .find(|(_, c)| !composes(*c))
        .map_or_else(|| text.chars().take(5).map(char::len_utf8).sum(), |(at, _)| at)
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, token: Token::default() }
    }

    fn spaced_word(&mut self) {
        let rest = &self.text[self.at..];
        let ascii = rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let word = &mut self.token.text;
        word.push_str(&rest[..ascii.min(LONGEST_WORD)]);
        word.make_ascii_lowercase();
        self.at += ascii;
        if rest.as_bytes().get(ascii).is_some_and(|byte| !byte.is_ascii()) {
            for c in rest[ascii..].chars().take_while(|&c| is_word(c) && !is_unspaced(c)) {
                self.at += c.len_utf8();
                if word.len() < LONGEST_WORD {
                    push_folded(c, word);
                }
            }
            word.retain(is_word);
        }
        self.token.offset_to = self.at;
    }

    fn pair(&mut self) {
        let start = self.at;
        self.at += cluster(&self.text[start..]);
        let rest = &self.text[self.at..];
        // These scripts are wrapped in the middle of words.
        let next = rest
            .strip_prefix('\n')
            .filter(|_| !self.text[start..].starts_with(|c| matches!(c, '\u{ac00}'..='\u{d7a3}')))
            .unwrap_or(rest);
        let second = if next.starts_with(is_unspaced) { &next[..cluster(next)] } else { "" };
        self.token.text.extend([&self.text[start..self.at], second]);
        if !self.token.text.chars().all(|c| matches!(c, '\u{3041}'..='\u{3096}' | '\u{30a1}'..='\u{30fc}' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')) {
            self.token.text = fold(&self.token.text);
        }
        self.token.offset_to =
            if second.is_empty() { self.at } else { self.text.len() - next.len() + second.len() };
    }

    /// Reads the address around the `@` at the current place, if it is in one.
    fn address(&mut self) -> bool {
        let (head, tail) = (&self.text.as_bytes()[..self.at], &self.text.as_bytes()[self.at + 1..]);
        let local = head
            .iter()
            .rev()
            .take(LONGEST_ADDRESS)
            .take_while(|b| b.is_ascii_alphanumeric() || b"._+-=".contains(b))
            .count();
        let domain = tail
            .iter()
            .take(LONGEST_ADDRESS)
            .take_while(|b| b.is_ascii_alphanumeric() || b".-".contains(b))
            .count();
        let local = self.text[self.at - local..self.at]
            .trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let domain = self.text[self.at + 1..][..domain].trim_end_matches(['.', '-']);
        if local.is_empty() || !domain.contains('.') {
            return false;
        }
        (self.token.offset_from, self.token.offset_to) =
            (self.at - local.len(), self.at + 1 + domain.len());
        self.token.text.push_str(&self.text[self.token.offset_from..self.token.offset_to]);
        self.token.text.make_ascii_lowercase();
        true
    }
}

impl TokenStream for Words<'_> {
    fn advance(&mut self) -> bool {
        self.token.text.clear();
        loop {
            let skipped = self.text.as_bytes()[self.at..]
                .iter()
                .take_while(|b| b.is_ascii() && !b.is_ascii_alphanumeric() && **b != b'@');
            self.at += skipped.count();
            let Some(c) = self.text[self.at..].chars().next() else { return false };
            self.token.offset_from = self.at;
            if c == '@' {
                let found = self.address();
                self.at += 1;
                if found {
                    return true;
                }
            } else if !c.is_ascii() && is_unspaced(c) {
                self.pair();
            } else if is_word(c) {
                self.spaced_word();
            } else {
                self.at += c.len_utf8();
            }
            if !self.token.text.is_empty() {
                self.token.position = self.token.position.wrapping_add(1);
                return true;
            }
        }
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

/// The words to look for when someone types `text`, each with its position.
pub fn sought(text: &str) -> Vec<(usize, String)> {
    let mut all = Vec::new();
    Words::new(text).process(&mut |token| all.push(token.clone()));
    let whole = text.trim_matches(|c: char| !c.is_alphanumeric());
    if let Some(address) =
        all.iter().find(|token| token.text.contains('@') && token.text.eq_ignore_ascii_case(whole))
    {
        return vec![(0, address.text.clone())];
    }
    all.retain(|token| !token.text.contains('@'));
    // A run's last character is already in its last pair, and in a mail the run may go on.
    all.dedup_by(|next, previous| next.offset_to == previous.offset_to);
    all.into_iter().map(|token| (token.position, token.text)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn indexed(text: &str) -> String {
        let mut words = Vec::new();
        Words::new(text).process(&mut |token| words.push(token.text.clone()));
        words.join(" ")
    }

    #[test]
    fn words_lose_case_and_accents() {
        assert_eq!(indexed("Cafe\u{301}, ZÜRICH: INV-2024/0042"), "cafe zurich inv 2024 0042");
    }

    #[test]
    fn unspaced_scripts_give_pairs_however_they_are_composed() {
        assert_eq!(indexed("新しいPC"), "新し しい い pc");
        assert_eq!(indexed("ﾃﾞｰﾀ"), indexed("テ\u{3099}ータ"));
        assert_eq!(sought("データ"), [(0, "デー".to_owned()), (1, "ータ".to_owned())]);
    }

    #[test]
    fn an_address_is_also_one_word() {
        assert_eq!(indexed("<Ana.R@example.org>."), "ana r ana.r@example.org example org");
        assert_eq!(sought("Ana.R@example.org,"), [(0, "ana.r@example.org".to_owned())]);
        assert_eq!(sought("@example.org").len(), 2);
    }
}
