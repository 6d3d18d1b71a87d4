//! A live debugger on a pty.
//!
//! rexpect starts it, inside its keeper. Reading is done here with poll(2): rexpect's reader sleeps between looks.

use super::framing::{self, AddsNewline, Framer, SERIAL_DIGITS};
use super::program_terminal::ProgramTerminal;
use super::sync::{AtPrompt, Sync};
use super::{Channel, Event, Input, MAX_REPLY_BYTES, SessionError, mi, watch};
use crate::files::text_of;
use crate::process::cancel::{self, Stopped, wait_for};
use crate::process::{Invocation, Keeper, Streams};
use nix::poll::PollFlags;
use nix::sys::signal::Signal;
use nix::sys::termios::{self, LocalFlags};
use nix::unistd::{Pid, getpgid};
use std::collections::VecDeque;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

/// How GDB's own test suite starts it.
pub const STANDARD_ARGUMENTS: [&str; 9] =
    ["-nw", "-nx", "-q", "-iex", "set height 0", "-iex", "set width 0", "-iex", "set interactive-mode on"];

/// Selects MI.
pub const MI_ARGUMENT: &str = "--interpreter=mi";

/// What only MI needs.
struct Mi {
    /// What commands begin with, before their serial number.
    token: String,
    serial: u64,
    program: ProgramTerminal,
    /// The last result was `^running`.
    is_resumed: bool,
    /// An `-exec-` command is being answered. The program's output waits until after that reply.
    is_resuming: bool,
    /// The next line belongs to a block, and takes no token.
    is_in_block: bool,
}

impl Mi {
    fn with_token(&mut self, command: &str) -> String {
        self.serial += 1;
        format!("{}{:0SERIAL_DIGITS$}{command}\n", self.token, self.serial)
    }
}

pub struct Pty {
    keeper: Keeper,
    master: File,
    /// False once nothing has the other side open.
    is_open: bool,
    has_ended: bool,
    mi: Option<Mi>,
    framer: Framer,
    sync: Sync,
    events: VecDeque<Event>,
    /// What is still to be written to the terminal.
    unsent: VecDeque<u8>,
    read_buffer: Vec<u8>,
    /// Whether a line was sent whose prompt has not been seen.
    is_busy: bool,
    /// Whether a command was sent that the debugger has not taken up yet.
    awaits_acceptance: bool,
    was_terminated: bool,
    /// The last deadline at which waiting output was taken in.
    caught_up_at: Option<Instant>,
}

impl Pty {
    /// `inputrc` is a file to write readline's settings to.
    pub fn start(mut invocation: Invocation, is_mi: bool, inputrc: &Path, read_size: usize) -> io::Result<Self> {
        // The first digit is no 0, so that digits before the secret are seldom taken for its start.
        let secret = (100_000_000_000 + RandomState::new().hash_one(()) % 900_000_000_000).to_string();
        std::fs::write(inputrc, framing::inputrc(&secret))?;
        invocation.env.insert("INPUTRC".to_string(), text_of(inputrc));
        let mut mi = None;
        if is_mi {
            let program = ProgramTerminal::open()?;
            if let Some(at) = invocation.argv.iter().position(|arg| arg == MI_ARGUMENT) {
                invocation.argv.insert(at + 1, format!("--tty={}", program.path));
            }
            let token = secret.clone();
            mi = Some(Mi { token, serial: 0, program, is_resumed: false, is_resuming: false, is_in_block: false });
        }
        // MI has no readline, and a canonical terminal cuts lines at 4,095 bytes.
        let (keeper, master) = Keeper::start(&invocation, Streams::Terminal { is_canonical: !is_mi })?;
        Ok(Self {
            keeper,
            master,
            is_open: true,
            has_ended: false,
            mi,
            framer: Framer::new(&secret, is_mi),
            sync: Sync::new(&secret),
            events: VecDeque::new(),
            unsent: VecDeque::new(),
            read_buffer: vec![0; read_size.clamp(1, 1 << 20)],
            is_busy: true,
            awaits_acceptance: false,
            was_terminated: false,
            caught_up_at: None,
        })
    }

    /// Reads once. False if the debugger had printed nothing.
    fn read(&mut self) -> bool {
        let Some(mi) = &mut self.mi else { return self.read_debugger() };
        // The program's lines go after every record that the debugger had printed by then.
        mi.program.read();
        let has_lines = mi.program.held_bytes() > 0;
        let had_records = if has_lines { self.drain_debugger() } else { self.read_debugger() };
        if let Some(mi) = self.mi.as_mut().filter(|mi| has_lines && !mi.is_resuming) {
            let lines = mi.program.take_lines();
            self.push_output(lines);
        }
        had_records
    }

    fn read_debugger(&mut self) -> bool {
        match self.master.read(&mut self.read_buffer) {
            Ok(length @ 1..) => {
                self.framer.push(&self.read_buffer[..length]);
                self.take_events();
                return true;
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            _ => self.is_open = false,
        }
        false
    }

    /// Reads all that the debugger's terminal holds. False if that was nothing.
    fn drain_debugger(&mut self) -> bool {
        const MAX_BUFFERED_BYTES: usize = 1 << 17;
        // A terminal hands over at most 4 KiB a read.
        let bytes_per_read = self.read_buffer.len().min(4096);
        (0..MAX_BUFFERED_BYTES.div_ceil(bytes_per_read)).take_while(|_| self.read_debugger()).count() > 0
    }

    fn take_events(&mut self) {
        while let Some(event) = self.framer.pop() {
            match event {
                Event::Output(text) => self.take_output(text),
                Event::Accepted if std::mem::take(&mut self.awaits_acceptance) => self.events.push_back(event),
                Event::Accepted => {}
                Event::Prompt => match self.sync.at_prompt() {
                    AtPrompt::InStep => self.take_prompt(event),
                    AtPrompt::KeepWaiting => {}
                    AtPrompt::SendAgain => self.unsent.extend(self.sync.command().bytes()),
                },
                _ => self.take_prompt(event),
            }
        }
    }

    fn take_prompt(&mut self, prompt: Event) {
        self.is_busy = false;
        if let Some(mi) = &mut self.mi {
            mi.is_resuming = false;
            mi.is_in_block = prompt == Event::Continuation;
            self.framer.expects_block &= mi.is_in_block;
        }
        self.events.push_back(prompt);
    }

    fn take_output(&mut self, text: String) {
        let text = self.sync.filter(text);
        if let Some(mi) = &mut self.mi {
            let mut before = String::new();
            if mi::follows_program_output(&text, mi.is_resumed) {
                mi.program.read();
                before = mi.program.take_all();
            }
            before += mi.program.end_line();
            if let Some(result) = mi::without_token(&text).strip_prefix('^') {
                mi.is_resumed = result.starts_with("running");
            }
            self.push_output(before);
        }
        let report = self.own_sanitizer_report(&text);
        self.push_output(text);
        self.events.extend(report.map(Event::SanitizerReport));
    }

    fn push_output(&mut self, text: String) {
        if !text.is_empty() {
            self.events.push_back(Event::Output(text));
        }
    }

    /// The debugged program has a process group of its own.
    fn own_sanitizer_report(&self, text: &str) -> Option<String> {
        memchr::memmem::find(text.as_bytes(), b"Sanitizer")?;
        let debugger = Pid::from_raw(self.keeper.command_pid());
        let is_own = |pid: Pid| pid == debugger || getpgid(Some(pid)) == Ok(debugger);
        text.lines().find(|line| watch::sanitized_pid(line).map(Pid::from_raw).is_some_and(is_own)).map(String::from)
    }

    /// Hands on lines that have not ended.
    fn flush(&mut self) {
        if self.has_ended {
            self.framer.finish();
        } else if self.mi.is_none() || !self.framer.holds_record() {
            self.framer.flush();
        }
        self.take_events();
        let rest = self.mi.as_mut().map(|mi| mi.program.take_all()).unwrap_or_default();
        self.push_output(rest);
    }

    fn held_bytes(&self) -> usize {
        self.framer.held_bytes() + self.mi.as_ref().map_or(0, |mi| mi.program.held_bytes())
    }

    /// Reads what is waiting in the terminal. It came in time, even if the runner was too slow or
    /// was suspended.
    fn catch_up(&mut self) {
        self.has_ended |= self.keeper.command_has_ended();
        if self.read() {
            self.drain_debugger();
        }
    }

    /// Waits until there is output, room for what is unsent, or the debugger ends. Then takes a turn
    /// at reading and writing.
    fn wait(&mut self, deadline: Instant) -> Result<(), Stopped> {
        let mut sources = vec![(self.keeper.socket(), PollFlags::POLLIN)];
        if self.is_open {
            let room = if self.unsent.is_empty() { PollFlags::empty() } else { PollFlags::POLLOUT };
            sources.push((self.master.as_fd(), PollFlags::POLLIN | room));
        }
        sources.extend(self.mi.as_ref().and_then(|mi| mi.program.descriptor()).map(|fd| (fd, PollFlags::POLLIN)));
        self.has_ended = wait_for(&sources, deadline)? == 0;
        self.read();
        self.write_some();
        Ok(())
    }

    fn write_some(&mut self) {
        if self.unsent.is_empty() {
            return;
        }
        match self.master.write(self.unsent.as_slices().0) {
            Ok(length) => _ = self.unsent.drain(..length),
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            // The debugger is gone, and the next read says so.
            Err(_) => self.unsent.clear(),
        }
    }

    /// A sync's reply is known, so it shows what readline adds before a reply.
    fn learn_line_end(&mut self, deadline: Instant) -> Result<(), SessionError> {
        self.framer.adds_newline = AddsNewline::Learning;
        self.send(&Input::Sync, deadline)?;
        while self.is_busy && !self.has_ended {
            self.wait(deadline)?;
        }
        if let Some(at) = self.events.iter().rposition(|event| *event == Event::Prompt) {
            self.events.remove(at);
        }
        Ok(())
    }

    /// What to type for `input`.
    fn keys(&mut self, input: &Input) -> String {
        match (input, &mut self.mi) {
            (Input::Interrupt, _) => "\x03".to_string(),
            (Input::Terminate, _) => String::new(),
            (Input::Line(line), Some(mi)) if !mi.is_in_block => {
                self.framer.expects_block = mi::may_open_block(line);
                mi.is_resuming = line.starts_with("-exec-");
                mi.is_resumed = false;
                mi.with_token(line)
            }
            (Input::Line(line) | Input::Answer(line), _) => format!("{line}\n"),
            (Input::Sync, Some(mi)) => mi.with_token(mi::SYNC_COMMAND),
            (Input::Sync, None) => self.sync.command(),
            // MI has no `server` prefix, so `$_` is put back by hand.
            (Input::Aside(command), Some(mi)) => mi.with_token(&format!(
                r#"-interpreter-exec console "set var $_wavetest = $_" {command:?} "set var $_ = $_wavetest""#
            )),
            (Input::Aside(command), None) => format!("server {command}\n"),
            (Input::Quit, Some(mi)) => mi.with_token("-gdb-exit"),
            (Input::Quit, None) => "server quit\n".to_string(),
        }
    }

    /// A Ctrl-C that overtakes its command would cancel the command, not stop the program. So wait
    /// until the program has the terminal; failing that, as when attached, until the debugger has
    /// been at work on the command for a while.
    fn wait_until_interruptible(&mut self, deadline: Instant) -> Result<(), SessionError> {
        const TIME_AT_WORK: Duration = Duration::from_millis(500);
        const POLL_INTERVAL: Duration = Duration::from_millis(1);
        let mut last_seen_reading = Instant::now();
        while self.is_busy && !self.has_ended {
            if self.program_has_terminal() || last_seen_reading.elapsed() >= TIME_AT_WORK {
                break;
            }
            if self.is_reading_command() {
                last_seen_reading = Instant::now();
            }
            let next_look = deadline.min(Instant::now() + POLL_INTERVAL);
            match self.wait(next_look) {
                Ok(()) => {}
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
        let is_at_first_prompt = self.framer.adds_newline == AddsNewline::Unknown && !self.is_busy;
        if is_at_first_prompt && !matches!(input, Input::Answer(_) | Input::Terminate) {
            self.learn_line_end(deadline)?;
        }
        if *input == Input::Terminate {
            self.was_terminated = true;
            self.unsent.clear();
            self.keeper.signal_group(Signal::SIGTERM);
        }
        if *input != Input::Interrupt {
            self.is_busy = true;
            self.awaits_acceptance = matches!(input, Input::Line(_) | Input::Aside(_));
        }
        let keys = self.keys(input);
        self.unsent.extend(keys.bytes());
        self.write_some();
        while !self.unsent.is_empty() && !self.has_ended {
            self.wait(deadline)?;
        }
        Ok(())
    }

    fn next(&mut self, deadline: Instant) -> Result<Event, SessionError> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            if self.held_bytes() > MAX_REPLY_BYTES {
                return Err(SessionError::TooLarge);
            }
            let end = if self.has_ended {
                // Its last output comes first, but a program it left behind must not keep us here.
                self.catch_up();
                self.flush();
                self.events.push_back(Event::Exited(self.keeper.wait_for_exit()));
                continue;
            } else {
                match self.wait(deadline) {
                    Ok(()) => continue,
                    Err(Stopped::TimedOut) if self.caught_up_at != Some(deadline) => {
                        self.caught_up_at = Some(deadline);
                        self.catch_up();
                        continue;
                    }
                    Err(stopped) => stopped,
                }
            };
            self.flush();
            return self.events.pop_front().ok_or(end.into());
        }
    }

    fn waiting(&mut self) -> Vec<Event> {
        self.catch_up();
        if self.has_ended && !matches!(self.events.back(), Some(Event::Exited(_))) {
            self.flush();
            self.events.push_back(Event::Exited(self.keeper.wait_for_exit()));
        }
        self.events.drain(..).collect()
    }

    fn await_interruptible(&mut self, deadline: Instant) -> Result<(), SessionError> {
        self.wait_until_interruptible(deadline)
    }

    fn kill_debugger(&mut self) {
        // A run that is being stopped waits for nothing else, but a wrapper still gets to clean up.
        if self.was_terminated && cancel::signal().is_some() {
            self.keeper.wait_for_end(Duration::from_secs(2));
        }
        self.keeper.signal_group(Signal::SIGKILL);
        self.keeper.wait_for_exit();
    }

    fn is_alive(&self) -> bool {
        !self.keeper.all_have_ended()
    }

    fn kill_all(&mut self) -> bool {
        self.keeper.kill_all()
    }
}
