//! `--resume` and `--rerun-failed`: a run that builds on the results already in `--out`.

use super::options::Options;
use crate::plan::Plan;
use crate::plan::define::Defines;
use crate::plan::suite::Suite;
use crate::results::{self, Event, Results, Run, TargetRun};
use anyhow::{Result, bail};
use std::collections::HashSet;
use std::path::Path;

/// Reads the earlier results, and takes from them what the options leave open. A run that was
/// killed before it wrote anything is resumed from its start.
pub fn adopt(out: &Path, options: &mut Options) -> Result<Option<Results>> {
    if !results::file::exist_in(out) && !options.rerun_failed {
        return Ok(None);
    }
    let previous = results::file::read_folder(out)?;
    let (run, selection) = (&previous.run, &mut options.selection);
    options.overrides.target.get_or_insert(run.listed(|part| part.facts.name.clone()));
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
    let settled: HashSet<_> = settled.map(|test| &test.id.name).collect();
    let planned: HashSet<_> = previous.run.planned().map(|test| test.name).collect();
    plan.tests.retain(|test| planned.contains(test.name.as_str()) && !settled.contains(&test.name));
}

/// Makes `run` the continuation of the earlier one, and gives the events that it keeps. A failed
/// test's result stays until its rerun replaces it.
pub fn carry_over(previous: Results, run: &mut Run, suite: &Suite, is_rerun: bool) -> Result<Vec<Event>> {
    let before = previous.run;
    let differ_in = |fact: fn(&TargetRun) -> String| before.listed(fact) != run.listed(fact);
    let differences = [
        ("target", differ_in(|part| part.facts.name.clone())),
        ("architecture", differ_in(|part| part.facts.arch.join(","))),
        ("set of defines", before.defines != run.defines),
        ("mode (--replay or --build-only)", before.mode != run.mode),
        // A mended debugger is the usual reason for a rerun.
        ("debugger", !is_rerun && differ_in(|part| part.facts.debugger.clone())),
    ];
    if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
        bail!("the results in --out come from another {what}; give that run's options, or start afresh");
    }
    (run.started, run.shard, run.suite_digest) = (before.started, before.shard, before.suite_digest);
    for (part, earlier) in run.targets.iter_mut().zip(before.targets) {
        part.planned = earlier.planned;
        part.planned.retain(|_, scenario| !suite.ids_of(std::slice::from_ref(scenario)).is_empty());
    }
    let kept = previous.tests.into_iter().filter(|test| run.plans(&test.id)).map(Box::new);
    Ok(previous.retired_devices.into_iter().map(Event::Retired).chain(kept.map(Event::Finished)).collect())
}
