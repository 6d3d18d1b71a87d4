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

    /// The variables that the step would set differently, or `None` if its result would be another.
    fn changes_if_accepted(wording: &Wording, passed: &PassedReply, real: &Judgement) -> Option<Changes> {
        let PassedReply { step, wanted, reply, .. } = *passed;
        let judgement = judge::judge_quietly(wanted, reply)?;
        refusals::check(wording, wanted, judgement.case, reply).ok()?;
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
        Some(changes)
    }

    /// A damaged capture may make this step's checks ask for something else.
    fn follow_into_checks(&mut self, passed: &PassedReply, real: &Judgement, vars: &mut Vars) {
        let Some(checks) = passed.step.checks.as_deref() else { return };
        let PassedReply { wanted, reply, .. } = *passed;
        let wording = self.wording;
        let judge_again = |vars: &Vars| {
            let origin = wanted.origin.clone();
            let wanted = Wanted { origin, ..checks::compile(checks, vars).ok()? };
            Self::changes_if_accepted(wording, &PassedReply { wanted: &wanted, reply, ..*passed }, real)
        };
        // The others of its patterns are not compiled again, so there any change counts.
        if !wanted.awaited.is_empty() || matches!(passed.step.action, Action::Wait(_)) {
            self.follow(variables_in(checks.templates()), vars, |_| None::<()>);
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
            let real = guard.holds(vars).ok();
            self.follow(names_in(guard), vars, |vars| (guard.holds(vars).ok() == real).then_some(()));
        }
        if step.guards().any(|guard| guard.holds(vars) != Ok(true)) {
            return;
        }
        if let Action::Assert(assert) = &step.action {
            let real = assert.condition.holds(vars).ok();
            let is_same = |vars: &Vars| (assert.condition.holds(vars).ok() == real).then_some(());
            self.follow(names_in(&assert.condition), vars, is_same);
            return;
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
}

fn names_in(data: &Data) -> impl Iterator<Item = &str> {
    data.variables().map(|(name, _)| name)
}

fn variables_in<'t>(templates: impl IntoIterator<Item = &'t Template>) -> impl Iterator<Item = &'t str> {
    templates.into_iter().flat_map(Template::holes).flat_map(|hole| hole.variables()).map(|(name, _)| name)
}
