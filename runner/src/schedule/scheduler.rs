//! The threads of a run: builders that fill the queue, and workers that empty it.

use super::known_by_target::KnownByTarget;
use super::queue::{Job, Queue};
use super::test::{self, Test};
use super::worker::{Policy, Stop, Workers};
use crate::process::cancel;
use crate::results::{Baseline, Ending, Event, TestResult};
use anyhow::Result;
use rayon::prelude::*;
use std::path::Path;
use std::sync::mpsc;
use std::thread;

pub struct Scheduler<'a> {
    pub policy: Policy,
    pub known: &'a KnownByTarget,
    pub baseline: Option<&'a Baseline>,
    /// Attempts that tests have made already, in a run that this one goes on from.
    pub earlier: &'a [TestResult],
    pub out: &'a Path,
}

impl Scheduler<'_> {
    /// Starts `tests` in the order given. Every event goes to `listen`, on the calling thread; its
    /// first error stops the run.
    pub fn run(&self, tests: &[&dyn Test], listen: &mut dyn FnMut(Event) -> Result<()>) -> Ending {
        let (queue, stop) = (Queue::default(), Stop::default());
        let workers = Workers::new(self.policy, self.known, self.baseline, self.earlier, self.out, &stop);
        let (sender, events) = mpsc::channel();
        let mut listener_error = None;
        thread::scope(|scope| {
            let (queue, workers) = (&queue, &workers);
            let mut started = thread::Builder::new().spawn_scoped(scope, || self.build_all(tests, queue, &stop));
            for _ in 0..self.policy.jobs.min(tests.len().saturating_mul(self.policy.repeat)) {
                let sender = sender.clone();
                let work = move || workers.work(queue, &|event| drop(sender.send(event)));
                started = started.and_then(|_| thread::Builder::new().spawn_scoped(scope, work));
            }
            if let Err(cause) = started {
                stop.with_error(format!("cannot start a thread: {cause}"));
            }
            drop(sender);
            for event in events {
                if let Err(error) = listen(event) {
                    stop.with_error(&error);
                    listener_error.get_or_insert(error);
                }
            }
        });
        match (cancel::signal(), listener_error) {
            (Some(signal), _) => Ending::of_signal(signal),
            (None, Some(error)) => Ending::Error(error.to_string()),
            (None, None) => stop.ending(),
        }
    }

    /// Builds on the CPUs, ahead of the workers, so that no device waits for a compiler.
    fn build_all<'t>(&self, tests: &[&'t dyn Test], queue: &Queue<'t>, stop: &Stop) {
        let _closes = queue.close_on_drop();
        let build = |(rank, &test): (usize, &&'t dyn Test)| {
            if !stop.is_requested() {
                let built = test::build(test);
                let rounds = if built.is_skipped() { 1 } else { self.policy.repeat };
                queue.add(Job { test, built, rank, round: 0, rounds });
            }
        };
        let threads = self.policy.jobs.min(processors()).min(tests.len()).max(1);
        match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
            Ok(builders) => builders.install(|| tests.iter().enumerate().par_bridge().for_each(build)),
            Err(cause) => stop.with_error(format!("cannot start a builder: {cause}")),
        }
    }
}

pub fn processors() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
