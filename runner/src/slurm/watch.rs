//! Following the shards until each has finished or been given up.

use super::client::{Array, Task};
use super::job::Job;
use crate::analyse::merge::ShardResults;
use crate::files::shown_path;
use crate::process::cancel;
use crate::results::{Ending, Event, TestResult};
use crate::text::counted;
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::{Duration, Instant};

/// The pause between looks grows from the first to the second, to spare the controller.
const PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(15));
/// A controller that restarts is silent for a while, and its jobs go on.
const MAX_SILENCE: Duration = Duration::from_secs(15 * 60);
/// Twice Slurm's default `KillWait`.
const MAX_CANCELLING: Duration = Duration::from_secs(60);

/// A shard that is in the queue.
struct Queued {
    array: Array,
    /// As last shown.
    task: Option<Task>,
}

pub struct Watch<'a> {
    job: &'a Job,
    resubmits: usize,
    show: &'a mut dyn FnMut(&Event),
    queued: BTreeMap<usize, Queued>,
    submissions: BTreeMap<usize, usize>,
    shown: HashSet<(String, usize, u64)>,
    has_shown_target: bool,
    /// Why each shard that was given up did not finish.
    given_up: Vec<String>,
}

/// Tells a test's result from its result in an earlier submission.
fn identity(test: &TestResult) -> (String, usize, u64) {
    (test.id.name.clone(), test.attempts.len(), test.attempts.last().map_or(0, |attempt| attempt.started as u64))
}

impl<'a> Watch<'a> {
    pub fn new(job: &'a Job, resubmits: usize, show: &'a mut dyn FnMut(&Event)) -> Self {
        Self {
            job,
            resubmits,
            show,
            queued: BTreeMap::new(),
            submissions: BTreeMap::new(),
            shown: HashSet::new(),
            has_shown_target: false,
            given_up: Vec::new(),
        }
    }

    /// Submits every shard. The results in `earlier` are not shown again.
    pub fn start(&mut self, earlier: &[ShardResults]) -> Result<()> {
        self.shown.extend(earlier.iter().flat_map(|part| &part.results.tests).map(identity));
        self.submit(&(1..=self.job.shards).collect::<Vec<_>>())
    }

    pub fn finish(mut self) -> Ending {
        let followed = self.follow();
        self.cancel();
        self.given_up.extend(followed.err().map(|error| error.to_string()));
        match cancel::signal() {
            Some(signal) => Ending::Signal(signal),
            None if self.given_up.is_empty() => Ending::Complete,
            None => Ending::Error(self.given_up.join("\n")),
        }
    }

    fn notice(&mut self, text: String) {
        (self.show)(&Event::Notice(text));
    }

    fn name(&self, index: usize) -> String {
        format!("shard {index}/{}", self.job.shards)
    }

    fn submit(&mut self, indices: &[usize]) -> Result<()> {
        if indices.is_empty() || cancel::signal().is_some() {
            return Ok(());
        }
        let array = self.job.submit(indices)?;
        self.notice(format!("submitted {} as Slurm job {}", counted(indices.len(), "shard"), array.id));
        for &index in indices {
            self.queued.insert(index, Queued { array: array.clone(), task: None });
            *self.submissions.entry(index).or_default() += 1;
        }
        Ok(())
    }

    fn follow(&mut self) -> Result<()> {
        let began = Instant::now();
        let mut silent_since = None;
        while !self.queued.is_empty() {
            let pause = (began.elapsed() / 20).clamp(PAUSES.0, PAUSES.1);
            if cancel::wait_for(&[], Instant::now() + pause) == Err(cancel::Stopped::Cancelled) {
                break;
            }
            match (self.tasks(), silent_since) {
                (Ok(tasks), _) => {
                    silent_since = None;
                    self.look(tasks);
                }
                (Err(error), None) => {
                    silent_since = Some(Instant::now());
                    self.notice(format!("warning: {error}; trying again"));
                }
                (Err(error), Some(since)) if since.elapsed() > MAX_SILENCE => {
                    bail!("Slurm has not answered for 15 minutes: {error}")
                }
                (Err(_), Some(_)) => {}
            }
        }
        Ok(())
    }

    fn arrays(&self) -> BTreeSet<Array> {
        self.queued.values().map(|queued| queued.array.clone()).collect()
    }

    /// What Slurm knows of each queued shard.
    fn tasks(&self) -> Result<Vec<(usize, Option<Task>)>> {
        let mut found = Vec::new();
        for array in self.arrays() {
            let mut tasks = array.tasks()?;
            let own = self.queued.iter().filter(|(_, queued)| queued.array == array);
            found.extend(own.map(|(index, _)| (*index, tasks.remove(index))));
        }
        Ok(found)
    }

    /// The results are read after the queue, so those of a job that has ended are final.
    fn look(&mut self, tasks: Vec<(usize, Option<Task>)>) {
        let mut lost = Vec::new();
        for (index, task) in tasks {
            let living = task.clone().filter(|task| !task.has_ended());
            living.iter().for_each(|task| self.show_state(index, task));
            // A shard may be caught replacing its journal; the next look finds it whole.
            let part = self.job.read(index).ok().flatten();
            part.iter().for_each(|part| self.show_results(part));
            if living.is_some() {
                continue;
            }
            self.queued.remove(&index);
            if !part.is_some_and(|part| part.is_finished()) {
                let state = task.map_or("gone from the queue".to_string(), |task| task.state);
                lost.extend(self.note_loss(index, &state).then_some(index));
            }
        }
        if let Err(error) = self.submit(&lost) {
            let names: Vec<_> = lost.iter().map(|index| self.name(*index)).collect();
            self.given_up.push(format!("cannot resubmit {}: {error}", names.join(", ")));
        }
    }

    /// Whether the shard gets another job.
    fn note_loss(&mut self, index: usize, state: &str) -> bool {
        let (name, jobs) = (self.name(index), self.submissions[&index]);
        if jobs <= self.resubmits {
            self.notice(format!("{name} was lost ({state}); resubmitting it"));
            return true;
        }
        let log = shown_path(&self.job.log_of(index));
        let what = format!("{name} did not finish in {} ({state}); see {}", counted(jobs, "job"), log.display());
        self.notice(what.clone());
        self.given_up.push(what + &self.job.last_words(index));
        false
    }

    fn show_state(&mut self, index: usize, task: &Task) {
        let before = self.queued.get_mut(&index).and_then(|queued| queued.task.replace(task.clone()));
        let is_news = before.as_ref() != Some(task) && task.state != "COMPLETING" && task.place != "(None)";
        if is_news {
            self.notice(format!("{}: {} {}", self.name(index), task.state, task.place));
        }
    }

    fn show_results(&mut self, part: &ShardResults) {
        if !std::mem::replace(&mut self.has_shown_target, true) {
            (self.show)(&Event::Began(Box::new(part.results.run.clone())));
        }
        for test in &part.results.tests {
            if self.shown.insert(identity(test)) {
                (self.show)(&Event::Finished(Box::new(test.clone())));
            }
        }
    }

    /// Waits for the jobs to go, since until then they hold devices and write results.
    fn cancel(&mut self) {
        for array in self.arrays() {
            match array.cancel() {
                Ok(()) => self.notice(format!("cancelled Slurm job {}", array.id)),
                Err(error) => self.notice(format!("warning: Slurm job {} may still be running: {error}", array.id)),
            }
        }
        let deadline = Instant::now() + MAX_CANCELLING;
        let is_living = |(_, task): &(usize, Option<Task>)| task.as_ref().is_some_and(|task| !task.has_ended());
        while Instant::now() < deadline && self.tasks().is_ok_and(|tasks| tasks.iter().any(is_living)) {
            std::thread::sleep(PAUSES.0);
        }
        self.queued.clear();
    }
}

/// However the command ends, it leaves no job in the queue.
impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}
