//! The build cache, shared by any number of processes.
//!
//! `builds/KEY-RANDOM/` holds one build of the recipe KEY. It is made in place, because built files
//! hold their own paths, and counts once its manifest is there. `recipes/KEY.json` lists the recipe's
//! latest builds. No build is ever changed, so locks only save work and guard against trimming.

use super::inputs::Inputs;
use crate::files::{self, Cannot};
use crate::fingerprint::{Fingerprint, Part};
use crate::process::cancel;
use anyhow::{Result, bail};
use regex::Regex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};
use walkdir::WalkDir;

pub const BUILDS: &str = "builds";
/// The compiler's `TMPDIR`, in the build's folder.
pub const TEMPORARY: &str = ".tmp";
const MANIFEST: &str = ".manifest.json";
/// All of these must be as they were for a build to be used again.
const PARTS: [Part; 3] = [Part::Program, Part::Toolchain, Part::Machine];
/// How many builds of one recipe are considered, as for the branches that a user moves between.
const MAX_CANDIDATES: usize = 8;
/// While other runs are using the cache, only entries unused for this long are removed.
const SURELY_IDLE: Duration = Duration::from_secs(24 * 3600);

static ENTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A([0-9a-f]{24})(?:-[0-9a-f]{16}|\.json|\.lock)?\z").expect("a valid regex"));

pub struct Cache {
    pub root: PathBuf,
    /// Locked shared for as long as this run may use any entry.
    in_use: File,
    grew: AtomicBool,
}

/// All that is known of a finished build.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub inputs: Inputs,
    /// Of the inputs as they were.
    pub fingerprint: Fingerprint,
    pub log: String,
    /// The hash of each file that it made, by its path in the build's folder.
    pub checksums: BTreeMap<PathBuf, String>,
}

pub struct Entry {
    pub folder: PathBuf,
    pub manifest: Manifest,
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

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    files::replace(path, |file| Ok(serde_json::to_writer(file, value)?))
}

impl Cache {
    pub fn open(root: &Path) -> Result<Self> {
        for folder in ["recipes", BUILDS] {
            files::create_folder(&root.join(folder))?;
        }
        let in_use = files::open_lock(&root.join("in-use.lock"))?;
        // On a file system with no locks this fails, and so does `trim`'s test for being alone.
        let _ = in_use.lock_shared();
        Ok(Self { root: root.to_path_buf(), in_use, grew: AtomicBool::new(false) })
    }

    pub fn slot(&self, recipe: &str) -> Result<Slot<'_>> {
        let key = digest(recipe.as_bytes());
        let lock = files::open_lock(&self.root.join("recipes").join(format!("{key}.lock")))?;
        // Polled, so that Ctrl-C does not have to wait for another run's compiler.
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            if cancel::is_requested() {
                bail!("the build was interrupted");
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(Slot { cache: self, key, _lock: lock })
    }

    /// Whether wavetest made this entry of `recipes/` or `builds/`. The cache may be in a
    /// folder that holds other things, and each of wavetest's entries is named after a recipe's lock.
    fn is_own(&self, name: &str) -> bool {
        let Some(found) = ENTRY.captures(name) else { return false };
        self.root.join("recipes").join(format!("{}.lock", &found[1])).exists()
    }

    /// Whether this process has built anything.
    pub fn has_grown(&self) -> bool {
        self.grew.load(Ordering::Relaxed)
    }

    /// Removes the least recently used builds until the rest fit in `limit` bytes.
    /// Call it when this run needs no more of them.
    pub fn trim(&self, limit: u64) -> Result<()> {
        let alone = self.in_use.try_lock().is_ok();
        let entries = |folder: &str| {
            let all = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
            all.filter(|entry| self.is_own(&entry.file_name().to_string_lossy())).collect::<Vec<_>>().into_iter()
        };
        let mut builds = Vec::new();
        for entry in entries(BUILDS) {
            // It failed or was cut short.
            if alone && !entry.path().join(MANIFEST).exists() {
                files::remove(&entry.path())?;
                continue;
            }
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
            // A recipe with no build left is of no use.
            let recipe_of =
                |entry: &fs::DirEntry| entry.file_name().to_string_lossy().split(['-', '.']).next().map(str::to_string);
            let kept: BTreeSet<_> = entries(BUILDS).map(|entry| recipe_of(&entry)).collect();
            let mut unused = entries("recipes").filter(|entry| !kept.contains(&recipe_of(entry)));
            unused.try_for_each(|entry| files::remove(&entry.path()))?;
        }
        let _ = self.in_use.unlock();
        Ok(())
    }
}

impl Slot<'_> {
    fn list(&self) -> PathBuf {
        self.cache.root.join("recipes").join(format!("{}.json", self.key))
    }

    /// The names of the recipe's builds, the latest first.
    fn candidates(&self) -> Vec<String> {
        let names: Vec<String> = read_json(&self.list()).unwrap_or_default();
        names.into_iter().filter(|name| ENTRY.is_match(name)).collect()
    }

    /// An undamaged build whose inputs are as they were. `now` gives their present fingerprint.
    pub fn find(&self, mut now: impl FnMut(&Inputs) -> Fingerprint) -> Option<Entry> {
        self.candidates().into_iter().find_map(|name| {
            let folder = self.cache.root.join(BUILDS).join(name);
            let manifest: Manifest = read_json(&folder.join(MANIFEST))?;
            let is_current = manifest.fingerprint.differences(&now(&manifest.inputs), &PARTS).is_empty();
            if !is_current
                || manifest.checksums.iter().any(|(file, sum)| files::hash_with_mode(&folder.join(file)) != *sum)
            {
                return None;
            }
            let _ = File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now()));
            Some(Entry { folder, manifest })
        })
    }

    /// An empty folder to build in.
    pub fn new_folder(&self) -> Result<PathBuf> {
        let random = RandomState::new().hash_one(SystemTime::now());
        let folder = self.cache.root.join(BUILDS).join(format!("{}-{random:016x}", self.key));
        self.cache.grew.store(true, Ordering::Relaxed);
        fs::create_dir_all(folder.join(TEMPORARY)).cannot("create", &folder)?;
        Ok(folder)
    }

    /// Offers a finished build to later runs, unless its inputs are unknown.
    pub fn publish(&self, entry: &Entry) -> Result<()> {
        let fingerprint = &entry.manifest.fingerprint;
        if !fingerprint.differences(fingerprint, &PARTS).is_empty() {
            return Ok(());
        }
        write_json(&entry.folder.join(MANIFEST), &entry.manifest)?;
        let mut names = self.candidates();
        names.insert(0, entry.folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
        names.truncate(MAX_CANDIDATES);
        write_json(&self.list(), &names)
    }
}
