//! DejaGnu scripts to scenarios.
//!
//! A script is parsed (`tcl`) and evaluated as far as it can be without a debugger (`eval`). Its
//! DejaGnu commands write steps (`dejagnu`), with their patterns translated (`regex`), and the steps
//! become files (`output`) that must pass `check` (`trial`).
//! `steps`, `formula`, `template` and `tokens` are what all of these pass along.

/// A regex that is compiled once.
macro_rules! fixed {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<::regex::Regex> =
            std::sync::LazyLock::new(|| ::regex::Regex::new($pattern).expect("a valid regex"));
        &*REGEX
    }};
}

mod dejagnu;
mod earlier;
mod eval;
mod formula;
mod output;
mod regex;
mod steps;
mod tcl;
mod template;
#[cfg(test)]
mod tests;
mod tokens;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::files::{Cannot, text_of};
use crate::plan::import_lock::ImportLock;
use crate::plan::script_or_scenario::{ABSENT, version_of_text};
use anyhow::{Result, anyhow, bail};
pub use dejagnu::Platform;
use dejagnu::{Library, Origin, read_script};
use earlier::Earlier;
pub use earlier::Standing;
use output::suite::Changes;
pub use steps::Todo;
use steps::{Action, Scenario};

const MAX_FILE_BYTES: usize = 8 << 20;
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
    /// Why none of its files was written.
    pub kept: Option<String>,
    /// By path in the suite.
    files: Vec<(PathBuf, Vec<u8>)>,
}

/// Writes the scripts' scenarios and sources into `suite`, or after an error none of them.
/// Without `force`, a script is left out if one of its files there was edited.
pub fn import(scripts: &[PathBuf], platform: &Platform, suite: &Path, force: bool) -> Result<Vec<Imported>> {
    let one = |path: &PathBuf| LIBRARY.with(|library| import_one(path, platform, library));
    let mut imported: Vec<Imported> = evaluators()?.install(|| scripts.par_iter().map(one).collect::<Result<_>>())?;
    let (earlier, mut changes) = (Earlier::new(suite), Changes::default());
    for script in &mut imported {
        script.kept = if force { None } else { earlier.objection(&script.files) };
        if script.kept.is_none() {
            script.files.drain(..).try_for_each(|(path, contents)| changes.add(path, contents))?;
        }
    }
    changes.write(suite).map(|()| imported)
}

/// The script's name, and how it stands to its scenario in `suite`.
pub fn standing(script: &Path, suite: &Path) -> Result<(String, Standing)> {
    read_script(script)?;
    let origin = origin(script)?;
    let name = origin.script();
    let standing = Earlier::new(suite).standing(&origin.root, name.trim_end_matches(".exp"))?;
    Ok((name, standing))
}

fn evaluators() -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    pool.map_err(|cause| anyhow!("cannot start a thread: {cause}"))
}

fn import_one(path: &Path, platform: &Platform, library: &Library) -> Result<Imported> {
    let (text, origin) = (read_script(path)?, origin(path)?);
    let (mut scenario, toml) = convert(&text, &origin, platform, library)?;
    let mut files = files_of(&scenario, &toml, &origin, library)?;
    let error =
        if toml.len() > MAX_FILE_BYTES { Some("it is larger than 8 MiB".into()) } else { trial::first_error(&files)? };
    let mut todos = todos_of(&scenario);
    if let Some(cause) = error {
        let reason = format!("the converted scenario would not load: {cause}");
        todos.push(Todo { place: format!("{}:1", origin.script()), reason });
        let steps = todos.iter().map(|todo| Action::Todo(todo.clone()).into()).collect();
        scenario = Scenario { header: scenario.header, steps, ..Scenario::default() };
        files = files_of(&scenario, &output::text::to_toml(&scenario, &origin.script())?, &origin, library)?;
    }
    Ok(Imported { name: origin.script(), todos, kept: None, files })
}

/// The scenario and all that it needs, by path in the suite.
fn files_of(scenario: &Scenario, toml: &str, origin: &Origin, library: &Library) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let id = format!("{}/{}", origin.folder, origin.name);
    let mut files = vec![
        (crate::plan::suite::file_of(&id), earlier::with_checksum(toml).into_bytes()),
        (ImportLock::file_of(&id), lock_of(scenario, toml, origin, library).to_toml()?.into_bytes()),
    ];
    for file in &scenario.files {
        let from = origin.root.join(file);
        files.push((Path::new("programs").join(file), fs::read(&from).cannot("read", &from)?));
    }
    for (file, text) in &scenario.generated {
        files.push((Path::new("programs").join(file), text.clone().into_bytes()));
    }
    if output::text::includes_shared(scenario) {
        files.push((Path::new("procs").join(output::SHARED_NAME), earlier::with_checksum(output::SHARED).into_bytes()));
    }
    Ok(files)
}

/// In the order of their lines.
fn todos_of(scenario: &Scenario) -> Vec<Todo> {
    let in_procs = scenario.procs.values().flat_map(|proc| steps::todos(&proc.steps));
    let mut todos: Vec<_> = steps::todos(&scenario.steps).into_iter().chain(in_procs).collect();
    todos.sort_by_key(|todo| {
        todo.place.rsplit_once(':').map(|(file, line)| (file.to_owned(), line.parse::<usize>().ok()))
    });
    todos.dedup();
    todos
}

fn convert(text: &str, origin: &Origin, platform: &Platform, library: &Library) -> Result<(Scenario, String)> {
    let mut scenario = dejagnu::convert(text, origin, platform, library);
    output::polish(&mut scenario);
    let toml = output::text::to_toml(&scenario, &origin.script())?;
    Ok((scenario, toml))
}

fn lock_of(scenario: &Scenario, toml: &str, origin: &Origin, library: &Library) -> ImportLock {
    let others = scenario.sourced.union(&scenario.files).map(|file| text_of(file));
    let inputs = std::iter::once(origin.script()).chain(others);
    let version_of = |input: &str| library.version_of(&origin.root, input).unwrap_or_else(|| ABSENT.into());
    let versions = inputs.map(|input| (input.clone(), version_of(&input)));
    let absent = scenario.absent.iter().map(|file| (file.clone(), ABSENT.to_owned()));
    let generated = scenario.generated.iter().map(|(file, text)| (text_of(file), version_of_text(text))).collect();
    ImportLock { scenario: version_of_text(toml), inputs: versions.chain(absent).collect(), generated }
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
