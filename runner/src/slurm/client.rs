//! Submitting, listing and cancelling the job arrays of one `submit`.

use super::command::call;
use super::task::{self, Phase, Task};
use crate::files::text_of;
use anyhow::{Result, anyhow};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Array {
    pub id: u64,
    /// Where the site's options chose one.
    cluster: Option<String>,
}

/// Tasks by their array and their index in it. Slurm forgets a task some minutes after its end.
pub type Queue = BTreeMap<(Array, usize), Task>;

pub struct Client {
    script: String,
    submitted: BTreeSet<Array>,
    /// The jobs of the same script that were in the queue before this command's.
    earlier: Result<BTreeSet<u64>>,
}

impl Client {
    pub fn new(script: &Path) -> Self {
        let script = text_of(script);
        Self { earlier: jobs_of(&script), script, submitted: BTreeSet::new() }
    }

    /// sbatch may make a job and not name it: a site may have made it quiet, its answer may be lost,
    /// or it may be killed. Then the job is found in the queue, so that none runs unwatched.
    pub fn submit(&mut self, options: &[String]) -> Result<Array> {
        let arguments = [&["--parsable".to_string()], options, std::slice::from_ref(&self.script)].concat();
        let named = call("sbatch", &arguments).and_then(|output| array_named_in(&output));
        let array = named.or_else(|error| match self.find_unnamed() {
            Ok(found) => found.ok_or(error),
            Err(cause) => Err(anyhow!("{error}\n  note: cannot tell whether it made a job: {}", first_line(&cause))),
        })?;
        self.submitted.insert(array.clone());
        Ok(array)
    }

    fn find_unnamed(&self) -> Result<Option<Array>> {
        let earlier = self.earlier.as_ref().map_err(|cause| anyhow!("{cause}"))?;
        let arrays = jobs_of(&self.script)?.into_iter().filter(|id| !earlier.contains(id));
        let new: BTreeSet<_> = arrays.map(|id| Array { id, cluster: None }).collect();
        // A job that Slurm refuses leaves a record too, which has ended and never had a node.
        let was_accepted = |task: &Task| task.phase() != Phase::Ended || !task.node.is_empty();
        let tasks = tasks_of(&(&new - &self.submitted))?;
        Ok(tasks.into_iter().rfind(|(_, task)| was_accepted(task)).map(|((array, _), _)| array))
    }

    /// The tasks of every array that was submitted.
    pub fn queue(&self) -> Result<Queue> {
        tasks_of(&self.submitted)
    }

    pub fn cancel_arrays(&self, arrays: &BTreeSet<Array>) -> Result<()> {
        cancel(arrays.iter().map(|array| (array, array.id.to_string())))
    }

    pub fn cancel_tasks(&self, tasks: &[&(Array, usize)]) -> Result<()> {
        cancel(tasks.iter().map(|(array, index)| (array, format!("{}_{index}", array.id))))
    }
}

fn first_line(error: &anyhow::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_string()
}

/// A site's wrapper may print more than the id.
fn array_named_in(output: &str) -> Result<Array> {
    let parse = |line: &str| {
        let mut fields = line.trim().split(';');
        Some(Array { id: fields.next()?.parse().ok()?, cluster: fields.next().map(str::to_string) })
    };
    let found = output.lines().rev().find_map(parse);
    found.ok_or_else(|| anyhow!("{}", format!("sbatch gave no job id\n{output}").trim()))
}

/// The user's jobs, one task a line. Not `--jobs`, with which a forgotten job is an error like any other.
fn squeue(cluster: Option<&str>, format: &str) -> Result<String> {
    let mut arguments = Vec::from_iter(cluster.map(|name| format!("--clusters={name}")));
    arguments.extend(["--me", "--all", "--array", "--states=all", "--noheader"].map(String::from));
    arguments.push(format!("--format={format}"));
    call("squeue", &arguments)
}

fn jobs_of(script: &str) -> Result<BTreeSet<u64>> {
    let id_in = |line: &str| line.split_once('|').filter(|(_, command)| *command == script)?.0.trim().parse().ok();
    Ok(squeue(None, "%F|%o")?.lines().filter_map(id_in).collect())
}

fn tasks_of(arrays: &BTreeSet<Array>) -> Result<Queue> {
    let mut queue = Queue::new();
    for cluster in arrays.iter().map(|array| &array.cluster).collect::<BTreeSet<_>>() {
        let parse = |line: &str| {
            let mut fields = line.trim().splitn(3, '|');
            let array = Array { id: fields.next()?.parse().ok()?, cluster: cluster.clone() };
            let (index, task) = (fields.next()?.parse().ok()?, Task::parse(fields.next()?)?);
            arrays.contains(&array).then_some(((array, index), task))
        };
        queue.extend(squeue(cluster.as_deref(), &format!("%F|%K|{}", task::FORMAT))?.lines().filter_map(parse));
    }
    Ok(queue)
}

/// Takes each job's array and its name for `scancel`. One call a cluster keeps a stop quick.
fn cancel<'a>(jobs: impl Iterator<Item = (&'a Array, String)>) -> Result<()> {
    let mut by_cluster: BTreeMap<Option<&str>, Vec<String>> = BTreeMap::new();
    for (array, name) in jobs {
        by_cluster.entry(array.cluster.as_deref()).or_default().push(name);
    }
    let mut outcome = Ok(());
    for (cluster, names) in by_cluster {
        let cluster = Vec::from_iter(cluster.map(|name| format!("--clusters={name}")));
        outcome = outcome.and(call("scancel", &[cluster, vec!["--quiet".to_string()], names].concat()).map(drop));
    }
    outcome
}
