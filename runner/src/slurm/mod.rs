//! A run as a Slurm job array: one job a shard, then a merge. The login node only reads files.

mod client;
mod job;
mod watch;

use crate::analyse::merge::{self, ShardResults};
use crate::exit_code;
use crate::files::Cannot;
use crate::plan::{self, On, Plan};
use crate::report::console::{Console, complain, warn};
use crate::report::store::Claim;
use crate::results::{Ending, Results, RunVerdict, Shard, TargetRun, now};
use crate::run::given::{self, GivenOptions, SELECTING};
use crate::run::options::Options;
use crate::run::refusal;
use anyhow::{Result, bail};
use job::Job;
use std::path::Path;
use watch::Watch;

pub struct Submission {
    pub run: GivenOptions,
    pub shards: usize,
    pub gpus: Option<usize>,
    pub resubmits: usize,
    pub site_options: Vec<String>,
}

/// Gives the exit code of the merged run.
pub fn submit(submission: Submission) -> Result<u8> {
    let Submission { mut run, shards, gpus, resubmits, site_options } = submission;
    if run.options.selection.shard.is_some() {
        bail!("`submit` gives each job its --shard; give only their number, with --shards");
    }
    if run.options.bless {
        bail!("--bless needs all tests that share a file in one run; use `wavetest run`");
    }
    let out = run.options.out()?;
    let job = Job::new(&out, shards, site_options)?;
    let goes_on = run.options.resume || run.options.rerun_failed;
    // A shard that never began must get the same options as the others.
    let asked = run.words.clone();
    if goes_on && let Some(shard) = read_parts(&job)?.first() {
        run = run.over(&shard.results.run.options.without(&["shard"]))?;
    }
    let options = &run.options;
    let plan = check(options, &out)?;
    if plan.tests.is_empty() {
        complain("no test is selected");
        refusal::note(&run.words, "no test is selected");
        return Ok(exit_code::NOTHING_CHECKED);
    }
    let claim = Claim::new(&out, None)?;
    if goes_on {
        job.reopen()?
    } else {
        job.clear()?
    }
    let earlier = read_parts(&job)?;
    if options.rerun_failed && earlier.len() < shards {
        bail!("--rerun-failed needs the results of {shards} shards in {}, from an earlier `submit`", out.display());
    }
    // The job's script gives each shard its own folder. Filters that are given anew narrow what runs.
    let mut words = run.words.without(&["out", "resume"]);
    if SELECTING.iter().any(|name| asked.has(name)) {
        words = words.without(&SELECTING);
        words.0.extend(asked.0.into_iter().filter(|(name, _)| SELECTING.contains(&name.as_str())));
    }
    let needs_device = !options.build_only && options.replay.is_none();
    job.write_script(&words.arguments(), gpus.unwrap_or(needs_device.into()))?;

    let kept = earlier.iter().flat_map(|part| &part.results.tests);
    let kept = kept.filter(|test| !(options.rerun_failed && test.outcome.fails_run())).count();
    let mut console = Console::new(plan.tests.len().saturating_sub(kept));
    let mut show = |event: &_| console.show(event);
    let mut watch = Watch::new(&job, resubmits, &mut show);
    watch.start(&earlier)?;
    // An earlier report must not pass for this run's, but a refused job does not cost it.
    claim.clear()?;
    let ending = watch.finish();

    let parts = read_parts(&job)?;
    let merged = join(&parts, ending, &plan, shards, &claim.out)?;
    merge::write(&parts, &merged, &claim)?.into_iter().for_each(warn);
    console.finish(&merged, &claim.out);
    Ok(RunVerdict::of(&merged).exit_code())
}

/// Finds what can be found wrong without a compiler, a debugger or a device, before any wait in the queue.
fn check(options: &Options, out: &Path) -> Result<Plan> {
    if let Some(conflict) = options.conflict() {
        bail!("{conflict}");
    }
    let suite = options.places.open_suite()?;
    options.overrides.target.as_deref().map(|name| suite.config.target(name)).transpose()?;
    given::check_variables(&suite.config_text)?;
    for path in options.known_failures.iter().chain(&options.replay) {
        let real = path.canonicalize().cannot("read", path)?;
        if real.is_dir() && out.canonicalize().is_ok_and(|out| real.starts_with(out)) {
            bail!("--out would overwrite the recordings in {}; choose another", path.display());
        }
    }
    let plan = plan::make(&suite, &options.selection, &On::Anything, options.bless)?;
    plan.refuse_broken()?;
    if let Some(cause) = plan.unmatched_name().filter(|_| !plan.tests.is_empty()) {
        bail!(cause);
    }
    Ok(plan)
}

fn read_parts(job: &Job) -> Result<Vec<ShardResults>> {
    (1..=job.shards).filter_map(|index| job.read(index).transpose()).collect()
}

/// A run that was cut short is still reported, with every test that did not run.
fn join(parts: &[ShardResults], ending: Ending, plan: &Plan, count: usize, out: &Path) -> Result<Results> {
    if ending == Ending::Complete {
        merge::check_whole(parts)?;
        return Ok(merge::join(parts, out));
    }
    merge::check_alike(parts)?;
    let mut merged = Results { ending, ..merge::join(parts, out) };
    if parts.is_empty() {
        merged.run.started = now();
        merged.run.targets.push(TargetRun::default());
    }
    for index in (1..=count).filter(|index| parts.iter().all(|part| part.shard.index != *index)) {
        let tests = plan.tests.iter().enumerate().filter(|(position, _)| Shard { index, count }.holds(*position));
        for target in &mut merged.run.targets {
            target.planned.extend(tests.clone().map(|(_, test)| (test.name.clone(), test.id.clone())));
        }
    }
    Ok(merged)
}
