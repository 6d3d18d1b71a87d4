//! Control flow: conditions, groups, loops, procs, variables and expected failures.

use super::{Executor, products};
use crate::debugger::SessionError;
use crate::expr::data::Data;
use crate::expr::show;
use crate::expr::template::Template;
use crate::plan::walk::ProcScope;
use crate::process::cancel;
use crate::results::{Failure, FailureKind, Status, Verdict};
use crate::scenario::model::{Action, Bindings, MAX_NESTING, MAX_STEPS, Step};
use minijinja::Value;
use minijinja::value::ValueKind;
use std::time::Duration;

/// The test is over, and a result already says why.
pub struct Ended;

/// Why a step did not get to its own verdict.
enum Halt {
    Failed(Failure),
    Ended,
}

impl<T: Into<Failure>> From<T> for Halt {
    fn from(failure: T) -> Self {
        Halt::Failed(failure.into())
    }
}

/// What a group or a call passes down to its steps.
#[derive(Clone, Default)]
pub struct Inherited {
    timeout: Option<f64>,
    /// Whether it is a known bug, and the reason.
    excuse: Option<(bool, String)>,
    depth: usize,
}

impl<'a> Executor<'a> {
    pub(super) fn steps(&mut self, steps: &'a [Step], outer: &Inherited) -> Result<(), Ended> {
        steps.iter().try_for_each(|step| self.step(step, outer))
    }

    fn step(&mut self, step: &'a Step, outer: &Inherited) -> Result<(), Ended> {
        (self.command, self.step_line) = (None, self.transcript.next_line());
        // Named first: the step may change the variables in its name.
        let name = self.names.of(step, &self.vars);
        let mut inherited = Inherited { timeout: step.timeout.or(outer.timeout), ..outer.clone() };
        let mut verdict = match self.attempt(step, &mut inherited) {
            Ok(None) => return Ok(()),
            Ok(Some(verdict)) => verdict,
            Err(Halt::Failed(failure)) => failure.into(),
            Err(Halt::Ended) => return Err(Ended),
        };
        if let Some((known_bug, reason)) =
            inherited.excuse.filter(|_| matches!(verdict.status, Status::Pass | Status::Fail))
        {
            verdict.reason = Some(reason);
            verdict.status = match (verdict.status, known_bug) {
                (Status::Pass, true) => Status::Kpass,
                (Status::Pass, false) => Status::Xpass,
                (_, true) => Status::Kfail,
                (_, false) => Status::Xfail,
            };
        }
        let ends_test = verdict.ends_test;
        self.report(&name, &step.span, verdict);
        if ends_test { Err(Ended) } else { Ok(()) }
    }

    fn attempt(&mut self, step: &'a Step, inherited: &mut Inherited) -> Result<Option<Verdict>, Halt> {
        self.count_step()?;
        if let Some(when) = &step.when
            && !self.eval(when)?.is_true()
        {
            return Ok(None);
        }
        if let Some(requires) = &step.requires
            && !self.eval(requires)?.is_true()
        {
            return Ok(Some(Verdict::because(Status::Unsupported, &format!("requires {}", requires.written()))));
        }
        if !self.test.scenario.builds.is_empty() {
            self.prepare(step.templates())?;
        }
        if let Some(name) = &step.name {
            name.render(&self.vars)?;
        }
        for excuse in &step.excuses {
            if excuse.when.as_ref().map_or(Ok(true), |when| when.holds(&self.vars))? {
                inherited.excuse = Some((excuse.known_bug, excuse.reason.render(&self.vars)?));
                break;
            }
        }
        self.is_excused = inherited.excuse.is_some();
        match &step.action {
            Action::Group { each, steps } => {
                self.nested(step, inherited, |this, inner| this.repeat(each, steps, inner))?
            }
            Action::Call { name, with } => {
                let procs = ProcScope(&self.test.scenario, &self.context.suite.config.procs);
                let proc = procs
                    .get(&name.value)
                    .ok_or_else(|| FailureKind::Expression.failure(format!("there is no proc `{}`", name.value)))?;
                let argument = |(name, data): &'a (String, Data)| {
                    Ok((name.as_str(), data.eval(&self.vars)?, self.is_volatile(data)))
                };
                let arguments = with.iter().map(argument).collect::<Result<_, crate::expr::ExprError>>()?;
                self.callers.push(&step.span);
                let outcome = self.nested(step, inherited, |this, inner| {
                    this.with_locals(arguments, |this| this.steps(&proc.steps, inner).map_err(|Ended| Halt::Ended))
                });
                self.callers.pop();
                outcome?;
            }
            Action::End => return Err(Halt::Ended),
            _ => return Ok(self.act(step, self.time_limit(inherited.timeout))?),
        }
        Ok(None)
    }

    pub(super) fn count_step(&mut self) -> Result<(), Failure> {
        self.steps_run += 1;
        if self.steps_run > MAX_STEPS {
            return Err(FailureKind::Limit.failure("the test ran more than 1,000,000 steps"));
        }
        cancel::signal().map_or(Ok(()), |_| Err(SessionError::Cancelled.into()))
    }

    pub(super) fn time_limit(&self, step: Option<f64>) -> Duration {
        let spec = &self.context.target.spec;
        let seconds = step.or(self.test.scenario.timeout).unwrap_or(spec.timeout);
        Duration::from_secs_f64((seconds * spec.timeout_factor * self.context.timeout_factor).min(1e8))
    }

    fn nested(
        &mut self,
        step: &Step,
        outer: &Inherited,
        body: impl FnOnce(&mut Self, &Inherited) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        if outer.depth >= MAX_NESTING {
            return Err(FailureKind::Limit.failure("steps and procs are nested more than 32 deep").into());
        }
        let before = self.names.prefixes.len();
        let name = step.name.as_ref().map(|name| self.names.explicit(name, &self.vars));
        self.names.prefixes.extend(name);
        let outcome = body(self, &Inherited { depth: outer.depth + 1, ..outer.clone() });
        self.names.prefixes.truncate(before);
        outcome
    }

    /// Runs `steps` once for each combination of the loop variables, first key outermost.
    /// A variable that starts with `_` stays out of the names.
    fn repeat(&mut self, each: &'a [(String, Data)], steps: &'a [Step], inherited: &Inherited) -> Result<(), Halt> {
        let Some(((name, list), inner)) = each.split_first() else {
            return self.steps(steps, inherited).map_err(|Ended| Halt::Ended);
        };
        let (values, volatile) = (self.eval(list)?, self.is_volatile(list));
        let items = values.try_iter().ok().filter(|_| values.kind() == ValueKind::Seq);
        let items = items.ok_or_else(|| {
            FailureKind::Expression.failure(format!("`for` needs a list, but `{}` is {values:?}", list.written()))
        })?;
        for (position, item) in (1..).zip(items) {
            if !inner.is_empty() {
                self.count_step()?;
            }
            let is_plain = !volatile && !matches!(item.kind(), ValueKind::Seq | ValueKind::Map);
            let shown = if is_plain { show(&item) } else { format!("#{position}") };
            let before = self.names.prefixes.len();
            self.names.prefixes.extend((!name.starts_with('_')).then(|| format!("{name}={shown}")));
            self.with_locals(vec![(name, item, volatile)], |this| this.repeat(inner, steps, inherited))?;
            self.names.prefixes.truncate(before);
        }
        Ok(())
    }

    /// Loop variables and parameters hide other variables of their names only for a while.
    fn with_locals<T>(&mut self, locals: Vec<(&str, Value, bool)>, body: impl FnOnce(&mut Self) -> T) -> T {
        let mut hidden = Vec::new();
        for (name, value, volatile) in locals {
            hidden.push((name, self.vars.remove(name), self.names.is_volatile(name)));
            self.set(name, Some(value), volatile);
        }
        let outcome = body(self);
        for (name, value, volatile) in hidden {
            self.set(name, value, volatile);
        }
        outcome
    }

    pub(super) fn set(&mut self, name: &str, value: Option<Value>, volatile: bool) {
        self.names.set_volatile(name, volatile);
        match value {
            Some(value) => self.vars.insert(name.to_string(), value),
            None => self.vars.remove(name),
        };
    }

    /// After an error the variable is unset, so that no later step passes on its old value.
    pub(super) fn assign(&mut self, name: &str, data: &Data) -> Result<(), Failure> {
        let value = self.eval(data);
        self.set(name, value.as_ref().ok().cloned(), self.is_volatile(data));
        value.map(drop)
    }

    pub(super) fn assign_all(&mut self, bindings: &Bindings) -> Result<(), Failure> {
        bindings.iter().try_for_each(|(name, data)| self.assign(name, data))
    }

    fn is_volatile(&self, data: &Data) -> bool {
        data.variables().any(|(name, _)| self.names.is_volatile(name))
    }

    fn eval(&mut self, data: &Data) -> Result<Value, Failure> {
        self.prepare(data.templates())?;
        Ok(data.eval(&self.vars)?)
    }

    /// Builds the products that `templates` name.
    pub(super) fn prepare<'t>(&mut self, templates: impl IntoIterator<Item = &'t Template>) -> Result<(), Failure> {
        let make = &mut products::logged(self.world, &self.transcript);
        self.products.prepare(templates, self.test, &mut self.vars, make)
    }
}
