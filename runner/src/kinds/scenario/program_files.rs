//! The suite's files that a recording came from. Its replies say nothing about a changed program.

use crate::build::Built;
use crate::debugger::Input;
use crate::debugger::transcript::{ProgramFiles, Record};
use crate::files::{self, text_of};
use crate::fingerprint::{Fingerprint, Part};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What ends a file's name in a command.
const DELIMITERS: [char; 15] = [' ', '\t', '\n', '"', '\'', '\\', '=', ',', ';', ':', '(', ')', '<', '>', '|'];

/// The files of the builds, and those under `programs` that the commands and arguments name.
/// What is in the attempt's `own` folders is left out: the test made it, and it is not kept.
pub fn of(built: &[Built], outline: &[Record], programs: &Path, own: &[&Path]) -> ProgramFiles {
    let suite = programs.parent().unwrap_or(programs);
    let mut names: BTreeSet<String> = built.iter().flat_map(|built| built.suite_files.clone()).collect();
    let named = named_files(&texts(outline), programs);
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

/// A text has the same hash in a checkout that gave it CRLF line ends or a BOM.
fn hash(path: &Path) -> String {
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
            Record::Input(Input::Line(text)) => _ = texts.insert(text.as_str()),
            Record::Debugger(launch) | Record::Shell(launch) | Record::Spawn(launch) => {
                texts.extend(launch.args.iter().chain(launch.env.values().flatten()).map(String::as_str));
            }
            _ => {}
        }
    }
    texts
}

fn named_files(texts: &BTreeSet<&str>, programs: &Path) -> BTreeSet<PathBuf> {
    let prefix = text_of(programs);
    let mut named = BTreeSet::new();
    for rest in texts.iter().flat_map(|text| text.split(&prefix).skip(1)) {
        // A name may hold a delimiter, so the longest that exists is the one meant.
        let ends = rest.match_indices(DELIMITERS).map(|(at, _)| at).chain([rest.len()]);
        let mut paths = ends.rev().map(|end| PathBuf::from(format!("{prefix}{}", &rest[..end])));
        named.extend(paths.find(|path| path.exists()));
    }
    // After `cd ${programs}` or the like, any word may name a file there, or a Python module.
    let folders: Vec<PathBuf> = named.iter().filter(|path| path.is_dir()).cloned().collect();
    for folder in folders {
        for word in texts.iter().flat_map(|text| text.split(DELIMITERS)).filter(|word| !word.starts_with('/')) {
            named.extend([folder.join(word), folder.join(format!("{word}.py"))]);
        }
    }
    named.retain(|path| path.is_file());
    named
}
