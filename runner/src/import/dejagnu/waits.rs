//! Output that comes with no prompt after it: from a background command, or a program left running.
//! Not getting it ends the scenario.

use super::arm::{Arm, Expect, NO_COMMAND};
use super::cases::name_captures;
use super::context::{Interp, Sent, UNMATCHED};
use super::pieces::Pieces;
use crate::import::eval::run_time::{Loop, Style, Turns};
use crate::import::eval::{Outcome, Stop, Truth, todo};
use crate::import::formula::{Formula, variable};
use crate::import::regex::Context;
use crate::import::steps::{ANYTHING, Action, CaseResult, Draft, Wait, edit_all};

const MAX_COUNT: usize = 10_000;

/// Whether the command resumes the program, and the arms wait neither for a stop nor for the prompt.
pub fn leaves_running(arms: &[Arm], sent: &Sent) -> bool {
    let resumes = matches!(sent.command.split(' ').next(), Some("c" | "cont" | "continue" | "r" | "run"));
    let sees_a_stop = |arm: &Arm| arm.regex.ends_at_prompt() || fixed!("point|signal|exited").is_match(&arm.pattern);
    resumes && !sent.command.ends_with('&') && !arms.iter().any(|arm| !arm.only_fails() && sees_a_stop(arm))
}

impl Interp {
    /// Sends what awaits a match, if anything does, without waiting for its reply.
    pub(super) fn let_run(&mut self) -> Outcome<()> {
        let Some(sent) = self.state.session.sent.take() else { return Ok(()) };
        if !sent.is_plain() {
            return todo(UNMATCHED);
        }
        let command = self.template(&sent.command)?;
        self.state.session.awaits_prompt = true;
        self.emit(Action::Send(command))
    }
}

/// `just_sent` is a command whose echo is the first of what the arms see.
pub fn wait(interp: &mut Interp, expect: Expect, just_sent: Option<&Sent>) -> Outcome {
    let (at, timeout) = (interp.out.steps.len(), interp.timeout(expect.seconds));
    let value = wait_for_arms(interp, expect, just_sent);
    // The first of the waits is this one. Any other belongs to an arm's body.
    let mut is_first = true;
    edit_all(interp.out.steps.get_mut(at..).unwrap_or_default(), &mut |step| {
        if matches!(step.action, Action::Wait(_)) && std::mem::take(&mut is_first) {
            step.timeout = timeout;
        }
    });
    value
}

fn wait_for_arms(interp: &mut Interp, Expect { name, mut arms, .. }: Expect, just_sent: Option<&Sent>) -> Outcome {
    // What these fail at once fails here when the wait runs out.
    arms.retain(|arm| !(arm.only_fails() && arm.regex.ends_at_prompt()));
    let may_anchor = just_sent.is_some() && matches!(&arms[..], [only] if !only.continues());
    if arms.is_empty() || arms.iter().any(|arm| arm.regex.ends_at_prompt() || (arm.regex.is_anchored() && !may_anchor))
    {
        return todo(NO_COMMAND);
    }
    let (saved, at) = (interp.save(), interp.out.steps.len());
    let value = match &mut arms[..] {
        [only] if !only.continues() => once(interp, only, just_sent),
        [only] if only.groups_read().is_empty() => counted(interp, only),
        _ => Err(Stop::Undecided),
    };
    if matches!(value, Err(Stop::Undecided)) {
        interp.restore(saved);
        return one_by_one(interp, arms);
    }
    let name = Some(interp.template(name.trim())?).filter(|name| !name.is_empty());
    take_verdict(&mut interp.out.steps, at, name);
    let is_excused = interp.out.steps.get(at).is_some_and(|wait| wait.xfail.is_some() || wait.kfail.is_some());
    interp.state.session.may_hang |= is_excused;
    value.map(|_| "0".into())
}

fn emit_wait(interp: &mut Interp, wait: Wait) -> Outcome<()> {
    if wait.pattern == ANYTHING {
        return todo("a check waits for any output at all");
    }
    interp.emit(Action::Wait(wait))
}

fn pattern_of(interp: &mut Interp, arm: &Arm, just_sent: Option<&Sent>) -> Outcome {
    // Without a command, the echo stands for the end of the line that came before.
    let echo = just_sent.map_or("\n".into(), |sent| interp.context(sent).echo);
    let context = Context { echo, names: arm.captures.iter().cloned().collect(), ..Context::default() };
    interp.pattern(arm.regex.fragment(&context))
}

fn once(interp: &mut Interp, arm: &mut Arm, just_sent: Option<&Sent>) -> Outcome {
    name_captures(interp, arm, true)?;
    let pattern = pattern_of(interp, arm, just_sent)?;
    emit_wait(interp, Wait { pattern, count: 1, collect: None })?;
    arm.run_on(interp, None)
}

/// An arm that counts its matches up to a number that is known beforehand.
fn counted(interp: &mut Interp, arm: &Arm) -> Outcome {
    if arm.regex.takes_both_line_ends() {
        return Err(Stop::Undecided);
    }
    let (pattern, at) = (pattern_of(interp, arm, None)?, interp.out.steps.len());
    emit_wait(interp, Wait { pattern, count: 1, collect: None })?;
    let mut turns = |interp: &mut Interp, this: Loop| {
        for count in 1..=MAX_COUNT {
            interp.take_turn(this, &mut |interp| arm.run(interp, &[]))?;
            let wrote_steps = interp.out.steps.len() > at + 1;
            match (interp.is_going(this)?, &mut interp.out.steps[at].action) {
                (Truth::Known(true), _) if !wrote_steps => {}
                (Truth::Known(false), Action::Wait(wait)) => {
                    wait.count = count;
                    return Ok(());
                }
                _ => break,
            }
        }
        Err(Stop::Undecided)
    };
    interp.with_loop(Style::Expect, &mut turns, &mut |_, _| Ok("0".into()))
}

/// Waits for any arm, again and again until a body does not go on.
fn one_by_one(interp: &mut Interp, arms: Vec<Arm>) -> Outcome {
    let pieces = Pieces::new(interp, arms)?;
    let mut turn = |interp: &mut Interp| {
        let (pattern, list) = (pieces.collect.pattern.clone(), &pieces.collect.list);
        emit_wait(interp, Wait { pattern, count: 1, collect: Some(list.clone()) })?;
        pieces.dispatch(interp, &variable(list).item(Formula::Integer(0)), 0)
    };
    interp.with_loop(
        Style::Expect,
        &mut |interp, this| interp.repeat_over(this, Turns::UntilLeft, &mut turn),
        &mut |_, _| Ok("0".into()),
    )
}

/// Lets the `wait` at `at` report the `pass` that follows it.
fn take_verdict(steps: &mut Vec<Draft>, at: usize, name: Option<String>) {
    match steps.get_mut(at..).unwrap_or_default() {
        [wait, next, ..] if next.is_verdict(CaseResult::Pass) && next.when == wait.when => {
            (wait.name, wait.xfail, wait.kfail) = (next.name.take(), next.xfail.take(), next.kfail.take());
            wait.comments.0.append(&mut next.comments.0);
            steps.remove(at + 1);
        }
        [wait, _, ..] => wait.name = name.map(|name| format!("{name}: output")),
        [wait] => wait.name = name,
        [] => {}
    }
}
