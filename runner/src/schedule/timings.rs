//! How long tests took before, so that the longest can start first.

use super::test::Test;
use crate::files;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Only a hint: a file that is missing, damaged or unwritable costs time and nothing else.
pub struct Timings {
    path: PathBuf,
}

impl Timings {
    /// They live with the cache, which outlasts a nightly's results folder.
    pub fn of(cache: &Path, suite: &Path, target: &str) -> Self {
        let key = blake3::hash(format!("{suite:?} {target}").as_bytes());
        Self { path: cache.join("timings").join(format!("{}.json", &key.to_hex()[..16])) }
    }

    fn read(&self) -> BTreeMap<String, f64> {
        std::fs::read(&self.path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    /// A test that has never run could be the longest of all.
    pub fn sort_longest_first(&self, tests: &mut [&dyn Test]) {
        let known = self.read();
        let seconds = |test: &&dyn Test| known.get(&test.info().id.label()).copied().unwrap_or(f64::INFINITY);
        tests.sort_by(|one, other| seconds(other).total_cmp(&seconds(one)));
    }

    pub fn update(&self, measured: impl IntoIterator<Item = (String, f64)>) {
        let mut known = self.read();
        known.extend(measured);
        let _ = files::replace(&self.path, |file| Ok(serde_json::to_writer(file, &known)?));
    }
}
