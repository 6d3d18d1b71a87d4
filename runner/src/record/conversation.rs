//! Passes commands to the debugger and its output to the screen, and keeps both.

use super::exchange::{Exchange, Session};
use super::lines::{is_noise, is_stop};
use crate::debugger::{Channel, Event, Input, MAX_REPLY_BYTES, SessionError};
use crate::matching::wording::Wording;
use crate::results::Failure;
use crate::terminal::keyboard::{Keyboard, Typed};
use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const PROMPT: &str = "(gdb) ";
/// How often to look at the other side: the keyboard or the debugger.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Piped commands take this much silence to mean that every thread that will stop has stopped.
const SILENCE: Duration = Duration::from_secs(1);

/// Why the conversation is over.
enum End {
    /// The author ended it.
    Done,
    CutShort(String),
}

impl From<SessionError> for End {
    fn from(trouble: SessionError) -> Self {
        End::CutShort(Failure::from(trouble).message)
    }
}

pub struct Conversation<'w> {
    wording: &'w Wording,
    debugger: Box<dyn Channel>,
    keyboard: Keyboard,
    /// For piped commands. A person has Ctrl-C.
    limit: Duration,
    ctrl_c: Arc<AtomicBool>,
    terminated: Arc<AtomicBool>,
    in_non_stop: bool,
    exchanges: Vec<Exchange>,
}

impl<'w> Conversation<'w> {
    pub fn new(debugger: Box<dyn Channel>, wording: &'w Wording, limit: Duration) -> Result<Self> {
        let (ctrl_c, terminated) = (Arc::default(), Arc::default());
        for (signal, flag) in [(SIGINT, &ctrl_c), (SIGTERM, &terminated), (SIGHUP, &terminated)] {
            signal_hook::flag::register(signal, Arc::clone(flag))
                .map_err(|cause| anyhow!("cannot catch signals: {cause}"))?;
        }
        let keyboard = Keyboard::new()?;
        Ok(Self { wording, debugger, keyboard, limit, ctrl_c, terminated, in_non_stop: false, exchanges: Vec::new() })
    }

    pub fn run(mut self) -> Session {
        let mut outcome = self.read_reply(&mut Exchange::default());
        while outcome.is_ok() {
            outcome = self.take_turn();
        }
        let (inferiors, cut_short) = match outcome {
            Err(End::CutShort(cause)) => (String::new(), Some(cause)),
            _ => (self.list_inferiors().unwrap_or_default(), None),
        };
        Session { exchanges: self.exchanges, inferiors, cut_short }
    }

    fn list_inferiors(&mut self) -> Result<String, SessionError> {
        let (deadline, mut reply) = (Instant::now() + self.limit, String::new());
        self.debugger.send(&Input::Line("info inferiors".to_string()), deadline)?;
        loop {
            match self.debugger.next(deadline)? {
                Event::Output(text) => keep(&mut reply, &text)?,
                Event::Accepted => {}
                _ => return Ok(reply),
            }
        }
    }

    fn take_turn(&mut self) -> Result<(), End> {
        let exchange = self.read_command();
        if !self.keyboard.is_terminal && !matches!(exchange, Err(End::CutShort(_))) {
            self.await_stops(exchange.as_ref().is_ok_and(|next| next.words().0 == "interrupt"))?;
        }
        let mut exchange = exchange?;
        self.echo(PROMPT, &exchange.command);
        self.ctrl_c.store(false, Ordering::SeqCst);
        self.send(Input::Line(exchange.command.clone()))?;
        match self.read_reply(&mut exchange) {
            Err(End::CutShort(cause)) => return Err(End::CutShort(format!("at `{}`, {cause}", exchange.command))),
            other => other?,
        }
        // An empty line repeats most commands, which a scenario should say outright. These two go on.
        if let Some(last) = self.exchanges.last().filter(|last| !matches!(last.words().0, "list" | "l" | "x"))
            && exchange.command.is_empty()
            && (last.steps() || !exchange.reply.is_empty())
        {
            exchange.command = last.command.clone();
        }
        if let ("set", setting) = exchange.words()
            && let Some(value) = setting.strip_prefix("non-stop").filter(|_| exchange.reply.is_empty())
        {
            self.in_non_stop = !matches!(value.trim(), "off" | "0" | "no" | "disable");
        }
        self.exchanges.push(exchange);
        Ok(())
    }

    fn read_command(&mut self) -> Result<Exchange, End> {
        let mut exchange = Exchange { in_non_stop: self.in_non_stop, ..Exchange::default() };
        loop {
            exchange.command = match self.read(PROMPT)? {
                Typed::Line(line) => line.trim().to_string(),
                Typed::CtrlC => continue,
                Typed::End => return Err(End::Done),
            };
            match exchange.command.as_str() {
                _ if exchange.words().0 == "quit" => return Err(End::Done),
                "" if !self.keyboard.is_terminal => {}
                comment if comment.starts_with('#') => exchange.comments.push(comment.to_string()),
                _ => return Ok(exchange),
            }
        }
    }

    /// Goes on to the next main prompt, through any questions and further lines.
    fn read_reply(&mut self, exchange: &mut Exchange) -> Result<(), End> {
        let mut began = Instant::now();
        loop {
            if self.ctrl_c.swap(false, Ordering::SeqCst) {
                self.interrupt(exchange)?;
            }
            if !self.keyboard.is_terminal && began.elapsed() > self.limit {
                return Err(End::CutShort(format!("no prompt came within {:?}; --timeout allows longer", self.limit)));
            }
            let (prompt, is_question) = match self.next_event(POLL_INTERVAL)? {
                Some(Event::Output(text)) => {
                    show(&text);
                    keep(&mut exchange.reply, &text)?;
                    continue;
                }
                Some(Event::Question(question)) => (question, true),
                Some(Event::Continuation) => (">".to_string(), false),
                Some(Event::Accepted | Event::SanitizerReport(_)) | None => continue,
                Some(_) => break,
            };
            self.respond(exchange, &prompt, is_question)?;
            began = Instant::now();
        }
        exchange.took = began.elapsed();
        Ok(())
    }

    fn respond(&mut self, exchange: &mut Exchange, prompt: &str, is_question: bool) -> Result<(), End> {
        let (before, prompt) = prompt.split_at(prompt.rfind('\n').map_or(0, |at| at + 1));
        show(before);
        let typed = self.read(prompt)?;
        let is_answer = matches!(&typed, Typed::Line(line) if ["y", "n", "yes", "no"].contains(&line.trim()));
        let line = match typed {
            // A script need not foresee every question.
            _ if is_question && prompt.contains(" or ") && !is_answer && !self.keyboard.is_terminal => {
                self.keyboard.put_back(typed);
                "y".to_string()
            }
            Typed::Line(line) => line,
            Typed::CtrlC => return self.interrupt(exchange),
            Typed::End => return Err(End::CutShort("the input ended before the command did".to_string())),
        };
        self.echo(prompt, &line);
        if is_question {
            exchange.question = prompt.to_string();
            exchange.answers.push(line.clone());
        } else {
            exchange.command += &format!("\n{line}");
        }
        self.send(Input::Line(line))
    }

    fn interrupt(&mut self, exchange: &mut Exchange) -> Result<(), End> {
        exchange.interrupted_at.get_or_insert(exchange.reply.len());
        self.debugger.await_interruptible(Instant::now() + self.limit)?;
        self.send(Input::Interrupt)
    }

    /// A person waits to see the program stop before typing on. This does so for a script.
    fn await_stops(&mut self, is_about_to_interrupt: bool) -> Result<(), End> {
        let Some(last) = self.exchanges.last().filter(|last| last.stops_later()) else { return Ok(()) };
        let (wording, is_stepping) = (self.wording, last.steps());
        let shows_stop =
            |text: &str| text.lines().any(|line| is_stop(wording, line) || is_stepping && !is_noise(wording, line));
        let is_refused = !last.reply.lines().all(|line| is_noise(wording, line));
        let mut has_stopped = is_about_to_interrupt || is_refused || shows_stop(&last.reply);
        let (began, mut heard) = (Instant::now(), Instant::now());
        while began.elapsed() < self.limit && !(has_stopped && heard.elapsed() > SILENCE) {
            let text = self.unasked_output(POLL_INTERVAL)?;
            if !text.is_empty() {
                show(&text);
                has_stopped |= shows_stop(&text);
                heard = Instant::now();
            }
        }
        Ok(())
    }

    /// Waits for a line, showing whatever the debugger says meanwhile.
    fn read(&mut self, prompt: &str) -> Result<Typed, End> {
        loop {
            if let Some(typed) = self.keyboard.read(prompt, POLL_INTERVAL) {
                return Ok(typed);
            }
            if self.ctrl_c.swap(false, Ordering::SeqCst) && !self.keyboard.is_terminal {
                return Ok(Typed::End);
            }
            match self.unasked_output(POLL_INTERVAL / 4)? {
                text if text.is_empty() || !self.keyboard.is_terminal => show(&text),
                text => show(&format!("\n{}\n{prompt}", text.trim_matches('\n'))),
            }
        }
    }

    /// What the debugger says, unasked, in this time.
    fn unasked_output(&mut self, time: Duration) -> Result<String, End> {
        let (began, mut text) = (Instant::now(), String::new());
        while let Some(left) = time.checked_sub(began.elapsed()) {
            if let Some(Event::Output(more)) = self.next_event(left)? {
                text += &more;
            }
        }
        self.exchanges.last_mut().map_or(Ok(()), |last| keep(&mut last.later, &text))?;
        Ok(text)
    }

    fn next_event(&mut self, wait: Duration) -> Result<Option<Event>, End> {
        if self.terminated.load(Ordering::SeqCst) {
            return Err(End::CutShort("a signal ended the session".to_string()));
        }
        match self.debugger.next(Instant::now() + wait) {
            Ok(Event::Exited(exit)) => Err(SessionError::Died(exit).into()),
            Err(SessionError::TimedOut) => Ok(None),
            other => Ok(Some(other?)),
        }
    }

    fn send(&mut self, input: Input) -> Result<(), End> {
        Ok(self.debugger.send(&input, Instant::now() + self.limit)?)
    }

    /// Piped input is shown as if it had been typed.
    fn echo(&self, prompt: &str, line: &str) {
        if !self.keyboard.is_terminal {
            show(&format!("{prompt}{line}\n"));
        }
    }
}

fn keep(kept: &mut String, text: &str) -> Result<(), SessionError> {
    *kept += text;
    if kept.len() > MAX_REPLY_BYTES { Err(SessionError::TooLarge) } else { Ok(()) }
}

fn show(text: &str) {
    let mut screen = std::io::stdout().lock();
    let _ = screen.write_all(text.as_bytes()).and_then(|()| screen.flush());
}
