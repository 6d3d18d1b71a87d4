//! Each target's known failures. One file gives them all, but its conditions ask about the target.

use super::known::KnownFailures;
use crate::results::TestId;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct KnownByTarget {
    by_target: BTreeMap<String, KnownFailures>,
    none: KnownFailures,
}

impl KnownByTarget {
    pub fn insert(&mut self, target: &str, known: KnownFailures) {
        self.by_target.insert(target.to_string(), known);
    }

    pub fn on(&self, target: &str) -> &KnownFailures {
        self.by_target.get(target).unwrap_or(&self.none)
    }

    pub fn of(&self, test: &TestId) -> &KnownFailures {
        self.on(&test.target)
    }
}
