//! Showing the shards' results as they arrive, each once.

use crate::analyse::merge::ShardResults;
use crate::results::{Event, TestResult};
use std::collections::HashSet;

pub struct Progress<'a> {
    show: &'a mut dyn FnMut(&Event),
    shown: HashSet<Identity>,
    has_shown_target: bool,
}

/// Tells a test's result from its result in an earlier submission.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    target: String,
    name: String,
    attempts: usize,
    last_started: u64,
}

impl Identity {
    fn of(test: &TestResult) -> Self {
        Self {
            target: test.id.target.clone(),
            name: test.id.label(),
            attempts: test.attempts.len(),
            last_started: test.attempts.last().map_or(0, |attempt| attempt.started.to_bits()),
        }
    }
}

impl<'a> Progress<'a> {
    /// The results in `earlier` are not shown again.
    pub fn new(earlier: &[ShardResults], show: &'a mut dyn FnMut(&Event)) -> Self {
        let shown = earlier.iter().flat_map(|part| &part.results.tests).map(Identity::of).collect();
        Self { show, shown, has_shown_target: false }
    }

    pub fn notice(&mut self, text: String) {
        (self.show)(&Event::Notice(text));
    }

    /// Tells whether any result was new.
    pub fn show_results(&mut self, part: &ShardResults) -> bool {
        if !std::mem::replace(&mut self.has_shown_target, true) {
            (self.show)(&Event::Began(Box::new(part.results.run.clone())));
        }
        let before = self.shown.len();
        for test in &part.results.tests {
            if self.shown.insert(Identity::of(test)) {
                (self.show)(&Event::Finished(Box::new(test.clone())));
            }
        }
        self.shown.len() > before
    }
}
