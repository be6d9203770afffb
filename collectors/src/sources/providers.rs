//! What the large mail providers need, and where their owners get it.

/// A mail account, and the calendar and contacts that go with it.
pub struct Provider {
    pub name: &'static str,
    pub about: &'static str,
    pub mail: Service,
    /// What the others need, if it is not the mail's secret.
    pub second_secret: Option<Credential>,
    /// Each is added as a source of its own, named after the mail's and this word.
    pub others: &'static [(&'static str, Service)],
    pub credential: Credential,
}

pub struct Service {
    pub kind: &'static str,
    pub url: Option<&'static str>,
}

pub struct Credential {
    /// What to call it when asking for it.
    pub name: &'static str,
    pub steps: &'static str,
}

const fn at(kind: &'static str, url: &'static str) -> Service {
    Service { kind, url: Some(url) }
}

const SUBSCRIPTION: &[(&str, Service)] = &[("calendar", Service { kind: "ics", url: None })];

pub const PROVIDERS: [Provider; 4] = [
    Provider {
        name: "fastmail",
        about: "Mail and, with --user, calendars and contacts",
        mail: at("jmap", "https://api.fastmail.com/jmap/session"),
        credential: Credential {
            name: "API token",
            steps: "In Fastmail, open Settings > Privacy & Security > Manage API tokens, and make a JMAP token \
                with read-only access to Email and nothing else. The Basic plan has no API tokens.",
        },
        second_secret: Some(Credential {
            name: "App password",
            steps: "Calendars and contacts take no token. Under Settings > Privacy & Security > Manage app \
                passwords, make one with access to CalDAV and CardDAV.",
        }),
        others: &[
            ("calendar", at("caldav", "https://caldav.fastmail.com")),
            ("contacts", at("carddav", "https://carddav.fastmail.com")),
        ],
    },
    Provider {
        name: "gmail",
        about: "Mail and a calendar: --user",
        mail: at("imap", "imaps://imap.gmail.com"),
        credential: Credential {
            name: "App password",
            steps: "Turn on 2-Step Verification, then make an app password at https://myaccount.google.com/apppasswords. \
                Google has no read-only one: it could also send and delete mail, which hub never does. A Workspace \
                administrator may have turned them off. Gmail limits downloads, so hub fetches about 2 GB a day, newest first.",
        },
        second_secret: Some(Credential {
            name: "Secret address of your calendar",
            steps: "In Google Calendar's settings, pick your calendar, and under \"Integrate calendar\" copy the \
                \"Secret address in iCal format\".",
        }),
        others: SUBSCRIPTION,
    },
    Provider {
        name: "icloud",
        about: "Mail, calendars and contacts: --user",
        mail: at("imap", "imaps://imap.mail.me.com"),
        credential: Credential {
            name: "App-specific password",
            steps: "Make an app-specific password at https://account.apple.com under Sign-In and Security, which needs \
                two-factor authentication. Apple has no read-only one. --user is your iCloud Mail address, which may \
                differ from your Apple Account.",
        },
        second_secret: None,
        others: &[
            ("calendar", at("caldav", "https://caldav.icloud.com")),
            ("contacts", at("carddav", "https://contacts.icloud.com")),
        ],
    },
    Provider {
        name: "outlook",
        about: "Mail and a calendar: --user and --client-id",
        mail: at("imap", "imaps://outlook.office365.com"),
        credential: Credential {
            name: "Sign-in",
            steps: "Outlook takes no passwords, so you need an application of your own. At https://entra.microsoft.com, open \
                App registrations > New registration, allow personal and work accounts, turn on \"Allow public client flows\" \
                under Authentication, and give its client id as --client-id. Registering needs an Azure or work account, and \
                a work account may need its administrator's consent. IMAP must be on in Outlook's settings.",
        },
        second_secret: Some(Credential {
            name: "ICS link of your calendar",
            steps: "In Outlook on the web, open Settings > Calendar > Shared calendars, publish your calendar with \
                all details, and copy its ICS link.",
        }),
        others: SUBSCRIPTION,
    },
];

/// What opens a mail of the account at `location`, with `{id}` for its Message-ID.
pub fn mail_link(location: &str, user: Option<&str>) -> Option<String> {
    let user = percent_encoding::utf8_percent_encode(
        user.unwrap_or("0"),
        percent_encoding::NON_ALPHANUMERIC,
    );
    let links = [
        (
            "imap.gmail.com",
            format!("https://mail.google.com/mail/?authuser={user}#search/rfc822msgid%3A{{id}}"),
        ),
        (".fastmail.com", "https://app.fastmail.com/mail/search:msgid%3A{id}".into()),
        // Apple Mail's own scheme.
        (".mail.me.com", "message:%3C{id}%3E".into()),
    ];
    links.into_iter().find(|(host, _)| location.contains(host)).map(|(_, link)| link)
}
