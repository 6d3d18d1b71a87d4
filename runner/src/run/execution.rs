//! A prepared run, from claiming its results folder to writing its reports.

use super::options::Options;
use super::prepared::{Door, Prepared};
use super::previous::Start;
use crate::devices::health::HealthCheck;
use crate::devices::lease::{LockFolders, Pool};
use crate::execute::Context;
use crate::execute::bless::Change;
use crate::kinds::scenario::inputs::Inputs;
use crate::kinds::scenario::{Backend, Runner};
use crate::report::failure::diff_line;
use crate::report::store::{Claim, Store};
use crate::results::layout::SUPPORT;
use crate::results::{Ending, Event, Mode, Outcome, Results, Run, TestResult};
use crate::schedule::test::Test;
use crate::schedule::timings::Timings;
use crate::schedule::{Policy, Scheduler, processors};
use crate::target::support;
use anyhow::Result;
use std::collections::HashSet;

type Watch<'w> = &'w mut dyn FnMut(&Event);

impl Prepared {
    /// Runs the tests, showing each event to `watch`. Trouble after the start is in the results.
    /// One of nextest's processes gets the results of its own test only.
    pub fn execute(mut self, watch: Watch) -> Result<Results> {
        let run = self.describe();
        let cache = self.options().places.cache(&self.suite)?;
        let backend = self.chosen.backend(self.options(), &self.suite, &cache)?;
        let claim = self.claim.take().map_or_else(|| Claim::new(&self.out, run.shared_id.clone()), Ok)?;
        watch(&Event::Began(Box::new(run.clone())));

        let pool = self.pool(&backend);
        let inputs = Inputs::new(&self.suite, run.fingerprint.clone());
        let runner = Runner { context: self.context(), backend: &backend, pool: &pool, inputs };
        let scenarios: Vec<_> = self.plan.tests.iter().map(|test| runner.bind(test)).collect();
        let mut tests: Vec<&dyn Test> = scenarios.iter().map(|test| test as &dyn Test).collect();
        let timings = Timings::of(&cache, &self.suite.root, self.target_name());
        timings.sort_longest_first(&mut tests);
        let mut start = match &self.previous {
            Some(previous) => previous.start(&tests, &self.known),
            None => Start::afresh(tests),
        };

        let mut store = self.begin(claim, &run, &mut start, watch)?;
        if run.shared_id.is_some() {
            store.results.retired_devices.iter().for_each(|retired| _ = pool.retire(&retired.device));
        }
        let ending = self.run_tests(start, &mut store, watch).unwrap_or_else(|error| Ending::Error(error.to_string()));
        let mut results = store.finish(ending);
        if run.shared_id.is_some() {
            results.tests.retain(|test| run.plans(&test.id));
            results.run = run;
        }
        if results.run.mode == Mode::Live {
            let ran = results.tests.iter().filter(|test| test.outcome != Outcome::Skipped);
            timings.update(ran.filter_map(|test| Some((test.id.name.clone(), test.deciding()?.seconds))));
        }
        if let Some(Err(error)) = backend.builder().map(|builder| builder.cache.trim(self.options().cache_size)) {
            watch(&Event::Notice(format!("warning: {error}")));
        }
        Ok(results)
    }

    /// Starts the journal with all that is known before any test runs.
    fn begin(&self, claim: Claim, run: &Run, start: &mut Start, watch: Watch) -> Result<Store> {
        if self.previous.is_none() && self.options().selection.is_everything() && run.shared_id.is_none() {
            claim.clear()?;
        }
        let due: HashSet<&str> = start.due().map(|test| test.info().id.name.as_str()).collect();
        for result in &mut start.kept {
            if due.contains(result.id.name.as_str()) {
                claim.set_logs_aside(result)?;
            } else {
                watch(&Event::Kept(result.id.clone()));
            }
        }
        let mut events = vec![Event::Began(Box::new(run.clone()))];
        let retired = self.previous.iter().flat_map(|previous| &previous.results.retired_devices);
        events.extend(retired.cloned().map(Event::Retired));
        events.extend(start.kept.iter().cloned().map(Box::new).map(Event::Finished));
        events.extend(start.in_progress.iter().cloned().map(Box::new).map(Event::Attempted));
        for file in &self.plan.broken {
            let event = Event::Finished(Box::new(file.result(self.target_name())));
            watch(&event);
            events.push(event);
        }
        let store = claim.begin(events)?;
        let warnings = self.warnings().into_iter().map(|warning| format!("warning: {warning}"));
        warnings.chain(start.notices()).for_each(|notice| watch(&Event::Notice(notice)));
        Ok(store)
    }

    fn run_tests(&self, start: Start, store: &mut Store, watch: Watch) -> Result<Ending> {
        let tests: Vec<&dyn Test> = start.due().collect();
        let (mut policy, mut earlier) = (self.policy(), start.in_progress);
        // nextest starts a test again for its own retries and stress rounds.
        if let Door::Nextest { is_retry, .. } = self.door
            && let [test] = tests[..]
            && let Some(result) = store.results.tests.iter().find(|result| result.id.name == test.info().id.name)
        {
            allow_for(result, is_retry, &mut policy);
            earlier.push(result.clone());
        }
        for name in tests.iter().map(|test| &test.info().id.name) {
            if earlier.iter().all(|so_far| so_far.id.name != *name) {
                store.claim().remove_logs_of(name)?;
            }
        }
        let out = store.out().to_path_buf();
        if self.chosen.mode() == Mode::Live {
            support::unpack(&out.join(SUPPORT))?;
        }
        let scheduler = Scheduler { policy, known: &self.known, earlier: &earlier, out: &out };
        let ending = scheduler.run(&tests, &mut |event| {
            self.blessing_notices().for_each(|notice| watch(&notice));
            watch(&event);
            store.record(event)
        });
        self.blessing_notices().for_each(|notice| watch(&notice));
        Ok(ending)
    }

    fn policy(&self) -> Policy {
        let Options { jobs, retries, repeat, fail_fast, .. } = *self.options();
        let jobs = jobs.unwrap_or_else(|| processors().max(self.chosen.devices().len()));
        Policy { jobs, retries, repeat, fail_fast }
    }

    fn context(&self) -> Context<'_> {
        Context {
            suite: &self.suite,
            target: &self.chosen.definition,
            timeout_factor: self.options().timeout_factor,
            blessings: self.options().bless.then_some(&self.blessings),
            has_known_steps: self.known.names_steps(),
        }
    }

    fn pool(&self, backend: &Backend) -> Pool {
        let Backend::Live { builder, .. } = backend else { return Pool::empty() };
        let options = self.options();
        let health = HealthCheck { builder: builder.clone(), timeout_factor: options.timeout_factor };
        Pool::new(health, LockFolders { devices: options.lock_dir.clone(), dejagnu: options.dejagnu_lock_dir.clone() })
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

/// Makes the policy ask for its attempts once more, after those that `earlier` has.
fn allow_for(earlier: &TestResult, is_retry: bool, policy: &mut Policy) {
    let last_round = earlier.attempts.iter().map(|attempt| attempt.round).max().unwrap_or(0);
    if is_retry && policy.repeat == 1 {
        policy.retries += earlier.counted().filter(|attempt| attempt.round == last_round).count();
        policy.repeat = last_round + 1;
    } else {
        policy.repeat += last_round + 1;
    }
}
