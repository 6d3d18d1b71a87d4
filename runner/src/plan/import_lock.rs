//! What an imported scenario was made from.
//!
//! That stands in a file of its own, because GDB's library changes far more often than the scenarios do.

use crate::files;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const FOLDER: &str = "imports";
/// How the last line of a file that `import` writes begins.
pub const CHECKSUM: &str = "# `wavetest import` replaces this file only if it is unedited. Checksum: ";

#[derive(Deserialize, Serialize)]
pub struct ImportLock {
    /// The checksum in the scenario's last line.
    pub scenario: String,
    /// The version of each file of the test suite that the import read, and as `FILE:NAME` of each library proc.
    pub inputs: BTreeMap<String, String>,
    /// The same for the files under `programs/` that are no copies.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub generated: BTreeMap<String, String>,
}

impl ImportLock {
    /// Within the suite.
    pub fn file_of(id: &str) -> PathBuf {
        format!("{FOLDER}/{id}.lock").into()
    }

    pub fn read(file: &Path) -> Result<Self> {
        toml::from_str(&files::read_text(file)?).ok().with_context(|| format!("{} is damaged", file.display()))
    }

    pub fn to_toml(&self) -> Result<String> {
        Ok(format!("# Written by `wavetest import`. Commit it with its scenario.\n{}", toml::to_string(self)?))
    }

    /// False if the scenario's text is from another import, as after a checkout of only that file.
    pub fn belongs_to(&self, scenario: &str) -> bool {
        scenario.rsplit_once(CHECKSUM).is_none_or(|(_, checksum)| checksum.starts_with(&self.scenario))
    }
}
