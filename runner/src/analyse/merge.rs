//! Shards' results -> one run's.

use crate::files::{self, Cannot};
use crate::fingerprint::Part;
use crate::report::store::Claim;
use crate::results::layout::{LOGS, SUPPORT, earlier_folder, test_folder};
use crate::results::{self, Ending, Results, Shard, TestResult};
use anyhow::{Result, bail};
use indexmap::IndexSet;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Of a longer list of missing shards, only the count is given.
const MAX_NAMED: usize = 20;

/// Hosts, devices and architectures may differ between shards. These may not.
const MUST_AGREE: &[Part] = &[
    Part::Scenario,
    Part::Compiler,
    Part::Debugger,
    Part::Options,
    Part::KnownFailures,
    Part::Environment,
    Part::Wavetest,
];

/// One shard's results.
pub struct ShardResults {
    folder: PathBuf,
    pub shard: Shard,
    pub results: Results,
}

impl ShardResults {
    pub fn read(folder: &Path) -> Result<Self> {
        let results = results::file::read_folder(folder)?;
        match results.run.shard {
            Some(shard) if (1..=shard.count).contains(&shard.index) => {
                Ok(Self { folder: folder.to_path_buf(), shard, results })
            }
            _ => bail!("{} is not a shard: its run had no --shard", folder.display()),
        }
    }

    /// `--fail-fast` and `--max-run-time` end a shard as its user asked.
    pub fn is_finished(&self) -> bool {
        match self.results.ending {
            Ending::Complete => self.results.unfinished().is_empty(),
            Ending::FailFast | Ending::OutOfTime => true,
            _ => false,
        }
    }

    pub fn name(&self) -> String {
        format!("shard {}/{} ({})", self.shard.index, self.shard.count, files::shown_path(&self.folder).display())
    }
}

/// Refuses, with every reason, parts that are not one whole run.
pub fn check_whole(parts: &[ShardResults]) -> Result<()> {
    match problems(parts).as_slice() {
        [] => Ok(()),
        problems => bail!("cannot merge the shards:\n  {}", problems.join("\n  ")),
    }
}

/// Every reason why the parts are not one whole run.
pub fn problems(parts: &[ShardResults]) -> Vec<String> {
    let mut problems = mismatches(parts);
    // Shards of different runs would only give nonsense here.
    if problems.is_empty() {
        problems.extend(doubled(parts));
        problems.extend(missing(parts));
    }
    for part in parts.iter().filter(|part| !part.is_finished()) {
        let why = part.results.why_unfinished();
        problems.push(format!("{} is unfinished: {why}; `wavetest run --resume` completes it", part.name()));
    }
    problems
}

/// What all shards of one run have in common. Architectures and devices may differ.
fn identity(part: &ShardResults) -> [(&'static str, String); 8] {
    let run = &part.results.run;
    let defines: Vec<_> = run.defines.iter().map(|(name, value)| format!("{name}={value}")).collect();
    [
        ("number of shards", part.shard.count.to_string()),
        ("suite or selection of tests", run.suite_digest.clone().unwrap_or_default()),
        ("target", run.listed(|target| target.facts.name.clone())),
        ("set of defines", defines.join(",")),
        ("mode", run.mode.caveat().unwrap_or("live").to_string()),
        ("debugger", run.listed(|target| target.facts.debugger.clone())),
        ("baseline", run.baseline.as_ref().map_or("none".to_string(), |baseline| baseline.digest.clone())),
        ("wavetest version", run.wavetest.clone()),
    ]
}

/// How the parts show that they are of different runs. It blames those that differ from the most.
pub fn mismatches(parts: &[ShardResults]) -> Vec<String> {
    let votes = crate::results::tally(parts.iter().map(identity));
    let Some(usual) = parts.iter().rev().max_by_key(|part| votes[&identity(part)]) else { return Vec::new() };
    let mut problems = Vec::new();
    for part in parts {
        let before = problems.len();
        for ((what, value), (_, usual_value)) in identity(part).into_iter().zip(identity(usual)) {
            if value != usual_value {
                let (part, usual) = (part.name(), usual.name());
                problems.push(format!("{part} has another {what} than {usual}: `{value}`, not `{usual_value}`"));
            }
        }
        if problems.len() == before {
            let differing = part.results.run.fingerprint.differences(&usual.results.run.fingerprint, MUST_AGREE);
            let problem = |what: &Part| format!("{} and {} differ in their {}", part.name(), usual.name(), what.noun());
            problems.extend(differing.iter().map(problem));
        }
    }
    problems
}

fn doubled(parts: &[ShardResults]) -> Vec<String> {
    let mut problems = Vec::new();
    let (mut by_index, mut by_test) = (HashMap::new(), HashMap::new());
    for part in parts {
        if let Some(other) = by_index.insert(part.shard.index, part) {
            problems.push(format!("{} is given twice: it is also {}", part.name(), other.name()));
            continue;
        }
        let mut tests = part.results.run.planned();
        if let Some((test, other)) = tests.find_map(|test| Some((test, by_test.insert(test, part)?))) {
            problems.push(format!("{} and {} both have the test {}", other.name(), part.name(), test.name));
        }
    }
    problems
}

fn missing(parts: &[ShardResults]) -> Vec<String> {
    let count = parts.first().map_or(0, |part| part.shard.count);
    let given: IndexSet<_> = parts.iter().map(|part| part.shard.index).collect();
    let absent = (1..=count).filter(|index| !given.contains(index)).take(MAX_NAMED);
    let mut problems: Vec<_> = absent.map(|index| format!("shard {index}/{count} is missing")).collect();
    if let more @ 1.. = count - given.len() - problems.len() {
        problems.push(format!("{more} more are missing"));
    }
    problems
}

/// The parts as one run, which is complete unless one of them stopped early. `out` is its folder.
pub fn join(parts: &[ShardResults], out: &Path) -> Results {
    let mut parts: Vec<_> = parts.iter().collect();
    parts.sort_by_key(|part| part.shard.index);
    let all = || parts.iter().map(|part| &part.results);
    let mut joined = Results { ending: Ending::Complete, ..Results::default() };
    joined.run = all().next().map(|results| results.run.clone()).unwrap_or_default();
    joined.run.unshard(&files::text_of(&files::shown_path(out)));
    let hosts: IndexSet<&str> = all().map(|results| results.run.host.as_str()).collect();
    joined.run.host = Vec::from_iter(hosts).join(", ");
    for results in all() {
        joined.run.absorb(&results.run);
        joined.run.started = joined.run.started.min(results.run.started);
        joined.retired_devices.extend(results.retired_devices.clone());
        results.tests.iter().for_each(|test| joined.add(test.clone()));
        joined.in_progress.extend(results.in_progress.clone());
        joined.cut_short.extend(results.cut_short.clone());
        if matches!(results.ending, Ending::FailFast | Ending::OutOfTime) && joined.ending != Ending::OutOfTime {
            joined.ending = results.ending.clone();
        }
    }
    joined
}

/// Refuses a folder whose clearing would destroy one of the shards.
pub fn check_out(shards: &[PathBuf], out: &Path) -> Result<()> {
    let Ok(real_out) = out.canonicalize() else { return Ok(()) };
    let is_in_the_way = |real: PathBuf| real == real_out || real.starts_with(real_out.join(LOGS));
    match shards.iter().find(|folder| folder.canonicalize().is_ok_and(is_in_the_way)) {
        Some(folder) => bail!("--out would overwrite the shard in {}; choose another", folder.display()),
        None => Ok(()),
    }
}

/// Fills the claimed folder with the parts' logs and the reports of `merged`. Gives warnings.
pub fn write(parts: &[ShardResults], merged: &Results, claim: &Claim) -> Result<Vec<String>> {
    claim.clear()?;
    let mut warnings = Vec::new();
    for part in parts {
        let tests = || part.results.tests.iter().chain(&part.results.in_progress);
        let started = tests().filter(|test| test.attempts.iter().any(|one| one.folder.is_some()));
        let cut_short = part.results.cut_short.iter().map(|attempt| attempt.test.as_str());
        let folders: IndexSet<_> = started.map(logs_of).chain(cut_short.clone().map(test_folder)).collect();
        let (found, lost): (Vec<_>, Vec<_>) = folders.into_iter().partition(|logs| part.folder.join(logs).is_dir());
        if !lost.is_empty() {
            warnings.push(format!("{} lacks the logs of {}", part.name(), crate::text::counted(lost.len(), "test")));
        }
        for test in tests().map(|test| test.id.label()).chain(cut_short.map(str::to_string)) {
            claim.remove_logs_of(&test)?;
        }
        let lacks_support = part.folder.join(SUPPORT).is_dir() && !claim.out.join(SUPPORT).exists();
        for logs in found.iter().map(String::as_str).chain(lacks_support.then_some(SUPPORT)) {
            copy_folder(&part.folder.join(logs), &claim.out.join(logs))?;
        }
    }
    crate::report::write_all(merged, &claim.out)?;
    Ok(warnings)
}

fn logs_of(test: &TestResult) -> String {
    let aside = earlier_folder(&test.id.label());
    let is_aside = test.attempts.iter().flat_map(|attempt| &attempt.folder).any(|folder| folder.starts_with(&aside));
    if is_aside { aside } else { test_folder(&test.id.label()) }
}

/// By hard links where it can, since a test's folder may hold a core file.
fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry.cannot("read", from)?;
        let (source, kind) = (entry.path(), entry.file_type());
        let copy = to.join(source.strip_prefix(from).cannot("copy", source)?);
        if kind.is_dir() || entry.depth() == 0 {
            files::create_folder(&copy)?;
        } else if kind.is_symlink() {
            fs::read_link(source)
                .and_then(|target| std::os::unix::fs::symlink(target, &copy))
                .cannot("copy", source)?;
        } else if kind.is_file() {
            fs::hard_link(source, &copy).or_else(|_| fs::copy(source, &copy).map(drop)).cannot("copy", source)?;
        }
    }
    Ok(())
}
