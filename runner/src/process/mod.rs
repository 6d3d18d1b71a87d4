//! Child processes that cannot outlive their test, and stopping on a signal.

pub mod cancel;
mod child;
mod exit;
pub mod inspect;
mod keeper;
pub mod suspension;
pub mod test_wrapper;
pub mod time_bound;
pub mod trace;

pub use child::{Child, Finished, TAIL_BYTES, run};
pub use exit::Exit;
pub use keeper::{Keeper, Streams};

use std::collections::BTreeMap;
use std::os::fd::RawFd;
use std::path::PathBuf;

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
    /// For a message that goes into the results. A target's arguments may hold the value of a
    /// variable, so only the program and its plain options are shown.
    pub fn shown(&self) -> String {
        let is_plain_option =
            |word: &&String| word.starts_with("--") && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let shown = 1 + self.argv.iter().skip(1).take_while(is_plain_option).count();
        let rest = if shown < self.argv.len() { " ..." } else { "" };
        shell_words(&self.argv[..shown.min(self.argv.len())]) + rest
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
    let mut env = Environment::new();
    for (name, value) in std::env::vars_os() {
        if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string())
            && wanted(&name)
        {
            env.insert(name, value);
        }
    }
    env
}

/// For a child that was just forked. Fails if `parent` has died already.
fn die_with_parent(parent: nix::unistd::Pid) -> std::io::Result<()> {
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?;
    if nix::unistd::getppid() == parent { Ok(()) } else { Err(std::io::ErrorKind::BrokenPipe.into()) }
}
