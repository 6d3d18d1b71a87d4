//! What one test's samples show.

use super::devices::{self, OnDevice};
use super::load::RunSummary;
use super::sample::{Sample, State, by_arch, only_failing_device};
use super::speed::{self, Slower};
use super::streaks;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// With fewer failures than this, it is no surprise if they are all on one architecture.
const FAILURES_TO_FOLLOW_ARCH: usize = 3;

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing: Option<Failing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<Unchecked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaky: Option<Flaky>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows_device: Option<OnDevice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slower: Option<Slower>,
    /// The latest time that it was broken and then passed again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Fixed>,
}

#[derive(Debug, Serialize)]
pub struct Failing {
    pub since: String,
    /// In how many runs.
    pub runs: usize,
    pub last_pass: Option<String>,
    /// The labels that differ between those two runs, and `debugger` if its version does.
    pub between: BTreeMap<String, [Option<String>; 2]>,
    /// There if the latest run has no result of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run: Option<String>,
    /// Where it fails, if it has passed on another architecture since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only_on_arch: Vec<String>,
    /// There if it has had only this device since, though the test had others before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_tried_on: Option<String>,
    /// Where it was failing already when it broke here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_on_arch: Vec<String>,
    pub is_known: bool,
    /// The latest.
    pub cause: String,
    /// There if it failed for another cause at first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause_changed: Option<CauseChange>,
}

#[derive(Debug, Serialize)]
pub struct CauseChange {
    pub first_cause: String,
    /// The first of the latest runs in a row that have the present cause.
    pub since: String,
    pub between: BTreeMap<String, [Option<String>; 2]>,
}

/// A test that used to pass, and now gives no verdict.
#[derive(Debug, Serialize)]
pub struct Unchecked {
    pub state: State,
    pub since: String,
    pub last_pass: String,
    pub between: BTreeMap<String, [Option<String>; 2]>,
}

#[derive(Debug, Serialize)]
pub struct Flaky {
    /// Of its attempts in the runs in which it was not broken.
    pub failures: usize,
    pub attempts: usize,
    pub first: String,
    pub last: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_on_arch: Option<String>,
    pub cause: String,
}

#[derive(Debug, Serialize)]
pub struct Fixed {
    pub first_failure: String,
    pub last_failure: String,
    pub first_pass: String,
    pub between: BTreeMap<String, [Option<String>; 2]>,
}

impl Findings {
    pub fn new(samples: &[Sample], runs: &[RunSummary]) -> Self {
        let mut findings = Self { slower: speed::slower(samples, runs), ..Self::default() };
        let (mut still_broken, mut others, mut fixed) = (Vec::new(), Vec::new(), Vec::new());
        for series in by_arch(samples).into_values() {
            if let Some(on_device) = devices::followed_by(&series, runs) {
                findings.follows_device = Some(on_device);
                continue;
            }
            let broken = streaks::broken(&series);
            for streak in &broken {
                match series.get(streak.end) {
                    Some(pass) => fixed.push([series[streak.start], series[streak.end - 1], pass]),
                    None => still_broken.push(series[streak.clone()].to_vec()),
                }
            }
            others.extend(streaks::outside(&series, &broken));
        }
        others.sort_by_key(|sample| sample.run);
        findings.failing = Failing::new(&still_broken, samples, runs);
        findings.unchecked = Unchecked::new(samples, runs);
        findings.flaky = Flaky::new(&others, runs);
        if let Some([first, last, pass]) =
            fixed.into_iter().max_by_key(|[.., pass]| pass.run).filter(|_| still_broken.is_empty())
        {
            let name = |sample: &Sample| runs[sample.run].name.clone();
            let between = between(&runs[last.run], &runs[pass.run]);
            findings.fixed =
                Some(Fixed { first_failure: name(first), last_failure: name(last), first_pass: name(pass), between });
        }
        findings
    }
}

impl Failing {
    /// `streaks` has the samples since it broke, for each architecture where it is still broken.
    fn new(streaks: &[Vec<&Sample>], samples: &[Sample], runs: &[RunSummary]) -> Option<Self> {
        let passes = || samples.iter().filter(|sample| sample.has_pass());
        // A streak that began while another architecture still passed is an older story than that one's.
        let is_broken_there = |pass: &&Sample| streaks.iter().any(|streak| streak[0].arch == pass.arch);
        let latest_pass = passes().rfind(is_broken_there).map(|pass| pass.run);
        let (earlier, latest): (Vec<_>, Vec<_>) = streaks.iter().partition(|streak| Some(streak[0].run) < latest_pass);
        let mut streak: Vec<&Sample> = latest.into_iter().flatten().copied().collect();
        streak.sort_by_key(|sample| sample.run);

        let (first, last) = (streak.first()?, streak.last()?);
        let broken_on: BTreeSet<&str> = streak.iter().map(|sample| &*sample.arch).collect();
        let passes_elsewhere = passes().any(|pass| pass.run > first.run && !broken_on.contains(&*pass.arch));
        // Then a pass on another architecture says nothing about when it broke.
        let counts = |pass: &&Sample| !passes_elsewhere || broken_on.contains(&*pass.arch);
        let last_pass = passes().filter(counts).rfind(|pass| pass.run < first.run).map(|pass| &runs[pass.run]);

        let had_another = |device: &&_| {
            samples.iter().flat_map(|it| &it.tries).any(|it| it.device.as_ref().is_some_and(|other| other != *device))
        };
        let has_result = |sample: &&Sample| !matches!(sample.state, State::Skipped | State::NotRun);
        let latest = samples.iter().rfind(has_result)?.run;
        Some(Self {
            since: runs[first.run].name.clone(),
            runs: streak.len(),
            last_pass: last_pass.map(|run| run.name.clone()),
            between: last_pass.map(|pass| between(pass, &runs[first.run])).unwrap_or_default(),
            last_run: (latest + 1 < runs.len()).then(|| runs[latest].name.clone()),
            only_on_arch: broken_on.iter().filter(|_| passes_elsewhere).map(ToString::to_string).collect(),
            only_tried_on: only_failing_device(&streak).filter(had_another).map(ToString::to_string),
            earlier_on_arch: earlier.iter().map(|streak| streak[0].arch.to_string()).collect(),
            is_known: last.state == State::Known,
            cause: last.cause.clone().unwrap_or_default(),
            cause_changed: CauseChange::new(&streak, runs),
        })
    }
}

impl CauseChange {
    fn new(streak: &[&Sample], runs: &[RunSummary]) -> Option<Self> {
        let (first, last) = (streak.first()?, streak.last()?);
        let other =
            streak.iter().rposition(|sample| sample.cause != last.cause).filter(|_| first.cause != last.cause)?;
        let (before, after) = (&runs[streak[other].run], &runs[streak[other + 1].run]);
        Some(Self { first_cause: first.cause.clone()?, since: after.name.clone(), between: between(before, after) })
    }
}

impl Unchecked {
    fn new(samples: &[Sample], runs: &[RunSummary]) -> Option<Self> {
        let last_pass = samples.iter().rfind(|sample| !matches!(sample.state, State::Skipped | State::NotRun))?;
        let passed_in = &runs[last_pass.run];
        let mut later = Vec::new();
        for (index, run) in runs.iter().enumerate().skip(last_pass.run + 1) {
            let state = samples.iter().rfind(|sample| sample.run == index).map_or(State::Absent, |sample| sample.state);
            if run.setting == passed_in.setting && (state != State::Absent || !run.is_partial) {
                later.push((run, state));
            }
        }
        // One run that was cut short is named by itself.
        if !last_pass.has_pass() || matches!(later[..], [(_, State::NotRun)]) {
            return None;
        }
        let (&(first, _), &(_, state)) = (later.first()?, later.last()?);
        Some(Self {
            state,
            since: first.name.clone(),
            last_pass: passed_in.name.clone(),
            between: between(passed_in, first),
        })
    }
}

impl Flaky {
    fn new(samples: &[&Sample], runs: &[RunSummary]) -> Option<Self> {
        let failed: Vec<&&Sample> = samples.iter().filter(|sample| sample.failures() > 0).collect();
        let (first, last) = (failed.first()?, failed.last()?);
        let passes_elsewhere = samples.iter().filter(|sample| sample.arch != first.arch).count();
        let follows_arch = failed.iter().all(|sample| sample.arch == first.arch)
            && failed.len().min(passes_elsewhere) >= FAILURES_TO_FOLLOW_ARCH;
        Some(Self {
            failures: failed.iter().map(|sample| sample.failures()).sum(),
            attempts: samples.iter().map(|sample| sample.tries.len()).sum(),
            first: runs[first.run].name.clone(),
            last: runs[last.run].name.clone(),
            only_on_arch: follows_arch.then(|| first.arch.to_string()),
            cause: last.cause.clone().unwrap_or_default(),
        })
    }
}

fn between(earlier: &RunSummary, later: &RunSummary) -> BTreeMap<String, [Option<String>; 2]> {
    let mut changes = BTreeMap::new();
    changes.insert("debugger".to_string(), [earlier, later].map(|run| Some(run.debugger.clone())));
    for key in earlier.labels.keys().chain(later.labels.keys()) {
        changes.insert(key.clone(), [earlier, later].map(|run| run.labels.get(key).cloned()));
    }
    changes.retain(|_, [before, after]| before != after);
    changes
}
