//! What earlier imports left in a suite: whether it was edited since, and whether its scripts have changed.

use crate::diagnostics::source::Source;
use crate::files::{self, text_of};
use crate::plan::import_lock::{self, CHECKSUM, ImportLock};
use crate::plan::script_or_scenario::{self, version_of, version_of_text};
use crate::scenario::{load, model::Scenario};
use anyhow::{Result, bail};
use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Ends a scenario with a line by which a later import can tell whether it was edited.
pub fn with_checksum(toml: &str) -> String {
    format!("{toml}\n{CHECKSUM}{}\n", version_of_text(toml))
}

/// How a script stands to its scenario.
pub enum Standing {
    NotImported,
    Unchanged,
    /// With the reason.
    Changed(String),
}

pub struct Earlier<'a> {
    suite: &'a Path,
    /// Each file that some scenario was imported from, with its version.
    copied: OnceCell<HashSet<(String, String)>>,
}

impl<'a> Earlier<'a> {
    pub fn new(suite: &'a Path) -> Self {
        Self { suite, copied: OnceCell::new() }
    }

    /// Why these files may not be written: one of them would replace somebody's work.
    pub fn objection(&self, new_files: &[(PathBuf, Vec<u8>)]) -> Option<String> {
        new_files.iter().find_map(|(path, contents)| {
            let in_suite = self.suite.join(path);
            if in_suite.symlink_metadata().is_err() || std::fs::read(&in_suite).is_ok_and(|old| old == *contents) {
                return None;
            }
            let cause = match path.strip_prefix("programs") {
                Ok(source) => (!self.is_as_copied(source)).then_some("was edited, or is not from an import"),
                Err(_) if path.starts_with(import_lock::FOLDER) => None,
                Err(_) => edit_to_scenario(&files::read_text(&in_suite).unwrap_or_default()),
            };
            Some(format!("{} {}", path.display(), cause?))
        })
    }

    fn is_as_copied(&self, source: &Path) -> bool {
        let copied = self.copied.get_or_init(|| {
            let folder = self.suite.join(import_lock::FOLDER);
            let locks = files::files_below(&folder).filter_map(|file| ImportLock::read(&file).ok());
            locks.flat_map(|lock| lock.inputs.into_iter().chain(lock.generated)).collect()
        });
        let name = text_of(source);
        version_of(&self.suite.join("programs"), &name).is_some_and(|version| copied.contains(&(name, version)))
    }

    /// `name` is the script's path in `testsuite`, without `.exp`.
    pub fn standing(&self, testsuite: &Path, name: &str) -> Result<Standing> {
        let path = self.suite.join(crate::plan::suite::file_of(name));
        if path.symlink_metadata().is_err() {
            return Ok(Standing::NotImported);
        }
        let scenario = read(&path)?;
        if !script_or_scenario::is_imported(&scenario, name) {
            return Ok(Standing::NotImported);
        }
        Ok(script_or_scenario::change_since_import(self.suite, testsuite, name, &scenario)
            .map_or(Standing::Unchanged, Standing::Changed))
    }
}

fn edit_to_scenario(text: &str) -> Option<&'static str> {
    match text.rsplit_once(&format!("\n{CHECKSUM}")) {
        Some((toml, checksum)) if checksum.trim_end() == version_of_text(toml) => None,
        Some(_) => Some("was edited"),
        None => Some("has no checksum, so it may have been written or edited by hand"),
    }
}

fn read(path: &Path) -> Result<Scenario> {
    let file = load::scenario(&Source::new(text_of(path), files::read_text(path)?));
    match file.value {
        Some(scenario) => Ok(scenario),
        None => bail!(crate::plan::suite::invalid(&file.errors)),
    }
}
