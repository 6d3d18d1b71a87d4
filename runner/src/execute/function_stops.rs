//! Whether a stop is in the function that `run-to` or `continue-to` asked for.

use super::Executor;
use crate::matching::function_names::{Likeness, compare, function_in};
use crate::matching::matcher::Found;
use crate::results::{Failure, FailureKind};
use std::time::Duration;

impl Executor<'_> {
    /// Fails unless `hit`, a breakpoint hit in `reply`, is in the function `name`.
    /// `was_set_there` says that the breakpoint was set by that name.
    pub(super) fn require_function(
        &mut self,
        name: &str,
        hit: &Found,
        was_set_there: bool,
        reply: &str,
        limit: Duration,
    ) -> Result<(), Failure> {
        let shown = hit.group("function").unwrap_or_default();
        let is_there = match compare(shown, name) {
            Likeness::Same => true,
            Likeness::SameButForTypes(full_name) => self.is_in_overload(&full_name, was_set_there, limit)?,
            Likeness::Different => was_set_there && self.may_be_other_name(name, limit)?,
        };
        if is_there {
            return Ok(());
        }
        let failure = FailureKind::WrongStop.failure(format!("the program stopped in `{shown}`"));
        Err(failure.expected(&format!("a breakpoint hit in {name}")).actual(reply))
    }

    /// Whether the scenario set the breakpoint of `hit` at the function `name`.
    pub(super) fn was_set_at(&self, hit: &Found, name: &str) -> bool {
        let location = hit.group("breakpoint").and_then(|number| self.debugger_notes.locations.get(number));
        location.and_then(|location| function_in(location)).is_some_and(|function| function == name)
    }

    /// Only the debugger knows which types are the same. It cannot look up every spelling that it takes for
    /// a breakpoint, and an inlined function has no symbol. There the breakpoint's location is trusted.
    fn is_in_overload(&mut self, full_name: &str, was_set_there: bool, limit: Duration) -> Result<bool, Failure> {
        let asked = self.symbol_of(&quoted(full_name), limit)?;
        let Some((asked, here)) = asked.zip(self.symbol_of("$pc", limit)?) else { return Ok(was_set_there) };
        if asked == here {
            return Ok(true);
        }
        Ok(was_set_there && self.aside("info frame", limit)?.is_some_and(|frame| frame.contains("inlined into")))
    }

    /// A frame need not show the name that was asked for: `malloc` is `__GI___libc_malloc`, `strlen` stands
    /// for one of several functions, and a function may begin with an inlined one.
    fn may_be_other_name(&mut self, name: &str, limit: Duration) -> Result<bool, Failure> {
        let symbol = quoted(name);
        let questions = [format!("info symbol {symbol}"), "info symbol $pc".to_string(), format!("whatis {symbol}")];
        let mut answers = Vec::new();
        for question in questions {
            // A replay that did not record the question cannot tell.
            let Some(answer) = self.aside(&question, limit)? else { return Ok(true) };
            answers.push(answer);
        }
        let [asked, here, kind] = answers.as_slice() else { return Ok(true) };
        let is_same_symbol = symbol_in(asked).is_some_and(|symbol| Some(symbol) == symbol_in(here));
        let is_inlined_in_it = symbol_in(here).is_some_and(|symbol| compare(symbol, name) != Likeness::Different);
        Ok(is_same_symbol || is_inlined_in_it || kind.contains("gnu-indirect-function"))
    }

    fn symbol_of(&mut self, expression: &str, limit: Duration) -> Result<Option<String>, Failure> {
        let answer = self.aside(&format!("info symbol {expression}"), limit)?;
        Ok(answer.as_deref().and_then(symbol_in).map(str::to_string))
    }
}

/// Without quotes, `f()` in an expression would call the function.
fn quoted(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | ':'));
    if is_plain { name.to_string() } else { format!("'{}'", name.trim_start_matches("::")) }
}

/// From "f + 4 in section .text", or "f() [clone .cold] in section .text".
fn symbol_in(answer: &str) -> Option<&str> {
    let (place, _) = answer.lines().find_map(|line| line.split_once(" in section "))?;
    place.split(" + ").next()?.split(" [clone ").next()
}
