//! The files of the suite that a scenario's result comes from, beside those of its builds.

use crate::files;
use crate::fingerprint::{Fingerprint, Part};
use crate::plan::suite::Suite;
use crate::plan::test::ScenarioTest;
use crate::target::tools;
use std::sync::OnceLock;

pub struct Inputs<'a> {
    suite: &'a Suite,
    /// The parts that all tests of the run share.
    shared: Fingerprint,
    programs: OnceLock<String>,
    expected: OnceLock<String>,
}

impl<'a> Inputs<'a> {
    pub fn new(suite: &'a Suite, shared: Fingerprint) -> Self {
        Self { suite, shared, programs: OnceLock::new(), expected: OnceLock::new() }
    }

    pub fn of(&self, test: &ScenarioTest) -> Fingerprint {
        let mut fingerprint = self.shared.clone();
        fingerprint.add(Part::Scenario, &test.reads.digest);
        if test.reads.any_expected_file {
            let all = self.expected.get_or_init(|| files::hash_of_tree(&self.suite.expected()));
            fingerprint.add(Part::Scenario, all);
        }
        if test.reads.any_program_file {
            let all = self.programs.get_or_init(|| files::hash_of_tree(&self.suite.programs()));
            fingerprint.add(Part::Program, all);
        }
        if test.reads.unknown_files {
            fingerprint.add_unknown(Part::Program);
        }
        for name in &test.reads.host_programs {
            let path = tools::find(std::slice::from_ref(name), &[], &self.suite.root);
            let size_and_time =
                path.and_then(|path| path.metadata().ok()).map(|file| (file.len(), file.modified().ok()));
            fingerprint.add(Part::Machine, &size_and_time);
        }
        fingerprint
    }
}
