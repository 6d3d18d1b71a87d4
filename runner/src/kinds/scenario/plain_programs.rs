//! Lets `${programs}` stand unquoted in a command when the folder's path has a space or a quote.
//!
//! The variable cannot simply be a link with a plain path, since the debugger shows a source's real
//! path and a check may compare the two. So the debugger is sent the link, and the test sees the folder.

use crate::debugger::{Channel, Event, Input, SessionError};
use crate::process::inspect::Process;
use std::time::Instant;

pub struct PlainPrograms {
    pub debugger: Box<dyn Channel>,
    pub folder: String,
    pub link: String,
}

impl PlainPrograms {
    fn with_folder(&self, event: Event) -> Event {
        match event {
            Event::Output(text) => Event::Output(text.replace(&self.link, &self.folder)),
            Event::Question(text) => Event::Question(text.replace(&self.link, &self.folder)),
            other => other,
        }
    }
}

impl Channel for PlainPrograms {
    fn send(&mut self, input: &Input, deadline: Instant) -> Result<(), SessionError> {
        match input {
            Input::Line(line) => self.debugger.send(&Input::Line(line.replace(&self.folder, &self.link)), deadline),
            _ => self.debugger.send(input, deadline),
        }
    }

    fn next(&mut self, deadline: Instant) -> Result<Event, SessionError> {
        self.debugger.next(deadline).map(|event| self.with_folder(event))
    }

    fn waiting(&mut self) -> Vec<Event> {
        self.debugger.waiting().into_iter().map(|event| self.with_folder(event)).collect()
    }

    fn await_interruptible(&mut self, deadline: Instant) -> Result<(), SessionError> {
        self.debugger.await_interruptible(deadline)
    }

    fn processes(&self) -> Vec<Process> {
        self.debugger.processes()
    }

    fn kill_debugger(&mut self) {
        self.debugger.kill_debugger();
    }

    fn is_alive(&self) -> bool {
        self.debugger.is_alive()
    }

    fn kill_all(&mut self) -> bool {
        self.debugger.kill_all()
    }
}
