//! The suite's files that a recording came from. Its replies say nothing about a changed program.

use super::named_files;
use crate::build::Built;
use crate::debugger::Input;
use crate::debugger::transcript::{ProgramFiles, Record};
use crate::files::{self, text_of};
use crate::fingerprint::{Fingerprint, Part};
use std::collections::BTreeSet;
use std::path::Path;

/// The files of the builds, and the files and folders that the commands and arguments lead to.
/// What is in the attempt's `own` folders is left out: the test made it, and it is not kept.
pub fn of(built: &[Built], outline: &[Record], programs: &Path, own: &[&Path]) -> ProgramFiles {
    let suite = programs.parent().unwrap_or(programs);
    let mut names: BTreeSet<String> = built.iter().flat_map(|built| built.suite_files.clone()).collect();
    let named = named_files::in_commands(&texts(outline), programs);
    names.extend(named.iter().filter_map(|path| path.strip_prefix(suite).ok()).map(text_of));
    names.retain(|name| !own.iter().any(|folder| suite.join(name).starts_with(folder)));
    names.into_iter().map(|name| (name.clone(), hash(&suite.join(name)))).collect()
}

/// Those of the recorded files that are different now.
pub fn changed<'a>(recorded: &'a ProgramFiles, suite: &Path) -> Vec<&'a str> {
    let fingerprint = |hash: &str| {
        let mut fingerprint = Fingerprint::default();
        fingerprint.add(Part::Program, &hash);
        fingerprint
    };
    let differs = |(name, then): &(&String, &String)| {
        let now = hash(&suite.join(name));
        !fingerprint(then).differences(&fingerprint(&now), &[Part::Program]).is_empty()
    };
    recorded.iter().filter(differs).map(|(name, _)| name.as_str()).collect()
}

/// Of a folder, the names and contents of all files in and below it.
pub(super) fn hash(path: &Path) -> String {
    if !path.is_dir() {
        return hash_of_file(path);
    }
    let mut hasher = blake3::Hasher::new();
    for file in files::files_below(path) {
        hasher.update(format!("{:?} {}", file.strip_prefix(path).unwrap_or(&file), hash_of_file(&file)).as_bytes());
    }
    hasher.finalize().to_hex()[..24].to_string()
}

/// A text has the same hash in a checkout that gave it CRLF line ends or a BOM.
fn hash_of_file(path: &Path) -> String {
    let is_small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= files::MAX_TEXT_BYTES);
    let bytes = if is_small { std::fs::read(path).ok() } else { None };
    let Some(text) = bytes.filter(|bytes| !bytes.contains(&0)) else { return files::hash_of(path) };
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let mut hasher = blake3::Hasher::new();
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(start) => hasher.update(start).update(b"\n"),
            None => hasher.update(line),
        };
    }
    hasher.finalize().to_hex()[..24].to_string()
}

fn texts(outline: &[Record]) -> BTreeSet<&str> {
    let mut texts = BTreeSet::new();
    for record in outline {
        match record {
            Record::Input(Input::Line(text) | Input::Typed(text)) => _ = texts.insert(text.as_str()),
            Record::Write(file) => texts.extend(file.text.lines()),
            Record::Debugger(launch) | Record::Shell(launch) | Record::Spawn(launch) => {
                texts.extend(launch.args.iter().chain(launch.env.values().flatten()).map(String::as_str));
            }
            _ => {}
        }
    }
    texts
}
