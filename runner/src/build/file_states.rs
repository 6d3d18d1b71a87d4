//! What is at a path now. Most builds use the same tools and system headers, so answers are kept.

use crate::files;
use crate::process::trace::Use;
use crate::target::tools::{remembered, stamp};
use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::UNIX_EPOCH;

/// The hash of a larger file, such as a compiler, is kept in the cache from run to run.
const LARGE_BYTES: u64 = 256 << 10;
/// On a file system with coarse times, a younger file could change again and keep its stamp.
const SETTLED_SECONDS: u64 = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Absent,
    Folder,
    File,
}

#[derive(Debug)]
pub struct FileState {
    pub kind: Kind,
    /// A hash of a file that was read, or of the names in a folder that was listed.
    pub contents: String,
    /// The rest that can steer a search: where a link leads, and whether a file can be executed.
    pub details: String,
}

pub struct FileStates {
    cache: PathBuf,
    hashes_by_stamp: Mutex<HashMap<String, String>>,
    seen: Mutex<HashMap<Use, HashMap<String, Arc<FileState>>>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl FileStates {
    pub fn new(cache: &Path) -> Self {
        Self { cache: cache.to_path_buf(), hashes_by_stamp: Mutex::default(), seen: Mutex::default() }
    }

    /// The state when it was first asked for since `forget`.
    pub fn as_first_seen(&self, path: &str, used: Use) -> Arc<FileState> {
        if let Some(state) = locked(&self.seen).get(&used).and_then(|seen| seen.get(path)) {
            return state.clone();
        }
        let state = Arc::new(self.now(Path::new(path), used));
        locked(&self.seen).entry(used).or_default().insert(path.to_string(), state.clone());
        state
    }

    pub fn forget(&self) {
        locked(&self.seen).clear();
    }

    pub fn now(&self, path: &Path, used: Use) -> FileState {
        let mut state = FileState { kind: Kind::Absent, contents: String::new(), details: String::new() };
        let mut found = path.symlink_metadata();
        if found.as_ref().is_ok_and(Metadata::is_symlink) {
            state.details = files::text_of(&path.read_link().unwrap_or_default());
            found = path.metadata();
        }
        let Ok(file) = found else { return state };
        if file.is_dir() {
            state.kind = Kind::Folder;
            if used == Use::Listed {
                state.contents = hash_of_names(path);
            }
            return state;
        }
        state.kind = Kind::File;
        if file.mode() & 0o111 != 0 {
            state.details += " executable";
        }
        if used >= Use::Read {
            state.contents = self.hash(path, &file);
        }
        state
    }

    fn hash(&self, path: &Path, file: &Metadata) -> String {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        if now.abs_diff(file.ctime().unsigned_abs()) < SETTLED_SECONDS {
            return files::hash_of(path);
        }
        let stamp = stamp(path);
        if let Some(hash) = locked(&self.hashes_by_stamp).get(&stamp) {
            return hash.clone();
        }
        let hash = if file.len() > LARGE_BYTES {
            // One file often has several names, and is hashed once.
            let key = format!("contents of {}", self::stamp(&path.canonicalize().unwrap_or_else(|_| path.into())));
            remembered(&self.cache, &key, || Ok(files::hash_of(path))).unwrap_or_default()
        } else {
            files::hash_of(path)
        };
        locked(&self.hashes_by_stamp).insert(stamp, hash.clone());
        hash
    }
}

fn hash_of_names(folder: &Path) -> String {
    let mut names: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|one| one.file_name()).collect();
    names.sort();
    blake3::hash(format!("{names:?}").as_bytes()).to_hex()[..24].to_string()
}
