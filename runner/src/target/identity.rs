//! Which debugger and compiler a run really uses, so that a rebuilt one is told from the old.

use super::tools::{self, stamp};
use crate::files::{self, text_of};
use crate::fingerprint::{Fingerprint, Part};
use crate::process::Invocation;
use crate::process::trace::{self, Trace, Use};
use anyhow::{Result, bail};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// What is in these tells of the host, not of the debugger.
const HOST_FOLDERS: [&str; 4] = ["/proc/", "/sys/", "/dev/", "/etc/"];
/// The shell and the utilities that a script runs are here.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/", "/bin/", "/lib"];

#[derive(Default)]
pub struct ToolIdentity {
    /// The parts `Compiler`, `Debugger` and `Machine`.
    pub fingerprint: Fingerprint,
    /// The debugger's own files, each with its stamp when the run began.
    stamps: Vec<(PathBuf, String)>,
}

/// Where answers are remembered; see `tools::ask_once`.
pub struct Memory<'a> {
    pub cache: &'a Path,
    pub scope: Option<&'a str>,
}

impl ToolIdentity {
    pub fn add_compiler(&mut self, compiler: &Path, memory: &Memory) {
        self.fingerprint.add(Part::Compiler, &contents(compiler, memory));
    }

    /// `debugger` starts it with no argument. `words` are its wrapper and its arguments.
    pub fn add_debugger(&mut self, debugger: Invocation, banner: &str, words: &[String], memory: &Memory) {
        let start_up = StartUp::of(&debugger, memory);
        self.fingerprint.add(Part::Debugger, &banner);
        for path in [PathBuf::from(&debugger.argv[0])].into_iter().chain(start_up.programs).collect::<IndexSet<_>>() {
            self.fingerprint.add(Part::Debugger, &contents(&path, memory));
            self.stamps.push((path.clone(), stamp(&path)));
        }
        for word in words {
            self.add_word(word, memory);
        }
        for path in start_up.other_files {
            // Unlike a stamp, these are the same on every host that has the same package.
            let size_and_time = path.metadata().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
            self.fingerprint.add(Part::Machine, &(text_of(&path), size_and_time.ok()));
        }
    }

    /// A path in it, as in `--command=/x` or `source /x`, counts by what is there.
    fn add_word(&mut self, word: &str, memory: &Memory) {
        let starts = word.match_indices('/').map(|(at, _)| at);
        let mut starts = starts.filter(|at| *at == 0 || word[..*at].ends_with([' ', '=']));
        let found = starts.find(|at| Path::new(&word[*at..]).exists()).map(|at| word.split_at(at));
        match found.map(|(before, path)| (before, Path::new(path))) {
            Some((before, path)) if path.is_file() => {
                self.fingerprint.add(Part::Debugger, &[before, &contents(path, memory)]);
            }
            Some((before, folder)) => {
                // It may be a whole source tree or system root, so only the files directly in it are looked at.
                let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
                let stamps: BTreeSet<String> = files.filter(|path| path.is_file()).map(|path| stamp(&path)).collect();
                self.fingerprint.add(Part::Debugger, &before);
                self.fingerprint.add(Part::Machine, &(folder, stamps));
            }
            None => self.fingerprint.add(Part::Debugger, &word),
        }
    }

    /// Fails if the debugger has been rebuilt since the run began.
    pub fn check_unchanged(&self) -> Result<()> {
        if let Some((path, _)) = self.stamps.iter().find(|(path, before)| stamp(path) != *before) {
            bail!("the debugger {} changed during the run, so its results would be of two debuggers", path.display());
        }
        Ok(())
    }
}

/// The files that the debugger uses as it starts. rocgdb and cuda-gdb are scripts that start another program.
#[derive(Default, Serialize, Deserialize)]
struct StartUp {
    /// The debugger's own program, and the scripts that lead to it.
    programs: Vec<PathBuf>,
    /// Its libraries, its Python files and the like.
    other_files: Vec<PathBuf>,
}

impl StartUp {
    /// A debugger that cannot start has no files, and gets to fail its tests in its own words.
    fn of(debugger: &Invocation, memory: &Memory) -> Self {
        let trace = || Ok(serde_json::to_string(&Self::trace(debugger.clone())?)?);
        let answer = tools::once(debugger, memory.cache, memory.scope, trace);
        answer.ok().and_then(|answer| serde_json::from_str(&answer).ok()).unwrap_or_default()
    }

    fn trace(mut debugger: Invocation) -> Result<Self> {
        debugger.argv.extend(["-nx", "-batch", "-ex", "shell readlink /proc/$PPID/exe"].map(String::from));
        let mut trace = Trace::default();
        let finished = trace::run(&debugger, Path::new("/proc"), tools::TIME_LIMIT, &mut trace)?;
        let mut start_up = Self::default();
        let last_line = finished.output.lines().last().map(PathBuf::from);
        start_up.programs.extend(last_line.filter(|path| path.is_absolute() && path.is_file()));
        for (path, access) in trace.accesses {
            let is_under = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
            let is_transient = access.is_written || path.contains("/__pycache__/") || is_under(&HOST_FOLDERS);
            if is_transient || !Path::new(&path).is_file() {
                continue;
            }
            if access.used == Use::Executed && !is_under(&SYSTEM_FOLDERS) {
                start_up.programs.push(path.into());
            } else {
                start_up.other_files.push(path.into());
            }
        }
        Ok(start_up)
    }
}

/// A hash of the file's contents. A debugger with its debug information is large, so it is remembered.
fn contents(path: &Path, memory: &Memory) -> String {
    let hash = tools::remembered(memory.cache, &format!("contents of {}", stamp(path)), || Ok(files::hash_of(path)));
    hash.unwrap_or_default()
}
