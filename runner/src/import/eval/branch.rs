//! Writing steps, and following both ways of a branch that a reply decides.

use std::mem::{replace, take};

use super::state::{State, is_expects};
use super::{Interp, Outcome, Stop, todo};
use crate::import::jinja;
use crate::import::steps::{Action, Comments, Draft};

#[derive(Clone, Debug, PartialEq)]
pub enum Truth {
    Known(bool),
    /// True when this scenario expression is.
    When(String),
}

/// A `return` that is taken only when `condition` holds.
struct Exit {
    condition: String,
    /// How many guards there were when its proc began.
    depth: usize,
    state: State,
    value: String,
}

#[derive(Default)]
pub struct Output {
    /// The steps of the innermost open group.
    pub steps: Vec<Draft>,
    /// The conditions of the branches being followed.
    guards: Vec<String>,
    exits: Vec<Exit>,
    /// The guards and exits that the open groups already carry.
    grouped: (usize, usize),
    /// How many guards there were when the running proc began.
    proc_guards: Option<usize>,
    /// Scenario variables that unfinished statements may still need.
    held: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Mark {
    steps: usize,
    exits: usize,
    held: usize,
}

impl Output {
    pub fn mark(&self) -> Mark {
        Mark { steps: self.steps.len(), exits: self.exits.len(), held: self.held.len() }
    }

    pub fn roll_back(&mut self, mark: Mark) {
        self.steps.truncate(mark.steps);
        self.exits.truncate(mark.exits);
    }

    pub fn release_names(&mut self, mark: Mark) {
        self.held.truncate(mark.held);
    }

    pub fn is_guarded_by(&self, name: &str) -> bool {
        self.guards[self.grouped.0..].iter().any(|guard| jinja::mentions(guard, name))
    }

    /// The conditions under which the next step runs, within its group.
    pub fn when(&self) -> Vec<String> {
        // A condition may read what only the steps under an earlier one set, so they keep their order.
        let guards = self.guards.iter().cloned().enumerate().skip(self.grouped.0);
        let exits = self.exits[self.grouped.1..].iter().map(|exit| (exit.depth, jinja::not(&exit.condition)));
        let mut conditions: Vec<_> = exits.chain(guards).collect();
        conditions.sort_by_key(|(depth, _)| *depth);
        let all: indexmap::IndexSet<_> = conditions.into_iter().map(|(_, condition)| condition).collect();
        all.into_iter().collect()
    }
}

/// One way of a branch.
pub type Body<'w, 'a> = &'w mut dyn FnMut(&mut Interp<'a>) -> Outcome;

impl<'a> Interp<'a> {
    pub(super) fn push(&mut self, mut step: Draft) {
        step.when = self.out.when();
        let mut comments = take(&mut self.comments);
        comments.append(&mut step.comments.0);
        step.comments = Comments(comments);
        self.out.steps.push(step);
    }

    pub fn emit(&mut self, step: impl Into<Draft>) -> Outcome<()> {
        if self.state.sent.is_some() {
            return todo("the reply to `send_gdb` is not matched at once");
        }
        self.spend(10)?;
        self.push(step.into());
        Ok(())
    }

    /// Runs `inner` and returns the steps that it wrote, in an unnamed group.
    pub fn collect(&mut self, inner: Body<'_, 'a>) -> (Draft, Outcome) {
        let (when, comments) = (self.out.when(), Comments(take(&mut self.comments)));
        let grouped = (self.out.guards.len(), self.out.exits.len());
        let outer = (take(&mut self.out.steps), replace(&mut self.out.grouped, grouped));
        let value = inner(self);
        self.out.grouped = outer.1;
        (Draft { when, comments, ..Draft::group(replace(&mut self.out.steps, outer.0)) }, value)
    }

    /// Adds a collected group. An empty one leaves only its comments.
    pub fn add_group(&mut self, mut group: Draft) {
        if group.children().is_empty() {
            let later = replace(&mut self.comments, take(&mut group.comments.0));
            if !later.is_empty() {
                self.comment(&later);
            }
        } else {
            self.out.steps.push(group);
        }
    }

    /// Adds the steps of a collected group without the group.
    pub fn add_steps_of(&mut self, group: Draft) {
        let Action::Group { mut steps, .. } = group.action else { return };
        if let Some(first) = steps.first_mut() {
            first.comments.0.splice(..0, group.comments.0);
        }
        self.out.steps.extend(steps);
    }

    pub fn branch(&mut self, truth: Truth, yes: Body<'_, 'a>, no: Body<'_, 'a>) -> Outcome {
        match truth {
            Truth::Known(true) => yes(self),
            Truth::Known(false) => no(self),
            Truth::When(condition) => self.fork(&condition, Some(jinja::not(&condition)), yes, no),
        }
    }

    /// Follows both ways and merges their states. Without `otherwise`, `no` must guard itself.
    pub fn fork(&mut self, condition: &str, otherwise: Option<String>, yes: Body<'_, 'a>, no: Body<'_, 'a>) -> Outcome {
        self.spend(20)?;
        self.out.held.push(condition.to_owned());
        let before = self.state.clone();
        let first = self.guarded(Some(condition.to_owned()), yes);
        let yes_state = replace(&mut self.state, before);
        if matches!(first, Err(Stop::Todo(_) | Stop::Exhausted | Stop::Undecided)) {
            return first;
        }
        let second = self.guarded(otherwise, no);
        match (first, second) {
            (_, Err(stop @ (Stop::Todo(_) | Stop::Exhausted))) => Err(stop),
            (Ok(a), Ok(b)) => self.merge(condition, yes_state, &a, &b),
            (Err(Stop::Return(a)), Err(Stop::Return(b))) => {
                Err(Stop::Return(self.merge(condition, yes_state, &a, &b)?))
            }
            (Err(Stop::Return(value)), Ok(other)) => {
                self.exit(condition.to_owned(), yes_state, value)?;
                Ok(other)
            }
            (Ok(other), Err(Stop::Return(value))) => {
                let no_state = replace(&mut self.state, yes_state);
                self.exit(jinja::not(condition), no_state, value)?;
                Ok(other)
            }
            _ => Err(Stop::Undecided),
        }
    }

    pub fn guarded(&mut self, guard: Option<String>, way: Body<'_, 'a>) -> Outcome {
        let depth = self.out.guards.len();
        self.out.guards.extend(guard);
        let value = way(self);
        self.out.guards.truncate(depth);
        value
    }

    fn merge(&mut self, condition: &str, yes_state: State, yes: &str, no: &str) -> Outcome {
        self.state.merge(condition, yes_state, &mut self.holes)?;
        self.holes.choice(condition, yes, no)
    }

    fn exit(&mut self, condition: String, state: State, value: String) -> Outcome<()> {
        let Some(depth) = self.out.proc_guards else {
            return self
                .guarded(Some(condition), &mut |interp| interp.emit(Action::End).map(|()| String::new()))
                .map(drop);
        };
        let condition = jinja::all(&[&self.out.guards[depth..], &[condition]].concat());
        self.out.exits.push(Exit { condition, depth, state, value });
        Ok(())
    }

    /// Runs what `return` leaves: a proc or a sourced file.
    pub fn returnable(&mut self, inner: Body<'_, 'a>) -> Outcome {
        let outer = self.out.proc_guards.replace(self.out.guards.len());
        let first_exit = self.out.exits.len();
        let value = inner(self);
        self.out.proc_guards = outer;
        let exits = self.out.exits.split_off(first_exit);
        let (Ok(mut value) | Err(Stop::Return(mut value))) = value else { return value };
        for exit in exits.into_iter().rev() {
            value = self.merge(&exit.condition, exit.state, &exit.value, &value)?;
            self.out.held.push(exit.condition);
        }
        Ok(value)
    }

    /// Whether anything but the Tcl variable `except` still needs the scenario variable `name`.
    pub fn needs(&self, name: &str, except: Option<&str>) -> bool {
        let except = except.map(|name| self.state.locate(name));
        let in_state = |state: &State| {
            let excuses = [&state.xfail, &state.kfail].into_iter().flatten().filter_map(|excuse| excuse.when.as_ref());
            excuses.into_iter().any(|when| jinja::mentions(when, name))
                || state.frames.iter().enumerate().any(|(level, frame)| {
                    frame.vars.iter().any(|(key, value)| {
                        self.holes.mentions(value, name)
                            && !is_expects(key)
                            && !except.as_ref().is_some_and(|(l, k)| *l == level && k == key)
                    })
                })
        };
        in_state(&self.state)
            || self.out.exits.iter().any(|exit| {
                jinja::mentions(&exit.condition, name)
                    || self.holes.mentions(&exit.value, name)
                    || in_state(&exit.state)
            })
    }

    /// Whether a new value may go into the scenario variable `name`.
    pub fn is_free(&self, name: &str, replacing: Option<&str>) -> bool {
        jinja::is_name(name)
            && !self.out.held.iter().any(|held| jinja::mentions(held, name))
            && !self.needs(name, replacing)
    }

    /// A free scenario variable, named after the Tcl variable that its value will replace.
    pub fn fresh_name(&mut self, replacing: Option<&str>, otherwise: &str) -> String {
        let stem = jinja::stem(replacing.unwrap_or(otherwise));
        let names = std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}_{n}")));
        let name = names.into_iter().find(|name| self.is_free(name, replacing)).unwrap_or_default();
        self.hold(&name);
        name
    }

    /// Ends a turn of the `for` group over `name`: whatever outlives it keeps this turn's value.
    pub fn settle(&mut self, name: &str) -> Outcome<()> {
        let (states, values): (Vec<_>, Vec<_>) =
            self.out.exits.iter_mut().map(|exit| (&mut exit.state, &mut exit.value)).unzip();
        let frames = states.into_iter().chain([&mut self.state]).flat_map(|state| &mut state.frames);
        for value in frames.flat_map(|frame| frame.vars.values_mut()).chain(values) {
            if self.holes.mentions(value, name) {
                *value = self.holes.settle(value, name)?;
            }
        }
        Ok(())
    }

    pub fn hold(&mut self, name: &str) {
        self.out.held.push(name.to_owned());
    }

    /// Gives a scenario variable the value that it has until a reply sets it.
    pub fn declare(&mut self, name: &str, value: String) {
        self.scenario.vars.entry(name.to_owned()).or_insert(value);
    }
}
