//! What a failure is put down to, in words that are the same for every test that has that failure.

use super::failure::{Details, FailureKind};
use super::step::StepResult;
use super::test::{Attempt, TestResult};
use crate::text::{one_line, shorten};
use indexmap::IndexMap;
use regex::Regex;
use std::sync::LazyLock;

/// Tests that failed in the same way.
pub struct Group<'a> {
    pub cause: String,
    pub tests: Vec<&'a TestResult>,
}

/// The largest group comes first.
pub fn group<'a>(tests: impl Iterator<Item = &'a TestResult>) -> Vec<Group<'a>> {
    let mut by_cause: IndexMap<String, Vec<&TestResult>> = IndexMap::new();
    for test in tests {
        by_cause.entry(of_test(test)).or_default().push(test);
    }
    let mut groups: Vec<Group> = by_cause.into_iter().map(|(cause, tests)| Group { cause, tests }).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.tests.len()));
    groups
}

fn of_test(test: &TestResult) -> String {
    match test.deciding().and_then(|attempt| of_attempt(attempt, test)) {
        Some(cause) => cause,
        None if test.outcome.fails_run() => "its attempts disagree".to_string(),
        None => "checks that passed in the baseline no longer do".to_string(),
    }
}

/// `None` if the attempt did not fail.
pub fn of_attempt(attempt: &Attempt, test: &TestResult) -> Option<String> {
    let step = test.main_failure(attempt)?;
    let cause = match step.failure.as_deref() {
        Some(failure) => of_failure(failure, without_matrix_values(step, test)),
        None => format!("it passed, but is expected to fail: {}", step.reason.as_deref().unwrap_or_default()),
    };
    Some(shorten(&one_line(&without_particulars(&cause))))
}

fn without_matrix_values<'a>(step: &'a StepResult, test: &TestResult) -> &'a str {
    let values = super::identity::matrix_values(&test.id.name, &test.scenario);
    values.and_then(|values| step.name.strip_prefix(values)?.strip_prefix(": ")).unwrap_or(&step.name)
}

fn of_failure(failure: &Details, step: &str) -> String {
    let message = failure.message.lines().next().unwrap_or_default();
    let output = failure.actual.as_deref().unwrap_or_default();
    match failure.kind {
        FailureKind::DebuggerDied => match crashed_function(output) {
            Some(function) => format!("{message} in {function}"),
            None => message.to_string(),
        },
        FailureKind::Timeout | FailureKind::OutOfTime => {
            format!("it hung at `{}`{}", failure.command.as_deref().unwrap_or(step), place_of_hang(failure))
        }
        FailureKind::Build => match output.lines().find_map(|line| line.split_once("error: ")) {
            Some((_, error)) => format!("the build failed: {error}"),
            None => message.to_string(),
        },
        FailureKind::Mismatch | FailureKind::WrongStop => match telling_line(output) {
            Some(line) => format!("the reply says `{line}`"),
            None => format!("{step}: {message}"),
        },
        _ => message.to_string(),
    }
}

/// The innermost function in the backtrace that GDB prints on a fatal signal, past the handler's own.
fn crashed_function(output: &str) -> Option<&str> {
    const HANDLERS: [&str; 4] = ["gdb_internal_backtrace", "handle_fatal_signal", "handle_sigsegv", "???"];
    let (_, backtrace) = output.split_once("----- Backtrace -----")?;
    let mut functions = backtrace.lines().filter(|line| line.starts_with("0x")).filter_map(|line| line.split_once(' '));
    let found = functions.find(|(_, function)| !HANDLERS.iter().any(|handler| function.contains(handler)));
    found.map(|(_, function)| function.trim())
}

/// " in spin", or nothing if no backtrace tells.
pub fn place_of_hang(failure: &Details) -> String {
    let function = failure.evidence.first().and_then(|evidence| hung_function(&evidence.text));
    function.map(|function| format!(" in {function}")).unwrap_or_default()
}

/// The first function in these backtraces whose source is not the system's.
fn hung_function(backtraces: &str) -> Option<&str> {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^#\d+ +(?:0x[0-9a-f]+ in )?(?<function>.+?)(?:<<<.*>>>)? \(.*\) at (?<file>.+):\d+$")
            .expect("a valid regex")
    });
    let is_systems = |file: &str| {
        ["./", "../sysdeps/", "../csu/", "../nptl/", "../stdlib/", "/usr/"]
            .iter()
            .any(|folder| file.starts_with(folder))
    };
    let frame = FRAME.captures_iter(backtraces).find(|frame| !is_systems(&frame["file"]))?;
    Some(frame.name("function")?.as_str())
}

/// The line of a reply that says what happened: a signal, or else the last sentence. A bare value
/// says too little, since unrelated tests may get the same one.
fn telling_line(output: &str) -> Option<&str> {
    let lines = || output.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("(gdb)"));
    if let Some(at) = lines().find_map(|line| line.find("received signal ").map(|at| &line[at..])) {
        return Some(at);
    }
    let is_source = |line: &&str| line.split_whitespace().next().is_some_and(|first| first.parse::<u64>().is_ok());
    let last = lines().rfind(|line| !is_source(line))?;
    let words = last.split(' ').filter(|word| word.len() > 1 && word.chars().all(char::is_alphabetic));
    (words.count() >= 2).then_some(last)
}

/// Takes out what differs from test to test: folders, addresses and process ids.
fn without_particulars(text: &str) -> String {
    static PARTICULARS: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
        let patterns = [
            (r#"(^|[\s`'"(=])\.{0,2}(/[^\s/:"'`]+)+/"#, "$1"),
            (r"0x[0-9a-f]{3,}", "0x..."),
            (r"(process |LWP |pid |==)\d+", "${1}N"),
        ];
        patterns.map(|(pattern, replacement)| (Regex::new(pattern).expect("a valid regex"), replacement))
    });
    let mut text = text.to_string();
    for (pattern, replacement) in PARTICULARS.iter() {
        text = pattern.replace_all(&text, *replacement).into_owned();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(kind: FailureKind, message: &str, output: &str) -> String {
        without_particulars(&of_failure(&kind.failure(message).actual(output), "step"))
    }

    #[test]
    fn what_differs_from_test_to_test_is_no_part_of_a_cause() {
        let error = cause(FailureKind::InternalError, "at /src/gdb/frame.c:12: process 77 has 0x7ffff7dd0", "");
        assert_eq!(error, "at frame.c:12: process N has 0x...");
        let build = cause(FailureKind::Build, "the build failed", "$ cc a.c\na.c:1:2: fatal error: hip.h: not found");
        assert_eq!(build, "the build failed: hip.h: not found");
        let memory = cause(FailureKind::Mismatch, "", "0x1000:\tCannot access memory at address 0x1000\n");
        assert_eq!(memory, "the reply says `0x...:\tCannot access memory at address 0x...`");
        let signal = "Thread 5 \"a\" received signal SIGBUS, Bus error.\nf () at a.c:3\n3\t*p = 1;\n";
        assert_eq!(cause(FailureKind::WrongStop, "", signal), "the reply says `received signal SIGBUS, Bus error.`");
    }

    #[test]
    fn a_hang_is_in_the_first_function_of_the_programs_own() {
        let host = "Thread 1 (process 7):\n#0  poll (n=1) at ../sysdeps/poll.c:29\n#1  0x00007f in ?? () from libhip.so\n\
                    #2  0x000055 in Queue::wait (this=0x1) at /src/p.cpp:3\n#3  0x000056 in main () at /src/p.cpp:9";
        assert_eq!(hung_function(host), Some("Queue::wait"));
        assert_eq!(hung_function("#0  spin<<<(1,1,1),(1,1,1)>>> (flag=0x7) at spin.cpp:10"), Some("spin"));
        assert_eq!(
            hung_function("#0  0x00007f in ?? ()\n#1  __libc_start_main_impl () at ../csu/libc-start.c:3"),
            None
        );
    }

    #[test]
    fn crashes_in_different_functions_and_bare_values_stay_apart() {
        let backtrace = "----- Backtrace -----\n0x1 handle_sigsegv\n\tevent-top.c:9\n0x2 ???\n0x3 read_wave\n";
        assert_eq!(cause(FailureKind::DebuggerDied, "it died", backtrace), "it died in read_wave");
        assert_eq!(cause(FailureKind::Mismatch, "wrong value", "$1 = 0"), "step: wrong value");
    }
}
