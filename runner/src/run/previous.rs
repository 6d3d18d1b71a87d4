//! `--resume` and `--rerun-failed`: a run that builds on the results already in `--out`.

use super::options::Options;
use crate::plan::Plan;
use crate::plan::define::Defines;
use crate::plan::suite::Suite;
use crate::results::{Event, Results, Run};
use anyhow::{Result, bail};
use std::collections::HashSet;
use std::path::Path;

/// Reads the earlier results, and takes from them what the options leave open. A run that was
/// killed before it wrote anything is resumed from its start.
pub fn adopt(out: &Path, options: &mut Options) -> Result<Option<Results>> {
    if !Results::exist_in(out) && !options.rerun_failed {
        return Ok(None);
    }
    let previous = Results::read(out)?;
    let (run, selection) = (&previous.run, &mut options.selection);
    options.overrides.target.get_or_insert(run.target.name.clone());
    if selection.define.is_empty() {
        let each = run.defines.iter().map(|(name, text)| format!("{name}={text}").parse::<Defines>());
        selection.define = each.collect::<Result<_, _>>().map_err(anyhow::Error::msg)?;
    }
    // The earlier plan is that shard already.
    if selection.shard.take().is_some_and(|shard| Some(shard) != run.shard) {
        bail!("the results in {} are not of this shard", out.display());
    }
    Ok(Some(previous))
}

/// Leaves the tests that the earlier run planned and did not settle.
pub fn narrow(plan: &mut Plan, previous: &Results, with_failed: bool) {
    let settled = previous.tests.iter().filter(|test| !(with_failed && test.outcome.fails_run()));
    let settled: HashSet<_> = settled.map(|test| &test.name).collect();
    plan.tests.retain(|test| previous.run.planned.contains_key(&test.name) && !settled.contains(&test.name));
}

/// Makes `run` the continuation of the earlier one, and gives the events that it keeps. A failed
/// test's result stays until its rerun replaces it.
pub fn carry_over(previous: Results, run: &mut Run, suite: &Suite, is_rerun: bool) -> Result<Vec<Event>> {
    let before = previous.run;
    let differences = [
        ("target", before.target.name != run.target.name),
        ("architecture", before.target.arch != run.target.arch),
        ("set of defines", before.defines != run.defines),
        ("mode (--replay or --build-only)", before.mode != run.mode),
        // A mended debugger is the usual reason for a rerun.
        ("debugger", !is_rerun && before.target.debugger != run.target.debugger),
    ];
    if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
        bail!("the results in --out come from another {what}; give that run's options, or start afresh");
    }
    (run.started, run.shard, run.suite_digest) = (before.started, before.shard, before.suite_digest);
    run.planned = before.planned;
    run.planned.retain(|_, scenario| !suite.ids_of(std::slice::from_ref(scenario)).is_empty());
    let kept = previous.tests.into_iter().filter(|test| run.planned.contains_key(&test.name));
    Ok(previous.retired_devices.into_iter().map(Event::Retired).chain(kept.map(Event::Finished)).collect())
}
