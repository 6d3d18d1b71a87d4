//! Whether a test is getting slower.

use super::load::RunSummary;
use super::sample::Sample;
use serde::Serialize;

/// So many passes in a row must be slow, so that one busy night is not enough.
const RECENT: usize = 3;
const FACTOR: f64 = 1.5;
const MIN_EXTRA_SECONDS: f64 = 1.0;

#[derive(Debug, Serialize)]
pub struct Slower {
    pub since: String,
    /// The median of the older half of its passes.
    pub seconds_before: f64,
    pub seconds_now: f64,
}

/// Only passes on its latest architecture are compared: a timeout says nothing about speed.
pub fn slower(samples: &[Sample], runs: &[RunSummary]) -> Option<Slower> {
    let arch = &samples.iter().rfind(|sample| sample.seconds.is_some())?.arch;
    let on_arch = samples.iter().filter(|sample| sample.arch == *arch);
    let passes: Vec<(usize, f64)> = on_arch.filter_map(|sample| Some((sample.run, sample.seconds?))).collect();
    if passes.len() < 2 * RECENT {
        return None;
    }
    let before = median(&passes[..passes.len() / 2]);
    let is_slow = |seconds: f64| seconds >= before * FACTOR && seconds >= before + MIN_EXTRA_SECONDS;
    let slow = passes.iter().rev().take_while(|(_, seconds)| is_slow(*seconds)).count();
    (slow >= RECENT).then(|| Slower {
        since: runs[passes[passes.len() - slow].0].name.clone(),
        seconds_before: before,
        seconds_now: median(&passes[passes.len() - RECENT..]),
    })
}

fn median(passes: &[(usize, f64)]) -> f64 {
    let mut seconds: Vec<f64> = passes.iter().map(|(_, seconds)| *seconds).collect();
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}
