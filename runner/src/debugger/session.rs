//! Commands and their whole replies.
//!
//! Every event passes through `read_event`, from the debugger's start to its exit. Everything is
//! decided by positions in the stream of output, never by how much of it has been read so far.

mod ending;
mod examining;
mod waiting;

use super::log::{Log, Owner};
use super::mi_events::Events;
use super::mi_record::{self, Malformed};
use super::start_up::{self, StartUp};
use super::transcript::{Record, Transcript};
use super::watch::{Attachments, Watch};
use super::{Channel, Event, Input, MAX_REPLY_BYTES, Part, SessionError, is_quit, mi};
use crate::process::Exit;
use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Instant;

/// Gives the answer to a question, if one is expected.
pub type Answerer<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    AtPrompt,
    /// At the `>` inside `define`, `commands` or `python`.
    InBlock,
    /// A prompt is still to come.
    Busy,
    Exited(Exit),
}

/// What the debugger was last sent, and so what its output belongs to.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Request {
    Command,
    Sync,
    /// Its reply begins at this place in the log.
    Aside(usize),
    Quit,
}

/// What answers the latest command after its step is over: the reply of one that was sent without
/// waiting, or the `^error` with which MI takes back a `^running`.
pub struct LateReply {
    pub reply: String,
    pub parts: Vec<Part>,
}

pub struct Interrupted {
    pub reply: String,
    /// False if the debugger was at its prompt, where Ctrl-C stops nothing.
    pub stopped_something: bool,
}

/// A debugger that a session has let go of.
pub struct Released {
    pub channel: Box<dyn Channel>,
    pub is_mi: bool,
    /// A prompt is still to come.
    pub is_busy: bool,
    /// Events that come before the channel's next.
    pub pending: VecDeque<Event>,
}

pub struct Session {
    pub channel: Box<dyn Channel>,
    pub is_mi: bool,
    transcript: Transcript,
    /// Events that have left the channel and have not been looked at.
    pending: VecDeque<Event>,
    log: Log,
    watch: Watch,
    program: mi::Program,
    events: Events,
    state: State,
    request: Request,
    /// How many lines of the latest command have been sent.
    lines_sent: usize,
    /// Where in the latest reply its last question ends.
    question_end: usize,
    /// Output has been read past the last prompt, so more of it may be on its way.
    needs_sync: bool,
    /// Under MI, the latest reply is read as console text, and lasts until the program stops.
    is_console: bool,
    has_run_in_background: bool,
    /// The scenario's latest command was `quit`.
    was_told_to_quit: bool,
    /// It has failed or been stopped, so its further output is only logged.
    is_given_up: bool,
    was_terminated: bool,
    /// The reply of a `no-wait` command is still coming.
    is_unanswered: bool,
    /// Under MI, the log records since the last record of another kind. They explain an `^error`.
    latest_log_records: String,
    pub late_replies: Vec<LateReply>,
    /// What came between one command's reply and the next command, for each such gap that is over.
    pub gaps: Vec<String>,
    /// False during start-up, whose output `StartUp` judges.
    has_had_command: bool,
    /// Those of the latest reply.
    pub parts: Vec<Part>,
    /// Questions that nobody expected. They were answered no.
    pub unexpected_questions: Vec<String>,
    /// The first MI record that did not parse, until somebody takes it.
    pub malformed: Option<Malformed>,
    /// If it is there, all output is added to it, but for the answers to the runner's own questions.
    pub all_output: Option<String>,
}

impl Session {
    pub fn new(channel: Box<dyn Channel>, is_mi: bool, transcript: Transcript) -> Self {
        Self {
            channel,
            is_mi,
            transcript,
            pending: VecDeque::new(),
            log: Log::default(),
            watch: Watch::new(is_mi),
            program: mi::Program::default(),
            events: Events::default(),
            state: State::Busy,
            request: Request::Command,
            lines_sent: 0,
            question_end: 0,
            needs_sync: false,
            is_console: false,
            has_run_in_background: false,
            was_told_to_quit: false,
            is_given_up: false,
            was_terminated: false,
            is_unanswered: false,
            latest_log_records: String::new(),
            late_replies: Vec::new(),
            gaps: Vec::new(),
            has_had_command: false,
            parts: Vec::new(),
            unexpected_questions: Vec::new(),
            malformed: None,
            all_output: None,
        }
    }

    /// Waits for the first prompt.
    pub fn start(&mut self, deadline: Instant) -> Result<(), SessionError> {
        match self.is_mi {
            // MI's first prompt carries no token; the reply to a sync stands in for it.
            true => self.sync(deadline)?,
            false => self.until_prompt(deadline, &mut |_| None)?,
        }
        let start_up = StartUp::read(self.log.text(), self.is_mi);
        self.log = Log::after_start(start_up.banner, &start_up.commands);
        start_up.error.map_or(Ok(()), |message| Err(SessionError::StartUpFailed(message)))
    }

    pub fn release(self) -> Released {
        Released { is_busy: self.state == State::Busy, channel: self.channel, is_mi: self.is_mi, pending: self.pending }
    }

    /// What has come since the last command was sent.
    pub fn text(&self) -> &str {
        self.log.since_command()
    }

    /// What came before the latest reply, and no `wait` or `quiet` has gone over.
    pub fn unclaimed_before_reply(&self) -> Cow<'_, str> {
        let text = self.log.unclaimed_before_reply();
        if self.is_console { mi::console_text(text).into() } else { text.into() }
    }

    /// `reply`, which is the latest, without what every command that works may say: the questions
    /// that were answered, and MI's bare result.
    pub fn without_routine(&self, reply: &str) -> String {
        match self.is_mi {
            true => mi::without_routine(reply),
            false => reply.get(self.question_end..).unwrap_or(reply).to_string(),
        }
    }

    pub fn has_run_in_background(&self) -> bool {
        self.has_run_in_background
    }

    /// The numbers of the inferiors that forks have made.
    pub fn forked_inferiors(&self) -> &[String] {
        &self.watch.forked_inferiors
    }

    pub fn attachments(&self) -> &Attachments {
        &self.watch.attachments
    }

    /// Sends a command and gives its whole reply.
    pub fn exchange(&mut self, command: &str, deadline: Instant, answerer: Answerer) -> Result<String, SessionError> {
        self.send(command, true, deadline, answerer)?;
        self.until_prompt(deadline, answerer)?;
        if self.state == State::InBlock {
            let message = "the debugger wants more lines; give the whole block, with its `end`, in one command";
            return Err(SessionError::Broken(message.to_string()));
        }
        Ok(match self.is_mi {
            true => mi::without_echo(self.log.reply(), command),
            false => self.log.reply().to_string(),
        })
    }

    /// Its reply appears in `late_replies` once it has come.
    pub fn send_without_waiting(&mut self, command: &str, deadline: Instant) -> Result<(), SessionError> {
        self.send(command, false, deadline, &mut |_| None)?;
        self.is_unanswered = true;
        Ok(())
    }

    /// A command-line command's reply as the command line would give it, in either interpreter.
    pub fn console(&mut self, command: &str, deadline: Instant, answerer: Answerer) -> Result<String, SessionError> {
        let reply = self.exchange(command, deadline, answerer)?;
        if !self.is_mi {
            return Ok(reply);
        }
        self.is_console = true;
        if self.program.was_resumed {
            self.until_program_rests(deadline)?;
            self.events.note_stop_judged();
        }
        Ok(mi::console_text(&mi::without_echo(self.log.reply(), command)))
    }

    /// A breakpoint's commands may continue after a stop. Only the answer to a sync shows that none did.
    fn until_program_rests(&mut self, deadline: Instant) -> Result<(), SessionError> {
        while self.program.is_running {
            self.read_event(deadline, &mut |_| None)?;
            if !self.program.is_running && self.channel.accepts(&Input::Sync) {
                self.sync(deadline)?;
            }
        }
        // A stop handler, or a breakpoint's commands, fail after the stop record. The command line
        // shows that before its prompt, so it belongs to the reply.
        let gap = self.log.gap();
        if gap.lines().any(mi::is_log_record) && !gap.lines().any(|line| line.starts_with('*')) {
            self.log.end_reply();
        }
        Ok(())
    }

    /// Asks something that is no step's command. `None` if the debugger cannot be asked now.
    pub fn aside(&mut self, command: &str, deadline: Instant) -> Result<Option<String>, SessionError> {
        let input = Input::Aside(command.to_string());
        if !self.can_ask_aside() || !self.channel.accepts(&input) {
            return Ok(None);
        }
        self.settle(deadline)?;
        self.request = Request::Aside(self.log.text().len());
        self.send_input(input, deadline)?;
        self.until_prompt(deadline, &mut |_| None)?;
        let Request::Aside(start) = std::mem::replace(&mut self.request, Request::Command) else { return Ok(None) };
        let reply = self.log.split_off(start);
        if !self.is_mi {
            return Ok(Some(reply));
        }
        self.log.append(&mi::events_in(&reply));
        Ok(Some(mi::console_text(&reply)))
    }

    /// Whether a live debugger would answer an aside now.
    pub fn can_ask_aside(&self) -> bool {
        !self.is_at_work() && self.state == State::AtPrompt && !self.is_given_up
    }

    /// Sends Ctrl-C and gives what follows, up to the prompt or MI's stop record.
    pub fn interrupt(&mut self, deadline: Instant) -> Result<Interrupted, SessionError> {
        self.until_interruptible(deadline)?;
        let was_at_work = self.is_at_work();
        self.finish_late_reply();
        self.begin_reply(Owner::Step);
        self.lines_sent = 0;
        let (stops, quits) = (self.program.stops, self.program.quits);
        self.send_input(Input::Interrupt, deadline)?;
        self.needs_sync = true;
        if self.is_mi {
            // Under MI no prompt with a token follows.
            self.state = State::AtPrompt;
            while self.program.stops == stops && self.program.quits == quits {
                self.read_event(deadline, &mut |_| None)?;
            }
            self.log.end_reply();
            self.events.note_stop_judged();
        }
        self.until_prompt(deadline, &mut |_| None)?;
        let stopped_something = if self.is_mi { self.program.stops != stops } else { was_at_work };
        Ok(Interrupted { reply: self.log.reply().to_string(), stopped_something })
    }

    fn until_interruptible(&mut self, deadline: Instant) -> Result<(), SessionError> {
        if self.is_mi {
            self.until_prompt(deadline, &mut |_| None)?;
        }
        self.channel.await_interruptible(deadline)?;
        self.take_waiting(deadline).map(drop)
    }

    /// Types on the program's own terminal. The debugger sees nothing of it.
    pub fn type_to_program(&mut self, text: &str, deadline: Instant) -> Result<(), SessionError> {
        let input = Input::Typed(text.to_string());
        self.channel.send(&input, deadline)?;
        self.transcript.record(Record::Input(input));
        self.needs_sync = true;
        Ok(())
    }

    /// Whether it is running a command, or under MI the program.
    fn is_at_work(&self) -> bool {
        self.state == State::Busy || self.program.is_running
    }

    /// Waits until the debugger is ready for a command, and all its earlier output is in the log.
    fn settle(&mut self, deadline: Instant) -> Result<(), SessionError> {
        self.until_prompt(deadline, &mut |_| None)?;
        self.needs_sync |= self.take_waiting(deadline)? || self.program.is_running;
        self.until_prompt(deadline, &mut |_| None)?;
        if self.needs_sync && self.state == State::AtPrompt {
            self.sync(deadline)?;
        }
        Ok(())
    }

    fn sync(&mut self, deadline: Instant) -> Result<(), SessionError> {
        self.request = Request::Sync;
        self.send_input(Input::Sync, deadline)?;
        self.until_prompt(deadline, &mut |_| None)?;
        self.request = Request::Command;
        self.needs_sync = false;
        Ok(())
    }

    /// Takes in what has already come, and tells whether anything had.
    fn take_waiting(&mut self, deadline: Instant) -> Result<bool, SessionError> {
        if !self.has_exited() {
            self.pending.extend(self.channel.waiting());
        }
        let had_any = !self.pending.is_empty();
        while !self.pending.is_empty() {
            self.read_event(deadline, &mut |_| None)?;
        }
        Ok(had_any)
    }

    fn has_exited(&self) -> bool {
        matches!(self.state, State::Exited(_))
    }

    fn end_gap(&mut self) {
        if std::mem::replace(&mut self.has_had_command, true) && !self.log.gap().is_empty() {
            self.gaps.push(self.log.gap().to_string());
        }
    }

    fn begin_reply(&mut self, owner: Owner) {
        self.end_gap();
        self.log.begin_reply(owner);
        self.events.begin_reply();
        self.parts.clear();
        self.question_end = 0;
        self.is_console = false;
    }

    /// Sends a command's lines, one prompt at a time.
    fn send(
        &mut self,
        command: &str,
        is_awaited: bool,
        deadline: Instant,
        answerer: Answerer,
    ) -> Result<(), SessionError> {
        if let Some(control) = command.chars().find(|c| c.is_control() && !"\n\t".contains(*c)) {
            return Err(SessionError::Broken(format!("the command holds the control character {control:?}")));
        }
        self.settle(deadline)?;
        self.begin_reply(match (is_awaited, self.program.is_running) {
            (false, _) => Owner::Nobody,
            (true, false) => Owner::Step,
            (true, true) => Owner::StepExceptEvents,
        });
        // Until something runs in the background, all that is unclaimed is left over from commands
        // that have ended. A `wait` for this command must not take their stop for its own.
        let is_background = command.trim_end().ends_with('&');
        if !self.is_mi && !self.has_run_in_background && (is_background || !is_awaited) {
            self.log.hide_from_wait();
        }
        self.has_run_in_background |= is_background;
        self.program.was_resumed = false;
        for (index, line) in command.trim_matches('\n').split('\n').enumerate() {
            self.until_prompt(deadline, answerer)?;
            // At the main prompt an empty line would repeat the one before.
            if index == 0 || self.state == State::InBlock || !line.trim().is_empty() {
                if self.state != State::InBlock {
                    self.parts.push(Part { command: line.to_string(), start: self.log.reply().len() });
                }
                self.was_told_to_quit = is_quit(line);
                self.watch.program_may_print &= !self.was_told_to_quit;
                self.send_input(Input::Line(line.to_string()), deadline)?;
                self.lines_sent = index + 1;
            }
        }
        Ok(())
    }

    fn send_input(&mut self, input: Input, deadline: Instant) -> Result<(), SessionError> {
        if let State::Exited(exit) = self.state {
            return Err(SessionError::Died(exit));
        }
        self.channel.send(&input, deadline)?;
        self.transcript.record(Record::Input(input));
        self.state = State::Busy;
        Ok(())
    }

    fn until_prompt(&mut self, deadline: Instant, answerer: Answerer) -> Result<(), SessionError> {
        while self.state == State::Busy {
            self.read_event(deadline, answerer)?;
        }
        Ok(())
    }

    fn next_event(&mut self, deadline: Instant) -> Result<Event, SessionError> {
        let event = match (self.pending.pop_front(), self.state) {
            (Some(event), _) => event,
            (None, State::Exited(exit)) => return Err(SessionError::Died(exit)),
            (None, _) => self.channel.next(deadline).inspect_err(|error| {
                if *error == SessionError::TimedOut {
                    self.transcript.record(Record::TimedOut);
                }
            })?,
        };
        // Under MI each record counts by itself, and a recording has joined them.
        if let Event::Output(text) = &event
            && self.is_mi
            && text.trim_end_matches('\n').contains('\n')
        {
            text.split_inclusive('\n').rev().for_each(|line| self.pending.push_front(Event::Output(line.to_string())));
            return self.next_event(deadline);
        }
        Ok(event)
    }

    /// Takes in one event.
    fn read_event(&mut self, deadline: Instant, answerer: Answerer) -> Result<(), SessionError> {
        let event = self.next_event(deadline)?;
        if event != Event::Accepted {
            self.transcript.event(&event);
        }
        match event {
            Event::Output(text) => self.append(&text)?,
            Event::Accepted => self.command_begins(),
            Event::Prompt => self.reach(State::AtPrompt),
            Event::Continuation => self.reach(State::InBlock),
            Event::Question(question) => self.answer(question, deadline, answerer)?,
            Event::SanitizerReport(line) if !self.is_given_up => return Err(SessionError::Sanitizer(line)),
            Event::SanitizerReport(_) => {}
            Event::Exited(exit) => {
                self.reach(State::Exited(exit));
                let was_asked = self.was_told_to_quit || self.request == Request::Quit;
                if self.watch.has_crashed && exit == Exit::Code(0) {
                    return Err(SessionError::InternalError("it reported a fatal signal".to_string()));
                }
                if !was_asked || exit != Exit::Code(0) {
                    return Err(SessionError::Died(exit));
                }
            }
        }
        Ok(())
    }

    /// What came between sending a line and the debugger's taking it up belongs to the gap.
    fn command_begins(&mut self) {
        let here = self.log.text().len();
        match self.request {
            Request::Aside(start) if start < here => self.request = Request::Aside(here),
            Request::Command if self.lines_sent == 1 && self.log.is_reply_open() && !self.log.reply().is_empty() => {
                if !self.is_given_up {
                    self.gaps.push(self.log.reply().to_string());
                    self.log.restart_reply();
                }
            }
            // Nothing came, so the transcript can do without the record.
            _ => return,
        }
        self.transcript.event(&Event::Accepted);
    }

    fn reach(&mut self, state: State) {
        let was_busy = std::mem::replace(&mut self.state, state) == State::Busy;
        if was_busy && self.request == Request::Command {
            self.log.end_reply();
            self.finish_late_reply();
        }
    }

    fn finish_late_reply(&mut self) {
        if std::mem::take(&mut self.is_unanswered) {
            self.late_replies.push(LateReply { reply: self.log.reply().to_string(), parts: self.parts.clone() });
        }
    }

    fn answer(&mut self, question: String, deadline: Instant, answerer: Answerer) -> Result<(), SessionError> {
        let problem = self.append(&format!("{question}\n"));
        // Only a question's last line is a prompt, so an answerer gets what led up to it too.
        let answer = answerer(self.log.since_command().get(self.question_end..).unwrap_or(&question));
        if self.request == Request::Command {
            self.question_end = self.log.since_command().len();
        }
        if answer.is_none() {
            self.unexpected_questions.push(question);
        }
        self.send_input(Input::Answer(answer.unwrap_or_else(|| "n".to_string())), deadline)?;
        problem
    }

    fn append(&mut self, text: &str) -> Result<(), SessionError> {
        if self.log.text().len() + text.len() > MAX_REPLY_BYTES {
            return Err(SessionError::TooLarge);
        }
        let answers_sync = self.is_mi && self.request == Request::Sync && text.starts_with(mi::SYNC_RESULT);
        if !answers_sync {
            self.log.append(text);
            self.keep_copy(text);
        }
        if self.is_mi {
            self.events.observe(text);
            self.check_form(text);
            // The debugger has taken the first sync for the answer, so no reply to that will come.
            if self.request == Request::Sync
                && !self.is_given_up
                && let Some(question) = start_up::question_in(text)
            {
                return Err(SessionError::StartUpFailed(format!("it asked `{question}`")));
            }
            let awaits_no_result = self.state == State::AtPrompt || self.request == Request::Sync;
            if awaits_no_result && mi::is_error_record(text) {
                // A Ctrl-C begins a new reply, and may have come between the error and its explanation.
                let error = format!("{}{text}", self.latest_log_records);
                let reply = if self.text().len() < error.len() { error } else { self.text().to_string() };
                self.late_replies.push(LateReply { reply, parts: Vec::new() });
            }
            if text.starts_with("&\"") {
                self.latest_log_records += text;
            } else {
                self.latest_log_records.clear();
            }
            let was_running = self.program.is_running;
            self.program.observe(text);
            if self.is_console && self.program.was_resumed && was_running && !self.program.is_running {
                self.log.end_reply();
            }
        }
        let problem = self.watch.scan(text);
        if self.is_given_up { Ok(()) } else { problem }
    }

    fn keep_copy(&mut self, text: &str) {
        let Some(all) = &mut self.all_output else { return };
        match (self.request, self.parts.last()) {
            (Request::Aside(_), _) if self.is_mi => *all += &mi::events_in(text),
            (Request::Aside(_), _) => {}
            (_, Some(part)) if self.is_mi => *all += &mi::without_echo(text, &part.command),
            _ => *all += text,
        }
    }

    fn check_form(&mut self, line: &str) {
        let has_fields = mi::without_token(line).starts_with(['^', '*', '+', '=']) && mi::is_record(line);
        // A shell command prints straight to the debugger's terminal, and may print anything.
        let is_from_shell =
            || self.state == State::Busy && self.parts.last().is_some_and(|it| mi::runs_shell(&it.command));
        if has_fields && line.ends_with('\n') && self.malformed.is_none() && !is_from_shell() {
            self.malformed = mi_record::parse(line).err();
        }
    }
}
