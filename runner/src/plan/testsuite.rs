//! A GDB `testsuite` folder, and the `.exp` scripts in it that are tests.

use super::filters::Names;
use super::suite::invalid;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Located;
use crate::files::{self, Cannot};
use crate::results::TestKind;
use crate::target::config::DejagnuSettings;
use anyhow::{Result, bail};
use rayon::prelude::*;
use regex::Regex;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use walkdir::WalkDir;

/// A Tcl command, not the debugger's `source` in a string.
static SOURCES_A_FILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)(^|[\[{;]|eval|uplevel \S*)\s*(source|load_file)\s").expect("a valid regex"));
/// The last part of the path is the group.
static LOADED_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^[^#\n]*?\b(?:source|load_lib|load_file)\s[^\n;]*?([\w.+-]+\.(?:exp|tcl|inc))(?:[\s";\]}]|$)"#)
        .expect("a valid regex")
});

pub struct Testsuite {
    pub root: PathBuf,
    /// For `verify`: only the tests that have been imported run, all as this kind.
    pub imported_as: Option<TestKind>,
    settings: DejagnuSettings,
    support_hash: OnceLock<String>,
    scripts_hash: OnceLock<String>,
}

/// One script as a test.
#[derive(Clone)]
pub struct ScriptTest {
    /// Its path in the test suite, without `.exp`.
    pub name: String,
    /// Those of the scenario whose place it takes, if there is one.
    pub tags: Vec<String>,
    pub why_not_scenario: Option<String>,
}

impl Testsuite {
    /// The folder is not looked at until its scripts are wanted.
    pub fn new(root: PathBuf, settings: DejagnuSettings) -> Self {
        Self {
            root: root.canonicalize().unwrap_or(root),
            imported_as: None,
            settings,
            support_hash: OnceLock::new(),
            scripts_hash: OnceLock::new(),
        }
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.root.join(format!("{name}.exp"))
    }

    /// The folders that hold tests, as GDB's Makefile finds them.
    fn folders(&self) -> Result<Vec<PathBuf>> {
        let entries = self.root.read_dir().cannot("read the DejaGnu test suite", &self.root)?;
        let named = entries.flatten().filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"gdb."));
        let mut folders: Vec<_> = named.map(|entry| entry.path()).filter(|path| !path.is_file()).collect();
        folders.sort();
        if folders.is_empty() {
            let root = self.root.display();
            bail!("{root} has no folder like gdb.base\n  help: name gdb/testsuite in the debugger's sources");
        }
        Ok(folders)
    }

    /// Every script that is a test, sorted.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for folder in self.folders()? {
            // Dead links are listed too, so that they fail as tests.
            for entry in WalkDir::new(&folder) {
                let path = entry.cannot("list", &folder)?.into_path();
                let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                if !is_script(&path) || is_hidden {
                    continue;
                }
                match path.strip_prefix(&self.root)?.with_extension("").to_str() {
                    Some(name) if !name.contains(char::is_control) => names.push(name.to_string()),
                    _ => bail!("{path:?} cannot name a test: it must be printable UTF-8"),
                }
            }
        }
        self.check_globs(&names)?;
        names.retain(|name| self.is_test(name));
        names.sort();
        Ok(names)
    }

    /// Those of `names` that are tests, found without walking the test suite.
    pub fn names_among(&self, names: &[String]) -> Result<Vec<String>> {
        self.folders()?;
        let exists = |name: &&String| name.starts_with("gdb.") && self.path_of(name).symlink_metadata().is_ok();
        Ok(names.iter().filter(exists).filter(|name| self.is_test(name)).cloned().collect())
    }

    /// A misspelt glob would leave scripts out, or let them share a device.
    fn check_globs(&self, names: &[String]) -> Result<()> {
        let globs = self.settings.tests.iter().chain(&self.settings.gpu).flatten();
        let unmatched = globs.filter(|glob| !names.iter().any(|name| is_listed(name, std::slice::from_ref(glob))));
        let error = |glob: &Located<String>| {
            Diagnostic::error(&glob.span, format!("no script in {} matches this", self.root.display()))
        };
        let errors: Vec<_> = unmatched.map(error).collect();
        if errors.is_empty() { Ok(()) } else { Err(invalid(&errors)) }
    }

    fn is_test(&self, name: &str) -> bool {
        self.settings.tests.as_ref().is_none_or(|globs| is_listed(name, globs))
    }

    /// Whether the script uses a GPU, by `[dejagnu] gpu`, or else by its folder and the library that it loads.
    pub fn needs_device(&self, name: &str) -> bool {
        match &self.settings.gpu {
            Some(globs) => is_listed(name, globs),
            None => name.starts_with("gdb.rocm/") || self.loads_rocm_library(name),
        }
    }

    /// Empty if it cannot be read, which DejaGnu will report.
    pub fn text_of(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path_of(name)).unwrap_or_default()).into_owned()
    }

    /// A hash of all that a script could read, but for other scripts: the libraries, boards and programs.
    /// What DejaGnu writes here when it runs in place is not among them.
    pub fn support_hash(&self) -> &str {
        self.support_hash.get_or_init(|| {
            let shared = ["lib", "config", "boards"].map(|name| self.root.join(name));
            let tests = self.folders().unwrap_or_default();
            let mut paths: Vec<PathBuf> = shared.iter().flat_map(|folder| files::files_below(folder)).collect();
            paths.extend(tests.iter().flat_map(|folder| files::files_below(folder)).filter(|path| !is_script(path)));
            // `Dwarf::assemble` reads these.
            paths.extend(["dwarf2.h", "dwarf2.def"].map(|name| self.root.join("../../include").join(name)));
            hash_of_files(&self.root, paths)
        })
    }

    /// A hash of the other scripts, if this one sources files and so may reach any of them.
    pub fn hash_of_sourced_scripts(&self, text: &str) -> Option<&str> {
        let hash_all = || {
            let folders = self.folders().unwrap_or_default();
            let scripts = folders.iter().flat_map(|folder| files::files_below(folder));
            hash_of_files(&self.root, scripts.filter(|path| is_script(path)).collect())
        };
        SOURCES_A_FILE.is_match(text).then(|| self.scripts_hash.get_or_init(hash_all).as_str())
    }

    /// Also by way of the files that it sources and the libraries that it loads.
    fn loads_rocm_library(&self, name: &str) -> bool {
        let script = self.path_of(name);
        let folders = [script.with_file_name(""), self.root.join("lib")];
        let (mut files, mut next) = (vec![script], 0);
        while let Some(file) = files.get(next) {
            let text = String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned();
            // Every script has gdb.exp, whatever that loads for some of them.
            for loaded in
                LOADED_FILE.captures_iter(&text).map(|found| found[1].to_string()).filter(|it| it != "gdb.exp")
            {
                if loaded == "rocm.exp" {
                    return true;
                }
                let found = folders.iter().map(|folder| folder.join(&loaded)).find(|path| path.is_file());
                files.extend(found.filter(|path| !files.contains(path)));
            }
            next += 1;
        }
        false
    }
}

fn hash_of_files(root: &Path, paths: Vec<PathBuf>) -> String {
    let line = |path: &PathBuf| format!("{:?} {}", path.strip_prefix(root).ok(), files::hash_of(path));
    let lines: Vec<String> = paths.par_iter().map(line).collect();
    blake3::hash(lines.join("\n").as_bytes()).to_hex()[..24].to_string()
}

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "exp")
}

fn is_listed(name: &str, globs: &[Located<String>]) -> bool {
    let names = Names::new(name, name, None);
    globs.iter().any(|glob| names.are_covered_by(&glob.value))
}
