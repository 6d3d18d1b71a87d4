//! `--debug`: shows a failure, and lets the user type to the debugger that gave it.

use super::keyboard::{Keyboard, Typed};
use crate::debugger::session::Released;
use crate::debugger::{Event, Input, SessionError, is_quit, mi};
use crate::process::cancel::CtrlC;
use crate::report::{console, failure};
use crate::results::{Attempt, Failure, StepResult};
use anyhow::{Result, anyhow, bail};
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

const PROMPT: &str = "(gdb) ";
/// How often to look at the other side: the keyboard or the debugger.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A Ctrl-C that comes while the debugger still reads its command would be lost.
const TIME_TO_GET_BUSY: Duration = Duration::from_secs(1);
/// For the debugger to read a line, or to quit.
const GRACE: Duration = Duration::from_secs(5);
/// A debugger that has not come back after this many is left.
const MAX_INTERRUPTS: usize = 3;

pub fn require_terminal() -> Result<()> {
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        bail!("--debug needs a terminal as its input and output\n  help: -v shows the conversation without one");
    }
    Ok(())
}

/// `results` are those of the step that failed.
pub fn hand_over(results: &[StepResult], debugger: Option<&mut Released>) {
    console::say(format!(
        "\n{}",
        failure::steps(&Attempt { steps: results.to_vec(), ..Attempt::default() }).trim_end()
    ));
    let Some(debugger) = debugger else {
        return console::warn("the debugger is gone, so there is nothing to hand over");
    };
    if let Err(cause) = Conversation::new(debugger).and_then(|mut conversation| conversation.run()) {
        console::warn(cause);
    }
}

struct Conversation<'a> {
    debugger: &'a mut Released,
    keyboard: Keyboard,
    ctrl_c: CtrlC,
}

impl<'a> Conversation<'a> {
    fn new(debugger: &'a mut Released) -> Result<Self> {
        Ok(Self { debugger, ctrl_c: CtrlC::take_over()?, keyboard: Keyboard::new()? })
    }

    fn run(&mut self) -> Result<()> {
        // Not before Ctrl-C has been taken over, or a quick one would end the run.
        let state = if self.debugger.is_busy { "It is still busy; Ctrl-C interrupts it. " } else { "" };
        console::say(format!("\nThe debugger is yours. {state}`quit` or Ctrl-D ends the test."));
        let mut request = if self.debugger.is_busy { self.await_request()? } else { Event::Prompt };
        loop {
            let (prompt, as_input): (&str, fn(String) -> Input) = match &request {
                Event::Question(question) => (question, Input::Answer),
                Event::Continuation => (">", Input::Line),
                _ => (PROMPT, Input::Line),
            };
            match (self.read_line(prompt)?, &request) {
                (Typed::Line(line), Event::Prompt) if is_quit(&line) => return self.quit(),
                (Typed::End, Event::Prompt) => return self.quit(),
                (Typed::End, _) => return Ok(()),
                (Typed::Line(line), _) => self.send(as_input(line))?,
                // Under MI the prompt comes while the program runs, and none follows a Ctrl-C.
                (Typed::CtrlC, Event::Prompt) if self.debugger.is_mi => {
                    self.send(Input::Interrupt)?;
                    continue;
                }
                (Typed::CtrlC, Event::Prompt) => continue,
                (Typed::CtrlC, _) => self.send(Input::Interrupt)?,
            }
            request = self.await_request()?;
        }
    }

    /// Shows the debugger's output until it wants a line. There is no timeout.
    fn await_request(&mut self) -> Result<Event> {
        let mut interrupts = 0;
        loop {
            if self.ctrl_c.was_pressed() {
                if interrupts == MAX_INTERRUPTS {
                    bail!("the debugger does not answer Ctrl-C, so it is ended");
                }
                interrupts += 1;
                let _ = self.debugger.channel.await_interruptible(Instant::now() + TIME_TO_GET_BUSY);
                self.send(Input::Interrupt)?;
            }
            match self.keyboard.typed_meanwhile() {
                Some(Typed::Line(line)) if !is_quit(&line) => self.keyboard.keep(Typed::Line(line)),
                Some(_) => bail!("the debugger was still busy, so it is ended"),
                None => {}
            }
            match self.next_event()? {
                Some(Event::Output(text)) => show(&self.readable(&text)),
                Some(request @ (Event::Prompt | Event::Continuation | Event::Question(_))) => return Ok(request),
                _ => {}
            }
        }
    }

    /// Waits for a line, and shows whatever the debugger says meanwhile.
    fn read_line(&mut self, prompt: &str) -> Result<Typed> {
        let (before, prompt) = prompt.split_at(prompt.rfind('\n').map_or(0, |at| at + 1));
        show(before);
        loop {
            if let Some(typed) = self.keyboard.read(prompt, POLL_INTERVAL) {
                self.ctrl_c.was_pressed();
                return Ok(typed);
            }
            // A terminal without line editing sends the signal.
            if self.ctrl_c.was_pressed() && self.debugger.is_mi {
                return Ok(Typed::CtrlC);
            }
            let (mut output, began) = (String::new(), Instant::now());
            while began.elapsed() < 5 * POLL_INTERVAL
                && let Some(event) = self.next_event()?
            {
                if let Event::Output(text) = event {
                    output += &self.readable(&text);
                }
            }
            if !output.is_empty() {
                show(&format!("\n{}\n{prompt}", output.trim_matches('\n')));
            }
        }
    }

    /// Lets the debugger detach from what it attached to.
    fn quit(&mut self) -> Result<()> {
        self.send(Input::Quit)?;
        let deadline = Instant::now() + GRACE;
        loop {
            match self.debugger.channel.next(deadline) {
                Ok(Event::Question(_)) => self.send(Input::Answer("y".to_string()))?,
                Ok(Event::Exited(_)) | Err(_) => return Ok(()),
                Ok(_) => {}
            }
        }
    }

    /// `None` after a moment of silence.
    fn next_event(&mut self) -> Result<Option<Event>> {
        let pending = self.debugger.pending.pop_front();
        match pending.map_or_else(|| self.debugger.channel.next(Instant::now() + POLL_INTERVAL), Ok) {
            Ok(Event::Exited(exit)) => Err(in_words(SessionError::Died(exit))),
            Err(SessionError::TimedOut) => Ok(None),
            other => other.map(Some).map_err(in_words),
        }
    }

    fn send(&mut self, input: Input) -> Result<()> {
        self.debugger.channel.send(&input, Instant::now() + GRACE).map_err(in_words)
    }

    /// Under MI, console text is taken out of its records. The other records are what a test checks.
    fn readable(&self, output: &str) -> String {
        let unwrapped = |line| match self.debugger.is_mi && mi::is_stream_record(line) {
            true => mi::console_text(line),
            false => line.to_string(),
        };
        output.split_inclusive('\n').map(unwrapped).collect()
    }
}

fn in_words(error: SessionError) -> anyhow::Error {
    anyhow!(Failure::from(error).message)
}

fn show(text: &str) {
    let mut screen = std::io::stdout().lock();
    let _ = screen.write_all(text.as_bytes()).and_then(|()| screen.flush());
}
