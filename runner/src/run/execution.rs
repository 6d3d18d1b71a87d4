//! A prepared run, from claiming its results folder to writing its reports.

use super::options::Options;
use super::prepared::{Door, Prepared};
use super::previous::Start;
use super::runners::{Machinery, Runners};
use crate::build::cache::Cache;
use crate::execute::bless::Change;
use crate::process::cancel;
use crate::report::failure::diff_line;
use crate::report::store::{Claim, Store};
use crate::results::layout::{RESULTS, SUPPORT};
use crate::results::{Ending, Event, Mode, Outcome, Results, Run, TestResult};
use crate::schedule::test::Test;
use crate::schedule::timings::Timings;
use crate::schedule::{Policy, Scheduler, processors};
use crate::target::support;
use anyhow::{Result, bail};
use indexmap::IndexSet;
use std::collections::HashSet;
use std::time::Duration;

type Watch<'w> = &'w mut dyn FnMut(&Event);

impl Prepared {
    /// Runs the tests, showing each event to `watch`. Trouble after the start is in the results.
    /// One of nextest's processes gets the results of its own test only.
    pub fn execute(mut self, watch: Watch) -> Result<Results> {
        let run = self.describe();
        let is_shared = run.shared_id.is_some();
        let cache = self.options().places.cache(&self.suite)?;
        let machinery = Machinery::for_each_target(&self, &cache)?;
        let claim = self.claim.take().map_or_else(|| Claim::new(&self.out, run.shared_id.clone()), Ok)?;
        watch(&Event::Began(Box::new(run.clone())));
        if let Some(seconds) = self.options().max_run_time {
            cancel::stop_at(self.began + Duration::from_secs_f64(seconds))?;
        }

        let runners: Vec<Runners> = machinery.iter().map(|machinery| machinery.runners(&self)).collect();
        let bound: Vec<_> =
            runners.iter().zip(&self.plans.each).flat_map(|(runners, plan)| runners.bind(plan)).collect();
        let mut tests: Vec<&dyn Test> = bound.iter().map(AsRef::as_ref).collect();
        let timings = Timings::of(&cache, &self.suite.root, &run.listed(|target| target.facts.name.clone()));
        // nextest has an order of its own.
        if !is_shared {
            timings.sort_longest_first(&mut tests);
        }
        let mut start = match &self.previous {
            Some(previous) => previous.start(&tests, &self.known, self.baseline.as_ref()),
            None => Start::afresh(tests),
        };
        if start.has_stale_results() && cancel::signal().is_some() {
            // A build that was cut short makes a good result look out of date.
            bail!("the run was stopped while it checked the earlier results");
        }

        let mut store = self.begin(claim, &run, &mut start, watch)?;
        if is_shared {
            for retired in &store.results.retired_devices {
                machinery.iter().for_each(|machinery| _ = machinery.pool.retire(&retired.device));
            }
        }
        let mut due = start.due().count();
        let mut count_and_watch = |event: &Event| {
            due -= usize::from(matches!(event, Event::Finished(_)));
            watch(event);
        };
        let ending = match self.run_tests(start, &runners, &mut store, &mut count_and_watch) {
            // The time ran out just as the last test ended.
            Ok(Ending::OutOfTime) if due == 0 => Ending::Complete,
            Ok(ending) => ending,
            Err(error) => Ending::Error(error.to_string()),
        };
        let mut results = store.finish(ending);
        if is_shared {
            results.tests.retain(|test| run.plans(&test.id));
            results.run = run;
        }
        if !is_shared && results.run.mode == Mode::Live {
            let ran = results.tests.iter().filter(|test| test.outcome != Outcome::Skipped);
            timings.update(ran.filter_map(|test| Some((test.id.label(), test.deciding()?.seconds))));
        }
        let builder = machinery.iter().find_map(|machinery| machinery.backend.builder());
        // Trimming looks at every build, so of nextest's processes only the one that wrote the reports does it.
        let trims = |cache: &&Cache| if is_shared { self.out.join(RESULTS).exists() } else { cache.has_grown() };
        if let Some(cache) = builder.map(|builder| &builder.cache).filter(trims)
            && let Err(error) = cache.trim(self.options().cache_size)
        {
            watch(&Event::Notice(format!("warning: {error}")));
        }
        Ok(results)
    }

    /// Starts the journal with all that is known before any test runs.
    fn begin(&self, claim: Claim, run: &Run, start: &mut Start, watch: Watch) -> Result<Store> {
        if self.previous.is_none() && self.options().selection.is_everything() && run.shared_id.is_none() {
            claim.clear()?;
        }
        let due: HashSet<String> = start.due().map(|test| test.info().id.label()).collect();
        for result in &mut start.kept {
            if due.contains(&result.id.label()) {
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
        for plan in &self.plans.each {
            for file in &plan.broken {
                let event = Event::Finished(Box::new(file.result(&plan.on_target)));
                watch(&event);
                events.push(event);
            }
        }
        let store = claim.begin(events)?;
        let warnings = self.warnings().into_iter().map(|warning| format!("warning: {warning}"));
        warnings.chain(self.notices.clone()).chain(start.notices()).for_each(|notice| watch(&Event::Notice(notice)));
        Ok(store)
    }

    fn run_tests(&self, start: Start, runners: &[Runners], store: &mut Store, watch: Watch) -> Result<Ending> {
        let tests: Vec<&dyn Test> = start.due().collect();
        let (mut policy, mut earlier) = (self.policy(), start.in_progress);
        // nextest starts a test again for its own retries and stress rounds.
        if let Door::Nextest { is_retry, .. } = self.door
            && let [test] = tests[..]
            && let Some(result) = store.results.tests.iter().find(|result| result.id.label() == test.info().id.label())
        {
            allow_for(result, is_retry, &mut policy);
            earlier.push(result.clone());
        }
        for label in tests.iter().map(|test| test.info().id.label()) {
            if earlier.iter().all(|so_far| so_far.id.label() != label) {
                store.claim().remove_logs_of(&label)?;
            }
        }
        let out = store.out().to_path_buf();
        if self.mode() == Mode::Live {
            support::unpack(&out.join(SUPPORT))?;
        }
        let scheduler =
            Scheduler { policy, known: &self.known, baseline: self.baseline.as_ref(), earlier: &earlier, out: &out };
        let ending = scheduler.run(&tests, &mut |event| {
            self.blessing_notices().for_each(|notice| watch(&notice));
            for event in runners.iter().flat_map(Runners::take_events).chain([event]) {
                watch(&event);
                store.record(event)?;
            }
            Ok(())
        });
        self.blessing_notices().for_each(|notice| watch(&notice));
        Ok(ending)
    }

    fn policy(&self) -> Policy {
        let Options { jobs, retries, repeat, fail_fast, .. } = *self.options();
        let devices = self.chosen.iter().map(|target| target.devices().len()).max().unwrap_or(0);
        let jobs = jobs.unwrap_or_else(|| processors().max(devices));
        Policy { jobs, retries, repeat, fail_fast }
    }

    fn blessing_notices(&self) -> impl Iterator<Item = Event> {
        self.blessings.take_changes().into_iter().map(|Change { summary, diff }| {
            let lines = diff.lines().map(|line| format!("\n  {}", diff_line(line)));
            Event::Notice(summary + &lines.collect::<String>())
        })
    }

    fn warnings(&self) -> IndexSet<String> {
        let is_test = |name: &str| {
            let names = [name.to_string()];
            !self.suite.ids_of(&names).is_empty() || self.suite.scripts_of(&names).is_ok_and(|found| !found.is_empty())
        };
        let mut warnings = IndexSet::new();
        for target in &self.chosen {
            let known = self.known.on(&target.facts.name);
            warnings.extend(known.warnings.iter().cloned());
            let strays = known.strays(is_test);
            if !strays.is_empty() {
                warnings.insert(format!("these known failures name no test: {}", strays.join(", ")));
            }
        }
        if self.options().runtest_flags.is_some() && self.plans.each.iter().any(|plan| !plan.tests.is_empty()) {
            warnings.insert("--runtest-flags applies to scripts alone, and this run has scenarios too".to_string());
        }
        if self.options().verbose && self.plans.each.iter().any(|plan| !plan.scripts.is_empty()) {
            warnings.insert("-v shows scenarios alone; a script's conversation is in its gdb.log".to_string());
        }
        if !self.plans.broken_elsewhere.is_empty() {
            let files: Vec<_> = self.plans.broken_elsewhere.iter().map(String::as_str).collect();
            warnings.insert(format!(
                "these are not selected, and have errors that `wavetest check` shows: {}",
                crate::text::shorten(&files.join(", "))
            ));
        }
        warnings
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
