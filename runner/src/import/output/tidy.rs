//! Rewrites that make a scenario plainer and leave its results as they are.

use std::collections::HashSet;
use std::mem::take;

use crate::import::jinja;
use crate::import::steps::{Action, Check, Command, Load, Restart, Scenario, Step};

pub fn tidy(scenario: &mut Scenario) {
    let mut session = Vec::new();
    sessions(&scenario.steps, &mut session);
    let plain_run_to = session.split(|step| is_restart(step)).all(allows_run_to);
    drop_first_restart(&mut scenario.steps, scenario.program.is_some(), &mut scenario.header);
    scenario.steps = tidy_group(take(&mut scenario.steps), plain_run_to);
}

fn is_restart(step: &Step) -> bool {
    matches!(step.action, Action::Restart(_)) && step.when.is_empty()
}

/// The steps in the order of running; a `for` group's come twice, as its end meets its start.
fn sessions<'a>(steps: &'a [Step], into: &mut Vec<&'a Step>) {
    for step in steps {
        let start = into.len();
        into.push(step);
        sessions(step.children(), into);
        if matches!(step.action, Action::Group { each: Some(_), .. }) && into.len() < 100_000 {
            into.extend_from_within(start..);
        }
    }
}

/// `runto main` deletes the breakpoints before it and leaves its own; `run-to` does neither.
/// They are the same to a session that cannot notice.
fn allows_run_to(session: &[&Step]) -> bool {
    const LOOKS: [&str; 20] = [
        "p",
        "print",
        "ptype",
        "whatis",
        "output",
        "x",
        "set",
        "show",
        "bt",
        "backtrace",
        "frame",
        "up",
        "down",
        "list",
        "next",
        "step",
        "finish",
        "until",
        "advance",
        "printf",
    ];
    const MOVES: [&str; 7] = ["break", "tbreak", "b", "continue", "cont", "c", "call"];
    let Some(at) = session.iter().position(|step| matches!(step.action, Action::RunToMain(_))) else { return true };
    session.iter().enumerate().all(|(position, step)| match &step.action {
        Action::Command(Command { text, check, .. }) => {
            let verb = text.split([' ', '/']).next().unwrap_or_default();
            let names_main = jinja::mentions(&format!("{text} {check:?}"), "main");
            let harmless = LOOKS.contains(&verb) && !jinja::mentions(text, "main") && !text.contains("bpnum");
            harmless || (position > at && MOVES.contains(&verb) && !names_main)
        }
        Action::Break(_) => position > at,
        Action::RunToMain(_) => position == at,
        Action::Todo(_) => false,
        _ => true,
    })
}

/// A scenario starts with a debugger anyway.
fn drop_first_restart(steps: &mut Vec<Step>, has_program: bool, comments: &mut Vec<String>) {
    let usual = Action::Restart(Restart {
        load: if has_program { Load::Program } else { Load::Nothing },
        ..Restart::default()
    });
    if steps.first().is_some_and(|first| first.action == usual && first.when.is_empty()) {
        let own = steps.remove(0).comments.0;
        comments.extend((!own.is_empty()).then(String::new).into_iter().chain(own));
    }
}

fn tidy_group(steps: Vec<Step>, plain_run_to: bool) -> Vec<Step> {
    let mut tidied: Vec<Step> = Vec::new();
    for mut step in steps {
        match &mut step.action {
            Action::RunToMain(_) if plain_run_to => step.action = Action::RunTo("main".into()),
            Action::RunToMain(exact) => {
                let mut comments = step.comments;
                tidied.extend(take(exact).into_iter().map(|own| Step {
                    when: step.when.clone(),
                    comments: take(&mut comments),
                    ..own
                }));
                continue;
            }
            Action::Group { steps, .. } => *steps = tidy_group(take(steps), plain_run_to),
            _ => {}
        }
        if let Some(mut earlier) = tidied.pop_if(|earlier| joins(earlier, &mut step)) {
            earlier.comments.0.append(&mut step.comments.0);
            step.comments = earlier.comments;
        }
        tidied.push(step);
    }
    separate_names(share_conditions(tidied))
}

/// Makes `step` do the work of the step before it too, if it can.
fn joins(earlier: &Step, step: &mut Step) -> bool {
    let verdict = |step: &Step, wanted| matches!(step.action, Action::Verdict { result, .. } if result == wanted);
    match (earlier.when.split_last(), step.when.split_last()) {
        _ if matches!((&earlier.action, &step.action), (Action::Restart(_), Action::Restart(_))) => {
            earlier.when == step.when
        }
        // `if {...} { pass NAME } else { fail NAME }`
        (Some((a, outer)), Some((b, same))) if outer == same && *b == jinja::not(a) => {
            let holds = match () {
                () if (&earlier.name, &earlier.xfail, &earlier.kfail) != (&step.name, &step.xfail, &step.kfail) => {
                    return false;
                }
                () if verdict(earlier, "pass") && verdict(step, "fail") => a.clone(),
                () if verdict(earlier, "fail") && verdict(step, "pass") => b.clone(),
                () => return false,
            };
            step.when.pop();
            step.action = Action::Assert(holds);
            true
        }
        _ => false,
    }
}

/// Puts a run of steps with the same first condition into a group that has it once.
fn share_conditions(steps: Vec<Step>) -> Vec<Step> {
    let mut shared = Vec::new();
    for run in steps.chunk_by(|a, b| !a.when.is_empty() && a.when.first() == b.when.first()) {
        // A group tests its condition once, so nothing in it may set a variable.
        let sets = |step: &Step| matches!(&step.action, Action::Command(Command { check, collect, .. }) if collect.is_some() || changes(check, &run[0].when[0]));
        let sets = |step: &Step| sets(step) || matches!(step.action, Action::Wait(_));
        if run.len() < 3 || crate::import::steps::flatten(run).into_iter().any(sets) {
            shared.extend_from_slice(run);
            continue;
        }
        let mut inner = run.to_vec();
        let when = inner.iter_mut().map(|step| step.when.remove(0)).collect::<Vec<_>>().drain(..1).collect();
        let comments = take(&mut inner[0].comments);
        shared.push(Step { when, comments, ..Step::group(separate_names(inner)) });
    }
    shared
}

fn changes(check: &Check, condition: &str) -> bool {
    let captured = |pattern: &String| {
        pattern.split("(?<").skip(1).any(|rest| jinja::mentions(condition, rest.split('>').next().unwrap_or(rest)))
    };
    match check {
        Check::Expect(patterns) => patterns.iter().any(captured),
        Check::Cases(cases) => cases.iter().any(|case| {
            captured(&case.pattern) || case.set.as_ref().is_some_and(|(name, _)| jinja::mentions(condition, name))
        }),
        _ => false,
    }
}

/// One group may not have a name twice, so a repeat goes into an unnamed group of its own.
fn separate_names(steps: Vec<Step>) -> Vec<Step> {
    let mut seen = HashSet::new();
    let separate = |mut step: Step| match &step.name {
        Some(name) if !seen.insert(name.clone()) => {
            let (when, comments) = (take(&mut step.when), take(&mut step.comments));
            Step { when, comments, ..Step::group(vec![step]) }
        }
        _ => step,
    };
    steps.into_iter().map(separate).collect()
}
