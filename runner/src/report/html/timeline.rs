//! When each device ran which test. Places and lengths are percentages of the whole run.

use super::time_scale::Scale;
use super::words::duration;
use super::{address, attempt, row};
use crate::results::{Attempt, Outcome, Results, TestResult};
use crate::text::counted;
use serde::Serialize;
use std::collections::BTreeMap;

/// A narrower bar could not be clicked.
const NARROWEST: f64 = 0.6;
/// In a track with more, neighbours of one kind are drawn as one.
const MAX_BARS: usize = 120;
/// Further pauses are shortened too, but have no mark.
const MAX_PAUSES: usize = 20;
const TICKS: usize = 4;

#[derive(Serialize)]
pub struct Timeline<'a> {
    lanes: Vec<Lane<'a>>,
    ticks: Vec<String>,
    pauses: Vec<Pause>,
    /// Their whole length.
    paused: Option<String>,
}

#[derive(Serialize)]
struct Pause {
    left: f64,
    width: f64,
    length: String,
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

fn rounded(percent: f64) -> f64 {
    (percent * 1000.0).floor() / 1000.0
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
        if uses.is_empty() {
            return None;
        }
        let attempts = uses.values().flatten().map(|(_, attempt)| attempt.started..end(attempt));
        let retirements = results.retired_devices.iter().map(|retirement| retirement.at..retirement.at);
        let scale = Scale::new(attempts.chain(retirements).collect())?;
        for retirement in &results.retired_devices {
            uses.entry(key(&retirement.host, Some(&retirement.device))).or_default();
        }
        let lanes = uses.into_iter().map(|((host, _, device), mut uses)| {
            uses.sort_by(|(_, one), (_, other)| one.started.total_cmp(&other.started));
            let retired = results.retired_devices.iter().find(|it| it.host == host && Some(&*it.device) == device);
            Lane {
                host,
                device,
                busy: (busy_seconds(&uses) / scale.seconds() * 100.0).round() as u32,
                tracks: tracks(&uses, &scale),
                retired: retired.map(|retirement| (rounded(scale.place(retirement.at)), retirement.cause.as_str())),
            }
        });
        let ticks = (0..=TICKS).map(|tick| duration(scale.seconds_at(100.0 * tick as f64 / TICKS as f64)));
        let pauses = scale.pauses.iter().take(MAX_PAUSES).map(|pause| {
            let (left, right) = (scale.place(pause.start), scale.place(pause.end));
            Pause { left: rounded(left), width: rounded(right - left), length: duration(pause.end - pause.start) }
        });
        let paused = scale.pauses.iter().map(|pause| pause.end - pause.start).reduce(|sum, next| sum + next);
        Some(Self {
            lanes: lanes.collect(),
            ticks: ticks.collect(),
            pauses: pauses.collect(),
            paused: paused.map(duration),
        })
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
                bars.push(bar);
            }
            None => tracks.push((end(attempt), vec![bar])),
        }
    }
    tracks.into_iter().map(|(_, bars)| side_by_side(thinned(bars))).collect()
}

/// Joins ever wider neighbours until the track has room. Passes go first, so that a failure keeps its own bar.
fn thinned(mut bars: Vec<Bar>) -> Vec<Bar> {
    for only_passes in [true, false] {
        let mut widest = NARROWEST;
        while bars.len() > MAX_BARS && widest < 200.0 {
            bars.dedup_by(|next, bar| (!only_passes || bar.kind == "passed") && bar.absorb(next, widest));
            widest *= 2.0;
        }
    }
    bars
}

/// Widens the bars that are too narrow, and moves their neighbours so that no two overlap.
fn side_by_side(mut bars: Vec<Bar>) -> Vec<Bar> {
    let narrowest = NARROWEST.min(100.0 / bars.len() as f64);
    let mut free_from = 0.0_f64;
    for bar in &mut bars {
        let right = bar.left + bar.width;
        bar.left = bar.left.max(free_from);
        bar.width = (right - bar.left).max(narrowest);
        free_from = bar.left + bar.width;
    }
    // That may have pushed the last ones over the edge.
    let mut free_until = 100.0_f64;
    for bar in bars.iter_mut().rev() {
        let right = free_until.min(bar.left + bar.width);
        free_until = bar.left.min(right - narrowest);
        (bar.left, bar.width) = (rounded(free_until), rounded(right - free_until));
    }
    bars
}

impl Bar {
    fn new(test: &TestResult, attempt: &Attempt, scale: &Scale) -> Self {
        let kind = match (attempt::kind(attempt), test.outcome) {
            // The failure was made good by a later attempt.
            ("failed", Outcome::Flaky | Outcome::Incomplete) => "flaky",
            ("failed", _) => row::kind(test),
            ("passed", Outcome::Incomplete) => "incomplete",
            (kind, _) => kind,
        };
        let name = test.id.label();
        let number = test.attempts.iter().position(|other| std::ptr::eq(other, attempt)).map(|index| index + 1);
        let (anchor, title) = match number.filter(|_| test.attempts.len() > 1) {
            Some(number) => (address::of_attempt(&name, number), format!("{name}, attempt {number}")),
            None => (address::of_test(&name), name),
        };
        let left = scale.place(attempt.started);
        let title = format!("{title}, {}", duration(attempt.seconds));
        Self { left, width: scale.place(end(attempt)) - left, kind, anchor, title, others: None, joined: 0 }
    }

    /// Takes in the next bar if it is of the same kind, and together they are no wider than `widest`.
    fn absorb(&mut self, next: &Bar, widest: f64) -> bool {
        let width = next.left + next.width - self.left;
        let is_alike = self.kind == next.kind && width <= widest;
        if is_alike {
            (self.width, self.joined) = (width, self.joined + next.joined + 1);
            self.others = Some(counted(self.joined, "other"));
        }
        is_alike
    }
}
