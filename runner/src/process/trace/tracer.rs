//! Inside the tracer: starting the compiler, and noting what each of its system calls names.

use super::calls::{self, Call, PathArgument};
use super::{Access, MARKER, Report, SEPARATOR, Trace, Use, version};
use crate::process::Exit;
use nix::errno::Errno;
use nix::unistd::{self, ForkResult};
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

const PTRACE_GET_SYSCALL_INFO: i64 = 0x420e;
const OPTIONS: i32 = libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_EXITKILL;
/// The C library asks these for a user's name, or logs to them. Any other server may do the build.
const SYSTEM_SOCKETS: [&str; 5] = ["/nscd/", "/nslcd/", "/sss/", "/systemd/", "/dev/log"];

/// The kernel's `struct ptrace_syscall_info`, as it is at a seccomp stop.
#[repr(C)]
#[derive(Default)]
struct SyscallInfo {
    operation: u32,
    architecture: u32,
    instruction_and_stack_pointers: [u64; 2],
    number: u64,
    arguments: [u64; 6],
    filter_data: u64,
}

struct Tracer {
    /// The build's folder as it was given, and with links resolved.
    own: [PathBuf; 2],
    trace: Trace,
    /// Each process's `/proc/PID/mem`, until it executes another program.
    memories: HashMap<i32, File>,
    has_seen_a_call: bool,
}

pub fn main(own: &Path) -> ! {
    let code = match trace_command(own) {
        Ok(()) => 0,
        Err(_) => 1,
    };
    // SAFETY: a plain system call. It skips the destructors of an executable whose `main` never ran.
    unsafe { libc::_exit(code) }
}

fn trace_command(own: &Path) -> io::Result<()> {
    let architecture = calls::ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?;
    // Before `main`, not every C library has handed the arguments to Rust.
    let line = fs::read("/proc/self/cmdline")?;
    let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|&byte| byte == 0);
    let argv: Vec<&OsStr> = words.skip(1).map(OsStr::from_bytes).collect();
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let own = [own.to_path_buf(), own.canonicalize()?];
    let tracer = unistd::getpid();
    // SAFETY: this process has one thread.
    let ForkResult::Parent { child } = (unsafe { unistd::fork()? }) else {
        // Until the tracer has set its options, its death would leave this process stopped for ever.
        crate::process::die_with_parent(tracer)?;
        if ptrace(libc::PTRACE_TRACEME as i64, 0, 0, 0) {
            // The tracer sets its options during this stop.
            nix::sys::signal::raise(nix::sys::signal::Signal::SIGSTOP)?;
            calls::install_filter(architecture);
        }
        return Err(Command::new(program).args(arguments).env_remove(MARKER).exec());
    };
    let mut tracer = Tracer { own, trace: Trace::default(), memories: HashMap::new(), has_seen_a_call: false };
    let exit = tracer.follow(child.as_raw())?;
    let report = serde_json::to_string(&Report { exit, trace: tracer.trace })?;
    io::stdout().write_all(format!("{SEPARATOR}{report}\n").as_bytes())
}

/// Tells whether the request succeeded.
fn ptrace(request: i64, pid: i32, address: usize, data: usize) -> bool {
    // SAFETY: the one request here that writes memory is given the size of its buffer.
    unsafe { libc::syscall(libc::SYS_ptrace, request, i64::from(pid), address, data) >= 0 }
}

impl Tracer {
    /// Handles every stop of the command and its descendants, until the command ends.
    fn follow(&mut self, command: i32) -> io::Result<Exit> {
        let (mut has_options, mut has_executed) = (false, false);
        loop {
            let mut status = 0;
            // SAFETY: `status` outlives the call.
            let pid = match Errno::result(unsafe { libc::waitpid(-1, &mut status, libc::__WALL) }) {
                Err(Errno::EINTR) => continue,
                pid => pid?,
            };
            if !libc::WIFSTOPPED(status) {
                self.memories.remove(&pid);
                let exit = ExitStatus::from_raw(status);
                self.trace.fatal_signals.extend(exit.signal());
                if pid == command {
                    self.trace.is_incomplete |= !(has_executed && self.has_seen_a_call);
                    return Ok(exit.into());
                }
                continue;
            }
            if !has_options {
                has_options = ptrace(libc::PTRACE_SETOPTIONS as i64, pid, 0, OPTIONS as usize);
            }
            let mut signal_to_deliver = 0;
            match status >> 16 {
                libc::PTRACE_EVENT_SECCOMP => self.trace.is_incomplete |= self.note_call(pid).is_none(),
                libc::PTRACE_EVENT_EXEC => {
                    has_executed = true;
                    self.note_new_program(pid);
                }
                // Every new process begins with a SIGSTOP that is meant for the tracer.
                0 if libc::WSTOPSIG(status) != libc::SIGSTOP => signal_to_deliver = libc::WSTOPSIG(status),
                _ => {}
            }
            ptrace(libc::PTRACE_CONT as i64, pid, 0, signal_to_deliver as usize);
        }
    }

    /// The kernel itself opens a script's interpreter and a program's dynamic loader.
    fn note_new_program(&mut self, pid: i32) {
        self.memories.remove(&pid);
        let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap_or_default();
        self.trace.is_incomplete |= maps.is_empty();
        for path in maps.lines().filter_map(|line| Some(&line[line.find('/')?..])) {
            self.note(Path::new(path), Use::Executed, false);
        }
    }

    /// `None` if there is no telling what the call reads.
    fn note_call(&mut self, pid: i32) -> Option<()> {
        let mut info = SyscallInfo::default();
        if !ptrace(PTRACE_GET_SYSCALL_INFO, pid, size_of::<SyscallInfo>(), &raw mut info as usize) {
            return None;
        }
        self.has_seen_a_call = true;
        let arguments = info.arguments;
        let mut note = |argument, used, is_written| {
            let path = self.path(pid, &arguments, argument)?;
            self.note(&path, used, is_written);
            Some(())
        };
        match calls::find(info.architecture, info.number) {
            Call::Open(argument @ (PathArgument::Plain(index) | PathArgument::At(index))) => {
                let flags = arguments[index + 1] as i32;
                let mode = flags & (libc::O_WRONLY | libc::O_RDWR);
                let skips_contents = libc::O_TRUNC | libc::O_EXCL | libc::O_PATH | libc::O_DIRECTORY;
                let reads = mode != libc::O_WRONLY && flags & skips_contents == 0;
                note(argument, if reads { Use::Read } else { Use::Sought }, mode != libc::O_RDONLY)
            }
            Call::Seek(argument) => note(argument, Use::Sought, false),
            Call::Execute(argument) => note(argument, Use::Executed, false),
            Call::Create(argument) => note(argument, Use::Sought, true),
            Call::Move(from, to) => note(from, Use::Read, false).and(note(to, Use::Sought, true)),
            Call::List => {
                self.note(&descriptor_path(pid, arguments[0])?, Use::Listed, false);
                Some(())
            }
            Call::Connect => {
                // A local socket's path comes after the two bytes of its address family.
                let name = self.string(pid, arguments[1].wrapping_add(2))?;
                SYSTEM_SOCKETS.iter().any(|socket| name.to_string_lossy().contains(socket)).then_some(())
            }
            Call::Untraceable => None,
        }
    }

    /// The absolute path that a call names, or an empty one if it names only an open descriptor.
    fn path(&mut self, pid: i32, arguments: &[u64; 6], argument: PathArgument) -> Option<PathBuf> {
        let (address, folder) = match argument {
            PathArgument::Plain(index) => (arguments[index], libc::AT_FDCWD as u64),
            PathArgument::At(index) => (arguments[index], arguments[index - 1]),
        };
        let name = if address == 0 { PathBuf::new() } else { self.string(pid, address)?.into() };
        if name.is_absolute() || name.as_os_str().is_empty() {
            return Some(name);
        }
        Some(descriptor_path(pid, folder)?.join(name))
    }

    fn string(&mut self, pid: i32, address: u64) -> Option<OsString> {
        let memory = match self.memories.entry(pid) {
            std::collections::hash_map::Entry::Occupied(open) => open.into_mut(),
            vacant => vacant.or_insert(File::open(format!("/proc/{pid}/mem")).ok()?),
        };
        let mut bytes = [0; libc::PATH_MAX as usize];
        // Most paths are short, and a short read is quicker.
        [256, bytes.len()].into_iter().find_map(|size| {
            let length = memory.read_at(&mut bytes[..size], address).ok()?;
            let end = memchr::memchr(0, &bytes[..length])?;
            Some(OsStr::from_bytes(&bytes[..end]).to_os_string())
        })
    }

    fn note(&mut self, path: &Path, used: Use, is_written: bool) {
        let Some(text) = path.to_str() else {
            self.trace.is_incomplete = true;
            return;
        };
        if let Some(access) = self.trace.accesses.get_mut(text).filter(|access| access.used >= used) {
            access.is_written |= is_written;
            return;
        }
        let is_kernels = ["/proc", "/sys", "/dev"].iter().any(|top| path.starts_with(top));
        let is_indirect = is_kernels && !path.starts_with("/dev/shm");
        if text.is_empty() || is_indirect {
            self.trace.is_incomplete |= text.contains("/cwd/") || text.contains("/root/");
            return;
        }
        if self.own.iter().any(|own| path.starts_with(own)) {
            // A link that the build made there may lead out of it.
            if let Some(real) = path.canonicalize().ok().filter(|real| !real.starts_with(&self.own[1])) {
                self.note(&real, used, is_written);
            }
            return;
        }
        if let Ok(file) = path.metadata() {
            let is_stream = used == Use::Read && !file.is_file() && !file.is_dir();
            let changes_user = used == Use::Executed && file.mode() & (libc::S_ISUID | libc::S_ISGID) != 0;
            self.trace.is_incomplete |= is_stream || changes_user;
        }
        let first_use = || Access { used, is_written, version: version(path) };
        let access = self.trace.accesses.entry(text.to_string()).or_insert_with(first_use);
        access.used = used;
        access.is_written |= is_written;
    }
}

fn descriptor_path(pid: i32, descriptor: u64) -> Option<PathBuf> {
    let link = match descriptor as i32 {
        libc::AT_FDCWD => format!("/proc/{pid}/cwd"),
        number => format!("/proc/{pid}/fd/{number}"),
    };
    fs::read_link(link).ok()
}
