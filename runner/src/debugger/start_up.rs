//! Telling whether a start-up command, such as `-ex "set non-stop on"`, failed. Pure.
//!
//! GDB prints such a command's error and goes on, and the message has no fixed form. With
//! annotations on, it marks where each error begins and ends. So they are on for these commands alone.

use super::{mi, pending};
use std::ops::Range;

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

/// Whether the option attaches or loads a core file. GDB does that between the two stages.
fn attaches(option: &str) -> bool {
    matches!(option.strip_prefix('-').map(|name| name.trim_start_matches('-')), Some("p" | "pid" | "c" | "core"))
}

fn annotations_on(stage: &str) -> [String; 4] {
    [stage, &format!(r"echo \n\032\032{BEGIN}\n"), stage, "set annotate 2"].map(String::from)
}

fn annotations_off(stage: &str) -> [String; 4] {
    [stage, "set annotate 0", stage, &format!(r"echo \n\032\032{END}\n")].map(String::from)
}

/// The debugger's arguments, with annotations turned on around each start-up command.
pub fn annotated(args: &[String]) -> Vec<String> {
    let mut annotated = Vec::new();
    let mut has_attach = false;
    let mut rest = args;
    while let Some(arg) = rest.first().filter(|arg| arg.trim_start_matches('-') != "args") {
        let option = arg.split('=').next().unwrap_or_default();
        let stage = stage_of(option);
        has_attach |= attaches(option);
        let length = if stage.is_some() && option == arg { 2 } else { 1 };
        let Some((words, after)) = rest.split_at_checked(length) else { break };
        rest = after;
        let Some(stage) = stage.filter(|_| !words.iter().any(|word| word.contains("set annotate"))) else {
            annotated.extend_from_slice(words);
            continue;
        };
        annotated.extend(annotations_on(stage));
        annotated.extend_from_slice(words);
        annotated.extend(annotations_off(stage));
    }
    if has_attach {
        annotated.splice(0..0, annotations_off("-ex"));
        annotated.extend(annotations_on("-iex"));
    }
    annotated.extend_from_slice(rest);
    annotated
}

/// Whole lines of output, as a person is to see them.
pub fn without_annotations(text: &str) -> String {
    let is_annotation = |line: &str| line.starts_with(&ANNOTATION[1..]) || line.starts_with(r#"~"\n\032\032"#);
    let has_annotation = text.lines().any(is_annotation);
    // Each annotation begins with a line end of its own.
    text.split_inclusive('\n').filter(|line| !(is_annotation(line) || has_annotation && *line == "\n")).collect()
}

/// The question that a start-up command asks in this MI record, if it does.
pub fn question_in(record: &str) -> Option<String> {
    let text = record.contains(r"\032\032pre-query").then(|| mi::console_text(record))?;
    let (_, rest) = text.split_once(&format!("{ANNOTATION}pre-query\n"))?;
    Some(rest.split(ANNOTATION).next()?.trim().to_string())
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
        let (mut in_command, mut error_start) = (false, 0);
        let mut error = None;
        for piece in pieces(text, is_mi) {
            match piece {
                Piece::Text(text) if in_command => start_up.commands += &text,
                Piece::Text(text) => start_up.banner += &text,
                Piece::Annotation(name) if name == "error" && in_command => {
                    error = Some(error_start..start_up.commands.len());
                }
                Piece::Annotation(name) if [BEGIN, END, "error-begin"].contains(&name.as_str()) => {
                    // A location that is not found is told as an error, even if the breakpoint is then made pending.
                    if let Some(range) = error.take()
                        && pending::new_breakpoints(&start_up.commands[range.end..]).is_empty()
                    {
                        start_up.fail_with(range, is_mi);
                    }
                    error_start = start_up.commands.len();
                    if name == BEGIN || name == END {
                        in_command = name == BEGIN;
                    }
                }
                Piece::Annotation(_) => {}
            }
        }
        if let Some(range) = error {
            start_up.fail_with(range, is_mi);
        }
        // A Python script's exception is printed, and is no error to GDB.
        if let Some(at) = start_up.commands.find(PYTHON_ERROR) {
            let start = start_up.commands[..at].rfind('\n').map_or(0, |end| end + 1);
            start_up.fail_with(start..start_up.commands.len(), is_mi);
        }
        start_up
    }

    fn fail_with(&mut self, range: Range<usize>, is_mi: bool) {
        let text = &self.commands[range];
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
