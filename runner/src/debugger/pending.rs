//! How the debugger says that a breakpoint is pending. Pure.

use super::mi;
use indexmap::IndexSet;

/// What stands for the address of a breakpoint that has none.
pub const NO_ADDRESS: &str = "<PENDING>";

/// The numbers of the pending breakpoints that `reply` reports as new, in either interpreter.
pub fn new_breakpoints(reply: &str) -> Vec<String> {
    if !reply.contains("pending") {
        return Vec::new();
    }
    let console_text = mi::console_text(reply);
    let numbers = reply.lines().filter_map(in_record).chain(console_text.lines().filter_map(in_console_line));
    // Under MI, a command-line command tells of it in both ways.
    numbers.collect::<IndexSet<_>>().into_iter().map(String::from).collect()
}

fn in_record(line: &str) -> Option<&str> {
    let (class, rest) = mi::without_token(line).split_once(r#",bkpt={number=""#)?;
    let (number, fields) = rest.split_once('"')?;
    let is_pending = fields.contains(r#",pending=""#) && !fields.contains(r#"type="catchpoint""#);
    (matches!(class, "^done" | "=breakpoint-created") && is_pending).then_some(number)
}

/// As in "Temporary breakpoint 2 (later) pending."
fn in_console_line(line: &str) -> Option<&str> {
    let (start, _location) = line.strip_suffix(") pending.")?.split_once(" (")?;
    let (kind, number) = start.rsplit_once(' ')?;
    let is_breakpoint = kind.ends_with("reakpoint") || kind == "Dprintf";
    (is_breakpoint && number.parse::<u32>().is_ok()).then_some(number)
}
