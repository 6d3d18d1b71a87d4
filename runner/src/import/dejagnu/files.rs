//! Reading the test suite's files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};

use crate::files::{Cannot, without_bom_or_crlf};
use crate::import::eval::holes::is_mark;
use crate::import::eval::{Outcome, todo};
use crate::import::tcl::script::{self, Script};
use crate::plan::script_or_scenario::version_of;

const MAX_BYTES: u64 = 8 << 20;

/// Old scripts have Latin-1 in their comments, so bytes that are not UTF-8 are replaced.
pub fn read_script(path: &Path) -> Result<String> {
    let metadata = fs::metadata(path).cannot("read", path)?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        bail!("cannot read {}: it is not a regular file of at most 8 MiB", path.display());
    }
    let bytes = fs::read(path).cannot("read", path)?;
    let text = without_bom_or_crlf(&String::from_utf8_lossy(&bytes));
    Ok(if text.is_ascii() { text } else { text.replace(is_mark, "\u{fffd}") })
}

/// What has been read so far, shared by all the scripts of one import.
#[derive(Clone, Default)]
pub struct Library {
    scripts: Rc<RefCell<HashMap<PathBuf, Rc<Script>>>>,
    versions: Rc<RefCell<HashMap<PathBuf, Option<String>>>>,
}

impl Library {
    pub(super) fn script(&self, path: &Path) -> Outcome<Rc<Script>> {
        if let Some(script) = self.scripts.borrow().get(path) {
            return Ok(script.clone());
        }
        let text = read_script(path).or_else(|_| todo("a sourced file cannot be read"))?;
        let script = script::parse(&text, 1)
            .or_else(|error| todo(format!("Tcl syntax in a sourced file: {}", error.message)))?;
        Ok(self.scripts.borrow_mut().entry(path.into()).or_insert(Rc::new(script)).clone())
    }

    /// The hash of a file, or as `FILE:NAME` of a proc.
    pub fn version_of(&self, root: &Path, input: &str) -> Option<String> {
        self.versions.borrow_mut().entry(root.join(input)).or_insert_with(|| version_of(root, input)).clone()
    }
}
