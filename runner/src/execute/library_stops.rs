//! `break scale` also binds to `llvm::BranchProbability::scale`, which a GPU runtime runs in the
//! program's process. A stop there is not the one that `run-to` or `continue-to` asked for.

use super::Executor;
use crate::expr::show;
use crate::results::{Failure, FailureKind};

impl Executor<'_> {
    /// Fails if the last stop in `reply` is in a library that the test did not build, and in a
    /// function that has `wanted` only as the end of its name.
    pub(super) fn reject_library_stop(&self, wanted: &str, reply: &str) -> Result<(), Failure> {
        let Some(hit) = self.breakpoint_hit()?.find_all(reply).last() else { return Ok(()) };
        let function = hit.group("function").unwrap_or_default();
        let name = wanted.split_whitespace().next().unwrap_or_default();
        let rest_of_frame = reply[hit.range.end..].lines().next().unwrap_or_default();
        let Some((_, library)) = rest_of_frame.rsplit_once(") from ") else { return Ok(()) };
        let is_own = self.vars.get("builds").is_some_and(|builds| show(builds).contains(library));
        if is_own || !function.contains(&format!("::{name}")) {
            return Ok(());
        }
        let mut failure = FailureKind::WrongStop.failure(format!("the program stopped in `{function}`, in {library}"));
        failure.notes.push(format!(
            "set the breakpoint at `-qualified {name}` to leave out such namesakes; if this one is meant, give its full name"
        ));
        Err(failure.actual(reply))
    }
}
