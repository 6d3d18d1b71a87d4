//! Asking a debugger where its program is, after a hang.
//!
//! This talks to the channel past the session, so that evidence changes no verdict and no replay. The
//! transcript has it as remarks. Only what does not end in a prompt, such as a crash, is left for the session.

use super::{Request, Session, State};
use crate::debugger::hung::{HungDebugger, OWN_BACKTRACE};
use crate::debugger::{Channel, Event, Input, mi};
use crate::process::inspect::Process;
use crate::results::Evidence;
use std::time::{Duration, Instant};

/// How long the debugger gets to come back to its prompt.
const ANSWER_LIMIT: Duration = Duration::from_secs(5);
/// For all commands together.
const COMMANDS_LIMIT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 4 << 20;
const RUNNING: &str = "(running)";

impl Session {
    /// The replies to `commands`, or the debugger's own backtrace if it does not answer. Afterwards the
    /// debugger must be given up. `processes` are those of its channel.
    pub fn examine(&mut self, processes: &[Process], commands: &[String]) -> Vec<Evidence> {
        let debugger = HungDebugger::among(processes);
        let (needs_ctrl_c, awaits_prompt) =
            (self.is_at_work() || self.state == State::InBlock, self.state != State::AtPrompt);
        let mut talk =
            Talk { channel: &mut *self.channel, is_mi: self.is_mi, unfinished: Vec::new(), log: String::new() };
        let deadline = Instant::now() + ANSWER_LIMIT;
        let mut threads = None;
        // One that hangs on its way out has no program left to ask about.
        if self.request != Request::Quit {
            if needs_ctrl_c && !debugger.as_ref().is_some_and(|it| it.interrupt_inside_wrapper(processes)) {
                let _ = talk.channel.send(&Input::Interrupt, deadline);
            }
            if !awaits_prompt || talk.until_prompt(deadline).is_some() {
                threads = talk.stop_all_threads(deadline);
            }
        }
        let mut evidence = Vec::new();
        match (threads, debugger) {
            (Some(threads), _) if threads.contains("No threads") => {}
            (Some(_), _) => evidence = talk.ask_each(commands),
            (None, Some(debugger)) if !talk.has_answered_otherwise() => {
                let text = debugger.backtrace().unwrap_or_else(|cause| {
                    let was_aborted = debugger.abort();
                    self.is_given_up |= was_aborted;
                    if was_aborted {
                        format!("{}\nIt was sent SIGABRT, since {cause}", talk.last_words())
                    } else {
                        cause
                    }
                });
                evidence.push(Evidence::new(OWN_BACKTRACE, &text));
                talk.log += &format!("{OWN_BACKTRACE}:\n{text}");
            }
            (None, _) => {}
        }
        self.transcript.remark(&talk.log);
        self.pending.extend(talk.unfinished);
        evidence
    }
}

struct Talk<'a> {
    channel: &'a mut dyn Channel,
    is_mi: bool,
    /// What has come since the last prompt.
    unfinished: Vec<Event>,
    /// All that was asked, and all that came before a prompt.
    log: String,
}

impl Talk<'_> {
    /// Gives what came before it.
    fn until_prompt(&mut self, deadline: Instant) -> Option<String> {
        let mut bytes = 0;
        while bytes < MAX_REPLY_BYTES && !self.has_answered_otherwise() {
            match self.channel.next(deadline).ok()? {
                Event::Prompt => {
                    let reply = self.unfinished_text();
                    self.unfinished.clear();
                    self.log += &reply;
                    return Some(reply);
                }
                Event::Accepted => {}
                event => {
                    bytes += if let Event::Output(text) = &event { text.len() } else { 0 };
                    self.unfinished.push(event);
                }
            }
        }
        None
    }

    /// Whether it has asked a question or has died, for example.
    fn has_answered_otherwise(&self) -> bool {
        self.unfinished.last().is_some_and(|event| !matches!(event, Event::Output(_)))
    }

    fn unfinished_text(&self) -> String {
        let mut text = String::new();
        for event in &self.unfinished {
            if let Event::Output(output) = event {
                text += output;
            }
        }
        if self.is_mi { mi::console_text(&text) } else { text }
    }

    fn ask(&mut self, command: &str, deadline: Instant) -> Option<String> {
        self.log += &format!("> {command}\n");
        self.channel.send(&Input::Aside(command.to_string()), deadline).ok()?;
        self.until_prompt(deadline)
    }

    /// Ctrl-C does not stop a program in the background, and in non-stop mode it stops one thread.
    /// Gives the list of threads, if the debugger answers.
    fn stop_all_threads(&mut self, deadline: Instant) -> Option<String> {
        self.channel.send(&Input::Sync, deadline).ok()?;
        self.until_prompt(deadline)?;
        let deadline = Instant::now() + ANSWER_LIMIT;
        let mut threads = self.ask("info threads", deadline)?;
        if threads.contains(RUNNING) && self.ask("interrupt -a", deadline)?.contains("all-stop") {
            self.ask("interrupt", deadline)?;
        }
        while threads.contains(RUNNING) {
            std::thread::sleep(Duration::from_millis(100));
            threads = self.ask("info threads", deadline)?;
        }
        Some(threads)
    }

    fn ask_each(&mut self, commands: &[String]) -> Vec<Evidence> {
        let deadline = Instant::now() + COMMANDS_LIMIT;
        let mut evidence = Vec::new();
        for command in commands {
            let Some(reply) = self.ask(command, deadline) else {
                evidence.push(Evidence::new(&format!("{command}, as far as it got"), &self.unfinished_text()));
                break;
            };
            evidence.push(Evidence::new(command, &reply));
        }
        evidence
    }

    /// What it prints as it dies of SIGABRT. The session must not take that for a crash.
    fn last_words(&mut self) -> String {
        let earlier = std::mem::take(&mut self.unfinished);
        let words = self.until_prompt(Instant::now() + ANSWER_LIMIT).unwrap_or_else(|| self.unfinished_text());
        self.unfinished = earlier;
        words.trim().to_string()
    }
}
