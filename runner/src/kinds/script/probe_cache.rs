//! The answers of GDB's caching procs, passed on from script to script as `make check -j` does.
//!
//! Each attempt gets its own copy, and only an attempt in which nothing failed adds to them. So a
//! probe that went wrong once cannot make later scripts skip.

use crate::files::{self, Cannot, text_of};
use anyhow::Result;
use memchr::memmem;
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Where GDB's library keeps them, in the folder that `GDB_PARALLEL` names.
const FOLDER: &str = "cache";
const MAX_BYTES: u64 = 1 << 16;

struct Answer {
    contents: Vec<u8>,
    permissions: Permissions,
}

/// By the devices that the scripts saw, and then by file.
#[derive(Default)]
pub struct ProbeCache(Mutex<BTreeMap<Vec<String>, BTreeMap<PathBuf, Answer>>>);

impl ProbeCache {
    pub fn copy_into(&self, scratch: &Path, devices: &[String]) -> Result<()> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (file, answer) in all.get(devices).into_iter().flatten() {
            let path = scratch.join(file);
            files::create_folder(path.parent().unwrap_or(scratch))?;
            fs::write(&path, &answer.contents).cannot("write", &path)?;
            fs::set_permissions(&path, answer.permissions.clone()).cannot("write", &path)?;
        }
        Ok(())
    }

    pub fn learn_from(&self, scratch: &Path, devices: &[String]) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.entry(devices.to_vec()).or_default();
        for path in files::files_below(&scratch.join(FOLDER)) {
            let Ok(file) = path.strip_prefix(scratch) else { continue };
            let is_lock = file.extension().is_some_and(|extension| extension == "lock");
            if !known.contains_key(file) && !is_lock {
                known.extend(read_answer(&path, scratch).map(|answer| (file.to_path_buf(), answer)));
            }
        }
    }
}

/// An answer that points into the scratch folder goes when that does.
fn read_answer(path: &Path, scratch: &Path) -> Option<Answer> {
    let permissions = path.metadata().ok().filter(|file| file.len() <= MAX_BYTES)?.permissions();
    let contents = fs::read(path).ok()?;
    memmem::find(&contents, text_of(scratch).as_bytes()).is_none().then_some(Answer { contents, permissions })
}
