//! A host command whose output is collected.

use super::cancel::{Stopped, wait_for};
use super::{Exit, Invocation, Leash};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::PollFlags;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::process::Stdio;
use std::time::{Duration, Instant};

const MAX_OUTPUT_BYTES: usize = 256 << 20;
/// No pipe holds more, so one helping takes all that was written before it.
const HELPING_BYTES: u64 = 1 << 20;

pub struct Child {
    leash: Leash,
    keeper: std::process::Child,
    /// Both of its streams, until they end.
    pipe: Option<PipeReader>,
    output: Vec<u8>,
}

impl Child {
    pub fn spawn(invocation: &Invocation) -> io::Result<Self> {
        let (pipe, writer) = io::pipe()?;
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let (leash, keeper) = Leash::start(invocation, |mut command| {
            command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()
        })?;
        Ok(Self { leash, keeper, pipe: Some(pipe), output: Vec::new() })
    }

    pub fn pid(&self) -> i32 {
        self.leash.pid
    }

    /// Its output so far, with LF line ends.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.output).replace("\r\n", "\n")
    }

    fn read(&mut self) {
        let Some(pipe) = &self.pipe else { return };
        if pipe.take(HELPING_BYTES).read_to_end(&mut self.output).is_ok_and(|length| length == 0) {
            self.pipe = None;
        }
    }

    /// Waits for the process to end, or, giving `None`, for `enough` to be satisfied.
    pub fn wait(&mut self, deadline: Instant, mut enough: impl FnMut(&Self) -> bool) -> Result<Option<Exit>, Stopped> {
        loop {
            let sources = [self.leash.ended()].into_iter().chain(self.pipe.as_ref().map(AsFd::as_fd));
            let waited = wait_for(&sources.map(|fd| (fd, PollFlags::POLLIN)).collect::<Vec<_>>(), deadline);
            self.read();
            match waited {
                _ if self.output.len() > MAX_OUTPUT_BYTES => {
                    self.output.truncate(HELPING_BYTES as usize);
                    return Err(Stopped::TooMuchOutput);
                }
                _ if enough(self) => return Ok(None),
                Ok(0) => return Ok(Some(self.leash.exit())),
                // It may have ended in time while the runner was suspended.
                Err(Stopped::TimedOut) if self.leash.has_news() => return Ok(Some(self.leash.exit())),
                Ok(_) => {}
                Err(stopped) => return Err(stopped),
            }
        }
    }

    pub fn finish(&mut self, limit: Duration) -> Finished {
        let exit = self.wait(Instant::now() + limit, |_| false);
        Finished { exit: exit.and_then(|exit| exit.ok_or(Stopped::TimedOut)), output: self.output() }
    }

    /// Throws its further output away, so that what stays in the background never blocks on it.
    pub fn stop_listening(&mut self) {
        self.output = Vec::new();
        if let Some(mut pipe) = self.pipe.take().filter(|pipe| fcntl(pipe, FcntlArg::F_SETFL(OFlag::empty())).is_ok()) {
            let _ = std::thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink()));
        }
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
            Err(Stopped::TooMuchOutput) => Some("printed more than the limit of 256 MiB".to_string()),
            Err(Stopped::Cancelled) => Some("was interrupted".to_string()),
        }
    }
}

/// Runs a command to its end and leaves nothing of it behind.
pub fn run(invocation: &Invocation, limit: Duration) -> io::Result<Finished> {
    Ok(Child::spawn(invocation)?.finish(limit))
}
