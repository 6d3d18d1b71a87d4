//! Notes which call, loop and turn each step comes from, so that they can be put together again.

use std::collections::HashMap;
use std::mem::{replace, take};

use super::{Application, Body, Interp, Outcome};
use crate::import::regex;
use crate::import::steps::{Assignment, Keep, Origin, Scope, ScopeKind, enclosing, flatten};

/// A scope's later assignments rarely name anything that its steps show.
const MOST_VARIABLES: usize = 32;
const MOST_BYTES: usize = 4_000;

impl<A: Application> Interp<A> {
    pub(super) fn origin(&self) -> Origin {
        Origin { place: self.place.clone(), scope: self.scope.map(|(scope, _)| scope) }
    }

    /// Runs `inner` as one call, loop or turn. `frame` is where its variables are.
    pub(super) fn scoped(&mut self, kind: ScopeKind, frame: usize, inner: Body<'_, A>) -> Outcome {
        let (number, steps) = (self.scenario.scopes.len(), self.out.steps.len());
        let comments = if kind == ScopeKind::Turn { Vec::new() } else { take(&mut self.comments) };
        let (origin, conditions) = (self.origin(), self.out.when().len());
        self.scenario.scopes.push(Scope { kind, origin, comments, conditions, variables: Vec::new() });
        let outer = self.scope.replace((number, frame));
        let value = inner(self);
        self.scope = outer;
        if self.out.steps.len() == steps {
            // Its comments go with whatever step comes next.
            let later = replace(&mut self.comments, take(&mut self.scenario.scopes[number].comments));
            if !later.is_empty() {
                self.comment(&later);
            }
            self.scenario.scopes.truncate(number);
        }
        value
    }

    pub(super) fn note_assignment(&mut self, frame: usize, name: &str, value: &str) {
        let Some((scope, own_frame)) = self.scope else { return };
        let variables = &mut self.scenario.scopes[scope].variables;
        if frame == own_frame && variables.len() < MOST_VARIABLES && value.len() <= MOST_BYTES && !name.contains(' ') {
            variables.push(Assignment { name: name.into(), text: Some(value.into()), regex: None });
        }
    }

    /// Says when the running proc is to stay one.
    pub(super) fn keep_running_proc(&mut self, wanted: Keep) {
        let mut scope = self.scope.map(|(scope, _)| scope);
        while let Some(own) = scope.and_then(|scope| self.scenario.scopes.get_mut(scope)) {
            if let ScopeKind::Call { keep, .. } = &mut own.kind {
                *keep = if *keep == Keep::Always { Keep::Always } else { wanted };
                return;
            }
            scope = own.origin.scope;
        }
    }

    /// Ends the evaluation: moves the steps into the scenario, and spells the scopes' values as the steps do.
    pub fn finish(&mut self) {
        let mut is_used = vec![false; self.scenario.scopes.len()];
        for step in flatten(&self.out.steps) {
            enclosing(&self.scenario.scopes, step.origin.0.scope).for_each(|scope| is_used[scope] = true);
        }
        let mut spelt = HashMap::new();
        let used = self.scenario.scopes.iter_mut().zip(is_used).filter(|(_, is_used)| *is_used);
        for variable in used.flat_map(|(scope, _)| &mut scope.variables) {
            let spell = |value: &String| {
                let parsed =
                    (!self.holes.is_literal(value)).then(|| regex::parse(value, &|c| self.holes.insert(c)).ok());
                (self.holes.template(value).ok(), parsed.flatten().and_then(|regex| regex.as_part()))
            };
            let value = variable.text.take().unwrap_or_default();
            (variable.text, variable.regex) = spelt.entry(value).or_insert_with_key(spell).clone();
        }
        self.scenario.steps = take(&mut self.out.steps);
        self.scenario.footer = take(&mut self.comments);
    }
}
