//! Finding a suite and loading its files.

use super::testsuite::Testsuite;
use crate::diagnostics::source::Source;
use crate::diagnostics::{Diagnostic, render_all};
use crate::files::{self, Cannot};
use crate::target::config::Config;
use anyhow::{Result, anyhow, bail};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub struct Suite {
    pub root: PathBuf,
    pub config: Config,
    /// The text of `wavetest.toml`.
    pub config_text: String,
    /// Where the `.exp` scripts are, if any are tests.
    pub testsuite: Option<Testsuite>,
}

pub fn invalid(diagnostics: &[Diagnostic]) -> anyhow::Error {
    let count = match diagnostics.len() {
        1 => "an error".to_string(),
        count => format!("{count} errors"),
    };
    anyhow!("the suite has {count}\n\n{}", render_all(diagnostics).trim_end())
}

impl Suite {
    /// The suite in `folder`, or by default in the nearest folder upward that has `scenarios/`.
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        Self::at(&Self::find_root(folder)?)
    }

    /// The same, with the scripts in `testsuite`. They need no suite, so any folder will do for one.
    pub fn open_with_scripts(folder: Option<&Path>, testsuite: &Path) -> Result<Self> {
        let mut suite = Self::at(&Self::root_or_any_folder(folder)?)?;
        let root = std::path::absolute(testsuite).cannot("open", testsuite)?;
        files::require_utf8(&root)?;
        suite.testsuite = Some(Testsuite::new(root, suite.config.dejagnu.clone()));
        Ok(suite)
    }

    /// Where there is no suite, `folder` or else the working folder.
    pub fn root_or_any_folder(folder: Option<&Path>) -> Result<PathBuf> {
        let above = if folder.is_none() { Self::root_above(Path::new("."))? } else { None };
        let folder = above.as_deref().or(folder).unwrap_or(Path::new("."));
        folder.canonicalize().cannot("open", folder)
    }

    fn find_root(folder: Option<&Path>) -> Result<PathBuf> {
        match folder {
            Some(folder) if is_root(folder) => folder.canonicalize().cannot("open", folder),
            Some(folder) => bail!("{} is not a suite: it has no scenarios/ folder", folder.display()),
            None => match Self::root_above(Path::new("."))? {
                Some(root) => Ok(root),
                None => bail!(
                    "there is no scenarios/ folder here or above\n  help: name a suite with --suite, or make one with `wavetest init`; to run .exp scripts, give --dejagnu"
                ),
            },
        }
    }

    pub fn root_above(folder: &Path) -> Result<Option<PathBuf>> {
        let folder = folder.canonicalize().cannot("open", folder)?;
        Ok(folder.ancestors().find(|folder| is_root(folder)).map(Path::to_path_buf))
    }

    /// The suite rooted at `folder`, whether or not it has any scenario yet.
    pub fn at(folder: &Path) -> Result<Self> {
        let root = folder.canonicalize().cannot("open", folder)?;
        files::require_utf8(&root)?;
        let file = root.join("wavetest.toml");
        let source = match file.symlink_metadata() {
            Ok(_) => Some(Source::new("wavetest.toml", files::read_text(&file)?)),
            Err(_) => None,
        };
        let config_text = source.as_ref().map(|source| source.text.clone()).unwrap_or_default();
        let config = Config::load(source).map_err(|errors| invalid(&errors))?;
        let testsuite = config.dejagnu.testsuite.as_ref();
        let testsuite = testsuite.map(|folder| Testsuite::new(root.join(&folder.value), config.dejagnu.clone()));
        Ok(Self { root, config, config_text, testsuite })
    }

    pub fn programs(&self) -> PathBuf {
        self.root.join("programs")
    }

    pub fn procs(&self) -> PathBuf {
        self.root.join("procs")
    }

    pub fn expected(&self) -> PathBuf {
        self.root.join("expected")
    }

    /// Every scenario's id, sorted. Hidden files are editors' and file managers' own.
    pub fn ids(&self) -> Result<Vec<String>> {
        let folder = self.root.join("scenarios");
        if folder.symlink_metadata().is_err() {
            return Ok(Vec::new());
        }
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_scenario = |path: &Path| path.extension().is_some_and(|kind| kind == "toml") && !is_hidden(path);
        let walk = WalkDir::new(&folder).follow_links(true).into_iter();
        let mut ids = Vec::new();
        for entry in walk.filter_entry(|entry| !is_hidden(entry.path())) {
            let path = match entry {
                Ok(entry) if entry.file_type().is_dir() || !is_scenario(entry.path()) => continue,
                Ok(entry) => entry.into_path(),
                // A link to itself or back up the tree holds nothing that the walk does not find anyway.
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => match error.path() {
                    Some(path) if is_hidden(path) => continue,
                    // It may have led to a whole folder of scenarios.
                    Some(path) if path.is_symlink() && path.try_exists().is_ok_and(|exists| !exists) => {
                        bail!("{} is a dead link\n  help: mend it or remove it", path.display())
                    }
                    Some(path) if path.read_link().is_ok_and(|to| path.ends_with(to)) && !is_scenario(path) => continue,
                    _ => return Err(error).cannot("list", &folder),
                },
            };
            match path.strip_prefix(&folder).unwrap_or(&path).with_extension("").to_str() {
                Some(id) if !id.contains(char::is_control) => ids.push(id.to_string()),
                _ => bail!("{path:?} cannot name a test: it must be printable UTF-8"),
            }
        }
        ids.sort();
        Ok(ids)
    }

    /// The scenarios that could hold tests with these whole names, found without walking the suite.
    pub fn ids_of(&self, names: &[String]) -> Vec<String> {
        possible_ids(names).into_iter().filter(|id| self.root.join(file_of(id)).is_file()).collect()
    }

    /// The same for scripts.
    pub fn scripts_of(&self, names: &[String]) -> Result<Vec<String>> {
        self.testsuite.as_ref().map_or(Ok(Vec::new()), |testsuite| testsuite.names_among(&possible_ids(names)))
    }
}

/// A suite has scenarios, or a `wavetest.toml` that is about scripts.
fn is_root(folder: &Path) -> bool {
    let has_dejagnu_table =
        |text: String| text.lines().any(|line| line.trim_start_matches(['[', ' ']).starts_with("dejagnu"));
    folder.join("scenarios").is_dir() || files::read_text(&folder.join("wavetest.toml")).is_ok_and(has_dejagnu_table)
}

/// What is left of each name without its matrix values, its target or `.exp`. Sorted.
fn possible_ids(names: &[String]) -> Vec<String> {
    let mut ids = Vec::new();
    for name in names {
        ids.extend(name.match_indices(['[', '@']).map(|(at, _)| &name[..at]));
        ids.push(name);
        if let Some(id) = name.strip_suffix(".exp") {
            ids.extend([id, id.strip_prefix("scenarios/").unwrap_or(id)]);
        }
    }
    ids.retain(|id| id.split('/').all(|part| !part.is_empty() && !part.starts_with('.')));
    ids.sort();
    ids.dedup();
    ids.into_iter().map(str::to_string).collect()
}

pub fn file_of(id: &str) -> PathBuf {
    format!("scenarios/{id}.toml").into()
}
