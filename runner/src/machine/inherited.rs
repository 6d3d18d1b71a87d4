//! Undoes the settings that a process inherits and that could change a verdict.
//!
//! The signals and the environment of a test's processes are set afresh when each is started.

use crate::process::cancel;
use anyhow::{Result, anyhow};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};
use nix::sys::stat::{Mode, umask};
use nix::unistd;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::thread;

/// What most systems give a process.
const USUAL_STACK_BYTES: u64 = 8 << 20;

/// Runs `main` with the settings undone. Call this first, while the process has one thread.
pub fn without<T: Send>(main: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    reset()?;
    if !getrlimit(Resource::RLIMIT_STACK).is_ok_and(|(soft, _)| soft < USUAL_STACK_BYTES) {
        return main();
    }
    // The hard limit is low, but it binds only the first thread.
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(USUAL_STACK_BYTES as usize);
        let thread = builder.spawn_scoped(scope, main).map_err(cannot_start_thread)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn cannot_start_thread(cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("cannot start a thread: {cause}; see `ulimit -u` and `ulimit -v`")
}

fn reset() -> Result<()> {
    cancel::reset_inherited_signals();
    // What wavetest writes, it must be able to read and run. What others may do is the user's choice.
    umask(umask(Mode::S_IRWXO) - Mode::S_IRWXU);
    raise_soft_limit(Resource::RLIMIT_NOFILE, 4096);
    raise_soft_limit(Resource::RLIMIT_STACK, USUAL_STACK_BYTES);
    raise_soft_limit(Resource::RLIMIT_NPROC, RLIM_INFINITY);
    if let Some(blocking) = reopen_if_nonblocking(io::stdout().as_fd()) {
        let _ = unistd::dup2_stdout(blocking);
    }
    if let Some(blocking) = reopen_if_nonblocking(io::stderr().as_fd()) {
        let _ = unistd::dup2_stderr(blocking);
    }
    // Left to its first use, a failure to start the pool would be a panic.
    match rayon::ThreadPoolBuilder::new().build_global() {
        // Without a source, the error only says that the pool is there already.
        Err(error) if std::error::Error::source(&error).is_some() => Err(cannot_start_thread(error)),
        _ => Ok(()),
    }
}

/// As far as the hard limit allows.
fn raise_soft_limit(resource: Resource, wanted: u64) {
    if let Ok((soft, hard)) = getrlimit(resource)
        && soft < wanted
    {
        let _ = setrlimit(resource, wanted.min(hard), hard);
    }
}

/// Libraries that print do not expect a write to fail because the reader is slow. Clearing the flag
/// would clear it for the process that set it too, so a pipe or a terminal is opened again.
fn reopen_if_nonblocking(stream: BorrowedFd) -> Option<File> {
    let flags = OFlag::from_bits_retain(fcntl(stream, FcntlArg::F_GETFL).ok()?);
    let path = format!("/proc/self/fd/{}", stream.as_raw_fd());
    let kind = std::fs::metadata(&path).ok()?.file_type();
    if !flags.contains(OFlag::O_NONBLOCK) || !(kind.is_fifo() || kind.is_char_device()) {
        return None;
    }
    // Without O_NONBLOCK, opening a pipe that has lost its reader would wait for ever.
    let reopened = File::options().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path).ok()?;
    fcntl(&reopened, FcntlArg::F_SETFL(OFlag::empty())).ok()?;
    Some(reopened)
}
