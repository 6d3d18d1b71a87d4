//! A live debugger on a pty.
//!
//! rexpect starts it, inside its keeper. Reading is done here with poll(2): rexpect's reader sleeps between looks.

use super::framing::{self, Framer};
use super::{Channel, Event, Input, MAX_REPLY_BYTES, SessionError};
use crate::files::text_of;
use crate::process::cancel::{Stopped, wait_for};
use crate::process::{Invocation, Keeper, Streams};
use nix::poll::PollFlags;
use nix::sys::signal::Signal;
use nix::sys::termios::{self, LocalFlags};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

/// How GDB's own test suite starts it.
pub const STANDARD_ARGUMENTS: [&str; 9] =
    ["-nw", "-nx", "-q", "-iex", "set height 0", "-iex", "set width 0", "-iex", "set interactive-mode on"];

pub struct Pty {
    keeper: Keeper,
    master: File,
    /// False once nothing has the other side open.
    is_open: bool,
    has_ended: bool,
    /// What MI commands begin with.
    token: Option<String>,
    framer: Framer,
    read_buffer: Vec<u8>,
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
        // MI has no readline, and a canonical terminal cuts lines at 4,095 bytes.
        let (keeper, master) = Keeper::start(&invocation, Streams::Terminal { is_canonical: !is_mi })?;
        Ok(Self {
            keeper,
            master,
            is_open: true,
            has_ended: false,
            framer: Framer::new(&secret, is_mi),
            token: is_mi.then_some(secret),
            read_buffer: vec![0; read_size.clamp(1, 1 << 20)],
            is_busy: true,
            caught_up_at: None,
        })
    }

    /// Reads once. False if there was nothing.
    fn read(&mut self) -> bool {
        match self.master.read(&mut self.read_buffer) {
            Ok(length @ 1..) => {
                self.framer.push(&self.read_buffer[..length]);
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
        const MAX_BUFFERED_BYTES: usize = 1 << 17;
        // A terminal hands over at most 4 KiB a read.
        let bytes_per_read = self.read_buffer.len().min(4096);
        for _ in 0..MAX_BUFFERED_BYTES.div_ceil(bytes_per_read) {
            if !self.read() {
                break;
            }
        }
    }

    /// Waits until there is output, room to write if that is `wanted`, or the debugger ends.
    fn wait(&mut self, wanted: PollFlags, deadline: Instant) -> Result<(), Stopped> {
        let exit = (self.keeper.socket(), PollFlags::POLLIN);
        let terminal = (self.master.as_fd(), wanted | PollFlags::POLLIN);
        let sources: &[_] = if self.is_open { &[exit, terminal] } else { &[exit] };
        let first_ready = wait_for(sources, deadline)?;
        self.has_ended = first_ready == 0;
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
    fn wait_until_interruptible(&mut self, deadline: Instant) -> Result<(), SessionError> {
        const TIME_AT_WORK: Duration = Duration::from_millis(500);
        const POLL_INTERVAL: Duration = Duration::from_millis(1);
        let mut last_seen_reading = Instant::now();
        while self.is_busy && !self.has_ended && !self.framer.has_prompt() {
            if self.program_has_terminal() || last_seen_reading.elapsed() >= TIME_AT_WORK {
                break;
            }
            if self.is_reading_command() {
                last_seen_reading = Instant::now();
            }
            let next_look = deadline.min(Instant::now() + POLL_INTERVAL);
            match self.wait(PollFlags::empty(), next_look) {
                Ok(()) => _ = self.read(),
                Err(Stopped::TimedOut) if next_look < deadline => {}
                Err(stopped) => return Err(stopped.into()),
            }
        }
        Ok(())
    }

    fn program_has_terminal(&self) -> bool {
        let foreground = nix::unistd::tcgetpgrp(&self.master);
        foreground.is_ok_and(|group| group.as_raw() != self.keeper.command_pid())
    }

    /// Readline takes the terminal out of canonical mode while it reads a line.
    fn is_reading_command(&self) -> bool {
        termios::tcgetattr(&self.master).is_ok_and(|modes| !modes.local_flags.contains(LocalFlags::ICANON))
    }
}

impl Channel for Pty {
    fn send(&mut self, input: &Input, deadline: Instant) -> Result<(), SessionError> {
        let line = match (input, &self.token) {
            (Input::Interrupt, _) => {
                self.wait_until_interruptible(deadline)?;
                return self.write(b"\x03", deadline);
            }
            (Input::Line(line), Some(token)) => format!("{token}{line}\n"),
            (Input::Line(line) | Input::Answer(line), _) => format!("{line}\n"),
            (Input::Aside(command), Some(token)) => format!("{token}-interpreter-exec console {command:?}\n"),
            (Input::Aside(command), None) => format!("server {command}\n"),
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
                if !matches!(event, Event::Output(_)) {
                    self.is_busy = false;
                }
                return Ok(event);
            }
            if self.framer.held_bytes() > MAX_REPLY_BYTES {
                return Err(SessionError::TooLarge);
            }
            let end = if self.has_ended {
                // Its last output comes first, but a program it left behind must not keep us here.
                if self.read() && Instant::now() < deadline {
                    continue;
                }
                Ok(Event::Exited(self.keeper.wait_for_exit()))
            } else {
                match self.wait(PollFlags::empty(), deadline) {
                    Ok(()) => {
                        self.read();
                        continue;
                    }
                    Err(Stopped::TimedOut) if self.caught_up_at != Some(deadline) => {
                        self.caught_up_at = Some(deadline);
                        self.catch_up();
                        continue;
                    }
                    Err(stopped) => Err(stopped.into()),
                }
            };
            self.framer.flush();
            return match self.framer.pop() {
                Some(unfinished_line) => Ok(unfinished_line),
                None => end,
            };
        }
    }

    fn kill_debugger(&mut self) -> bool {
        self.keeper.signal_group(Signal::SIGKILL);
        self.keeper.wait_for_exit();
        !self.keeper.all_have_ended()
    }

    fn kill_all(&mut self) -> bool {
        self.keeper.kill_all()
    }
}
