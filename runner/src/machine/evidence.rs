//! What an attempt left behind, to be searched for symptoms.

use crate::files::Cannot;
use crate::results::{Attempt, Details, Status};
use anyhow::Result;
use memchr::memmem;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

pub struct Evidence<'a> {
    pub attempt: &'a Attempt,
    /// Holds the attempt's `.log` files.
    pub folder: &'a Path,
}

impl Evidence<'_> {
    pub fn all_passed(&self) -> bool {
        self.attempt.steps.iter().all(|step| step.status == Status::Pass)
    }

    /// Expected failures too: the machine's trouble must not pass for one.
    pub fn failures(&self) -> impl Iterator<Item = &Details> {
        self.attempt.steps.iter().filter_map(|step| step.failure.as_deref())
    }

    /// Whether one of `texts` is in a failure's message or in a log.
    pub fn mentions(&self, texts: &[impl AsRef<str>]) -> Result<bool> {
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        if self.failures().any(|failure| texts.iter().any(|text| failure.message.contains(text))) {
            return Ok(true);
        }
        if !self.folder.is_dir() {
            return Ok(false);
        }
        for entry in fs::read_dir(self.folder).cannot("read", self.folder)?.flatten() {
            let path = entry.path();
            let is_log = path.extension().is_some_and(|kind| kind == "log") && path.is_file();
            if is_log && file_holds(&path, &texts).cannot("read", &path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Reads in pieces, since a log can be hundreds of megabytes long.
fn file_holds(path: &Path, texts: &[&str]) -> io::Result<bool> {
    const PIECE_BYTES: u64 = 1 << 20;
    let overlap = texts.iter().map(|text| text.len()).max().unwrap_or(0);
    let (file, mut window) = (File::open(path)?, Vec::new());
    while (&file).take(PIECE_BYTES).read_to_end(&mut window)? > 0 {
        if texts.iter().any(|text| memmem::find(&window, text.as_bytes()).is_some()) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(false)
}
