//! The debugged program's own terminal under MI, so that its output cannot be taken for a record.

use super::mi;
use crate::process::{Invocation, Keeper, Streams};
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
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
    pub path: String,
    /// Output that has not been handed on.
    held: Vec<u8>,
    /// The last output that was handed on did not end its line.
    is_in_line: bool,
}

impl ProgramTerminal {
    pub fn open() -> io::Result<Self> {
        let argv = ["/bin/sh", "-c", "while :; do kill -STOP $$; done"].map(String::from).into();
        let owner = Invocation { argv, folder: "/".into(), ..Invocation::default() };
        let (owner, master) = Keeper::start(&owner, Streams::Terminal { is_canonical: true })?;
        let mut name = [0_u8; 128];
        // SAFETY: `name` is as long as the call is told.
        let code = unsafe { libc::ptsname_r(master.as_raw_fd(), name.as_mut_ptr().cast(), name.len()) };
        if code != 0 {
            return Err(io::Error::from_raw_os_error(code));
        }
        let path = CStr::from_bytes_until_nul(&name).map_err(io::Error::other)?.to_string_lossy().into_owned();
        Ok(Self { _owner: owner, master, is_open: true, path, held: Vec::new(), is_in_line: false })
    }

    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.is_open.then(|| self.master.as_fd())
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

    pub fn take_lines(&mut self) -> String {
        self.take(memchr::memrchr(b'\n', &self.held).map_or(0, |at| at + 1))
    }

    pub fn take_all(&mut self) -> String {
        self.take(self.held.len())
    }

    /// What must come before a record, so that the record begins a line.
    pub fn end_line(&mut self) -> &'static str {
        if std::mem::take(&mut self.is_in_line) { "\n" } else { "" }
    }

    fn take(&mut self, length: usize) -> String {
        let mut taken = String::new();
        let text = String::from_utf8_lossy(&self.held[..length]).replace("\r\n", "\n");
        for line in text.split_inclusive('\n').filter(|line| !line.contains(HARMLESS_WARNING)) {
            if mi::is_record(line) {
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
