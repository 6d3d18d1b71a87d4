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
use crate::run::options::Options;
use anyhow::{Result, bail};
use job::Job;
use watch::Watch;

pub struct Submission {
    pub options: Options,
    /// The same as words for each shard's `wavetest run`, less those that set a shard apart.
    pub run_options: Vec<String>,
    pub shards: usize,
    pub gpus: usize,
    pub resubmits: usize,
    pub site_options: Vec<String>,
}

/// Gives the exit code of the merged run.
pub fn submit(submission: Submission) -> Result<u8> {
    let Submission { options, run_options, shards, gpus, resubmits, site_options } = submission;
    let (plan, out) = check(&options)?;
    if plan.tests.is_empty() {
        complain("no test is selected");
        return Ok(exit_code::NOTHING_CHECKED);
    }
    let job = Job::new(&out, shards, site_options)?;
    let claim = Claim::new(&out, None)?;
    match options.resume || options.rerun_failed {
        true => job.reopen(options.rerun_failed)?,
        false => job.clear()?,
    }
    let earlier = read_parts(&job)?;
    if options.rerun_failed && earlier.len() < shards {
        bail!("--rerun-failed needs the results of {shards} shards in {}, from an earlier `submit`", out.display());
    }
    job.write_script(&run_options, gpus)?;

    let kept = earlier.iter().flat_map(|part| &part.results.tests);
    let kept = kept.filter(|test| !(options.rerun_failed && test.outcome.fails_run())).count();
    let mut console = Console::new(plan.tests.len().saturating_sub(kept));
    let mut show = |event: &_| console.show(event);
    let mut watch = Watch::new(&job, resubmits, &mut show);
    watch.start(&earlier)?;
    // An earlier report must not pass for this run's, but a refused job leaves it be.
    claim.clear()?;
    let ending = watch.finish();

    let parts = read_parts(&job)?;
    let merged = join(&parts, ending, &plan, shards)?;
    merge::write(&parts, &merged, &claim)?.into_iter().for_each(warn);
    console.finish(&merged, &claim.out);
    Ok(RunVerdict::of(&merged).exit_code())
}

/// Finds what can be found wrong without a compiler, a debugger or a device, before any wait in the queue.
fn check(options: &Options) -> Result<(Plan, std::path::PathBuf)> {
    if let Some(conflict) = options.conflict() {
        bail!("{conflict}");
    }
    if options.selection.shard.is_some() {
        bail!("`submit` gives each job its --shard; give only their number, with --shards");
    }
    let suite = options.places.open_suite()?;
    options.overrides.target.as_deref().map(|name| suite.config.target(name)).transpose()?;
    let out = options.out(&suite)?;
    for path in options.known_failures.iter().chain(&options.replay) {
        let real = path.canonicalize().cannot("read", path)?;
        if real.is_dir() && out.canonicalize().is_ok_and(|out| real.starts_with(out)) {
            bail!("--out would overwrite the recordings in {}; choose another", path.display());
        }
    }
    let plan = plan::make(&suite, &options.selection, &On::Anything, options.bless)?;
    plan.refuse_broken()?;
    Ok((plan, out))
}

fn read_parts(job: &Job) -> Result<Vec<ShardResults>> {
    (1..=job.shards).filter_map(|index| job.read(index).transpose()).collect()
}

/// A run that was cut short is still reported, with every test that did not run.
fn join(parts: &[ShardResults], ending: Ending, plan: &Plan, count: usize) -> Result<Results> {
    if ending == Ending::Complete {
        merge::check_whole(parts)?;
        return Ok(merge::join(parts));
    }
    merge::check_alike(parts)?;
    let mut merged = Results { ending, ..merge::join(parts) };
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
