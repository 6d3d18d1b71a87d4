//! Tells a test that was broken for a while from a flaky one that failed a few times in a row.

use super::sample::Sample;
use std::ops::Range;

/// A streak is put down to flakiness if the test's other failures give it at least this chance.
const LATEST_BY_CHANCE: f64 = 0.01;
/// The same for a streak that has ended, which could have begun in any run.
const EARLIER_BY_CHANCE: f64 = 0.05;
/// A test that passes again after failing in one run was broken only if it failed this often there.
const FAILURES_IN_ONE_RUN: usize = 3;

/// The stretches of `series` in which the test was broken, oldest first.
pub fn broken(series: &[&Sample]) -> Vec<Range<usize>> {
    let mut streaks = Vec::new();
    let mut start = 0;
    for chunk in series.chunk_by(|one, next| one.always_failed() == next.always_failed()) {
        if chunk[0].always_failed() {
            streaks.push(start..start + chunk.len());
        }
        start += chunk.len();
    }
    let attempts_in = |samples: &[&Sample]| samples.iter().map(|sample| sample.tries.len()).sum::<usize>();
    // A streak counts once, so that two long ones do not make each other look like flakiness.
    let sporadic = series.iter().filter(|sample| sample.has_pass()).map(|sample| sample.failures()).sum::<usize>();
    let (mut failures, mut attempts) = (sporadic + streaks.len(), attempts_in(series));

    streaks.sort_by_key(|streak| std::cmp::Reverse(attempts_in(&series[streak.clone()])));
    let mut broken = Vec::new();
    for streak in streaks {
        let length = attempts_in(&series[streak.clone()]);
        let rate_elsewhere = (failures - 1) as f64 / (attempts - length).max(1) as f64;
        let chance = rate_elsewhere.powf(length as f64);
        let is_broken = if streak.end == series.len() {
            chance < LATEST_BY_CHANCE
        } else {
            (streak.len() > 1 || length >= FAILURES_IN_ONE_RUN) && chance * (series.len() as f64) < EARLIER_BY_CHANCE
        };
        if is_broken {
            (failures, attempts) = (failures - 1, attempts - length);
            broken.push(streak);
        }
    }
    broken.sort_by_key(|streak| streak.start);
    broken
}

/// The samples outside the `broken` stretches.
pub fn outside<'a>(series: &[&'a Sample], broken: &[Range<usize>]) -> Vec<&'a Sample> {
    let is_outside = |index: &usize| !broken.iter().any(|streak| streak.contains(index));
    (0..series.len()).filter(is_outside).map(|index| series[index]).collect()
}
