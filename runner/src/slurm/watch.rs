//! Following the shards until each has finished or been given up.

use super::client::{Array, Client, Queue};
use super::job::Job;
use super::progress::Progress;
use super::task::{Phase, Task};
use crate::files::shown_path;
use crate::process::cancel;
use crate::results::Ending;
use crate::text::counted;
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// The pause between looks grows from the first to the second, to spare the controller.
const PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(15));
/// A controller that restarts is silent for a while, and its jobs go on.
const MAX_SILENCE: Duration = Duration::from_secs(15 * 60);
/// Twice Slurm's default `KillWait`.
const MAX_CANCELLING: Duration = Duration::from_secs(60);

/// When a shard is given up.
#[derive(Clone, Copy)]
pub struct Limits {
    pub resubmits: usize,
    pub held_minutes: u64,
}

/// A shard's current job.
struct Queued {
    array: Array,
    /// Its state as last shown.
    shown: String,
    has_new_results: bool,
    held_since: Option<Instant>,
    had_ended_at_last_look: bool,
}

/// What becomes of a shard after a look at its job.
enum Next {
    Wait(Queued),
    Resubmit,
    /// It is finished, or given up.
    Leave,
}

pub struct Watch<'a> {
    job: &'a Job,
    limits: Limits,
    client: Client,
    progress: Progress<'a>,
    queued: BTreeMap<usize, Queued>,
    /// For each shard, how each of its lost jobs ended.
    losses: BTreeMap<usize, Vec<String>>,
    /// A bad node fails its jobs at once. So it is always free, and would get every resubmission.
    bad_nodes: BTreeSet<String>,
    /// What the site's options excluded, which an `--exclude` of wavetest's must repeat.
    site_excluded: String,
    /// The jobs that were cancelled because their shard had no more use for them.
    leftovers: BTreeSet<(Array, usize)>,
    /// Why each shard that was given up did not finish.
    given_up: Vec<String>,
    has_cleaned_up: bool,
}

impl<'a> Watch<'a> {
    /// Submits every shard.
    pub fn start(job: &'a Job, limits: Limits, progress: Progress<'a>) -> Result<Self> {
        let mut watch = Self {
            job,
            limits,
            client: Client::new(&job.script()),
            progress,
            queued: BTreeMap::new(),
            losses: BTreeMap::new(),
            bad_nodes: BTreeSet::new(),
            site_excluded: String::new(),
            leftovers: BTreeSet::new(),
            given_up: Vec::new(),
            has_cleaned_up: false,
        };
        watch.submit(&(1..=job.shards).collect::<Vec<_>>())?;
        Ok(watch)
    }

    pub fn finish(mut self) -> Ending {
        let followed = self.follow();
        self.clean_up();
        self.given_up.extend(followed.err().map(|error| error.to_string()));
        if !self.bad_nodes.is_empty() {
            let nodes = Vec::from_iter(self.bad_nodes.iter().cloned()).join(", ");
            self.progress.notice(format!("warning: jobs failed on these nodes: {nodes}"));
        }
        match cancel::signal() {
            Some(signal) => Ending::of_signal(signal),
            None if self.given_up.is_empty() => Ending::Complete,
            None => Ending::Error(self.given_up.join("\n")),
        }
    }

    fn name(&self, index: usize) -> String {
        format!("shard {index}/{}", self.job.shards)
    }

    fn submit(&mut self, indices: &[usize]) -> Result<()> {
        if indices.is_empty() || cancel::signal().is_some() {
            return Ok(());
        }
        let array = match self.submit_avoiding_bad_nodes(indices) {
            Err(error) if cancel::signal().is_some() => {
                self.progress.notice(format!("warning: {error}"));
                return Ok(());
            }
            array => array?,
        };
        self.progress.notice(format!("submitted {} as Slurm job {}", counted(indices.len(), "shard"), array.id));
        for &index in indices {
            let queued = Queued {
                array: array.clone(),
                shown: "PENDING".to_string(),
                has_new_results: false,
                held_since: None,
                had_ended_at_last_look: false,
            };
            self.queued.insert(index, queued);
        }
        Ok(())
    }

    /// Where no other node fits, Slurm refuses the job. Then the bad ones get another try.
    fn submit_avoiding_bad_nodes(&mut self, indices: &[usize]) -> Result<Array> {
        let options = self.job.sbatch_options(indices);
        if !self.bad_nodes.is_empty() {
            let nodes = self.bad_nodes.iter().chain([&self.site_excluded]).filter(|nodes| !nodes.is_empty());
            let exclude = format!("--exclude={}", Vec::from_iter(nodes.cloned()).join(","));
            match self.client.submit(&[&options[..], std::slice::from_ref(&exclude)].concat()) {
                Err(error) if cancel::signal().is_none() => {
                    self.progress.notice(format!("with {exclude}, {error}; trying without"))
                }
                outcome => return outcome,
            }
        }
        self.client.submit(&options)
    }

    fn follow(&mut self) -> Result<()> {
        let began = Instant::now();
        let mut silent_since = None;
        while !self.queued.is_empty() {
            let pause = (began.elapsed() / 20).clamp(PAUSES.0, PAUSES.1);
            if cancel::wait_for(&[], Instant::now() + pause) == Err(cancel::Stopped::Cancelled) {
                break;
            }
            match (self.client.queue(), silent_since) {
                (Ok(queue), _) => {
                    silent_since = None;
                    self.look(&queue);
                }
                (Err(_), _) if cancel::signal().is_some() => break,
                (Err(error), None) => {
                    silent_since = Some(Instant::now());
                    self.progress.notice(format!("warning: {error}; trying again"));
                }
                (Err(error), Some(since)) if since.elapsed() > MAX_SILENCE => {
                    bail!("Slurm has not answered for 15 minutes: {error}")
                }
                (Err(_), Some(_)) => {}
            }
        }
        Ok(())
    }

    fn look(&mut self, queue: &Queue) {
        self.cancel_leftovers(queue);
        let mut lost = Vec::new();
        for (index, queued) in std::mem::take(&mut self.queued) {
            let task = queue.get(&(queued.array.clone(), index));
            match self.look_at(index, queued, task) {
                Next::Wait(queued) => drop(self.queued.insert(index, queued)),
                Next::Resubmit => lost.push(index),
                Next::Leave => {}
            }
        }
        if let Err(error) = self.submit(&lost) {
            let names: Vec<_> = lost.iter().map(|index| self.name(*index)).collect();
            self.given_up.push(format!("cannot resubmit {}: {error}", names.join(", ")));
        }
    }

    /// The results are read after the queue, so those of a job that has ended are final.
    fn look_at(&mut self, index: usize, mut queued: Queued, task: Option<&Task>) -> Next {
        let phase = task.map_or(Phase::Ended, Task::phase);
        let state = task.map_or("gone from the queue".to_string(), Task::describe);
        let is_news = phase != Phase::Ended && !task.is_some_and(Task::is_being_cleaned_up) && state != queued.shown;
        if is_news {
            self.progress.notice(format!("{}: {state}", self.name(index)));
            queued.shown.clone_from(&state);
        }
        // A shard may be caught replacing its journal; the next look finds it whole.
        let part = self.job.read(index).ok().flatten();
        queued.has_new_results |= part.as_ref().is_some_and(|part| self.progress.show_results(part));
        if phase != Phase::Running && part.as_ref().is_some_and(|part| part.is_finished()) {
            return Next::Leave;
        }
        // A job may show as ended, PREEMPTED for one, just before Slurm requeues it. So it takes two looks.
        let had_ended = std::mem::replace(&mut queued.had_ended_at_last_look, phase == Phase::Ended);
        if phase == Phase::LaunchFailed || phase == Phase::Ended && had_ended {
            let has_error = part.is_some_and(|part| matches!(part.results.ending, Ending::Error(_)));
            if let Some(task) = task.filter(|_| has_error || !queued.has_new_results) {
                self.blame_node(task);
            }
            return self.note_loss(index, state);
        }
        if phase == Phase::Held {
            return self.wait_while_held(index, queued, &state);
        }
        Next::Wait(Queued { held_since: None, ..queued })
    }

    fn blame_node(&mut self, task: &Task) {
        if task.may_be_its_nodes_fault() {
            // The first job to be blamed has no exclusion of wavetest's yet.
            if self.bad_nodes.is_empty() {
                self.site_excluded.clone_from(&task.excluded_nodes);
            }
            self.bad_nodes.insert(task.node.clone());
        }
    }

    fn note_loss(&mut self, index: usize, state: String) -> Next {
        let (name, log) = (self.name(index), shown_path(&self.job.log_of(index)));
        let losses = self.losses.entry(index).or_default();
        losses.push(state.clone());
        if losses.len() <= self.limits.resubmits {
            self.progress.notice(format!("{name} was lost ({state}); resubmitting it; see {}", log.display()));
            return Next::Resubmit;
        }
        let (jobs, states) = (counted(losses.len(), "job"), losses.join(", "));
        let what = format!("{name} did not finish in {jobs} ({states}); see {}", log.display());
        self.progress.notice(what.clone());
        self.given_up.push(what + &self.job.last_words(index));
        Next::Leave
    }

    /// A held shard is not resubmitted: a new job would meet the same limit, or evade a person's hold.
    fn wait_while_held(&mut self, index: usize, mut queued: Queued, state: &str) -> Next {
        let (name, minutes) = (self.name(index), self.limits.held_minutes);
        let limit = counted(minutes as usize, "minute");
        let since = *queued.held_since.get_or_insert_with(|| {
            let id = queued.array.id;
            self.progress.notice(format!("warning: {name} cannot go on by itself; job {id}_{index} has {limit}"));
            Instant::now()
        });
        if since.elapsed().as_secs() / 60 < minutes {
            return Next::Wait(queued);
        }
        let what = format!("{name} was held for {limit} ({state}); --hold-limit sets how long to wait");
        self.progress.notice(what.clone());
        self.given_up.push(what);
        Next::Leave
    }

    /// Cancels each job that lives but is no shard's current one: it was held, or Slurm has requeued
    /// it after its shard finished or got another job.
    fn cancel_leftovers(&mut self, queue: &Queue) {
        let is_current = |(array, index): &(Array, usize)| self.queued.get(index).is_some_and(|it| it.array == *array);
        let is_living = |task: &Task| task.phase() != Phase::Ended && !task.is_being_cleaned_up();
        let living = queue.iter().filter(|(key, task)| is_living(task) && !is_current(key));
        let leftovers: Vec<_> = living.map(|(key, _)| key).collect();
        let outcome = self.client.cancel_tasks(&leftovers);
        for key @ (array, index) in leftovers {
            if self.leftovers.insert(key.clone()) {
                self.show_cancelled(&format!("{}_{index}", array.id), &outcome);
            }
        }
    }

    fn show_cancelled(&mut self, job: &str, outcome: &Result<()>) {
        self.progress.notice(match outcome {
            Ok(()) => format!("cancelled Slurm job {job}"),
            Err(error) => format!("warning: Slurm job {job} may still be running: {error}"),
        });
    }

    /// Cancels the jobs and waits for them to go, since until then they hold devices and write results.
    fn clean_up(&mut self) {
        if std::mem::replace(&mut self.has_cleaned_up, true) {
            return;
        }
        let arrays: BTreeSet<_> = std::mem::take(&mut self.queued).into_values().map(|queued| queued.array).collect();
        let outcome = self.client.cancel_arrays(&arrays);
        arrays.iter().for_each(|array| self.show_cancelled(&array.id.to_string(), &outcome));
        if outcome.is_err() {
            return;
        }
        let deadline = Instant::now() + MAX_CANCELLING;
        while let Ok(queue) = self.client.queue()
            && queue.values().any(|task| task.phase() != Phase::Ended)
            && Instant::now() < deadline
        {
            self.cancel_leftovers(&queue);
            std::thread::sleep(PAUSES.0);
        }
    }
}

/// However the command ends, it leaves no job in the queue.
impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.clean_up();
    }
}
