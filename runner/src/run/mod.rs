//! A whole run: the stages put together, for the command line and for `cargo test`.

mod backend;
pub mod options;
mod previous;
mod shared_inputs;

use crate::devices::health::HealthCheck;
use crate::devices::lease::{LockFolders, Pool};
use crate::execute::Context;
use crate::execute::bless::{Blessings, Change};
use crate::kinds::scenario::{Backend, Runner};
use crate::plan::suite::Suite;
use crate::plan::{self, Plan};
use crate::report::failure::diff_line;
use crate::report::store::Claim;
use crate::results::layout::SUPPORT;
use crate::results::{Event, Mode, Outcome, Results, Run, TargetRun, host_name, now};
use crate::schedule::known::KnownFailures;
use crate::schedule::test::Test;
use crate::schedule::timings::Timings;
use crate::schedule::{Policy, Scheduler, processors};
use crate::target::support;
use anyhow::{Result, bail};
use backend::Chosen;
use options::Options;
use std::path::PathBuf;

/// A run that has its target and its tests, and has written nothing yet.
pub struct Prepared {
    pub options: Options,
    pub suite: Suite,
    pub out: PathBuf,
    pub plan: Plan,
    chosen: Chosen,
    known: KnownFailures,
    blessings: Blessings,
    /// Held from when earlier results were read.
    claim: Option<Claim>,
    /// What `--resume` or `--rerun-failed` builds on.
    previous: Option<Results>,
}

impl Prepared {
    pub fn new(mut options: Options) -> Result<Self> {
        if let Some(conflict) = options.conflict() {
            bail!("{conflict}");
        }
        let suite = options.places.open_suite()?;
        let out = options.out(&suite)?;
        let builds_on_earlier = options.resume || options.rerun_failed;
        let claim = builds_on_earlier.then(|| Claim::new(&out, None)).transpose()?;
        let previous = if builds_on_earlier { previous::adopt(&out, &mut options)? } else { None };
        let chosen = Chosen::new(&options, &suite, &out)?;
        let mut plan = plan::make(&suite, &options.selection, &chosen.for_plan(), options.bless)?;
        if let Some(previous) = &previous {
            previous::narrow(&mut plan, previous, options.rerun_failed);
        }
        let read_known = |path: &PathBuf| KnownFailures::read(path, &chosen.facts.vars(&chosen.definition));
        let known = options.known_failures.as_ref().map(read_known).transpose()?.unwrap_or_default();
        Ok(Self { options, suite, out, plan, chosen, known, blessings: Blessings::default(), claim, previous })
    }

    pub fn builds_on_earlier_results(&self) -> bool {
        self.previous.is_some()
    }

    pub fn target_name(&self) -> &str {
        &self.chosen.facts.name
    }

    pub fn jobs(&self) -> usize {
        self.options.jobs.unwrap_or_else(|| processors().max(self.chosen.devices().len()))
    }

    /// `rerun` is the command that reruns a test, up to the test's name.
    pub fn describe(&self, rerun: Vec<String>) -> Run {
        let Self { options, chosen, plan, .. } = self;
        let tests = plan.tests.iter().map(|test| (test.name.clone(), test.id.clone()));
        Run {
            wavetest: env!("CARGO_PKG_VERSION").to_string(),
            shared_id: None,
            started: now(),
            host: host_name(),
            mode: chosen.mode(),
            defines: options.selection.defines().map(|define| (define.name.clone(), define.text.clone())).collect(),
            shard: options.selection.shard,
            suite_digest: plan.digest.clone(),
            fingerprint: shared_inputs::fingerprint(options, &self.suite, chosen.target()),
            rerun,
            targets: vec![TargetRun {
                facts: chosen.facts.clone(),
                reason: chosen.reason.clone(),
                devices: chosen.devices().iter().map(|device| device.id.clone()).collect(),
                planned: tests.chain(plan.broken.iter().map(|file| (file.id.clone(), file.id.clone()))).collect(),
            }],
        }
    }

    /// Runs the tests, showing each event to `watch`. Trouble after the start is in the results.
    pub fn execute(mut self, mut run: Run, watch: &mut dyn FnMut(&Event)) -> Result<Results> {
        let cache = self.options.places.cache(&self.suite)?;
        let backend = self.chosen.backend(&self.options, &self.suite, &cache)?;
        let claim = self.claim.take().map_or_else(|| Claim::new(&self.out, run.shared_id.clone()), Ok)?;
        let kept = match self.previous.take() {
            Some(previous) => previous::carry_over(previous, &mut run, &self.suite, self.options.rerun_failed)?,
            None if self.options.selection.is_everything() && run.shared_id.is_none() => {
                claim.clear().map(|()| Vec::new())?
            }
            None => Vec::new(),
        };
        let shared = run.fingerprint.clone();
        let began = Event::Began(Box::new(run));
        watch(&began);
        let broken: Vec<_> =
            self.plan.broken.iter().map(|file| Event::Finished(Box::new(file.result(self.target_name())))).collect();
        broken.iter().for_each(&mut *watch);
        self.plan.tests.iter().try_for_each(|test| claim.remove_logs_of(&test.name))?;
        if self.chosen.mode() == Mode::Live {
            support::unpack(&claim.out.join(SUPPORT))?;
        }
        let mut store = claim.begin([began].into_iter().chain(kept).chain(broken).collect())?;
        self.warnings().into_iter().for_each(|warning| watch(&Event::Notice(format!("warning: {warning}"))));

        let timings = Timings::of(&cache, &self.suite.root, self.target_name());
        let pool = self.pool(&backend);
        if store.results.run.shared_id.is_some() {
            store.results.retired_devices.iter().for_each(|retired| _ = pool.retire(&retired.device));
        }
        let inputs = crate::kinds::scenario::inputs::Inputs::new(&self.suite, shared);
        let runner = Runner { context: self.context(), backend: &backend, pool: &pool, inputs };
        let scenarios: Vec<_> = self.plan.tests.iter().map(|test| runner.bind(test)).collect();
        let mut tests: Vec<&dyn Test> = scenarios.iter().map(|test| test as &dyn Test).collect();
        timings.sort_longest_first(&mut tests);
        let out = store.out().to_path_buf();
        let scheduler = Scheduler { policy: self.policy(), known: &self.known, earlier: &[], out: &out };
        let ending = scheduler.run(&tests, &mut |event| {
            self.blessing_notices().for_each(|notice| watch(&notice));
            watch(&event);
            store.record(event)
        });
        self.blessing_notices().for_each(|notice| watch(&notice));
        let results = store.finish(ending);
        if results.run.mode == Mode::Live {
            let ran = results.tests.iter().filter(|test| test.outcome != Outcome::Skipped);
            timings.update(ran.filter_map(|test| Some((test.id.name.clone(), test.deciding()?.seconds))));
        }
        if let Some(Err(error)) = backend.builder().map(|builder| builder.cache.trim(self.options.cache_size)) {
            watch(&Event::Notice(format!("warning: {error}")));
        }
        Ok(results)
    }

    fn policy(&self) -> Policy {
        let Options { retries, repeat, fail_fast, .. } = self.options;
        Policy { jobs: self.jobs(), retries, repeat, fail_fast }
    }

    fn context(&self) -> Context<'_> {
        Context {
            suite: &self.suite,
            target: &self.chosen.definition,
            timeout_factor: self.options.timeout_factor,
            blessings: self.options.bless.then_some(&self.blessings),
        }
    }

    fn pool(&self, backend: &Backend) -> Pool {
        let Backend::Live { builder, .. } = backend else { return Pool::empty() };
        let health = HealthCheck { builder: builder.clone(), timeout_factor: self.options.timeout_factor };
        let folders =
            LockFolders { devices: self.options.lock_dir.clone(), dejagnu: self.options.dejagnu_lock_dir.clone() };
        Pool::new(health, folders)
    }

    fn blessing_notices(&self) -> impl Iterator<Item = Event> {
        self.blessings.take_changes().into_iter().map(|Change { summary, diff }| {
            let lines = diff.lines().map(|line| format!("\n  {}", diff_line(line)));
            Event::Notice(summary + &lines.collect::<String>())
        })
    }

    fn warnings(&self) -> Vec<String> {
        let strays = self.known.strays(|name| !self.suite.ids_of(&[name.to_string()]).is_empty());
        let strays =
            (!strays.is_empty()).then(|| format!("these known failures name no scenario: {}", strays.join(", ")));
        self.known.warnings.iter().cloned().chain(strays).collect()
    }
}
