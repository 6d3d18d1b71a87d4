//! Was the machine short of terminals, descriptors, processes or memory?

use super::evidence::Evidence;
use crate::process::{Invocation, Keeper, Streams};
use crate::results::{Details, FailureKind};
use anyhow::Result;
use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};
use std::sync::Mutex;
use std::thread;

/// A resource limit, and how programs fail under one that is too low.
struct Limit {
    resource: Resource,
    /// Its option of `ulimit`.
    option: &'static str,
    what: &'static str,
    /// A program that exhausts a limit this high has itself to blame.
    ample: u64,
    symptoms: &'static [&'static str],
}

const OUT_OF_MEMORY: &[&str] = &[
    "Cannot allocate memory",
    "memory exhausted",
    "out of memory",
    "bad_alloc",
    "MemoryError",
    "failed to map segment",
    "the debugger was killed by SIG",
    "Resource temporarily unavailable",
];
const OUT_OF_PROCESSES: &[&str] = &["Resource temporarily unavailable", "annot fork", "can't fork", "Can't fork"];

const LIMITS: [Limit; 5] = [
    Limit {
        resource: Resource::RLIMIT_NOFILE,
        option: "-n",
        what: "open files",
        ample: 256,
        symptoms: &["Too many open files", "Error 24"],
    },
    Limit { resource: Resource::RLIMIT_AS, option: "-v", what: "memory", ample: 4 << 30, symptoms: OUT_OF_MEMORY },
    Limit { resource: Resource::RLIMIT_DATA, option: "-d", what: "memory", ample: 1 << 30, symptoms: OUT_OF_MEMORY },
    Limit {
        resource: Resource::RLIMIT_STACK,
        option: "-s",
        what: "stack",
        ample: 1 << 20,
        symptoms: &["SIGSEGV", "Segmentation fault"],
    },
    Limit {
        resource: Resource::RLIMIT_CPU,
        option: "-t",
        what: "processor time",
        ample: 600,
        // At the hard limit the kernel sends SIGKILL.
        symptoms: &["SIGXCPU", "CPU time limit exceeded", "SIGKILL", "Killed"],
    },
];

/// A machine that has not this many processes to spare may have had none while other tests ran.
const SPARE_PROCESSES: usize = 256;

/// The shortage that went into the attempt, if any.
pub fn find(evidence: &Evidence) -> Result<Option<String>> {
    if evidence.all_passed() {
        return Ok(None);
    }
    if let Some(failure) = evidence.failures().find(|failure| is_own_shortage(failure)) {
        return Ok(Some(failure.message.clone()));
    }
    if evidence.failures().any(|failure| failure.kind == FailureKind::Environment)
        && let Err(cause) = start_on_terminal()
    {
        return Ok(Some(format!("no program can be started on a pseudo-terminal (/dev/ptmx): {cause}")));
    }
    if evidence.failures().next().is_none() {
        return Ok(None);
    }
    for Limit { resource, option, what, ample, symptoms } in LIMITS {
        if getrlimit(resource).is_ok_and(|(soft, _)| soft < ample) && evidence.mentions(symptoms)? {
            return Ok(Some(format!("a test ran into the limit on {what}; raise `ulimit {option}`")));
        }
    }
    if evidence.mentions(OUT_OF_PROCESSES)? && !can_start_threads(SPARE_PROCESSES) {
        return Ok(Some("it is out of processes; raise `ulimit -u` or the cgroup's pids.max, or lower -j".to_string()));
    }
    Ok(None)
}

/// Whether one of wavetest's own system calls failed for want of a resource.
fn is_own_shortage(failure: &Details) -> bool {
    let is_own = matches!(failure.kind, FailureKind::Environment | FailureKind::Build | FailureKind::Expression);
    // As std and nix word an error.
    let names = |errno: &Errno| {
        failure.message.contains(&format!("(os error {})", *errno as i32))
            || failure.message.contains(&errno.to_string())
    };
    is_own && [Errno::EMFILE, Errno::ENFILE, Errno::EAGAIN, Errno::ENOMEM, Errno::ENOSPC].iter().any(names)
}

fn start_on_terminal() -> std::io::Result<()> {
    let argv = ["/bin/sh", "-c", ":"].map(String::from).to_vec();
    let invocation = Invocation { argv, folder: "/".into(), ..Invocation::default() };
    Keeper::start(&invocation, Streams::Terminal { is_canonical: true }).map(drop)
}

/// Threads count against the same limits as processes, and cost less.
fn can_start_threads(count: usize) -> bool {
    let gate = Mutex::new(());
    thread::scope(|scope| {
        let _closed = gate.lock();
        (0..count)
            .all(|_| thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, || drop(gate.lock())).is_ok())
    })
}
