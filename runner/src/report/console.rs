//! What a person sees: a line a test, a progress bar on a terminal, and the failures last.

use super::failure;
use crate::files::shown_path;
use crate::results::{Ending, Event, Outcome, Results, Run, RunVerdict, TargetRun, TestResult};
use crate::text::counted;
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

const BOLD: Style = Style::new().bold();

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

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Began(run) => self.bar.suspend(|| say(introduction(run))),
            Event::Started(test) if !self.running.contains(&test.name) => self.running.push(test.name.clone()),
            Event::Notice(text) => self.bar.suspend(|| say(text)),
            Event::Retired(retirement) => self.bar.suspend(|| warn(retirement.describe())),
            Event::Finished(test) => {
                self.running.retain(|name| *name != test.id.name);
                self.bar.suspend(|| say(test_line(test)));
                self.bar.inc(1);
            }
            Event::Kept(_) => self.bar.dec_length(1),
            Event::Started(_) | Event::Attempted(_) | Event::Ended(_) => {}
        }
        self.bar.set_message(self.running.join(", "));
    }

    pub fn finish(self, results: &Results, out: &Path) {
        self.bar.finish_and_clear();
        conclude(results, out, Some(self.began.elapsed()));
    }
}

/// Each target, and why it was chosen.
pub fn introduction(run: &Run) -> String {
    let mut lines = Vec::new();
    for TargetRun { facts, reason, devices, .. } in &run.targets {
        let devices = (!devices.is_empty()).then(|| format!("devices {}", devices.join(",")));
        let parts = [facts.arch.join(","), devices.unwrap_or_default(), facts.debugger.clone()];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        lines.push(format!("{BOLD}target {}{BOLD:#} ({reason})\n  {}", facts.name, parts.join("; ")));
    }
    lines.extend(run.mode.caveat().map(|caveat| format!("  {caveat}")));
    lines.join("\n")
}

fn painted(outcome: Outcome, width: usize) -> String {
    let color = match outcome {
        Outcome::Passed => AnsiColor::Green,
        Outcome::Failed | Outcome::Inconsistent => AnsiColor::Red,
        _ => AnsiColor::Yellow,
    };
    let style = color.on_default().bold();
    format!("{style}{:>width$}{style:#}", outcome.word())
}

fn test_line(test: &TestResult) -> String {
    let skipped = test.steps().iter().filter(|step| step.status.is_skip()).count();
    let remark = match test.outcome {
        Outcome::Passed if skipped > 0 => format!(" ({skipped} of {} skipped)", counted(test.steps().len(), "step")),
        Outcome::Passed | Outcome::Failed => String::new(),
        _ => format!(" ({})", crate::text::visible(&failure::headline(test))),
    };
    format!("{} [{:>7.2}s] {}{remark}", painted(test.outcome, 5), test.seconds(), test.id.name)
}

/// The failures, whatever else needs attention, and the totals.
pub fn conclude(results: &Results, out: &Path, took: Option<Duration>) {
    let out = shown_path(out);
    let failed = || results.tests.iter().filter(|test| test.outcome.fails_run());
    for test in failed() {
        say(format!(
            "\n{BOLD}---- {} ----{BOLD:#}\n\n{}",
            test.id.name,
            failure::describe(test, &results.run, &out).trim_end()
        ));
    }
    say("");
    for test in results.tests.iter().filter(|test| test.outcome <= Outcome::Flaky) {
        say(format!(
            "{} {}: {}",
            painted(test.outcome, 0),
            test.id.name,
            crate::text::visible(&failure::headline(test))
        ));
    }
    attention(results).into_iter().for_each(say);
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
        (_, RunVerdict::NothingChecked) => complain(NOTHING_CHECKED),
        _ => {}
    }
}

/// What a green or red count does not tell.
pub fn attention(results: &Results) -> Vec<String> {
    let mut lines: Vec<_> = results.retired_devices.iter().map(|retirement| retirement.describe()).collect();
    lines.extend(
        results.stale_entries().iter().map(|entry| format!("{entry} is listed as a known failure but no longer fails")),
    );
    if let count @ 1.. = results.unfinished().len() {
        lines.push(format!("{} did not run: {}; --resume runs them", counted(count, "test"), results.why_unfinished()));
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
