//! Trouble that stops a whole command (exit code 2). A failing test is not an error: it is data.

use std::fmt::Display;
use std::path::Path;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub trait Context<T> {
    /// Words the error as "cannot VERB PATH: cause".
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error(format!("cannot {verb} {}: {cause}", path.display())))
    }
}

macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::error::Error(format!($($format)*))) };
}
pub(crate) use bail;
