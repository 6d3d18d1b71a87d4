//! A live debugger on a pty.
//!
//! rexpect starts it. Reading is done here with poll(2): rexpect's reader sleeps between looks.

use super::framing::{self, Framer};
use super::{Channel, Event, Input, MAX_REPLY_BYTES, SessionError};
use crate::files::text_of;
use crate::process::cancel::{Stopped, wait_for};
use crate::process::{Invocation, Leash};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::PollFlags;
use nix::sys::termios::{self, InputFlags, LocalFlags, OutputFlags, SetArg};
use rexpect::process::PtyProcess;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// How GDB's own test suite starts it.
pub const STANDARD_ARGUMENTS: [&str; 9] =
    ["-nw", "-nx", "-q", "-iex", "set height 0", "-iex", "set width 0", "-iex", "set interactive-mode on"];

pub struct Pty {
    leash: Leash,
    keeper: Option<PtyProcess>,
    master: File,
    /// False once nothing has the other side open.
    is_open: bool,
    has_ended: bool,
    /// What MI commands begin with.
    token: Option<String>,
    framer: Framer,
    chunk: Vec<u8>,
    /// Whether a line was sent whose prompt has not been seen.
    is_busy: bool,
    /// The last deadline at which waiting output was taken in.
    caught_up_at: Option<Instant>,
}

impl Pty {
    /// `inputrc` is a file to write readline's settings to.
    pub fn start(mut invocation: Invocation, is_mi: bool, inputrc: &Path, read_size: usize) -> io::Result<Self> {
        let secret = format!("{:012}", RandomState::new().hash_one(()) % 1_000_000_000_000);
        std::fs::write(inputrc, framing::inputrc(&secret))?;
        invocation.env.insert("INPUTRC".to_string(), text_of(inputrc));
        let (leash, keeper) = Leash::start(&invocation, |mut command| {
            // SAFETY: only system calls on the new process's terminal.
            unsafe { command.pre_exec(move || set_up_terminal(is_mi)) };
            let runner = std::process::id();
            let spawned = PtyProcess::new(command);
            if std::process::id() != runner {
                // SAFETY: exec failed and rexpect returned in the child, which must go no further.
                unsafe { libc::_exit(127) }
            }
            spawned.map_err(io::Error::other)
        })?;
        let master = keeper.get_file_handle().map_err(io::Error::other)?;
        fcntl(&master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self {
            leash,
            keeper: Some(keeper),
            master,
            is_open: true,
            has_ended: false,
            framer: Framer::new(&secret, is_mi),
            token: is_mi.then_some(secret),
            chunk: vec![0; read_size.clamp(1, 1 << 20)],
            is_busy: true,
            caught_up_at: None,
        })
    }

    /// Reads once. False if there was nothing.
    fn read(&mut self) -> bool {
        match self.master.read(&mut self.chunk) {
            Ok(length @ 1..) => {
                self.framer.push(&self.chunk[..length]);
                return true;
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            _ => self.is_open = false,
        }
        false
    }

    /// Reads what is waiting in the terminal. It came in time, even if the runner was too slow or
    /// was suspended.
    fn catch_up(&mut self) {
        const MOST_WAITING: usize = 1 << 17;
        let reads = MOST_WAITING.div_ceil(self.chunk.len().min(4096));
        let _ = (0..reads).all(|_| self.read());
    }

    /// Waits until there is output, room to write if that is `wanted`, or the debugger ends.
    fn wait(&mut self, wanted: PollFlags, deadline: Instant) -> Result<(), Stopped> {
        let fds = [(self.leash.ended(), PollFlags::POLLIN), (self.master.as_fd(), wanted | PollFlags::POLLIN)];
        self.has_ended = wait_for(&fds[..if self.is_open { 2 } else { 1 }], deadline)? == 0;
        Ok(())
    }

    fn write(&mut self, mut bytes: &[u8], deadline: Instant) -> Result<(), SessionError> {
        // If the debugger is gone, the next read says so.
        while !bytes.is_empty() && !self.has_ended {
            match self.master.write(bytes) {
                Ok(length) => bytes = &bytes[length..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.wait(PollFlags::POLLOUT, deadline)?;
                    self.read();
                }
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// A Ctrl-C that overtakes its command would cancel the command, not stop the program. So wait
    /// until the program has the terminal; failing that, as when attached, until the debugger has
    /// been at work on the command for a while.
    fn await_takeoff(&mut self, deadline: Instant) -> Result<(), SessionError> {
        const AT_WORK: Duration = Duration::from_millis(500);
        let mut reading_at = Instant::now();
        while self.is_busy && !self.has_ended && !self.framer.has_prompt() && reading_at.elapsed() < AT_WORK {
            if nix::unistd::tcgetpgrp(&self.master).is_ok_and(|group| group.as_raw() != self.leash.pid) {
                break;
            }
            if termios::tcgetattr(&self.master).is_ok_and(|modes| !modes.local_flags.contains(LocalFlags::ICANON)) {
                reading_at = Instant::now();
            }
            let glance = deadline.min(Instant::now() + Duration::from_millis(1));
            match self.wait(PollFlags::empty(), glance) {
                Err(Stopped::TimedOut) if glance < deadline => {}
                waited => waited.map(|()| self.read()).map(drop)?,
            }
        }
        Ok(())
    }
}

impl Channel for Pty {
    fn send(&mut self, input: &Input, deadline: Instant) -> Result<(), SessionError> {
        let line = match (input, &self.token) {
            (Input::Interrupt, _) => {
                self.await_takeoff(deadline)?;
                return self.write(b"\x03", deadline);
            }
            (Input::Line(line), Some(token)) => format!("{token}{line}\n"),
            (Input::Line(line) | Input::Answer(line), _) => format!("{line}\n"),
            (Input::Sync, Some(token)) => format!("{token}-list-features\n"),
            // `server` keeps it out of the history, and out of what an empty line repeats.
            (Input::Sync, None) => "server #\n".to_string(),
        };
        self.is_busy = true;
        self.write(line.as_bytes(), deadline)
    }

    fn next(&mut self, deadline: Instant) -> Result<Event, SessionError> {
        loop {
            if let Some(event) = self.framer.pop() {
                self.is_busy &= matches!(event, Event::Output(_));
                return Ok(event);
            }
            if self.framer.held() > MAX_REPLY_BYTES {
                return Err(SessionError::TooLarge);
            }
            let end = if self.has_ended {
                // Its last words come first; a program it left behind must not keep us here.
                if self.read() && Instant::now() < deadline {
                    continue;
                }
                Ok(Event::Exited(self.leash.exit()))
            } else {
                match self.wait(PollFlags::empty(), deadline) {
                    Ok(()) => {
                        self.read();
                        continue;
                    }
                    Err(Stopped::TimedOut) if self.caught_up_at.replace(deadline) != Some(deadline) => {
                        self.catch_up();
                        continue;
                    }
                    Err(stopped) => Err(stopped.into()),
                }
            };
            self.framer.flush();
            return self.framer.pop().map_or(end, Ok);
        }
    }

    fn kill_debugger(&mut self) -> bool {
        self.leash.kill_group();
        !self.leash.has_news()
    }

    fn kill_all(&mut self) -> bool {
        let gone = self.leash.kill_all();
        match self.keeper.take() {
            Some(keeper) if gone => drop(keeper.wait()),
            // rexpect's drop would wait for ever on a keeper that cannot finish.
            other => std::mem::forget(other),
        }
        gone
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        self.kill_all();
    }
}

/// Output arrives as written, and Ctrl-C throws none of it away. rexpect has turned echo off.
fn set_up_terminal(is_mi: bool) -> io::Result<()> {
    let terminal = io::stdin();
    let mut modes = termios::tcgetattr(&terminal)?;
    modes.output_flags.remove(OutputFlags::OPOST);
    modes.input_flags.remove(InputFlags::IXON);
    modes.local_flags.insert(LocalFlags::NOFLSH);
    // MI has no readline, and the terminal's own line editing cuts lines at 4,095 bytes.
    modes.local_flags.set(LocalFlags::ICANON, !is_mi);
    Ok(termios::tcsetattr(&terminal, SetArg::TCSANOW, &modes)?)
}
