//! One test from its lease to its result: retries, rounds, and devices that break under it.

use super::known_by_target::KnownByTarget;
use super::placement::Placement;
use super::queue::{Job, Queue, Turn};
use super::test;
use crate::devices::lease::{DeviceRequest, Lease};
use crate::diagnostics::source::Source;
use crate::machine;
use crate::process::cancel;
use crate::results::layout::AttemptFolder;
use crate::results::{Attempt, Baseline, CutShort, Ending, Event, Status, StepResult, TestInfo, TestResult, Verdict};
use crate::scenario::model::Gpu;
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

/// How often a round starts again because a suspension disturbed it.
const MAX_DISCARDED: usize = 3;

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
    /// That of the device that it first ran on.
    arch: Option<String>,
}

/// What the worker threads of one run share.
pub struct Workers<'a> {
    policy: Policy,
    known: &'a KnownByTarget,
    baseline: Option<&'a Baseline>,
    earlier: &'a [TestResult],
    out: &'a Path,
    stop: &'a Stop,
    /// By the test's rank.
    rounds: Mutex<HashMap<usize, Rounds>>,
}

impl<'a> Workers<'a> {
    pub fn new(
        policy: Policy,
        known: &'a KnownByTarget,
        baseline: Option<&'a Baseline>,
        earlier: &'a [TestResult],
        out: &'a Path,
        stop: &'a Stop,
    ) -> Self {
        Self { policy, known, baseline, earlier, out, stop, rounds: Mutex::default() }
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
        self.known.of(&info.id).apply(&mut result);
        if let Some(baseline) = self.baseline {
            baseline.apply(&mut result);
        }
        if self.policy.fail_fast && result.fails_run() {
            self.stop.0.get_or_init(|| Ending::FailFast);
        }
        emit(Event::Finished(Box::new(result)));
    }

    /// Whether the attempt failed in a way that nobody has listed.
    fn is_new_failure(&self, info: &TestInfo, attempt: &Attempt) -> bool {
        attempt.counts() && attempt.failed() && !self.known.of(&info.id).covers(&info.id.name, &info.scenario, attempt)
    }

    /// Whether these attempts of one round need no retry.
    fn is_settled(&self, info: &TestInfo, attempts: &[Attempt]) -> bool {
        let tries = attempts.iter().filter(|attempt| attempt.counts()).count();
        let is_last = |last: &Attempt| !self.is_new_failure(info, last) || tries > self.policy.retries;
        attempts.last().is_some_and(|last| last.counts() && is_last(last))
    }

    /// The test's attempts in the run that this one goes on from.
    fn earlier_of(&self, job: &Job) -> impl Iterator<Item = &Attempt> {
        let id = &job.test.info().id;
        let earlier = self.earlier.iter().filter(move |test| test.id.name == id.name && test.id.target == id.target);
        earlier.flat_map(|test| &test.attempts)
    }

    /// One round: the first try and its retries. Gives nothing if the run stopped before a verdict.
    fn attempts(&self, job: &Job, mut turn: Option<Turn>, emit: Emit) -> Result<Option<Vec<Attempt>>> {
        let info = job.test.info();
        let mut attempts = Vec::from_iter(self.earlier_of(job).filter(|attempt| attempt.round == job.round).cloned());
        let mut next_build = job.built.clone();
        let mut discarded = 0;
        while !self.is_settled(info, &attempts) {
            if !attempts.is_empty() && next_build.has_failed_build() {
                next_build = test::build(job.test);
            }
            let built = next_build.clone();
            let request = built.device_request();
            if request.as_ref().is_some_and(DeviceRequest::fits_no_device) {
                return Ok(Some(vec![Attempt { round: job.round, ..without_fitting_device(info) }]));
            }
            let has_moved = attempts.iter().any(|attempt| !attempt.counts());
            // Another device tells a fault of the device from one of the debugger.
            let tried = attempts.iter().flat_map(|attempt| attempt.devices.clone()).collect();
            let request = request.map(|request| DeviceRequest { tried, ..self.on_its_arch(job, &attempts, request) });
            let placement = request.map(|request| Placement { request, emit });
            let lease = match &placement {
                Some(placement) => self.lease(job, placement, has_moved, &mut turn)?,
                None => Some(Lease::none()),
            };
            drop(turn.take());
            let Some(lease) = lease else { return Ok(None) };
            emit(Event::Started(info.id.clone()));
            let folder = AttemptFolder::new(self.out, &info.id.label(), job.round, attempts.len() + discarded);
            let began = Instant::now();
            let mut attempt = test::attempt(info, &*built, &lease, &folder)?;
            if attempt.failed() {
                cancel::await_slurms_signal();
            }
            let broken_device = match &placement {
                Some(placement) => placement.broken_device(&attempt, &lease)?,
                None => None,
            };
            drop(lease);
            if cancel::signal().is_some() && attempt.failed() {
                report_interruption(info, &attempt, &folder, emit);
                return Ok(None);
            }
            if discarded < MAX_DISCARDED
                && machine::was_disturbed_by_suspension(&attempt, info.id.kind, &folder.path, began)?
            {
                emit(Event::Notice(format!("{} starts again: a suspension stopped its program", info.id.label())));
                discarded += 1;
                continue;
            }
            if let Some(device) = broken_device.as_ref().filter(|_| has_moved && !attempt.failed()) {
                bail!("device {device} broke under {}, which had been moved off another that broke", info.id.label());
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

    fn with_rounds<T>(&self, job: &Job, work: impl FnOnce(&mut Rounds) -> T) -> T {
        work(self.rounds.lock().unwrap_or_else(PoisonError::into_inner).entry(job.rank).or_default())
    }

    /// Keeps the test on the architecture that it first ran on. Otherwise a failure that only one
    /// architecture has would pass for a flaky one.
    fn on_its_arch<'r>(&self, job: &Job, attempts: &[Attempt], request: DeviceRequest<'r>) -> DeviceRequest<'r> {
        if request.gpu == Gpu::All {
            return request;
        }
        let is_in_pool = |arch: &&String| request.candidates().any(|device| device.arch.as_ref() == Some(*arch));
        let earlier = self.earlier_of(job).filter(|attempt| attempt.counts() && !attempt.devices.is_empty());
        let earlier = earlier.map(|attempt| &attempt.arch).find(is_in_pool).cloned();
        let arch = self.with_rounds(job, |rounds| rounds.arch.clone()).or(earlier);
        let kept = DeviceRequest { arch, ..request.clone() };
        // With no result from that architecture, and no device of it left, it may start afresh on another.
        let has_result = job.rounds > 1 || attempts.iter().any(Attempt::counts);
        if has_result || kept.has_working_candidate() { kept } else { request }
    }

    /// Waits for devices that work. After a move off a broken device, they are probed again.
    fn lease<'p>(
        &self,
        job: &Job,
        placement: &Placement<'p>,
        has_moved: bool,
        turn: &mut Option<Turn>,
    ) -> Result<Option<Lease<'p>>> {
        while let Some(lease) = placement.lease(&|| self.stop.is_requested())? {
            // Other devices are probed meanwhile. Only a further round must wait, to learn the architecture.
            if job.rounds == 1 {
                drop(turn.take());
            }
            if placement.accepts(&lease, has_moved)? {
                self.with_rounds(job, |rounds| rounds.arch = lease.devices.first().and_then(|it| it.arch.clone()));
                return Ok(Some(lease));
            }
        }
        Ok(None)
    }
}

/// A test that outlasts a time limit leaves no other trace.
fn report_interruption(info: &TestInfo, attempt: &Attempt, folder: &AttemptFolder, emit: Emit) {
    let seconds = attempt.seconds;
    emit(Event::Notice(format!("{} was interrupted after {}s", info.id.name, seconds as u64)));
    if cancel::signal() == Some(cancel::TIME_IS_UP) && attempt.folder.is_some() {
        let step = attempt.failures().last().map(|step| step.name.clone()).unwrap_or_default();
        emit(Event::CutShort(CutShort { test: info.id.label(), step, seconds, folder: folder.relative.clone() }));
    }
}

/// `--arch` may name an architecture that a test requires and no device has.
fn without_fitting_device(info: &TestInfo) -> Attempt {
    let reason = "its `requires` holds on none of the devices";
    let span = Source::new(&info.file, "").span(0..0);
    Attempt::unstarted(StepResult::new(reason.to_string(), &span, Verdict::because(Status::Unsupported, reason)))
}
