//! The script's own files: its sources, and what it keeps in its output folder.

use std::path::Path;

use super::context::{Commands, Interp};
use super::paths::{join, normalize, output_file, split_extension, tail};
use crate::import::eval::holes::{Hole, Kind, PROGRAMS, is_mark};
use crate::import::eval::{Arg, Outcome, done, flag, optional, todo, wrong_arguments};
use crate::import::formula::Formula;

pub const COMMANDS: Commands = &[
    ("standard_testfile", standard_testfile),
    ("standard_output_file", |_, args| Ok(output_file(optional(args, 0)))),
    ("host_standard_output_file", |_, args| Ok(output_file(optional(args, 0)))),
    ("standard_temp_file", |_, args| Ok(output_file(optional(args, 0)))),
    // The debugger starts in the scratch folder.
    ("pwd", |_, _| Ok(output_file(""))),
    ("gdb_get_line_number", line_number),
    ("file", file),
    ("remote_file", |interp, args| match args {
        [_, action, _, ..] if matches!(&**action, "delete" | "exists") => file(interp, &args[1..]),
        _ => todo("`remote_file` has no equivalent"),
    }),
    ("gdb_remote_download", copy_to_output),
    ("remote_download", copy_if_named),
    ("remote_upload", copy_if_named),
    ("setenv", |interp, args| interp.write(&format!("::env({})", optional(args, 0)), optional(args, 1).into())),
    ("unsetenv", |interp, args| interp.invoke_with("unset", &[&format!("::env({})", optional(args, 0))])),
];

fn copy_to_output(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let [_, from, to @ ..] = args else { return wrong_arguments() };
    let to = output_file(to.first().map_or(tail(from), |to| to));
    // The debugger looks for such a script beside the program.
    interp.suite.needed.in_scratch |= fixed!(r"-gdb\.(gdb|py|scm)\z").is_match(&to);
    if to != from.text {
        change(interp, &["cp", from, &to])?;
    }
    Ok(to)
}

/// On a native run a file that gets no new name stays where it is.
fn copy_if_named(interp: &mut Interp, args: &[Arg]) -> Outcome {
    match args {
        [_, path] => Ok(path.text.clone()),
        _ => copy_to_output(interp, args),
    }
}

fn standard_testfile(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let name = interp.read("::gdb_test_file_name")?;
    interp.write("::binfile", output_file(&name))?;
    for at in 0..args.len().max(1) {
        let source = match optional(args, at) {
            "" => format!("{name}.c"),
            suffix if suffix.starts_with(['.', '-']) => format!("{name}{suffix}"),
            source => source.into(),
        };
        interp.write(&if at == 0 { "::srcfile".into() } else { format!("::srcfile{}", at + 1) }, source)?;
    }
    interp.write("::testfile", name)
}

fn line_number(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let marker = interp.holes.known(optional(args, 0))?;
    let source = match optional(args, 1) {
        "" => interp.read("::srcfile")?,
        source => source.into(),
    };
    let file = interp.suite_file(&interp.source_path(&source))?;
    let text = interp.suite_text(&file)?;
    interp.spend(text.len() / 1000)?;
    let mut numbers = (1..).zip(text.lines()).filter(|(_, line)| line.contains(&marker)).map(|(number, _)| number);
    match (numbers.next(), numbers.next()) {
        (None, _) => todo("a line marker is not in its source"),
        // `line()` wants a marker that one line holds, where DejaGnu takes the first.
        (Some(number), Some(_)) => Ok(number.to_string()),
        (Some(number), None) => {
            interp.scenario.files.insert(file.clone().into());
            interp.holes.mark(Hole::Line { marker, file, offset: 0, number })
        }
    }
}

fn file(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let operands: Vec<&str> =
        args.iter().skip(1).map(|arg| &**arg).skip_while(|arg| matches!(*arg, "-force" | "--")).collect();
    match (optional(args, 0), &operands[..]) {
        ("join", parts) => return Ok(parts.iter().fold(String::new(), |folder, name| join(&folder, name))),
        ("delete", paths) => return change(interp, &[&["rm", "-rf"], paths].concat()),
        ("mkdir", paths) => return change(interp, &[&["mkdir", "-p"], paths].concat()),
        ("copy", [from, to]) => return change(interp, &["cp", "-R", "--remove-destination", from, to]),
        ("rename", [from, to]) => return change(interp, &["mv", from, to]),
        ("attributes", [path, "-permissions", mode]) => return change(interp, &["chmod", mode, path]),
        ("attributes", [path, "-permissions"]) => return status_of(interp, "%a", path),
        ("size", [path]) => return status_of(interp, "%s", path),
        ("exists", [path]) if !path.starts_with(PROGRAMS) => return is_there(interp, "-e", path),
        ("isdirectory", [path]) if !path.starts_with(PROGRAMS) => return is_there(interp, "-d", path),
        _ => {}
    }
    let path = interp.holes.known(optional(args, 1))?;
    match optional(args, 0) {
        "pathtype" => Ok(if path.starts_with(|c| c == '/' || is_mark(c)) { "absolute" } else { "relative" }.into()),
        "tail" if !tail(&path).contains(is_mark) => Ok(tail(&path).into()),
        "rootname" => Ok(split_extension(&path).0.into()),
        "extension" => Ok(split_extension(&path).1.into()),
        "dirname" if path.contains('/') => {
            interp.handles_as_file(&path);
            Ok(path.rsplit_once('/').map_or("", |(folder, _)| folder).into())
        }
        "normalize" | "nativename" if path.starts_with(is_mark) && !path.contains("..") => Ok(path),
        "exists" if path.starts_with(PROGRAMS) => is_in_suite(interp, &path),
        action => todo(format!("`file {action}` has no equivalent")),
    }
}

/// The answer holds only until the file comes or goes, so the scenario records it.
fn is_in_suite(interp: &mut Interp, path: &str) -> Outcome {
    let Some(file) = normalize(Path::new(path.trim_start_matches([PROGRAMS, '/']))) else {
        return todo("the script names a file outside the test suite");
    };
    let place = interp.suite.origin.root.join(&file);
    if place.is_dir() {
        return todo("the script asks whether a folder of the test suite exists");
    } else if place.exists() {
        interp.scenario.sourced.insert(file.into());
    } else {
        interp.scenario.absent.insert(file);
    }
    flag(place.exists())
}

/// Runs a command that changes the file or folder named last.
fn change(interp: &mut Interp, words: &[&str]) -> Outcome {
    let changed = words.last().unwrap_or(&"");
    if changed.contains("..") || changed.starts_with(['/', '~', PROGRAMS]) {
        return todo("the script changes a file outside its output folder");
    }
    words.iter().for_each(|path| interp.handles_as_file(path));
    interp.run_on_host(&Vec::from_iter(words.iter().map(|&word| word.into())), true).and_then(|_| done())
}

fn status_of(interp: &mut Interp, format: &str, path: &str) -> Outcome {
    let output = interp.run_on_host(&["stat", "-c", format, path].map(String::from), true)?.field("output");
    interp.holes.reply(output.filter("trim", []), Kind::Digits)
}

fn is_there(interp: &mut Interp, test: &str, path: &str) -> Outcome {
    let status = interp.run_on_host(&["test", test, path].map(String::from), false)?.field("status");
    interp.when(status.op("==", Formula::Integer(0)))
}
