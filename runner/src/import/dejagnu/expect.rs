//! `gdb_test_multiple` and `gdb_expect`: one command, and an arm for each way its reply may look.
//!
//! This chooses the plainest steps that will do. Arms that judge a whole reply become `cases`, those that go on
//! with `exp_continue` become `pieces`, and those for output that comes by itself become `waits`. What none of
//! these can say is done on a `buffer`.

use std::mem::replace;

use super::arm::{Arm, Expect, LINE_BY_LINE, NO_COMMAND, PIECEMEAL, QUESTION, has_command};
use super::context::{Commands, INTERRUPT, Interp, PROMPT, Resending, Sent, TERMINAL, UNREAD};
use super::sending::{self, opens_block};
use super::{buffer, cases, waits};
use crate::import::eval::holes::{Kind, is_about_holes};
use crate::import::eval::run_time::Style;
use crate::import::eval::{Arg, Outcome, Stop, done, glob_as_part, optional, todo, wrong_arguments};
use crate::import::steps::{ANYTHING, Answer, Check};

/// The Tcl variable for the command that a loop sends next.
const NEXT_COMMAND: &str = "::expect command";
const NO_TEXT: &str = "an arm waits for something other than text";

pub const COMMANDS: Commands = &[
    // Their patterns are substituted inside them, and may hold choices.
    ("gdb_test_multiple", |interp, args| interp.on_each_way(args, test_multiple)),
    ("gdb_expect", |interp, args| interp.on_each_way(args, gdb_expect)),
    ("send_gdb", send_gdb),
    ("exp_continue", exp_continue),
];

fn test_multiple(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let [command, name, rest @ ..] = args else { return wrong_arguments() };
    let (options, [list]) = sending::options(rest)? else { return wrong_arguments() };
    let name = interp.test_name(name, command)?;
    let otherwise = Some(interp.arg("fail $gdb_test_name"));
    let expect = Expect { otherwise, line_by_line: options.line_by_line, ..Expect::new(&name) };
    let outer = interp.state.get("gdb_test_name").cloned();
    interp.state.set("gdb_test_name", name);
    interp.finally(&mut |interp| send_and_match(interp, command, expect.clone(), list), |state| match &outer {
        Some(name) => state.set("gdb_test_name", name.clone()),
        None => state.unset("gdb_test_name"),
    })
}

fn gdb_expect(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (seconds, list) = match args {
        [list] => (None, list.clone()),
        [seconds, list] if !seconds.starts_with('-') => (Some(interp.integer(seconds)?), list.clone()),
        words => (None, interp.arg(interp.holes.list(words))),
    };
    send_and_match(interp, "", Expect { seconds, ..Expect::new("") }, &list)
}

fn send_gdb(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let sent = match optional(args, 0).strip_suffix('\n').filter(|line| !line.is_empty()) {
        Some(line) if buffer::is_answer(interp, line) => return buffer::answer(interp, line).and_then(|()| done()),
        Some(line) => interp.send(line)?,
        None if optional(args, 0) == INTERRUPT => interp.let_run().map(|()| Sent::new(INTERRUPT))?,
        None => return todo("`send_gdb` sends something other than a command"),
    };
    interp.state.session.sent = Some(sent);
    done()
}

fn exp_continue(interp: &mut Interp, _: &[Arg]) -> Outcome {
    match interp.suite.resending.clone() {
        Resending::IntoBuffer(name) => buffer::go_on(interp, &name)?,
        Resending::NextTurn => match interp.state.session.sent.take() {
            Some(sent) if sent == Sent::new(&sent.command) => set_next_command(interp, &sent.command)?,
            _ => return todo("an arm goes on after the prompt with `exp_continue`"),
        },
        Resending::Refused => {}
    }
    interp.leave_turn(Style::Expect, Stop::Todo(PIECEMEAL.into()))
}

fn parse_arms(interp: &mut Interp, list: &Arg, sent: &Sent, expect: &mut Expect) -> Outcome<()> {
    let mut words = interp.arms(list)?.into_iter();
    let (mut flags, mut expects_exit, mut early) = (Vec::new(), false, 0);
    while let Some(word) = words.next() {
        if matches!(&*word, "-re" | "-wrap" | "-ex" | "-nocase" | "-early") {
            flags.push(word.text);
            continue;
        }
        let body = words.next().unwrap_or_else(|| interp.arg(""));
        let flags = std::mem::take(&mut flags);
        let has = |flag: &str| flags.iter().any(|own| own == flag);
        let pattern = match &*word {
            _ if has("-re") && has("-wrap") => interp.wrapped(&word, sent, false)?,
            _ if has("-re") => word.text,
            _ if has("-ex") => interp.holes.quote_regex(&word)?,
            "-i" if body.split_whitespace().all(|id| id == TERMINAL) && !body.is_empty() => continue,
            "-timeout" => {
                expect.seconds = Some(interp.integer(&body)?);
                continue;
            }
            // With no arm for it, `gdb_expect` lets a whole reply time out.
            "timeout" | "default" if !goes_on_checking(interp, &body)? => {
                expect.otherwise.get_or_insert(body);
                continue;
            }
            // A dead debugger ends the scenario anyway.
            "eof" | "full_buffer" => {
                expects_exit |= goes_on_checking(interp, &body)?;
                continue;
            }
            "timeout" | "default" | "null" => return todo(NO_TEXT),
            option if option.starts_with('-') => return todo(NO_TEXT),
            glob => regex_of_glob(&interp.holes.known(glob)?),
        };
        let mut arm = Arm::new(interp, &pattern, body)?;
        arm.regex.ignore_case |= has("-nocase");
        expect.arms.insert(if has("-early") { early } else { expect.arms.len() }, arm);
        early += usize::from(has("-early"));
    }
    // So does an internal error.
    let is_internal_error = |arm: &Arm| arm.pattern.contains("internal-error:") && !arm.body.contains("pass ");
    expect.arms.retain(|arm| !is_internal_error(arm));
    if expects_exit && (sent.command.starts_with('q') || expect.arms.iter().all(|arm| arm.only_fails() || arm.asks())) {
        return todo(NO_TEXT);
    }
    Ok(())
}

/// Expect's globs match anywhere, unless they start with `^` or end in `$`.
fn regex_of_glob(glob: &str) -> String {
    let (start, glob) = glob.strip_prefix('^').map_or(("", glob), |rest| ("^", rest));
    let (glob, end) =
        glob.strip_suffix('$').filter(|rest| !rest.ends_with('\\')).map_or((glob, ""), |rest| (rest, "$"));
    format!("{start}{}{end}", glob_as_part(glob))
}

fn goes_on_checking(interp: &mut Interp, body: &Arg) -> Outcome<bool> {
    let checks = ["pass", "gdb_assert", "gdb_test", "send_gdb", "exp_continue"];
    Ok(has_command(&*interp.parse(body)?, &|command| checks.contains(&command.name())))
}

fn send_and_match(interp: &mut Interp, command: &str, mut expect: Expect, list: &Arg) -> Outcome {
    let (place, wanted) = (interp.place.clone(), interp.wanted);
    let is_answer = buffer::is_answer(interp, command);
    if is_answer {
        buffer::answer(interp, command)?;
    }
    let has_command = !is_answer && (!command.is_empty() || interp.state.session.sent.is_some());
    let mut sent = if has_command { interp.send(command)? } else { Sent::new(if is_answer { command } else { "" }) };
    parse_arms(interp, list, &sent, &mut expect)?;
    (interp.wanted, interp.place.line, sent.seconds) = (wanted, place.line, expect.seconds);
    if expect.line_by_line || expect.arms.iter().any(|arm| arm.continues() && !arm.asks()) {
        sent.seconds = sent.seconds.or(interp.time_for_pieces());
    }
    if !has_command {
        if buffer::has_unread(interp) {
            return buffer::search(interp, expect);
        }
        sent.stop_to_prompt = awaited_stop(interp, &mut expect.arms);
        if sent.stop_to_prompt.is_none() {
            return between_steps(interp, expect);
        }
    }

    if waits_past_prompt(interp, &sent, &expect.arms) {
        let step = interp.command_step(&sent, &format!("{}: reply", expect.name), Check::expect(ANYTHING))?;
        interp.emit(step)?;
        expect.arms.retain(|arm| !arm.skips_prompt());
        return between_steps(interp, expect);
    }

    let leaves_text = expect.arms.iter().any(|arm| !arm.regex.ends_at_prompt() && !arm.continues() && !arm.gives_up());
    let saved = interp.save();
    let outer = replace(&mut interp.suite.resending, Resending::Refused);
    let keeps_buffer = interp.suite.layout.keeps_buffer.borrow().contains(&place);
    let plain = if keeps_buffer { todo(PIECEMEAL) } else { match_plainly(interp, sent.clone(), expect.clone()) };
    interp.suite.resending = outer;
    let value = match plain {
        Err(Stop::Todo(reason)) if may_do_on_buffer(&reason, &expect, &sent) => {
            interp.restore(saved);
            interp.write(UNREAD, String::new())?;
            buffer::receive(interp, &sent, &expect.name, &expect.arms).and_then(|()| {
                interp.wanted = wanted;
                buffer::search(interp, expect)
            })
        }
        other => other,
    };
    interp.suite.last_match = Some((place, leaves_text));
    value
}

/// Whether the arms wait for output that may come before the command's prompt or after it.
fn waits_past_prompt(interp: &Interp, sent: &Sent, arms: &[Arm]) -> bool {
    let [others @ .., last] = arms else { return false };
    let is_loose = |arm: &Arm| !arm.regex.ends_at_prompt() && !arm.regex.is_anchored() && !arm.asks();
    let session = &interp.state.session;
    session.is_asynchronous && !session.is_mi && sent.is_plain() && last.skips_prompt() && others.iter().all(is_loose)
}

/// A choice between values is split by the caller, which gives plainer steps. The `>` of a block never reaches the buffer.
fn may_do_on_buffer(reason: &str, expect: &Expect, sent: &Sent) -> bool {
    !is_about_holes(reason) && reason != LINE_BY_LINE && !waits::leaves_running(&expect.arms, sent)
}

/// Arms that come with no command, for output that is not in the buffer.
fn between_steps(interp: &mut Interp, expect: Expect) -> Outcome {
    if interp.suite.is_inside_reply {
        return todo(NO_COMMAND);
    }
    let outer = replace(&mut interp.suite.resending, Resending::Refused);
    let value = waits::wait(interp, expect, None);
    interp.suite.resending = outer;
    let follows_part_of_reply = interp.suite.last_match.as_ref().is_some_and(|(_, leaves_text)| *leaves_text);
    if follows_part_of_reply && matches!(&value, Err(Stop::Todo(reason)) if reason == NO_COMMAND) {
        interp.suite.want_buffer();
    }
    value
}

/// If the arms wait for a stop under MI: whether they wait for the prompt after it too.
fn awaited_stop(interp: &Interp, arms: &mut Vec<Arm>) -> Option<bool> {
    let wanted: Vec<&Arm> = arms.iter().filter(|arm| !arm.gives_up()).collect();
    let is_about_stop = |arm: &&Arm| fixed!(r#"\*stopped|line=""#).is_match(&arm.pattern) && !arm.regex.is_anchored();
    let to_prompt = wanted.first()?.regex.ends_at_prompt();
    let agree =
        wanted.iter().all(|arm| is_about_stop(arm) && arm.regex.ends_at_prompt() == to_prompt && !arm.continues());
    if !interp.state.session.is_mi || !agree {
        return None;
    }
    arms.retain(|arm| to_prompt || !arm.regex.ends_at_prompt());
    Some(to_prompt)
}

fn match_plainly(interp: &mut Interp, mut sent: Sent, mut expect: Expect) -> Outcome {
    let wanted = interp.wanted;
    if let Some(arm) = leads_to_more_input(&expect.arms, &sent) {
        return read_more_input(interp, sent, arm);
    }
    let wants_more =
        |arm: &Arm| !arm.regex.ends_at_prompt() && (opens_block(&sent.command) || arm.pattern.ends_with("\n>$"));
    if expect.arms.iter().any(wants_more) {
        return todo(LINE_BY_LINE);
    }
    take_questions(interp, &mut expect.arms, &mut sent)?;
    if waits::leaves_running(&expect.arms, &sent) && !interp.state.session.is_mi {
        interp.state.session.sent = Some(sent.clone());
        interp.let_run()?;
        return waits::wait(interp, expect, Some(&sent));
    }
    // A question fails the step that gets the reply, and an excuse would then be on another.
    if interp.state.session.is_excused()
        && sent.answer.is_none()
        && sent.stop_to_prompt.is_none()
        && !expect.arms.iter().all(Arm::only_reports)
    {
        sent.answer = Some(Answer::if_asked("n"));
        expect.arms.insert(0, expect.default_arm(interp, QUESTION)?);
    }
    let expect = expect.with_default_arm(interp)?;
    if expect.arms.iter().all(|arm| arm.regex.ends_at_prompt()) && expect.arms.iter().any(Arm::continues) {
        return resend(interp, &sent, &expect);
    }
    cases::judge(interp, &sent, expect, wanted)
}

/// Arms that send another command and go on with its reply.
fn resend(interp: &mut Interp, first: &Sent, expect: &Expect) -> Outcome {
    let (wanted, any_command) = (interp.wanted, interp.context(&Sent { command: String::new(), ..first.clone() }));
    let needs_echo = |arm: &Arm| arm.regex.whole_reply(&any_command) != arm.regex.whole_reply(&interp.context(first));
    if !first.is_plain() || first.command == INTERRUPT || expect.arms.iter().any(needs_echo) {
        return todo(PIECEMEAL);
    }
    let outer = interp.state.get(NEXT_COMMAND).cloned();
    set_next_command(interp, &first.command)?;
    interp.suite.resending = Resending::NextTurn;
    let value = buffer::repeated(interp, &|interp| {
        let sent = Sent { command: interp.read(NEXT_COMMAND)?, ..first.clone() };
        cases::judge(interp, &sent, expect.clone(), wanted)
    });
    match outer {
        Some(command) => interp.write(NEXT_COMMAND, command).map(drop)?,
        None => interp.state.unset(NEXT_COMMAND),
    }
    value
}

fn set_next_command(interp: &mut Interp, command: &str) -> Outcome<()> {
    let command = interp.holes.as_text(&interp.link_products(command))?;
    let command = interp.holes.reply(command, Kind::Text)?;
    interp.write(NEXT_COMMAND, command).map(drop)
}

/// The one arm that does not fail, if it stops at a question or a `>` and its body goes on from there.
fn leads_to_more_input<'r>(arms: &'r [Arm], sent: &Sent) -> Option<&'r Arm> {
    let [arm] = arms.iter().filter(|arm| !arm.only_fails()).collect::<Vec<_>>()[..] else { return None };
    // An arm that fails must still get its say about the question.
    let is_only_question = arm.asks() && arms.iter().filter(|arm| arm.asks()).count() == 1;
    let needs_input = (is_only_question && sent.answer.is_none()) || opens_block(&sent.command);
    (needs_input && !arm.regex.ends_at_prompt() && !arm.continues()).then_some(arm)
}

/// The body's own check sends the rest, and judges the reply to it all.
fn read_more_input(interp: &mut Interp, mut sent: Sent, arm: &Arm) -> Outcome {
    if opens_block(&sent.command) {
        let banner = arm.pattern.trim_end_matches('$').trim_end_matches('>');
        let banner = interp.regex(banner)?.fragment(&interp.context(&sent));
        sent.banner = Some(interp.pattern(banner)?);
    } else {
        let question = interp.question(&arm.pattern, &sent)?;
        sent.answer = Some(Answer { question, ..Answer::new("") });
    }
    interp.state.session.sent = Some(sent);
    arm.run(interp, &[]).map(|_| "0".into())
}

/// Turns the arms that answer a question into the step's `answer`.
fn take_questions(interp: &mut Interp, arms: &mut Vec<Arm>, sent: &mut Sent) -> Outcome<()> {
    let asking: Vec<_> = arms.extract_if(.., |arm| arm.asks()).collect();
    // A question that nothing answers fails the step anyway, but one that is answered might have met such an arm.
    if asking.iter().skip_while(|arm| !arm.only_fails()).any(|arm| !arm.only_fails()) {
        return todo("a question fails or not, depending on its words");
    }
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
            None => Answer { question, ..Answer::if_asked(&text) },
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
    if !matches!(&arm.script.commands[..], [only] if only.name() == "gdb_test") {
        return todo(refusal);
    }
    let [_, answer, pattern, name] = &interp.arms(&arm.body)?[..] else { return todo(refusal) };
    let reply = format!("{}.*(?:{})[\r\n]+{PROMPT}", arm.pattern.trim_end_matches('$'), pattern.text);
    let body = interp.arg(interp.holes.list(&["pass", name]));
    Ok((interp.template(answer)?, Arm::new(interp, &reply, body)?))
}
