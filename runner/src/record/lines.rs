//! What kind of line the debugger printed.

use crate::matching::wording::Wording;
use regex::Regex;
use std::sync::LazyLock;

pub fn regex(text: &str) -> Regex {
    Regex::new(text).expect("a valid regex")
}

static CHATTER: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(?:Continuing\.$|Starting program: |Run till exit |(?:warning: )?\d+\t(?:\s*$|in \S+$|.*: No such file))")
});
static HIT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:Temporary b|B)reakpoint [\d.]+, "));
static WATCH: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:New value|Value) = |Catchpoint \d+ \(.*\), "));
pub static SOURCE: LazyLock<Regex> = LazyLock::new(|| regex(r"^(\d+)\t(.*)"));

/// Whether the line says nothing about the program.
pub fn is_noise(wording: &Wording, line: &str) -> bool {
    line.trim().is_empty() || wording.is_notice(line) || CHATTER.is_match(line)
}

/// Whether the line reports that a thread has stopped, or the program has ended.
pub fn is_stop(wording: &Wording, line: &str) -> bool {
    HIT.is_match(line) || wording.stop_in(line).is_some() || WATCH.is_match(line)
}

pub fn is_source(line: &str) -> bool {
    SOURCE.is_match(line)
}
