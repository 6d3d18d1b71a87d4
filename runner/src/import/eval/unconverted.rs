//! What a statement that cannot be converted leaves behind.

use std::collections::HashSet;

use super::state::Session;
use super::{Application, Interp, Outcome, Stop, holes};
use crate::import::steps::{Action, Draft, Place, Todo};
use crate::import::tcl::script::Command;

impl<A: Application> Interp<A> {
    pub fn leave_todo(&mut self, place: &Place, reason: String) {
        self.state.session.skip_statement();
        self.place.line = place.line;
        let todo =
            Todo { place: format!("{}:{}", place.file, place.line), reason: reason.replace(holes::is_mark, "...") };
        self.push(Draft::from(Action::Todo(todo)));
    }

    /// Leaves a `todo`, and forgets every variable that the statement might have set.
    pub(super) fn give_up(&mut self, command: &Command, place: &Place, reason: String) -> Outcome {
        // An endless recursion leaves a todo at every call, and deep ones are costly to fold.
        self.spend(self.depth * self.depth / 10)?;
        let unknown = self.forget_what_it_sets(command, "uses a value from an earlier todo")?;
        self.comment(&excerpt(&command.source));
        self.leave_todo(place, reason);
        Ok(unknown)
    }

    /// Gives the value that they now have. Using it is a `todo`, with this reason.
    pub fn forget_what_it_sets(&mut self, command: &Command, reason: &str) -> Outcome {
        let unknown = self.holes.unknown(reason).or(Err(Stop::Exhausted))?;
        for name in self.may_set(&command.source) {
            self.state.set(&name, unknown.clone());
        }
        Ok(unknown)
    }

    /// The variables that `source` seems to set, by itself or through the script's procs.
    fn may_set(&self, source: &str) -> Vec<String> {
        let assigned = |source: &str| -> Vec<String> {
            let assignment = fixed!(r"\b(?:set|append|lappend|incr)\s+([\w:]+(?:\(\w+\))?)");
            let mut names: Vec<_> = assignment.captures_iter(source).map(|found| found[1].to_owned()).collect();
            for output in fixed!(r"\b(?:regexp|regsub|scan|lassign|gets|catch)\b(?:.|\\\n)*").find_iter(source) {
                let words = output.as_str().split([' ', '\t', '\n', ']']);
                names.extend(words.filter(|word| self.state.get(word).is_some()).map(String::from));
            }
            names
        };
        let mut names = assigned(source);
        let (mut pending, mut seen) = (vec![source], HashSet::new());
        while let Some(source) = pending.pop() {
            for word in source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
                let Some(proc) = self.state.procs.get(word).filter(|_| seen.insert(word)) else { continue };
                for body in proc.own_bodies() {
                    let globals: Vec<_> = body.lines().filter(|line| line.contains("global ")).collect();
                    let is_global =
                        |name: &String| name.starts_with("::") || globals.iter().any(|line| line.contains(name));
                    names.extend(
                        assigned(body)
                            .into_iter()
                            .filter(is_global)
                            .map(|name| format!("::{}", name.trim_start_matches(':'))),
                    );
                    pending.push(body);
                }
            }
        }
        names
    }
}

/// The statement as a comment, for whoever finishes the conversion.
fn excerpt(source: &str) -> Vec<String> {
    const LINES: usize = 40;
    let mut lines: Vec<_> =
        source.lines().take(LINES).map(|line| format!("# | {}", line.replace(holes::is_mark, "..."))).collect();
    if source.lines().count() > LINES {
        lines.push("# | ...".into());
    }
    lines
}
