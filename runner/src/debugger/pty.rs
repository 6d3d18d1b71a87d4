//! A live debugger on a pty.
//!
//! rexpect starts it, inside its keeper. Reading is done here with poll(2): rexpect's reader sleeps between looks.

use super::framing::{self, AddsNewline, Framer, SERIAL_DIGITS};
use super::program_terminal::{self, ProgramTerminal};
use super::sync::{AtPrompt, Sync};
use super::{Channel, Event, Input, MAX_REPLY_BYTES, SessionError, mi, watch};
use crate::files::text_of;
use crate::process::cancel::{self, Stopped, wait_for};
use crate::process::inspect::Process;
use crate::process::test_wrapper::RunningWrapper;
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

/// Names the program's own terminal, for a server that starts the program.
pub const TERMINAL_VARIABLE: &str = "WAVETEST_TERMINAL";

/// What only MI needs.
struct Mi {
    /// What commands begin with, before their serial number.
    token: String,
    serial: u64,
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
    /// There under MI, and if the scenario types to its program.
    program: Option<ProgramTerminal>,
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
    pub fn start(
        mut invocation: Invocation,
        wrapper: Option<&RunningWrapper>,
        is_mi: bool,
        takes_input: bool,
        inputrc: &Path,
        read_size: usize,
    ) -> io::Result<Self> {
        // The first digit is no 0, so that digits before the secret are seldom taken for its start.
        let secret = (100_000_000_000 + RandomState::new().hash_one(()) % 900_000_000_000).to_string();
        std::fs::write(inputrc, framing::inputrc(&secret))?;
        invocation.env.insert("INPUTRC".to_string(), text_of(inputrc));
        let program = (is_mi || takes_input).then(|| ProgramTerminal::open(wrapper, is_mi)).transpose()?;
        if let Some(program) = &program {
            // A wrapper's own arguments come before the standard ones.
            let standard =
                invocation.argv.windows(STANDARD_ARGUMENTS.len()).position(|args| args == STANDARD_ARGUMENTS);
            let at = standard.map_or(invocation.argv.len(), |at| at + STANDARD_ARGUMENTS.len());
            invocation.argv.insert(at, format!("--tty={}", program.path));
            invocation.env.insert(TERMINAL_VARIABLE.to_string(), program.path.clone());
        }
        let mi = is_mi.then(|| Mi {
            token: secret.clone(),
            serial: 0,
            is_resumed: false,
            is_resuming: false,
            is_in_block: false,
        });
        // MI has no readline, and a canonical terminal cuts lines at 4,095 bytes.
        let (keeper, master) = Keeper::start_inside(&invocation, Streams::Terminal { is_canonical: !is_mi }, wrapper)?;
        Ok(Self {
            keeper,
            master,
            is_open: true,
            has_ended: false,
            mi,
            program,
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
        let Some(program) = &mut self.program else { return self.read_debugger() };
        // The program's lines go after all that the debugger had printed by then.
        program.read();
        let has_lines = program.held_bytes() > 0;
        let had_records = if has_lines { self.drain_debugger() } else { self.read_debugger() };
        let is_resuming = self.mi.as_ref().is_some_and(|mi| mi.is_resuming);
        if let Some(program) = self.program.as_mut().filter(|_| has_lines && !is_resuming) {
            let lines = program.take_lines();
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
                Event::Output(text) if self.program.is_some() && self.mi.is_none() => {
                    text.split_inclusive('\n').for_each(|line| self.take_output(line.to_string()));
                }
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
        } else {
            self.take_program_output();
        }
        self.events.push_back(prompt);
    }

    fn take_output(&mut self, text: String) {
        let text = self.sync.filter(text);
        let follows_program = match &self.mi {
            Some(mi) => mi::follows_program_output(&text, mi.is_resumed),
            None => program_terminal::follows_program_output(&text),
        };
        if follows_program {
            self.take_program_output();
        }
        if let Some((mi, program)) = self.mi.as_mut().zip(self.program.as_mut()) {
            if let Some(result) = mi::without_token(&text).strip_prefix('^') {
                mi.is_resumed = result.starts_with("running");
            }
            let line_end = program.end_line().to_string();
            self.push_output(line_end);
        }
        let report = self.own_sanitizer_report(&text);
        self.push_output(text);
        self.events.extend(report.map(Event::SanitizerReport));
    }

    /// Hands on all that the program has printed on its own terminal by now.
    fn take_program_output(&mut self) {
        if let Some(program) = &mut self.program {
            program.read();
            let text = program.take_all();
            self.push_output(text);
        }
    }

    fn wait_briefly(&mut self, deadline: Instant) -> Result<(), SessionError> {
        let next_look = deadline.min(Instant::now() + Duration::from_millis(1));
        match self.wait(next_look) {
            Err(Stopped::TimedOut) if next_look < deadline => Ok(()),
            other => Ok(other?),
        }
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
        let rest = self.program.as_mut().map(ProgramTerminal::take_all).unwrap_or_default();
        self.push_output(rest);
    }

    fn held_bytes(&self) -> usize {
        self.framer.held_bytes() + self.program.as_ref().map_or(0, ProgramTerminal::held_bytes)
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
        sources.extend(self.program.as_ref().and_then(ProgramTerminal::source));
        self.has_ended = wait_for(&sources, deadline)? == 0;
        self.read();
        self.write_some();
        self.program.iter_mut().for_each(ProgramTerminal::write_some);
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
            (Input::Terminate | Input::Typed(_), _) => String::new(),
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
        let mut last_seen_reading = Instant::now();
        while self.is_busy && !self.has_ended {
            if self.program_has_terminal() || last_seen_reading.elapsed() >= TIME_AT_WORK {
                break;
            }
            if self.is_reading_command() {
                last_seen_reading = Instant::now();
            }
            self.wait_briefly(deadline)?;
        }
        Ok(())
    }

    fn program_has_terminal(&self) -> bool {
        let foreground = nix::unistd::tcgetpgrp(&self.master);
        foreground.is_ok_and(|group| !self.keeper.is_command(group.as_raw()))
    }

    /// Readline takes the terminal out of canonical mode while it reads a line.
    fn is_reading_command(&self) -> bool {
        termios::tcgetattr(&self.master).is_ok_and(|modes| !modes.local_flags.contains(LocalFlags::ICANON))
    }
}

impl Channel for Pty {
    fn send(&mut self, input: &Input, deadline: Instant) -> Result<(), SessionError> {
        match (input, &mut self.program) {
            (Input::Typed(text), program) => {
                program.iter_mut().for_each(|program| program.type_text(text));
                return Ok(());
            }
            // What the last process left unread was not meant for the next.
            (Input::Line(line), Some(program)) if program_terminal::starts_program(line) => program
                .discard_input()
                .map_err(|cause| SessionError::Broken(format!("cannot clear the program's terminal: {cause}")))?,
            _ => {}
        }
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

    fn processes(&self) -> Vec<Process> {
        self.keeper.processes()
    }

    fn kill_debugger(&mut self) {
        // A run that is being stopped waits for nothing else, but a wrapper still gets to clean up.
        if self.was_terminated && cancel::is_requested() {
            self.keeper.wait_for_end(Duration::from_secs(2));
        }
        if self.was_terminated {
            self.keeper.unblock_wrapper(Duration::from_secs(if cancel::is_requested() { 2 } else { 5 }));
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
