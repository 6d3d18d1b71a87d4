//! Steps inside a step: groups, loops and procs.

use super::Executor;
use super::commands::DEFAULT_LIMIT;
use super::completion::{Completion, Flow};
use super::flow::Inherited;
use super::variables::Local;
use crate::expr::data::Data;
use crate::expr::show;
use crate::plan::walk::ProcScope;
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::{Call, Group};
use crate::scenario::model::{MAX_NESTING, Step};
use minijinja::value::ValueKind;

/// Holds a proc's result on its way to the caller. No expression can name it.
const RETURNED: &str = "return value";

impl<'a> Executor<'a> {
    pub(super) fn group(&mut self, step: &'a Step, group: &'a Group, outer: &Inherited) -> Result<Completion, Failure> {
        let (is_excused, results_before) = (self.excused.is_some(), self.results.len());
        let flow = self.nested(step, outer, |this, inner| match &group.repeat_while {
            Some(condition) => this.repeat_while(step, condition, group.limit.as_ref(), inner),
            None => this.repeat(&group.each, &step.steps, inner),
        })?;
        // If only its limit could have failed, a loop that ends is the unexpected pass.
        let has_own_excuse = is_excused && (step.xfail.is_some() || step.kfail.is_some());
        let passes = has_own_excuse && group.repeat_while.is_some() && self.results.len() == results_before;
        Ok(Completion { verdict: passes.then_some(Verdict::PASS), flow })
    }

    fn repeat_while(
        &mut self,
        step: &'a Step,
        condition: &Data,
        limit: Option<&Data>,
        inherited: &Inherited,
    ) -> Result<Flow, Failure> {
        let limit = limit.map_or(Ok(DEFAULT_LIMIT), |limit| limit.whole_number(&self.vars))?;
        let first_line = self.step_line;
        for round in 0.. {
            if let Some(observer) = &mut self.observer {
                observer.loop_is_tested(condition, &mut self.vars);
            }
            // A failure from here on is the loop's own, not that of its last step.
            (self.command, self.step_line) = (None, first_line);
            let was_cut_off = self.cut_off.is_some();
            match self.holds(condition) {
                Ok(false) => break,
                Ok(true) if round < limit => {}
                // The steps that would have ended the loop did not run.
                _ if was_cut_off => {
                    self.cannot_follow(step);
                    break;
                }
                Ok(true) => {
                    let message = format!("the condition still holds after {}", crate::text::counted(limit, "round"));
                    let failure =
                        FailureKind::Mismatch.failure(message).expected(&format!("not ({})", condition.written()));
                    return Err(failure.actual(&self.values_in(condition)));
                }
                Err(failure) => return Err(failure),
            }
            let flow = self.steps(&step.steps, inherited);
            // One round without a debugger counts its steps as not run, and finds any `restart`.
            if flow != Flow::Next || was_cut_off && self.cut_off.is_some() {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    /// The proc is left also if the value has an error.
    pub(super) fn leave_proc(&mut self, value: &Data) -> Completion {
        Completion { verdict: self.assign(RETURNED, value).err().map(Into::into), flow: Flow::Return }
    }

    pub(super) fn call(&mut self, step: &'a Step, call: &'a Call, outer: &Inherited) -> Result<Flow, Failure> {
        let name = &call.name.value;
        let Some(proc) = ProcScope::new(&self.test.scenario, &self.context.suite.config.procs).get(name) else {
            return Err(FailureKind::Expression.failure(format!("there is no proc `{name}`")));
        };
        let mut arguments = Vec::new();
        for (name, data) in &call.with {
            arguments.push(Local { name, value: Some(data.eval(&self.vars)?), is_volatile: self.is_volatile(data) });
        }
        for (name, value) in proc.defaults.iter().filter(|(name, _)| call.with.iter().all(|(given, _)| given != name)) {
            arguments.push(Local { name, value: Some(value.clone()), is_volatile: false });
        }
        self.callers.push(&step.span);
        let flow = self
            .nested(step, outer, |this, inner| Ok(this.with_locals(arguments, |this| this.steps(&proc.steps, inner))));
        self.callers.pop();
        let flow = flow?;
        match (&call.store_as, flow) {
            (_, Flow::End) => return Ok(Flow::End),
            (Some(variable), Flow::Return) => self.move_variable(RETURNED, variable),
            (Some(variable), Flow::Next) => {
                self.set(variable, None, true);
                if self.cut_off.is_none() {
                    self.command = None;
                    return Err(FailureKind::Expression.failure(format!("the proc `{name}` ended without a `return`")));
                }
            }
            (None, _) => {}
        }
        Ok(Flow::Next)
    }

    /// Runs `body` one level deeper, with the step's name in front of its results' names.
    fn nested(
        &mut self,
        step: &Step,
        outer: &Inherited,
        body: impl FnOnce(&mut Self, &Inherited) -> Result<Flow, Failure>,
    ) -> Result<Flow, Failure> {
        if outer.depth >= MAX_NESTING {
            return Err(FailureKind::Limit.failure("steps and procs are nested more than 32 deep"));
        }
        let name = step.name.as_ref().map(|name| self.names.explicit(name, &self.vars));
        self.with_prefix(name, |this| body(this, &outer.one_deeper()))
    }

    fn with_prefix<T>(&mut self, prefix: Option<String>, body: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.names.prefixes.len();
        self.names.prefixes.extend(prefix);
        let outcome = body(self);
        self.names.prefixes.truncate(before);
        outcome
    }

    /// Runs `steps` once for each combination of the loop variables, first key outermost.
    /// A variable that starts with `_` stays out of the names.
    fn repeat(
        &mut self,
        each: &'a [(String, Data)],
        steps: &'a [Step],
        inherited: &Inherited,
    ) -> Result<Flow, Failure> {
        let Some(((name, list), inner)) = each.split_first() else {
            return Ok(self.steps(steps, inherited));
        };
        let values = self.eval(list)?;
        let is_volatile = self.is_volatile(list);
        let Some(items) = values.try_iter().ok().filter(|_| values.kind() == ValueKind::Seq) else {
            let message = format!("`for` needs a list, but `{}` is {values:?}", list.written());
            return Err(FailureKind::Expression.failure(message));
        };
        for (position, item) in (1..).zip(items) {
            // Counted, because the inner lists may be empty, and then no step would be.
            if !inner.is_empty() {
                self.count_step()?;
            }
            let is_plain = !is_volatile && !matches!(item.kind(), ValueKind::Seq | ValueKind::Map);
            let shown = if is_plain { show(&item) } else { format!("#{position}") };
            let prefix = (!name.starts_with('_')).then(|| format!("{name}={shown}"));
            let variable = vec![Local { name, value: Some(item), is_volatile }];
            let round = |this: &mut Self| this.repeat(inner, steps, inherited);
            let flow = self.with_prefix(prefix, |this| this.with_locals(variable, round))?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }
}
