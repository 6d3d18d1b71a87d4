//! Loops whose turns a reply decides. They stay loops in the scenario, and the Tcl variables that
//! a turn changes become scenario variables, set by `let`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::replace;

use super::holes::Kind;
use super::state::{Location, State};
use super::{Body, Interp, Outcome, Stop, Truth, done, todo};
use crate::import::jinja;
use crate::import::steps::{Action, Draft, Each};

/// A scenario has no endless loop, so one that waits for something gives up after this many turns.
const MAX_TURNS: usize = 10_000;
const MAX_TRIALS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Goes on until `break`.
    Tcl,
    /// Goes on only after `exp_continue`.
    Expect,
}

#[derive(Clone, Copy)]
pub struct Loop {
    id: usize,
    style: Style,
    /// No unrolled loop lies between it and the running command.
    innermost: bool,
}

impl Loop {
    /// A loop keeps its own state in Tcl variables, so that branches merge it like any other.
    fn flag(self, name: &str) -> String {
        format!("::loop {name} {}", self.id)
    }
}

/// What each changed variable can hold; `None` if no scenario variable can stand for it.
type Kinds = BTreeMap<Location, Option<Kind>>;

#[derive(Default)]
pub struct Loops {
    /// The loop that the running proc is in a turn of.
    pub current: Option<Loop>,
    open: usize,
    /// The Tcl variables that live in scenario variables for now.
    carried: BTreeMap<Location, (String, Kind)>,
    /// What the carried variables have been given.
    assigned: Kinds,
    /// The variables that `lappend` has been used on.
    pub lists: BTreeSet<Location>,
}

impl Loops {
    pub fn carries(&self, location: &Location) -> bool {
        self.carried.contains_key(location)
    }
}

fn widen(kinds: &mut Kinds, location: &Location, kind: Option<Kind>) {
    let known = kinds.entry(location.clone()).or_insert(kind);
    *known = known.zip(kind).map(|(a, b)| a.max(b));
}

impl<'a> Interp<'a> {
    /// Runs `turns`, then `afterwards` with whether the loop was still going when they ran out.
    pub fn with_loop(
        &mut self,
        style: Style,
        turns: &mut dyn FnMut(&mut Self, Loop) -> Outcome<()>,
        afterwards: &mut dyn FnMut(&mut Self, Truth) -> Outcome,
    ) -> Outcome {
        let this = Loop { id: self.loops.open, style, innermost: true };
        let flags = [("going", "1"), ("returned", "0"), ("result", "0")].map(|(name, value)| (this.flag(name), value));
        for (flag, value) in &flags {
            self.state.set(flag, (*value).into());
        }
        self.loops.open += 1;
        // A part that cannot be converted spoils the whole loop.
        let strict = replace(&mut self.all_or_nothing, true);
        let outcome = turns(self, this);
        (self.all_or_nothing, self.loops.open) = (strict, this.id);
        let [going, returned, result] = flags.map(|(flag, _)| {
            let value = self.read(&flag);
            self.state.unset(&flag);
            value
        });
        outcome?;
        let (going, returned, result) = (self.truth(&going?)?, self.truth(&returned?)?, result?);
        self.branch(returned, &mut |interp| interp.leave_proc(&result), &mut |interp| afterwards(interp, going.clone()))
    }

    pub fn is_going(&self, this: Loop) -> Outcome<Truth> {
        self.truth(&self.read(&this.flag("going"))?)
    }

    /// Evaluates one turn.
    pub fn take_turn(&mut self, this: Loop, body: Body<'_, 'a>) -> Outcome {
        let outer = self.loops.current.replace(this);
        let value = self.returnable(&mut |interp| {
            body(interp)?;
            if this.style == Style::Expect { interp.write(&this.flag("going"), "0".into()) } else { done() }
        });
        self.loops.current = outer;
        match value {
            Err(Stop::Break | Stop::Continue | Stop::Undecided) => todo("an arm leaves the loop around it"),
            other => other,
        }
    }

    /// Runs a loop that is unrolled, to which `break` and `continue` then belong.
    pub fn unrolled(&mut self, turns: Body<'_, 'a>) -> Outcome {
        let outer = self.loops.current;
        self.loops.current = outer.map(|outer| Loop { innermost: false, ..outer });
        let value = turns(self);
        self.loops.current = outer;
        value
    }

    /// `break`, `continue` or `exp_continue`.
    pub fn leave_turn(&mut self, style: Style, stop: Stop) -> Outcome {
        match self.loops.current.filter(|this| this.innermost && this.style == style) {
            Some(this) if matches!(stop, Stop::Break) => drop(self.write(&this.flag("going"), "0".into())?),
            Some(_) => {}
            None => return Err(stop),
        }
        Err(Stop::Return(String::new()))
    }

    /// `return`. Inside a turn it ends the loop, and the proc is left after that.
    pub fn leave_proc(&mut self, value: &str) -> Outcome {
        if let Some(this) = self.loops.current {
            for (name, value) in [("result", value), ("returned", "1"), ("going", "0")] {
                self.write(&this.flag(name), value.into())?;
            }
        }
        Err(Stop::Return(value.into()))
    }

    /// Writes a loop that takes turns until one ends it. `body` is given the turn's number.
    pub fn repeat_until_left(&mut self, this: Loop, body: &mut dyn FnMut(&mut Self, &str) -> Outcome) -> Outcome<()> {
        self.repeat_over(this, "turn", &format!("range({MAX_TURNS})"), body)?;
        let mut overrun = |interp: &mut Self| interp.invoke_with("fail", &["a loop ends within 10,000 turns"]);
        match self.is_going(this)? {
            Truth::Known(true) => todo("nothing ends a loop"),
            going => self.branch(going, &mut overrun, &mut |_| done()).map(drop),
        }
    }

    /// Writes a loop over the scenario expression `list`. `body` is given the item's variable.
    ///
    /// Which variables a turn changes is found by trial, until carrying them brings up no more.
    pub fn repeat_over(
        &mut self,
        this: Loop,
        item: &str,
        list: &str,
        body: &mut dyn FnMut(&mut Self, &str) -> Outcome,
    ) -> Outcome<()> {
        // A variable that starts with `_` stays out of the results' names.
        let item = format!("{}{item}", "_".repeat(this.id + 1));
        self.hold(list);
        let mut kinds = Kinds::new();
        for _ in 0..MAX_TRIALS {
            let (saved, outer) = (self.save(), self.loops.carried.clone());
            let tried = self.try_loop(this, &kinds, &mut |interp| body(interp, &item));
            self.loops.carried = outer;
            let (mut group, found) = tried?;
            if found == kinds {
                if let Action::Group { each, .. } = &mut group.action {
                    *each = Some((item, Each::Expression(list.into())));
                }
                self.add_group(group);
                return Ok(());
            }
            self.restore(saved);
            kinds = found;
        }
        todo("too much depends on replies")
    }

    /// The loop's steps if it carries `kinds`, and what it then turns out to need.
    fn try_loop(&mut self, this: Loop, kinds: &Kinds, body: Body<'_, 'a>) -> Outcome<(Draft, Kinds)> {
        for (location, kind) in kinds {
            self.carry(location, *kind)?;
        }
        let start = self.state.clone();
        let (group, value) = self.collect(&mut |interp| {
            let (turn, value) = interp.collect(&mut |interp| interp.take_turn(this, body));
            match interp.truth(start.get(&this.flag("going")).map_or("1", String::as_str))? {
                Truth::When(going) => interp.add_group(Draft { when: vec![going], ..turn }),
                Truth::Known(_) => interp.add_steps_of(turn),
            }
            value
        });
        value?;
        let end = replace(&mut self.state, start);
        if !end.has_session_of(&self.state) {
            return todo("a reply decides how often the debugger is started or a failure is expected");
        }
        Ok((group, self.changes(kinds, &end)))
    }

    fn changes(&self, kinds: &Kinds, end: &State) -> Kinds {
        let mut found = kinds.clone();
        for location in self.state.differences(end) {
            if self.loops.carried.contains_key(&location) && end.at(&location).is_some() {
                continue;
            }
            let values = [self.state.at(&location), end.at(&location)];
            for value in values.into_iter().flatten() {
                let is_list = self.loops.lists.contains(&location);
                widen(&mut found, &location, if is_list { Some(Kind::List) } else { self.holes.kind_of(value) });
            }
            if end.at(&location).is_none() {
                widen(&mut found, &location, None);
            }
        }
        for (location, kind) in self.loops.assigned.iter().filter(|(location, _)| kinds.contains_key(location)) {
            if kinds[location] != Some(Kind::List) {
                widen(&mut found, location, *kind);
            }
        }
        found
    }

    /// Moves a Tcl variable into a scenario variable.
    fn carry(&mut self, location: &Location, kind: Option<Kind>) -> Outcome<()> {
        let before = self.state.at(location).cloned();
        let value = match kind {
            None => self.holes.unknown("a value depends on how often a loop ran")?,
            Some(kind) => {
                let name = self.fresh_name(None, &jinja::stem(&location.1));
                let start = before.as_deref().unwrap_or(if kind == Kind::Integer { "0" } else { "" });
                self.emit_let(&name, self.expression_of(start, kind)?)?;
                self.loops.assigned.remove(location);
                self.loops.carried.insert(location.clone(), (name.clone(), kind));
                self.holes.reply(name, kind)?
            }
        };
        self.state.put(location, value, before.is_some());
        Ok(())
    }

    fn expression_of(&self, value: &str, kind: Kind) -> Outcome {
        match kind {
            Kind::Integer => self.as_integer(value),
            Kind::Digits | Kind::Text => self.holes.as_text(value),
            Kind::List => self.holes.as_list(value),
        }
    }

    pub(super) fn emit_let(&mut self, name: &str, expression: String) -> Outcome<()> {
        self.emit(Action::Let(vec![(name.into(), expression)]))
    }

    /// Writes the `let` for a carried variable, and returns the value that the script goes on with.
    pub(super) fn write_through(&mut self, variable: &str, value: String) -> Outcome {
        let location = self.state.locate(variable);
        let Some((name, kind)) = self.loops.carried.get(&location).cloned() else { return Ok(value) };
        let new_kind = self.holes.kind_of(&value);
        widen(&mut self.loops.assigned, &location, new_kind);
        if kind != Kind::List && new_kind.is_none_or(|new_kind| new_kind > kind) {
            // The next trial has room for it.
            return Ok(value);
        }
        if self.out.is_guarded_by(&name) || self.needs(&name, Some(variable)) {
            return todo("a loop changes a variable whose old value is still needed");
        }
        self.emit_let(&name, self.expression_of(&value, kind)?)?;
        let is_constant = kind != Kind::List && self.holes.known(&value).is_ok();
        if is_constant { Ok(value) } else { self.holes.reply(name, kind) }
    }

    /// Keeps a condition's answer, if its branches could change what it reads.
    pub(super) fn pinned(&mut self, truth: Truth) -> Outcome<Truth> {
        match truth {
            Truth::When(condition)
                if self.loops.carried.values().any(|(name, _)| jinja::mentions(&condition, name)) =>
            {
                let name = self.fresh_name(None, "holds");
                self.emit_let(&name, condition).map(|()| Truth::When(name))
            }
            other => Ok(other),
        }
    }
}
