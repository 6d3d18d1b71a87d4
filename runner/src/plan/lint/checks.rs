//! Checks that cannot fail, or cannot work.

use super::Pass;
use crate::diagnostics::Diagnostic;
use crate::expr::Vars;
use crate::expr::data::Data;
use crate::matching::pattern::Pattern;
use crate::scenario::model::{Action, CaseResult, Interpreter, Start, Step};

impl Pass<'_> {
    pub(super) fn warn_of_empty_checks(&mut self, step: &Step) {
        let uncounted = step.checks.iter().filter(|checks| checks.count.is_none());
        let expected = uncounted.flat_map(|checks| checks.expect.iter().chain(&checks.also_contains));
        let outline = step.outline();
        let awaited = outline.captures.filter(|_| outline.checks_by_capturing);
        for pattern in expected.chain(awaited).filter(|pattern| pattern.matches_anything) {
            self.findings.warnings.push(Diagnostic::warning(&pattern.template.span, "this pattern matches anything"));
        }
    }

    /// GDB's own scripts have such slips, and their scenarios must give the scripts' verdicts.
    pub(super) fn refuse_unescaped_text(&mut self, step: &Step) {
        for pattern in step.capturing_patterns().chain(step.checks.iter().flat_map(|checks| &checks.forbid)) {
            self.refuse_slip(pattern);
        }
    }

    pub(super) fn refuse_slip(&mut self, pattern: &Pattern) {
        if let Some(slip) = pattern.unescaped_text.as_ref().filter(|_| !self.scenario.is_imported()) {
            let message = format!("invalid pattern: {}", slip.message);
            self.error(&pattern.template.span, message, Some(slip.advice.to_string()));
        }
    }

    pub(super) fn refuse_checks_that_cannot_fail(&mut self, step: &Step) {
        let Some(checks) = &step.checks else { return };
        let is_zero = |bound: &Option<Data>| bound.as_ref().is_none_or(|it| it.whole_number(&Vars::new()) == Ok(0));
        let may_be_none = checks.count.as_ref().filter(|count| is_zero(&count.min));
        let unwanted = checks.expect.iter().filter(|_| may_be_none.is_some());
        let failing = checks.cases.iter().filter(|case| case.result == CaseResult::Fail).flat_map(|case| &case.expect);
        for pattern in checks.forbid.iter().chain(unwanted).chain(failing) {
            if let Some(slip) = pattern.never_matches().filter(|_| !self.scenario.is_imported()) {
                let message = format!("this check cannot fail: {}", slip.message);
                self.error(&pattern.template.span, message, Some(slip.advice.to_string()));
            }
        }
        let keeps_matches = checks.collect.is_some() || checks.expect.iter().any(|it| !it.groups.is_empty());
        if may_be_none.is_some_and(|count| count.max.is_none()) && !keeps_matches {
            let hint = "give `count` a `max`, or a `min` of 1 or more".to_string();
            self.error(&step.span, "this check cannot fail: every count is at least 0".to_string(), Some(hint));
        }
    }

    /// With no condition anywhere, `result = "pass"` would be green whatever the debugger did.
    pub(super) fn refuse_stated_success(&mut self) {
        let steps = &self.scenario.steps;
        let states_success = |step: &Step| {
            let successes = [CaseResult::Pass, CaseResult::Xfail, CaseResult::Kfail];
            matches!(&step.action, Action::Report(report) if successes.contains(&report.result))
        };
        let may_differ =
            |step: &Step| step.checks_something() && !states_success(step) || step.guards().next().is_some();
        if self.findings.errors.is_empty()
            && self.procs.any(steps, |_| true, states_success)
            && !self.procs.any(steps, |_| true, may_differ)
        {
            self.error(&steps[0].span, "the scenario checks nothing: it only states its results".to_string(), None);
        }
    }

    /// A shared proc may have steps for either interpreter, so only the scenario's own are looked at.
    pub(super) fn refuse_records_without_mi(&mut self, step: &Step) {
        let needs_mi = step.outline().needs_mi || step.checks.as_ref().is_some_and(|checks| checks.fields.is_some());
        if !needs_mi || self.open_procs > 0 || self.may_lack_steps {
            return;
        }
        let is_mi = |start: &Start| start.interpreter == Some(Interpreter::Mi);
        let starts_mi = |step: &Step| matches!(&step.action, Action::Restart(restart) if is_mi(&restart.start));
        if !is_mi(&self.scenario.start) && !self.procs.any(&self.scenario.steps, |_| true, starts_mi) {
            let hint = r#"add `interpreter = "mi"`"#.to_string();
            self.error(
                &step.span,
                "this step needs an MI record, and the scenario never uses MI".to_string(),
                Some(hint),
            );
        }
    }
}
