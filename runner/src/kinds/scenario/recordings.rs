//! The transcripts that `--replay` reads.

use crate::debugger::replay::Recording;
use crate::debugger::transcript;
use crate::files::Cannot;
use crate::results::{Results, TestKind};
use crate::target::facts::Facts;
use anyhow::{Result, bail};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub struct Recordings {
    by_test: HashMap<String, PathBuf>,
    /// The target that they were made on.
    pub facts: Facts,
}

impl Recordings {
    /// Every transcript in or below `folder`; of a test's attempts, the first.
    pub fn find(folder: &Path) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry.cannot("read", folder)?;
            if entry.file_name() == transcript::FILE {
                paths.push(entry.into_path());
            }
        }
        paths.sort_by_key(|path| path.components().count());
        Ok(paths)
    }

    pub fn open(folder: &Path, transcripts: Vec<PathBuf>) -> Result<Self> {
        let (mut by_test, mut facts) = (HashMap::new(), None::<Facts>);
        for path in transcripts {
            let setting = Recording::read_setting(&path)?;
            let first = facts.get_or_insert(setting.target.clone());
            if first.name != setting.target.name {
                let (one, other) = (&first.name, &setting.target.name);
                bail!("{} holds transcripts of two targets, `{one}` and `{other}`", folder.display());
            }
            by_test.entry(setting.test).or_insert(path);
        }
        match facts {
            Some(facts) => Ok(Self { by_test, facts }),
            None => bail!("there is no {} in or below {}", transcript::FILE, folder.display()),
        }
    }

    /// The transcripts of a run's results, for each of its targets.
    pub fn of_run(folder: &Path, results: &Results) -> Result<Vec<Self>> {
        results.run.targets.iter().map(|target| Self::on_target(folder, results, &target.facts.name)).collect()
    }

    /// A transcript that the run should have and lacks keeps its place, so that its test fails to
    /// replay, and does not pass for one that was added since.
    fn on_target(folder: &Path, results: &Results, target: &str) -> Result<Self> {
        let mut wanted = HashMap::new();
        for test in results.tests.iter().filter(|test| test.id.target == target && test.id.kind == TestKind::Scenario) {
            if let Some(inner) = test.deciding().and_then(|attempt| attempt.folder.as_ref()) {
                wanted.insert(test.id.name.clone(), folder.join(inner).join(transcript::FILE));
            }
        }
        let present = wanted.values().filter(|path| path.exists()).cloned().collect::<BTreeSet<_>>();
        let mut recordings = Self::open(folder, present.into_iter().collect())?;
        for test in results.unfinished().into_iter().filter(|test| test.target == target) {
            // Whatever lies in its folder is from an older run, or was cut short.
            wanted.insert(test.name.to_string(), folder.join(format!("(no transcript: {} did not run)", test.name)));
        }
        recordings.by_test = wanted;
        Ok(recordings)
    }

    pub fn of(&self, test: &str) -> Option<&Path> {
        self.by_test.get(test).map(PathBuf::as_path)
    }
}
