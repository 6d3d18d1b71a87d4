//! `forbid` in `[defaults]`, or at the top of a scenario: patterns that no output may hold, whatever the steps expect.
//!
//! Which step reads a piece of output may depend on timing. So each pattern gives at most one result,
//! at the end of the test.

use super::{Executor, judge};
use crate::debugger::mi;
use crate::diagnostics::source::Located;
use crate::results::{Failure, FailureKind};
use std::collections::BTreeMap;

/// How the names of its results begin.
pub const NAME: &str = "forbidden output";
/// How much of a spawned program's output is kept for this check.
pub const MAX_SPAWNED_BYTES: usize = 8 << 20;

/// The first find of each pattern, by the pattern's position.
pub type Finds = BTreeMap<usize, Find>;

pub struct Find {
    failure: Failure,
    command: Option<String>,
    log_lines: (usize, usize),
}

impl Executor<'_> {
    pub(super) fn has_suite_forbid(&self) -> bool {
        !self.forbidden.is_empty()
    }

    /// Adds the scenario's own patterns to the suite's.
    pub(super) fn compile_forbidden(&mut self) -> Result<(), Failure> {
        for pattern in self.test.scenario.libraries().flat_map(|library| &library.forbid) {
            let value = pattern.compile(&self.vars)?.anywhere();
            self.forbidden.push(Located { value, span: pattern.template.span.clone() });
        }
        Ok(())
    }

    /// Goes over the whole lines that the debugger has printed since the last time.
    pub(super) fn scan_debugger_output(&mut self) {
        let Some(output) = self.session.as_mut().and_then(|session| session.all_output.as_mut()) else { return };
        let lines: String = output.drain(..output.rfind('\n').map_or(0, |at| at + 1)).collect();
        self.scan_output(&lines, self.is_mi());
    }

    pub(super) fn scan_spawned_output(&mut self, output: &str) -> Result<(), Failure> {
        self.scan_output(output, false);
        if self.has_suite_forbid() && output.len() >= MAX_SPAWNED_BYTES {
            return Err(
                FailureKind::Limit.failure("it printed more than the 8 MiB that `[defaults] forbid` can look at")
            );
        }
        Ok(())
    }

    pub(super) fn scan_output(&mut self, text: &str, is_mi: bool) {
        if text.is_empty() || !self.has_suite_forbid() {
            return;
        }
        // A pattern is written once for the suite, so it must also see MI's text as the command line shows it.
        let console_text = if is_mi { mi::console_text(text) } else { String::new() };
        for (index, pattern) in self.forbidden.iter().enumerate() {
            let look_at = |text: &str| judge::forbid(std::slice::from_ref(&pattern.value), text);
            let found = look_at(text).and_then(|()| if is_mi { look_at(&console_text) } else { Ok(()) });
            if let Err(failure) = found {
                let log_lines = (self.step_line, self.transcript.next_line());
                self.forbidden_finds.entry(index).or_insert(Find { failure, command: self.command.clone(), log_lines });
            }
        }
    }

    pub(super) fn report_forbidden_output(&mut self) {
        for (index, Find { failure, command, log_lines }) in std::mem::take(&mut self.forbidden_finds) {
            let pattern = self.forbidden[index].clone();
            self.command = command;
            let mut result =
                self.new_result(&format!("{NAME}: {}", pattern.value.regex), &pattern.span, failure.into());
            result.log_lines = log_lines;
            self.log_result(&result);
            self.results.push(result);
        }
    }
}
