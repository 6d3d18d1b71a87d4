//! Writing steps, and following both ways of a branch that a reply decides.

use std::mem::{replace, take};

use super::holes::{Kind, TAKEN_APART, is_about_holes};
use super::state::{Location, Session, State};
use super::{Application, Arg, Builtin, Interp, Outcome, Stop, done};
use crate::import::formula::{self, Formula, variable};
use crate::import::steps::{Action, Aside, Draft, Keep, Value};

/// A value that takes more bytes to write goes into a variable.
const LONG_VALUE: usize = 250;
/// A command runs at most two to the power of this many times.
const MOST_NESTED_SPLITS: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub enum Truth {
    Known(bool),
    /// True when this scenario expression is.
    When(Formula),
}

impl From<Formula> for Truth {
    fn from(condition: Formula) -> Self {
        if let Formula::Bool(value) = condition { Truth::Known(value) } else { Truth::When(condition) }
    }
}

impl From<Truth> for Formula {
    fn from(truth: Truth) -> Self {
        match truth {
            Truth::Known(value) => Formula::Bool(value),
            Truth::When(condition) => condition,
        }
    }
}

/// What a `return` leaves, and so how the steps after it are kept from running.
#[derive(Clone, Default, PartialEq)]
pub enum Leaves {
    /// With an `end` step.
    #[default]
    Script,
    /// With a `return` step. The variable, once there is one, tells which of them was taken.
    OwnProc { taken: Option<String> },
    /// With a `when` on each later step. This Tcl variable holds what `catch` gives.
    Catch { code: String },
    /// The same, for a library's proc, a sourced file or a turn.
    Other,
}

/// A `return` that is taken only when `condition` holds.
struct Exit<S> {
    condition: Formula,
    /// How many guards there were when its proc began. `None` if a `return` step skips what follows.
    depth: Option<usize>,
    state: State<S>,
    value: String,
}

#[derive(Default)]
pub struct Output<S> {
    /// The steps of the innermost open group.
    pub steps: Vec<Draft>,
    /// The conditions of the branches being followed.
    guards: Vec<Formula>,
    exits: Vec<Exit<S>>,
    /// The guards and exits that the open groups already carry.
    grouped: (usize, usize),
    pub(super) leaves: Leaves,
    /// How many guards and frames there were when what `return` leaves began.
    began: (usize, usize),
    /// Scenario variables that unfinished statements may still need.
    held: Vec<Formula>,
    /// Tcl values that have been read for a command or an operator that has not run yet.
    pub(super) waiting: Vec<String>,
    /// The Tcl variables that have been set or merged since the last statement ended.
    pub(super) changed: Vec<Location>,
    nested_splits: usize,
}

#[derive(Clone, Copy)]
pub struct Mark {
    steps: usize,
    exits: usize,
    held: usize,
    waiting: usize,
}

impl<S> Output<S> {
    pub fn mark(&self) -> Mark {
        Mark { steps: self.steps.len(), exits: self.exits.len(), held: self.held.len(), waiting: self.waiting.len() }
    }

    pub fn roll_back(&mut self, mark: Mark) {
        self.steps.truncate(mark.steps);
        self.exits.truncate(mark.exits);
    }

    pub fn release_names(&mut self, mark: Mark) {
        self.held.truncate(mark.held);
        self.waiting.truncate(mark.waiting);
    }

    /// What is known to hold at the next step.
    pub fn facts(&self) -> &[Formula] {
        &self.guards
    }

    pub fn is_guarded_by(&self, name: &str) -> bool {
        self.when().iter().any(|guard| guard.mentions(name))
    }

    /// The conditions under which the next step runs, within its group.
    pub fn when(&self) -> Vec<Formula> {
        // A condition may read what only the steps under an earlier one set, so they keep their order.
        let guards = self.guards.iter().cloned().enumerate().skip(self.grouped.0);
        let exits = self.exits[self.grouped.1..].iter().filter_map(|exit| {
            // It was taken in another arm of the same choice.
            let is_ruled_out = self
                .guards
                .get(exit.depth?)
                .is_some_and(|guard| guard.compared().is_some() && guard.decides(&exit.condition) == Some(false));
            (!is_ruled_out).then_some((exit.depth?, exit.condition.negated()))
        });
        let mut conditions: Vec<_> = exits.chain(guards).collect();
        conditions.sort_by_key(|(depth, _)| *depth);
        let mut all = Vec::new();
        for (_, condition) in conditions {
            if !all.contains(&condition) {
                all.push(condition);
            }
        }
        all
    }
}

/// One way of a branch.
pub type Body<'w, A> = &'w mut dyn FnMut(&mut Interp<A>) -> Outcome;

impl<A: Application> Interp<A> {
    pub(super) fn push(&mut self, mut step: Draft) {
        (step.when, step.origin) = (self.out.when(), Aside(self.origin()));
        step.comments.0.splice(..0, take(&mut self.comments));
        self.out.steps.push(step);
    }

    pub fn emit(&mut self, step: impl Into<Draft>) -> Outcome<()> {
        self.state.session.allows_step()?;
        self.spend(10)?;
        self.push(step.into());
        Ok(())
    }

    /// Sets a scenario variable. That does not involve the debugger, so it can be done at any time.
    pub fn emit_let(&mut self, name: &str, formula: Formula) -> Outcome<()> {
        self.spend(10)?;
        self.push(Action::Let(vec![(name.into(), formula)]).into());
        Ok(())
    }

    /// Computes `formula` once, into a new variable that is named after `stem`.
    pub fn stored(&mut self, stem: &str, formula: Formula) -> Outcome<Formula> {
        let name = self.fresh_name(None, stem);
        self.emit_let(&name, formula).map(|()| variable(&name))
    }

    /// Keeps values from growing with each branch that they pass.
    pub(super) fn store_long_values(&mut self) -> Outcome<()> {
        for location in take(&mut self.out.changed) {
            let Some(value) = self.state.at(&location).cloned() else { continue };
            let is_long = self.holes.size(&value) > value.len() + LONG_VALUE && !self.loops.carries(&location);
            let kind = is_long.then(|| self.holes.kind_of(&value)).flatten();
            let Some((kind, Ok(formula))) = kind.map(|kind| (kind, self.formula_of(&value, kind))) else { continue };
            let stored = self.stored(&formula::stem(&location.1), formula)?;
            let value = self.holes.reply(stored, kind)?;
            self.state.put(&location, value, true);
        }
        Ok(())
    }

    /// An expression for `value`, which a variable of this kind can hold.
    pub(super) fn formula_of(&self, value: &str, kind: Kind) -> Outcome<Formula> {
        match kind {
            Kind::Integer => self.as_integer(value),
            Kind::Digits | Kind::Text => self.holes.as_text(&A::with_paths(self, value)),
            Kind::List => self.holes.as_list(value),
            Kind::Table => self.holes.container(value, kind).ok_or_else(|| Stop::Todo(TAKEN_APART.into())),
        }
    }

    /// Runs `inner` and returns the steps that it wrote, in an unnamed group.
    pub fn collect(&mut self, inner: Body<'_, A>) -> (Draft, Outcome) {
        let (when, comments, origin) = (self.out.when(), Aside(take(&mut self.comments)), Aside(self.origin()));
        let grouped = (self.out.guards.len(), self.out.exits.len());
        let outer = (take(&mut self.out.steps), replace(&mut self.out.grouped, grouped));
        let value = inner(self);
        self.out.grouped = outer.1;
        (Draft { when, comments, origin, ..Draft::group(replace(&mut self.out.steps, outer.0)) }, value)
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

    pub fn branch(&mut self, truth: Truth, yes: Body<'_, A>, no: Body<'_, A>) -> Outcome {
        let condition = Formula::from(truth);
        let decided = self.out.guards.iter().find_map(|guard| guard.decides(&condition));
        match decided.map_or(condition.into(), Truth::Known) {
            Truth::Known(true) => yes(self),
            Truth::Known(false) => no(self),
            Truth::When(condition) => {
                let otherwise = condition.negated();
                self.fork(&condition, &otherwise, yes, &mut |interp| interp.guarded(otherwise.clone(), no))
            }
        }
    }

    /// Follows both ways and merges their states. `no` is taken where `otherwise` holds, and must guard itself.
    pub fn fork(&mut self, condition: &Formula, otherwise: &Formula, yes: Body<'_, A>, no: Body<'_, A>) -> Outcome {
        self.spend(20)?;
        self.out.held.push(condition.clone());
        let (before, line, wanted) = (self.state.clone(), self.place.line, self.wanted);
        let first = self.guarded(condition.clone(), yes);
        let yes_state = replace(&mut self.state, before);
        if matches!(first, Err(Stop::Todo(_) | Stop::Exhausted | Stop::Undecided)) {
            return first;
        }
        (self.place.line, self.wanted) = (line, wanted);
        let second = no(self);
        self.place.line = line;
        match (first, second) {
            (_, Err(stop @ (Stop::Todo(_) | Stop::Exhausted))) => Err(stop),
            (Ok(a), Ok(b)) => self.merge(condition, yes_state, &a, &b),
            (Err(Stop::Return(a)), Err(Stop::Return(b))) => {
                Err(Stop::Return(self.merge(condition, yes_state, &a, &b)?))
            }
            (Err(Stop::Return(value)), Ok(other)) => self.exit(condition, yes_state, value).map(|()| other),
            (Ok(other), Err(Stop::Return(value))) => {
                let no_state = replace(&mut self.state, yes_state);
                self.exit(otherwise, no_state, value).map(|()| other)
            }
            _ => Err(Stop::Undecided),
        }
    }

    pub fn guarded(&mut self, guard: Formula, way: Body<'_, A>) -> Outcome {
        self.out.guards.push(guard);
        let value = way(self);
        self.out.guards.pop();
        value
    }

    /// Runs a builtin. If it cannot take a choice between two values, it runs once for each.
    pub fn on_each_way(&mut self, args: &[Arg], builtin: Builtin<A>) -> Outcome {
        let saved = self.save();
        self.holes.take_condition_in_the_way();
        let value = builtin(self, args);
        let is_about_holes = matches!(&value, Err(Stop::Todo(reason)) if is_about_holes(reason));
        let is_open = |condition: &Formula| self.out.guards.iter().all(|guard| guard.decides(condition).is_none());
        let may_split = is_about_holes && self.out.nested_splits < MOST_NESTED_SPLITS;
        let in_the_way = self.holes.take_condition_in_the_way();
        let Some(condition) = in_the_way.filter(|condition| may_split && is_open(condition)) else { return value };
        self.restore(saved);
        let way = |interp: &mut Self| {
            let decided = |arg: &Arg| match interp.holes.has_choice(arg) {
                true => arg.with_source(interp.holes.decided(arg, &interp.out.guards)),
                false => arg.clone(),
            };
            let args: Vec<_> = args.iter().map(decided).collect();
            interp.on_each_way(&args, builtin)
        };
        self.out.nested_splits += 1;
        let value = self.branch(Truth::When(condition), &mut { way }, &mut { way });
        self.out.nested_splits -= 1;
        // No command further out need try the same again.
        self.holes.take_condition_in_the_way();
        value
    }

    fn merge(&mut self, condition: &Formula, yes_state: State<A::Session>, yes: &str, no: &str) -> Outcome {
        let merged = self.state.merge(condition, yes_state, &mut self.holes)?;
        self.out.changed.extend(merged);
        self.holes.choice(condition, yes, no)
    }

    fn exit(&mut self, condition: &Formula, mut state: State<A::Session>, value: String) -> Outcome<()> {
        let facts = [condition.negated()];
        self.state.edit_symbolic(|value| Ok(self.holes.decided(value, &facts)))?;
        let (guards, frames) = self.out.began;
        state.frames.truncate(frames);
        let exit = match self.out.leaves.clone() {
            Leaves::Script => return self.emit_when(condition, Action::End),
            Leaves::OwnProc { taken } => {
                // The way that leaves is not among the exits yet, and the variable must not be one that it needs.
                state.symbolic().map(|(.., text)| text).chain([&value]).for_each(|text| self.hold_value(text));
                self.hold(condition.clone());
                let name = taken.unwrap_or_else(|| self.fresh_name(None, "returned"));
                let number = Formula::Integer(self.out.exits.len() as i128 + 1);
                self.emit_when(condition, Action::Let(vec![(name.clone(), number.clone())]))?;
                self.emit_when(condition, Action::Return)?;
                self.keep_running_proc(Keep::Always);
                let condition = variable(&name).op("==", number);
                self.out.leaves = Leaves::OwnProc { taken: Some(name) };
                Exit { condition, depth: None, state, value }
            }
            Leaves::Catch { .. } | Leaves::Other => {
                let condition = formula::all(self.out.guards[guards..].iter().chain([condition]).cloned());
                Exit { condition, depth: Some(guards), state, value }
            }
        };
        self.out.exits.push(exit);
        Ok(())
    }

    fn emit_when(&mut self, condition: &Formula, action: Action) -> Outcome<()> {
        self.guarded(condition.clone(), &mut |interp| interp.emit(action.clone()).and_then(|()| done())).map(drop)
    }

    /// Runs what `return` leaves. The first `frames` frames outlive it.
    pub(super) fn returnable_as(&mut self, leaves: Leaves, frames: usize, inner: Body<'_, A>) -> Outcome {
        let outer =
            (replace(&mut self.out.leaves, leaves), replace(&mut self.out.began, (self.out.guards.len(), frames)));
        let first_exit = self.out.exits.len();
        let value = inner(self);
        let leaves = replace(&mut self.out.leaves, outer.0);
        self.out.began = outer.1;
        let exits = self.out.exits.split_off(first_exit);
        let (Ok(mut value) | Err(Stop::Return(mut value))) = value else { return value };
        if let Leaves::OwnProc { taken: Some(name) } = leaves {
            self.emit_let(&name, Formula::Integer(0))?;
        }
        for exit in exits.into_iter().rev() {
            value = self.merge(&exit.condition, exit.state, &exit.value, &value)?;
            self.out.held.push(exit.condition);
        }
        Ok(value)
    }

    pub fn returnable(&mut self, inner: Body<'_, A>) -> Outcome {
        self.returnable_as(Leaves::Other, self.state.frames.len(), inner)
    }

    /// Runs a body that a `return` leaves, and no more than that, even inside a loop.
    pub fn as_own_proc(&mut self, inner: Body<'_, A>) -> Outcome {
        let outer_loop = self.loops.current.take();
        let value = self.returnable(inner);
        self.loops.current = outer_loop;
        value
    }

    /// Runs `body`, and then does `clean_up` on every way that leads out of it.
    pub fn finally(&mut self, body: Body<'_, A>, clean_up: impl Fn(&mut State<A::Session>)) -> Outcome {
        let first_exit = self.out.exits.len();
        let value = body(self);
        let level = self.state.level;
        let exits = self.out.exits.iter_mut().skip(first_exit).map(|exit| &mut exit.state);
        for state in exits.chain([&mut self.state]) {
            // The frame of a proc that has returned is gone, and so are the variables in it.
            let (frames, own_level) = (state.frames.len(), replace(&mut state.level, level));
            if level >= frames {
                state.frames.resize(level + 1, Default::default());
            }
            clean_up(state);
            state.frames.truncate(frames);
            state.level = own_level;
        }
        value
    }

    /// Whether anything but the Tcl variable `except` still needs the scenario variable `name`.
    pub fn needs(&self, name: &str, except: Option<&str>) -> bool {
        let except = except.map(|name| self.state.locate(name));
        self.state.needs(name, except.as_ref(), &self.holes)
            || self.out.exits.iter().any(|exit| {
                exit.condition.mentions(name)
                    || self.holes.mentions(&exit.value, name)
                    || exit.state.needs(name, except.as_ref(), &self.holes)
            })
    }

    pub(super) fn is_waited_for(&self, name: &str) -> bool {
        self.out.waiting.iter().any(|value| self.holes.mentions(value, name))
    }

    /// Runs `inner`, during which `values` and the values that it reads must keep their meaning.
    pub fn keeping<T>(&mut self, values: Vec<String>, inner: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.out.waiting.len();
        self.out.waiting.extend(values);
        let value = inner(self);
        self.out.waiting.truncate(before);
        value
    }

    /// A free scenario variable, named after the Tcl variable that its value will replace.
    pub fn fresh_name(&mut self, replacing: Option<&str>, otherwise: &str) -> String {
        let is_free = |name: &str| {
            formula::is_name(name)
                && !self.out.held.iter().chain(&self.out.guards).any(|held| held.mentions(name))
                && !self.loops.uses(name)
                && !self.is_waited_for(name)
                && !self.needs(name, replacing)
        };
        let name = formula::free_name(&formula::stem(replacing.unwrap_or(otherwise)), is_free);
        self.hold(variable(&name));
        name
    }

    /// Keeps the variables of `formula` from being used for anything else, until the statement ends.
    pub fn hold(&mut self, formula: Formula) {
        self.out.held.push(formula);
    }

    /// The same for the variables that a Tcl value needs.
    pub(super) fn hold_value(&mut self, value: &str) {
        self.out.held.extend(self.holes.formulas_in(value));
    }

    /// Gives a scenario variable the value that it has until a reply sets it.
    pub fn declare(&mut self, name: &str, value: Value) {
        self.scenario.vars.entry(name.to_owned()).or_insert(value);
    }
}
