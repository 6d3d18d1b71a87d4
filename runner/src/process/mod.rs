//! Child processes that cannot outlive their test, and stopping on a signal.

pub mod cancel;
mod child;
mod keeper;
mod leash;

pub use child::{Child, run};
pub use leash::{Exit, Leash};

use std::collections::BTreeMap;
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::process::Command;

pub type Environment = BTreeMap<String, String>;

/// A command line with everything around it spelled out: nothing is inherited.
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Environment,
    pub folder: PathBuf,
    /// Lock files to hold until the last of its processes is dead, even if the runner is killed.
    pub locks: Vec<RawFd>,
}

impl Invocation {
    pub fn shown(&self) -> String {
        shell_words(&self.argv)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.argv.first().map_or("", String::as_str));
        command.args(self.argv.iter().skip(1));
        command.env_clear().envs(&self.env).current_dir(&self.folder);
        command
    }
}

/// The words as a shell would need them.
pub fn shell_words<S: AsRef<str>>(words: &[S]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(S::as_ref)).unwrap_or_default()
}

/// The runner's own values of these variables. `NAME_*` stands for all with that prefix.
pub fn inherited(names: &[String]) -> Environment {
    let wanted = |name: &str| {
        names.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == pattern,
        })
    };
    let text =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    text.filter(|(name, _)| wanted(name)).collect()
}
