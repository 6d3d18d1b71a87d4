//! The files of the suite that a scenario's result comes from, beside those of its builds.

use super::{named_files, program_files};
use crate::files;
use crate::fingerprint::{Fingerprint, Part};
use crate::plan::suite::Suite;
use crate::plan::test::ScenarioTest;
use crate::target::tools;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

pub struct Inputs<'a> {
    suite: &'a Suite,
    /// The parts that all tests of the run share.
    shared: Fingerprint,
    programs: OnceLock<String>,
    /// The hashes of what the files in `programs/` lead to outside it.
    beside_programs: OnceLock<Vec<String>>,
    expected: OnceLock<String>,
}

impl<'a> Inputs<'a> {
    pub fn new(suite: &'a Suite, shared: Fingerprint) -> Self {
        Self { suite, shared, programs: OnceLock::new(), beside_programs: OnceLock::new(), expected: OnceLock::new() }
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
            for hash in self.hashes_beside_programs(test) {
                fingerprint.add(Part::Program, &hash);
            }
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

    /// A script in `programs/`, or a command after `cd ${programs}`, may go up from there with `../`.
    fn hashes_beside_programs(&self, test: &ScenarioTest) -> Vec<String> {
        let programs = self.suite.programs();
        let hashes = |paths: BTreeSet<PathBuf>| -> Vec<String> {
            paths.iter().filter(|path| !path.starts_with(&programs)).map(|path| program_files::hash(path)).collect()
        };
        let of_files = self.beside_programs.get_or_init(|| hashes(named_files::from_programs(&programs)));
        let texts: Vec<&str> = test.scenario.texts().chain([&*self.suite.config_text]).collect();
        [of_files.clone(), hashes(named_files::above_programs(&texts, &programs))].concat()
    }
}
