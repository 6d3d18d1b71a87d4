//! Variables and arrays.

use super::{Arg, Commands, Interp, Outcome, done, flag, glob_matches, todo, within_limit, wrong_arguments};
use crate::import::tcl::script::{Command, Piece};

pub const COMMANDS: Commands = &[
    ("set", |interp, args| match args {
        [name] => interp.read(name),
        [name, value] => interp.write(name, value.text.clone()),
        _ => wrong_arguments(),
    }),
    ("unset", |interp, args| {
        for name in args.iter().filter(|name| !name.starts_with('-')) {
            let name = interp.holes.known(name)?;
            interp.unset(&name);
        }
        done()
    }),
    ("append", |interp, args| {
        let Some((name, more)) = args.split_first() else { return wrong_arguments() };
        let value = more.iter().fold(interp.read_or(name, "")?, |value, more| value + more);
        interp.write(name, value)
    }),
    ("incr", |interp, args| {
        let Some(name) = args.first() else { return wrong_arguments() };
        let value = interp.binary("+", &interp.read_or(name, "0")?, args.get(1).map_or("1", |step| step))?;
        interp.write(name, value)
    }),
    ("array", array),
    ("info", info),
];

/// The variable in `set NAME [command]`.
pub fn assigned_by(command: &Command) -> Option<&str> {
    let [set, name, value] = &command.words[..] else { return None };
    match (&set.pieces[..], &name.pieces[..], &value.pieces[..]) {
        ([Piece::Text(set)], [Piece::Text(name)], [Piece::Script(_)]) if set == "set" => Some(name),
        _ => None,
    }
}

impl Interp<'_> {
    pub fn read(&self, name: &str) -> Outcome {
        let name = self.holes.known(name)?;
        match self.state.get(&name) {
            Some(value) => Ok(value.clone()),
            None => todo(format!("`${name}` has no value when importing")),
        }
    }

    pub fn read_or(&self, name: &str, default: &str) -> Outcome {
        let name = self.holes.known(name)?;
        // A loop starts what it carries off as empty, or as 0.
        if self.loops.carries(&self.state.locate(&name)) || self.state.exists(&name)? {
            self.read(&name)
        } else {
            Ok(default.into())
        }
    }

    pub fn write(&mut self, name: &str, value: String) -> Outcome {
        let name = self.holes.known(name)?;
        self.spend(value.len() / 500)?;
        let value = self.write_through(&name, within_limit(value)?)?;
        self.state.set(&name, value.clone());
        Ok(value)
    }

    fn unset(&mut self, name: &str) {
        self.state.unset(name);
        if let (0, key) = self.state.locate(name)
            && let Some(variable) = key.strip_prefix("env(")
        {
            self.state.set(&format!("::unset_env({variable}"), String::new());
        }
    }
}

fn array(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let [action, name, rest @ ..] = args else { return wrong_arguments() };
    let elements = interp.state.elements(name);
    match (&**action, rest) {
        ("set", [pairs]) => {
            for pair in interp.holes.split(pairs)?.chunks_exact(2) {
                interp.write(&format!("{}({})", name.text, pair[0]), pair[1].clone())?;
            }
            done()
        }
        ("unset", []) => interp.invoke_with("unset", &[name]),
        ("exists", []) => flag(!elements.is_empty()),
        ("size", []) => Ok(elements.len().to_string()),
        // Tcl lists an array in the order of its hash table, and a script may lean on that.
        _ => todo(format!("`array {}` has no equivalent", action.text)),
    }
}

fn info(interp: &mut Interp, args: &[Arg]) -> Outcome {
    match args {
        [what, name] if what.starts_with("exist") => {
            let name = interp.holes.known(name)?;
            let (frame, key) = interp.state.locate(&name);
            interp.suite.questions += usize::from(frame == 0 && key.starts_with("env("));
            flag(interp.state.exists(&name)?)
        }
        [what, pattern] if what.starts_with("proc") && interp.procs.keys().any(|name| glob_matches(pattern, name)) => {
            Ok(pattern.text.clone())
        }
        _ => todo(format!("`info {}` has no equivalent", super::optional(args, 0))),
    }
}
