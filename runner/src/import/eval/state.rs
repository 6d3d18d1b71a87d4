//! All that a branch on a reply must copy and later merge: Tcl's variables and the session.

use std::collections::{BTreeMap, BTreeSet};

use super::holes::Holes;
use super::{Outcome, todo};
use crate::import::jinja;
use crate::import::steps::{Answer, Excuse};

#[derive(Clone, Default)]
pub struct Frame {
    /// An array element is kept under `name(index)`.
    pub vars: BTreeMap<String, String>,
    /// From `global` and `upvar`: the frame and the name that a local name stands for.
    pub links: BTreeMap<String, (usize, String)>,
    /// Variables that exist only if a reply went one way.
    pub uncertain: BTreeSet<String>,
    pub caller: usize,
}

/// A command that was sent and whose reply has not been matched yet.
#[derive(Clone, PartialEq)]
pub struct Sent {
    pub command: String,
    /// Its text is empty while the question waits for it.
    pub answer: Option<Answer>,
    /// The pattern for what a command such as `define` says before it reads more lines.
    pub banner: Option<String>,
}

impl Sent {
    pub fn new(command: &str) -> Self {
        Sent { command: command.into(), answer: None, banner: None }
    }

    /// Nothing has been asked of its reply so far.
    pub fn is_plain(&self) -> bool {
        self.banner.is_none() && self.answer.as_ref().is_none_or(|answer| answer.optional)
    }
}

/// The frame and the key under which a variable is kept.
pub type Location = (usize, String);

#[derive(Clone, Default)]
pub struct State {
    pub frames: Vec<Frame>,
    /// The frame whose variables are in reach; `uplevel` moves it.
    pub level: usize,
    pub debugger_running: bool,
    /// A program was built anew while this debugger ran.
    pub has_stale_program: bool,
    /// The program was left running in the foreground.
    pub awaits_prompt: bool,
    pub sent: Option<Sent>,
    pub xfail: Option<Excuse>,
    pub kfail: Option<Excuse>,
}

impl State {
    pub fn locate(&self, name: &str) -> Location {
        if let Some(global) = name.strip_prefix("::") {
            return (0, global.into());
        }
        let (base, index) = name.split_at(name.find('(').unwrap_or(name.len()));
        match self.frames[self.level].links.get(base) {
            Some((frame, base)) => (*frame, format!("{base}{index}")),
            None if base.contains("::") => (0, name.into()),
            None => (self.level, name.into()),
        }
    }

    pub fn get(&self, name: &str) -> Option<&String> {
        let (frame, key) = self.locate(name);
        self.frames[frame].vars.get(&key)
    }

    pub fn set(&mut self, name: &str, value: String) {
        let (frame, key) = self.locate(name);
        self.frames[frame].uncertain.remove(&key);
        self.frames[frame].vars.insert(key, value);
    }

    pub fn at(&self, (frame, key): &Location) -> Option<&String> {
        self.frames[*frame].vars.get(key)
    }

    pub fn put(&mut self, (frame, key): &Location, value: String, surely_exists: bool) {
        self.frames[*frame].vars.insert(key.clone(), value);
        if !surely_exists {
            self.frames[*frame].uncertain.insert(key.clone());
        }
    }

    /// The script's variables that `other` has another value for.
    pub fn differences(&self, other: &State) -> BTreeSet<Location> {
        let mut found = BTreeSet::new();
        for (level, (ours, theirs)) in self.frames.iter().zip(&other.frames).enumerate() {
            for key in ours.vars.keys().chain(theirs.vars.keys()) {
                if ours.vars.get(key) != theirs.vars.get(key) && !is_expects(key) {
                    found.insert((level, key.clone()));
                }
            }
        }
        found
    }

    pub fn has_session_of(&self, other: &State) -> bool {
        (self.debugger_running, self.awaits_prompt, &self.sent, &self.xfail, &self.kfail)
            == (other.debugger_running, other.awaits_prompt, &other.sent, &other.xfail, &other.kfail)
    }

    pub fn unset(&mut self, name: &str) {
        let (frame, key) = self.locate(name);
        let element = format!("{key}(");
        self.frames[frame].vars.retain(|name, _| *name != key && !name.starts_with(&element));
    }

    /// The indices and values of an array.
    pub fn elements(&self, array: &str) -> Vec<(String, String)> {
        let (frame, key) = self.locate(array);
        let index = |name: &str| Some(name.strip_prefix(&key)?.strip_prefix('(')?.strip_suffix(')')?.to_owned());
        self.frames[frame].vars.iter().filter_map(|(name, value)| Some((index(name)?, value.clone()))).collect()
    }

    pub fn exists(&self, name: &str) -> Outcome<bool> {
        let (frame, key) = self.locate(name);
        if self.frames[frame].uncertain.contains(&key) {
            return todo("a reply decides whether a variable exists");
        }
        Ok(self.get(name).is_some() || !self.elements(name).is_empty())
    }

    /// Becomes the state that is `yes` where `condition` holds, and itself elsewhere.
    pub fn merge(&mut self, condition: &str, yes: State, holes: &mut Holes) -> Outcome<()> {
        if self.sent != yes.sent {
            return todo("a reply decides what `send_gdb` sends");
        }
        for (frame, yes) in self.frames.iter_mut().zip(yes.frames) {
            let only_ours = frame.vars.keys().filter(|name| !yes.vars.contains_key(*name));
            frame.uncertain.extend(only_ours.cloned().chain(yes.uncertain));
            frame.links.extend(yes.links);
            for (name, value) in yes.vars {
                let merged = match frame.vars.get(&name) {
                    Some(ours) => holes.choice(condition, &value, ours)?,
                    None => {
                        frame.uncertain.insert(name.clone());
                        value
                    }
                };
                frame.vars.insert(name, merged);
            }
        }
        self.debugger_running &= yes.debugger_running;
        self.awaits_prompt |= yes.awaits_prompt;
        self.has_stale_program |= yes.has_stale_program;
        self.xfail = merge_excuses(condition, yes.xfail, self.xfail.take());
        self.kfail = merge_excuses(condition, yes.kfail, self.kfail.take());
        Ok(())
    }
}

/// Whether each match sets the variable anew.
pub fn is_expects(key: &str) -> bool {
    key.starts_with("expect_out(") || key == "gdb_test_name"
}

fn merge_excuses(condition: &str, yes: Option<Excuse>, no: Option<Excuse>) -> Option<Excuse> {
    if yes == no {
        return yes;
    }
    let sides = [(yes, condition.to_owned()), (no, jinja::not(condition))];
    sides
        .into_iter()
        .filter_map(|(excuse, side)| {
            let Excuse { reason, when } = excuse?;
            Some((reason, jinja::all(&[side].into_iter().chain(when).collect::<Vec<_>>())))
        })
        .reduce(|(reason, a), (_, b)| (reason, jinja::either(&a, &b)))
        .map(|(reason, when)| Excuse { reason, when: Some(when) })
}
