//! Workers, device leases and retries -> one stream of events.

pub mod known;
mod known_file;
mod queue;
pub mod timings;
mod worker;

use crate::devices::lease::Pool;
use crate::execute::Context;
use crate::kinds::scenario::Backend;
use crate::plan::test::ScenarioTest;
use crate::process::cancel;
use crate::results::{Ending, Event};
use anyhow::{Result, anyhow};
use known::KnownFailures;
use queue::{Job, Queue};
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub jobs: usize,
    pub retries: usize,
    pub repeat: usize,
    pub fail_fast: bool,
}

pub struct Scheduler<'a> {
    pub context: Context<'a>,
    pub backend: &'a Backend,
    pub pool: Pool,
    pub policy: Policy,
    pub known: &'a KnownFailures,
    pub out: &'a Path,
}

/// What the threads of one run share.
struct Floor<'a> {
    scheduler: &'a Scheduler<'a>,
    queue: Queue<'a>,
    /// Set once no further test is to start.
    stop: OnceLock<Ending>,
    /// By the test's rank.
    rounds: Mutex<HashMap<usize, worker::Rounds>>,
}

impl Scheduler<'_> {
    /// Starts `tests` in the order given. Every event goes to `listen`, on the calling thread; its
    /// first error stops the run.
    pub fn run(&self, tests: &[ScenarioTest], listen: &mut dyn FnMut(Event) -> Result<()>) -> Ending {
        let floor = Floor { scheduler: self, queue: Queue::default(), stop: OnceLock::new(), rounds: Mutex::default() };
        let (events, received) = mpsc::channel();
        let mut lost = None;
        thread::scope(|scope| {
            let floor = &floor;
            floor.spawn(scope, || floor.build_all(tests));
            for _ in 0..self.policy.jobs.min(tests.len().saturating_mul(self.policy.repeat)) {
                let events = events.clone();
                floor.spawn(scope, move || floor.work(&events));
            }
            drop(events);
            for event in received {
                if let Err(error) = listen(event) {
                    floor.fail(anyhow!("{error}"));
                    lost.get_or_insert(error);
                }
            }
        });
        match (cancel::signal(), lost) {
            (Some(signal), _) => Ending::Signal(signal),
            (None, Some(error)) => Ending::Error(error.to_string()),
            (None, None) => floor.stop.into_inner().unwrap_or(Ending::Complete),
        }
    }
}

impl<'a> Floor<'a> {
    fn spawn<'s>(&self, scope: &'s thread::Scope<'s, '_>, work: impl FnOnce() + Send + 's) {
        if let Err(cause) = thread::Builder::new().spawn_scoped(scope, work) {
            self.fail(anyhow!("cannot start a worker: {cause}"));
            self.queue.close();
        }
    }

    fn fail(&self, error: anyhow::Error) {
        self.stop.get_or_init(|| Ending::Error(error.to_string()));
    }

    fn is_stopping(&self) -> bool {
        self.stop.get().is_some() || cancel::signal().is_some()
    }

    /// Builds on the CPUs, ahead of the workers, so that no device waits for a compiler.
    fn build_all(&self, tests: &'a [ScenarioTest]) {
        let Scheduler { context, backend, policy, .. } = self.scheduler;
        let build = |(rank, test): (usize, &'a ScenarioTest)| {
            if !self.is_stopping() {
                let builds = Arc::new(backend.build_ahead(context.suite, test));
                let wants_device = self.scheduler.wants_device(test, &builds);
                let rounds = if test.skip.is_some() { 1 } else { policy.repeat };
                self.queue.add(Job { test, builds, rank, round: 0, rounds }, wants_device);
            }
        };
        let threads = policy.jobs.min(processors()).min(tests.len()).max(1);
        match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
            Ok(builders) => builders.install(|| tests.iter().enumerate().par_bridge().for_each(build)),
            Err(cause) => self.fail(anyhow!("cannot start a builder: {cause}")),
        }
        self.queue.close();
    }

    fn work(&self, events: &Sender<Event>) {
        let emit = |event| drop(events.send(event));
        while let Some((job, turn)) = self.queue.take().filter(|_| !self.is_stopping()) {
            if let Err(error) = self.run_job(job, turn, &emit) {
                self.fail(error);
            }
        }
    }
}

pub fn processors() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
