//! What is looked for in all of a debugger's output, whichever step it comes in. Pure.

use super::log::is_source_line;
use super::{SessionError, mi};
use memchr::memmem;
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// Searching for these is much cheaper than a regex, and rules out nearly every line.
const KEYWORDS: [&str; 14] = [
    ": internal-",
    "internal to GDB",
    SERVER_FAILED,
    "Sanitizer",
    " runtime error: ",
    "process ",
    "terminated with signal",
    "exited-signalled",
    "received signal",
    "signal-received",
    "=thread-group-started",
    "Starting program",
    "Continuing",
    "Remote debugging",
];
/// What `targets/gdbserver.sh` says when its server dies.
const SERVER_FAILED: &str = "The debug server ended with status ";
const MAX_UNFINISHED_BYTES: usize = 4096;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

static INTERNAL_PROBLEM: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"[^ "]+:[0-9]+: internal-(?:error|warning): |^A problem internal to GDB has been|A problem internal to GDBserver has been"#,
    )
});
static SANITIZER_REPORT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:ERROR|WARNING|SUMMARY): [A-Za-z]+Sanitizer|:[0-9]+(?::[0-9]+)?: runtime error: "));
static DEBUGGER_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?:^|[ /])(?:gdb|gdbsupport|gnulib|bfd|opcodes|libiberty|readline)/(?:[a-z0-9-]+/)?[^ /]+: runtime error: ")
});

/// Whether UndefinedBehaviorSanitizer reports on one of GDB's own sources.
pub fn is_runtime_error_in_debugger(line: &str) -> bool {
    line.contains(" runtime error: ") && DEBUGGER_SOURCE.is_match(&anstream::adapter::strip_str(line).to_string())
}

/// The first line of a sanitizer's report names the process: `==123==ERROR: AddressSanitizer`.
pub fn sanitized_pid(line: &str) -> Option<i32> {
    let (before, _) = line.split_once("==ERROR: ").or_else(|| line.split_once("==WARNING: "))?;
    before.rsplit_once("==")?.1.parse().ok()
}

/// What a debugger has said about the processes that it attached to.
#[derive(Default)]
pub struct Attachments {
    /// It has not said that it detached from these.
    attached: BTreeSet<i32>,
    /// Those, and the ones that it detached from.
    ever_attached: BTreeSet<i32>,
    /// It killed these, or reported their death.
    ended: BTreeSet<i32>,
    /// The signals that it reported while it was attached to each process. A detach passes one on.
    fatal_signals: BTreeSet<(i32, String)>,
}

impl Attachments {
    pub fn has_held(&self, pid: i32) -> bool {
        self.ever_attached.contains(&pid)
    }

    /// Whether the debugger killed the process, or reported that it got `signal`.
    pub fn explains_death(&self, pid: i32, signal: &str) -> bool {
        // `run` and `attach` kill the current process without a word.
        let was_killed = signal == "SIGKILL" && (self.attached.contains(&pid) || self.ended.contains(&pid));
        was_killed || self.fatal_signals.contains(&(pid, signal.to_string()))
    }

    fn observe(&mut self, line: &str) {
        let word_after = |text: &str| {
            let (_, rest) = line.rsplit_once(text)?;
            rest.split(|c: char| !c.is_ascii_alphanumeric()).next()
        };
        let pid = word_after("process ").or_else(|| word_after(",pid=\"")).and_then(|word| word.parse().ok());
        if let Some(pid) = pid {
            if line.contains("Attaching to ") || line.starts_with("=thread-group-started") {
                self.attached.insert(pid);
                self.ever_attached.insert(pid);
            } else if line.contains(") detached]") {
                self.attached.remove(&pid);
            } else if line.contains(") killed]") {
                self.ended.insert(pid);
            }
        }
        let reports = ["terminated with signal ", "received signal ", ",signal-name=\""];
        if let Some(signal) = reports.into_iter().find_map(word_after) {
            self.fatal_signals.extend(self.attached.iter().map(|&pid| (pid, signal.to_string())));
        }
    }
}

#[derive(Default)]
pub struct Watch {
    is_mi: bool,
    unfinished_line: String,
    /// A program shares the debugger's output, so a sanitizer's report may be the program's.
    pub program_may_print: bool,
    /// The debugger has said that it got a fatal signal. A wrapper may hide its exit status.
    pub has_crashed: bool,
    pub attachments: Attachments,
    pub forked_inferiors: Vec<String>,
}

impl Watch {
    pub fn new(is_mi: bool) -> Self {
        Self { is_mi, ..Self::default() }
    }

    /// Gives the first thing in `text` that fails a test.
    pub fn scan(&mut self, text: &str) -> Result<(), SessionError> {
        let mut joined = std::mem::take(&mut self.unfinished_line);
        let mut outcome = Ok(());
        if !joined.is_empty() {
            joined += text.split_inclusive('\n').next().unwrap_or_default();
            outcome = self.scan_lines(&joined);
        }
        let last_line = match text.rfind('\n') {
            Some(at) => &text[at + 1..],
            None if joined.is_empty() => text,
            None => &joined,
        };
        if last_line.len() <= MAX_UNFINISHED_BYTES {
            self.unfinished_line = last_line.to_string();
        }
        outcome.and(self.scan_lines(text))
    }

    fn scan_lines(&mut self, text: &str) -> Result<(), SessionError> {
        let mut lines = BTreeSet::new();
        for keyword in KEYWORDS {
            let mut from = 0;
            while let Some(offset) = memmem::find(&text.as_bytes()[from..], keyword.as_bytes()) {
                let at = from + offset;
                from = text[at..].find('\n').map_or(text.len(), |length| at + length);
                lines.insert((text[..at].rfind('\n').map_or(0, |end| end + 1), from));
            }
        }
        for (start, end) in lines {
            let line = &text[start..end];
            match self.is_mi && mi::is_stream_record(line) {
                true => mi::console_text(line).lines().try_for_each(|line| self.look_at(line))?,
                // A record that breaks into another. In a record's own strings that backslash is doubled.
                false if self.is_mi && line.replace(r"\\", "").contains(r"\nA problem internal to GDB") => {
                    return Err(SessionError::InternalError(line.to_string()));
                }
                false => self.look_at(line)?,
            }
        }
        Ok(())
    }

    fn look_at(&mut self, line: &str) -> Result<(), SessionError> {
        // On a terminal, sanitizers colour their reports whatever `TERM` says.
        let line = &*anstream::adapter::strip_str(line).to_string();
        self.attachments.observe(line);
        if let Some((number, _)) = line.split_once("[New inferior ").and_then(|(_, rest)| rest.split_once(" (process "))
        {
            self.forked_inferiors.push(number.to_string());
        }
        let starts = ["Starting program", "Continuing", "Remote debugging", "=thread-group-started"];
        self.program_may_print |= starts.iter().any(|start| line.starts_with(start));
        self.has_crashed |= line.starts_with("A fatal error internal to GDB has been detected");
        // A string that is printed, or a source line that is listed, may hold any words.
        let says = |regex: &Regex| {
            let is_quoted = |at: usize| line[..at].replace("\\\"", "").matches('"').count() % 2 == 1;
            !is_source_line(line) && regex.find(line).is_some_and(|found| !is_quoted(found.start()))
        };
        if line.contains("internal") && says(&INTERNAL_PROBLEM) || line.starts_with(SERVER_FAILED) {
            return Err(SessionError::InternalError(line.to_string()));
        }
        if (line.contains("Sanitizer") || line.contains("runtime error"))
            && says(&SANITIZER_REPORT)
            && (!self.program_may_print || DEBUGGER_SOURCE.is_match(line))
        {
            return Err(SessionError::Sanitizer(line.to_string()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fails(is_mi: bool, pieces: &[&str]) -> bool {
        let mut watch = Watch::new(is_mi);
        pieces.iter().any(|piece| watch.scan(piece).is_err())
    }

    #[test]
    fn a_coloured_report_of_a_sanitizer_is_found() {
        assert!(fails(false, &["\x1b[1mvalue.c:1:22:\x1b[1m\x1b[31m runtime error: \x1b[1m\x1b[0moverflow\n"]));
    }

    #[test]
    fn an_internal_problem_is_found_anywhere_but_in_a_string_or_a_listing() {
        assert!(fails(false, &["x = a.c:1: internal-warning: boom\n"]));
        assert!(fails(false, &["a.c:1: inter", "nal-error: boom"]));
        assert!(fails(false, &["$1 = \"a.c:1: internal-error: boom\nA problem internal to GDB has been detected,\n"]));
        assert!(fails(true, &["&\"a.c:1: internal-error: boom\\n\"\n"]));
        assert!(!fails(false, &["$1 = \"a.c:1: internal-error: boom\"\n", "7\t// a.c:1: internal-error: boom\n"]));
        assert!(!fails(true, &["~\"$1 = \\\"a.c:1: internal-error: boom\\\"\"\n"]));
        assert!(!fails(true, &["^done,value=\"\\\"a.c:1: internal-error: boom\\\"\"\n"]));
    }

    #[test]
    fn a_sanitizers_report_is_the_debuggers_unless_a_program_may_have_printed_it() {
        let started = "Starting program: p\n";
        assert!(fails(false, &["value.c:1:2: runtime error: overflow\n"]));
        assert!(fails(false, &[started, "../../gdb/dwarf2/read.c:1:2: runtime error: overflow\n"]));
        assert!(!fails(false, &[started, "p.c:1:2: runtime error: overflow\n==7==ERROR: AddressSanitizer: SEGV\n"]));
        assert_eq!(sanitized_pid("==7==ERROR: AddressSanitizer: SEGV"), Some(7));
    }
}
