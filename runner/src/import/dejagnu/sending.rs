//! From a command and a Tcl pattern to a step.

use super::arm::LINE_BY_LINE;
use super::context::{AFTER_QUESTIONS, DEFAULT_TIMEOUT, INTERRUPT, Interp, MI_PROMPT, PROMPT, Sent, UNMATCHED, UNREAD};
use crate::import::eval::holes::is_mark;
use crate::import::eval::{Arg, Outcome, done, optional, todo};
use crate::import::formula::{Formula, variable};
use crate::import::regex::{self, Context, Regex, Translation};
use crate::import::steps::{ANYTHING, Action, Answer, Case, CaseResult, Check, Command, Draft, Input, Timeout, Value};

/// The Tcl variable for the product of the factors that have made `timeout` what it is.
pub const TIMEOUT_FACTOR: &str = "::timeout factor";

/// A step's timeout is a constant. This one is for a script that computes its own from a reply.
const COMPUTED_TIMEOUT_FACTOR: i128 = 30;

#[derive(Default)]
pub struct Options {
    pub no_newline: bool,
    pub line_by_line: bool,
    pub passes_in_silence: bool,
}

/// Takes the leading options.
pub fn options(mut args: &[Arg]) -> Outcome<(Options, &[Arg])> {
    let mut options = Options::default();
    loop {
        args = match (optional(args, 0), optional(args, 1)) {
            ("-prompt", prompt)
                if [PROMPT.trim_end_matches('$'), MI_PROMPT].contains(&prompt.trim_end_matches('$')) =>
            {
                &args[2..]
            }
            ("-prompt", _) => return todo("a check waits for a prompt of its own"),
            (option @ ("-nopass" | "-lbl" | "-no-prompt-anchor" | "-nonl"), _) => {
                options.no_newline |= option == "-nonl";
                options.passes_in_silence |= option == "-nopass";
                options.line_by_line |= option == "-lbl";
                &args[1..]
            }
            _ => return Ok((options, args)),
        };
    }
}

/// Whether the runner would give a step with this command that name. It leaves captures unfilled.
pub fn is_default_name(name: &str, command: &str) -> bool {
    name == command && !command.contains("${") && command.len() <= 200
}

/// Whether the debugger reads more lines after `command`, up to an `end`.
pub fn opens_block(command: &str) -> bool {
    fixed!(r"\A\s*((define|document|while|if) .+|(commands|actions)( .*)?|python|guile)\z").is_match(command)
}

/// Commands that the runner, which owns the prompt and waits for it, cannot follow.
fn refusal(command: &str) -> Option<&'static str> {
    let words: Vec<_> = command.split_whitespace().collect();
    Some(match words[..] {
        _ if command.contains(|c: char| c.is_control() && c != '\n') => "a command holds a tab or a control character",
        ["set" | "-gdb-set", "prompt" | "extended-prompt" | "editing" | "annotate", ..]
        | ["tui", "enable"]
        | ["layout", ..] => "a command changes the prompt or the line editor",
        [
            "maint" | "maintenance" | "mt",
            "internal-error" | "internal-warning" | "demangler-warning" | "dump-me",
            ..,
        ] => "the script asks for an internal error, which fails any scenario",
        _ if fixed!(r"(?m)^(shell|!) *(\w+=\S+ +)*(/bin/(ba)?sh)?$").is_match(command) => "the script talks to a shell",
        _ if command.contains("\\\n") => "a command goes on in its next line",
        ["new-ui", ..] => "the script opens a terminal of its own",
        _ => return None,
    })
}

impl Interp {
    /// What a check sends: its own command, or what was sent before it and still awaits a match.
    pub(super) fn send(&mut self, command: &str) -> Outcome<Sent> {
        if let Some(reason) = refusal(command) {
            return todo(reason);
        }
        self.ensure_debugger()?;
        if self.state.session.may_hang {
            return todo("the script goes on after a wait that is expected to time out");
        }
        if self.state.session.awaits_prompt
            && self.state.session.sent.as_ref().is_none_or(|sent| sent.command != INTERRUPT)
        {
            return todo("the script goes on while the program runs in the foreground");
        }
        self.state.session.awaits_prompt = false;
        self.state.session.note_command(command);
        if !command.is_empty() {
            for variable in [UNREAD, AFTER_QUESTIONS] {
                if !self.read(variable)?.is_empty() {
                    self.write(variable, String::new())?;
                }
            }
        }
        self.suite.needed.in_scratch |= self.state.session.has_stale_program || command == "set write on";
        let Some(mut sent) = self.state.session.sent.take() else {
            return match command {
                "" => todo("a check waits for output without sending a command"),
                _ => Ok(Sent::new(command)),
            };
        };
        match (&mut sent.answer, command.is_empty()) {
            (Some(answer), false) if answer.text.is_empty() => answer.text = self.template(command)?,
            (_, false) if sent.banner.is_some() && command.ends_with("end") => sent.command += &format!("\n{command}"),
            (answer, true) if answer.as_ref().is_none_or(|answer| !answer.text.is_empty()) => {}
            _ => return todo(UNMATCHED),
        }
        Ok(sent)
    }

    /// A test is named after its command by default, in the way that the suite's library says.
    pub(super) fn test_name(&mut self, given: &str, command: &str) -> Outcome {
        if !given.is_empty() {
            return Ok(given.into());
        }
        if self.state.procs.get("command_to_message").is_none() || !command.ends_with(')') {
            return Ok(command.into());
        }
        let wanted = self.wanted;
        let name = self.invoke_with("command_to_message", &[command]);
        self.wanted = wanted;
        name
    }

    pub(super) fn context(&self, sent: &Sent) -> Context {
        let echo = match &sent.answer {
            Some(Answer { text, optional: false, .. }) => text.clone(),
            _ => self.link_products(&sent.command).replace('\n', "\n>"),
        };
        let verb = sent.command.split([' ', '/']).next().unwrap_or_default();
        let never_empty = ["p", "print", "ptype", "whatis", "x", "show", "info", "help", "break"].contains(&verb);
        let mut echo = self.holes.spelt(&echo) + "\n";
        // Under MI a command-line command comes back once more, in a log record.
        if self.state.session.is_mi && sent.command.starts_with(|c: char| c != '-' && !c.is_ascii_digit()) {
            echo += &crate::debugger::mi::stream_record("&", &echo);
        }
        let is_block = sent.command.split_once('\n').is_some_and(|(first, _)| opens_block(first));
        let likely_echo = echo.replace(is_mark, "0x10");
        Context { echo, likely_echo, is_block, answered: sent.answer.is_some(), never_empty, ..Context::default() }
    }

    pub(super) fn regex(&mut self, pattern: &str) -> Outcome<Regex> {
        self.spend(pattern.len() / 100)?;
        if pattern.contains("Corrupted shared library list") {
            return todo("a check expects a message that imported scenarios forbid");
        }
        let pattern = self.link_products(pattern);
        self.holes.check_pattern(&pattern)?;
        let regex = regex::parse(&pattern, &|c| self.holes.insert(c)).or_else(todo)?;
        Ok(if self.state.session.is_mi { regex.with_plain_prompt() } else { regex })
    }

    /// The whole pattern that `gdb_test` and `-wrap` make of `pattern`.
    pub(super) fn wrapped(&mut self, pattern: &str, sent: &Sent, no_newline: bool) -> Outcome {
        let newline = match (no_newline, self.suite.one_newline) {
            (true, _) => "",
            (_, true) => "\r\n",
            _ => "[\r\n]+",
        };
        let plain = format!("(?:{pattern}){newline}{PROMPT}");
        let has_library = self.state.procs.get("gdb_test").is_some();
        // From GDB 14 on, `^` is the start of the reply; before, the pattern spelt out the echo.
        match pattern.strip_prefix('^').filter(|_| !sent.command.is_empty()) {
            Some(rest)
                if self.suite.one_newline
                    || (!has_library && self.regex(&plain)?.whole_reply(&self.context(sent)).is_err()) =>
            {
                let echo = if rest.is_empty() { "[^\r\n]*" } else { "[^\r\n]*\r\n" };
                Ok(format!("(?:^{echo}{rest}){newline}{PROMPT}"))
            }
            _ => Ok(plain),
        }
    }

    pub(super) fn question(&mut self, pattern: &str, sent: &Sent) -> Outcome<Option<String>> {
        let context = self.context(&Sent { answer: None, ..sent.clone() });
        let question = self.regex(pattern)?.question(&context).or_else(todo)?;
        Ok(Some(question).filter(|question| question != ANYTHING))
    }

    pub(super) fn pattern(&mut self, translated: Result<Translation, String>) -> Outcome {
        let Translation { pattern, used_echo } = translated.or_else(todo)?;
        if used_echo {
            self.comment(&["# Part of the original pattern only matched the echoed command.".into()]);
        }
        Ok(pattern)
    }

    /// `own` is the seconds that one match was given. Otherwise the larger of the proc's and the script's counts.
    pub(super) fn timeout(&self, own: Option<i128>) -> Option<Timeout> {
        let number = |name: &str| self.integer(self.state.get(name)?).ok();
        let mut values = ["timeout", "::timeout"].into_iter().filter_map(|name| self.state.get(name));
        if own.is_none() && values.any(|value| !self.holes.is_known(value)) {
            return Some(Timeout::Factor(COMPUTED_TIMEOUT_FACTOR));
        }
        let seconds = own.or(number("timeout").max(number("::timeout"))).filter(|seconds| *seconds > 0)?.min(1_000_000);
        match number(TIMEOUT_FACTOR)
            .filter(|factor| own.is_none() && factor.checked_mul(DEFAULT_TIMEOUT) == Some(seconds))
        {
            _ if seconds == DEFAULT_TIMEOUT => None,
            Some(factor) => Some(Timeout::Factor(factor)),
            None => Some(Timeout::Seconds(seconds)),
        }
    }

    /// The seconds for a reply that the script takes piece by piece. Expect starts its timer again for each.
    pub(super) fn time_for_pieces(&self) -> Option<i128> {
        self.timeout(None).is_none().then_some(6 * DEFAULT_TIMEOUT)
    }

    pub(super) fn command_step(&mut self, sent: &Sent, name: &str, check: Check) -> Outcome<Draft> {
        let text = self.template(&sent.command)?;
        let name = Some(self.template(name.trim())?).filter(|name| !name.is_empty() && !is_default_name(name, &text));
        let input = match sent.stop_to_prompt {
            Some(to_prompt) => Input::AwaitStop { to_prompt },
            None if text == INTERRUPT => Input::Interrupt,
            None => Input::Line(text),
        };
        let action = Action::Command(Command { input, answer: sent.answer.clone(), collect: None, check });
        Ok(Draft { name, timeout: self.timeout(sent.seconds), ..action.into() })
    }

    /// Writes a step that DejaGnu reports. The value is 0 if it passes, as `gdb_test`'s is.
    pub(super) fn check(&mut self, sent: &Sent, name: &str, check: Check) -> Outcome {
        let check = match (&sent.banner, check) {
            (None, check) => check,
            (Some(banner), Check::Expect(patterns)) => {
                Check::Expect([banner.clone()].into_iter().chain(patterns).filter(|own| own != ANYTHING).collect())
            }
            _ => return todo(LINE_BY_LINE),
        };
        let (check, value) = self.with_outcome(check)?;
        let step = self.command_step(sent, name, check)?;
        let step = Draft { xfail: self.state.session.xfail.take(), kfail: self.state.session.kfail.take(), ..step };
        self.emit(step).map(|()| value)
    }

    /// Makes `check` note whether it failed, if the script goes on to use that.
    pub(super) fn with_outcome(&mut self, check: Check) -> Outcome<(Check, String)> {
        let pattern = match &check {
            Check::Silent if self.wanted => r"\A\z",
            Check::Expect(patterns) if self.wanted && patterns.len() == 1 => &patterns[0],
            _ => return Ok((check, self.holes.unknown("Tcl uses the result of a check").or_else(|_| done())?)),
        };
        let name = self.fresh_name(None, "passed");
        self.declare(&name, Value::Integer(0));
        let case = |pattern, result, value| Case { set: Some((name.clone(), value)), ..Case::new(pattern, result) };
        let cases = vec![case(pattern, CaseResult::Pass, 1), case(ANYTHING, CaseResult::Fail, 0)];
        Ok((Check::Cases(cases), self.holes.choice(&variable(&name).op("==", Formula::Integer(1)), "0", "1")?))
    }
}
