//! Inside the keeper: watching the command, and killing all that descends from it.

use super::{TERMINATE_LIMIT, protocol};
use crate::process::Exit;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{self, SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use nix::unistd::{self, Pid};
use std::fs;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// A child that has ended and been reaped.
pub struct Reaped {
    pid: Pid,
    exit: Exit,
}

struct Supervisor<'a> {
    socket: &'a UnixStream,
    /// `None` once the command has been reaped, after which its pid may be another process's.
    command: Option<Pid>,
    group: Pid,
}

/// Returns when the command and everything that it started are dead.
pub fn supervise(command: Pid, socket: &UnixStream, grace: Option<Duration>) {
    let mut supervisor = Supervisor { socket, command: Some(command), group: command };
    // Whatever ends the watch, nothing may be left running.
    let _ = supervisor.watch();
    if let Some(grace) = grace
        && !supervisor.command_exits_within(grace)
    {
        let _ = signal::killpg(command, Signal::SIGTERM);
        supervisor.command_exits_within(TERMINATE_LIMIT);
    }
    kill_descendants(|child| supervisor.report_if_command(child));
}

impl Supervisor<'_> {
    /// Reaps children and passes signals on, until no child is left or the socket closes.
    fn watch(&mut self) -> io::Result<()> {
        let child_signals = SignalFd::new(&SigSet::from(Signal::SIGCHLD))?;
        loop {
            let mut fds = [child_signals.as_fd(), self.socket.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            let _ = poll(&mut fds, PollTimeout::NONE);
            let [child_has_ended, runner_has_written] = fds.map(|fd| fd.any() == Some(true));
            if child_has_ended {
                child_signals.read_signal()?;
                let any_left = reap(|child| self.report_if_command(child));
                if !any_left {
                    return Ok(());
                }
            } else if runner_has_written {
                let mut number = [0];
                self.socket.read_exact(&mut number)?;
                // A wrapper may end before the debugger that it started, which then becomes a child here.
                let is_in_group = |pid: i32| unistd::getpgid(Some(Pid::from_raw(pid))) == Ok(self.group);
                if self.command.is_some() || children().into_iter().any(is_in_group) {
                    match number[0] {
                        protocol::KILL_INNERMOST => kill_innermost(self.group),
                        number => _ = signal::killpg(self.group, Signal::try_from(i32::from(number))?),
                    }
                }
            }
        }
    }

    fn command_exits_within(&mut self, limit: Duration) -> bool {
        let began = Instant::now();
        while self.command.is_some() && began.elapsed() < limit {
            std::thread::sleep(Duration::from_millis(10));
            reap(|child| self.report_if_command(child));
        }
        self.command.is_none()
    }

    fn report_if_command(&mut self, child: Reaped) {
        if self.command == Some(child.pid) {
            self.command = None;
            let _ = protocol::send(self.socket, &child.exit);
        }
    }
}

/// Kills in rounds: the orphans of one round are this process's children in the next.
pub fn kill_descendants(mut on_reaped: impl FnMut(Reaped)) {
    let mut pause = Duration::from_micros(50);
    while reap(&mut on_reaped) {
        for pid in children() {
            let _ = signal::kill(Pid::from_raw(pid), Signal::SIGKILL);
        }
        // A blocking wait could hang. A child that its own child traces cannot be reaped until that
        // one is dead too, and the list can miss a child that is just being adopted.
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    }
}

/// Reaps every child that has ended, and tells whether any is left.
fn reap(mut on_reaped: impl FnMut(Reaped)) -> bool {
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) } {
            0 => return true,
            -1 => return Errno::last() != Errno::ECHILD,
            pid => on_reaped(Reaped { pid: Pid::from_raw(pid), exit: ExitStatus::from_raw(status).into() }),
        }
    }
}

fn children() -> Vec<i32> {
    let own_pid = unistd::getpid().as_raw();
    match fs::read_to_string(format!("/proc/self/task/{own_pid}/children")) {
        Ok(listed) => listed.split_whitespace().filter_map(|pid| pid.parse().ok()).collect(),
        // Kernels without CONFIG_PROC_CHILDREN.
        Err(_) => numbered_entries("/proc").into_iter().filter(|&pid| parent_of(pid) == Some(own_pid)).collect(),
    }
}

fn kill_innermost(group: Pid) {
    let is_member = |pid: &i32| unistd::getpgid(Some(Pid::from_raw(*pid))) == Ok(group);
    let members: Vec<i32> = numbered_entries("/proc").into_iter().filter(is_member).collect();
    let parents: Vec<i32> = members.iter().filter_map(|&pid| parent_of(pid)).collect();
    for &pid in members.iter().filter(|pid| !parents.contains(pid)) {
        let _ = signal::kill(Pid::from_raw(pid), Signal::SIGKILL);
    }
}

fn parent_of(pid: i32) -> Option<i32> {
    // "PID (NAME) STATE PARENT ...", where the name may hold any bytes.
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (_, after_name) = stat.rsplit_once(") ")?;
    after_name.split(' ').nth(1)?.parse().ok()
}

/// The names in `folder` that are numbers.
pub fn numbered_entries(folder: &str) -> Vec<i32> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}
