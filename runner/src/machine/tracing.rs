//! Does the machine let a debugger use ptrace?
//!
//! The runner's own executable tries it, started as the debugger is: under a keeper, and through
//! the target's wrappers. So it meets the same seccomp filter, Yama setting and capabilities.

use super::evidence::Evidence;
use crate::files::text_of;
use crate::process::{self, Invocation};
use crate::target::Target;
use anyhow::Result;
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult, Pid};
use std::time::Duration;

/// With one of these as its only argument, the executable tries ptrace and exits.
const TRY_CHILD: &str = "--wavetest-try-tracing-a-child";
const TRY_ATTACH: &str = "--wavetest-try-attaching";
/// Its answer. Anything else means that it did not get to try.
const REFUSED: &str = "ptrace was refused: ";
const ALLOWED: &str = "ptrace was allowed";

/// Why the debugger could not trace a process in this attempt, if that is the machine's doing.
pub fn find_refusal(target: &Target, evidence: &Evidence) -> Result<Option<String>> {
    if !evidence.mentions(&target.spec().ptrace_errors)? {
        return Ok(None);
    }
    if let Some(cause) = refusal(target, TRY_CHILD) {
        return Ok(Some(format!(
            "ptrace is not allowed ({cause})\n  help: look for a seccomp filter, a kernel.yama.ptrace_scope above 1, \
             or a tracer around wavetest; a container may need --cap-add=SYS_PTRACE"
        )));
    }
    // A test that passed may have been checking that very refusal.
    let cause = if evidence.all_passed() { None } else { refusal(target, TRY_ATTACH) };
    Ok(cause.map(|cause| {
        format!(
            "ptrace may not attach to a running process ({cause})\n  help: set kernel.yama.ptrace_scope to 0, \
             give the debugger CAP_SYS_PTRACE, or have the program call prctl(PR_SET_PTRACER)"
        )
    }))
}

fn refusal(target: &Target, argument: &str) -> Option<String> {
    let answer_of = |command: Vec<String>| {
        let argv = [command, vec![argument.to_string()]].concat();
        let invocation = Invocation { argv, env: target.env.clone(), folder: "/".into(), locks: Vec::new() };
        let output = process::run(&invocation, Duration::from_secs(60)).ok()?.output;
        output.lines().find(|line| line.starts_with(REFUSED) || *line == ALLOWED).map(str::to_string)
    };
    // A wrapper may lead to a place where this executable does not exist.
    let wrappers = [&target.test_wrapper[..], &target.wrapper].concat();
    let own_path = std::env::current_exe().ok().filter(|_| !wrappers.is_empty());
    let wrapped = own_path.and_then(|path| answer_of([&wrappers[..], &[text_of(&path)]].concat()));
    let answer = wrapped.or_else(|| answer_of(vec!["/proc/self/exe".to_string()]))?;
    answer.strip_prefix(REFUSED).map(str::to_string)
}

/// Before `main`, like the keeper, since the executable may be a user's test.
#[used]
#[unsafe(link_section = ".init_array.00102")]
static BEFORE_MAIN: extern "C" fn() = try_if_asked;

extern "C" fn try_if_asked() {
    let outcome = match std::env::args_os().nth(1) {
        Some(argument) if argument == TRY_CHILD => try_in_child(libc::PTRACE_TRACEME as _, Pid::from_raw(0)),
        Some(argument) if argument == TRY_ATTACH => try_attaching(),
        _ => return,
    };
    let answer = match outcome {
        Ok(None) => format!("{ALLOWED}\n"),
        Ok(Some(cause)) => format!("{REFUSED}{cause}\n"),
        Err(errno) => format!("cannot try ptrace: {errno}\n"),
    };
    let _ = unistd::write(std::io::stdout(), answer.as_bytes());
    exit(0)
}

/// Attaches from one child to another. Yama allows more between a parent and its child.
fn try_attaching() -> nix::Result<Option<String>> {
    // SAFETY: this process has one thread.
    let ForkResult::Parent { child } = (unsafe { unistd::fork()? }) else {
        loop {
            unistd::pause();
        }
    };
    let outcome = try_in_child(libc::PTRACE_ATTACH as _, child);
    kill(child, Signal::SIGKILL)?;
    outcome
}

/// Gives why the request was refused. It is made in a child, since a seccomp filter may kill for it.
fn try_in_child(request: libc::c_long, process: Pid) -> nix::Result<Option<String>> {
    // SAFETY: this process has one thread.
    let ForkResult::Parent { child } = (unsafe { unistd::fork()? }) else {
        // SAFETY: neither request touches memory.
        let result =
            unsafe { libc::syscall(libc::SYS_ptrace, request, process.as_raw() as libc::c_long, 0_usize, 0_usize) };
        exit(if result == 0 { 0 } else { Errno::last_raw() })
    };
    Ok(match waitpid(child, None)? {
        WaitStatus::Exited(_, errno @ 1..) => Some(Errno::from_raw(errno).desc().to_string()),
        WaitStatus::Signaled(_, signal, _) => Some(format!("the call is answered with {signal}")),
        _ => None,
    })
}

fn exit(code: i32) -> ! {
    // SAFETY: a plain system call.
    unsafe { libc::_exit(code) }
}
