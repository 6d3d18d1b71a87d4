//! `xfail` and `kfail`, also for a failure that shows only after its step.

use super::Executor;
use crate::diagnostics::source::Span;
use crate::results::{Failure, Status, StepResult, Verdict};

/// An `xfail` or a `kfail` whose condition holds.
#[derive(Clone)]
pub struct ExpectedFailure {
    pub is_known_bug: bool,
    pub reason: String,
}

impl ExpectedFailure {
    pub fn apply(self, verdict: &mut Verdict) {
        verdict.status = match (verdict.status, self.is_known_bug) {
            (Status::Pass, true) => Status::Kpass,
            (Status::Pass, false) => Status::Xpass,
            (Status::Fail, true) => Status::Kfail,
            (Status::Fail, false) => Status::Xfail,
            _ => return,
        };
        verdict.reason = Some(self.reason);
    }
}

/// One run of a step that is expected to fail.
#[derive(Clone)]
pub struct ExcusedStep {
    /// Tells it from the step's other runs, as in a loop.
    pub number: usize,
    pub expected: ExpectedFailure,
}

impl Executor<'_> {
    /// Reports the current step. An XPASS or a KPASS stays out of the transcript while the expected
    /// failure may still come: its breakpoint is pending, or MI may take back a `^running`.
    pub(super) fn report_step(&mut self, name: &str, span: &Span, verdict: Verdict) {
        let is_unexpected_pass = matches!(verdict.status, Status::Xpass | Status::Kpass);
        let number = self.excused.as_ref().map(|step| step.number).filter(|_| is_unexpected_pass);
        match number.filter(|number| self.is_mi() || self.has_pending_breakpoint(*number)) {
            Some(number) => {
                let result = self.new_result(name, span, verdict);
                self.provisional.insert(number, self.results.len());
                self.results.push(result);
            }
            None => self.report(name, span, verdict),
        }
    }

    /// Reports a failure of a step that is over. If the step expected one, this takes the place of its
    /// XPASS or KPASS. Otherwise it is a further result, called `name`.
    pub(super) fn report_late(&mut self, name: &str, span: &Span, failure: Failure, excused: Option<ExcusedStep>) {
        let mut verdict = Verdict::from(failure);
        let Some(ExcusedStep { number, expected }) = excused else { return self.report(name, span, verdict) };
        expected.apply(&mut verdict);
        let index = self.provisional.get(&number).filter(|_| !verdict.status.fails_test());
        match index.and_then(|index| self.results.get_mut(*index)) {
            Some(result) => {
                *result =
                    StepResult { log_lines: result.log_lines, ..StepResult::new(result.name.clone(), span, verdict) };
            }
            None => self.report(name, span, verdict),
        }
    }

    /// Their debugger has ended, so nothing can change them any more.
    pub(super) fn log_provisional_results(&mut self) {
        let indexes = std::mem::take(&mut self.provisional).into_values();
        indexes.filter_map(|index| self.results.get(index)).for_each(|result| self.log_result(result));
    }
}
