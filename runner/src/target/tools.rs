//! Finding programs and asking them about themselves.

use crate::files;
use crate::process::{self, Invocation};
use anyhow::{Result, anyhow};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The first candidate that is an executable. A path with a slash is relative to `base`; a bare
/// name is looked for in `folders`, then on PATH.
pub fn find(candidates: &[String], folders: &[String], base: &Path) -> Option<PathBuf> {
    let own = std::env::join_paths(folders).ok().filter(|_| !folders.is_empty());
    let mut paths = own.into_iter().chain([std::env::var_os("PATH").unwrap_or_default()]);
    paths.find_map(|path| candidates.iter().find_map(|name| which::which_in(name, Some(&path), base).ok()))
}

/// Changes whenever the file is replaced or edited.
pub fn stamp(path: &Path) -> String {
    let times = std::fs::metadata(path)
        .map(|file| (file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()));
    format!("{path:?} {:?}", times.ok())
}

/// A command's output, or why there is none.
pub fn ask(invocation: &Invocation) -> Result<String> {
    // The answer is kept for other tests, so one test's bound must not cut it short.
    let _unbounded = process::time_bound::set(None);
    let failed = |cause: String| anyhow!("`{}` {cause}", invocation.shown());
    let finished = process::run(invocation, TIME_LIMIT).map_err(|cause| failed(format!("cannot start: {cause}")))?;
    match finished.failure() {
        Some(trouble) => {
            let output = anstream::adapter::strip_str(&finished.output).to_string();
            Err(failed(format!("{trouble}: {}", output.trim().lines().last().unwrap_or("no output"))))
        }
        None => Ok(finished.output),
    }
}

/// `ask`, remembered in `cache` for as long as the program and `scope` are the same.
/// With no scope, only a real binary is remembered: a script may stand for anything.
pub fn ask_once(invocation: &Invocation, cache: &Path, scope: Option<&str>) -> Result<String> {
    once(invocation, cache, scope, || ask(invocation))
}

/// `ask`, remembered only among the processes of one nextest run.
pub fn ask_once_a_run(invocation: &Invocation, cache: &Path) -> Result<String> {
    match crate::nextest::run_id() {
        Some(run) => ask_once(invocation, cache, Some(&run)),
        None => ask(invocation),
    }
}

/// `ask_once` for any way to `find` something out about the program.
pub fn once(
    invocation: &Invocation,
    cache: &Path,
    scope: Option<&str>,
    find: impl FnOnce() -> Result<String>,
) -> Result<String> {
    let program = Path::new(&invocation.argv[0]);
    let mut magic = [0; 4];
    let _ = std::fs::File::open(program).and_then(|mut file| file.read_exact(&mut magic));
    if scope.is_none() && magic != *b"\x7fELF" {
        return find();
    }
    let key = format!("{} {:?} {:?} {scope:?}", stamp(program), invocation.argv, invocation.env);
    remembered(cache, &key, find)
}

/// The answer kept in `cache` under `key`, or else that of `find`.
pub fn remembered(cache: &Path, key: &str, find: impl FnOnce() -> Result<String>) -> Result<String> {
    if let Some(answer) = recall(cache, key) {
        return Ok(answer);
    }
    let answer = find()?;
    remember(cache, key, &answer);
    Ok(answer)
}

pub fn recall(cache: &Path, key: &str) -> Option<String> {
    serde_json::from_slice(&std::fs::read(answer_file(cache, key)).ok()?).ok()
}

/// A cache that cannot be written costs time here, and is reported by the first build.
pub fn remember(cache: &Path, key: &str, answer: &str) {
    // As a JSON string, so that a file cut short does not read.
    let _ = files::replace_with(&answer_file(cache, key), serde_json::json!(answer).to_string());
}

fn answer_file(cache: &Path, key: &str) -> PathBuf {
    cache.join("probes").join(&blake3::hash(key.as_bytes()).to_hex()[..32])
}
