//! Arms that judge a whole reply. They become one step with `cases`, and what their bodies do beyond
//! reporting a result follows it, under a `when` for the arm that matched.

use super::arm::{Arm, Expect, LINE_BY_LINE, PIECEMEAL, follow_each};
use super::context::{Interp, Resending, Sent};
use super::pieces::Pieces;
use super::sending::is_default_name;
use crate::import::eval::{Outcome, Stop, todo};
use crate::import::formula::{Formula, variable};
use crate::import::regex::Context;
use crate::import::steps::{ANYTHING, Action, Case, CaseResult, Check, Command, Draft, Input, Value, flatten};

const ANY_REPLY: &str = r"(?s).*\z";

/// The last of the arms matches any reply. The value is 0 if another does, as `gdb_test_multiple`'s is.
pub fn judge(interp: &mut Interp, sent: &Sent, expect: Expect, wanted: bool) -> Outcome {
    let Expect { name, mut arms, line_by_line, .. } = expect;
    if sent.banner.is_some() && arms.iter().any(|arm| arm.continues() || arm.regex.is_anchored()) {
        return todo(LINE_BY_LINE);
    }
    let resends = interp.suite.resending == Resending::NextTurn;
    let is_piecemeal = !resends && arms.iter().any(Arm::continues);
    // An arm that ends early need not wait for the prompt, but that comes all the same.
    let is_piece = |arm: &mut Arm| is_piecemeal && !arm.regex.ends_at_prompt() && !arm.gives_up() && !arm.is_default;
    if is_piecemeal && loses_text_to_piece(&arms) {
        return todo(PIECEMEAL);
    }
    let pieces: Vec<_> = arms.extract_if(.., is_piece).collect();
    if !resends && arms.iter().any(Arm::continues) {
        return todo("an arm goes on after the prompt with `exp_continue`");
    }
    if arms.iter().any(|arm| !arm.regex.ends_at_prompt() && arm.sends_more()) {
        return todo("an arm sends more input before the prompt");
    }
    let must_all_match = is_piecemeal && arms.iter().any(|arm| arm.regex.is_anchored());
    let pieces = is_piecemeal.then(|| Pieces::in_reply(interp, pieces, must_all_match, line_by_line)).transpose()?;

    let mut cases = patterns(interp, sent, &mut arms, is_piecemeal)?;
    // No reply gets past an arm that matches anything.
    cases.truncate(cases.iter().position(|case| case.pattern == ANYTHING).map_or(usize::MAX, |last| last + 1));
    arms.truncate(cases.len());

    let step = interp.command_step(sent, &name, Check::Silent)?;
    let variable = interp.fresh_name(None, "arm");
    let at = interp.out.steps.len();
    interp.emit(Draft {
        xfail: interp.state.session.xfail.clone(),
        kfail: interp.state.session.kfail.clone(),
        ..step
    })?;
    let choice = Choice { arms: &arms, variable: &variable };
    let value = match &pieces {
        Some(pieces) => pieces.run_over_reply(interp, sent, &mut |interp| choice.run(interp)),
        None => choice.run(interp),
    };
    if let Err(Stop::Todo(_) | Stop::Exhausted | Stop::Undecided) = value {
        return value;
    }

    let bodies = interp.out.steps.split_off(at + 1);
    let bodies = choice.fold(&mut interp.out.steps[at], bodies, &mut cases);
    let is_read = |name: &str| flatten(&bodies).iter().any(|step| step.reads().contains(&name));
    let is_returned = matches!(&value, Err(Stop::Return(text)) if interp.holes.mentions(text, &variable));
    let numbered = wanted || is_returned || is_read(&variable) || interp.needs(&variable, None);
    if let Action::Command(command) = &mut interp.out.steps[at].action {
        command.collect = pieces.map(|pieces| pieces.collect).filter(|collect| is_read(&collect.list));
        command.check = match check(cases, numbered.then_some(&variable)) {
            // Unlike `gdb_test`, such an arm asks for no line end before the prompt.
            Check::Expect(only) if only == [ANYTHING] && arms[0].takes_any_prompt() && command.collect.is_none() => {
                Check::expect(ANY_REPLY)
            }
            other => other,
        };
    }
    interp.out.steps.extend(bodies);
    if !numbered {
        return value.and_then(|_| interp.holes.unknown("Tcl uses the result of a check"));
    }
    interp.declare(&variable, Value::Integer(0));
    value
}

/// Whether an earlier arm may take text that an arm at the prompt needs. A case would still see that text.
fn loses_text_to_piece(arms: &[Arm]) -> bool {
    let may_pass = |arm: &&Arm| !arm.is_default && !arm.only_fails();
    arms.iter()
        .enumerate()
        .filter(|(_, piece)| piece.continues())
        .any(|(at, piece)| arms[at + 1..].iter().filter(may_pass).any(|arm| arm.regex.may_lose_text_to(&piece.regex)))
}

fn patterns(interp: &mut Interp, sent: &Sent, arms: &mut [Arm], is_piecemeal: bool) -> Outcome<Vec<Case>> {
    let alone = arms.iter().filter(|arm| !arm.only_fails()).count() == 1 && !is_piecemeal;
    let mut cases = Vec::new();
    for arm in arms {
        if arm.only_fails() && arm.regex.may_lose_matches() {
            return todo("the dots of an arm that fails may match a line end");
        }
        name_captures(interp, arm, alone)?;
        let context =
            Context { names: arm.captures.iter().cloned().collect(), keeps_line_end: true, ..interp.context(sent) };
        let pattern = match arm.regex.ends_at_prompt() {
            // The pieces have taken all but the prompt.
            true if is_piecemeal && arm.regex.is_bare_prompt() => ANYTHING.into(),
            _ if is_piecemeal && arm.regex.is_anchored() => return todo(PIECEMEAL),
            true => interp.pattern(arm.regex.whole_reply(&context))?,
            // The match must take in the refusal that follows the answer.
            false if arm.is_default => format!("(?s){}.*", arm.pattern),
            false => interp.pattern(arm.regex.fragment(&context))?,
        };
        let pattern = match sent.banner.as_ref().filter(|_| !arm.is_default) {
            Some(banner) if pattern == ANYTHING => banner.clone(),
            Some(banner) => format!("(?:{banner})(?s:.*?)(?:{pattern})"),
            None => pattern,
        };
        cases.push(Case::new(&pattern, CaseResult::Pass));
    }
    Ok(cases)
}

/// Gives a variable to each group that the body reads from `expect_out`.
pub fn name_captures(interp: &mut Interp, arm: &mut Arm, alone: bool) -> Outcome<()> {
    for number in arm.groups_read() {
        let target = arm.variable_for(number).map(String::from);
        let target = target.as_deref();
        let is_carried = interp.loops.current.is_some();
        let old = target.and_then(|name| interp.state.get(name));
        // With no other arm to set it, the capture can be the Tcl variable itself.
        let default = old
            .filter(|_| alone && !arm.body.contains("if ") && !is_carried)
            .and_then(|old| interp.holes.known(old).ok());
        let captured = match target {
            Some(name) if old.is_some() && default.is_none() => interp.fresh_name(None, name),
            _ => interp.fresh_name(target, "captured"),
        };
        let start = interp.template(default.as_deref().unwrap_or(""))?;
        interp.declare(&captured, Value::Text(start));
        if let Some(name) = target.filter(|_| default.is_some()) {
            let value = arm.captured(interp, number, variable(&captured))?;
            interp.state.set(name, value);
        }
        arm.captures.push((number, captured));
    }
    Ok(())
}

/// Which arm matched, as the scenario sees it: `variable` holds its number.
struct Choice<'r> {
    arms: &'r [Arm],
    variable: &'r str,
}

impl Choice<'_> {
    fn guard(&self, index: usize) -> Option<Formula> {
        (self.arms.len() > 1).then(|| variable(self.variable).op("==", Formula::Integer(index as i128 + 1)))
    }

    fn run(&self, interp: &mut Interp) -> Outcome {
        follow_each(interp, &variable(self.variable), 0..self.arms.len(), &|interp, index| {
            let arm = &self.arms[index];
            arm.run_on(interp, None).map(|_| if arm.is_default { "1" } else { "0" }.into())
        })
    }

    /// Moves each arm's verdict into its case, if they all speak of one test. Returns what is left.
    fn fold(&self, step: &mut Draft, mut bodies: Vec<Draft>, cases: &mut [Case]) -> Vec<Draft> {
        let text = match &step.action {
            Action::Command(Command { input: Input::Line(text), .. }) => text.clone(),
            _ => String::new(),
        };
        let whens: Vec<Vec<Formula>> =
            (0..cases.len()).map(|index| step.when.iter().cloned().chain(self.guard(index)).collect()).collect();
        let is_verdict = |other: &Draft| matches!(other.action, Action::Verdict { .. }) && step.can_excuse(other);
        let verdicts: Vec<Option<usize>> =
            whens.iter().map(|when| bodies.iter().position(|other| other.when == *when && is_verdict(other))).collect();
        let passes = |other: &&Draft| other.is_verdict(CaseResult::Pass);
        let first_pass = verdicts.iter().flatten().map(|&at| &bodies[at]).find(passes);
        let own_name = step.name.clone().unwrap_or(text.clone());
        // A step gets its name before its reply, so a remark cannot show a capture.
        let has_late_remark = |name: &String| is_same_test(name, &own_name) && name[own_name.len()..].contains("${");
        let passed = first_pass.and_then(|other| other.name.clone()).filter(|name| !has_late_remark(name));
        let name = passed.unwrap_or(own_name);

        let is_same = |other: &Draft| other.name.as_deref().is_some_and(|other| is_same_test(other, &name));
        let reports = |other: &Draft| matches!(other.action, Action::Verdict { .. } | Action::Assert(_));
        let speaks_for_itself = |index: usize| match verdicts[index] {
            Some(at) => !self.arms[index].is_default && !is_same(&bodies[at]),
            None => bodies.iter().any(|other| other.when.starts_with(&whens[index]) && reports(other)),
        };
        let folded = verdicts.iter().flatten().filter(|&&at| is_same(&bodies[at])).count();
        let reported_later = flatten(&bodies).into_iter().filter(|other| is_same(other)).count() > folded;
        if reported_later || (0..cases.len()).any(speaks_for_itself) {
            // This step only sorts the reply.
            (step.name, step.xfail, step.kfail) = (Some(format!("{name}: reply")), None, None);
            for other in bodies.iter_mut().filter(|other| reports(other)) {
                other.name.get_or_insert(name.clone());
            }
            return bodies;
        }
        if verdicts.iter().zip(self.arms).all(|(verdict, arm)| verdict.is_none() || arm.is_default) {
            (step.xfail, step.kfail) = (None, None);
        }
        step.name = Some(name).filter(|name| !name.is_empty() && !is_default_name(name, &text));
        let mut gone = Vec::new();
        for ((case, verdict), when) in cases.iter_mut().zip(verdicts).zip(&whens) {
            if let Some(at) = verdict {
                take_verdict(step, case, &mut bodies[at]);
                gone.push(at);
            }
            let rest: Vec<_> =
                (0..bodies.len()).filter(|at| !gone.contains(at) && bodies[*at].when.starts_with(when)).collect();
            if matches!(rest[..], [at] if bodies[at].action == Action::End && bodies[at].when == *when) {
                case.end = true;
                gone.extend(rest);
            }
        }
        bodies.into_iter().enumerate().filter(|(at, _)| !gone.contains(at)).map(|(_, other)| other).collect()
    }
}

fn take_verdict(step: &mut Draft, case: &mut Case, verdict: &mut Draft) {
    step.comments.0.append(&mut verdict.comments.0);
    let Action::Verdict { result, reason } = &verdict.action else { return };
    (case.result, case.reason) = match (*result, &verdict.kfail, &verdict.xfail) {
        (CaseResult::Fail, Some(excuse), _) if step.kfail.is_none() => (CaseResult::Kfail, Some(excuse.reason.clone())),
        (CaseResult::Fail, _, Some(excuse)) if step.xfail.is_none() => (CaseResult::Xfail, Some(excuse.reason.clone())),
        _ => (*result, reason.clone()),
    };
}

/// GDB's tools take a trailing `(...)` for a remark, not for part of the name.
fn is_same_test(other: &str, name: &str) -> bool {
    other.strip_prefix(name).is_some_and(|rest| rest.is_empty() || (rest.starts_with(" (") && rest.ends_with(')')))
}

/// The plainest check for `cases`. With a `variable`, each case notes its number there.
fn check(mut cases: Vec<Case>, variable: Option<&String>) -> Check {
    for (number, case) in (1..).zip(&mut cases) {
        case.set = variable.map(|name| (name.clone(), number));
    }
    Check::of_cases(cases)
}
