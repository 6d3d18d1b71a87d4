//! The findings in words, for the console and the page alike.

use super::devices::{BadDevice, OnDevice};
use super::findings::{Failing, Findings, Fixed, Flaky, Unchecked};
use super::sample::State;
use super::speed::Slower;
use crate::text::counted;
use std::collections::BTreeMap;

/// In the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Failing,
    OneDevice,
    Unchecked,
    Flaky,
    Slower,
    Known,
    Fixed,
}

impl Topic {
    pub fn heading(self) -> &'static str {
        match self {
            Topic::Failing => "Failing",
            Topic::OneDevice => "Failing on one device",
            Topic::Unchecked => "No longer checked",
            Topic::Flaky => "Flaky",
            Topic::Slower => "Getting slower",
            Topic::Known => "Failing as known",
            Topic::Fixed => "Fixed",
        }
    }
}

impl Findings {
    /// Each finding's lines, of which the first can stand alone.
    pub fn in_words(&self) -> BTreeMap<Topic, Vec<String>> {
        let topic = |it: &Failing| if it.is_known { Topic::Known } else { Topic::Failing };
        let all = [
            self.failing.as_ref().map(|it| (topic(it), failing(it))),
            self.follows_device.as_ref().map(|it| (Topic::OneDevice, on_device(it))),
            self.unchecked.as_ref().map(|it| (Topic::Unchecked, unchecked(it))),
            self.flaky.as_ref().map(|it| (Topic::Flaky, flaky(it))),
            self.slower.as_ref().map(|it| (Topic::Slower, slower(it))),
            self.fixed.as_ref().map(|it| (Topic::Fixed, fixed(it))),
        ];
        all.into_iter().flatten().collect()
    }
}

fn failing(it: &Failing) -> Vec<String> {
    let place =
        if it.only_on_arch.is_empty() { String::new() } else { format!(" on {} only", it.only_on_arch.join(", ")) };
    let before = it.last_pass.as_ref().map_or("no earlier pass".to_string(), |run| format!("last passed in {run}"));
    let mut lines = vec![format!("fails{place} since {} ({}); {before}", it.since, counted(it.runs, "run"))];
    lines.extend(changes(&it.between));
    lines.extend(it.only_tried_on.iter().map(|device| format!("it has had only {device} since")));
    lines.extend(it.last_run.iter().map(|run| format!("it has no result after {run}")));
    if !it.earlier_on_arch.is_empty() {
        lines.push(format!("it was failing on {} before that", it.earlier_on_arch.join(", ")));
    }
    match &it.cause_changed {
        None => lines.push(format!("cause: {}", it.cause)),
        Some(change) => {
            lines.push(format!("cause at first: {}", change.first_cause));
            lines.push(format!("cause since {}: {}", change.since, it.cause));
            lines.extend(changes(&change.between));
        }
    }
    lines
}

fn unchecked(it: &Unchecked) -> Vec<String> {
    let what = match it.state {
        State::Skipped => "is skipped",
        State::NotRun => "has had no result",
        _ => "is not in the suite",
    };
    let first = format!("{what} since {}; last passed in {}", it.since, it.last_pass);
    [first].into_iter().chain(changes(&it.between)).collect()
}

fn changes(between: &BTreeMap<String, [Option<String>; 2]>) -> impl Iterator<Item = String> {
    between.iter().map(|(key, values)| {
        let [before, after] = values.each_ref().map(|value| value.as_deref().unwrap_or("(none)"));
        format!("{key}: {before} -> {after}")
    })
}

fn on_device(it: &OnDevice) -> Vec<String> {
    let (attempts, elsewhere) = (counted(it.attempts, "attempt"), it.passes_elsewhere);
    vec![format!(
        "since {}, {} of {attempts} failed on {}, and none of {elsewhere} elsewhere",
        it.since, it.failures, it.device
    )]
}

fn flaky(it: &Flaky) -> Vec<String> {
    let percent = 100.0 * it.failures as f64 / it.attempts as f64;
    let place = it.only_on_arch.as_ref().map(|arch| format!(", all on {arch}")).unwrap_or_default();
    let (attempts, when) = (counted(it.attempts, "attempt"), span(&it.first, &it.last));
    vec![format!("{} of {attempts} failed ({percent:.0}%){place}, {when}", it.failures), format!("cause: {}", it.cause)]
}

fn slower(it: &Slower) -> Vec<String> {
    vec![format!("takes {:.1} s since {}, up from {:.1} s", it.seconds_now, it.since, it.seconds_before)]
}

fn fixed(it: &Fixed) -> Vec<String> {
    let first =
        format!("passes again since {}; it failed {}", it.first_pass, span(&it.first_failure, &it.last_failure));
    [first].into_iter().chain(changes(&it.between)).collect()
}

fn span(first: &str, last: &str) -> String {
    if first == last { format!("in {first}") } else { format!("from {first} to {last}") }
}

impl BadDevice {
    pub fn in_words(&self) -> String {
        let mut parts = Vec::new();
        if let Some([first, last]) = &self.runs {
            let (attempts, tests) = (counted(self.attempts, "attempt"), counted(self.tests.len(), "test"));
            parts.push(format!("{} of {attempts} failed there {}, in {tests}", self.failures, span(first, last)));
        }
        if let (Some(first), Some(last)) = (self.retired_in.first(), self.retired_in.last()) {
            parts.push(format!("it left the pool in {}, {}", counted(self.retired_in.len(), "run"), span(first, last)));
        }
        parts.join("; ")
    }
}
