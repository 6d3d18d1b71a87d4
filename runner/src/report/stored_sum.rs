//! The results of a run as the lines of its `gdb.sum`, from whichever file the user names.

use super::dejagnu;
use crate::files::Cannot;
use crate::results::layout::RESULTS;
use crate::results::sum::Sum;
use crate::results::{self, Ending, Outcome, Results, Run, TestResult};
use anyhow::{Result, bail};
use std::path::Path;

const MAX_BYTES: u64 = 1 << 30;

pub struct StoredSum {
    pub sum: Sum,
    /// Absent if there is only a `gdb.sum`.
    pub run: Option<Run>,
    /// The tests that failed in each of several attempts, of which the `gdb.sum` has only the last.
    pub retried: Vec<TestResult>,
}

impl StoredSum {
    /// From a results folder, a `results.json`, a `gdb.sum`, or a folder that has only a `gdb.sum`.
    pub fn read(path: &Path) -> Result<Self> {
        let stored = match path.is_dir() {
            true if results::file::exist_in(path) => Self::of(results::file::read_folder(path)?),
            true if path.join(dejagnu::SUM).is_file() => return Self::read(&path.join(dejagnu::SUM)),
            true => bail!("{} has neither {RESULTS} nor {}", path.display(), dejagnu::SUM),
            false if path.extension().is_some_and(|extension| extension == "json") => {
                Self::of(results::file::read(path)?)
            }
            false => Self { sum: Sum::parse(&read_text(path)?), run: None, retried: Vec::new() },
        };
        if stored.sum.checks.is_empty() {
            bail!("{} holds no test results", path.display());
        }
        Ok(stored)
    }

    /// By way of the text, so that a folder and its `gdb.sum` cannot compare differently.
    pub fn of(results: Results) -> Self {
        let mut sum = Sum::parse(&dejagnu::sum_text(&results));
        if !matches!(results.ending, Ending::Complete | Ending::FailFast) {
            sum.incomplete = Some(results.why_unfinished());
        }
        let is_retried = |test: &TestResult| test.outcome == Outcome::Failed && test.attempts.len() > 1;
        Self { sum, run: Some(results.run), retried: results.tests.into_iter().filter(is_retried).collect() }
    }
}

/// A pipe will do, as from `<(xzcat gdb.sum.xz)`. Test names need not be UTF-8.
fn read_text(path: &Path) -> Result<String> {
    use std::io::Read;
    let file = std::fs::File::open(path).cannot("read", path)?;
    let mut bytes = Vec::new();
    let is_too_large = file.metadata().cannot("read", path)?.len() > MAX_BYTES
        || file.take(MAX_BYTES + 1).read_to_end(&mut bytes).cannot("read", path)? as u64 > MAX_BYTES;
    if is_too_large {
        bail!("{} is larger than the limit of 1 GiB", path.display());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
