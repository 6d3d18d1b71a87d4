//! Bytes to events. Pure.
//!
//! GDB's command line: readline is told to put a secret mark before every prompt it shows, so
//! output can imitate neither `(gdb) ` nor a question. Its switching off of bracketed paste shows
//! where it takes up a line. MI: every command carries a secret token, with a serial number.

use super::Event;
use memchr::memmem;
use std::collections::VecDeque;

pub const SERIAL_DIGITS: usize = 8;
const MARK_START: u8 = 0o36;
/// Readline prints these when it begins to read a line, and when it has read one.
const PASTE_ON: &str = "\x1b[?2004h";
const PASTE_OFF: &str = "\x1b[?2004l";
/// Some versions of readline add all of this to it, some the carriage return alone, and some nothing.
const LINE_END: &str = "\r\n";
/// Also that of a vendor's `(cuda-gdb) `.
const PROMPT_END: &str = "gdb) ";
const QUESTION_ENDS: [&str; 4] = ["(y or n) ", "(y or [n]) ", "([y] or n) ", "without paging--"];
/// The first line of GDB's menu of overloads, whose prompt is `> `.
const MENU_START: &[u8] = b"[0] cancel\n";

/// Whether readline adds a newline to `PASTE_OFF`. A reply may begin with one too, so it has to be learnt.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AddsNewline {
    /// It has not used bracketed paste so far.
    Unused,
    Unknown,
    /// The reply that comes next does not begin with a newline.
    Learning,
    Known(bool),
}

pub struct Framer {
    secret: Vec<u8>,
    is_mi: bool,
    buffer: Vec<u8>,
    /// How much of `buffer` is known to hold no line end and no mark.
    scanned: usize,
    /// The text of the prompt that is being read.
    prompt: Option<Vec<u8>>,
    in_menu: bool,
    pub adds_newline: AddsNewline,
    /// MI: the command's result record has come, so the next `(gdb) ` ends its reply.
    has_result: bool,
    /// MI: the serial number of the last result. A resume that fails gets a second result.
    answered: Option<String>,
    /// MI: a `>` asks for the next line of a block.
    pub expects_block: bool,
    events: VecDeque<Event>,
}

/// Readline's settings. The mark is written as escapes, so that printing this file is harmless.
pub fn inputrc(secret: &str) -> String {
    let settings = [
        "show-mode-in-prompt on",
        &format!(r#"emacs-mode-string "\{MARK_START:03o}[{secret}]""#),
        "enable-bracketed-paste on",
        "disable-completion on",
        "bell-style none",
        "input-meta on",
        "output-meta on",
        "convert-meta off",
    ];
    settings.map(|setting| format!("set {setting}\n")).concat()
}

impl Framer {
    /// `secret` is a string of digits.
    pub fn new(secret: &str, is_mi: bool) -> Self {
        let secret = match is_mi {
            true => secret.to_string(),
            false => format!("{}[{secret}]", MARK_START as char),
        };
        Self {
            secret: secret.into_bytes(),
            is_mi,
            buffer: Vec::new(),
            scanned: 0,
            prompt: None,
            in_menu: false,
            adds_newline: AddsNewline::Unused,
            has_result: false,
            answered: None,
            expects_block: false,
            events: VecDeque::new(),
        }
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// How much is held back because its line has not ended.
    pub fn held_bytes(&self) -> usize {
        self.buffer.len() + self.prompt.as_ref().map_or(0, Vec::len)
    }

    /// MI: the line that is held back begins like a record, so its end is on the way.
    pub fn holds_record(&self) -> bool {
        self.buffer.first().is_some_and(|byte| b"~&@^*=+(".contains(byte) || byte.is_ascii_digit())
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
        while self.read_prompt() {
            let from = self.scanned.saturating_sub(self.secret.len());
            let mark = if self.is_mi { None } else { memmem::find(&self.buffer[from..], &self.secret) };
            let Some(at) = mark else {
                let last_line_end = memchr::memrchr(b'\n', &self.buffer[self.scanned..]);
                self.emit(last_line_end.map_or(0, |at| self.scanned + at + 1));
                if self.expects_block && is_block_prompt(&self.buffer) {
                    self.buffer.clear();
                    self.events.push_back(Event::Continuation);
                }
                self.scanned = self.buffer.len();
                return;
            };
            self.emit(from + at);
            self.buffer.drain(..self.secret.len());
            self.scanned = 0;
            self.prompt = Some(Vec::new());
        }
    }

    /// Gives up waiting for the end of the current line.
    pub fn flush(&mut self) {
        // What may be the beginning of a mark stays in the buffer.
        let begun = |mark: &[u8]| (1..mark.len()).rfind(|&length| self.buffer.ends_with(&mark[..length]));
        let paste_off = [PASTE_OFF, LINE_END].concat();
        let partial = [&self.secret, PASTE_ON.as_bytes(), paste_off.as_bytes()].into_iter().filter_map(begun).max();
        self.emit(self.buffer.len() - partial.unwrap_or(0));
        self.scanned = self.buffer.len();
    }

    /// The debugger has ended, so whatever is held back is output.
    pub fn finish(&mut self) {
        if let Some(prompt) = self.prompt.take() {
            self.buffer = prompt;
        }
        self.emit(self.buffer.len());
        self.scanned = 0;
    }

    /// Takes a prompt's text byte by byte, so that it ends in the same place whatever follows.
    /// False while it is incomplete.
    fn read_prompt(&mut self) -> bool {
        let Some(text) = &mut self.prompt else { return true };
        for (index, &byte) in self.buffer.iter().enumerate() {
            text.push(byte);
            if let Some(event) = complete_prompt(text, self.in_menu) {
                self.buffer.drain(..=index);
                self.events.push_back(event);
                self.prompt = None;
                self.in_menu = false;
                return true;
            }
        }
        self.buffer.clear();
        false
    }

    /// Turns the first `length` bytes of the buffer into events.
    fn emit(&mut self, length: usize) {
        if length == 0 {
            return;
        }
        let rest = self.buffer.split_off(length);
        let bytes = std::mem::replace(&mut self.buffer, rest);
        self.in_menu |= memmem::find(&bytes, MENU_START).is_some();
        if self.is_mi {
            return decode(&bytes).split_inclusive('\n').for_each(|line| self.mi_line(line));
        }
        let mut rest = bytes.as_slice();
        while let Some(at) = memmem::find(rest, PASTE_OFF.as_bytes()) {
            self.console_output(&rest[..at]);
            self.events.push_back(Event::Accepted);
            rest = &rest[at + PASTE_OFF.len()..];
            rest = rest.strip_prefix(b"\r").unwrap_or(rest);
            if self.adds_newline == AddsNewline::Learning {
                self.adds_newline = AddsNewline::Known(rest.starts_with(b"\n"));
            }
            if self.adds_newline == AddsNewline::Known(true) {
                rest = rest.strip_prefix(b"\n").unwrap_or(rest);
            }
        }
        self.console_output(rest);
    }

    fn console_output(&mut self, bytes: &[u8]) {
        let mut text = decode(bytes);
        if memmem::find(bytes, PASTE_ON.as_bytes()).is_some() {
            text = text.replace(PASTE_ON, "");
            if self.adds_newline == AddsNewline::Unused {
                self.adds_newline = AddsNewline::Unknown;
            }
        }
        if !text.is_empty() {
            self.events.push_back(Event::Output(text));
        }
    }

    fn mi_line(&mut self, line: &str) {
        let token = String::from_utf8_lossy(&self.secret);
        let console_text = line.strip_prefix("~\"").and_then(|rest| rest.strip_suffix("\"\n"));
        let is_question = console_text.is_some_and(|text| QUESTION_ENDS.iter().any(|end| text.ends_with(end)));
        if let Some(before) = line.strip_suffix("(gdb) \n") {
            if !before.is_empty() {
                self.events.push_back(Event::Output(before.to_string()));
            }
            if std::mem::take(&mut self.has_result) {
                self.events.push_back(Event::Prompt);
            }
        } else if is_question {
            self.events.push_back(Event::Question(line.trim_end().to_string()));
        } else if self.expects_block && console_text.is_some_and(|text| is_block_prompt(text.as_bytes())) {
            self.events.push_back(Event::Continuation);
        } else if let Some((before, numbered)) = line.split_once(&*token) {
            // Further digits are a token of the scenario's own.
            let (serial, record) = numbered.split_at_checked(SERIAL_DIGITS).unwrap_or(("", numbered));
            let serial = Some(serial.to_string());
            self.has_result |= serial != self.answered;
            self.answered = serial;
            if !before.is_empty() {
                self.events.push_back(Event::Output(format!("{before}\n")));
            }
            self.events.push_back(Event::Output(record.to_string()));
        } else {
            self.events.push_back(Event::Output(line.to_string()));
        }
    }
}

/// What `text`, which followed a mark, asks for. `None` if more of it is to come.
fn complete_prompt(text: &[u8], in_menu: bool) -> Option<Event> {
    if text.starts_with(b"(") && text.ends_with(PROMPT_END.as_bytes()) && !text.contains(&b'\n') {
        return Some(Event::Prompt);
    }
    let is_question = QUESTION_ENDS.iter().any(|end| text.ends_with(end.as_bytes()));
    if is_question || (in_menu && text == b"> ") {
        return Some(Event::Question(decode(text)));
    }
    (!in_menu && is_block_prompt(text)).then_some(Event::Continuation)
}

fn is_block_prompt(text: &[u8]) -> bool {
    text.strip_suffix(b">").is_some_and(|indent| indent.iter().all(|&byte| byte == b' '))
}

fn decode(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    match memchr::memchr(b'\r', bytes) {
        Some(_) => text.replace("\r\n", "\n"),
        None => text.into_owned(),
    }
}
