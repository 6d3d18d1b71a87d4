//! The transcripts that `--replay` reads.

use crate::debugger::replay::Recording;
use crate::debugger::transcript::{self, Setting};
use crate::files::Cannot;
use crate::target::facts::Facts;
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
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
            let setting = setting_of(&path)?;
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

    pub fn of(&self, test: &str) -> Option<&Path> {
        self.by_test.get(test).map(PathBuf::as_path)
    }
}

fn setting_of(path: &Path) -> Result<Setting> {
    let lines = BufReader::new(File::open(path).cannot("read", path)?).lines();
    let head: Vec<String> = lines.take(2).collect::<Result<_, _>>().cannot("read", path)?;
    Ok(Recording::parse(&path.display().to_string(), &head.join("\n"))?.setting)
}
