//! Puts files into the suite: all of an import, or none of it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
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

    pub fn write(mut self, suite: &Path) -> Result<()> {
        files::create_folder(suite)?;
        let suite = suite.canonicalize().cannot("find", suite)?;
        self.0.retain(|path, contents| fs::read(suite.join(path)).ok().as_ref() != Some(contents));
        for path in self.0.keys().map(|path| suite.join(path)) {
            let folder = path.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok());
            if !folder.is_some_and(|folder| folder.starts_with(&suite)) {
                bail!("a link leads {} outside the suite; nothing was written", path.display());
            }
            if path.is_dir() {
                bail!("{} is a folder; nothing was written", path.display());
            }
        }
        // A full disk shows while the files are staged, before any is replaced.
        let mut staged = Vec::new();
        for (path, contents) in &self.0 {
            let path = suite.join(path);
            staged.push((files::stage(&path, |file| file.write_all(contents))?, path));
        }
        staged
            .into_iter()
            .try_for_each(|(file, path)| file.persist(&path).map_err(|it| it.error).cannot("write", &path))
    }
}
