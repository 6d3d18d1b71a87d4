//! Commands and their whole replies.
//!
//! Everything here is decided by positions in the stream of output, never by how much of it has
//! been read so far.

use super::transcript::{Record, Transcript};
use super::{Channel, Event, Input, MAX_REPLY_BYTES, SessionError, mi};
use crate::matching::matcher::{Found, Matcher};
use crate::process::Exit;
use regex::Regex;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

static INTERNAL_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^(?:[~&]")?[^ \n]+:[0-9]+: internal-(?:error|warning): .*"#).expect("a valid regex")
});

/// Gives the answer to a question, if one is expected.
pub type Answerer<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

pub struct Session {
    pub channel: Box<dyn Channel>,
    pub is_mi: bool,
    transcript: Transcript,
    /// Output since the last command was sent, without prompts.
    text: String,
    /// Where in `text` the next `wait` starts looking.
    wait_from: usize,
    /// How much of `text` replies, waits and quiet periods have accounted for.
    consumed: usize,
    /// Where in `text` the last question ends.
    question_end: usize,
    /// A prompt is still to come.
    is_busy: bool,
    /// Output has been read past the last prompt, so more of it may be on its way.
    needs_sync: bool,
    exit: Option<Exit>,
    /// Questions that nobody expected. They were answered no.
    pub unexpected_questions: Vec<String>,
}

impl Session {
    pub fn new(channel: Box<dyn Channel>, is_mi: bool, transcript: Transcript) -> Self {
        Self {
            channel,
            is_mi,
            transcript,
            text: String::new(),
            wait_from: 0,
            consumed: 0,
            question_end: 0,
            // MI's first prompt carries no token; the reply to a sync stands in for it.
            is_busy: !is_mi,
            needs_sync: is_mi,
            exit: None,
            unexpected_questions: Vec::new(),
        }
    }

    /// What has come since the last command was sent.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Waits until the debugger is ready for a command.
    pub fn settle(&mut self, deadline: Instant) -> Result<(), SessionError> {
        if self.is_busy {
            self.until_prompt(deadline, &mut |_| None)?;
        }
        if self.needs_sync {
            self.send_input(Input::Sync, deadline)?;
            self.until_prompt(deadline, &mut |_| None)?;
            self.needs_sync = false;
        }
        self.consumed = self.text.len();
        Ok(())
    }

    /// Sends a command without waiting for its reply. Its lines go one prompt at a time.
    pub fn send(&mut self, command: &str, deadline: Instant, answerer: Answerer) -> Result<(), SessionError> {
        if let Some(control) = command.chars().find(|c| c.is_control() && !"\n\t".contains(*c)) {
            return Err(SessionError::Broken(format!("the command holds the control character {control:?}")));
        }
        self.settle(deadline)?;
        self.text = String::new();
        self.wait_from = 0;
        self.consumed = 0;
        self.question_end = 0;
        let mut lines = command.trim_matches('\n').split('\n');
        self.send_input(Input::Line(lines.next().unwrap_or_default().to_string()), deadline)?;
        let mut is_nested = false;
        for line in lines {
            if self.is_busy {
                is_nested = self.until_prompt(deadline, answerer)? == Event::Continuation;
            }
            // At the main prompt an empty line would repeat the one before.
            if is_nested || !line.trim().is_empty() {
                self.send_input(Input::Line(line.to_string()), deadline)?;
            }
        }
        Ok(())
    }

    /// Sends a command and gives its whole reply.
    pub fn exchange(&mut self, command: &str, deadline: Instant, answerer: Answerer) -> Result<String, SessionError> {
        self.send(command, deadline, answerer)?;
        let quits = matches!(command.split_whitespace().next(), Some("quit" | "q" | "exit" | "-gdb-exit"));
        if self.is_busy {
            match self.until_prompt(deadline, answerer) {
                Ok(Event::Continuation) => {
                    let message = "the debugger wants more lines; give the whole block, with its `end`, in one command";
                    return Err(SessionError::Broken(message.to_string()));
                }
                Ok(_) => {}
                Err(SessionError::Died(Exit::Code(0))) if quits => {}
                Err(error) => return Err(error),
            }
        }
        self.consumed = self.text.len();
        Ok(match self.is_mi {
            true => mi::without_echo(&self.text, command),
            false => self.text.clone(),
        })
    }

    /// A command-line command's reply as the command line would give it, in either interpreter.
    pub fn console(&mut self, command: &str, deadline: Instant, answerer: Answerer) -> Result<String, SessionError> {
        let reply = self.exchange(command, deadline, answerer)?;
        if !self.is_mi {
            return Ok(reply);
        }
        let resumed = reply.lines().any(|line| line.ends_with("^running"));
        let end = if resumed { self.until_stopped(0, deadline)? } else { self.text.len() };
        Ok(mi::console_text(&mi::without_echo(&self.text[..end], command)))
    }

    /// Asks something that is no step's command. `None` if the debugger cannot be asked now.
    pub fn aside(&mut self, command: &str, deadline: Instant) -> Result<Option<String>, SessionError> {
        let input = Input::Aside(command.to_string());
        if self.is_busy || self.exit.is_some() || !self.channel.accepts(&input) {
            return Ok(None);
        }
        let consumed = self.consumed;
        self.settle(deadline)?;
        self.consumed = consumed;
        let start = self.text.len();
        self.send_input(input, deadline)?;
        self.until_prompt(deadline, &mut |_| None)?;
        let reply = self.text.split_off(start);
        Ok(Some(if self.is_mi { mi::console_text(&reply) } else { reply }))
    }

    /// Sends Ctrl-C and gives what follows, up to the prompt or MI's stop record.
    pub fn interrupt(&mut self, deadline: Instant) -> Result<String, SessionError> {
        if self.is_mi && self.is_busy {
            self.until_prompt(deadline, &mut |_| None)?;
        }
        let start = self.consumed;
        self.send_input(Input::Interrupt, deadline)?;
        if self.is_mi {
            self.until_stopped(start, deadline)?;
        } else {
            self.until_prompt(deadline, &mut |_| None)?;
            self.consumed = self.text.len();
        }
        Ok(self.text[start..self.consumed].to_string())
    }

    fn until_stopped(&mut self, from: usize, deadline: Instant) -> Result<usize, SessionError> {
        let stopped = Matcher::new(r"\*stopped(?:,|$)".to_string()).expect("a valid regex");
        self.is_busy = false;
        let found = self.wait_for_matches(&stopped, from, 1, deadline, &mut Vec::new())?;
        self.consumed = line_end(&self.text, found);
        Ok(self.consumed)
    }

    /// Waits for `count` matches in whole lines, adding each to `found`. Gives the lines gone over.
    pub fn wait(
        &mut self,
        matcher: &Matcher,
        count: usize,
        deadline: Instant,
        found: &mut Vec<Found>,
    ) -> Result<&str, SessionError> {
        let start = self.wait_from;
        let began = Instant::now();
        let end = self.wait_for_matches(matcher, start, count, deadline, found);
        self.transcript.record(Record::Waited(began.elapsed().as_secs_f64()));
        self.wait_from = end?;
        let end = line_end(&self.text, self.wait_from);
        self.consumed = self.consumed.max(end);
        Ok(&self.text[start..end])
    }

    /// Gives the end of the last match.
    fn wait_for_matches(
        &mut self,
        matcher: &Matcher,
        mut from: usize,
        count: usize,
        deadline: Instant,
        found: &mut Vec<Found>,
    ) -> Result<usize, SessionError> {
        self.needs_sync = true;
        let mut end = from;
        // No match lies within the text before `searched`.
        let mut searched = from;
        while found.len() < count {
            let unsearched = searched.min(self.text.len());
            let lines_end = self.text[unsearched..].rfind('\n').map(|at| unsearched + at + 1);
            let next = lines_end.and_then(|lines_end| earliest(matcher, &self.text[..lines_end], from, searched));
            if let Some(next) = next {
                end = next.range.end;
                from = if next.range.is_empty() { line_end(&self.text, end + 1) } else { end };
                searched = from;
                found.push(next);
            } else {
                searched = lines_end.unwrap_or(searched);
                self.read_event(deadline, &mut |_| None)?;
            }
        }
        Ok(end)
    }

    /// Lets time pass, and gives the output that nothing has accounted for yet.
    pub fn quiet(&mut self, time: Duration) -> Result<&str, SessionError> {
        self.needs_sync = true;
        let deadline = Instant::now() + time;
        loop {
            match self.read_event(deadline, &mut |_| None) {
                Err(SessionError::TimedOut) => break,
                other => other?,
            };
        }
        self.transcript.record(Record::Waited(time.as_secs_f64()));
        let start = std::mem::replace(&mut self.consumed, self.text.len());
        Ok(&self.text[start..])
    }

    fn send_input(&mut self, input: Input, deadline: Instant) -> Result<(), SessionError> {
        if let Some(exit) = self.exit {
            return Err(SessionError::Died(exit));
        }
        self.channel.send(&input, deadline)?;
        self.transcript.record(Record::Input(input));
        self.is_busy = true;
        Ok(())
    }

    fn until_prompt(&mut self, deadline: Instant, answerer: Answerer) -> Result<Event, SessionError> {
        loop {
            if let Some(prompt) = self.read_event(deadline, answerer)? {
                return Ok(prompt);
            }
        }
    }

    /// Takes in one event, and gives it back if it is a prompt.
    fn read_event(&mut self, deadline: Instant, answerer: Answerer) -> Result<Option<Event>, SessionError> {
        let event = self.channel.next(deadline);
        if event == Err(SessionError::TimedOut) {
            self.transcript.record(Record::TimedOut);
        }
        let event = event?;
        self.transcript.event(&event);
        match event {
            Event::Output(text) => self.append(&text)?,
            Event::Prompt | Event::Continuation => {
                self.is_busy = false;
                return Ok(Some(event));
            }
            Event::Question(question) => {
                self.append(&format!("{question}\n"))?;
                // Only a question's last line is a prompt, so an answerer gets what led up to it too.
                let asked = self.text.get(self.question_end..).unwrap_or(&question);
                let answer = answerer(asked);
                self.question_end = self.text.len();
                if answer.is_none() {
                    self.unexpected_questions.push(question);
                }
                let answer = answer.unwrap_or_else(|| "n".to_string());
                self.send_input(Input::Answer(answer), deadline)?;
            }
            Event::Exited(exit) => {
                self.exit = Some(exit);
                self.is_busy = false;
                return Err(SessionError::Died(exit));
            }
        }
        Ok(None)
    }

    fn append(&mut self, text: &str) -> Result<(), SessionError> {
        if self.text.len() + text.len() > MAX_REPLY_BYTES {
            return Err(SessionError::TooLarge);
        }
        self.text += text;
        // The substring search is much cheaper than the regex, and rules out nearly all output.
        if memchr::memmem::find(text.as_bytes(), b": internal-").is_some()
            && let Some(line) = INTERNAL_ERROR.find(text)
        {
            return Err(SessionError::InternalError(line.as_str().to_string()));
        }
        Ok(())
    }
}

/// The end of the line that holds the byte before `at`.
fn line_end(text: &str, at: usize) -> usize {
    let Some(last) = at.checked_sub(1) else { return 0 };
    let rest = text.as_bytes().get(last..).unwrap_or_default();
    memchr::memchr(b'\n', rest).map_or(text.len(), |offset| last + offset + 1)
}

/// The match that would be found first if `lines` had arrived one at a time.
fn earliest(matcher: &Matcher, lines: &str, mut from: usize, searched: usize) -> Option<Found> {
    let find_before = |end: usize, from: usize| {
        let found = matcher.find_at(&lines[..end], from)?;
        (found.range.start < end).then_some(found)
    };
    if !matcher.spans_lines {
        return find_before(lines.len(), searched);
    }
    // One search of everything rules out most waiting, unless `$` could match where a read ended.
    if !matcher.looks_for_end {
        from = find_before(lines.len(), from)?.range.start;
    }
    let first_line = if matcher.looks_for_end { searched } else { from.max(searched) };
    let mut line_ends = lines[first_line..].match_indices('\n').map(|(at, _)| first_line + at + 1);
    line_ends.find_map(|end| find_before(end, from))
}
