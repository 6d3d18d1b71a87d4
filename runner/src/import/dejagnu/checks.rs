//! `gdb_test` and its kin: one command, one pattern, one result.

use std::collections::BTreeMap;

use super::DEFAULT_TIMEOUT;
use crate::import::eval::holes::{Hole, Kind};
use crate::import::eval::state::Sent;
use crate::import::eval::{Arg, Commands, Interp, Outcome, Truth, done, optional, todo, wrong_arguments};
use crate::import::regex::{self, Context, Regex, Translation};
use crate::import::steps::{Action, Answer, Case, Check, Command, Draft, INTERRUPT};

pub const ANYTHING: &str = ".*";
pub const PROMPT: &str = r"\(gdb\) $";

pub const COMMANDS: Commands = &[
    ("gdb_test", gdb_test),
    ("gdb_test_no_output", |interp, args| {
        let (_, args) = options(args)?;
        let sent = interp.send(optional(args, 0))?;
        let name = interp.test_name(optional(args, 1), optional(args, 0))?;
        interp.check(&sent, &name, Check::Silent)
    }),
    ("gdb_test_exact", |interp, args| {
        let text = Some(optional(args, 1)).filter(|text| !text.is_empty()).unwrap_or(optional(args, 0));
        let pattern = interp.holes.quote_regex(&text.replace("\r\n", "\n").replace('\n', "\r\n"))?;
        interp.invoke_with("gdb_test", &[optional(args, 0), &pattern, optional(args, 2)])
    }),
    ("gdb_test_sequence", sequence),
    ("gdb_test_multiline", multiline),
    ("gdb_test_stdio", |interp, args| {
        let sent = interp.send(optional(args, 0))?;
        let context = interp.context(&sent);
        let output = interp.regex(optional(args, 1))?.fragment(&context);
        let ending = interp.regex(&format!("{}\r\n{PROMPT}", optional(args, 2)))?.whole_reply(&Context::default());
        let patterns = vec![interp.pattern(output)?, interp.pattern(ending)?];
        interp.check(&sent, optional(args, 3), Check::Expect(patterns))
    }),
    ("gdb_test_lines", |interp, args| {
        let [command, name, pattern] = args else { return wrong_arguments() };
        let sent = interp.send(command)?;
        let pattern = interp.regex(pattern)?.fragment(&Context::default());
        let pattern = interp.pattern(pattern)?;
        interp.check(&sent, name, Check::Expect(vec![pattern]))
    }),
    ("get_valueof", |interp, args| {
        let name = named(args, 3, format!("get valueof \"{}\"", optional(args, 1)));
        let command = format!("print{} {}", optional(args, 0), optional(args, 1));
        value_of(interp, &command, &name, (r"\$[0-9]+ = (?<>.*)\n*\z", Kind::Text), optional(args, 2))
    }),
    ("get_integer_valueof", |interp, args| {
        let name = named(args, 2, format!("get integer valueof \"{}\"", optional(args, 0)));
        let command = format!("print /d {}", optional(args, 0));
        value_of(interp, &command, &name, (r"\$[0-9]+ = (?<>-?[0-9]*).*", Kind::Digits), optional(args, 1))
    }),
    ("get_hexadecimal_valueof", |interp, args| {
        let name = named(args, 2, format!("get hexadecimal valueof \"{}\"", optional(args, 0)));
        let command = format!("print /x {}", optional(args, 0));
        value_of(interp, &command, &name, (r"\$[0-9]+ = (?<>${re.hex})", Kind::Digits), optional(args, 1))
    }),
    ("get_sizeof", |interp, args| {
        let size = format!("sizeof ({})", optional(args, 0));
        interp.invoke_with("get_integer_valueof", &[&size, optional(args, 1), optional(args, 2)])
    }),
    ("capture_command_output", |interp, args| {
        let [command, prefix] = args else { return wrong_arguments() };
        if !prefix.is_empty() {
            return wrong_arguments();
        }
        let name = format!("capture_command_output for {}", command.text);
        value_of(interp, command, &name, (r"(?s)\A(?<>.*?)\n?\z", Kind::Text), "")
    }),
    ("string_to_regexp", |interp, args| interp.holes.quote_regex(optional(args, 0))),
    ("multi_line", |_, args| Ok(args.iter().map(|line| &**line).collect::<Vec<_>>().join("\r\n"))),
    ("multi_line_input", |_, args| Ok(args.iter().map(|line| &**line).collect::<Vec<_>>().join("\n"))),
];

fn named(args: &[Arg], index: usize, default: String) -> String {
    Some(optional(args, index)).filter(|name| !name.is_empty()).map_or(default, String::from)
}

#[derive(Default)]
pub struct Options {
    no_newline: bool,
    pub line_by_line: bool,
}

/// Takes the leading options.
pub fn options(mut args: &[Arg]) -> Outcome<(Options, &[Arg])> {
    let mut options = Options::default();
    loop {
        args = match (optional(args, 0), optional(args, 1)) {
            ("-prompt", prompt) if prompt == PROMPT || prompt == PROMPT.trim_end_matches('$') => &args[2..],
            ("-prompt", _) => return todo("a check waits for a prompt of its own"),
            (option @ ("-nopass" | "-lbl" | "-no-prompt-anchor" | "-nonl"), _) => {
                options.no_newline |= option == "-nonl";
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

fn gdb_test(interp: &mut Interp, all: &[Arg]) -> Outcome {
    let (Options { no_newline, .. }, args) = options(all)?;
    let pattern = optional(args, 1);
    // `${...}` inserts literal text, so a choice between patterns becomes two steps.
    let choice = pattern.chars().find_map(|c| match interp.holes.get(c) {
        Some(Hole::Choice { condition, yes, no }) if !interp.holes.is_literal(&c.to_string()) => {
            Some((c, condition.clone(), yes.clone(), no.clone()))
        }
        _ => None,
    });
    if let Some((mark, condition, yes, no)) = choice {
        let [yes, no] =
            [yes, no].map(|text| all.iter().map(|arg| interp.arg(arg.replace(mark, &text))).collect::<Vec<_>>());
        return interp.branch(Truth::When(condition), &mut |interp| interp.invoke("gdb_test", &yes), &mut |interp| {
            interp.invoke("gdb_test", &no)
        });
    }
    let mut sent = interp.send(optional(args, 0))?;
    if !optional(args, 3).is_empty() {
        let question = interp.question(optional(args, 3), &sent)?;
        sent.answer = Some(Answer { question, ..Answer::new(&interp.template(optional(args, 4))?) });
    }
    let pattern = interp.wrapped(pattern, &sent, no_newline)?;
    let regex = interp.regex(&pattern)?;
    let prints = matches!(sent.command.split([' ', '/']).next(), Some("p" | "print" | "finish" | "call"));
    let check = match regex.printed_value().filter(|_| prints && !interp.wanted && sent.is_plain()) {
        Some(value) => Check::Value(interp.holes.template(&value)?),
        None => Check::Expect(vec![interp.pattern(regex.whole_reply(&interp.context(&sent)))?]),
    };
    let name = interp.test_name(optional(args, 2), optional(args, 0))?;
    interp.check(&sent, &name, check)
}

fn sequence(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (_, [command, name, list]) = options(args)? else { return wrong_arguments() };
    let sent = interp.send(command)?;
    let mut patterns = Vec::new();
    for (at, pattern) in interp.holes.split(list)?.iter().enumerate() {
        if at > 0 && pattern.starts_with('^') {
            return todo("a pattern of a sequence is anchored to the one before");
        }
        let context = if at == 0 { interp.context(&sent) } else { Context::default() };
        let translated = interp.regex(pattern)?.fragment(&context);
        patterns.push(interp.pattern(translated)?);
    }
    patterns.retain(|pattern| pattern != ANYTHING);
    if patterns.is_empty() {
        patterns.push(ANYTHING.into());
    }
    interp.check(&sent, name, Check::Expect(patterns))
}

/// The lines go as one command. Each keeps its result, which holds if the whole command's does.
fn multiline(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let Some((name, pairs)) = args.split_first().filter(|(_, pairs)| !pairs.is_empty()) else {
        return wrong_arguments();
    };
    let lines: Vec<_> = pairs.chunks(2).map(|pair| (optional(pair, 0), optional(pair, 1))).collect();
    let (earlier, last) = lines.split_at(lines.len() - 1);
    if earlier.iter().any(|(_, pattern)| !matches!(*pattern, "" | ANYTHING)) {
        return todo("a check of the output between the lines of one command");
    }
    let sent = interp.send(&lines.iter().map(|(line, _)| *line).collect::<Vec<_>>().join("\n"))?;
    let context = Context { echo: format!("{}\n", last[0].0), ..Context::default() };
    let pattern = interp.regex(&format!("(?:{})[\r\n]+{PROMPT}", last[0].1))?.whole_reply(&context);
    let pattern = interp.pattern(pattern)?;
    let name_of = |at: usize| format!("{}: input {}: {}", name.text, at + 1, lines[at].0);
    interp.wanted = true;
    let failed = interp.check(&sent, &name_of(earlier.len()), Check::Expect(vec![pattern]))?;
    for at in 0..earlier.len() {
        interp.invoke_with("gdb_assert", &[&format!("!{failed}"), &name_of(at)])?;
    }
    Ok(failed)
}

/// `pattern` has one group, whose name is yet to be filled in.
fn value_of(interp: &mut Interp, command: &str, name: &str, (pattern, kind): (&str, Kind), default: &str) -> Outcome {
    let target = interp.target.take();
    let variable = interp.fresh_name(target.as_deref(), "value");
    let default = interp.holes.known(default).and_then(|default| interp.template(&default)).unwrap_or_default();
    interp.declare(&variable, default);
    let sent = interp.send(command)?;
    interp.wanted = false;
    interp.check(&sent, name, Check::Expect(vec![pattern.replace("<>", &format!("<{variable}>"))]))?;
    interp.holes.reply(variable, kind)
}

/// Commands that the runner, which owns the prompt and waits for it, cannot follow.
fn refusal(command: &str) -> Option<&'static str> {
    let words: Vec<_> = command.split_whitespace().collect();
    Some(match words[..] {
        _ if command.contains(|c: char| c.is_control() && c != '\n') => "a command holds a tab or a control character",
        ["set" | "show", "prompt" | "extended-prompt" | "editing" | "annotate", ..]
        | ["tui", "enable"]
        | ["layout", ..] => "a command changes the prompt or the line editor",
        _ => return None,
    })
}

impl Interp<'_> {
    /// What a check sends: its own command, or what was sent before it and still awaits a match.
    pub(super) fn send(&mut self, command: &str) -> Outcome<Sent> {
        if let Some(reason) = refusal(command) {
            return todo(reason);
        }
        self.ensure_debugger()?;
        if self.state.awaits_prompt && self.state.sent.as_ref().is_none_or(|sent| sent.command != INTERRUPT) {
            return todo("the script goes on while the program runs in the foreground");
        }
        self.state.awaits_prompt = false;
        self.suite.needed.in_scratch |= self.state.has_stale_program || command == "set write on";
        let Some(mut sent) = self.state.sent.take() else {
            return match command {
                "" => todo("a check waits for output without sending a command"),
                _ => Ok(Sent::new(command)),
            };
        };
        match (&mut sent.answer, command.is_empty()) {
            (Some(answer), false) if answer.text.is_empty() => answer.text = self.template(command)?,
            (_, false) if sent.banner.is_some() && command.ends_with("end") => sent.command += &format!("\n{command}"),
            (answer, true) if answer.as_ref().is_none_or(|answer| !answer.text.is_empty()) => {}
            _ => return todo("the reply to `send_gdb` is not matched at once"),
        }
        Ok(sent)
    }

    /// A test is named after its command by default, in the way that the suite's library says.
    pub(super) fn test_name(&mut self, given: &str, command: &str) -> Outcome {
        if !given.is_empty() {
            return Ok(given.into());
        }
        if !self.procs.contains_key("command_to_message") || !command.ends_with(')') {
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
        let echo = self.holes.spelt(&echo) + "\n";
        Context { echo, answered: sent.answer.is_some(), never_empty, names: BTreeMap::new() }
    }

    pub(super) fn regex(&mut self, pattern: &str) -> Outcome<Regex> {
        self.spend(pattern.len() / 100)?;
        let pattern = self.link_products(pattern);
        self.holes.check_pattern(&pattern)?;
        regex::parse(&pattern, &|c| self.holes.insert(c)).or_else(todo)
    }

    /// The whole pattern that `gdb_test` and `-wrap` make of `pattern`.
    pub(super) fn wrapped(&mut self, pattern: &str, sent: &Sent, no_newline: bool) -> Outcome {
        let newline = match (no_newline, self.suite.one_newline) {
            (true, _) => "",
            (_, true) => "\r\n",
            _ => "[\r\n]+",
        };
        let plain = format!("(?:{pattern}){newline}{PROMPT}");
        // From GDB 14 on, `^` is the start of the reply; before, the pattern spelt out the echo.
        match pattern.strip_prefix('^').filter(|_| !sent.command.is_empty()) {
            Some(rest) if self.suite.one_newline || self.regex(&plain)?.whole_reply(&self.context(sent)).is_err() => {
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

    pub(super) fn timeout(&self) -> Option<i128> {
        let seconds = self.state.get("timeout").or(self.state.get("::timeout"))?;
        self.integer(seconds).ok().filter(|&seconds| seconds > DEFAULT_TIMEOUT)
    }

    pub(super) fn command_step(&mut self, sent: &Sent, name: &str, check: Check) -> Outcome<Draft> {
        let text = self.template(&sent.command)?;
        let name = Some(self.template(name.trim())?).filter(|name| !name.is_empty() && !is_default_name(name, &text));
        let action = Action::Command(Command { text, answer: sent.answer.clone(), collect: None, check });
        Ok(Draft { name, timeout: self.timeout(), ..action.into() })
    }

    /// Writes a step that DejaGnu reports. The value is 0 if it passes, as `gdb_test`'s is.
    pub(super) fn check(&mut self, sent: &Sent, name: &str, check: Check) -> Outcome {
        let check = match (&sent.banner, check) {
            (None, check) => check,
            (Some(banner), Check::Expect(patterns)) => {
                Check::Expect([banner.clone()].into_iter().chain(patterns).filter(|own| own != ANYTHING).collect())
            }
            _ => return todo(super::arms::LINE_BY_LINE),
        };
        let (check, value) = self.with_outcome(check)?;
        let step = self.command_step(sent, name, check)?;
        let step = Draft { xfail: self.state.xfail.take(), kfail: self.state.kfail.take(), ..step };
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
        self.declare(&name, "0".into());
        let case = |pattern, result, value| Case { set: Some((name.clone(), value)), ..Case::new(pattern, result) };
        let cases = vec![case(pattern, "pass", 1), case(ANYTHING, "fail", 0)];
        Ok((Check::Cases(cases), self.holes.choice(&format!("{name} == 1"), "0", "1")?))
    }
}
