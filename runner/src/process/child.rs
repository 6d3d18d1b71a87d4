//! A host command whose output is collected.

use super::cancel::{Stopped, wait_for};
use super::inspect::Process;
use super::test_wrapper::RunningWrapper;
use super::{Exit, Invocation, Keeper, Streams};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::PollFlags;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

const MAX_OUTPUT_BYTES: usize = 256 << 20;
/// How much is kept of an output that passed that limit.
const EXCERPT_BYTES: usize = 1 << 20;
/// No pipe holds more, so one read of this size takes all that was written before it.
const MAX_READ_BYTES: u64 = 1 << 20;

/// How much is kept of what a background process prints.
pub const TAIL_BYTES: usize = 16 << 10;

const CLEAN_UP_LIMIT: Duration = Duration::from_secs(5);

pub struct Child {
    keeper: Keeper,
    /// Its standard output and standard error, until they end.
    stream: Option<File>,
    output: Vec<u8>,
    /// The end of what it printed after `stop_listening`.
    tail: Arc<Mutex<Vec<u8>>>,
}

impl Child {
    pub fn spawn(invocation: &Invocation) -> io::Result<Self> {
        Self::start(invocation, Streams::Pipe, None)
    }

    pub fn start(invocation: &Invocation, streams: Streams, inside: Option<&RunningWrapper>) -> io::Result<Self> {
        let (keeper, stream) = Keeper::start_inside(invocation, streams, inside)?;
        Ok(Self { keeper, stream: Some(stream), output: Vec::new(), tail: Arc::default() })
    }

    pub fn output_bytes(&self) -> &[u8] {
        &self.output
    }

    /// How it ended, if it has.
    pub fn exit(&mut self) -> Option<Exit> {
        self.keeper.command_has_ended().then(|| self.keeper.wait_for_exit())
    }

    pub fn pid(&self) -> i32 {
        self.keeper.command_pid()
    }

    pub fn processes(&self) -> Vec<Process> {
        self.keeper.processes()
    }

    /// Its output so far, with LF line ends.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.output).replace("\r\n", "\n")
    }

    fn read_available(&mut self) {
        let Some(stream) = &self.stream else { return };
        let has_ended = match stream.take(MAX_READ_BYTES).read_to_end(&mut self.output) {
            Ok(length) => (length as u64) < MAX_READ_BYTES,
            Err(error) => error.kind() != io::ErrorKind::WouldBlock,
        };
        if has_ended {
            self.stream = None;
        }
    }

    /// Waits for the process to end. Gives `None` if `is_ready` holds before that.
    pub fn wait(
        &mut self,
        deadline: Instant,
        mut is_ready: impl FnMut(&Self) -> bool,
    ) -> Result<Option<Exit>, Stopped> {
        loop {
            let mut sources = vec![(self.keeper.socket(), PollFlags::POLLIN)];
            if let Some(stream) = &self.stream {
                sources.push((stream.as_fd(), PollFlags::POLLIN));
            }
            let waited = wait_for(&sources, deadline);
            // Asked before the read, so that the read gets the last of its output. It is asked after
            // a timeout too: the process may have ended in time while the runner was suspended.
            let has_ended = waited != Err(Stopped::Cancelled) && self.keeper.command_has_ended();
            self.read_available();
            if self.output.len() > MAX_OUTPUT_BYTES {
                self.output.truncate(EXCERPT_BYTES);
                return Err(Stopped::TooMuchOutput);
            }
            if is_ready(self) {
                return Ok(None);
            }
            if has_ended {
                return Ok(Some(self.keeper.wait_for_exit()));
            }
            waited?;
        }
    }

    pub fn finish(&mut self, limit: Duration) -> Finished {
        let exit = self.wait(Instant::now() + limit, |_| false);
        Finished { exit: exit.and_then(|exit| exit.ok_or(Stopped::TimedOut)), output: self.output() }
    }

    /// Of its output after the first `seen` bytes, keeps only the last `kept` or so. What stays in the
    /// background then never blocks on it.
    pub fn stop_listening(&mut self, seen: usize, kept: usize) {
        let output = std::mem::take(&mut self.output);
        self.tail =
            Arc::new(Mutex::new(output[seen.max(output.len().saturating_sub(kept)).min(output.len())..].to_vec()));
        let Some(mut stream) = self.stream.take() else { return };
        if fcntl(&stream, FcntlArg::F_SETFL(OFlag::empty())).is_err() {
            return;
        }
        let tail = Arc::clone(&self.tail);
        let _ = std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; TAIL_BYTES];
            loop {
                let length = match stream.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => return,
                    Ok(length) => length,
                };
                let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
                tail.extend_from_slice(&buffer[..length]);
                if tail.len() > 2 * kept {
                    let excess = tail.len() - kept;
                    tail.drain(..excess);
                }
            }
        });
    }

    /// The end of what it has printed since `stop_listening`.
    pub fn tail(&self) -> String {
        String::from_utf8_lossy(&self.tail.lock().unwrap_or_else(PoisonError::into_inner)).into_owned()
    }

    /// Whether it, or anything it started, is still there.
    pub fn is_alive(&self) -> bool {
        !self.keeper.all_have_ended()
    }

    /// Kills it and all it started, waiting only briefly: a process that is being traced stays
    /// until its debugger has seen it die.
    pub fn end(&mut self) {
        self.keeper.begin_killing_all();
        let _ = wait_for(&[(self.keeper.socket(), PollFlags::POLLHUP)], Instant::now() + Duration::from_secs(2));
    }

    /// Sends SIGTERM, and gives it this long to clean up.
    pub fn ask_to_end(&mut self, limit: Duration) {
        self.keeper.signal_group(nix::sys::signal::Signal::SIGTERM);
        self.keeper.wait_for_end(limit);
    }

    /// `finish`, for a command that may be a wrapper: after a timeout it gets SIGTERM and time to clean up.
    pub fn finish_gently(&mut self, limit: Duration) -> Finished {
        let finished = self.finish(limit);
        if !self.keeper.command_has_ended() {
            self.ask_to_end(CLEAN_UP_LIMIT);
            self.keeper.unblock_wrapper(CLEAN_UP_LIMIT);
        }
        finished
    }

    /// Kills it and all it started. False if something would not die.
    pub fn kill(&mut self) -> bool {
        self.keeper.kill_all()
    }
}

pub struct Finished {
    pub exit: Result<Exit, Stopped>,
    pub output: String,
}

impl Finished {
    /// How it went wrong, if it did: "exited with code 1".
    pub fn failure(&self) -> Option<String> {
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
