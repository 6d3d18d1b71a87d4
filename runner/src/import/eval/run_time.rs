//! Loops whose turns a reply decides. They stay loops in the scenario, and the Tcl variables that
//! a turn changes become scenario variables, set by `let`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::replace;

use super::holes::Kind;
use super::state::{Location, Session, State, TABLE, flag_of, is_flag};
use super::{Application, Arg, Body, Builtin, Interp, Outcome, Stop, Truth, done, todo};
use crate::import::formula::{Formula, variable};
use crate::import::steps::{Action, Draft, Repeat};

const MAX_TRIALS: usize = 10;
const STILL_NEEDED: &str = "a loop changes a variable whose old value is still needed";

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

/// How often a loop goes round.
#[derive(Clone)]
pub enum Turns {
    /// For each item of the list, which is in the scenario variable of that name.
    Each(String, Formula),
    UntilLeft,
}

impl Loop {
    pub fn further_out(self) -> Loop {
        Loop { innermost: false, ..self }
    }

    /// A variable that starts with `_` stays out of the results' names.
    pub fn item_name(self, stem: &str) -> String {
        format!("{}{stem}", "_".repeat(self.id + 1))
    }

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
    /// How many loops are being written out turn by turn.
    pub unrolled: usize,
    open: usize,
    running: usize,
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

    /// Whether a loop that the scenario runs is open.
    pub fn is_in_turn(&self) -> bool {
        self.running > 0
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.carried.values().any(|(name, _)| name == variable)
    }
}

fn widen(kinds: &mut Kinds, location: &Location, kind: Option<Kind>) {
    let known = kinds.entry(location.clone()).or_insert(kind);
    *known = known.zip(kind).map(|(a, b)| a.max(b));
}

impl<A: Application> Interp<A> {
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
        self.hold(going.clone().into());
        self.branch(returned, &mut |interp| interp.leave_proc(&result), &mut |interp| afterwards(interp, going.clone()))
    }

    pub fn is_going(&self, this: Loop) -> Outcome<Truth> {
        self.truth(self.state.get(&this.flag("going")).map_or("1", String::as_str))
    }

    /// Evaluates one turn.
    pub fn take_turn(&mut self, this: Loop, body: Body<'_, A>) -> Outcome {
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
            self.hold(self.holes.as_text(value).unwrap_or(Formula::Bool(true)));
            for (name, value) in [("result", value), ("returned", "1"), ("going", "0")] {
                self.write(&this.flag(name), value.into())?;
            }
        }
        Err(Stop::Return(value.into()))
    }

    /// Writes a loop that the scenario runs.
    ///
    /// Which variables a turn changes is found by trial, until carrying them brings up no more.
    pub fn repeat_over(&mut self, this: Loop, turns: Turns, body: Body<'_, A>) -> Outcome<()> {
        // A turn must not put anything else into a variable that a later turn still reads.
        let mut outside = Vec::new();
        for (.., value) in self.state.symbolic() {
            outside.extend(self.holes.formulas_in(value));
        }
        outside.into_iter().for_each(|formula| self.hold(formula));
        if let Turns::Each(_, list) = &turns {
            self.hold(list.clone());
        }
        let mut kinds = Kinds::new();
        for _ in 0..MAX_TRIALS {
            let (saved, outer) = (self.save(), self.loops.carried.clone());
            self.loops.running += 1;
            let tried = self.try_loop(this, &kinds, body);
            self.loops.running -= 1;
            self.loops.carried = outer;
            let (turn, mut found) = tried?;
            // An index may be a constant only because its variable is not carried yet.
            let is_element = |(_, key): &Location| key.contains('(') && !key.ends_with(TABLE);
            if found.keys().any(|location| !is_element(location) && !kinds.contains_key(location)) {
                found.retain(|location, _| !is_element(location) || kinds.contains_key(location));
            }
            if found == kinds {
                return self.add_loop(this, turns, turn);
            }
            self.restore(saved);
            kinds = found;
        }
        todo("too much depends on replies")
    }

    fn add_loop(&mut self, this: Loop, turns: Turns, mut group: Draft) -> Outcome<()> {
        let going = self.is_going(this)?;
        let Action::Group { repeat, steps } = &mut group.action else { return Ok(()) };
        match (turns, going) {
            (Turns::UntilLeft, Truth::Known(_)) => return todo("nothing ends a loop"),
            (Turns::UntilLeft, Truth::When(going)) => *repeat = Some(Repeat::While(going)),
            (Turns::Each(item, list), going) => {
                *repeat = Some(Repeat::List(item, list));
                if let (Truth::When(going), false) = (going, steps.is_empty()) {
                    let turn = Draft::group(std::mem::take(steps));
                    steps.push(Draft { when: vec![going], origin: group.origin.clone(), ..turn });
                }
            }
        }
        self.add_group(group);
        Ok(())
    }

    /// One turn's steps if the loop carries `kinds`, and what it then turns out to need.
    fn try_loop(&mut self, this: Loop, kinds: &Kinds, body: Body<'_, A>) -> Outcome<(Draft, Kinds)> {
        for (location, kind) in kinds {
            self.carry(location, *kind)?;
        }
        let start = self.state.clone();
        let (group, value) = self.collect(&mut |interp| interp.take_turn(this, body));
        value?;
        let end = replace(&mut self.state, start);
        if !end.session.is_like(&self.state.session) || !end.procs.is_like(&self.state.procs) {
            return todo("a reply decides how often the debugger is started or a failure is expected");
        }
        for (level, key) in self.state.differences(&end).iter().filter(|(_, key)| A::Session::is_transient(key)) {
            self.state.frame(*level).vars.remove(key);
        }
        Ok((group, self.changes(kinds, &end)))
    }

    fn changes(&self, kinds: &Kinds, end: &State<A::Session>) -> Kinds {
        let mut found = kinds.clone();
        let is_lasting = |key: &str| !A::Session::is_transient(key) && !is_flag(key);
        for location in self.state.differences(end).into_iter().filter(|(_, key)| is_lasting(key)) {
            if self.loops.carried.contains_key(&location) && end.at(&location).is_some() {
                continue;
            }
            let values = [self.state.at(&location), end.at(&location)];
            for value in values.into_iter().flatten() {
                let is_list = self.loops.lists.contains(&location) && !location.1.ends_with(TABLE);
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
        let before = match kind {
            Some(Kind::Table) => Some(self.state.frames[location.0].table(&location.1, &mut self.holes)?),
            _ => self.state.at(location).cloned(),
        };
        let value = match kind {
            None => self.holes.unknown("a value depends on how often a loop ran")?,
            Some(kind) => {
                let stem =
                    location.1.trim_end_matches(TABLE).trim_end_matches(|c: char| c == ' ' || c.is_ascii_digit());
                let name = self.fresh_name(None, stem.rsplit(' ').next().unwrap_or(stem));
                let start = before.as_deref().unwrap_or(if kind == Kind::Integer { "0" } else { "" });
                self.emit_let(&name, self.formula_of(start, kind)?)?;
                self.loops.assigned.remove(location);
                self.loops.carried.insert(location.clone(), (name.clone(), kind));
                self.holes.reply(variable(&name), kind)?
            }
        };
        self.state.put(location, value, before.is_some());
        // Any turn may set it, so its flag is carried too.
        let was_set = self.state.take_doubt(location).or(before.is_none().then(|| "0".into()));
        if let Some(was_set) = was_set.filter(|_| kind.is_some_and(|kind| kind < Kind::Table)) {
            let name = self.fresh_name(None, &format!("has_{}", location.1));
            self.emit_let(&name, self.as_integer(&was_set)?)?;
            let is_set = self.holes.reply(variable(&name), Kind::Integer)?;
            self.state.put_doubt(location, is_set);
            self.loops.carried.insert(flag_of(location), (name, Kind::Integer));
        }
        Ok(())
    }

    /// Writes the `let` for a carried variable, and returns the value that the script goes on with.
    pub(super) fn write_through(&mut self, location: &Location, value: String) -> Outcome {
        let Some((name, kind)) = self.loops.carried.get(location).cloned() else { return Ok(value) };
        let new_kind = self.holes.kind_of(&value);
        widen(&mut self.loops.assigned, location, new_kind);
        if kind != Kind::List && new_kind.is_none_or(|new_kind| new_kind > kind) {
            // The next trial has room for it.
            return Ok(value);
        }
        if self.out.is_guarded_by(&name) || self.is_waited_for(&name) || self.state.session.needs(&name, &self.holes) {
            return todo(STILL_NEEDED);
        }
        if self.state.needs(&name, Some(location), &self.holes) {
            let old = self.stored(&format!("old_{name}"), variable(&name))?.to_string();
            self.state.edit_symbolic(|text| self.holes.renamed(text, &name, &old))?;
        }
        self.emit_let(&name, self.formula_of(&value, kind)?)?;
        if let Some((is_set, _)) = self.loops.carried.get(&flag_of(location)).cloned() {
            self.emit_let(&is_set, Formula::Integer(1))?;
        }
        // Such a value stays the same for the rest of the turn, so conditions on it need not be pinned.
        let is_item = |formula: &Formula| formula.variables().iter().all(|name| name.starts_with('_'));
        let is_steady = kind < Kind::List && self.holes.formulas_in(&value).iter().all(is_item);
        if is_steady && (self.holes.is_known(&value) || self.holes.whole(&value).is_some()) {
            Ok(value)
        } else {
            self.holes.reply(variable(&name), kind)
        }
    }

    /// Runs a builtin that may set the very variables that its arguments came from. If it does, it gets copies.
    pub(super) fn with_steady_arguments(&mut self, args: &[Arg], builtin: Builtin<A>) -> Outcome {
        let run = |interp: &mut Self, args: &[Arg]| {
            let values = args.iter().filter(|arg| !arg.is_ascii()).map(|arg| arg.text.clone()).collect();
            interp.keeping(values, |interp| interp.run_builtin(args, builtin))
        };
        let is_in_args = |name: &&String| args.iter().any(|arg| self.holes.mentions(arg, name));
        let carried = Vec::from_iter(self.loops.carried.values().map(|(name, _)| name).filter(is_in_args).cloned());
        if carried.is_empty() {
            return run(self, args);
        }
        let saved = self.save();
        match run(self, args) {
            Err(Stop::Todo(reason)) if reason.ends_with(STILL_NEEDED) => self.restore(saved),
            other => return other,
        }
        let mut args = args.to_vec();
        for name in carried {
            let copy = self.stored(&format!("old_{name}"), variable(&name))?.to_string();
            for arg in args.iter_mut().filter(|arg| !arg.is_ascii()) {
                *arg = arg.with_source(self.holes.renamed(arg, &name, &copy)?);
            }
        }
        run(self, &args)
    }

    /// Keeps a condition's answer, if its branches could change what it reads.
    pub(super) fn pinned(&mut self, truth: Truth) -> Outcome<Truth> {
        match truth {
            Truth::When(condition) if condition.variables().iter().any(|name| self.loops.uses(name)) => {
                self.stored("holds", condition).map(Truth::When)
            }
            other => Ok(other),
        }
    }
}
