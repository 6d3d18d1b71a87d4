//! Reading a `gdb.sum`, whether wavetest or DejaGnu wrote it.

use crate::files::Cannot;
use crate::report::dejagnu;
use crate::results::layout::RESULTS;
use crate::results::{self, Ending, Mode, Results, Status};
use anyhow::{Result, bail};
use std::path::Path;

const MAX_BYTES: u64 = 1 << 30;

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
}

impl Check {
    pub fn status(&self) -> Option<Status> {
        match self.said {
            Said::Result(status) => Some(status),
            Said::Error(_) => None,
        }
    }

    pub fn file(&self) -> &str {
        self.name.find(".exp:").map_or(&self.name, |at| &self.name[..at + ".exp".len()])
    }
}

#[derive(Debug, Default)]
pub struct Sum {
    pub checks: Vec<Check>,
    /// Why it is not the whole of a run.
    pub incomplete: Option<String>,
    pub mode: Mode,
}

impl Sum {
    /// From a results folder, a `results.json`, a `gdb.sum`, or a folder that has only a `gdb.sum`.
    pub fn read(path: &Path) -> Result<Self> {
        let sum = match path.is_dir() {
            true if results::file::exist_in(path) => Self::of(&results::file::read_folder(path)?),
            true if path.join(dejagnu::SUM).is_file() => return Self::read(&path.join(dejagnu::SUM)),
            true => bail!("{} has neither {RESULTS} nor {}", path.display(), dejagnu::SUM),
            false if path.extension().is_some_and(|extension| extension == "json") => {
                Self::of(&results::file::read(path)?)
            }
            false => Self::parse(&read_text(path)?),
        };
        if sum.checks.is_empty() {
            bail!("{} holds no test results", path.display());
        }
        Ok(sum)
    }

    /// By way of the text, so that a folder and its `gdb.sum` cannot compare differently.
    fn of(results: &Results) -> Self {
        let mut sum = Self::parse(&dejagnu::sum_text(results));
        if !matches!(results.ending, Ending::Complete | Ending::FailFast) {
            sum.incomplete = Some(results.why_unfinished());
        }
        sum
    }

    pub fn parse(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let has_variations = text.lines().filter(|line| line.starts_with(RUNNING_TARGET)).count() > 1;
        let mut reader = Reader { has_variations, file: "(before the first test)", ..Reader::default() };
        text.lines().for_each(|line| reader.line(line.trim_end()));
        reader.finish()
    }
}

/// A pipe will do, as from `<(xzcat gdb.sum.xz)`. Test names need not be UTF-8.
fn read_text(path: &Path) -> Result<String> {
    use std::io::Read;
    let file = std::fs::File::open(path).cannot("read", path)?;
    let mut bytes = Vec::new();
    let is_too_large = file.metadata().cannot("read", path)?.len() > MAX_BYTES
        || file.take(MAX_BYTES + 1).read_to_end(&mut bytes).cannot("read", path)? as u64 > MAX_BYTES;
    if is_too_large {
        bail!("{} is larger than the limit of 1 GiB", path.display());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

const RUNNING_TARGET: &str = "Running target ";

#[derive(Default)]
struct Reader<'a> {
    sum: Sum,
    has_variations: bool,
    /// Tells apart the results of one test on several boards.
    prefix: String,
    file: &'a str,
    /// A bare list of results, as `grep` makes, has neither header nor summary.
    awaits_summary: bool,
    /// The sum of the last summary's counts.
    promised: Option<usize>,
}

impl<'a> Reader<'a> {
    fn line(&mut self, line: &'a str) {
        if let Some(board) = line.strip_prefix(RUNNING_TARGET) {
            let is_named = self.has_variations && board != "unix";
            self.prefix = if is_named { format!("{board}: ") } else { String::new() };
            self.expect_summary();
        } else if let Some(path) = line.strip_prefix("Running ").and_then(|rest| rest.strip_suffix(" ...")) {
            self.file = file_name(path);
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

    fn count(&mut self, line: &str) {
        let number = |status: &Status| line.strip_prefix(status.summary_label().trim_end())?.trim().parse().ok();
        if let (Some(promised), Some(number)) = (&mut self.promised, Status::ALL.iter().find_map(number)) {
            *promised = promised.saturating_add(number);
        }
    }

    fn labelled(&mut self, word: &str, text: &str) {
        let prefix = &self.prefix;
        if let Some(status) = Status::ALL.into_iter().find(|status| status.word() == word) {
            if status != Status::Pass && text.contains(dejagnu::NOT_RUN) {
                self.sum.incomplete = Some("some of its tests did not run".to_string());
            }
            if text.starts_with(dejagnu::WHOLE_RUN) {
                self.sum.incomplete = Some("its run did not end well".to_string());
                return;
            }
            self.sum.checks.push(Check { said: Said::Result(status), name: format!("{prefix}{text}") });
        } else if word == "ERROR" {
            self.sum.checks.push(Check { said: Said::Error(text.to_string()), name: format!("{prefix}{}", self.file) });
        } else if word == "WARNING" {
            let mode = [Mode::Replay, Mode::BuildOnly].into_iter().find(|mode| mode.caveat() == Some(text));
            self.sum.mode = mode.unwrap_or(self.sum.mode);
        }
    }

    fn finish(mut self) -> Sum {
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

#[cfg(test)]
mod tests;
