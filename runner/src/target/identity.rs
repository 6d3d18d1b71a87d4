//! Which debugger and compiler a run really uses, so that a rebuilt one is told from the old.

use super::tools::{self, stamp};
use crate::files::{self, text_of};
use crate::fingerprint::{Fingerprint, Part};
use crate::process::Invocation;
use anyhow::{Result, bail};
use indexmap::IndexSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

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
    pub fn add_debugger(&mut self, mut debugger: Invocation, banner: &str, words: &[String], memory: &Memory) {
        let named = PathBuf::from(&debugger.argv[0]);
        // rocgdb and cuda-gdb are scripts, so ask the debugger that they start which files it runs from.
        debugger.argv.extend(["-nx", "-batch", "-ex", "shell cat /proc/$PPID/maps"].map(String::from));
        let maps = tools::ask_once(&debugger, memory.cache, memory.scope).unwrap_or_default();
        let mut mapped = executable_files(&maps).into_iter();

        self.fingerprint.add(Part::Debugger, &banner);
        for path in [named].into_iter().chain(mapped.next()).collect::<IndexSet<_>>() {
            self.fingerprint.add(Part::Debugger, &contents(&path, memory));
            self.stamps.push((path.clone(), stamp(&path)));
        }
        for word in words {
            let is_file = word.starts_with('/') && Path::new(word).is_file();
            let identity = if is_file { contents(Path::new(word), memory) } else { word.clone() };
            self.fingerprint.add(Part::Debugger, &identity);
        }
        for library in mapped.collect::<std::collections::BTreeSet<_>>() {
            // Unlike a stamp, these are the same on every host that has the same package.
            let size_and_time = library.metadata().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
            self.fingerprint.add(Part::Machine, &(text_of(&library), size_and_time.ok()));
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

/// The files that `/proc/PID/maps` shows code of. The first is the program.
fn executable_files(maps: &str) -> Vec<PathBuf> {
    let code = maps.lines().filter(|line| line.split(' ').nth(1) == Some("r-xp"));
    let paths: IndexSet<&str> = code.filter_map(|line| Some(&line[line.find('/')?..])).collect();
    paths.into_iter().map(PathBuf::from).collect()
}

/// A hash of the file's contents. A debugger with its debug information is large, so it is remembered.
fn contents(path: &Path, memory: &Memory) -> String {
    let hash = tools::remembered(memory.cache, &format!("contents of {}", stamp(path)), || Ok(files::hash_of(path)));
    hash.unwrap_or_default()
}
