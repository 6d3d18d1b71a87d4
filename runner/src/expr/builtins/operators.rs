//! Arithmetic and slices. minijinja offers these only as syntax, so each is a tiny expression, compiled once.

use super::environment::ENVIRONMENT;
use crate::expr::error::{Result, describe, invalid};
use crate::expr::syntax::tree::Operator;
use crate::expr::value::limits::to_list;
use crate::expr::value::list::is_sequence;
use crate::expr::value::text::{mention, spelt_number};
use minijinja::{Expression, Value, context};
use std::collections::HashMap;
use std::sync::LazyLock;

type Compiled = Expression<'static, 'static>;

static BINARY: LazyLock<HashMap<Operator, Compiled>> = LazyLock::new(|| {
    let operators = Operator::BY_PRECEDENCE.into_iter().flatten();
    operators.map(|&operator| (operator, compile(&format!("left {} right", operator.symbol())))).collect()
});
static NEGATIVE: LazyLock<Compiled> = LazyLock::new(|| compile("-value"));
static SLICE: LazyLock<Compiled> = LazyLock::new(|| compile("value[start:stop:step]"));
static WITHOUT_ELSE: LazyLock<Compiled> = LazyLock::new(|| compile("none if false"));

fn compile(text: &str) -> Compiled {
    ENVIRONMENT.compile_expression_owned(text.to_string()).expect("the operators are valid Jinja")
}

pub fn binary(left: Value, operator: Operator, right: Value) -> Result<Value> {
    let is_list = |value: &Value| is_sequence(value) && !value.is_tuple();
    if operator == Operator::Add && is_list(&left) && is_list(&right) {
        return Ok(Value::from_object(to_list(&left)?.followed_by(&to_list(&right)?)));
    }
    let result = BINARY[&operator].eval(context! { left => left.clone(), right => right.clone() });
    // Text may be repeated and joined, so these fail only for their size.
    let repeats = operator == Operator::Multiply && (left.is_integer() || right.is_integer());
    let joins = operator == Operator::Concatenate || operator == Operator::Add && left.kind() == right.kind();
    if repeats || joins { result } else { with_advice(result, &[left, right]) }
}

pub fn negative(value: Value) -> Result<Value> {
    if !value.is_number() {
        return with_advice(Err(invalid(format!("cannot negate {}", mention(&value)))), &[value]);
    }
    NEGATIVE.eval(context! { value })
}

/// A bound that is left out is `none`.
pub fn slice(value: Value, bounds: [Value; 3]) -> Result<Value> {
    let [start, stop, step] = bounds.clone();
    with_advice(SLICE.eval(context! { value, start, stop, step }), &bounds)
}

/// The value of `x if false`: undefined, but fit for `~`, `join` and conditions.
pub fn without_else() -> Result<Value> {
    WITHOUT_ELSE.eval(())
}

/// When an operation fails on text that spells a number, says how to get that number.
pub fn with_advice(result: Result<Value>, operands: &[Value]) -> Result<Value> {
    result.map_err(|error| match operands.iter().find(|operand| spelt_number(operand).is_some()) {
        Some(text) => invalid(format!("{}: {} is text; write `x | int`", describe(&error), mention(text))),
        None => error,
    })
}
