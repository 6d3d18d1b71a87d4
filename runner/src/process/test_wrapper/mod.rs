//! `--test-wrapper`: running several commands inside one other command, such as an emulator's session.
//!
//! A wrapper runs a single command, but an attempt starts many. So the wrapper's command is a small
//! server, and the server starts the attempt's keepers. They inherit all that the wrapper set up,
//! such as limits and namespaces.
//!
//! ```text
//! runner - keeper - wrapper - server -+- keeper - debugger
//!                                     +- keeper - host command
//! ```
//!
//! This file is the runner's side. The server connects to a socket by its path, since a wrapper may
//! close descriptors. It sends its environment, and then gets one descriptor for each keeper to start.

mod server;
mod socket_file;

use super::cancel::{Stopped, wait_for};
use super::keeper::protocol;
use super::{Child, Environment, Exit, Finished, Invocation, Keeper, Streams, time_bound};
use crate::files::text_of;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;
use socket_file::SocketFile;
use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fmt, io};

/// How long a wrapper gets to start its command, and to exit after it. The timeout factor multiplies both.
const START_LIMIT: Duration = Duration::from_secs(300);
const EXIT_LIMIT: Duration = Duration::from_secs(60);
/// The longest that a run which is being stopped waits for a wrapper to exit.
const HURRIED_EXIT_LIMIT: Duration = Duration::from_secs(30);
/// How much of the end of a wrapper's output goes into a message.
const TAIL_BYTES: u64 = 8 << 10;
/// A wrapper that is a shell script sets these without meaning to.
const SHELL_VARIABLES: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

#[derive(Clone, Copy)]
pub struct TestWrapper<'a> {
    pub command: &'a [String],
    pub timeout_factor: f64,
    /// A folder that can be seen from inside the wrapper, for the socket. Nothing stays in it.
    pub shared_folder: &'a Path,
}

/// A wrapper whose server is waiting for commands. Dropping it ends the wrapper.
pub struct RunningWrapper {
    /// Declared first, and so closed first: that tells the server to exit.
    server: UnixStream,
    process: WrapperProcess,
    environment: Environment,
}

#[derive(Debug)]
pub struct WrapperError {
    /// What the wrapper did, as in "exited with code 1".
    pub problem: String,
    /// The end of what it printed.
    pub output: String,
    /// Whether something that it started would not die.
    pub has_survivor: bool,
}

impl WrapperError {
    pub fn message(&self) -> String {
        format!("the test wrapper {}", self.problem)
    }
}

impl fmt::Display for WrapperError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{}\n{}", self.message(), self.output).trim_end())
    }
}

impl std::error::Error for WrapperError {}

impl TestWrapper<'_> {
    /// Starts the wrapper with the environment, the folder and the locks of `outside`.
    pub fn start(&self, outside: &Invocation) -> Result<RunningWrapper, WrapperError> {
        let cannot_start = |cause: io::Error| WrapperError {
            problem: format!("cannot be started: {cause}"),
            output: String::new(),
            has_survivor: false,
        };
        let socket = SocketFile::listen_in(self.shared_folder).map_err(cannot_start)?;
        let server = [own_executable(), server::ARGUMENT.to_string(), text_of(&socket.path())];
        let invocation = Invocation { argv: [self.command, &server].concat(), ..outside.clone() };
        let exit_limit = self.scaled(EXIT_LIMIT);
        let mut process = WrapperProcess::start(&invocation, self.shared_folder, exit_limit).map_err(cannot_start)?;
        match self.meet_server(&socket, &mut process.keeper) {
            Ok((server, mut environment)) => {
                environment.retain(|name, _| !SHELL_VARIABLES.contains(&name.as_str()));
                let own = outside.env.iter().filter(|(name, _)| SHELL_VARIABLES.contains(&name.as_str()));
                environment.extend(own.map(|(name, value)| (name.clone(), value.clone())));
                Ok(RunningWrapper { server, process, environment })
            }
            Err(problem) => {
                drop(socket);
                process.keeper.signal_group(Signal::SIGTERM);
                let has_survivor = !process.end().all_died;
                Err(WrapperError { problem, output: process.output(), has_survivor })
            }
        }
    }

    /// Runs one command inside a wrapper of its own. It is an error if the command did well and the wrapper did not.
    pub fn run(&self, invocation: &Invocation, limit: Duration) -> anyhow::Result<Finished> {
        let wrapper = self.start(invocation)?;
        let inside = Invocation { env: wrapper.environment.clone(), ..invocation.clone() };
        let finished = Child::start(&inside, Streams::Pipe, Some(&wrapper)).map(|mut child| child.finish_gently(limit));
        let finished = finished.map_err(|cause| anyhow::anyhow!("cannot start {}: {cause}", invocation.shown()))?;
        match wrapper.finish() {
            Err(error) if finished.failure().is_none() => Err(error.into()),
            _ => Ok(finished),
        }
    }

    fn scaled(&self, limit: Duration) -> Duration {
        limit.mul_f64(self.timeout_factor.min(1e5))
    }

    /// Gives the connection and the server's environment, or else what the wrapper did.
    fn meet_server(&self, socket: &SocketFile, keeper: &mut Keeper) -> Result<(UnixStream, Environment), String> {
        let limit = self.scaled(START_LIMIT);
        let deadline = Instant::now() + limit;
        let stopped = |stopped| match (stopped, time_bound::reached()) {
            (Stopped::TimedOut, _) => format!("did not start its command within {limit:?}"),
            (_, Some(bound)) => format!("did not start its command within --max-test-time ({bound:?})"),
            (_, None) => "was interrupted before it started its command".to_string(),
        };
        let sources = [keeper.socket(), socket.listener.as_fd()].map(|source| (source, PollFlags::POLLIN));
        if wait_for(&sources, deadline).map_err(stopped)? == 0 {
            return Err(format!("{} before its command had started", keeper.wait_for_exit()));
        }
        let lost = |cause: io::Error| format!("lost its command as that started: {cause}");
        let (server, _) = socket.listener.accept().map_err(lost)?;
        wait_for(&[(server.as_fd(), PollFlags::POLLIN)], deadline).map_err(stopped)?;
        let variables: Vec<(OsString, OsString)> = protocol::receive(&server).map_err(lost)?;
        let mut environment = Environment::new();
        for (name, value) in variables {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else {
                return Err(format!("set the variable {} to text that is not UTF-8", name.display()));
            };
            environment.insert(name.to_string(), value.to_string());
        }
        Ok((server, environment))
    }
}

/// A rebuild may have replaced the file since the run began. Then only /proc still has it.
fn own_executable() -> String {
    match std::env::current_exe() {
        Ok(path) if path.exists() => text_of(&path),
        _ => format!("/proc/{}/exe", std::process::id()),
    }
}

impl RunningWrapper {
    /// The environment that the wrapper was started with, as the wrapper has changed it.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub(super) fn keeper(&self) -> &Keeper {
        &self.process.keeper
    }

    /// Has the server start a keeper that takes its orders from `socket`.
    pub(super) fn start_keeper(&self, socket: UnixStream) -> io::Result<()> {
        protocol::send_descriptor(&self.server, socket.as_raw_fd()).map_err(|cause| match cause.kind() {
            io::ErrorKind::BrokenPipe => io::Error::other("the test wrapper has ended"),
            _ => cause,
        })
    }

    /// Lets the wrapper clean up and exit, and judges its whole life. End the commands inside it first.
    pub fn finish(self) -> Result<(), WrapperError> {
        let Self { server, mut process, .. } = self;
        let has_exited_early = process.keeper.command_has_ended();
        // The server sends nothing after its environment, so only its end makes the socket readable.
        let has_lost_server = poll(&mut [PollFd::new(server.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1);
        drop(server);
        let Ending { exit, all_died } = process.end();
        let problem = match exit {
            _ if !all_died => "left a process that survived SIGKILL".to_string(),
            None => format!("was still there {:?} after its command was told to end", process.exit_limit),
            Some(exit) if has_exited_early => format!("{exit} while the test was running"),
            Some(exit) if has_lost_server => format!("lost its command while the test was running, and {exit}"),
            Some(Exit::Code(0)) => return Ok(()),
            Some(exit) => exit.to_string(),
        };
        Err(WrapperError { problem, output: process.output(), has_survivor: !all_died })
    }
}

struct WrapperProcess {
    keeper: Keeper,
    /// Not a pipe: if the runner is killed, SIGPIPE would end the wrapper as it cleans up.
    output: File,
    exit_limit: Duration,
}

struct Ending {
    /// `None` if it did not exit in time.
    exit: Option<Exit>,
    all_died: bool,
}

impl WrapperProcess {
    fn start(invocation: &Invocation, folder: &Path, exit_limit: Duration) -> io::Result<Self> {
        let output = tempfile::Builder::new().append(true).tempfile_in(folder)?.into_file();
        let keeper = Keeper::start_with_grace(invocation, output.try_clone()?.into(), exit_limit)?;
        Ok(Self { keeper, output, exit_limit })
    }

    /// Waits for it to exit, and kills whatever is left.
    fn end(&mut self) -> Ending {
        let _unbounded = time_bound::set(None);
        if !self.keeper.command_has_ended() {
            let waited = wait_for(&[(self.keeper.socket(), PollFlags::POLLIN)], Instant::now() + self.exit_limit);
            if waited == Err(Stopped::Cancelled) {
                self.keeper.wait_for_end(self.exit_limit.min(HURRIED_EXIT_LIMIT));
            }
        }
        let exit = self.keeper.command_has_ended().then(|| self.keeper.wait_for_exit());
        if exit.is_none() {
            self.keeper.terminate();
        }
        Ending { exit, all_died: self.keeper.kill_all() }
    }

    fn output(&self) -> String {
        let length = self.output.metadata().map_or(0, |file| file.len());
        let mut tail = vec![0; length.min(TAIL_BYTES) as usize];
        let read = self.output.read_at(&mut tail, length.saturating_sub(TAIL_BYTES)).unwrap_or(0);
        String::from_utf8_lossy(&tail[..read]).into_owned()
    }
}

impl Drop for WrapperProcess {
    fn drop(&mut self) {
        self.end();
    }
}
