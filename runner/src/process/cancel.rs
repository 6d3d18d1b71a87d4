//! Ctrl-C, SIGTERM, SIGHUP and `--max-run-time`, as a flag that every wait in the program can see.

use super::{suspension, time_bound};
use anyhow::{Result, anyhow};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// Never read, so that it stays readable for every thread once a signal has come.
static WAKER: OnceLock<UnixStream> = OnceLock::new();
/// The other end of `WAKER`.
static ALARM: OnceLock<UnixStream> = OnceLock::new();

/// What `signal` gives once the deadline of `stop_at` has passed.
pub const TIME_IS_UP: u8 = libc::SIGALRM as u8;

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
    if WAKER.get().is_some() {
        return Ok(());
    }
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
        ALARM.get_or_init(|| writer);
        Ok(())
    };
    install().map_err(|cause| anyhow!("cannot catch signals: {cause}"))
}

static WAS_CTRL_C_PRESSED: AtomicBool = AtomicBool::new(false);

/// While it lives, Ctrl-C is meant for a debugger, and does not stop the run.
pub struct CtrlC {
    earlier: SigAction,
}

impl CtrlC {
    pub fn take_over() -> Result<Self> {
        extern "C" fn note(_: i32) {
            WAS_CTRL_C_PRESSED.store(true, Ordering::SeqCst);
        }
        // It would otherwise end the process with the terminal in the line editor's mode.
        signal_hook::flag::register_usize(SIGQUIT, SIGNAL.clone(), SIGQUIT as usize)?;
        let action = SigAction::new(SigHandler::Handler(note), SaFlags::SA_RESTART, SigSet::empty());
        // SAFETY: the handler only sets a flag.
        let earlier = unsafe { sigaction(Signal::SIGINT, &action) };
        Ok(Self { earlier: earlier.map_err(|cause| anyhow!("cannot catch Ctrl-C: {cause}"))? })
    }

    /// Since the last call.
    pub fn was_pressed(&self) -> bool {
        WAS_CTRL_C_PRESSED.swap(false, Ordering::SeqCst)
    }
}

impl Drop for CtrlC {
    fn drop(&mut self) {
        // SAFETY: this is the action that was in place before.
        let _ = unsafe { sigaction(Signal::SIGINT, &self.earlier) };
    }
}

/// Stops the run at `deadline`, as a signal would.
pub fn stop_at(deadline: Instant) -> Result<()> {
    catch_signals()?;
    let wait = move || {
        std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
        let _ = SIGNAL.compare_exchange(0, TIME_IS_UP.into(), Ordering::SeqCst, Ordering::SeqCst);
        let _ = ALARM.get().map(|mut alarm| alarm.write(&[0]));
    };
    std::thread::Builder::new().spawn(wait).map(drop).map_err(|cause| anyhow!("cannot start a thread: {cause}"))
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

/// Whether this thread is to stop its work: a signal has come, or its time bound is reached.
pub fn is_requested() -> bool {
    signal().is_some() || time_bound::reached().is_some()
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
    /// By a signal, or by the thread's time bound.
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
        if is_requested() {
            return Err(Stopped::Cancelled);
        }
        let left = suspension::time_left(deadline).ok_or(Stopped::TimedOut)?;
        let left = time_bound::time_left().map_or(left, |bound| bound.min(left));
        let timeout = PollTimeout::try_from(left.as_millis() + 1).unwrap_or(PollTimeout::MAX);
        if poll(&mut fds, timeout).is_ok()
            && let Some(ready) = fds[..wanted.len()].iter().position(|fd| fd.any() != Some(false))
        {
            return Ok(ready);
        }
    }
}
