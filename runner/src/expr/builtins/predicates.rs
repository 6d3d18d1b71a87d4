//! Jinja's tests, as in `x is odd` and `select('odd')`, made strict.

use super::arguments::Arguments;
use crate::expr::error::{Result, invalid};
use crate::expr::syntax::tree::Comparison;
use crate::expr::value::compare::{Comparer, Purpose, Subject, has_parts};
use crate::expr::value::limits::charge_bytes;
use crate::expr::value::text::mention;
use minijinja::value::ValueKind;
use minijinja::{State, Value};

pub fn perform(state: &mut State, name: &str, input: &Value, arguments: &Arguments, subject: Subject) -> Result<bool> {
    let comparer = Comparer { state, subject };
    let values = arguments.flatten(Some(input));
    if let (Some(comparison), [left, right]) = (comparison_named(name), values.as_slice()) {
        return comparer.holds(left, comparison, right);
    }
    // Jinja answers false for a value of the wrong type.
    match (name, values.as_slice()) {
        ("odd" | "even" | "divisibleby", _) => {
            if let Some(other) =
                values.iter().find(|value| !matches!(value.kind(), ValueKind::Number | ValueKind::Bool))
            {
                return Err(invalid(format!(
                    "`{name}` needs a number, but got {}; {}",
                    mention(other),
                    subject.advice()
                )));
            }
        }
        ("lower" | "upper", _) if input.as_str().is_none() => {
            return Err(invalid(format!("`{name}` needs text, but got {}; write `x | string`", mention(input))));
        }
        ("true" | "false", _) => comparer.check(input, &Value::from(name == "true"), Purpose::Equality)?,
        ("sameas", [left, right]) => comparer.check(left, right, Purpose::Equality)?,
        ("matching", _) if has_parts(input) => {
            let advice = "take one of its fields, or write `| select('matching', ...)`";
            return Err(invalid(format!("`matching` needs text, but got {}; {advice}", mention(input))));
        }
        ("matching", _) => charge_bytes(state, input.as_str().map_or(0, str::len))?,
        _ => {}
    }
    state.perform_test(name, &values)
}

fn comparison_named(name: &str) -> Option<Comparison> {
    match name {
        "eq" | "equalto" => Some(Comparison::Equal),
        "ne" => Some(Comparison::NotEqual),
        "lt" | "lessthan" => Some(Comparison::Less),
        "le" => Some(Comparison::LessOrEqual),
        "gt" | "greaterthan" => Some(Comparison::Greater),
        "ge" => Some(Comparison::GreaterOrEqual),
        symbol => Comparison::from_symbol(symbol),
    }
}
