//! What the debugger said in a check, found in the `gdb.log` that lies beside a run's results.

use crate::report::dejagnu;
use crate::results::layout::RESULTS;
use crate::results::sum::Check;
use crate::text::shorten;
use regex::Regex;
use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A reply's last lines are kept, since that is where it goes wrong.
const MAX_LINES: usize = 12;

/// DejaGnu logs a result wherever the debugger's output has got to, mostly after a prompt.
static RESULT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([XK]?(PASS|FAIL)|UNRESOLVED|UNTESTED|UNSUPPORTED): ").expect("a valid regex"));

pub struct Replies<'a> {
    checks: &'a [Check],
    /// By a result's line: the reply before each time that the log has it.
    by_line: HashMap<String, Vec<Vec<String>>>,
}

impl<'a> Replies<'a> {
    /// Looks for the replies of `wanted`, which are among the `checks` that were read from `results`.
    /// A log that is missing or unreadable has none.
    pub fn find(results: &Path, checks: &'a [Check], wanted: impl Iterator<Item = &'a Check>) -> Self {
        let mut by_line: HashMap<_, _> = wanted.filter_map(|check| Some((line_of(check)?, Vec::new()))).collect();
        if !by_line.is_empty()
            && let Some(log) = log_beside(results).and_then(|path| File::open(path).ok())
        {
            read(BufReader::new(log), &mut by_line);
        }
        Self { checks, by_line }
    }

    pub fn of(&self, check: &Check) -> Option<&[String]> {
        let is_alike = |other: &&Check| other.said == check.said && other.written_name == check.written_name;
        let position = self.checks.iter().filter(is_alike).position(|other| std::ptr::eq(other, check))?;
        self.by_line.get(&line_of(check)?)?.get(position).map(Vec::as_slice)
    }
}

fn line_of(check: &Check) -> Option<String> {
    Some(format!("{}: {}", check.status()?.word(), check.written_name))
}

fn log_beside(results: &Path) -> Option<PathBuf> {
    if results.is_dir() {
        Some(results.join(dejagnu::LOG))
    } else if results.ends_with(RESULTS) {
        Some(results.with_file_name(dejagnu::LOG))
    } else {
        results.extension().is_some_and(|extension| extension == "sum").then(|| results.with_extension("log"))
    }
}

fn read(log: impl BufRead, by_line: &mut HashMap<String, Vec<Vec<String>>>) {
    let mut reply = Reply::default();
    for line in log.split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_end();
        let is_conversation = reply.is_transcript && line.starts_with(['|', '>', '(']);
        match RESULT.find(line).filter(|_| !is_conversation) {
            Some(result) => {
                let lines = std::mem::take(&mut reply.lines);
                reply.is_over = false;
                by_line.get_mut(&line[result.start()..]).into_iter().for_each(|found| found.push(lines.clone().into()));
            }
            None => reply.take_in(line),
        }
    }
}

/// The conversation since the last result.
#[derive(Default)]
struct Reply {
    lines: VecDeque<String>,
    /// This part of the log is a scenario's, not a script's.
    is_transcript: bool,
    /// The output answers a question of the runner's own.
    is_aside: bool,
    /// The debugger is being ended after a failure, so its output answers nothing.
    is_over: bool,
}

impl Reply {
    fn take_in(&mut self, line: &str) {
        let begins_transcript = line.starts_with("wavetest transcript ");
        if begins_transcript || line.starts_with("Running ") && line.ends_with(".exp ...") {
            *self = Self { is_transcript: begins_transcript, ..Self::default() };
            return;
        }
        self.is_over |= line == "(terminate)";
        let shown = match line.chars().next() {
            _ if !self.is_transcript => line,
            _ if self.is_over => return,
            Some('|') if !self.is_aside => line.get("| ".len()..).unwrap_or_default(),
            Some('>') => line,
            Some('(') if line == "(time is up)" || line.starts_with("(exit) ") => line,
            Some('(') if line.starts_with("(aside) ") || line == "(gdb)" => {
                self.is_aside = line != "(gdb)";
                return;
            }
            _ => return,
        };
        if self.lines.len() == MAX_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(shorten(shown));
    }
}
