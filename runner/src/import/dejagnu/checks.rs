//! `gdb_test` and its kin: one command, one pattern, one result.

use super::buffer;
use super::context::{Commands, Interp, PROMPT, Sent};
use super::sending::{Options, options};
use crate::import::eval::holes::{Kind, is_mark};
use crate::import::eval::{Arg, Outcome, optional, todo, wrong_arguments};
use crate::import::formula::variable;
use crate::import::regex::{Context, Regex};
use crate::import::steps::{ANYTHING, Answer, Case, CaseResult, Check, Value};

pub const COMMANDS: Commands = &[
    ("gdb_test", gdb_test),
    ("gdb_test_no_output", |interp, args| {
        let (Options { passes_in_silence, .. }, args) = options(args)?;
        if passes_in_silence {
            interp.state.session.refuse_excuse()?;
        }
        if buffer::is_answer(interp, optional(args, 0)) {
            return test_on_buffer(interp, args, &format!("^{}\r\n{PROMPT}", optional(args, 0)), 1);
        }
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
        let [command, name, pattern] = args else { return interp.invoke_in_library("gdb_test_lines", args) };
        let sent = Sent { seconds: interp.time_for_pieces(), ..interp.send(command)? };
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
            return interp.invoke_in_library("capture_command_output", args);
        }
        interp.state.session.refuse_excuse()?;
        // The library takes the reply line by line, and does not get past a blank one.
        let name = format!("capture_command_output for {}", command.text);
        value_of(interp, command, &name, (r"\A(?:(?<>.+(?:\n.+)*)\n)?\z", Kind::Text), "")
    }),
    ("string_to_regexp", |interp, args| interp.holes.quote_regex(optional(args, 0))),
    ("multi_line", |_, args| Ok(args.iter().map(|line| &**line).collect::<Vec<_>>().join("\r\n"))),
    ("multi_line_input", |_, args| Ok(args.iter().map(|line| &**line).collect::<Vec<_>>().join("\n"))),
];

fn named(args: &[Arg], index: usize, default: String) -> String {
    Some(optional(args, index)).filter(|name| !name.is_empty()).map_or(default, String::from)
}

fn gdb_test(interp: &mut Interp, all: &[Arg]) -> Outcome {
    let (Options { no_newline, passes_in_silence, .. }, args) = options(all)?;
    if passes_in_silence {
        interp.state.session.refuse_excuse()?;
    }
    let pattern = optional(args, 1);
    if let Some(value) = test_with_look_ahead(interp, args)? {
        return Ok(value);
    }
    let is_waiting = optional(args, 0).is_empty() && interp.state.session.sent.is_none();
    if optional(args, 3).is_empty() && (is_waiting || buffer::is_answer(interp, optional(args, 0))) {
        let pattern = interp.wrapped(pattern, &Sent::new(optional(args, 0)), no_newline)?;
        return test_on_buffer(interp, args, &pattern, 2);
    }
    let mut sent = interp.send(optional(args, 0))?;
    if !optional(args, 3).is_empty() {
        let question = interp.question(optional(args, 3), &sent)?;
        sent.answer = Some(Answer { question, ..Answer::new(&interp.template(optional(args, 4))?) });
    }
    let pattern = interp.wrapped(pattern, &sent, no_newline)?;
    let regex = interp.regex(&pattern)?;
    let prints = matches!(sent.command.split([' ', '/']).next(), Some("p" | "print" | "finish" | "call"));
    // What `string_to_regexp` made of a reply is a regex, and no value.
    let is_text = |value: &String| interp.holes.is_literal(&value.replace(|c| !is_mark(c), ""));
    let check =
        match regex.printed_value().filter(|value| prints && !interp.wanted && sent.is_plain() && is_text(value)) {
            Some(value) => Check::Value(interp.holes.template(&value)?),
            None => {
                // A check whose outcome the script uses becomes cases.
                let context = Context { keeps_line_end: interp.wanted, ..interp.context(&sent) };
                Check::Expect(vec![interp.pattern(regex.whole_reply(&context))?])
            }
        };
    let name = interp.test_name(optional(args, 2), optional(args, 0))?;
    let check = if name.is_empty() && !interp.wanted { without_name(interp, &sent, &regex)? } else { check };
    interp.check(&sent, &name, check)
}

/// DejaGnu reports no mismatch for a check that has no name, so its pattern may well be wrong.
fn without_name(interp: &mut Interp, sent: &Sent, regex: &Regex) -> Outcome<Check> {
    let own = Case::new(&interp.pattern(regex.whole_reply(&interp.context(sent)))?, CaseResult::Pass);
    if own.pattern == ANYTHING {
        return Ok(Check::expect(ANYTHING));
    }
    interp.comment(&["# The original check has no name, so a mismatch fails only if the program is gone.".into()]);
    let is_gone = Case::new(r"\) exited (normally|with code)|The program is not being run", CaseResult::Fail);
    Ok(Check::Cases(vec![own, is_gone, Case::new(ANYTHING, CaseResult::Pass)]))
}

/// `^(?=.*TEXT).*` and `^(?!.*TEXT).*` only ask whether the text is there.
fn test_with_look_ahead(interp: &mut Interp, args: &[Arg]) -> Outcome<Option<String>> {
    let form = fixed!(r"(?s)\A(\^?)\(\?([=!])(\(?\.\*.*)\)\.\*\z");
    let Some((_, [anchor, kind, text])) = form.captures(optional(args, 1)).map(|found| found.extract()) else {
        return Ok(None);
    };
    let (command, name) = (optional(args, 0), optional(args, 2));
    if args.len() > 3 || text.contains('|') || interp.regex(text).is_err() {
        return Ok(None);
    }
    let value = match (anchor, kind) {
        (_, "=") => interp.invoke_with("gdb_test", &[command, &format!("{text}.*"), name]),
        ("^", _) => {
            let (found, otherwise) = (format!("{text}.*{PROMPT}"), ["-re", PROMPT, "pass $gdb_test_name"]);
            let arms = interp.holes.list(&[["-re", &found, "fail $gdb_test_name"], otherwise].concat());
            if interp.wanted {
                return Ok(None);
            }
            interp.invoke_with("gdb_test_multiple", &[command, name, &arms])
        }
        _ => {
            interp.comment(&["# The original pattern matches any reply: its look-ahead has no anchor.".into()]);
            interp.invoke_with("gdb_test", &[command, ANYTHING, name])
        }
    };
    value.map(Some)
}

/// A check of what is left of an earlier reply. `name` is the place of its name among the arguments.
fn test_on_buffer(interp: &mut Interp, args: &[Arg], pattern: &str, name: usize) -> Outcome {
    let arm = interp.holes.list(&["-re", pattern, "pass $gdb_test_name"]);
    interp.invoke_with("gdb_test_multiple", &[optional(args, 0), optional(args, name), &arm])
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
    if !earlier.is_empty() {
        interp.state.session.refuse_excuse()?;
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
    let sent = interp.send(command)?;
    let captured = interp.fresh_name(target.as_deref(), "value");
    let default = interp.holes.known(default).and_then(|default| interp.template(&default)).unwrap_or_default();
    interp.declare(&captured, Value::Text(default));
    interp.wanted = false;
    interp.check(&sent, name, Check::Expect(vec![pattern.replace("<>", &format!("<{captured}>"))]))?;
    let value = variable(&captured);
    interp.holes.reply(if pattern.contains(r"\n.") { value.with_crlf() } else { value }, kind)
}
