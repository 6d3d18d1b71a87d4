//! Watches one test's replay, and judges each reply again with damage done to it.

use super::damage::{Damage, DamageKind};
use super::effects::{Changes, Effects};
use super::purpose;
use super::trials::{Subject, Trial};
use crate::diagnostics::source::Span;
use crate::execute::judge::{self, Judgement, Wanted};
use crate::execute::observer::{Observer, PassedReply};
use crate::execute::{checks, refusals};
use crate::expr::Vars;
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::wording::Wording;
use crate::scenario::model::{Action, CaseResult, Step};
use crate::text::excerpt;
use indexmap::IndexMap;
use minijinja::Value;
use std::collections::HashSet;

/// A step, and a damaged reply that it accepted.
pub struct WeakStep {
    pub span: Span,
    pub name: String,
    pub damage: DamageKind,
    pub real_reply: String,
    pub damaged_reply: String,
}

#[derive(PartialEq, Eq, Hash)]
struct TrialId {
    file: String,
    offset: usize,
    trial: Trial,
}

/// One trial of one step, over all the times that the step runs.
#[derive(Default)]
struct TrialState {
    is_noticed: bool,
    accepted: Option<WeakStep>,
}

pub struct Auditor<'a> {
    wording: &'a Wording,
    trials: IndexMap<TrialId, TrialState>,
    effects: Effects,
    /// What damaged replies captured. It takes effect once the real captures have been set.
    captured: Vec<Captured>,
    /// How many replies were damaged.
    pub audited: usize,
}

struct Captured {
    effect: usize,
    changes: Changes,
}

impl<'a> Auditor<'a> {
    pub fn new(wording: &'a Wording) -> Self {
        Self { wording, trials: IndexMap::new(), effects: Effects::default(), captured: Vec::new(), audited: 0 }
    }

    /// Each step once, with the first trial in which it noticed nothing.
    pub fn weak_steps(self) -> Vec<WeakStep> {
        let mut seen = HashSet::new();
        let unnoticed = self.trials.into_iter().filter(|(_, state)| !state.is_noticed);
        unnoticed.filter_map(|(id, state)| state.accepted.filter(|_| seen.insert((id.file, id.offset)))).collect()
    }

    fn notice(&mut self, effect: usize) {
        self.trials[self.effects.trial_of(effect)].is_noticed = true;
        self.effects.discard(effect);
    }

    /// Tries `read` with each effect on `names`. If it gives `None`, the damage is noticed.
    fn follow<'n, T>(
        &mut self,
        names: impl IntoIterator<Item = &'n str>,
        vars: &mut Vars,
        read: impl Fn(&Vars) -> Option<T>,
    ) -> Vec<(usize, T)> {
        let mut unnoticed = Vec::new();
        for effect in self.effects.on(names) {
            let is_settled = self.trials[self.effects.trial_of(effect)].is_noticed;
            match if is_settled { None } else { self.effects.try_out(effect, vars, &read).flatten() } {
                Some(value) => unnoticed.push((effect, value)),
                None => self.notice(effect),
            }
        }
        unnoticed
    }

    /// The variables that the step would set differently, or `None` if it would notice the reply.
    fn changes_if_accepted(wording: &Wording, passed: &PassedReply, real: &Judgement) -> Option<Changes> {
        let PassedReply { step, wanted, reply, .. } = *passed;
        let judgement = judge::judge_quietly(wanted, reply)?;
        match judgement.case.map_or(CaseResult::Pass, |index| step.cases()[index].result) {
            CaseResult::Pass => refusals::check(wording, wanted, judgement.case, reply).ok()?,
            CaseResult::Fail => return None,
            // A skip or an expected failure leaves the run green, so it hides the damage.
            _ if judgement.case != real.case => return Some(Changes::new()),
            _ => {}
        }
        let is_plain_pass = |case: Option<usize>| {
            let case = case.map(|index| &step.cases()[index]);
            case.is_none_or(|case| case.result == CaseResult::Pass && case.bindings.is_empty() && !case.end)
        };
        if judgement.case != real.case && !(is_plain_pass(judgement.case) && is_plain_pass(real.case)) {
            return None;
        }
        let lost = real.captures.iter().map(|(name, _)| (name.clone(), Value::UNDEFINED));
        let mut changes: Changes = lost.collect();
        changes.extend(judgement.captures.into_iter().map(|(name, text)| (name, text.into())));
        changes.retain(|name, value| !real.captures.iter().any(|it| it.0 == *name && value.as_str() == Some(&it.1)));
        if let Some(name) = step.checks.as_ref().and_then(|checks| checks.collect.as_ref())
            && judgement.collected != real.collected
        {
            changes.insert(name.clone(), judgement.collected.into());
        }
        // With `until`, `as` gets all the replies, which are not followed.
        if let Some(name) = step.outline().stores_in.filter(|_| wanted.awaited.is_empty())
            && judgement.record != real.record
        {
            changes.insert(name.to_string(), judgement.record.unwrap_or_default());
        }
        Some(changes)
    }

    /// A damaged capture may make this step's checks ask for something else.
    fn follow_into_checks(&mut self, passed: &PassedReply, real: &Judgement, vars: &mut Vars) {
        let Some(checks) = passed.step.checks.as_deref() else { return };
        let PassedReply { wanted, reply, .. } = *passed;
        let wording = self.wording;
        let judge_again = |vars: &Vars| {
            let (origin, subject) = (wanted.origin.clone(), wanted.subject.clone());
            let wanted = Wanted { origin, subject, ..checks::compile(checks, vars).ok()? };
            Self::changes_if_accepted(wording, &PassedReply { wanted: &wanted, reply, ..*passed }, real)
        };
        // The others of its patterns are not compiled again, so there any change counts.
        if !wanted.awaited.is_empty() || matches!(passed.step.action, Action::Wait(_)) {
            self.follow(variables_in(checks.templates()), vars, |_| None::<()>);
        }
        if matches!(passed.step.action, Action::Event(_)) {
            self.follow(checks.count.iter().flat_map(|count| &count.min).flat_map(names_in), vars, |_| None::<()>);
        }
        if let Some(file) = &wanted.file {
            self.follow(file.variables.iter().map(String::as_str), vars, |_| None::<()>);
        }
        for (effect, changes) in self.follow(variables_in(checks.templates()), vars, judge_again) {
            self.captured.push(Captured { effect, changes });
        }
    }

    fn run_trial(&mut self, trial: Trial, subject: &Subject, vars: &Vars) {
        let passed = subject.passed;
        let span = &passed.step.span;
        let entry = self.trials.entry(TrialId { file: span.source.path.clone(), offset: span.range.start, trial });
        let index = entry.index();
        if entry.or_default().is_noticed {
            return;
        }
        let mut accepted: Vec<(Damage, Changes)> = Vec::new();
        for damage in subject.damages(trial) {
            let damaged = PassedReply { reply: &damage.apply(passed.reply), ..*passed };
            match Self::changes_if_accepted(self.wording, &damaged, subject.judgement) {
                // The same word may stand elsewhere too, and this trial is about the captured one.
                Some(changes) if trial == Trial::Captures && changes.is_empty() => {}
                Some(changes) => accepted.push((damage, changes)),
                None => {
                    self.trials[index].is_noticed = true;
                    return;
                }
            }
        }
        if self.trials[index].accepted.is_none() {
            let mut damages = accepted.iter().map(|(damage, _)| damage);
            let shown = damages.find(|damage| !subject.hits_volatile_text(damage, vars));
            self.trials[index].accepted = shown.map(|damage| WeakStep {
                span: span.clone(),
                name: passed.name.to_string(),
                damage: damage.kind,
                real_reply: excerpt(passed.reply),
                damaged_reply: excerpt(&damage.apply(passed.reply)),
            });
        }
        for (_, changes) in accepted.into_iter().filter(|(_, changes)| !changes.is_empty()) {
            self.captured.push(Captured { effect: self.effects.add(index), changes });
        }
    }

    fn follow_into_condition(&mut self, condition: &Data, vars: &mut Vars) {
        let real = condition.holds(vars).ok();
        self.follow(names_in(condition), vars, |vars| (condition.holds(vars).ok() == real).then_some(()));
    }

    fn apply_captured(&mut self) {
        for Captured { effect, changes } in std::mem::take(&mut self.captured) {
            changes.into_iter().for_each(|(name, value)| self.effects.change(effect, &name, value));
        }
    }
}

impl Observer for Auditor<'_> {
    fn step_begins(&mut self, step: &Step, vars: &mut Vars) {
        self.apply_captured();
        let outline = step.outline();
        // With another condition, loop or command the test goes another way, of which there is no recording.
        for guard in step.guards() {
            self.follow_into_condition(guard, vars);
        }
        if step.guards().any(|guard| guard.holds(vars) != Ok(true)) {
            return;
        }
        match &step.action {
            Action::Assert(assert) => return self.follow_into_condition(&assert.condition, vars),
            // Its value is followed like that of a `let`.
            Action::Return(_) => return,
            _ => {}
        }
        let lists = outline.loops_over.iter().flat_map(|(_, list)| list.templates());
        let awaited = outline.captures.map(|pattern| &pattern.template);
        for template in outline.templates.into_iter().chain(lists).chain(awaited) {
            if !self.effects.on(variables_in([template])).is_empty() {
                let real = template.value(vars).ok();
                self.follow(variables_in([template]), vars, |vars| (template.value(vars).ok() == real).then_some(()));
            }
        }
    }

    fn reply_passes(&mut self, passed: &PassedReply, vars: &mut Vars) {
        let Some(judgement) = judge::judge_quietly(passed.wanted, passed.reply) else { return };
        self.follow_into_checks(passed, &judgement, vars);
        if purpose::only_acts(passed.step, passed.wanted) {
            return;
        }
        self.audited += 1;
        let subject = Subject { passed, judgement: &judgement, wording: self.wording };
        for trial in Trial::ALL {
            self.run_trial(trial, &subject, vars);
        }
    }

    fn variable_changes(&mut self, name: &str, data: Option<&Data>, vars: &mut Vars) {
        let Some(data) = data else { return self.effects.overwrite(name) };
        // A case's `let` reads the captures of its own step.
        self.apply_captured();
        let values = self.follow(names_in(data), vars, |vars| data.eval(vars).ok());
        self.effects.overwrite(name);
        let real = if values.is_empty() { None } else { data.eval(vars).ok() };
        for (effect, value) in values.into_iter().filter(|(_, value)| Some(value) != real.as_ref()) {
            self.effects.change(effect, name, value);
        }
    }

    fn variable_moves(&mut self, from: &str, to: &str) {
        self.apply_captured();
        self.effects.rename(from, to);
    }

    fn loop_is_tested(&mut self, condition: &Data, vars: &mut Vars) {
        self.apply_captured();
        self.follow_into_condition(condition, vars);
    }
}

fn names_in(data: &Data) -> impl Iterator<Item = &str> {
    data.variables().map(|(name, _)| name)
}

fn variables_in<'t>(templates: impl IntoIterator<Item = &'t Template>) -> impl Iterator<Item = &'t str> {
    templates.into_iter().flat_map(Template::holes).flat_map(|hole| hole.variables()).map(|(name, _)| name)
}
