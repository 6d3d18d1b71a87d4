//! The procs that a script has defined along one way through it.

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::rc::Rc;

use crate::import::formula::Formula;
use crate::import::steps::Place;
use crate::import::tcl::script::Script;

pub struct Proc {
    pub parameters: String,
    pub body: Rc<str>,
    pub parsed: OnceCell<Script>,
    /// Where the body begins.
    pub place: Place,
    /// The comment above the definition, which goes with the first call.
    pub comments: Cell<Vec<String>>,
    pub in_library: bool,
    /// It runs once for the same arguments, and after that only gives its value again.
    pub is_cached: bool,
}

#[derive(Clone)]
pub enum Definition {
    One(Rc<Proc>),
    /// The ways of a branch left different procs of one name, or only one of them left any.
    Either(Formula, Rc<[Option<Definition>; 2]>),
}

#[derive(Clone, Default)]
pub struct Procs {
    by_name: Rc<HashMap<String, Definition>>,
    /// Those on which definitions depend.
    conditions: Vec<Formula>,
}

impl Definition {
    fn is(&self, other: &Definition) -> bool {
        match (self, other) {
            (Definition::One(a), Definition::One(b)) => Rc::ptr_eq(a, b),
            (Definition::Either(_, a), Definition::Either(_, b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// The bodies that it may have, other than a library's.
    pub fn own_bodies(&self) -> Vec<&str> {
        match self {
            Definition::One(proc) => Vec::from_iter((!proc.in_library).then_some(&*proc.body)),
            Definition::Either(_, ways) => ways.iter().flatten().flat_map(Definition::own_bodies).collect(),
        }
    }
}

impl Procs {
    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.by_name.get(name)
    }

    pub fn body(&self, name: &str) -> Option<&str> {
        if let Definition::One(proc) = self.get(name)? { Some(&proc.body) } else { None }
    }

    pub fn define(&mut self, name: String, proc: Proc) {
        Rc::make_mut(&mut self.by_name).insert(name, Definition::One(Rc::new(proc)));
    }

    pub fn needs(&self, variable: &str) -> bool {
        self.conditions.iter().any(|condition| condition.mentions(variable))
    }

    pub fn is_like(&self, other: &Procs) -> bool {
        Rc::ptr_eq(&self.by_name, &other.by_name)
    }

    pub fn merge(&mut self, condition: &Formula, yes: &Procs) {
        if self.is_like(yes) {
            return;
        }
        let no = self.by_name.clone();
        self.conditions.extend(yes.conditions.iter().chain([condition]).cloned());
        for name in yes.by_name.keys().chain(no.keys()) {
            let merged = match (yes.get(name), no.get(name)) {
                (Some(a), Some(b)) if a.is(b) => continue,
                (Some(only), None) | (None, Some(only)) if only.own_bodies().is_empty() => only.clone(),
                (a, b) => Definition::Either(condition.clone(), Rc::new([a.cloned(), b.cloned()])),
            };
            Rc::make_mut(&mut self.by_name).insert(name.clone(), merged);
        }
    }
}
