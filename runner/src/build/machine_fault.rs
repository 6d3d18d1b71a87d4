//! Telling a build that failed because of the machine from one whose source is wrong.

use crate::machine::disk;
use crate::process::Exit;
use std::path::Path;

/// A compiler that crashes gets other signals. These come from a limit, the kernel or a person.
const SIGNALS_FROM_OUTSIDE: [i32; 9] = [
    libc::SIGKILL,
    libc::SIGTERM,
    libc::SIGINT,
    libc::SIGHUP,
    libc::SIGQUIT,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGXCPU,
    libc::SIGXFSZ,
];

/// What the C library, the dynamic loader, GCC, binutils and LLVM say in the C locale.
const MESSAGES: [&str; 24] = [
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
    "File size limit exceeded",
    "Read-only file system",
    "Input/output error",
    "Stale file handle",
    "Too many open files",
    "Resource temporarily unavailable",
    "Cannot allocate memory",
    "memory exhausted",
    "out of memory",
    "std::bad_alloc",
    "Killed signal terminated program",
    "Terminated signal terminated program",
    "terminated with signal 9",
    "unable to execute command: Killed",
    "unable to execute command: Executable",
    "error while loading shared libraries",
    "Cannot create temporary file",
    "unable to make temporary file",
    "cannot execute '",
    "error trying to exec",
    "cannot find 'ld'",
];

/// Why a build failed, when its source is not to blame.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MachineFault(pub String);

impl MachineFault {
    pub fn of(cause: anyhow::Error) -> Self {
        Self(cause.to_string())
    }
}

/// A compiler command that did not succeed.
pub struct FailedCommand<'a> {
    pub exit: Exit,
    pub output: &'a str,
    /// The signals that killed any program that it started.
    pub fatal_signals: &'a [i32],
    /// Where it was writing.
    pub folder: &'a Path,
    /// The command and the suite's files that it read. A diagnostic may quote any words of these.
    pub own_text: &'a str,
}

impl FailedCommand<'_> {
    /// What is wrong with the machine, if that is why the command failed.
    pub fn machine_fault(&self) -> Option<String> {
        let names_folder = |line: &str| line.contains(&*self.folder.to_string_lossy());
        let reports_fault = |line: &&str| {
            let is_tools_own = |message: &str| !self.own_text.contains(message) || names_folder(line);
            MESSAGES.iter().any(|message| line.contains(message) && is_tools_own(message))
        };
        if let Some(line) = self.output.lines().find(reports_fault) {
            return Some(format!("the compiler said: {}", line.trim()));
        }
        let mut endings = self.fatal_signals.iter().map(|&signal| Exit::Signal(signal)).chain([self.exit]);
        let is_from_outside =
            |exit: &Exit| matches!(exit, Exit::Signal(number) if SIGNALS_FROM_OUTSIDE.contains(number));
        if let Some(killed) = endings.find(is_from_outside) {
            return Some(format!("the compiler {killed}"));
        }
        // As a shell reports a program that it cannot execute, cannot find, or lost to SIGKILL.
        if matches!(self.exit, Exit::Code(126 | 127 | 137)) {
            let last_line = self.output.trim().lines().last().unwrap_or("no output");
            return Some(format!("the compiler {}: {last_line}", self.exit));
        }
        disk::check_room(self.folder).err().map(|full| full.to_string())
    }
}
