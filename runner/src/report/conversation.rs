//! `-v`: a test's conversation with the debugger, as it happens, on standard error.

use super::console;
use crate::debugger::transcript::Record;
use crate::debugger::{Event, Input, mi, start_up};
use crate::process::shell_words;
use crate::text::visible;

/// For a run of one test.
pub fn show(_test: &str, record: &Record) {
    print("", record);
}

/// For tests that may run side by side.
pub fn show_with_name(test: &str, record: &Record) {
    print(&format!("{test} | "), record);
}

fn print(prefix: &str, record: &Record) {
    let Some(text) = text_of(record) else { return };
    let lines: Vec<_> = text.lines().map(|line| format!("{prefix}{}", visible(line))).collect();
    if !lines.is_empty() {
        console::remark(lines.join("\n"));
    }
}

/// `None` for what only a replay needs.
fn text_of(record: &Record) -> Option<String> {
    Some(match record {
        Record::Debugger(launch) => format!("[start the debugger: {}]", shell_words(&launch.args)),
        Record::Input(Input::Line(line)) => format!("(gdb) {line}"),
        Record::Input(Input::Answer(answer)) => format!("[answer: {answer}]"),
        Record::Input(Input::Typed(text)) => format!("[type to the program: {text:?}]"),
        Record::Input(Input::Aside(command)) => format!("[wavetest asks: {command}]"),
        Record::Input(Input::Interrupt) => "[Ctrl-C]".to_string(),
        Record::Input(Input::Quit) => "[quit]".to_string(),
        Record::Input(Input::Terminate) => "[SIGTERM]".to_string(),
        Record::Event(Event::Output(text)) => start_up::without_annotations(&mi::without_sync_result(text)),
        Record::Event(Event::Question(text)) | Record::Note(text) => text.clone(),
        Record::Event(Event::Exited(exit)) => format!("[{exit}]"),
        Record::TimedOut => "[time is up]".to_string(),
        Record::Shell(launch) => format!("$ {}", shell_words(&launch.args)),
        Record::Spawn(launch) => format!("$ {} &", shell_words(&launch.args)),
        Record::Write(file) => format!("[write {}]", file.path),
        Record::Stop(pid) => format!("[stop process {pid}]"),
        _ => return None,
    })
}
