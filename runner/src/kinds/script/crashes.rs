//! Deaths of the debugger or a compiler that a script passes over, or expects to fail on.

use crate::debugger::log::is_source_line;
use crate::debugger::watch::is_runtime_error_in_debugger;
use crate::results::{Failure, FailureKind};
use regex::Regex;
use std::sync::LazyLock;

/// DejaGnu does not say how the debugger ended once it closed its terminal, nor why a compiler did.
/// This Tcl logs their deaths by a signal. It leaves alone a script that waits for the debugger itself.
pub const WATCH_EXIT: &str = r#"
proc wavetest_waited {command code result operation} {
    if {$code != 0 || [lindex $result 4] ne "CHILDKILLED"} { return }
    set callers {}
    for {set level 1} {$level < [info level]} {incr level} { lappend callers [lindex [info level $level] 0] }
    if {"close_wait_program" ni $callers} { return }
    if {[info exists ::gdb_spawn_id] && [lindex $result 1] eq $::gdb_spawn_id} {
        send_log "\nwavetest: the debugger was killed by [lindex $result 5]\n"
    } elseif {"target_compile" in $callers} {
        send_log "\nwavetest: the compiler was killed by [lindex $result 5]\n"
    }
}
trace add execution wait leave wavetest_waited
"#;

/// DejaGnu ends a compiler that hangs with SIGINT. The others are what GCC and LLVM say of their parts.
static KILLED_COMPILER: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^wavetest: the compiler was killed by SIG(KILL|TERM|XCPU|XFSZ)$|^cc1\w*: out of memory",
        r"|error: ((Killed|Terminated) signal terminated program|ld terminated with signal 9|unable to execute command: Killed)"
    ))
});

pub fn is_killed_compiler(line: &str) -> bool {
    KILLED_COMPILER.is_match(line)
}

/// DejaGnu's own SIGINT, SIGHUP, SIGTERM and SIGKILL are not among these.
static DEATH: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^wavetest: the debugger was killed by SIG(SEGV|ABRT|BUS|FPE|ILL|SYS|TRAP)$|^Fatal signal: \w")
});
static INTERNAL_PROBLEM: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?<file>[^ "/]+):[0-9]+: internal-(?:error|warning): "#));
static SANITIZER_REPORT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:ERROR|WARNING|SUMMARY): [A-Za-z]+Sanitizer"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

/// Looks at each line of a script's log.
pub struct CrashWatch {
    /// A few scripts are about these very things.
    expects_death: bool,
    expects_sanitizer: bool,
    /// The first crash, and its line.
    pub found: Option<(Failure, usize)>,
}

impl CrashWatch {
    pub fn new(script: &str) -> Self {
        let code: Vec<&str> = script.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
        let mentions = |text: &str| code.iter().any(|line| line.contains(text));
        Self { expects_death: mentions("Fatal signal"), expects_sanitizer: mentions("-fsanitize"), found: None }
    }

    fn is_sanitizers_report(&self, line: &str) -> bool {
        let is_any_report = line.contains("Sanitizer") && SANITIZER_REPORT.is_match(line);
        is_runtime_error_in_debugger(line) || is_any_report && !self.expects_sanitizer
    }

    pub fn observe(&mut self, number: usize, line: &str) {
        if self.found.is_some() || is_source_line(line) {
            return;
        }
        let internal = line.contains(": internal-").then(|| INTERNAL_PROBLEM.captures(line)).flatten();
        let failure = match internal {
            // `maint internal-error` asks for one, and then the debugger may abort.
            Some(problem) if &problem["file"] == "maint.c" => {
                self.expects_death = true;
                return;
            }
            Some(_) => FailureKind::InternalError.failure(format!("the debugger had an internal problem: {line}")),
            None if !self.expects_death && DEATH.is_match(line) => FailureKind::DebuggerDied
                .failure(format!("the debugger crashed: {}", line.trim_start_matches("wavetest: "))),
            None if self.is_sanitizers_report(line) => {
                FailureKind::InternalError.failure(format!("a sanitizer reported: {line}"))
            }
            None => return,
        };
        self.found = Some((failure, number));
    }
}
