//! Telling whether a start-up command, such as `-ex "set non-stop on"`, failed. Pure.
//!
//! GDB prints such a command's error and goes on, and the message has no fixed form. With
//! annotations on, it marks where each error begins and ends. So they are on for these commands alone.

use super::mi;

/// Every annotation is this, a name, and a line end.
const ANNOTATION: &str = "\n\x1a\x1a";
const BEGIN: &str = "start-up-command";
const END: &str = "start-up-command-end";
const PYTHON_ERROR: &str = "Traceback (most recent call last):";

/// For an option that runs commands, the option that runs one at the same stage.
fn stage_of(option: &str) -> Option<&'static str> {
    match option.strip_prefix('-')?.trim_start_matches('-') {
        "ex" | "eval-command" | "x" | "command" => Some("-ex"),
        "iex" | "init-eval-command" | "ix" | "init-command" => Some("-iex"),
        _ => None,
    }
}

/// The debugger's arguments, with annotations turned on around each start-up command.
pub fn annotated(args: &[String]) -> Vec<String> {
    let mut annotated = Vec::new();
    let mut rest = args;
    while let Some(arg) = rest.first().filter(|arg| arg.trim_start_matches('-') != "args") {
        let option = arg.split('=').next().unwrap_or_default();
        let stage = stage_of(option);
        let length = if stage.is_some() && option == arg { 2 } else { 1 };
        let Some((words, after)) = rest.split_at_checked(length) else { break };
        rest = after;
        let Some(stage) = stage.filter(|_| !words.iter().any(|word| word.contains("set annotate"))) else {
            annotated.extend_from_slice(words);
            continue;
        };
        let mark = |name: &str| format!(r"echo \n\032\032{name}\n");
        annotated.extend([stage, &mark(BEGIN), stage, "set annotate 2"].map(String::from));
        annotated.extend_from_slice(words);
        annotated.extend([stage, "set annotate 0", stage, &mark(END)].map(String::from));
    }
    annotated.extend_from_slice(rest);
    annotated
}

/// What the debugger printed before its first prompt, without annotations.
#[derive(Debug, Default, PartialEq)]
pub struct StartUp {
    /// What it prints by itself, such as "Reading symbols".
    pub banner: String,
    /// What the start-up commands printed.
    pub commands: String,
    pub error: Option<String>,
}

impl StartUp {
    pub fn read(text: &str, is_mi: bool) -> Self {
        let mut start_up = Self::default();
        let (mut in_command, mut error_start) = (false, None);
        for piece in pieces(text, is_mi) {
            match piece {
                Piece::Text(text) if in_command => start_up.commands += &text,
                Piece::Text(text) => start_up.banner += &text,
                Piece::Annotation(name) => match name.as_str() {
                    BEGIN | END => in_command = name == BEGIN,
                    "error-begin" => error_start = Some(start_up.commands.len()),
                    "error" if in_command => start_up.fail_from(error_start.unwrap_or(0), is_mi),
                    _ => {}
                },
            }
        }
        // A Python script's exception is printed, and is no error to GDB.
        if let Some(at) = start_up.commands.find(PYTHON_ERROR) {
            start_up.fail_from(start_up.commands[..at].rfind('\n').map_or(0, |end| end + 1), is_mi);
        }
        start_up
    }

    fn fail_from(&mut self, start: usize, is_mi: bool) {
        let text = &self.commands[start..];
        let message = if is_mi { mi::console_text(text) } else { text.to_string() };
        self.error.get_or_insert(message.trim().to_string());
    }
}

enum Piece {
    Text(String),
    Annotation(String),
}

fn pieces(text: &str, is_mi: bool) -> Vec<Piece> {
    if !is_mi {
        return console_pieces(text);
    }
    // `echo` gives each line a record of its own.
    let text = text.replace("~\"\\n\"\n~\"\\032\\032", r#"~"\n\032\032"#);
    let mut pieces = Vec::new();
    for line in text.split_inclusive('\n') {
        if line.contains(r"\032\032") && mi::is_stream_record(line) {
            let requoted = |piece| match piece {
                Piece::Text(text) if !text.is_empty() => Piece::Text(mi::stream_record(&line[..1], &text)),
                other => other,
            };
            pieces.extend(console_pieces(&mi::console_text(line)).into_iter().map(requoted));
        } else if !line.starts_with(r#"=cmd-param-changed,param="annotate""#) {
            pieces.push(Piece::Text(line.to_string()));
        }
    }
    pieces
}

fn console_pieces(mut text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some((before, rest)) = text.split_once(ANNOTATION) {
        let (name, after) = rest.split_once('\n').unwrap_or((rest, ""));
        pieces.extend([Piece::Text(before.to_string()), Piece::Annotation(name.to_string())]);
        text = after;
    }
    pieces.push(Piece::Text(text.to_string()));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_debuggers_own_commands_are_annotated() {
        let count = |args: &str| {
            let args: Vec<_> = args.split(' ').map(String::from).collect();
            annotated(&args).iter().filter(|word| *word == "set annotate 2").count()
        };
        assert_eq!(count("-ex a --command=b -iex -ex -d ex"), 3);
        assert_eq!(count("-readnow --args p -ex a"), 0);
        assert_eq!(count("-ex"), 0);
    }
}
