//! Inside the keeper: from its own start to the exec of the command.
//!
//! The keeper has one thread, so the code after a fork here may allocate like any other.

use super::protocol::{self, Request, StartReport, Streams};
use super::{NAME, supervise};
use anyhow::{Context, Result, anyhow};
use nix::sys::prctl;
use nix::sys::signal::SigSet;
use nix::sys::termios::{self, InputFlags, LocalFlags, OutputFlags, SetArg};
use nix::unistd::{self, ForkResult, Pid};
use rexpect::process::PtyProcess;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

pub fn main() -> ! {
    close_inherited_descriptors();
    let Ok(socket) = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from) else { exit(1) };
    // A failed exec comes back here too, in the forked process. Its report is the first to arrive.
    if let Err(cause) = serve(&socket) {
        let _ = protocol::send(&socket, &StartReport::Failed { cause: format!("{cause:#}") });
        exit(127);
    }
    exit(0)
}

/// Makes a process that was just forked a keeper.
pub fn take_over(socket: &UnixStream) -> ! {
    if unistd::dup2_stdin(socket).is_err() {
        exit(1);
    }
    main()
}

/// Exits without running the destructors of an executable whose `main` never ran.
pub fn exit(code: i32) -> ! {
    // SAFETY: a plain system call.
    unsafe { libc::_exit(code) }
}

fn serve(socket: &UnixStream) -> Result<()> {
    let request: Request = protocol::receive(socket)?;
    let output = protocol::receive_descriptor(socket)?;
    let mut locks = Vec::new();
    for _ in 0..request.lock_count {
        locks.push(protocol::receive_descriptor(socket)?);
    }
    detach_from_runner().context("cannot set up its keeper")?;
    let folder = Path::new(&request.folder);
    std::env::set_current_dir(folder).with_context(|| format!("cannot enter {}", folder.display()))?;

    let mut command = Command::new(&request.program);
    command.args(&request.args).env_clear().envs(&request.env);
    let socket = socket.try_clone()?;
    let outcome = match request.streams {
        Streams::Pipe => run_on_pipe(command, socket, output, request.grace),
        Streams::Terminal { is_canonical } => run_on_terminal(command, socket, output.into(), is_canonical),
    };
    outcome.map_err(|cause| explain_failed_exec(cause, &request.program))
}

/// Whoever started the runner may have left descriptors open. The command must not get them.
fn close_inherited_descriptors() {
    for descriptor in supervise::numbered_entries("/proc/self/fd") {
        if descriptor > libc::STDERR_FILENO {
            // SAFETY: nothing in this process uses them.
            unsafe { libc::close(descriptor) };
        }
    }
}

fn detach_from_runner() -> io::Result<()> {
    prctl::set_name(NAME)?;
    // A session of its own puts it out of reach of signals to the runner's group.
    unistd::setsid()?;
    SigSet::all().thread_block()?;
    reset_signal_actions();
    prctl::set_child_subreaper(true)?;
    close_standard_streams()
}

/// An ignored signal stays ignored across exec, so the command would inherit it.
fn reset_signal_actions() {
    // The C library's `sigaction` refuses the two signals that it keeps for itself, which its
    // posix_spawn leaves ignored. To the kernel, all zeros are the default action.
    let default_action = [0_u64; 8];
    let mask_bytes = (libc::SIGRTMAX() as usize).div_ceil(8);
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: `default_action` is larger than the kernel's struct, and is only read.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, &default_action, std::ptr::null::<u8>(), mask_bytes) };
    }
}

/// Points them at `/dev/null`, so that the keeper holds nobody's pipe or terminal open.
fn close_standard_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    unistd::dup2_stdin(&null)?;
    unistd::dup2_stdout(&null)?;
    Ok(unistd::dup2_stderr(&null)?)
}

fn run_on_pipe(mut command: Command, socket: UnixStream, pipe: OwnedFd, grace: Option<Duration>) -> io::Result<()> {
    unistd::dup2_stdout(&pipe)?;
    unistd::dup2_stderr(&pipe)?;
    drop(pipe);
    fork_command(&socket, grace)?;
    Err(command.exec())
}

/// rexpect forks, and its child leads the terminal's session. If that child became the command, its
/// exit would send SIGHUP to the programs that it leaves behind. So the child takes over as the
/// keeper and forks the command, and this process only hands over the master and waits.
fn run_on_terminal(
    mut command: Command,
    socket: UnixStream,
    master_socket: UnixStream,
    is_canonical: bool,
) -> io::Result<()> {
    let before_exec = move || {
        // rexpect has closed the master here, and closes its number a second time if the exec fails.
        // This takes that number, the lowest free one, so that nothing of ours is closed instead.
        std::mem::forget(File::open("/dev/null")?);
        set_terminal_modes(is_canonical)?;
        prctl::set_child_subreaper(true)?;
        fork_command(&socket, None)
    };
    // SAFETY: this process has one thread.
    unsafe { command.pre_exec(before_exec) };
    let session_leader = PtyProcess::new(command).map_err(|error| match error {
        rexpect::error::Error::Nix(errno) => io::Error::from(errno),
        other => io::Error::other(other),
    })?;
    let master = session_leader.get_file_handle().map_err(io::Error::other);
    let _ = master.and_then(|master| protocol::send_descriptor(&master_socket, master.as_raw_fd()));
    // The session leader has this socket too, so only a shutdown tells the runner of a failure.
    let _ = master_socket.shutdown(std::net::Shutdown::Both);
    let _ = session_leader.wait();
    // There are any only if the session leader was killed.
    supervise::kill_descendants(|_| {});
    Ok(())
}

/// Output arrives as written, and Ctrl-C throws none of it away. rexpect has turned echo off.
fn set_terminal_modes(is_canonical: bool) -> io::Result<()> {
    let terminal = io::stdin();
    let mut modes = termios::tcgetattr(&terminal)?;
    modes.output_flags.remove(OutputFlags::OPOST);
    modes.input_flags.remove(InputFlags::IXON);
    modes.local_flags.insert(LocalFlags::NOFLSH);
    modes.local_flags.set(LocalFlags::ICANON, is_canonical);
    Ok(termios::tcsetattr(&terminal, SetArg::TCSANOW, &modes)?)
}

/// Returns in the child, which is to exec the command. The parent supervises it and then exits.
fn fork_command(socket: &UnixStream, grace: Option<Duration>) -> io::Result<()> {
    // The child's end closes when it has executed the command, or has reported why not and exited.
    let (mut exec_done, childs_end) = io::pipe()?;
    let keeper = unistd::getpid();
    // SAFETY: this process has one thread.
    match unsafe { unistd::fork()? } {
        ForkResult::Child => {
            std::mem::forget(childs_end);
            prepare_command_process(keeper)
        }
        ForkResult::Parent { child } => {
            drop(childs_end);
            let _ = close_standard_streams();
            let _ = exec_done.read_to_end(&mut Vec::new());
            let _ = protocol::send(socket, &StartReport::Started { pid: child.as_raw() });
            supervise::supervise(child, socket, grace);
            exit(0)
        }
    }
}

fn prepare_command_process(keeper: Pid) -> io::Result<()> {
    unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
    crate::process::die_with_parent(keeper)?;
    // Fails harmlessly when there is no terminal.
    let _ = unistd::tcsetpgrp(io::stdin(), unistd::getpid());
    // Lets the test's debugger attach where Yama allows only ancestors to.
    // SAFETY: a plain system call.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::PR_SET_PTRACER_ANY, 0, 0, 0) };
    Ok(SigSet::empty().thread_set_mask()?)
}

/// The kernel says "No such file or directory" also of a script whose interpreter is missing.
fn explain_failed_exec(cause: io::Error, program: &str) -> anyhow::Error {
    if cause.kind() == io::ErrorKind::NotFound && program.contains('/') && Path::new(program).is_file() {
        return anyhow!("the interpreter or dynamic loader that it names does not exist");
    }
    cause.into()
}
