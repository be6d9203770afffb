//! The search language, spelled as Gmail spells it. Whatever is not valid syntax is text.

use std::iter::Peekable;

/// Parentheses nested deeper than this are ignored.
const DEEPEST: usize = 32;

const OPERATORS: [&str; 19] = [
    "from",
    "to",
    "cc",
    "bcc",
    "subject",
    "title",
    "filename",
    "kind",
    "source",
    "label",
    "in",
    "is",
    "has",
    "larger",
    "smaller",
    "before",
    "after",
    "newer_than",
    "older_than",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    All(Vec<Query>),
    Any(Vec<Query>),
    Not(Box<Query>),
    Term(Term),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// In lower case, without its colon.
    pub operator: Option<String>,
    pub text: String,
    pub quoted: bool,
}

#[derive(Debug, PartialEq, Eq)]
enum Token {
    /// With the operator in `from:(ada OR bo)`.
    Open(Option<String>),
    Close,
    Or,
    Minus,
    Term(Term),
}

pub fn parse(text: &str) -> Query {
    all(&mut tokens(text).into_iter().peekable(), None)
}

impl Query {
    /// Whether all that it matches has to have something, and not only to lack something.
    pub fn is_narrow(&self) -> bool {
        match self {
            Self::All(parts) => parts.iter().any(Self::is_narrow),
            Self::Any(parts) => !parts.is_empty() && parts.iter().all(Self::is_narrow),
            Self::Not(_) => false,
            Self::Term(term) => {
                term.text.contains(char::is_alphanumeric)
                    && (term.operator.as_deref(), &*term.text.to_lowercase())
                        != (Some("in"), "anywhere")
            }
        }
    }
}

fn is_quote(c: char) -> bool {
    // Phones type the curly ones.
    matches!(c, '"' | '“' | '”' | '„' | '«' | '»')
}

fn tokens(text: &str) -> Vec<Token> {
    let (mut tokens, mut depth) = (Vec::new(), 0);
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if let Some(negated) = rest.strip_prefix('-').filter(|next| {
            next.starts_with(|c: char| {
                c.is_alphabetic() || c == '(' || is_quote(c) || c.is_numeric()
            })
        }) {
            tokens.push(Token::Minus);
            rest = negated;
        }
        let named = rest.split_once(':').filter(|(name, value)| {
            OPERATORS.iter().any(|known| known.eq_ignore_ascii_case(name))
                && !value.trim_start().is_empty()
        });
        let operator = named.map(|(name, _)| name.to_ascii_lowercase());
        rest = named.map_or(rest, |(_, value)| value.trim_start());
        if let Some(inside) = rest.strip_prefix('(') {
            depth += 1;
            tokens.extend((depth <= DEEPEST).then_some(Token::Open(operator)));
            rest = inside;
        } else if let Some(after) = rest.strip_prefix(')') {
            tokens.extend((1..=DEEPEST).contains(&depth).then_some(Token::Close));
            depth = depth.saturating_sub(1);
            rest = after;
        } else if let Some(inside) = rest.strip_prefix(is_quote) {
            let (phrase, after) = inside.split_once(is_quote).unwrap_or((inside, ""));
            tokens.push(Token::Term(Term { operator, text: phrase.to_owned(), quoted: true }));
            rest = after;
        } else {
            let (word, after) = rest.split_at(
                rest.find(|c: char| c.is_whitespace() || c == ')' || is_quote(c))
                    .unwrap_or(rest.len()),
            );
            match (word, &operator) {
                ("OR" | "|", None) => tokens.push(Token::Or),
                ("AND", None) => {}
                _ => tokens.push(Token::Term(Term {
                    operator,
                    text: word.to_owned(),
                    quoted: false,
                })),
            }
            rest = after;
        }
        rest = rest.trim_start();
    }
    tokens
}

/// Reads up to the closing parenthesis. As in Gmail, OR binds tighter than the space between terms.
fn all(tokens: &mut Peekable<impl Iterator<Item = Token>>, inherited: Option<&str>) -> Query {
    let mut groups: Vec<Vec<Query>> = Vec::new();
    let (mut negated, mut alternative) = (false, false);
    while let Some(token) = tokens.next() {
        let query = match token {
            Token::Close => break,
            Token::Minus => {
                negated = true;
                continue;
            }
            Token::Or
                if !groups.is_empty()
                    && tokens.peek().is_some_and(|next| *next != Token::Close) =>
            {
                alternative = true;
                continue;
            }
            // As in "Portland OR".
            Token::Or => Query::Term(Term {
                operator: inherited.map(str::to_owned),
                text: "or".into(),
                quoted: false,
            }),
            Token::Open(operator) => all(tokens, operator.as_deref().or(inherited)),
            Token::Term(term) => Query::Term(Term {
                operator: term.operator.or(inherited.map(str::to_owned)),
                ..term
            }),
        };
        let query = if std::mem::take(&mut negated) { Query::Not(Box::new(query)) } else { query };
        match groups.last_mut().filter(|_| std::mem::take(&mut alternative)) {
            Some(group) => group.push(query),
            None => groups.push(vec![query]),
        }
    }
    Query::All(
        groups
            .into_iter()
            .map(|mut group| if group.len() == 1 { group.remove(0) } else { Query::Any(group) })
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn outline(query: &Query) -> String {
        let join = |parts: &[Query], between| {
            format!("({})", parts.iter().map(outline).collect::<Vec<_>>().join(between))
        };
        match query {
            Query::All(parts) => join(parts, " & "),
            Query::Any(parts) => join(parts, " | "),
            Query::Not(inner) => format!("!{}", outline(inner)),
            Query::Term(term) => {
                format!("{}[{}]", term.operator.as_deref().unwrap_or_default(), term.text)
            }
        }
    }

    #[test]
    fn operators_group_as_in_gmail() {
        assert_eq!(
            outline(&parse("a b OR -c From:(ada OR bo) subject:“x y”")),
            "([a] & ([b] | ![c]) & ((from[ada] | from[bo])) & subject[x y])"
        );
    }

    #[test]
    fn broken_syntax_is_text() {
        assert_eq!(outline(&parse(") 12:30 re:x (a \"b")), "([12:30] & [re:x] & ([a] & [b]))");
        assert_eq!(outline(&parse("Portland OR")), "([Portland] & [or])");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_word_is_lost_to_syntax(before in r#"([-()"“:* é]|OR|from:){0,60}"#, after in r#"([-()"”:* 会]|OR|to:){0,20}"#) {
            let parsed = outline(&parse(&format!("{before} needle {after}")));
            prop_assert!(parsed.contains("needle"), "{}", parsed);
        }
    }
}
