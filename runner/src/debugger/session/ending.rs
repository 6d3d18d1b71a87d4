//! The end of a debugger: it is asked to quit, then gets SIGTERM, and then SIGKILL.

use super::{Request, Session, State};
use crate::debugger::{Input, SessionError};
use std::time::{Duration, Instant};

/// How long a debugger gets for what decides no verdict: Ctrl-C at the end, and SIGTERM after a failure.
const GRACE: Duration = Duration::from_secs(5);

impl Session {
    /// False once it has been ended or given up.
    pub fn is_in_use(&self) -> bool {
        !self.is_given_up
    }

    /// Whether a prompt is still to come.
    pub fn is_busy(&self) -> bool {
        self.state == State::Busy
    }

    /// Interrupts whatever the scenario left running. If that fails, `quit` uses a signal.
    pub fn come_to_prompt(&mut self, limit: Duration) -> Result<(), SessionError> {
        match self.try_to_come_to_prompt(limit) {
            // Version 1 of the transcript ends with the last step.
            Err(SessionError::TimedOut | SessionError::RecordingEnds(_)) => Ok(()),
            other => other,
        }
    }

    fn try_to_come_to_prompt(&mut self, limit: Duration) -> Result<(), SessionError> {
        if self.was_told_to_quit {
            self.until_prompt(Instant::now() + limit, &mut |_| None)?;
        }
        let deadline = Instant::now() + GRACE;
        self.until_interruptible(deadline)?;
        // Ctrl-C would cut short the breakpoint's commands, and so hide an error in them.
        while self.program.is_stopping {
            self.read_event(deadline, &mut |_| None)?;
        }
        let needs_ctrl_c = self.is_at_work() || self.state == State::InBlock;
        if needs_ctrl_c && !self.has_exited() && self.channel.accepts(&Input::Interrupt) {
            self.interrupt(deadline)?;
            // Under MI the debugger has now stopped the program, or shown that it takes commands.
            self.program.is_running = false;
        }
        Ok(())
    }

    /// Ends the debugger, or gives the first thing that went wrong in that. It must then be given up.
    pub fn quit(&mut self, limit: Duration) -> Result<(), SessionError> {
        let outcome = match self.state {
            State::Exited(_) => Ok(()),
            State::AtPrompt if !self.is_at_work() => self.ask_to_quit(limit),
            _ => self.terminate(limit),
        };
        outcome.inspect(|()| self.end())
    }

    /// Ends a debugger whose next reply might not belong to the next command. If it turns out to have
    /// crashed, gives that.
    pub fn give_up(&mut self, cause: &SessionError, limit: Duration) -> Option<SessionError> {
        let is_idle = self.state == State::AtPrompt && !self.is_at_work();
        let mut crash = None;
        match cause {
            _ if self.is_given_up => {}
            // Reading on to the prompt or the exit keeps the whole report, with its backtrace.
            SessionError::InternalError(_) | SessionError::Sanitizer(_) => {
                self.is_given_up = true;
                self.needs_sync = true;
                let _ = self.ask_to_quit(limit);
            }
            SessionError::TimedOut | SessionError::Broken(_) | SessionError::StartUpFailed(_) if is_idle => {
                crash = self.ask_to_quit(GRACE).err().filter(SessionError::is_crash);
            }
            _ => {}
        }
        self.end();
        crash
    }

    fn ask_to_quit(&mut self, limit: Duration) -> Result<(), SessionError> {
        let deadline = Instant::now() + limit;
        let mut ask = || {
            if self.request != Request::Quit {
                self.until_prompt(deadline, &mut |_| None)?;
                if !self.channel.accepts(&Input::Quit) {
                    return Ok(());
                }
                self.settle(deadline)?;
                self.end_gap();
                self.request = Request::Quit;
                self.watch.program_may_print = false;
                self.send_input(Input::Quit, deadline)?;
            }
            // An internal error asks whether to quit, and whether to dump core.
            let answer = |question: &str| Some(if question.contains("core file") { "n" } else { "y" }.to_string());
            self.until_prompt(deadline, &mut { answer })?;
            match self.has_exited() {
                true => Ok(()),
                false => Err(SessionError::WouldNotQuit("it refused `quit`".to_string())),
            }
        };
        ask().map_err(|error| match error {
            SessionError::TimedOut => SessionError::WouldNotQuit(format!("it was still there after {limit:?}")),
            other => other,
        })
    }

    /// Sends SIGTERM, which lets a wrapper clean up. What the debugger does on that signal is not judged.
    fn terminate(&mut self, limit: Duration) -> Result<(), SessionError> {
        self.is_given_up = true;
        if self.has_exited() || self.was_terminated || !self.channel.accepts(&Input::Terminate) {
            return Ok(());
        }
        let deadline = Instant::now() + limit;
        // A replay must find the events that were taken in live before the signal.
        let _ = self.take_waiting(deadline);
        self.was_terminated = true;
        self.request = Request::Quit;
        let mut outcome = self.send_input(Input::Terminate, deadline);
        while outcome.is_ok() {
            outcome = self.read_event(deadline, &mut |_| Some("n".to_string()));
        }
        match outcome {
            Err(SessionError::TimedOut) => {
                Err(SessionError::WouldNotQuit(format!("it ignored Ctrl-C, and SIGTERM for {limit:?}")))
            }
            _ => Ok(()),
        }
    }

    fn end(&mut self) {
        let _ = self.terminate(GRACE);
        self.channel.kill_debugger();
    }
}
