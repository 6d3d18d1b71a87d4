//! Ctrl-C, SIGTERM and SIGHUP, as a flag that every wait in the program can see.

use super::suspension;
use anyhow::{Result, anyhow};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// Never read, so that it stays readable for every thread once a signal has come.
static WAKER: OnceLock<UnixStream> = OnceLock::new();

/// Undoes the signal settings that survive exec and would break the runner. With SIGCHLD ignored it
/// could not wait for a child, and with the others blocked it could not be stopped.
pub fn reset_inherited_signals() {
    if is_ignored(SIGCHLD) {
        // SAFETY: the default action runs no code in this process.
        unsafe { libc::signal(SIGCHLD, libc::SIG_DFL) };
    }
    let _ = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]).thread_unblock();
}

pub fn catch_signals() -> Result<()> {
    let install = || -> std::io::Result<()> {
        let (reader, writer) = UnixStream::pair()?;
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            if signal == SIGHUP && is_ignored(signal) {
                continue; // nohup
            }
            signal_hook::flag::register_usize(signal, SIGNAL.clone(), signal as usize)?;
            signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
        }
        // So that a write past `ulimit -f` is an error to report, like one to a full disk.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        WAKER.get_or_init(|| reader);
        Ok(())
    };
    install().map_err(|cause| anyhow!("cannot catch signals: {cause}"))
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, sigaction only fills in the zeroed struct.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

/// The signal that asked the run to stop.
pub fn signal() -> Option<u8> {
    match SIGNAL.load(Ordering::SeqCst) {
        0 => None,
        number => u8::try_from(number).ok(),
    }
}

/// Slurm ends a job by signalling each of its processes, children first. So under Slurm a failure
/// may be only the first sign of that, and counts once a moment has passed with no signal here.
pub fn await_slurms_signal() {
    if std::env::var_os("SLURM_JOB_ID").is_some() {
        let _ = wait_for(&[], Instant::now() + Duration::from_secs(1));
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stopped {
    TimedOut,
    Cancelled,
    TooMuchOutput,
}

/// Waits until one of `wanted` is ready, and gives the index of the first that is. Time that
/// the runner spends suspended puts the deadline off.
pub fn wait_for(wanted: &[(BorrowedFd, PollFlags)], deadline: Instant) -> Result<usize, Stopped> {
    let mut fds: Vec<_> = wanted.iter().map(|&(fd, events)| PollFd::new(fd, events)).collect();
    if let Some(waker) = WAKER.get() {
        fds.push(PollFd::new(waker.as_fd(), PollFlags::POLLIN));
    }
    loop {
        if signal().is_some() {
            return Err(Stopped::Cancelled);
        }
        let left = suspension::time_left(deadline).ok_or(Stopped::TimedOut)?;
        let timeout = PollTimeout::try_from(left.as_millis() + 1).unwrap_or(PollTimeout::MAX);
        if poll(&mut fds, timeout).is_ok()
            && let Some(ready) = fds[..wanted.len()].iter().position(|fd| fd.any() != Some(false))
        {
            return Ok(ready);
        }
    }
}
