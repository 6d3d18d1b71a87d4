//! The arms of `gdb_test_multiple` and `gdb_expect`: a pattern each, and what its body does.

use std::mem::replace;
use std::rc::Rc;

use super::context::{Interp, PROMPT};
use crate::import::eval::holes::Kind;
use crate::import::eval::{Arg, Outcome, todo};
use crate::import::formula::{Formula, variable};
use crate::import::regex::Regex;
use crate::import::tcl::script::{self, Command, Script};

pub const PIECEMEAL: &str = "a reply is matched piece by piece with `exp_continue`";
pub const LINE_BY_LINE: &str = "the lines of one command are checked one by one";
pub const NO_COMMAND: &str = "a check waits for a prompt, or for the very next output, without a command";
/// How the debugger's questions end.
pub const QUESTION: &str = r"\((?:y or n|y or \[n\]|\[y\] or n)\)";

#[derive(Clone)]
pub struct Expect {
    pub name: String,
    pub arms: Vec<Arm>,
    /// What runs when no arm matches.
    pub otherwise: Option<Arg>,
    /// Lines that no arm matches are passed over.
    pub line_by_line: bool,
    /// How long it waits, in place of the script's `timeout`.
    pub seconds: Option<i128>,
}

impl Expect {
    pub fn new(name: &str) -> Self {
        Expect { name: name.into(), arms: Vec::new(), otherwise: None, line_by_line: false, seconds: None }
    }

    /// The arm for a reply that `pattern` matches and none of the script's arms does. With no `timeout`
    /// arm, `gdb_expect` would wait in vain and then go on.
    pub fn default_arm(&self, interp: &mut Interp, pattern: &str) -> Outcome<Arm> {
        let body = self.otherwise.clone().unwrap_or_else(|| interp.arg("fail {}"));
        Ok(Arm { is_default: true, ..Arm::new(interp, pattern, body)? })
    }

    pub fn with_default_arm(mut self, interp: &mut Interp) -> Outcome<Expect> {
        self.arms.push(self.default_arm(interp, PROMPT)?);
        Ok(self)
    }
}

#[derive(Clone)]
pub struct Arm {
    pub pattern: String,
    pub regex: Regex,
    pub body: Arg,
    pub script: Rc<Script>,
    /// The groups that the body reads: their numbers and their scenario variables.
    pub captures: Vec<(usize, String)>,
    /// The library added it, and not the script.
    pub is_default: bool,
}

/// Whether `is_it` holds for a command of the script, or of a body in it other than the arms of another match.
pub fn has_command(script: &Script, is_it: &dyn Fn(&Command) -> bool) -> bool {
    fn search(script: &Script, is_it: &dyn Fn(&Command) -> bool, depth: usize) -> bool {
        script.commands.iter().any(|command| {
            let has_bodies = depth < 20 && !matches!(command.name(), "gdb_test_multiple" | "gdb_expect");
            let mut bodies = command
                .words
                .iter()
                .skip(1)
                .filter(|_| has_bodies)
                .filter_map(|word| word.braced.as_deref().or(word.plain().filter(|_| command.name() == "if")));
            is_it(command)
                || bodies.any(|body| script::parse(body, 1).is_ok_and(|body| search(&body, is_it, depth + 1)))
        })
    }
    search(script, is_it, 0)
}

/// What a command sends to the debugger, if it sends anything. It is `None` inside where that is computed.
fn input_of(command: &Command) -> Option<Option<&str>> {
    let sends = matches!(command.name(), "send_gdb" | "gdb_test" | "gdb_test_no_output" | "gdb_test_multiple");
    let input = command.words.get(1).filter(|_| sends)?.plain();
    (input != Some("")).then(|| input.map(|text| text.trim_end_matches('\n')))
}

impl Arm {
    pub fn new(interp: &mut Interp, pattern: &str, body: Arg) -> Outcome<Arm> {
        let (regex, script) = (interp.regex(pattern)?, interp.parse(&body)?);
        let arm = Arm { pattern: pattern.into(), regex, body, script, captures: Vec::new(), is_default: false };
        if let Some(last) = arm.groups_read().pop() {
            arm.regex.check_captures(Some(last)).or_else(todo)?;
        }
        Ok(arm)
    }

    pub fn kind(&self, group: usize) -> Kind {
        if self.regex.captures_integer(group) { Kind::Digits } else { Kind::Text }
    }

    /// Tcl's value for a group that the scenario has captured from a reply.
    pub fn captured(&self, interp: &mut Interp, group: usize, text: Formula) -> Outcome {
        let text = if self.regex.may_capture_line_end(group) { text.with_crlf() } else { text };
        interp.holes.reply(text, self.kind(group))
    }

    /// A group that took no part in the match is not in `expect_out`.
    pub fn set_group(&self, interp: &mut Interp, group: usize, value: &str) -> Outcome<()> {
        let name = format!("expect_out({group},string)");
        interp.state.set(&name, value.into());
        if group > 0 && !self.regex.always_captures(group) {
            let exists = interp.binary("ne", value, "")?;
            interp.state.put_doubt(&interp.state.locate(&name), exists);
        }
        Ok(())
    }

    fn has_only(&self, names: &[&str]) -> bool {
        self.script.commands.iter().all(|command| names.contains(&command.name()))
    }

    pub fn continues(&self) -> bool {
        self.body.contains("exp_continue") && has_command(&self.script, &|command| command.name() == "exp_continue")
    }

    /// The body reports a failure, and does nothing that later steps could notice.
    pub fn only_fails(&self) -> bool {
        self.has_only(&["fail", "perror", "verbose", "return"]) && !self.has_only(&["verbose", "return"])
    }

    /// The body reports that the check did not pass, and at most returns.
    pub fn gives_up(&self) -> bool {
        let reports = ["fail", "xfail", "kfail", "unsupported", "untested", "setup_xfail", "setup_kfail"];
        self.has_only(&[&reports[..], &["verbose", "return"]].concat()) && !self.has_only(&["verbose", "return"])
    }

    pub fn only_reports(&self) -> bool {
        self.has_only(&["pass", "fail", "xfail", "kfail", "unsupported", "untested", "verbose", "return"])
    }

    pub fn takes_any_prompt(&self) -> bool {
        let bare = |pattern: &'_ str| pattern.trim_start_matches(".*").trim_end_matches([' ', '$']).to_owned();
        bare(&self.pattern) == bare(PROMPT)
    }

    /// It takes any prompt, and goes on waiting.
    pub fn skips_prompt(&self) -> bool {
        self.takes_any_prompt() && self.continues() && self.has_only(&["exp_continue"])
    }

    pub fn sends_more(&self) -> bool {
        has_command(&self.script, &|command| input_of(command).is_some())
    }

    pub fn sends(&self, text: &str) -> bool {
        has_command(&self.script, &|command| input_of(command) == Some(Some(text)))
    }

    /// It stops where the debugger waits for an answer.
    pub fn asks(&self) -> bool {
        let first_input = self.script.commands.first().and_then(input_of).flatten();
        !self.regex.ends_at_prompt()
            && (fixed!(r"y or|or \S{0,2}n\b.{0,8}$|0\S+ \S*cancel|Type <RET>").is_match(&self.pattern)
                || matches!(first_input, Some("y" | "n")))
    }

    /// The answer, if the body only gives it and goes on.
    pub fn answer(&self) -> Option<String> {
        let [send, go_on] = &self.script.commands[..] else { return None };
        let text = input_of(send)??;
        let is_word = text.chars().all(|c| c.is_ascii_alphanumeric());
        (send.name() == "send_gdb" && go_on.name() == "exp_continue" && is_word).then(|| text.into())
    }

    /// The groups of `expect_out` that the body reads.
    pub fn groups_read(&self) -> Vec<usize> {
        let is_read = |number: &usize| self.body.contains(&format!("expect_out({number},string)"));
        (1..=self.regex.groups).filter(is_read).collect()
    }

    /// The variable that the body sets to this group, as its own statement.
    pub fn variable_for(&self, group: usize) -> Option<&str> {
        let value = format!("expect_out({group},string)");
        let is_copy = |command: &&Command| {
            let last = command.source.trim_end_matches(['"', '}', ']']);
            command.name() == "set"
                && command.words.len() == 3
                && last.ends_with(&value)
                && last.matches('$').count() == 1
        };
        self.script.commands.iter().find(is_copy)?.words[1].plain()
    }

    /// Runs the body as a whole. `expect_out` is as the caller has set it.
    pub fn run_body(&self, interp: &mut Interp) -> Outcome {
        // A part that cannot be converted spoils the arms together.
        let (strict, line) = (replace(&mut interp.all_or_nothing, true), interp.place.line);
        let value = interp.run(&self.script);
        (interp.all_or_nothing, interp.place.line) = (strict, line);
        match value {
            Err(crate::import::eval::Stop::Todo(_)) => value,
            _ if interp.state.session.sent.is_some() => todo("an arm sends a command and leaves its reply"),
            _ => value,
        }
    }

    /// Runs the body, with `expect_out` holding `groups` and nothing else.
    pub fn run(&self, interp: &mut Interp, groups: &[(usize, String)]) -> Outcome {
        interp.state.unset("expect_out");
        for (number, value) in groups {
            self.set_group(interp, *number, value)?;
        }
        let is_only_logged = |command: &Command| command.name() == "verbose" || !command.source.contains("(buffer)");
        if self.body.contains("(buffer)") && self.script.commands.iter().all(is_only_logged) {
            interp.state.set("expect_out(buffer)", String::new());
        }
        let is_inside = !self.regex.ends_at_prompt() && !interp.state.session.is_asynchronous;
        let outer = replace(&mut interp.suite.is_inside_reply, is_inside && !interp.state.session.awaits_prompt);
        let value = interp.finally(&mut |interp| self.run_body(interp), |state| state.unset("expect_out"));
        interp.suite.is_inside_reply = outer;
        value
    }

    /// Runs the body on a match whose captures are fields of `row`, or else variables.
    pub fn run_on(&self, interp: &mut Interp, row: Option<&Formula>) -> Outcome {
        let mut groups = Vec::new();
        for (number, name) in &self.captures {
            let capture = row.map_or_else(|| variable(name), |row| row.clone().field(name));
            groups.push((*number, self.captured(interp, *number, capture)?));
        }
        self.run(interp, &groups)
    }
}

/// Follows each of the arms. `chosen` is the number of the one that matched, from 1 up.
pub fn follow_each(
    interp: &mut Interp,
    chosen: &Formula,
    arms: std::ops::Range<usize>,
    run: &dyn Fn(&mut Interp, usize) -> Outcome,
) -> Outcome {
    let number = Formula::Integer(arms.start as i128 + 1);
    let guard = chosen.clone().op("==", number.clone());
    let mut matched = |interp: &mut Interp| run(interp, arms.start);
    match arms.end {
        1 => matched(interp),
        end if end == arms.start + 1 => interp.guarded(guard, &mut matched),
        end => interp.fork(&guard, &chosen.clone().op(">", number), &mut matched, &mut |interp| {
            follow_each(interp, chosen, arms.start + 1..end, run)
        }),
    }
}
