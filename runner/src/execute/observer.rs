//! What `audit` is told while a test runs.

use super::judge::Wanted;
use crate::expr::Vars;
use crate::expr::data::Data;
use crate::scenario::model::Step;

/// An observer may change `vars` to try something out, and puts them back.
pub trait Observer {
    /// Before the step's conditions are evaluated.
    fn step_begins(&mut self, step: &Step, vars: &mut Vars);

    /// The step passes, or a case skips it. Called before the reply's captures are set.
    fn reply_passes(&mut self, passed: &PassedReply, vars: &mut Vars);

    /// Before the variable gets a new value: from `data`, if an expression gives it.
    fn variable_changes(&mut self, name: &str, data: Option<&Data>, vars: &mut Vars);

    /// The variable `to` has got the value of `from`, which is now unset.
    fn variable_moves(&mut self, from: &str, to: &str);

    /// Before each test of a `while` condition.
    fn loop_is_tested(&mut self, condition: &Data, vars: &mut Vars);
}

pub struct PassedReply<'a> {
    pub step: &'a Step,
    pub name: &'a str,
    pub wanted: &'a Wanted,
    pub reply: &'a str,
}
