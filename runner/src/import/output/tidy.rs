//! Rewrites that make a scenario plainer and leave its results as they are.

use std::collections::HashMap;
use std::mem::take;

use crate::import::dejagnu::{DELETE_BREAKPOINTS, RUNTO_MAIN};
use crate::import::jinja;
use crate::import::steps::{Action, Command, Draft, Load, Restart, Scenario, flatten};

pub fn tidy(scenario: &mut Scenario) {
    let mut order = Vec::new();
    running_order(&scenario.steps, &mut order);
    let plain_run_to = order.split(|step| is_restart(step)).all(allows_run_to);
    drop_first_restart(&mut scenario.steps, scenario.program.is_some(), &mut scenario.header);
    while let Some(name) = unread_variable(&scenario.steps) {
        drop_lets(&mut scenario.steps, &name);
    }
    scenario.steps = tidy_group(take(&mut scenario.steps), plain_run_to);

    let steps = flatten(&scenario.steps);
    scenario.procs.retain(|name, _| steps.iter().any(|step| calls(step, name)));
    scenario.vars.retain(|name, _| steps.iter().any(|step| step.mentions(name)));
}

fn is_restart(step: &Draft) -> bool {
    matches!(step.action, Action::Restart(_)) && step.when.is_empty()
}

fn calls(step: &Draft, name: &str) -> bool {
    matches!(&step.action, Action::Call { proc, .. } if proc == name)
}

/// A `for` group's steps come twice, as its end meets its start.
fn running_order<'a>(steps: &'a [Draft], into: &mut Vec<&'a Draft>) {
    for step in steps {
        let start = into.len();
        into.push(step);
        running_order(step.children(), into);
        if matches!(step.action, Action::Group { each: Some(_), .. }) && into.len() < 100_000 {
            into.extend_from_within(start..);
        }
    }
}

/// `runto_main` deletes the breakpoints before it and leaves its own; `run-to` does neither.
/// They are the same to a session that cannot notice.
fn allows_run_to(session: &[&Draft]) -> bool {
    let Some(at) = session.iter().position(|step| calls(step, RUNTO_MAIN)) else { return true };
    let (before, after) = (&session[..at], &session[at + 1..]);
    let deletes = |step: &&Draft| calls(step, DELETE_BREAKPOINTS) && step.when.is_empty();
    let while_it_is_set = &after[..after.iter().position(deletes).unwrap_or(after.len())];
    before.iter().all(|step| only_looks(step))
        && while_it_is_set.iter().all(|step| only_looks(step) || stays_clear_of_main(step))
        && !after.iter().any(|step| calls(step, RUNTO_MAIN))
}

fn only_looks(step: &Draft) -> bool {
    let looks = fixed!(concat!(
        r"\A(p|print|ptype|whatis|output|x|set|show|bt|backtrace|frame|up|down|list|printf",
        r"|next|step|finish|until|advance|thread|lane|info (threads|locals|args|lanes|agents|queues|dispatches))\b"
    ));
    match &step.action {
        Action::Command(Command { text, .. }) => looks.is_match(text) && !fixed!(r"\bmain\b|bpnum").is_match(text),
        Action::Break(_) | Action::Call { .. } | Action::Send(_) | Action::Todo(_) => false,
        _ => true,
    }
}

fn stays_clear_of_main(step: &Draft) -> bool {
    let moves = match &step.action {
        Action::Command(Command { text, .. }) => fixed!(r"\A(b|break|tbreak|c|cont|continue|call)\b").is_match(text),
        action => matches!(action, Action::Break(_)),
    };
    moves && !step.templates().iter().any(|text| jinja::mentions(text, "main"))
}

/// A scenario starts with a debugger anyway.
fn drop_first_restart(steps: &mut Vec<Draft>, has_program: bool, comments: &mut Vec<String>) {
    let load = if has_program { Load::Program } else { Load::Nothing };
    let usual = Action::Restart(Restart { load, ..Restart::default() });
    if steps.first().is_some_and(|first| first.action == usual && first.when.is_empty()) {
        let own = steps.remove(0).comments.0;
        comments.extend((!own.is_empty()).then(String::new).into_iter().chain(own));
    }
}

fn is_let_of(step: &Draft, variable: &str) -> bool {
    matches!(step.action, Action::Let(_)) && step.sets() == [variable]
}

/// A variable that `let` sets and that nothing else reads.
fn unread_variable(steps: &[Draft]) -> Option<String> {
    let steps = flatten(steps);
    let set = steps.iter().filter(|step| matches!(step.action, Action::Let(_))).flat_map(|step| step.sets());
    let names: std::collections::BTreeSet<_> = set.collect();
    let is_read = |name: &str| steps.iter().any(|step| !is_let_of(step, name) && step.mentions(name));
    names.into_iter().find(|name| !is_read(name)).map(String::from)
}

fn drop_lets(steps: &mut Vec<Draft>, name: &str) {
    let mut comments = Vec::new();
    steps.retain_mut(|step| {
        let is_gone = match &mut step.action {
            Action::Group { steps, .. } => {
                drop_lets(steps, name);
                steps.is_empty()
            }
            _ => is_let_of(step, name),
        };
        comments.append(&mut step.comments.0);
        if !is_gone {
            step.comments.0 = take(&mut comments);
        }
        !is_gone
    });
}

fn tidy_group(steps: Vec<Draft>, plain_run_to: bool) -> Vec<Draft> {
    let mut tidied: Vec<Draft> = Vec::new();
    for mut step in steps {
        if plain_run_to && calls(&step, RUNTO_MAIN) {
            step.action = Action::RunTo("main".into());
        }
        if let Action::Group { steps, .. } = &mut step.action {
            *steps = tidy_group(take(steps), plain_run_to);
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
fn joins(earlier: &Draft, step: &mut Draft) -> bool {
    if matches!((&earlier.action, &step.action), (Action::Restart(_), Action::Restart(_))) {
        return earlier.when == step.when;
    }
    let stays_apart =
        |name: &&str| step.sets().contains(name) || step.when.iter().any(|when| jinja::mentions(when, name));
    let may_join = earlier.when == step.when && !earlier.sets().iter().any(stays_apart);
    if let (Action::Let(first), Action::Let(second), true) = (&earlier.action, &mut step.action, may_join) {
        second.splice(..0, first.clone());
        return true;
    }
    // `if {...} { pass NAME } else { fail NAME }`
    let (Some((first, outer)), Some((second, same))) = (earlier.when.split_last(), step.when.split_last()) else {
        return false;
    };
    let is_one_test = (&earlier.name, &earlier.xfail, &earlier.kfail) == (&step.name, &step.xfail, &step.kfail);
    if !is_one_test || outer != same || *second != jinja::not(first) {
        return false;
    }
    let holds = match (&earlier.action, &step.action) {
        (Action::Verdict { result: "pass", .. }, Action::Verdict { result: "fail", .. }) => first.clone(),
        (Action::Verdict { result: "fail", .. }, Action::Verdict { result: "pass", .. }) => second.clone(),
        _ => return false,
    };
    step.when.pop();
    step.action = Action::Assert(holds);
    true
}

/// Puts a run of steps with the same first condition into a group that has it once.
fn share_conditions(steps: Vec<Draft>) -> Vec<Draft> {
    let mut shared = Vec::new();
    for run in steps.chunk_by(|a, b| !a.when.is_empty() && a.when.first() == b.when.first()) {
        // A group tests its condition once, so nothing in it may change the answer.
        let changes = |step: &Draft| step.sets().iter().any(|name| jinja::mentions(&run[0].when[0], name));
        if run.len() < 3 || flatten(run).into_iter().any(changes) {
            shared.extend_from_slice(run);
            continue;
        }
        let mut inner = run.to_vec();
        for step in &mut inner {
            step.when.remove(0);
        }
        let (when, comments) = (run[0].when[..1].to_vec(), take(&mut inner[0].comments));
        shared.push(Draft { when, comments, ..Draft::group(separate_names(share_conditions(inner))) });
    }
    shared
}

/// One group may not have a name twice. A repeat is numbered as the runner would number it, or,
/// where that depends on the run, goes into an unnamed group of its own.
fn separate_names(steps: Vec<Draft>) -> Vec<Draft> {
    let taken: Vec<String> = steps.iter().flat_map(|step| step.name.clone()).collect();
    // For each name: how often it has come, and whether those steps always give a result.
    let mut seen = HashMap::<String, (usize, bool)>::new();
    let mut separate = |mut step: Draft| {
        let Some(name) = step.name.clone() else { return step };
        let (count, always) = seen.entry(name.clone()).or_insert((0, true));
        *count += 1;
        let numbered = format!("{name} #{count}");
        if *count > 1 && *always && step.children().is_empty() && !name.contains("${") && !taken.contains(&numbered) {
            step.name = Some(numbered);
            *always = step.when.is_empty();
            return step;
        }
        *always = *count == 1 && step.when.is_empty() && step.children().is_empty();
        if *count == 1 {
            return step;
        }
        let (when, comments) = (take(&mut step.when), take(&mut step.comments));
        Draft { when, comments, ..Draft::group(vec![step]) }
    };
    steps.into_iter().map(&mut separate).collect()
}
