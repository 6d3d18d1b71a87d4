//! The keeper: a small process between the runner and each thing it starts.
//!
//! It is a subreaper, so whatever its child starts stays its descendant, however that detaches.
//! When its socket to the runner closes, for any reason including SIGKILL, it kills them all.
//! It is a fork of the runner that never execs, so it takes no lock and never returns.

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::signal::{self, SigHandler, SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use nix::unistd::{self, ForkResult, Pid};
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::{fs, io};

/// Runs between fork and exec. Forks again; returns only in the process that is to exec.
pub fn split(socket: RawFd, locks: &[RawFd]) -> io::Result<()> {
    // A session of its own puts it out of reach of signals to the runner's group.
    // On a pty it already has one.
    let _ = unistd::setsid();
    SigSet::all().thread_block()?;
    prctl::set_child_subreaper(true)?;
    let open = numbered_entries("/proc/self/fd");
    // SAFETY: only this thread exists after the first fork, and the C library keeps malloc usable.
    unsafe {
        signal::signal(Signal::SIGCHLD, SigHandler::SigDfl)?;
        match unistd::fork()? {
            ForkResult::Child => prepare_child(&open),
            ForkResult::Parent { child } => {
                for fd in open.into_iter().filter(|fd| *fd != socket && !locks.contains(fd)) {
                    libc::close(fd);
                }
                keep(child, BorrowedFd::borrow_raw(socket));
                libc::_exit(0)
            }
        }
    }
}

fn prepare_child(open: &[RawFd]) -> io::Result<()> {
    unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    // SAFETY: plain system calls on this process's own descriptors and signal dispositions.
    unsafe {
        // Fails harmlessly when there is no terminal.
        libc::tcsetpgrp(0, libc::getpid());
        // Lets the test's debugger attach where Yama allows only ancestors to.
        libc::prctl(libc::PR_SET_PTRACER, libc::PR_SET_PTRACER_ANY, 0, 0, 0);
        // Other tests' pty masters are open here, without close-on-exec.
        for &fd in open.iter().filter(|&&fd| fd > 2) {
            libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC);
        }
        for signal in Signal::iterator() {
            let _ = signal::signal(signal, SigHandler::SigDfl);
        }
    }
    Ok(SigSet::empty().thread_set_mask()?)
}

/// Sends the child's pid, and later its wait status. Any byte from the runner ends the child's
/// process group; end of file ends everything.
fn keep(child: Pid, socket: BorrowedFd) {
    let _ = prctl::set_name(c"keeper");
    let tell = |number: i32| _ = unistd::write(socket, &number.to_ne_bytes());
    let mut child_alive = true;
    tell(child.as_raw());
    if let Ok(exits) = SignalFd::new(&SigSet::from(Signal::SIGCHLD)) {
        loop {
            let mut fds = [socket, exits.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            let _ = poll(&mut fds, PollTimeout::NONE);
            if fds[1].any() == Some(true) {
                let _ = exits.read_signal();
                let any_left = reap(libc::WNOHANG, |pid, status| {
                    if pid == child {
                        child_alive = false;
                        tell(status);
                    }
                });
                if !any_left {
                    return;
                }
            } else if fds[0].any() == Some(true) {
                if unistd::read(socket, &mut [0]) != Ok(1) {
                    break;
                }
                if child_alive {
                    let _ = signal::killpg(child, Signal::SIGKILL);
                }
            }
        }
    }
    // Each round's orphans become the next round's children.
    loop {
        let children = children();
        for &pid in &children {
            let _ = signal::kill(Pid::from_raw(pid), Signal::SIGKILL);
        }
        if !reap(if children.is_empty() { libc::WNOHANG } else { 0 }, |_, _| {}) {
            return;
        }
    }
}

/// Reaps every child that has ended, waiting for the first unless `flags` says not to.
/// Tells whether any child is left.
fn reap(mut flags: i32, mut ended: impl FnMut(Pid, i32)) -> bool {
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        match unsafe { libc::waitpid(-1, &mut status, flags | libc::__WALL) } {
            0 => return true,
            -1 => return Errno::last() != Errno::ECHILD,
            pid => ended(Pid::from_raw(pid), status),
        }
        flags = libc::WNOHANG;
    }
}

fn children() -> Vec<i32> {
    let own = unistd::getpid().to_string();
    if let Ok(listed) = fs::read_to_string(format!("/proc/self/task/{own}/children")) {
        return listed.split_whitespace().filter_map(|pid| pid.parse().ok()).collect();
    }
    // Kernels without CONFIG_PROC_CHILDREN.
    let is_child = |pid: &i32| {
        let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        stat.rsplit(") ").next().and_then(|fields| fields.split(' ').nth(1)) == Some(own.as_str())
    };
    numbered_entries("/proc").into_iter().filter(is_child).collect()
}

fn numbered_entries(folder: &str) -> Vec<i32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}
