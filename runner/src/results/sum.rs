//! Parsing a `gdb.sum`, whether wavetest or DejaGnu wrote it.

use super::run::Mode;
use super::step::Status;
use crate::text::one_line;

/// In the result of a test that a stopped run left unfinished. `Results::explain_unfinished` writes them.
const NOT_RUN: [&str; 2] = [" did not run (the run ", "; then the run "];
/// Stands in for a script in a result of the run as a whole.
pub const WHOLE_RUN: &str = "wavetest.exp";

#[derive(Debug, Clone, PartialEq)]
pub enum Said {
    Result(Status),
    /// An `ERROR:` line, with its text.
    Error(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    pub said: Said,
    /// Begins with its `.exp` file. An error's name is the file alone, since its text holds paths and pids.
    pub name: String,
    /// The same without its board, which `name` has in a run on several.
    pub written_name: String,
    pub board: String,
}

impl Check {
    pub fn file(&self) -> &str {
        self.name.find(".exp:").map_or(&self.name, |at| &self.name[..at + ".exp".len()])
    }

    /// Whether it stands for a test that a stopped run left without a result.
    pub fn is_unfinished_test(&self) -> bool {
        self.status() != Some(Status::Pass) && NOT_RUN.iter().any(|words| self.name.contains(words))
    }

    /// Puts the board after the file, where it also is when a script ran on several boards under wavetest.
    fn name_board(&mut self) {
        let (name, board) = (&self.written_name, &self.board);
        self.name = match name.split_once(".exp: ") {
            _ if board.is_empty() || board == NATIVE_BOARD => return,
            Some((file, rest)) => format!("{file}.exp: {board}: {rest}"),
            None if self.status().is_none() => format!("{name}: {board}"),
            None => format!("{board}: {name}"),
        };
    }

    pub fn status(&self) -> Option<Status> {
        match self.said {
            Said::Result(status) => Some(status),
            Said::Error(_) => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct Sum {
    pub checks: Vec<Check>,
    /// Why it is not the whole of a run.
    pub incomplete: Option<String>,
    pub mode: Mode,
    /// Whether a script began, so that DejaGnu got through its own set-up.
    pub has_script: bool,
    boards: Vec<String>,
    /// The names of wavetest's targets. Empty if DejaGnu wrote it.
    pub targets: Vec<String>,
}

impl Sum {
    pub fn parse(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let mut reader = Reader { file: "(before the first test)", ..Reader::default() };
        text.lines().for_each(|line| reader.line(line.trim_end()));
        reader.finish()
    }

    /// If this run had one board, and `other` has that one among several, names its checks as `other` does.
    pub fn name_board_as_in(&mut self, other: &Sum) {
        if let [board] = &self.boards[..]
            && other.boards.len() > 1
            && other.boards.contains(board)
        {
            self.checks.iter_mut().for_each(Check::name_board);
        }
    }
}

/// What a target is called in the `gdb.sum` of a run on several.
pub fn board_of_target(target: &str) -> String {
    format!("{NATIVE_BOARD}/{}", one_line(target))
}

pub const NATIVE_BOARD: &str = "unix";
/// What precedes a target's name, on the line after that of its board.
pub const USING_TARGET: &str = "Using the wavetest target ";
/// `make check` adds this count to the summary.
const CORE_FILES: &str = "unexpected core files";
const MAX_CORE_FILES: usize = 1000;

#[derive(Default)]
struct Reader<'a> {
    sum: Sum,
    core_files: usize,
    file: &'a str,
    /// A bare list of results, as `grep` makes, has neither header nor summary.
    awaits_summary: bool,
    /// The sum of the last summary's counts.
    promised: Option<usize>,
}

impl<'a> Reader<'a> {
    fn line(&mut self, line: &'a str) {
        if let Some(board) = line.strip_prefix("Running target ") {
            self.sum.boards.push(board.to_string());
            self.expect_summary();
        } else if let Some((target, _)) = line.strip_prefix(USING_TARGET).and_then(|rest| rest.rsplit_once(" (")) {
            self.sum.boards.pop();
            self.sum.boards.push(board_of_target(target));
            self.sum.targets.push(target.to_string());
        } else if let Some(path) = line.strip_prefix("Running ").and_then(|rest| rest.strip_suffix(" ...")) {
            self.file = file_name(path);
            self.sum.has_script = true;
        } else if line.starts_with("Test Run By ") || line.starts_with("Test run by ") {
            self.expect_summary();
        } else if line.trim_start().starts_with("=== ") && line.ends_with(" Summary ===") {
            (self.awaits_summary, self.promised) = (false, Some(0));
        } else if let Some(rest) = line.strip_prefix("# of ") {
            self.count(rest);
        } else if let Some((word, rest)) = line.split_once(": ") {
            self.labelled(word, rest.trim_start());
        }
    }

    fn expect_summary(&mut self) {
        (self.awaits_summary, self.promised) = (true, None);
    }

    fn push(&mut self, said: Said, name: &str) {
        let board = self.sum.boards.last().cloned().unwrap_or_default();
        self.sum.checks.push(Check { said, name: name.to_string(), written_name: name.to_string(), board });
    }

    fn count(&mut self, line: &str) {
        if let Some(number) = line.strip_prefix(CORE_FILES).and_then(|rest| rest.trim().parse().ok()) {
            self.core_files = number;
        }
        let number = |status: &Status| line.strip_prefix(status.summary_label().trim_end())?.trim().parse().ok();
        if let (Some(promised), Some(number)) = (&mut self.promised, Status::ALL.iter().find_map(number)) {
            *promised = promised.saturating_add(number);
        }
    }

    fn labelled(&mut self, word: &str, text: &str) {
        if let Some(status) = Status::ALL.into_iter().find(|status| status.word() == word) {
            if status != Status::Pass && NOT_RUN.iter().any(|words| text.contains(words)) {
                self.sum.incomplete = Some("some of its tests did not run".to_string());
            }
            if text.starts_with(WHOLE_RUN) {
                self.sum.incomplete = Some("its run did not end well".to_string());
                return;
            }
            self.push(Said::Result(status), text);
        } else if word == "ERROR" {
            // After its summary, DejaGnu lists the Tcl errors once more.
            if self.promised.is_some() && self.sum.checks.iter().any(|check| check.status().is_none()) {
                return;
            }
            self.push(Said::Error(text.to_string()), self.file);
        } else if word == "WARNING" {
            let mode = [Mode::Replay, Mode::BuildOnly].into_iter().find(|mode| mode.caveat() == Some(text));
            self.sum.mode = mode.unwrap_or(self.sum.mode);
        }
    }

    fn finish(mut self) -> Sum {
        if self.sum.boards.len() > 1 {
            self.sum.checks.iter_mut().for_each(Check::name_board);
        }
        // They belong to no board.
        let name = "(core files)".to_string();
        let said = Said::Error("the debugger dumped core".to_string());
        let core_file = Check { said, written_name: name.clone(), name, board: String::new() };
        self.sum.checks.extend(std::iter::repeat_n(core_file, self.core_files.min(MAX_CORE_FILES)));
        let found = self.sum.checks.iter().filter_map(Check::status).count();
        if self.awaits_summary {
            self.sum.incomplete = Some("it ends before its summary".to_string());
        } else if let Some(promised) =
            self.promised.filter(|promised| *promised > found && self.sum.incomplete.is_none())
        {
            self.sum.incomplete = Some(format!("its summary counts {promised} results and it has {found}"));
        }
        self.sum
    }
}

/// DejaGnu gives a script's whole path, which differs from checkout to checkout.
fn file_name(path: &str) -> &str {
    match path.rsplit_once("/testsuite/") {
        Some((_, inside)) => inside.trim_start_matches("./"),
        None if path.starts_with(['/', '.']) => path.rmatch_indices('/').nth(1).map_or(path, |(at, _)| &path[at + 1..]),
        None => path,
    }
}
