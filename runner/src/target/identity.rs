//! Which debugger and compiler a run really uses, so that a rebuilt one is told from the old.

use super::Target;
use super::probe::data_directory_arguments;
use super::tools::{self, stamp};
use crate::files::{self, text_of};
use crate::fingerprint::{Fingerprint, Part};
use crate::nextest;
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
struct Memory<'a> {
    cache: &'a Path,
    scope: Option<&'a str>,
}

impl ToolIdentity {
    pub(super) fn of(target: &Target) -> Self {
        let run = nextest::run_id();
        let memory = &Memory { cache: &target.cache, scope: run.as_deref() };
        let mut identity = Self::default();
        for compiler in [Some(&target.compiler), target.cc.as_ref(), target.cxx.as_ref()] {
            identity.fingerprint.add(Part::Compiler, &compiler.map(|path| contents(path, memory)));
        }
        // Known failures and expressions can ask for it.
        identity.fingerprint.add(Part::Compiler, &target.facts.toolchain);
        identity.fingerprint.add(Part::Options, &target.flags);
        if !target.debugger.as_os_str().is_empty() {
            identity.add_debugger(target, memory);
        }
        identity
    }

    fn add_debugger(&mut self, target: &Target, memory: &Memory) {
        let mut argv = vec![text_of(&target.debugger)];
        argv.extend(data_directory_arguments(target.data_directory.as_deref()));
        let debugger = Invocation { argv, env: target.env.clone(), folder: "/".into(), locks: Vec::new() };
        let start_up = StartUp::of(&debugger, memory);
        self.fingerprint.add(Part::Debugger, &target.facts.debugger);
        let programs = [target.debugger.clone()].into_iter().chain(start_up.programs).chain(target.server.clone());
        for path in programs.collect::<IndexSet<_>>() {
            self.fingerprint.add(Part::Debugger, &contents(&path, memory));
            self.stamps.push((path.clone(), stamp(&path)));
        }
        if let Some(folder) = &target.data_directory {
            self.add_data_directory(folder);
        }
        for words in [&target.test_wrapper, &target.wrapper, &target.debugger_args] {
            self.fingerprint.add(Part::Debugger, &words.len());
            words.iter().for_each(|word| self.add_word(word, memory));
        }
        for wrapper in target.test_wrapper.iter().chain(&target.wrapper) {
            for program in programs_behind(Path::new(wrapper)) {
                self.fingerprint.add(Part::Machine, &contents(&program, memory));
            }
        }
        if start_up.is_untraced {
            self.fingerprint.add_unknown(Part::Machine);
        }
        for path in start_up.other_files {
            // Unlike a stamp, these are the same on every host that has the same package.
            let size_and_time = path.metadata().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
            self.fingerprint.add(Part::Machine, &(text_of(&path), size_and_time.ok()));
        }
    }

    /// Its Python files are as much the debugger as its program is. Python itself writes `__pycache__`.
    fn add_data_directory(&mut self, folder: &Path) {
        let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != "__pycache__").flatten() {
            let path = entry.path();
            if entry.file_type().is_file() {
                self.fingerprint.add(Part::Debugger, &(path.strip_prefix(folder).ok(), files::hash_of(path)));
                self.stamps.push((path.to_path_buf(), stamp(path)));
            }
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
    /// As on an old kernel. Then nothing can show that those files are unchanged.
    #[serde(skip)]
    is_untraced: bool,
}

impl StartUp {
    /// A debugger that cannot start has no files, and gets to fail its tests in its own words.
    fn of(debugger: &Invocation, memory: &Memory) -> Self {
        let mut untraced = None;
        let trace = || {
            let start_up = Self::trace(debugger.clone())?;
            if start_up.is_untraced {
                untraced = Some(start_up);
                bail!("an error is not remembered, so a run that can trace does not get this answer");
            }
            Ok(serde_json::to_string(&start_up)?)
        };
        let answer = tools::once(debugger, memory.cache, memory.scope, trace);
        answer.ok().and_then(|answer| serde_json::from_str(&answer).ok()).or(untraced).unwrap_or_default()
    }

    fn trace(mut debugger: Invocation) -> Result<Self> {
        debugger.argv.extend(["-nx", "-batch", "-ex", "shell readlink /proc/$PPID/exe"].map(String::from));
        let mut trace = Trace::default();
        let finished = trace::run(&debugger, Path::new("/proc"), tools::TIME_LIMIT, &mut trace)?;
        let has_seen_calls = trace.accesses.values().any(|access| access.used != Use::Executed);
        let mut start_up = Self { is_untraced: trace.is_incomplete && !has_seen_calls, ..Self::default() };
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

/// The programs that a script names, by a path, beside itself or on `PATH`, and those that they name.
/// A wrapper is not traced, since it may start a whole emulator.
fn programs_behind(script: &Path) -> IndexSet<PathBuf> {
    let mut programs = IndexSet::from([script.to_path_buf()]);
    let mut next = 0;
    while let Some(program) = programs.get_index(next).cloned() {
        next += 1;
        let Some(text) = files::read_text(&program).ok().filter(|text| text.starts_with("#!")) else { continue };
        let folder = program.with_file_name("");
        let words: IndexSet<&str> = text.split(|c: char| !c.is_alphanumeric() && !"/._+-".contains(c)).collect();
        for word in words.into_iter().filter(|word| !word.is_empty()) {
            // `$(dirname "$0")/emulator` leaves a word that begins with a slash.
            programs.extend(tools::find(&[word.to_string(), format!("./{word}")], &[], &folder));
        }
    }
    programs.split_off(1)
}

/// A hash of the file's contents. A debugger with its debug information is large, so it is remembered.
fn contents(path: &Path, memory: &Memory) -> String {
    let hash = tools::remembered(memory.cache, &format!("contents of {}", stamp(path)), || Ok(files::hash_of(path)));
    hash.unwrap_or_default()
}
