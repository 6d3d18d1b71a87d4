//! The runner's end of a keeper.

use super::{Invocation, keeper};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;
use std::fmt;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;

/// How long killed processes get to go. One stuck in a GPU driver never does.
const DEATH_LIMIT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Exit::Code(code) => write!(f, "exited with code {code}"),
            Exit::Signal(number) => match Signal::try_from(number) {
                Ok(signal) => write!(f, "was killed by {signal}"),
                Err(_) => write!(f, "was killed by signal {number}"),
            },
        }
    }
}

/// Dropping it kills the process and everything that the process started.
pub struct Leash {
    socket: UnixStream,
    pub pid: i32,
    exit: Option<Exit>,
}

impl Leash {
    /// `spawn` forks and execs the command it is given. Its fork is the keeper, which the caller reaps.
    pub fn start<T>(invocation: &Invocation, spawn: impl FnOnce(Command) -> io::Result<T>) -> io::Result<(Self, T)> {
        let (mut socket, far_end) = UnixStream::pair()?;
        let (fd, locks) = (far_end.as_raw_fd(), invocation.locks.clone());
        let mut command = invocation.command();
        // SAFETY: see `keeper::split`.
        unsafe { command.pre_exec(move || keeper::split(fd, &locks)) };
        let spawned = spawn(command)?;
        drop(far_end);
        socket.set_read_timeout(Some(DEATH_LIMIT))?;
        let pid = read_number(&mut socket).ok_or_else(|| io::Error::other("it could not be executed"))?;
        Ok((Self { socket, pid, exit: None }, spawned))
    }

    /// Readable once the process has ended.
    pub fn ended(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    /// Waits for the process to end.
    pub fn exit(&mut self) -> Exit {
        *self.exit.get_or_insert_with(|| {
            // No word from the keeper means that it was killed, which kills its child.
            let status = ExitStatus::from_raw(read_number(&mut self.socket).unwrap_or(libc::SIGKILL));
            status.code().map_or(Exit::Signal(status.signal().unwrap_or(0)), Exit::Code)
        })
    }

    /// Kills the process and its group, but not what it detached.
    pub fn kill_group(&mut self) {
        let _ = self.socket.write_all(b"k");
        self.exit();
    }

    /// Whether the process has ended, or, once `exit` has told that, whether all it started have too.
    pub fn has_news(&self) -> bool {
        let mut fds = [PollFd::new(self.ended(), PollFlags::POLLIN)];
        poll(&mut fds, PollTimeout::ZERO) == Ok(1)
    }

    /// Has everything killed.
    pub fn let_go(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    /// Kills everything and waits for it. False if something would not die.
    pub fn kill_all(&mut self) -> bool {
        self.let_go();
        let gone = match self.socket.read_to_end(&mut Vec::new()) {
            Ok(_) => true,
            Err(error) => error.kind() == io::ErrorKind::ConnectionReset,
        };
        // Do not wait again when dropped.
        let _ = self.socket.set_nonblocking(true);
        gone
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        self.kill_all();
    }
}

fn read_number(socket: &mut UnixStream) -> Option<i32> {
    let mut bytes = [0; 4];
    socket.read_exact(&mut bytes).ok()?;
    Some(i32::from_ne_bytes(bytes))
}
