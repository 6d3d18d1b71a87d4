//! Finding the runs that the user means, and reading each down to its samples.

use super::sample::{Names, Sample, device_name};
use crate::files::text_of;
use crate::report::console;
use crate::results::{self, Ending, Labels, Results, RunVerdict};
use crate::run::baseline::has_filters;
use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// Each reader holds one run's whole results in memory.
const MAX_READERS: usize = 4;

pub struct Loaded {
    /// Oldest first.
    pub(super) runs: Vec<LoadedRun>,
    pub unread: Vec<Unread>,
}

pub(super) struct LoadedRun {
    pub summary: RunSummary,
    pub samples: Vec<(TestKey, Sample)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct TestKey {
    pub name: String,
    pub target: String,
}

#[derive(Default, Serialize)]
pub struct RunSummary {
    /// Its folder's name, or its path where two have the same name.
    pub name: String,
    pub path: String,
    pub started: f64,
    pub labels: Labels,
    pub debugger: String,
    pub verdict: &'static str,
    pub totals: String,
    /// Why it did not reach its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
    pub retired_devices: Vec<String>,
    #[serde(skip)]
    pub has_several_targets: bool,
    /// Its targets with their architectures. A test may be skipped on one and not on another.
    #[serde(skip)]
    pub setting: String,
    /// Then it says nothing that a test is absent.
    #[serde(skip)]
    pub is_partial: bool,
    /// Equal in two copies of one run.
    #[serde(skip)]
    identity: String,
}

/// A run that is not in the history, and why.
#[derive(Serialize)]
pub struct Unread {
    pub path: String,
    pub cause: String,
}

impl Loaded {
    /// Each path is a run, or a folder of runs. `own` is what `history` itself writes, which a glob may name too.
    pub fn read(paths: &[PathBuf], own: &dyn Fn(&Path) -> bool) -> Result<Self> {
        let mut seen = HashSet::new();
        let mut paths: Vec<PathBuf> = paths.iter().flat_map(|path| runs_in(path)).filter(|path| !own(path)).collect();
        // A link such as `last` is the run that it points to.
        paths.sort_by_key(|path| path.is_symlink());
        paths.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));

        let threads = crate::schedule::processors().min(MAX_READERS);
        let readers = rayon::ThreadPoolBuilder::new().num_threads(threads).build().context("cannot start a thread")?;
        let outcomes: Vec<Result<LoadedRun>> = readers.install(|| paths.par_iter().map(|path| read(path)).collect());

        let mut loaded = Self { runs: Vec::new(), unread: Vec::new() };
        let mut originals: HashMap<String, String> = HashMap::new();
        for (path, outcome) in paths.iter().map(|path| text_of(path)).zip(outcomes) {
            match outcome {
                Ok(run) => match originals.get(&run.summary.identity) {
                    Some(original) => loaded.unread.push(Unread { path, cause: format!("it is a copy of {original}") }),
                    None => {
                        originals.insert(run.summary.identity.clone(), path);
                        loaded.runs.push(run);
                    }
                },
                Err(error) => loaded.unread.push(Unread { path, cause: error.to_string() }),
            }
        }
        loaded.runs.sort_by(|one, other| one.summary.started.total_cmp(&other.summary.started));
        loaded.tell_names_apart();
        Ok(loaded)
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    fn tell_names_apart(&mut self) {
        let names: HashSet<&str> = self.runs.iter().map(|run| run.summary.name.as_str()).collect();
        if names.len() < self.runs.len() {
            self.runs.iter_mut().for_each(|run| run.summary.name = run.summary.path.clone());
        }
    }
}

/// The folders in `path` if it is a folder of runs, and otherwise `path` itself.
fn runs_in(path: &Path) -> Vec<PathBuf> {
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<PathBuf> = entries.filter(|entry| entry.is_dir() || !entry.exists()).collect();
    if results::file::exist_in(path) || !folders.iter().any(|folder| results::file::exist_in(folder)) {
        return vec![path.to_path_buf()];
    }
    folders.retain(|folder| !folder.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    folders.sort();
    folders
}

fn read(path: &Path) -> Result<LoadedRun> {
    let (results, folder) = if path.is_file() {
        (results::file::read(path)?, path.parent().filter(|_| path.ends_with(results::layout::RESULTS)).unwrap_or(path))
    } else if results::file::exist_in(path) {
        (results::file::read_folder(path)?, path)
    } else {
        bail!(if path.exists() { "it holds no results" } else { "it does not exist" });
    };
    if let Some(caveat) = results.run.mode.caveat() {
        bail!("it was {caveat}");
    }
    Ok(LoadedRun::new(&results, folder))
}

impl LoadedRun {
    pub fn new(results: &Results, folder: &Path) -> Self {
        let mut names = Names::default();
        let mut samples = Vec::new();
        for test in &results.tests {
            let key = TestKey { name: test.id.name.clone(), target: test.id.target.clone() };
            samples.push((key, Sample::new(test, &mut names)));
        }
        for test in results.unfinished() {
            let key = TestKey { name: test.name.to_string(), target: test.target.to_string() };
            samples.push((key, Sample::not_run(&mut names)));
        }
        let run = &results.run;
        let last_attempt = results.tests.iter().flat_map(|test| &test.attempts).map(|it| it.started).reduce(f64::max);
        let is_incomplete = results.ending != Ending::Complete || !results.unfinished().is_empty();
        let summary = RunSummary {
            name: folder.file_name().map_or_else(|| text_of(folder), |name| name.to_string_lossy().into_owned()),
            path: text_of(folder),
            started: run.started,
            labels: run.labels.clone(),
            debugger: run.listed(|target| target.facts.debugger.clone()),
            verdict: RunVerdict::of(results).word(),
            totals: console::totals(results),
            incomplete: is_incomplete.then(|| results.why_unfinished()),
            retired_devices: results.retired_devices.iter().map(|it| device_name(&it.host, &it.device)).collect(),
            has_several_targets: run.targets.len() > 1,
            setting: run.listed(|target| format!("{} {:?}", target.facts.name, target.facts.arch)),
            is_partial: has_filters(run) || run.shard.is_some(),
            identity: format!(
                "{:?}",
                (run.started, last_attempt, &run.host, run.shard, &run.labels, results.outcomes())
            ),
        };
        Self { summary, samples }
    }
}
