//! The lock that ROCgdb's DejaGnu suite takes for all GPUs at once: a file that is made by
//! exclusive create and deleted afterwards.

use crate::files::Cannot;
use anyhow::Result;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

const FILE: &str = "gpu-parallel.lock";
/// For this long, further tests join a hold. Then it is let run out, so that DejaGnu gets a turn.
const TURN: Duration = Duration::from_secs(30);
/// How long the file then stays away. DejaGnu looks for it every 10 ms.
const GAP: Duration = Duration::from_millis(50);

pub struct DejaGnuLock {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    current: Option<(Weak<Hold>, Instant)>,
    not_before: Option<Instant>,
}

/// A leftover file would block DejaGnu for ever. So a janitor deletes it once every copy of its
/// input pipe is closed, which also happens when the runner is killed.
pub struct Hold {
    janitor: Child,
}

impl DejaGnuLock {
    pub fn new(folder: PathBuf) -> Self {
        Self { path: folder.join(FILE), state: Mutex::default() }
    }

    pub fn describe(&self) -> String {
        format!("{}; delete that file if no DejaGnu test is running", self.path.display())
    }

    /// Whether the file is there, and not by this run's doing.
    pub fn is_held_elsewhere(&self) -> bool {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.current.as_ref().is_none_or(|(hold, _)| hold.strong_count() == 0) && self.path.exists()
    }

    pub fn try_hold(&self) -> Result<Option<Arc<Hold>>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((hold, since)) = &state.current {
            if let Some(hold) = hold.upgrade() {
                return Ok((since.elapsed() < TURN).then_some(hold));
            }
            *state = State { current: None, not_before: Some(Instant::now() + GAP) };
        }
        if state.not_before.is_some_and(|at| Instant::now() < at) {
            return Ok(None);
        }
        match File::create_new(&self.path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            created => created.cannot("create", &self.path)?,
        };
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", r#"trap '' HUP INT TERM; read -r _; rm -f -- "$0""#]).arg(&self.path);
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let janitor = janitor.spawn().inspect_err(|_| drop(fs::remove_file(&self.path)));
        let hold = Arc::new(Hold { janitor: janitor.cannot("look after", &self.path)? });
        state.current = Some((Arc::downgrade(&hold), Instant::now()));
        Ok(Some(hold))
    }
}

impl AsRawFd for Hold {
    fn as_raw_fd(&self) -> RawFd {
        self.janitor.stdin.as_ref().map_or(-1, AsRawFd::as_raw_fd)
    }
}

impl Drop for Hold {
    /// A line tells the janitor at once, even if a process that would not die still has the pipe.
    fn drop(&mut self) {
        if let Some(input) = &self.janitor.stdin {
            let _ = nix::unistd::write(input, b"\n");
        }
        let _ = self.janitor.wait();
    }
}
