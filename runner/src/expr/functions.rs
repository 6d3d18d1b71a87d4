//! The filters, tests and functions that expressions may call.

use super::show;
use crate::diagnostics::with_suggestion;
use minijinja::machinery::Instruction;
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior, Value};
use std::cmp::Ordering;
use std::sync::LazyLock;

/// Where `line()` and `at()` are kept among the variables, out of reach of a capture named `line`.
pub const MARKER_FUNCTIONS: [&str; 2] = ["line()", "at()"];

const FUNCTIONS: &[&str] = &["line", "at", "range", "dict"];
const COMMON_FILTERS_AND_TESTS: &[&str] = &[
    "abs",
    "default",
    "first",
    "float",
    "hex",
    "int",
    "join",
    "last",
    "length",
    "lines",
    "list",
    "lower",
    "map",
    "max",
    "min",
    "reject",
    "rejectattr",
    "replace",
    "reverse",
    "select",
    "selectattr",
    "sort",
    "split",
    "string",
    "sum",
    "trim",
    "unique",
    "upper",
    "defined",
    "matching",
    "startingwith",
    "endingwith",
];
const MAX_RANGE: i64 = 1_000_000;

pub static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // A unit pays for 64 bytes made or read: enough for a filter to read the largest reply.
    environment.set_fuel(Some(6_000_000));
    environment.add_filter("int", int);
    environment.add_filter("hex", |value: Value| int(value).map(|n| format!("{n:#x}")));
    environment.add_filter("map", strict_map);
    environment.add_test("matching", |value: Value, pattern: &str| {
        let regex = regex::RegexBuilder::new(pattern).multi_line(true).build();
        regex.map(|regex| regex.is_match(&show(&value))).map_err(invalid)
    });
    environment.add_function("range()", range);
    environment.add_function("in", contains);
    type Holds = fn(Ordering) -> bool;
    let comparisons: [(_, Holds); 6] = [
        ("==", Ordering::is_eq),
        ("!=", Ordering::is_ne),
        ("<", Ordering::is_lt),
        ("<=", Ordering::is_le),
        (">", Ordering::is_gt),
        (">=", Ordering::is_ge),
    ];
    for (name, holds) in comparisons {
        environment.add_function(name, move |left: Value, right: Value| {
            comparable(&left, &right, !matches!(name, "==" | "!="))?;
            Ok::<_, Error>(holds(left.cmp(&right)))
        });
    }
    environment
});

/// The instruction that replaces a lenient one.
pub fn strict_form(instruction: &Instruction) -> Option<Instruction<'static>> {
    let (name, arguments) = match instruction {
        Instruction::Eq => ("==", Some(2)),
        Instruction::Ne => ("!=", Some(2)),
        Instruction::Lt => ("<", Some(2)),
        Instruction::Lte => ("<=", Some(2)),
        Instruction::Gt => (">", Some(2)),
        Instruction::Gte => (">=", Some(2)),
        Instruction::In => ("in", Some(2)),
        Instruction::CallFunction("line", count) => (MARKER_FUNCTIONS[0], *count),
        Instruction::CallFunction("at", count) => (MARKER_FUNCTIONS[1], *count),
        Instruction::CallFunction("range", count) => ("range()", *count),
        _ => return None,
    };
    Some(Instruction::CallFunction(name, arguments))
}

pub fn check_function(name: &str) -> Result<(), String> {
    if FUNCTIONS.contains(&name) {
        return Ok(());
    }
    Err(with_suggestion(format!("unknown function `{name}`"), name, FUNCTIONS))
}

/// `kind` is "filter" or "test".
pub fn check_name(kind: &str, name: &str) -> Result<(), String> {
    let known = ENVIRONMENT.empty_state().perform_test(kind, &[name.into()]);
    if known.unwrap_or(false) {
        return Ok(());
    }
    Err(with_suggestion(format!("unknown {kind} `{name}`"), name, COMMON_FILTERS_AND_TESTS))
}

pub fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}

pub fn parse_integer(text: &str) -> Option<i128> {
    let text = text.trim();
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let magnitude = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => u128::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    Some(sign * i128::try_from(magnitude).ok()?)
}

fn int(value: Value) -> Result<i128, Error> {
    let number = match value.kind() {
        ValueKind::String => value.as_str().and_then(parse_integer),
        ValueKind::Bool => Some(value.is_true().into()),
        ValueKind::Number if value.is_integer() => value.clone().try_into().ok(),
        ValueKind::Number => f64::try_from(value.clone()).ok().map(|n| n as i128),
        _ => None,
    };
    number.ok_or_else(|| invalid(format!("{value:?} is not a whole number")))
}

/// Jinja's `map` turns a misspelt attribute into undefined items, which `length` would count.
fn strict_map(
    state: &mut State,
    list: Value,
    arguments: Rest<minijinja::value::ValueOrKwargs>,
) -> Result<Vec<Value>, Error> {
    let given: Vec<Value> = arguments.iter().cloned().map(Value::from).collect();
    let items = minijinja::filters::map(state, list, arguments)?;
    if items.iter().any(Value::is_undefined) {
        return Err(invalid(format!("an item has no value for map({given:?})")));
    }
    Ok(items)
}

fn range(first: i64, second: Option<i64>, step: Option<i64>) -> Result<Value, Error> {
    let (start, end) = second.map_or((0, first), |end| (first, end));
    let (start, end, step) = (i128::from(start), i128::from(end), i128::from(step.unwrap_or(1)));
    if step == 0 {
        return Err(invalid("a range's step cannot be 0"));
    }
    let count = ((end - start + step - step.signum()) / step).max(0);
    if count > MAX_RANGE.into() {
        return Err(invalid("a range may have at most 1,000,000 items"));
    }
    let item = move |index: usize| (start + index as i128 * step) as i64;
    Ok(Value::make_iterable(move || (0..count as usize).map(item)))
}

fn comparable(left: &Value, right: &Value, ordered: bool) -> Result<(), Error> {
    use ValueKind::{Iterable, Number, Seq, String, Undefined};
    let numeric = |value: &Value| value.as_str().and_then(parse_integer).is_some();
    let mismatch = |hint: &str| Err(invalid(format!("cannot compare {left:?} with {right:?}{hint}")));
    match (left.kind(), right.kind()) {
        (Undefined, _) | (_, Undefined) => Err(Error::from(ErrorKind::UndefinedError)),
        (String, Number) | (Number, String) => mismatch(": captures are text; write `x | int`"),
        (String, String) if ordered && numeric(left) && numeric(right) => {
            mismatch(" as text, where \"10\" is less than \"9\"; write `x | int`")
        }
        (Seq | Iterable, Seq | Iterable) => {
            let mut pairs = left.try_iter()?.zip(right.try_iter()?);
            pairs.try_for_each(|(left, right)| comparable(&left, &right, ordered))
        }
        (one, other) if ordered && one != other => mismatch(""),
        _ => Ok(()),
    }
}

fn contains(state: &mut State, item: Value, container: Value) -> Result<bool, Error> {
    comparable(&item, &item, false)?;
    let is_list = matches!(container.kind(), ValueKind::Seq | ValueKind::Iterable);
    if is_list && !container.try_iter()?.any(|other| other.kind() == item.kind()) {
        container.try_iter()?.try_for_each(|other| comparable(&item, &other, false))?;
    }
    state.perform_test("in", &[item, container])
}
