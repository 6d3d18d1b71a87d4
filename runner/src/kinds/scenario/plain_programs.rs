//! Lets `${programs}` stand unquoted in a command when the folder's path has a space or a quote.
//!
//! The variable cannot simply be a link with a plain path, since the debugger shows a source's real
//! path and a check may compare the two. So the debugger is sent the link, and the test sees the folder.

use crate::debugger::{Channel, Event, Input, SessionError};
use std::time::Instant;

pub struct PlainPrograms {
    pub debugger: Box<dyn Channel>,
    pub folder: String,
    pub link: String,
}

impl Channel for PlainPrograms {
    fn send(&mut self, input: &Input, deadline: Instant) -> Result<(), SessionError> {
        match input {
            Input::Line(line) => self.debugger.send(&Input::Line(line.replace(&self.folder, &self.link)), deadline),
            _ => self.debugger.send(input, deadline),
        }
    }

    fn next(&mut self, deadline: Instant) -> Result<Event, SessionError> {
        Ok(match self.debugger.next(deadline)? {
            Event::Output(text) => Event::Output(text.replace(&self.link, &self.folder)),
            Event::Question(text) => Event::Question(text.replace(&self.link, &self.folder)),
            other => other,
        })
    }

    fn kill_debugger(&mut self) -> bool {
        self.debugger.kill_debugger()
    }

    fn kill_all(&mut self) -> bool {
        self.debugger.kill_all()
    }
}
