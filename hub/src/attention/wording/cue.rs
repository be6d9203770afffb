//! The things that wording can tell. Each language's file has a list of phrases for each.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cue {
    /// Small words by which the language is recognised.
    Common,
    /// Cancels a statement that closely follows: "has not been paid".
    Negation,
    /// Cancels a statement later in its sentence: "if your flight is cancelled".
    Condition,
    You,
    Me,
    Request,
    /// Asks without asking: "the only thing missing is your signature".
    Need,
    /// Asks again.
    Chaser,
    /// Marks a question as one that wants an answer.
    Question,
    /// Looks like a question or request, and asks for nothing.
    Courtesy,
    /// Marks a question as one that may want none.
    Rhetoric,
    /// Is put to whoever feels like it.
    Anyone,
    /// Is put to each member of a group.
    Everyone,
    NoAnswer,
    /// Takes back or closes what was asked before.
    Resolved,
    Social,
    /// A machine passes on what a person wrote.
    Relayed,
    /// Answers something that was asked in another thread.
    Answer,
    /// Replies without answering.
    Holding,
    Promise,
    /// Is a promise only with a deadline.
    Intent,
    /// An absence note.
    Away,
    /// Adds another matter to the mail before it.
    Addendum,
    /// Hints that the mail before it no longer holds.
    Reversal,
    /// Is about handing something over.
    Sending,
    /// Greets a whole group.
    Greeting,
    /// A line after which there is only a signature.
    Farewell,
    Bill,
    Overdue,
    FailedPayment,
    Paid,
    /// The money is taken without the reader doing anything.
    Automatic,
    ChangedPlan,
    /// Hints at a changed plan.
    Shift,
    Apology,
    /// Something that can be booked, and so changed.
    Booking,
    /// Something that the reader has to do.
    Duty,
    /// It has not been done yet.
    Lacking,
    /// What happens if it is not done.
    Consequence,
    Signature,
    Promotion,
    /// A seller or recruiter writing as if to an acquaintance.
    Pitch,
    Fraud,
    SignIn,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cues(u64);

impl Cues {
    pub fn insert(&mut self, cue: Cue) {
        self.0 |= 1 << cue as u8;
    }

    pub fn contains(self, cue: Cue) -> bool {
        self.0 & (1 << cue as u8) != 0
    }
}
