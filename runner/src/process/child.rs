//! A host command whose output is collected.

use super::cancel::{Stopped, wait_for};
use super::{Exit, Invocation, Leash};
use nix::poll::PollFlags;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::Stdio;
use std::time::{Duration, Instant};

const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// Output goes to an unnamed file, so a background process never blocks on a full pipe.
pub struct Child {
    leash: Leash,
    keeper: std::process::Child,
    output: File,
}

impl Child {
    pub fn spawn(invocation: &Invocation) -> io::Result<Self> {
        let output = File::from(nix::sys::memfd::memfd_create("output", nix::sys::memfd::MFdFlags::MFD_CLOEXEC)?);
        // Its own file offset, so that reading here does not move the writer.
        let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&output));
        let writer = File::options().append(true).open(path)?;
        let (leash, keeper) = Leash::start(invocation, |mut command| {
            command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()
        })?;
        Ok(Self { leash, keeper, output })
    }

    pub fn pid(&self) -> i32 {
        self.leash.pid
    }

    /// Both streams so far, with LF line ends.
    pub fn output(&mut self) -> String {
        let mut bytes = Vec::new();
        let _ = self.output.rewind();
        let _ = (&self.output).take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).replace("\r\n", "\n")
    }

    /// Waits for the process to end, or, giving `None`, for `enough` to be satisfied.
    pub fn wait(
        &mut self,
        deadline: Instant,
        mut enough: impl FnMut(&mut Self) -> bool,
    ) -> Result<Option<Exit>, Stopped> {
        loop {
            let glance = deadline.min(Instant::now() + Duration::from_millis(10));
            let waited = wait_for(&[(self.leash.ended(), PollFlags::POLLIN)], glance);
            if self.output.metadata().is_ok_and(|file| file.len() > MAX_OUTPUT_BYTES) {
                self.leash.kill_group();
                return Ok(Some(Exit::Signal(libc::SIGXFSZ)));
            }
            match waited {
                _ if enough(self) => return Ok(None),
                Ok(_) => return Ok(Some(self.leash.exit())),
                Err(Stopped::TimedOut) if glance < deadline => {}
                Err(stopped) => return Err(stopped),
            }
        }
    }

    pub fn finish(&mut self, limit: Duration) -> Finished {
        let exit = self.wait(Instant::now() + limit, |_| false);
        Finished { exit: exit.and_then(|exit| exit.ok_or(Stopped::TimedOut)), output: self.output() }
    }

    /// Whether it, or anything it started, is still there.
    pub fn is_alive(&mut self) -> bool {
        !matches!(self.keeper.try_wait(), Ok(Some(_)))
    }

    /// Kills it and all it started, waiting only briefly: a process that is being traced stays
    /// until its debugger has seen it die.
    pub fn end(&mut self) {
        self.leash.let_go();
        let _ = wait_for(&[(self.leash.ended(), PollFlags::POLLHUP)], Instant::now() + Duration::from_secs(2));
    }

    /// Kills it and all it started. False if something would not die.
    pub fn kill(&mut self) -> bool {
        self.leash.kill_all() && self.keeper.wait().is_ok()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Finished {
    pub exit: Result<Exit, Stopped>,
    pub output: String,
}

impl Finished {
    /// How it went wrong, if it did: "exited with code 1".
    pub fn trouble(&self) -> Option<String> {
        match self.exit {
            Ok(Exit::Code(0)) => None,
            Ok(exit) => Some(exit.to_string()),
            Err(Stopped::TimedOut) => Some("timed out".to_string()),
            Err(Stopped::Cancelled) => Some("was interrupted".to_string()),
        }
    }
}

/// Runs a command to its end and leaves nothing of it behind.
pub fn run(invocation: &Invocation, limit: Duration) -> io::Result<Finished> {
    Ok(Child::spawn(invocation)?.finish(limit))
}
