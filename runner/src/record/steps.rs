//! Commands and their replies -> the steps that an author would have written.

use super::exchange::Exchange;
use super::lines::{is_noise, is_source, is_stop};
use super::patterns::{Patterns, any_of, literal};
use super::text::Step;
use crate::execute::judge;
use crate::matching::wording::{Hole, Wording};
use regex::Regex;
use std::sync::LazyLock;
use std::time::Duration;

/// Of a longer reply, the start and the end are checked.
const MAX_PATTERNS: usize = 200;
/// Of the output of a program that may print for ever, only the start is waited for.
const MAX_AWAITED_LINES: usize = 5;
const INTERRUPTED: &str = "received signal SIGINT";

static LINE_LOCATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:(?<file>[^\s:]+):)?(?<line>\d+)\b").expect("a valid regex"));

/// `limit` is the time that a step has.
pub fn of(mut exchanges: Vec<Exchange>, patterns: Patterns, limit: Duration) -> Vec<Step> {
    exchanges.retain(|exchange| !is_mistake(exchange));
    return_stops_to_their_causes(patterns.wording, &mut exchanges);
    let mut writer = Writer {
        wording: patterns.wording,
        patterns,
        steps: Vec::new(),
        breaks_on_lines: false,
        may_be_running: false,
    };
    for exchange in &exchanges {
        let first = writer.steps.len();
        writer.add(exchange);
        if let Some(step) = writer.steps.get_mut(first) {
            step.comments.splice(..0, exchange.comments.clone());
            if exchange.took > limit / 2 && exchange.interrupted_at.is_none() {
                step.keys.push(("timeout", (exchange.took.as_secs_f64().ceil() as i64 * 3).into()));
            }
        }
    }
    writer.steps
}

/// A typing error, or a command that its author gave up on.
fn is_mistake(exchange: &Exchange) -> bool {
    let is_abandoned = exchange.interrupted_at.is_some() && exchange.reply.ends_with("Quit\n");
    let is_unknown = ["Undefined ", "Ambiguous "].iter().any(|start| exchange.reply.starts_with(start))
        && exchange.reply.contains("command");
    is_abandoned || is_unknown || exchange.command.is_empty() && exchange.reply.is_empty()
}

/// A stop that was reported during or after an unrelated command will come at another moment in the
/// next run. The only sure place to wait for it is right after the command that caused it.
fn return_stops_to_their_causes(wording: &Wording, exchanges: &mut [Exchange]) {
    let mut cause: Option<usize> = None;
    for index in 0..exchanges.len() {
        // In all-stop mode a command causes one stop at most.
        cause = cause
            .filter(|&at| exchanges[at].in_non_stop || !exchanges[at].later.lines().any(|line| is_stop(wording, line)));
        let exchange = &mut exchanges[index];
        let mut stray = String::new();
        if exchange.stops_later() {
            cause = Some(index);
            continue;
        } else if cause.is_some() && !exchange.runs() && !exchange.steps() {
            (exchange.reply, stray) = split_off_stops(wording, &exchange.reply);
        }
        stray += &std::mem::take(&mut exchange.later);
        if let Some(cause) = cause {
            exchanges[cause].later += &stray;
        }
    }
}

/// Gives the rest, and the stops with their source lines.
fn split_off_stops(wording: &Wording, reply: &str) -> (String, String) {
    let (mut rest, mut stops, mut is_in_stop) = (String::new(), String::new(), false);
    for line in reply.split_inclusive('\n') {
        is_in_stop = is_stop(wording, line.trim_end()) || is_in_stop && is_source(line);
        *(if is_in_stop { &mut stops } else { &mut rest }) += line;
    }
    (rest, stops)
}

struct Writer<'w> {
    wording: &'w Wording,
    patterns: Patterns<'w>,
    steps: Vec<Step>,
    /// Until a breakpoint is set on a line, a function's name says which was hit.
    breaks_on_lines: bool,
    /// Threads are running behind the prompt, so notices about them may come at any time.
    may_be_running: bool,
}

impl Writer<'_> {
    fn add(&mut self, exchange: &Exchange) {
        match exchange.interrupted_at {
            Some(at) if exchange.reply.contains(INTERRUPTED) => self.interrupted(exchange, &exchange.reply[..at]),
            _ if exchange.is_background() || exchange.later.lines().any(|line| is_stop(self.wording, line)) => {
                self.asynchronous(exchange)
            }
            _ => {
                let step = self.short_step(exchange).unwrap_or_else(|| self.command_step(exchange));
                self.steps.push(step);
            }
        }
        self.may_be_running |= exchange.stops_later();
        self.may_be_running &= !exchange.reply.lines().chain(exchange.later.lines()).any(is_exit);
    }

    /// `break`, `run-to`, `continue-to` or `continue-to-exit`, where one says the same.
    fn short_step(&mut self, exchange: &Exchange) -> Option<Step> {
        let lines: Vec<&str> = exchange.reply.lines().collect();
        let stop = lines.iter().rposition(|line| is_stop(self.wording, line));
        let hit = stop.and_then(|stop| self.patterns.hit(lines[stop]));
        let said_yes = exchange.answers.iter().all(|answer| answer.starts_with('y'));
        let (step, mut patterns, after) = match (exchange.words(), hit) {
            (("break", location), _) if !location.is_empty() && said_yes => {
                judge::new_breakpoint(&exchange.reply).ok()?;
                return Some(Step::new("break", self.located(location, 0, &exchange.reply)));
            }
            (("start", ""), Some((function, _))) if function == "main" && said_yes => {
                return Some(Step::new("run-to", "main"));
            }
            (("continue", ""), Some((function, arguments))) if exchange.answers.is_empty() => {
                let mut patterns = self.patterns.of(&lines[..stop?]);
                patterns.extend(self.patterns.arguments(arguments));
                (Step::new("continue-to", function.replace("${", "$${")), patterns, &lines[stop? + 1..])
            }
            (("continue", ""), None) if exchange.answers.is_empty() => {
                let code = (0..256).find(|code| judge::exit_code(&exchange.reply, *code).is_ok())?;
                let mut patterns = self.patterns.of(&lines[..=stop?]);
                // The last is for the exit itself.
                patterns.pop();
                (Step::new("continue-to-exit", code as i64), patterns, &[][..])
            }
            _ => return None,
        };
        let is_implied = !self.breaks_on_lines && after.first().is_some_and(|line| is_source(line));
        patterns.extend(self.patterns.of(&after[usize::from(is_implied)..]));
        Some(expecting(step, patterns))
    }

    fn command_step(&mut self, exchange: &Exchange) -> Step {
        let reply = &exchange.reply;
        let value = judge::shown_value(reply).ok();
        let step = match exchange.words() {
            ("print", expression) if value.is_some() && is_expression(expression) && exchange.answers.is_empty() => {
                Step::new("print", self.patterns.command(expression, Vec::new()))
            }
            _ => self.command(exchange),
        };
        if let Some((value, exact)) = value.and_then(|value| Some((value, self.patterns.exact(value)?))) {
            let (before, after) = reply.rsplit_once(&format!(" = {value}")).unwrap_or_default();
            let others: Vec<_> = before[..before.rfind('\n').unwrap_or(0)].lines().chain(after.lines()).collect();
            return expecting(step.with("value", exact), self.patterns.of(&others));
        }
        let lines: Vec<&str> = reply.lines().collect();
        if let Some((pattern, count)) = self.patterns.thread_table(&lines, exchange.in_non_stop) {
            return step.with("expect", pattern).with("count", count as i64);
        }
        let patterns = self.patterns.of(&lines);
        if patterns.is_empty() { self.checking_little(step, exchange) } else { expecting(step, patterns) }
    }

    /// For a reply that holds nothing but noise. With no check at all, it would have to be empty.
    fn checking_little(&mut self, step: Step, exchange: &Exchange) -> Step {
        let is_steady =
            |line: &&str| !line.trim().is_empty() && (!line.starts_with('[') || line.starts_with("[Switching"));
        match exchange.reply.lines().find(is_steady) {
            Some(line) if line.starts_with("Starting program") => step.with("expect", "Starting program"),
            Some(line) if line.starts_with('#') => {
                step.with("expect", format!("^{} ", line.split(' ').next().unwrap_or(line)))
            }
            Some(line) => step.with("expect", self.patterns.whole(line)),
            None if !exchange.answers.is_empty() => step.with("expect", self.patterns.whole(&exchange.question)),
            // Only notices, which are in brackets.
            None if self.may_be_running || !exchange.reply.trim().is_empty() => step.with("forbid", r"^[^\[\n]"),
            None => step,
        }
    }

    fn command(&mut self, exchange: &Exchange) -> Step {
        let (verb, rest) = exchange.words();
        let text = format!("{verb}{}", &exchange.command[exchange.typed_verb().len()..]);
        let text = match verb {
            "break" | "tbreak" | "until" | "advance" if !rest.is_empty() => {
                self.located(&text, text.rfind(rest).unwrap_or(0), &exchange.reply)
            }
            _ => self.patterns.command(&text, Vec::new()),
        };
        let step = Step::new("command", text);
        match exchange.answers.as_slice() {
            [] => step,
            [answer] => step.with("answer", answer.as_str()),
            answers => step.with("answer", answers.to_vec()),
        }
    }

    /// `text` has a location at `start`. A line number there becomes a marker, if the line has one.
    fn located(&mut self, text: &str, start: usize, reply: &str) -> String {
        let Some(found) = LINE_LOCATION.captures(&text[start..]) else {
            return self.patterns.command(text, Vec::new());
        };
        self.breaks_on_lines = true;
        let sources = &self.patterns.sources;
        let file =
            found.name("file").map(|file| file.as_str()).or(Some(sources.first()).filter(|file| reply.contains(file)));
        let marker = file.zip(found["line"].parse().ok()).and_then(|(file, line)| sources.marker(file, line));
        self.patterns
            .command(text, Vec::from_iter(marker.map(|marker| Hole::new(start..start + found[0].len(), marker))))
    }

    fn interrupted(&mut self, exchange: &Exchange, before: &str) {
        // A command that is not waited for cannot be answered.
        let confirm =
            |value| (!exchange.answers.is_empty()).then(|| Step::new("command", format!("set confirm {value}")));
        self.steps.extend(confirm("off"));
        let mut step = self.command(exchange);
        step.keys.truncate(1);
        self.steps.push(step.with("no-wait", true));
        self.await_progress(&before.lines().collect::<Vec<_>>());
        self.steps.push(Step::new("interrupt", true).with("expect", INTERRUPTED));
        self.steps.extend(confirm("on"));
    }

    /// Lets a program that does not stop by itself get as far as it had.
    fn await_progress(&mut self, lines: &[&str]) {
        let patterns = self.patterns.of(lines);
        if patterns.is_empty() {
            let comment = "# The program printed nothing. A `wait` for its output would be surer than a pause.";
            self.steps.push(Step { comments: vec![comment.to_string()], ..Step::new("quiet", 1) });
        }
        self.await_each(patterns.into_iter().take(MAX_AWAITED_LINES));
    }

    fn await_each(&mut self, patterns: impl IntoIterator<Item = String>) {
        self.steps.extend(patterns.into_iter().map(|pattern| Step::new("wait", pattern)));
    }

    /// The command, then a `wait` for its stops, since they may come after its prompt.
    fn asynchronous(&mut self, exchange: &Exchange) {
        let lines: Vec<&str> = exchange.reply.lines().chain(exchange.later.lines()).collect();
        let opening = ["Starting program", "Continuing"].into_iter().find(|text| exchange.reply.contains(text));
        let step = match opening {
            Some(opening) => self.command(exchange).with("expect", literal(opening)),
            None if exchange.later.lines().all(|line| is_noise(self.wording, line)) || !exchange.answers.is_empty() => {
                let step = self.command_step(exchange);
                return self.steps.push(step);
            }
            None => self.command(exchange).with("no-wait", true),
        };
        self.steps.push(step);

        let is_thread_stop = |line: &&str| is_stop(self.wording, line) && !is_exit(line);
        let (stopping, rest) = lines.split_at(lines.iter().rposition(is_thread_stop).map_or(0, |last| last + 1));
        self.await_stops(stopping, exchange.in_non_stop);
        if rest.iter().any(|line| is_exit(line)) || stopping.is_empty() && exchange.steps() {
            let patterns = self.patterns.of(rest);
            self.await_each(abridged(patterns).0);
        } else if stopping.is_empty() {
            self.await_progress(rest);
        }
    }

    /// Waits for the stops and for what the program printed before them.
    fn await_stops(&mut self, lines: &[&str], in_any_order: bool) {
        let (mut patterns, mut follows_stop) = (Vec::new(), false);
        for line in lines {
            if is_stop(self.wording, line) {
                patterns.push(self.patterns.stop(line));
            } else if !follows_stop && !is_source(line) {
                patterns.extend(self.patterns.of(&[line]));
            }
            follows_stop = is_stop(self.wording, line);
        }
        if !in_any_order || patterns.len() < 2 {
            return self.await_each(abridged(patterns).0);
        }
        self.steps.push(Step::new("wait", any_of(&patterns)).with("count", patterns.len() as i64));
    }
}

fn is_exit(line: &str) -> bool {
    line.contains("[Inferior ") && line.contains(" exited ")
}

/// False for `print` with options or a format.
fn is_expression(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('/') && !text.contains("-- ")
}

/// Also gives how many were left out.
fn abridged(mut patterns: Vec<String>) -> (Vec<String>, usize) {
    let excess = patterns.len().saturating_sub(MAX_PATTERNS);
    if excess > 0 {
        patterns.drain(MAX_PATTERNS / 2..MAX_PATTERNS / 2 + excess);
    }
    (patterns, excess)
}

fn expecting(mut step: Step, patterns: Vec<String>) -> Step {
    let (mut patterns, left_out) = abridged(patterns);
    if left_out > 0 {
        step.comments.push(format!("# {left_out} lines in the middle are not checked; `expect-file` would check all."));
    }
    match patterns.len() {
        0 => step,
        1 => step.with("expect", patterns.remove(0)),
        _ => step.with("expect", patterns),
    }
}
