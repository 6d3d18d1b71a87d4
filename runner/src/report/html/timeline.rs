//! When each device ran which test. Places and lengths are percentages of the whole run.

use super::{anchor, duration, row};
use crate::results::{Attempt, Outcome, Results, TestResult};
use crate::text::counted;
use serde::Serialize;
use std::collections::BTreeMap;

/// Like bars that together are no wider than this, about two pixels, are drawn as one.
const FINEST: f64 = 0.2;
const TICKS: usize = 4;

#[derive(Serialize)]
pub struct Timeline<'a> {
    lanes: Vec<Lane<'a>>,
    ticks: Vec<String>,
}

#[derive(Serialize)]
struct Lane<'a> {
    host: &'a str,
    /// `None` for the tests that needed no device.
    device: Option<&'a str>,
    busy: u32,
    /// More than one where tests ran side by side.
    tracks: Vec<Vec<Bar>>,
    /// When it left the pool, and why.
    retired: Option<(f64, &'a str)>,
}

#[derive(Serialize)]
struct Bar {
    left: f64,
    width: f64,
    kind: &'static str,
    anchor: String,
    title: String,
    others: Option<String>,
    #[serde(skip)]
    joined: usize,
}

type Use<'a> = (&'a TestResult, &'a Attempt);

struct Scale {
    start: f64,
    seconds: f64,
}

impl Scale {
    fn place(&self, time: f64) -> f64 {
        rounded((time - self.start) / self.seconds * 100.0).clamp(0.0, 100.0)
    }
}

fn rounded(percent: f64) -> f64 {
    (percent * 1000.0).round() / 1000.0
}

fn end(attempt: &Attempt) -> f64 {
    attempt.started + attempt.seconds
}

impl<'a> Timeline<'a> {
    /// `None` if no test started.
    pub fn new(results: &'a Results) -> Option<Self> {
        // The length comes first so that device 10 follows device 9.
        let key = |host: &'a str, device: Option<&'a str>| (host, device.map_or(usize::MAX, str::len), device);
        let mut uses: BTreeMap<_, Vec<Use>> = BTreeMap::new();
        for test in &results.tests {
            for attempt in test.attempts.iter().filter(|attempt| attempt.folder.is_some()) {
                let devices = attempt.devices.iter().map(|device| Some(device.as_str()));
                for device in devices.chain(attempt.devices.is_empty().then_some(None)) {
                    uses.entry(key(&attempt.host, device)).or_default().push((test, attempt));
                }
            }
        }
        let attempts = || uses.values().flatten().map(|(_, attempt)| *attempt);
        let start = attempts().map(|attempt| attempt.started).reduce(f64::min)?;
        let retirements = results.retired_devices.iter().map(|retirement| retirement.at);
        let seconds = attempts().map(end).chain(retirements).fold(start + 0.001, f64::max) - start;
        let scale = Scale { start, seconds };
        for retirement in &results.retired_devices {
            uses.entry(key(&retirement.host, Some(&retirement.device))).or_default();
        }
        let lanes = uses.into_iter().map(|((host, _, device), mut uses)| {
            uses.sort_by(|(_, one), (_, other)| one.started.total_cmp(&other.started));
            let retired = results.retired_devices.iter().find(|it| it.host == host && Some(&*it.device) == device);
            Lane {
                host,
                device,
                busy: (busy_seconds(&uses) / seconds * 100.0).round() as u32,
                tracks: tracks(&uses, &scale),
                retired: retired.map(|retirement| (scale.place(retirement.at), retirement.cause.as_str())),
            }
        });
        let ticks = (0..=TICKS).map(|tick| duration(seconds * tick as f64 / TICKS as f64));
        Some(Self { lanes: lanes.collect(), ticks: ticks.collect() })
    }
}

/// Time that tests share counts once. `uses` are in the order of their starts.
fn busy_seconds(uses: &[Use]) -> f64 {
    let (mut busy, mut counted_until) = (0.0, f64::MIN);
    for (_, attempt) in uses {
        busy += (end(attempt) - attempt.started.max(counted_until)).max(0.0);
        counted_until = counted_until.max(end(attempt));
    }
    busy
}

fn tracks(uses: &[Use], scale: &Scale) -> Vec<Vec<Bar>> {
    // Times are cut to milliseconds, so one test may seem to start just before the last ends.
    const SLACK: f64 = 0.002;
    let mut tracks: Vec<(f64, Vec<Bar>)> = Vec::new();
    for &(test, attempt) in uses {
        let bar = Bar::new(test, attempt, scale);
        match tracks.iter_mut().find(|(free_from, _)| *free_from <= attempt.started + SLACK) {
            Some((free_from, bars)) => {
                *free_from = end(attempt);
                if !bars.last_mut().is_some_and(|last| last.absorb(&bar)) {
                    bars.push(bar);
                }
            }
            None => tracks.push((end(attempt), vec![bar])),
        }
    }
    tracks.into_iter().map(|(_, bars)| bars).collect()
}

impl Bar {
    fn new(test: &TestResult, attempt: &Attempt, scale: &Scale) -> Self {
        let outcome = match test.outcome {
            Outcome::KnownFailure | Outcome::Incomplete | Outcome::Skipped => test.outcome,
            _ if !attempt.failed() => Outcome::Passed,
            // The failure was made good by a later attempt.
            Outcome::Flaky | Outcome::Passed => Outcome::Flaky,
            _ => Outcome::Failed,
        };
        let left = scale.place(attempt.started);
        Self {
            left,
            width: rounded(scale.place(end(attempt)) - left),
            kind: row::kind(outcome),
            anchor: anchor(&test.id.name),
            title: format!("{}, {}", test.id.name, duration(attempt.seconds)),
            others: None,
            joined: 0,
        }
    }

    /// Takes in the next bar if the eye could not tell them apart.
    fn absorb(&mut self, next: &Bar) -> bool {
        let width = rounded(next.left + next.width - self.left);
        let is_alike = self.kind == next.kind && width <= FINEST;
        if is_alike {
            (self.width, self.joined) = (width, self.joined + 1);
            self.others = Some(counted(self.joined, "other"));
        }
        is_alike
    }
}
