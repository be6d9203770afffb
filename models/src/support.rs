//! Whether an answer's names, numbers and yes or no are those of the text that it cites.

use hub::text::words;

/// Words that start a sentence and name nothing.
const OPENERS: &str = "a an the it its this that these those there they their he his she her you your i we our yes no \
    not on in at by for from to of with as if and but so also both all each only one according after before since \
    when what who however then about around because please";
/// Each at the place of its value.
const NUMBER_WORDS: &str = "midnight - two three four five six seven eight nine ten eleven twelve";
const NEGATIONS: [&str; 12] =
    ["not", "no", "never", "t", "cannot", "nicht", "kein", "keine", "pas", "aucun", "ni", "nunca"];

/// Each as its parts, without the zeros that say nothing: "09:40" is 9 and 40, and "12.00" is 12.
fn numbers(text: &str) -> Vec<Vec<&str>> {
    let runs = text.split(|c: char| !c.is_ascii_digit() && !":.,".contains(c));
    let parts = runs.map(|run| {
        let mut parts: Vec<&str> =
            run.split([':', '.', ',']).filter(|part| !part.is_empty()).collect();
        parts.pop_if(|last| *last == "00");
        parts.iter_mut().take(1).for_each(|first| *first = first.trim_start_matches('0'));
        parts
    });
    parts.filter(|parts| !parts.is_empty()).collect()
}

/// Whether a sentence of `said` is one of the source's with its "not" left out.
fn drops_negation(said: &str, source: &str) -> bool {
    let denies = |words: &[String]| words.iter().any(|word| NEGATIONS.contains(&word.as_str()));
    let sentences = |text: &str| {
        Vec::from_iter(
            text.split(['.', '!', '?', '\n', ',', ';']).map(words).filter(|words| words.len() > 1),
        )
    };
    let source = sentences(source);
    sentences(said).iter().filter(|claim| !denies(claim)).any(|claim| {
        let mut like = source
            .iter()
            .filter(|sentence| claim.iter().all(|word| sentence.contains(word)))
            .peekable();
        like.peek().is_some() && like.all(|sentence| denies(sentence))
    })
}

pub fn is_borne_out(said: &str, source: &str, question: &str) -> bool {
    let given = format!("{source} {question}");
    let (known, figures) = (words(&given), numbers(&given));
    // The day in "14.03.2025" may stand alone, but neither half of a time.
    let is_figure = |number: &Vec<&str>| {
        figures.iter().any(|figure| {
            figure.concat() == number.concat()
                || (figure.len() == 3
                    && number.len() == 1
                    && figure.iter().any(|part| part.trim_start_matches('0') == number[0]))
        })
    };
    let is_known = |word: &String| {
        let shares_stem = |other: &String| {
            other.len().min(word.len()) >= 5 && (word.starts_with(other) || other.starts_with(word))
        };
        // Dates are written short in headers.
        let is_spelt_out =
            |other: &String| other.len() == 3 && word.starts_with(other) && is_calendar_word(word);
        known.iter().any(|other| other == word || shares_stem(other) || is_spelt_out(other))
    };
    let is_spelt_figure = |word: &String| match NUMBER_WORDS
        .split(' ')
        .position(|name| name == word.replace("noon", "twelve"))
    {
        Some(value) => {
            is_known(word) || is_figure(&vec![value.to_string().trim_start_matches('0')])
        }
        None => true,
    };
    let capitalised = said
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.starts_with(char::is_uppercase));
    let mut names = capitalised
        .flat_map(words)
        .filter(|word| !OPENERS.split_whitespace().any(|opener| opener == word));
    numbers(said).iter().all(is_figure)
        && words(said).iter().all(is_spelt_figure)
        && names.all(|name| is_known(&name))
        && !drops_negation(said, source)
}

fn is_calendar_word(word: &str) -> bool {
    let parse = |format: &str| jiff::fmt::strtime::parse(format, word).is_ok();
    parse("%B") || parse("%A")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_the_source_says_is_borne_out() {
        let source = "Fri 14 Mar\nThe ferry leaves at 09:40 from Pier 4. Tickets cost 1,012.00 euros. Dogs are not allowed. Ask Tom by 10.03.2025.";
        let holds = |said: &str| super::is_borne_out(said, source, "When is the ferry?");
        for said in [
            "It leaves at 9:40 from Pier four.",
            "Tickets are 1012 euros.",
            "No, dogs are not allowed.",
            "Ask Tom on Friday, 10 March.",
        ] {
            assert!(holds(said), "{said}");
        }
        for said in [
            "It leaves at 10:40.",
            "At 4:12.",
            "At 40.",
            "At seven.",
            "At noon.",
            "Hamburg is where.",
            "For Theodore.",
            "Ask Tim.",
            "Dogs are allowed.",
        ] {
            assert!(!holds(said), "{said}");
        }
    }
}
