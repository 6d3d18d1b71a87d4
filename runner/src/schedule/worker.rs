//! One test from its lease to its result: retries, rounds, and devices that break under it.

use super::queue::{Job, Turn};
use super::{Floor, Scheduler};
use crate::devices::health;
use crate::devices::lease::Lease;
use crate::kinds::scenario::{Backend, Builds, Place};
use crate::plan::test::ScenarioTest;
use crate::process::cancel;
use crate::results::{Attempt, Ending, Event, FailureKind, Retirement, TestResult};
use crate::scenario::model::Gpu;
use anyhow::Result;
use std::sync::{Arc, PoisonError};

type Emit<'e> = &'e dyn Fn(Event);

/// A test's `--repeat` rounds so far.
pub(super) struct Rounds {
    done: usize,
    /// Gone once the test has been reported.
    attempts: Option<Vec<Attempt>>,
}

impl Default for Rounds {
    fn default() -> Self {
        Self { done: 0, attempts: Some(Vec::new()) }
    }
}

impl Scheduler<'_> {
    pub(super) fn wants_device(&self, test: &ScenarioTest, builds: &Builds) -> bool {
        test.skip.is_none() && test.scenario.gpu != Gpu::None && self.pool.has_devices() && !builds.program_failed()
    }
}

impl<'a> Floor<'a> {
    pub(super) fn run_job(&self, job: Job<'a>, turn: Option<Turn>, emit: Emit) -> Result<()> {
        let Some(attempts) = self.attempts(&job, turn, emit)? else { return Ok(()) };
        let Scheduler { policy, known, .. } = self.scheduler;
        let mut rounds = self.rounds.lock().unwrap_or_else(PoisonError::into_inner);
        let so_far = rounds.entry(job.rank).or_default();
        so_far.done += 1;
        let Some(all) = &mut so_far.attempts else { return Ok(()) };
        all.extend(attempts);
        let ends_early = policy.fail_fast && all.iter().any(|attempt| self.is_news(job.test, attempt));
        if so_far.done == job.rounds || ends_early {
            let mut result = TestResult::new(job.test, so_far.attempts.take().unwrap_or_default(), job.rounds > 1);
            known.apply(&mut result);
            if policy.fail_fast && result.outcome.fails_run() {
                self.stop.get_or_init(|| Ending::FailFast);
            }
            emit(Event::Finished(result));
        }
        Ok(())
    }

    /// Whether the attempt failed in a way that nobody has listed.
    fn is_news(&self, test: &ScenarioTest, attempt: &Attempt) -> bool {
        attempt.counts() && attempt.failed() && !self.scheduler.known.covers(&test.name, &test.id, attempt)
    }

    /// Gives nothing if the run stopped before the test had a verdict.
    fn attempts(&self, job: &Job, mut turn: Option<Turn>, emit: Emit) -> Result<Option<Vec<Attempt>>> {
        let Scheduler { context, backend, policy, out, .. } = self.scheduler;
        let (test, mut builds) = (job.test, job.builds.clone());
        let mut attempts: Vec<Attempt> = Vec::new();
        loop {
            let has_moved = attempts.iter().any(|attempt| !attempt.counts());
            let lease = match self.scheduler.wants_device(test, &builds) {
                true => self.lease(test, has_moved, emit)?,
                false => Some(Lease::none()),
            };
            drop(turn.take());
            let Some(lease) = lease else { return Ok(None) };
            emit(Event::Started(test.name.clone()));
            let place = Place::new(out, &test.name, job.round, attempts.len());
            let mut attempt = backend.attempt(*context, test, &builds, &lease, &place)?;
            if attempt.failed() {
                cancel::await_slurms_signal();
            }
            let broken = self.examine(test, &attempt, &lease, emit);
            drop(lease);
            if cancel::signal().is_some() && attempt.failed() {
                return Ok(None);
            }
            // If it breaks a device that was healthy just before, the test is to blame, and must
            // not work its way through the pool.
            attempt.broken_device = broken.filter(|_| !has_moved);
            let (has_verdict, is_news) = (attempt.counts(), self.is_news(test, &attempt));
            attempts.push(attempt);
            let failures = attempts.iter().filter(|attempt| attempt.counts()).count();
            if has_verdict && (!is_news || failures > policy.retries) {
                return Ok(Some(attempts));
            }
            if builds.any_failed() {
                builds = Arc::new(backend.build_ahead(context.suite, test));
            }
        }
    }

    /// `must_be_healthy` has the devices probed first.
    fn lease(&self, test: &ScenarioTest, must_be_healthy: bool, emit: Emit) -> Result<Option<Lease<'a>>> {
        let waiting = |what: &str| emit(Event::Notice(format!("{} is waiting for {what}", test.name)));
        loop {
            let lease = self.scheduler.pool.acquire(test, &|| self.is_stopping(), &waiting)?;
            match &lease {
                Some(lease) if must_be_healthy && self.probe(test, lease, emit).is_some() => {}
                _ => return Ok(lease),
            }
        }
    }

    /// After a timeout or a crash, retires the devices that no longer work, and names one.
    fn examine(&self, test: &ScenarioTest, attempt: &Attempt, lease: &Lease, emit: Emit) -> Option<String> {
        let mut kinds = attempt.steps.iter().filter_map(|step| Some(step.failure.as_ref()?.kind));
        if kinds.clone().any(|kind| kind == FailureKind::Unkillable) {
            // The survivor keeps the lease, so the device would never come free.
            let retire = |id: &String| self.retire(test, id, "a process on it survived SIGKILL".to_string(), emit);
            return attempt.devices.iter().map(retire).min();
        }
        kinds.any(FailureKind::casts_doubt_on_device).then(|| self.probe(test, lease, emit)).flatten()
    }

    fn probe(&self, test: &ScenarioTest, lease: &Lease, emit: Emit) -> Option<String> {
        let Backend::Live { builder, .. } = self.scheduler.backend else { return None };
        let mut broken = None;
        for device in &lease.devices {
            match health::probe(builder, device, lease.locks(), self.scheduler.context.timeout_factor) {
                _ if cancel::signal().is_some() => {}
                Ok(None) => {}
                Ok(Some(cause)) => broken = Some(self.retire(test, &device.id, cause, emit)),
                Err(cause) => emit(Event::Notice(format!("cannot check the health of device {}: {cause}", device.id))),
            }
        }
        broken
    }

    fn retire(&self, test: &ScenarioTest, device: &str, cause: String, emit: Emit) -> String {
        let pool = &self.scheduler.pool;
        if pool.retire(device) {
            emit(Event::Retired(Retirement::now(device, &test.name, cause)));
        }
        device.to_string()
    }
}
