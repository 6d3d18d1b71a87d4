//! `--bless`: writing expected files from real replies.

use super::{Executor, explain, rewrite};
use crate::diagnostics::source::Source;
use crate::files;
use crate::matching::expected::ExpectedFile;
use crate::results::{Failure, FailureKind};
use crate::scenario::model::Checks;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What one run has done to expected files. All its workers share it.
#[derive(Default)]
pub struct Blessings(Mutex<Ledger>);

#[derive(Default)]
struct Ledger {
    claims: HashMap<PathBuf, Claim>,
    unreported: Vec<Change>,
}

/// A file that has been made to fit a reply in this run, or was found to fit one.
struct Claim {
    test: String,
    /// What the file held before the run, if it was there.
    original: Option<Vec<u8>>,
    is_rewritten: bool,
    /// Two replies wanted different things of it, so it stays as it was.
    is_disputed: bool,
}

pub struct Change {
    pub summary: String,
    pub diff: String,
}

impl Blessings {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The changes since the last call.
    pub fn take_changes(&self) -> Vec<Change> {
        std::mem::take(&mut self.ledger().unreported)
    }
}

impl Ledger {
    /// Puts the file back, so that the outcome does not depend on which test came first.
    fn dispute(&mut self, path: &Path, name: &str) -> Result<(), Failure> {
        let Some(claim) = self.claims.get_mut(path) else { return Ok(()) };
        claim.is_disputed = true;
        if std::mem::take(&mut claim.is_rewritten) {
            let restored = match &claim.original {
                Some(bytes) => files::replace_with(path, bytes),
                None => files::remove(path),
            };
            restored.map_err(|error| FailureKind::Environment.failure(error.to_string()))?;
            self.unreported.push(Change { summary: format!("put {name} back as it was"), diff: String::new() });
        }
        let mut failure =
            FailureKind::Mismatch.failure(format!("not blessed: {} had a different reply for {name}", claim.test));
        failure.notes.push("give each its own file, as in \"x-${N}.txt\", or write a hole for what differs".into());
        Err(failure)
    }
}

impl<'a> Executor<'a> {
    /// A step that is expected to fail would have its bug blessed, so it is judged as usual.
    pub(super) fn blessings(&self) -> Option<&'a Blessings> {
        self.context.blessings.filter(|_| self.excused.is_none())
    }

    /// Makes the step's expected file fit `reply`, which has passed the step's other checks.
    pub(super) fn bless(&mut self, checks: &Checks, reply: &str) -> Result<(), Failure> {
        let (Some(blessings), Some(name)) = (self.blessings(), &checks.expect_file) else { return Ok(()) };
        let (path, name) = self.locate_expected(name)?;
        // Write through a link, and know one file under two names.
        let path = path.canonicalize().unwrap_or(path);
        let mut ledger = blessings.ledger();
        let original = std::fs::read(&path).ok();
        let old_text = if path.exists() {
            files::read_text(&path).map_err(|error| FailureKind::Environment.failure(error.to_string()))?
        } else {
            String::new()
        };
        let old = parse(&name, &old_text)?;
        self.prepare(old.lines.iter().flatten())?;
        let fits = path.exists() && old.compile(&self.vars)?.matches(reply);
        if !fits {
            self.refuse_crash(checks, &old_text, reply)?;
        }
        match ledger.claims.get(&path) {
            Some(claim) if fits && !claim.is_disputed => return Ok(()),
            Some(_) => return ledger.dispute(&path, &name).map_err(|failure| failure.actual(reply)),
            None => {}
        }
        if !fits {
            let new_text = rewrite::fitted(&old, reply, &self.vars, &self.context.target.spec.wording)?;
            if new_text.len() as u64 > files::MAX_TEXT_BYTES {
                return Err(FailureKind::Limit.failure("not blessed: an expected file may hold at most 8 MiB"));
            }
            if !parse(&name, &new_text)?.compile(&self.vars)?.matches(reply) {
                let message = "not blessed: the file would not match; does wavetest.toml redefine a built-in pattern?";
                return Err(FailureKind::Mismatch.failure(message).expected(&new_text).actual(reply));
            }
            files::replace_with(&path, &new_text)
                .map_err(|error| FailureKind::Environment.failure(error.to_string()))?;
            let [old_lines, new_lines] = [&old_text, &new_text].map(|text| text.lines().collect::<Vec<_>>());
            let summary = format!("blessed {name} from {}", self.test.name);
            ledger.unreported.push(Change { summary, diff: explain::line_diff(&old_lines, &new_lines) });
        }
        ledger
            .claims
            .insert(path, Claim { test: self.test.name.clone(), original, is_rewritten: !fits, is_disputed: false });
        Ok(())
    }

    /// A test that is about a crash says so, by naming the signal in the file or in `expect`.
    fn refuse_crash(&self, checks: &Checks, old_text: &str, reply: &str) -> Result<(), Failure> {
        let is_named = |signal: &&str| {
            old_text.contains(signal) || checks.expect.iter().any(|pattern| pattern.template.written().contains(signal))
        };
        let failures = self.results.iter().filter_map(|result| result.failure.as_ref()?.actual.as_deref());
        let wording = &self.context.target.spec.wording;
        let earlier = failures.flat_map(|actual| wording.crashes_in(actual));
        let unnamed = wording.crashes_in(reply).filter(|signal| !is_named(signal));
        let Some(signal) = earlier.chain(unnamed).next() else { return Ok(()) };
        let mut failure = FailureKind::Mismatch.failure(format!("not blessed: the program crashed with {signal}"));
        failure.notes.push(format!("if it is meant to, give the step where it does `expect = '{signal}'`"));
        Err(failure.actual(reply))
    }
}

fn parse(name: &str, text: &str) -> Result<ExpectedFile, Failure> {
    ExpectedFile::parse(&Source::new(name, text))
        .map_err(|error| FailureKind::Expression.failure(format!("{name}: {}", error.message)))
}
