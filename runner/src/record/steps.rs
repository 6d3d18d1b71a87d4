//! Commands and their replies -> the steps that an author would have written.

use super::exchange::Exchange;
use super::lines::{is_noise, is_source, is_stop};
use super::patterns::{Patterns, any_of, literal};
use crate::execute::judge;
use crate::matching::wording::{Hole, Wording};
use crate::scenario::format::actions::StepTable;
use crate::text::one_line;
use crate::toml_file::{Field, OrTable};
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
pub fn of(mut exchanges: Vec<Exchange>, patterns: Patterns, limit: Duration) -> Vec<StepTable> {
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
            step.comments.splice(..0, exchange.comments.iter().map(|comment| one_line(comment)));
            if exchange.took > limit / 2 && exchange.interrupted_at.is_none() {
                step.timeout = Field::new(exchange.took.as_secs_f64().ceil() * 3.0);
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
    steps: Vec<StepTable>,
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
    fn short_step(&mut self, exchange: &Exchange) -> Option<StepTable> {
        let lines: Vec<&str> = exchange.reply.lines().collect();
        let stop = lines.iter().rposition(|line| is_stop(self.wording, line));
        let hit = stop.and_then(|stop| self.patterns.hit(lines[stop]));
        let said_yes = exchange.answers.iter().all(|answer| answer.starts_with('y'));
        let (step, mut patterns, after) = match (exchange.words(), hit) {
            (("break", location), _) if !location.is_empty() && said_yes => {
                judge::new_breakpoint(&exchange.reply).ok()?;
                let location = self.located(location, 0, &exchange.reply);
                let step = StepTable { break_at: Field::new(location), ..StepTable::default() };
                // It may never resolve, which is an error unless the step says that it is pending.
                let is_pending = exchange.reply.contains(") pending.");
                return Some(if is_pending { expecting(step, vec!["pending".to_string()]) } else { step });
            }
            (("start", ""), Some((function, _))) if function == "main" && said_yes => {
                return Some(StepTable { run_to: Field::new("main"), ..StepTable::default() });
            }
            (("continue", ""), Some((function, arguments))) if exchange.answers.is_empty() => {
                let mut patterns = self.patterns.of(&lines[..stop?]);
                patterns.extend(self.patterns.arguments(arguments));
                let step = StepTable { continue_to: Field::new(function.replace("${", "$${")), ..StepTable::default() };
                (step, patterns, &lines[stop? + 1..])
            }
            (("continue", ""), None) if exchange.answers.is_empty() => {
                let code = (0..256).find(|code| judge::exit_code(&exchange.reply, *code).is_ok())?;
                let mut patterns = self.patterns.of(&lines[..=stop?]);
                // The last is for the exit itself.
                patterns.pop();
                (StepTable { continue_to_exit: Field::new(code), ..StepTable::default() }, patterns, &[][..])
            }
            _ => return None,
        };
        let is_implied = !self.breaks_on_lines && after.first().is_some_and(|line| is_source(line));
        patterns.extend(self.patterns.of(&after[usize::from(is_implied)..]));
        Some(expecting(step, patterns))
    }

    fn command_step(&mut self, exchange: &Exchange) -> StepTable {
        let reply = &exchange.reply;
        let value = judge::shown_value(reply).ok();
        let step = match exchange.words() {
            ("print", expression) if value.is_some() && is_expression(expression) && exchange.answers.is_empty() => {
                StepTable { print: Field::new(self.patterns.command(expression, Vec::new())), ..StepTable::default() }
            }
            _ => self.command(exchange),
        };
        if let Some((value, exact)) = value.and_then(|value| Some((value, self.patterns.exact(value)?))) {
            let (before, after) = reply.rsplit_once(&format!(" = {value}")).unwrap_or_default();
            let others: Vec<_> = before[..before.rfind('\n').unwrap_or(0)].lines().chain(after.lines()).collect();
            return expecting(StepTable { value: Field::new(exact), ..step }, self.patterns.of(&others));
        }
        let lines: Vec<&str> = reply.lines().collect();
        if let Some((pattern, count)) = self.patterns.thread_table(&lines, exchange.in_non_stop) {
            return expecting(StepTable { count: Field::new(OrTable::Plain(count.into())), ..step }, vec![pattern]);
        }
        let patterns = self.patterns.of(&lines);
        if patterns.is_empty() { self.checking_little(step, exchange) } else { expecting(step, patterns) }
    }

    /// For a reply that holds nothing but noise. With no check at all, it would have to be empty.
    fn checking_little(&mut self, step: StepTable, exchange: &Exchange) -> StepTable {
        let is_steady =
            |line: &&str| !line.trim().is_empty() && (!line.starts_with('[') || line.starts_with("[Switching"));
        match exchange.reply.lines().find(is_steady) {
            Some(line) if line.starts_with("Starting program") => expecting(step, vec!["Starting program".to_string()]),
            Some(line) if line.starts_with('#') => {
                expecting(step, vec![format!("^{} ", line.split(' ').next().unwrap_or(line))])
            }
            Some(line) => expecting(step, vec![self.patterns.whole(line)]),
            None if !exchange.answers.is_empty() => expecting(step, vec![self.patterns.whole(&exchange.question)]),
            // Only notices, which are in brackets.
            None if self.may_be_running || !exchange.reply.trim().is_empty() => {
                StepTable { forbid: Field::new(vec![r"^[^\[\n]"]), ..step }
            }
            None => step,
        }
    }

    fn command(&mut self, exchange: &Exchange) -> StepTable {
        let (verb, rest) = exchange.words();
        let text = format!("{verb}{}", &exchange.command[exchange.typed_verb().len()..]);
        let text = match verb {
            "break" | "tbreak" | "until" | "advance" if !rest.is_empty() => {
                self.located(&text, text.rfind(rest).unwrap_or(0), &exchange.reply)
            }
            _ => self.patterns.command(&text, Vec::new()),
        };
        let mut step = StepTable { command: Field::new(text), ..StepTable::default() };
        if !exchange.answers.is_empty() {
            let answers: Vec<_> = exchange.answers.iter().map(|answer| OrTable::Plain(answer.into())).collect();
            step.answer = Field::new(answers);
        }
        step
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
        let set_confirm =
            |value| StepTable { command: Field::new(format!("set confirm {value}")), ..StepTable::default() };
        let confirm = |value| (!exchange.answers.is_empty()).then(|| set_confirm(value));
        self.steps.extend(confirm("off"));
        let command = self.command(exchange).command;
        self.steps.push(StepTable { command, no_wait: Field::new(true), ..StepTable::default() });
        self.await_progress(&before.lines().collect::<Vec<_>>());
        let interrupt = StepTable { interrupt: Field::new(true), ..StepTable::default() };
        self.steps.push(expecting(interrupt, vec![INTERRUPTED.to_string()]));
        self.steps.extend(confirm("on"));
    }

    /// Lets a program that does not stop by itself get as far as it had.
    fn await_progress(&mut self, lines: &[&str]) {
        let patterns = self.patterns.of(lines);
        if patterns.is_empty() {
            let comment = "# The program printed nothing. A `wait` for its output would be surer than a pause.";
            self.steps.push(StepTable {
                comments: vec![comment.to_string()],
                quiet: Field::new(1.0),
                ..StepTable::default()
            });
        }
        self.await_each(patterns.into_iter().take(MAX_AWAITED_LINES));
    }

    fn await_each(&mut self, patterns: impl IntoIterator<Item = String>) {
        self.steps.extend(patterns.into_iter().map(waiting_for));
    }

    /// The command, then a `wait` for its stops, since they may come after its prompt.
    fn asynchronous(&mut self, exchange: &Exchange) {
        let lines: Vec<&str> = exchange.reply.lines().chain(exchange.later.lines()).collect();
        let opening = ["Starting program", "Continuing"].into_iter().find(|text| exchange.reply.contains(text));
        let step = match opening {
            Some(opening) => expecting(self.command(exchange), vec![literal(opening)]),
            None if exchange.later.lines().all(|line| is_noise(self.wording, line)) || !exchange.answers.is_empty() => {
                let step = self.command_step(exchange);
                return self.steps.push(step);
            }
            None => StepTable { no_wait: Field::new(true), ..self.command(exchange) },
        };
        self.steps.push(step);

        let is_thread_stop = |line: &&str| is_stop(self.wording, line) && !is_exit(line);
        let (stopping, rest) = lines.split_at(lines.iter().rposition(is_thread_stop).map_or(0, |last| last + 1));
        self.await_stops(stopping, exchange.in_non_stop);
        if rest.iter().any(|line| is_exit(line)) || stopping.is_empty() && exchange.steps() {
            let patterns = self.patterns.of(rest);
            self.await_each(abridged(patterns));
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
            return self.await_each(abridged(patterns));
        }
        let count = Field::new(OrTable::Plain(patterns.len().into()));
        self.steps.push(StepTable { count, ..waiting_for(any_of(&patterns)) });
    }
}

fn is_exit(line: &str) -> bool {
    line.contains("[Inferior ") && line.contains(" exited ")
}

/// False for `print` with options or a format.
fn is_expression(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('/') && !text.contains("-- ")
}

/// Leaves out the middle of a long list.
fn abridged(mut patterns: Vec<String>) -> Vec<String> {
    if patterns.len() > MAX_PATTERNS {
        patterns.drain(MAX_PATTERNS / 2..patterns.len() - MAX_PATTERNS / 2);
    }
    patterns
}

fn waiting_for(pattern: String) -> StepTable {
    StepTable { wait: Field::new(pattern), ..StepTable::default() }
}

fn expecting(mut step: StepTable, patterns: Vec<String>) -> StepTable {
    let left_out = patterns.len().saturating_sub(MAX_PATTERNS);
    if left_out > 0 {
        step.comments.push(format!("# {left_out} lines in the middle are not checked; `expect-file` would check all."));
    }
    if !patterns.is_empty() {
        step.expect = Field::new(abridged(patterns));
    }
    step
}
