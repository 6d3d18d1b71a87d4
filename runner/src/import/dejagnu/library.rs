//! Other Tcl files: the suite's `lib/` folder, and what a script sources.

use std::cell::RefCell;
use std::collections::HashMap;
use std::mem::replace;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::import::eval::holes::is_mark;
use crate::import::eval::{Commands, Interp, Outcome, Place, Stop, done, optional, todo};
use crate::import::tcl::script::{self, Script};

pub const COMMANDS: Commands = &[
    ("load_lib", |interp, args| interp.load_library(&interp.holes.known(optional(args, 0))?)),
    ("source", |interp, args| {
        let file = interp.suite_file(optional(args, 0))?;
        let script = interp.suite.library.script(&interp.suite.origin.root.join(&file))?;
        let place = replace(&mut interp.place, Place { file: file.into(), line: 1 });
        let value = interp.returnable(&mut |interp| interp.run(&script));
        interp.place = place;
        value
    }),
];

/// Parsed files, shared by all the scripts of one import.
#[derive(Default)]
pub struct Library(RefCell<HashMap<PathBuf, Rc<Script>>>);

impl Library {
    fn script(&self, path: &Path) -> Outcome<Rc<Script>> {
        if let Some(script) = self.0.borrow().get(path) {
            return Ok(script.clone());
        }
        let text = crate::import::read_script(path).or_else(|_| todo("a sourced file cannot be read"))?;
        let script = script::parse(&text, 1)
            .or_else(|error| todo(format!("Tcl syntax in a sourced file: {}", error.message)))?;
        Ok(self.0.borrow_mut().entry(path.into()).or_insert(Rc::new(script)).clone())
    }
}

impl Interp<'_> {
    /// Takes a library's procs and constants. Its other statements set DejaGnu itself up.
    /// A missing library is no loss until the script calls something from it.
    pub(super) fn load_library(&mut self, name: &str) -> Outcome {
        let file = format!("lib/{name}");
        let loaded = format!("::loaded_libraries({name})");
        if name.contains(|c| c == '/' || is_mark(c)) || self.state.get(&loaded).is_some() {
            return done();
        }
        let Ok(script) = self.suite.library.script(&self.suite.origin.root.join(&file)) else { return done() };
        self.state.set(&loaded, String::new());
        let place = replace(&mut self.place, Place { file: file.into(), line: 1 });
        let outer = (replace(&mut self.in_library, true), replace(&mut self.state.level, 0));
        let mut value = done();
        for command in &script.commands {
            let words: Vec<_> = command.source.split_whitespace().take(2).collect();
            if words == ["proc", "gdb_test"] {
                self.suite.one_newline = command.source.contains("nonl");
            }
            if matches!(words[..], ["proc" | "proc_with_prefix" | "gdb_caching_proc" | "set" | "load_lib", _])
                && let Err(Stop::Exhausted) = self.command(command, false)
            {
                value = Err(Stop::Exhausted);
            }
        }
        (self.place, self.in_library, self.state.level) = (place, outer.0, outer.1);
        value
    }
}
