//! Gives an imported scenario to `check`, in a temporary suite. One that does not load would stop the user's whole suite.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::files::{self, Cannot};
use crate::plan::lint::Linter;
use crate::plan::load::load;
use crate::plan::suite::Suite;

/// The first error in the one scenario among `files`, which have their paths in a suite.
pub fn first_error(files: &[(PathBuf, Vec<u8>)]) -> Result<Option<String>> {
    let folder = tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())?;
    for (path, contents) in files {
        let path = folder.path().join(path);
        path.parent().map(files::create_folder).transpose()?;
        fs::write(&path, contents).cannot("write", &path)?;
    }
    let suite = Suite::at(folder.path())?;
    let linter = Linter::new(&suite, suite.config.targets.values().map(AsRef::as_ref), false);
    let loaded = load(&suite, suite.ids()?, &linter);
    Ok(loaded.iter().flat_map(|file| &file.findings.errors).next().map(|error| error.message.clone()))
}
