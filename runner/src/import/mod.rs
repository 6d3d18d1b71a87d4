//! `wavetest import`: DejaGnu scripts to scenarios.
//!
//! A script is parsed (`tcl`) and evaluated as far as it can be without a debugger (`eval`). Its
//! DejaGnu commands write steps (`dejagnu`), with their patterns translated (`regex`), and the steps
//! become files (`output`).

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
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Context, Result, bail};
use dejagnu::{Library, Origin, Platform};
use output::suite::Changes;
use steps::{Action, Scenario, Todo};

const MAX_SCRIPT_BYTES: u64 = 8 << 20;
/// Enough for the evaluator's deepest nesting, in a debug build too.
const STACK_BYTES: usize = 256 << 20;

/// Convert DejaGnu tests into the suite
#[derive(clap::Args, Debug)]
pub struct Args {
    /// The scripts, where they lie in their test suite
    #[arg(required = true, value_name = "FILE.exp")]
    scripts: Vec<PathBuf>,
    /// Replace files in the suite that differ from what the import writes
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    platform: Platform,
}

/// Imports the scripts into `suite`, and says whether every one of them is whole.
pub fn run(args: &Args, suite: &Path) -> Result<bool> {
    let (changes, todos) = with_large_stack(|| convert_all(args))?;
    changes.write(suite, args.force)?;
    let mut summary = String::new();
    for (name, todos) in &todos {
        summary += &format!("{:8}{name}\n", if todos.is_empty() { "whole" } else { "partial" });
        for Todo { place, reason } in todos {
            summary += &format!("{:8}{place}: {reason}\n", "  todo");
        }
    }
    let whole = todos.iter().filter(|(_, todos)| todos.is_empty()).count();
    summary += &format!("{whole} of {} imported whole into {}\n", todos.len(), suite.display());
    // The files are written; a closed pipe loses only the summary.
    let _ = std::io::stdout().write_all(summary.as_bytes());
    Ok(whole == todos.len())
}

fn with_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(cause) => bail!("cannot start a thread: {cause}"),
    })
}

/// Each script's name, and what of it is left to do.
type Todos = Vec<(String, Vec<Todo>)>;

fn convert_all(args: &Args) -> Result<(Changes, Todos)> {
    let (library, mut changes, mut todos) = (Library::default(), Changes::default(), Vec::new());
    for path in &args.scripts {
        let text = read_script(path)?;
        let origin = origin(path)?;
        let (scenario, toml) = convert(&text, &origin, &args.platform, &library);
        changes.add(
            Path::new("scenarios").join(&origin.folder).join(format!("{}.toml", origin.name)),
            toml.into_bytes(),
        )?;
        for file in &scenario.files {
            let from = origin.root.join(file);
            changes.add(Path::new("programs").join(file), fs::read(&from).cannot("read", &from)?)?;
        }
        let left = steps::flatten(&scenario.steps).into_iter().filter_map(|step| match &step.action {
            Action::Todo(todo) => Some(todo.clone()),
            _ => None,
        });
        todos.push((origin.script(), left.collect::<indexmap::IndexSet<_>>().into_iter().collect()));
    }
    Ok((changes, todos))
}

fn convert(text: &str, origin: &Origin, platform: &Platform, library: &Library) -> (Scenario, String) {
    let mut scenario = dejagnu::convert(text, origin, platform, library);
    output::tidy::tidy(&mut scenario);
    let toml = output::text::to_toml(&scenario, &origin.script(), platform);
    (scenario, toml)
}

/// Old scripts have Latin-1 in their comments, so bytes that are not UTF-8 are replaced.
fn read_script(path: &Path) -> Result<String> {
    let metadata = fs::metadata(path).cannot("read", path)?;
    if !metadata.is_file() || metadata.len() > MAX_SCRIPT_BYTES {
        bail!("cannot read {}: it is not a regular file of at most 8 MiB", path.display());
    }
    let bytes = fs::read(path).cannot("read", path)?;
    let text = String::from_utf8_lossy(&bytes).replace(eval::holes::is_mark, "\u{fffd}");
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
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
