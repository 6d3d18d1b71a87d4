//! A command on a real pty, which is its controlling terminal.

use crate::support::Output;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::{Winsize, openpty};
use nix::sys::termios::{Termios, tcgetattr};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

pub struct Terminal {
    pub child: Child,
    master: OwnedFd,
    modes: Termios,
    screen: String,
    /// How much of `screen` has been looked at.
    seen: usize,
}

impl Terminal {
    pub fn start(command: &mut Command) -> Self {
        let pty = openpty(&Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        let modes = tcgetattr(&pty.master).unwrap();
        let slave = || Stdio::from(pty.slave.try_clone().unwrap());
        command.env("NO_COLOR", "1").stdin(slave()).stdout(slave()).stderr(slave());
        let take_terminal = || {
            // SAFETY: plain system calls, which may come between fork and exec.
            let has_failed = unsafe { libc::setsid() < 0 || libc::ioctl(0, libc::TIOCSCTTY, 0) < 0 };
            if has_failed { Err(std::io::Error::last_os_error()) } else { Ok(()) }
        };
        // SAFETY: see above.
        let child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { child, master: pty.master, modes, screen: String::new(), seen: 0 }
    }

    /// Waits for the text, after all that was waited for so far.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let mut silent_reads = 0;
        loop {
            if let Some(at) = self.screen[self.seen..].find(text) {
                self.seen += at + text.len();
                return self;
            }
            let has_ended = self.child.try_wait().unwrap().is_some();
            if !self.read() {
                silent_reads += 1;
                assert!(!has_ended && silent_reads < 1200, "no {text:?} at the end of:\n{}", self.screen);
            }
        }
    }

    pub fn types(&mut self, keys: &str) -> &mut Self {
        nix::unistd::write(&self.master, keys.as_bytes()).unwrap();
        self
    }

    /// Waits for the command to end, which must leave the terminal as it found it.
    #[track_caller]
    pub fn finish(&mut self) -> Output {
        for _ in 0..1200 {
            if let Some(status) = self.child.try_wait().unwrap() {
                while self.read() {}
                assert_eq!(tcgetattr(&self.master).unwrap(), self.modes, "after:\n{}", self.screen);
                return Output {
                    code: status.code().unwrap_or(-1),
                    stdout: self.screen.clone(),
                    stderr: String::new(),
                };
            }
            while self.read() {}
        }
        panic!("it did not end after:\n{}", self.screen);
    }

    /// False after a tenth of a second without output.
    fn read(&mut self) -> bool {
        let mut bytes = [0; 4096];
        let is_ready = poll(&mut [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)], PollTimeout::from(100_u8));
        match is_ready.is_ok_and(|count| count > 0).then(|| nix::unistd::read(&self.master, &mut bytes)) {
            Some(Ok(count @ 1..)) => {
                self.screen += &String::from_utf8_lossy(&bytes[..count]);
                true
            }
            // The other side is closed, and the command is about to end.
            Some(_) => {
                std::thread::sleep(std::time::Duration::from_millis(100));
                false
            }
            None => false,
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
