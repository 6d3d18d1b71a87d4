//! Gives a name to a long condition on which many steps are expected to fail.

use std::collections::HashSet;

use crate::import::formula::{Formula, free_name};
use crate::import::steps::{Action, Draft, Scenario, edit_all, flatten};

/// The bytes that a name must save.
const WORTH_A_NAME: usize = 200;

pub fn name_conditions(scenario: &mut Scenario) {
    let all = scenario.all_steps();
    let mut taken: HashSet<String> =
        all.iter().flat_map(|step| step.reads().into_iter().chain(step.sets())).map(String::from).collect();
    let set_by_calls = scenario.set_by_procs();

    let mut at = 0;
    while at < scenario.steps.len() {
        let later = &mut scenario.steps[at..];
        let Some(condition) = to_name(later, &set_by_calls) else {
            at += 1;
            continue;
        };
        let name = free_name("is_excused", |name| !taken.contains(name));
        edit_all(later, &mut |step| {
            let excuses = [&mut step.xfail, &mut step.kfail].into_iter().flatten();
            for own in excuses.filter_map(|excuse| excuse.when.as_mut()).filter(|own| **own == condition) {
                *own = Formula::Variable(name.clone());
            }
        });
        taken.insert(name.clone());
        scenario.steps.insert(at, Action::Let(vec![(name, condition)]).into());
    }
}

/// A condition that the first step computes anyway, and whose answer holds for all the steps.
fn to_name(steps: &[Draft], set_by_calls: &HashSet<String>) -> Option<Formula> {
    let first = steps.first().filter(|first| first.when.is_empty())?;
    let is_worth_it = |condition: &&Formula| {
        let (all, variables) = (flatten(steps), condition.variables());
        let may_change = variables.iter().any(|name| set_by_calls.contains(*name))
            || all.iter().flat_map(|step| step.sets()).any(|name| variables.contains(&name));
        let repeats = all.iter().flat_map(|step| conditions(step)).filter(|own| own == condition).count() - 1;
        !may_change && repeats * condition.size().saturating_sub(20) > WORTH_A_NAME
    };
    conditions(first).find(is_worth_it).cloned()
}

fn conditions(step: &Draft) -> impl Iterator<Item = &Formula> {
    [&step.xfail, &step.kfail].into_iter().flatten().filter_map(|excuse| excuse.when.as_ref())
}
