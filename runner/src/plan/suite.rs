//! Finding a suite and loading its files.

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

    pub fn find_root(folder: Option<&Path>) -> Result<PathBuf> {
        match folder {
            Some(folder) if folder.join("scenarios").is_dir() => folder.canonicalize().cannot("open", folder),
            Some(folder) => bail!("{} is not a suite: it has no scenarios/ folder", folder.display()),
            None => match Self::root_above(Path::new("."))? {
                Some(root) => Ok(root),
                None => bail!(
                    "there is no scenarios/ folder here or above\n  help: name a suite with --suite, or make one with `wavetest init`"
                ),
            },
        }
    }

    pub fn root_above(folder: &Path) -> Result<Option<PathBuf>> {
        let folder = folder.canonicalize().cannot("open", folder)?;
        Ok(folder.ancestors().find(|folder| folder.join("scenarios").is_dir()).map(Path::to_path_buf))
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
        Ok(Self { root, config, config_text })
    }

    pub fn programs(&self) -> PathBuf {
        self.root.join("programs")
    }

    pub fn expected(&self) -> PathBuf {
        self.root.join("expected")
    }

    /// Every scenario's id, sorted. Hidden files are editors' and file managers' own.
    pub fn ids(&self) -> Result<Vec<String>> {
        let folder = self.root.join("scenarios");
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

    /// The ids that could hold tests with these full names, found without walking the suite.
    pub fn ids_of(&self, names: &[String]) -> Vec<String> {
        let prefixes = names.iter().flat_map(|name| {
            let ends = name.match_indices('[').map(|(at, _)| at).chain([name.len()]);
            ends.map(|end| name[..end].to_string())
        });
        let is_plain = |id: &String| id.split('/').all(|part| !part.is_empty() && !part.starts_with('.'));
        let mut ids: Vec<_> = prefixes.filter(|id| is_plain(id) && self.root.join(file_of(id)).is_file()).collect();
        ids.sort();
        ids.dedup();
        ids
    }
}

pub fn file_of(id: &str) -> PathBuf {
    format!("scenarios/{id}.toml").into()
}
