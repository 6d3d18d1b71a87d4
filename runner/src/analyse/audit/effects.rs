//! What a damaged reply did to the variables, followed through the later steps. Pure.
//!
//! Replaying the whole test for each damage would take quadratic time. So the test is replayed
//! once, and each damage that its own step accepted goes along as the few variables that it changed.

use crate::expr::Vars;
use minijinja::Value;
use std::collections::{BTreeSet, HashMap};

/// An effect that this many steps have read counts as noticed. Following a running sum through a
/// long loop would otherwise take quadratic time after all.
const MAX_READS: usize = 100;

/// The variables that differ from those of the real run.
pub type Changes = HashMap<String, Value>;

pub struct Effect {
    /// The trial whose damage it came from.
    pub trial: usize,
    changes: Changes,
    reads: usize,
}

#[derive(Default)]
pub struct Effects {
    all: Vec<Effect>,
    /// The effects that have changed each variable, by their index.
    by_variable: HashMap<String, BTreeSet<usize>>,
}

impl Effects {
    /// Gives its index. It has changed nothing yet.
    pub fn add(&mut self, trial: usize) -> usize {
        self.all.push(Effect { trial, changes: Changes::new(), reads: 0 });
        self.all.len() - 1
    }

    pub fn trial_of(&self, effect: usize) -> usize {
        self.all[effect].trial
    }

    pub fn change(&mut self, effect: usize, name: &str, value: Value) {
        self.all[effect].changes.insert(name.to_string(), value);
        self.by_variable.entry(name.to_string()).or_default().insert(effect);
    }

    /// The variable has a new value, which no earlier damage has touched.
    pub fn overwrite(&mut self, name: &str) {
        for effect in self.by_variable.remove(name).unwrap_or_default() {
            self.all[effect].changes.remove(name);
        }
    }

    pub fn rename(&mut self, from: &str, to: &str) {
        self.overwrite(to);
        for effect in self.by_variable.remove(from).unwrap_or_default() {
            if let Some(value) = self.all[effect].changes.remove(from) {
                self.change(effect, to, value);
            }
        }
    }

    pub fn discard(&mut self, effect: usize) {
        for name in std::mem::take(&mut self.all[effect].changes).keys() {
            self.by_variable.get_mut(name).map(|effects| effects.remove(&effect));
        }
    }

    /// The effects that changed any of these variables.
    pub fn on<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> BTreeSet<usize> {
        names.into_iter().filter_map(|name| self.by_variable.get(name)).flatten().copied().collect()
    }

    /// Runs `read` on the variables as the damage left them. None if the effect has been followed far enough.
    pub fn try_out<T>(&mut self, effect: usize, vars: &mut Vars, read: impl FnOnce(&Vars) -> T) -> Option<T> {
        let effect = &mut self.all[effect];
        effect.reads += 1;
        if effect.reads > MAX_READS {
            return None;
        }
        let real: Vec<_> =
            effect.changes.iter().map(|(name, value)| (name, vars.insert(name.clone(), value.clone()))).collect();
        let outcome = read(vars);
        for (name, value) in real {
            match value {
                Some(value) => vars.insert(name.clone(), value),
                None => vars.remove(name),
            };
        }
        Some(outcome)
    }
}
