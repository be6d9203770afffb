//! What the large mail providers need, and where their owners get it.

pub struct Provider {
    pub url: &'static str,
    /// What to call the secret when asking for it.
    pub secret: &'static str,
    pub steps: &'static str,
}

pub const FASTMAIL: Provider = Provider {
    url: "https://api.fastmail.com/jmap/session",
    secret: "API token",
    steps: "In Fastmail, open Settings > Privacy & Security > Manage API tokens, and make a JMAP token \
        with read-only access to Email and nothing else. The Basic plan has no API tokens.",
};

pub const GMAIL: Provider = Provider {
    url: "imaps://imap.gmail.com",
    secret: "App password",
    steps: "Turn on 2-Step Verification, then make an app password at https://myaccount.google.com/apppasswords. \
        Google has no read-only one: it could also send and delete mail, which hub never does. A Workspace \
        administrator may have turned them off. Gmail limits downloads, so hub fetches about 2 GB a day, newest first.",
};

pub const ICLOUD: Provider = Provider {
    url: "imaps://imap.mail.me.com",
    secret: "App-specific password",
    steps: "Make an app-specific password at https://account.apple.com under Sign-In and Security, which needs \
        two-factor authentication. Apple has no read-only one. --user is your iCloud Mail address, which may \
        differ from your Apple Account.",
};

pub const OUTLOOK: Provider = Provider {
    url: "imaps://outlook.office365.com",
    secret: "Sign-in",
    steps: "Outlook takes no passwords, so you need an application of your own. At https://entra.microsoft.com, open \
        App registrations > New registration, allow personal and work accounts, turn on \"Allow public client flows\" \
        under Authentication, and give its client id as --client-id. Registering needs an Azure or work account, and \
        a work account may need its administrator's consent. IMAP must be on in Outlook's settings.",
};
