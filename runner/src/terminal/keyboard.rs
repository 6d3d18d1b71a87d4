//! Standard input, read on a thread of its own so that the debugger's output keeps flowing.

use anyhow::{Result, anyhow};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{self, SetArg, Termios};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use std::collections::VecDeque;
use std::io::{self, BufRead, IsTerminal};
use std::os::fd::AsFd;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

/// What a terminal holds of one line.
const MAX_LINE_BYTES: usize = 4096;
const END_BRACKETED_PASTE: &[u8] = b"\x1b[?2004l";

#[derive(Debug, PartialEq)]
pub enum Typed {
    Line(String),
    CtrlC,
    End,
}

pub struct Keyboard {
    pub is_terminal: bool,
    prompts: Sender<String>,
    typed: Receiver<Typed>,
    is_reading: bool,
    /// The later lines of a paste, and lines that were put back.
    ahead: VecDeque<Typed>,
    /// To restore, if a signal ends the session while a line is being edited.
    modes: Option<Termios>,
}

impl Keyboard {
    pub fn new() -> Result<Self> {
        let is_terminal = io::stdin().is_terminal();
        let editor = is_terminal.then(|| DefaultEditor::with_config(Config::builder().auto_add_history(true).build()));
        let mut editor = editor.transpose().map_err(|cause| anyhow!("cannot use the terminal: {cause}"))?;
        let ((prompts, asked), (answers, typed)) = (mpsc::channel::<String>(), mpsc::channel());
        std::thread::spawn(move || {
            for prompt in asked {
                let _ = answers.send(editor.as_mut().map_or_else(read_piped, |editor| edit(editor, &prompt)));
            }
        });
        let modes = termios::tcgetattr(io::stdin()).ok();
        Ok(Self { is_terminal, prompts, typed, is_reading: false, ahead: VecDeque::new(), modes })
    }

    /// The next line, if it comes in time. On a terminal, the first call for it shows `prompt`.
    pub fn read(&mut self, prompt: &str, patience: Duration) -> Option<Typed> {
        if self.ahead.is_empty() {
            if !std::mem::replace(&mut self.is_reading, true) {
                let _ = self.prompts.send(prompt.to_string());
            }
            match self.typed.recv_timeout(patience) {
                Err(RecvTimeoutError::Timeout) => return None,
                Ok(Typed::Line(text)) if text.contains('\n') => {
                    self.ahead.extend(text.lines().map(|line| Typed::Line(line.to_string())));
                }
                other => self.ahead.push_back(other.unwrap_or(Typed::End)),
            }
            self.is_reading = false;
        }
        self.ahead.pop_front()
    }

    /// A whole line that was typed while no prompt was shown, if there is one.
    pub fn typed_meanwhile(&mut self) -> Option<Typed> {
        let input = io::stdin();
        let is_ready = poll(&mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1);
        if self.is_reading || !is_ready {
            return None;
        }
        let mut line = [0; MAX_LINE_BYTES];
        Some(match nix::unistd::read(&input, &mut line) {
            Ok(length @ 1..) => Typed::Line(String::from_utf8_lossy(&line[..length]).trim_end().to_string()),
            _ => Typed::End,
        })
    }

    /// For `read` to give after all that is waiting already.
    pub fn keep(&mut self, typed: Typed) {
        self.ahead.push_back(typed);
    }

    pub fn put_back(&mut self, typed: Typed) {
        self.ahead.push_front(typed);
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if let Some(modes) = self.modes.as_ref().filter(|_| self.is_reading) {
            let _ = termios::tcsetattr(io::stdin(), SetArg::TCSANOW, modes);
            if io::stdout().is_terminal() {
                let _ = nix::unistd::write(io::stdout(), END_BRACKETED_PASTE);
            }
        }
    }
}

fn edit(editor: &mut DefaultEditor, prompt: &str) -> Typed {
    match editor.readline(prompt) {
        Ok(line) => Typed::Line(line),
        Err(ReadlineError::Interrupted) => Typed::CtrlC,
        // A byte that is not UTF-8 costs only its line.
        Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => Typed::CtrlC,
        Err(_) => Typed::End,
    }
}

fn read_piped() -> Typed {
    let mut bytes = Vec::new();
    match io::stdin().lock().read_until(b'\n', &mut bytes) {
        Ok(1..) => {
            let line = String::from_utf8_lossy(&bytes);
            Typed::Line(line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_string())
        }
        _ => Typed::End,
    }
}
