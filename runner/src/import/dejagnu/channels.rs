//! Files that a script opens. What it writes becomes a `write` step when it closes the file.

use super::context::{Commands, Interp};
use crate::import::eval::holes::PROGRAMS;
use crate::import::eval::{Arg, Outcome, done, flag, optional, todo, wrong_arguments};
use crate::import::steps::Action;

pub const COMMANDS: Commands = &[
    ("open", open),
    ("puts", |interp, args| {
        let (end, args) = if optional(args, 0) == "-nonewline" { ("", &args[1..]) } else { ("\n", args) };
        match args {
            // These only write to the log.
            [_] => done(),
            [channel, _] if matches!(&**channel, "stdout" | "stderr") => done(),
            [channel, text] => {
                let (variable, written) = (part(interp, channel, "written")?, format!("{}{end}", text.text));
                interp.invoke_with("append", &[&variable, &written]).and_then(|_| done())
            }
            _ => wrong_arguments(),
        }
    }),
    ("read", |interp, args| {
        let (channel, cuts_newline) = match args {
            [channel] => (channel, false),
            [option, channel] if &**option == "-nonewline" => (channel, true),
            _ => return wrong_arguments(),
        };
        let variable = part(interp, channel, "unread")?;
        let text = interp.read(&variable)?;
        interp.write(&variable, String::new())?;
        if cuts_newline { interp.invoke_with("regsub", &["\n$", &text, ""]) } else { Ok(text) }
    }),
    ("gets", gets),
    ("close", close),
];

/// The Tcl variable for one part of an open file's state.
fn part(interp: &Interp, channel: &str, name: &str) -> Outcome {
    let variable = format!("::{} {name}", interp.holes.known(channel)?);
    if interp.state.get(&variable).is_some() { Ok(variable) } else { todo("a file is not open in that way") }
}

/// The Tcl variable for what the script last wrote to a file in the scratch folder.
pub fn text_of_file(name: &str) -> String {
    format!("::written({name})")
}

fn open(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let path = interp.holes.known(optional(args, 0))?;
    interp.suite.files_opened += 1;
    let channel = format!("file{}", interp.suite.files_opened);
    let parts = match (optional(args, 1), interp.name_in_scratch(&path)) {
        ("w", Some(name)) => vec![("name", name), ("written", String::new())],
        ("" | "r", None) if path.starts_with(PROGRAMS) => {
            let file = interp.suite_file(&path)?;
            interp.scenario.files.insert(file.clone().into());
            vec![("unread", interp.suite_text(&file)?)]
        }
        ("" | "r", Some(_)) => {
            interp.handles_as_file(&path);
            vec![("unread", interp.output_or_error(&["cat".into(), path], |output| output)?)]
        }
        _ => return todo("a file is opened outside the script's folders, or to be added to"),
    };
    parts.into_iter().for_each(|(name, value)| interp.state.set(&format!("::{channel} {name}"), value));
    Ok(channel)
}

fn gets(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let variable = part(interp, optional(args, 0), "unread")?;
    let unread = interp.read(&variable)?;
    let unread = interp.holes.known(&unread)?;
    let (line, rest) = unread.split_once('\n').unwrap_or((&unread, ""));
    interp.write(&variable, rest.into())?;
    let Some(name) = args.get(1) else { return Ok(line.into()) };
    interp.write(name, line.into())?;
    Ok(if unread.is_empty() { "-1".into() } else { line.chars().count().to_string() })
}

fn close(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let channel = match args {
        // Closing its terminal ends a spawned program.
        [option, process] if &**option == "-i" => {
            return interp.invoke("kill_wait_spawned_process", std::slice::from_ref(process)).and_then(|_| flag(false));
        }
        [channel] => channel,
        _ => return wrong_arguments(),
    };
    if let Ok(variable) = part(interp, channel, "unread") {
        interp.state.unset(&variable);
        return done();
    }
    let (name, written) = (part(interp, channel, "name")?, part(interp, channel, "written")?);
    let (file, text) = (interp.read(&name)?, interp.read(&written)?);
    [name, written].iter().for_each(|variable| interp.state.unset(variable));
    interp.write_file(&file, text).and_then(|()| done())
}

impl Interp {
    pub(super) fn write_file(&mut self, name: &str, text: String) -> Outcome<()> {
        let action = Action::Write { path: self.template(name)?, text: self.template(&text)? };
        self.state.set(&text_of_file(name), text);
        self.emit(action)
    }
}
