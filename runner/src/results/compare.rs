//! What changed between two runs, check by check.

mod change;
mod cut_off;
mod pairing;
#[cfg(test)]
mod tests;

pub use change::Change;
#[cfg(feature = "cli")]
pub use pairing::shorter_names;

use super::step::Status;
use super::sum::{Check, Said};
use crate::text::counted;
use change::{Category, category, classify, fails_worse};
use cut_off::CutOff;
use pairing::pair_up;
use std::collections::{BTreeMap, HashMap};

/// One check in the old run and in the new; at least one has it.
#[derive(Debug)]
pub struct Difference<'a> {
    pub old: Option<&'a Check>,
    pub new: Option<&'a Check>,
    /// How many later checks this failure kept from passing. They are not listed by themselves.
    pub cut_off: usize,
}

#[derive(Debug, Default)]
pub struct Comparison<'a> {
    pub changes: BTreeMap<Change, Vec<Difference<'a>>>,
    pub unchanged: usize,
    pub new_passes: usize,
}

impl<'a> Comparison<'a> {
    pub fn new(old_checks: &'a [Check], new_checks: &'a [Check]) -> Self {
        let skipped_files = wholly_skipped(new_checks);
        let pairs = pair_up(old_checks, new_checks);
        let cut_off = CutOff::find(old_checks, new_checks, &pairs);
        let mut comparison = Self::default();
        for pair in pairs.into_iter().filter(|pair| !cut_off.contains(pair)) {
            let (old, new) = (pair.0.map(|at| &old_checks[at]), pair.1.map(|at| &new_checks[at]));
            // A file that is skipped gives one result in place of all its checks.
            let new = new.or_else(|| skipped_files.get(old?.file()).copied());
            let cut_off = pair.1.map_or(0, |at| cut_off.count_by(at));
            let change = match (old.map(Check::status), new.map(Check::status)) {
                _ if cut_off > 0 || old.zip(new).is_some_and(|(old, new)| fails_worse(old, new)) => Change::NewFailure,
                (before, after) if before == after => {
                    comparison.unchanged += 1;
                    continue;
                }
                (None, Some(Some(Status::Pass))) => {
                    comparison.new_passes += 1;
                    continue;
                }
                _ => classify(old, new),
            };
            comparison.changes.entry(change).or_default().push(Difference { old, new, cut_off });
        }
        comparison
    }

    pub fn regressions(&self) -> usize {
        self.changes.iter().filter(|(change, _)| change.is_regression()).map(|(_, listed)| listed.len()).sum()
    }
}

impl Difference<'_> {
    /// "PASS -> FAIL: a.exp: print x".
    pub fn line(&self) -> String {
        let Self { old, new, cut_off } = *self;
        let word =
            |check: Option<&Check>, absent| check.map_or(absent, |check| check.status().map_or("ERROR", Status::word));
        // The new name has the remark, as in "(timeout)", unless it is that of a whole file's skip.
        let named = if category(new) == Category::Skipped { old.or(new) } else { new.or(old) };
        let name = match named {
            Some(Check { said: Said::Error(text), name, .. }) => format!("{name}: {text}"),
            Some(Check { name, .. }) => name.clone(),
            None => String::new(),
        };
        let rest = if cut_off > 0 { format!(", which cut off {}", counted(cut_off, "check")) } else { String::new() };
        format!("{} -> {}: {name}{rest}", word(old, "new"), word(new, "gone"))
    }
}

/// The first result of each file that has nothing but skips.
fn wholly_skipped(checks: &[Check]) -> HashMap<&str, &Check> {
    let (skips, others): (Vec<_>, Vec<_>) = checks.iter().partition(|check| category(Some(check)) == Category::Skipped);
    let mut files: HashMap<_, _> = skips.into_iter().rev().map(|check| (check.file(), check)).collect();
    others.iter().for_each(|check| _ = files.remove(check.file()));
    files
}
