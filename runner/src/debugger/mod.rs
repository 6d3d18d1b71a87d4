//! The pty, the prompt and whole replies, from a live process or a recording. Knows no scenario.

pub mod error_probe;
pub mod framing;
pub mod hung;
pub mod log;
pub mod mi;
mod mi_events;
pub mod mi_record;
pub mod pending;
pub mod program_terminal;
pub mod pty;
mod recorded_writes;
pub mod replay;
pub mod session;
pub mod start_up;
mod sync;
pub mod transcript;
pub mod watch;

pub use log::is_source_line;

use crate::process::Exit;
use crate::process::cancel::Stopped;
use crate::process::inspect::Process;
use std::time::{Duration, Instant};

pub const MAX_REPLY_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Line(String),
    Answer(String),
    /// For the program, on its own terminal.
    Typed(String),
    /// A command that does nothing. Its prompt marks the end of earlier output.
    Sync,
    Interrupt,
    /// A command-line command of the runner's own, which leaves no trace in the debugger.
    Aside(String),
    /// The runner's own `quit`.
    Quit,
    /// SIGTERM, for the debugger and its wrapper.
    Terminate,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// Whole lines, except just before another event.
    Output(String),
    /// The debugger has taken up the line that was sent. Only the command line says so.
    Accepted,
    Prompt,
    /// The `>` inside `define`, `commands` or `python`.
    Continuation,
    Question(String),
    /// Follows a line in which a sanitizer names the debugger's own process.
    SanitizerReport(String),
    Exited(Exit),
}

/// Why there is no reply.
#[derive(Debug, Clone, PartialEq)]
pub enum SessionError {
    TimedOut,
    Cancelled,
    TooLarge,
    Died(Exit),
    InternalError(String),
    Sanitizer(String),
    StartUpFailed(String),
    WouldNotQuit(String),
    RecordingEnds(String),
    /// Anything else, in words.
    Broken(String),
}

impl SessionError {
    pub fn is_crash(&self) -> bool {
        matches!(self, Self::Died(_) | Self::InternalError(_) | Self::Sanitizer(_))
    }
}

impl From<Stopped> for SessionError {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::TimedOut => SessionError::TimedOut,
            Stopped::Cancelled => SessionError::Cancelled,
            Stopped::TooMuchOutput => SessionError::TooLarge,
        }
    }
}

/// Whether this line tells the debugger to quit, in either interpreter.
pub fn is_quit(command: &str) -> bool {
    matches!(command.split_whitespace().next(), Some("quit" | "q" | "exit" | "-gdb-exit"))
}

/// One of the commands of a step that sends several lines.
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    /// Of a block, the first line.
    pub command: String,
    /// Where its share of the reply begins.
    pub start: usize,
}

/// A debugger as a stream of events. The events are the same however its output was cut into
/// reads, but for where one `Output` ends and the next begins.
pub trait Channel {
    fn send(&mut self, input: &Input, deadline: Instant) -> Result<(), SessionError>;

    fn next(&mut self, deadline: Instant) -> Result<Event, SessionError>;

    /// The events that have already come. It does not wait.
    fn waiting(&mut self) -> Vec<Event>;

    /// Waits until a Ctrl-C would reach the command that was sent, or that command has ended.
    fn await_interruptible(&mut self, _deadline: Instant) -> Result<(), SessionError> {
        Ok(())
    }

    /// Called when a pause has timed out. Fails if this is a recording of a shorter one.
    fn confirm_pause(&self, _time: Duration) -> Result<(), SessionError> {
        Ok(())
    }

    /// False if this is a recording that does not go on with `input`.
    fn accepts(&self, _input: &Input) -> bool {
        true
    }

    /// The debugger, its wrapper and all that they started. A recording has none.
    fn processes(&self) -> Vec<Process> {
        Vec::new()
    }

    /// Kills the debugger and its wrapper, but not what it detached from.
    fn kill_debugger(&mut self) {}

    /// Whether the debugger, or anything that it started, is still there.
    fn is_alive(&self) -> bool {
        false
    }

    /// Ends everything. False if something would not die.
    fn kill_all(&mut self) -> bool {
        true
    }
}
