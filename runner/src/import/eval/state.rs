//! All that a branch on a reply must copy and later merge: Tcl's variables and procs, and the application's session.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::definitions::Procs;
use super::holes::{Holes, Kind};
use super::stop::{Outcome, flag, todo};
use crate::import::formula::{self, Form, Formula};

/// The index under which an array keeps all its elements, once a reply has named one of them.
pub const TABLE: &str = "( table)";

/// Before a variable's key, it makes that of the flag which says whether the variable was set.
const IS_SET: &str = "is set ";

/// What the application's commands remember along one way through the script.
pub trait Session: Clone + Default {
    /// Becomes the session that is `yes` where `condition` holds, and itself elsewhere.
    fn merge(&mut self, condition: &Formula, yes: Self, holes: &mut Holes) -> Outcome<()>;
    /// Whether a loop may go round from `self` to `other`.
    fn is_like(&self, other: &Self) -> bool;
    fn needs(&self, variable: &str, holes: &Holes) -> bool;
    /// Refuses a step that cannot be written just now.
    fn allows_step(&self) -> Outcome<()>;
    /// Drops what a statement that was not converted would have used up.
    fn skip_statement(&mut self);
    /// Whether the application's commands set this Tcl variable anew each time, so that no loop need carry it.
    fn is_transient(variable: &str) -> bool;
}

#[derive(Clone, Default)]
pub struct Frame {
    /// An array element is kept under `name(index)`.
    pub vars: BTreeMap<String, String>,
    /// From `global` and `upvar`: the frame and the name that a local name stands for.
    pub links: BTreeMap<String, Location>,
    /// Variables that exist only if a reply went one way.
    pub uncertain: BTreeSet<String>,
    pub caller: usize,
    /// With `::` after it, unless it is the global one.
    pub namespace: String,
    /// It is that of `namespace eval`, whose variables are the namespace's.
    pub is_namespace: bool,
}

/// The frame and the key under which a variable is kept.
pub type Location = (usize, String);

#[derive(Clone, Default)]
pub struct State<S> {
    /// Shared with the other ways of a branch until they are changed.
    pub frames: Vec<Rc<Frame>>,
    /// The frame whose variables are in reach; `uplevel` moves it.
    pub level: usize,
    pub procs: Procs,
    pub session: S,
}

/// Whether this is the key of a flag that says whether a variable was set.
pub fn is_flag(key: &str) -> bool {
    key.starts_with(IS_SET)
}

pub fn flag_of((frame, key): &Location) -> Location {
    (*frame, format!("{IS_SET}{key}"))
}

impl Frame {
    fn elements(&self, array: &str) -> Vec<(String, String)> {
        let start = format!("{array}(");
        let elements = self.vars.range(start.clone()..).take_while(|(name, _)| name.starts_with(&start));
        let index = |name: &str| Some(name[start.len()..].strip_suffix(')')?.to_owned());
        elements
            .filter(|(name, _)| !name.ends_with(TABLE))
            .filter_map(|(name, value)| Some((index(name)?, value.clone())))
            .collect()
    }

    /// 1 or 0, or a choice between them.
    fn is_set(&self, key: &str) -> &str {
        let own = if self.vars.contains_key(key) { "1" } else { "0" };
        self.vars.get(&format!("{IS_SET}{key}")).map_or(own, String::as_str)
    }

    /// The array whose table is kept at `key`, as one value.
    pub fn table(&self, key: &str, holes: &mut Holes) -> Outcome {
        if let Some(table) = self.vars.get(key) {
            return Ok(table.clone());
        }
        let array = key.trim_end_matches(TABLE);
        let mut entries = Vec::new();
        for (index, value) in self.elements(array) {
            if holes.kind_of(&value).is_none() || self.uncertain.contains(&format!("{array}({index})")) {
                return todo("a reply names an element of an array that holds patterns");
            }
            entries.extend([formula::text(&index), holes.as_text(&value)?]);
        }
        holes.reply(Formula::Apply(Form::Table, entries), Kind::Table)
    }
}

impl<S: Session> State<S> {
    pub fn frame(&mut self, level: usize) -> &mut Frame {
        Rc::make_mut(&mut self.frames[level])
    }

    pub fn locate(&self, name: &str) -> Location {
        if let Some(global) = name.strip_prefix("::") {
            return (0, global.into());
        }
        let (base, index) = name.split_at(name.find('(').unwrap_or(name.len()));
        let frame = &self.frames[self.level];
        match frame.links.get(base) {
            Some((frame, base)) => (*frame, format!("{base}{index}")),
            None if base.contains("::") => (0, name.into()),
            None if frame.is_namespace && self.frames[0].vars.contains_key(name) => (0, name.into()),
            None if frame.is_namespace => (0, format!("{}{name}", frame.namespace)),
            None => (self.level, name.into()),
        }
    }

    pub fn get(&self, name: &str) -> Option<&String> {
        self.at(&self.locate(name))
    }

    pub fn set(&mut self, name: &str, value: String) {
        let (level, key) = self.locate(name);
        if self.frames[level].vars.get(&key) != Some(&value) || self.frames[level].uncertain.contains(&key) {
            let frame = self.frame(level);
            if frame.uncertain.remove(&key) {
                frame.vars.remove(&format!("{IS_SET}{key}"));
            }
            frame.vars.insert(key, value);
        }
    }

    pub fn at(&self, (frame, key): &Location) -> Option<&String> {
        self.frames.get(*frame)?.vars.get(key)
    }

    pub fn put(&mut self, (level, key): &Location, value: String, surely_exists: bool) {
        let frame = self.frame(*level);
        frame.vars.insert(key.clone(), value);
        if !surely_exists {
            frame.uncertain.insert(key.clone());
        }
    }

    /// The variables that `other` has another value for.
    pub fn differences(&self, other: &Self) -> BTreeSet<Location> {
        let mut found = BTreeSet::new();
        let frames = self.frames.iter().zip(&other.frames).enumerate();
        for (level, (ours, theirs)) in frames.filter(|(_, (ours, theirs))| !Rc::ptr_eq(ours, theirs)) {
            for key in ours.vars.keys().chain(theirs.vars.keys()) {
                if ours.vars.get(key) != theirs.vars.get(key) {
                    found.insert((level, key.clone()));
                }
            }
        }
        found
    }

    pub fn unset(&mut self, name: &str) {
        let (level, key) = self.locate(name);
        let element = format!("{key}(");
        let vars = &self.frames[level].vars;
        let elements =
            vars.range(element.clone()..).map(|(name, _)| name).take_while(|name| name.starts_with(&element));
        let gone: Vec<String> = elements.chain(vars.contains_key(&key).then_some(&key)).cloned().collect();
        for name in gone {
            self.frame(level).vars.remove(&name);
            self.frame(level).vars.remove(&format!("{IS_SET}{name}"));
            self.frame(level).uncertain.remove(&name);
        }
    }

    /// For a variable that only some ways have set: the flag that says whether this way has. It is given once.
    pub fn take_doubt(&mut self, (level, key): &Location) -> Option<String> {
        let is_doubtful = self.frames[*level].uncertain.contains(key);
        is_doubtful.then(|| self.frame(*level).vars.remove(&format!("{IS_SET}{key}")))?
    }

    /// Lets the variable exist only where `is_set` is 1.
    pub fn put_doubt(&mut self, location: &Location, is_set: String) {
        self.frame(location.0).uncertain.insert(location.1.clone());
        self.put(&flag_of(location), is_set, true);
    }

    /// 1 or 0, or a choice between them.
    pub fn whether_exists(&self, name: &str) -> Outcome {
        let location = self.locate(name);
        match self.at(&flag_of(&location)).filter(|_| self.frames[location.0].uncertain.contains(&location.1)) {
            Some(is_set) => Ok(is_set.clone()),
            None => self.exists(name).and_then(flag),
        }
    }

    /// The indices and values of an array, in the order of the indices.
    pub fn elements(&self, array: &str) -> Vec<(String, String)> {
        let (level, key) = self.locate(array);
        self.frames[level].elements(&key)
    }

    pub fn exists(&self, name: &str) -> Outcome<bool> {
        let (frame, key) = self.locate(name);
        if self.frames[frame].uncertain.contains(&key) {
            return todo("a reply decides whether a variable exists");
        }
        Ok(self.get(name).is_some() || self.get(&format!("{name}{TABLE}")).is_some() || !self.elements(name).is_empty())
    }

    /// Each variable whose value has holes.
    pub fn symbolic(&self) -> impl Iterator<Item = (usize, &String, &String)> {
        let frames = self.frames.iter().enumerate();
        let all = frames.flat_map(|(level, frame)| frame.vars.iter().map(move |(key, value)| (level, key, value)));
        all.filter(|(.., value)| !value.is_ascii())
    }

    /// Changes each value that has holes.
    pub fn edit_symbolic(&mut self, mut edit: impl FnMut(&str) -> Outcome) -> Outcome<()> {
        let mut changed = Vec::new();
        for (level, key, value) in self.symbolic() {
            changed.extend(Some(edit(value)?).filter(|new| new != value).map(|new| ((level, key.clone()), new)));
        }
        changed.into_iter().for_each(|(location, value)| self.put(&location, value, true));
        Ok(())
    }

    /// Whether anything but the Tcl variable at `except` needs the scenario variable `name`.
    pub fn needs(&self, name: &str, except: Option<&Location>, holes: &Holes) -> bool {
        let counts = |level: usize, key: &String| except.is_none_or(|except| except.0 != level || except.1 != *key);
        self.session.needs(name, holes)
            || self.procs.needs(name)
            || self.symbolic().any(|(level, key, value)| holes.mentions(value, name) && counts(level, key))
    }

    /// Becomes the state that is `yes` where `condition` holds, and itself elsewhere. Gives the variables that
    /// now depend on the condition.
    pub fn merge(&mut self, condition: &Formula, yes: Self, holes: &mut Holes) -> Outcome<Vec<Location>> {
        self.session.merge(condition, yes.session, holes)?;
        self.procs.merge(condition, &yes.procs);
        let mut merged = Vec::new();
        for (level, (ours, yes)) in self.frames.iter_mut().zip(yes.frames).enumerate() {
            if Rc::ptr_eq(ours, &yes) {
                continue;
            }
            let only_ours = ours.vars.keys().filter(|key| !yes.vars.contains_key(*key));
            let differing = yes.vars.iter().filter(|(key, value)| ours.vars.get(*key) != Some(value));
            let keys: Vec<String> = only_ours.chain(differing.map(|(key, _)| key)).cloned().collect();
            let no = ours.clone();
            let frame = Rc::make_mut(ours);
            frame.uncertain.extend(yes.uncertain.iter().cloned());
            frame.links.extend(yes.links.clone());
            // The evaluator's own variables have a space in their names.
            let is_scripts = |key: &&str| key.split('(').next().is_some_and(|name| !name.contains(' '));
            let names = keys.iter().map(|key| key.strip_prefix(IS_SET).unwrap_or(key)).filter(is_scripts);
            for name in names.filter(|name| !S::is_transient(name) && !name.ends_with(TABLE)) {
                let key = format!("{IS_SET}{name}");
                match holes.choice(condition, yes.is_set(name), no.is_set(name))? {
                    flag if flag == "1" => frame.vars.remove(&key),
                    flag => frame.vars.insert(key, flag),
                };
            }
            for key in keys.into_iter().filter(|key| !is_flag(key)) {
                let value = match (yes.vars.get(&key), no.vars.get(&key)) {
                    _ if key.ends_with(TABLE) => {
                        let (yes, no) = (yes.table(&key, holes)?, no.table(&key, holes)?);
                        holes.choice(condition, &yes, &no)?
                    }
                    (Some(yes), Some(no)) => holes.choice(condition, yes, no)?,
                    (only, other) => {
                        frame.uncertain.insert(key.clone());
                        only.or(other).cloned().unwrap_or_default()
                    }
                };
                frame.vars.insert(key.clone(), value);
                merged.push((level, key));
            }
        }
        Ok(merged)
    }
}
