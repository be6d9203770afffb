use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store failed: {0}")]
    Sqlite(rusqlite::Error),
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("{0} was written by a newer hub and was left untouched; upgrade hub to open it")]
    Newer(PathBuf),
    #[error("{path}: {cause}")]
    File { path: PathBuf, cause: io::Error },
    #[error("no signal has the id {0:?}; `hub search` lists ids")]
    UnknownId(String),
    #[error("several signals have an id that starts with {0:?}; type more of it")]
    AmbiguousId(String),
    /// Input that cannot be used. The text says why and what to do.
    #[error("{0}")]
    Refused(String),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

/// Names the file in an I/O error.
pub trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File { path: path.to_owned(), cause })
    }
}
