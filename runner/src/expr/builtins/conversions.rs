//! The filters that turn captured text into numbers, and back.

use crate::expr::error::{Result, invalid};
use crate::expr::tcl_numbers;
use crate::expr::value::text::{mention, parse_integer, show};
use minijinja::Value;
use minijinja::value::{Rest, ValueKind};

/// Unlike Jinja's, it reads `0x` and never falls back to 0.
pub fn int(value: Value) -> Result<i128> {
    let number = match value.kind() {
        ValueKind::String => value.as_str().and_then(parse_integer),
        ValueKind::Bool => Some(value.is_true().into()),
        ValueKind::Number if value.is_integer() => value.clone().try_into().ok(),
        ValueKind::Number => {
            let float = f64::try_from(value.clone()).ok();
            float.filter(|float| float.abs() < i128::MAX as f64).map(|float| float as i128)
        }
        _ => None,
    };
    number.ok_or_else(|| invalid(format!("{} is not a whole number", mention(&value))))
}

/// A leading zero makes it octal.
pub fn tclint(value: Value) -> Result<i128> {
    tcl_numbers::integer(&show(&value)).ok_or_else(|| invalid(format!("{} is not a whole number", mention(&value))))
}

/// Tcl's `==`.
pub fn tcleq(left: Value, right: Value) -> Result<bool> {
    match left.as_str().zip(right.as_str()) {
        Some((left, right)) => Ok(tcl_numbers::compare(left, right).is_eq()),
        None => Err(invalid(format!("`tcleq` needs two texts, but got {} and {}", mention(&left), mention(&right)))),
    }
}

/// A reply's text as it came from the terminal.
pub fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

pub fn hex(value: Value) -> Result<String> {
    int(value).map(|number| format!("{number:#x}"))
}

/// `rows | intattr('id')` is the same tables with `id` as a number, to sort or select them by it.
pub fn intattr(rows: Value, fields: Rest<String>) -> Result<Vec<Value>> {
    if fields.is_empty() {
        return Err(invalid("`intattr` needs a field, as in `intattr('id')`"));
    }
    let convert = |row: Value| {
        if row.kind() != ValueKind::Map {
            return Err(invalid(format!("`intattr` needs tables, but got {}; write `map('int')`", mention(&row))));
        }
        let mut entries = Vec::new();
        for key in row.try_iter()? {
            let value = row.get_item(&key)?;
            let is_wanted = fields.iter().any(|field| key.as_str() == Some(field));
            entries.push((key, if is_wanted { Value::from(int(value)?) } else { value }));
        }
        Ok(Value::from_pairs(entries))
    };
    rows.try_iter()?.map(convert).collect()
}
