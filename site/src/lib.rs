//! A set of pages as a private web site: in a folder, or served on this machine.

mod serve;

use std::collections::BTreeMap;
use std::path::Path;

use hub::{Result, files};
pub use serve::Server;

pub struct Site {
    pages: BTreeMap<String, String>,
    content_policy: String,
}

impl Site {
    pub fn new(pages: impl IntoIterator<Item = (String, String)>, content_policy: &str) -> Self {
        Self {
            pages: pages.into_iter().collect(),
            content_policy: format!("{content_policy}; frame-ancestors 'none'"),
        }
    }

    pub fn page_names(&self) -> Vec<String> {
        self.pages.keys().cloned().collect()
    }

    /// Sent with every page, wherever it is served.
    fn headers(&self) -> [(&'static str, &str); 6] {
        [
            ("Content-Security-Policy", &self.content_policy),
            ("Cache-Control", "private, no-store"),
            ("Referrer-Policy", "no-referrer"),
            ("X-Content-Type-Options", "nosniff"),
            ("X-Frame-Options", "DENY"),
            ("X-Robots-Tag", "noindex, nofollow"),
        ]
    }

    /// Writes the pages that differ, and the headers as the `_headers` file that static hosts read.
    pub fn write(&self, folder: &Path) -> Result<()> {
        files::create_folder(folder)?;
        let rules = self.headers().iter().fold("/*\n".to_owned(), |rules, (name, value)| {
            rules + &format!("  {name}: {value}\n")
        });
        for (name, content) in self.pages.iter().chain([(&"_headers".to_owned(), &rules)]) {
            let path = folder.join(name);
            if !std::fs::read(&path).is_ok_and(|old| old == content.as_bytes()) {
                files::replace(&path, content.as_bytes())?;
            }
        }
        Ok(())
    }
}
