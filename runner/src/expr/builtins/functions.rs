//! The functions.

use super::arguments::Arguments;
use crate::diagnostics::with_suggestion;
use crate::expr::error::{Result, invalid};
use crate::expr::fragment::Fragment;
use crate::expr::value::limits::MAX_ITEMS;
use crate::expr::value::text::{mention, show, spelt_number};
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
    Regex,
}

impl Function {
    const NAMES: [(&str, Self); 5] =
        [("line", Self::Line), ("at", Self::At), ("range", Self::Range), ("dict", Self::Dict), ("regex", Self::Regex)];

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
            Self::Regex => regex(&arguments),
            Self::Dict => Value::from_function(minijinja::functions::dict).call(state, &arguments),
        }
    }
}

/// Escapes each `{` that cannot open a repeat.
fn with_literal_braces(regex: &str) -> String {
    let (mut escaped, mut chars) = (String::new(), regex.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '\\' => escaped.extend([c].into_iter().chain(chars.next())),
            '{' if !chars.peek().is_some_and(char::is_ascii_digit) => escaped += r"\{",
            _ => escaped.push(c),
        }
    }
    escaped
}

fn regex(arguments: &[Value]) -> Result<Value> {
    match arguments {
        [named] if named.downcast_object_ref::<Fragment>().is_some() => Ok(named.clone()),
        [text] if text.as_str().is_some() || text.is_number() => {
            // A reply's text may hold a structure, as in `{x = 1}`.
            let text = show(text).replace("\r\n", "\n");
            let as_structure = |error| Fragment::checked(with_literal_braces(&text)).or(Err(error));
            Ok(Value::from_object(Fragment::checked(text.clone()).or_else(as_structure)?))
        }
        [other] => Err(invalid(format!("`regex` needs text, but got {}", mention(other)))),
        _ => Err(invalid("`regex` takes one argument")),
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
