//! GDB/MI's records: telling them from other output, their console text, and what they say of the program.

/// A command that changes nothing, and how its result begins.
pub const SYNC_COMMAND: &str = "-list-features";
pub const SYNC_RESULT: &str = "^done,features=";

/// Whether the program runs, as far as the records so far say.
#[derive(Default)]
pub struct Program {
    pub is_running: bool,
    /// The console has told of a breakpoint hit, and its `*stopped` is still to come.
    pub is_stopping: bool,
    /// The latest command answered `^running`.
    pub was_resumed: bool,
    /// How many stops have been reported.
    pub stops: usize,
    /// How often the debugger has answered Ctrl-C with "Quit".
    pub quits: usize,
    stopped_thread: Option<String>,
}

impl Program {
    pub fn observe(&mut self, line: &str) {
        let line = without_token(line);
        let thread = || Some(line.split_once(",thread-id=\"")?.1.split('"').next()?.to_string());
        if line.starts_with("^running") {
            (self.is_running, self.was_resumed) = (true, true);
        } else if line.starts_with("*running") {
            // In non-stop mode another thread may start while this one stays stopped.
            self.is_running |= thread().as_deref() == Some("all") || thread() == self.stopped_thread;
        } else if line.starts_with("*stopped") {
            self.is_running = false;
            self.stops += 1;
            self.stopped_thread = thread();
        } else if line.starts_with("^error") && self.was_resumed {
            // A resume that fails is answered `^running` first.
            self.is_running = false;
        } else if line.starts_with("&\"Quit") {
            self.quits += 1;
        }
        self.is_stopping = self.is_running && (self.is_stopping || tells_of_a_hit(line));
    }
}

/// As in `~"Thread 2 hit Temporary breakpoint 3.1, f () at p.c:4"`.
fn tells_of_a_hit(line: &str) -> bool {
    let starts = ["~\"Breakpoint ", "~\"Temporary breakpoint ", "~\"Thread "];
    let Some((_, rest)) = line.split_once("reakpoint ").filter(|_| starts.iter().any(|it| line.starts_with(it))) else {
        return false;
    };
    rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.').starts_with(", ")
}

/// A result begins with its command's token, if the scenario gave it one.
pub fn without_token(line: &str) -> &str {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    if rest.starts_with('^') { rest } else { line }
}

/// `~"console"`, `&"log"` or `@"target"`.
pub fn is_stream_record(line: &str) -> bool {
    matches!(line.trim_end_matches('\n').as_bytes(), [b'~' | b'&' | b'@', b'"', .., b'"'])
}

/// Whether the line has the form of a record, or of the prompt.
pub fn is_record(line: &str) -> bool {
    let line = without_token(line).trim_end_matches('\n');
    let is_class = |class: &str| !class.is_empty() && class.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'-'));
    let has_class =
        line.strip_prefix(['^', '*', '=', '+']).and_then(|rest| rest.split(',').next()).is_some_and(is_class);
    has_class || is_stream_record(line) || line.trim_end() == "(gdb)"
}

/// The stream record, of the kind `sign`, that carries `text`.
pub fn stream_record(sign: &str, text: &str) -> String {
    let quoted = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("{sign}\"{quoted}\"\n")
}

/// What the reply would have looked like on the command line.
pub fn console_text(records: &str) -> String {
    let mut bytes = Vec::new();
    for line in records.lines() {
        if is_stream_record(line) {
            unquote(&line.as_bytes()[2..line.len() - 1], &mut bytes);
        } else if !is_record(line) {
            bytes.extend(line.bytes().chain([b'\n']));
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The records with each line of console text in one piece, or `None` if that changes nothing. GDB may
/// split a line anywhere, as in `~"\nProgram"` and `~" received signal SIGSEGV\n"`.
pub fn with_whole_lines(records: &str) -> Option<String> {
    if !["\n~\"", "\n&\"", "\n@\""].iter().any(|start| records.contains(start)) {
        return None;
    }
    let mut joined = String::new();
    // How the last record begins, if its text does not end a line.
    let mut unfinished = None;
    for line in records.split_inclusive('\n') {
        let opening = is_stream_record(line).then(|| &line[..2]);
        if opening.is_some() && opening == unfinished {
            joined.truncate(joined.len() - "\"\n".len());
            joined += &line[2..];
        } else {
            joined += line;
        }
        unfinished = opening.filter(|_| !console_text(line).ends_with('\n'));
    }
    (joined.len() < records.len()).then_some(joined)
}

pub fn is_log_record(line: &str) -> bool {
    line.starts_with("&\"")
}

fn lines_where(text: &str, is_kept: impl Fn(&str) -> bool) -> String {
    text.split_inclusive('\n').filter(|line| is_kept(line)).collect()
}

/// The lines of a reply that are not the command's own: asynchronous records and the program's output.
pub fn events_in(reply: &str) -> String {
    lines_where(reply, |line| !(is_record(line) && without_token(line).starts_with(['^', '~', '&'])))
}

/// A reply without notices, and without a result that only says that the command worked.
pub fn without_routine(reply: &str) -> String {
    let is_routine = |line: &str| {
        ["^done", "^running", "^connected", "^exit"].contains(&without_token(line).trim_end())
            || is_record(line) && (line.starts_with('=') || line.starts_with("*running"))
    };
    lines_where(reply, |line| !is_routine(line))
}

pub fn without_sync_result(text: &str) -> String {
    lines_where(text, |line| !line.starts_with(SYNC_RESULT))
}

/// Whether what the program has printed by now is to go before this record: it tells of a stop, or of
/// the end of a command that may have called the program. `is_resumed`: the last result was `^running`.
pub fn follows_program_output(line: &str, is_resumed: bool) -> bool {
    let line = without_token(line);
    match line.strip_prefix("~\"") {
        Some(text) if text.starts_with('$') || text.starts_with("[Inferior") => true,
        Some(text) => is_resumed && !["[", "Using ", "Reading "].iter().any(|notice| text.starts_with(notice)),
        None => line.starts_with("*stopped") || line.starts_with('^') && !line.starts_with("^running"),
    }
}

/// Whether the debugger may go on to read more lines of this command, up to an `end`.
pub fn may_open_block(command: &str) -> bool {
    let mut words = command.split_whitespace();
    let Some(first) = words.next() else { return false };
    let abbreviates = |name: &str| first.len() >= 2 && name.starts_with(first);
    ["define", "document", "commands", "actions", "if", "while", "compile"].into_iter().any(abbreviates)
        || ["python", "guile"].into_iter().any(abbreviates) && words.next().is_none()
}

pub fn runs_shell(command: &str) -> bool {
    let command = command.split_once("console \"").map_or(command, |(_, inner)| inner).trim_start();
    command.starts_with(['!', '|']) || matches!(command.split(' ').next(), Some("shell" | "she" | "pipe" | "make"))
}

/// A command-line command comes back in a log record; that is its echo.
pub fn without_echo(reply: &str, command: &str) -> String {
    let is_echo = |line: &&str| line.starts_with("&\"") && console_text(line).trim() == command.trim();
    match reply.split_inclusive('\n').find(is_echo) {
        Some(echo) => reply.replacen(echo, "", 1),
        None => reply.to_string(),
    }
}

pub(super) fn unquote(mut quoted: &[u8], bytes: &mut Vec<u8>) {
    loop {
        let (byte, rest) = match quoted {
            [] => return,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b'a', rest @ ..] => (0x07, rest),
            [b'\\', b'b', rest @ ..] => (0x08, rest),
            [b'\\', b'f', rest @ ..] => (0x0c, rest),
            [b'\\', b'e', rest @ ..] => (0x1b, rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        quoted = rest;
    }
}

pub fn is_error_record(line: &str) -> bool {
    line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with("^error")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_stopping_from_the_words_about_a_hit_to_its_record() {
        let mut program = Program::default();
        for (line, is_stopping) in [
            ("^running", false),
            (r#"~"Breakpoint 3 at 0x10: file p.c, line 4.\n""#, false),
            (r#"~"Thread 2 hit Breakpoint 2.1, f () at p.c:4\n""#, true),
            (r#"~"4\tint f()\n""#, true),
            ("*stopped", false),
        ] {
            program.observe(line);
            assert_eq!(program.is_stopping, is_stopping, "{line}");
        }
    }

    #[test]
    fn reads_console_records() {
        let reply = "&\"print s\\n\"\n~\"$1 = \\\"\\303\\251\\\"\"\n~\"\\n\"\nhello\n^done\n";
        assert_eq!(console_text(&without_echo(reply, "print s")), "$1 = \"é\"\nhello\n");
    }
}
