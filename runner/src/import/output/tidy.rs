//! Rewrites that make a scenario plainer and leave its results as they are.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use crate::import::formula::Formula;
use crate::import::steps::{Action, CaseResult, Draft, Load, Restart, Scenario, flatten};

/// Saying a longer one twice takes more than a group does.
const LONG_CONDITION: usize = 50;

/// A scenario starts with a debugger anyway.
pub fn drop_first_restart(scenario: &mut Scenario) {
    let restart_of =
        |step: &&Draft| if let Action::Restart(restart) = &step.action { Some(restart.is_mi) } else { None };
    scenario.is_mi = scenario.all_steps().iter().find_map(restart_of).unwrap_or(false);
    let load = if scenario.program.is_some() { Load::Program } else { Load::Nothing };
    let usual = Action::Restart(Restart { load, is_mi: scenario.is_mi, ..Restart::default() });
    if scenario.steps.first().is_some_and(|first| first.action == usual && first.when.is_empty()) {
        let own = scenario.steps.remove(0).comments.0;
        scenario.header.extend((!own.is_empty()).then(String::new).into_iter().chain(own));
    }
}

/// After an `end`, its condition is known to be false. Drops the conditions and steps that this decides.
pub fn drop_decided(steps: &mut Vec<Draft>) {
    // A fact from another call or turn would make their steps differ.
    let (mut facts, mut scope) = (Vec::<Formula>::new(), None);
    for mut step in take(steps) {
        facts.retain(|_| scope == step.origin.0.scope);
        scope = step.origin.0.scope;
        let decided = |condition: &Formula| facts.iter().find_map(|fact| fact.decides(condition));
        if step.comments.0.is_empty() && step.when.iter().any(|condition| decided(condition) == Some(false)) {
            continue;
        }
        step.when.retain(|condition| decided(condition) != Some(true));
        step.children_mut().into_iter().for_each(drop_decided);
        if !facts.is_empty() {
            let set = Vec::from_iter(flatten(std::slice::from_ref(&step)).into_iter().flat_map(Draft::sets));
            facts.retain(|fact| !set.iter().any(|name| fact.mentions(name)));
        }
        if let (Action::End, [only]) = (&step.action, &step.when[..]) {
            facts.push(only.negated());
        }
        steps.push(step);
    }
}

/// An empty debugger that goes on to load a file is one call of `clean_restart`.
pub fn join_restart_and_load(steps: &mut Vec<Draft>) {
    for mut step in take(steps) {
        step.children_mut().into_iter().for_each(join_restart_and_load);
        let is_bare_start = |earlier: &mut Draft| earlier.action == Action::Restart(Restart::default());
        if let Action::Call { proc, .. } = &mut step.action
            && proc == "gdb_file_cmd"
            && let Some(earlier) = steps.pop_if(|earlier| is_bare_start(earlier) && earlier.when == step.when)
        {
            *proc = "clean_restart".into();
            step.comments.0.splice(..0, earlier.comments.0);
        }
        steps.push(step);
    }
}

/// Makes one step of two neighbours, wherever one will do.
pub fn join_steps(steps: &mut Vec<Draft>) {
    for mut step in take(steps) {
        if let Some(children) = step.children_mut() {
            join_steps(children);
        }
        if let Some(mut earlier) = steps.pop_if(|earlier| joins(earlier, &mut step)) {
            earlier.comments.0.append(&mut step.comments.0);
            step.comments = earlier.comments;
        }
        steps.push(step);
    }
}

/// Makes `step` do the work of the step before it too, if it can.
fn joins(earlier: &Draft, step: &mut Draft) -> bool {
    if matches!((&earlier.action, &step.action), (Action::Restart(_), Action::Restart(_))) {
        return earlier.when == step.when;
    }
    if earlier.origin.0.scope != step.origin.0.scope {
        return false;
    }
    if let Action::Let(first) = &earlier.action {
        let stays_apart = |name: &&str| step.sets().contains(name) || step.when.iter().any(|when| when.mentions(name));
        let may_join = earlier.when == step.when && !earlier.sets().iter().any(stays_apart);
        let (Action::Let(second), true) = (&mut step.action, may_join) else { return false };
        second.splice(..0, first.clone());
        return true;
    }
    // `if {...} { pass NAME } else { fail NAME }`
    let (Some((first, outer)), Some((second, same))) = (earlier.when.split_last(), step.when.split_last()) else {
        return false;
    };
    let holds = if earlier.is_verdict(CaseResult::Pass) && step.is_verdict(CaseResult::Fail) {
        first.clone()
    } else if earlier.is_verdict(CaseResult::Fail) && step.is_verdict(CaseResult::Pass) {
        second.clone()
    } else {
        return false;
    };
    let is_one_test = (&earlier.name, &earlier.xfail, &earlier.kfail) == (&step.name, &step.xfail, &step.kfail);
    if !is_one_test || outer != same || *second != first.negated() {
        return false;
    }
    step.when.pop();
    step.action = Action::Assert(holds);
    true
}

/// Says each condition once, and no name twice in a group.
pub fn regroup(steps: &mut Vec<Draft>, set_by_calls: &HashSet<String>) {
    steps.iter_mut().filter_map(Draft::children_mut).for_each(|children| regroup(children, set_by_calls));
    *steps = separate_names(share_conditions(take(steps), set_by_calls));
}

/// Puts a run of steps with the same first condition into a group that has it once.
fn share_conditions(steps: Vec<Draft>, set_by_calls: &HashSet<String>) -> Vec<Draft> {
    let mut shared = Vec::new();
    for run in steps.chunk_by(|a, b| !a.when.is_empty() && a.when.first() == b.when.first()) {
        // A group tests its condition once, so nothing in it may change the answer.
        let changes = |step: &Draft| {
            let is_own_call = matches!(step.action, Action::Call { .. }) && !super::fold::is_shared_call(step);
            let is_changed = |name: &&str| step.sets().contains(name) || (is_own_call && set_by_calls.contains(*name));
            run[0].when[0].variables().iter().any(is_changed)
        };
        let is_worth_a_group = run.len() > 2 || (run.len() == 2 && run[0].when[0].size() > LONG_CONDITION);
        if !is_worth_a_group || flatten(&run[..run.len() - 1]).into_iter().any(changes) {
            shared.extend_from_slice(run);
            continue;
        }
        let mut inner = run.to_vec();
        for step in &mut inner {
            step.when.remove(0);
        }
        let (when, comments) = (run[0].when[..1].to_vec(), take(&mut inner[0].comments));
        shared.push(Draft { when, comments, ..Draft::group(separate_names(share_conditions(inner, set_by_calls))) });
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
