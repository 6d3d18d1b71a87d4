//! Asking the command line whether a command ends in an error. Pure.
//!
//! GDB keeps no trace of an error once it has printed it. But `interpreter-exec` runs a list of
//! commands and stops at the first that fails, so an `echo` after the command shows that it worked.
//!
//! A step's own command cannot be sent that way: it would be missing from the history, and an empty line
//! would not repeat it. Annotations do mark errors, but they replace the source line of every frame.

const WORKED: &str = "wavetest: no error";

/// The aside that runs `command` again. It may call no function of the program, and asks no question.
pub fn aside_for(command: &str) -> String {
    let quoted = without_history(command.trim()).replace('\\', r"\\").replace('"', "\\\"");
    let settings = "with pagination off -- with may-call-functions off --";
    format!(r#"{settings} interpreter-exec console "{quoted}" "echo \\n{WORKED}\\n""#)
}

/// Whether the command's first reply, which ended with `last_line`, was an error. An error in other
/// words has another cause, such as a debugger that does not know the aside's commands.
pub fn shows_error(answer: &str, last_line: &str) -> bool {
    // GDB 13 adds a line that names the command.
    let message =
        answer.lines().map(str::trim_end).rfind(|line| !line.is_empty() && !line.starts_with("error in command:"));
    !answer.contains(WORKED) && message.is_some_and(|message| last_line.trim_end().ends_with(message))
}

/// `output` is `print` without an entry in the value history.
fn without_history(command: &str) -> String {
    let (name, rest) = command.split_at(command.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(command.len()));
    if matches!(name, "print" | "p" | "inspect") { format!("output{rest}") } else { command.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_message_without_the_echo_is_an_error() {
        assert!(shows_error("Odd.\nerror in command: \"x\".\n", "Odd."));
        assert!(!shows_error(&format!("Odd.\n\n{WORKED}\n"), "Odd."));
        assert!(!shows_error("Undefined command: \"with\".\n", "Odd."));
    }
}
