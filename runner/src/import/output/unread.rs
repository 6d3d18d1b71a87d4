//! Drops the values that nothing reads. Evaluation cannot know which of them a script will go on to use.

use std::collections::HashSet;
use std::mem::take;

use super::liveness::Liveness;
use crate::import::steps::{Action, Check, Command, Draft, Scenario};

pub fn drop_unread(scenario: &mut Scenario) {
    // A group that is gone no longer reads its list or its conditions.
    while prune(&Liveness::of(scenario), &mut scenario.steps) {}
}

/// The same for starting values, once the steps are final.
pub fn drop_unread_vars(scenario: &mut Scenario) {
    let in_steps = scenario.all_steps().into_iter().flat_map(Draft::reads);
    let read: HashSet<String> = in_steps.chain(scenario.read_by_builds()).map(String::from).collect();
    scenario.vars.retain(|name, _| read.contains(name));
}

/// Says whether a group was dropped.
fn prune(liveness: &Liveness, steps: &mut Vec<Draft>) -> bool {
    let (mut comments, mut dropped_group) = (Vec::new(), false);
    steps.retain_mut(|step| {
        let used = step.sets().into_iter().filter(|name| liveness.is_used(step, name));
        let read: HashSet<String> = used.map(String::from).collect();
        let is_gone = match &mut step.action {
            Action::Group { steps, .. } => {
                dropped_group |= prune(liveness, steps) || steps.is_empty();
                steps.is_empty()
            }
            Action::Let(_) => read.is_empty(),
            Action::Command(command) => {
                prune_check(command, &read);
                false
            }
            Action::Shell { keep, must_succeed: true, .. } => {
                keep.take_if(|name| !read.contains(name));
                false
            }
            _ => false,
        };
        comments.append(&mut step.comments.0);
        if !is_gone {
            step.comments.0 = take(&mut comments);
        }
        !is_gone
    });
    dropped_group
}

fn prune_check(Command { collect, check, .. }: &mut Command, read: &HashSet<String>) {
    collect.take_if(|collect| !read.contains(&collect.list));
    match check {
        Check::Expect(patterns) => patterns.iter_mut().for_each(|pattern| drop_captures(pattern, read)),
        Check::Cases(cases) => {
            for case in cases.iter_mut() {
                case.set.take_if(|(name, _)| !read.contains(name));
                drop_captures(&mut case.pattern, read);
            }
            *check = Check::of_cases(take(cases));
        }
        Check::Silent | Check::Value(_) => {}
    }
}

fn drop_captures(pattern: &mut String, read: &HashSet<String>) {
    if pattern.contains("(?<") {
        let keep = |found: &regex::Captures| if read.contains(&found[1]) { found[0].to_owned() } else { "(".into() };
        *pattern = fixed!(r"\(\?<([A-Za-z0-9_]+)>").replace_all(pattern, keep).into();
    }
}
