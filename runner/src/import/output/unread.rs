//! Drops the variables that nothing reads. Evaluation cannot know which values a script will go on to use.

use std::collections::HashSet;
use std::mem::take;

use crate::import::formula::EVALUATED;
use crate::import::steps::{Action, Check, Command, Draft, Scenario, flatten};
use crate::import::template;

pub fn drop_unread(scenario: &mut Scenario) {
    loop {
        let flags = scenario.builds.values().flat_map(|build| &build.flags);
        let read =
            read_variables(&scenario.steps, flags.flat_map(|flag| template::words(flag)).chain([EVALUATED]).collect());
        // A group that is gone no longer reads its list or its conditions.
        if !prune(&mut scenario.steps, &read) {
            return scenario.vars.retain(|name, _| read.contains(name));
        }
    }
}

/// What a `let` reads counts only if something reads what it sets.
fn read_variables<'a>(steps: &'a [Draft], mut read: HashSet<&'a str>) -> HashSet<String> {
    let (mut lets, others): (Vec<_>, Vec<_>) =
        flatten(steps).into_iter().partition(|step| matches!(step.action, Action::Let(_)));
    read.extend(others.into_iter().flat_map(Draft::reads));
    loop {
        let needed: Vec<_> = lets.extract_if(.., |step| step.sets().iter().any(|name| read.contains(name))).collect();
        if needed.is_empty() {
            return read.into_iter().map(String::from).collect();
        }
        read.extend(needed.into_iter().flat_map(Draft::reads));
    }
}

/// Says whether a group was dropped.
fn prune(steps: &mut Vec<Draft>, read: &HashSet<String>) -> bool {
    let (mut comments, mut dropped_group) = (Vec::new(), false);
    steps.retain_mut(|step| {
        let is_gone = match &mut step.action {
            Action::Group { steps, .. } => {
                dropped_group |= prune(steps, read) || steps.is_empty();
                steps.is_empty()
            }
            Action::Let(bindings) => !bindings.iter().any(|(name, _)| read.contains(name)),
            Action::Command(command) => {
                prune_check(command, read);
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
