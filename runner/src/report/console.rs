//! What a person sees: a line a test, a progress bar on a terminal, and the failures last.

use super::failure;
use crate::files::shown_path;
use crate::results::cause::{self, Group};
use crate::results::{Ending, Event, Outcome, Results, Run, RunVerdict, Standing, TargetRun, TestResult, labels_text};
use crate::text::{counted, visible};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

const BOLD: Style = Style::new().bold();
/// Of the tests that fail for one cause, this many are shown in full.
const MAX_IN_FULL: usize = 3;
const MAX_SLOWEST: usize = 5;
/// A quicker test is not worth naming as slow.
const SLOW_SECONDS: f64 = 1.0;

/// Prints a line. A reader that has gone away is no reason to stop testing.
pub fn say(text: impl std::fmt::Display) {
    write_line(std::io::stdout().lock(), text.to_string());
}

/// The same, on standard error.
pub fn remark(text: impl std::fmt::Display) {
    write_line(std::io::stderr().lock(), text.to_string());
}

/// Waits for a slow reader even if the stream is non-blocking, which any process that shares it can make it.
fn write_line(mut stream: impl anstream::stream::RawStream + AsFd, text: String) {
    let line = match anstream::AutoStream::choice(&stream) {
        anstream::ColorChoice::Never => format!("{}\n", anstream::adapter::strip_str(&text)),
        _ => text + "\n",
    };
    let _ = stream.flush();
    let mut unwritten = line.as_bytes();
    while !unwritten.is_empty() {
        match nix::unistd::write(&stream, unwritten) {
            Ok(length @ 1..) => unwritten = &unwritten[length..],
            Err(Errno::EAGAIN | Errno::EINTR) => {
                let _ = poll(&mut [PollFd::new(stream.as_fd(), PollFlags::POLLOUT)], PollTimeout::NONE);
            }
            _ => return,
        }
    }
}

pub fn warn(text: impl std::fmt::Display) {
    let style = AnsiColor::Yellow.on_default().bold();
    remark(format!("{style}warning{style:#}: {text}"));
}

pub fn complain(text: impl std::fmt::Display) {
    let style = AnsiColor::Red.on_default().bold();
    remark(format!("{style}error{style:#}: {text}"));
}

pub const NOTHING_CHECKED: &str = "nothing was checked: no test ran, or all were skipped";

pub struct Console {
    /// Draws only on a terminal.
    bar: ProgressBar,
    running: Vec<String>,
    began: Instant,
}

impl Console {
    /// `count` tests are to come.
    pub fn new(count: usize) -> Self {
        let style = ProgressStyle::with_template("{elapsed_precise} [{bar:24}] {pos}/{len} {wide_msg}");
        let bar = ProgressBar::new(count as u64).with_style(style.expect("a valid template").progress_chars("=> "));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self { bar, running: Vec::new(), began: Instant::now() }
    }

    pub fn without_bar() -> Self {
        Self { bar: ProgressBar::hidden(), running: Vec::new(), began: Instant::now() }
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Began(run) => self.bar.suspend(|| say(introduction(run))),
            Event::Started(test) if !self.running.contains(&test.label()) => self.running.push(test.label()),
            Event::Notice(text) => self.bar.suspend(|| say(text)),
            Event::Retired(retirement) => self.bar.suspend(|| warn(retirement.describe())),
            Event::Finished(test) => {
                self.running.retain(|name| *name != test.id.label());
                self.bar.suspend(|| say(test_line(test)));
                self.bar.inc(1);
            }
            Event::Kept(_) => self.bar.dec_length(1),
            Event::Started(_) | Event::Attempted(_) | Event::CutShort(_) | Event::Ended(_) => {}
        }
        self.bar.set_message(self.running.join(", "));
    }

    pub fn clear(self) {
        self.bar.finish_and_clear();
    }

    pub fn finish(self, results: &Results, out: &Path) {
        self.bar.finish_and_clear();
        conclude(results, out, Some(self.began.elapsed()));
    }
}

/// Each target, why it was chosen, and its tools.
pub fn introduction(run: &Run) -> String {
    let mut lines = Vec::new();
    for TargetRun { facts, reason, devices, .. } in &run.targets {
        lines.push(format!("{BOLD}target {}{BOLD:#} ({reason})", facts.name));
        let tool = |path: &str, version: &str| match path.is_empty() || version.is_empty() {
            true => format!("{path}{version}"),
            false => format!("{path}: {version}"),
        };
        let mut rows = vec![
            ("arch", facts.arch.join(",")),
            ("devices", devices.join(",")),
            ("debugger", tool(&facts.debugger_path, &facts.debugger)),
        ];
        rows.extend(facts.compilers.iter().map(|(language, it)| (language.as_str(), tool(&it.path, &it.version))));
        rows.push(("flags", crate::process::shell_words(&facts.flags)));
        lines.extend(
            rows.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("  {label:9} {text}")),
        );
    }
    if !run.labels.is_empty() {
        lines.push(format!("  {:9} {}", "labels", labels_text(&run.labels)));
    }
    lines.extend(run.mode.caveat().map(|caveat| format!("  {caveat}")));
    lines.join("\n")
}

fn painted(test: &TestResult, width: usize) -> String {
    let color = match test.outcome {
        _ if test.fails_run() => AnsiColor::Red,
        Outcome::Passed => AnsiColor::Green,
        _ => AnsiColor::Yellow,
    };
    let word = match test.baseline {
        Some(Standing::OldFailure) => "OLD",
        Some(Standing::Regression { .. }) if !test.outcome.fails_run() => "LOST",
        _ => test.outcome.word(),
    };
    let style = color.on_default().bold();
    format!("{style}{word:>width$}{style:#}")
}

fn test_line(test: &TestResult) -> String {
    let skipped = test.steps().iter().filter(|step| step.status.is_skip()).count();
    let headline = if test.outcome == Outcome::Failed { String::new() } else { failure::headline(test) };
    let remark = match test.outcome {
        _ if !headline.is_empty() => format!(" ({})", visible(&headline)),
        Outcome::Passed if skipped > 0 => format!(" ({skipped} of {} skipped)", counted(test.steps().len(), "step")),
        _ => String::new(),
    };
    let why = test.why_not_scenario.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
    format!("{} [{:>7.2}s] {}{remark}{why}", painted(test, 5), test.seconds(), test.id.label())
}

/// The failures, whatever else needs attention, and the totals.
pub fn conclude(results: &Results, out: &Path, took: Option<Duration>) {
    let out = shown_path(out);
    let groups = cause::group(results.tests.iter().filter(|test| test.fails_run()));
    groups.iter().for_each(|group| show_in_full(group, &results.run, &out));
    say("");
    slowest(results).into_iter().for_each(say);
    results.old_failures().for_each(|test| say(summary_line(test)));
    for Group { cause, tests } in &groups {
        if tests.len() > 1 {
            say(format!("{BOLD}{} tests with one cause{BOLD:#}: {}", tests.len(), visible(cause)));
        }
        let indent = if tests.len() > 1 { "  " } else { "" };
        tests.iter().for_each(|test| say(format!("{indent}{}", summary_line(test))));
    }
    let flaky = results.tests.iter().filter(|test| test.outcome == Outcome::Flaky && !test.fails_run());
    flaky.for_each(|test| say(summary_line(test)));
    attention(results).into_iter().chain(against_baseline(results)).for_each(say);
    let took = took.map(|took| format!(" in {:.1}s", took.as_secs_f64())).unwrap_or_default();
    let caveat = results.run.mode.caveat().map(|caveat| format!(" ({caveat})")).unwrap_or_default();
    say(format!("{BOLD}{}{took}{BOLD:#}{caveat}", totals(results)));
    let steps: Vec<_> = results.statuses().iter().map(|(status, count)| format!("{count} {}", status.word())).collect();
    if !steps.is_empty() {
        say(format!("steps: {}", steps.join(", ")));
    }
    say(format!("results: {}", out.display()));
    match (&results.ending, RunVerdict::of(results)) {
        (Ending::Error(cause), _) => complain(cause),
        (Ending::OutOfTime, _) => complain(results.why_unfinished()),
        (_, RunVerdict::NothingChecked) => complain(NOTHING_CHECKED),
        _ => {}
    }
}

fn show_in_full(group: &Group, run: &Run, out: &Path) {
    for (index, test) in group.tests.iter().enumerate() {
        let body = match index < MAX_IN_FULL {
            true => format!("\n{}", failure::describe(test, run, out)),
            false => format!("the same cause as {}\n{}", group.tests[0].id.label(), failure::pointers(test, run, out)),
        };
        say(format!("\n{BOLD}---- {} ----{BOLD:#}\n{}", test.id.label(), body.trim_end()));
    }
}

fn summary_line(test: &TestResult) -> String {
    format!("{} {}: {}", painted(test, 0), test.id.label(), visible(&failure::headline(test)))
}

fn slowest(results: &Results) -> Option<String> {
    let slow = results.slowest(MAX_SLOWEST).into_iter().filter(|test| test.seconds() >= SLOW_SECONDS);
    let each: Vec<String> = slow.map(|test| format!("{} {:.1}s", test.id.label(), test.seconds())).collect();
    (results.tests.len() > 1 && !each.is_empty()).then(|| format!("slowest: {}", each.join(", ")))
}

/// "against results/monday (commit=1f3a): 1 regression, 2 old failures, 0 fixed".
pub fn against_baseline(results: &Results) -> Option<String> {
    let baseline = results.run.baseline.as_ref()?;
    let labels =
        if baseline.labels.is_empty() { String::new() } else { format!(" ({})", labels_text(&baseline.labels)) };
    let regressions = results.tests.iter().filter(|test| test.fails_run()).count() + baseline.gone.len();
    let fixed = results.tests.iter().filter(|test| test.baseline == Some(Standing::Fixed)).count();
    let (regressions, old) =
        (counted(regressions, "regression"), counted(results.old_failures().count(), "old failure"));
    Some(format!("against {}{labels}: {regressions}, {old}, {fixed} fixed", visible(&baseline.path)))
}

/// What a green or red count does not tell.
pub fn attention(results: &Results) -> Vec<String> {
    [warnings(results), unfinished(results)].concat()
}

/// The same, without the tests that have no result.
pub fn warnings(results: &Results) -> Vec<String> {
    let mut lines: Vec<_> = results.retired_devices.iter().map(|retirement| retirement.describe()).collect();
    lines.extend(
        results.stale_entries().iter().map(|entry| format!("{entry} is listed as a known failure but no longer fails")),
    );
    for (target, names) in results.failures_of_one_target() {
        lines.push(format!("failed only on {target}: {}", names.join(", ")));
    }
    lines.extend(results.describe_gone());
    lines
}

fn unfinished(results: &Results) -> Vec<String> {
    let (mut lines, mut not_run) = (Vec::new(), 0);
    for test in results.unfinished() {
        match results.progress_of(&test) {
            Some(progress) => lines.push(format!("{} did not finish: {progress}; --resume goes on", test.label())),
            None => not_run += 1,
        }
    }
    if not_run > 0 {
        let (tests, why) = (counted(not_run, "test"), results.why_unfinished());
        lines.push(format!("{tests} did not run: {why}; --resume runs them"));
    }
    lines
}

/// "3 tests: 1 failed, 2 passed".
pub fn totals(results: &Results) -> String {
    let word = |outcome| match outcome {
        Outcome::Failed => "failed",
        Outcome::Inconsistent => "inconsistent",
        Outcome::Flaky => "flaky",
        Outcome::KnownFailure => "failed as known",
        Outcome::Incomplete => "incomplete",
        Outcome::Passed => "passed",
        Outcome::Skipped => "skipped",
    };
    let counts: Vec<_> =
        results.outcomes().into_iter().map(|(outcome, count)| format!("{count} {}", word(outcome))).collect();
    let tests = counted(results.tests.len(), "test");
    if counts.is_empty() { tests } else { format!("{tests}: {}", counts.join(", ")) }
}
