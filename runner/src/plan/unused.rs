//! Programs, expected files and files of procs that nothing names.
//!
//! A file can be named in a flag, a command or an `#include`, and through a hole. So this goes by
//! the strings in the suite's files, and would rather miss an unused file than accuse a used one.

use super::load::Loaded;
use super::suite::Suite;
use crate::diagnostics::Diagnostic;
use crate::files::{read_text, text_of};
use regex::Regex;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use walkdir::WalkDir;

static HOLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{[^}]*\}").expect("a valid regex"));
static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^\s*[#.]\s*inc(?:lude|bin)\s*["<]([^">]+)"#).expect("a valid regex"));

#[derive(Default)]
struct Mentions {
    /// Each is the end of a path.
    names: HashSet<String>,
    /// Names with holes, by how they were written.
    shapes: HashMap<String, Regex>,
}

/// A folder that holds one of `recording_files` is a recording, which no scenario names.
pub fn files(suite: &Suite, loaded: &[Loaded], recording_files: &[&str]) -> Vec<Diagnostic> {
    let mut mentions = Mentions::default();
    let scenarios = loaded.iter().map(|file| format!("scenarios/{}.toml", file.id));
    let mut libraries = files_in(&suite.procs(), recording_files);
    let shown = |path: &Path| text_of(path.strip_prefix(&suite.root).unwrap_or(path));
    for name in scenarios.chain(libraries.iter().map(|path| shown(path))).chain(["wavetest.toml".to_string()]) {
        let text = read_text(&suite.root.join(name)).unwrap_or_default();
        match text.parse() {
            Ok(table) => mentions.add_value("", &toml::Value::Table(table)),
            Err(_) => mentions.add_words(&text),
        }
    }
    let linted: HashSet<&PathBuf> = loaded.iter().flat_map(|file| &file.findings.files).collect();

    let mut programs = files_in(&suite.programs(), recording_files);
    loop {
        let (used, rest): (Vec<_>, _) = programs.into_iter().partition(|path| mentions.cover(path));
        programs = rest;
        if used.is_empty() {
            break;
        }
        for bytes in used.iter().filter_map(|path| std::fs::read(path).ok()) {
            INCLUDE.captures_iter(&String::from_utf8_lossy(&bytes)).for_each(|found| mentions.add_name(&found[1]));
        }
    }
    let mut expected = files_in(&suite.expected(), recording_files);
    expected.retain(|path| !mentions.cover(path) && !mentions.cover(&without_target(path, suite)));
    libraries.retain(|path| !mentions.cover(path));
    let warning = |path: &PathBuf| Diagnostic {
        is_error: false,
        ..Diagnostic::unplaced(format!("no scenario uses {}", shown(path)))
    };
    programs.iter().chain(&expected).chain(&libraries).filter(|path| !linted.contains(path)).map(warning).collect()
}

/// Leaves out recordings, notes, and editors' own files.
fn files_in(folder: &Path, recording_files: &[&str]) -> Vec<PathBuf> {
    let counts = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_recording = recording_files.iter().any(|file| entry.path().join(file).exists());
        !name.starts_with(['.', '#']) && !name.ends_with('~') && !name.ends_with(".md") && !is_recording
    };
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().filter_entry(counts).flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// `x.txt` for `x.TARGET.txt`.
fn without_target(path: &Path, suite: &Suite) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let parts = name.split('.').enumerate().filter(|(at, part)| *at == 0 || !suite.config.targets.contains_key(*part));
    path.with_file_name(parts.map(|(_, part)| part).collect::<Vec<_>>().join("."))
}

impl Mentions {
    fn add_value(&mut self, key: &str, value: &toml::Value) {
        match value {
            _ if key == "description" => {}
            toml::Value::Table(table) => table.iter().for_each(|(key, value)| self.add_value(key, value)),
            toml::Value::Array(items) => items.iter().for_each(|item| self.add_value(key, item)),
            toml::Value::String(text) if ["program", "expect-file"].contains(&key) && HOLE.is_match(text) => {
                let pieces: Vec<_> = HOLE.split(text).map(regex::escape).collect();
                let folder = if key == "program" { "programs" } else { "expected" };
                let shape = Regex::new(&format!("/{folder}/{}$", pieces.join(".*")));
                self.shapes.extend(shape.map(|shape| (format!("{key} {text}"), shape)));
            }
            toml::Value::String(text) => {
                self.add_name(text);
                self.add_words(text);
            }
            _ => {}
        }
    }

    fn add_words(&mut self, text: &str) {
        let words = text.split(|c: char| c.is_whitespace() || "\"'=,:(){}".contains(c));
        words.filter(|word| word.contains(['.', '/'])).for_each(|word| self.add_name(word));
    }

    fn add_name(&mut self, name: &str) {
        self.names.insert(name.trim_start_matches(['.', '/']).to_string());
    }

    fn cover(&self, path: &Path) -> bool {
        let path = text_of(path);
        path.match_indices('/').any(|(at, _)| self.names.contains(&path[at + 1..]))
            || self.shapes.values().any(|shape| shape.is_match(&path))
    }
}
