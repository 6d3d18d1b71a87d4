//! The pty, the prompt and whole replies, from a live process or a recording. Knows no scenario.

pub mod framing;
pub mod mi;
pub mod pty;
pub mod replay;
pub mod session;
pub mod transcript;

use crate::process::Exit;
use crate::process::cancel::Stopped;
use std::time::Instant;

pub const MAX_REPLY_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Line(String),
    Answer(String),
    /// A command that does nothing. Its prompt marks the end of earlier output.
    Sync,
    Interrupt,
    /// A command-line command of the runner's own, which leaves no trace in the debugger.
    Aside(String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// Whole lines, except just before another event.
    Output(String),
    Prompt,
    /// The `>` inside `define`, `commands` or `python`.
    Continuation,
    Question(String),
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
    RecordingEnds(String),
    /// Anything else, in words.
    Broken(String),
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

/// A debugger as a stream of events. The events are the same however its output was cut into
/// reads, but for where one `Output` ends and the next begins.
pub trait Channel {
    fn send(&mut self, input: &Input, deadline: Instant) -> Result<(), SessionError>;

    fn next(&mut self, deadline: Instant) -> Result<Event, SessionError>;

    /// False if this is a recording that does not go on with `input`.
    fn accepts(&self, _input: &Input) -> bool {
        true
    }

    /// Ends the debugger, but not what it detached from. Tells whether anything is still alive.
    fn kill_debugger(&mut self) -> bool {
        false
    }

    /// Ends everything. False if something would not die.
    fn kill_all(&mut self) -> bool {
        true
    }
}
