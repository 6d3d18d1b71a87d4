//! An attempt's scratch folder, and a plain name for the programs folder.

use super::private_folder::{PrivateFolder, is_plain};
use crate::files::{self, Cannot};
use anyhow::Result;
use std::fs;
use std::os::fd::RawFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

const NAME: &str = "scratch";
/// A socket's path has at most 107 bytes, and programs make sockets in `TMPDIR`.
const MAX_LENGTH: usize = 80;

pub struct Scratch {
    /// Where the test works.
    pub path: PathBuf,
    /// A link to the programs folder, if that folder's own path would need quoting.
    pub programs_link: Option<PathBuf>,
    /// Its place in the results. If `path` is elsewhere, this is a link to it while the test runs.
    in_results: PathBuf,
    private: Option<PrivateFolder>,
}

impl Scratch {
    pub fn create(attempt: &Path, programs: &Path, cache: &Path) -> Result<Self> {
        let in_results = attempt.join(NAME);
        let can_stay = is_plain(&in_results) && in_results.as_os_str().len() <= MAX_LENGTH;
        let mut scratch = Self { path: in_results.clone(), programs_link: None, in_results, private: None };
        if !can_stay || !is_plain(programs) {
            let private = PrivateFolder::create(cache, MAX_LENGTH - NAME.len() - 1)?;
            if !is_plain(programs) {
                let link = private.path.join("programs");
                scratch.programs_link = symlink(programs, &link).is_ok().then_some(link);
            }
            if !can_stay {
                scratch.path = private.path.join(NAME);
                // It is only for someone who watches, and not every file system has links.
                let _ = symlink(&scratch.path, &scratch.in_results);
            }
            scratch.private = Some(private);
        }
        files::create_folder(&scratch.path)?;
        Ok(scratch)
    }

    /// See `PrivateFolder::hold`.
    pub fn hold(&self) -> Option<RawFd> {
        self.private.as_ref()?.hold()
    }

    pub fn discard(self) {
        let _ = files::remove(&self.in_results);
    }

    /// Leaves what the test wrote in the results.
    pub fn keep(self) -> Result<()> {
        if self.path == self.in_results {
            return Ok(());
        }
        files::remove(&self.in_results)?;
        files::make_accessible(&self.path);
        if !self.path.is_dir() || fs::rename(&self.path, &self.in_results).is_ok() {
            return Ok(());
        }
        // It is on another file system. Sockets, pipes and unreadable files hold no evidence.
        for entry in WalkDir::new(&self.path).into_iter().flatten() {
            let to = self.in_results.join(entry.path().strip_prefix(&self.path)?);
            if entry.file_type().is_dir() {
                files::create_folder(&to)?;
            } else if let Ok(target) = entry.path().read_link() {
                let _ = symlink(target, &to);
            } else if entry.file_type().is_file() && fs::File::open(entry.path()).is_ok() {
                fs::copy(entry.path(), &to).cannot("write", &to)?;
            }
        }
        Ok(())
    }
}
