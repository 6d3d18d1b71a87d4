//! The recorded program's own source lines, as against the system's.

use crate::expr::markers::{Markers, file_name};
use std::path::{Path, PathBuf};

pub struct Sources(Markers);

impl Sources {
    pub fn new(programs: PathBuf, sources: &[String]) -> Self {
        Self(Markers { programs, sources: sources.to_vec() })
    }

    pub fn first(&self) -> &str {
        &self.0.sources[0]
    }

    /// `file` is as the debugger shows it.
    pub fn is_own(&self, file: &str) -> bool {
        let path = self.0.programs.join(file);
        path.starts_with(&self.0.programs) && path.is_file()
    }

    /// Whether the debugger is quoting this line of one of them.
    pub fn has_line(&self, number: usize, text: &str) -> bool {
        self.0.sources.iter().any(|source| self.line(source, number).is_some_and(|line| line.trim() == text.trim()))
    }

    /// An `at(...)` for the line, which outlasts edits above it, if the line has a comment of its own.
    pub fn marker(&self, file: &str, number: usize) -> Option<String> {
        let source = self.0.sources.iter().find(|source| Path::new(source).ends_with(file))?;
        let line = self.line(source, number)?;
        let (_, comment) = line.split_once("// ").or_else(|| line.split_once("/* "))?;
        let comment = comment.trim().trim_end_matches("*/").trim();
        let is_plain = |text: &str| !text.is_empty() && !text.contains(['\'', '"', '\\']);
        if !is_plain(comment) || !is_plain(source) || self.0.find(comment, Some(source)).is_err() {
            return None;
        }
        Some(match source == self.first() {
            true => format!("at('{comment}')"),
            false => format!("at('{comment}', '{}')", file_name(source)),
        })
    }

    fn line(&self, source: &str, number: usize) -> Option<String> {
        let bytes = std::fs::read(self.0.programs.join(source)).ok()?;
        String::from_utf8_lossy(&bytes).lines().nth(number.checked_sub(1)?).map(str::to_string)
    }
}
