//! Keeps the machine out of a test's verdict.
//!
//! `inherited` undoes what it can at the start. After each attempt, `check` looks for the rest. It
//! blames the machine only if the attempt shows a symptom and the machine itself confirms the cause,
//! so a debugger that leaks descriptors or cannot start programs still fails its tests.

pub mod disk;
mod evidence;
pub mod full_disk;
pub mod inherited;
mod shortage;
mod tracing;

use crate::process::suspension;
use crate::results::{Attempt, TestKind};
use crate::target::Target;
use anyhow::{Result, bail};
use evidence::Evidence;
use std::path::Path;
use std::time::Instant;

/// Fails if the machine's trouble went into the attempt, whose logs are in `folder`.
pub fn check(target: &Target, attempt: &Attempt, folder: &Path) -> Result<()> {
    let evidence = Evidence { attempt, folder };
    let cause = match shortage::find(&evidence)? {
        None => tracing::find_refusal(target, &evidence)?,
        found => found,
    };
    match cause {
        Some(cause) => bail!("this machine cannot run the tests: {cause}"),
        None => Ok(()),
    }
}

/// Whether the attempt failed after a suspension that reached the debugged program. The debugger
/// reports such signals as stops, which the test does not expect. A script's timeouts also run on meanwhile.
pub fn was_disturbed_by_suspension(attempt: &Attempt, kind: TestKind, folder: &Path, began: Instant) -> Result<bool> {
    const SIGNALS: [&str; 3] = ["SIGSTOP", "SIGTSTP", "SIGCONT"];
    if !attempt.failed() || !suspension::happened_since(began) {
        return Ok(false);
    }
    Ok(kind == TestKind::Script || Evidence { attempt, folder }.mentions(&SIGNALS)?)
}
