//! Arms that no plainer steps can stand for. The scenario then does as Expect does: it keeps the text that no
//! pattern has taken yet, with the echo, the CRs and the prompt, and searches it for one arm after another.
//!
//! Expect sees whatever has arrived. Here a reply always arrives at once, up to its prompt or a question.

use std::mem::replace;

use super::arm::{Arm, Expect, LINE_BY_LINE, NO_COMMAND, PIECEMEAL, QUESTION, follow_each};
use super::context::{AFTER_QUESTIONS, Interp, Resending, Sent, UNREAD};
use crate::import::eval::holes::Kind;
use crate::import::eval::run_time::{Loop, Style, Turns};
use crate::import::eval::{Outcome, todo};
use crate::import::formula::{self, Formula, variable};
use crate::import::steps::{Answer, Case, CaseResult, Check, Value};

/// The Tcl variable for the answer that the last command's questions got.
const ANSWER: &str = "::expect answer";
const MOST_QUESTIONS: usize = 3;

pub fn has_unread(interp: &mut Interp) -> bool {
    interp.read(UNREAD).is_ok_and(|text| !text.is_empty())
}

/// Whether `line` answers a question that may be in the buffer.
pub fn is_answer(interp: &mut Interp, line: &str) -> bool {
    matches!(line, "y" | "n" | "yes" | "no") && interp.read(AFTER_QUESTIONS).is_ok_and(|later| !later.is_empty())
}

/// The step has given the answer already, so this only lets the arms see what followed.
pub fn answer(interp: &mut Interp, line: &str) -> Outcome<()> {
    if !line.starts_with(&interp.read(ANSWER)?) {
        return todo("questions get different answers");
    }
    let later = interp.read(AFTER_QUESTIONS)?;
    let (next, rest) =
        (interp.invoke_with("lindex", &[&later, "0"])?, interp.invoke_with("lrange", &[&later, "1", "end"])?);
    append(interp, &next)?;
    interp.write(AFTER_QUESTIONS, rest).map(drop)
}

fn append(interp: &mut Interp, text: &str) -> Outcome<()> {
    let both = interp.read(UNREAD)? + text;
    let both = interp.holes.reply(interp.holes.as_text(&both)?, Kind::Text)?;
    interp.write(UNREAD, both).map(drop)
}

/// Writes the step that gets the reply to `sent`, and adds that to the buffer.
pub fn receive(interp: &mut Interp, sent: &Sent, name: &str, arms: &[Arm]) -> Outcome<()> {
    if sent.banner.is_some() || super::sending::opens_block(&sent.command) {
        return todo(LINE_BY_LINE);
    } else if !sent.is_plain() || sent.command.ends_with('&') || sent.command.starts_with("interrupt") {
        return todo(PIECEMEAL);
    }
    let reply = interp.fresh_name(None, "reply");
    // A step fails on these messages, unless its pattern spells them.
    let spelt = [("ndefined", "Undefined .*command"), ("mbiguous", "Ambiguous .*command"), ("void", "= void")];
    let expected = spelt.iter().filter(|(word, _)| arms.iter().any(|arm| arm.pattern.contains(word)));
    let patterns = expected.map(|(_, message)| format!(".*{message}.*")).chain([".*".into()]);
    let cases = patterns.map(|pattern| Case::new(&format!(r"(?s)\A(?<{reply}>{pattern})\z"), CaseResult::Pass));
    let answer = answer_of(interp, sent, arms)?;
    let asked = Sent { answer: answer.clone().or(sent.answer.clone()), ..sent.clone() };
    let name = if name.is_empty() { String::new() } else { format!("{name}: reply") };
    let step = interp.command_step(&asked, &name, Check::of_cases(cases.collect()))?;
    interp.emit(step)?;
    interp.declare(&reply, Value::Text(String::new()));

    let echo =
        if sent.stop_to_prompt.is_some() { String::new() } else { interp.context(sent).echo.replace('\n', "\r\n") };
    let prompt = match sent.stop_to_prompt {
        Some(false) => "",
        _ if interp.state.session.is_mi => "(gdb) \r\n",
        _ => "(gdb) ",
    };
    let lines = interp.holes.reply(variable(&reply).with_crlf(), Kind::Text)?;
    let text = format!("{echo}{lines}{prompt}");
    let Some(Answer { text: answer, .. }) = answer else { return append(interp, &text) };

    let cut = [format!(r"({QUESTION}) ?\r\n"), format!("$1 \0{answer}\r\n")].map(Formula::Text);
    let parts = interp.holes.as_text(&text)?.filter("sub", cut).filter("split", [formula::text("\0")]);
    let parts = interp.stored("parts", parts.filter("list", []))?;
    let first = interp.holes.reply(parts.clone().item(Formula::Integer(0)), Kind::Text)?;
    let later = interp.holes.reply(parts.slice(Formula::Integer(1), None).filter("list", []), Kind::List)?;
    interp.state.set(ANSWER, answer);
    interp.write(AFTER_QUESTIONS, later)?;
    append(interp, &first)
}

/// The answer to the questions that the arms wait for. It must be known before the command is sent.
fn answer_of(interp: &mut Interp, sent: &Sent, arms: &[Arm]) -> Outcome<Option<Answer>> {
    let asking: Vec<&Arm> = arms.iter().filter(|arm| arm.asks()).collect();
    if asking.is_empty() {
        return Ok(None);
    } else if asking.iter().any(|arm| fixed!("cancel|<RET>").is_match(&arm.pattern)) {
        return todo("a question is not one for yes or no");
    }
    let mut questions = Vec::new();
    for arm in &asking {
        questions.push(interp.question(&arm.pattern, sent)?.map(|question| format!("(?:{question})")));
    }
    let question = questions.into_iter().collect::<Option<Vec<_>>>().map(|all| all.join("|"));
    let text = if asking.iter().any(|arm| arm.sends("n")) { "n" } else { "y" };
    Ok(Some(Answer { question, times: asking.len().min(MOST_QUESTIONS), ..Answer::if_asked(text) }))
}

/// Runs the arms on the buffer. The value is 0 if one of them matches, as `gdb_test_multiple`'s is.
pub fn search(interp: &mut Interp, mut expect: Expect) -> Outcome {
    // The arm that the library adds for other lines comes after its arm for the prompt.
    let needs_single_lines = expect.line_by_line && expect.arms.iter().any(|arm| arm.regex.is_anchored());
    if needs_single_lines || expect.arms.is_empty() {
        return todo(PIECEMEAL);
    } else if expect.arms.iter().any(|arm| arm.regex.passes_a_prompt()) {
        return todo("a pattern spans more than one prompt");
    }
    let mut patterns = Vec::new();
    for arm in &expect.arms {
        patterns.push(interp.raw_regex(&arm.pattern, arm.regex.ignore_case)?);
    }
    patterns.push(formula::text(""));
    expect = expect.with_default_arm(interp)?;

    let turn = |interp: &mut Interp| {
        let unread = interp.read(UNREAD)?;
        let found = interp.stored("found", interp.holes.as_text(&unread)?.filter("search", patterns.clone()))?;
        let run = |interp: &mut Interp, index: usize| run_arm(interp, &expect.arms[index], &found);
        follow_each(interp, &found.clone().field("which"), 0..expect.arms.len(), &run)
    };
    let outer = replace(&mut interp.suite.resending, Resending::IntoBuffer(expect.name.clone()));
    let was_inside = replace(&mut interp.suite.is_inside_reply, false);
    let value = if expect.arms.iter().any(Arm::continues) { repeated(interp, &turn) } else { turn(interp) };
    (interp.suite.resending, interp.suite.is_inside_reply) = (outer, was_inside);
    value
}

/// Takes turns until an arm does not go on, and gives the value of the last.
pub fn repeated(interp: &mut Interp, turn: &dyn Fn(&mut Interp) -> Outcome) -> Outcome {
    let (result, wanted) = (format!("::expect result {}", interp.place.line), interp.wanted);
    interp.state.set(&result, "0".into());
    let mut turns = |interp: &mut Interp, this: Loop| {
        interp.repeat_over(this, Turns::UntilLeft, &mut |interp| {
            let value = turn(interp)?;
            if wanted { interp.write(&result, value) } else { Ok(value) }
        })
    };
    let value = interp.with_loop(Style::Expect, &mut turns, &mut |interp, _| interp.read(&result));
    interp.state.unset(&result);
    value
}

fn run_arm(interp: &mut Interp, arm: &Arm, found: &Formula) -> Outcome {
    let field = |name: &str| found.clone().field(name);
    let group = |number: usize| field("groups").item(Formula::Integer(number as i128));
    let is_last = arm.is_default || arm.regex.ends_at_prompt() || (arm.gives_up() && !arm.asks());
    let rest = if is_last { String::new() } else { interp.holes.reply(field("after"), Kind::Text)? };
    interp.write(UNREAD, rest)?;
    if !arm.is_default {
        for number in 0..=arm.regex.groups.min(9) {
            let text = interp.holes.reply(group(number), arm.kind(number))?;
            arm.set_group(interp, number, &text)?;
        }
        let buffer = interp.holes.reply(field("before").op("~", group(0)), Kind::Text)?;
        interp.state.set("expect_out(buffer)", buffer);
    }
    arm.run_body(interp).map(|_| if arm.is_default { "1" } else { "0" }.into())
}

/// Before `exp_continue`: gets the reply to what the arm has sent.
pub fn go_on(interp: &mut Interp, name: &str) -> Outcome<()> {
    match interp.state.session.sent.take() {
        Some(sent) => receive(interp, &sent, name, &[]),
        // What is still to come would be output between steps, which is not in the buffer.
        None if interp.state.session.is_asynchronous && !has_unread(interp) => todo(NO_COMMAND),
        None => Ok(()),
    }
}
