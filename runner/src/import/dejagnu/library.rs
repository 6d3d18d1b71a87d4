//! Other Tcl files: the suite's `lib/` folder, and what a script sources.

use std::mem::replace;

use super::arm::has_command;
use super::context::{Commands, Interp, LOADED_LIBRARIES};
use crate::import::eval::holes::is_mark;
use crate::import::eval::{Outcome, Stop, done, optional, todo};
use crate::import::steps::Place;
use crate::import::tcl::script::{self, Command};
use crate::plan::script_or_scenario::TOP_LEVEL;

pub const COMMANDS: Commands = &[
    ("load_lib", |interp, args| interp.load_library(&interp.holes.known(optional(args, 0))?)),
    ("source", |interp, args| {
        let file = interp.suite_file(optional(args, 0))?;
        let script = interp.suite.library.script(&interp.suite.origin.root.join(&file))?;
        interp.scenario.sourced.insert(file.clone().into());
        let place = replace(&mut interp.place, Place { file: file.into(), line: 1 });
        let value = interp.returnable(&mut |interp| interp.run(&script));
        interp.place = place;
        value
    }),
];

impl Interp {
    /// Runs a library. Of `gdb.exp` it takes only the procs and constants; the rest sets DejaGnu itself up.
    /// A missing library is no loss until the script calls something from it.
    pub(super) fn load_library(&mut self, name: &str) -> Outcome {
        let file = format!("lib/{name}");
        let loaded = format!("{LOADED_LIBRARIES}({name})");
        if name.contains(|c| c == '/' || is_mark(c)) || self.state.get(&loaded).is_some() {
            return done();
        }
        let path = self.suite.origin.root.join(&file);
        if !path.exists() {
            self.scenario.absent.insert(file);
            return done();
        }
        self.scenario
            .sourced
            .insert(if name.ends_with(".exp") { format!("{file}:{TOP_LEVEL}") } else { file.clone() }.into());
        let Ok(script) = self.suite.library.script(&path) else { return done() };
        self.state.set(&loaded, String::new());
        let place = replace(&mut self.place, Place { file: file.into(), line: 1 });
        let outer = (replace(&mut self.in_library, true), replace(&mut self.state.level, 0));
        let mut value = done();
        for command in &script.commands {
            let defined = command.words.get(1).and_then(|name| name.plain()).filter(|_| command.name() == "proc");
            if defined == Some("gdb_test") {
                self.suite.one_newline = command.source.contains("nonl");
            }
            // The importer's own command would go on running in its place. The procs that end a debugger
            // check nothing, and the library for gdbserver wraps them.
            let is_known = |name: &&str| super::BUILTINS.contains_key(name) && self.state.procs.get(name).is_some();
            if let Some(name) =
                defined.filter(is_known).filter(|name| self.suite.has_begun && !name.ends_with("gdb_exit"))
            {
                value = value.and(todo(format!("a library replaces `{name}`")));
            }
            value = match self.library_statement(command) {
                Err(Stop::Exhausted) => Err(Stop::Exhausted),
                own => value.and(own),
            };
        }
        (self.place, self.in_library, self.state.level) = (place, outer.0, outer.1);
        value
    }

    fn library_statement(&mut self, command: &Command) -> Outcome {
        let defines = matches!(command.name(), "proc" | "proc_with_prefix" | "gdb_caching_proc" | "set" | "namespace");
        if defines || (command.name() == "load_lib" && !self.suite.has_begun) {
            // What could not be defined is missed only if the script uses it.
            return self
                .command(command, false)
                .or_else(|stop| if let Stop::Exhausted = stop { Err(stop) } else { done() });
        } else if !self.suite.has_begun {
            return done();
        }
        // Finding tools and wrapping DejaGnu's procs checks nothing. An answer about `ROCM_PATH` would tie
        // every scenario to it.
        let is_set_up = fixed!(r"\benv\(|\brename\b").is_match(&command.source);
        let is_check = |inner: &Command| {
            let name = inner.name();
            name.starts_with("gdb_test") || matches!(name, "fail" | "gdb_assert" | "perror" | "unresolved" | "error")
        };
        if is_set_up && !script::parse(&command.source, 1).is_ok_and(|own| has_command(&own, &is_check)) {
            return self.forget_what_it_sets(command, "uses a value that a library takes from the environment");
        }
        let strict = replace(&mut self.all_or_nothing, true);
        let value = self.command(command, false);
        self.all_or_nothing = strict;
        value
    }
}
