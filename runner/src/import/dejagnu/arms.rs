//! `gdb_test_multiple` and `gdb_expect`: one command, and an arm for each way its reply may look.
//!
//! This sorts the arms. Those that judge a whole reply become `cases`, those that go on with
//! `exp_continue` become `pieces`, and those for output that comes by itself become `waits`.

use super::checks::{self, PROMPT};
use super::{cases, waits};
use crate::import::eval::holes::Kind;
use crate::import::eval::run_time::Style;
use crate::import::eval::state::Sent;
use crate::import::eval::{Arg, Commands, Interp, Outcome, Stop, done, optional, todo, wrong_arguments};
use crate::import::regex::Regex;
use crate::import::steps::{Answer, INTERRUPT};
use crate::import::tcl::script;

/// The one spawn id of a native run: the program shares the debugger's terminal.
pub const TERMINAL: &str = "terminal";
pub const PIECEMEAL: &str = "a reply is matched piece by piece with `exp_continue`";

pub const LINE_BY_LINE: &str = "the lines of one command are checked one by one";

pub const COMMANDS: Commands = &[
    ("gdb_test_multiple", |interp, args| {
        let [command, name, rest @ ..] = args else { return wrong_arguments() };
        let (options, [list]) = checks::options(rest)? else { return wrong_arguments() };
        let name = interp.test_name(name, command)?;
        let outer = interp.state.get("gdb_test_name").cloned();
        interp.state.set("gdb_test_name", name.clone());
        let otherwise = Some(interp.arg("fail $gdb_test_name"));
        let expect = Expect { name, arms: Vec::new(), otherwise, line_by_line: options.line_by_line };
        let value = send_and_match(interp, command, expect, list);
        interp.state.set("gdb_test_name", outer.unwrap_or_default());
        value
    }),
    ("gdb_expect", |interp, args| {
        let ([list] | [_, list]) = args else { return wrong_arguments() };
        let expect = Expect { name: String::new(), arms: Vec::new(), otherwise: None, line_by_line: false };
        send_and_match(interp, "", expect, list)
    }),
    ("send_gdb", |interp, args| {
        let sent = match optional(args, 0).strip_suffix('\n').filter(|line| !line.is_empty()) {
            Some(line) => interp.send(line)?,
            None if optional(args, 0) == INTERRUPT => interp.let_run().map(|()| Sent::new(INTERRUPT))?,
            None => return todo("`send_gdb` sends something other than a command"),
        };
        interp.state.sent = Some(sent);
        done()
    }),
    ("exp_continue", |interp, _| interp.leave_turn(Style::Expect, Stop::Todo(PIECEMEAL.into()))),
];

pub struct Expect {
    pub name: String,
    pub arms: Vec<Arm>,
    /// What runs when no arm matches.
    pub otherwise: Option<Arg>,
    /// Lines that no arm matches are passed over.
    pub line_by_line: bool,
}

pub struct Arm {
    pub pattern: String,
    pub regex: Regex,
    pub body: Arg,
    /// The groups that the body reads: their numbers and their scenario variables.
    pub captures: Vec<(usize, String)>,
}

impl Arm {
    pub fn new(interp: &mut Interp, pattern: &str, body: Arg) -> Outcome<Arm> {
        Ok(Arm { pattern: pattern.into(), regex: interp.regex(pattern)?, body, captures: Vec::new() })
    }

    pub fn kind(&self, group: usize) -> Kind {
        if self.regex.captures_integer(group) { Kind::Digits } else { Kind::Text }
    }

    pub fn continues(&self) -> bool {
        continues(&self.body, 0)
    }

    /// The body reports a failure, and does nothing that later steps could notice.
    pub fn only_fails(&self) -> bool {
        fixed!(r"\A(\s*(#|fail\b|perror\b|verbose\b|return\b).*)+\s*\z").is_match(&self.body)
            && fixed!(r"(?m)^\s*(fail|perror)\b").is_match(&self.body)
    }

    /// The body reports that the check did not pass, and at most returns.
    pub fn gives_up(&self) -> bool {
        fixed!(r"\A(\s*(#|[xk]?fail\b|unsupported\b|untested\b|return\b).*)+\s*\z").is_match(&self.body)
    }

    pub fn sends_more(&self) -> bool {
        fixed!(r#"\b(send_gdb|gdb_test|gdb_test_no_output|gdb_test_multiple) +([^" ]|"[^"])"#).is_match(&self.body)
    }

    fn asks(&self) -> bool {
        fixed!(r"y or|or \S{0,2}n\b.{0,8}$|0\S+ \S*cancel|Type <RET>").is_match(&self.pattern)
            || fixed!(r#"\A\s*(send_gdb "[yn]\\n"|gdb_test "[yn]")"#).is_match(&self.body)
    }

    /// The answer, if the body only gives it and goes on.
    fn answer(&self) -> Option<String> {
        let lines =
            self.body.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let [send, "exp_continue"] = lines.collect::<Vec<_>>()[..] else { return None };
        let text = send.trim_end_matches(" answer").strip_prefix("send_gdb \"")?.strip_suffix("\\n\"")?;
        text.chars().all(|c| c.is_ascii_alphanumeric()).then(|| text.into())
    }

    /// The groups of `expect_out` that the body reads.
    pub fn groups_read(&self) -> Vec<usize> {
        let is_read = |number: &usize| self.body.contains(&format!("expect_out({number},string)"));
        (1..=self.regex.groups).filter(is_read).collect()
    }

    /// Runs the body, with `expect_out` holding `groups`.
    pub fn run(&self, interp: &mut Interp, groups: &[(usize, String)]) -> Outcome {
        interp.state.unset("expect_out");
        for (number, value) in groups {
            interp.state.set(&format!("expect_out({number},string)"), value.clone());
        }
        // A part that cannot be converted spoils the arms together.
        let strict = std::mem::replace(&mut interp.all_or_nothing, true);
        let value = interp.body(&self.body);
        interp.all_or_nothing = strict;
        match interp.state.sent {
            Some(_) => todo("an arm sends a command and leaves its reply"),
            None => value,
        }
    }

    /// Runs the body on a match whose captures are the scenario's `{row}NAME`.
    pub fn run_on(&self, interp: &mut Interp, row: &str) -> Outcome {
        let mut groups = Vec::new();
        for (number, name) in &self.captures {
            groups.push((*number, interp.holes.reply(format!("{row}{name}"), self.kind(*number))?));
        }
        self.run(interp, &groups)
    }
}

/// Whether the script holds an `exp_continue` other than in arms of its own.
fn continues(text: &str, depth: usize) -> bool {
    let parsed = (text.contains("exp_continue") && depth < 20).then(|| script::parse(text, 1).ok()).flatten();
    let is_own = |command: &&script::Command| !fixed!(r"\Agdb_(test_multiple|expect)\b").is_match(&command.source);
    let commands = parsed.iter().flat_map(|script| &script.commands).filter(is_own);
    commands.flat_map(|command| &command.words).any(|word| match &word.braced {
        Some(body) => continues(body, depth + 1),
        None => matches!(&word.pieces[..], [script::Piece::Text(text)] if text == "exp_continue"),
    })
}

fn parse_arms(interp: &mut Interp, list: &Arg, sent: &Sent, expect: &mut Expect) -> Outcome<()> {
    let mut words = interp.arms(list)?.into_iter();
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        if matches!(&*word, "-re" | "-wrap" | "-ex" | "-nocase" | "-early") {
            flags.push(word.text);
            continue;
        }
        let body = words.next().unwrap_or_else(|| interp.arg(""));
        let flags = std::mem::take(&mut flags);
        let has = |flag: &str| flags.iter().any(|own| own == flag);
        let is_plain_failure = !fixed!(r"\b(pass|gdb_assert|gdb_test|send_gdb|exp_continue)\b").is_match(&body);
        let pattern = match &*word {
            _ if has("-re") && has("-wrap") => interp.wrapped(&word, sent, false)?,
            _ if has("-re") => word.text,
            _ if has("-ex") => interp.holes.quote_regex(&word)?,
            "-i" if &*body == TERMINAL => continue,
            "-timeout" if interp.integer(&body).is_ok_and(|seconds| seconds <= super::DEFAULT_TIMEOUT) => continue,
            // With no arm for it, `gdb_expect` lets a whole reply time out.
            "timeout" | "default" if is_plain_failure => {
                expect.otherwise.get_or_insert(body);
                continue;
            }
            // A dead debugger ends the scenario anyway.
            "eof" | "full_buffer" if is_plain_failure => continue,
            _ => return todo("an arm waits for something other than a regex"),
        };
        let mut arm = Arm::new(interp, &pattern, body)?;
        arm.regex.ignore_case |= has("-nocase");
        expect.arms.push(arm);
    }
    Ok(())
}

fn send_and_match(interp: &mut Interp, command: &str, mut expect: Expect, list: &Arg) -> Outcome {
    if command.is_empty() && interp.state.sent.is_none() {
        parse_arms(interp, list, &Sent::new(""), &mut expect)?;
        return waits::wait(interp, expect, None);
    }
    let wanted = interp.wanted;
    let mut sent = interp.send(command)?;
    parse_arms(interp, list, &sent, &mut expect)?;
    if let Some(arm) = leads_to_more_input(&expect.arms, &sent) {
        return read_more_input(interp, sent, arm);
    }
    if checks::opens_block(&sent.command) && expect.arms.iter().any(|arm| !arm.regex.ends_at_prompt()) {
        return todo(LINE_BY_LINE);
    }
    take_questions(interp, &mut expect.arms, &mut sent)?;
    if waits::leaves_running(&expect.arms, &sent) {
        interp.state.sent = Some(sent.clone());
        interp.let_run()?;
        return waits::wait(interp, expect, Some(&sent));
    }
    let otherwise = expect.otherwise.take().unwrap_or_else(|| interp.arg("fail {}"));
    expect.arms.push(Arm::new(interp, PROMPT, otherwise)?);
    cases::judge(interp, &sent, expect, wanted)
}

/// The one arm that does not fail, if it stops at a question or a `>` and its body goes on from there.
fn leads_to_more_input<'r>(arms: &'r [Arm], sent: &Sent) -> Option<&'r Arm> {
    let [arm] = arms.iter().filter(|arm| !arm.only_fails()).collect::<Vec<_>>()[..] else { return None };
    let needs_input = (arm.asks() && sent.answer.is_none()) || checks::opens_block(&sent.command);
    (needs_input && !arm.regex.ends_at_prompt() && !arm.continues()).then_some(arm)
}

/// The body's own check sends the rest, and judges the reply to it all.
fn read_more_input(interp: &mut Interp, mut sent: Sent, arm: &Arm) -> Outcome {
    if checks::opens_block(&sent.command) {
        let banner = arm.pattern.trim_end_matches('$').trim_end_matches('>');
        let banner = interp.regex(banner)?.fragment(&interp.context(&sent));
        sent.banner = Some(interp.pattern(banner)?);
    } else {
        let question = interp.question(&arm.pattern, &sent)?;
        sent.answer = Some(Answer { question, ..Answer::new("") });
    }
    interp.state.sent = Some(sent);
    arm.run(interp, &[]).map(|_| "0".into())
}

/// Turns the arms that answer a question into the step's `answer`.
fn take_questions(interp: &mut Interp, arms: &mut Vec<Arm>, sent: &mut Sent) -> Outcome<()> {
    let asking: Vec<_> = arms.extract_if(.., |arm| !arm.regex.ends_at_prompt() && arm.asks()).collect();
    // A question that nothing answers fails the step anyway.
    for arm in asking.iter().filter(|arm| !arm.only_fails()) {
        let text = match arm.answer() {
            Some(text) => text,
            None => {
                let (text, answered) = answer_and_check(interp, arm)?;
                arms.insert(0, answered);
                text
            }
        };
        let question = interp.question(&arm.pattern, sent)?;
        sent.answer = Some(match sent.answer.take() {
            None => Answer { question, optional: true, ..Answer::new(&text) },
            Some(first) if first.optional && first.text == text => Answer {
                question: first.question.zip(question).map(|(a, b)| format!("(?:{a})|(?:{b})")),
                times: first.times + 1,
                ..first
            },
            Some(_) => return todo("questions get different answers"),
        });
    }
    Ok(())
}

/// For a body that is just `gdb_test ANSWER PATTERN NAME`: the answer, and an arm for the whole reply.
fn answer_and_check(interp: &mut Interp, arm: &Arm) -> Outcome<(String, Arm)> {
    let refusal = "a question may or may not come, and what follows it is checked in steps";
    if !matches!(&interp.parse(&arm.body)?.commands[..], [only] if only.source.starts_with("gdb_test ")) {
        return todo(refusal);
    }
    let [_, answer, pattern, name] = &interp.arms(&arm.body)?[..] else { return todo(refusal) };
    let reply = format!("{}.*(?:{})[\r\n]+{PROMPT}", arm.pattern.trim_end_matches('$'), pattern.text);
    let body = interp.arg(interp.holes.list(&["pass", name]));
    Ok((interp.template(answer)?, Arm::new(interp, &reply, body)?))
}
