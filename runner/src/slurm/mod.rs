//! A run as a Slurm job array: one job a shard, then a merge. The login node only reads files.

mod client;
mod command;
mod job;
mod progress;
mod task;
mod watch;

use crate::analyse::merge::{self, ShardResults};
use crate::exit_code;
use crate::files::{Cannot, text_of};
use crate::plan::{self, On, Plans};
use crate::process::cancel;
use crate::report::console::{Console, complain, warn};
use crate::report::store::Claim;
use crate::results::{Ending, Facts, Results, RunVerdict, Shard, TargetRun, now};
use crate::run::given::{self, GivenOptions, SELECTING};
use crate::run::options::Options;
use crate::run::{baseline, bisect, refusal};
use anyhow::{Result, bail};
use job::Job;
use progress::Progress;
use std::path::Path;
use std::time::{Duration, Instant};
pub use watch::Limits;
use watch::Watch;

pub struct Submission {
    pub run: GivenOptions,
    pub shards: usize,
    pub gpus: Option<usize>,
    pub limits: Limits,
    pub site_options: Vec<String>,
}

/// Gives the exit code of the merged run.
pub fn submit(submission: Submission) -> Result<u8> {
    let began = Instant::now();
    let Submission { mut run, shards, gpus, limits, site_options } = submission;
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
    let plans = check(options, &out)?;
    let baseline = find_baseline(&run, &out)?;
    if plans.count() == 0 {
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
    let mut words = run.words.without(&["out", "resume", "baseline", "bisect"]);
    if let Some(path) = baseline {
        words.set("baseline", [path]);
    }
    // Only a job can tell whether the earlier labels still describe the debugger.
    if !asked.has("label") {
        words = words.without(&["label"]);
    }
    if SELECTING.iter().any(|name| asked.has(name)) {
        words = words.without(&SELECTING);
        words.0.extend(asked.0.into_iter().filter(|(name, _)| SELECTING.contains(&name.as_str())));
    }
    let needs_device = !options.build_only && options.replay.is_none();
    job.write_script(&words.arguments(), gpus.unwrap_or(needs_device.into()))?;

    let kept = earlier.iter().flat_map(|part| &part.results.tests);
    let kept = kept.filter(|test| !(options.rerun_failed && test.outcome.fails_run())).count();
    let mut console = Console::new(plans.count().saturating_sub(kept));
    let mut show = |event: &_| console.show(event);
    if let Some(seconds) = options.max_run_time {
        cancel::stop_at(began + Duration::from_secs_f64(seconds))?;
    }
    let watch = Watch::start(&job, limits, Progress::new(&earlier, &mut show))?;
    // An earlier report must not pass for this run's, but a refused job does not cost it.
    claim.clear()?;
    let ending = watch.finish();

    let (parts, problems) = gather(&job, ending == Ending::Complete);
    let merged = join(&parts, with_problems(ending, problems), &plans, shards, &claim.out);
    merge::write(&parts, &merged, &claim)?.into_iter().for_each(warn);
    console.finish(&merged, &claim.out);
    Ok(if options.bisect { bisect::exit_code(&merged, &claim.out) } else { RunVerdict::of(&merged).exit_code() })
}

/// Refuses a baseline that the jobs would refuse. They choose the run in a folder, since they know their tools.
fn find_baseline(run: &GivenOptions, out: &Path) -> Result<Option<String>> {
    let options = &run.options;
    let Some(given) = &options.baseline else { return Ok(None) };
    let named = |name: &str| Facts { name: name.to_string(), ..Facts::default() };
    let wanted = baseline::Wanted {
        targets: options.targets()?.into_iter().map(named).collect(),
        is_build_only: options.build_only,
        options: run.to_keep(),
        started: now(),
    };
    if let Some(found) = baseline::find(given, out, &wanted)? {
        baseline::read(&found.path, &wanted)?;
    }
    Ok(Some(text_of(&baseline::real(given))))
}

/// Finds what can be found wrong without a compiler, a debugger or a device, before any wait in the queue.
fn check(options: &Options, out: &Path) -> Result<Plans> {
    if let Some(conflict) = options.conflict() {
        bail!("{conflict}");
    }
    if options.verbose || options.debug {
        bail!("-v and --debug are for a person who watches the run; use them with `wavetest run`");
    }
    options.labels()?;
    let suite = options.places.open_suite()?;
    let names = options.targets()?;
    names.iter().try_for_each(|name| suite.config.target(name).map(drop))?;
    given::check_variables(&suite.config_text)?;
    for path in options.known_failures.iter().chain(&options.replay) {
        let real = path.canonicalize().cannot("read", path)?;
        if real.is_dir() && out.canonicalize().is_ok_and(|out| real.starts_with(out)) {
            bail!("--out would overwrite the recordings in {}; choose another", path.display());
        }
    }
    let targets: Vec<On> =
        if names.is_empty() { vec![On::Name("")] } else { names.into_iter().map(On::Name).collect() };
    let plans = plan::make(&suite, &options.selection, &targets, options.bless)?;
    plans.refuse_broken()?;
    if let Some(cause) = plans.unmatched_name().filter(|_| plans.count() > 0) {
        bail!(cause);
    }
    Ok(plans)
}

fn read_parts(job: &Job) -> Result<Vec<ShardResults>> {
    (1..=job.shards).filter_map(|index| job.read(index).transpose()).collect()
}

/// The shards that can be read, and every reason why they are not one run.
fn gather(job: &Job, have_all_finished: bool) -> (Vec<ShardResults>, Vec<String>) {
    let (mut parts, mut problems) = (Vec::new(), Vec::new());
    for index in 1..=job.shards {
        match job.read(index) {
            Ok(part) => parts.extend(part),
            Err(error) => problems.push(error.to_string()),
        }
    }
    problems.extend(if have_all_finished { merge::problems(&parts) } else { merge::mismatches(&parts) });
    if have_all_finished && parts.is_empty() {
        problems.push("their results are gone".to_string());
    }
    (parts, problems)
}

/// Shards that do not agree, as when the debugger was rebuilt under them, are reported but never pass.
fn with_problems(ending: Ending, problems: Vec<String>) -> Ending {
    if problems.is_empty() {
        return ending;
    }
    let help = "help: if all nodes now have the same tools, --resume runs again what is out of date";
    let trouble = format!("the shards are not one run: {}\n  {help}", problems.join("\n  "));
    match ending {
        Ending::Signal(_) => {
            warn(trouble);
            ending
        }
        Ending::Error(cause) => Ending::Error(format!("{cause}\n{trouble}")),
        _ => Ending::Error(trouble),
    }
}

/// A run that was cut short is still reported, with every test that did not run.
fn join(parts: &[ShardResults], ending: Ending, plans: &Plans, count: usize, out: &Path) -> Results {
    if ending == Ending::Complete {
        return merge::join(parts, out);
    }
    let mut merged = Results { ending, ..merge::join(parts, out) };
    if parts.is_empty() {
        merged.run.started = now();
        let facts = plans.each.iter().map(|plan| Facts { name: plan.on_target.target.clone(), ..Facts::default() });
        merged.run.targets.extend(facts.map(|facts| TargetRun { facts, ..TargetRun::default() }));
    }
    for index in (1..=count).filter(|index| parts.iter().all(|part| part.shard.index != *index)) {
        for (target, plan) in merged.run.targets.iter_mut().zip(&plans.each) {
            let tests = plan.dealt().enumerate().filter(|(position, _)| Shard { index, count }.holds(*position));
            target.planned.extend(tests.map(|(_, (name, id))| (name.to_string(), id.to_string())));
        }
    }
    merged
}
