//! The words that give a secret away. Lists are split at `|`.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

/// Words for a code, also as the end of a longer word. The finder folds only ASCII case.
const CODE_WORDS: &str = "code|código|CÓDIGO|codigo|codice|clave|kod|koodi|код|Код|КОД|コード|验证码|驗證碼|인증번호|\
    pin|otp|2fa|tan|token|password|passwort|kennwort";
const SIGNING_IN: &str = "sign in|sign-in|signin|signing in|signing up|get signed in|browser window|log in|log-in|login|logging in|verify your|\
    verify it|verify that it|verification|confirm your email|confirm your e-mail|confirm your account|\
    confirm your identity|it's you|do not share|don't share|don’t share|never share|expires in|anmelden|anmeldung|\
    einloggen|minuten gültig|connexion|connecter|iniciar sesión|inicio de sesión|inloggen|accedi";
/// Only a mail with a secret link says these.
const SECRET_LINK: &str = "magic link|secure link|login link|sign-in link|sign in link|link expires|link will expire|\
    link is valid|reset your password|reset password|password reset|set password|set your password|new password|\
    activate your account|verify your email|verify email|access your account|passwort zurücksetzen|neues passwort|\
    anmeldelink|réinitialiser|lien de connexion|restablecer|signs you in|logs you in|sign me in|log me in|\
    anyone with this link|anyone with the link|link is personal|personal link|link is unique|unique to you|link works once|\
    review and sign|signature requested|meldet sie an|persönlicher link|lien personnel|vous connecte|enlace personal";
/// Only what is used once says these.
const FLEETING: &str = "works once|only once|single use|single-use|within 5 minutes|within 10 minutes|within 15 minutes|\
    for 5 minutes|for 10 minutes|for 15 minutes|five minutes|ten minutes|fifteen minutes";
/// Only a code comes with this warning.
const GUARDED: &str = "never ask you for it|to ask for it|to ask you for it|never ask for \
                       it|never share it|ne vous le demandera";

/// The lists below are matched, folded, against the starts of words.
///
/// Beside a word for a code, these make it a one-time code.
pub static QUALIFIERS: LazyLock<Phrases> = LazyLock::new(|| {
    Phrases::new(
        "verif|weryfik|secur|segur|sicur|sicherheit|login|log in|inlog|sign in|signin|anmeld|\
    connexion|inicio|authent|authori|activat|aktivier|reset|recovery|backup|one time|single use|einmal|engang|\
    usage unique|un solo uso|validation|bestatig|freigabe|zugang|access|acceso|launch|guard|2fa|two factor|two step|\
    2 step|temporar|подтвержд|認証|確認|otp|passcode|mtan|smstan|验证码|驗證碼|인증번호",
    )
});
pub static YOURS: LazyLock<Phrases> = LazyLock::new(|| {
    Phrases::new("your|ihr|dein|votre|ton |tu |su |seu |tuo |je |uw |din |twoj|ваш")
});
/// Near any code, these make it one that opens a place or a call, which the owner needs to see.
pub static PLACES: LazyLock<Phrases> = LazyLock::new(|| {
    Phrases::new(
        "door|gate|lock |locker|lockbox|keybox|key box|key safe|alarm|wifi|wi fi|building|garage|tur |\
    turcode|haustur|schlussel|porte |immeuble|digicode|puerta|del portal|apartment|appartement|apartamento|wohnung|entrance|meeting|zoom|webinar|teams|webex|dial in",
    )
});
/// Near a code with no qualifier, or just before a number, these make it something else.
pub static ERRANDS: LazyLock<Phrases> = LazyLock::new(|| {
    Phrases::new(
        "order|booking|reserv|flight|hotel|ref |reference|invoice|receipt|ticket|tracking|parcel|\
    customer|pickup|collect|promo|discount|voucher|coupon|checkout|zip|postal|post code|area code|dress|error|status|\
    exit|source|phone|call |tel |ending|suite|port |bestell|buchung|rechnung|commande|pedido",
    )
});

/// These name a code for a door, whatever else is said of it.
pub static DOOR_CODES: LazyLock<Phrases> =
    LazyLock::new(|| Phrases::new("door code|door pin|gate code|lock code|turcode"));
/// Near a code, these make it one that releases money.
pub static APPROVALS: LazyLock<Phrases> = LazyLock::new(|| {
    Phrases::new(
        "to approve|to authori|confirm your payment|confirm the payment|confirm your purchase|confirm the transaction|\
    freizugeben|freigeben|zahlung zu bestatigen|pour valider|pour confirmer|pour autoriser|para confirmar|para autorizar|para aprobar",
    )
});
/// These outweigh a place: a code for signing in to a meeting service is still a secret.
pub static SURE_QUALIFIERS: LazyLock<Phrases> =
    LazyLock::new(|| Phrases::new("verif|login|sign in|one time|otp|authent"));
pub static SHORT_LIVED: LazyLock<Phrases> =
    LazyLock::new(|| Phrases::new("one time|temporar|einmal"));
/// What follows "your code is" without being the code.
pub static NO_SECRETS: LazyLock<Phrases> = LazyLock::new(|| {
    Phrases::new("below|above|here|ready|valid|invalid|expired|attached|required|incorrect|unten")
});

pub struct Phrases(AhoCorasick);

impl Phrases {
    fn new(list: &str) -> Self {
        Self(AhoCorasick::new(list.split('|')).expect("the phrases are few and short"))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    CodeWord,
    SigningIn,
    SecretLink,
    Fleeting,
    Guarded,
}

impl Cue {
    pub fn is_of_signing_in(self) -> bool {
        matches!(self, Self::SigningIn | Self::SecretLink)
    }
}

static FINDER: LazyLock<(AhoCorasick, Vec<Cue>)> = LazyLock::new(|| {
    let lists = [
        (CODE_WORDS, Cue::CodeWord),
        (FLEETING, Cue::Fleeting),
        (GUARDED, Cue::Guarded),
        (SIGNING_IN, Cue::SigningIn),
        (SECRET_LINK, Cue::SecretLink),
    ];
    let (phrases, cues): (Vec<_>, Vec<_>) = lists
        .into_iter()
        .flat_map(|(list, cue)| list.split('|').map(move |phrase| (phrase, cue)))
        .unzip();
    let mut builder = AhoCorasick::builder();
    builder
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(AhoCorasickKind::DFA));
    (builder.build(phrases).expect("the phrases are few and short"), cues)
});

/// The cues in a text, in order.
#[derive(Default)]
pub struct Cues(pub Vec<(Cue, Range<usize>)>);

impl Cues {
    pub fn find(text: &str) -> Self {
        let (finder, cues) = &*FINDER;
        let is_word = |(cue, range): &(Cue, Range<usize>)| {
            let word = &text[range.clone()];
            let ends = !text[range.end..]
                .trim_start_matches('s')
                .starts_with(|c: char| c.is_ascii_alphanumeric());
            let starts = !text[..range.start].ends_with(char::is_alphanumeric);
            // German, Dutch and Swedish join words, but "spin" and "Titan" hold no code.
            let may_be_joined =
                *cue == Cue::CodeWord && (word.len() > 3 || matches!(word, "kod" | "TAN"));
            ends && (starts || may_be_joined) && !matches!(word, "tan" | "Tan")
        };
        Self(
            finder
                .find_iter(text)
                .map(|found| (cues[found.pattern()], found.range()))
                .filter(is_word)
                .collect(),
        )
    }

    pub fn has(&self, cue: Cue) -> bool {
        self.0.iter().any(|(found, _)| *found == cue)
    }
}

/// Whether a word of `text` starts with a phrase of `list`, whatever its case, accents and line breaks.
pub fn mentions(text: &str, list: &Phrases) -> bool {
    let folded = hub::text::fold(text);
    let mut spaced = String::with_capacity(folded.len() + 2);
    for word in folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        spaced.extend([" ", word]);
    }
    spaced.push(' ');
    // Chinese and Japanese words start after no space.
    let starts_word =
        |at: usize| spaced.as_bytes()[at - 1] == b' ' || !spaced.as_bytes()[at].is_ascii();
    list.0.find_overlapping_iter(&spaced).any(|found| starts_word(found.start()))
}
