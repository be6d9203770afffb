//! Labels say what a place knows about a signal: its folder, its flags, the owner's tags.
//! Those with a fixed meaning start with a backslash, as in IMAP.

pub const INBOX: &str = "\\inbox";
pub const SENT: &str = "\\sent";
pub const DRAFTS: &str = "\\drafts";
pub const SPAM: &str = "\\spam";
pub const TRASH: &str = "\\trash";
pub const UNREAD: &str = "\\unread";
pub const STARRED: &str = "\\starred";
pub const IMPORTANT: &str = "\\important";
pub const ANSWERED: &str = "\\answered";
/// What a note of the owner's is, if it is not a plain one.
pub const KEPT: &str = "\\kept";
pub const EXPENSE: &str = "\\expense";
pub const CHECK_IN: &str = "\\check-in";
pub const VAULT: &str = "\\vault";

/// The names that providers give these folders, in English, German, French and Spanish.
const NAMES: [(&str, &str); 8] = [
    (INBOX, "inbox|posteingang|boîte de réception|recibidos|bandeja de entrada"),
    (
        SENT,
        "sent|sent mail|sent items|sent messages|gesendet|gesendete elemente|gesendete objekte|\
         envoyés|messages envoyés|éléments envoyés|enviados|elementos enviados",
    ),
    (DRAFTS, "draft|drafts|entwurf|entwürfe|brouillon|brouillons|borrador|borradores"),
    (
        SPAM,
        "spam|junk|junk mail|junk email|junk e-mail|junk-e-mail|bulk mail|\
         courrier indésirable|indésirables|correo no deseado",
    ),
    (
        TRASH,
        "trash|bin|deleted items|deleted messages|papierkorb|gelöschte elemente|\
         corbeille|éléments supprimés|papelera|elementos eliminados",
    ),
    (UNREAD, "unread|ungelesen|non lus|no leídos"),
    (STARRED, "starred|markiert|suivis|destacados"),
    (IMPORTANT, "important|wichtig|importante"),
];

/// The label for a folder or a Gmail label. Names are compared whole: "Trash collection" is not Trash.
pub fn named(name: &str) -> String {
    let name = crate::text::one_line(name);
    let lower = name.to_lowercase();
    let bare = ["[gmail]/", "[google mail]/", "inbox/"]
        .iter()
        .find_map(|parent| lower.strip_prefix(parent))
        .unwrap_or(&lower);
    NAMES
        .iter()
        .find(|(_, names)| names.split('|').any(|known| known == bare))
        .map_or_else(|| name.trim_start_matches('\\').to_owned(), |(label, _)| (*label).to_owned())
}

/// The labels for IMAP's flags or JMAP's keywords. Those that programs set for themselves are left out.
pub fn of_flags<'a>(flags: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut labels = vec![UNREAD.to_owned()];
    for flag in flags {
        let own = flag.strip_prefix(['\\', '$']).map(str::to_ascii_lowercase);
        match own.as_deref() {
            Some("seen") => labels.retain(|label| label != UNREAD),
            Some("flagged") => labels.push(STARRED.into()),
            Some("answered") => labels.push(ANSWERED.into()),
            Some("draft") => labels.push(DRAFTS.into()),
            Some("deleted") => labels.push(TRASH.into()),
            Some("important") => labels.push(IMPORTANT.into()),
            Some(_) => {}
            None => labels.push(crate::text::one_line(flag)),
        }
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_have_a_fixed_meaning() {
        assert_eq!(named("Papierkorb"), TRASH);
        assert_eq!(named("[Gmail]/Sent Mail"), SENT);
        assert_eq!(named("Trash collection"), "Trash collection");
        assert_eq!(named("Work/Spam"), "Work/Spam");
    }
}
