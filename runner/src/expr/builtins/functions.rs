//! The functions.

use super::arguments::Arguments;
use crate::diagnostics::with_suggestion;
use crate::expr::error::{Result, invalid};
use crate::expr::value::limits::MAX_ITEMS;
use crate::expr::value::text::{mention, spelt_number};
use minijinja::value::from_args;
use minijinja::{State, Value};
use std::collections::HashMap;

/// Where `line()` and `at()` are kept among the variables, out of reach of a capture named `line`.
pub const LINE_VARIABLE: &str = "line()";
pub const AT_VARIABLE: &str = "at()";

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Line,
    At,
    Range,
    Dict,
}

impl Function {
    const NAMES: [(&str, Self); 4] =
        [("line", Self::Line), ("at", Self::At), ("range", Self::Range), ("dict", Self::Dict)];

    pub fn named(name: &str) -> Result<Self> {
        match Self::NAMES.iter().find(|(known, _)| *known == name) {
            Some((_, function)) => Ok(*function),
            None => {
                let known = Self::NAMES.map(|(known, _)| known);
                Err(invalid(with_suggestion(format!("unknown function `{name}`"), name, known)))
            }
        }
    }

    pub fn call(self, state: &mut State, vars: &HashMap<String, Value>, arguments: &Arguments) -> Result<Value> {
        let arguments = arguments.flatten(None);
        let mut call_variable = |name: &str| match vars.get(name) {
            Some(function) => function.call(state, &arguments),
            None => Err(invalid(format!("`{name}` is not defined here"))),
        };
        match self {
            Self::Line => call_variable(LINE_VARIABLE),
            Self::At => call_variable(AT_VARIABLE),
            Self::Range => range(&arguments),
            Self::Dict => Value::from_function(minijinja::functions::dict).call(state, &arguments),
        }
    }
}

/// minijinja's has a lower limit than ours.
fn range(arguments: &[Value]) -> Result<Value> {
    if let Some(text) = arguments.iter().find(|argument| spelt_number(argument).is_some()) {
        return Err(invalid(format!("`range` needs numbers, but got the text {}; write `x | int`", mention(text))));
    }
    let (first, second, step): (i64, Option<i64>, Option<i64>) = from_args(arguments)?;
    let (start, end) = second.map_or((0, first), |end| (first, end));
    let (start, end, step) = (i128::from(start), i128::from(end), i128::from(step.unwrap_or(1)));
    if step == 0 {
        return Err(invalid("a range's step cannot be 0"));
    }
    let count = ((end - start + step - step.signum()) / step).max(0);
    if count > MAX_ITEMS as i128 {
        return Err(invalid("a range may have at most 1,000,000 items"));
    }
    Ok((0..count).map(|index| (start + index * step) as i64).collect())
}
