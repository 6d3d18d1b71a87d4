//! Paths and files. The script's output folder becomes the test's scratch folder.

use std::path::{Component, Path};

use crate::import::eval::holes::{Hole, PROGRAMS, SCRATCH, is_mark};
use crate::import::eval::{Arg, Commands, Interp, Outcome, done, flag, optional, todo, wrong_arguments};
use crate::import::steps::{Action, Draft};

pub const COMMANDS: Commands = &[
    ("standard_testfile", standard_testfile),
    ("standard_output_file", |_, args| Ok(output_file(optional(args, 0)))),
    ("host_standard_output_file", |_, args| Ok(output_file(optional(args, 0)))),
    ("gdb_get_line_number", line_number),
    ("file", file),
    ("remote_file", |interp, args| match args {
        [_, action, paths @ ..] if &**action == "delete" => delete(interp, paths),
        _ => todo("`remote_file` has no equivalent"),
    }),
    ("gdb_remote_download", |interp, args| {
        let [_, from, to @ ..] = args else { return wrong_arguments() };
        let to = output_file(to.first().map_or(tail(from), |to| to));
        if to != from.text {
            shell(interp, &format!("copy {}", tail(from)), &["cp", from, &to])?;
        }
        Ok(to)
    }),
    ("setenv", |interp, args| interp.write(&format!("::env({})", optional(args, 0)), optional(args, 1).into())),
    ("unsetenv", |interp, args| interp.invoke_with("unset", &[&format!("::env({})", optional(args, 0))])),
];

pub fn output_file(name: &str) -> String {
    join(&SCRATCH.to_string(), name)
}

pub fn join(folder: &str, name: &str) -> String {
    match name {
        "" => folder.into(),
        _ if name.starts_with(['/', SCRATCH, PROGRAMS]) || folder.is_empty() => name.into(),
        _ => format!("{}/{name}", folder.trim_end_matches('/')),
    }
}

pub fn tail(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

pub fn split_extension(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('.').filter(|&dot| !path[dot..].contains('/')).unwrap_or(path.len()))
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
    let path = interp.holes.known(optional(args, 1))?;
    match optional(args, 0) {
        "join" => Ok(args[1..].iter().fold(String::new(), |folder, name| join(&folder, name))),
        "tail" if !tail(&path).contains(is_mark) => Ok(tail(&path).into()),
        "rootname" => Ok(split_extension(&path).0.into()),
        "extension" => Ok(split_extension(&path).1.into()),
        "dirname" if path.contains('/') => {
            interp.handles_as_file(&path);
            Ok(path.rsplit_once('/').map_or("", |(folder, _)| folder).into())
        }
        "normalize" | "nativename" if path.starts_with(is_mark) && !path.contains("..") => Ok(path),
        "exists" if path.starts_with(PROGRAMS) => flag(interp.suite_file(&path).is_ok()),
        "delete" => delete(interp, &args[1..]),
        "mkdir" if path.starts_with(SCRATCH) && args.len() == 2 => {
            shell(interp, &format!("mkdir {}", tail(&path)), &["mkdir", "-p", &path])
        }
        action => todo(format!("`file {action}` has no equivalent")),
    }
}

pub fn delete(interp: &mut Interp, paths: &[Arg]) -> Outcome {
    for path in paths.iter().filter(|path| !path.starts_with('-')) {
        if !path.starts_with(SCRATCH) || path.contains("..") {
            return todo("the script deletes a file outside its output folder");
        }
        interp.handles_as_file(path);
        shell(interp, &format!("delete {}", tail(path).replace(SCRATCH, "scratch")), &["rm", "-rf", path])?;
    }
    done()
}

pub fn shell(interp: &mut Interp, name: &str, words: &[&str]) -> Outcome {
    let words = words.iter().map(|word| interp.template(word)).collect::<Outcome<_>>()?;
    let action = Action::Shell { words, expect: None };
    let name = Some(interp.template(name)?);
    interp.emit(Draft { name, ..action.into() }).and_then(|()| done())
}

/// Resolves `.` and `..` by the text alone; nothing if the path leaves its root.
pub fn normalize(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(part) => parts.push(part.to_str()?),
            Component::ParentDir => drop(parts.pop()?),
            Component::CurDir => {}
            _ => return None,
        }
    }
    Some(parts.join("/"))
}
