//! Stand-ins for paths and commands that DejaGnu would take apart, since it evaluates them as Tcl.

use crate::files::{Cannot, text_of};
use crate::kinds::private_folder::{PrivateFolder, is_plain};
use crate::process::shell_words;
use anyhow::Result;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

const MAX_LENGTH: usize = 200;

/// They are kept out of the results, since a command may hold the value of a variable.
pub struct PlainPaths {
    cache: PathBuf,
    folder: Option<PrivateFolder>,
    count: usize,
}

impl PlainPaths {
    pub fn new(cache: &Path) -> Self {
        Self { cache: cache.to_path_buf(), folder: None, count: 0 }
    }

    /// `path` itself if it is plain, or else a link to it.
    pub fn folder(&mut self, path: &Path) -> Result<PathBuf> {
        if is_plain(path) {
            return Ok(path.to_path_buf());
        }
        let link = self.new_path(path)?;
        symlink(path, &link).cannot("create", &link)?;
        Ok(link)
    }

    /// The same for a test suite, which DejaGnu only knows under the name `testsuite`.
    pub fn testsuite(&mut self, path: &Path) -> Result<PathBuf> {
        if is_plain(path) && path.ends_with("testsuite") {
            return Ok(path.to_path_buf());
        }
        let link = self.new_path(Path::new("testsuite"))?;
        symlink(path, &link).cannot("create", &link)?;
        Ok(link)
    }

    /// One plain word that starts `program` through `wrapper`, with `arguments` before any others.
    pub fn program(&mut self, wrapper: &[String], program: &Path, arguments: &[String]) -> Result<PathBuf> {
        if wrapper.is_empty() && arguments.is_empty() && is_plain(program) {
            return Ok(program.to_path_buf());
        }
        let launcher = self.new_path(program)?;
        let command = shell_words(&[wrapper, &[text_of(program)], arguments].concat());
        fs::write(&launcher, format!("#!/bin/sh\nexec {command} \"$@\"\n")).cannot("write", &launcher)?;
        fs::set_permissions(&launcher, Permissions::from_mode(0o700)).cannot("write", &launcher)?;
        Ok(launcher)
    }

    /// It keeps the last name of `original`, which scripts look at.
    fn new_path(&mut self, original: &Path) -> Result<PathBuf> {
        let private = match self.folder.take() {
            Some(folder) => folder,
            None => PrivateFolder::create(&self.cache, MAX_LENGTH)?,
        };
        self.count += 1;
        let parent = self.folder.insert(private).path.join(self.count.to_string());
        crate::files::create_folder(&parent)?;
        let name = original.file_name().unwrap_or_default().to_string_lossy();
        Ok(parent.join(name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-+".contains(c), "_")))
    }
}
