//! What a script's processes are doing when it hangs.

use crate::debugger::hung::{self, HungDebugger, OWN_BACKTRACE};
use crate::process::cancel::Stopped;
use crate::process::{Child, Finished};
use crate::results::{Evidence, FailureKind, StepResult};
use std::time::{Duration, Instant};

/// How DejaGnu ends the line of a check that timed out.
const TIMEOUT: &[u8] = b" (timeout)\n";

#[derive(Default)]
pub struct Hangs {
    at_first_timeout: Vec<Evidence>,
    at_limit: Vec<Evidence>,
}

impl Hangs {
    /// Waits for runtest to end. A script goes on after a timeout, so its processes are then only looked at.
    pub fn wait_for(&mut self, runtest: &mut Child, limit: Duration) -> Finished {
        let mut searched = 0;
        let exit = runtest.wait(Instant::now() + limit, |runtest| {
            let output = runtest.output_bytes();
            if self.at_first_timeout.is_empty() && memchr::memmem::find(&output[searched..], TIMEOUT).is_some() {
                self.at_first_timeout.push(hung::states(&runtest.processes()));
            }
            searched = output.len().saturating_sub(TIMEOUT.len());
            false
        });
        if exit == Err(Stopped::TimedOut) {
            let processes = runtest.processes();
            let states = hung::states(&processes);
            let backtrace = HungDebugger::among(&processes).map(|it| it.backtrace().unwrap_or_else(|cause| cause));
            self.at_limit.extend(backtrace.map(|text| Evidence::new(OWN_BACKTRACE, &text)).into_iter().chain([states]));
        }
        Finished { exit: exit.and_then(|exit| exit.ok_or(Stopped::TimedOut)), output: runtest.output() }
    }

    pub fn add_to(self, steps: &mut [StepResult]) {
        for (kind, evidence) in [(FailureKind::Timeout, self.at_first_timeout), (FailureKind::OutOfTime, self.at_limit)]
        {
            if let Some(failure) = steps.iter_mut().flat_map(|step| &mut step.failure).find(|it| it.kind == kind) {
                failure.evidence = evidence;
            }
        }
    }
}
