//! Setting and reading a test's variables.
//!
//! A value is volatile if it comes from a reply or a path, and so may differ in the next run.

use super::{Executor, products};
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::results::Failure;
use crate::scenario::model::Bindings;
use minijinja::Value;

/// A loop variable or a proc's parameter.
pub struct Local<'a> {
    pub name: &'a str,
    /// `None` unsets it.
    pub value: Option<Value>,
    pub is_volatile: bool,
}

impl Executor<'_> {
    /// While `body` runs, the locals hide any other variables of their names.
    pub(super) fn with_locals<T>(&mut self, locals: Vec<Local>, body: impl FnOnce(&mut Self) -> T) -> T {
        let mut hidden = Vec::new();
        for Local { name, value, is_volatile } in locals {
            hidden.push(Local { name, value: self.vars.remove(name), is_volatile: self.names.is_volatile(name) });
            self.set(name, value, is_volatile);
        }
        let outcome = body(self);
        for Local { name, value, is_volatile } in hidden {
            self.set(name, value, is_volatile);
        }
        outcome
    }

    pub(super) fn set(&mut self, name: &str, value: Option<Value>, volatile: bool) {
        if let Some(observer) = &mut self.observer {
            observer.variable_changes(name, None, &mut self.vars);
        }
        self.store(name, value, volatile);
    }

    fn store(&mut self, name: &str, value: Option<Value>, volatile: bool) {
        self.names.set_volatile(name, volatile);
        match value {
            Some(value) => self.vars.insert(name.to_string(), value),
            None => self.vars.remove(name),
        };
    }

    /// After an error the variable is unset, so that no later step passes on its old value.
    pub(super) fn assign(&mut self, name: &str, data: &Data) -> Result<(), Failure> {
        let value = self.eval(data);
        if let Some(observer) = &mut self.observer {
            observer.variable_changes(name, Some(data), &mut self.vars);
        }
        self.store(name, value.as_ref().ok().cloned(), self.is_volatile(data));
        value.map(drop)
    }

    /// Moves a proc's result into the caller's variable. Which `return` was reached may depend on a
    /// reply, so the value is volatile.
    pub(super) fn move_variable(&mut self, from: &str, to: &str) {
        if let Some(observer) = &mut self.observer {
            observer.variable_moves(from, to);
        }
        let value = self.vars.remove(from);
        self.store(to, value, true);
    }

    pub(super) fn assign_all(&mut self, bindings: &Bindings) -> Result<(), Failure> {
        bindings.iter().try_for_each(|(name, data)| self.assign(name, data))
    }

    pub(super) fn is_volatile(&self, data: &Data) -> bool {
        data.variables().any(|(name, _)| self.names.is_volatile(name))
    }

    pub(super) fn eval(&mut self, data: &Data) -> Result<Value, Failure> {
        self.prepare(data.templates())?;
        Ok(data.eval(&self.vars)?)
    }

    pub(super) fn holds(&mut self, condition: &Data) -> Result<bool, Failure> {
        self.prepare(condition.templates())?;
        Ok(condition.holds(&self.vars)?)
    }

    /// Builds the products that `templates` name.
    pub(super) fn prepare<'t>(&mut self, templates: impl IntoIterator<Item = &'t Template>) -> Result<(), Failure> {
        let make = &mut products::logged(self.world, &self.transcript);
        self.products.prepare(templates, self.test, &mut self.vars, make)
    }
}
