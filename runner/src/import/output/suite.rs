//! Puts files into the suite: all of an import, or none of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::files::{self, Cannot};
use anyhow::{Result, bail};

/// The contents to write, by path relative to the suite.
#[derive(Default)]
pub struct Changes(BTreeMap<PathBuf, Vec<u8>>);

impl Changes {
    pub fn add(&mut self, path: PathBuf, contents: Vec<u8>) -> Result<()> {
        if self.0.get(&path).is_some_and(|other| *other != contents) {
            bail!("two of the scripts need different files at {}; import them into separate suites", path.display());
        }
        self.0.insert(path, contents);
        Ok(())
    }

    pub fn write(mut self, suite: &Path, force: bool) -> Result<()> {
        files::create_folder(suite)?;
        let suite = suite.canonicalize().cannot("find", suite)?;
        self.0.retain(|path, contents| fs::read(suite.join(path)).ok().as_ref() != Some(contents));
        for path in self.0.keys().map(|path| suite.join(path)) {
            let folder = path.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok());
            if !folder.is_some_and(|folder| folder.starts_with(&suite)) {
                bail!("a link leads {} outside the suite; nothing was written", path.display());
            }
            if !force && path.symlink_metadata().is_ok() {
                bail!("{} exists and differs; nothing was written (--force replaces it)", path.display());
            }
        }
        self.0.iter().try_for_each(|(path, contents)| files::replace_with(&suite.join(path), contents))
    }
}
