//! The build cache, shared by any number of processes.
//!
//! `recipes/KEY.json` lists the inputs that a recipe last read. `builds/HASH/` holds the result,
//! named after the recipe and those inputs' contents, so a binary in use is never overwritten.

use crate::files::{self, Cannot};
use crate::process::cancel;
use crate::target::tools::stamp;
use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime};
use walkdir::WalkDir;

pub const LOG: &str = ".build.log";
pub const TEMPORARY: &str = ".tmp";
const CHECKSUM: &str = ".checksum";
/// While other runs are using the cache, only entries unused for this long are removed.
const SURELY_IDLE: Duration = Duration::from_secs(24 * 3600);

static ENTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A([0-9a-f]{24})(?:-[0-9a-f]{16}|\.json|\.lock)?\z").expect("a valid regex"));

pub struct Cache {
    pub root: PathBuf,
    /// Locked shared for as long as this run may use any entry.
    in_use: File,
    grew: AtomicBool,
    /// File contents by stamp: most builds read the same system headers.
    hashes: Mutex<HashMap<String, String>>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    inputs: BTreeSet<PathBuf>,
}

/// One recipe's place in the cache, held by one builder at a time.
pub struct Slot<'a> {
    cache: &'a Cache,
    key: String,
    _lock: File,
}

fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..24].to_string()
}

fn digest_of_file(path: &Path) -> String {
    fs::read(path).map_or("absent".to_string(), |bytes| digest(&bytes))
}

impl Cache {
    pub fn open(root: &Path) -> Result<Self> {
        for folder in ["recipes", "builds", "staging"] {
            files::create_folder(&root.join(folder))?;
        }
        let in_use = files::open_lock(&root.join("in-use.lock"))?;
        in_use.lock_shared().cannot("lock", root)?;
        Ok(Self { root: root.to_path_buf(), in_use, grew: AtomicBool::new(false), hashes: Mutex::default() })
    }

    pub fn slot(&self, recipe: &str) -> Result<Slot<'_>> {
        let key = digest(recipe.as_bytes());
        let path = self.root.join("recipes").join(format!("{key}.lock"));
        let lock = files::open_lock(&path)?;
        // Polled, so that Ctrl-C does not have to wait for another run's compiler.
        while let Err(refusal) = lock.try_lock() {
            match refusal {
                TryLockError::WouldBlock if cancel::signal().is_none() => std::thread::sleep(Duration::from_millis(5)),
                _ => return Err(refusal).cannot("lock", &path),
            }
        }
        Ok(Slot { cache: self, key, _lock: lock })
    }

    fn input_hash(&self, path: &Path) -> String {
        let stamp = stamp(path);
        let hashes = || self.hashes.lock().unwrap_or_else(PoisonError::into_inner);
        let known = hashes().get(&stamp).cloned();
        known.unwrap_or_else(|| {
            let hash = digest_of_file(path);
            hashes().insert(stamp, hash.clone());
            hash
        })
    }

    /// Whether wavetest made this entry of `recipes/`, `builds/` or `staging/`. The cache may be in a
    /// folder that holds other things, and each of wavetest's entries is named after a recipe's lock.
    fn is_own(&self, name: &str) -> bool {
        let Some(found) = ENTRY.captures(name) else { return false };
        self.root.join("recipes").join(format!("{}.lock", &found[1])).exists()
    }

    /// Removes the least recently used builds until the rest fit in `limit` bytes.
    /// Call it when this run needs no more of them.
    pub fn trim(&self, limit: u64) -> Result<()> {
        if !self.grew.load(Ordering::Relaxed) {
            return Ok(());
        }
        let alone = self.in_use.try_lock().is_ok();
        let entries = |folder: &str| {
            let all = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
            all.filter(|entry| self.is_own(&entry.file_name().to_string_lossy())).collect::<Vec<_>>().into_iter()
        };
        let mut builds = Vec::new();
        for entry in entries("builds") {
            let files = WalkDir::new(entry.path()).into_iter().flatten();
            let size: u64 = files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
            let used = entry.metadata().and_then(|folder| folder.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
            builds.push((used, size, entry.path()));
        }
        builds.sort();
        let mut total: u64 = builds.iter().map(|(_, size, _)| size).sum();
        for (used, size, path) in builds {
            if total > limit && (alone || used.elapsed().is_ok_and(|idle| idle > SURELY_IDLE)) {
                files::remove(&path)?;
                total -= size;
            }
        }
        if alone {
            entries("staging").try_for_each(|entry| files::remove(&entry.path()))?;
            // Builds are named RECIPE-INPUTS; a recipe with none left is of no use.
            let recipe_of =
                |entry: &fs::DirEntry| entry.file_name().to_string_lossy().split(['-', '.']).next().map(str::to_string);
            let kept: BTreeSet<_> = entries("builds").map(|entry| recipe_of(&entry)).collect();
            let mut unused = entries("recipes").filter(|entry| !kept.contains(&recipe_of(entry)));
            unused.try_for_each(|entry| files::remove(&entry.path()))?;
        }
        self.in_use.unlock().cannot("unlock", &self.root)
    }
}

impl Slot<'_> {
    fn manifest(&self) -> PathBuf {
        self.cache.root.join("recipes").join(format!("{}.json", self.key))
    }

    fn folder_for(&self, inputs: &BTreeSet<PathBuf>, salt: &str) -> PathBuf {
        let contents: Vec<_> = inputs.iter().map(|path| (path, self.cache.input_hash(path))).collect();
        let hash = digest(format!("{contents:?}{salt}").as_bytes());
        self.cache.root.join("builds").join(format!("{}-{}", self.key, &hash[..16]))
    }

    /// The folder with an up-to-date, undamaged build of the file `product`.
    pub fn find(&self, product: &str) -> Option<PathBuf> {
        let manifest: Manifest = serde_json::from_slice(&fs::read(self.manifest()).ok()?).ok()?;
        let folder = self.folder_for(&manifest.inputs, "");
        is_whole(&folder, product).then(|| {
            let _ = File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now()));
            folder
        })
    }

    /// An empty folder to build in.
    pub fn staging(&self) -> Result<PathBuf> {
        let folder = self.cache.root.join("staging").join(&self.key);
        files::remove(&folder)?;
        files::create_folder(&folder.join(TEMPORARY))?;
        self.cache.grew.store(true, Ordering::Relaxed);
        Ok(folder)
    }

    /// Moves the staged build into the cache.
    pub fn publish(&self, product: &str, log: &str, inputs: BTreeSet<PathBuf>, started: SystemTime) -> Result<PathBuf> {
        let staging = self.cache.root.join("staging").join(&self.key);
        files::remove(&staging.join(TEMPORARY))?;
        for (name, text) in [(LOG, log), (CHECKSUM, &digest_of_file(&staging.join(product)))] {
            fs::write(staging.join(name), text).cannot("write", &staging.join(name))?;
        }
        // An input edited during the compile may or may not be in the result: use it this once.
        let during = |time: SystemTime| time > started && time <= SystemTime::now();
        let edited = inputs.iter().any(|path| fs::metadata(path).and_then(|file| file.modified()).is_ok_and(during));
        let folder = self.folder_for(&inputs, &if edited { format!("{started:?}") } else { String::new() });
        if is_whole(&folder, product) {
            files::remove(&staging)?;
        } else {
            files::remove(&folder)?;
            fs::rename(&staging, &folder).cannot("create", &folder)?;
        }
        files::replace(&self.manifest(), |file| Ok(serde_json::to_writer(file, &Manifest { inputs })?))?;
        Ok(folder)
    }
}

fn is_whole(folder: &Path, product: &str) -> bool {
    fs::read_to_string(folder.join(CHECKSUM)).is_ok_and(|sum| sum == digest_of_file(&folder.join(product)))
}
