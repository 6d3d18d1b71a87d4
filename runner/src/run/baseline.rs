//! Finding and reading the results that `--baseline` names.

use super::given::SELECTING;
use crate::files::{self, text_of};
use crate::report::dejagnu;
use crate::report::stored_sum::StoredSum;
use crate::results::{self, Ending, Facts, Mode, OptionWords, Results, Run, TestResult};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// The options that make a run another experiment. The tools' paths may change from night to night.
const CHANGING_RESULTS: [&str; 4] = ["define", "flag", "debugger-arg", "runtest-flags"];

/// What a run of a folder must have in common with this one to be its baseline.
pub struct Wanted {
    /// What is empty in them is not known, and fits any run.
    pub targets: Vec<Facts>,
    pub is_build_only: bool,
    /// This run's options, as its results will keep them.
    pub options: OptionWords,
    /// When this run started. Later runs do not count, so that a rerun has the same baseline.
    pub started: f64,
}

impl Wanted {
    /// Whether that run had the same filters.
    pub fn chose_like(&self, run: &Run) -> bool {
        self.has_same(&SELECTING, run)
    }

    fn has_same(&self, names: &[&str], run: &Run) -> bool {
        names.iter().all(|name| run.options.0.get(*name) == self.options.0.get(*name))
    }

    fn is_like(&self, run: &Run) -> bool {
        let has_target = |ours: &Facts| run.targets.iter().any(|theirs| is_same_target(ours, &theirs.facts));
        let mode = if self.is_build_only { Mode::BuildOnly } else { Mode::Live };
        run.mode == mode && self.targets.iter().all(has_target) && self.has_same(&CHANGING_RESULTS, run)
    }
}

/// One architecture in common is enough, since a mixed pool may lose or gain a device.
fn is_same_target(ours: &Facts, theirs: &Facts) -> bool {
    let shares_arch = ours.arch.is_empty() || ours.arch.iter().any(|arch| theirs.arch.contains(arch));
    let is_unknown = ours.toolchain.is_empty() || theirs.toolchain.is_empty();
    ours.name == theirs.name && shares_arch && (is_unknown || ours.toolchain == theirs.toolchain)
}

pub struct Found {
    /// Of one run's results.
    pub path: PathBuf,
    /// The results of the later runs that were passed over, such as those with filters.
    pub later: Vec<TestResult>,
}

/// In a folder of runs, finds the latest that is like this one and reached its end.
/// `None` on the first night, when the folder that `out` is in has no such run yet.
pub fn find(given: &Path, out: &Path, wanted: &Wanted) -> Result<Option<Found>> {
    let (path, out) = (real(given), real(out));
    let is_folder_of_runs = !path.is_file() && !results::file::exist_in(&path) && !path.join(dejagnu::SUM).exists();
    if path == out || path.is_file() && path.parent() == Some(&out) {
        bail!("--baseline {} is in --out, which this run replaces; copy it, or choose another --out", given.display());
    }
    if !is_folder_of_runs {
        return Ok(Some(Found { path, later: Vec::new() }));
    }
    let mut runs: Vec<(f64, PathBuf)> = Vec::new();
    for entry in path.read_dir().into_iter().flatten().flatten() {
        let folder = real(&entry.path());
        if !out.starts_with(&folder) {
            let started = results::file::start_time(&folder).filter(|started| *started < wanted.started);
            runs.extend(started.map(|started| (started, folder)));
        }
    }
    runs.sort_by(|one, other| other.0.total_cmp(&one.0));
    match choose(runs.into_iter().map(|(_, folder)| folder), wanted) {
        Some(latest) => Ok(Some(latest)),
        None if out.starts_with(&path) => Ok(None),
        None if path.exists() => {
            bail!("--baseline {} holds no complete run with this target, architecture and options", given.display())
        }
        None => bail!("--baseline {} does not exist", given.display()),
    }
}

/// Whether `out` is one of the runs in the folder that `--baseline` names.
pub fn is_among_nights(given: &Path, out: &Path) -> bool {
    real(out).starts_with(real(given))
}

/// A run of a few tests, made by hand among the nights, would hide what the others have lost since.
/// So one with other filters is taken only for want of a better.
fn choose(newest_first: impl Iterator<Item = PathBuf>, wanted: &Wanted) -> Option<Found> {
    let (mut second_best, mut later) = (None, Vec::new());
    for path in newest_first {
        let Some(results) = results::file::read_folder(&path).ok().filter(|it| wanted.is_like(&it.run)) else {
            continue;
        };
        if is_whole(&results) {
            if !has_filters(&results.run) || wanted.chose_like(&results.run) && results.run.shared_id.is_none() {
                return Some(Found { path, later });
            }
            second_best.get_or_insert((path, later.len()));
        }
        later.extend(results.tests);
    }
    let (path, count) = second_best?;
    later.truncate(count);
    Some(Found { path, later })
}

/// nextest does not say which tests it left out.
pub fn has_filters(run: &Run) -> bool {
    run.shared_id.is_some() || SELECTING.iter().any(|name| run.options.has(name))
}

fn is_whole(results: &Results) -> bool {
    // A night that checked nothing would hide every check that has been lost since the one before.
    let has_passes = results.statuses().contains_key(&results::Status::Pass);
    has_passes && results.ending == Ending::Complete && results.unfinished().is_empty() && results.run.shard.is_none()
}

/// The path without links, as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_path_buf());
    for ancestor in path.ancestors() {
        if let (Ok(found), Ok(rest)) = (ancestor.canonicalize(), path.strip_prefix(ancestor)) {
            return found.components().chain(rest.components()).collect();
        }
    }
    path
}

pub fn read(path: &Path, wanted: &Wanted) -> Result<StoredSum> {
    let stored = StoredSum::read(path)?;
    if (stored.sum.mode == Mode::BuildOnly) != wanted.is_build_only {
        bail!("--baseline {} and this run have different checks: only one has --build-only", path.display());
    }
    Ok(stored)
}

/// What the run's results are to say of it, but for the tests that are gone.
pub fn describe(path: &Path, stored: &StoredSum) -> results::BaselineInfo {
    let mut hasher = blake3::Hasher::new();
    for check in &stored.sum.checks {
        hasher.update(format!("{:?} {}\n", check.status(), check.name).as_bytes());
    }
    results::BaselineInfo {
        path: text_of(&files::shown_path(path)),
        digest: hasher.finalize().to_hex()[..24].to_string(),
        labels: stored.run.as_ref().map(|run| run.labels.clone()).unwrap_or_default(),
        gone: Vec::new(),
    }
}
