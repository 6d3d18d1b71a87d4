//! Passes commands to the debugger and its output to the screen, and keeps both.

use super::keyboard::{Keyboard, Typed};
use super::patterns::{is_noise, is_stop};
use crate::debugger::{Channel, Event, Input, MAX_REPLY_BYTES, SessionError};
use crate::results::Failure;
use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const PROMPT: &str = "(gdb) ";
/// How often to look at the other side: the keyboard or the debugger.
const GLANCE: Duration = Duration::from_millis(20);
/// Piped commands take this much silence to mean that every thread that will stop has stopped.
const SILENCE: Duration = Duration::from_secs(1);

/// One command and all that came of it.
#[derive(Debug, Default)]
pub struct Exchange {
    /// The `#` lines typed before it.
    pub comments: Vec<String>,
    /// With all its lines.
    pub command: String,
    pub answers: Vec<String>,
    /// The last line of the last question.
    pub question: String,
    /// Without the questions.
    pub reply: String,
    /// What came after the prompt, before the next command.
    pub later: String,
    /// How much of the reply had come when Ctrl-C was pressed.
    pub interrupted_at: Option<usize>,
    pub took: Duration,
    pub in_non_stop: bool,
}

impl Exchange {
    pub fn typed_verb(&self) -> &str {
        self.command.split([' ', '\t', '\n', '&', '/']).next().unwrap_or_default()
    }

    /// The command's first word, spelt out if it is a common abbreviation, and the rest.
    pub fn words(&self) -> (&str, &str) {
        let rest = self.command[self.typed_verb().len()..].trim_end_matches('&');
        let verb = match self.typed_verb() {
            "b" | "br" | "bre" | "brea" => "break",
            "c" | "cont" | "fg" => "continue",
            "fin" => "finish",
            "n" => "next",
            "ni" => "nexti",
            "p" | "inspect" => "print",
            "q" | "exit" => "quit",
            "r" => "run",
            "s" => "step",
            "si" => "stepi",
            "tb" => "tbreak",
            "u" => "until",
            other => other,
        };
        (verb, rest.trim())
    }

    /// Whether it lets the program run on until something stops it.
    pub fn runs(&self) -> bool {
        match self.words() {
            ("thread", rest) => rest.starts_with("apply") && (rest.ends_with(" continue") || rest.ends_with(" c")),
            (verb, _) => matches!(verb, "run" | "start" | "continue" | "signal" | "jump"),
        }
    }

    pub fn steps(&self) -> bool {
        matches!(self.words().0, "next" | "nexti" | "step" | "stepi" | "finish" | "until" | "advance")
    }

    /// Whether the prompt comes back without waiting for the program.
    pub fn is_background(&self) -> bool {
        self.command.trim_end().ends_with('&') && (self.runs() || self.steps()) || self.words().0 == "interrupt"
    }

    /// Whether it may cause stops that come after its prompt.
    pub fn stops_later(&self) -> bool {
        self.is_background() || self.in_non_stop && self.runs()
    }
}

pub struct Heard {
    /// The commands that were completed.
    pub exchanges: Vec<Exchange>,
    /// The processes at the end, whose pids a program may have printed in words of its own.
    pub inferiors: String,
    /// The trouble that ended the session, if any.
    pub cut_short: Option<String>,
}

/// Why the conversation is over.
enum Over {
    /// The author ended it.
    Done,
    CutShort(String),
}

impl From<SessionError> for Over {
    fn from(trouble: SessionError) -> Self {
        Over::CutShort(Failure::from(trouble).message)
    }
}

pub struct Conversation {
    debugger: Box<dyn Channel>,
    keyboard: Keyboard,
    /// For piped commands. A person has Ctrl-C.
    limit: Duration,
    ctrl_c: Arc<AtomicBool>,
    terminated: Arc<AtomicBool>,
    in_non_stop: bool,
    exchanges: Vec<Exchange>,
}

impl Conversation {
    pub fn new(debugger: Box<dyn Channel>, limit: Duration) -> Result<Self> {
        let (ctrl_c, terminated) = (Arc::default(), Arc::default());
        for (signal, flag) in [(SIGINT, &ctrl_c), (SIGTERM, &terminated), (SIGHUP, &terminated)] {
            signal_hook::flag::register(signal, Arc::clone(flag))
                .map_err(|cause| anyhow!("cannot catch signals: {cause}"))?;
        }
        let keyboard = Keyboard::new()?;
        Ok(Self { debugger, keyboard, limit, ctrl_c, terminated, in_non_stop: false, exchanges: Vec::new() })
    }

    pub fn hold(mut self) -> Heard {
        let mut outcome = self.hear_reply(&mut Exchange::default());
        while outcome.is_ok() {
            outcome = self.take_turn();
        }
        let (inferiors, cut_short) = match outcome {
            Err(Over::CutShort(cause)) => (String::new(), Some(cause)),
            _ => (self.list_inferiors().unwrap_or_default(), None),
        };
        Heard { exchanges: self.exchanges, inferiors, cut_short }
    }

    fn list_inferiors(&mut self) -> Result<String, SessionError> {
        let (deadline, mut reply) = (Instant::now() + self.limit, String::new());
        self.debugger.send(&Input::Line("info inferiors".to_string()), deadline)?;
        while let Event::Output(text) = self.debugger.next(deadline)? {
            keep(&mut reply, &text)?;
        }
        Ok(reply)
    }

    fn take_turn(&mut self) -> Result<(), Over> {
        let exchange = self.read_command();
        if !self.keyboard.is_terminal && !matches!(exchange, Err(Over::CutShort(_))) {
            self.await_stops(exchange.as_ref().is_ok_and(|next| next.words().0 == "interrupt"))?;
        }
        let mut exchange = exchange?;
        self.echo(PROMPT, &exchange.command);
        self.ctrl_c.store(false, Ordering::SeqCst);
        self.send(Input::Line(exchange.command.clone()))?;
        match self.hear_reply(&mut exchange) {
            Err(Over::CutShort(cause)) => return Err(Over::CutShort(format!("at `{}`, {cause}", exchange.command))),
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

    fn read_command(&mut self) -> Result<Exchange, Over> {
        let mut exchange = Exchange { in_non_stop: self.in_non_stop, ..Exchange::default() };
        loop {
            exchange.command = match self.read(PROMPT)? {
                Typed::Line(line) => line.trim().to_string(),
                Typed::CtrlC => continue,
                Typed::End => return Err(Over::Done),
            };
            match exchange.command.as_str() {
                _ if exchange.words().0 == "quit" => return Err(Over::Done),
                "" if !self.keyboard.is_terminal => {}
                comment if comment.starts_with('#') => exchange.comments.push(comment.to_string()),
                _ => return Ok(exchange),
            }
        }
    }

    /// Goes on to the next main prompt, through any questions and further lines.
    fn hear_reply(&mut self, exchange: &mut Exchange) -> Result<(), Over> {
        let mut began = Instant::now();
        loop {
            if self.ctrl_c.swap(false, Ordering::SeqCst) {
                self.interrupt(exchange)?;
            }
            if !self.keyboard.is_terminal && began.elapsed() > self.limit {
                return Err(Over::CutShort(format!("no prompt came within {:?}; --timeout allows longer", self.limit)));
            }
            let (prompt, is_question) = match self.next_event(GLANCE)? {
                Some(Event::Output(text)) => {
                    show(&text);
                    keep(&mut exchange.reply, &text)?;
                    continue;
                }
                Some(Event::Question(question)) => (question, true),
                Some(Event::Continuation) => (">".to_string(), false),
                Some(_) => break,
                None => continue,
            };
            self.respond(exchange, &prompt, is_question)?;
            began = Instant::now();
        }
        exchange.took = began.elapsed();
        Ok(())
    }

    fn respond(&mut self, exchange: &mut Exchange, prompt: &str, is_question: bool) -> Result<(), Over> {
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
            Typed::End => return Err(Over::CutShort("the input ended before the command did".to_string())),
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

    fn interrupt(&mut self, exchange: &mut Exchange) -> Result<(), Over> {
        exchange.interrupted_at.get_or_insert(exchange.reply.len());
        self.send(Input::Interrupt)
    }

    /// A person waits to see the program stop before typing on. This does so for a script.
    fn await_stops(&mut self, is_about_to_interrupt: bool) -> Result<(), Over> {
        let Some(last) = self.exchanges.last().filter(|last| last.stops_later()) else { return Ok(()) };
        let is_stepping = last.steps();
        let shows_stop = |text: &str| text.lines().any(|line| is_stop(line) || is_stepping && !is_noise(line));
        let is_refused = !last.reply.lines().all(is_noise);
        let mut has_stopped = is_about_to_interrupt || is_refused || shows_stop(&last.reply);
        let (began, mut heard) = (Instant::now(), Instant::now());
        while began.elapsed() < self.limit && !(has_stopped && heard.elapsed() > SILENCE) {
            let text = self.overhear(GLANCE)?;
            if !text.is_empty() {
                show(&text);
                has_stopped |= shows_stop(&text);
                heard = Instant::now();
            }
        }
        Ok(())
    }

    /// Waits for a line, showing whatever the debugger says meanwhile.
    fn read(&mut self, prompt: &str) -> Result<Typed, Over> {
        loop {
            if let Some(typed) = self.keyboard.read(prompt, GLANCE) {
                return Ok(typed);
            }
            if self.ctrl_c.swap(false, Ordering::SeqCst) && !self.keyboard.is_terminal {
                return Ok(Typed::End);
            }
            match self.overhear(GLANCE / 4)? {
                text if text.is_empty() || !self.keyboard.is_terminal => show(&text),
                text => show(&format!("\n{}\n{prompt}", text.trim_matches('\n'))),
            }
        }
    }

    /// What the debugger says, unasked, in this time.
    fn overhear(&mut self, time: Duration) -> Result<String, Over> {
        let (began, mut text) = (Instant::now(), String::new());
        while let Some(left) = time.checked_sub(began.elapsed()) {
            if let Some(Event::Output(more)) = self.next_event(left)? {
                text += &more;
            }
        }
        self.exchanges.last_mut().map_or(Ok(()), |last| keep(&mut last.later, &text))?;
        Ok(text)
    }

    fn next_event(&mut self, patience: Duration) -> Result<Option<Event>, Over> {
        if self.terminated.load(Ordering::SeqCst) {
            return Err(Over::CutShort("a signal ended the session".to_string()));
        }
        match self.debugger.next(Instant::now() + patience) {
            Ok(Event::Exited(exit)) => Err(SessionError::Died(exit).into()),
            Err(SessionError::TimedOut) => Ok(None),
            other => Ok(Some(other?)),
        }
    }

    fn send(&mut self, input: Input) -> Result<(), Over> {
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
