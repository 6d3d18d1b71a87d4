//! Reports an attempt that reached `--max-test-time`.
//!
//! The bound stops a test as Ctrl-C does, so no excuse covers it and no `restart` gets past it. Only the
//! result differs.

use super::Executor;
use crate::process::{cancel, time_bound};
use crate::results::{Details, FailureKind};

impl Executor<'_> {
    /// If the bound is what interrupted the step `name`, makes its failure say so. False if an
    /// earlier result has said that already, and this one is to be left out.
    pub(super) fn blame_time_bound(&self, name: &str, failure: &mut Details) -> bool {
        if failure.kind != FailureKind::Interrupted || cancel::signal().is_some() {
            return true;
        }
        let Some(bound) = time_bound::reached() else { return true };
        failure.kind = FailureKind::OutOfTime;
        failure.message = format!("the test reached --max-test-time ({bound:?}) at `{name}`");
        !self.results.iter().flat_map(|result| &result.failure).any(|earlier| earlier.kind == FailureKind::OutOfTime)
    }

    /// For a bound that no step noticed, as when it cut short a wait whose outcome is not judged.
    pub(super) fn check_time_bound(&mut self) {
        if time_bound::reached().is_some() && cancel::signal().is_none() {
            let failure = FailureKind::Interrupted.failure("");
            self.report("clean-up", &self.test.scenario.span, failure.into());
        }
    }
}
