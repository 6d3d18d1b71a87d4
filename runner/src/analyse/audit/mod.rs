//! Finds the steps that would not notice a bug, by replaying a run with its replies damaged.

mod auditor;
mod damage;
mod effects;
mod purpose;
mod reported;
mod trials;

pub use auditor::WeakStep;

use crate::debugger::replay::Recording;
use crate::debugger::transcript::Transcript;
use crate::execute::{self, Context};
use crate::kinds::scenario::program_files;
use crate::plan::test::ScenarioTest;
use crate::results::Status;
use anyhow::{Result, bail};
use auditor::Auditor;
use std::path::Path;

pub struct Audit {
    /// How many replies were damaged.
    pub audited: usize,
    pub weak_steps: Vec<WeakStep>,
    /// The steps that fail on the real replies, and so could not be audited.
    pub failing_steps: usize,
}

/// It is an error if the recording no longer fits the scenario.
pub fn audit(context: Context, test: &ScenarioTest, transcript: &Path) -> Result<Audit> {
    let mut recording = Recording::read(transcript)?;
    let changed = program_files::changed(&recording.files, &context.suite.root);
    if !changed.is_empty() {
        bail!("{} is of another program: {} changed since", recording.file, changed.join(", "));
    }
    let mut auditor = Auditor::new(&context.target.spec.wording);
    let unwritten = Transcript::new(std::io::sink());
    let attendants = execute::Attendants { observer: Some(&mut auditor), hand_over: None };
    let results = execute::run_with(context, test, &mut recording, &unwritten, attendants);
    if let Some(step) = results.iter().find(|step| step.status == Status::Unresolved) {
        bail!("{}: {}", step.name, step.failure.as_ref().map_or("it is UNRESOLVED", |failure| &failure.message));
    }
    // The steps that would have looked at a capture may not have run.
    if let Some(step) = results.iter().find(|step| {
        step.status == Status::Fail && step.failure.as_ref().is_some_and(|failure| failure.kind.ends_test())
    }) {
        bail!("it ended early, at: {}", step.name);
    }
    let failing_steps = results.iter().filter(|step| step.status == Status::Fail).count();
    Ok(Audit { audited: auditor.audited, weak_steps: auditor.weak_steps(), failing_steps })
}
