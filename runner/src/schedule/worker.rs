//! One test from its lease to its result: retries, rounds, and devices that break under it.

use super::known::KnownFailures;
use super::queue::{Job, Queue, Turn};
use super::test;
use crate::devices::lease::{DeviceRequest, Lease};
use crate::process::cancel;
use crate::results::layout::AttemptFolder;
use crate::results::{Attempt, Ending, Event, FailureKind, Retirement, TestInfo, TestResult};
use crate::target::devices::Device;
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

type Emit<'e> = &'e dyn Fn(Event);

#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub jobs: usize,
    pub retries: usize,
    pub repeat: usize,
    pub fail_fast: bool,
}

/// Set once no further test is to start. The first cause stays.
#[derive(Default)]
pub struct Stop(OnceLock<Ending>);

impl Stop {
    pub fn with_error(&self, cause: impl ToString) {
        self.0.get_or_init(|| Ending::Error(cause.to_string()));
    }

    pub fn is_requested(&self) -> bool {
        self.0.get().is_some() || cancel::signal().is_some()
    }

    pub fn ending(&self) -> Ending {
        self.0.get().cloned().unwrap_or(Ending::Complete)
    }
}

/// A test's `--repeat` rounds so far.
#[derive(Default)]
struct Rounds {
    done: usize,
    attempts: Vec<Attempt>,
    is_reported: bool,
}

/// What the worker threads of one run share.
pub struct Workers<'a> {
    policy: Policy,
    known: &'a KnownFailures,
    earlier: &'a [TestResult],
    out: &'a Path,
    stop: &'a Stop,
    /// By the test's rank.
    rounds: Mutex<HashMap<usize, Rounds>>,
}

impl<'a> Workers<'a> {
    pub fn new(
        policy: Policy,
        known: &'a KnownFailures,
        earlier: &'a [TestResult],
        out: &'a Path,
        stop: &'a Stop,
    ) -> Self {
        Self { policy, known, earlier, out, stop, rounds: Mutex::default() }
    }

    /// Runs jobs until there are none left, or the run stops.
    pub fn work(&self, queue: &Queue, emit: Emit) {
        while let Some((job, turn)) = queue.take().filter(|_| !self.stop.is_requested()) {
            match self.attempts(&job, turn, emit) {
                Ok(Some(attempts)) => self.end_round(&job, attempts, emit),
                Ok(None) => {}
                Err(error) => self.stop.with_error(error),
            }
        }
    }

    /// Reports the test if this round settles it.
    fn end_round(&self, job: &Job, attempts: Vec<Attempt>, emit: Emit) {
        let info = job.test.info();
        let mut all_rounds = self.rounds.lock().unwrap_or_else(PoisonError::into_inner);
        let rounds = all_rounds.entry(job.rank).or_default();
        if rounds.is_reported {
            return;
        }
        rounds.done += 1;
        rounds.attempts.extend(attempts);
        let ends_early = self.policy.fail_fast && rounds.attempts.iter().any(|one| self.is_new_failure(info, one));
        if rounds.done < job.rounds && !ends_early {
            return;
        }
        rounds.is_reported = true;
        rounds.attempts.sort_by_key(|attempt| attempt.round);
        let mut result = TestResult::new(info, job.built.fingerprint(), std::mem::take(&mut rounds.attempts));
        self.known.apply(&mut result);
        if self.policy.fail_fast && result.outcome.fails_run() {
            self.stop.0.get_or_init(|| Ending::FailFast);
        }
        emit(Event::Finished(Box::new(result)));
    }

    /// Whether the attempt failed in a way that nobody has listed.
    fn is_new_failure(&self, info: &TestInfo, attempt: &Attempt) -> bool {
        attempt.counts() && attempt.failed() && !self.known.covers(&info.id.name, &info.scenario, attempt)
    }

    /// Whether these attempts of one round need no retry.
    fn is_settled(&self, info: &TestInfo, attempts: &[Attempt]) -> bool {
        let tries = attempts.iter().filter(|attempt| attempt.counts()).count();
        let is_last = |last: &Attempt| !self.is_new_failure(info, last) || tries > self.policy.retries;
        attempts.last().is_some_and(|last| last.counts() && is_last(last))
    }

    fn earlier_attempts(&self, job: &Job) -> Vec<Attempt> {
        let id = &job.test.info().id;
        let earlier = self.earlier.iter().filter(|test| test.id.name == id.name && test.id.target == id.target);
        earlier.flat_map(|test| &test.attempts).filter(|attempt| attempt.round == job.round).cloned().collect()
    }

    /// One round: the first try and its retries. Gives nothing if the run stopped before a verdict.
    fn attempts(&self, job: &Job, mut turn: Option<Turn>, emit: Emit) -> Result<Option<Vec<Attempt>>> {
        let info = job.test.info();
        let mut attempts = self.earlier_attempts(job);
        let mut next_build = job.built.clone();
        while !self.is_settled(info, &attempts) {
            if !attempts.is_empty() && next_build.has_failed_build() {
                next_build = test::build(job.test);
            }
            let built = next_build.clone();
            let has_moved = attempts.iter().any(|attempt| !attempt.counts());
            let lease = match built.device_request() {
                Some(request) => self.lease(&request, has_moved, emit)?,
                None => Some(Lease::none()),
            };
            drop(turn.take());
            let Some(lease) = lease else { return Ok(None) };
            emit(Event::Started(info.id.clone()));
            let folder = AttemptFolder::new(self.out, &info.id.name, job.round, attempts.len());
            let mut attempt = test::attempt(info, &*built, &lease, &folder)?;
            if attempt.failed() {
                cancel::await_slurms_signal();
            }
            let broken_device = examine_devices(&info.id.name, &attempt, &lease, emit);
            drop(lease);
            if cancel::signal().is_some() && attempt.failed() {
                return Ok(None);
            }
            // If it breaks a device that was healthy just before, the test is to blame, and must
            // not work its way through the pool.
            attempt.broken_device = broken_device.filter(|_| !has_moved);
            attempt.round = job.round;
            attempts.push(attempt.clone());
            if job.rounds > 1 || !self.is_settled(info, &attempts) {
                emit(Event::Attempted(Box::new(TestResult::new(info, built.fingerprint(), vec![attempt]))));
            }
        }
        Ok(Some(attempts))
    }

    /// `must_be_healthy` has the devices checked first.
    fn lease<'p>(&self, request: &DeviceRequest<'p>, must_be_healthy: bool, emit: Emit) -> Result<Option<Lease<'p>>> {
        let waiting = |what: &str| emit(Event::Notice(format!("{} is waiting for {what}", request.test)));
        loop {
            let lease = request.pool.acquire(request, &|| self.stop.is_requested(), &waiting)?;
            match &lease {
                Some(lease) if must_be_healthy && retire_unhealthy(request.test, lease, emit).is_some() => {}
                _ => return Ok(lease),
            }
        }
    }
}

/// After a timeout or a crash, retires the devices that no longer work, and names one.
fn examine_devices(test: &str, attempt: &Attempt, lease: &Lease, emit: Emit) -> Option<String> {
    let kinds: Vec<_> = attempt.steps.iter().filter_map(|step| Some(step.failure.as_ref()?.kind)).collect();
    if kinds.contains(&FailureKind::Unkillable) {
        // The survivor keeps the lease, so the device would never come free.
        for device in &lease.devices {
            retire(test, lease, device, "a process on it survived SIGKILL".to_string(), emit);
        }
        return lease.devices.first().map(|device| device.id.clone());
    }
    if kinds.into_iter().any(FailureKind::casts_doubt_on_device) { retire_unhealthy(test, lease, emit) } else { None }
}

/// Names one of the devices that it retired.
fn retire_unhealthy(test: &str, lease: &Lease, emit: Emit) -> Option<String> {
    let mut broken = None;
    for device in &lease.devices {
        match lease.check_health(device) {
            _ if cancel::signal().is_some() => {}
            Ok(None) => {}
            Ok(Some(cause)) => {
                retire(test, lease, device, cause, emit);
                broken = Some(device.id.clone());
            }
            Err(cause) => emit(Event::Notice(format!("cannot check the health of device {}: {cause}", device.id))),
        }
    }
    broken
}

fn retire(test: &str, lease: &Lease, device: &Device, cause: String, emit: Emit) {
    if lease.retire(device) {
        emit(Event::Retired(Retirement::now(&device.id, test, cause)));
    }
}
