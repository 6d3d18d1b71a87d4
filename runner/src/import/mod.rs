//! DejaGnu scripts to scenarios.
//!
//! A script is parsed (`tcl`) and evaluated as far as it can be without a debugger (`eval`). Its
//! DejaGnu commands write steps (`dejagnu`), with their patterns translated (`regex`), and the steps
//! become files (`output`).

/// A regex that is compiled once.
macro_rules! fixed {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<::regex::Regex> =
            std::sync::LazyLock::new(|| ::regex::Regex::new($pattern).expect("a valid regex"));
        &*REGEX
    }};
}

mod dejagnu;
mod eval;
mod jinja;
mod output;
mod regex;
mod steps;
mod tcl;
#[cfg(test)]
mod tests;

use std::fs;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::diagnostics::source::Source;
use crate::files::Cannot;
use anyhow::{Result, anyhow, bail};
pub use dejagnu::Platform;
use dejagnu::{Library, Origin};
use output::suite::Changes;
pub use steps::Todo;
use steps::{Action, Scenario};

const MAX_FILE_BYTES: u64 = 8 << 20;
/// Enough for the evaluator's deepest nesting, in a debug build too.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    static LIBRARY: Library = Library::default();
}

pub struct Imported {
    /// As in `gdb.sum`: `gdb.base/until.exp`.
    pub name: String,
    /// None if the script is whole.
    pub todos: Vec<Todo>,
    /// By path in the suite.
    files: Vec<(PathBuf, Vec<u8>)>,
}

/// Writes the scripts' scenarios and sources into `suite`: all of them, or after an error none.
pub fn import(scripts: &[PathBuf], platform: &Platform, suite: &Path, force: bool) -> Result<Vec<Imported>> {
    let one = |path: &PathBuf| LIBRARY.with(|library| import_one(path, platform, library));
    let imported: Vec<Imported> = evaluators()?.install(|| scripts.par_iter().map(one).collect::<Result<_>>())?;
    let mut changes = Changes::default();
    for (path, contents) in imported.iter().flat_map(|script| &script.files) {
        changes.add(path.clone(), contents.clone())?;
    }
    changes.write(suite, force).map(|()| imported)
}

fn evaluators() -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    pool.map_err(|cause| anyhow!("cannot start a thread: {cause}"))
}

fn import_one(path: &Path, platform: &Platform, library: &Library) -> Result<Imported> {
    let (text, origin) = (read_script(path)?, origin(path)?);
    let (mut scenario, mut toml) = convert(&text, &origin, platform, library)?;
    // One scenario that does not load would stop the whole suite.
    if let Some(cause) = load_error(&toml) {
        let reason = format!("the converted scenario would not load: {cause}");
        let todo = Action::Todo(Todo { place: format!("{}:1", origin.script()), reason });
        scenario = Scenario { header: scenario.header, steps: vec![todo.into()], ..Scenario::default() };
        toml = output::text::to_toml(&scenario, &origin.script(), platform)?;
    }
    let scenario_path = Path::new("scenarios").join(&origin.folder).join(format!("{}.toml", origin.name));
    let mut files = vec![(scenario_path, toml.into_bytes())];
    for file in &scenario.files {
        let from = origin.root.join(file);
        files.push((Path::new("programs").join(file), fs::read(&from).cannot("read", &from)?));
    }
    Ok(Imported { name: origin.script(), todos: steps::todos(&scenario.steps), files })
}

fn load_error(toml: &str) -> Option<String> {
    if toml.len() as u64 > MAX_FILE_BYTES {
        return Some("it is larger than 8 MiB".into());
    }
    let errors = crate::scenario::load::scenario(&Source::new("imported.toml", toml)).errors;
    errors.into_iter().next().map(|error| error.message)
}

fn convert(text: &str, origin: &Origin, platform: &Platform, library: &Library) -> Result<(Scenario, String)> {
    let mut scenario = dejagnu::convert(text, origin, platform, library);
    output::tidy::tidy(&mut scenario);
    let toml = output::text::to_toml(&scenario, &origin.script(), platform)?;
    Ok((scenario, toml))
}

/// Old scripts have Latin-1 in their comments, so bytes that are not UTF-8 are replaced.
fn read_script(path: &Path) -> Result<String> {
    let metadata = fs::metadata(path).cannot("read", path)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        bail!("cannot read {}: it is not a regular file of at most 8 MiB", path.display());
    }
    let bytes = fs::read(path).cannot("read", path)?;
    let text = String::from_utf8_lossy(&bytes).replace(eval::holes::is_mark, "\u{fffd}");
    Ok(crate::files::without_bom_or_crlf(&text))
}

/// The test suite's root is the nearest folder above with `lib/gdb.exp`, else the folder's parent.
fn origin(path: &Path) -> Result<Origin> {
    let folder =
        std::path::absolute(path).cannot("find", path)?.with_file_name("").canonicalize().cannot("find", path)?;
    let root = folder.ancestors().skip(1).find(|root| root.join("lib/gdb.exp").is_file()).or(folder.parent());
    let parts = root.and_then(|root| {
        Some((root, folder.strip_prefix(root).ok()?.to_str()?, path.file_name()?.to_str()?.strip_suffix(".exp")?))
    });
    match parts {
        Some((root, folder, name)) if !name.is_empty() => {
            Ok(Origin { root: root.into(), folder: folder.into(), name: name.into() })
        }
        _ => bail!("cannot import {}: expected a path like FOLDER/NAME.exp", path.display()),
    }
}
