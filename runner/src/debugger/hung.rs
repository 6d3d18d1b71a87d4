//! A debugger that hangs, seen from outside: which process it is, and what that is doing.

use crate::process::inspect::{self, Process};
use crate::process::{self, Invocation};
use crate::results::Evidence;
use crate::text::excerpt;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::time::Duration;

pub const OWN_BACKTRACE: &str = "The debugger's own backtrace";
/// Both a scenario and GDB's own test suite give the debugger this argument.
const ARGUMENT: &str = "set height 0";
/// Most of it goes into reading the debugger's symbols.
const ATTACH_LIMIT: Duration = Duration::from_secs(20);
/// What the second debugger is told before it attaches. Its target's arguments may hold a private value.
const SETTINGS: [&str; 3] = ["set auto-load off", "set print frame-arguments none", "set width 0"];

pub fn states(processes: &[Process]) -> Evidence {
    Evidence::new("The test's processes", &inspect::describe(processes))
}

pub struct HungDebugger(Process);

impl HungDebugger {
    pub fn among(processes: &[Process]) -> Option<Self> {
        inspect::innermost_with_argument(processes, ARGUMENT).map(Self)
    }

    /// Otherwise it is a client such as ssh or docker, for which signals mean something else.
    fn is_gdb(&self) -> bool {
        self.0.name.contains("gdb")
    }

    /// If a Ctrl-C would kill the debugger's wrapper before it has cleaned up, does what Ctrl-C does to
    /// the others, and gives true.
    pub fn interrupt_inside_wrapper(&self, processes: &[Process]) -> bool {
        let Process { pid, group, foreground_group, depth, .. } = self.0;
        if !self.is_gdb() || group == pid || group != foreground_group {
            return false;
        }
        let below = processes.iter().skip_while(|it| it.pid != pid).skip(1).take_while(|it| it.depth > depth);
        for process in below.filter(|it| it.group == group).chain([&self.0]) {
            let _ = kill(Pid::from_raw(process.pid), Signal::SIGINT);
        }
        true
    }

    /// Attaches the machine's own gdb to it. The error says why that gave no backtrace.
    pub fn backtrace(&self) -> Result<String, String> {
        let mut argv = vec!["gdb", "-nx", "-batch"];
        argv.extend(SETTINGS.iter().flat_map(|setting| ["-iex", setting]));
        let pid = self.0.pid.to_string();
        argv.extend(["-p", &pid, "-ex", "thread apply all -ascending backtrace 50"]);
        let invocation = Invocation {
            argv: argv.into_iter().map(String::from).collect(),
            env: process::inherited(&["PATH".to_string()]),
            folder: "/".into(),
            locks: Vec::new(),
        };
        let finished = process::run(&invocation, ATTACH_LIMIT).map_err(|cause| format!("cannot start gdb: {cause}"))?;
        match finished.output.find("\nThread 1 ") {
            Some(start) => Ok(finished.output[start..].to_string()),
            None => {
                let how = finished.failure().unwrap_or("showed no thread".to_string());
                Err(format!("a second gdb {how}\n{}", excerpt(&finished.output)))
            }
        }
    }

    /// Sends SIGABRT, on which GDB 12 and later print their own backtrace and die. False if this one would not.
    pub fn abort(&self) -> bool {
        if !self.is_gdb() || !self.0.handles(libc::SIGABRT) {
            return false;
        }
        let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: a plain system call, which only reads `no_core`.
        unsafe { libc::prlimit(self.0.pid, libc::RLIMIT_CORE, &no_core, std::ptr::null_mut()) };
        kill(Pid::from_raw(self.0.pid), Signal::SIGABRT).is_ok()
    }
}
