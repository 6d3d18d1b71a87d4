//! The checks that a crash or a hang took with it, so that it counts as one regression.
//!
//! Under wavetest they are missing from the new run. DejaGnu goes on, and each of them fails too.

use super::change::{Category, Change, category, classify, has_no_answer};
use super::pairing::Pair;
use crate::results::Status;
use crate::results::sum::Check;
use std::collections::HashMap;

/// Each is a position in the old or the new run, with the position of the new failure that is to blame.
pub struct CutOff {
    missing: HashMap<usize, usize>,
    failing: HashMap<usize, usize>,
    counts: HashMap<usize, usize>,
}

impl CutOff {
    pub fn find(old: &[Check], new: &[Check], pairs: &[Pair]) -> Self {
        let (mut in_new, mut before) = (vec![None; old.len()], vec![None; new.len()]);
        for pair in pairs {
            if let (Some(old_at), Some(new_at)) = *pair {
                in_new[old_at] = Some(new_at);
                before[new_at] = Some(&old[old_at]);
            }
        }
        let failing = failing_in_its_wake(new, &before);
        let mut missing = missing_after_it(old, new, &in_new, &before);
        for culprit in missing.values_mut() {
            *culprit = failing.get(culprit).copied().unwrap_or(*culprit);
        }
        let mut counts = HashMap::new();
        let results = failing.iter().filter(|(at, _)| new[**at].status().is_some());
        results.chain(&missing).for_each(|(_, culprit)| *counts.entry(*culprit).or_default() += 1);
        Self { missing, failing, counts }
    }

    pub fn contains(&self, (old, new): &Pair) -> bool {
        old.is_some_and(|at| self.missing.contains_key(&at)) || new.is_some_and(|at| self.failing.contains_key(&at))
    }

    /// How many checks the one at this position in the new run cut off.
    pub fn count_by(&self, culprit: usize) -> usize {
        self.counts.get(&culprit).copied().unwrap_or(0)
    }
}

fn is_new_failure(before: Option<&Check>, check: &Check) -> bool {
    category(Some(check)) == Category::Fails && classify(before, Some(check)) == Change::NewFailure
}

/// Of new failures in a row that have no answer, the first is to blame for the others.
fn failing_in_its_wake(new: &[Check], before: &[Option<&Check>]) -> HashMap<usize, usize> {
    let mut culprits = HashMap::new();
    let mut first: Option<usize> = None;
    for (at, check) in new.iter().enumerate() {
        if !has_no_answer(check) || check.is_unfinished_test() {
            first = None;
        } else if is_new_failure(before[at], check) {
            match first.filter(|first| may_follow_from(check, &new[*first])) {
                Some(first) => _ = culprits.insert(at, first),
                None => first = Some(at),
            }
        }
    }
    culprits
}

fn may_follow_from(check: &Check, first: &Check) -> bool {
    // The same step under other matrix values is another test's.
    let step = |check: &Check| check.name.rsplit(": ").next().map(str::to_string);
    let is_same_step = check.name != first.name && step(check) == step(first);
    check.file() == first.file() && check.board == first.board && !is_same_step
}

/// Passes that are missing are put down to a failure that comes just where they would have been.
fn missing_after_it(
    old: &[Check],
    new: &[Check],
    in_new: &[Option<usize>],
    before: &[Option<&Check>],
) -> HashMap<usize, usize> {
    let mut suspects: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, check) in new.iter().enumerate() {
        let fails_otherwise = before[at].is_some_and(|before| before.said != check.said || before.name != check.name);
        if is_new_failure(before[at], check) || has_no_answer(check) && fails_otherwise {
            suspects.entry(check.file()).or_default().push(at);
        }
    }
    let mut culprits = HashMap::new();
    let positions: Vec<usize> = (0..old.len()).collect();
    let is_same_part = |one: &usize, next: &usize| old[*one].file() == old[*next].file();
    for part in positions.chunk_by(is_same_part) {
        let Some(suspects) = suspects.get(old[part[0]].file()) else { continue };
        let mut from = 0;
        // Each stretch is some missing checks, and then one that the new run still has.
        for stretch in part.split_inclusive(|at| in_new[*at].is_some()) {
            let to = stretch.last().and_then(|last| in_new[*last]).unwrap_or(new.len());
            let last_suspect = suspects[..suspects.partition_point(|at| *at < to)].last();
            if let Some(&culprit) = last_suspect.filter(|at| **at >= from) {
                let is_lost = |at: &&usize| in_new[**at].is_none() && old[**at].status() == Some(Status::Pass);
                culprits.extend(stretch.iter().filter(is_lost).map(|at| (*at, culprit)));
            }
            from = to;
        }
    }
    culprits
}
