//! What can be known of an action without running it.

use crate::diagnostics::source::Located;
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::pattern::Pattern;

/// The linter, the planner and the builder ask this, so they need not know the actions.
pub struct Outline<'a> {
    pub gives: Gives,
    /// The strings that are filled in when it runs, other than those of the fields below.
    pub templates: Vec<&'a Template>,
    /// A pattern whose named groups become variables.
    pub captures: Option<&'a Pattern>,
    /// Whether a match of `captures` is all that the action checks.
    pub checks_by_capturing: bool,
    /// Variables that it sets in order, so that each sees those before it.
    pub assigns: &'a [(String, Data)],
    /// The same, but only for the steps inside it, which it repeats.
    pub loops_over: &'a [(String, Data)],
    /// Whether it repeats the steps inside it for as long as a condition holds.
    pub loops_while: bool,
    /// The variable that gets what it yields.
    pub stores_in: Option<&'a str>,
    /// A variable that it names outside any expression.
    pub reads: Option<&'a Located<String>>,
    pub calls: Option<ProcCall<'a>>,
    /// The name of a build that it needs.
    pub loads_build: Option<&'a Template>,
    /// Whether the steps after it are left out, although nothing failed.
    pub skips_the_rest: bool,
    /// Whether it parses an MI record.
    pub needs_mi: bool,
}

/// What result an action gives when nothing goes wrong.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gives {
    /// None of its own. The steps of a group or a proc give theirs.
    Nothing,
    /// That of a check, which could have failed.
    Check,
    /// One that the scenario states, with nothing checked.
    Statement,
}

#[derive(Clone, Copy)]
pub struct ProcCall<'a> {
    pub name: &'a Located<String>,
    pub arguments: &'a [(String, Data)],
}

impl<'a> Outline<'a> {
    /// For an action that does none of the further things.
    pub fn new(gives: Gives, templates: impl IntoIterator<Item = &'a Template>) -> Self {
        Self {
            gives,
            templates: templates.into_iter().collect(),
            captures: None,
            checks_by_capturing: false,
            assigns: &[],
            loops_over: &[],
            loops_while: false,
            stores_in: None,
            reads: None,
            calls: None,
            loads_build: None,
            skips_the_rest: false,
            needs_mi: false,
        }
    }
}
