//! Questions about a tree of steps and the procs it calls.

use crate::expr::Vars;
use crate::expr::data::Data;
use crate::scenario::model::{Action, MAX_NESTING, Proc, Procs, Scenario, Step};
use crate::scenario::reserved::{COMPILER, PROBES};
use std::collections::{HashMap, HashSet};

/// A scenario's own procs and those that it includes, over the suite's and the built-in ones.
#[derive(Clone, Copy)]
pub struct ProcScope<'a> {
    scenario: &'a Scenario,
    shared: &'a Procs,
}

impl<'a> ProcScope<'a> {
    pub fn new(scenario: &'a Scenario, shared: &'a Procs) -> Self {
        Self { scenario, shared }
    }

    pub fn get(self, name: &str) -> Option<&'a Proc> {
        self.scenario.libraries().rev().find_map(|library| library.procs.get(name)).or_else(|| self.shared.get(name))
    }

    pub fn names(self) -> impl Iterator<Item = &'a String> {
        self.scenario.libraries().flat_map(|library| library.procs.keys()).chain(self.shared.keys())
    }

    /// Whether `test` holds for any step in or below `steps`. Goes into each proc once, and passes
    /// over the steps that `enter` refuses, along with all that is below them.
    pub fn any(self, steps: &'a [Step], enter: impl Fn(&Step) -> bool, mut test: impl FnMut(&'a Step) -> bool) -> bool {
        let mut pending = vec![steps];
        let mut called = HashSet::new();
        while let Some(steps) = pending.pop() {
            for step in steps.iter().filter(|step| enter(step)) {
                if test(step) {
                    return true;
                }
                pending.push(&step.steps);
                if let Some(name) = called_proc(step)
                    && called.insert(name)
                {
                    pending.extend(self.get(name).map(|proc| &proc.steps[..]));
                }
            }
        }
        false
    }

    /// Visits the same steps as `any`, to the end.
    pub fn for_each(self, steps: &'a [Step], enter: impl Fn(&Step) -> bool, mut visit: impl FnMut(&'a Step)) {
        self.any(steps, enter, |step| {
            visit(step);
            false
        });
    }

    /// How many steps are sure to run, unless the test ends early. `counted` has the procs seen so far.
    pub fn fewest_steps(self, steps: &'a [Step], depth: usize, counted: &mut HashMap<&'a str, usize>) -> usize {
        let mut total = steps.len();
        if depth > MAX_NESTING {
            return total;
        }
        for step in steps.iter().filter(|step| always_runs(step)) {
            let outline = step.outline();
            let each_round = match outline.calls {
                Some(call) => self.fewest_steps_of_proc(&call.name.value, depth, counted),
                None => self.fewest_steps(&step.steps, depth + 1, counted),
            };
            total = total.saturating_add(fewest_rounds(outline.loops_over).saturating_mul(each_round));
        }
        total
    }

    fn fewest_steps_of_proc(self, name: &'a str, depth: usize, counted: &mut HashMap<&'a str, usize>) -> usize {
        if let Some(count) = counted.get(name) {
            return *count;
        }
        // A call back into this proc counts for nothing.
        counted.insert(name, 0);
        let count = self.get(name).map_or(0, |proc| self.fewest_steps(&proc.steps, depth + 1, counted));
        counted.insert(name, count);
        count
    }

    /// The first step that is sure to be nested too deep. Recursion behind a condition or a loop
    /// may end in time, and is left to the run.
    pub fn too_deep(
        self,
        steps: &'a [Step],
        depth: usize,
        deepest_call: &mut HashMap<&'a str, usize>,
    ) -> Option<&'a Step> {
        // A `return` may be what ends a recursion.
        let before_return = steps.iter().take_while(|step| !has_return(std::slice::from_ref(step)));
        before_return.filter(|step| always_runs(step)).find_map(|step| {
            let outline = step.outline();
            let inner = match outline.calls.map(|call| call.name.value.as_str()) {
                Some(name) if deepest_call.get(name) < Some(&depth) => {
                    deepest_call.insert(name, depth);
                    &self.get(name)?.steps
                }
                None if !step.steps.is_empty() && outline.loops_over.is_empty() => &step.steps,
                _ => return None,
            };
            if depth < MAX_NESTING { self.too_deep(inner, depth + 1, deepest_call) } else { Some(step) }
        })
    }
}

/// Whether a `return` is among the steps or in their groups.
pub fn has_return(steps: &[Step]) -> bool {
    steps.iter().any(|step| matches!(step.action, Action::Return(_)) || has_return(&step.steps))
}

fn called_proc(step: &Step) -> Option<&str> {
    step.outline().calls.map(|call| call.name.value.as_str())
}

fn always_runs(step: &Step) -> bool {
    step.guards().next().is_none() && !step.outline().loops_while
}

/// A list that needs a variable may turn out to be empty.
fn fewest_rounds(lists: &[(String, Data)]) -> usize {
    let length = |list: &Data| list.eval(&Vars::new()).ok().and_then(|list| list.len()).unwrap_or(0);
    lists.iter().map(|(_, list)| length(list)).fold(1, usize::saturating_mul)
}

/// False when the target's variables alone show that the step is skipped.
pub fn may_run(step: &Step, target: &Vars) -> bool {
    let is_settled = |guard: &Data| {
        guard.variables().all(|(name, _)| ![COMPILER, PROBES].contains(&name) && target.contains_key(name))
    };
    !step.guards().any(|guard| is_settled(guard) && guard.holds(target) == Ok(false))
}
