//! The debugged program's own terminal. Under MI its output then cannot be taken for a record, and what
//! a scenario types to it can never reach the debugger as a command.

use super::mi;
use crate::process::test_wrapper::RunningWrapper;
use crate::process::{Invocation, Keeper, Streams};
use nix::poll::PollFlags;
use nix::sys::termios::{self, FlushArg, SetArg};
use std::collections::VecDeque;
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

/// More than a terminal holds, so that one `read` takes all that was written before it.
const MAX_READ_BYTES: u64 = 1 << 17;
/// GDB prints this on the program's terminal, because another session controls it.
const HARMLESS_WARNING: &str = "GDB: Failed to set controlling terminal";

pub struct ProgramTerminal {
    /// Controls the terminal. If the program did, its exit would hang up on the children that it forked.
    _owner: Keeper,
    master: File,
    is_open: bool,
    is_mi: bool,
    pub path: String,
    /// Typed text that the terminal has had no room for.
    unsent: VecDeque<u8>,
    /// Output that has not been handed on.
    held: Vec<u8>,
    /// The last output that was handed on did not end its line.
    is_in_line: bool,
}

impl ProgramTerminal {
    /// It is opened where the debugger runs, since a test wrapper may have its own /dev/pts.
    pub fn open(wrapper: Option<&RunningWrapper>, is_mi: bool) -> io::Result<Self> {
        let argv = ["/bin/sh", "-c", "while :; do kill -STOP $$; done"].map(String::from).into();
        let owner = Invocation { argv, folder: "/".into(), ..Invocation::default() };
        let (owner, master) = Keeper::start_inside(&owner, Streams::Terminal { is_canonical: true }, wrapper)?;
        let mut name = [0_u8; 128];
        // SAFETY: `name` is as long as the call is told.
        let code = unsafe { libc::ptsname_r(master.as_raw_fd(), name.as_mut_ptr().cast(), name.len()) };
        if code != 0 {
            return Err(io::Error::from_raw_os_error(code));
        }
        let path = CStr::from_bytes_until_nul(&name).map_err(io::Error::other)?.to_string_lossy().into_owned();
        Ok(Self {
            _owner: owner,
            master,
            is_open: true,
            is_mi,
            path,
            unsent: VecDeque::new(),
            held: Vec::new(),
            is_in_line: false,
        })
    }

    /// What to wait for.
    pub fn source(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        let room = if self.unsent.is_empty() { PollFlags::empty() } else { PollFlags::POLLOUT };
        self.is_open.then(|| (self.master.as_fd(), PollFlags::POLLIN | room))
    }

    pub fn held_bytes(&self) -> usize {
        self.held.len()
    }

    /// Takes in what is waiting.
    pub fn read(&mut self) {
        if let Err(error) = (&self.master).take(MAX_READ_BYTES).read_to_end(&mut self.held) {
            self.is_open = error.kind() == io::ErrorKind::WouldBlock;
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.unsent.extend(text.bytes());
        self.write_some();
    }

    pub fn write_some(&mut self) {
        if self.unsent.is_empty() {
            return;
        }
        match self.master.write(self.unsent.as_slices().0) {
            Ok(length) => _ = self.unsent.drain(..length),
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            // Nothing is left to read it.
            Err(_) => self.unsent.clear(),
        }
    }

    /// Drops what was typed and not read.
    pub fn discard_input(&mut self) -> io::Result<()> {
        self.unsent.clear();
        // The first call drops what is on its way to the terminal, and the second what has arrived.
        termios::tcflush(&self.master, FlushArg::TCOFLUSH)?;
        Ok(termios::tcsetattr(&self.master, SetArg::TCSAFLUSH, &termios::tcgetattr(&self.master)?)?)
    }

    pub fn take_lines(&mut self) -> String {
        self.take(memchr::memrchr(b'\n', &self.held).map_or(0, |at| at + 1))
    }

    pub fn take_all(&mut self) -> String {
        self.take(self.held.len())
    }

    /// What must come before a record, so that the record begins a line.
    pub fn end_line(&mut self) -> &'static str {
        if std::mem::take(&mut self.is_in_line) && self.is_mi { "\n" } else { "" }
    }

    fn take(&mut self, length: usize) -> String {
        let mut taken = String::new();
        let text = String::from_utf8_lossy(&self.held[..length]).replace("\r\n", "\n");
        for line in text.split_inclusive('\n').filter(|line| !line.contains(HARMLESS_WARNING)) {
            if self.is_mi && mi::is_record(line) {
                taken += self.end_line();
                taken += &mi::stream_record("@", line);
            } else {
                taken += line;
                self.is_in_line = !line.ends_with('\n');
            }
        }
        self.held.drain(..length);
        taken
    }
}

/// On the command line: whether what the program has printed by now goes before this line of the debugger's.
/// Only the lines that tell of the program's start come before its output.
pub fn follows_program_output(line: &str) -> bool {
    let starts = ["Starting program", "Continuing", "Run till", "Using ", "Reading ", "["];
    line.starts_with("[Inferior") || !starts.iter().any(|start| line.starts_with(start))
}

/// Whether the command starts the program anew.
pub fn starts_program(command: &str) -> bool {
    let command = command.strip_prefix("-interpreter-exec console \"").unwrap_or(command);
    let first_word = command.split([' ', '"', '&']).find(|word| !word.is_empty());
    matches!(first_word, Some("r" | "ru" | "run" | "start" | "starti" | "-exec-run"))
}
