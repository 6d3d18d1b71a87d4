//! The runner's side of a keeper.

use super::protocol::{self, Request, StartReport, Streams};
use super::{MARKER, NAME, TERMINATE_LIMIT};
use crate::process::inspect::{self, Process};
use crate::process::test_wrapper::RunningWrapper;
use crate::process::{Exit, Invocation};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

/// The file that is running, even after it has been replaced or deleted.
const OWN_EXECUTABLE: &str = "/proc/self/exe";
/// Only turns a hang into an error: an exec from a network file system can be very slow.
const START_LIMIT: Duration = Duration::from_secs(300);
/// How long killed processes get to go. One stuck in a GPU driver never does.
const DEATH_LIMIT: Duration = Duration::from_secs(30);

/// A command under its keeper. Dropping it kills the command and everything that the command started.
pub struct Keeper {
    /// `None` inside a test wrapper, whose server is the keeper's parent.
    process: Option<std::process::Child>,
    /// Its own pid, or inside a test wrapper that of the wrapper's keeper.
    root_pid: i32,
    socket: UnixStream,
    command_pid: i32,
    command_exit: Option<Exit>,
}

impl Keeper {
    /// Starts the command. Also gives the runner's end of its pipe or terminal, which does not block.
    pub fn start(invocation: &Invocation, streams: Streams) -> io::Result<(Self, File)> {
        Self::start_inside(invocation, streams, None)
    }

    /// `start`, inside the test wrapper if there is one.
    pub fn start_inside(
        invocation: &Invocation,
        streams: Streams,
        wrapper: Option<&RunningWrapper>,
    ) -> io::Result<(Self, File)> {
        let request = request_for(invocation, streams)?;
        let mut keeper = Self::without_command(wrapper)?;
        let output = match streams {
            Streams::Pipe => {
                let (reader, writer) = io::pipe()?;
                keeper.start_command(&request, writer.into(), invocation)?;
                OwnedFd::from(reader)
            }
            Streams::Terminal { .. } => {
                let (receiver, sender) = UnixStream::pair()?;
                keeper.start_command(&request, sender.into(), invocation)?;
                protocol::receive_descriptor(&receiver).map_err(explain_lost_keeper)?
            }
        };
        fcntl(&output, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok((keeper, File::from(output)))
    }

    /// Starts a command that has to clean up after itself. Even if the runner is killed, it gets
    /// `grace` to exit, and then SIGTERM before SIGKILL.
    pub fn start_with_grace(invocation: &Invocation, output: OwnedFd, grace: Duration) -> io::Result<Self> {
        let request = Request { grace: Some(grace), ..request_for(invocation, Streams::Pipe)? };
        let mut keeper = Self::without_command(None)?;
        keeper.start_command(&request, output, invocation)?;
        Ok(keeper)
    }

    fn without_command(wrapper: Option<&RunningWrapper>) -> io::Result<Self> {
        let (socket, keepers_end) = UnixStream::pair()?;
        socket.set_read_timeout(Some(START_LIMIT))?;
        let (root_pid, process) = match wrapper {
            Some(wrapper) => wrapper.start_keeper(keepers_end).map(|()| (wrapper.keeper().root_pid, None))?,
            None => spawn(keepers_end).map(|process| (process.id() as i32, Some(process)))?,
        };
        Ok(Self { process, root_pid, socket, command_pid: 0, command_exit: None })
    }

    fn start_command(&mut self, request: &Request, output: OwnedFd, invocation: &Invocation) -> io::Result<()> {
        let exchange = || {
            protocol::send(&self.socket, request)?;
            protocol::send_descriptor(&self.socket, output.as_raw_fd())?;
            for &lock in &invocation.locks {
                protocol::send_descriptor(&self.socket, lock)?;
            }
            protocol::receive(&self.socket)
        };
        let report = exchange();
        self.socket.set_read_timeout(Some(DEATH_LIMIT))?;
        match report.map_err(explain_lost_keeper)? {
            StartReport::Started { pid } => self.command_pid = pid,
            StartReport::Failed { cause } => return Err(io::Error::other(cause)),
        }
        Ok(())
    }

    /// The command's pid, which is also its process group.
    pub fn command_pid(&self) -> i32 {
        self.command_pid
    }

    /// The command and all that it started. Inside a test wrapper, everything that is in the wrapper.
    pub fn processes(&self) -> Vec<Process> {
        if self.all_have_ended() { Vec::new() } else { inspect::tree(self.root_pid) }
    }

    /// Whether `pid`, as the runner sees it, is the command. In a test wrapper with a pid namespace,
    /// the command knows itself by another number.
    pub fn is_command(&self, pid: i32) -> bool {
        let inner_pid = if self.process.is_none() { innermost_pid(pid) } else { None };
        inner_pid.unwrap_or(pid) == self.command_pid
    }

    /// For poll(2): readable once the command has ended, and hung up once all that it started have.
    pub fn socket(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    pub fn command_has_ended(&self) -> bool {
        self.command_exit.is_some() || self.polls_as(PollFlags::POLLIN)
    }

    /// Whether the command and everything that it started have ended.
    pub fn all_have_ended(&self) -> bool {
        self.polls_as(PollFlags::POLLHUP)
    }

    fn polls_as(&self, event: PollFlags) -> bool {
        let mut fds = [PollFd::new(self.socket(), event)];
        poll(&mut fds, PollTimeout::ZERO) == Ok(1)
    }

    /// Waits for the command to end, for at most `limit`, even when the run is being stopped.
    pub fn wait_for_end(&self, limit: Duration) {
        if self.command_exit.is_none() {
            let timeout = PollTimeout::try_from(limit).unwrap_or(PollTimeout::MAX);
            let _ = poll(&mut [PollFd::new(self.socket(), PollFlags::POLLIN)], timeout);
        }
    }

    /// For a command that is still there some time after SIGTERM. It may be a wrapper that waits for a
    /// program that hangs. So the innermost processes are killed first, and the rest get `limit` to clean up.
    pub fn unblock_wrapper(&mut self, limit: Duration) {
        if !self.command_has_ended() {
            let _ = self.socket.write_all(&[protocol::KILL_INNERMOST]);
            self.wait_for_end(limit);
        }
    }

    /// Waits for the command to end.
    pub fn wait_for_exit(&mut self) -> Exit {
        // No report means that the keeper was killed, which kills the command.
        let receive = || protocol::receive(&self.socket).unwrap_or(Exit::Signal(libc::SIGKILL));
        *self.command_exit.get_or_insert_with(receive)
    }

    /// Signals the command's process group, if any of it is left. The keeper sends the signal,
    /// because only the parent knows that the pid has not been reused.
    pub fn signal_group(&mut self, signal: Signal) {
        let _ = self.socket.write_all(&[signal as u8]);
    }

    /// Ends the command with SIGTERM, or with SIGKILL if that does not do it.
    pub fn terminate(&mut self) {
        self.signal_group(Signal::SIGTERM);
        self.wait_for_end(TERMINATE_LIMIT);
        self.signal_group(Signal::SIGKILL);
    }

    /// Has the command and all that it started killed, and does not wait for that.
    pub fn begin_killing_all(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    /// Kills the command and all that it started, and waits. False if something would not die.
    pub fn kill_all(&mut self) -> bool {
        self.begin_killing_all();
        let mut unread = Vec::new();
        let all_died = match self.socket.read_to_end(&mut unread) {
            Ok(_) => true,
            Err(error) => error.kind() == ErrorKind::ConnectionReset,
        };
        if self.command_exit.is_none() {
            self.command_exit = protocol::receive(unread.as_slice()).ok();
        }
        if all_died && let Some(process) = &mut self.process {
            let _ = process.wait();
        }
        // So that a second call, as from `drop`, does not wait again.
        let _ = self.socket.set_nonblocking(true);
        all_died
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.kill_all();
    }
}

fn request_for(invocation: &Invocation, streams: Streams) -> io::Result<Request> {
    let Some((program, args)) = invocation.argv.split_first() else {
        return Err(io::Error::other("the command is empty"));
    };
    let mut words = invocation.argv.iter().chain(invocation.env.keys()).chain(invocation.env.values());
    if words.any(|word| word.contains('\0')) {
        return Err(io::Error::other("an argument or a variable holds a NUL byte"));
    }
    Ok(Request {
        program: program.clone(),
        args: args.to_vec(),
        env: invocation.env.clone(),
        folder: invocation.folder.clone().into(),
        streams,
        lock_count: invocation.locks.len(),
        grace: None,
    })
}

/// The process's number in its own pid namespace.
fn innermost_pid(pid: i32) -> Option<i32> {
    let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
    numbers.split_whitespace().next_back()?.parse().ok()
}

/// Starts a keeper with `socket` as its standard input.
///
/// Without `pre_exec`, std uses posix_spawn, whose cost does not grow with the runner's memory. The
/// keeper inherits the runner's environment and standard error, since the dynamic loader may need
/// the one and complain on the other.
fn spawn(socket: UnixStream) -> io::Result<std::process::Child> {
    let mut command = Command::new(OWN_EXECUTABLE);
    command.arg0(OsStr::from_bytes(NAME.to_bytes())).env(MARKER, "1");
    command.stdin(OwnedFd::from(socket)).stdout(Stdio::null());
    // It inherits this mask, so a Ctrl-C cannot kill it before it has left the runner's group.
    let own_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let spawned = command.spawn();
    own_mask.thread_set_mask()?;
    spawned.map_err(|cause| io::Error::other(format!("cannot run {OWN_EXECUTABLE} as its keeper: {cause}")))
}

fn explain_lost_keeper(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
            io::Error::other("its keeper process died")
        }
        ErrorKind::WouldBlock => io::Error::other(format!("it did not start within {START_LIMIT:?}")),
        _ => error,
    }
}
