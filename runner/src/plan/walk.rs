//! Questions about a tree of steps and the procs it calls.

use crate::expr::Vars;
use crate::expr::data::Data;
use crate::scenario::model::{Action, MAX_NESTING, Proc, Procs, Scenario, Step};
use std::collections::{HashMap, HashSet};

/// A scenario's own procs, over the suite's and the built-in ones.
#[derive(Clone, Copy)]
pub struct ProcScope<'a>(pub &'a Scenario, pub &'a Procs);

impl<'a> ProcScope<'a> {
    pub fn get(self, name: &str) -> Option<&'a Proc> {
        self.0.procs.get(name).or_else(|| self.1.get(name))
    }

    pub fn names(self) -> impl Iterator<Item = &'a String> {
        self.0.procs.keys().chain(self.1.keys())
    }

    /// Whether `visit` holds for any step in or below `steps`, going into each proc once and
    /// passing over steps that `enter` refuses.
    pub fn any(
        self,
        steps: &'a [Step],
        enter: impl Fn(&Step) -> bool,
        mut visit: impl FnMut(&'a Step) -> bool,
    ) -> bool {
        let (mut lists, mut called) = (vec![steps], HashSet::new());
        while let Some(steps) = lists.pop() {
            for step in steps.iter().filter(|step| enter(step)) {
                if visit(step) {
                    return true;
                }
                match &step.action {
                    Action::Group { steps, .. } => lists.push(steps),
                    Action::Call { name, .. } if called.insert(&name.value) => {
                        lists.extend(self.get(&name.value).map(|proc| &proc.steps[..]));
                    }
                    _ => {}
                }
            }
        }
        false
    }

    /// How many steps are sure to run, unless the test ends early. `counted` has the procs seen so far.
    pub fn fewest_steps(self, steps: &'a [Step], depth: usize, counted: &mut HashMap<&'a str, usize>) -> usize {
        let mut inside = |step: &'a Step| match &step.action {
            _ if depth > MAX_NESTING || guards(step).next().is_some() => 0,
            Action::Group { each, steps } => {
                let length = |list: &Data| list.eval(&Vars::new()).ok().and_then(|list| list.len()).unwrap_or(0);
                let rounds = each.iter().map(|(_, list)| length(list)).fold(1, usize::saturating_mul);
                rounds.saturating_mul(self.fewest_steps(steps, depth + 1, counted))
            }
            Action::Call { name, .. } => counted.get(name.value.as_str()).copied().unwrap_or_else(|| {
                counted.insert(&name.value, 0);
                let count = self.get(&name.value).map_or(0, |proc| self.fewest_steps(&proc.steps, depth + 1, counted));
                counted.insert(&name.value, count);
                count
            }),
            _ => 0,
        };
        steps.iter().map(|step| inside(step).saturating_add(1)).fold(0, usize::saturating_add)
    }

    /// The first step that is sure to be nested too deep. Recursion behind a condition or a loop
    /// may end in time, and is left to the run.
    pub fn too_deep(
        self,
        steps: &'a [Step],
        depth: usize,
        deepest_call: &mut HashMap<&'a str, usize>,
    ) -> Option<&'a Step> {
        steps.iter().filter(|step| guards(step).next().is_none()).find_map(|step| {
            let inner = match &step.action {
                Action::Group { each, steps } if each.is_empty() => steps,
                Action::Call { name, .. } if deepest_call.get(name.value.as_str()) < Some(&depth) => {
                    deepest_call.insert(&name.value, depth);
                    &self.get(&name.value)?.steps
                }
                _ => return None,
            };
            match depth < MAX_NESTING {
                true => self.too_deep(inner, depth + 1, deepest_call),
                false => Some(step),
            }
        })
    }
}

pub fn guards(step: &Step) -> impl Iterator<Item = &Data> {
    step.when.iter().chain(&step.requires)
}

/// False when the target's variables alone show that the step is skipped.
pub fn may_run(step: &Step, target: &Vars) -> bool {
    let is_settled = |guard: &Data| guard.variables().all(|(name, _)| target.contains_key(name));
    !guards(step).any(|guard| is_settled(guard) && guard.holds(target) == Ok(false))
}
