//! Devices on which tests fail that pass elsewhere.
//!
//! Only devices of one architecture are compared, and a test that fails on several says nothing about any.

use super::chance;
use super::load::RunSummary;
use super::sample::{Sample, by_arch, only_failing_device};
use super::streaks;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// A device is blamed if chance explains its failures less often than this.
const BAD_BY_CHANCE: f64 = 0.01;
/// The same, for the failures of a single test.
const FOLLOWS_BY_CHANCE: f64 = 0.02;

#[derive(Debug, Default, Serialize)]
pub struct BadDevice {
    pub device: String,
    /// The first and last run in which it made tests fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<[String; 2]>,
    /// Of the attempts that it had in those runs.
    pub failures: usize,
    pub attempts: usize,
    pub tests: Vec<String>,
    /// The runs in which it failed its probe and left the pool.
    pub retired_in: Vec<String>,
}

/// A device whose failures chance does not explain.
struct Suspect {
    device: Arc<str>,
    runs: RangeInclusive<usize>,
    tests: BTreeSet<usize>,
    chance: f64,
}

/// Also takes their attempts out of `tests`, so that no test is called flaky for them.
pub fn find_and_discount(tests: &mut [Vec<Sample>], names: &[String], runs: &[RunSummary]) -> Vec<BadDevice> {
    let mut bad: BTreeMap<String, BadDevice> = BTreeMap::new();
    while let Some(suspect) = Failures::new(tests).worst(|device| !bad.contains_key(device)) {
        let mut found = BadDevice {
            device: suspect.device.to_string(),
            runs: Some([suspect.runs.start(), suspect.runs.end()].map(|run| runs[*run].name.clone())),
            tests: suspect.tests.iter().map(|test| names[*test].clone()).collect(),
            ..BadDevice::default()
        };
        for sample in tests.iter_mut().flatten().filter(|sample| suspect.runs.contains(&sample.run)) {
            for attempt in sample.tries.extract_if(.., |attempt| attempt.device.as_ref() == Some(&suspect.device)) {
                found.attempts += 1;
                found.failures += usize::from(attempt.failed);
            }
        }
        bad.insert(found.device.clone(), found);
    }
    for run in runs {
        for device in &run.retired_devices {
            let found = bad.entry(device.clone()).or_default();
            found.device.clone_from(device);
            found.retired_in.push(run.name.clone());
        }
    }
    bad.into_values().collect()
}

/// The failures that a device may be to blame for.
#[derive(Default)]
struct Failures<'a> {
    /// By test: its samples on one architecture, without the runs in which it was broken.
    sporadic: Vec<(usize, Vec<&'a Sample>)>,
    /// By test: runs in a row in which it failed, and had only one device.
    confined: Vec<(usize, Vec<&'a Sample>)>,
    /// By run and architecture: how many attempts each device had.
    load: HashMap<(usize, &'a str), HashMap<&'a Arc<str>, usize>>,
}

impl<'a> Failures<'a> {
    fn new(tests: &'a [Vec<Sample>]) -> Self {
        let mut found = Self::default();
        for (test, samples) in tests.iter().enumerate() {
            for sample in samples {
                for device in sample.tries.iter().filter_map(|attempt| attempt.device.as_ref()) {
                    *found.load.entry((sample.run, &sample.arch)).or_default().entry(device).or_default() += 1;
                }
            }
            for series in by_arch(samples).into_values() {
                let broken = streaks::broken(&series);
                let streaks = broken.iter().map(|streak| &series[streak.clone()]);
                let confined = streaks.filter(|streak| only_failing_device(streak).is_some());
                found.confined.extend(confined.map(|streak| (test, streak.to_vec())));
                let rest = streaks::outside(&series, &broken);
                if rest.iter().any(|sample| sample.failures() > 0) {
                    found.sporadic.push((test, rest));
                }
            }
        }
        found
    }

    fn worst(&self, is_new: impl Fn(&str) -> bool) -> Option<Suspect> {
        let devices: BTreeSet<&Arc<str>> = self.load.values().flat_map(|load| load.keys().copied()).collect();
        let suspects = devices.iter().filter(|device| is_new(device)).filter_map(|device| self.weigh(device));
        // The more devices there are, the likelier it is that one of them looks bad by chance.
        let guilty = suspects.filter(|it| it.tests.len() > 1 && it.chance * (devices.len() as f64) < BAD_BY_CHANCE);
        guilty.min_by(|one, other| one.chance.total_cmp(&other.chance))
    }

    /// From its first failure to its last. A flaky test fails there at any time, so the tests that fail
    /// nowhere else decide.
    fn bad_runs(&self, device: &Arc<str>) -> Option<RangeInclusive<usize>> {
        let all = || self.sporadic.iter().chain(&self.confined).map(|(_, samples)| samples);
        let only_here = all().filter(|samples| only_failing_device(samples) == Some(device));
        span_of_failures(only_here.flatten().copied(), device)
            .or_else(|| span_of_failures(all().flatten().copied(), device))
    }

    fn weigh(&self, device: &Arc<str>) -> Option<Suspect> {
        let runs = self.bad_runs(device)?;
        let (mut hits, mut failures, mut expected, mut tests) = (0, 0, 0.0, BTreeSet::new());
        for (test, samples) in &self.sporadic {
            let count = Count::of(samples.iter().copied().filter(|sample| runs.contains(&sample.run)), device);
            if count.failures_here > 0 {
                tests.insert(*test);
            }
            if count.here > 0 && count.here < count.attempts {
                hits += count.failures_here;
                failures += count.failures;
                expected += count.failures as f64 * count.here as f64 / count.attempts as f64;
            }
        }
        // Such a test counts once: after a real regression it would fail there again and again too.
        for (test, streak) in self.confined.iter().filter(|(_, streak)| runs.contains(&streak[0].run)) {
            let share = self.share_of(device, streak[0]);
            if share > 0.0 && share < 1.0 {
                failures += 1;
                expected += share;
                if only_failing_device(streak) == Some(device) {
                    hits += 1;
                    tests.insert(*test);
                }
            }
        }
        Some(Suspect { device: device.clone(), runs, tests, chance: chance::at_least(hits, failures, expected) })
    }

    /// The device's share of all attempts in the sample's run and on its architecture.
    fn share_of(&self, device: &Arc<str>, sample: &Sample) -> f64 {
        let Some(load) = self.load.get(&(sample.run, &sample.arch)) else { return 0.0 };
        load.get(device).copied().unwrap_or(0) as f64 / load.values().sum::<usize>() as f64
    }
}

fn span_of_failures<'a>(samples: impl Iterator<Item = &'a Sample>, device: &Arc<str>) -> Option<RangeInclusive<usize>> {
    let failed_here = |sample: &&Sample| sample.tries.iter().any(|it| it.failed && it.device.as_ref() == Some(device));
    let runs: BTreeSet<usize> = samples.filter(failed_here).map(|sample| sample.run).collect();
    Some(*runs.first()?..=*runs.last()?)
}

/// A test's attempts, and those of them that were on one device.
#[derive(Default)]
struct Count {
    attempts: usize,
    failures: usize,
    here: usize,
    failures_here: usize,
}

impl Count {
    fn of<'a>(samples: impl Iterator<Item = &'a Sample>, device: &Arc<str>) -> Self {
        let mut count = Self::default();
        for attempt in samples.flat_map(|sample| &sample.tries) {
            let is_here = attempt.device.as_ref() == Some(device);
            count.attempts += 1;
            count.failures += usize::from(attempt.failed);
            count.here += usize::from(is_here);
            count.failures_here += usize::from(is_here && attempt.failed);
        }
        count
    }
}

/// One test's failures, where they are all on one device.
#[derive(Debug, Serialize)]
pub struct OnDevice {
    pub device: String,
    pub since: String,
    pub failures: usize,
    /// On that device.
    pub attempts: usize,
    pub passes_elsewhere: usize,
}

/// `series` is a test's samples on one architecture.
pub fn followed_by(series: &[&Sample], runs: &[RunSummary]) -> Option<OnDevice> {
    let device = only_failing_device(series)?;
    let bad_runs = span_of_failures(series.iter().copied(), device)?;
    let count_in = |is_in: &dyn Fn(usize) -> bool| Count::of(series.iter().copied().filter(|it| is_in(it.run)), device);
    let (always, meanwhile) = (count_in(&|_| true), count_in(&|run| bad_runs.contains(&run)));
    let since = count_in(&|run| run >= *bad_runs.start());

    let chance_of = |count: &Count| chance::all_on_device(count.failures, count.here, count.attempts);
    let devices: BTreeSet<_> = series.iter().flat_map(|sample| &sample.tries).map(|it| &it.device).collect();
    let chance = chance_of(&always).min(chance_of(&meanwhile)) * devices.len() as f64;
    let passes_elsewhere = since.attempts - since.here;
    (passes_elsewhere > 0 && chance < FOLLOWS_BY_CHANCE).then(|| OnDevice {
        device: device.to_string(),
        since: runs[*bad_runs.start()].name.clone(),
        failures: since.failures,
        attempts: since.here,
        passes_elsewhere,
    })
}
