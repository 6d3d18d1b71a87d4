//! Runs a tool, such as a compiler, and learns every path that it, or any program that it starts, looks at.
//!
//! The compiler runs under ptrace, with a seccomp filter that stops it only at system calls that
//! take a path. So it needs no privilege and no help from the tools, which may be scripts or be
//! statically linked. The tracer is the runner's own executable, started again as the keeper is.
//! It prints a [`Report`] after the compiler's output.

mod calls;
mod tracer;

use super::{Exit, Finished, Invocation};
use crate::files::text_of;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

/// The variable that makes the executable act as a tracer. Its value is the build's own folder.
const MARKER: &str = "_WAVETEST_TRACER";
/// Comes between the compiler's output and the report.
const SEPARATOR: &str = "\0wavetest trace\0";

/// What was done with a path. Each use implies those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Use {
    /// Only whether it is there, and what kind of file it is, could matter.
    Sought,
    Read,
    Executed,
    /// A folder's names were read.
    Listed,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Access {
    pub used: Use,
    pub is_written: bool,
    /// The file's [`version`] when it was first used.
    pub version: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    /// By absolute path, for all that is outside the build's own folder.
    pub accesses: BTreeMap<String, Access>,
    /// The tools may have read more: they could not be traced, or they had a server do the work.
    pub is_incomplete: bool,
    /// The signals that killed any of the tools.
    pub fatal_signals: Vec<i32>,
}

#[derive(Serialize, Deserialize)]
struct Report {
    exit: Exit,
    trace: Trace,
}

impl Trace {
    /// Adds what a later command of the same build did.
    pub fn extend(&mut self, later: Trace) {
        self.is_incomplete |= later.is_incomplete;
        self.fatal_signals = later.fatal_signals;
        for (path, access) in later.accesses {
            match self.accesses.get_mut(&path) {
                Some(first) => {
                    first.used = first.used.max(access.used);
                    first.is_written |= access.is_written;
                }
                None => drop(self.accesses.insert(path, access)),
            }
        }
    }
}

/// Changes when the file is edited or replaced. `None` if there is no such file.
pub fn version(path: &Path) -> Option<String> {
    let file = path.metadata().ok()?;
    if file.is_dir() {
        return Some("folder".to_string());
    }
    Some(format!("{} {} {}.{}", file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// Runs a command of the build whose folder is `own`, and adds what it did to `trace`.
pub fn run(invocation: &Invocation, own: &Path, limit: Duration, trace: &mut Trace) -> io::Result<Finished> {
    let mut traced = invocation.clone();
    traced.argv.insert(0, "/proc/self/exe".to_string());
    traced.env.insert(MARKER.to_string(), text_of(own));
    let finished = super::run(&traced, limit)?;
    match split_report(&finished.output) {
        Some((output, report)) if report.exit == Exit::Code(0) || !report.trace.is_incomplete => {
            trace.extend(report.trace);
            Ok(Finished { exit: Ok(report.exit), output })
        }
        None if !matches!(finished.exit, Ok(Exit::Code(_))) => Ok(finished),
        // Tracing may be what broke it, as it does a set-user-ID program or one that traces others.
        _ => {
            trace.is_incomplete = true;
            super::run(invocation, limit)
        }
    }
}

fn split_report(output: &str) -> Option<(String, Report)> {
    let (before, after) = output.rsplit_once(SEPARATOR)?;
    let report = serde_json::from_str(after.lines().next()?).ok()?;
    Some((before.to_string(), report))
}

/// Takes over before `main`, for the same reason as the keeper.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static BEFORE_MAIN: extern "C" fn() = become_tracer_if_asked;

extern "C" fn become_tracer_if_asked() {
    if let Some(own) = std::env::var_os(MARKER) {
        tracer::main(Path::new(&own));
    }
}
